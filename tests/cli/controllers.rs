//! Small repositories for each rule of Flux, Argo CD and helmfile, and our rendering against Flux's own.

use rayon::prelude::*;
use serde_json::Value;

use crate::flux::{APPS, check, cluster, kustomization, rendered, source};
use crate::harness::{PROJECT, Repo};

fn write(repo: &Repo, files: &Value) {
    for (name, text) in files.as_object().unwrap() {
        match text.as_str() {
            Some(text) => _ = repo.write(name, text),
            None => std::fs::remove_file(repo.root.join(name)).unwrap(),
        }
    }
}

fn words(list: &Value) -> Vec<&str> {
    list.as_array().into_iter().flatten().map(|word| word.as_str().unwrap()).collect()
}

fn fault_of(case: &Value) -> Option<String> {
    let repo = Repo::bare().with_tool("kustomize").with_tool("helmfile");
    write(&repo, &case["base"]);
    repo.sh("git init -q -b main");
    write(repo.commit(), &case["head"]);
    let args = if case["args"].is_null() { "check".into() } else { words(&case["args"]).join("' '") };
    let report = repo.report(&format!("'{args}' --base main --offline --validator builtin"));
    let (wanted, text, rules) =
        (&case["expect"], report.json.to_string(), report.rows("findings", &["rule"]));
    let moves = report.rows("changes", &["class"]).contains(&"scheduling".into());
    let is_right = wanted["status"].as_array().is_none_or(|all| all.contains(&report.status.into()))
        && wanted["scheduling"].as_bool().is_none_or(|wanted| wanted == moves)
        && (wanted["finding"].is_null()
            || words(&wanted["finding"]).iter().any(|rule| rules.iter().any(|own| own == rule)))
        && words(&wanted["says"]).iter().all(|word| text.contains(word))
        && !words(&wanted["hides"]).iter().any(|word| text.contains(word));
    (!is_right)
        .then(|| format!("{}: status {} and {rules:?}, but {}", case["id"], report.status, case["why"]))
}

#[test]
fn each_small_repository_gets_its_answer() {
    let text = std::fs::read_to_string(format!("{PROJECT}/tests/data/deploy.json")).unwrap();
    let cases: Vec<Value> = serde_json::from_str(&text).unwrap();
    let faults: Vec<String> = cases.par_iter().filter_map(fault_of).collect();
    assert!(!cases.is_empty() && faults.is_empty(), "{faults:#?}");
}

const POD: &str = "apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: web, namespace: a}\nspec:\n  selector: {matchLabels: {a: b}}\n  template:\n    \
    metadata: {labels: {a: b}}\n    spec:\n      nodeSelector: {zone: 'in-${ZONE:=any}'}\n      containers: [{name: web, image: 'web:1'}]\n";

#[test]
fn a_folder_is_built_as_flux_builds_it() {
    let repo = cluster().with_tool("flux");
    let data = |name: &str, more: &str| {
        format!(
            "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: {name}, namespace: a{more}}}\ndata: {{zone: 'in-${{ZONE}}'}}\n"
        )
    };
    repo.write("plain/web.yaml", POD)
        .write(
            "plain/below/kept.yml",
            data("kept", ", annotations: {kustomize.toolkit.fluxcd.io/substitute: disabled}"),
        )
        .write("plain/listed/kustomization.yaml", "resources: [one.yaml]\nimages: [{name: web, newTag: '2'}]")
        .write("plain/listed/one.yaml", POD.replace("name: web, namespace", "name: other, namespace"))
        .write("plain/listed/unlisted.yaml", data("unlisted", ""))
        .write(
            "extra/kustomization.yaml",
            "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\nresources: [one.yaml]",
        )
        .write("extra/one.yaml", data("extra", ""));
    for options in [
        "interval: 1m",
        "postBuild: {substitute: {ZONE: east}}",
        "postBuild: {substitute: {OTHER: east}}",
        "targetNamespace: shop\n  namePrefix: a-\n  nameSuffix: -z",
        "images: [{name: web, newName: mirror/web, newTag: '3'}]",
        "components: [../extra, ../absent]\n  ignoreMissingComponents: true\n  postBuild: {substitute: {ZONE: west}}",
        "patches: [{target: {kind: Deployment, name: web}, patch: '- {op: add, path: /spec/replicas, value: 3}'}]",
        "commonMetadata: {labels: {team: a}, annotations: {note: b}}",
    ] {
        repo.write(APPS, format!("{}  {options}\n", kustomization("plain", "./plain"))).commit();
        // Flux marks what it owns.
        let theirs = repo.sh(&format!(
            "flux build kustomization plain --dry-run --path plain --kustomization-file {APPS}"
        ));
        let is_own = |line: &&str| !line.contains("kustomize.toolkit.fluxcd.io/name");
        repo.write("../theirs.yaml", Vec::from_iter(theirs.lines().filter(is_own)).join("\n"));
        repo.write("../ours.yaml", rendered(&repo, "plain"));
        let report = repo.report("diff --from ../theirs.yaml --to ../ours.yaml");
        assert!(
            theirs.contains("nodeSelector") && report.rows("changes", &["resource", "path"]).is_empty(),
            "{options}: {:#}",
            report.json["changes"]
        );
    }
}

#[test]
fn variables_are_filled_in_as_flux_fills_them_in() {
    let repo = cluster().with_tool("flux");
    let forms = "${A} $A $${A} ${A:=x} ${E:=x} ${E=x} ${U:-x} ${A:-${E}} ${U:=${A}} ${#A} ${A^} ${A^^} ${A,} ${A,,} ${A:2} ${A:1:3} ${A#ab} ${A##*b} \
        ${A%c} ${A%%b*} ${A/b/x} ${A//b/x} ${A/#a/x} ${A/%c/x}";
    let entries =
        String::from_iter(forms.split(' ').enumerate().map(|(at, form)| format!("  k{at}: \"<{form}>\"\n")));
    repo.write(
        "plain/data.yaml",
        format!("apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a, namespace: a}}\ndata:\n{entries}"),
    );
    repo.write(APPS, kustomization("plain", "./plain") + "  postBuild: {substitute: {A: abCbc, E: ''}}\n")
        .commit();
    repo.sh("A=abCbc E= flux envsubst <plain/data.yaml >../theirs.yaml");
    repo.write("../ours.yaml", rendered(&repo, "plain"));
    assert!(repo.read("../ours.yaml").contains("<ABCBC>"));
    repo.report("diff --from ../theirs.yaml --to ../ours.yaml").expect(0, &[], &[]);
}

#[test]
fn another_repository_is_read_from_a_clone_or_a_folder() {
    let repo = cluster();
    let source =
        source("GitRepository", "team", "{url: 'https://git.example/team/apps.git', ref: {tag: v1.0.0}}");
    let own = kustomization("team", "./deploy").replace("name: flux-system}", "name: team}");
    repo.write(APPS, source + &own).commit().edit(APPS, "v1.0.0", "v1.1.0");
    check(&repo, "").moves(1, &[]).mentions("is not fetched");
    repo.write("../clones/apps/deploy/web.yaml", POD)
        .write("../folders/team/apps-v1.0.0/deploy/web.yaml", POD);
    repo.write("../folders/team/apps-v1.1.0/deploy/web.yaml", POD.replace("zone", "rack"));
    repo.sh("cd ../clones/apps && git init -q && git add . && git commit -qm a && git tag v1.0.0 && sed -i.old s/zone/rack/ deploy/web.yaml && git commit -qam b");
    check(&repo, "--sources ../clones").moves(1, &[]).mentions("has no v1.1.0");
    repo.sh("git -C ../clones/apps tag v1.1.0");
    let moved = ["Kustomization/flux-system/team (clusters/prod) Deployment/web"];
    check(&repo, "--sources ../clones").moves(1, &moved);
    check(&repo, "--sources ../folders").moves(1, &moved);
    repo.edit(APPS, "tag: v1.1.0", "semver: 1.0.x");
    check(&repo, "--sources ../clones").moves(0, &[]);
    repo.edit(APPS, "semver: 1.0.x", "semver: 1.x");
    check(&repo, "--sources ../clones").moves(1, &moved);
}

#[test]
fn an_edit_behind_what_is_not_followed_fails_until_exactly_that_is_accepted() {
    let plugin = "{apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: web},\n \
        spec: {source: {repoURL: 'https://git.example/fleet', path: live, plugin: {name: own}}}}";
    let operator = "{apiVersion: infra.example/v1, kind: Stack, metadata: {name: web}, spec: {sourceRef: {name: own}, path: ./base}}";
    for user in [plugin, operator] {
        let repo = cluster();
        repo.write("clusters/prod/user.yaml", user)
            .write("live/own.yaml", "from: ../base")
            .write("base/web.yaml", POD)
            .commit();
        repo.edit("base/web.yaml", "zone", "rack");
        check(&repo, "")
            .moves(1, &[])
            .mentions("unchecked-edit")
            .mentions(r#""file":"base/web.yaml","line":9"#);
        repo.sh("chartproof accept --offline --archives ../archives --reason reviewed");
        check(&repo, "").moves(0, &[]);
        repo.edit("base/web.yaml", "rack", "row");
        check(&repo, "").moves(1, &[]);
    }
}

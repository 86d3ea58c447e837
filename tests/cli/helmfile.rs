//! helmfile, through the real program.

use crate::flux::{CLAIM, LEFT, LOST, check, rendered};
use crate::harness::Repo;

const FILE: &str = "helmfile.yaml";

fn with_helmfile() -> Repo {
    let repo = Repo::with_archives().with_tool("helmfile");
    let state = "environments:\n  prod: {values: [envs/prod.yaml]}\n  test: {values: [{disk: any, jobs: {enabled: false}}]}\n---\n\
        repositories:\n  - {name: shop, url: 'registry.example/charts', oci: true}\nreleases:\n  \
        - name: web\n    namespace: shop\n    chart: shop/hello\n    version: 1.0.0\n    values: [web.yaml.gotmpl]\n  \
        - name: jobs\n    chart: ./chart\n    condition: jobs.enabled\n    set: [{name: greeting, value: 'a,b'}, {name: replicas, value: 7}, {name: image, value: ''}]\n";
    repo.write(FILE, state)
        .write("envs/prod.yaml", "disk: ssd\njobs: {enabled: true}\n")
        .write("web.yaml.gotmpl", "nodeSelector: {disk: {{ .Values.disk }}}\n");
    repo
}

#[test]
fn each_environment_is_rendered_with_its_own_values() {
    let repo = with_helmfile();
    repo.commit().edit("envs/prod.yaml", "ssd", "hdd");
    let moved = ["helmfile/shop/web (prod) Deployment/web-hello"];
    check(&repo, "").moves(1, &moved).mentions(r#""file":"envs/prod.yaml","line":1"#);
    repo.write("m.yaml", "helmfile: helmfile.yaml");
    check(&repo, "m.yaml").moves(1, &moved);
    repo.append("m.yaml", "\nenvironments: test");
    check(&repo, "m.yaml").moves(0, &[]);
    repo.commit().edit(FILE, "1.0.0", "1.1.0");
    check(&repo, FILE).moves(1, &[moved[0], "helmfile/shop/web (test) Deployment/web-hello"]);
}

#[test]
fn a_release_renders_as_helmfile_itself_renders_it() {
    let repo = with_helmfile();
    repo.sh("helmfile -q -e prod -l name=jobs template --skip-deps >../theirs.yaml");
    repo.write("../ours.yaml", rendered(&repo, "jobs"));
    assert!(repo.read("../ours.yaml").contains("replicas: 7"));
    repo.report("diff --from ../theirs.yaml --to ../ours.yaml").expect(0, &[], &[]);
}

#[test]
fn a_pull_request_gets_no_program_variable_or_outside_file() {
    let hook = "hooks: [{events: [prepare], command: touch, args: [ran]}]";
    let repo = with_helmfile().with_env("TOKEN", "kept-private");
    repo.write("../private.yaml", "greeting: kept-private").commit();
    for (file, added) in [
        (FILE, hook),
        (FILE, "helmBinary: ./own"),
        (FILE, "bases: [../private.yaml]"),
        (FILE, "  - {name: b, chart: ./chart, values: [../private.yaml]}"),
        ("envs/prod.yaml", "other: ref+file://../private.yaml"),
        ("web.yaml.gotmpl", r#"greeting: {{ exec "touch" (list "ran") }}"#),
        ("web.yaml.gotmpl", r#"greeting: {{ readFile "../private.yaml" | quote }}"#),
        ("web.yaml.gotmpl", r#"greeting: {{ fetchSecretValue "ref+file://../private.yaml" | quote }}"#),
        ("web.yaml.gotmpl", r#"greeting: {{ requiredEnv "TOKEN" }}"#),
    ] {
        repo.sh("git checkout -q .");
        repo.append(file, added);
        let report = check(&repo, "").mentions("unrendered-release");
        assert!(
            report.status == 1
                && !report.json.to_string().contains("kept-private")
                && !repo.root.join("ran").exists(),
            "{added}"
        );
    }
}

#[test]
fn a_template_for_the_state_runs_only_when_it_is_trusted() {
    let repo = with_helmfile();
    repo.edit(FILE, "1.0.0", r#"{{ env "WANTED" | default "1.0.0" }}"#)
        .sh("mv helmfile.yaml helmfile.yaml.gotmpl");
    repo.commit().edit("envs/prod.yaml", "ssd", "hdd");
    check(&repo, "").moves(1, &[]).mentions("--allow-programs");
    let repo = repo.with_env("WANTED", "1.1.0");
    check(&repo, "--allow-programs")
        .moves(1, &["helmfile/shop/web (prod) Deployment/web-hello"])
        .mentions(r#""version":"1.1.0""#);
}

#[test]
fn a_chart_that_helmfile_patches_is_rendered_by_helmfile() {
    let repo = Repo::with_archives().with_tool("helmfile");
    let patch = "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web-hello}, spec: {template: {spec: {nodeName: a}}}}";
    repo.write(
        FILE,
        format!("releases:\n  - {{name: web, chart: ./chart, strategicMergePatches: [{patch}]}}\n"),
    )
    .commit()
    .edit(FILE, "nodeName: a", "nodeName: b");
    repo.report("check helmfile.yaml --allow-programs").moves(1, &["helmfile Deployment/web-hello"]);
}

#[test]
fn only_installed_false_uninstalls_a_release() {
    let repo = Repo::with_archives().with_tool("helmfile");
    let other = "environments: {prod: {}}\n---\nreleases:\n  - {name: other, chart: ./chart}\n";
    repo.write("chart/templates/claim.yaml", CLAIM)
        .write(FILE, format!("{other}  - {{name: web, chart: ./chart}}\n"));
    repo.commit().edit(FILE, "name: web", "name: web, installed: false");
    check(&repo, "").finds(&[LOST, LOST]).mentions("helmfile/web (prod)");
    repo.write(FILE, other);
    check(&repo, "").finds(&[LEFT, LEFT]);
}

#[test]
fn one_name_in_two_contexts_is_two_releases() {
    let repo = Repo::with_archives().with_tool("helmfile");
    let release =
        |name| format!("  - {{name: web, chart: ./chart, kubeContext: {name}, values: [{name}.yaml]}}\n");
    repo.write(FILE, format!("releases:\n{}{}", release("east"), release("west")));
    repo.write("east.yaml", "replicas: 1").write("west.yaml", "replicas: 1").commit();
    repo.write("west.yaml", "nodeSelector: {disk: ssd}");
    check(&repo, "").moves(1, &["helmfile/web (west) Deployment/web-hello"]);
}

#[test]
fn a_helmfile_that_may_not_run_changes_with_the_files_that_it_names() {
    let repo = Repo::with_archives().with_tool("helmfile");
    let state =
        "releases:\n  - {name: web, chart: ../chart, values: ['../values/{{ .Environment.Name }}.yaml']}\n";
    repo.write("deploy/helmfile.yaml.gotmpl", state).write("values/default.yaml", "replicas: 1").commit();
    repo.write("deploy/pipeline.yaml", "stages: [test]");
    check(&repo, "deploy").moves(0, &[]).finds(&[]);
    repo.write("values/default.yaml", "replicas: 2");
    check(&repo, "deploy").finds(&["error unrendered-release"]);
}

#[test]
fn one_release_that_needs_a_program_does_not_hide_the_others() {
    let repo = Repo::with_archives().with_tool("helmfile");
    let others = [
        "name: sealed, secrets: [sealed.yaml, ../elsewhere/secrets.yaml]",
        "name: hooked, hooks: [{events: [presync], command: ./before.sh}]",
        "name: patched, jsonPatches: [{target: {kind: Deployment}, patch: []}], values: [patched.yaml]",
        "name: reading, values: [reading.yaml.gotmpl]",
        "name: web, values: [web.yaml]",
    ];
    repo.write(
        FILE,
        "releases:\n".to_owned() + &others.map(|one| format!("  - {{chart: ./chart, {one}}}\n")).concat(),
    )
    .write("sealed.yaml", "greeting: ENC[AES256_GCM,data:abc,type:str]\nsops: {version: 3}\n")
    .write("before.sh", "touch ran")
    .write("patched.yaml", "replicas: 1")
    .write("reading.yaml.gotmpl", "greeting: {{ readFile \"before.sh\" }}")
    .write("web.yaml", "nodeSelector: {disk: ssd}")
    .commit();
    repo.edit("web.yaml", "ssd", "hdd");
    check(&repo, "").moves(1, &["helmfile/web Deployment/web-hello"]).finds(&[]);
    repo.commit().edit("sealed.yaml", "abc", "def").edit("patched.yaml", "1", "2");
    check(&repo, "").finds(&["error unrendered-release", "warning not-compared"]).mentions("`jsonPatches`");
    repo.commit().edit(FILE, "before.sh}", "before.sh, args: [now]}");
    check(&repo, "").finds(&["error unchecked-edit"]);
    assert!(!repo.root.join("ran").exists());
}

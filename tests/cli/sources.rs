//! Kustomizations, manifests and post-renderers.

use std::collections::BTreeSet;

use crate::harness::{Ran, Repo, VALUES};
use crate::server::Server;

const SELECTOR: &str = "scheduling added spec.template.spec.nodeSelector";

#[test]
fn a_kustomization_finds_its_bases_on_both_sides() {
    let repo = Repo::hello().with_tool("kustomize");
    repo.write("base/kustomization.yaml", "resources: [all.yaml]")
        .write("live/kustomization.yaml", "resources: [../base]\nnamePrefix: live-");
    repo.sh("helm template test chart >base/all.yaml");
    repo.commit().sh("helm template test chart --set nodeSelector.a=b >base/all.yaml");
    repo.report("check live").expect(1, &[SELECTOR], &[]);
    repo.write("m.yaml", "{kustomize: live, snapshots: snaps}")
        .sh("chartproof snapshot update m.yaml && cd live && chartproof snapshot check ../m.yaml");
    repo.write("base/kustomization.yaml", "resources: [gone.yaml]").commit();
    repo.report("check live --base HEAD~ --head HEAD")
        .expect(1, &[], &["error render"])
        .mentions("base/gone.yaml");
}

#[test]
fn a_base_is_found_wherever_kustomize_finds_it() {
    let repo = Repo::hello().with_tool("kustomize");
    repo.write("lib/common/kustomization.yaml", "resources: [all.yaml]")
        .write("lib/app/kustomization.yaml", "Resources: [../common]")
        .write("envs/prod/kustomization.yaml", "resources: [app]");
    repo.sh("ln -s ../../lib/app envs/prod/app && helm template test chart >lib/common/all.yaml");
    repo.commit().sh("helm template test chart --set nodeSelector.a=b >lib/common/all.yaml");
    repo.report("diff envs/prod").expect(1, &[SELECTOR], &[]);
}

#[test]
fn what_keeps_kustomize_from_building_the_baseline_today_is_no_pass() {
    let server = Server::start(|_| (503, "text/plain", Vec::new()));
    let repo = Repo::hello().with_tool("kustomize");
    repo.write("live/kustomization.yaml", format!("resources: ['{}/all.yaml']", server.url)).commit();
    repo.write("live/kustomization.yaml", "resources: [all.yaml]")
        .sh("helm template test chart >live/all.yaml");
    repo.run("diff live").expect(1, "503");
}

/// As `kubectl get sts,deploy -o json` prints two workloads.
fn dump(version: u32, database_affinity: &str) -> String {
    let affinity = r#"{"podAntiAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": [{"topologyKey": "h", "labelSelector": {}}]}}"#;
    let item = |kind: &str, affinity: &str| {
        format!(
            r#"{{"apiVersion": "apps/v1", "kind": "{kind}", "status": {{"replicas": {version}}},
            "metadata": {{"name": "db", "uid": "u{version}", "resourceVersion": "{version}", "generation": {version}, "managedFields": [{{"time": "{version}"}}],
                          "annotations": {{"deployment.kubernetes.io/revision": "{version}"}}}},
            "spec": {{"selector": {{"matchLabels": {{"a": "b"}}}}, "template": {{"metadata": {{"labels": {{"a": "b"}}}},
                      "spec": {{"containers": [{{"name": "a", "image": "a"}}], "affinity": {affinity}}}}}}}}}"#
        )
    };
    let items =
        [item("StatefulSet", &database_affinity.replace("ON", affinity)), item("Deployment", affinity)];
    format!(r#"{{"apiVersion": "v1", "kind": "List", "items": [{}]}}"#, items.join(","))
}

#[test]
fn cluster_dumps_show_the_workload_that_a_switch_missed() {
    let repo = Repo::bare();
    repo.write("before.json", dump(1, "ON")).write("after.json", dump(2, "{}"));
    let report = repo.report("diff --from before.json --to after.json").expect(
        1,
        &["scheduling removed spec.template.spec.affinity"],
        &[],
    );
    assert_eq!(report.rows("changes", &["resource"]), ["StatefulSet/db"]);
    repo.write(
        "chartproof.yaml",
        "manifests: after.json\nexpect: {name: none apart, lacks: pod.affinity.podAntiAffinity}",
    );
    repo.report("check").expect(1, &[], &["error expect Deployment/db"]);
}

#[test]
fn a_folder_of_manifests_is_compared_with_its_baseline() {
    let repo = Repo::hello();
    repo.sh("helm template test chart --output-dir out");
    repo.commit()
        .edit(VALUES, "nodeSelector: {}", "nodeSelector: {a: b}")
        .sh("helm template test chart --output-dir out");
    repo.report("check out").expect(1, &[SELECTOR], &[]);
    repo.sh("chartproof accept out --reason why && chartproof check out");
}

#[test]
fn each_side_runs_its_own_post_renderer() {
    let repo = Repo::hello();
    repo.write("post/run me.sh", "#!/bin/sh\ncat >all.yaml\nsed \"s/replicas: 2/replicas: $1/\" all.yaml\n")
        .sh("chmod +x post/*");
    repo.write("chartproof.yaml", "{chart: chart, post_renderer: ['post/run me.sh', '4']}").commit();
    repo.run("check").expect(2, "--allow-programs");
    repo.run("render --allow-programs").expect(0, "replicas: 4");
    repo.edit("post/run me.sh", "$1/", "${1}0/").report("diff --allow-programs").expect(
        0,
        &["capacity modified spec.replicas"],
        &[],
    );
    assert_eq!(repo.sh("git status --porcelain | wc -l | tr -d ' '"), "1\n");
}

#[test]
fn helmignore_hides_what_it_hides_from_helm() {
    let repo = Repo::hello();
    for name in ["a", "b", "!", "]", "{a,b}"] {
        let text = format!("{{apiVersion: v1, kind: ConfigMap, metadata: {{name: '{name}-name'}}}}");
        repo.write(&format!("chart/templates/{name}.yaml"), text);
    }
    let names = |ran: Ran| {
        let mut found =
            Vec::from_iter(ran.stdout.match_indices("-name").map(|(at, _)| ran.stdout.as_bytes()[at - 1]));
        found.sort();
        (ran.status, found)
    };
    let mut results = BTreeSet::new();
    for rule in [
        "[!a].yaml",
        "[^a].yaml",
        "[a-b].yaml",
        "[b-a].yaml",
        r"[\]].yaml",
        "{a,b}.yaml",
        "templates/?.yaml",
        "/a.yaml",
        "*/a*",
        "a.yaml/",
        "[]a].yaml",
        "[a-].yaml",
        "[a",
        "a**",
    ] {
        repo.write("chart/.helmignore", rule);
        let expected = names(repo.attempt("helm template test chart"));
        assert_eq!(names(repo.run("render chart")), expected, "{rule}");
        results.insert(expected);
    }
    assert!(results.len() > 6, "{results:?}");
}

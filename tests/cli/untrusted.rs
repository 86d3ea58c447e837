//! Files as people save them, input past the limits, and pull requests that reach too far.

use crate::harness::{Repo, helm_folder};

#[test]
fn files_give_one_result_however_they_were_saved() {
    let matrix = "chart: chart\nkube_versions: [1.30]\ncases:\n  - &first {name: a, values: '-v, \
        é.yaml'}\n  - {<<: *first, name: b}\nclusters: {c: {nodes: nodes.yaml}}\nwiring: false\n";
    let files = [
        ("chartproof.yaml", matrix),
        ("-v, é.yaml", "nodeSelector:\n  pool: a\n"),
        ("nodes.yaml", "apiVersion: v1\nkind: Node\nmetadata: {name: one}\n"),
    ];
    let savers: [fn(&str) -> Vec<u8>; 4] = [
        |text| text.into(),
        |text| format!("\u{feff}{}", text.replace('\n', "\r\n")).into(),
        |text| format!("\u{feff}{text}").encode_utf16().flat_map(u16::to_le_bytes).collect(),
        |text| format!("---\n{text}---\n").into(),
    ];
    let repo = Repo::hello();
    for save in savers {
        for (name, text) in files {
            repo.write(name, save(text));
        }
        let report =
            repo.report("place --no-base").expect(1, &[], &["error unschedulable Deployment/test-hello"]);
        assert_eq!(report.rows("findings", &["cells"]), [r#"["a@1.30","b@1.30"]"#]);
    }
}

#[test]
fn a_subchart_in_a_submodule_is_read_at_each_sides_commit() {
    let repo = Repo::hello();
    repo.sh("cp -R chart ../sub && cd ../sub && sed -i.old s/hello/sub/ Chart.yaml templates/* && rm \
        *.old templates/*.old && git init -q && git add . && git commit -qm one");
    repo.sh("git -c protocol.file.allow=always submodule add -q ../sub chart/charts/sub");
    repo.commit().report("diff").expect(0, &[], &[]);
    repo.edit("chart/charts/sub/values.yaml", "nodeSelector: {}", "nodeSelector: {a: b}")
        .run("diff")
        .expect(1, "Deployment/test-sub gains");
}

#[test]
fn input_past_a_limit_is_refused_within_caps_on_memory_and_time() {
    let repo = Repo::hello();
    let bomb: String = (1..12)
        .map(|level| format!("a{level}: &a{level} [{}]\n", vec![format!("*a{}", level - 1); 9].join(",")))
        .collect();
    repo.write("bomb.yaml", format!("a0: &a0 x\n{bomb}"))
        .write("deep.yaml", "[".repeat(100_000))
        .write("large.yaml", format!("a: {}", "z".repeat(33 << 20)));
    repo.write(
        "cells.yaml",
        format!(
            "chart: chart\naxes:\n{}",
            (0..40).map(|axis| format!("  a{axis}: {{p: {{}}, q: {{}}}}\n")).collect::<String>()
        ),
    );
    repo.write(
        "loop/Chart.yaml",
        "{apiVersion: v2, name: a, version: 1.0.0, dependencies: [{name: a, version: 1.0.0, \
         repository: 'file://.'}]}",
    );
    repo.write("nested/Chart.yaml", "{apiVersion: v2, name: a, version: 1.0.0}")
        .write("nested/values.yaml", format!("a: {}{}", "[".repeat(140), "]".repeat(140)));
    for (args, status, cause) in [
        ("validate bomb.yaml", 1, "aliases expand"),
        ("list --matrix bomb.yaml", 2, "aliases expand"),
        ("validate deep.yaml", 1, "nesting"),
        ("validate large.yaml", 1, "32 MiB"),
        ("validate /dev/zero", 2, "256 MiB"),
        ("list --matrix cells.yaml", 2, "20000 cells"),
        ("check loop", 1, "depends on itself"),
        ("check chart -f bomb.yaml", 1, "bomb.yaml: line 7: aliases expand"),
        ("check nested", 1, "values.yaml: line 1: the nesting"),
    ] {
        repo.attempt(&format!("ulimit -d 2000000 -t 60; chartproof {args} -j 2 --validator builtin"))
            .expect(status, cause);
    }
}

#[test]
fn a_pull_request_cannot_read_the_runners_files() {
    let attempts = [
        "ln -s ../../private.yaml chart/leak",
        "ln -s ../.git/config chart/leak",
        "mkdir chart/ci && ln -s \"$HOME/private.yaml\" chart/ci/a-values.yaml",
        "echo '{chart: chart, values: ../private.yaml}' >chartproof.yaml",
        "echo '{manifests: ../private.yaml}' >chartproof.yaml",
        "echo '{chart: chart, snapshots: ../elsewhere}' >chartproof.yaml",
        "ln -s .. up && echo '{chart: chart, snapshots: up/new}' >chartproof.yaml",
        "cp -R chart ../other && echo 'dependencies: [{name: hello, repository: \
         \"file://../../other\"}]' >>chart/Chart.yaml",
        "echo '{\"$ref\": \"file:///nowhere.json\"}' >chart/values.schema.json",
        "echo '{\"$ref\": \"nowhere.json\"}' >chart/values.schema.json",
        "echo '{kustomize: .}' >chartproof.yaml && echo 'resources: \
         [\"file:///nowhere\"]' >kustomization.yaml",
        "echo '{kustomize: .}' >chartproof.yaml && echo 'configMapGenerator: [{name: a, files: \
         [a=.git/config]}]' >kustomization.yaml",
    ];
    for attempt in attempts {
        let repo = Repo::hello();
        repo.write("../private.yaml", "greeting: private").sh(attempt);
        repo.run("check").expect(2, "--allow-outside");
    }
    let repo = Repo::hello();
    repo.write("../private.yaml", "greeting: private")
        .write("../mine.yaml", "{chart: repo/chart, values: private.yaml}");
    repo.run("render --matrix ../mine.yaml").expect(0, "private");
    repo.write("chartproof.yaml", "{chart: chart, values: ../private.yaml}")
        .run("render --allow-outside")
        .expect(0, "private");
}

#[test]
fn names_become_neither_paths_nor_flags() {
    let repo = Repo::hello();
    repo.write(
        "chartproof.yaml",
        "{chart: chart, snapshots: snaps, cases: [{name: '..', set: {--post-renderer: x}}, {name: \
         '--debug'}]}",
    );
    repo.sh("chartproof snapshot update && test $(ls snaps | wc -l) = 3 && chartproof snapshot check");
    repo.write("chartproof.yaml", "{chart: chart, baseline: --output=x}")
        .run("check")
        .expect(2, "not a git ref");
}

#[test]
fn no_child_is_given_a_cluster() {
    let repo = Repo::hello()
        .with_env("KUBECONFIG", "/live")
        .with_env("HELM_KUBETOKEN", "live")
        .with_env("KUBERNETES_SERVICE_HOST", "live");
    repo.stand_in("helm", &format!("env >>\"$HOME/seen\"; exec '{}/helm' \"$@\"", helm_folder()));
    repo.sh("chartproof diff");
    let seen = repo.read("../seen");
    assert!(seen.contains("no-cluster") && !seen.contains("=live") && !seen.contains("=/live"), "{seen}");
}

#[test]
fn no_keyword_of_a_values_schema_reads_a_runners_file() {
    let repo = Repo::hello();
    repo.write("../decoy/a.json", r#"{"const": "DECOY"}"#);
    for schema in [
        r#"{"$dynamicRef": "file://FOLDER/a.json"}"#,
        r#"{"$schema": "file://FOLDER/a.json"}"#,
        r#"{"$id": "https://example.invalid/", "$ref": "FOLDER/a.json"}"#,
        r#"{"$defs": {"a": {"$id": "a.json"}}, "allOf": [{"$id": "FOLDER/", "$ref": "a.json"}]}"#,
    ] {
        let folder = repo.home.path().join("decoy");
        repo.write("chart/values.schema.json", schema.replace("FOLDER", folder.to_str().unwrap()));
        repo.run("check --no-base").expect(2, "--allow-outside");
    }
    repo.attempt("ln -s ../decoy/a.json link.yaml && chartproof validate link.yaml")
        .expect(2, "--allow-outside");
}

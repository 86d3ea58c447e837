//! Nothing drops out of a run in silence, and no result is stale.

use crate::harness::{DEPLOYMENT, PIN, PINNED, Repo};

/// The example in `chart` and in `other`.
fn two_charts() -> Repo {
    let repo = Repo::hello();
    repo.sh("cp -R chart other");
    repo.edit("other/Chart.yaml", "name: hello", "name: other").commit();
    repo
}

#[test]
fn a_chart_that_is_left_out_or_deleted_is_named() {
    let repo = two_charts();
    repo.write("chartproof.yaml", "chart: chart");
    repo.report("diff")
        .expect(0, &[], &["warning unchecked-chart"])
        .mentions("other was checked on the baseline");
    repo.run("diff").expect(0, "other was checked on the baseline");
    repo.commit().report("diff").expect(0, &[], &[]);
    repo.append("other/templates/deployment.yaml", PIN);
    repo.report("diff --changed").expect(0, &[], &["warning unchecked-chart"]).mentions("other has changed");
    repo.report("diff chart").expect(0, &[], &[]);

    let repo = two_charts();
    repo.sh("git mv other moved");
    repo.report("diff").expect(0, &[], &[]);
    repo.sh("git rm -qrf moved");
    repo.report("diff").expect(0, &[], &["warning deleted-chart"]).mentions("other is deleted");
}

#[test]
fn a_chart_that_renders_nothing_does_not_pass_beside_another() {
    two_charts()
        .write("other/.helmignore", "templates/\n")
        .run("diff")
        .expect(2, "no cell of other has any resource");
}

#[test]
fn an_edit_to_values_that_took_no_part_is_named() {
    let repo = Repo::hello();
    repo.write("chart/ci/prod-values.yaml", "replicas: 1")
        .write("chart/values-staging.yaml", "replicas: 1")
        .commit();
    repo.append("chart/ci/prod-values.yaml", "\n# Only a comment.").report("diff").expect(0, &[], &[]);
    for file in ["chart/ci/prod-values.yaml", "chart/values-staging.yaml"] {
        repo.write(file, "replicas: 2")
            .report("diff")
            .expect(0, &[], &["warning not-compared"])
            .mentions(&format!("the edit to {file}"));
        repo.write(file, "replicas: 1");
    }
    repo.sh("rm chart/ci/prod-values.yaml");
    repo.write("chart/ci/live-values.yaml", "replicas: 2")
        .report("diff")
        .mentions("live-values.yaml took no part");
}

#[test]
fn a_matrix_may_end_in_yml_and_spell_its_switches_in_any_way() {
    let repo = Repo::hello();
    let hook = "{apiVersion: v1, kind: Pod, metadata: {name: t, annotations: {helm.sh/hook: test-success}}, spec: {containers: [{name: a, image: a}]}}";
    repo.write("chart/templates/hook.yaml", hook).commit();
    let matrix = "chart: .\nlint: False\nupgrade: Off\nwiring: no\nbaseline: {new_only: No}\ncases: [{name: a, skip: yes}]\n\
        expect: [{select: {hook: test, name: t}, count: 1}, {select: {hook: False, name: t}, count: 0}, {select: {name: t}, has: pod.nodeName}]";
    let report = repo.write("chart/chartproof.yml", matrix).report("check chart").expect(
        1,
        &[],
        &["error expect Pod/t"],
    );
    assert_eq!(report.count("cells"), 1);
}

#[test]
fn a_dependency_to_omit_that_does_not_exist_is_named() {
    Repo::hello()
        .report("diff --omit-dependency redis")
        .expect(0, &[], &["warning lint"])
        .mentions("no dependency redis to omit");
}

#[test]
fn with_a_head_commit_untracked_files_take_no_part() {
    let repo = Repo::hello();
    repo.append(DEPLOYMENT, PIN).commit();
    repo.write("chartproof.yaml", "chart: chart\nfail_on: none")
        .write("chart/chartproof.yaml", "chart: .\nfail_on: none");
    for path in ["", "chart"] {
        repo.report(&format!("diff {path} --base HEAD~ --head HEAD")).expect(1, &[PINNED], &[]);
    }
    repo.report("diff --matrix chartproof.yaml --base HEAD~ --head HEAD").expect(0, &[PINNED], &[]);
}

#[test]
fn changed_follows_every_input() {
    let repo = Repo::hello();
    repo.write("m.yaml", "chart: chart\nschema_locations: 'schemas/{{ .ResourceKind }}.json'\naxes: {size: {big: {values: 'sizes/*.yaml'}}}");
    let inputs = [
        "schemas/thing.json",
        "sizes/a.yaml",
        "sizes/b.yaml",
        "nodes.yaml",
        "crds/a.yaml",
        "m.accepted.yaml",
    ];
    inputs.iter().fold(&repo, |repo, file| repo.write(file, "{}")).commit();
    let listed =
        || repo.sh("chartproof list m.yaml --changed --nodes nodes.yaml --crds crds").lines().count();
    assert_eq!(listed(), 0);
    for file in inputs {
        repo.write(file, "{a: 1}");
        assert_eq!(listed(), 1, "{file}");
        repo.write(file, "{}");
    }
    repo.sh("rm sizes/b.yaml");
    assert_eq!(listed(), 1);
}

#[test]
fn shards_of_another_commit_or_configuration_do_not_merge() {
    let repo = Repo::hello();
    repo.write("m.yaml", "chart: chart\ncases: [{name: b, set: {b: 1}}]").commit();
    repo.sh("chartproof diff m.yaml --shard 1/2 --output json=../1.json");
    let merged = |before: &str, flags: &str| {
        repo.attempt(&format!("{before}; chartproof diff m.yaml --shard 2/2 {flags} --output json=../2.json; chartproof report ../[12].json"))
    };
    merged("true", "").expect(0, "PASS");
    merged("true", "--fail-on none").expect(2, "not shards of one run");
    merged("printf '\\nfail_on: none' >>m.yaml", "").expect(2, "not shards of one run");
    merged("git checkout -q m.yaml; git commit -q --allow-empty -m later", "")
        .expect(2, "not shards of one run");
}

#[test]
fn a_failed_run_leaves_no_old_report() {
    let repo = Repo::hello();
    repo.sh("chartproof diff --output json=../r.json --output text=../r.txt && chartproof report ../r.json --output json=../r.json");
    repo.run("report missing.json --output text=../r.txt").expect(2, "missing.json");
    repo.run("diff --base nowhere --output json=../r.json").expect(2, "nowhere");
    repo.sh("test ! -e ../r.json && test ! -e ../r.txt");
}

#[test]
fn a_null_selector_ignores_nothing_and_is_no_error_elsewhere() {
    let repo = Repo::hello();
    repo.write("m.yaml", "chart: chart\nignore: [{select: {kind: null}}]")
        .run("diff m.yaml")
        .expect(2, "that is not empty");
    let rule = "{select: null, never_on: {a: b}}";
    repo.write("m.yaml", format!("chart: chart\nclusters: {{a: {{pools: {{name: a, count: 3}}, rules: [{rule}]}}}}\nexpect: [{{select: {{labels: null}}, has: kind}}]"));
    repo.run("check m.yaml").expect(0, "PASS");
}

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
    repo.report("diff --changed")
        .expect(1, &[PINNED], &["warning unchecked-chart"])
        .mentions("other has changed");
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
fn with_a_head_commit_a_matrix_on_disk_serves_only_until_one_is_committed() {
    let repo = Repo::hello();
    repo.append(DEPLOYMENT, PIN).commit();
    repo.write("chartproof.yaml", "chart: chart\nfail_on: none");
    for path in ["", "chart"] {
        repo.report(&format!("diff {path} --base HEAD~ --head HEAD")).expect(0, &[PINNED], &[]);
    }
    repo.write("chartproof.yaml", "chart: chart").commit();
    repo.write("chartproof.yaml", "chart: chart\nfail_on: none");
    for path in ["", "chart"] {
        repo.report(&format!("diff {path} --base HEAD~2 --head HEAD")).expect(1, &[PINNED], &[]);
    }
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
        "m.accepted/a.accepted.yaml",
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

#[test]
fn deleting_the_only_chart_is_a_warning() {
    let repo = Repo::hello();
    repo.sh("rm -r chart");
    for args in ["check", "check chart"] {
        repo.report(args).expect(0, &[], &["warning deleted-chart"]);
    }
    repo.run("check mistyped").expect(2, "does not exist");
    repo.commit().run("check").expect(2, "no chart below");

    let repo = Repo::hello();
    repo.write("chartproof.yaml", "chart: chart").commit().sh("rm -r chart");
    repo.report("check").expect(0, &[], &["warning deleted-chart"]);
    repo.commit().run("check").expect(2, "there is no Chart.yaml");
}

#[test]
fn a_chart_is_found_in_a_hidden_folder_unless_git_ignores_that() {
    let repo = Repo::hello();
    repo.write(".gitignore", ".cache/").sh("cp -R chart .helm && mkdir .cache && cp -R chart .cache/a");
    repo.commit().append(".helm/templates/deployment.yaml", PIN);
    assert_eq!(repo.report("diff").moves(1, &[".helm Deployment/test-hello"]).count("cells"), 2);
}

#[test]
fn a_matrix_file_may_be_hidden() {
    let repo = Repo::hello();
    repo.write(".chartproof.yaml", "chart: chart\ncases: [{name: b, set: {b: 1}}]")
        .run("list")
        .expect(0, "b@");
}

#[test]
fn a_source_that_is_moved_renamed_and_edited_is_followed_by_its_content() {
    for stage in ["true", "git add -A"] {
        let repo = Repo::hello();
        repo.sh("mkdir charts && mv chart charts/greeter && sed -i.old s/hello/greeter/ charts/greeter/*.yaml charts/greeter/*/*.yaml");
        repo.append("charts/greeter/templates/deployment.yaml", PIN)
            .sh(&format!("find . -name '*.old' -delete && {stage}"));
        repo.report("diff").moves(1, &["charts/greeter Deployment/test-greeter"]);
    }
    let repo = Repo::hello().with_tool("kustomize");
    let overlay = |folder: &str, up: &str, node: &str| {
        let patch =
            format!(r#"[{{"op": "add", "path": "/spec/template/spec/nodeName", "value": "{node}"}}]"#);
        let text = format!(
            "namespace: a\nresources:\n- {up}base\npatches:\n- target: {{kind: Deployment}}\n  patch: '{patch}'"
        );
        repo.write(&format!("{folder}/kustomization.yaml"), text)
    };
    repo.write("base/kustomization.yaml", "resources: [all.yaml]")
        .sh("helm template test chart >base/all.yaml");
    overlay("prod", "../", "a").commit().sh("rm -r prod");
    overlay("envs/live", "../../", "b")
        .report("diff envs/live")
        .moves(1, &["envs/live Deployment/test-hello"]);
}

#[test]
fn a_chart_that_only_takes_the_place_of_another_is_new() {
    let repo = Repo::hello();
    repo.sh("rm -r chart");
    repo.write("jobs/Chart.yaml", "{apiVersion: v2, name: jobs, version: 1.0.0}");
    repo.write("jobs/templates/a.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}");
    repo.report("diff").expect(0, &[], &["warning deleted-chart", "note new-chart"]);
}

#[test]
fn a_values_file_beside_a_chart_is_a_case_unless_it_does_not_render() {
    let repo = Repo::hello();
    repo.write("chart/values-prod.yaml", "greeting: a")
        .write("chart/values-notes.yaml", "- no values")
        .commit();
    repo.report("check").expect(0, &[], &["note render"]).mentions("the case values-notes is left out");
    repo.append(DEPLOYMENT, "      nodeName: {{ .Values.greeting | replace \"Hello\" \"\" }}");
    let report = repo.report("diff");
    assert_eq!(
        (report.status, report.rows("changes", &["cells"])),
        (1, vec![r#"["values-prod@1.37"]"#.to_owned()])
    );
    repo.append(DEPLOYMENT, "{{ if eq .Values.greeting \"a\" }}{{ fail \"no zones\" }}{{ end }}")
        .run("diff")
        .expect(1, "no zones");
}

#[test]
fn a_report_is_written_through_a_symlink() {
    let repo = Repo::hello();
    repo.sh(
        "echo old >../real && ln -s real ../link && chartproof diff --output text=../link && test -L ../link",
    );
    assert!(repo.read("../real").starts_with("PASS"));
}

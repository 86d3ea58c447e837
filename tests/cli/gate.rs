//! The verdict, and the report that a reviewer reads.

use crate::harness::{DEPLOYMENT, Repo, VALUES};

const SELECTOR: &str = "scheduling added spec.template.spec.nodeSelector";

#[test]
fn a_hook_that_gains_anti_affinity_fails_the_gate() {
    let repo = Repo::examples();
    repo.edit(
        "examples/streamer/templates/coordinator-upgrade.yaml",
        r#"(omit .Values.coordinator "antiAffinity")"#,
        ".Values.coordinator",
    );
    repo.edit("examples/streamer/Chart.yaml", "1.4.0", "1.5.0").edit(
        "examples/streamer/values.yaml",
        "cpu: 250m",
        "cpu: 300m",
    );
    repo.edit("examples/streamer/templates/config.yaml", "tls =", "secure =");
    let ran = repo.run("diff examples/streamer --cell 'default+pinning=unset@1.3[01]'").expect(1, "");
    insta::assert_snapshot!(ran.stable());

    let reproduction = ran.stdout.lines().find(|line| line.starts_with("  chartproof diff")).unwrap();
    repo.attempt(reproduction).expect(1, "1 scheduling change in 1 cell");
    assert_eq!(repo.sh("git status --porcelain --ignored | grep -vc '^ M'; ls ../tmp"), "0\n");
}

#[test]
fn fail_on_decides_which_classes_fail() {
    let repo = Repo::hello();
    repo.edit(VALUES, "replicas: 2", "replicas: 3");
    insta::assert_snapshot!(repo.run("check").expect(0, "").stable());
    repo.run("diff --fail-on capacity,workload").expect(1, "1 capacity change");
    repo.edit(VALUES, "nodeSelector: {}", "nodeSelector: {pool: a}");
    repo.run("diff --fail-on none").expect(0, "1 scheduling change");
    repo.run("diff --fail-on capacty").expect(2, "did you mean `capacity`");
}

#[test]
fn one_failing_cell_does_not_stop_the_others() {
    let repo = Repo::hello();
    repo.write("chart/ci/broken-values.yaml", "broken: true").commit();
    repo.append(DEPLOYMENT, r#"{{ if .Values.broken }}{{ fail "no way" }}{{ end }}"#).edit(
        VALUES,
        "nodeSelector: {}",
        "nodeSelector: {a: b}",
    );
    let report = repo.report("check").expect(1, &[SELECTOR], &["error render"]).mentions("no way");
    assert_eq!(
        report.rows("findings", &["cells", "file"]),
        [r#"["broken-values@1.37"] chart/templates/deployment.yaml"#]
    );
}

#[test]
fn a_run_that_proves_nothing_is_not_a_pass() {
    let repo = Repo::hello();
    repo.run("check --cell nothing").expect(2, "matches no cell");
    repo.write("m.yaml", "{chart: chart, cases: [{name: default, compare: false}]}");
    repo.run("check --matrix m.yaml").expect(2, "no cell was compared");
    repo.sh("rm chart/templates/*");
    repo.run("check --no-explore").expect(2, "no cell has any resource");
}

#[test]
fn a_change_that_only_an_upgrade_shows_is_found() {
    let repo = Repo::hello();
    repo.append(
        DEPLOYMENT,
        "      {{- if .Release.IsUpgrade }}\n      nodeSelector: {a: b}\n      {{- end }}",
    );
    repo.report("diff").expect(1, &[SELECTOR], &[]).mentions(r#""upgrade":true"#);
    repo.write("m.yaml", "{chart: chart, upgrade: false}").report("diff m.yaml").expect(0, &[], &[]);
}

#[test]
fn charts_see_the_apis_of_the_cells_version() {
    let repo = Repo::hello();
    let has = |api: &str| format!("{{{{ .Capabilities.APIVersions.Has \"{api}\" | quote }}}}");
    let policy = has("admissionregistration.k8s.io/v1/ValidatingAdmissionPolicy");
    repo.data("ConfigMap", &format!("a: {policy}\nb: {}\nc: {}", has("x.io/v1"), has("policy/v1beta1")));
    repo.run("render --kube-version 1.29").expect(0, "a: \"false\"\n  b: \"false\"");
    repo.run("render --kube-version 1.30 --api-versions x.io/v1").expect(0, "a: \"true\"\n  b: \"true\"");
    repo.run("diff --details").expect(0, "a cluster may render otherwise: policy/v1beta1");
}

#[test]
fn the_printed_helm_command_renders_the_cell() {
    let repo = Repo::hello();
    repo.write("a, b.yaml", "greeting: from a file")
        .write("chartproof.yaml", "{chart: chart, values: 'a, b.yaml', set: {nodeSelector: {a.io/b: it's}}}");
    let rendered = repo.sh(&repo.sh("chartproof render --command"));
    assert!(rendered.contains("from a file") && rendered.contains("a.io/b: it's"), "{rendered}");
}

#[test]
fn two_paths_are_compared_without_git() {
    let repo = Repo::hello();
    repo.sh("rm -rf .git; cp -R chart old; helm template test old > old.yaml");
    repo.edit(VALUES, "nodeSelector: {}", "nodeSelector: {a: b}").sh("helm template test chart > new.yaml");
    repo.report("diff --from old --to chart").expect(1, &[SELECTOR], &[]);
    repo.report("diff --from old.yaml --to new.yaml").expect(1, &[SELECTOR], &[]);
    repo.write("old.yaml", "kind: [").run("diff --from old.yaml --to new.yaml").expect(1, "not valid YAML");
}

#[test]
fn a_raw_diff_shows_text_that_means_nothing() {
    let repo = Repo::hello();
    // Helm 3 and 4 end a document differently, so the edit stays three lines from the end.
    repo.data("Secret", "a: {{ randAlphaNum 20 | b64enc }}\nb: b2xk\nc: Yw==\nd: ZA==\ne: ZQ==").commit();
    repo.run("diff --raw --fail-on any").expect(0, "PASS");
    repo.edit(DEPLOYMENT, "name: web", "name: \"web\"").edit("chart/templates/Secret.yaml", "b2xk", "bmV3");
    insta::assert_snapshot!(repo.run("diff --raw --fail-on any").expect(1, "").stable());
}

//! The matrix file and its cells.

use crate::harness::Repo;

#[test]
fn cases_axes_and_versions_multiply() {
    let repo = Repo::hello();
    repo.write("cases/a.yaml", "").write("cases/b.yaml", "").write("matrix/values.yaml", "replicas: 1");
    let cases = "cases:\n- each: ../cases/*.yaml\n  kube_versions: 1.30\n- {name: b, skip: true}\n- {name: c, \
        axes: []}\n";
    repo.write(
        "matrix/m.yaml",
        format!(
            "chart: ../chart\nkube_versions: [1.29..1.30, v1.31.2]\n{cases}axes:\n  tls:\n    on: \
             {{values: values.yaml}}\n    off:\n"
        ),
    );
    insta::assert_snapshot!(repo.sh("chartproof list"));
}

#[test]
fn charts_are_found_with_no_matrix_file() {
    let repo = Repo::hello();
    repo.append("chart/Chart.yaml", "kubeVersion: '<1.31.0-0'")
        .write("chart/ci/ha-values.yaml", "")
        .write("chart/ci/notes.yaml", "");
    repo.write("lib/Chart.yaml", "{name: lib, type: library}")
        .write("chart/charts/sub/Chart.yaml", "name: sub");
    assert_eq!(repo.sh("chartproof list"), "default@1.30\nha-values@1.30\nnotes@1.30\n");
}

#[test]
fn later_layers_win_whether_files_or_settings() {
    let repo = Repo::hello();
    repo.write("case.yaml", "greeting: file").write(
        "chartproof.yaml",
        "chart: chart\nset: {greeting: first, replicas: 1000000}\ncases: [{name: a, values: case.yaml}]",
    );
    repo.run("render --cell default").expect(0, "value: first").expect(0, "replicas: 1000000");
    repo.run("render --cell a").expect(0, "value: file");
    repo.run("render --cell a --set greeting=last --set-json replicas=7")
        .expect(0, "value: last")
        .expect(0, "replicas: 7");
}

#[test]
fn mistakes_are_named_with_their_place() {
    let repo = Repo::hello();
    for (text, cause) in [
        (
            "kube_version: [1.31]",
            "unknown key `kube_version` at line 2 column 1; did you mean `kube_versions`?",
        ),
        ("cases:\n- name: a\n  valeus: []", "line 4 column 3; did you mean `values`?"),
        ("chart: other", "line 2: duplicate key `chart`"),
        ("cases: [{name: a}, {name: a}]", "`a` is used twice"),
        ("cases: [{name: a, axes: [zone]}]", "unknown axis `zone`"),
        ("cases: [{each: none/*.yaml}]", "matches no file"),
        ("cases: [{name: ../a}]", "cannot name a case"),
        ("kube_versions: [1.3]", "no schemas for Kubernetes 1.3"),
        ("kube_versions: [soon]", "not a Kubernetes version"),
        ("rules: {shema: note}", "did you mean `schema`?"),
        ("mask: ['a[']", "not a path"),
        ("release: --debug", "not a valid release name"),
        ("kustomize: .", "exactly one of"),
    ] {
        repo.write("chartproof.yaml", format!("chart: chart\n{text}\n")).run("check").expect(2, cause);
    }
}

#[test]
fn what_lint_says_of_the_metadata_is_old_only_if_the_baseline_has_it() {
    let repo = Repo::hello();
    let is_old = || repo.report("check").rows("findings", &["rule", "preexisting"]);
    repo.append("chart/Chart.yaml", "icon: not a url");
    assert_eq!(is_old(), ["lint false"]);
    repo.commit().edit("chart/Chart.yaml", "version: 0.1.0", "version: 0.2.0");
    assert_eq!(is_old(), ["lint true"]);
}

#[test]
fn lint_runs_with_the_first_case_or_with_all() {
    let repo = Repo::hello();
    repo.data("ConfigMap", "a: b").edit(
        "chart/templates/ConfigMap.yaml",
        "extra",
        "{{ .Values.name | default \"good\" }}",
    );
    let matrix = "chart: chart\ncases: [{name: bad, set: {name: Not_Good}}]\nrules: {admission: off}\n";
    repo.write("chartproof.yaml", matrix).report("check --no-base").expect(0, &[], &[]);
    repo.append("chartproof.yaml", "lint: all").report("check --no-base").expect(0, &[], &["warning lint"]);
}

#[test]
fn a_later_setting_wins_whatever_its_flag_or_shape() {
    let repo = Repo::hello();
    repo.data("ConfigMap", "a: {{ toJson .Values.a | squote }}");
    for (first, later, expected) in [
        ("false", "--set-json 'a.b=\"c\"'", r#"{\"b\":\"c\"}"#),
        ("null", "--set a.b=c", r#"{\"b\":\"c\"}"#),
        ("1", "--set-json 'x=[1,2],a=5'", r#"a: "5""#),
    ] {
        repo.write("chartproof.yaml", format!("{{chart: chart, set: {{a: {first}}}}}"));
        repo.run(&format!("render {later}")).expect(0, expected);
    }
}

#[test]
fn the_list_of_cells_goes_to_a_file_too() {
    let repo = Repo::hello();
    repo.run("list --kube-version 1.30 --output json=cells.json").expect(0, "default@1.30");
    assert!(repo.read("cells.json").contains(r#""id": "default@1.30""#));
}

#[test]
fn each_matrix_that_is_named_must_exist() {
    Repo::hello()
        .write("m.yaml", "chart: chart")
        .run("list --matrix m.yaml --matrix gone.yaml")
        .expect(2, "gone.yaml");
}

#[test]
fn a_mistake_that_shows_only_later_still_has_its_file_and_line() {
    let repo = Repo::hello();
    for mistake in [
        "cases: [{name: a}, {name: a}]",
        "cases: {name: a, axes: gone}",
        "axes: {a: {}}",
        "values: gone/*.yaml",
        "crds: gone",
        "schema_locations: gone",
        "kube_versions: 1.99",
    ] {
        repo.write("chartproof.yaml", format!("---\n---\nchart: chart\n{mistake}\nwiring: false # a gone"));
        repo.run("check").expect(2, "chartproof.yaml: line 4: ");
    }
}

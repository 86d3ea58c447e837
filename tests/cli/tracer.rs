//! What the tracer adds to a report, and that helm stays the judge.

use serde_json::{Value, json};

use crate::harness::{DEPLOYMENT, Repo, Report, VALUES, helm_folder};

const HELPERS: &str = "chart/templates/_placement.tpl";

fn sources(report: &Report, list: &str) -> Vec<String> {
    let place =
        |entry: &Value| format!("{}:{}", entry["source"]["file"].as_str().unwrap(), entry["source"]["line"]);
    report.json[list].as_array().unwrap().iter().map(place).collect()
}

#[test]
fn a_change_points_at_the_line_that_printed_it() {
    let repo = Repo::hello();
    repo.write(HELPERS, "{{- define \"placement\" -}}\n{{- /* Where. */}}\nschedulerName: one\npriorityClassName: high\n{{- end }}\n");
    repo.append(DEPLOYMENT, "      {{- include \"placement\" . | nindent 6 }}");
    repo.write("chart/charts/sub/Chart.yaml", "{apiVersion: v2, name: sub, version: 1.0.0}");
    let map = "chart/charts/sub/templates/map.yaml";
    repo.write(
        map,
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: sub}\ndata:\n  text: |\n    a\n    b\n    c\n",
    )
    .commit();

    repo.edit(HELPERS, "schedulerName: one\npriorityClassName: high", "schedulerName: two")
        .edit(map, " b\n", " x\n");
    let report = repo.report("diff");
    // What was removed has only the baseline's line.
    assert_eq!(
        sources(&report, "changes"),
        [format!("{HELPERS}:4"), format!("{HELPERS}:3"), format!("{map}:7")]
    );
    assert_eq!([report.count("changed_lines"), report.count("exercised_lines")], [3, 3]);
    repo.run("diff").expect(1, &format!("in {HELPERS}:3"));
    repo.run("diff --format github").expect(1, &format!("file={HELPERS},line=3,"));
    repo.run("diff --format markdown").expect(1, "placement.tpl:3");
    repo.run("diff --format html").expect(1, "placement.tpl:3");
    repo.run("diff --format sarif").expect(1, "\"startLine\": 4");
}

#[test]
fn a_finding_points_at_its_line() {
    let repo = Repo::hello();
    repo.append(DEPLOYMENT, "      {{- include \"placement\" . | nindent 6 }}");
    repo.write(HELPERS, "{{- define \"placement\" -}}\nhostname: a\nnoSuchField: 1\n{{- end }}\n");
    assert_eq!(sources(&repo.report("check --no-base"), "findings"), [format!("{HELPERS}:3")]);
    repo.edit(HELPERS, "hostname: a", "hostname: {{ required \"name it\" .Values.absent }}");
    assert_eq!(sources(&repo.report("check --no-base"), "findings"), [format!("{HELPERS}:2")]);

    let pod =
        "apiVersion: v1\nkind: Pod\nmetadata: {name: NAME}\nspec:\n  containers: [{name: a, image: a}]\n";
    repo.write(
        "pods.yaml",
        format!("{}---\n{}  noSuchField: 1\n", pod.replace("NAME", "a"), pod.replace("NAME", "b")),
    );
    assert_eq!(sources(&repo.report("validate pods.yaml"), "findings"), ["pods.yaml:12"]);
}

#[test]
fn changed_lines_that_never_ran_are_counted() {
    let repo = Repo::hello();
    repo.append(DEPLOYMENT, "      # a comment\n\n      {{- if .Values.off }}\n      hostname: a\n      subdomain: b\n      {{- end }}");
    let report = repo.report("diff");
    assert_eq!([report.count("changed_lines"), report.count("exercised_lines")], [3, 1]);
}

#[test]
fn helm_renders_once_for_each_outcome() {
    let runs = |repo: &Repo, flags: &str| repo.report(&format!("diff --no-cache {flags}")).count("helm_runs");
    let repo = Repo::hello();
    assert_eq!(runs(repo.append(DEPLOYMENT, "      hostname: a"), ""), 2);
    repo.data("Secret", "a: {{ randAlphaNum 9 | b64enc }}\nb: {{ now | toString | b64enc }}\nc: {{ randInt 0 2 | toString | b64enc }}");
    assert_eq!(runs(&repo, ""), 2);
    repo.data(
        "Secret",
        "a: {{ semverCompare \">=1.30-0\" .Capabilities.KubeVersion.Version | toString | b64enc }}",
    );
    assert_eq!(runs(&repo, "--kube-version 1.25..1.35"), 3);
}

#[test]
fn a_wrong_trace_costs_only_time() {
    let repo = Repo::hello();
    let asks = "and .Values.hidden (semverCompare \">=1.31-0\" .Capabilities.KubeVersion.Version)";
    repo.data("Secret", "a: {{ .Values.hidden | toString | b64enc }}\nb: {{ randAlphaNum 16 | b64enc }}")
        .commit();
    repo.append(DEPLOYMENT, &format!("      {{{{- if {asks} }}}}\n      nodeName: a\n      {{{{- end }}}}"));
    let diff = "diff --kube-version 1.30,1.31 --no-cache";
    let right = repo.report(&format!("{diff} --set hidden=true"));

    // This helm has a value that the tracer cannot know of.
    repo.stand_in(
        "helm",
        &format!(
            "[ \"$1\" = template ] && set -- \"$@\" --set hidden=true\nexec '{}/helm' \"$@\"",
            helm_folder()
        ),
    );
    let report = repo
        .report(diff)
        .expect(1, &["scheduling added spec.template.spec.nodeName"], &[])
        .mentions("no shortcut was taken");
    assert_eq!(report.rows("changes", &["cells"]), right.rows("changes", &["cells"]));
    assert!(report.count("helm_runs") > right.count("helm_runs"));
    repo.run(&format!("{diff} -v")).expect(1, "Secret/extra differs at data.a");
    repo.run("agree chart").expect(1, "0 of 1 renders");
}

#[test]
fn the_tracer_agrees_with_helm_about_the_examples_and_about_values() {
    let repo = Repo::examples();
    repo.run("agree examples").expect(0, "agree; helm refuses 0");

    let dependencies = json!([
        {"name": "sub", "version": "1.0.0", "alias": "one", "condition": "absent.enabled,one.enabled", "import-values": ["shared", {"child": "deep", "parent": "taken"}]},
        {"name": "sub", "version": "1.0.0", "alias": "two", "tags": ["extra"]},
        {"name": "lib", "version": "1.0.0"},
    ]);
    let shown = "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: {{ .Chart.Name }}\ndata:\n  values: {{ toJson .Values | quote }}\n  \
        name: {{ include \"name\" . }}\n  subcharts: {{ keys .Subcharts | sortAlpha | join \",\" | quote }}\n  files: {{ len .Files | quote }}\n";
    for (file, text) in [
        (
            "Chart.yaml",
            &*json!({"apiVersion": "v2", "name": "c", "version": "1.0.0", "dependencies": dependencies})
                .to_string(),
        ),
        (
            "values.yaml",
            "{global: {a: 1, m: {x: 1}}, one: {enabled: true, own: parent, gone: null}, map: {a: 1, b: 2}, none: null}",
        ),
        ("templates/shown.yaml", shown),
        ("templates/_name.tpl", "{{ define \"name\" }}parent{{ end }}"),
        (".helmignore", "*.bak\nci/\n"),
        ("old.bak", ""),
        ("charts/sub/Chart.yaml", "{apiVersion: v2, name: sub, version: 1.0.0}"),
        (
            "charts/sub/values.yaml",
            "global: {a: 2, m: {z: 2}}\nown: sub\ngone: 1\ndeep: {k: v}\nexports: {shared: {exported: 1}}\nunended: |\n  a",
        ),
        ("charts/sub/templates/shown.yaml", shown),
        ("charts/lib/Chart.yaml", "{apiVersion: v2, name: lib, version: 1.0.0, type: library}"),
        ("charts/lib/templates/_name.tpl", "{{ define \"name\" }}library{{ end }}"),
        (
            "ci/nulls.yaml",
            "{map: {a: null, c: null}, none: null, new: null, one: {own: null}, global: {m: null}}",
        ),
        ("ci/unended.yaml", "text: >\n  its last line has no end"),
        ("ci/off.yaml", "{one: {enabled: false}, tags: {extra: false}}"),
        ("ci/types.yaml", "{map: text, two: {deep: [1]}, global: {m: {z: 3}}}"),
    ] {
        repo.write(&format!("c/{file}"), text);
    }
    repo.run("agree c").expect(0, "5 of 5 renders of 1 chart agree; helm refuses 0");
}

#[test]
fn what_is_generated_otherwise_is_a_change() {
    let certificate = |names: &str, days: u32| {
        format!("a: {{{{ (genSelfSignedCert \"c\" nil (list {names}) {days}).Cert | b64enc }}}}")
    };
    let word = |call: &str| format!("a: {{{{ {call} | b64enc }}}}");
    for (before, after, said) in [
        (certificate("\"a\" \"b\"", 1), certificate("\"a\"", 1), Some("names [a b]")),
        (certificate("\"a\"", 365), certificate("\"a\"", 1), Some("for 1 days")),
        (certificate("\"a\" \"b\"", 1), certificate("\"b\" \"a\"", 1), None),
        (word("randAlphaNum 32"), word("randAlphaNum 8"), Some("is 8 characters")),
        (word("randAlphaNum 16"), word("randAlpha 16"), Some("random small letters, capitals\"")),
        (word("randAlphaNum 16"), format!("{{{{ $unused := uuidv4 }}}}{}", word("randAlphaNum 16")), None),
    ] {
        let repo = Repo::hello();
        repo.data("Secret", &before).commit().data("Secret", &after);
        match said {
            Some(said) => repo.report("diff").expect(0, &["other modified data.a"], &[]).mentions(said),
            None => repo.report("diff").expect(0, &[], &[]),
        };
    }
}

#[test]
fn a_constant_date_is_compared_and_what_newly_varies_is_a_warning() {
    let repo = Repo::hello();
    let dated =
        |day: &str| format!("      hostname: d{{{{ toDate \"2006-01-02\" \"{day}\" | date \"20060102\" }}}}");
    repo.append(DEPLOYMENT, &dated("2020-01-01")).commit().edit(
        DEPLOYMENT,
        &dated("2020-01-01"),
        &dated("2020-01-02"),
    );
    let change = ["other modified spec.template.spec.hostname"];
    repo.report("diff").expect(0, &change, &[]);
    repo.edit(DEPLOYMENT, &dated("2020-01-02"), "      hostname: d{{ randInt 0 2 }}");
    repo.report("diff")
        .expect(0, &change, &["warning unstable Deployment/test-hello"])
        .mentions("will roll the pods");
    repo.commit().append(VALUES, "unused: 1").report("diff").expect(0, &[], &[]);
}

#[test]
fn a_cluster_serves_the_charts_own_definitions_and_not_all_that_helm_claims() {
    let repo = Repo::hello();
    let definition = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "as.example.com"},
        "spec": {"group": "example.com", "scope": "Namespaced", "names": {"kind": "A", "plural": "as"},
            "versions": [{"name": "v1", "served": true, "storage": true, "schema": {"openAPIV3Schema": {"type": "object"}}}]}});
    repo.write("chart/crds/a.json", definition.to_string());
    repo.data("ConfigMap", "a: {{ .Capabilities.APIVersions.Has \"example.com/v1/A\" | quote }}");
    repo.run("render").expect(0, "a: \"true\"");

    let budget = "apiVersion: policy/{{ ternary \"v1beta1\" \"v1\" (.Capabilities.APIVersions.Has \"policy/v1beta1\") }}\n\
        kind: PodDisruptionBudget\nmetadata: {name: b}\nspec: {maxUnavailable: 1, selector: {}}\n";
    repo.write("chart/templates/budget.yaml", budget)
        .report("check --no-base")
        .mentions("only `helm template` renders this");
    repo.run("check --no-base --details").expect(0, "helm always claims");
    repo.edit("chart/templates/budget.yaml", "\"v1\"", "\"v1beta1\"")
        .run("check --no-base")
        .expect(1, "policy/v1beta1");
}

#[test]
fn a_hostile_template_is_left_to_helm() {
    let repo = Repo::hello();
    repo.data("ConfigMap", "a: b{{ $_ := repeat 300000000 \"a\" }}");
    repo.run("diff -v").expect(0, "more than the limit of");
}

#[test]
fn helm_renders_one_upgrade_for_each_way_of_leaving_templates_out() {
    let repo = Repo::hello();
    let only_if = |condition: &str| {
        format!(
            "# A comment.\n{{{{ if {condition} }}}}\n{{apiVersion: v1, kind: Secret, metadata: {{name: a}} }}\n{{{{ end }}}}"
        )
    };
    repo.write("chart/templates/once.yaml", only_if(".Release.IsInstall"));
    repo.write(
        "m.yaml",
        "chart: chart\ncases: [{name: b, set: {replicas: 5}}, {name: c, set: {replicas: 6}}]",
    )
    .commit();
    repo.write("chart/templates/once.yaml", only_if("true"));
    let report = repo.report("diff m.yaml --no-cache").expect(0, &["other added"], &[]);
    // Three heads, and one baseline with its upgrade.
    assert_eq!(report.count("helm_runs"), 3 + 2);
    assert_eq!(
        report.rows("changes", &["upgrade", "cells"]),
        repo.report("diff m.yaml --exhaustive").rows("changes", &["upgrade", "cells"])
    );
}

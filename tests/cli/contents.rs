//! What the server takes and what then fails: values without effect, images, arguments and embedded documents.

use crate::explore::with_edit;
use crate::harness::Repo;

fn pod(container: &str) -> String {
    format!(
        "apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: web}}\nspec:\n  selector: {{matchLabels: {{a: b}}}}\n  template:\n    \
         metadata: {{labels: {{a: b}}}}\n    spec:\n      containers:\n      - name: a\n        {}\n",
        container.replace('\n', "\n        ")
    )
}

fn file(kind: &str, name: &str, text: &str) -> String {
    let map = if kind == "Secret" { "stringData" } else { "data" };
    format!(
        "apiVersion: v1\nkind: {kind}\nmetadata: {{name: a}}\n{map}:\n  {name}: |\n    {}\n",
        text.replace('\n', "\n    ")
    )
}

/// Each head has that one finding, or none.
#[track_caller]
fn heads(command: &str, values: &str, base: &str, heads: &[(String, &str)]) -> Repo {
    let repo = with_edit(values, base, base);
    for (head, finding) in heads {
        let report = repo.write("chart/templates/web.yaml", head).report(command);
        assert_eq!(report.status, i32::from(finding.starts_with("error")), "{head}");
        report.finds(&Vec::from_iter(Some(*finding).filter(|finding| !finding.is_empty())));
    }
    repo
}

#[test]
fn an_image_must_stay_a_reference_and_not_go_back() {
    let image = |tag: &str| pod(&format!("image: 'a:{tag}'"));
    let all = [
        (image("1.10.0"), ""),
        (image("1.8.0"), "warning downgrade Deployment/web"),
        (image("{{ .Values.tag }}"), "error invalid-content Deployment/web"),
    ];
    heads("diff", "{}", &image("1.9.0"), &all);
}

#[test]
fn a_missing_value_shows_in_what_is_printed() {
    let script =
        |text: &str| file("ConfigMap", "start.sh", &format!("serve \\\n  --host {text} \\\n  --port=80"));
    let all = [
        (script("b; [ $a = '<nil>' ] && exit"), ""),
        (script("{{ printf \"%s\" .Values.host }}"), "error invalid-content ConfigMap/a"),
        (script("{{ .Values.host }}"), "warning empty-argument ConfigMap/a"),
    ];
    heads("diff", "{}", &script("a"), &all);
}

#[test]
fn a_document_must_go_on_parsing_under_any_values() {
    let config = |indent: u8| {
        file(
            "Secret",
            "c.yaml",
            &format!("a: b\n{{{{- with .Values.more }}}}{{{{ toYaml . | nindent {indent} }}}}{{{{ end }}}}"),
        )
    };
    let all = [(config(4).replace("a: b", "a: c"), ""), (config(6), "error invalid-content Secret/a")];
    heads("check", "more: {}", &config(4), &all);
}

#[test]
fn a_document_is_compared_as_data_and_keeps_its_secrets() {
    let config = |kind, word: &str| {
        file(kind, "c.yaml", &format!("db: {{port: {word}1}}\npassword: {word}-secret\n{word}7: x"))
    };
    let shown = with_edit("{}", &config("ConfigMap", "old"), &config("ConfigMap", "new"))
        .run("diff")
        .expect(0, "old1 -> new1")
        .expect(0, "data[\"c.yaml\"].db.port");
    assert!(!shown.stdout.contains("old-secret") && !shown.stdout.contains("new-secret"), "{}", shown.stdout);
    let shown = with_edit("{}", &config("Secret", "old"), &config("Secret", "new"))
        .run("diff --format json")
        .expect(0, ".db.port");
    assert!(
        ["old1", "new1", "old7", "new7", "-secret"].iter().all(|word| !shown.stdout.contains(word)),
        "{}",
        shown.stdout
    );
}

#[test]
fn a_pod_template_in_a_document_has_scheduling_fields() {
    let template = |line: &str| {
        file(
            "ConfigMap",
            "pod.yaml",
            &format!("kind: Pod\nspec:\n  containers: []\n  {{{{ if .Values.on }}}}{line}{{{{ end }}}}"),
        )
    };
    with_edit("'on': false", &template("hostname: a"), &template("hostname: b"))
        .run("check")
        .expect(0, "proved for all values");
    let repo = with_edit("'on': false", &template("nodeName: a"), &template("nodeName: b"));
    repo.report("check").expect(1, &["scheduling modified data[\"pod.yaml\"].spec.nodeName"], &[]);
    repo.sh("chartproof accept --reason moved && chartproof check");
}

#[test]
fn a_value_that_loses_its_effect_fails_until_that_is_announced() {
    let greeting = |name: &str| file("ConfigMap", "a", &format!("{{{{ .Values.{name} }}}}"));
    let repo = with_edit("{old: a, new: a}", &greeting("old"), &greeting("new"));
    repo.run("check").expect(1, "tell them to set `new`");
    repo.edit("chart/Chart.yaml", "1.0.0", "1.1.0").report("check").finds(&["error ignored-value"]);
    repo.edit("chart/Chart.yaml", "1.1.0", "2.0.0").report("check").finds(&["warning ignored-value"]);
    repo.edit("chart/Chart.yaml", "2.0.0", "1.0.1")
        .sh("chartproof accept --reason renamed && chartproof check");
}

#[test]
fn a_default_must_not_swallow_a_zero_or_a_false() {
    let both = |count: &str, flag: &str| {
        file("ConfigMap", "a", &format!("{{{{ .Values.count {count} }}}} {{{{ .Values.flag {flag} }}}}"))
    };
    let all = [
        (both("| default 0", "| default false"), ""),
        (both("| default 3", ""), "error ignored-value"),
        (both("", "| default true"), "error ignored-value"),
    ];
    heads("check", "{count: 1, flag: true}", &both("", ""), &all);
}

#[test]
fn a_subchart_is_not_excused_by_its_parent() {
    let name = |path: &str| file("ConfigMap", "a", &format!("{{{{ .Values.{path} }}}}"));
    let repo = with_edit("{}", &name("store.name"), &name("store.name"));
    let own = |path: &str| {
        repo.write("chart/charts/store/templates/a.yaml", name(path).replace("{name: a}", "{name: b}"))
    };
    repo.write("chart/charts/store/Chart.yaml", "{apiVersion: v2, name: store, version: 1.0.0}")
        .write("chart/charts/store/values.yaml", "{name: a, title: a}");
    own("name").commit();
    own("title").run("check").expect(1, "`store.name` had an effect in the chart store");
    repo.run("diff --set store.name=b").expect(1, "still sets it");
    own("name | default .Values.title").run("check --new-only").expect(0, "");
}

#[test]
fn a_new_value_must_work_as_it_is_shown() {
    let with = |text: &str| pod(&format!("image: a\n{{{{- with .Values.dir }}}}\n{text}\n{{{{- end }}}}"));
    let repo = with_edit("{}", &pod("image: a"), &with("workingDir: [{{ . }}]"));
    repo.write("chart/values.yaml", "dir: ''").report("check").expect(0, &[], &[]);
    repo.write("chart/values.yaml", "# dir: /srv").run("check").expect(1, "when dir=/srv");
    repo.write("chart/values.yaml", "{dir: false, name: ''}");
    repo.write("chart/templates/web.yaml", with("workingDir: {{ $.Values.paths.home }}"))
        .report("check")
        .finds(&["error render"]);
    repo.write("chart/templates/web.yaml", with("workingDir: {{ index (splitList \"h\" $.Values.name) 1 }}"))
        .run("check")
        .expect(0, "");
}

#[test]
fn a_field_of_a_map_that_is_printed_whole_is_no_switch_of_the_charts() {
    let with = |context: &str| pod(&format!("image: a\nsecurityContext: {context}"));
    let repo = with_edit("{}", &pod("image: a"), &with("{{ toJson .Values.context }}"));
    repo.write("chart/values.yaml", "context: {privileged: false, allowPrivilegeEscalation: false}");
    repo.run("check").expect(0, "");
    let own = with("{allowPrivilegeEscalation: false, privileged: {{ .Values.context.privileged }} }");
    repo.write("chart/templates/web.yaml", own).run("check").expect(1, "when context.privileged=true");
}

#[test]
fn a_probe_keeps_its_port_whatever_is_switched_off() {
    let ported = "image: a\n{{- if .Values.metrics }}\nports: [{name: metrics, containerPort: 80}]\n{{- end }}\nstdin: true\ntty: true";
    let probed = |port: &str| pod(&format!("{ported}\nlivenessProbe: {{tcpSocket: {{port: {port}}}}}"));
    heads(
        "check",
        "metrics: true",
        &pod(ported),
        &[(probed("80"), ""), (probed("metrics"), "error broken-reference Deployment/web")],
    );
}

#[test]
fn a_key_that_the_defaults_have_twice_is_named_where_it_breaks() {
    let repo = with_edit(
        "env: []",
        &pod("image: a\nenv: {{ toJson .Values.env }}"),
        &pod("image: a\nenv: {{ toJson .Values.env }}"),
    );
    repo.write("chart/values.yaml", "env: []\nenv: {a: b}")
        .run("check")
        .expect(1, "values.yaml has `env` twice, on lines 1 and 2");
}

#[test]
fn an_order_that_newly_varies_rolls_the_pods() {
    let listed =
        |sort: &str| pod(&format!("image: a\nargs: ['{{{{ keys .Values.flags {sort} | join \",\" }}}}']"));
    for values in ["flags: {a: 1, b: 2}", "flags: {}"] {
        with_edit(values, &listed("| sortAlpha"), &listed(""))
            .run("check")
            .expect(0, "every upgrade will roll the pods");
    }
    with_edit("flags: {a: 1, b: 2}", &listed(""), &listed("| sortAlpha")).report("check").finds(&[]);
}

#[test]
fn a_new_general_value_must_not_be_outranked_by_a_default() {
    let policy = |value: &str| pod(&format!("image: a\nimagePullPolicy: {{{{ {value} }}}}"));
    let repo = with_edit(
        "{web: {policy: Always}, global: {}}",
        &policy(".Values.web.policy"),
        &policy("or .Values.web.policy .Values.global.policy"),
    );
    repo.write("chart/values.yaml", "{web: {policy: Always}, global: {policy: ''}}")
        .report("check")
        .finds(&["warning dead-value"]);
    repo.write("chart/templates/web.yaml", policy("or .Values.global.policy .Values.web.policy"))
        .report("check")
        .finds(&[]);
}

#[test]
fn a_custom_resource_that_changes_its_group_is_replaced() {
    let ring = |api: &str| {
        format!(
            "apiVersion: {api}\nkind: Ring\nmetadata: {{name: a}}\n---\napiVersion: other.test/v1\nkind: Pool\nmetadata: {{name: a}}"
        )
    };
    let all = [(ring("a.test/v2"), ""), (ring("b.test/v1"), "warning replaced-resource Ring/a")];
    let repo = heads("check", "{}", &ring("a.test/v1"), &all);
    let report = repo
        .write("chart/templates/more.yaml", "apiVersion: c.test/v1\nkind: Lake\nmetadata: {name: a}")
        .report("check");
    assert_eq!(report.rows("findings", &["rule"]), ["missing-schema", "replaced-resource"]);
    report.mentions("no schema for b.test/v1 Ring");
}

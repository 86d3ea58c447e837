//! Values that worked and that the head refuses, and charts that need values to render at all.

use serde_json::{Value, json};

use crate::explore::with_edit;
use crate::harness::{DEPLOYMENT, PIN, Repo, VALUES};

const SCHEMA: &str = "chart/values.schema.json";

fn config(data: &str) -> String {
    format!(
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {{name: a}}\ndata:\n  {}\n",
        data.replace('\n', "\n  ")
    )
}

/// The values of the one error, which has that rule.
fn witness_of(repo: &Repo, rule: &str) -> Value {
    let report = repo.report("check");
    let errors = report.json["findings"].as_array().unwrap().iter().filter(|one| one["severity"] == "error");
    let errors = Vec::from_iter(errors);
    assert!(report.status == 1 && errors.len() == 1 && errors[0]["rule"] == rule, "{errors:?}");
    errors[0]["witness"]["values"].clone()
}

fn beside_a_pod(values: &str, before: &str, after: &str) -> Repo {
    let repo = Repo::hello();
    repo.append(VALUES, values).write("chart/templates/own.yaml", before).commit();
    repo.write("chart/templates/own.yaml", after);
    repo
}

#[test]
fn a_schema_that_refuses_what_worked_fails() {
    let budget = "{{- if .Values.pdb.enabled }}\napiVersion: policy/v1\nkind: PodDisruptionBudget\nmetadata: {name: a}\n\
        spec: {minAvailable: {{ .Values.pdb.least }}, selector: {} }\n---\n{{- end }}\n";
    let text = format!(
        "{budget}{}",
        config("a: {{ .Values.word | default \"a\" | quote }}\nb: '{{ .Values.count }}'")
    );
    let repo = beside_a_pod("pdb: {enabled: false, least: 1}\nword:\ncount: 1", &text, &text);
    let with = |properties: Value| repo.write(SCHEMA, json!({"properties": properties}).to_string());
    with(json!({"pdb": {"properties": {"least": {"type": "integer"}}}}));
    assert_eq!(witness_of(&repo, "render"), json!({"pdb": {"enabled": true, "least": "25%"}}));
    with(json!({"word": {"type": "null"}}));
    assert_eq!(witness_of(&repo, "render"), json!({"word": "other"}));
    with(
        json!({"count": {"type": "integer"}, "word": {"enum": [null, "x"]}, "replicas": {"type": "integer"}}),
    );
    repo.report("check").expect(0, &[], &[]);
}

#[test]
fn a_schema_may_refuse_what_only_the_server_is_known_to_take() {
    let repo = Repo::hello();
    repo.append(VALUES, "how: RollingUpdate")
        .append(DEPLOYMENT, "  strategy: {type: {{ .Values.how }} }")
        .commit();
    let with = |properties: Value| repo.write(SCHEMA, json!({"properties": properties}).to_string());
    with(json!({"how": {"enum": ["RollingUpdate"]}}));
    assert_eq!(witness_of(&repo, "render"), json!({"how": "Recreate"}));
    with(json!({"how": {"enum": ["RollingUpdate", "Recreate"]}, "replicas": {"maximum": 3}}));
    assert_eq!(witness_of(&repo, "render"), json!({"replicas": 4}));
}

#[test]
fn a_new_demand_counts_beside_a_word_that_is_made_up() {
    let mail = |more: &str| {
        config(&format!("a: b\n{{{{- with .Values.mail.host }}}}\nhost: {{{{ . }}}}{more}\n{{{{- end }}}}"))
    };
    let repo = beside_a_pod(
        "mail: {host: '', from: ''}",
        &mail(""),
        &mail("{{ required \"a sender\" $.Values.mail.from }}"),
    );
    assert_eq!(witness_of(&repo, "render"), json!({"mail": {"host": "other"}}));
    repo.write(
        "chart/templates/own.yaml",
        mail("{{ if not (contains \":\" .) }}{{ fail \"a port\" }}{{ end }}"),
    );
    repo.run("check").expect(0, "");
}

#[test]
fn a_list_of_words_is_not_taken_for_one_of_maps() {
    let flags =
        |flag: &str| config(&format!("a: b {{{{- range .Values.flags }}}} {{{{ {flag} }}}}{{{{ end }}}}"));
    beside_a_pod("flags: []", &flags("."), &flags("tpl . $")).run("check").expect(0, "");
}

#[test]
fn a_failure_counts_inside_an_entry_that_is_made_up() {
    let jobs = |line: &str| {
        let data = format!("image: {{{{ required \"an image\" $job.image.name }}}}\n{line}");
        format!(
            "{{{{- range $name, $job := .Values.jobs }}}}\n---\n{}{{{{- end }}}}",
            config(&data).replace("{name: a}", "{name: {{ $name }} }")
        )
    };
    let repo = beside_a_pod(
        "jobs:",
        &jobs(""),
        &jobs("{{ if ge $.Capabilities.KubeVersion.Minor 27 }}a: b{{ end }}"),
    );
    assert!(witness_of(&repo, "render")["jobs"].to_string().contains(r#"{"image":{"name":"other"}"#));
    repo.write("chart/templates/own.yaml", jobs("size: {{ $job.image.name | upper }}"))
        .run("check")
        .expect(0, "");
}

#[test]
fn text_that_is_itself_yaml_is_tried() {
    let files = |mark: &str| {
        config(&format!(
            "a: b\n{{{{- range $name, $text := .Values.files }}}}\n{{{{ $name }}}}: {mark}{{{{ nindent 4 $text }}}}\n{{{{- end }}}}"
        ))
    };
    let repo = beside_a_pod("files: {}", &files("|"), &files(""));
    assert!(witness_of(&repo, "schema").to_string().contains(r"first: a\n"));
}

#[test]
fn the_inputs_of_unit_tests_are_compared() {
    let parsed = |separator: &str| {
        config(&format!(
            "a: {{{{ with .Values.spec }}}}{{{{ index (splitList \"{separator}\" (b64dec .)) 2 }}}}{{{{ end }}}}x"
        ))
    };
    let repo = beside_a_pod("spec: ''", &parsed("/"), &parsed("/"));
    repo.write(
        "chart/tests/own_test.yaml",
        "suite: a\ntemplates: [own.yaml]\ntests:\n- it: splits\n  set: {spec: YS9iL2M=}",
    );
    repo.commit().write("chart/templates/own.yaml", parsed(":"));
    assert_eq!(witness_of(&repo, "render"), json!({"spec": "YS9iL2M="}));
}

#[test]
fn a_password_in_a_unit_tests_list_is_not_printed() {
    let users = |end: &str| {
        config(&format!(
            "a: x{{{{ range .Values.users }}}}{{{{ if eq (len .password) 0 }}}}{{{{ else if eq (sha1sum .name) (sha1sum \"al\") }}}}{end}{{{{ end }}}}{{{{ end }}}}"
        ))
    };
    let repo = beside_a_pod("users: []", &users("y"), &users("y"));
    let suite = "suite: a\ntemplates: [own.yaml]\ntests:\n- it: has users\n  set: {users: [{name: al, password: canary-word-77}]}";
    repo.write("chart/tests/own_test.yaml", suite).commit().write("chart/templates/own.yaml", users("z"));
    let printed = repo.run("check --fail-on any").expect(1, r#""name":"al""#).stdout;
    assert!(!printed.contains("canary"), "{printed}");
}

#[test]
fn a_name_that_changes_for_some_releases_loses_their_claims() {
    let claim = |name: &str| {
        format!(
            "apiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {{name: {name} }}\nspec: {{accessModes: [ReadWriteOnce], resources: {{requests: {{storage: 1Gi}}}}}}"
        )
    };
    let before = "{{ .Release.Name }}-app";
    let after = format!(
        "{{{{ if contains .Chart.Name .Release.Name }}}}{{{{ .Release.Name }}}}{{{{ else }}}}{before}{{{{ end }}}}"
    );
    with_edit("{}", &claim(before), &claim(&after))
        .run("check")
        .expect(1, "data-loss")
        .expect(1, "--release app");
}

#[test]
fn a_chart_that_needs_values_gets_the_fewest() {
    let repo = Repo::hello();
    let demands = "{{- $_ := required \"a host\" .Values.host }}\n\
        {{- if not (regexMatch \"^[a-z]+\\\\.[a-z]+$\" .Values.host) }}{{ fail \"a domain\" }}{{ end }}";
    repo.append(VALUES, "host: ''\nspare: ''").write("chart/templates/demands.yaml", demands).commit();
    let passes = repo.append(DEPLOYMENT, "# a comment").report("check").expect(0, &[], &["note render"]);
    assert_eq!(passes.mentions(r#"so this case sets host=\"a.a\""#).count("compared"), 1);
    repo.append(DEPLOYMENT, PIN).run("check").expect(1, "1 scheduling change");
    // The head has a say in the contents, but what only it demands is not supplied.
    repo.sh("git checkout chart");
    repo.write(SCHEMA, json!({"properties": {"host": {"enum": ["b.c"]}}}).to_string());
    repo.run("check").expect(0, "host=\"b.c\"");
    repo.append("chart/templates/demands.yaml", "{{ required \"a key\" .Values.spare }}")
        .run("check")
        .expect(1, "a key");
}

#[test]
fn defaults_that_fail_by_accident_stay_an_error_and_are_compared() {
    let repo = Repo::hello();
    repo.data("ConfigMap", "a: {{ .Values.store.name }}").commit().append(DEPLOYMENT, "# a comment");
    assert_eq!(repo.report("check").expect(1, &[], &["error render", "note render"]).count("compared"), 1);
    repo.run("check --new-only").expect(0, "store.name=");
}

#[test]
fn a_resource_that_now_needs_a_cluster_is_a_warning() {
    let asking = |fallback: &str| {
        config("a: b").replacen(
            "v1",
            &format!("{{{{ if .Capabilities.APIVersions.Has \"v1/ConfigMap\" }}}}v1{fallback}{{{{ end }}}}"),
            1,
        )
    };
    beside_a_pod("", &config("a: b"), &asking("")).report("check").expect(0, &[], &["warning render"]);
    beside_a_pod("", &config("a: b"), &asking("{{ else }}v1")).report("check").expect(0, &[], &[]);
}

#[test]
fn a_pod_that_is_built_from_data_is_searched() {
    let repo = Repo::hello();
    let pod = "metadata: {labels: {app: a}}\nspec:\n  containers: [{name: a, image: a}]\n";
    let built = |over: &str| {
        format!(
            "{{{{- $values := get (dict \"doc\" .Values | toJson | fromJson) \"doc\" }}}}\n\
             {{{{- $pod := tpl (.Files.Get \"files/pod.yaml\") (dict \"Values\" $values) | fromYaml }}}}\n\
             apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: a}}\nspec:\n  selector: {{matchLabels: {{app: a}}}}\n  \
             template: {{{{ mergeOverwrite $pod {over} | toJson }}}}"
        )
    };
    repo.append(VALUES, "stream: {enabled: false}\npod: {merge: {}}").write("chart/files/pod.yaml", pod);
    repo.write("chart/templates/a.yaml", built("($values.pod.merge | default dict)")).commit();
    repo.append("chart/files/pod.yaml", "  {{- if .Values.stream.enabled }}\n  nodeName: a\n  {{- end }}");
    repo.run("check").expect(1, "when stream.enabled=true").expect(1, "in chart/files/pod.yaml:5");
    repo.write("chart/files/pod.yaml", pod).write("chart/templates/a.yaml", built("dict"));
    repo.run("check").expect(1, "when pod.merge.spec.nodeSelector.pool=gpu");

    let helper = "{{- define \"pod\" }}{{ $pod := .files.Get \"files/pod.yaml\" | fromYaml }}\n\
        {{- get (dict \"doc\" (mergeOverwrite $pod (.merge | default dict)) | toJson | fromJson) \"doc\" | toYaml }}{{ end }}";
    let calling = |settings: &str| {
        format!(
            "apiVersion: apps/v1\nkind: Deployment\nmetadata: {{name: a}}\nspec:\n  selector: {{matchLabels: {{app: a}}}}\n  template:\n\
             {{{{- with {settings} }}}}\n{{{{- include \"pod\" (merge (dict \"files\" $.Files) .) | nindent 4 }}}}\n{{{{- end }}}}"
        )
    };
    repo.edit(VALUES, "{merge: {}}", "{merge: {}, other: 1}").write("chart/templates/_pod.tpl", helper);
    repo.write("chart/templates/a.yaml", calling(".Values.pod")).commit();
    repo.write("chart/templates/a.yaml", calling("omit .Values.pod \"merge\""));
    let mut lines = repo.report("check").rows("changes", &["class", "source"]);
    lines.retain(|one| one.starts_with("scheduling"));
    assert!(
        !lines.is_empty() && lines.iter().all(|one| one.contains("a.yaml") && one.contains(":7")),
        "{lines:?}"
    );
}

#[test]
fn a_helper_of_an_omitted_dependency_is_not_missing() {
    let uses = |name: &str| {
        config(&format!("a: b{{{{ if .Values.shared }}}}{{{{ include \"{name}\" . }}}}{{{{ end }}}}"))
    };
    let repo = Repo::hello();
    repo.append(
        "chart/Chart.yaml",
        "dependencies: [{name: store, version: 1.0.0, repository: 'https://charts.invalid'}]",
    );
    repo.append(VALUES, "shared: false")
        .write("chart/templates/own.yaml", config("a: b{{ if .Values.shared }}c{{ end }}"))
        .commit();
    repo.write("chart/templates/own.yaml", uses("store.name"))
        .run("check --offline --omit-dependency store")
        .expect(0, "");
    repo.write("chart/templates/own.yaml", uses("typo.name"))
        .run("check --offline --omit-dependency store")
        .expect(1, "typo.name");
}

#[test]
fn a_key_that_the_baseline_merges_and_drops_is_nobodys() {
    let flags = |keys: &str| {
        let all = format!("pick (mergeOverwrite (deepCopy .Values.features) .Values.override) {keys}");
        config(&format!("a: b {{{{- range $name, $one := {all} }}}} {{{{ $one.enabled }}}}{{{{ end }}}}"))
    };
    let repo = beside_a_pod(
        "override: {}\nfeatures:\n  old: {enabled: true}",
        &flags("\"old\""),
        &flags("\"old\" \"fresh\""),
    );
    repo.append(VALUES, "  fresh: {enabled: true}").run("check").expect(0, "");
}

//! What an upgrade deletes, breaks, ignores or leaves undone.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::harness::{DEPLOYMENT, Repo, VALUES};

const CLAIM: &str = "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}";

/// One upgrade of `hazards.yaml`.
pub struct Example {
    pub name: String,
    pub base: BTreeMap<String, String>,
    pub head: BTreeMap<String, String>,
    /// The head's entry over its group's.
    pub about: Value,
}

pub fn examples() -> Vec<Example> {
    let groups: Vec<Value> = serde_yaml::from_str(include_str!("../data/hazards.yaml")).unwrap();
    let heads = groups
        .iter()
        .flat_map(|group| group["heads"].as_array().unwrap().iter().map(move |head| (group, head)));
    let example = |(number, (group, head)): (usize, (&Value, &Value))| {
        let name = format!("n{number}");
        let all = Value::from_iter([group, head].iter().flat_map(|one| one.as_object().unwrap().clone()));
        let text = all.to_string().replace("NAME", &name).replace("PORT", &(30_001 + number).to_string());
        let about: Value = serde_json::from_str(&text).unwrap();
        let side = |key: &str| {
            let filled = |text: &str| {
                let filling = |at: usize| about[key][at].as_str().unwrap_or_default();
                text.replace("<A>", filling(0)).replace("<B>", filling(1))
            };
            let file = |(path, text): (&String, &Value)| {
                let (text, mut chance) = (filled(text.as_str().unwrap()), fastrand::Rng::with_seed(1));
                let text = match text.strip_prefix("FILL") {
                    Some(thousands) => (0..thousands.parse::<usize>().unwrap() * 1000)
                        .map(|_| chance.alphanumeric())
                        .collect(),
                    // After a first line, kubectl's reader takes flow style for YAML and not for JSON.
                    None => format!("# {name}\n{text}\n"),
                };
                (format!("{name}/{}", filled(path)), text)
            };
            let chart =
                (format!("{name}/Chart.yaml"), format!("{{apiVersion: v2, name: {name}, version: 1.0.0}}"));
            about["files"].as_object().unwrap().iter().map(file).chain([chart]).collect()
        };
        Example { base: side("base"), head: side("with"), name, about }
    };
    heads.enumerate().map(example).collect()
}

pub fn put(repo: &Repo, name: &str, files: &BTreeMap<String, String>) {
    let _ = std::fs::remove_dir_all(repo.root.join(name));
    for (path, text) in files {
        repo.write(path, text);
    }
}

#[test]
fn each_hazard_is_found_in_its_example_and_not_in_its_twin() {
    let (repo, examples) = (Repo::bare(), examples());
    examples.iter().for_each(|example| put(&repo, &example.name, &example.base));
    repo.commit();
    examples.iter().for_each(|example| put(&repo, &example.name, &example.head));
    let on_the_server = if repo.sh("helm version --short").starts_with("v3") { "warning" } else { "error" };
    let rows = repo.report("check").rows("findings", &["chart", "severity", "rule", "resource"]);
    let is_of_wiring = |row: &str| {
        ["unreached-workload", "unstable", "unexercised-change", "lint"].iter().any(|rule| row.contains(rule))
    };
    let wrong = examples.iter().filter_map(|example| {
        let found = rows
            .iter()
            .filter_map(|row| row.strip_prefix(&format!("{} ", example.name)))
            .filter(|row| !is_of_wiring(row));
        let (found, wanted) = (
            Vec::from_iter(found),
            example.about["finds"].as_str().map(|row| row.replace("SERVER", on_the_server)),
        );
        (found != Vec::from_iter(wanted.as_deref()))
            .then(|| format!("{} {}: {found:?}", example.name, example.about["with"]))
    });
    assert_eq!(wrong.collect::<Vec<_>>(), [""; 0]);
}

/// The findings of one rule, as `severity message`.
fn said(repo: &Repo, command: &str, rule: &str) -> Vec<String> {
    let rows = repo.report(command).rows("findings", &["rule", "severity", "message"]);
    rows.iter().filter_map(|row| Some(row.strip_prefix(rule)?.trim().to_owned())).collect()
}

#[test]
fn a_claim_that_no_case_renders_is_lost_under_a_witness_and_can_be_accepted() {
    let repo = Repo::hello();
    let claim = format!(
        "{{{{ if .Values.persistence.enabled }}}}\napiVersion: v1\nkind: PersistentVolumeClaim\nmetadata:\n  name: data\n{CLAIM}\n{{{{ end }}}}"
    );
    repo.write("chart/templates/claim.yaml", claim).append(VALUES, "persistence: {enabled: false}").commit();
    repo.edit("chart/templates/claim.yaml", "name: data", "name: {{ .Release.Name }}-data");
    let report = repo.report("check");
    let found =
        report.json["findings"].as_array().unwrap().iter().find(|one| one["rule"] == "data-loss").unwrap();
    assert_eq!((report.status, &found["witness"]["values"]["persistence"]["enabled"]), (1, &true.into()));
    assert_eq!(found["source"]["file"], "chart/templates/claim.yaml");
    repo.run("diff --set persistence.enabled=true").expect(1, "so the upgrade deletes it");
    repo.sh("chartproof diff && chartproof accept --reason 'a major version' && chartproof check");
}

#[test]
fn a_renamed_stateful_set_is_tried_with_its_claims_switched_on() {
    let repo = Repo::hello();
    let claims = format!(
        "{{{{- if .Values.disk.enabled }}}}\n{{{{- if eq .Values.disk.kind \"claim\" }}}}\n  volumeClaimTemplates: [{{metadata: {{name: data}}, {CLAIM}}}]\n{{{{- end }}}}\n{{{{- end }}}}"
    );
    repo.edit(DEPLOYMENT, "kind: Deployment", "kind: StatefulSet").append(DEPLOYMENT, &claims);
    repo.append(VALUES, "disk: {enabled: false, kind: host}").commit().edit(DEPLOYMENT, "-hello", "-server");
    assert_eq!(
        said(&repo, "check", "data-loss"),
        [
            "error it becomes StatefulSet/test-server, so its pods start without their data, which is orphaned in the claims \
          data-test-hello-N; keep its name and kind, or tell users how to move the data"
        ]
    );
}

#[test]
fn a_rename_is_held_against_the_templates_that_no_case_renders() {
    let repo = Repo::hello();
    let scaler = "{{ if .Values.scale }}\napiVersion: autoscaling/v2\nkind: HorizontalPodAutoscaler\nmetadata: {name: a}\n\
        spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: test-hello}}\n{{ end }}";
    repo.write("chart/templates/scaler.yaml", scaler).append(VALUES, "scale: false").commit();
    repo.edit(DEPLOYMENT, "-hello", "-server")
        .run("check")
        .expect(1, "it will scale nothing")
        .expect(1, "when scale=true");
    repo.edit("chart/templates/scaler.yaml", "-hello", "-server").run("check").expect(0, "PASS");
}

#[test]
fn a_fixed_field_and_a_lookup_behind_a_switch_are_found() {
    let repo = Repo::hello();
    let kept = r#"dig "data" "a" (randAlphaNum 20 | b64enc) (lookup "v1" "Secret" .Release.Namespace "a")"#;
    let secret = format!(
        "{{{{ if .Values.auth }}}}\napiVersion: v1\nkind: Secret\nmetadata: {{name: a}}\ntype: one\ndata:\n  a: {{{{ {kept} }}}}\n{{{{ end }}}}"
    );
    repo.write("chart/templates/secret.yaml", secret).append(VALUES, "auth: false").commit();
    repo.edit("chart/templates/secret.yaml", kept, "randAlphaNum 20 | b64enc");
    repo.run("check").expect(0, "the `lookup` that kept it is gone").expect(0, "when auth=true");
    repo.edit("chart/templates/secret.yaml", "type: one", "type: two")
        .run("check")
        .expect(1, "type cannot change");
}

#[test]
fn a_repeated_variable_that_the_baseline_has_too_fails_no_run() {
    let repo = Repo::hello();
    repo.append(DEPLOYMENT, "      initContainers: [{name: a, image: a, env: [{name: A}, {name: A}]}]")
        .commit();
    repo.run("check --details").expect(0, "the variable A is given twice");
}

#[test]
fn a_value_that_is_still_read_and_overruled_is_ignored() {
    let repo = Repo::hello();
    repo.data("ConfigMap", "a: '{{ .Values.size }}'")
        .append(VALUES, "size: small")
        .commit()
        .append(VALUES, "diskSize: small");
    repo.data("ConfigMap", "a: '{{ .Values.diskSize | default .Values.size }}'");
    assert!(
        said(&repo, "check", "ignored-value")[0].starts_with("error `size` had an effect and now has none")
    );
}

#[test]
fn a_subcharts_dropped_value_is_an_error_while_its_parent_sets_it_and_its_old_condition_is_ignored() {
    let (repo, template) = (Repo::hello(), "chart/charts/db/templates/a.yaml");
    repo.write("chart/charts/db/Chart.yaml", "{apiVersion: v2, name: db, version: 1.0.0}");
    repo.write(
        template,
        "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: db}\ndata: {a: '{{ .Values.size }}'}",
    );
    repo.append("chart/Chart.yaml", "dependencies: [{name: db, version: 1.0.0, condition: db.enabled}]");
    repo.append(VALUES, "db: {enabled: true, size: large}").commit().edit(template, ".size", ".disk");
    assert!(
        said(&repo, "check", "ignored-value")[0]
            .starts_with("error the chart's values.yaml still sets it: `db.size`")
    );
    repo.commit().edit("chart/Chart.yaml", "db.enabled", "db.install").edit(
        VALUES,
        "db: {enabled",
        "db: {install",
    );
    assert!(said(&repo, "check", "ignored-value")[0].ends_with("tell them to set `db.install`"));
}

#[test]
fn what_the_baseline_does_to_itself_is_no_hazard_of_the_change() {
    let repo = Repo::hello();
    let once = format!(
        "{{{{ if .Release.IsInstall }}}}\napiVersion: v1\nkind: PersistentVolumeClaim\nmetadata: {{name: data}}\n{CLAIM}\n{{{{ end }}}}"
    );
    repo.write("chart/templates/claim.yaml", once).commit().edit(
        "chart/templates/claim.yaml",
        "{name: data}",
        "{name: data, labels: {a: b}}",
    );
    assert_eq!(said(&repo, "check", "data-loss"), [""; 0]);
}

#[test]
fn a_secret_that_a_controller_or_the_user_brings_is_no_broken_reference() {
    let repo = Repo::hello();
    let volume = "      volumes: [{name: tls, secret: {secretName: {{ \"extra\" }} }}]";
    repo.append(DEPLOYMENT, volume).data("Secret", "a: YQ==").append(VALUES, "existing: ''").commit();
    repo.sh("rm chart/templates/Secret.yaml");
    assert_eq!(said(&repo, "diff", "broken-reference").len(), 1);
    repo.write(
        "chart/templates/tls.yaml",
        "apiVersion: cert-manager.io/v1\nkind: Certificate\nmetadata: {name: a}\nspec: {secretName: extra}",
    );
    assert_eq!(said(&repo, "diff", "broken-reference"), [""; 0]);
    repo.edit(DEPLOYMENT, "\"extra\"", ".Values.existing | default \"typo\"");
    assert_eq!(said(&repo, "diff", "broken-reference").len(), 1);
    assert_eq!(said(&repo, "diff --set existing=mine", "broken-reference"), [""; 0]);
}

#[test]
fn in_a_major_version_a_renamed_value_is_an_error_only_while_a_case_sets_it() {
    let repo = Repo::hello();
    let template = "chart/templates/ConfigMap.yaml";
    repo.data("ConfigMap", "{{- if .Values.log.enabled }}\nlevel: {{ .Values.log.level }}\n{{- end }}");
    repo.append(VALUES, "log: {enabled: false, level: info}").commit();
    repo.edit(template, "log.level", "log.verbosity").edit(VALUES, "level: info", "verbosity: info");
    repo.sh("sed -i.old 's/^version:.*/version: 9.0.0/' chart/Chart.yaml && rm chart/*.old");
    let message = "`log.level` had an effect and now has none, so whoever sets it loses the setting unawares; \
        go on reading it, or tell them to set `log.verbosity`";
    assert_eq!(said(&repo, "check", "ignored-value"), [format!("warning {message}")]);
    repo.run("check").expect(0, "chart/templates/ConfigMap.yaml:7");

    repo.write("chart/ci/log-values.yaml", "log: {enabled: true, level: debug}")
        .sh("git add chart/ci && git commit -qm case");
    assert_eq!(
        said(&repo, "check", "ignored-value"),
        [format!("error chart/ci/log-values.yaml still sets it: {message}")]
    );
    repo.sh("chartproof accept --reason renamed && chartproof check && rm -rf chart*.accepted");
    repo.edit("chart/ci/log-values.yaml", "level", "verbosity");
    assert_eq!(said(&repo, "diff", "ignored-value"), [format!("warning {message}")]);
}

#[test]
fn a_map_that_template_text_in_the_defaults_no_longer_prints_is_ignored() {
    let repo = Repo::hello();
    repo.data("ConfigMap", "a: |{{ tpl .Values.config . | nindent 4 }}");
    repo.append(VALUES, "limits: {size: small}\nconfig: '{{ toYaml .Values.limits }}'").commit();
    repo.edit(VALUES, "limits", "bounds");
    assert!(said(&repo, "check", "ignored-value")[0].ends_with("`limits.size` is now `bounds.size`"));
}

#[test]
fn a_value_that_had_no_effect_or_is_now_behind_a_switch_is_not_ignored() {
    let repo = Repo::hello();
    repo.data("ConfigMap", "a: '{{ .Values.a }}'\n{{- $unused := .Values.b }}")
        .append(VALUES, "a: one\nb: two")
        .commit();
    repo.data(
        "ConfigMap",
        "{{- if and .Values.fresh (lookup \"v1\" \"Node\" \"\" \"a\") }}\na: '{{ .Values.a }}'\n{{- end }}",
    );
    assert_eq!(said(&repo, "check", "ignored-value"), [""; 0]);
}

#[test]
fn a_key_that_nothing_reads_comes_with_the_nearest_that_is_read() {
    let repo = Repo::hello();
    let lines = "size: '{{ .Values.disk.size }}'\n{{- with .Values.free }}{{ if $.Values.show }}{{ toYaml . | nindent 2 }}{{ end }}{{ end }}\n\
        {{- if or .Values.disk .Values.force }}\n# a\n{{- end }}\n{{- range .Values.named }}{{ if .on }}{{ toYaml . | nindent 2 }}{{ end }}{{ end }}";
    repo.data("ConfigMap", lines).append(VALUES, "disk: {size: 1}\nfree: {}\nnamed: {}").commit();
    repo.write(
        "chart/ci/a-values.yaml",
        "{disk: {siez: 2}, size: 3, force: true, free: {any: a}, named: {a: {'on': false, any: a}}, x-shared: 1}",
    );
    let lost = |key: &str| {
        format!(
            "warning chart/ci/a-values.yaml sets `{key}`, which the chart does not read, so the setting is lost; did you mean `disk.size`?"
        )
    };
    assert_eq!(said(&repo, "check", "ignored-value"), [lost("disk.siez"), lost("size")]);
}

#[test]
fn the_old_defaults_are_tried_behind_a_switch_and_against_the_schema() {
    let repo = Repo::hello();
    repo.data("ConfigMap", "{{- if .Values.metrics }}\na: b\n{{- end }}")
        .append(VALUES, "metrics: false")
        .commit();
    repo.edit("chart/templates/ConfigMap.yaml", "a: b", "a: '{{ .Values.tls.enabled }}'")
        .append(VALUES, "tls: {enabled: false}");
    repo.run("check").expect(0, "reuse-values").expect(0, "when metrics=true");
    assert_eq!(said(&repo, "diff", "reuse-values"), [""; 0]);
    repo.append(DEPLOYMENT, "      initContainers: [{name: a, image: '{{ (.Values.tls).image }}'}]").edit(
        VALUES,
        "tls: {",
        "tls: {image: a, ",
    );
    assert!(said(&repo, "diff", "reuse-values")[0].contains("image"));
    repo.write("chart/values.schema.json", r#"{"required": ["tls"]}"#);
    assert!(said(&repo, "diff", "reuse-values")[0].contains("specifications of the schema"));
}

#[test]
fn a_budget_counts_on_an_autoscaler_only_in_its_own_namespace() {
    let repo = Repo::hello();
    let scaler = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: a}, spec: \
        {minReplicas: 3, maxReplicas: 5, scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: test-hello}}}";
    let budget = "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a}, spec: {minAvailable: 2, selector: {}}}";
    for (namespace, warns) in [("default", false), ("other", true)] {
        let scaler = scaler.replace("{name: a}", &format!("{{name: a, namespace: {namespace}}}"));
        repo.write("chart/templates/more.yaml", format!("{scaler}\n---\n# .\n{budget}"));
        let report = repo.report("check --fail-on none").json.to_string();
        assert_eq!(report.contains("blocked-drain"), warns, "{report}");
    }
}

#[test]
fn what_helm_does_not_install_gets_no_advice_about_its_annotation() {
    let claim = "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}, spec: \
        {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}";
    let map = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}";
    let repo = Repo::bare();
    repo.write("all.yaml", format!("{claim}\n---\n{map}")).commit().write("all.yaml", map);
    let report = repo.report("check all.yaml").json.to_string();
    assert!(report.contains("not to be pruned") && !report.contains("resource-policy"), "{report}");
}

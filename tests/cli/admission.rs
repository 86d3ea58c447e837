//! What the API server refuses: admission rules, custom resources and upgrades.

use serde_json::{Value, json};

use crate::harness::{DEPLOYMENT, Repo, has_kubeconform};

/// Each example of `admission-rules.yaml` as YAML, with whether the server accepts it.
pub fn rule_examples() -> Vec<(String, bool)> {
    let groups: Vec<Value> = serde_yaml::from_str(include_str!("../data/admission-rules.yaml")).unwrap();
    let mut examples = Vec::new();
    for group in &groups {
        for (side, filling) in group["examples"]
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|pair| pair.as_array().unwrap().iter().enumerate())
        {
            examples.push((
                format!(
                    "---\n{}",
                    group["manifest"].as_str().unwrap().replace("HOLE", filling.as_str().unwrap())
                ),
                side == 1,
            ));
        }
    }
    examples
}

pub fn filled(example: &str) -> String {
    example.replace("FILLER", &"a".repeat(60_000))
}

/// The manifests whose verdict chartproof gets wrong.
fn misjudged(manifests: &[(String, bool)], validator: &str) -> Vec<String> {
    let repo = Repo::bare();
    for (index, (text, _)) in manifests.iter().enumerate() {
        repo.write(&format!("all/{index}.yaml"), filled(text));
    }
    let rows = repo
        .report(&format!("validate all --kube-version 1.34 --validator {validator}"))
        .rows("findings", &["template", "severity", "rule", "message"]);
    let judge = |(index, (text, is_accepted)): (usize, &(String, bool))| {
        let refusal = rows.iter().find(|row| {
            row.starts_with(&format!("all/{index}.yaml error")) && !row.contains("duplicate-resource")
        });
        (refusal.is_some() == *is_accepted).then(|| format!("{text}: {refusal:?}"))
    };
    manifests.iter().enumerate().filter_map(judge).collect()
}

#[test]
fn each_rule_refuses_its_example_and_accepts_its_twin() {
    assert_eq!(misjudged(&rule_examples(), "builtin"), [""; 0]);
}

#[test]
fn the_recorded_verdicts_of_kube_apiserver_are_reproduced() {
    let cases: Vec<Value> = serde_json::from_str(include_str!("../data/admission.json")).unwrap();
    let is_good = |case: &Value| {
        ["accepted", "create_accepted", "pod_accepted"].iter().all(|verdict| case[verdict] != false)
    };
    let manifests: Vec<_> = cases.iter().map(|case| (case["manifest"].to_string(), is_good(case))).collect();
    for validator in ["builtin"].into_iter().chain(has_kubeconform().then_some("kubeconform")) {
        assert_eq!(misjudged(&manifests, validator), [""; 0], "{validator}");
    }
}

#[test]
fn the_recorded_verdicts_on_upgrades_are_reproduced() {
    let repo = Repo::bare();
    for case in serde_json::from_str::<Vec<Value>>(include_str!("../data/upgrades.json")).unwrap() {
        repo.write("a.json", case["before"].to_string()).write("b.json", case["after"].to_string());
        let found = repo.report("diff --from a.json --to b.json").rows("findings", &["severity", "rule"]);
        let expected = if case["id"].as_str().unwrap().contains("grows") {
            "warning immutable"
        } else {
            "error immutable"
        };
        assert_eq!(found, Vec::from_iter((case["accepted"] == false).then_some(expected)), "{}", case["id"]);
    }
}

#[test]
fn a_version_in_a_selector_breaks_the_upgrade_unless_accepted() {
    let repo = Repo::hello();
    let job = "{apiVersion: batch/v1, kind: Job, metadata: {name: NAME}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: 'a:{{ .Chart.Version }}'}]}}}}";
    let hook = job.replace("NAME", "hook, annotations: {helm.sh/hook: post-upgrade}");
    repo.write(
        "chart/templates/jobs.yaml",
        format!(
            "{hook}\n{{{{ if .Release.IsInstall }}}}\n---\n{}\n{{{{ end }}}}",
            job.replace("NAME", "once")
        ),
    );
    repo.edit(DEPLOYMENT, "app: hello", "app: hello-{{ .Chart.Version }}").commit().edit(
        "chart/Chart.yaml",
        "0.1.0",
        "0.2.0",
    );
    repo.write("chartproof.yaml", "{chart: chart, upgrade: false, wiring: false}");
    let report = repo.report("diff");
    assert_eq!(
        (report.status, report.rows("findings", &["rule", "resource", "path"])),
        (1, vec!["immutable Deployment/test-hello spec.selector".into()])
    );
    repo.sh("chartproof accept --reason 'a major version' && chartproof diff");
    repo.edit("chart/Chart.yaml", "0.2.0", "0.3.0").run("diff").expect(1, "immutable");
}

#[test]
fn a_selector_that_matches_no_pod_is_a_warning() {
    let repo = Repo::hello();
    repo.append(DEPLOYMENT, "      topologySpreadConstraints: [{maxSkew: 1, topologyKey: a, whenUnsatisfiable: DoNotSchedule, labelSelector: {matchLabels: {app: helo}}}]");
    repo.report("check --no-base").expect(0, &[], &["warning idle-selector Deployment/test-hello"]);
}

/// A CRD that uses each structural rule, and resources of it with whether the server takes them.
pub fn custom_examples() -> (Value, Vec<(String, bool)>) {
    let text = json!({"type": "string"});
    let spec = json!({"type": "object", "required": ["mode"], "properties": {
        "mode": {"type": "string", "default": "a", "enum": ["a", "b"], "x-kubernetes-validations": [{"rule": "self != 'c'"}]},
        "closed": {"type": "object"},
        "open": {"type": "object", "x-kubernetes-preserve-unknown-fields": true, "properties": {"inner": {"type": "object"}}},
        "map": {"type": "object", "additionalProperties": text},
        "port": {"x-kubernetes-int-or-string": true},
        "list": {"type": "array", "items": text},
        "holes": {"type": "array", "items": {"type": "string", "nullable": true}},
        "named": {"type": "array", "x-kubernetes-list-type": "map", "x-kubernetes-list-map-keys": ["name"],
                  "items": {"type": "object", "required": ["name"], "properties": {"name": text}}},
        "object": {"type": "object", "x-kubernetes-embedded-resource": true, "x-kubernetes-preserve-unknown-fields": true},
    }});
    let version = |name: &str, served: bool| json!({"name": name, "served": served, "storage": served, "schema": {"openAPIV3Schema": {"type": "object", "properties": {"spec": spec}}}});
    let crd = json!({"apiVersion": "apiextensions.k8s.io/v1", "kind": "CustomResourceDefinition", "metadata": {"name": "things.a.example"},
        "spec": {"group": "a.example", "scope": "Namespaced", "names": {"kind": "Thing", "plural": "things"}, "versions": [version("v1", true), version("v2", false)]}});
    let thing = |version: &str, spec: &str| {
        format!(
            "---\n{{apiVersion: a.example/{version}, kind: Thing, metadata: {{name: a}}, spec: {{{spec}}}}}"
        )
    };
    let pairs = [
        ("mode: d", "mode: null"),
        ("unknown: 1", ""),
        ("closed: {a: b}", "map: {a: b}"),
        ("open: {inner: {a: b}}", "open: {other: {a: b}}"),
        ("port: true", "port: 80"),
        ("list: [null]", "holes: [null]"),
        ("named: [{name: a}, {name: a}]", "named: [{name: a}, {name: b}]"),
        ("object: {a: b}", "object: {apiVersion: v1, kind: Pod, a: b}"),
    ];
    let examples =
        pairs.into_iter().flat_map(|(bad, good)| [(thing("v1", bad), false), (thing("v1", good), true)]);
    (crd, examples.chain([(thing("v2", ""), false)]).collect())
}

#[test]
fn custom_resources_follow_the_structural_rules_with_either_validator() {
    let (crd, mut examples) = custom_examples();
    let repo = Repo::bare();
    repo.write("crds/a.json", crd.to_string()).write("thing.yaml", &examples[1].0);
    repo.run("validate thing.yaml --crds crds")
        .expect(0, "CEL rules (x-kubernetes-validations), which were not evaluated");
    examples.push((crd.to_string(), true));
    for validator in ["builtin"].into_iter().chain(has_kubeconform().then_some("kubeconform")) {
        assert_eq!(misjudged(&examples, validator), [""; 0], "{validator}");
    }
}

#[test]
fn a_custom_resources_own_templates_are_not_kubernetes_metadata() {
    let set = "{apiVersion: b.example/v1, kind: Set, metadata: {name: a}, spec: {template: {metadata: {labels: {a: '{{.b}}'}}}}}";
    assert_eq!(misjudged(&[(set.into(), true)], "builtin"), [""; 0]);
}

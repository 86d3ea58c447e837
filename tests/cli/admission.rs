//! What the API server refuses: admission rules and custom resources.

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

/// For each manifest, the first error that chartproof finds in it.
pub fn refusals(manifests: &[String], version: &str, validator: &str) -> Vec<Option<String>> {
    let repo = Repo::bare();
    for (index, text) in manifests.iter().enumerate() {
        repo.write(&format!("all/{index}.yaml"), filled(text));
    }
    let rows = repo
        .report(&format!("validate all --kube-version {version} --validator {validator}"))
        .rows("findings", &["template", "severity", "rule", "message"]);
    let errors: Vec<&String> = rows.iter().filter(|row| !row.contains("duplicate-resource")).collect();
    let first = |index: usize| errors.iter().find(|row| row.starts_with(&format!("all/{index}.yaml error")));
    (0..manifests.len()).map(|index| first(index).map(ToString::to_string)).collect()
}

/// The manifests whose verdict chartproof gets wrong.
fn misjudged(manifests: &[(String, bool)], validator: &str) -> Vec<String> {
    let texts: Vec<String> = manifests.iter().map(|(text, _)| text.clone()).collect();
    let judged = manifests.iter().zip(refusals(&texts, "1.34", validator));
    judged
        .filter(|((_, is_accepted), refusal)| refusal.is_some() == *is_accepted)
        .map(|((text, _), refusal)| format!("{text}: {refusal:?}"))
        .collect()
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
fn a_selector_that_matches_no_pod_is_a_warning() {
    let repo = Repo::hello();
    repo.append(
        DEPLOYMENT,
        "      topologySpreadConstraints: [{maxSkew: 1, topologyKey: a, whenUnsatisfiable: \
         DoNotSchedule, labelSelector: {matchLabels: {app: helo}}}]",
    );
    repo.report("check --no-base").expect(0, &[], &["warning idle-selector Deployment/test-hello"]);
}

/// A CRD that uses each structural rule, and resources of it with whether the server takes them.
pub fn custom_examples() -> (Value, Vec<(String, bool)>) {
    let text = json!({"type": "string"});
    let spec = json!({"type": "object", "required": ["mode"], "properties": {
        "mode": {"type": "string", "default": "a", "enum": ["a", "b"], "x-kubernetes-validations": [{"rule": "self != 'c'"}]},
        "any_case": {"type": "string", "pattern": r"(?i)\A[[:alpha:]]\pL\z"},
        "literal": {"type": "string", "pattern": r"^\Qa.\E[\w-.]+$"},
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
        ("any_case: a1", "any_case: Ab"),
        ("literal: abc", "literal: a.-."),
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
fn the_structural_rules_hold_under_explored_values_too() {
    const THING: &str = "chart/templates/thing.yaml";
    let repo = Repo::hello();
    let thing =
        "apiVersion: a.example/v1\nkind: Thing\nmetadata: {name: a}\nspec:\n  named:\n    - name: a\n";
    repo.write("chart/crds/a.json", custom_examples().0.to_string())
        .write(THING, format!("{thing}{{{{- if .Values.more }}}}\n    - name: b\n{{{{- end }}}}\n"))
        .commit()
        .edit(THING, "name: b", "name: a");
    repo.run("check").expect(1, "a duplicate");
}

#[test]
fn a_custom_resources_own_templates_are_not_kubernetes_metadata() {
    let set = "{apiVersion: b.example/v1, kind: Set, metadata: {name: a}, spec: {template: {metadata: \
        {labels: {a: '{{.b}}'}}}}}";
    assert_eq!(misjudged(&[(set.into(), true)], "builtin"), [""; 0]);
}

#[test]
fn a_placeholder_that_an_operator_fills_in_is_no_label() {
    let trial = |zone: &str| {
        let pod = format!("{{containers: [{{name: a, image: a}}], nodeSelector: {{zone: '{zone}'}}}}");
        format!(
            "{{apiVersion: b.example/v1, kind: Trial, metadata: {{name: a}}, spec: {{template: \
             {{spec: {pod}}}}}}}"
        )
    };
    assert_eq!(misjudged(&[(trial("${ZONE}"), true), (trial("a b"), false)], "builtin"), [""; 0]);
}

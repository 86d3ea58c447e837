//! Kyverno policies, applied by the real CLI.

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::harness::{Ran, Repo};

#[test]
fn a_policy_that_means_the_opposite_is_caught() {
    let repo = Repo::bare();
    let affinity = "{nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: \
        [{matchExpressions: [{key: life, operator: In, values: [spot]}]}]}}}";
    let policy = |kind: &str, rule: &str| {
        format!(
            "{{apiVersion: kyverno.io/v1, kind: {kind}, metadata: {{name: p}}, spec: {{rules: \
             [{{name: r, match: {{any: [{{resources: {{kinds: [Pod]}}}}]}}, {rule}}}]}}}}"
        )
    };
    repo.write(
        "live/policy.yaml",
        policy("Policy", &format!("mutate: {{patchStrategicMerge: {{spec: {{affinity: {affinity}}}}}}}")),
    );
    repo.write(
        "pod.yaml",
        "{apiVersion: v1, kind: Pod, metadata: {name: agent}, spec: {containers: [{name: a, image: a}]}}",
    );
    let cluster =
        "{pools: [{name: spot, labels: {life: spot}}, {name: steady}], rules: {never_on: {life: spot}}}";
    repo.write(
        "chartproof.yaml",
        format!("manifests: live\nclusters: {{c: {cluster}}}\npolicies:\n  pods: pod.yaml"),
    );
    if which::which("kyverno").is_err() {
        repo.run("place").expect(2, "kyverno-cli");
    }
    let repo = repo.with_tool("kyverno");
    repo.report("place").expect(1, &[], &["error placement Pod/agent"]);
    repo.edit("live/policy.yaml", "operator: In", "operator: NotIn")
        .report("place")
        .expect(0, &[], &[])
        .mentions(r#"["steady-1"]"#);
    repo.write(
        "strict.yaml",
        policy(
            "ClusterPolicy",
            "validate: {failureAction: Enforce, message: needs a team, pattern: {metadata: {labels: \
             {team: '?*'}}}}",
        ),
    );
    repo.append("chartproof.yaml", "\n  files: strict.yaml")
        .report("place")
        .expect(1, &[], &["error policy Pod/agent"])
        .mentions("needs a team");
    repo.edit("strict.yaml", "kinds: [Pod]", "kinds: [Pod], namespaceSelector: {matchLabels: {team: a}}")
        .report("place")
        .expect(0, &[], &[]);
    repo.write(
        "live/namespace.yaml",
        "{apiVersion: v1, kind: Namespace, metadata: {name: default, labels: {team: a}}}",
    );
    repo.report("place").expect(1, &[], &["error policy Pod/agent"]);
    let exception =
        "{exceptions: [{policyName: p, ruleNames: [r]}], match: {any: [{resources: {kinds: [Pod]}}]}}";
    repo.write(
        "live/exception.yaml",
        format!(
            "{{apiVersion: kyverno.io/v2, kind: PolicyException, metadata: {{name: e}}, spec: {exception}}}"
        ),
    );
    repo.report("place").expect(0, &[], &[]);
    repo.write("strict.yaml", policy("ClusterPolicy", "mutate: {}")).run("place").expect(2, "kyverno");
}

fn classic(name: &str, rules: &[Value]) -> Value {
    json!({"apiVersion": "kyverno.io/v1", "kind": "ClusterPolicy", "metadata": {"name": name}, "spec": {"rules": rules}})
}

fn rule(name: &str, action: &str, body: Value) -> Value {
    json!({"name": name, "match": {"any": [{"resources": {"kinds": ["Pod"]}}]}, action: body})
}

fn needs_label(label: &str, action: &str) -> Value {
    let pattern = json!({"metadata": {"labels": {label: "?*"}}});
    rule(label, "validate", json!({"failureAction": action, "message": "invalid policy", "pattern": pattern}))
}

fn pins_to_nowhere() -> Value {
    rule("pin", "mutate", json!({"patchStrategicMerge": {"spec": {"nodeSelector": {"pool": "nowhere"}}}}))
}

fn cel(kind: &str, spec: Value) -> Value {
    let pods =
        json!({"apiGroups": [""], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["pods"]});
    let policy = json!({"apiVersion": "policies.kyverno.io/v1", "kind": kind, "metadata": {"name": "cel"}, "spec": spec});
    with(policy, "/spec", "matchConstraints", json!({"resourceRules": [pods]}))
}

fn with(mut document: Value, pointer: &str, key: &str, value: Value) -> Value {
    document.pointer_mut(pointer).unwrap()[key] = value;
    document
}

/// The example's Deployment, whose pods have the label `app` and no `team`.
fn under(policies: &[Value]) -> Repo {
    let repo = Repo::hello().with_tool("kyverno");
    repo.write("policies.json", json!({"kind": "List", "items": policies}).to_string());
    repo.write(
        "chartproof.yaml",
        "{chart: chart, clusters: {c: {pools: {name: a}}}, policies: {files: policies.json}}",
    );
    repo
}

fn place_under(policies: &[Value]) -> Ran {
    under(policies).run("place --no-base")
}

#[test]
fn a_pod_is_refused_exactly_when_a_cluster_would_refuse_it() {
    let needs_team = classic("p", &[needs_label("team", "Enforce")]);
    let team_in_cel = |action: &str| {
        let validations = json!([{"expression": "'team' in object.metadata.labels"}]);
        cel("ValidatingPolicy", json!({"validationActions": [action], "validations": validations}))
    };
    let adds_team = json!({"expression": "Object{metadata: Object.metadata{labels: {'team': 'a'}}}"});
    let adds_team = cel(
        "MutatingPolicy",
        json!({"mutations": [{"patchType": "ApplyConfiguration", "applyConfiguration": adds_team}]}),
    );
    let in_default = json!([{"action": "Enforce", "namespaces": ["def*"]}]);
    let is_owned = json!({"metadata": {"ownerReferences": [{"kind": "ReplicaSet"}]}, "spec": {"containers": [{"imagePullPolicy": "?*"}]}});
    let in_namespace = |namespace: &str, action: &str| {
        let policy = with(classic("p", &[needs_label("team", action)]), "", "kind", json!("Policy"));
        with(policy, "/metadata", "namespace", json!(namespace))
    };
    const ADMITTED: &[&str] = &[];
    const REFUSED: &[&str] = &["error policy Deployment/test-hello"];
    const MOVED: &[&str] = &["error unschedulable Deployment/test-hello"];
    let cases = [
        (REFUSED, vec![team_in_cel("Deny")]),
        (ADMITTED, vec![team_in_cel("Audit")]),
        (ADMITTED, vec![in_namespace("default", "Audit"), in_namespace("other", "Enforce")]),
        (
            REFUSED,
            vec![classic("p", &[with(needs_label("team", "Enforce"), "", "generate", json!({"clone": {}}))])],
        ),
        (REFUSED, vec![classic("p", &[needs_label("app", "Audit"), needs_label("team", "Enforce")])]),
        (ADMITTED, vec![classic("p", &[needs_label("app", "Enforce"), needs_label("team", "Audit")])]),
        (
            REFUSED,
            vec![classic(
                "p",
                &[with(needs_label("team", "Audit"), "/validate", "failureActionOverrides", in_default)],
            )],
        ),
        (
            REFUSED,
            vec![with(
                needs_team.clone(),
                "/metadata",
                "annotations",
                json!({"policies.kyverno.io/scored": "false"}),
            )],
        ),
        (ADMITTED, vec![with(needs_team.clone(), "/spec", "admission", json!(false))]),
        (ADMITTED, vec![adds_team, needs_team]),
        (
            ADMITTED,
            vec![classic(
                "p",
                &[rule("r", "validate", json!({"failureAction": "Enforce", "pattern": is_owned}))],
            )],
        ),
        (
            MOVED,
            vec![classic(
                "p",
                &[with(pins_to_nowhere(), "/match/any/0/resources", "names", json!(["test-hello-*"]))],
            )],
        ),
    ];
    cases.par_iter().for_each(|(findings, policies)| {
        under(policies).report("place --no-base").expect(findings.len() as i32, &[], findings);
    });
}

#[test]
fn a_policy_that_cannot_be_applied_is_never_dropped_in_silence() {
    place_under(&[with(classic("p", &[pins_to_nowhere()]), "/spec", "bogus", json!(1))])
        .expect(2, "spec.bogus");
    place_under(&[classic("p", &[needs_label("team", "Enforced")])]).expect(2, "Enforced");

    let asks = with(
        needs_label("app", "Enforce"),
        "",
        "context",
        json!([{"name": "a", "configMap": {"name": "a", "namespace": "a"}}]),
    );
    let of_controllers = with(pins_to_nowhere(), "/match/any/0/resources", "kinds", json!(["Deployment"]));
    let of_images = rule("signed", "verifyImages", json!([{"imageReferences": ["nothing/*"]}]));
    place_under(&[classic("p", &[asks, of_controllers, of_images])])
        .expect(0, "rule app (it asks the cluster)")
        .expect(0, "rule pin (it matches controllers")
        .expect(0, "rule signed (it verifies images)");
}

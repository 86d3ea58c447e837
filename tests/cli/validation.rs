//! Schemas and duplicates, with both validators.

use crate::harness::{DEPLOYMENT, Repo, has_kubeconform};
use crate::server::Server;

const MIXED: &str = "
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: fine}, spec: {minAvailable: null, maxUnavailable: 10%}}
---
{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: later}, spec: {unhealthyPodEvictionPolicy: AlwaysAllow}}
---
{apiVersion: batch/v1beta1, kind: CronJob, metadata: {name: old}}
---
{apiVersion: apps/v1, kind: Deploymnet, metadata: {name: typo}}
---
{apiVersion: autoscaling/v2beta2, kind: HorizontalPodAutoscaler, metadata: {name: going},
  spec: {maxReplicas: 1, scaleTargetRef: {kind: Deployment, name: a}}}
---
apiVersion: v1
kind: ConfigMap
metadata: {name: twice}
data:
  a: 'no'
  a: no
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: twice, namespace: default}}
---
{apiVersion: a.example/v1, kind: Thing, metadata: {name: custom}}
";

#[test]
fn manifests_are_validated_for_each_version() {
    let repo = Repo::bare();
    repo.write("mixed.yaml", MIXED);
    insta::assert_snapshot!(
        repo.run("validate mixed.yaml --kube-version 1.25,1.31 --validator builtin").expect(1, "").stable()
    );
    repo.attempt("head -2 mixed.yaml | chartproof validate -").expect(0, "1 resource validated");
    repo.attempt("echo '# nothing' | chartproof validate -").expect(2, "no cell has any resource");
}

#[test]
fn the_real_kubeconform_agrees_with_the_builtin_validator() {
    if !has_kubeconform() {
        return;
    }
    let repo = Repo::bare();
    repo.write("mixed.yaml", MIXED);
    let [real, builtin] = ["auto", "builtin"].map(|choice| {
        repo.report(&format!("validate mixed.yaml --kube-version 1.25,1.31 --validator {choice}"))
    });
    assert_eq!(real.json["tools"]["validator"], "kubeconform");
    assert_eq!(real.json["findings"], builtin.json["findings"]);
}

#[test]
fn a_kubeconform_that_does_not_answer_is_no_pass() {
    let repo = Repo::hello();
    for answer in ["echo '{\"resources\": []}'", "echo nonsense", "kill -9 $$"] {
        repo.stand_in("kubeconform", &format!("[ \"$1\" = -v ] && echo v0.7.0 && exit\n{answer}"));
        repo.run("check").expect(2, "kubeconform");
    }
}

#[test]
fn a_duplicate_key_is_found_and_the_last_one_is_compared() {
    let repo = Repo::hello();
    repo.append(DEPLOYMENT, "  replicas: 5");
    repo.report("check")
        .expect(1, &["capacity modified spec.replicas"], &["error duplicate-key Deployment/test-hello"])
        .mentions("lines 9 and 27");
}

#[test]
fn a_schema_whose_definitions_are_a_list_is_refused() {
    let repo = Repo::bare();
    repo.write("thing.yaml", "{apiVersion: a.example/v1, kind: Thing, metadata: {name: a}}");
    repo.write("schemas/thing.json", r#"{"definitions": [], "properties": {"spec": {"$ref": "spec.json"}}}"#);
    repo.write("schemas/spec.json", r#"{"type": "object"}"#);
    repo.run("validate thing.yaml --schema-location 'schemas/{{.ResourceKind}}.json'")
        .expect(2, "is not a map");
}

#[test]
fn schema_locations_are_folders_or_urls() {
    let repo = Repo::bare();
    repo.write(
        "thing.yaml",
        "{apiVersion: a.example/v1, kind: Thing, metadata: {name: a}, spec: {size: big}}",
    );
    repo.write(
        "schemas/a.example/thing_v1.json",
        r#"{"properties": {"spec": {"$ref": "common.json#/definitions/spec"}}}"#,
    );
    repo.write(
        "schemas/a.example/common.json",
        r#"{"definitions": {"spec": {"properties": {"size": {"type": "integer"}}}}}"#,
    );
    let validate = |place: &str| {
        repo.run(&format!(
            "validate thing.yaml --schema-location '{place}/{{{{.Group}}}}/{{{{ .ResourceKind \
             }}}}_{{{{ .ResourceAPIVersion }}}}.json'"
        ))
    };
    validate("schemas").expect(1, "expected integer");

    let server = Server::of_folder(repo.root.clone());
    (0..2).for_each(|_| drop(validate(&format!("{}/schemas", server.url)).expect(1, "expected integer")));
    assert_eq!(server.hits("thing_v1"), 1);
    validate(&format!("{}/elsewhere", server.url)).expect(0, "missing-schema");
    let limited = Server::start(|_| (200, "application/json", br#"{"message": "slow down"}"#.into()));
    validate(&limited.url).expect(2, "is not a JSON Schema");
    let broken = Server::start(|_| (503, "text/plain", Vec::new()));
    validate(&broken.url).expect(2, "could not fetch");
    assert_eq!(broken.hits(""), 3);
}

#[test]
fn a_folder_that_was_made_for_kubeconform_is_read_alike_by_both_validators() {
    let repo = Repo::bare();
    let schema = r#"{"properties": {"size": {"type": "integer"}, "wait": {"format": "duration"}}}"#;
    repo.write("schemas/master-standalone-strict/thing-a-v1.json", schema).write(
        "thing.yaml",
        "{apiVersion: a.example/v1, kind: Thing, metadata: {name: a}, size: big, wait: null}",
    );
    for validator in ["builtin"].into_iter().chain(has_kubeconform().then_some("kubeconform")) {
        let report =
            repo.report(&format!("validate thing.yaml --schema-location schemas --validator {validator}"));
        assert_eq!(report.rows("findings", &["rule", "path"]), ["schema size"]);
    }
}

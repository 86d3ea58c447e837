//! Takes out of a dump from a cluster what the API server and its controllers wrote into it.

use serde_json::{Map, Value, json};

use super::path::FieldPath;

pub fn drop_server_fields(body: &mut Value) {
    const METADATA: [&str; 6] =
        ["creationTimestamp", "generation", "managedFields", "resourceVersion", "selfLink", "uid"];
    const ANNOTATIONS: [&str; 4] = [
        "kubectl.kubernetes.io/last-applied-configuration",
        "deployment.kubernetes.io/revision",
        "deprecated.daemonset.template.generation",
        "batch.kubernetes.io/job-tracking",
    ];
    let from_cluster = METADATA.iter().any(|field| !body["metadata"][field].is_null());
    let mut paths: Vec<FieldPath> = METADATA.iter().map(|field| FieldPath::of(["metadata", field])).collect();
    paths.extend(ANNOTATIONS.iter().map(|key| FieldPath::of(["metadata", "annotations", key])));
    // A Node's status is what makes it useful.
    if body["kind"] != "Node" {
        paths.push(FieldPath::of(["status"]));
    }
    if from_cluster {
        for labels in [
            &["metadata", "labels"][..],
            &["spec", "selector", "matchLabels"],
            &["spec", "template", "metadata", "labels"],
        ] {
            let keys = ["controller-uid", "batch.kubernetes.io/controller-uid"];
            paths.extend(keys.map(|key| FieldPath::of(labels).join(key)));
        }
        for generated in ["metadata.ownerReferences[*].uid", "spec.volumeClaimTemplates[*].status"] {
            paths.extend(generated.parse::<FieldPath>().unwrap_or_default().find(body));
        }
        if body["kind"] == "Service" && body["spec"]["clusterIP"] != "None" {
            paths.extend(["clusterIP", "clusterIPs"].map(|field| FieldPath::of(["spec", field])));
        }
    }
    for path in paths {
        path.remove(body);
    }
    if from_cluster && body["kind"] == "Job" && body["spec"]["selector"] == json!({"matchLabels": {}}) {
        FieldPath::of(["spec", "selector"]).remove(body);
    }
    if from_cluster
        && body["kind"] == "Pod"
        && let Some(Value::Object(spec)) = body.get_mut("spec")
    {
        drop_admitted(spec);
    }
}

/// What admission gives every pod that does not say otherwise.
fn drop_admitted(spec: &mut Map<String, Value>) {
    spec.retain(|field, value| match field.as_str() {
        "priority" => *value != 0,
        "preemptionPolicy" => *value != "PreemptLowerPriority",
        _ => true,
    });
    let defaults = ["not-ready", "unreachable"].map(|taint| {
        let key = format!("node.kubernetes.io/{taint}");
        json!({"key": key, "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300})
    });
    if let Some(Value::Array(tolerations)) = spec.get_mut("tolerations") {
        tolerations.retain(|toleration| !defaults.contains(toleration));
    }
}

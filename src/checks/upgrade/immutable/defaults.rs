//! What the server fills in within fixed fields. Spelling that out is no change.

use serde_json::{Value, json};

use crate::manifest::canonical::canonical;
use crate::manifest::{FieldPath, Lenient, Resource, default_pull_policy, is_string_map, nanos, walk_mut};
use crate::noise::decoded;

/// The body without its defaults, and with one spelling for what has two.
pub fn without_defaults(resource: &Resource) -> Value {
    let mut body = resource.body.clone();
    if resource.is("Secret") {
        let plain = |(key, value): (&String, &Value)| {
            (key.clone(), decoded(value.text()).map_or_else(|| value.clone(), Value::from))
        };
        let written = body["stringData"].entries().map(|(key, value)| (key.clone(), value.clone()));
        body["data"] = body["data"].entries().map(plain).chain(written).collect();
    }
    walk_mut(&mut body, &mut FieldPath::default(), &mut |path, value| {
        drop_defaults(resource, &path.keys(), value);
        true
    });
    canonical(&body)
}

fn drop_defaults(resource: &Resource, keys: &[&str], node: &mut Value) {
    let Value::Object(map) = node else { return };
    if keys.last().is_some_and(|key| is_string_map(key)) {
        let is_added = |key: &str, value: &Value| {
            resource.is("Job") && key.ends_with("job-name") && value == resource.name()
        };
        return map.retain(|key, value| !is_added(key, value));
    }
    if let Some(account) = map.remove("serviceAccount") {
        map.entry("serviceAccountName").or_insert(account);
    }
    let is_filled_in = |(key, value): &(&String, &Value)| {
        let keys = [keys, &[key]].concat();
        is_default(&keys, value, node) || resource.is("Pod") && is_default_of_a_pod(&keys, value, node)
    };
    let defaults: Vec<FieldPath> =
        node.entries().filter(is_filled_in).map(|(key, _)| FieldPath::of([key])).collect();
    for field in defaults {
        field.remove(node);
    }
}

/// `keys` lead to the value, and `siblings` is the map that holds it.
fn is_default(keys: &[&str], value: &Value, siblings: &Value) -> bool {
    let spellings: &[&str] = match keys {
        [.., "volumeClaimTemplates", "apiVersion" | "kind" | "status"] => return true,
        [.., "volumes", "emptyDir"] => return *value == json!({}),
        [.., "volumeLifecycleModes"] => return *value == json!(["Persistent"]),
        [.., "imagePullPolicy"] => &[default_pull_policy(siblings["image"].text())],
        [.., "image", "pullPolicy"] => &[default_pull_policy(siblings["reference"].text())],
        ["type"] => &["Opaque"],
        [.., "podManagementPolicy"] => &["OrderedReady"],
        [.., "revisionHistoryLimit"] => &["10"],
        [.., "volumeMode"] => &["Filesystem"],
        [.., "completionMode"] => &["NonIndexed"],
        [.., "onPodConditions", "status"] => &["True"],
        ["reclaimPolicy"] => &["Delete"],
        ["volumeBindingMode"] => &["Immediate"],
        ["preemptionPolicy"] => &["PreemptLowerPriority"],
        ["roleRef", "apiGroup"] => &["rbac.authorization.k8s.io"],
        [.., "dnsPolicy"] => &["ClusterFirst"],
        [.., "spec", "terminationGracePeriodSeconds"] => &["30"],
        [.., "terminationMessagePath"] => &["/dev/termination-log"],
        [.., "terminationMessagePolicy"] => &["File"],
        [.., "ports", "protocol"] => &["TCP"],
        [.., "fieldRef", "apiVersion"] => &["v1"],
        [.., "httpGet", "scheme"] => &["HTTP"],
        [.., "httpGet", "path"] => &["/"],
        [.., "defaultMode"] => &["420"],
        [.., "expirationSeconds"] => &["3600"],
        [.., "timeoutSeconds" | "successThreshold"] => &["0", "1"],
        [.., "periodSeconds"] => &["0", "10"],
        [.., "failureThreshold"] => &["0", "3"],
        [.., "initialDelaySeconds" | "hostPort" | "healthCheckNodePort" | "divisor"] => &["0"],
        [.., "fsGroupPolicy"] => &["ReadWriteOnceWithFSType"],
        ["spec", "attachRequired"] => &["true"],
        [
            ..,
            "hostNetwork" | "hostPID" | "hostIPC" | "readOnly" | "stdin" | "stdinOnce" | "tty"
            | "podInfoOnMount",
        ] => &["false"],
        _ => return false,
    };
    spellings.contains(&value.printed().as_str())
}

/// What a Pod gets, and a template for one does not.
fn is_default_of_a_pod(keys: &[&str], value: &Value, siblings: &Value) -> bool {
    match keys {
        ["spec", "restartPolicy"] => value == "Always",
        ["spec", "enableServiceLinks"] => value == true,
        ["spec", "serviceAccountName"] => value == "default",
        ["spec", "priority"] => value == 0,
        ["spec", "preemptionPolicy"] => value == "PreemptLowerPriority",
        [.., "resources", "requests"] => {
            value.entries().all(|(name, request)| nanos(request) == nanos(&siblings["limits"][name]))
        }
        _ => false,
    }
}

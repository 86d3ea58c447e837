//! One spelling for everything that Kubernetes reads alike.
//!
//! When in doubt a difference is kept: `emptyDir: {}` and `podSelector: {}` mean something, so an
//! empty map is dropped only where it is known not to.

use serde_json::Value;

use super::Lenient;
use super::pods::{PREFERRED, REQUIRED};
use super::resource::{is_built_in, is_string_map};

/// Lists whose order means nothing.
pub fn is_unordered(parent: &str, key: &str) -> bool {
    matches!(
        key,
        "tolerations"
            | "nodeSelectorTerms"
            | "matchExpressions"
            | "matchFields"
            | "topologySpreadConstraints"
            | "matchLabelKeys"
            | "mismatchLabelKeys"
            | "schedulingGates"
            | REQUIRED
            | PREFERRED
    ) || matches!(
        (parent, key),
        ("matchExpressions" | "matchFields", "values") | (REQUIRED | "podAffinityTerm", "namespaces")
    )
}

/// Whether the value only spells out what Kubernetes takes for a scheduling field that is absent.
pub fn is_scheduling_default(keys: &[&str], value: &Value) -> bool {
    matches!(
        (keys, &*value.printed()),
        ([.., "tolerations", "operator"], "Equal")
            | ([.., "spec", "schedulerName"], "default-scheduler")
            | (["volumeBindingMode"], "Immediate")
            | ([.., "requests" | "exactly" | "firstAvailable", "allocationMode"], "ExactCount")
            | ([.., "devices", "requests", "count"] | [.., "exactly" | "firstAvailable", "count"], "1")
            | ([.., "topologySpreadConstraints", "nodeAffinityPolicy"], "Honor")
            | ([.., "topologySpreadConstraints", "nodeTaintsPolicy"], "Ignore")
    )
}

/// Whether this empty map, list or string is as good as no field. It is `typed` if Kubernetes' own types read it.
pub fn is_as_absent(parent: &str, key: &str, empty: &Value, typed: bool) -> bool {
    !is_string_map(parent) && reads_as_absent(parent, key, empty, Scope { kind: "", typed, patch: false })
}

/// Fields, in any kind, for which empty and absent are the same.
fn is_inert_anywhere(key: &str) -> bool {
    matches!(
        key,
        "metadata"
            | "labels"
            | "annotations"
            | "matchLabels"
            | "nodeSelector"
            | "affinity"
            | "nodeAffinity"
            | "podAffinity"
            | "podAntiAffinity"
            | "resources"
            | "limits"
            | "requests"
            | "priorityClassName"
            | "podPriorityClassName"
            | "schedulerName"
            | "nodeName"
    )
}

/// Maps of built-in kinds for which empty and absent are the same.
fn is_inert_map(kind: &str, key: &str) -> bool {
    is_string_map(key)
        || matches!(
            key,
            "securityContext"
                | "capabilities"
                | "strategy"
                | "updateStrategy"
                | "lifecycle"
                | "dnsConfig"
                | "overhead"
                | "status"
                | "loadBalancer"
                | "hard"
                | "behavior"
                | "objectSelector"
        )
        || key == "selector" && kind == "Service"
        || key == "namespaceSelector" && kind.ends_with("WebhookConfiguration")
}

/// Strings of built-in kinds for which "" is a choice.
fn empty_string_counts(key: &str) -> bool {
    matches!(
        key,
        "storageClassName"
            | "runtimeClassName"
            | "ingressClassName"
            | "volumeAttributesClassName"
            | "preemptionPolicy"
    )
}

#[derive(Clone, Copy)]
struct Scope<'a> {
    kind: &'a str,
    /// Whether Kubernetes' own Go types read this part, rather than a schema that we do not know.
    typed: bool,
    /// In a patch, null deletes a field and an empty list clears one.
    patch: bool,
}

/// The canonical form of a whole object.
pub fn canonical(body: &Value) -> Value {
    let mut result = body.clone();
    let scope =
        Scope { kind: body["kind"].as_str().unwrap_or_default(), typed: is_built_in(body), patch: false };
    tidy(&mut result, "", "", scope);
    result
}

/// The canonical form of a value that stands at `key` in a pod spec.
pub fn canonical_field(key: &str, value: &Value) -> Value {
    let mut result = value.clone();
    tidy(&mut result, "", key, Scope { kind: "", typed: true, patch: false });
    result
}

fn tidy(value: &mut Value, parent: &str, key: &str, mut scope: Scope) {
    match value {
        Value::Array(items) => {
            items.iter_mut().for_each(|item| tidy(item, parent, key, scope));
            if is_unordered(parent, key) {
                items.sort_by_cached_key(|item| {
                    (item["key"].to_string(), item["topologyKey"].to_string(), item.to_string())
                });
            }
        }
        Value::Object(_) if key == "openAPIV3Schema" => {}
        Value::Object(map)
            if scope.typed && (is_string_map(key) || key == "selector" && scope.kind == "Service") =>
        {
            // Go reads a null in a map of strings as "": the key is still there.
            map.values_mut().filter(|entry| entry.is_null()).for_each(|entry| *entry = "".into());
        }
        Value::Object(map) => {
            scope.patch |= key.starts_with("patch");
            scope.typed |= key == "spec" && parent == "template" && map.contains_key("containers");
            let holds_names = is_string_map(key);
            map.retain(|field, child| {
                tidy(child, key, field, scope);
                scope.patch || !(child.is_null() || !holds_names && reads_as_absent(key, field, child, scope))
            });
        }
        _ => {}
    }
}

fn reads_as_absent(parent: &str, key: &str, value: &Value, scope: Scope) -> bool {
    match value {
        Value::Array(items) => {
            items.is_empty()
                && key != "nodeSelectorTerms"
                && (scope.typed || is_unordered(parent, key) || is_inert_anywhere(key) && key != "resources")
        }
        Value::Object(map) => {
            // A CRD's `subresources.status: {}` switches the subresource on.
            map.is_empty()
                && parent != "subresources"
                && (is_inert_anywhere(key) || scope.typed && is_inert_map(scope.kind, key))
        }
        Value::String(text) => {
            text.is_empty()
                && (is_inert_anywhere(key)
                    || parent == "tolerations"
                    || scope.typed && !empty_string_counts(key))
        }
        _ => false,
    }
}

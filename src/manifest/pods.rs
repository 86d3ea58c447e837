//! The one place that knows where pod specs are, and what the server assumes in them.

use regex::regex;
use serde_json::Value;

use super::Lenient;
use super::path::{FieldPath, walk};
use super::resource::Resource;

/// The scheduling fields, and parts of them, that charts give values for.
pub const SETTABLE_FIELDS: [&str; 11] = [
    "nodeSelector",
    "tolerations",
    "affinity.nodeAffinity",
    "affinity.podAffinity",
    "affinity.podAntiAffinity",
    "affinity",
    "topologySpreadConstraints",
    "priorityClassName",
    "runtimeClassName",
    "schedulerName",
    "nodeName",
];

pub const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";
pub const PREFERRED: &str = "preferredDuringSchedulingIgnoredDuringExecution";

/// Whether a field of this kind says what pods may do, on their node or with the API.
pub fn is_privilege(kind: &str, keys: &[&str]) -> bool {
    const FIELDS: [&str; 8] = [
        "securityContext",
        "serviceAccountName",
        "automountServiceAccountToken",
        "hostNetwork",
        "hostPID",
        "hostIPC",
        "hostUsers",
        "hostPath",
    ];
    let is_access = kind.ends_with("Role") || kind.ends_with("RoleBinding");
    keys.iter().any(|key| FIELDS.contains(key))
        || is_access && matches!(keys, [] | ["rules" | "subjects" | "roleRef", ..])
}

/// The value that the server uses for a number or a switch: `periodSeconds` is 10 if it is absent or 0.
/// An absent key that is not listed here is taken for a switch that is off.
pub fn as_the_server_reads<'a>(key: &str, value: Option<&'a str>) -> Option<&'a str> {
    let in_place_of_zero = match key {
        "initialDelaySeconds"
        | "minReadySeconds"
        | "nodePort"
        | "healthCheckNodePort"
        | "hostPort"
        | "partition" => Some("0"),
        "timeoutSeconds" | "successThreshold" => Some("1"),
        "failureThreshold" => Some("3"),
        "periodSeconds" => Some("10"),
        _ => None,
    };
    let is_on = [
        "automountServiceAccountToken",
        "allowPrivilegeEscalation",
        "enableServiceLinks",
        "hostUsers",
        "allocateLoadBalancerNodePorts",
    ]
    .contains(&key);
    match value {
        None | Some("0") if in_place_of_zero.is_some() => in_place_of_zero,
        None => Some(if is_on { "true" } else { "false" }),
        value => value,
    }
}

/// Whether a text, or a key in data, shows that a pod is described there.
pub fn names_a_pod(text: &str) -> bool {
    regex!(r#"(?m)(^|[\s{,"])containers"?:|\Acontainers\z|^\s*"?kind"?: *"?Pod"?,?\s*$"#).is_match(text)
}

/// A pod spec inside a resource.
pub struct Pod<'a> {
    pub path: FieldPath,
    pub spec: &'a Value,
    pub metadata: &'a Value,
}

impl Pod<'_> {
    /// Where the pod's own `metadata` is.
    pub fn metadata_path(&self) -> FieldPath {
        self.path.parent().join("metadata")
    }
}

/// The init containers of a pod spec, then the others.
pub fn containers(spec: &Value) -> impl Iterator<Item = &Value> {
    spec["initContainers"].items().iter().chain(spec["containers"].items())
}

/// The `imagePullPolicy` that the server gives a container with this image.
pub fn default_pull_policy(image: &str) -> &'static str {
    let name = image.rsplit('/').next().unwrap_or_default();
    if name.split(['@', ':']).nth(1).is_none_or(|tag| tag == "latest") { "Always" } else { "IfNotPresent" }
}

fn built_in_pod_path(kind: &str) -> Option<&'static [&'static str]> {
    match kind {
        "Pod" => Some(&["spec"]),
        "PodTemplate" => Some(&["template", "spec"]),
        "CronJob" => Some(&["spec", "jobTemplate", "spec", "template", "spec"]),
        "Deployment" | "StatefulSet" | "DaemonSet" | "ReplicaSet" | "ReplicationController" | "Job" => {
            Some(&["spec", "template", "spec"])
        }
        _ => None,
    }
}

impl Resource {
    /// Every pod spec: at its fixed place in a built-in kind, and by its look in a custom one.
    pub fn pod_specs(&self) -> Vec<Pod<'_>> {
        let mut paths = Vec::new();
        if self.is_built_in() {
            paths.extend(built_in_pod_path(self.kind()).map(FieldPath::of));
        } else {
            walk(&self.body, &mut FieldPath::default(), &mut |path, value| {
                let is_pod = value["containers"].is_array()
                    || matches!(path.keys()[..], [.., "template" | "podTemplate", "spec"] | [.., "podSpec"])
                        && value.is_object()
                        && value["template"].is_null();
                if is_pod {
                    paths.push(path.clone());
                }
                !is_pod && path.last_key() != "status"
            });
        }
        let pod = |path: FieldPath| {
            let mut pod =
                Pod { spec: path.get(&self.body).unwrap_or(&Value::Null), metadata: &Value::Null, path };
            pod.metadata = pod.metadata_path().get(&self.body).unwrap_or(&Value::Null);
            pod
        };
        paths.into_iter().map(pod).collect()
    }

    /// The pod specs that pods are made from: not patches, nor an operator's partial overrides.
    pub fn pod_templates(&self) -> Vec<Pod<'_>> {
        let mut pods = self.pod_specs();
        if !self.is_built_in() {
            pods.retain(|pod| {
                let keys = pod.path.keys();
                let is_template = keys.last() == Some(&"spec")
                    && keys.iter().rev().nth(1).is_some_and(|key| key.to_lowercase().ends_with("template"));
                is_template
                    && !self.group().ends_with("kyverno.io")
                    && containers(pod.spec).any(|container| container["image"].is_string())
            });
        }
        pods
    }

    /// The first pod template.
    pub fn pod(&self) -> Option<Pod<'_>> {
        self.pod_templates().into_iter().next()
    }

    pub fn is_workload(&self) -> bool {
        self.pod().is_some()
    }
}

/// A rule of a pod spec that selects other pods.
pub struct PodRule<'a> {
    /// From the pod spec.
    pub path: FieldPath,
    /// An affinity term or a spread constraint.
    pub term: &'a Value,
}

impl PodRule<'_> {
    /// Whether it may select pods in a namespace, if its own pod is in `own`.
    pub fn looks_in(&self, namespace: &str, own: &str) -> bool {
        let listed = self.term["namespaces"].items();
        !self.term["namespaceSelector"].is_null()
            || listed.iter().any(|name| name == namespace)
            || listed.is_empty() && namespace == own
    }

    /// Whether it may select pods in other namespaces than its own.
    pub fn looks_elsewhere(&self) -> bool {
        !self.term["namespaces"].is_null() || !self.term["namespaceSelector"].is_null()
    }
}

/// The pod's affinity terms, required and preferred, and its spread constraints.
pub fn pod_rules(spec: &Value) -> Vec<PodRule<'_>> {
    let mut rules = Vec::new();
    for affinity in ["podAffinity", "podAntiAffinity"] {
        for strength in [REQUIRED, PREFERRED] {
            for (index, item) in spec["affinity"][affinity][strength].items().iter().enumerate() {
                let path = FieldPath::of(["affinity", affinity, strength]).join(index);
                rules.push(if strength == REQUIRED {
                    PodRule { path, term: item }
                } else {
                    PodRule { path: path.join("podAffinityTerm"), term: &item["podAffinityTerm"] }
                });
            }
        }
    }
    for (index, term) in spec["topologySpreadConstraints"].items().iter().enumerate() {
        rules.push(PodRule { path: FieldPath::of(["topologySpreadConstraints"]).join(index), term });
    }
    rules
}

//! Contents in Kubernetes' own formats, made to tell two templates apart.

use serde_json::{Value, json};

use super::field::{AFFINITY, NODE_AFFINITY, is_name};
use crate::manifest::{PREFERRED, REQUIRED};

/// Shows whether the chart passes a value through `tpl`.
pub const TEMPLATE_TEXT: &str = "{{ .Release.Name }}";
const HOST: &str = "kubernetes.io/hostname";
const ZONE: &str = "topology.kubernetes.io/zone";

/// Contents for a scheduling field, the most telling first. Each holds `mark`, and a label value `word`.
/// Any two values get one key in common and one of their own.
pub fn scheduling(field: &str, mark: &str, word: &str) -> Vec<Value> {
    let expressions = json!([
        {"key": mark, "operator": "In", "values": [word, "b"]},
        {"key": "pool", "operator": "Exists"},
    ]);
    let selector = json!({"matchLabels": {mark: word}});
    let term = json!({"topologyKey": HOST, "labelSelector": selector});
    let part = |field: &str, at: usize| scheduling(field, mark, word).swap_remove(at);
    match field {
        _ if is_name(field) => vec![if word == "a" { mark.into() } else { format!("{mark}-{word}").into() }],
        "nodeSelector" => vec![json!({"pool": mark, mark: word}), json!({mark: word})],
        "tolerations" => vec![
            json!([
                {"key": mark, "operator": "Equal", "value": word, "effect": "NoExecute",
                 "tolerationSeconds": 60},
                {"key": "pool", "operator": "Exists", "effect": "NoSchedule"},
            ]),
            json!([{"key": mark, "operator": "Exists"}, {"operator": "Exists"}]),
        ],
        "topologySpreadConstraints" => vec![
            json!([
                {"maxSkew": 2, "minDomains": 2, "topologyKey": ZONE, "whenUnsatisfiable": "DoNotSchedule",
                 "labelSelector": selector, "matchLabelKeys": ["pod-template-hash"],
                 "nodeAffinityPolicy": "Ignore", "nodeTaintsPolicy": "Honor"},
                {"maxSkew": 1, "topologyKey": HOST, "whenUnsatisfiable": "ScheduleAnyway",
                 "labelSelector": selector},
            ]),
            json!([{"maxSkew": 1, "topologyKey": mark, "whenUnsatisfiable": "DoNotSchedule"}]),
        ],
        NODE_AFFINITY => vec![
            json!({REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": expressions}]},
                   PREFERRED: [{"weight": 5, "preference": {"matchExpressions": expressions}}]}),
            json!({PREFERRED: [{"weight": 5, "preference": {"matchExpressions": expressions}}]}),
        ],
        AFFINITY => {
            let (nodes, pods) = (part(NODE_AFFINITY, 0), part("affinity.podAffinity", 0));
            vec![
                json!({"nodeAffinity": nodes, "podAffinity": pods, "podAntiAffinity": pods}),
                json!({"nodeAffinity": nodes}),
                json!({"podAntiAffinity": part("affinity.podAffinity", 1)}),
            ]
        }
        _ => vec![
            json!({REQUIRED: [term], PREFERRED: [{"weight": 5, "podAffinityTerm": term}]}),
            json!({REQUIRED: [term]}),
        ],
    }
}

/// Contents for a key that is named after another of Kubernetes' fields. `name` is in lower case.
pub fn by_name(name: &str) -> Option<Value> {
    // Two such lists may end up as one, in which names must differ.
    let two = |one: fn(&str) -> Value| json!([one(&format!("{name}1")), one(&format!("{name}2"))]);
    let ends = |endings: &[&str]| endings.iter().any(|ending| name.ends_with(ending));
    Some(match name {
        "nameoverride" | "fullnameoverride" | "namespaceoverride" => "other".into(),
        _ if ends(&["annotations", "labels"]) => json!({"example.com/first": "a", "example.com/second": "b"}),
        _ if ends(&["containers", "sidecars"]) => {
            two(|name| json!({"name": name, "image": "example.com/image:1"}))
        }
        _ if ends(&["volumemounts"]) => two(|name| json!({"name": name, "mountPath": format!("/{name}")})),
        _ if ends(&["volumes"]) => two(|name| json!({"name": name, "emptyDir": {}})),
        _ if ends(&["envfrom"]) => two(|name| json!({"secretRef": {"name": name}})),
        _ if ends(&["env", "envs", "envvars"]) => {
            two(|name| json!({"name": name.to_uppercase(), "value": "a"}))
        }
        _ if ends(&["pullsecrets"]) => two(|name| json!({"name": name})),
        _ if ends(&["args", "command"]) => two(|name| format!("--{name}").into()),
        _ if ends(&["hostaliases"]) => json!([{"ip": "192.0.2.1", "hostnames": ["example.com"]}]),
        _ if ends(&["dnsconfig"]) => json!({"nameservers": ["192.0.2.1"]}),
        _ if ends(&["dnspolicy"]) => "Default".into(),
        _ if ends(&["pullpolicy"]) => "Never".into(),
        _ if ends(&["resources"]) => json!({"requests": {"cpu": "10m"}, "limits": {"memory": "1Ti"}}),
        _ if ends(&["securitycontext"]) => json!({"runAsUser": 1234}),
        _ if ends(&["lifecycle", "lifecyclehooks"]) => json!({"preStop": {"exec": {"command": ["true"]}}}),
        _ if ends(&["topologykey"]) => ZONE.into(),
        _ if ends(&["whenunsatisfiable"]) => "DoNotSchedule".into(),
        _ if ends(&["schedule"]) => "0 0 * * *".into(),
        _ if ends(&["nodeport"]) => 30_080.into(),
        _ if ends(&["matchexpressions"]) => json!([{"key": "pool", "operator": "In", "values": ["a", "b"]}]),
        _ => return None,
    })
}

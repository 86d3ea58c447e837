//! The rules of a pod spec about nodes.

use serde_json::Value;

use super::cluster::{Node, Taint};
use crate::manifest::{Lenient, REQUIRED, Requirement};

/// Why a node is not one that the pod asks for.
pub fn mismatch(spec: &Value, node: &Node) -> Option<String> {
    if let Some((key, value)) =
        spec["nodeSelector"].entries().find(|(key, value)| node.labels.get(*key) != Some(&value.printed()))
    {
        return Some(format!("its node selector needs {key}={}", value.printed()));
    }
    let required = &spec["affinity"]["nodeAffinity"][REQUIRED];
    let holds = |term: &Value| {
        let (expressions, fields) = (term["matchExpressions"].items(), term["matchFields"].items());
        let holds_for_labels =
            |requirement: Requirement| requirement.accepts(node.labels.get(&requirement.key));
        // An empty term matches no node.
        expressions.len() + fields.len() > 0
            && expressions.iter().map(Requirement::read).all(holds_for_labels)
            && fields.iter().all(|field| Requirement::read(field).accepts(Some(&node.name)))
    };
    (!required.is_null() && !required["nodeSelectorTerms"].items().iter().any(holds))
        .then(|| "its required node affinity does not match".to_owned())
}

fn tolerates(spec: &Value, taint: &Taint) -> bool {
    spec["tolerations"].items().iter().any(|toleration| {
        let [key, value, effect, operator] =
            ["key", "value", "effect", "operator"].map(|field| toleration[field].printed());
        (effect.is_empty() || effect == taint.effect)
            && (key.is_empty() || key == taint.key)
            && (operator == "Exists" || matches!(&*operator, "" | "Equal") && value == taint.value)
    })
}

pub fn tolerates_all(spec: &Value, node: &Node) -> bool {
    node.taints.iter().all(|taint| taint.effect == "PreferNoSchedule" || tolerates(spec, taint))
}

/// Why the node never takes the pod, whatever else runs.
pub fn unsuitable(spec: &Value, node: &Node) -> Option<String> {
    let named = spec["nodeName"].text();
    if !named.is_empty() && named != node.name {
        return Some(format!("it names the node {named}"));
    }
    let cordon = Taint {
        key: "node.kubernetes.io/unschedulable".into(),
        value: String::new(),
        effect: "NoSchedule".into(),
    };
    if named.is_empty() && node.is_cordoned && !tolerates(spec, &cordon) {
        return Some("the node is cordoned".into());
    }
    // A pod that names its node skips the scheduler, and the kubelet minds only `NoExecute`.
    let taint = node.taints.iter().find(|taint| {
        (taint.effect == "NoExecute" || named.is_empty() && taint.effect == "NoSchedule")
            && !tolerates(spec, taint)
    });
    let describe = |Taint { key, value, effect }: &Taint| {
        let equals = if value.is_empty() { "" } else { "=" };
        format!("it does not tolerate the taint {key}{equals}{value}:{effect}")
    };
    taint.map(describe).or_else(|| mismatch(spec, node))
}

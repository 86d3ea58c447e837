//! Admission rules for scheduling fields.

use super::On::Scheduling;
use super::formats::*;
use super::{Rule, rule};
use crate::manifest::Lenient;
use crate::manifest::pods::{PREFERRED, REQUIRED};
use crate::manifest::selector::Selector;

#[rustfmt::skip]
pub(super) fn rules() -> Vec<Rule> {
    let required = format!("affinity.nodeAffinity.{REQUIRED}");
    let in_node_terms = |rest: &str| format!("{required}.nodeSelectorTerms[*].{rest} affinity.nodeAffinity.{PREFERRED}[*].preference.{rest}");
    let in_pod_terms = |rest: &str| format!("affinity.{{podAffinity,podAntiAffinity}}.{{{REQUIRED}[*],{PREFERRED}[*].podAffinityTerm}}{rest}");
    let in_pod_rules = |rest: &str| format!("{} topologySpreadConstraints[*]{rest}", in_pod_terms(rest));
    let on = |paths: &str, message, refuses| rule(Scheduling, paths, message, refuses);
    vec![
        on("nodeSelector", BAD_LABELS, |v, _| bad_labels(v)),
        on("{nodeName,priorityClassName,runtimeClassName}", "this name must be a lower-case DNS name", |v, _| is_not(v, dns_name)),
        on("preemptionPolicy", "preemptionPolicy is PreemptLowerPriority or Never", |v, _| none_of(v, "PreemptLowerPriority Never")),
        on("priority", "a pod's priority comes from its priorityClassName, and cannot be given alone", |v, near| outside(v, 0, 0) && lacks(near.pod, "priorityClassName")),
        on("schedulingGates", "scheduling gates need different names, each like a label key", |v, _| repeats(v.items(), "name") || v.items().iter().any(|gate| is_not(&gate["name"], label_key))),
        on("schedulingGates", "a pod with scheduling gates cannot name its node", |_, near| !near.pod["nodeName"].is_null()),

        on(&required, "required node affinity needs at least one node selector term", |v, _| v.is_object() && v["nodeSelectorTerms"].items().is_empty()),
        on(&in_node_terms("matchExpressions[*]"), "the operator is In, NotIn, Exists, DoesNotExist, Gt or Lt", |v, _| lacks(v, "operator") || none_of(&v["operator"], "In NotIn Exists DoesNotExist Gt Lt")),
        on(&in_node_terms("matchExpressions[*]"), "In and NotIn need values, Exists and DoesNotExist take none, and Gt and Lt take one", |v, _| miscounts_values(v)),
        on(&in_node_terms("matchExpressions[*]"), "the key must be a valid label key", |v, _| lacks(v, "key") || is_not(&v["key"], label_key)),
        on(&format!("{required}.nodeSelectorTerms[*].matchExpressions[*].values[*]"), "this must be a valid label value", |v, _| is_not(v, label_value)).since(33),
        on(&in_node_terms("matchFields[*]"), "matchFields takes only metadata.name, with In or NotIn and one node's name", |v, _| {
            v["key"] != "metadata.name" || none_of(&v["operator"], "In NotIn") || v["values"].items().len() != 1 || is_not(&v["values"][0], dns_name)
        }),
        on(&format!("affinity.{{nodeAffinity,podAffinity,podAntiAffinity}}.{PREFERRED}[*].weight"), "a weight is from 1 to 100", |v, _| outside(v, 1, 100)),

        on(&in_pod_rules(""), "topologyKey cannot be empty", |v, _| lacks(v, "topologyKey")),
        on(&in_pod_terms(".topologyKey"), "topologyKey must be a valid label key", |v, _| is_not(v, label_key)),
        on(&in_pod_terms(".{labelSelector,namespaceSelector}"), BAD_SELECTOR, |v, _| bad_selector(v)),
        on("topologySpreadConstraints[*].labelSelector", BAD_SELECTOR, |v, _| bad_selector(v)).since(27),
        on(&in_pod_rules(".labelSelector.matchExpressions[*].values[*]"), "this must be a valid label value", |v, _| is_not(v, label_value)).since(27),
        on(&in_pod_terms(".namespaces[*]"), "this must be a namespace's name", |v, _| is_not(v, dns_label)),
        on(&in_pod_rules(""), "matchLabelKeys and mismatchLabelKeys need a labelSelector", |v, _| lacks(v, "labelSelector") && set_among(v, "matchLabelKeys mismatchLabelKeys") > 0).since(31),
        on(&in_pod_rules(".{matchLabelKeys,mismatchLabelKeys}[*]"), "this must be a valid label key", |v, _| is_not(v, label_key)).since(31),
        on(&in_pod_terms(""), "a key cannot be in both matchLabelKeys and mismatchLabelKeys", |v, _| v["matchLabelKeys"].items().iter().any(|key| v["mismatchLabelKeys"].items().contains(key))).since(31),
        on(&in_pod_rules(""), "a label of the pod cannot be in both matchLabelKeys and labelSelector", |v, near| {
            let selector = Selector::read(&v["labelSelector"]).unwrap_or_default();
            selector.0.iter().any(|used| near.pod_labels.get(&used.key).is_some() && v["matchLabelKeys"].items().contains(&used.key.as_str().into()))
        }).since(31),

        on("tolerations[*].key", "a toleration's key must be a valid label key", |v, _| is_not(v, label_key)),
        on("tolerations[*].operator", "a toleration's operator is Equal or Exists", |v, _| none_of(v, "Equal Exists")),
        on("tolerations[*].effect", "the effect is NoSchedule, PreferNoSchedule or NoExecute", |v, _| none_of(v, "NoSchedule PreferNoSchedule NoExecute")),
        on("tolerations[*].value", "a toleration's value must be a valid label value", |v, _| is_not(v, label_value)),
        on("tolerations[*]", "a toleration with no key needs the operator Exists", |v, _| lacks(v, "key") && v["operator"] != "Exists"),
        on("tolerations[*]", "a toleration with the operator Exists takes no value", |v, _| v["operator"] == "Exists" && !lacks(v, "value")),
        on("tolerations[*]", "tolerationSeconds needs the effect NoExecute", |v, _| v["tolerationSeconds"].is_number() && v["effect"] != "NoExecute"),

        on("topologySpreadConstraints[*].{maxSkew,minDomains}", "this must be at least 1", |v, _| outside(v, 1, i64::MAX)),
        on("topologySpreadConstraints[*]", "whenUnsatisfiable is DoNotSchedule or ScheduleAnyway", |v, _| lacks(v, "whenUnsatisfiable") || none_of(&v["whenUnsatisfiable"], "DoNotSchedule ScheduleAnyway")),
        on("topologySpreadConstraints[*]", "minDomains needs whenUnsatisfiable: DoNotSchedule", |v, _| v["minDomains"].is_number() && v["whenUnsatisfiable"] == "ScheduleAnyway").since(27),
        on("topologySpreadConstraints[*].{nodeAffinityPolicy,nodeTaintsPolicy}", "the policy is Honor or Ignore", |v, _| none_of(v, "Honor Ignore")).since(26),
        on("topologySpreadConstraints", "two constraints have the same topologyKey and whenUnsatisfiable", |v, _| repeats(v.items(), "topologyKey whenUnsatisfiable")),
    ]
}

//! Constraints on scheduling fields, and on the classes and volumes that bear on scheduling.

use serde_json::Value;

use super::constraint::On::{Kind, Pod, Scheduling};
use super::constraint::*;
use super::formats::*;
use super::predicates::*;
use crate::manifest::{Lenient, PREFERRED, REQUIRED, Selector};

const PRIORITY_CLASS: On = Kind("PriorityClass");
const SYSTEM_PRIORITIES: [(&str, i64); 2] =
    [("system-cluster-critical", 2_000_000_000), ("system-node-critical", 2_000_001_000)];

pub fn table() -> Vec<Constraint> {
    let required = format!("affinity.nodeAffinity.{REQUIRED}");
    let preferred = format!("affinity.nodeAffinity.{PREFERRED}[*].preference");
    let mut table = plain_fields();
    table.extend(node_selector(Scheduling, &required, &[&preferred]));
    table.extend(node_selector(Kind("PersistentVolume"), "spec.nodeAffinity.required", &[]));
    table.extend([pod_affinity(), spread(), tolerations(), classes()].into_iter().flatten());
    table
}

fn plain_fields() -> Vec<Constraint> {
    vec![
        label_map(Scheduling, "nodeSelector"),
        formatted(Scheduling, "{nodeName,priorityClassName,runtimeClassName}", DNS_NAME),
        one_of(Scheduling, "preemptionPolicy", "PreemptLowerPriority Never"),
        refuse(
            Pod,
            "",
            "a pod's priority and preemptionPolicy come from its priority class, and cannot differ from it",
            |v, _| {
                let system = SYSTEM_PRIORITIES.iter().find(|(name, _)| v["priorityClassName"] == *name);
                let known = system.map(|(_, value)| *value).or(lacks(v, "priorityClassName").then_some(0));
                known.is_some_and(|value| {
                    outside(&v["priority"], value, value) || v["preemptionPolicy"] == "Never"
                })
            },
        ),
        refuse(
            Scheduling,
            "schedulingGates",
            "scheduling gates need different names, each like a label key",
            |v, _| {
                repeats(v.items(), "name")
                    || v.items().iter().any(|gate| lacks(gate, "name") || is_not(&gate["name"], LABEL_KEY))
            },
        )
        .since(27),
        refuse(
            Scheduling,
            "schedulingGates",
            "a pod with scheduling gates cannot name its node",
            |_, near| near.pod["nodeName"].is_string(),
        )
        .since(27),
        within(
            Scheduling,
            &format!("affinity.{{nodeAffinity,podAffinity,podAntiAffinity}}.{PREFERRED}[*].weight"),
            1,
            100,
        ),
    ]
}

/// `required` is the path of a node selector, and `other_terms` those of terms outside it.
fn node_selector(on: On, required: &str, other_terms: &[&str]) -> Vec<Constraint> {
    let own_terms = format!("{required}.nodeSelectorTerms[*]");
    let in_terms = |rest: &str| {
        let paths: Vec<String> =
            other_terms.iter().chain([&&*own_terms]).map(|term| format!("{term}.{rest}")).collect();
        paths.join(" ")
    };
    vec![
        refuse(on, required, "required node affinity needs at least one node selector term", |v, _| {
            v.is_object() && v["nodeSelectorTerms"].items().is_empty()
        }),
        needs(on, &in_terms("{matchExpressions,matchFields}[*]"), "key operator"),
        one_of(on, &in_terms("matchExpressions[*].operator"), "In NotIn Exists DoesNotExist Gt Lt"),
        formatted(on, &in_terms("matchExpressions[*].key"), LABEL_KEY),
        refuse(
            on,
            &in_terms("matchExpressions[*]"),
            "In and NotIn need values, Exists and DoesNotExist take none, and Gt and Lt take one",
            |v, _| wrong_value_count(v),
        ),
        formatted(on, &format!("{own_terms}.matchExpressions[*].values[*]"), LABEL_VALUE).since(33),
        refuse(
            on,
            &in_terms("matchFields[*]"),
            "matchFields takes only metadata.name, with In or NotIn and one node's name",
            |v, _| {
                none_of(&v["key"], "metadata.name")
                    || none_of(&v["operator"], "In NotIn")
                    || v["values"].items().len() != 1
                    || is_not(&v["values"][0], DNS_NAME)
            },
        ),
    ]
}

const SELECTOR_NEEDED: &str = "matchLabelKeys and mismatchLabelKeys need a labelSelector";
const KEY_TWICE: &str = "a key of matchLabelKeys cannot be there twice, nor in labelSelector too";

fn has_keys_without_selector(term: &Value, _: &Near) -> bool {
    lacks(term, "labelSelector") && count_set(term, "matchLabelKeys mismatchLabelKeys") > 0
}

/// The keys that are in both `matchLabelKeys` and the selector.
fn keys_used_twice(term: &Value) -> Vec<String> {
    let selector = Selector::read(&term["labelSelector"]).unwrap_or_default();
    let keys = selector.0.into_iter().map(|requirement| requirement.key);
    keys.filter(|key| term["matchLabelKeys"].items().iter().any(|listed| listed == key)).collect()
}

/// The server adds the pod's own labels to the selector, and then finds the key twice.
fn uses_own_label_twice(term: &Value, near: &Near) -> bool {
    let listed = term["matchLabelKeys"].items();
    let repeated =
        (0..listed.len()).filter(|&at| listed[..at].contains(&listed[at])).map(|at| listed[at].printed());
    keys_used_twice(term)
        .into_iter()
        .chain(repeated)
        .any(|key| near.pod_metadata["labels"].get(key).is_some())
}

fn pod_affinity() -> Vec<Constraint> {
    let term =
        format!("affinity.{{podAffinity,podAntiAffinity}}.{{{REQUIRED}[*],{PREFERRED}[*].podAffinityTerm}}");
    let selectors = format!("{term}.{{labelSelector,namespaceSelector}}");
    vec![
        needs(Scheduling, &term, "topologyKey"),
        formatted(Scheduling, &format!("{term}.topologyKey"), LABEL_KEY),
        label_selector(Scheduling, &selectors),
        formatted(Scheduling, &format!("{selectors}.matchExpressions[*].values[*]"), LABEL_VALUE).since(27),
        formatted(Scheduling, &format!("{term}.namespaces[*]"), DNS_LABEL),
        refuse(Scheduling, &term, SELECTOR_NEEDED, has_keys_without_selector).since(31),
        formatted(Scheduling, &format!("{term}.{{matchLabelKeys,mismatchLabelKeys}}[*]"), LABEL_KEY)
            .since(31),
        refuse(Scheduling, &term, "a key cannot be in both matchLabelKeys and mismatchLabelKeys", |v, _| {
            v["matchLabelKeys"].items().iter().any(|key| v["mismatchLabelKeys"].items().contains(key))
        })
        .since(31),
        refuse(Scheduling, &term, KEY_TWICE, uses_own_label_twice).since(31),
    ]
}

fn spread() -> Vec<Constraint> {
    let each = "topologySpreadConstraints[*]";
    vec![
        needs(Scheduling, each, "topologyKey whenUnsatisfiable"),
        distinct(Scheduling, "topologySpreadConstraints", "topologyKey whenUnsatisfiable"),
        at_least(Scheduling, &format!("{each}.maxSkew"), 1),
        at_least(Scheduling, &format!("{each}.minDomains"), 1).since(27),
        one_of(Scheduling, &format!("{each}.whenUnsatisfiable"), "DoNotSchedule ScheduleAnyway"),
        refuse(Scheduling, each, "minDomains needs whenUnsatisfiable: DoNotSchedule", |v, _| {
            v["minDomains"].is_number() && v["whenUnsatisfiable"] == "ScheduleAnyway"
        })
        .since(27),
        one_of(Scheduling, &format!("{each}.{{nodeAffinityPolicy,nodeTaintsPolicy}}"), "Honor Ignore")
            .even_if_empty()
            .since(26),
        label_selector(Scheduling, &format!("{each}.labelSelector")).since(27),
        formatted(Scheduling, &format!("{each}.labelSelector.matchExpressions[*].values[*]"), LABEL_VALUE)
            .since(27),
        refuse(Scheduling, each, SELECTOR_NEEDED, has_keys_without_selector).since(27),
        formatted(Scheduling, &format!("{each}.matchLabelKeys[*]"), LABEL_KEY).since(27),
        refuse(Scheduling, each, KEY_TWICE, |v, _| !keys_used_twice(v).is_empty()).since(27).until(33),
        refuse(Scheduling, each, KEY_TWICE, uses_own_label_twice).since(34),
    ]
}

fn tolerations() -> Vec<Constraint> {
    vec![
        formatted(Scheduling, "tolerations[*].key", LABEL_KEY),
        one_of(Scheduling, "tolerations[*].operator", "Equal Exists"),
        one_of(Scheduling, "tolerations[*].effect", "NoSchedule PreferNoSchedule NoExecute"),
        formatted(Scheduling, "tolerations[*].value", LABEL_VALUE),
        refuse(Scheduling, "tolerations[*]", "a toleration with no key needs the operator Exists", |v, _| {
            lacks(v, "key") && v["operator"] != "Exists"
        }),
        refuse(
            Scheduling,
            "tolerations[*]",
            "a toleration with the operator Exists takes no value",
            |v, _| v["operator"] == "Exists" && !lacks(v, "value"),
        ),
        refuse(Scheduling, "tolerations[*]", "tolerationSeconds needs the effect NoExecute", |v, _| {
            v["tolerationSeconds"].is_number() && v["effect"] != "NoExecute"
        }),
    ]
}

fn classes() -> Vec<Constraint> {
    vec![
        refuse(
            PRIORITY_CLASS,
            "",
            "a priority class of your own is at most 1000000000, and its name cannot begin with `system-`",
            |v, near| {
                let name = near.resource.name();
                !SYSTEM_PRIORITIES.iter().any(|(system, _)| *system == name)
                    && (name.starts_with("system-") || outside(&v["value"], i64::MIN, 1_000_000_000))
            },
        ),
        one_of(PRIORITY_CLASS, "preemptionPolicy", "PreemptLowerPriority Never"),
        formatted(Kind("RuntimeClass"), "handler", DNS_LABEL).even_if_empty(),
    ]
}

//! Finds label changes that alter which pods an affinity or spread rule selects.

use std::sync::Arc;

use serde_json::Value;

use super::Difference;
use super::pair::Pair;
use crate::manifest::Lenient;
use crate::manifest::pods::pod_rules;
use crate::manifest::selector::{Labels, Selector, labels};
use crate::model::Class;
use crate::noise::Normal;

/// A workload's pod on one side.
struct Side<'a> {
    normal: &'a Normal,
    spec: &'a Value,
    labels: Labels,
}

fn side(normal: Option<&Arc<Normal>>) -> Option<Side<'_>> {
    let normal = normal?;
    normal.pod().map(|pod| Side { normal, spec: pod.spec, labels: labels(&pod.metadata["labels"]) })
}

/// Moves such changes to the scheduling class.
pub fn promote(pairs: &[Pair], differences: &mut [Arc<Difference>], namespace: &str) {
    if !differences.iter().any(|difference| changed_pod_label(difference).is_some()) {
        return;
    }
    let workloads: Vec<[Side; 2]> =
        pairs.iter().filter_map(|&(base, head)| Some([side(base)?, side(head)?])).collect();
    let owners: Vec<&[Side; 2]> =
        workloads.iter().filter(|owner| !pod_rules(owner[1].spec).is_empty()).collect();
    for difference in differences {
        let Some(key) = changed_pod_label(difference) else { continue };
        let (Some(old), Some(new)) = (side(difference.base.as_ref()), side(difference.head.as_ref())) else {
            continue;
        };
        let changed = [old, new];
        let affected = owners.iter().find(|owner| {
            // The owner's own labels feed its `matchLabelKeys`, so they bear on every other pod.
            let is_own = owner[1].normal.digest == changed[1].normal.digest;
            flips(owner, &changed, key, namespace)
                || is_own
                    && workloads
                        .iter()
                        .any(|target| takes_key(owner, key) && flips(owner, target, key, namespace))
        });
        if let Some(owner) = affected {
            let summary = format!(
                "changes a label, and so which pods the scheduling rules of {} select",
                owner[1].normal.label()
            );
            let promoted = Difference::new(
                difference.base.as_ref(),
                difference.head.as_ref(),
                difference.edit.clone(),
                Class::Scheduling,
            );
            *difference = Arc::new(Difference { summary, ..promoted });
        }
    }
}

fn changed_pod_label(difference: &Difference) -> Option<&str> {
    let path = &difference.edit.path;
    let [.., "metadata", "labels", key] = path.keys()[..] else { return None };
    path.starts_with(&difference.head.as_ref()?.pod()?.metadata_path()).then_some(key)
}

fn takes_key(owner: &[Side; 2], key: &str) -> bool {
    let lists = |term: &Value| {
        ["matchLabelKeys", "mismatchLabelKeys"].iter().any(|field| term[field].items().contains(&key.into()))
    };
    pod_rules(owner[1].spec).iter().any(|rule| lists(rule.term))
}

/// Whether a rule of the owner that uses the key selects the target on one side only.
fn flips(owner: &[Side; 2], target: &[Side; 2], key: &str, namespace: &str) -> bool {
    let old_rules = pod_rules(owner[0].spec);
    pod_rules(owner[1].spec).iter().any(|rule| {
        // Where the rule changed along with the label, each side is judged by its own.
        let old_rule = old_rules
            .iter()
            .find(|old| old.term == rule.term)
            .or(old_rules.iter().find(|old| old.path == rule.path));
        let Some(old_rule) = old_rule else { return false };
        let (Some(old), Some(new)) = (
            Selector::of_term(old_rule.term, &owner[0].labels),
            Selector::of_term(rule.term, &owner[1].labels),
        ) else {
            return false;
        };
        let looks_elsewhere = !rule.term["namespaces"].is_null() || !rule.term["namespaceSelector"].is_null();
        (looks_elsewhere || owner[1].normal.namespace(namespace) == target[1].normal.namespace(namespace))
            && old.0.iter().chain(&new.0).any(|requirement| requirement.key == key)
            && old.matches(&target[0].labels) != new.matches(&target[1].labels)
    })
}

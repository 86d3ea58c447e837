//! Finds what alters which pods an affinity or spread rule selects: changed labels, and pods that come or go.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::sync::Arc;

use serde_json::Value;

use super::pair::Match;
use super::{Difference, Edit};
use crate::manifest::{FieldPath, LabelIndex, Labels, Lenient, Pod, PodRule, Selector, labels, pod_rules};
use crate::model::Class;
use crate::noise::MaskedResource;
use crate::support::Pair;

/// A workload's pod on one side.
struct LabelledPod<'a> {
    resource: &'a MaskedResource,
    spec: &'a Value,
    labels: Labels,
}

/// The pod templates that both sides of a resource have, with where the head keeps their metadata.
fn sides<'a>(
    base: Option<&'a Arc<MaskedResource>>,
    head: Option<&'a Arc<MaskedResource>>,
) -> Vec<(FieldPath, Pair<LabelledPod<'a>>)> {
    let Some((base, head)) = base.zip(head) else { return Vec::new() };
    let own_labels = |pod: &Pod| labels(&pod.metadata["labels"]);
    let side = |resource, pod: &Pod<'a>| LabelledPod { resource, spec: pod.spec, labels: own_labels(pod) };
    let (old, new) = (base.pod_templates(), head.pod_templates());
    old.iter()
        .zip(&new)
        .map(|(old, new)| (new.metadata_path(), Pair { base: side(base, old), head: side(head, new) }))
        .collect()
}

/// Moves the changes of labels that a rule depends on to the scheduling class.
pub fn promote(pairs: &[Match], differences: &mut [Arc<Difference>], namespace: &str) {
    if !differences.iter().any(|difference| changed_pod_label(difference).is_some()) {
        return;
    }
    let workloads: Vec<Pair<LabelledPod>> =
        pairs.iter().flat_map(|&(base, head)| sides(base, head)).map(|(_, pod)| pod).collect();
    let owners: Vec<&Pair<LabelledPod>> =
        workloads.iter().filter(|owner| !pod_rules(owner.head.spec).is_empty()).collect();
    let mut by_key = HashMap::new();
    for difference in differences {
        let Some(key) = changed_pod_label(difference) else { continue };
        let mut pods = sides(difference.base.as_ref(), difference.head.as_ref());
        pods.retain(|(metadata, _)| difference.edit.path.keys().starts_with(&metadata.keys()));
        let mentions_key = |owner: &&Pair<LabelledPod>| owner.any(|side| rules_mention(side.spec, key));
        let mentioning = || Vec::from_iter(owners.iter().copied().filter(mentions_key));
        let owners = by_key.entry(key.to_owned()).or_insert_with(mentioning);
        let mut combinations =
            pods.iter().flat_map(|(_, changed)| owners.iter().map(move |owner| (owner, changed)));
        let affected = combinations.find(|(owner, changed)| {
            // The owner's own labels feed its `matchLabelKeys`, so they bear on every other pod.
            let is_own = owner.head.resource.digest == changed.head.resource.digest;
            flips(owner, changed, key, namespace)
                || is_own
                    && has_in_label_keys(owner, key)
                    && workloads.iter().any(|target| flips(owner, target, key, namespace))
        });
        if let Some((owner, _)) = affected {
            let owner = owner.head.resource.label();
            let summary =
                format!("changes a label, and so which pods the scheduling rules of {owner} select");
            let Difference { base, head, edit, .. } = &**difference;
            let promoted = Difference::new(base.as_ref(), head.as_ref(), edit.clone(), Class::Scheduling);
            *difference = Arc::new(Difference { summary, ..promoted });
        }
    }
}

fn rules_mention(spec: &Value, key: &str) -> bool {
    pod_rules(spec).iter().any(|rule| rule.term.to_string().contains(&format!("\"{key}\"")))
}

/// A pod template of a resource that is added, removed or moved to another namespace, on one side.
struct MovingPod<'a> {
    /// The position of its resource among those that move.
    pair: usize,
    is_head: bool,
    namespace: &'a str,
    pod: Pod<'a>,
}

fn moving_pods<'a>(moving: &[Match<'a>], default_namespace: &'a str) -> Vec<MovingPod<'a>> {
    let mut pods = Vec::new();
    for (pair, &(base, head)) in moving.iter().enumerate() {
        for (resource, is_head) in [(base, false), (head, true)] {
            let Some(resource) = resource else { continue };
            let namespace = resource.namespace(default_namespace);
            let templates = resource.pod_templates().into_iter();
            pods.extend(templates.map(|pod| MovingPod { pair, is_head, namespace, pod }));
        }
    }
    pods
}

/// The pod templates that come to a namespace or leave it, and that a rule of a resource which stays selects.
pub fn selected_pods(pairs: &[Match], namespace: &str) -> Vec<Difference> {
    let (staying, moving): (Vec<Match>, Vec<Match>) = pairs.iter().partition(|(base, head)| {
        base.zip(*head).is_some_and(|(old, new)| old.namespace(namespace) == new.namespace(namespace))
    });
    let pods = moving_pods(&moving, namespace);
    if pods.is_empty() {
        return Vec::new();
    }
    let all_labels = Vec::from_iter(pods.iter().map(|one| labels(&one.pod.metadata["labels"])));
    let index = LabelIndex::new(&all_labels);
    // By a pod's position, the first resource with a rule that selects it.
    let mut selected_by = BTreeMap::new();
    for (owner, is_head) in staying.iter().flat_map(|&(base, head)| [(base, false), (head, true)]) {
        let Some(owner) = owner else { continue };
        for (rule, selector) in selecting_rules(owner) {
            let is_reached = |at: &usize| {
                pods[*at].is_head == is_head && rule.looks_in(pods[*at].namespace, owner.namespace(namespace))
            };
            for at in index.matching(&selector).filter(is_reached) {
                selected_by.entry(at).or_insert_with(|| owner.label());
            }
        }
    }
    let selected_sides: HashSet<_> =
        selected_by.keys().map(|&at| (pods[at].pair, pods[at].is_head)).collect();
    let mut differences = Vec::new();
    for (at, owner) in selected_by {
        let &MovingPod { pair, is_head, ref pod, .. } = &pods[at];
        // A pod that moves, and is selected on both sides, is as it was.
        if selected_sides.contains(&(pair, !is_head)) {
            continue;
        }
        let path = pod.metadata_path().join("labels");
        let own = Some(&pod.metadata["labels"]);
        let (verb, before, after) = if is_head { ("adds", None, own) } else { ("takes away", own, None) };
        let edit = Edit::new(path, before, after);
        let summary = format!("{verb} pods that the scheduling rules of {owner} select");
        let (base, head) = moving[pair];
        differences.push(Difference { summary, ..Difference::new(base, head, edit, Class::Scheduling) });
    }
    differences
}

/// The rules in a resource's pod templates, and those that an operator will put in the pods that it makes.
fn selecting_rules(resource: &MaskedResource) -> Vec<(PodRule<'_>, Selector)> {
    let templates = resource.pod_templates();
    let mut places =
        BTreeMap::from_iter(templates.iter().map(|pod| (pod.path.clone(), labels(&pod.metadata["labels"]))));
    for (field, _) in resource.scheduling_fields() {
        places.entry(field.parent()).or_default();
    }
    let rules = places.iter().flat_map(|(place, own)| {
        place.get(&resource.body).into_iter().flat_map(pod_rules).map(move |rule| (rule, own))
    });
    rules.filter_map(|(rule, own)| Selector::of_term(rule.term, own).map(|found| (rule, found))).collect()
}

fn changed_pod_label(difference: &Difference) -> Option<&str> {
    let path = &difference.edit.path;
    let [.., "metadata", "labels", key] = path.keys()[..] else { return None };
    let pods = difference.head.as_ref()?.pod_templates();
    pods.iter().any(|pod| path.keys().starts_with(&pod.metadata_path().keys())).then_some(key)
}

fn has_in_label_keys(owner: &Pair<LabelledPod>, key: &str) -> bool {
    let lists = |term: &Value| {
        ["matchLabelKeys", "mismatchLabelKeys"].iter().any(|field| term[field].items().contains(&key.into()))
    };
    pod_rules(owner.head.spec).iter().any(|rule| lists(rule.term))
}

/// Whether a rule of the owner that uses the key selects the target on one side only.
fn flips(owner: &Pair<LabelledPod>, target: &Pair<LabelledPod>, key: &str, namespace: &str) -> bool {
    let old_rules = pod_rules(owner.base.spec);
    pod_rules(owner.head.spec).iter().any(|rule| {
        // Where the rule changed along with the label, each side is judged by its own.
        let unchanged = old_rules.iter().find(|old| old.term == rule.term);
        let old_rule = unchanged.or(old_rules.iter().find(|old| old.path == rule.path));
        let old = old_rule.and_then(|old| Selector::of_term(old.term, &owner.base.labels));
        let Some((old, new)) = old.zip(Selector::of_term(rule.term, &owner.head.labels)) else {
            return false;
        };
        rule.looks_in(target.head.resource.namespace(namespace), owner.head.resource.namespace(namespace))
            && old.0.iter().chain(&new.0).any(|requirement| requirement.key == key)
            && old.matches(&target.base.labels) != new.matches(&target.head.labels)
    })
}

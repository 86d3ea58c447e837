//! Says which of the baseline's deployments each of the head's continues.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use crate::gitops::{Certainty, ChartPlace, Deployment, Id};
use crate::manifest::Lenient;
use crate::sources::Controller;
use crate::support::{Pair, slashed};

pub type Paired = Pair<Option<Arc<Deployment>>>;

/// What may make two deployments the same, the surest first. A renamed release must still be compared.
/// Each is given the cluster that the deployment must stay in, if there is one.
const KEYS: [fn(&Deployment, &str) -> Option<String>; 8] = [
    |one, _| Some(one.address()),
    |one, _| Some(format!("{} {} {}", one.origin.cluster, one.id, one.destination)),
    |one, _| Some(format!("{} {}", one.origin.cluster, one.id)),
    |one, cluster| Some(format!("{cluster} {}", one.id)),
    |one, _| Some(format!("{} {} {} {}", one.origin.cluster, one.id.kind, one.id.name, content(one)?)),
    |one, _| one.is_chart().then(|| format!("{} {} {}", one.origin.cluster, one.release, one.namespace)),
    |one, _| Some(format!("{} {}", one.origin.cluster, content(one)?)),
    |one, cluster| Some(format!("{cluster} {} {}", one.id.kind, one.id.name)),
];

/// Its chart's name, or its folder.
fn content(deployment: &Deployment) -> Option<String> {
    match deployment.chart().and_then(|chart| chart.place.as_ref()) {
        Some(ChartPlace::Published(wanted)) => Some(wanted.name.clone()),
        Some(ChartPlace::Folder(_, folder)) => Some(folder.file_name()?.to_string_lossy().into_owned()),
        None => {
            let bundle = deployment.bundle()?;
            Some(slashed(
                bundle.kustomization.as_ref().map(|place| &place.named).or(bundle.files.keys().next())?,
            ))
        }
    }
}

pub fn pair(Pair { mut base, mut head }: Pair<Vec<Arc<Deployment>>>) -> Vec<Paired> {
    let unknown_below = Pair { base: not_followed(&base, &head), head: not_followed(&head, &base) };
    // A release that leaves a cluster is removed there, unless the cluster itself has been renamed.
    // The roots of Argo CD are only files.
    let clusters = Pair { base: &base, head: &head }.map(|side| {
        let known = side.iter().filter(|one| one.delivery.by != Controller::ArgoCd);
        HashSet::<_>::from_iter(known.map(|one| one.origin.cluster.clone()))
    });
    let lasting = &clusters.base & &clusters.head;
    let mut pairs = Vec::new();
    for key in KEYS {
        let key = |one: &Deployment| {
            let must_stay = one.delivery.by != Controller::ArgoCd && lasting.contains(&one.origin.cluster);
            key(one, if must_stay { &one.origin.cluster } else { "" })
        };
        let mut groups: HashMap<String, Pair<Vec<usize>>> = HashMap::new();
        for (at, key) in base.iter().enumerate().filter_map(|(at, one)| Some((at, key(one)?))) {
            groups.entry(key).or_default().base.push(at);
        }
        for (at, key) in head.iter().enumerate().filter_map(|(at, one)| Some((at, key(one)?))) {
            groups.entry(key).or_default().head.push(at);
        }
        let mut left =
            Pair { base: &base, head: &head }.map(|side| Vec::from_iter(side.iter().cloned().map(Some)));
        for group in groups.values() {
            if let (&[old], &[new]) = (&group.base[..], &group.head[..]) {
                pairs.push(Pair { base: left.base[old].take(), head: left.head[new].take() });
            }
        }
        (base, head) = (left.base.into_iter().flatten().collect(), left.head.into_iter().flatten().collect());
    }
    // What lies below a folder that did not build is not gone, and not new.
    for (side, parents) in [(&mut base, unknown_below.base), (&mut head, unknown_below.head)] {
        side.retain(|one| {
            !one.origin.above.iter().any(|id| parents.contains(&(one.origin.cluster.clone(), id.clone())))
        });
    }
    pairs.extend(base.into_iter().map(|one| Pair { base: Some(one), head: None }));
    pairs.extend(head.into_iter().map(|one| Pair { base: None, head: Some(one) }));
    pairs.sort_by_cached_key(|pair| {
        (latest(pair).origin.cluster.clone(), latest(pair).id.clone(), latest(pair).address())
    });
    pairs
}

/// By cluster and id, the deployments below which one side's cannot be looked for on the other.
fn not_followed(own: &[Arc<Deployment>], other: &[Arc<Deployment>]) -> HashSet<(String, Id)> {
    let there = other.iter().filter(|one| one.is_unfollowed || one.problem.is_some());
    let here = own.iter().filter(|one| one.is_unfollowed && !other.is_empty());
    there.chain(here).map(|one| (one.origin.cluster.clone(), one.id.clone())).collect()
}

/// The head's, or the baseline's if it is gone.
pub fn latest(pair: &Paired) -> &Arc<Deployment> {
    pair.head.as_ref().or(pair.base.as_ref()).expect("a pair has a side")
}

/// Whether the head lacks something that its controller asks for, and that the baseline did not lack.
pub fn has_newly_unmet(pair: &Paired) -> bool {
    pair.head.as_ref().is_some_and(|head| {
        head.newly_unmet(pair.base.as_deref()).iter().any(|(_, certainty)| *certainty == Certainty::Sure)
    })
}

/// Whether there is something to say of it, although both sides render alike.
pub fn is_noteworthy(pair: &Paired) -> bool {
    let Pair { base: Some(base), head: Some(head) } = pair else { return false };
    !head.newly_unmet(Some(base)).is_empty()
        || !head.harms.is_empty()
        || base.encrypted() != head.encrypted()
        || project_lists(base) != project_lists(head)
}

/// The whitelists and blacklists of kinds in its Argo CD project.
fn project_lists(deployment: &Deployment) -> Vec<(&String, &serde_json::Value)> {
    let fields = deployment.project.iter().flat_map(|project| project.body["spec"].entries());
    fields.filter(|(key, _)| key.ends_with("list")).collect()
}

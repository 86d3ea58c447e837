//! Says where a release's pods can run, by kube-scheduler's filters. Preferences never block.
//!
//! Volume claims are taken to bind anywhere, and nothing is preempted.

pub mod cluster;
mod filter;
mod model;
pub mod needs;
mod requests;
mod search;
mod spec;
pub mod workload;

use std::collections::BTreeSet;
use std::ops::Range;

use indexmap::IndexMap;

use crate::support::{count, some_of};
use cluster::Cluster;
use filter::Obstacle;
use model::{ClusterModel, State};
use search::{Outcomes, Search};
use workload::{ReleasePods, Timing, Workload};

/// Where one workload stands on one cluster.
#[derive(Clone, Debug, PartialEq)]
pub struct Answer {
    /// `None` where it cannot be decided.
    pub fits: Option<bool>,
    /// The nodes that take one of its pods on the empty cluster.
    pub eligible: Vec<usize>,
    /// The nodes that it may land on, given the right neighbours.
    pub possible: Vec<usize>,
    pub reason: String,
    /// At worst, how many of its pods find no node, and how many find one.
    pub pods: (usize, usize),
    /// Why a rolling update could never start.
    pub stuck_rollout: Option<String>,
}

/// An answer for each workload of the release. `installed` is what runs before an upgrade.
pub fn place(cluster: &Cluster, release: &ReleasePods, installed: Option<&ReleasePods>) -> Vec<Answer> {
    let own = release.workloads.len();
    let numbered = release.workloads.iter().enumerate();
    let surges: Vec<(usize, Workload)> =
        numbered.filter_map(|(index, workload)| Some((index, workload.surge_pod()?))).collect();
    let has_upgrade_hook = release.workloads.iter().any(|workload| workload.timing == Timing::BeforeUpgrade);
    let old = installed.filter(|_| has_upgrade_hook).map_or(&[][..], |installed| &installed.workloads);
    // The model numbers the release's workloads first, then their surge pods, then the old release's.
    let all = release.workloads.iter().chain(surges.iter().map(|(_, surge)| surge)).chain(old).collect();
    let model = ClusterModel::new(cluster, all, &release.namespaces);
    let search = Search::new(&model);

    let resident = |range: Range<usize>| {
        range.filter(|&index| model.workloads[index].timing.is_resident()).collect::<Vec<_>>()
    };
    let empty = search.empty();
    let running = search.extend(&empty, &resident(0..own));
    let settled = search.without_finished(&running);
    let before = (!old.is_empty()).then(|| {
        search.without_finished(&search.extend(&empty, &resident(own + surges.len()..model.workloads.len())))
    });

    let answer = |(index, workload): (usize, &Workload)| {
        let beside = |outcomes: &Outcomes| search.extend(outcomes, &[index]);
        let outcomes = match workload.timing {
            Timing::Resident | Timing::Job => None,
            Timing::BeforeInstall => Some(beside(&empty)),
            Timing::BeforeUpgrade => Some(beside(before.as_ref().unwrap_or(&settled))),
            Timing::Beside => Some(beside(&settled)),
        };
        let outcomes = outcomes.as_ref().unwrap_or(&running);
        let (fits, reason) = verdict(&model, index, outcomes);
        let surge = surges.binary_search_by_key(&index, |(owner, _)| *owner).ok();
        let surge = surge.filter(|_| fits == Some(true)).map(|position| own + position);
        let stuck = surge
            .map(|surge| verdict(&model, surge, &search.extend(&settled, &[surge])))
            .filter(|(fits, _)| *fits == Some(false));
        let placed = outcomes.states.iter().map(|state| state.placed[index].len()).min().unwrap_or(0);
        let nodes = 0..cluster.nodes.len();
        let alone = model.filter(index, &empty.states[0]);
        Answer {
            eligible: nodes.clone().filter(|&node| alone.obstacle(node).is_none()).collect(),
            possible: nodes
                .filter(|&node| !alone.obstacle(node).is_some_and(Obstacle::is_about_the_node))
                .collect(),
            pods: (model.wanted(index) - placed, placed),
            stuck_rollout: stuck.map(|(_, reason)| reason),
            fits,
            reason,
        }
    };
    release.workloads.iter().enumerate().map(answer).collect()
}

fn verdict(model: &ClusterModel, index: usize, outcomes: &Outcomes) -> (Option<bool>, String) {
    let (workload, wanted) = (model.workloads[index], model.wanted(index));
    if let Some(reason) = &workload.undecidable {
        return (None, reason.clone());
    }
    let failing = outcomes.states.iter().find(|state| state.placed[index].len() < wanted);
    let tried = if outcomes.is_exhaustive {
        String::new()
    } else {
        format!(" (in each of {} ways of choosing nodes that were tried)", outcomes.states.len())
    };
    let Some(state) = failing else {
        if wanted == 0 {
            return (Some(true), "it runs no pod here".into());
        }
        return (Some(true), format!("{} can be placed{tried}", count(wanted, "pod")));
    };
    let why = explain(model, index, state);
    if outcomes.states.iter().any(|state| state.placed[index].len() == wanted) {
        return (None, format!("it depends on the scheduler's choices; at worst, {why}"));
    }
    (Some(false), format!("{why}{tried}"))
}

/// What blocks the next pod, node by node, in a sentence.
fn explain(model: &ClusterModel, index: usize, state: &State) -> String {
    let filter = model.filter(index, state);
    let mut causes: IndexMap<String, Vec<&str>> = IndexMap::new();
    let is_daemon = model.workloads[index].is_daemon;
    for (position, node) in model.cluster.nodes.iter().enumerate() {
        let needs_a_pod_here =
            !is_daemon || model.suits(index, position) && !state.placed[index].contains(&position);
        if let Some(obstacle) = filter.obstacle(position).filter(|_| needs_a_pod_here) {
            causes.entry(filter.describe(obstacle, position)).or_default().push(&node.name);
        }
    }
    let clauses: Vec<String> =
        causes.iter().take(6).map(|(cause, nodes)| format!("on {} {cause}", some_of(nodes, 4))).collect();
    let lead = match (state.placed[index].len(), model.wanted(index)) {
        (0, 1) => "its pod cannot be placed".to_owned(),
        (placed, wanted) => format!("{placed} of its {wanted} pods can be placed"),
    };
    let why = if clauses.is_empty() { "the cluster has no node".into() } else { clauses.join("; ") };
    format!("{lead}: {why}")
}

/// The pools of some nodes.
pub fn pools(cluster: &Cluster, nodes: &[usize]) -> Vec<String> {
    Vec::from_iter(nodes.iter().map(|&node| cluster.nodes[node].pool.clone()).collect::<BTreeSet<_>>())
}

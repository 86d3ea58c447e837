//! Places each cell's pods on the clusters, and says what a change means for them.

mod admitted;
mod described;
mod scheduler;

use std::collections::HashMap;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use crate::checks::driver::mark_preexisting;
use crate::config::{PlacementRule, Selection};
use crate::findings::{Consequence, Results};
use crate::model::{Finding, Rule};
use crate::render::RenderedGroup;
use crate::support::{Pair, count, some_of};
use crate::targets::Target;
use crate::tools::kyverno;
use admitted::{AdmittedPods, Policies};
use described::DescribedCluster;
use scheduler::needs::{Neighbours, UNITS, least_domains};

/// The pods of one group of cells.
struct GroupPods<'a> {
    group: &'a RenderedGroup<'a>,
    /// The head with its own values.
    own: &'a AdmittedPods<'a>,
    base: Option<&'a AdmittedPods<'a>>,
    /// The head with the baseline's values, if the two were compared.
    compared: Option<&'a AdmittedPods<'a>>,
}

/// `is_asked` is for the `place` command.
pub fn check(
    groups: &[RenderedGroup],
    target: &Target,
    selection: &Selection,
    is_asked: bool,
) -> Result<Results> {
    let mut results = Results::default();
    let clusters = described::clusters(target)?;
    let policies = Policies::read(target)?;
    ensure!(
        !is_asked || !clusters.is_empty() || target.before.side().is_some(),
        "there is no cluster to place pods on; pass --nodes FILE, or add `clusters` to the matrix"
    );
    if target.matrix.policies.is_some() {
        results.report.tools.insert("kyverno".into(), kyverno::version()?);
        results.gap("policies see only the labels of namespaces that are in the render or in policies.files");
    }
    if !clusters.is_empty() {
        results.gap(
            "placement takes volume claims to bind anywhere, nothing to be preempted, \
             and the nodes to run nothing else",
        );
    } else if is_asked {
        results.gap("whether the pods fit: no cluster is described, with --nodes or `clusters`");
    }
    let rendered: Vec<_> = groups.iter().filter_map(|group| Some((group, group.head()?))).collect();
    let baseline = |(group, _): &(&RenderedGroup, _)| {
        if group.compared().is_some() || !clusters.is_empty() { group.baseline() } else { Ok(None) }
    };
    let bases: Vec<_> = rendered.par_iter().map(baseline).collect::<Result<_>>()?;
    // All are admitted together, so that Kyverno runs once.
    let mut renders = Vec::new();
    for ((group, own), base) in rendered.iter().zip(&bases) {
        renders.push(*own);
        renders.extend(base.iter().map(|base| base.map(|render| render)));
        renders.extend(group.compared().map(|both| both.map(|compared| &compared.head)));
    }
    let admitted = policies.admit(&renders, &target.matrix.namespace)?;
    results.gap_about(
        "policy rules that cannot be applied to pods offline",
        admitted.iter().flat_map(|one| one.blind_spots.clone()),
    );
    // They come back in the order in which they were given.
    let mut admitted = admitted.iter();
    let mut pods = Vec::new();
    for (&(group, _), base) in rendered.iter().zip(&bases) {
        let Some(own) = admitted.next() else { break };
        let base = if base.is_some() { admitted.next() } else { None };
        let compared = if group.compared().is_some() { admitted.next() } else { None };
        pods.push(GroupPods { group, own, base, compared });
    }

    let judge = |pods: &GroupPods| Ok([fit(pods, &clusters)?, consequences(pods, &clusters)]);
    let judged = pods.par_iter().map(judge).collect::<Result<Vec<_>>>()?;
    judged.into_iter().flatten().for_each(|one| results.merge(one));
    // A cell that this run leaves out may have what a rule selects.
    if selection.patterns.is_empty() && selection.shard.is_none() && !pods.is_empty() {
        results.add(clusters.iter().flat_map(|described| idle_rules(described, &pods)), &[]);
    }
    Ok(results)
}

fn idle_rules(described: &DescribedCluster, pods: &[GroupPods]) -> Vec<Finding> {
    let is_idle = |rule: &&PlacementRule| {
        !pods.iter().flat_map(|pods| &pods.own.resources).any(|resource| rule.select.matches(resource))
    };
    let message =
        format!("a rule of the cluster {} selects no workload or sample pod", described.cluster.name);
    described.rules.iter().filter(is_idle).map(|_| Finding::new(Rule::Placement, &message)).collect()
}

/// Whether the pods are admitted and fit each cluster.
fn fit(&GroupPods { group, own, base, .. }: &GroupPods, clusters: &[DescribedCluster]) -> Result<Results> {
    let mut results = Results::default();
    let cells = group.cells.ids();
    let findings_of = |pods: &AdmittedPods, installed| {
        let placed = clusters
            .iter()
            .flat_map(|described| described.findings(pods, &described.answers(pods, installed)));
        pods.findings.iter().cloned().chain(placed).collect::<Vec<_>>()
    };
    let mut findings = findings_of(own, base);
    mark_preexisting(&mut findings, || Ok(base.map(|base| findings_of(base, None)).unwrap_or_default()))?;
    results.add(findings, &cells);
    for described in clusters {
        let answers = described.answers(own, base);
        for (resource, answer) in own.resources.iter().zip(answers.iter()) {
            results.report.placements.push(described.placement(resource, answer, &cells));
        }
    }
    Ok(results)
}

/// What the change means for each workload that both sides have.
fn consequences(pods: &GroupPods, clusters: &[DescribedCluster]) -> Results {
    let mut results = Results::default();
    let cells = pods.group.cells.ids();
    let (Some(base), Some(head), Some(compared)) = (pods.base, pods.compared, pods.group.compared()) else {
        return results;
    };
    if base.digest == head.digest {
        return results;
    }
    let pairs =
        pods.group.differ().counterparts(Pair { base: &compared.install.base, head: &compared.install.head });
    let places: HashMap<_, _> =
        base.resources.iter().enumerate().map(|(index, resource)| (resource.digest, index)).collect();
    let neighbours = Pair { base, head }.map(|side| Neighbours::new(&side.release, &base.release));
    let named: HashMap<_, _> =
        base.release.workloads.iter().enumerate().rev().map(|(at, old)| (&old.label, at)).collect();
    for (index, workload) in head.release.workloads.iter().enumerate() {
        let now = head.resources[index];
        let digest = pairs.predecessor(now).map_or(now.digest, |old| old.digest);
        let by_name = || named.get(&workload.label).copied();
        let Some(old) = places.get(&digest).copied().or_else(by_name) else {
            continue;
        };
        let consequence = |text| Consequence { resource: workload.label.clone(), text, cells: cells.clone() };
        for message in greater_needs(&neighbours, Pair { base: old, head: index }) {
            let finding = Finding::new(Rule::NeedsMoreNodes, &message).about(now);
            results.add([finding], &cells);
            results.consequences.push(consequence(message));
        }
        for described in clusters {
            let after = described.answers(head, Some(base));
            let moves = described.moves(&described.answers(base, None)[old], &after[index], workload.timing);
            results.consequences.extend(
                moves.into_iter().map(|text| consequence(format!("on {}, {text}", described.cluster.name))),
            );
        }
    }
    results
}

/// Says so if the workload at these positions needs more nodes or zones than it did.
fn greater_needs(neighbours: &Pair<Neighbours>, positions: Pair<usize>) -> Vec<String> {
    let mut messages = Vec::new();
    for (key, unit) in UNITS {
        let (before, _) = least_domains(positions.base, &neighbours.base, key);
        let (now, rivals) = least_domains(positions.head, &neighbours.head, key);
        if now > before.max(1) {
            let cause = if rivals.is_empty() {
                "its own pods must keep apart".to_owned()
            } else {
                format!("it must keep apart from the pods of {}", some_of(&rivals, 3))
            };
            messages.push(format!("it now needs at least {}, up from {before}: {cause}", count(now, unit)));
        }
    }
    messages
}

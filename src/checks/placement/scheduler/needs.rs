//! How many nodes or zones a workload needs at the least, on any cluster.

use std::collections::{BTreeSet, HashMap};

use super::cluster::{HOSTNAME, ZONE};
use super::workload::{ReleasePods, Timing, Workload, required_terms, selects, spread_constraints};
use crate::manifest::{LabelIndex, Selector};

/// Topology keys, and what their domains are called.
pub const UNITS: [(&str, &str); 2] = [(HOSTNAME, "node"), (ZONE, "zone")];

/// For each workload, the positions of those among `others` that it may have to keep apart from.
fn possible_rivals(workloads: &[Workload], others: &[Workload]) -> Vec<BTreeSet<usize>> {
    let mut rivals = vec![BTreeSet::new(); workloads.len()];
    avoided(workloads, others, |own, other| rivals[own].extend([other]));
    avoided(others, workloads, |other, own| rivals[own].extend([other]));
    let mut by_port: HashMap<u64, Vec<usize>> = HashMap::new();
    for (other, workload) in others.iter().enumerate() {
        workload.host_ports().into_iter().for_each(|(port, ..)| by_port.entry(port).or_default().push(other));
    }
    for (workload, rivals) in workloads.iter().zip(&mut rivals) {
        rivals.extend(workload.host_ports().iter().filter_map(|(port, ..)| by_port.get(port)).flatten());
    }
    rivals
}

/// Gives the positions of each owner and of each target whose labels its required anti-affinity selects.
fn avoided(owners: &[Workload], targets: &[Workload], mut add: impl FnMut(usize, usize)) {
    let index = LabelIndex::new(targets.iter().map(|target| &target.labels));
    for (at, owner) in owners.iter().enumerate() {
        for selector in required_terms(owner, "podAntiAffinity")
            .iter()
            .filter_map(|term| Selector::of_term(term, &owner.labels))
        {
            index.matching(&selector).for_each(|target| add(at, target));
        }
    }
}

/// Pods that run together, with the workloads that each may have to keep apart from.
pub struct Neighbours<'a> {
    release: &'a ReleasePods,
    /// What runs before an upgrade.
    installed: &'a ReleasePods,
    in_release: Vec<BTreeSet<usize>>,
    in_installed: Vec<BTreeSet<usize>>,
}

impl<'a> Neighbours<'a> {
    pub fn new(release: &'a ReleasePods, installed: &'a ReleasePods) -> Self {
        let [in_release, in_installed] =
            [release, installed].map(|others| possible_rivals(&release.workloads, &others.workloads));
        Self { release, installed, in_release, in_installed }
    }

    fn of(&self, at: usize) -> Vec<&'a Workload> {
        let (others, rivals) = match self.release.workloads[at].timing {
            Timing::BeforeInstall => return Vec::new(),
            Timing::BeforeUpgrade => (self.installed, &self.in_installed),
            _ => (self.release, &self.in_release),
        };
        rivals[at].iter().map(|other| &others.workloads[*other]).collect()
    }
}

/// A lower bound, with the other workloads that the one at this position must keep away from.
pub fn least_domains<'a>(at: usize, neighbours: &Neighbours<'a>, key: &str) -> (usize, Vec<&'a str>) {
    let release = neighbours.release;
    let workload = &release.workloads[at];
    let avoids = |a: &Workload, b: &Workload| {
        // Pods in different zones are on different nodes too.
        let mut over_key = required_terms(a, "podAntiAffinity")
            .iter()
            .filter(|term| term["topologyKey"] == key || key == HOSTNAME && term["topologyKey"] == ZONE);
        over_key.any(|term| selects(a, term, &release.namespaces)(b))
    };
    let apart = |a: &Workload, b: &Workload| {
        avoids(a, b) || avoids(b, a) || key == HOSTNAME && a.shared_port(b).is_some()
    };
    let own_need = |own: &Workload| {
        let spread = spread_constraints(own).filter(|constraint| {
            constraint["topologyKey"] == key && selects(own, constraint, &release.namespaces)(own)
        });
        // With fewer domains than `minDomains`, each takes only `maxSkew` pods.
        let spread = spread.map(|constraint| {
            let number = |field: &str| constraint[field].as_u64().unwrap_or(1).max(1) as usize;
            number("minDomains").min(own.replicas.div_ceil(number("maxSkew")))
        });
        if own.is_daemon {
            0
        } else if apart(own, own) {
            own.replicas
        } else {
            spread.max().unwrap_or(1).min(own.replicas)
        }
    };
    let is_rival = |other: &&Workload| {
        (workload.keeps_apart || other.keeps_apart)
            && other.timing == Timing::Resident
            && !std::ptr::eq(*other, workload)
            && own_need(other) > 0
            && apart(workload, other)
    };
    let mut rivals: Vec<&Workload> =
        neighbours.of(at).into_iter().filter(is_rival).filter(|_| own_need(workload) > 0).collect();
    rivals.sort_by_key(|rival| std::cmp::Reverse(own_need(rival)));
    // Only rivals that also avoid each other add up.
    let mut chosen: Vec<&Workload> = Vec::new();
    for rival in rivals {
        if chosen.iter().all(|other| apart(rival, other)) {
            chosen.push(rival);
        }
    }
    let need = own_need(workload) + chosen.iter().map(|rival| own_need(rival)).sum::<usize>();
    (need, chosen.iter().map(|rival| rival.label.as_str()).collect())
}

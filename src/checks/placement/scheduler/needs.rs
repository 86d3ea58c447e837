//! How many nodes or zones a workload needs at the least, on any cluster.

use super::cluster::{HOSTNAME, ZONE};
use super::workload::{ReleasePods, Timing, Workload, selects, spread_constraints, terms};

/// Topology keys, and what their domains are called.
pub const UNITS: [(&str, &str); 2] = [(HOSTNAME, "node"), (ZONE, "zone")];

/// A lower bound, with the other workloads that it must keep away from. `installed` is what runs
/// before an upgrade.
pub fn least_domains<'a>(
    workload: &Workload,
    release: &'a ReleasePods,
    installed: &'a ReleasePods,
    key: &str,
) -> (usize, Vec<&'a str>) {
    let avoids = |a: &Workload, b: &Workload| {
        // Pods in different zones are on different nodes too.
        let over_key = terms(a, "podAntiAffinity")
            .iter()
            .filter(|term| term["topologyKey"] == key || key == HOSTNAME && term["topologyKey"] == ZONE);
        over_key.into_iter().any(|term| selects(a, term, &release.namespaces)(b))
    };
    let apart = |a: &Workload, b: &Workload| {
        avoids(a, b) || avoids(b, a) || key == HOSTNAME && a.shared_port(b).is_some()
    };
    let alone = |own: &Workload| {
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
    let neighbours = match workload.timing {
        Timing::BeforeInstall => &[][..],
        Timing::BeforeUpgrade => &installed.workloads,
        _ => &release.workloads,
    };
    let is_rival = |other: &&Workload| {
        (workload.keeps_apart || other.keeps_apart)
            && other.timing == Timing::Resident
            && !std::ptr::eq(*other, workload)
            && alone(other) > 0
            && apart(workload, other)
    };
    let mut rivals: Vec<&Workload> =
        neighbours.iter().filter(is_rival).filter(|_| alone(workload) > 0).collect();
    rivals.sort_by_key(|rival| std::cmp::Reverse(alone(rival)));
    // Only rivals that also avoid each other add up.
    let mut chosen: Vec<&Workload> = Vec::new();
    for rival in rivals {
        if chosen.iter().all(|other| apart(rival, other)) {
            chosen.push(rival);
        }
    }
    (
        alone(workload) + chosen.iter().map(|rival| alone(rival)).sum::<usize>(),
        chosen.iter().map(|rival| rival.label.as_str()).collect(),
    )
}

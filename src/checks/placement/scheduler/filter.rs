//! Tests a workload's next pod against each node, beside the pods already placed.

use std::collections::BTreeSet;

use super::model::{ClusterModel, Rules, Spread, State, Term};
use crate::support::some_of;

pub struct Filter<'a> {
    model: &'a ClusterModel<'a>,
    rules: &'a Rules,
    state: &'a State,
    /// For each node, a workload there that holds one of its host ports, and the port.
    ports: Vec<Option<(usize, u64)>>,
    /// The first pod of a group that keeps together has no one to join.
    is_first: bool,
    /// Pods by domain, for each term.
    affinity: Vec<Vec<i64>>,
    apart: Vec<Vec<i64>>,
    /// The same, with the least in any domain.
    spread: Vec<(Vec<i64>, i64)>,
}

/// Why a node does not take the pod.
#[derive(Clone, Copy)]
pub enum Obstacle {
    Unsuitable,
    Full { resource: usize },
    NoLabel { topology: usize },
    PortTaken { workload: usize, port: u64 },
    Affinity { term: usize },
    AntiAffinity { term: usize },
    Skew { constraint: usize },
}

impl Obstacle {
    /// Whether, on the empty cluster, no other pod could lift it.
    pub fn is_about_the_node(self) -> bool {
        matches!(self, Self::Unsuitable | Self::Full { .. } | Self::NoLabel { .. })
    }
}

impl Filter<'_> {
    pub fn obstacle(&self, node: usize) -> Option<Obstacle> {
        let (model, rules) = (self.model, self.rules);
        let domain = |term: &Term| model.topologies[term.topology].domains[node];
        let at = node * model.resources.len();
        if rules.unsuitable[node].is_some() {
            return Some(Obstacle::Unsuitable);
        }
        let free = |resource: usize| model.room[at + resource] - self.state.used[at + resource];
        if let Some((resource, _)) =
            rules.requests.iter().find(|(resource, amount)| *amount > free(*resource))
        {
            return Some(Obstacle::Full { resource: *resource });
        }
        let mut terms = rules.affinity.iter().chain(rules.spread.iter().map(|spread| &spread.term));
        if let Some(term) = terms.find(|term| domain(term).is_none()) {
            return Some(Obstacle::NoLabel { topology: term.topology });
        }
        let has_pods = |term: &Term, counts: &[i64]| domain(term).is_some_and(|domain| counts[domain] > 0);
        let is_skewed = |(spread, (counts, least)): (&Spread, &(Vec<i64>, i64))| {
            domain(&spread.term).is_some_and(|domain| {
                counts[domain] + i64::from(spread.selects_itself) - least > spread.max_skew
            })
        };
        if let Some(&Some((workload, port))) = self.ports.get(node) {
            return Some(Obstacle::PortTaken { workload, port });
        }
        let mut apart = rules.apart.iter().zip(&self.apart);
        if let Some(term) = apart.position(|((term, _), counts)| has_pods(term, counts)) {
            return Some(Obstacle::AntiAffinity { term });
        }
        let mut together = rules.affinity.iter().zip(&self.affinity);
        if let Some(term) = together.position(|(term, counts)| !self.is_first && !has_pods(term, counts)) {
            return Some(Obstacle::Affinity { term });
        }
        let constraint = rules.spread.iter().zip(&self.spread).position(is_skewed)?;
        Some(Obstacle::Skew { constraint })
    }

    pub fn describe(&self, obstacle: Obstacle, node: usize) -> String {
        let (model, rules) = (self.model, self.rules);
        let key = |term: &Term| &model.topologies[term.topology].key;
        match obstacle {
            Obstacle::Unsuitable => rules.unsuitable[node].clone().unwrap_or_default(),
            Obstacle::Full { resource } if model.resources[resource] == "pods" => {
                "there is no room for another pod".into()
            }
            Obstacle::Full { resource } => format!("there is not enough {}", model.resources[resource]),
            Obstacle::NoLabel { topology } => format!(
                "the node lacks the label {}, which its affinity or spread needs",
                model.topologies[topology].key
            ),
            Obstacle::PortTaken { workload, port } => {
                format!("host port {port} is taken by {}", model.workloads[workload].label)
            }
            Obstacle::Affinity { term } => format!(
                "its required pod affinity finds no matching pod in the same {}",
                key(&rules.affinity[term])
            ),
            Obstacle::Skew { constraint } => format!(
                "its topology spread over {} would exceed a skew of {}",
                key(&rules.spread[constraint].term),
                rules.spread[constraint].max_skew
            ),
            Obstacle::AntiAffinity { term } => {
                let (term, is_own) = &rules.apart[term];
                let domains = &model.topologies[term.topology].domains;
                let near = term.workloads.iter().filter(|&&other| {
                    self.state.placed[other].iter().any(|&there| domains[there] == domains[node])
                });
                let names = some_of(&near.map(|&other| &model.workloads[other].label).collect::<Vec<_>>(), 3);
                let key = key(term);
                match is_own {
                    true => {
                        format!("its required pod anti-affinity meets a pod of {names} in the same {key}")
                    }
                    false => {
                        format!("the required pod anti-affinity of {names} keeps it out of the same {key}")
                    }
                }
            }
        }
    }
}

impl ClusterModel<'_> {
    /// The test of the workload's next pod.
    pub fn filter<'s>(&'s self, workload: usize, state: &'s State) -> Filter<'s> {
        let rules = &self.rules[workload];
        let nodes = self.cluster.nodes.len();
        let count = |term: &Term, counted: Option<&[bool]>| {
            let mut counts = vec![0i64; nodes];
            let placed = term.workloads.iter().flat_map(|&other| &state.placed[other]);
            let places = placed.filter(|&&node| counted.is_none_or(|counted| counted[node]));
            places
                .filter_map(|&node| self.topologies[term.topology].domains[node])
                .for_each(|domain| counts[domain] += 1);
            counts
        };
        let with_least = |spread: &Spread| {
            let counts = count(&spread.term, Some(&spread.counted));
            let all = self.topologies[spread.term.topology].domains.iter().zip(&spread.counted);
            let domains =
                BTreeSet::from_iter(all.filter_map(|(domain, is_counted)| domain.filter(|_| *is_counted)));
            let least = domains.iter().map(|&domain| counts[domain]).min();
            let least = least.filter(|_| domains.len() >= spread.min_domains);
            (counts, least.unwrap_or(0))
        };
        let affinity: Vec<Vec<i64>> = rules.affinity.iter().map(|term| count(term, None)).collect();
        let mut ports = vec![None; if rules.ports.is_empty() { 0 } else { nodes }];
        for &(other, port) in &rules.ports {
            state.placed[other].iter().for_each(|&node| ports[node] = Some((other, port)));
        }
        Filter {
            model: self,
            rules,
            state,
            ports,
            is_first: affinity.iter().flatten().all(|count| *count == 0)
                && rules.affinity.iter().all(|term| term.workloads.contains(&workload)),
            affinity,
            apart: rules.apart.iter().map(|(term, _)| count(term, None)).collect(),
            spread: rules.spread.iter().map(with_least).collect(),
        }
    }
}

//! Workloads and nodes by number, with the rules of each workload worked out once.

use std::collections::{BTreeMap, BTreeSet, HashMap};

use indexmap::IndexSet;
use serde_json::Value;

use super::cluster::{Cluster, Node};
use super::workload::{Workload, required_terms, selects, spread_constraints};
use super::{requests, spec};
use crate::manifest::{Labels, Lenient, Selector};

/// The pods placed so far.
#[derive(Clone)]
pub struct State {
    /// For each workload, the node of each of its pods.
    pub placed: Vec<Vec<usize>>,
    /// For each node and resource.
    pub used: Vec<i64>,
}

/// A topology key. Nodes with the same value for it, such as a zone, form a domain.
pub struct Topology {
    pub key: String,
    /// For each node, the number of its domain.
    pub domains: Vec<Option<usize>>,
}

/// Pods of some workloads, counted by the domains of a topology.
pub struct Term {
    pub topology: usize,
    pub workloads: Vec<usize>,
}

pub struct Spread {
    pub term: Term,
    pub max_skew: i64,
    pub min_domains: usize,
    pub selects_itself: bool,
    /// For each node, whether it takes part.
    pub counted: Vec<bool>,
}

#[derive(Default)]
pub struct Rules {
    /// For each node, why it never takes the pod.
    pub unsuitable: Vec<Option<String>>,
    pub requests: Vec<(usize, i64)>,
    /// The workloads that want one of its host ports, each with that port.
    pub ports: Vec<(usize, u64)>,
    /// Each counts the pods that match all the terms.
    pub affinity: Vec<Term>,
    /// Anti-affinity, each term with whether it is its own or that of another workload which selects it.
    pub apart: Vec<(Term, bool)>,
    pub spread: Vec<Spread>,
}

pub struct ClusterModel<'a> {
    pub cluster: &'a Cluster,
    pub workloads: Vec<&'a Workload>,
    pub topologies: Vec<Topology>,
    pub resources: Vec<String>,
    /// For each node and resource.
    pub room: Vec<i64>,
    pub rules: Vec<Rules>,
}

impl<'a> ClusterModel<'a> {
    pub fn new(
        cluster: &'a Cluster,
        workloads: Vec<&'a Workload>,
        namespaces: &BTreeMap<String, Labels>,
    ) -> Self {
        let requests: Vec<_> = workloads.iter().map(|workload| requests::of_pod(&workload.spec)).collect();
        let resources = Vec::from_iter(
            requests.iter().flat_map(|requests| requests.keys().cloned()).collect::<BTreeSet<_>>(),
        );
        let nodes = cluster.nodes.iter();
        let room = nodes.flat_map(|node| resources.iter().map(|resource| node.room(resource))).collect();
        let rules = workloads.iter().map(|_| Rules::default()).collect();
        let mut model = Self { cluster, workloads, topologies: Vec::new(), resources, room, rules };
        for (index, requests) in requests.iter().enumerate() {
            let workload = model.workloads[index];
            let rules = &mut model.rules[index];
            rules.unsuitable =
                cluster.nodes.iter().map(|node| spec::unsuitable(&workload.spec, node)).collect();
            let resources = model.resources.iter().enumerate();
            rules.requests =
                resources.filter_map(|(resource, name)| Some((resource, *requests.get(name)?))).collect();
            if !workload.host_ports().is_empty() {
                let others = model.workloads.iter().enumerate();
                rules.ports = others
                    .filter_map(|(other, theirs)| Some((other, workload.shared_port(theirs)?)))
                    .collect();
            }
            model.add_pod_rules(index, namespaces);
        }
        // The scheduler never sees a pod that names its node.
        let all = model.rules.iter_mut().zip(&model.workloads);
        for (rules, _) in all.filter(|(_, workload)| !workload.spec["nodeName"].text().is_empty()) {
            rules.affinity.clear();
            rules.apart.clear();
            rules.spread.clear();
        }
        model
    }

    fn topology(&mut self, term: &Value) -> usize {
        let key = term["topologyKey"].text();
        self.topologies.iter().position(|known| known.key == key).unwrap_or_else(|| {
            let mut values = IndexSet::new();
            let nodes = self.cluster.nodes.iter();
            let domains = nodes.map(|node| Some(values.insert_full(node.labels.get(key)?).0)).collect();
            self.topologies.push(Topology { key: key.to_owned(), domains });
            self.topologies.len() - 1
        })
    }

    fn matching(&self, test: impl Fn(&Workload) -> bool) -> Vec<usize> {
        (0..self.workloads.len()).filter(|&other| test(self.workloads[other])).collect()
    }

    fn add_pod_rules(&mut self, index: usize, namespaces: &BTreeMap<String, Labels>) {
        let workload = self.workloads[index];
        let together = required_terms(workload, "podAffinity");
        let selectors = Vec::from_iter(together.iter().map(|term| selects(workload, term, namespaces)));
        for term in together {
            let workloads = self.matching(|other| selectors.iter().all(|selects| selects(other)));
            let topology = self.topology(term);
            self.rules[index].affinity.push(Term { topology, workloads });
        }
        for term in required_terms(workload, "podAntiAffinity") {
            let topology = self.topology(term);
            let workloads = self.matching(selects(workload, term, namespaces));
            for &other in workloads.iter().filter(|&&other| other != index) {
                self.rules[other].apart.push((Term { topology, workloads: vec![index] }, false));
            }
            self.rules[index].apart.insert(0, (Term { topology, workloads }, true));
        }
        for constraint in spread_constraints(workload) {
            let takes_part = |node: &Node| {
                spread_constraints(workload).all(|any| node.labels.contains_key(any["topologyKey"].text()))
                    && (constraint["nodeAffinityPolicy"] == "Ignore"
                        || spec::mismatch(&workload.spec, node).is_none())
                    && (constraint["nodeTaintsPolicy"] != "Honor"
                        || spec::tolerates_all(&workload.spec, node))
            };
            let selects = selects(workload, constraint, namespaces);
            // An empty selector matches the pod itself, yet counts no pod.
            let is_empty =
                Selector::of_term(constraint, &workload.labels).is_some_and(|selector| selector.0.is_empty());
            let spread = Spread {
                term: Term {
                    topology: self.topology(constraint),
                    workloads: self.matching(|other| !is_empty && selects(other)),
                },
                max_skew: constraint["maxSkew"].as_i64().unwrap_or(1),
                min_domains: constraint["minDomains"].as_u64().unwrap_or(1) as usize,
                selects_itself: selects(workload),
                counted: self.cluster.nodes.iter().map(takes_part).collect(),
            };
            self.rules[index].spread.push(spread);
        }
    }

    pub fn empty(&self) -> State {
        State { placed: vec![Vec::new(); self.workloads.len()], used: vec![0; self.room.len()] }
    }

    pub fn suits(&self, workload: usize, node: usize) -> bool {
        self.rules[workload].unsuitable[node].is_none()
    }

    /// How many pods the workload has.
    pub fn wanted(&self, workload: usize) -> usize {
        match self.workloads[workload] {
            daemon if daemon.is_daemon && daemon.undecidable.is_none() => {
                (0..self.cluster.nodes.len()).filter(|&node| self.suits(workload, node)).count()
            }
            other => other.replicas,
        }
    }

    pub fn put(&self, state: &mut State, workload: usize, node: usize) {
        state.placed[workload].push(node);
        for (resource, amount) in &self.rules[workload].requests {
            state.used[node * self.resources.len() + resource] += amount;
        }
    }

    /// The fullest resource of a node, in thousandths.
    pub fn load(&self, state: &State, node: usize) -> i64 {
        let places = node * self.resources.len()..(node + 1) * self.resources.len();
        let load = |at: usize| (1000.0 * state.used[at] as f64 / self.room[at].max(1) as f64) as i64;
        places.map(load).max().unwrap_or(0)
    }

    /// Whether the choice of node for this workload's pods can alter where another pod fits.
    pub fn choices_matter(&self) -> Vec<bool> {
        let mut demand = vec![0i64; self.resources.len()];
        for (index, rules) in self.rules.iter().enumerate() {
            let on_one_node = if self.workloads[index].is_daemon { 1 } else { self.wanted(index) as i64 };
            for &(resource, amount) in &rules.requests {
                demand[resource] = demand[resource].saturating_add(amount.saturating_mul(on_one_node));
            }
        }
        let is_scarce = |resource: usize| {
            self.room.iter().skip(resource).step_by(self.resources.len()).any(|room| *room < demand[resource])
        };
        let scarce: Vec<bool> = (0..self.resources.len()).map(is_scarce).collect();
        let competes = |rules: &Rules| {
            !rules.ports.is_empty() || rules.requests.iter().any(|(resource, _)| scarce[*resource])
        };
        let mut matter = Vec::from_iter(self.rules.iter().map(competes));
        for rules in &self.rules {
            let apart = rules.apart.iter().map(|(term, _)| term);
            let terms = rules.affinity.iter().chain(apart).chain(rules.spread.iter().map(|one| &one.term));
            terms.flat_map(|term| &term.workloads).for_each(|&counted| matter[counted] = true);
        }
        matter
    }

    /// For each node, a number that it shares with the nodes that no rule tells it from.
    pub fn node_classes(&self) -> Vec<usize> {
        let sizes = |topology: &Topology| {
            let mut sizes: HashMap<Option<usize>, usize> = HashMap::new();
            topology.domains.iter().for_each(|domain| *sizes.entry(*domain).or_default() += 1);
            sizes
        };
        let sizes: Vec<_> = self.topologies.iter().map(sizes).collect();
        let mut classes = IndexSet::new();
        let class = |node: usize| {
            // Domains of one node each are interchangeable along with their nodes.
            let domains = self.topologies.iter().zip(&sizes).map(|(topology, sizes)| {
                topology.domains[node].map(|domain| Some(domain).filter(|_| sizes[&Some(domain)] > 1))
            });
            let rules = self.rules.iter().flat_map(|rules| {
                let counted = rules.spread.iter().map(move |spread| spread.counted[node]);
                counted.chain([rules.unsuitable[node].is_none()])
            });
            let room = &self.room[node * self.resources.len()..][..self.resources.len()];
            classes.insert_full((Vec::from_iter(domains), Vec::from_iter(rules), room)).0
        };
        (0..self.cluster.nodes.len()).map(class).collect()
    }
}

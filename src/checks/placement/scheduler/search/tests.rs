use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::*;
use crate::checks::placement::scheduler::cluster::Cluster;
use crate::checks::placement::scheduler::workload::{Workload, pod_of};
use crate::manifest::{REQUIRED, Resource};

/// Nodes of four cores.
fn cluster(nodes: usize) -> Cluster {
    let pool = serde_json::from_value(json!({"name": "n", "count": nodes, "cpu": 4})).unwrap();
    Cluster::new("c", &[pool], &Default::default()).unwrap()
}

fn workload(kind: &str, name: &str, replicas: usize, cores: usize, affinity: Value) -> Workload {
    let containers = json!([{"name": "a", "resources": {"requests": {"cpu": cores}}}]);
    let pod = json!({"containers": containers, "affinity": affinity});
    let template = json!({"metadata": {"labels": {"app": name}}, "spec": pod});
    let spec = json!({"replicas": replicas, "parallelism": replicas, "template": template});
    let group = if kind == "Job" { "batch/v1" } else { "apps/v1" };
    let resource = Resource::new(
        json!({"apiVersion": group, "kind": kind, "metadata": {"name": name}, "spec": spec}),
        "t",
    );
    Workload::new(&resource, &pod_of(&resource, "default").unwrap(), &[], "default")
}

fn by_host(rule: &str, app: &str) -> Value {
    let term =
        json!({"topologyKey": "kubernetes.io/hostname", "labelSelector": {"matchLabels": {"app": app}}});
    json!({rule: {REQUIRED: [term]}})
}

/// The distinct numbers of pods that each workload ends with, and whether every choice was followed.
fn outcomes(nodes: usize, workloads: &[Workload]) -> (Vec<Vec<usize>>, bool) {
    let (cluster, namespaces) = (cluster(nodes), BTreeMap::new());
    let model = ClusterModel::new(&cluster, workloads.iter().collect(), &namespaces);
    let search = Search::new(&model);
    let found = search.extend(&search.empty(), &Vec::from_iter(0..workloads.len()));
    let mut counts: Vec<Vec<usize>> =
        found.states.iter().map(|state| state.placed.iter().map(Vec::len).collect()).collect();
    counts.sort();
    counts.dedup();
    (counts, found.is_exhaustive)
}

#[test]
fn both_outcomes_are_found_where_the_schedulers_choice_decides() {
    // Two small pods on one node leave room for the large one; spread out, they do not.
    let workloads =
        [workload("Deployment", "small", 2, 2, json!({})), workload("Deployment", "large", 1, 4, json!({}))];
    assert_eq!(outcomes(2, &workloads), (vec![vec![2, 0], vec![2, 1]], true));
}

#[test]
fn nodes_that_are_alike_count_once() {
    let apart = workload("Deployment", "a", 31, 1, by_host("podAntiAffinity", "a"));
    assert_eq!(outcomes(30, &[apart]), (vec![vec![30]], true));
}

#[test]
fn a_pending_pod_is_tried_again() {
    let follower = workload("Deployment", "follower", 1, 1, by_host("podAffinity", "leader"));
    assert_eq!(outcomes(3, &[follower, workload("Deployment", "leader", 1, 1, json!({}))]).0, [[1, 1]]);
}

#[test]
fn too_many_choices_are_sampled_the_same_way_each_time() {
    let workloads: Vec<_> =
        (0..12).map(|at| workload("Deployment", &format!("w{at}"), 7, 1 + at % 3, json!({}))).collect();
    let found = outcomes(40, &workloads);
    assert!(!found.1 && found.0.len() > 1, "{found:?}");
    assert_eq!(found, outcomes(40, &workloads));
}

#[test]
fn a_finished_job_frees_its_node() {
    let (cluster, namespaces) = (cluster(1), BTreeMap::new());
    let workloads =
        [workload("Job", "first", 1, 4, json!({})), workload("Deployment", "later", 1, 4, json!({}))];
    let model = ClusterModel::new(&cluster, workloads.iter().collect(), &namespaces);
    let search = Search::new(&model);
    let running = search.extend(&search.empty(), &[0]);
    let later_pods = |from: &Outcomes| search.extend(from, &[1]).states[0].placed[1].len();
    assert_eq!((later_pods(&running), later_pods(&search.without_finished(&running))), (0, 1));
}

//! Generated clusters and workloads, placed by chartproof and by kube-scheduler.

use fastrand::Rng;
use serde_json::{Value, json};

use super::control_plane::{ControlPlane, until};
use crate::harness::Repo;

const CASES: u64 = 500;
const REQUIRED: &str = "requiredDuringSchedulingIgnoredDuringExecution";

fn pick<'a>(rng: &mut Rng, words: &'a str) -> &'a str {
    rng.choice(words.split(' ').collect::<Vec<_>>()).unwrap()
}

fn one_in(rng: &mut Rng, times: u8) -> bool {
    rng.u8(..times) == 0
}

fn node(rng: &mut Rng, name: String) -> Value {
    let mut labels =
        json!({"kubernetes.io/hostname": name, "pool": pick(rng, "a b"), "size": pick(rng, "1 4 x")});
    if !one_in(rng, 6) {
        labels["zone"] = pick(rng, "p q r").into();
    }
    let taints = Vec::from_iter(one_in(rng, 4).then(|| json!({"key": "t", "value": pick(rng, "a b"), "effect": pick(rng, "NoSchedule NoExecute PreferNoSchedule")})));
    json!({"apiVersion": "v1", "kind": "Node", "metadata": {"name": name, "labels": labels}, "spec": {"taints": taints, "unschedulable": one_in(rng, 12)},
           "status": {"allocatable": {"cpu": pick(rng, "2 4"), "memory": "8Gi", "pods": pick(rng, "2 110 110")}}})
}

fn workload(rng: &mut Rng, name: &str) -> Value {
    let term = |rng: &mut Rng| {
        let mut term = json!({"topologyKey": pick(rng, "kubernetes.io/hostname zone"), "labelSelector": {"matchLabels": {"app": pick(rng, &format!("{name} {name} a b"))}}});
        if one_in(rng, 5) {
            (term["labelSelector"], term["matchLabelKeys"]) = (json!({}), json!(["tier"]));
        }
        term
    };
    let sized = |rng: &mut Rng, name: &str| json!({"name": name, "image": "a", "resources": {pick(rng, "requests limits"): {"cpu": pick(rng, "0 100m 500m 1500m")}}});
    let mut spec = json!({"containers": [sized(rng, "main")]});
    for _ in 0..rng.usize(..4) {
        match rng.u8(..9) {
            0 => spec["nodeSelector"] = json!({"pool": pick(rng, "a b")}),
            1 => {
                let expression = json!({"key": pick(rng, "size zone"), "operator": pick(rng, "In NotIn Gt Lt"), "values": [pick(rng, "2 4 p")]});
                spec["affinity"]["nodeAffinity"][REQUIRED] =
                    json!({"nodeSelectorTerms": [{"matchExpressions": [expression]}]});
            }
            2 => {
                spec["tolerations"] = json!([if rng.bool() {
                    json!({"operator": "Exists"})
                } else {
                    json!({"key": "t", "value": "a"})
                }])
            }
            3 => spec["affinity"]["podAffinity"][REQUIRED] = json!([term(rng)]),
            4 | 5 => spec["affinity"]["podAntiAffinity"][REQUIRED] = json!([term(rng)]),
            6 => {
                let mut spread = term(rng);
                (spread["maxSkew"], spread["minDomains"], spread["whenUnsatisfiable"]) =
                    (rng.u8(1..3).into(), rng.u8(1..4).into(), "DoNotSchedule".into());
                (spread["nodeTaintsPolicy"], spread["nodeAffinityPolicy"]) =
                    (pick(rng, "Honor Ignore").into(), pick(rng, "Honor Ignore").into());
                spec["topologySpreadConstraints"] = json!([spread]);
            }
            7 => {
                spec["containers"][0]["ports"] =
                    json!([{"containerPort": 80, "hostPort": 80, "protocol": pick(rng, "TCP TCP UDP")}])
            }
            _ => {
                spec["initContainers"] = json!([sized(rng, "first"), sized(rng, "second")]);
                spec["initContainers"][rng.usize(..2)]["restartPolicy"] = "Always".into();
            }
        }
    }
    let template = json!({"metadata": {"labels": {"app": name, "tier": pick(rng, "p q")}}, "spec": spec});
    json!({"apiVersion": "apps/v1", "kind": "ReplicaSet", "metadata": {"name": name}, "spec": {"replicas": rng.u8(1..4), "template": template}})
}

/// Creates a pod of the workload, and returns it if it is bound. One that is not is deleted.
fn schedule(plane: &ControlPlane, workload: &Value) -> Option<Value> {
    let template = &workload["spec"]["template"];
    let pod = json!({"apiVersion": "v1", "kind": "Pod", "metadata": {"generateName": "p-", "labels": template["metadata"]["labels"]}, "spec": template["spec"]});
    let path = format!(
        "/api/v1/namespaces/default/pods/{}",
        plane.create(&pod, "").unwrap()["metadata"]["name"].as_str().unwrap()
    );
    let pod = until(|| {
        plane.request("GET", &path, &Value::Null).ok().filter(|pod| pod["status"]["conditions"].is_array())
    });
    if pod["spec"]["nodeName"].is_null() {
        plane.delete(&pod);
        return None;
    }
    Some(pod)
}

/// The scheduler hears of nodes and pods through separate watches, in no fixed order.
fn let_it_catch_up() {
    std::thread::sleep(std::time::Duration::from_millis(80));
}

#[test]
#[ignore = "needs a control plane; run `make oracle`"]
fn kube_scheduler_agrees_on_generated_cases() {
    let (plane, repo) = (ControlPlane::start(), Repo::bare());
    let (mut wrong, mut verdicts) = (Vec::new(), Vec::new());
    for seed in 0..CASES {
        let rng = &mut Rng::with_seed(seed);
        let nodes: Vec<Value> =
            (0..rng.usize(2..5)).map(|number| node(rng, format!("n{seed}-{number}"))).collect();
        let workloads: Vec<Value> =
            ["a", "b", "c"][..rng.usize(1..4)].iter().map(|name| workload(rng, name)).collect();
        repo.write("nodes.json", json!({"kind": "List", "items": nodes}).to_string())
            .write("all.json", json!({"kind": "List", "items": workloads}).to_string());
        let mut created: Vec<Value> = nodes.iter().map(|node| plane.create(node, "").unwrap()).collect();
        let rows = repo.report("place all.json --nodes nodes.json").json["placements"].take();
        let_it_catch_up();

        let mut missing: Vec<u64> =
            workloads.iter().map(|workload| workload["spec"]["replicas"].as_u64().unwrap()).collect();
        let mut moved = true;
        while std::mem::take(&mut moved) {
            for (index, workload) in workloads.iter().enumerate() {
                while missing[index] > 0 {
                    let (pod, eligible) =
                        (schedule(&plane, workload), rows[index]["eligible_nodes"].as_array().unwrap());
                    if created.len() == nodes.len()
                        && pod
                            .as_ref()
                            .map_or(!eligible.is_empty(), |pod| !eligible.contains(&pod["spec"]["nodeName"]))
                    {
                        wrong.push(format!("seed {seed}: on the empty cluster, not {}", rows[index]));
                    }
                    let Some(pod) = pod else { break };
                    created.push(pod);
                    (missing[index], moved) = (missing[index] - 1, true);
                }
            }
        }
        for (row, missing) in rows.as_array().unwrap().iter().zip(missing) {
            verdicts.push(row["fits"].as_bool());
            wrong.extend(
                (row["fits"] == (missing > 0))
                    .then(|| format!("seed {seed}: {missing} pods pending, but {row}")),
            );
        }
        created.iter().rev().for_each(|object| plane.delete(object));
    }
    let [fit, unfit, open] = [Some(true), Some(false), None]
        .map(|kind| verdicts.iter().filter(|verdict| **verdict == kind).count());
    println!("{CASES} cases: {fit} workloads fit, {unfit} do not, {open} depend on the scheduler's choices");
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    assert!(fit.min(unfit) > 2 * open, "too little was decided for agreement to mean much");
}

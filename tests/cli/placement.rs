//! Where pods can run.

use rayon::prelude::*;
use serde_json::{Value, json};

use crate::harness::{DEPLOYMENT, Repo, VALUES};

const APART: &str = "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: \
    kubernetes.io/hostname, labelSelector: {matchLabels: {app: hello}}}]}}";

fn on_nodes(repo: &Repo, pools: &str) {
    repo.write(
        "chartproof.yaml",
        format!("chart: chart\nwiring: false\nclusters: {{c: {{pools: [{pools}]}}}}\n"),
    );
}

#[test]
fn the_recorded_verdicts_of_kube_scheduler_are_reproduced() {
    let cases: Vec<Value> = serde_json::from_str(include_str!("../data/placement.json")).unwrap();
    let repo = Repo::bare();
    let disagreement = |case: &Value| {
        let id = case["id"].as_str().unwrap();
        for part in ["nodes", "manifests"] {
            repo.write(
                &format!("{id}/{part}.json"),
                json!({"kind": "List", "items": case[part]}).to_string(),
            );
        }
        let report = repo.report(&format!("place {id}/manifests.json --nodes {id}/nodes.json"));
        let row = report.json["placements"]
            .as_array()
            .unwrap()
            .iter()
            .find(|row| row["resource"] == case["subject"])
            .unwrap()
            .clone();
        (["fits", "eligible_nodes"].iter().any(|field| row[field] != case["expect"][field]))
            .then(|| format!("{id}: {row}, not {}", case["expect"]))
    };
    assert_eq!(cases.par_iter().filter_map(disagreement).collect::<Vec<_>>(), [""; 0]);
}

#[test]
fn a_hook_that_cannot_run_beside_the_release_hangs_the_upgrade() {
    let repo = Repo::examples();
    repo.edit(
        "examples/streamer/templates/coordinator-upgrade.yaml",
        r#"(omit .Values.coordinator "antiAffinity")"#,
        ".Values.coordinator",
    );
    let on = |clusters: &str| {
        repo.write(
            "m.yaml",
            format!("{{chart: examples/streamer, wiring: false, explore: false, clusters: {{{clusters}}}}}"),
        )
    };
    insta::assert_snapshot!(
        on("three: {pools: {name: general, count: 3}}").run("check m.yaml").expect(1, "").stable()
    );
    let needs = "warning needs-more-nodes Job/test-coordinator-upgrade";
    on("four: {pools: {name: general, count: 4}}").report("place m.yaml").expect(0, &[], &[needs]);
    on("").report("check m.yaml --fail-on none").mentions("at least 4 nodes, up from 1");
}

#[test]
fn the_life_of_a_release_is_followed() {
    let repo = Repo::hello();
    repo.edit(VALUES, "affinity: {}", APART).commit();
    on_nodes(&repo, "{name: a, count: 2}");
    repo.report("place")
        .expect(0, &[], &["warning stuck-rollout Deployment/test-hello"])
        .mentions(r#""fits":true"#);

    let scaler = "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: a}, spec: \
        {minReplicas: 3, maxReplicas: 5, scaleTargetRef: {kind: Deployment, name: test-hello}}}";
    repo.write("chart/templates/hpa.yaml", scaler).commit();
    repo.report("place --new-only")
        .expect(0, &[], &["error unschedulable Deployment/test-hello"])
        .mentions("2 of its 3 pods");
    repo.edit("chart/templates/hpa.yaml", "{name: a}", "{name: a, namespace: other}");
    repo.report("place --no-base").expect(0, &[], &["warning stuck-rollout Deployment/test-hello"]);

    repo.edit(DEPLOYMENT, "kind: Deployment", "kind: DaemonSet");
    on_nodes(&repo, "{name: a, count: 2}, {name: b, taints: 'x:NoSchedule'}");
    repo.report("place --no-base").expect(0, &[], &[]).mentions(r#""eligible_nodes":["a-1","a-2"]"#);
}

#[test]
fn what_depends_on_choices_or_another_scheduler_is_not_guessed() {
    let repo = Repo::hello();
    let big = "{apiVersion: batch/v1, kind: Job, metadata: {name: big}, spec: {template: {spec: \
        {containers: [{name: a, resources: {limits: {cpu: 2}}}]}}}}";
    repo.write("chart/templates/big.yaml", big).edit(
        DEPLOYMENT,
        "          env:",
        "          resources: {requests: {cpu: 1}}\n          env:",
    );
    on_nodes(&repo, "{name: a, count: 2, cpu: 2}");
    assert_eq!(
        repo.report("place --no-base")
            .mentions("depends on the scheduler's choices")
            .rows("placements", &["fits"]),
        ["true", "null"]
    );
    repo.append(DEPLOYMENT, "      schedulerName: own");
    assert_eq!(
        repo.report("place --no-base").mentions("another scheduler").rows("placements", &["fits"]),
        ["null", "true"]
    );
}

#[test]
fn a_node_is_never_passed_over_for_its_kind() {
    let repo = Repo::hello();
    repo.write("nodes.yaml", "{kind: Node, metadata: {name: a}}\n---\n{kind: node, metadata: {name: b}}");
    repo.run("place --nodes nodes.yaml").expect(2, "`b` lacks `kind: Node`");
}

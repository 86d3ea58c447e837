//! Claims about renders.

use crate::harness::Repo;

#[test]
fn a_failure_shows_what_was_there_instead() {
    let repo = Repo::hello();
    repo.write(
        "chartproof.yaml",
        r#"
chart: chart
cases: [{name: lenient, fails: refused}]
expect:
  - name: holds
    has: ['metadata.labels["helm.sh/chart"]', "pod.containers[*].image"]
    lacks: pod.affinity
    equals: {"pod.containers[name=web].env[GREETING].value": Hello, pod.tolerations: []}
  - {name: none is fine when asked for, select: {kind: Job}, count: 0}
  - {name: absent, has: pod.nodeSelector}
  - {name: present, select: {name: "*-hello"}, lacks: "pod.containers[web].ports"}
  - {name: unequal, equals: {spec.replicas: 3}}
  - {name: miscounted, select: {labels: {app: hello}}, count: 2}
  - {name: no resource, select: {kind: Job}, lacks: pod.affinity}
  - {name: no cell, cells: "prod*", lacks: pod.affinity}
  - {name: no field, lacks: pod.affinity.podAntiAfinity}
"#,
    );
    let report = repo.report("check --no-base");
    assert_eq!(report.status, 1);
    insta::assert_snapshot!(report.rows("findings", &["rule", "resource", "message"]).join("\n"));
}

#[test]
fn fails_covers_what_a_values_schema_refuses() {
    let repo = Repo::hello();
    repo.write("chart/values.schema.json", r#"{"properties": {"replicas": {"type": "integer"}}}"#);
    let matrix = |pattern: &str| {
        format!("{{chart: chart, cases: [{{name: bad, set: {{replicas: many}}, fails: '{pattern}'}}]}}")
    };
    repo.write("chartproof.yaml", matrix("repl.cas")).report("check").expect(0, &[], &[]);
    repo.write("chartproof.yaml", matrix("tolerations"))
        .report("check")
        .expect(1, &[], &["error expect"])
        .mentions("but it said");
}

#[test]
fn the_guard_table_catches_a_switch_that_misses_a_workload() {
    let repo = Repo::examples();
    let helpers = "examples/streamer/templates/_helpers.tpl";
    repo.edit(
        helpers,
        "and (index . 0).Values.antiAffinity",
        r#"and (or (index . 0).Values.antiAffinity (eq (index . 1) "gateway"))"#,
    );
    repo.edit("matrix/streamer-guards.yaml", "snapshots:", "#");
    repo.report("check --no-base --matrix matrix/streamer-guards.yaml").expect(
        1,
        &[],
        &["error expect Deployment/test-gateway"],
    );
}

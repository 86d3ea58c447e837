//! A change cannot open the gate for itself, and no matrix decides for another.

use crate::harness::{DEPLOYMENT, PIN, Repo, VALUES};

const LOOSENS: &str = "this change loosens the gate";

#[test]
fn a_scheduling_change_fails_by_the_baselines_settings() {
    for looser in [
        "fail_on: none",
        "ignore: [pod.nodeSelector]",
        "ignore: [{select: {kind: Deployment}}]",
        "mask: [pod.nodeSelector.pool]",
        "set: {nodeSelector.pool: a}",
    ] {
        let repo = Repo::hello();
        repo.edit(VALUES, "nodeSelector: {}", "nodeSelector: {pool: a}").commit();
        repo.write("chartproof.yaml", format!("chart: chart\n{looser}")).run("check").expect(0, LOOSENS);
        repo.edit(VALUES, "pool: a", "pool: b").run("check").expect(1, "pool: b");
        repo.sh("chartproof accept --reason meant && chartproof check");
        // Once it is merged, it holds.
        repo.commit().edit(VALUES, "pool: b", "pool: c");
        let said = repo.run("check").stdout;
        assert!(said.contains("0 scheduling changes") || said.starts_with("PASS"), "{said}");
        assert!(!said.contains(LOOSENS), "{looser}");
    }
}

#[test]
fn what_finds_a_change_is_not_switched_off_by_that_change() {
    let repo = Repo::hello();
    repo.append(VALUES, "spot: false")
        .write("chartproof.yaml", "chart: chart\ncases: [{name: spot, set: {spot: true}}]");
    repo.commit().append(DEPLOYMENT, &format!("{{{{- if .Values.spot }}}}\n{PIN}\n{{{{- end }}}}"));
    for cases in [
        "[{name: spot, set: {spot: true}, compare: false}]",
        "[{name: spot, set: {spot: true}, skip: true}]",
        "[]",
    ] {
        repo.write("chartproof.yaml", format!("chart: chart\nexplore: false\ncases: {cases}"));
        repo.run("check").expect(1, "nodeName");
    }
    repo.run("check --fail-on none").expect(0, "PASS");
}

#[test]
fn a_lost_wire_is_not_lowered_by_the_change_that_loses_it() {
    let repo = Repo::hello();
    repo.write("chartproof.yaml", "chart: chart\nexplore: false")
        .commit()
        .append("chartproof.yaml", "\nrules: [{lost-wiring: off}]");
    repo.edit(DEPLOYMENT, ".Values.tolerations", ".Values.none").run("check").expect(1, "lost-wiring");
}

#[test]
fn switching_wiring_off_leaves_the_search_on() {
    let repo = Repo::hello();
    repo.write("chartproof.yaml", "chart: chart\nwiring: false").commit();
    repo.edit(DEPLOYMENT, ".Values.tolerations", ".Values.none")
        .report("check")
        .moves(1, &["chart Deployment/test-hello"]);
}

#[test]
fn the_strictest_matrix_grades_what_belongs_to_none() {
    for (first, second) in [("error", "off"), ("off", "error")] {
        let repo = Repo::hello();
        repo.sh("cp -R chart other && cp -R chart third");
        repo.write("matrix/a.yaml", format!("chart: ../chart\nrules: [{{unchecked-chart: {first}}}]"));
        repo.write("matrix/b.yaml", format!("chart: ../other\nrules: [{{unchecked-chart: {second}}}]"))
            .commit();
        repo.edit("third/values.yaml", "Hello", "Hi").run("diff").expect(1, "unchecked-chart");
    }
}

#[test]
fn a_chart_is_not_left_out_by_the_change_that_moves_its_pods() {
    let repo = Repo::hello();
    repo.write("chartproof.yaml", "charts: .\naxes: {a: {b: {}}}").sh("cp -R chart other");
    repo.commit().append(DEPLOYMENT, PIN);
    for matrix in ["axes: {a: {b: {}}}\nskip_cases: {chart: [default]}", "axes: {a: {b: {compare: false}}}"] {
        repo.write("chartproof.yaml", format!("charts: .\n{matrix}")).run("check").expect(1, "nodeName");
    }
}

#[test]
fn a_pull_request_does_not_choose_its_baseline() {
    let repo = Repo::hello();
    repo.sh("git checkout -q -b topic");
    repo.append(DEPLOYMENT, PIN).write("chartproof.yaml", "chart: chart\nbaseline: topic").commit().commit();
    repo.attempt("GITHUB_BASE_REF=main chartproof check").expect(1, "baseline.ref");
}

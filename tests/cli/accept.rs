//! Intended changes.

use crate::harness::{Repo, VALUES};

const FILE: &str = "chart/chartproof.accepted.yaml";

#[test]
fn exactly_the_recorded_change_passes_and_only_once() {
    let repo = Repo::hello();
    repo.edit(VALUES, "nodeSelector: {}", "nodeSelector: {pool: a}");
    let failed = repo.run("check").expect(1, "FAIL: 1 scheduling change");
    repo.sh(&failed
        .stdout
        .lines()
        .find(|line| line.contains("chartproof accept"))
        .unwrap()
        .replace("WHY", "the web pool"));
    insta::assert_snapshot!(
        regex::Regex::new("baseline: .*").unwrap().replace(&repo.read(FILE), "baseline: COMMIT")
    );
    repo.run("check").expect(0, "1 scheduling change (1 accepted)");
    repo.edit(VALUES, "pool: a", "pool: b").run("check").expect(1, "pool: b");

    // The baseline now has the entry, but not its change.
    repo.edit(VALUES, "{pool: b}", "{}").commit().edit(VALUES, "nodeSelector: {}", "nodeSelector: {pool: a}");
    repo.run("check").expect(1, "FAIL: 1 scheduling change");
    repo.run("accept --reason 'the web pool'").expect(0, "recorded 1 change and pruned 1");
    repo.run("check").expect(0, "1 scheduling change (1 accepted)");
    repo.commit().sh(&format!("chartproof accept --reason tidy && test ! -e {FILE}"));
}

#[test]
fn a_change_is_accepted_only_in_the_cases_that_showed_it() {
    let repo = Repo::hello();
    repo.write("chart/ci/other-values.yaml", "replicas: 1").commit().edit(
        VALUES,
        "tolerations: []",
        "tolerations: [{operator: Exists}]",
    );
    repo.sh("chartproof accept --reason why --cell default");
    let report = repo.report("diff");
    assert_eq!(
        (report.status, report.rows("changes", &["accepted", "cells"])),
        (1, vec![r#"true ["default@1.37"]"#.into(), r#"false ["other-values@1.37"]"#.into()])
    );
}

#[test]
fn an_accepted_secret_is_stored_as_a_digest() {
    let repo = Repo::hello();
    repo.data("Secret", "a: b2xk")
        .commit()
        .data("Secret", "a: bmV3")
        .sh("chartproof accept --reason rotated --fail-on any --show-secrets");
    assert!(repo.read(FILE).contains("<secret ") && !repo.read(FILE).contains("bmV3"));
    repo.run("diff --fail-on any").expect(0, "accepted");
    repo.data("Secret", "a: b3RoZXI=").run("diff --fail-on any").expect(1, "Secret/extra");
}

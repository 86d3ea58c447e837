//! Intended changes.

use crate::harness::{DEPLOYMENT, PIN, PROJECT, Repo, VALUES};

const STORED: &str = "cat chart/chartproof.accepted/*";
const GUARD: &str = "{{- with .Values.nodeSelector }}";

/// The pods are pinned by default, and the chart has two switches.
fn pinned() -> Repo {
    let repo = Repo::hello();
    repo.edit(VALUES, "nodeSelector: {}", "nodeSelector: {pool: a}\ndebug: false\nspot: false").commit();
    repo
}

fn drop_pin_if(repo: &Repo, condition: &str) {
    let original = repo.sh(&format!("git show main:{DEPLOYMENT}"));
    let guard = format!("{{{{- with and (not ({condition})) .Values.nodeSelector }}}}");
    repo.write(DEPLOYMENT, original.replace(GUARD, &guard));
}

#[test]
fn exactly_the_recorded_change_passes_and_only_once() {
    let repo = Repo::hello();
    repo.edit(VALUES, "nodeSelector: {}", "nodeSelector: {pool: a}");
    let failed = repo.run("check").expect(1, "FAIL: 1 scheduling change");
    let command = failed.stdout.lines().find(|line| line.contains("chartproof accept")).unwrap();
    assert!(repo.sh(&command.replace("WHY", "The web pool!")).contains("accepted/the-web-pool-"));
    let stored =
        regex::Regex::new("baseline: .*").unwrap().replace(&repo.sh(STORED), "baseline: COMMIT").into_owned();
    insta::assert_snapshot!(stored);
    repo.run("check").expect(0, "1 scheduling change (1 accepted)");
    repo.run("accept --reason again").expect(0, "nothing to accept");
    repo.edit(VALUES, "pool: a", "pool: b").run("check").expect(1, "pool: b");

    // The baseline now has the entry, but not its change.
    repo.edit(VALUES, "{pool: b}", "{}").commit().edit(VALUES, "nodeSelector: {}", "nodeSelector: {pool: a}");
    repo.run("check").expect(1, "FAIL: 1 scheduling change");
    repo.run("accept --reason 'The web pool!'").expect(0, "recorded 1 change");
    repo.run("check").expect(0, "1 scheduling change (1 accepted)");
}

#[test]
fn an_edit_that_widens_or_alters_an_accepted_change_fails_again() {
    let repo = pinned();
    repo.sh("git checkout -q -b topic");
    drop_pin_if(&repo, ".Values.debug");
    repo.sh("chartproof accept --reason debugging");
    repo.commit().edit(DEPLOYMENT, "containerPort: 8080", "containerPort: 8080\n              protocol: TCP");
    repo.run("check").expect(0, "(1 accepted)");
    // No search finds the last one.
    for wider in [
        "true",
        ".Values.spot",
        "or .Values.debug .Values.spot",
        "or .Values.debug (eq (sha1sum .Values.greeting | trunc 6) \"abcdef\")",
    ] {
        drop_pin_if(&repo, wider);
        repo.run("check").expect(1, "loses its node selector");
    }
}

#[test]
fn an_entry_is_bound_to_the_helpers_and_variables_that_decide_the_field() {
    let repo = pinned();
    let helper = |body: &str| {
        repo.write("chart/templates/_a.tpl", format!("{{{{ define \"off\" }}}}{body}{{{{ end }}}}"))
    };
    helper("{{ if .Values.debug }}1{{ end }}");
    repo.edit(
        DEPLOYMENT,
        GUARD,
        "{{- $off := include \"off\" . }}\n      {{- with and (not $off) .Values.nodeSelector }}",
    );
    repo.sh("chartproof accept --reason debugging && chartproof check");
    helper("{{ if or .Values.debug .Values.spot }}1{{ end }}")
        .run("check")
        .expect(1, "loses its node selector");

    // So it is to the defaults that they compare with.
    helper("{{ if or .Values.debug (eq .Values.greeting .Values.rare) }}1{{ end }}")
        .append(VALUES, "rare: a");
    repo.sh("chartproof accept --reason rare && chartproof check");
    repo.edit(VALUES, "rare: a", "rare: b").run("check").expect(1, "loses its node selector");
}

#[test]
fn the_files_of_two_branches_merge() {
    let repo = pinned();
    repo.sh("git checkout -q -b one");
    repo.edit(VALUES, "pool: a", "pool: b").sh("chartproof accept --reason moved");
    repo.commit().sh("git checkout -q -b two main");
    repo.append(DEPLOYMENT, PIN).sh("chartproof accept --reason moved");
    repo.commit().sh("git merge -q --no-edit one");
    repo.run("check").expect(0, "2 scheduling changes (2 accepted)");
}

#[test]
fn over_a_range_what_its_commits_accepted_is_accepted() {
    let repo = pinned();
    repo.sh("git tag release");
    for (from, to, reason) in [("pool: a", "pool: b", "first"), ("pool: b", "pool: c, zone: x", "second")] {
        repo.edit(VALUES, from, to).sh(&format!("chartproof accept --reason {reason}"));
        repo.commit();
    }
    // Neither tidying the files nor tidying the template takes anything back.
    repo.edit(DEPLOYMENT, GUARD, "{{- with $.Values.nodeSelector }}").sh("rm -r chart/chartproof.accepted");
    let report = repo.commit().report("check --base release");
    assert_eq!(
        (report.status, report.rows("changes", &["reason"])),
        (0, vec!["first; second".to_owned(); 2])
    );
    repo.edit(VALUES, "pool: c", "pool: d").run("check --base release").expect(1, "pool: d");
    repo.commit().run("check --base release --head HEAD").expect(1, "pool: d");
}

#[test]
fn an_entry_of_format_1_counts_after_a_later_commit_removed_it() {
    let repo = Repo::hello();
    let stored = format!("{PROJECT}/tests/data/format-1");
    repo.write("chartproof.yaml", repo.sh(&format!("grep -v snapshots '{stored}/chartproof.yaml'"))).commit();
    repo.sh(&format!("git tag release && cp '{stored}/chartproof.accepted.yaml' ."));
    repo.edit(VALUES, "nodeSelector: {}", "nodeSelector: {pool: a}")
        .commit()
        .sh("rm chartproof.accepted.yaml");
    repo.commit().run("check --base release").expect(0, "1 scheduling change (1 accepted)");
}

#[test]
fn a_change_is_accepted_only_in_the_cases_that_showed_it() {
    let repo = Repo::hello();
    repo.write("chart/ci/other-values.yaml", "replicas: 1").commit();
    repo.edit(VALUES, "tolerations: []", "tolerations: [{operator: Exists}]");
    repo.sh("chartproof accept --reason why --cell default");
    let report = repo.report("diff");
    assert_eq!(
        (report.status, report.rows("changes", &["accepted", "cells"])),
        (1, vec![r#"true ["default@1.37"]"#.into(), r#"false ["other-values@1.37"]"#.into()])
    );
}

#[test]
fn an_accepted_secret_is_stored_as_a_digest_unless_a_flag_gives_it() {
    let repo = Repo::hello();
    repo.data("Secret", "a: b2xk").commit().data("Secret", "a: bmV3");
    repo.sh("chartproof accept --reason rotated --fail-on any --show-secrets");
    assert!(repo.sh(STORED).contains("<secret ") && !repo.sh(STORED).contains("bmV3"));
    repo.run("diff --fail-on any").expect(0, "accepted");
    repo.data("Secret", "a: b3RoZXI=").run("diff --fail-on any").expect(1, "Secret/extra");

    repo.data("Secret", "a: {{ toString .Values.pin | b64enc }}").sh("rm -r chart/chartproof.accepted");
    repo.sh("chartproof accept --reason pin --fail-on any --set pin=4711 && chartproof diff --fail-on any --set pin=4711");
    assert!(repo.sh(STORED).contains("<secret>") && !repo.sh(STORED).contains("<secret "));
}

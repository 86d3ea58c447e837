//! The baseline that each CI system's variables name.

use serde_json::json;

use crate::harness::{DEPLOYMENT, PIN, Repo};

/// `main` is two commits past the returned one, and the first of the two pins the pods.
fn ahead() -> (Repo, String) {
    let repo = Repo::hello().with_env("CI", "true").with_env("GITHUB_EVENT_PATH", "../event.json");
    let before = repo.sh("git rev-parse HEAD").trim().to_owned();
    repo.append(DEPLOYMENT, PIN).commit().commit().sh("git update-ref refs/remotes/origin/main HEAD");
    (repo, before)
}

#[test]
fn a_forks_main_a_queue_and_a_push_are_not_compared_with_themselves() {
    let (repo, before) = ahead();
    let fork = json!({"pull_request": {"base": {"sha": before}}});
    let queue = json!({"merge_group": {"base_sha": before, "base_ref": "refs/heads/release"}});
    for (variables, event) in [
        ("GITHUB_BASE_REF=main".to_owned(), fork),
        ("GITHUB_EVENT_NAME=merge_group".into(), queue),
        ("GITHUB_EVENT_NAME=push GITHUB_REF=refs/heads/main".into(), json!({"before": before})),
        (
            format!("CI_MERGE_REQUEST_TARGET_BRANCH_NAME=main CI_MERGE_REQUEST_DIFF_BASE_SHA={before}"),
            json!({}),
        ),
        (format!("CI_PIPELINE_SOURCE=push CI_COMMIT_BRANCH=main CI_COMMIT_BEFORE_SHA={before}"), json!({})),
        (
            format!("BITBUCKET_PR_DESTINATION_BRANCH=main BITBUCKET_PR_DESTINATION_COMMIT={}", &before[..12]),
            json!({}),
        ),
    ] {
        repo.write("../event.json", event.to_string());
        repo.attempt(&format!("{variables} chartproof diff")).expect(1, &format!(" {}", &before[..7]));
    }
}

#[test]
fn a_push_that_names_no_earlier_commit_is_compared_with_its_parent() {
    let (repo, _) = ahead();
    repo.sh("git reset -q --hard HEAD~ && git update-ref refs/remotes/origin/main HEAD");
    let push = |branch: &str| {
        repo.attempt(&format!(
            "CI_PIPELINE_SOURCE=push CI_COMMIT_BRANCH={branch} CI_COMMIT_BEFORE_SHA={} chartproof diff",
            "0".repeat(40)
        ))
    };
    push("main").expect(1, "before its last commit");
    // A new branch that has nothing of its own yet is not to blame for that commit.
    push("feature").expect(0, "the baseline is the head's own commit");
}

#[test]
fn a_target_that_has_moved_on_is_not_taken_as_the_event_had_it() {
    let (repo, before) = ahead();
    repo.commit().write("../event.json", json!({"pull_request": {"base": {"sha": before}}}).to_string());
    repo.attempt("GITHUB_BASE_REF=main chartproof diff").expect(0, "PASS");
}

#[test]
fn in_any_system_a_head_that_is_its_baseline_is_compared_with_what_came_before() {
    let repo = Repo::hello();
    let before = repo.sh("git rev-parse HEAD");
    repo.append(DEPLOYMENT, PIN).commit();
    for variables in [
        "CI=true",
        "CI_PIPELINE_SOURCE=parent_pipeline CI_COMMIT_BRANCH=main",
        "BUILDKITE_SOURCE=trigger_job",
        "BUILD_REASON=BatchedCI",
        "GIT_BRANCH=origin/main",
    ] {
        repo.attempt(&format!("{variables} chartproof diff")).expect(1, "only the last commit was compared");
    }
    repo.run("diff").expect(0, "PASS");
    let known = format!("GIT_BRANCH=origin/main GIT_PREVIOUS_COMMIT={} chartproof diff", before.trim());
    assert!(!repo.commit().attempt(&known).expect(1, "before this push").stdout.contains("only the last"));
}

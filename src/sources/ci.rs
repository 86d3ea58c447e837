//! What a CI system's variables say about the change under test.

use std::path::Path;

use serde_json::Value;

use crate::support::{boolean, read_text};

/// The branch that a pull request is for: GitHub, GitLab, Azure Pipelines, Bitbucket, Buildkite and Jenkins.
const TARGET_BRANCH: [&str; 6] = [
    "GITHUB_BASE_REF",
    "CI_MERGE_REQUEST_TARGET_BRANCH_NAME",
    "SYSTEM_PULLREQUEST_TARGETBRANCH",
    "BITBUCKET_PR_DESTINATION_BRANCH",
    "BUILDKITE_PULL_REQUEST_BASE_BRANCH",
    "CHANGE_TARGET",
];
/// Commits of that branch. In a fork's clone, the branch of that name is the fork's own.
const TARGET_COMMIT: [&str; 3] = [
    "CI_MERGE_REQUEST_TARGET_BRANCH_SHA",
    "CI_MERGE_REQUEST_DIFF_BASE_SHA",
    "BITBUCKET_PR_DESTINATION_COMMIT",
];

/// What a pull request or a merge queue will merge into.
pub struct MergeTarget {
    pub branch: String,
    pub commits: Vec<String>,
}

pub struct Push {
    pub branch: String,
    /// The branch's commit until this push, if the system says.
    pub before: Option<String>,
}

/// Whether a CI system runs us. There, having no baseline must not pass.
pub fn in_ci() -> bool {
    let is_on = |name: &&str| variable(name).is_some_and(|value| boolean(&value).unwrap_or(value != "0"));
    ["CI", "GITHUB_ACTIONS", "GITLAB_CI", "TF_BUILD"].iter().any(is_on)
}

pub fn merge_target() -> Option<MergeTarget> {
    let event = github_event();
    let queued = &event["merge_group"];
    let branch = TARGET_BRANCH.into_iter().find_map(variable).or(text(&queued["base_ref"]))?;
    let of_github = [&queued["base_sha"], &event["pull_request"]["base"]["sha"]].into_iter().filter_map(text);
    Some(MergeTarget {
        branch: short(branch),
        commits: TARGET_COMMIT.into_iter().filter_map(variable).chain(of_github).collect(),
    })
}

pub fn push() -> Option<Push> {
    let is = |name: &str, values: &[&str]| variable(name).is_some_and(|value| values.contains(&&*value));
    let (branch, before) = if is("GITHUB_EVENT_NAME", &["push"]) {
        (variable("GITHUB_REF"), text(&github_event()["before"]))
    } else if is("CI_PIPELINE_SOURCE", &["push"]) {
        (variable("CI_COMMIT_BRANCH"), variable("CI_COMMIT_BEFORE_SHA"))
    } else if is("BUILD_REASON", &["IndividualCI", "BatchedCI"]) {
        (variable("BUILD_SOURCEBRANCH"), None)
    } else if is("BUILDKITE_SOURCE", &["webhook"]) {
        (variable("BUILDKITE_BRANCH"), None)
    } else {
        (variable("BITBUCKET_BRANCH").or(variable("BRANCH_NAME")), variable("GIT_PREVIOUS_COMMIT"))
    };
    // A branch's first push comes after a commit of zeros.
    Some(Push { branch: short(branch?), before: before.filter(|commit| commit.contains(|c| c != '0')) })
}

fn variable(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.is_empty())
}

fn github_event() -> Value {
    let text = variable("GITHUB_EVENT_PATH").and_then(|file| read_text(Path::new(&file)).ok());
    text.and_then(|text| serde_json::from_str(&text).ok()).unwrap_or_default()
}

fn text(value: &Value) -> Option<String> {
    value.as_str().map(str::to_owned)
}

fn short(branch: String) -> String {
    branch.strip_prefix("refs/heads/").map_or(branch.clone(), str::to_owned)
}

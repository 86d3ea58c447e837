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

/// The commit before a push: GitLab, Drone, Woodpecker and Jenkins. GitHub has it in its event.
const BEFORE_PUSH: [&str; 5] = [
    "CI_COMMIT_BEFORE_SHA",
    "DRONE_COMMIT_BEFORE",
    "CI_PREV_COMMIT_SHA",
    "GIT_PREVIOUS_SUCCESSFUL_COMMIT",
    "GIT_PREVIOUS_COMMIT",
];

/// Most systems set `CI`. The others are for those that do not, or not in a container that they start.
#[rustfmt::skip]
const SIGNS_OF_CI: [&str; 16] = [
    "CI", "GITHUB_ACTIONS", "GITHUB_EVENT_NAME", "GITLAB_CI", "CI_PIPELINE_SOURCE", "TF_BUILD", "BUILD_REASON",
    "BUILDKITE_SOURCE", "BITBUCKET_BRANCH", "JENKINS_URL", "GIT_BRANCH", "BRANCH_NAME", "TEAMCITY_VERSION",
    "CODEBUILD_BUILD_ID", "GO_PIPELINE_NAME", "bamboo_buildKey",
];

/// What a pull request or a merge queue will merge into.
pub struct MergeTarget {
    pub branch: String,
    pub commits: Vec<String>,
}

/// What the system says about the push that it builds.
pub struct Push {
    /// The branch's commit until this push.
    pub before: Option<String>,
    /// The branch, if this push makes it.
    pub new_branch: Option<String>,
}

/// Whether a CI system runs us. There, having no baseline must not pass.
pub fn in_ci() -> bool {
    let is_on = |name: &&str| variable(name).is_some_and(|value| boolean(&value).unwrap_or(value != "0"));
    SIGNS_OF_CI.iter().any(is_on)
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

pub fn push() -> Push {
    let before = text(&github_event()["before"]).or(BEFORE_PUSH.into_iter().find_map(variable));
    // A branch's first push comes after a commit of zeros, and so does a pipeline that no push started.
    let is_zeros = before.as_ref().is_some_and(|commit| commit.chars().all(|c| c == '0'));
    let branch = ["GITHUB_REF", "CI_COMMIT_BRANCH"].into_iter().find_map(variable).map(short);
    Push { before: before.filter(|_| !is_zeros), new_branch: branch.filter(|_| is_zeros) }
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

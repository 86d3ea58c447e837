//! The report's parts. Fields may be added, but a saved report must always open.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Change, Class, Coverage, Finding, Proof, ProofVerdict};
use crate::support::without_flag;

/// The version of the JSON format.
pub const SCHEMA: u32 = 1;

/// The result of a chartproof run.
#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Report {
    /// The version of this format.
    pub schema: u32,
    pub verdict: Verdict,
    /// The subcommand that made it.
    pub command: String,
    /// Why the run proves nothing. When this is not empty the exit status is 2.
    pub incomplete: Vec<String>,
    pub summary: Summary,
    pub changes: Vec<Change>,
    pub findings: Vec<Finding>,
    /// One for each workload, and for anything else that could not be proved.
    #[serde(default)]
    pub proofs: Vec<Proof>,
    pub wiring: Vec<Wire>,
    pub placements: Vec<Placement>,
    /// Fields left out of the comparison, and why.
    pub masked: Vec<Masked>,
    /// What the proof does not cover.
    pub not_covered: Vec<Gap>,
    /// Line diffs, from `diff --raw`.
    pub raw: Vec<TextDiff>,
    pub charts: Vec<ChartRecord>,
    pub cells: Vec<CellRecord>,
    /// The version of each program that ran, and under `validator` the one that validated.
    pub tools: BTreeMap<String, String>,
    /// The subject line of each commit that `--blame` names.
    #[serde(default, skip_serializing_if = "BTreeMap::is_empty")]
    pub commits: BTreeMap<String, String>,
    /// Set when this is one part of a run.
    pub shard: Option<Shard>,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Verdict {
    Pass,
    #[default]
    Fail,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize, JsonSchema)]
pub struct Summary {
    pub cells: usize,
    /// Cells compared with the baseline.
    pub compared: usize,
    /// Times that helm ran to render or lint. It depends on the cache.
    pub helm_runs: usize,
    pub changes: usize,
    pub scheduling_changes: usize,
    pub errors: usize,
    pub warnings: usize,
    /// Resources checked against a schema, counted cell by cell.
    pub validated: usize,
    pub not_validated: usize,
    /// Changed template lines that can print or decide something; a replaced line counts once.
    #[serde(default)]
    pub changed_lines: usize,
    /// How many of those ran.
    #[serde(default)]
    pub exercised_lines: usize,
    /// The worst verdict in `proofs`. Absent where no proof was tried.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub proof: Option<ProofVerdict>,
    /// Whether the whole output is proved to be the same for all values, version labels aside.
    #[serde(default)]
    pub identical: bool,
}

/// A chart, kustomization, set of manifests or release that the run looked at.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChartRecord {
    /// Unique within the report.
    pub name: String,
    pub path: String,
    pub matrix: Option<String>,
    /// A file of it, from the repository's root, for findings that have no template.
    pub file: String,
    pub head: Option<Revision>,
    pub base: Option<Revision>,
    pub baseline: BaselineState,
    pub fail_on: Vec<Class>,
    /// Whether findings that the baseline has too are let through.
    pub new_only: bool,
    /// The arguments that repeat the run for this chart, after the subcommand.
    pub arguments: String,
    /// For a release of Flux, Argo CD or helmfile: the source that leads to it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub deployed_by: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub head_chart: Option<ChartVersion>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub base_chart: Option<ChartVersion>,
    /// The name of the release that it is rendered as.
    #[serde(default)]
    pub release: String,
    /// The library that it is checked for, whose versions `head_chart` and `base_chart` then are.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub library: Option<String>,
    /// Where its repository's files are on the web: a commit and a path follow this.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub files_url: Option<String>,
    /// How its default values differ from the baseline's.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub defaults: Vec<DefaultChange>,
    /// Set if the chart's render changed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub bump: Option<VersionBump>,
    /// The command that records its failing changes as intended, if any can be.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub accept: Option<String>,
    /// Set by coverage.
    pub coverage: Option<Coverage>,
    /// Set by wiring: everything that runs pods, whether or not a value reaches it.
    pub workloads: Vec<Workload>,
    /// Changed template lines that can print or decide something; a replaced line counts once.
    #[serde(default)]
    pub changed_lines: usize,
    /// How many of those ran.
    #[serde(default)]
    pub exercised_lines: usize,
    /// Whether its whole output is proved to be the same, version labels aside. Absent unless a proof for all values was tried.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub identical: Option<bool>,
}

impl ChartRecord {
    /// The head's commit, unless the working tree differs from it.
    pub fn committed_head(&self) -> Option<&String> {
        self.head.as_ref().filter(|head| head.name != Revision::WORKING_TREE)?.commit.as_ref()
    }

    /// Its arguments for a command that writes to the working tree.
    pub fn arguments_to_write(&self) -> String {
        without_flag(&without_flag(&self.arguments, "--head"), "--only-release")
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct DefaultChange {
    pub value: String,
    pub op: super::Op,
    pub before: serde_json::Value,
    pub after: serde_json::Value,
}

/// The chart that one side renders.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct ChartVersion {
    pub name: String,
    pub version: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub app_version: String,
    /// The range that was resolved to that version.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub range: Option<String>,
    /// Where it is published.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub repository: Option<String>,
    /// Of its archive.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub sha256: Option<String>,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Revision {
    /// The ref as it was named, `working tree`, or the path given to `--from`.
    #[serde(rename = "ref")]
    pub name: String,
    pub commit: Option<String>,
}

impl Revision {
    pub const WORKING_TREE: &str = "working tree";
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum BaselineState {
    /// No comparison was asked for.
    #[default]
    Off,
    NoRepository,
    /// The baseline does not have this chart.
    NewChart,
    Present,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct CellRecord {
    pub chart: String,
    pub id: String,
    /// The case with its axis options.
    pub case: String,
    pub kube_version: String,
    /// Its place in the run, which orders cells when shards are merged.
    pub position: usize,
    pub comparison: Comparison,
    pub resources: usize,
    pub validated: usize,
    pub not_validated: usize,
    /// The plain command that renders it.
    pub command: String,
}

/// Whether a cell was compared with the baseline, or why not.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Comparison {
    Compared,
    #[default]
    NoBaseline,
    /// The matrix says `compare: false`, or a file that was only taken for values does not render.
    Excluded,
    /// The matrix says that helm must refuse it.
    MustFail,
    NewCase,
    BaselineFails,
    HeadFails,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Masked {
    pub chart: String,
    pub resource: String,
    pub path: String,
    /// `random`, or `matrix` for its `mask` and `ignore`.
    pub reason: String,
}

/// Something that was not checked.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Gap {
    pub chart: String,
    pub message: String,
    /// The templates, kinds or files that it concerns.
    pub subjects: Vec<String>,
}

impl Gap {
    /// With this one the run is incomplete.
    pub const UNLOADED: &str = "it could not be loaded";
    pub const LOOKUP: &str = "what these templates do when `lookup` finds something in a cluster";
    pub const OWN_COMMIT: &str =
        "the baseline is the head's own commit, so only edits that are not committed were compared";
    pub const LAST_COMMIT: &str =
        "only the last commit was compared, since the CI system does not say where the push began";
    pub const NOT_DEPLOYED: &str = "changed manifests that nothing here deploys";
    pub const LOOSENED: &str = "this change loosens the gate, which holds it to the baseline's settings all the same; \
        later changes get the new ones";

    /// A brief report only counts most gaps. These it prints, since with them a pass means less than it seems to.
    pub fn is_always_shown(&self) -> bool {
        [Self::OWN_COMMIT, Self::LAST_COMMIT, Self::NOT_DEPLOYED, Self::LOOSENED]
            .contains(&self.message.as_str())
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct TextDiff {
    pub chart: String,
    /// Unified diff lines.
    pub diff: String,
    pub cells: Vec<String>,
}

/// Where a chart value lands.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Wire {
    pub chart: String,
    pub value: String,
    pub field: String,
    pub templates: Vec<String>,
    pub resources: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Workload {
    pub resource: String,
    pub template: String,
}

/// Whether a workload's pods can be placed on a cluster.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Placement {
    pub chart: String,
    pub resource: String,
    pub cluster: String,
    /// Whether all its replicas are placed; null where that cannot be decided.
    pub fits: Option<bool>,
    /// The nodes that would take one such pod on the empty cluster.
    pub eligible_nodes: Vec<String>,
    /// The pools that those nodes belong to.
    pub eligible_pools: Vec<String>,
    pub reason: String,
    pub cells: Vec<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Shard {
    /// From 1.
    pub index: usize,
    pub count: usize,
    /// The same in all shards of one run.
    pub plan: String,
}

/// Which part of a version rises.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Bump {
    None,
    Patch,
    Minor,
    Major,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct VersionBump {
    pub made: Bump,
    /// Below 1.0.0, a minor bump stands for a major one and a patch for a minor one.
    pub needed: Bump,
    /// The gravest thing that changed.
    pub because: String,
    /// All that asks for a bump of that size.
    #[serde(default)]
    pub reasons: Vec<String>,
}

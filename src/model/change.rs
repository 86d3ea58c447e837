//! A difference between the baseline and the head.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::manifest::FieldPath;

/// What a change affects, gravest first.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Class {
    /// Where pods can run.
    Scheduling,
    /// A workload was added or removed.
    Workload,
    /// Replicas, requests and limits, host ports, disruption budgets.
    Capacity,
    /// Everything else.
    #[default]
    Other,
    /// Only the chart's version moved, in a label or annotation.
    Version,
}

impl Class {
    pub const ALL: [Self; 5] = [Self::Scheduling, Self::Workload, Self::Capacity, Self::Other, Self::Version];
}

/// What happened to a field or a resource.
#[derive(
    Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema,
)]
#[serde(rename_all = "lowercase")]
pub enum Op {
    Added,
    Removed,
    #[default]
    Modified,
    Renamed,
}

/// The line that printed something.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
pub struct SourceLine {
    /// From the repository's root.
    pub file: String,
    pub line: usize,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct TemplateLine {
    pub line: usize,
    pub text: String,
    /// Whether it runs under the witness.
    pub reached: bool,
}

/// What a witness has for a value that can be any word.
pub const MADE_UP_WORD: &str = "other";

/// What to add to a cell to see something that no cell shows.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Witness {
    /// As a values file has them.
    pub values: Value,
    /// In place of the cell's own.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub kube_version: Option<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub api_versions: Vec<String>,
    /// The release's name and namespace, in place of the matrix's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub release: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub namespace: Option<String>,
}

/// One difference, with every cell that shows it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Change {
    /// The `name` of an entry in `charts`.
    pub chart: String,
    /// `Kind/name`; the head's name where it was renamed.
    pub resource: String,
    pub namespace: String,
    pub template: String,
    /// Empty when the whole resource was added or removed.
    pub path: String,
    pub op: Op,
    pub class: Class,
    /// The change in plain words.
    pub summary: String,
    pub before: Value,
    pub after: Value,
    /// Whether its class is one that fails the run.
    pub gated: bool,
    /// Whether `accept` recorded it as intended.
    pub accepted: bool,
    /// Why it was accepted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// Whether only `helm upgrade` shows it.
    pub upgrade: bool,
    /// What it means for where the pods can run.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub consequences: Vec<String>,
    /// The template's path in the repository.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// The line that printed it, which may be a helper's; the baseline's, for a removal.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<SourceLine>,
    /// Set if no cell shows it as it is: what to add to the one in `cells`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub witness: Option<Witness>,
    /// With a witness: the lines around `source`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub excerpt: Vec<TemplateLine>,
    /// With `--blame`: the first commit after the baseline that shows it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    pub cells: Vec<String>,
}

impl Change {
    pub fn kind(&self) -> &str {
        self.resource.split('/').next().unwrap_or_default()
    }

    pub fn field(&self) -> FieldPath {
        self.path.parse().unwrap_or_default()
    }

    pub fn fails(&self) -> bool {
        self.gated && !self.accepted
    }
}

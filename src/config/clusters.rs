//! The parts of a matrix file that describe clusters and policies.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::shorthand::List;
use crate::manifest::{Select, null_as_default};

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct ClusterSection {
    /// Groups of like nodes.
    pub pools: List<Pool>,
    /// Files of Node documents, such as `kubectl get nodes -o yaml` prints.
    pub nodes: List<String>,
    /// Where pods may and may not land.
    pub rules: List<PlacementRule>,
}

#[derive(Clone, Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Pool {
    pub name: String,
    /// How many nodes; 1 by default.
    pub count: Option<u32>,
    /// Besides the hostname, `linux` and `amd64`.
    #[serde(default)]
    #[schemars(with = "BTreeMap<String, Value>")]
    pub labels: BTreeMap<String, String>,
    /// Maps of `key`, `value` and `effect`, or `key=value:Effect`.
    #[serde(default)]
    pub taints: List<Value>,
    /// The nodes take these in turn.
    #[serde(default)]
    pub zones: List<String>,
    /// Allocatable on each node; enough by default.
    pub cpu: Option<Value>,
    /// Allocatable on each node; enough by default.
    pub memory: Option<Value>,
    /// 110 by default.
    pub pods: Option<Value>,
    /// Other resources, such as `nvidia.com/gpu`.
    #[serde(default, alias = "allocatable")]
    pub resources: BTreeMap<String, Value>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct PlacementRule {
    /// The workloads and sample pods; all by default.
    #[serde(deserialize_with = "null_as_default")]
    pub select: Select,
    /// No pod may be able to land on a node with all these labels.
    #[schemars(with = "BTreeMap<String, Value>")]
    pub never_on: BTreeMap<String, String>,
    /// Pods may be able to land only on nodes with all these labels.
    #[schemars(with = "BTreeMap<String, Value>")]
    pub only_on: BTreeMap<String, String>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct PoliciesSection {
    /// Kyverno policies, besides those in the render.
    pub files: List<String>,
    /// Pods that something else creates at run time.
    pub pods: List<String>,
}

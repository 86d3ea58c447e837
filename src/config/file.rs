//! The matrix file as it is written. Its doc comments become the published JSON Schema.

use indexmap::IndexMap;
use regex::Regex;
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::clusters::{ClusterSection, PoliciesSection};
use super::flags::FailOn;
use super::shorthand::{Checked, FromWord, List, Short, yes_or_no};
use super::values::Set;
use crate::manifest::{FieldPath, KubeVersion, SETTABLE_FIELDS, Select};
use crate::model::{Rule, Severity};
use crate::support::{Pattern, boolean};

/// A chartproof matrix. Paths are relative to this file.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct MatrixFile {
    /// The chart's folder.
    pub chart: Option<String>,
    /// In place of `chart`: folders, each of whose charts gets this matrix and its own `ci/*-values.yaml`.
    pub charts: List<String>,
    /// With `charts`: those to leave out, by globs of their paths or of their folders' names.
    pub exclude: List<Checked<Pattern>>,
    /// With `charts`: the cases to skip, by the path of their chart.
    #[schemars(with = "Option<IndexMap<String, List<String>>>")]
    pub skip_cases: Option<IndexMap<Checked<Pattern>, List<String>>>,
    /// The URL of each repository that a dependency names as `@NAME` or `alias:NAME`.
    pub repositories: Option<IndexMap<String, String>>,
    /// A kustomization's folder, in place of a chart.
    pub kustomize: Option<String>,
    /// Manifest files, folders or globs, in place of a chart.
    pub manifests: List<String>,
    /// A helmfile, or a folder of them, in place of a chart.
    pub helmfile: Option<String>,
    /// The helmfile's environments; by default all that it declares.
    pub environments: List<String>,
    /// Whether to render the Flux and Argo CD releases in the output; by default, unless the source is a chart.
    /// With no source, `true` checks all that is deployed from this file's folder.
    #[serde(deserialize_with = "yes_or_no")]
    pub releases: Option<bool>,
    /// Flux's `postBuild` variables that the repository lacks, or has only encrypted.
    pub variables: Option<IndexMap<String, Value>>,
    /// The release's name; `test` by default.
    pub release: Option<String>,
    /// The release's namespace; `default` by default.
    pub namespace: Option<String>,
    /// Kubernetes versions, or ranges such as `1.25..1.36`.
    pub kube_versions: List<Checked<Vec<KubeVersion>>>,
    /// APIs that the cluster serves, besides the built-in ones.
    pub api_versions: List<String>,
    /// Dependencies to render without.
    pub omit_dependencies: List<String>,
    /// Values files that come first in every case.
    pub values: List<String>,
    /// Values that come first in every case.
    pub set: Option<Set>,
    /// Sets of values to render. There is always a `default` case unless it is skipped.
    pub cases: List<Short<Case>>,
    /// Each axis multiplies the cases by its options.
    pub axes: Option<IndexMap<String, IndexMap<String, Option<AxisOption>>>>,
    /// What to compare with: a map, or just the ref.
    pub baseline: Option<Short<BaselineSection>>,
    /// The classes of change that fail the run; `scheduling` by default.
    pub fail_on: Option<List<Checked<FailOn>>>,
    /// Whether to compare `--is-upgrade` renders: `auto`, where templates can tell, or `false`.
    pub upgrade: Option<Checked<Switch>>,
    /// Which cases `helm lint` runs with: `first`, `all` or `false`.
    pub lint: Option<Checked<Lint>>,
    /// CustomResourceDefinitions to validate against: files, folders or globs.
    pub crds: List<String>,
    /// More schemas: folders or URLs, in kubeconform's template syntax.
    pub schema_locations: List<String>,
    /// Values to replace before comparing: paths, or maps.
    pub mask: List<Short<NoiseEntry>>,
    /// Fields or resources to leave out of comparisons: paths, or maps.
    pub ignore: List<Short<NoiseEntry>>,
    /// Severities: a map from rule to severity, or a list of `rule`, `resource` and `severity`.
    pub rules: List<RuleEntry>,
    /// The folder of this matrix's snapshots. Without it there are none.
    pub snapshots: Option<String>,
    /// Claims about the renders.
    pub expect: List<Expectation>,
    /// A helm post-renderer, and its arguments. It runs only with `--allow-programs`.
    pub post_renderer: List<String>,
    /// What scheduling values must reach; `false` turns probing off.
    pub wiring: Option<Short<WiringSection>>,
    /// Whether to look for values under which the change does more than in the cells.
    pub explore: Option<Checked<Switch>>,
    /// Makes `check` look at coverage.
    pub coverage: Option<CoverageSection>,
    /// Clusters to place the pods on, by name.
    pub clusters: Option<IndexMap<String, ClusterSection>>,
    /// Runs Kyverno over the pods before they are placed.
    pub policies: Option<PoliciesSection>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct WiringSection {
    #[serde(skip)]
    pub is_off: bool,
    /// Fields that some value must set on every workload, such as `affinity.nodeAffinity`.
    pub require: List<Checked<Field>>,
    /// Values, each with globs of the templates that it must reach, and no other.
    #[schemars(with = "IndexMap<String, List<String>>")]
    pub values: IndexMap<Checked<FieldPath>, List<Checked<Pattern>>>,
    /// For values in a chart's own format, by a glob of their paths: a sample with `$marker` in it.
    #[schemars(with = "IndexMap<String, Value>")]
    pub shapes: IndexMap<Checked<Pattern>, Value>,
}

impl FromWord for WiringSection {
    fn from_word(word: &str) -> Result<Self, String> {
        Ok(Self { is_off: !Switch::from_word(word)?.0, ..Self::default() })
    }
}

/// A field as `wiring.require` names it.
#[derive(Clone, Debug)]
pub struct Field(pub &'static str);

impl FromWord for Field {
    fn from_word(word: &str) -> Result<Self, String> {
        let known = SETTABLE_FIELDS
            .into_iter()
            .find(|field| *field == word || field.strip_prefix("affinity.") == Some(word));
        known.map(Self).ok_or_else(|| format!("`{word}` is none of {}", SETTABLE_FIELDS.join(", ")))
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct CoverageSection {
    /// The least percentage of templates that some cell must render.
    pub templates: Option<f64>,
    /// The same for the template lines that can print or decide something.
    pub lines: Option<f64>,
    /// The same for the two ways of each `if`, `with` and `range`.
    pub branches: Option<f64>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Expectation {
    pub name: Option<String>,
    /// Globs over cell ids or case names; every cell by default.
    pub cells: List<Checked<Pattern>>,
    /// The resources; every workload by default.
    pub select: Option<Select>,
    /// Paths that each resource must have; `pod.` is the pod spec of any kind.
    pub has: List<Checked<FieldPath>>,
    /// Paths that no resource may have.
    pub lacks: List<Checked<FieldPath>>,
    /// Paths with the values that they must have.
    #[schemars(with = "Option<IndexMap<String, Value>>")]
    pub equals: Option<IndexMap<Checked<FieldPath>, Value>>,
    /// How many resources the selector must match in each cell.
    pub count: Option<usize>,
}

impl Expectation {
    pub fn paths(&self) -> impl Iterator<Item = &FieldPath> {
        let listed = self.has.iter().chain(self.lacks.iter());
        listed.chain(self.equals.iter().flat_map(IndexMap::keys)).map(|path| &path.0)
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Case {
    pub name: Option<String>,
    /// A glob of values files: one case for each, named after it and applied last.
    pub each: List<String>,
    pub values: List<String>,
    pub set: Option<Set>,
    /// Replaces the matrix's versions for this case.
    pub kube_versions: List<Checked<Vec<KubeVersion>>>,
    /// The axes that multiply this case; all of them by default.
    pub axes: Option<List<String>>,
    /// Helm must refuse this case, with a message that matches this regular expression.
    pub fails: Option<Checked<Regex>>,
    /// `false` validates the case without comparing it with the baseline.
    #[serde(deserialize_with = "yes_or_no")]
    pub compare: Option<bool>,
    #[serde(deserialize_with = "yes_or_no")]
    pub skip: bool,
}

impl FromWord for Case {
    fn from_word(word: &str) -> Result<Self, String> {
        match word {
            "default" => Ok(Self { name: Some(word.to_owned()), ..Self::default() }),
            _ => Err(format!("a case is a map; write `name: {word}` with its values, or `each: {word}`")),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct AxisOption {
    pub values: List<String>,
    pub set: Option<Set>,
    /// Helm must refuse this option, with a message that matches this regular expression.
    pub fails: Option<Checked<Regex>>,
    /// `false` validates the option without comparing it with the baseline.
    #[serde(deserialize_with = "yes_or_no")]
    pub compare: Option<bool>,
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct BaselineSection {
    /// The branch whose merge base with the head is the baseline.
    #[serde(rename = "ref")]
    pub reference: Option<String>,
    pub values: BaselineValues,
    /// Do not fail on findings that the baseline has too.
    #[serde(deserialize_with = "yes_or_no")]
    pub new_only: bool,
}

impl FromWord for BaselineSection {
    fn from_word(word: &str) -> Result<Self, String> {
        match word {
            "true" | "false" => {
                Err("`baseline` is a ref or a map; --no-base switches the comparison off".into())
            }
            _ => Ok(Self { reference: Some(word.to_owned()), ..Self::default() }),
        }
    }
}

/// Whose values files the comparison uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum BaselineValues {
    /// The baseline's, on both sides: what existing users will get.
    #[default]
    Baseline,
    /// Each side's own.
    Own,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Switch(pub bool);

impl FromWord for Switch {
    fn from_word(word: &str) -> Result<Self, String> {
        boolean(word)
            .or((word == "auto").then_some(true))
            .map(Self)
            .ok_or_else(|| format!("`{word}` is neither auto nor false"))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Lint {
    #[default]
    First,
    All,
    Off,
}

impl FromWord for Lint {
    fn from_word(word: &str) -> Result<Self, String> {
        match (word, boolean(word)) {
            ("first" | "auto", _) | (_, Some(true)) => Ok(Self::First),
            ("all", _) => Ok(Self::All),
            ("none", _) | (_, Some(false)) => Ok(Self::Off),
            _ => Err(format!("`{word}` is none of first, all and false")),
        }
    }
}

#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct NoiseEntry {
    /// The resources; all by default.
    pub select: Option<Select>,
    /// The fields; `pod.` is the pod spec of any kind.
    #[serde(alias = "paths")]
    pub path: List<Checked<FieldPath>>,
    /// For `mask`: replace only the text that matches this regular expression.
    #[serde(alias = "regex")]
    pub pattern: Option<Checked<Regex>>,
}

impl FromWord for NoiseEntry {
    fn from_word(word: &str) -> Result<Self, String> {
        Ok(Self { path: List(vec![Checked(word.parse()?)]), ..Self::default() })
    }
}

/// Either `rule`, `resource` and `severity`, or rules with their severities.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(default)]
pub struct RuleEntry {
    pub rule: Option<Rule>,
    /// A glob over `Kind/name`.
    pub resource: Option<Checked<Pattern>>,
    pub severity: Option<Level>,
    #[serde(flatten)]
    pub by_rule: IndexMap<String, Value>,
}

/// A severity, or `off` to drop the finding.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Level {
    Error,
    #[serde(alias = "warn")]
    Warning,
    Note,
    #[serde(alias = "ignore", alias = "Off", alias = "OFF")]
    Off,
}

impl Level {
    pub fn severity(self) -> Option<Severity> {
        match self {
            Self::Error => Some(Severity::Error),
            Self::Warning => Some(Severity::Warning),
            Self::Note => Some(Severity::Note),
            Self::Off => None,
        }
    }
}

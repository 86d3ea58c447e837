//! Something wrong with a chart, or worth knowing about it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Change, SourceLine, TemplateLine, Witness};
use crate::manifest::Resource;

/// The kind of a finding. `docs/rules.md` explains each.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Rule {
    Render,
    Lint,
    Schema,
    MissingSchema,
    DeprecatedApi,
    DuplicateKey,
    DuplicateResource,
    Admission,
    IdleSelector,
    Immutable,
    Unstable,
    Snapshot,
    Expect,
    LostWiring,
    NewWiring,
    UnreachedWorkload,
    DeadValue,
    CrossedValue,
    RefusedMarker,
    UncoveredTemplate,
    UnexercisedValue,
    Unschedulable,
    NeedsMoreNodes,
    StuckRollout,
    Placement,
    Policy,
    NewChart,
    NewCase,
    DeletedCase,
    UnexercisedChange,
    NotCompared,
    UncheckedChart,
    DeletedChart,
    DataLoss,
    Ownership,
    BrokenReference,
    BlockedDrain,
    RotatedSecret,
    ReuseValues,
    NotApplied,
    IgnoredValue,
    UnrenderedRelease,
}

impl Rule {
    /// Whether it says what an upgrade from the baseline will do, and nothing of the head alone.
    fn compares(self) -> bool {
        use Rule::*;
        matches!(
            self,
            Immutable
                | LostWiring
                | NeedsMoreNodes
                | DataLoss
                | Ownership
                | BrokenReference
                | BlockedDrain
                | RotatedSecret
                | ReuseValues
                | NotApplied
                | IgnoredValue
                | UnrenderedRelease
        )
    }
}

/// Only an error fails a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
    Note,
}

/// What those who already run a chart will find refused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Refused {
    /// The baseline's values files.
    OldValues,
    Upgrade,
}

impl Refused {
    /// How the finding's message begins.
    pub fn lead(self) -> &'static str {
        match self {
            Self::OldValues => "the head fails to render with the baseline's values files: ",
            Self::Upgrade => "an upgrade fails to render: ",
        }
    }
}

/// One finding, with every cell that shows it.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Finding {
    /// The `name` of an entry in `charts`.
    pub chart: String,
    pub rule: Rule,
    pub severity: Severity,
    /// `Kind/name`; empty when the finding is not about one resource.
    pub resource: String,
    pub template: String,
    pub path: String,
    pub message: String,
    /// Whether the baseline has it too.
    pub preexisting: bool,
    /// Whether `accept` recorded it as intended.
    pub accepted: bool,
    /// Why it was accepted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    /// The chart value that a wiring or `ignored-value` finding is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<String>,
    /// The scheduling field that a wiring finding is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// The cluster that a placement finding is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    /// What is refused, although a new install of the head with its own values is not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refuses: Option<Refused>,
    /// How the render differs from its snapshot, or what an upgrade may not change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    /// The template's path in the repository.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    /// The line that printed it, which may be a helper's.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<SourceLine>,
    /// Set if no cell shows it as it is: what to add to the one in `cells`.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub witness: Option<Witness>,
    /// With a witness: the lines around `source`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub excerpt: Vec<TemplateLine>,
    /// How many pods it leaves without a node, and how many it leaves with one.
    #[serde(skip)]
    pub pods: (usize, usize),
    /// For a release that did not render: a digest of what both its sides are made from.
    #[serde(skip)]
    pub inputs: Option<String>,
    pub cells: Vec<String>,
}

impl Finding {
    pub fn new(rule: Rule, severity: Severity, message: impl Into<String>) -> Self {
        Self {
            chart: String::new(),
            rule,
            severity,
            resource: String::new(),
            template: String::new(),
            path: String::new(),
            message: message.into(),
            preexisting: false,
            accepted: false,
            reason: None,
            excerpt: Vec::new(),
            value: None,
            field: None,
            cluster: None,
            refuses: None,
            changes: Vec::new(),
            file: None,
            line: None,
            source: None,
            witness: None,
            pods: (0, 0),
            inputs: None,
            cells: Vec::new(),
        }
    }

    pub fn error(rule: Rule, message: impl Into<String>) -> Self {
        Self::new(rule, Severity::Error, message)
    }

    pub fn warning(rule: Rule, message: impl Into<String>) -> Self {
        Self::new(rule, Severity::Warning, message)
    }

    pub fn note(rule: Rule, message: impl Into<String>) -> Self {
        Self::new(rule, Severity::Note, message)
    }

    pub fn about(self, resource: &Resource) -> Self {
        Self { resource: resource.label(), ..self.in_template(&resource.template) }
    }

    pub fn in_template(self, template: &str) -> Self {
        Self { template: template.to_owned(), ..self }
    }

    pub fn at(self, path: impl ToString) -> Self {
        Self { path: path.to_string(), ..self }
    }

    /// What a message calls an uncovered template that makes pods. Those are listed first.
    pub const POD_TEMPLATE: &str = "pod template";

    /// Whether it is an error that compares the two sides, which an author may intend.
    pub fn is_acceptable(&self) -> bool {
        self.severity == Severity::Error
            && (self.refuses.is_some() || self.witness.is_some() || self.rule.compares())
    }

    /// Whether it is a `lost-wiring` finding with the same cause as a change at that path.
    pub fn is_lost_wire_of(&self, resource: &str, path: &str) -> bool {
        let field = self.field.as_ref().and_then(|field| field.split('.').next());
        self.rule == Rule::LostWiring
            && self.resource == resource
            && field.is_some_and(|field| path.contains(field))
    }

    /// Whether this is the baseline's finding, and no worse. Lines and list positions may have moved.
    pub fn recurs_as(&self, other: &Self) -> bool {
        let without_numbers = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
        let is_worse =
            self.severity < other.severity || self.pods.0 > other.pods.0 || self.pods.1 < other.pods.1;
        let same_message = match self.rule {
            Rule::DuplicateKey | Rule::Unschedulable | Rule::StuckRollout => true,
            Rule::Render | Rule::Lint => without_numbers(&self.message) == without_numbers(&other.message),
            _ => self.message == other.message,
        };
        (self.rule, &self.resource, &self.value, &self.field, &self.cluster)
            == (other.rule, &other.resource, &other.value, &other.field, &other.cluster)
            && same_message
            && !is_worse
            && without_numbers(&self.path) == without_numbers(&other.path)
    }
}

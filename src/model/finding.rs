//! Something wrong with a chart, or worth knowing about it.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::record::Circumstance;
use super::{Change, Expressions, Rule, Severity, SourceLine, TemplateLine, Witness};
use crate::manifest::Resource;
use crate::support::some_of;

/// What a finding is about, where its rule does not say.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Detail {
    /// The ignored value had an effect on the baseline.
    HadEffect,
    /// The uncovered template makes pods.
    MakesPods,
    /// It shows only under a value that the baseline does not have.
    NewValue,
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

#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Renamed {
    pub from: String,
    pub to: String,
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
    /// For `ignored-value`: the chart or subchart that has stopped reading it, if others still do.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub only_in: Option<String>,
    /// For `ignored-value`: the value that now has its effect.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub new_name: Option<Renamed>,
    /// For `ignored-value`: the head's values file, or the case, that still sets it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub set_by: Option<String>,
    /// The scheduling field that a wiring finding is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub field: Option<String>,
    /// The cluster that a placement finding is about.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub cluster: Option<String>,
    /// What is refused, although a new install of the head with its own values is not.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub refuses: Option<Refused>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub detail: Option<Detail>,
    /// For `missing-schema`: each API and kind that has none.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kinds: Vec<String>,
    /// Set if another entry has the same cause: that entry's resource or value. This one is then a note, which only JSON has.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub said_by: Option<String>,
    /// How the render differs from its snapshot, or what an upgrade may not change.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub changes: Vec<Change>,
    /// For `unproved`: the part that differs.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expressions: Option<Expressions>,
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
    /// With `--blame`: the first commit after the baseline that shows it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub commit: Option<String>,
    /// What tells it from other findings of its rule in the same place: a tool's own words, or the names
    /// of what is missing. The message is only for people.
    #[serde(skip)]
    pub cause: String,
    /// Empty once it is graded.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    #[schemars(skip)]
    pub circumstances: Vec<Circumstance>,
    /// How many pods it leaves without a node, and how many it leaves with one.
    #[serde(skip)]
    pub pods: (usize, usize),
    /// For a release that did not render: a digest of what both its sides are made from.
    #[serde(skip)]
    pub inputs: Option<String>,
    pub cells: Vec<String>,
}

impl Finding {
    pub fn new(rule: Rule, message: impl Into<String>) -> Self {
        Self {
            chart: String::new(),
            rule,
            severity: rule.record().severity,
            detail: None,
            cause: String::new(),
            circumstances: Vec::new(),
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
            kinds: Vec::new(),
            said_by: None,
            set_by: None,
            only_in: None,
            commit: None,
            new_name: None,
            changes: Vec::new(),
            expressions: None,
            file: None,
            line: None,
            source: None,
            witness: None,
            pods: (0, 0),
            inputs: None,
            cells: Vec::new(),
        }
    }

    /// One whose message is its cause too, since it is a tool's or a table's own text.
    pub fn quoting(rule: Rule, text: impl Into<String>) -> Self {
        let finding = Self::new(rule, text);
        Self { cause: finding.message.clone(), ..finding }
    }

    pub fn missing_schemas(kinds: Vec<String>) -> Self {
        let cure = if kinds.len() == 1 {
            "it was not validated; name its CRD"
        } else {
            "they were not validated; name their CRDs"
        };
        let message = format!("no schema for {}, so {cure} with --crds", some_of(&kinds, 6));
        Self { kinds, ..Self::new(Rule::MissingSchema, message) }
    }

    pub fn still_set_by(self, giver: &str) -> Self {
        Self {
            message: format!("{giver} still sets it: {}", self.message),
            set_by: Some(giver.to_owned()),
            ..self
        }
    }

    pub fn because(self, cause: impl ToString) -> Self {
        Self { cause: cause.to_string(), ..self }
    }

    pub fn given(mut self, circumstance: impl Into<Option<Circumstance>>) -> Self {
        self.circumstances.extend(circumstance.into());
        self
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

    /// Whether its `source` is a line that the head may not have.
    pub fn is_on_a_line_of_the_baseline(&self) -> bool {
        self.detail == Some(Detail::HadEffect) || self.rule == Rule::DataLoss
    }

    /// Whether it is an error that compares the two sides, which an author may intend.
    pub fn is_acceptable(&self) -> bool {
        self.severity == Severity::Error
            && (self.refuses.is_some() || self.witness.is_some() || self.rule.record().compares)
    }

    /// Whether this is the baseline's finding, and no worse. Lines and list positions may have moved.
    pub fn recurs_as(&self, other: &Self) -> bool {
        let without_numbers = |text: &str| text.replace(|c: char| c.is_ascii_digit(), "");
        let is_worse = self.own_severity() < other.own_severity()
            || self.pods.0 > other.pods.0
            || self.pods.1 < other.pods.1;
        let same_cause = match self.rule {
            Rule::Render | Rule::Lint => without_numbers(&self.cause) == without_numbers(&other.cause),
            _ => self.cause == other.cause,
        };
        (self.rule, &self.resource, &self.value, &self.field, &self.cluster)
            == (other.rule, &other.resource, &other.value, &other.field, &other.cluster)
            && same_cause
            && !is_worse
            && without_numbers(&self.path) == without_numbers(&other.path)
    }
}

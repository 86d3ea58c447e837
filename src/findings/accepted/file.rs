//! Changes that an author has recorded as intended, in a file that is committed and reviewed.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::Cell;
use crate::manifest::{CLUSTER_SCOPED, FieldPath, POD_FIELDS, emit, yaml};
use crate::model::{Change, Finding, Rule, Witness};
use crate::noise::{Secrets, digested, is_same_but_for_digests};
use crate::support::Digest;

/// The version of the file format.
const FORMAT: u32 = 2;
const HEADER: &str = "# Written by `chartproof accept`. Each entry lets one change through the gate, as it stood.\n\
                      # Once the baseline has this file it accepts nothing, and may be deleted.\n";

/// What is accepted: a change, or a finding that compares the two sides.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Subject {
    /// The class and operation of a change, or the rule of a finding.
    pub what: String,
    pub resource: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    namespace: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub path: String,
    #[serde(skip_serializing_if = "String::is_empty")]
    pub message: String,
    /// The value that a finding is about, and a digest of its cause.
    #[serde(skip_serializing_if = "String::is_empty")]
    cause: String,
    #[serde(skip_serializing_if = "Value::is_null")]
    before: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    after: Value,
    /// Whether it is accepted for upgrades only.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    upgrade: bool,
    /// The values under which it shows, if no cell shows it.
    #[serde(skip_serializing_if = "Option::is_none")]
    witness: Option<Witness>,
    /// A digest of the template lines that decide the field, so that an edit to those is another change.
    #[serde(skip_serializing_if = "String::is_empty")]
    pub decided_by: String,
}

impl Subject {
    /// The change's secrets must be digests, so that another secret is another change.
    pub fn of_change(change: Change) -> Self {
        let Change { resource, namespace, path, before, after, upgrade, witness, .. } = change;
        let what = format!("{} {}", change.class, change.op);
        Self { what, resource, namespace, path, before, after, upgrade, witness, ..Self::default() }
    }

    pub fn of_finding(finding: &Finding) -> Self {
        let side = |value: fn(&Change) -> &Value| {
            Some(finding.changes.iter().map(value).cloned().collect()).filter(|_| !finding.changes.is_empty())
        };
        let expressions = finding.expressions.as_ref();
        Self {
            what: finding.rule.to_string(),
            resource: finding.resource.clone(),
            path: finding.path.clone(),
            // Why a chart cannot be had is said in other words on another machine.
            message: if finding.inputs.is_some() { String::new() } else { finding.message.clone() },
            cause: [
                finding.value.clone(),
                (!finding.cause.is_empty() && finding.inputs.is_none())
                    .then(|| Digest::of([&finding.cause]).short()),
            ]
            .into_iter()
            .flatten()
            .collect::<Vec<_>>()
            .join(" "),
            before: side(|change| &change.before)
                .or(expressions.map(|own| own.before.as_str().into()))
                .unwrap_or_default(),
            after: side(|change| &change.after)
                .or(finding.inputs.clone().map(Value::from))
                .or(expressions.map(|own| own.after.as_str().into()))
                .unwrap_or_default(),
            witness: finding.witness.clone(),
            ..Self::default()
        }
    }

    /// A later release may put the same edit in another class, or know more of its secrets.
    pub fn has_effect_of(&self, other: &Self, secrets: &Secrets) -> bool {
        let is_same = |own: &Value, theirs: &Value| {
            let [own, theirs] = [own, theirs].map(|value| secrets.hide_throughout(value, &digested));
            is_same_but_for_digests(&own, &theirs)
        };
        // A stored entry may give a namespace to a kind that was not yet known to have none.
        let has_none = other.namespace.is_empty()
            && CLUSTER_SCOPED.iter().any(|kind| self.resource.split('/').next() == Some(kind));
        (&self.resource, &self.path) == (&other.resource, &other.path)
            && (self.namespace == other.namespace || has_none)
            && self.what.rsplit(' ').next() == other.what.rsplit(' ').next()
            && (other.upgrade || !self.upgrade)
            && is_same(&self.before, &other.before)
            && is_same(&self.after, &other.after)
    }

    /// Whether the two are of one sort and about one field, so that one may be a step towards the other.
    pub fn overlaps(&self, other: &Self) -> bool {
        let paths = [self, other].map(|subject| subject.path.parse::<FieldPath>().unwrap_or_default());
        let [own, theirs] = paths.each_ref().map(|path| {
            let mut keys = path.keys();
            keys.truncate(
                keys.iter().position(|key| POD_FIELDS.contains(key)).map_or(keys.len(), |at| at + 1),
            );
            keys
        });
        self.what.split(' ').next() == other.what.split(' ').next()
            && (own.starts_with(&theirs) || theirs.starts_with(&own))
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Entry {
    pub reason: String,
    /// Set if the change is in a release of Flux, Argo CD or helmfile.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub release: String,
    /// The commit that it was accepted against. It keeps a repeated change from looking spent.
    #[serde(default)]
    pub baseline: String,
    /// The same change in another case or version has not been reviewed. Empty for all.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub cases: Vec<String>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub kube_versions: Vec<String>,
    #[serde(flatten)]
    pub subject: Subject,
    /// Format 1 has neither witnesses nor what decides a field, so its entries hold whatever those are.
    #[serde(skip)]
    pub is_of_format_1: bool,
}

impl Entry {
    /// Whether a change with the same effect also comes about in the same way.
    pub fn has_cause_of(&self, other: &Subject, secrets: &Secrets) -> bool {
        let own = &self.subject;
        match self.is_of_format_1 {
            // It has only the message to go by, and the remedy for a loss depends on the controller.
            true if own.what == Rule::DataLoss.to_string() => {
                own.message.split("; ").next() == other.message.split("; ").next()
            }
            true => secrets.hide_in_error(&own.message) == secrets.hide_in_error(&other.message),
            false => {
                (&own.cause, &own.witness, &own.decided_by)
                    == (&other.cause, &other.witness, &other.decided_by)
            }
        }
    }

    /// An entry of format 1 for a lost wire accepts what a witness shows of that field, or leaves in doubt.
    pub fn is_lost_wire_of(&self, other: &Subject) -> bool {
        let own = &self.subject;
        let is_field = |field: &&str| {
            own.message.contains(&format!(" {field}"))
                && (other.path.contains(field) || other.message.contains(&format!(" {field}")))
        };
        self.is_of_format_1
            && (&own.what, &own.resource) == (&Rule::LostWiring.to_string(), &other.resource)
            && (other.witness.is_some() || other.what == Rule::Unproved.to_string())
            && POD_FIELDS.iter().any(is_field)
    }

    pub fn applies_to(&self, cell: &Cell) -> bool {
        let has = |names: &[String], name: &String| names.is_empty() || names.contains(name);
        has(&self.cases, &cell.case.name) && has(&self.kube_versions, &cell.version.to_string())
    }
}

#[derive(Deserialize)]
struct File {
    /// Null once its last entry has been deleted by hand.
    accepted: Option<Vec<Value>>,
}

pub fn parse(text: &str) -> Result<Vec<Entry>> {
    let value = yaml::parse_one(text)?;
    if value.is_null() {
        return Ok(Vec::new());
    }
    let format = value["format"].clone();
    ensure!(
        (1..=FORMAT).any(|known| format == known),
        "it has format {format}, and this chartproof reads formats 1 to {FORMAT}"
    );
    let entries = serde_json::from_value::<File>(value)?.accepted.into_iter().flatten().enumerate();
    entries
        .map(|(index, entry)| {
            let entry = serde_json::from_value(entry).with_context(|| format!("in entry {}", index + 1))?;
            Ok(Entry { is_of_format_1: format == 1, ..entry })
        })
        .collect()
}

pub fn to_text(entries: &[Entry]) -> Result<String> {
    const ORDER: [&str; 16] = [
        "release",
        "resource",
        "namespace",
        "what",
        "path",
        "upgrade",
        "message",
        "reason",
        "before",
        "after",
        "witness",
        "cases",
        "kube_versions",
        "cause",
        "decided_by",
        "baseline",
    ];
    let mut text = format!("{HEADER}format: {FORMAT}\naccepted:\n");
    for entry in entries {
        let fields = serde_json::to_value(entry)?;
        let field = |key: &&str| match fields.get(key)? {
            names if matches!(*key, "cases" | "kube_versions") => {
                Some(format!("{key}: {}\n", names.to_string().replace("\",\"", "\", \"")))
            }
            value => Some(emit::to_yaml(&Value::from_iter([(*key, value.clone())]))),
        };
        let lines: String = ORDER.iter().filter_map(field).collect();
        for (number, line) in lines.split_inclusive('\n').enumerate() {
            text += match (number, line) {
                (0, _) => "  - ",
                (_, "\n") => "",
                _ => "    ",
            };
            text += line;
        }
    }
    Ok(text)
}

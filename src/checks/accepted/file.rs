//! Changes that an author has recorded as intended, in a file that is committed and reviewed.

use anyhow::{Context, Result, ensure};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::config::Cell;
use crate::manifest::{emit, yaml};
use crate::model::{Change, Finding};
use crate::noise::{Secrets, digested};

/// The version of the file format.
const FORMAT: u32 = 1;
const HEADER: &str = "# Written by `chartproof accept`. Each entry lets exactly one change through the gate.\n\
                      # Once the baseline has an entry it accepts nothing, and the next `accept` removes it.\n";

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
    message: String,
    #[serde(skip_serializing_if = "Value::is_null")]
    before: Value,
    #[serde(skip_serializing_if = "Value::is_null")]
    after: Value,
    /// Whether it is accepted for upgrades only.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    upgrade: bool,
}

impl Subject {
    /// The change's secrets must be digests, so that another secret is another change.
    pub fn of_change(change: Change) -> Self {
        let Change { resource, namespace, path, before, after, upgrade, .. } = change;
        let what = format!("{} {}", change.class, change.op);
        Self { what, resource, namespace, path, message: String::new(), before, after, upgrade }
    }

    pub fn of_finding(finding: &Finding) -> Self {
        let side = |value: fn(&Change) -> &Value| {
            Some(finding.changes.iter().map(value).cloned().collect()).filter(|_| !finding.changes.is_empty())
        };
        Self {
            what: finding.rule.to_string(),
            resource: finding.resource.clone(),
            namespace: String::new(),
            path: finding.path.clone(),
            // Why a chart cannot be had is said in other words on another machine.
            message: if finding.inputs.is_some() { String::new() } else { finding.message.clone() },
            before: side(|change| &change.before).unwrap_or_default(),
            after: side(|change| &change.after)
                .or(finding.inputs.clone().map(Value::from))
                .unwrap_or_default(),
            upgrade: false,
        }
    }

    /// A later release may put the same edit in another class, or know more of its secrets.
    pub fn covers(&self, other: &Self, secrets: &Secrets) -> bool {
        let is_same = |own: &Value, theirs: &Value| {
            own == theirs
                || secrets.hide_throughout(own, &digested) == secrets.hide_throughout(theirs, &digested)
        };
        (&self.resource, &self.namespace, &self.path) == (&other.resource, &other.namespace, &other.path)
            && self.what.rsplit(' ').next() == other.what.rsplit(' ').next()
            && (other.upgrade || !self.upgrade)
            && (self.message == other.message || secrets.hide_in_message(&self.message) == other.message)
            && is_same(&self.before, &other.before)
            && is_same(&self.after, &other.after)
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
}

impl Entry {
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
    let format = &value["format"];
    ensure!(*format == FORMAT, "it has format {format}, and this chartproof reads format {FORMAT}");
    let entries = serde_json::from_value::<File>(value)?.accepted.into_iter().flatten().enumerate();
    entries
        .map(|(index, entry)| {
            serde_json::from_value(entry).with_context(|| format!("in entry {}", index + 1))
        })
        .collect()
}

pub fn to_text(entries: &[Entry]) -> Result<String> {
    const ORDER: [&str; 13] = [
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
        "cases",
        "kube_versions",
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

//! What an input shows, and the key by which the same thing is recognised under other inputs.
//!
//! A key is words between spaces: the sort of thing (a class of change, `render`, `invalid` or a
//! rule), the template, and where they apply the kind and the field.

use std::sync::Arc;

use super::goals::without_chart;
use super::input::Input;
use crate::checks::results::What;
use crate::diff::Difference;
use crate::manifest::{FieldPath, Resource, is_string_map};
use crate::model::{Circumstance, Class, Finding, Op, Rule};
use crate::noise::MaskedResource;

/// How the keys of lost data, and of other upgrade hazards, begin.
pub const LOSS: &str = "data-loss ";
pub const HAZARD: &str = "hazard ";
/// Stands before the key of what shows under a value that only the head has.
pub const NEW: &str = "new ";
/// How the key begins of a new value that works only while something unrelated is set.
pub const NEW_IDLE: &str = "new idle ";

/// Parts the key of a scheduling field from the name of one effect on it.
pub const VARIANT: &str = " #";

/// Follows the key of a change whose effect some cell has too.
pub const AS_IN_CELLS: &str = " as in the cells";

/// One thing that an input shows.
#[derive(Clone)]
pub struct Shown {
    /// The same for one change under any values.
    pub key: String,
    pub what: What,
}

impl Shown {
    /// Whether it may be an upgrade hazard. A change to how pods are placed or run is none, except in
    /// a resource that runs once, whose pod cannot be updated.
    pub fn may_harm(&self) -> bool {
        let What::Change(difference) = &self.what else { return self.key.starts_with(LOSS) };
        let (resource, keys) = (difference.resource(), difference.edit.path.keys());
        let is_fixed = !resource.is_hook() && resource.runs_once();
        let is_how_it_runs = |key: &&str| {
            matches!(*key, "image" | "imagePullPolicy" | "command" | "args" | "resources" | "securityContext")
        };
        let is_plain = difference.class == Class::Scheduling
            || (keys.iter().any(|key| key.ends_with("ontainers")) && keys.iter().any(is_how_it_runs))
            || (keys.last() == Some(&"imagePullSecrets") && difference.edit.op == Op::Added);
        is_fixed || !is_plain
    }
}

/// The head does not render. `message` is helm's, once there is one.
pub fn refusal(input: &Input, template: &str, message: &str) -> Shown {
    let (circumstance, lead) = if input.is_new() { (Some(Circumstance::Tolerable), NEW) } else { (None, "") };
    let finding = Finding::quoting(Rule::Render, message).given(circumstance).in_template(template);
    Shown {
        key: format!("{lead}render {}", without_chart(template)),
        what: What::Finding(finding.into(), None),
    }
}

pub fn about(key: String, finding: Finding, resource: &Arc<MaskedResource>) -> Shown {
    Shown { key, what: What::Finding(finding.about(resource).into(), Some(Arc::clone(resource))) }
}

/// The template and the kind.
pub fn place_of(resource: &Resource) -> String {
    format!("{} {}", without_chart(&resource.template), resource.kind())
}

pub fn key_of(difference: &Difference) -> String {
    format!(
        "{} {} {}",
        difference.class,
        place_of(difference.resource()),
        field_of(difference).keys().join(".")
    )
}

/// The path as far as its keys are Kubernetes' own, and for scheduling as far as the field.
pub fn field_of(difference: &Difference) -> FieldPath {
    let (layout, path) = (difference.resource().layout(), &difference.edit.path);
    let prefixes = (1..=path.0.len()).map(|length| FieldPath(path.0[..length].to_vec()));
    let is_end = |prefix: &FieldPath| {
        layout.scheduling_field(prefix).is_some() && (prefix.last_key() != "affinity" || prefix == path)
            || is_string_map(prefix.last_key()) && !matches!(prefix.keys()[..], ["data" | "stringData"])
    };
    prefixes.into_iter().find(is_end).unwrap_or_else(|| path.clone())
}

/// The template in a key, for the report.
pub fn template_in(key: &str) -> String {
    key.trim_start_matches(NEW).split(' ').nth(1).unwrap_or(key).to_owned()
}

/// The key without the name of an effect.
pub fn field_in(key: &str) -> &str {
    key.split(VARIANT).next().unwrap_or(key)
}

/// Whether two keys are the same but for the name of an effect.
pub fn is_alike(a: &str, b: &str) -> bool {
    field_in(a) == field_in(b) && a.contains(VARIANT) == b.contains(VARIANT)
}

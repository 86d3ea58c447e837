//! One thing that an input shows, with its key.

use std::sync::Arc;

use crate::diff::Difference;
use crate::findings::What;
use crate::manifest::{FieldPath, POD_FIELDS, Resource, is_string_map};
use crate::model::{Circumstance, Class, Finding, Op, Rule};
use crate::noise::MaskedResource;
use crate::template::without_chart;
use crate::values::search::input::Input;
use crate::values::search::key::{EffectName, Key, Topic};

#[derive(Clone)]
pub struct Observation {
    pub key: Key,
    pub what: What,
}

impl Observation {
    /// Whether it may be an upgrade hazard. A change to how pods are placed or run is none, except in
    /// a resource that runs once, whose pod cannot be updated.
    pub fn may_harm(&self) -> bool {
        let What::Change(difference) = &self.what else { return self.key.topic == Topic::Loss };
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
pub fn refusal(input: &Input, template: &str, message: &str) -> Observation {
    let is_new = input.is_new();
    let finding = Finding::quoting(Rule::Render, message).given(is_new.then_some(Circumstance::Tolerable));
    let key = Key {
        topic: Topic::Refusal,
        template: without_chart(template).into(),
        kind: String::new(),
        field: Vec::new(),
        effect: EffectName::Any,
        is_new,
    };
    Observation { key, what: What::Finding(finding.in_template(template).into(), None) }
}

pub fn about(key: Key, finding: Finding, resource: &Arc<MaskedResource>) -> Observation {
    Observation { key, what: What::Finding(finding.about(resource).into(), Some(Arc::clone(resource))) }
}

pub fn key_at(topic: Topic, resource: &Resource, field: &[&str]) -> Key {
    Key {
        topic,
        template: without_chart(&resource.template).into(),
        kind: resource.kind().into(),
        field: field.iter().map(|key| (*key).to_owned()).collect(),
        effect: EffectName::Any,
        is_new: false,
    }
}

pub fn key_of(difference: &Difference) -> Key {
    let inner = difference.inner.as_ref().filter(|_| difference.class == Class::Scheduling);
    let (field, inner) = (field_of(difference), inner.map(|inner| inner.path.keys()).unwrap_or_default());
    let end = inner.iter().position(|key| POD_FIELDS.contains(key)).map_or(inner.len(), |at| at + 1);
    key_at(Topic::Change(difference.class), difference.resource(), &[&field.keys(), &inner[..end]].concat())
}

/// The path as far as its keys are Kubernetes' own, and for scheduling as far as the field.
pub fn field_of(difference: &Difference) -> FieldPath {
    let (layout, path) = (difference.resource().layout(), &difference.edit.path);
    let is_end = |prefix: &FieldPath| {
        layout.scheduling_field(prefix).is_some() && (prefix.last_key() != "affinity" || prefix == path)
            || is_string_map(prefix.last_key()) && !matches!(prefix.keys()[..], ["data" | "stringData"])
    };
    path.prefixes().skip(1).find(is_end).unwrap_or_else(|| path.clone())
}

//! The key by which one thing is recognised under any values.

use serde::{Deserialize, Serialize};

use crate::model::{Class, Rule};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct Key {
    pub topic: Topic,
    /// Without the chart's name, which may change.
    pub template: String,
    /// Empty where the template does not render.
    pub kind: String,
    /// The keys of the field, or of the value that a wire is about. Empty for a whole resource.
    pub field: Vec<String>,
    pub effect: EffectName,
    /// Whether it shows under a value that only the head has.
    pub is_new: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Topic {
    /// It only leads the search, and is reported as a hazard once the whole chart shows it.
    Loss,
    Hazard(Rule),
    /// A new value works only while something unrelated is set.
    IdleValue,
    Invalid,
    LostWire,
    NewWire,
    Refusal,
    Change(Class),
}

/// Tells the changes to one scheduling field apart.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum EffectName {
    Any,
    AsInSomeCell,
    Other(u64),
}

impl Key {
    pub fn is_scheduling(&self) -> bool {
        self.topic == Topic::Change(Class::Scheduling)
    }

    /// Whether it fails a run that gates these classes, or may move pods.
    pub fn fails(&self, gated: &[Class]) -> bool {
        match self.topic {
            Topic::Change(class) => class == Class::Scheduling || gated.contains(&class),
            topic => !self.is_new && matches!(topic, Topic::Refusal | Topic::Invalid | Topic::LostWire),
        }
    }

    pub fn field_ends_with(&self, keys: &[&str]) -> bool {
        self.field.len() >= keys.len() && self.field[self.field.len() - keys.len()..] == *keys
    }

    /// Whether a StatefulSet goes or comes under another name, or a workload becomes another kind.
    pub fn may_replace_stateful_set(&self) -> bool {
        self.kind == "StatefulSet" && (self.field.is_empty() || self.field == ["metadata", "name"])
            || self.field == ["kind"]
    }

    pub fn for_any_effect(&self) -> Self {
        Self { effect: EffectName::Any, ..self.clone() }
    }

    /// Whether the two are the same but for the name of an effect that no cell has.
    pub fn is_like(&self, other: &Self) -> bool {
        std::mem::discriminant(&self.effect) == std::mem::discriminant(&other.effect)
            && self.for_any_effect() == other.for_any_effect()
    }

    /// The same thing under a value that the baseline has too.
    pub fn as_old(&self) -> Self {
        Self { is_new: false, ..self.clone() }
    }
}

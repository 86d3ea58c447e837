//! Guesses the format in which a chart takes a scheduling value. A shape is contents with `$marker` in them.

use std::collections::BTreeSet;
use std::mem::discriminant;

use serde_json::{Value, json};

use super::field::{self, AFFINITY, MARKER};
use super::reads::Reads;
use super::samples;
use crate::manifest::{FieldPath, Lenient, Step, emit};

pub struct Shapes {
    /// In order. Empty if the value has a format that we cannot guess.
    pub to_try: Vec<Value>,
    /// Contents that only serve to make the templates read further into a format of the chart's own.
    pub opener: Option<Value>,
}

impl Shapes {
    pub fn of(to_try: Vec<Value>) -> Self {
        Self { to_try, opener: None }
    }
}

/// A value in Kubernetes' own format.
fn standard_shape(field: &str) -> Value {
    samples::scheduling(field, MARKER, "a").swap_remove(0)
}

/// For a value whose name says nothing. A word counts where it can be a name or a node's label.
pub fn near(field: &str, present: &Value) -> Vec<Value> {
    let mut shapes = vec![standard_shape(field)];
    shapes.retain(|shape| present.is_null() || discriminant(shape) == discriminant(present));
    if field == "nodeSelector" && (present.is_null() || present.is_string()) {
        shapes.push(MARKER.into());
    }
    shapes
}

/// For a value that is named after a field. `None` if it is no scheduling value after all, but a switch, a
/// preset or a group of them.
pub fn named(path: &FieldPath, field: &str, present: &Value, reads: &Reads) -> Option<Shapes> {
    let standard = standard_shape(field);
    let as_text = Value::from(emit::to_yaml(&standard).replace('"', ""));
    let is_pod_rule = field.starts_with("affinity.pod");
    match present {
        Value::Bool(_) | Value::Number(_) => return None,
        _ if field::is_name(field) && !present.is_object() && reads.inside(path).next().is_none() => {
            return Some(Shapes::of(vec![standard]));
        }
        Value::String(text) if text.contains(": ") || text.contains(":\n") => {
            return Some(Shapes::of(vec![as_text, standard]));
        }
        Value::String(text) if is_pod_rule || !text.is_empty() => return None,
        _ => {}
    }
    let read = reads.inside(path).map(|inner| FieldPath(inner.0[path.0.len()..].to_vec()));
    let own = present.entries().map(|(key, _)| FieldPath::of([key]));
    let inner: BTreeSet<FieldPath> =
        read.filter(|inner| matches!(inner.0[0], Step::Key(_))).chain(own).collect();
    let first_keys = || inner.iter().map(|path| path.keys()[0]);
    let has_own_part = |(key, child): (&String, &Value)| {
        let part = field::named_by(key).map_or("", |(part, _)| part);
        child.is_string() || child.entries().any(|(key, _)| !field::is_standard_key(part, key))
    };
    if first_keys().all(|key| field::is_standard_key(field, key))
        && !(field == AFFINITY && present.entries().any(has_own_part))
    {
        return Some(Shapes::of(vec![standard, as_text]));
    }
    if field == AFFINITY && first_keys().any(|key| field::named_by(key).is_some()) {
        return None;
    }
    let (shape, opener) = own_format(&inner, present);
    let to_try = if shape.to_string().contains(MARKER) {
        vec![shape]
    } else if present.entries().next().is_none() && field != AFFINITY {
        vec![standard]
    } else if is_pod_rule || first_keys().all(|key| matches!(key, "enabled" | "enable" | "create")) {
        // A map of switches such as `antiAffinity: {enabled: true}` has nothing to carry a marker.
        return None;
    } else {
        Vec::new()
    };
    let opener = Some(opener).filter(|opener| !opener.is_null() && !to_try.contains(opener));
    Some(Shapes { to_try, opener })
}

/// A shape and an opener, from the names of the keys inside the value.
fn own_format(inner: &BTreeSet<FieldPath>, present: &Value) -> (Value, Value) {
    let (mut shape, mut opener) = (Value::Null, Value::Null);
    for path in inner.iter().filter(|path| path.is_of_keys()) {
        if let Some(value) = field::guess(path.last_key()) {
            path.insert(&mut shape, value.clone());
            path.insert(&mut opener, value);
        } else if path.get(present).is_none() {
            path.insert(&mut opener, json!({"first": "a"}));
        }
    }
    (shape, opener)
}

//! Finds a chart's scheduling values, and the shape that each takes.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::comments::commented_keys;
use super::field::{self, AFFINITY, MARKER};
use super::references::{References, ValuePath};
use crate::config::WiringSection;
use crate::manifest::{FieldPath, Lenient, emit, lookup, walk};
use crate::sources::Chart;
use crate::support::Digest;

/// How every marker begins.
pub const MARKER_PREFIX: &str = "cpmark";

/// A scheduling value of a chart.
#[derive(Clone, Debug)]
pub struct SchedulingValue {
    pub path: ValuePath,
    /// The path as users write it.
    pub name: String,
    /// The field that its name promises.
    pub field: &'static str,
    /// Whether the chart offers it to users, so that it must do something.
    pub is_declared: bool,
    /// The shapes to try, in order. None if it has a format that we cannot guess.
    pub shapes: Vec<Value>,
}

impl SchedulingValue {
    pub fn marker(&self) -> String {
        format!("{MARKER_PREFIX}{}", &Digest::of(&self.path).short()[..10])
    }

    /// The part of the values that it belongs to, such as `broker`.
    pub fn component(&self) -> &[String] {
        let end =
            self.path.iter().position(|key| field::named_by(key).is_some()).unwrap_or(self.path.len() - 1);
        &self.path[..end]
    }

    /// Whether it is meant for every component.
    pub fn is_general(&self) -> bool {
        self.component()
            .first()
            .is_none_or(|key| matches!(key.as_str(), "global" | "defaults" | "default" | "common"))
    }
}

/// Everything that might be a path to a value, and whether the chart declares it.
#[derive(Default)]
struct Candidates(BTreeMap<ValuePath, bool>);

impl Candidates {
    fn add(&mut self, path: &[String], is_declared: bool) {
        for length in 1..=path.len() {
            *self.0.entry(path[..length].to_vec()).or_default() |= is_declared;
        }
    }

    fn add_tree(&mut self, path: &[String], tree: &Value, is_declared: bool) {
        self.add(path, is_declared);
        tree.entries().for_each(|(key, child)| {
            self.add_tree(&[path, std::slice::from_ref(key)].concat(), child, is_declared)
        });
    }

    fn add_schema(&mut self, path: &[String], node: &Value, root: &Value, followed: &mut Vec<String>) {
        self.add(path, true);
        // What lies inside a scheduling value is Kubernetes' schema, and large.
        if path.len() > 8
            || self.0.len() > 100_000
            || path.last().is_some_and(|key| field::named_by(key).is_some())
        {
            return;
        }
        if let Some(pointer) = node["$ref"]
            .text()
            .strip_prefix('#')
            .filter(|pointer| !followed.iter().any(|known| known == pointer))
        {
            followed.push(pointer.to_owned());
            self.add_schema(path, root.pointer(pointer).unwrap_or(&Value::Null), root, followed);
            followed.pop();
        }
        for branch in ["allOf", "anyOf", "oneOf"].iter().flat_map(|keyword| node[keyword].items()) {
            self.add_schema(path, branch, root, followed);
        }
        let unnamed = node["patternProperties"]
            .entries()
            .map(|(_, child)| child)
            .chain([&node["additionalProperties"]])
            .filter(|child| child.is_object());
        for (key, child) in node["properties"]
            .entries()
            .map(|(key, child)| (key.as_str(), child))
            .chain(unnamed.map(|child| ("*", child)))
        {
            self.add_schema(&[path, &[key.to_owned()]].concat(), child, root, followed);
        }
    }
}

/// The scheduling values of a chart. `defaults` are its own values, and `values` those of one case over them.
pub fn find(
    chart: &Chart,
    references: &BTreeMap<String, References>,
    defaults: &Value,
    values: &Value,
    settings: &WiringSection,
) -> Vec<SchedulingValue> {
    let mut candidates = Candidates::default();
    candidates.add_tree(&[], defaults, true);
    candidates.add_tree(&[], values, false);
    for part in chart.parts.iter() {
        let schema = part.schema();
        candidates.add_schema(&part.scope, &schema, &schema, &mut Vec::new());
        for (path, is_direct) in commented_keys(&part.text("values.yaml").unwrap_or_default()) {
            let path = if path[0] == "global" { path } else { [&part.scope[..], &path].concat() };
            // An example under `affinity: {}` often has the same indent as it.
            let is_example = path
                .last()
                .and_then(|key| field::named_by(key))
                .is_some_and(|(field, _)| field.starts_with("affinity."));
            let has_home = lookup(defaults, &path[..path.len() - 1]).entries().next().is_some();
            candidates.add(&path, is_direct && has_home && !is_example);
        }
    }
    let read: BTreeSet<&ValuePath> = references.values().flat_map(|found| found.values.keys()).collect();
    for path in &read {
        candidates.add(path, false);
        // Such a value is pasted whole into a pod spec.
        if path
            .last()
            .map(|key| field::squashed(key))
            .is_some_and(|key| key.contains("podspec") || key == "extraspec")
        {
            ["nodeSelector", "tolerations", AFFINITY]
                .iter()
                .for_each(|key| candidates.add(&[&path[..], &[(*key).to_owned()]].concat(), false));
        }
    }
    let named: Vec<ValuePath> =
        settings.values.keys().map(|path| path.0.keys().into_iter().map(str::to_owned).collect()).collect();
    named.iter().for_each(|path| candidates.add(path, true));

    let mut concrete: BTreeMap<ValuePath, bool> = BTreeMap::new();
    for (pattern, is_declared) in &candidates.0 {
        // What a user-named entry leaves unused is no fault of the chart's.
        expand(pattern, values).into_iter().for_each(|path| {
            *concrete.entry(path).or_default() |= *is_declared && !pattern.iter().any(|key| key == "*")
        });
    }
    let mut scheduling_values: Vec<SchedulingValue> = Vec::new();
    for (path, is_declared) in concrete {
        let name = FieldPath::of(&path).to_string();
        let given = settings
            .shapes
            .iter()
            .find(|(pattern, _)| pattern.0.matches(&name) || pattern.0.matches(&format!(".{name}")))
            .map(|(_, shape)| shape);
        let is_asked = given.is_some() || named.contains(&path);
        let Some((field, is_exact)) =
            path.last().and_then(|key| field::named_by(key)).or(is_asked.then_some(("", false)))
        else {
            continue;
        };
        let is_inside_another =
            scheduling_values.last().is_some_and(|scheduling_value| path.starts_with(&scheduling_value.path));
        let is_settable = (0..path.len())
            .map(|length| lookup(values, &path[..length]))
            .all(|parent| parent.is_null() || parent.is_object());
        let holds_given = settings.shapes.keys().any(|pattern| {
            candidates.0.keys().any(|inner| {
                inner.len() > path.len() && inner.starts_with(&path) && pattern.0.matches(&inner.join("."))
            })
        });
        if is_inside_another || !is_settable || holds_given && given.is_none() {
            continue;
        }
        if let Some(shapes) = given
            .map(|shape| vec![shape.clone()])
            .or_else(|| shapes(&path, field, lookup(values, &path), &read))
        {
            scheduling_values.push(SchedulingValue {
                path,
                name,
                field,
                is_declared: is_declared && is_exact || is_asked,
                shapes,
            });
        }
    }
    scheduling_values
}

/// Scheduling values that lie in an item of a list, where a values file cannot set them alone.
pub fn inside_lists(values: &Value) -> Vec<String> {
    let mut found = Vec::new();
    walk(values, &mut FieldPath::default(), &mut |path, _| {
        let is_named = field::named_by(path.last_key()).is_some_and(|(_, is_exact)| is_exact);
        found.extend((is_named && path.keys().len() < path.0.len()).then(|| path.to_string()));
        !is_named
    });
    found
}

/// The paths that a pattern's `*`s stand for in these values.
fn expand(pattern: &[String], values: &Value) -> Vec<ValuePath> {
    let Some(at) = pattern.iter().position(|key| key == "*") else { return vec![pattern.to_vec()] };
    let with = |key: &String| [&pattern[..at], std::slice::from_ref(key), &pattern[at + 1..]].concat();
    lookup(values, &pattern[..at])
        .entries()
        .filter(|(key, _)| *key != "*")
        .flat_map(|(key, _)| expand(&with(key), values))
        .collect()
}

/// `None` if the value is no scheduling value after all, but a switch, a preset or a group of them.
fn shapes(path: &[String], field: &str, default: &Value, read: &BTreeSet<&ValuePath>) -> Option<Vec<Value>> {
    let standard = field::standard_shape(field);
    let as_text = Value::from(emit::to_yaml(&standard).replace('"', ""));
    let is_pod_rule = field.starts_with("affinity.pod");
    match default {
        Value::Bool(_) | Value::Number(_) => return None,
        Value::String(_) if field::is_name(field) => return Some(vec![standard]),
        Value::String(text) if text.contains(": ") || text.contains(":\n") => {
            return Some(vec![as_text, standard]);
        }
        Value::String(text) if is_pod_rule || !text.is_empty() => return None,
        _ => {}
    }
    let is_below = |inner: &&&ValuePath| {
        inner.len() > path.len() && inner.iter().zip(path).all(|(a, b)| a == b || a == "*")
    };
    let mut inner: BTreeSet<Vec<String>> =
        read.iter().filter(is_below).map(|inner| inner[path.len()..].to_vec()).collect();
    inner.extend(default.entries().map(|(key, _)| vec![key.clone()]));
    let has_own_part = |(key, child): (&String, &Value)| {
        let part = field::named_by(key).map_or("", |(part, _)| part);
        child.is_string() || child.entries().any(|(key, _)| !field::is_standard_key(part, key))
    };
    let is_standard = inner
        .iter()
        .all(|keys| field::is_standard_key(field, &keys[0]) || standard.is_array() && keys[0] == "0");
    if is_standard && !(field == AFFINITY && default.entries().any(has_own_part)) {
        return Some(if field::is_name(field) { vec![standard] } else { vec![standard, as_text] });
    }
    if field == AFFINITY && inner.iter().any(|keys| field::named_by(&keys[0]).is_some()) {
        return None;
    }
    let mut shape = Value::Null;
    for keys in &inner {
        if let Some(value) =
            keys.last().and_then(|key| field::guess(key)).filter(|_| !keys.iter().any(|key| key == "*"))
        {
            FieldPath::of(keys).insert(&mut shape, value);
        }
    }
    match shape.to_string().contains(MARKER) {
        true => Some(vec![shape]),
        false if default.entries().next().is_none() && field != AFFINITY => Some(vec![standard]),
        // A map of switches such as `antiAffinity: {enabled: true}` has nothing to carry a marker.
        false => (!is_pod_rule
            && !inner.iter().all(|keys| matches!(keys[0].as_str(), "enabled" | "enable" | "create")))
        .then(Vec::new),
    }
}

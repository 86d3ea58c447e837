//! Finds a chart's scheduling values, and the shapes that each may take.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::declared::Declared;
use super::field::{self, AFFINITY, MARKER};
use super::reads::{Reads, Templates};
use crate::config::WiringSection;
use crate::manifest::{FieldPath, Lenient, Step, emit, walk};
use crate::sources::Chart;
use crate::support::Digest;

/// How every marker begins.
pub const MARKER_PREFIX: &str = "cpmark";

/// A scheduling value of a chart.
#[derive(Clone, Debug, PartialEq)]
pub struct SchedulingValue {
    pub path: FieldPath,
    /// The path as users write it.
    pub name: String,
    /// The field that its name promises, or that it seems to feed.
    pub field: &'static str,
    pub evidence: Evidence,
    /// Whether the case has the map that it lies in. Setting it may otherwise add a component.
    pub has_parent: bool,
    /// The shapes to try, in order. None if it has a format that we cannot guess.
    pub shapes: Vec<Value>,
    /// Contents that only serve to make the templates read further into a format of the chart's own.
    pub opener: Option<Value>,
    pub readers: Templates,
}

/// Why a value is taken for a scheduling value.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Evidence {
    /// The chart offers it to users under a field's name, so it must do something.
    Declared,
    Named,
    /// The trace has it near a scheduling field. It counts only if it lands there.
    Near,
}

impl SchedulingValue {
    /// The word by which its contents are known wherever they land.
    pub fn marker(&self) -> String {
        format!("{MARKER_PREFIX}{}", &Digest::of([&self.name]).short()[..10])
    }

    pub fn component(&self) -> Vec<&str> {
        field::component(&self.path)
    }

    pub fn is_general(&self) -> bool {
        field::is_general(&self.path)
    }

    pub fn is_declared(&self) -> bool {
        self.evidence == Evidence::Declared
    }
}

pub struct Finder<'a> {
    defaults: &'a Value,
    settings: &'a WiringSection,
    declared: Declared,
}

impl<'a> Finder<'a> {
    pub fn new(chart: &'a Chart, settings: &'a WiringSection) -> Self {
        let declared = Declared::by(chart, |path| is_candidate(settings, path));
        Self { defaults: chart.defaults(), settings, declared }
    }

    /// `values` are those of one case, over the defaults.
    pub fn find(&self, values: &Value, reads: &Reads) -> Vec<SchedulingValue> {
        let new = |path: &FieldPath, field, evidence, (shapes, opener)| SchedulingValue {
            path: path.clone(),
            name: path.to_string(),
            field,
            evidence,
            has_parent: path.parent().get(values).is_some_and(Value::is_object),
            shapes,
            opener,
            readers: reads.readers(path),
        };
        let (candidates, mut found) = (self.candidates(values, reads), Vec::<SchedulingValue>::new());
        for (path, is_declared) in &candidates {
            let (given, (field, is_exact)) =
                (given_shape(self.settings, path), field::named_by(path.last_key()).unwrap_or_default());
            let holds_given = || {
                candidates
                    .keys()
                    .any(|inner| inner.starts_with(path) && given_shape(self.settings, inner).is_some())
            };
            if found.last().is_some_and(|outer| path.starts_with(&outer.path))
                || !is_settable(path, values)
                || given.is_none() && !self.settings.shapes.is_empty() && holds_given()
            {
                continue;
            }
            let is_declared = *is_declared && is_exact || is_asked(self.settings, path);
            let evidence = if is_declared { Evidence::Declared } else { Evidence::Named };
            let present = path.get(values).unwrap_or(&Value::Null);
            let shapes = given
                .map(|shape| (vec![shape.clone()], None))
                .or_else(|| shapes(path, field, present, reads));
            found.extend(shapes.map(|shapes| new(path, field, evidence, shapes)));
        }
        for (path, field) in &reads.near_fields {
            let is_kin = |other: &FieldPath| path.starts_with(other) || other.starts_with(path);
            let is_other = candidates.keys().any(is_kin) || found.iter().any(|known| is_kin(&known.path));
            let shapes = shapes_near(field, path.get(values).unwrap_or(&Value::Null));
            if !is_other && !shapes.is_empty() && !path.0.is_empty() && is_settable(path, values) {
                found.push(new(path, field, Evidence::Near, (shapes, None)));
            }
        }
        found
    }

    /// Each with whether the chart declares it.
    fn candidates(&self, values: &Value, reads: &Reads) -> BTreeMap<FieldPath, bool> {
        let mut all: BTreeMap<FieldPath, bool> = BTreeMap::new();
        let mut add = |path: &FieldPath, is_declared: bool| {
            if is_candidate(self.settings, path) {
                *all.entry(path.clone()).or_default() |= is_declared;
            }
        };
        walk(values, &mut FieldPath::default(), &mut |path, _| {
            add(path, path.keys().len() == path.0.len() && path.get(self.defaults).is_some());
            true
        });
        self.declared.among(values).for_each(|(path, is_sure)| add(&path, is_sure));
        self.settings.values.keys().for_each(|path| add(&FieldPath::of(path.0.keys()), true));
        for path in reads.paths() {
            add(path, false);
            // Such a value is pasted whole into a pod spec.
            let key = field::squashed(path.last_key());
            if key.contains("podspec") || key == "extraspec" {
                ["nodeSelector", "tolerations", AFFINITY]
                    .into_iter()
                    .for_each(|key| add(&path.join(key), false));
            }
        }
        all
    }
}

fn is_candidate(settings: &WiringSection, path: &FieldPath) -> bool {
    matches!(path.0.last(), Some(Step::Key(key)) if field::named_by(key).is_some() || is_asked(settings, path))
}

/// Whether the matrix names it.
fn is_asked(settings: &WiringSection, path: &FieldPath) -> bool {
    given_shape(settings, path).is_some()
        || settings.values.keys().any(|named| FieldPath::of(named.0.keys()) == *path)
}

fn given_shape<'a>(settings: &'a WiringSection, path: &FieldPath) -> Option<&'a Value> {
    let mut all = settings.shapes.iter();
    all.find(|(pattern, _)| pattern.0.matches(&path.to_string()) || pattern.0.matches(&format!(".{path}")))
        .map(|(_, shape)| shape)
}

/// Whether setting it would destroy nothing on the way.
pub fn is_settable(path: &FieldPath, values: &Value) -> bool {
    path.prefixes().zip(&path.0).all(|(outer, step)| match (outer.get(values), step) {
        (found, Step::Index(index)) => found.is_some_and(|list| list.get(index).is_some()),
        (found, _) => found.is_none_or(|map| map.is_null() || map.is_object()),
    })
}

/// For a value whose name says nothing. A word counts where it can be a name or a node's label.
fn shapes_near(field: &str, present: &Value) -> Vec<Value> {
    let word = (field == "nodeSelector" && (present.is_null() || present.is_string())).then(|| MARKER.into());
    let is_alike =
        |shape: &Value| present.is_null() || std::mem::discriminant(shape) == std::mem::discriminant(present);
    Some(field::standard_shape(field)).filter(is_alike).into_iter().chain(word).collect()
}

/// The shapes and the opener. `None` if the value is no scheduling value after all, but a switch, a
/// preset or a group of them.
fn shapes(
    path: &FieldPath,
    field: &str,
    present: &Value,
    reads: &Reads,
) -> Option<(Vec<Value>, Option<Value>)> {
    let standard = field::standard_shape(field);
    let as_text = Value::from(emit::to_yaml(&standard).replace('"', ""));
    let is_pod_rule = field.starts_with("affinity.pod");
    match present {
        Value::Bool(_) | Value::Number(_) => return None,
        _ if field::is_name(field) && !present.is_object() && reads.inside(path).next().is_none() => {
            return Some((vec![standard], None));
        }
        Value::String(text) if text.contains(": ") || text.contains(":\n") => {
            return Some((vec![as_text, standard], None));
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
        return Some((vec![standard, as_text], None));
    }
    if field == AFFINITY && first_keys().any(|key| field::named_by(key).is_some()) {
        return None;
    }
    let (mut shape, mut opener) = (Value::Null, Value::Null);
    for inner in inner.iter().filter(|inner| inner.keys().len() == inner.0.len()) {
        match field::guess(inner.last_key()) {
            Some(value) => {
                [&mut shape, &mut opener].into_iter().for_each(|whole| inner.insert(whole, value.clone()))
            }
            None if inner.get(present).is_none() => inner.insert(&mut opener, json!({"first": "a"})),
            None => {}
        }
    }
    let shapes = match shape.to_string().contains(MARKER) {
        true => vec![shape],
        false if present.entries().next().is_none() && field != AFFINITY => vec![standard],
        // A map of switches such as `antiAffinity: {enabled: true}` has nothing to carry a marker.
        false if is_pod_rule || first_keys().all(|key| matches!(key, "enabled" | "enable" | "create")) => {
            return None;
        }
        false => Vec::new(),
    };
    let opener = Some(opener).filter(|opener| !opener.is_null() && !shapes.contains(opener));
    Some((shapes, opener))
}

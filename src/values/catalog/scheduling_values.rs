//! Finds a chart's scheduling values.

use std::collections::BTreeMap;

use serde_json::Value;

use super::declared::Declared;
use super::field::AFFINITY;
use super::reads::{Reads, Templates};
use super::shapes::Shapes;
use super::{field, shapes};
use crate::config::WiringSection;
use crate::manifest::{FieldPath, Step, each_node};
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
    /// The shapes to try, in order. Empty if it has a format that we cannot guess.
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
    /// It is named after a field, but the chart makes no promise about it.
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
        let new = |path: &FieldPath, field, evidence, shapes: Shapes| SchedulingValue {
            path: path.clone(),
            name: path.to_string(),
            field,
            evidence,
            shapes: shapes.to_try,
            opener: shapes.opener,
            readers: reads.readers(path),
        };
        let candidates = self.candidates(values, reads);
        let mut found: Vec<SchedulingValue> = Vec::new();
        for (path, is_declared) in &candidates {
            let given = given_shape(self.settings, path);
            let (field, is_exact) = field::named_by(path.last_key()).unwrap_or_default();
            let holds_given = || {
                let from_here = candidates.range::<FieldPath, _>(path..).map(|(inner, _)| inner);
                let mut inside = from_here.take_while(|inner| inner.starts_with(path));
                inside.any(|inner| given_shape(self.settings, inner).is_some())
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
                .map(|shape| Shapes::of(vec![shape.clone()]))
                .or_else(|| shapes::named(path, field, present, reads));
            found.extend(shapes.map(|shapes| new(path, field, evidence, shapes)));
        }
        for (path, field) in &reads.near_fields {
            let is_kin = |other: &FieldPath| path.starts_with(other) || other.starts_with(path);
            let is_other = candidates.keys().any(is_kin) || found.iter().any(|known| is_kin(&known.path));
            let shapes = shapes::near(field, path.get(values).unwrap_or(&Value::Null));
            if !is_other && !shapes.is_empty() && !path.0.is_empty() && is_settable(path, values) {
                found.push(new(path, field, Evidence::Near, Shapes::of(shapes)));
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
        each_node(values, |path, _| add(path, path.is_of_keys() && path.get(self.defaults).is_some()));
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
fn is_settable(path: &FieldPath, values: &Value) -> bool {
    path.prefixes().zip(&path.0).all(|(outer, step)| match (outer.get(values), step) {
        (found, Step::Index(index)) => found.is_some_and(|list| list.get(index).is_some()),
        (found, _) => found.is_none_or(|map| map.is_null() || map.is_object()),
    })
}

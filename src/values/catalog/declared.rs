//! The values that a chart offers its users: in `values.yaml`, in its comments and in the schema.

use std::collections::BTreeMap;

use serde_json::Value;

use super::comments::{CommentedKey, commented_keys};
use super::field;
use super::schema::{ANY, each_part, expand};
use crate::manifest::{FieldPath, Lenient, lookup};
use crate::sources::Chart;

/// Paths in which `*` is any key, each with whether it is surely offered and no mere example.
#[derive(Default)]
pub struct Declared(BTreeMap<Vec<String>, bool>);

impl Declared {
    /// Those that are `wanted`, besides the defaults themselves.
    pub fn by(chart: &Chart, wanted: impl Fn(&FieldPath) -> bool) -> Self {
        let mut declared = Self::default();
        each_part(chart, &mut |path, _| {
            declared.add(path, true);
            // What lies inside a scheduling value is Kubernetes' schema, and large.
            path.last().is_none_or(|key| field::named_by(key).is_none())
        });
        for part in chart.parts.iter() {
            for CommentedKey { path, is_direct, .. } in
                commented_keys(&part.text("values.yaml").unwrap_or_default())
            {
                let path = if path[0] == "global" { path } else { [&part.scope[..], &path].concat() };
                // An example under `affinity: {}` often has the same indent as it.
                let named = path.last().and_then(|key| field::named_by(key));
                let is_example = named.is_some_and(|(field, _)| field.starts_with("affinity."));
                let has_home = lookup(chart.defaults(), &path[..path.len() - 1]).entries().next().is_some();
                declared.add(&path, is_direct && has_home && !is_example);
            }
        }
        declared.0.retain(|path, _| wanted(&FieldPath::of(path)));
        declared
    }

    /// The paths, with each `*` as these values have it. What a user-named entry leaves unused is no
    /// fault of the chart's, so those are not sure.
    pub fn among(&self, values: &Value) -> impl Iterator<Item = (FieldPath, bool)> {
        self.0.iter().flat_map(|(pattern, is_sure)| {
            let is_sure = *is_sure && !pattern.iter().any(|key| key == ANY);
            expand(pattern, values).into_iter().map(move |path| (FieldPath::of(path), is_sure))
        })
    }

    fn add(&mut self, path: &[String], is_sure: bool) {
        for length in 1..=path.len() {
            *self.0.entry(path[..length].to_vec()).or_default() |= is_sure;
        }
    }
}

//! Scheduling fields of custom resources. An operator may read empty, absent and Kubernetes' default
//! differently, and a CRD may fill in a default of its own, so these are compared as they are stored.

use serde_json::Value;

use super::walk::{Edit, edits};
use crate::manifest::definitions::{apply_defaults, describes};
use crate::manifest::{FieldPath, Layout, Lenient, Resource, canonical_field, is_unordered};
use crate::noise::MaskedResource;
use crate::support::Pair;

/// Corrects the edits between the two canonical forms. `schemas` are null where there is no CRD.
pub fn correct(
    found: &mut Vec<Edit>,
    resources: Pair<&MaskedResource>,
    schemas: Pair<&Value>,
    layout: &Layout,
) {
    let stored = |resource: &MaskedResource, schema: &Value| {
        let mut body = resource.source.body.clone();
        apply_defaults(schema, &mut body);
        Resource { body, ..Resource::new(Value::Null, "") }
    };
    let (old, new) = (stored(resources.base, schemas.base), stored(resources.head, schemas.head));
    // A whole pod template is read by Kubernetes' own types.
    let templates =
        Vec::from_iter([&old, &new].into_iter().flat_map(Resource::pod_templates).map(|pod| pod.path));
    let is_own = |path: &FieldPath| {
        let overlaps = |other: &FieldPath| {
            other.keys().starts_with(&path.keys()) || path.keys().starts_with(&other.keys())
        };
        !templates.iter().any(|pod| path.keys().starts_with(&pod.keys()))
            && !resources.any(|side| side.hidden.iter().chain(&side.varying).any(overlaps))
    };
    let mut fields =
        Vec::from_iter([&old, &new].into_iter().flat_map(Resource::scheduling_fields).map(|(path, _)| path));
    fields.retain(is_own);
    fields.sort();
    fields.dedup();
    // List items are paired by the diff, so each field is hidden from it and found again by its path.
    let is_field = |path: &FieldPath| fields.iter().any(|field| field.keys() == path.keys());
    let as_text = |side: &Resource| {
        let mut body = side.body.clone();
        for path in &fields {
            if let Some(value) = path.get_mut(&mut body) {
                *value = value.to_string().into();
            }
        }
        body
    };
    let differing = edits(&as_text(&old), &as_text(&new), &|path, _| layout.scheduling_field(path).is_none());
    let mut real = Vec::new();
    for edit in differing.iter().filter(|edit| is_field(&edit.path)) {
        let [before, after] = [&edit.before, &edit.after].map(|text| {
            serde_json::from_str::<Value>(text.as_ref()?.text()).ok().filter(|value| !value.is_null())
        });
        let is_described = schemas.any(|schema| describes(schema, &edit.path));
        if !mean_the_same(edit.path.last_key(), before.as_ref(), after.as_ref(), is_described) {
            real.push(Edit::new(edit.path.clone(), before.as_ref(), after.as_ref()));
        }
    }
    let has_schema = schemas.any(|schema| schema.is_object());
    let is_only_spelled_out = |edit: &Edit| {
        has_schema && is_field(&edit.path) && !real.iter().any(|other| edit.path.keys() == other.path.keys())
    };
    found.retain(|edit| !is_only_spelled_out(edit));
    real.retain(|edit| {
        !found.iter().any(|known| {
            known.path.starts_with(&edit.path)
                || edit.path.starts_with(&known.path)
                    && known.values().any(|value| value.to_string().contains(edit.path.last_key()))
        })
    });
    found.extend(real);
}

/// Two values that Kubernetes would read alike are the same if they are stored alike, or a CRD describes them.
fn mean_the_same(key: &str, before: Option<&Value>, after: Option<&Value>, is_described: bool) -> bool {
    let canonical = |value: Option<&Value>| {
        canonical_field("", &Value::from_iter(value.map(|value| (key, value.clone()))))
    };
    let stored = |value: Option<&Value>| value.map(|value| in_order("", key, value));
    edits(&canonical(before), &canonical(after), &|_, _| false).is_empty()
        && (is_described || stored(before) == stored(after))
}

/// The value without what the server drops or what cannot matter: nulls, and the order of sets.
fn in_order(parent: &str, key: &str, value: &Value) -> Value {
    match value {
        Value::Object(map) => map
            .iter()
            .filter(|(_, child)| !child.is_null())
            .map(|(name, child)| (name, in_order(key, name, child)))
            .collect(),
        Value::Array(items) => {
            let mut items = Vec::from_iter(items.iter().map(|item| in_order(parent, key, item)));
            if is_unordered(parent, key) {
                items.sort_by_cached_key(Value::to_string);
            }
            items.into()
        }
        scalar => scalar.clone(),
    }
}

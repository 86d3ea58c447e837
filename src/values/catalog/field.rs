//! The scheduling fields that a value can feed, and a valid marker for each.

use std::sync::LazyLock;

use serde_json::{Value, json};

use crate::manifest::{FieldPath, PREFERRED, REQUIRED};

pub use crate::manifest::pods::SETTABLE_FIELDS as FIELDS;

pub const AFFINITY: &str = "affinity";
pub const NODE_AFFINITY: &str = "affinity.nodeAffinity";
/// What stands for the marker in a shape.
pub const MARKER: &str = "$marker";

/// A name in lower case, without separators.
pub fn squashed(name: &str) -> String {
    name.chars().filter(char::is_ascii_alphanumeric).map(|c| c.to_ascii_lowercase()).collect()
}

/// The field that a key is named after, and whether it has just that name.
pub fn named_by(key: &str) -> Option<(&'static str, bool)> {
    static NAMES: LazyLock<Vec<(String, &str, bool)>> = LazyLock::new(|| {
        let aliases = [
            ("priorityclass", "priorityClassName"),
            ("runtimeclass", "runtimeClassName"),
            ("nodeselectors", "nodeSelector"),
            ("antiaffinity", "affinity.podAntiAffinity"),
        ];
        let own =
            FIELDS.iter().map(|field| (squashed(field.rsplit('.').next().unwrap_or(field)), *field, true));
        own.chain(aliases.map(|(name, field)| (name.to_owned(), field, false))).collect()
    });
    let key = squashed(key);
    let fitting = NAMES.iter().filter(|(name, ..)| key.ends_with(name) && !key.contains("session"));
    let (name, field, is_own) = fitting.max_by_key(|(name, ..)| name.len())?;
    Some((field, *is_own && key == *name))
}

/// The field that has this key in a manifest.
pub fn with_key(key: &str) -> Option<&'static str> {
    FIELDS.into_iter().find(|field| field.rsplit('.').next() == Some(key))
}

/// The keys before the scheduling value's own, such as `broker`.
pub fn component(path: &FieldPath) -> Vec<&str> {
    let mut keys = path.keys();
    keys.truncate(
        keys.iter().position(|key| named_by(key).is_some()).unwrap_or(keys.len().saturating_sub(1)),
    );
    keys
}

/// Whether a scheduling value is meant for every component.
pub fn is_general(path: &FieldPath) -> bool {
    component(path).first().is_none_or(|key| matches!(*key, "global" | "defaults" | "default" | "common"))
}

/// Whether two fields are the same, or one is a part of the other.
pub fn overlap(a: &str, b: &str) -> bool {
    a == b || a.starts_with(AFFINITY) && b.starts_with(AFFINITY) && (a == AFFINITY || b == AFFINITY)
}

pub fn is_name(field: &str) -> bool {
    field.ends_with("Name")
}

fn expression() -> Value {
    json!({"key": MARKER, "operator": "In", "values": [MARKER]})
}

/// Whether a key directly inside the value belongs to Kubernetes' format.
pub fn is_standard_key(field: &str, key: &str) -> bool {
    match field {
        "nodeSelector" => !matches!(key, "enable" | "enabled"),
        AFFINITY => matches!(key, "nodeAffinity" | "podAffinity" | "podAntiAffinity"),
        _ => field.starts_with(AFFINITY) && matches!(key, REQUIRED | PREFERRED),
    }
}

/// What to put under a key of a chart's own format, going by its name.
pub fn guess(key: &str) -> Option<Value> {
    Some(match key {
        "key" | "name" | "topologyKey" | "value" => MARKER.into(),
        "values" => json!([MARKER]),
        "operator" => "In".into(),
        "enabled" | "enable" => true.into(),
        "matchExpressions" => json!([expression()]),
        "nodeSelectorTerms" => json!([{"matchExpressions": [expression()]}]),
        _ => return None,
    })
}

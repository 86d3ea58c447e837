//! What a schema says of one resource, with the rules of a CRD that JSON Schema cannot express.

use std::collections::HashSet;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::pattern::Pattern;
use crate::manifest::{FieldPath, Lenient};
use crate::model::{Finding, Rule};

/// One way in which a resource breaks its schema.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Violation {
    pub path: String,
    pub message: String,
}

impl Violation {
    pub fn finding(&self) -> Finding {
        Finding::quoting(Rule::Schema, &self.message).at(&self.path)
    }
}

#[derive(Default, Serialize, Deserialize)]
pub struct SchemaVerdict {
    pub violations: Vec<Violation>,
    /// Whether a CEL rule applies to something that the resource sets.
    pub has_cel_rules: bool,
    /// The same for a pattern that we cannot read.
    pub has_unreadable_pattern: bool,
}

/// Walks a value beside `node`, its structural schema, for unique lists, Go's patterns and CEL rules.
pub fn add_crd_rules(node: &Value, value: &Value, path: &FieldPath, found: &mut SchemaVerdict) {
    found.has_cel_rules |= !node["x-kubernetes-validations"].items().is_empty();
    if let (Some(pattern), Some(text)) = (node["pattern"].as_str(), value.as_str()) {
        match Pattern::of(pattern) {
            Pattern::GoOnly(regex) if !regex.is_match(text) => found.violations.push(Violation {
                path: path.to_string(),
                message: format!("the value does not match \"{pattern}\""),
            }),
            Pattern::Unreadable => found.has_unreadable_pattern = true,
            Pattern::GoOnly(_) | Pattern::Portable => {}
        }
    }
    let mut seen = HashSet::new();
    for (index, item) in value.items().iter().enumerate() {
        let keys = node["x-kubernetes-list-map-keys"].items();
        let (identity, what) = match node["x-kubernetes-list-type"].text() {
            "map" => (
                keys.iter().map(|key| item[key.text()].clone()).collect(),
                keys.iter().map(Lenient::text).collect::<Vec<_>>().join(" and "),
            ),
            "set" => (item.clone(), "value".to_owned()),
            _ => (index.into(), String::new()),
        };
        if !seen.insert(identity) {
            found.violations.push(Violation {
                path: path.join(index).to_string(),
                message: format!("a duplicate: an earlier item has the same {what}"),
            });
        }
        add_crd_rules(&node["items"], item, &path.join(index), found);
    }
    for (name, child) in value.entries() {
        let schema = node["properties"].get(name).unwrap_or(&node["additionalProperties"]);
        if schema.is_object() {
            add_crd_rules(schema, child, &path.join(name.as_str()), found);
        }
    }
}

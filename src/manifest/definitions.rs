//! What a CustomResourceDefinition says about a resource.

use serde_json::Value;

use super::Lenient;
use super::path::{FieldPath, Step};
use super::resource::Resource;

pub fn defines(definition: &Resource, resource: &Resource) -> bool {
    let spec = &definition.body["spec"];
    spec["group"] == resource.group() && spec["names"]["kind"] == resource.kind()
}

/// The schema of the resource's version; null if there is none.
pub fn schema_of<'a>(definition: &'a Resource, resource: &Resource) -> &'a Value {
    let name = resource.api_version().rsplit('/').next().unwrap_or_default();
    let version = definition.body["spec"]["versions"].items().iter().find(|version| version["name"] == name);
    version.map_or(&Value::Null, |version| &version["schema"]["openAPIV3Schema"])
}

/// Whether a schema has a place for the field.
pub fn describes(schema: &Value, path: &FieldPath) -> bool {
    let found = path.0.iter().fold(schema, |node, step| match step {
        Step::Key(key) => node["properties"].get(key).unwrap_or(&node["additionalProperties"]),
        _ => &node["items"],
    });
    found.is_object()
}

/// Drops nulls that are not allowed and fills in defaults, as the server does before it validates.
pub fn apply_defaults(node: &Value, value: &mut Value) {
    match value {
        Value::Object(map) => {
            let schema_of = |name: &str| {
                let unnamed = node.get("additionalProperties").filter(|schema| schema.is_object());
                node["properties"].get(name).or(unnamed)
            };
            map.retain(|name, child| {
                !child.is_null() || schema_of(name).is_none_or(|schema| schema["nullable"] == true)
            });
            for (name, property) in
                node["properties"].entries().filter(|(_, property)| !property["default"].is_null())
            {
                map.entry(name).or_insert_with(|| property["default"].clone());
            }
            for (name, child) in map.iter_mut() {
                if let Some(schema) = schema_of(name) {
                    apply_defaults(schema, child);
                }
            }
        }
        Value::Array(items) => {
            for item in items {
                if item.is_null() && node["items"]["nullable"] != true {
                    *item = node["items"]["default"].clone();
                }
                apply_defaults(&node["items"], item);
            }
        }
        _ => {}
    }
}

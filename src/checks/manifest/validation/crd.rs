//! Turns a CRD's structural schema into plain JSON Schema, so that either validator can apply it.
//!
//! What JSON Schema cannot say is done around it: defaults and null pruning before, as the API
//! server does, and in `verdict` the uniqueness of list keys and patterns in Go's dialect.

use std::collections::HashSet;

use serde_json::{Value, json};

use super::pattern::Pattern;
use crate::manifest::{Lenient, built_in};

const VALUE_KEYWORDS: [&str; 14] = [
    "minimum",
    "maximum",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "minProperties",
    "maxProperties",
    "multipleOf",
    "uniqueItems",
    "required",
    "enum",
    "exclusiveMinimum",
    "exclusiveMaximum",
];
/// The formats that Kubernetes and both validators check alike.
pub const FORMATS: [&str; 4] = ["date-time", "date", "ipv4", "ipv6"];

/// The JSON Schema of a whole custom resource.
pub fn json_schema(structural: &Value) -> Value {
    let mut schema = convert(structural, true);
    let metadata = built_in::metadata_type();
    add_object_fields(&mut schema, json!({"$ref": format!("#/definitions/{metadata}")}));
    schema["definitions"] = built_in::schema(metadata)["definitions"].take();
    schema
}

fn add_object_fields(schema: &mut Value, metadata: Value) {
    for field in ["apiVersion", "kind"] {
        if schema["properties"][field].is_null() {
            schema["properties"][field] = json!({"type": "string"});
        }
    }
    // A CRD may restrict the name, but never the other fields of the metadata.
    let mut own = schema["properties"]["metadata"].take();
    let name = own.pointer_mut("/properties/name").map_or(json!({}), Value::take);
    schema["properties"]["metadata"] = json!({"allOf": [metadata, {"properties": {"name": name}}]});
}

/// `strict` is off inside `anyOf` and the like, which only add conditions to declared fields.
fn convert(node: &Value, strict: bool) -> Value {
    let mut schema = json!({});
    for keyword in VALUE_KEYWORDS {
        let is_void = node[keyword].is_null() || node[keyword] == false || node[keyword] == json!([]);
        if !is_void {
            schema[keyword] = node[keyword].clone();
        }
    }
    if let Some(pattern) =
        node["pattern"].as_str().filter(|pattern| matches!(Pattern::of(pattern), Pattern::Portable))
    {
        schema["pattern"] = pattern.into();
    }
    if FORMATS.contains(&node["format"].text()) {
        schema["format"] = node["format"].clone();
    }
    let mut types: Vec<&str> = if node["x-kubernetes-int-or-string"] == true {
        vec!["integer", "string"]
    } else {
        Vec::from_iter(node["type"].as_str())
    };
    types.retain(|name| !name.is_empty());
    let nullable = node["nullable"] == true;
    if !types.is_empty() {
        types.extend(nullable.then_some("null"));
        schema["type"] = types.into();
    }
    for keyword in ["enum", "required"] {
        if let Some(Value::Array(items)) = schema.get_mut(keyword) {
            items.extend((nullable && keyword == "enum").then_some(Value::Null));
            let mut seen = HashSet::new();
            items.retain(|item| seen.insert(item.clone()));
        }
    }
    for keyword in ["allOf", "anyOf", "oneOf"] {
        // The server does not apply conditions to a null that it allows.
        let mut branches: Vec<Value> =
            node[keyword].items().iter().map(|branch| convert(branch, false)).collect();
        if nullable && !branches.is_empty() {
            branches = vec![json!({"anyOf": [{"type": "null"}, {keyword: branches}]})];
        }
        if !branches.is_empty() {
            schema[keyword] = branches.into();
        }
    }
    if node["not"].is_object() && !nullable {
        schema["not"] = convert(&node["not"], false);
    }
    convert_children(node, strict, &mut schema);
    schema
}

fn convert_children(node: &Value, strict: bool, schema: &mut Value) {
    for (name, property) in node["properties"].entries() {
        schema["properties"][name] = convert(property, strict);
    }
    let preserves = node["x-kubernetes-preserve-unknown-fields"] == true;
    if node["items"].is_object() {
        let mut items = node["items"].clone();
        if preserves {
            items["x-kubernetes-preserve-unknown-fields"] = true.into();
        }
        schema["items"] = convert(&items, strict);
    }
    if node["additionalProperties"].is_object() {
        schema["additionalProperties"] = convert(&node["additionalProperties"], strict);
    } else if strict && !preserves && node["type"] == "object" && node["additionalProperties"] != true {
        schema["additionalProperties"] = false.into();
    }
    if node["x-kubernetes-embedded-resource"] == true {
        add_object_fields(schema, json!({"$ref": format!("#/definitions/{}", built_in::metadata_type())}));
        let mut required: Vec<Value> = schema["required"].items().to_vec();
        required.retain(|name| name != "apiVersion" && name != "kind");
        schema["required"] = [required, vec!["apiVersion".into(), "kind".into()]].concat().into();
    }
}

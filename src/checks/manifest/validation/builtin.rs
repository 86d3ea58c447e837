//! Validates in this process, and words the errors without quoting values, which may be secret.

use std::sync::Arc;

use anyhow::{Result, anyhow};
use jsonschema::error::ValidationErrorKind as Kind;
use jsonschema::{Draft, ValidationError};
use serde_json::Value;

use super::catalog::Schema;
use super::verdict::Violation;
use crate::manifest::{FieldPath, Lenient, Resource, Step};
use crate::support::{Digest, Memo};

#[derive(Default)]
pub struct Builtin {
    compiled: Memo<Digest, Arc<jsonschema::Validator>>,
}

impl Builtin {
    pub fn check(&self, schema: &Schema, resource: &Resource) -> Result<Vec<Violation>> {
        let validator = self.compiled.try_get(schema.digest, || {
            // Like kubeconform, read a schema that names no draft as draft 4.
            let mut options = jsonschema::options();
            if schema.json().get("$schema").is_none() {
                options = options.with_draft(Draft::Draft4);
            }
            let built = options.build(schema.json()).map(Arc::new);
            built.map_err(|error| {
                let (api, kind, place) = (resource.api_version(), resource.kind(), error.instance_path());
                anyhow!("the schema for {api} {kind} is not valid at {place}: {}", error.masked())
            })
        })?;
        let instance = schema.instance(resource);
        if validator.is_valid(&instance) {
            return Ok(Vec::new());
        }
        let mut found: Vec<Violation> =
            validator.iter_errors(&instance).flat_map(|error| violations(&error, &instance)).collect();
        found.sort();
        found.dedup();
        Ok(found)
    }
}

fn violations(error: &ValidationError, root: &Value) -> Vec<Violation> {
    let path = from_pointer(error.instance_path().as_str(), root);
    let at = |path: &FieldPath, message: String| Violation { path: path.to_string(), message };
    let unknown = |field: &String| at(&path.join(field.as_str()), unknown_field(field));
    match error.kind() {
        Kind::AdditionalProperties { unexpected } => unexpected.iter().map(unknown).collect(),
        // This is how an object that allows no fields at all is reported.
        Kind::FalseSchema if error.schema_path().as_str().ends_with("/additionalProperties") => path
            .get(root)
            .into_iter()
            .flat_map(|object| object.entries())
            .map(|(field, _)| unknown(field))
            .collect(),
        Kind::Required { property } => vec![at(
            &path.join(property.text()),
            format!("the required field `{}` is missing", property.text()),
        )],
        Kind::Type { .. } => {
            let text = error.masked().to_string();
            let wanted: Vec<&str> =
                text.split('"').skip(1).step_by(2).filter(|name| *name != "null").collect();
            let found = type_name(error.instance());
            let lacks_quotes =
                wanted.contains(&"string") && matches!(found, "boolean" | "integer" | "number");
            let advice = if lacks_quotes { "; quote it" } else { "" };
            vec![at(&path, format!("expected {}, but got {found}{advice}", wanted.join(" or ")))]
        }
        _ => vec![at(&path, error.masked_with("the value").to_string())],
    }
}

fn type_name(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "number",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// Only the tree can tell an index in a JSON pointer from a key that is a number.
fn from_pointer(pointer: &str, root: &Value) -> FieldPath {
    let mut path = FieldPath::default();
    for token in pointer.split('/').skip(1) {
        let index = token.parse().ok().filter(|_| path.get(root).is_some_and(Value::is_array));
        path.push(index.map_or_else(|| Step::Key(token.replace("~1", "/").replace("~0", "~")), Step::Index));
    }
    path
}

/// The cause of a finding about a field that the schema lacks.
pub fn unknown_field(field: &str) -> String {
    format!("unknown field `{field}`")
}

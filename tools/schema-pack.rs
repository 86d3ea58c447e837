//! Builds `src/manifest/schemas.json.gz` from Kubernetes' OpenAPI definitions.
//!
//! Usage: `cargo run --example schema-pack -- OUTPUT 1.25=FILE 1.26=FILE ...`, where each file is
//! a release's `api/openapi-spec/swagger.json`, or a `_definitions.json` made from one.
//!
//! Each type becomes a strict JSON Schema (draft 4) without descriptions. A type that is the same
//! in several releases, down to its leaves, is stored once.

use std::collections::BTreeMap;
use std::io::Write;

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::{Map, Value, json};

/// Stands for a type's own name until it has one.
const ITSELF: &str = "\u{1}";

/// Fields that the definitions call required, and that the server defaults or takes as empty.
const NOT_REQUIRED: [(&str, &str); 10] = [
    ("CSIDriver", "spec"),
    ("HTTPHeader", "value"),
    ("PodFailurePolicy", "rules"),
    ("PodFailurePolicyOnPodConditionsPattern", "status"),
    ("PodFailurePolicyRule", "onPodConditions"),
    ("PreferredSchedulingTerm", "preference"),
    ("PriorityClass", "value"),
    ("RoleRef", "apiGroup"),
    ("SleepAction", "seconds"),
    ("Sysctl", "value"),
];

#[derive(Default)]
struct Pack {
    /// The name of each distinct schema, by its text.
    names: BTreeMap<String, String>,
    types: Map<String, Value>,
}

struct Release<'a> {
    definitions: &'a Map<String, Value>,
    names: BTreeMap<String, String>,
    pack: &'a mut Pack,
}

fn main() -> Result<()> {
    let mut args = std::env::args().skip(1);
    let output = args.next().context("usage: schema-pack OUTPUT 1.25=FILE ...")?;
    let (mut pack, mut kinds) = (Pack::default(), Map::new());
    for arg in args {
        let (version, file) = arg.split_once('=').context("write each input as VERSION=FILE")?;
        let document: Value =
            serde_json::from_slice(&std::fs::read(file).with_context(|| format!("cannot read {file}"))?)?;
        let definitions = document["definitions"]
            .as_object()
            .or(document["$defs"].as_object())
            .context("no definitions")?;
        kinds.insert(
            version.to_owned(),
            Release { definitions, names: BTreeMap::new(), pack: &mut pack }.kinds()?,
        );
    }
    let mut encoder = GzEncoder::new(std::fs::File::create(output)?, Compression::best());
    encoder.write_all(json!({"kinds": kinds, "types": pack.types}).to_string().as_bytes())?;
    encoder.finish()?;
    Ok(())
}

impl Release<'_> {
    /// The type of each `group/version/Kind` that is an object of its own.
    fn kinds(&mut self) -> Result<Value> {
        let mut kinds = Map::new();
        for (name, definition) in self.definitions {
            if !definition["properties"]["metadata"]["$ref"]
                .as_str()
                .is_some_and(|name| name.ends_with(".ObjectMeta"))
            {
                continue;
            }
            for served in definition["x-kubernetes-group-version-kind"].as_array().into_iter().flatten() {
                let parts =
                    ["group", "version", "kind"].map(|part| served[part].as_str().unwrap_or_default());
                kinds.insert(parts.join("/").trim_start_matches('/').to_owned(), self.named(name)?.into());
            }
        }
        Ok(kinds.into())
    }

    fn named(&mut self, full_name: &str) -> Result<String> {
        if let Some(name) = self.names.get(full_name) {
            return Ok(name.clone());
        }
        self.names.insert(full_name.to_owned(), ITSELF.to_owned());
        let short = full_name.rsplit('.').next().unwrap_or(full_name);
        let schema = match short {
            // One `type` with several names: a `oneOf` whose branches both take null refuses it.
            "IntOrString" => json!({"type": ["integer", "string", "null"]}),
            "Quantity" => json!({"type": ["number", "string", "null"]}),
            "RawExtension" => json!({}),
            _ => {
                let definition = self.definitions.get(full_name);
                let mut definition =
                    definition.with_context(|| format!("no definition of {full_name}"))?.clone();
                if let Some(Value::Array(required)) = definition.get_mut("required") {
                    required
                        .retain(|field| !NOT_REQUIRED.contains(&(short, field.as_str().unwrap_or_default())));
                }
                self.convert(&definition, true)?
            }
        };
        let fresh = format!("{short}.{}", self.pack.types.len());
        let name = self.pack.names.entry(format!("{short}{schema}")).or_insert(fresh).clone();
        self.pack
            .types
            .insert(name.clone(), serde_json::from_str(&schema.to_string().replace("\\u0001", &name))?);
        self.names.insert(full_name.to_owned(), name.clone());
        Ok(name)
    }

    /// Go reads null as "not set", so it is allowed wherever a field may be left out.
    fn convert(&mut self, node: &Value, nullable: bool) -> Result<Value> {
        if let Some(reference) = node["$ref"].as_str() {
            let name = self.named(reference.rsplit('/').next().unwrap_or(reference))?;
            return Ok(json!({"$ref": format!("#/definitions/{name}")}));
        }
        let mut schema = json!({});
        if let Some(kind) = node["type"].as_str().or(node["type"][0].as_str()) {
            schema["type"] = if nullable { json!([kind, "null"]) } else { json!(kind) };
        }
        if node["format"] == "int32" {
            (schema["minimum"], schema["maximum"]) = (i32::MIN.into(), i32::MAX.into());
        }
        let required = node["required"].as_array().cloned().unwrap_or_default();
        for (name, property) in node["properties"].as_object().into_iter().flatten() {
            schema["properties"][name] = self.convert(property, !required.contains(&json!(name)))?;
            schema["additionalProperties"] = false.into();
        }
        if !required.is_empty() {
            schema["required"] = required.into();
        }
        for keyword in ["items", "additionalProperties"] {
            if node[keyword].is_object() {
                schema[keyword] = self.convert(&node[keyword], true)?;
            }
        }
        Ok(schema)
    }
}

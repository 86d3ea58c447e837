//! Fills an ApplicationSet's parameters into its templates.

use anyhow::{Result, anyhow};
use regex::{Captures, regex};
use serde_json::{Value, json};

use crate::manifest::{FieldPath, Lenient, Step, each_node};
use crate::template::evaluate;

/// It stands for Argo CD's `normalize` and `slugify`. They make names, so a rare difference in length
/// is the same on both sides.
const NORMALIZE: &str = concat!(
    r#"{{ define "normalize" }}"#,
    r#"{{ regexReplaceAll "[^-.a-z0-9]" (lower .) "-" | trunc 253 | trimAll "-." }}"#,
    "{{ end }}",
);

/// How a set writes its parameters and placeholders.
#[derive(Clone, Copy, PartialEq)]
pub enum Style {
    /// With `goTemplate: true`.
    Go,
    Plain,
}

impl Style {
    /// Without `goTemplate`, parameters are strings under dotted names.
    pub fn parameters(self, parameters: &Value) -> Value {
        if self == Self::Go && parameters.is_object() { parameters.clone() } else { flattened(parameters) }
    }

    pub fn fill(self, template: &Value, parameters: &Value) -> Result<Value> {
        Ok(match template {
            Value::String(text) => self.fill_text(text, parameters)?.into(),
            Value::Array(items) => {
                items.iter().map(|item| self.fill(item, parameters)).collect::<Result<_>>()?
            }
            Value::Object(map) => {
                let entry = |(key, value): (&String, _)| {
                    Ok((self.fill_text(key, parameters)?, self.fill(value, parameters)?))
                };
                map.iter().map(entry).collect::<Result<_>>()?
            }
            other => other.clone(),
        })
    }

    pub fn fill_text(self, text: &str, parameters: &Value) -> Result<String> {
        let placeholder = regex!(r"\{\{\s*(.*?)\s*\}\}");
        if self == Self::Go && text.contains("{{") {
            // A call of one of Argo CD's own functions, with any options.
            let own_call = regex!(r"([\s({|-])(?:normalize|slugify(?:\s+(?:\d+|true|false))*)\b");
            let in_action = |action: &Captures| {
                own_call.replace_all(&action[0], r#"${1}include "normalize""#).into_owned()
            };
            let text = NORMALIZE.to_owned() + &placeholder.replace_all(text, in_action);
            return evaluate(&text, parameters).map_err(|stop| anyhow!("cannot run its template: {stop}"));
        }
        let value = |found: &Captures| parameters[&found[1]].as_str().unwrap_or(&found[0]).to_owned();
        Ok(placeholder.replace_all(text, value).into_owned())
    }
}

/// A parameter that a Go template reads whatever the others are, and that is not there.
pub fn missing_key(template: &Value, parameters: &Value) -> Option<String> {
    let mut texts = Vec::new();
    each_node(template, |_, value| {
        texts.extend(value.as_str().filter(|text| !regex!(r"\{\{-? *(if|with|range) ").is_match(text)))
    });
    let actions = texts.into_iter().flat_map(|text| regex!(r"\{\{-? *\(?\.([\w.]+)").captures_iter(text));
    actions
        .map(|found| found[1].to_owned())
        .find(|key| FieldPath::of(key.split('.')).get(parameters).is_none())
}

pub fn flattened(parameters: &Value) -> Value {
    let mut flat = json!({});
    each_node(parameters, |path, value| {
        if !value.is_object() && !value.is_array() && !path.0.is_empty() {
            let steps = path.0.iter().map(|step| match step {
                Step::Key(key) => key.to_string(),
                other => FieldPath(vec![other.clone()]).to_string().replace(['[', ']'], ""),
            });
            flat[Vec::from_iter(steps).join(".")] = value.printed().into();
        }
    });
    flat
}

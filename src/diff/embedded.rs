//! Reads the YAML and JSON that ConfigMaps and Secrets hold as text, and compares it as data.

use regex::regex;
use serde_json::Value;

use super::walk::{self, Edit};
use super::{class, describe};
use crate::manifest::pods::names_a_pod;
use crate::manifest::{FieldPath, Layout, Lenient, Resource, Step, yaml};
use crate::model::{Class, Op};
use crate::noise::decoded;
use crate::support::Pair;

/// With more edits than this, a diff of the text reads better.
const MOST_EDITS: usize = 12;

/// An edit inside a document, with its path from the top of that.
#[derive(Clone)]
pub struct Inner {
    pub edit: Edit,
    pub class: Class,
    pub summary: String,
}

/// The text at a path, if that is an entry of a ConfigMap or a Secret.
pub fn text_at(resource: &Resource, path: &FieldPath) -> Option<String> {
    let text = || path.get(&resource.body)?.as_str();
    match path.keys()[..] {
        ["data", _] if resource.is("Secret") => decoded(text()?),
        ["data" | "stringData", _] if resource.is("ConfigMap") || resource.is("Secret") => {
            text().map(str::to_owned)
        }
        _ => None,
    }
}

/// Each entry of a ConfigMap or a Secret that is text.
pub fn texts(resource: &Resource) -> impl Iterator<Item = (FieldPath, String)> {
    let keys =
        |map: &'static str| resource.body[map].entries().map(move |(key, _)| FieldPath::of([map, key]));
    keys("data").chain(keys("stringData")).filter_map(|path| Some((path.clone(), text_at(resource, &path)?)))
}

#[derive(Clone, Copy)]
pub enum Format {
    Json,
    Yaml,
}

impl Format {
    /// The format of a file, with its data. Much else parses as YAML, so that needs a name or a shape to show it.
    pub fn of(name: &str, text: &str) -> Option<(Self, Value)> {
        let is_named_yaml = name.ends_with(".yaml") || name.ends_with(".yml");
        let is_named = is_named_yaml || name.ends_with(".json");
        let has_parts = |data: &Value| data.is_object() || data.is_array();
        let is_document = |data: &Value| {
            let is_nested = data.items().iter().chain(data.entries().map(|(_, child)| child)).any(has_parts);
            has_parts(data) && (is_named || is_nested && data.entries().all(|(key, _)| !key.contains(' ')))
        };
        let is_json = |data: &Value| !is_named_yaml && (is_document(data) || data.entries().next().is_some());
        if let Some(data) = Self::Json.read(text).ok().filter(is_json) {
            return Some((Self::Json, data));
        }
        let has_other_name = regex!(r"\.\w{1,10}$").is_match(name) && !names_a_pod(text);
        let may_be_yaml =
            is_named_yaml || !has_other_name && !text.starts_with("#!") && text.trim().contains('\n');
        Some((Self::Yaml, may_be_yaml.then(|| Self::Yaml.read(text).ok())?.filter(is_document)?))
    }

    /// Several documents are a list. An error does not quote the text.
    pub fn read(self, text: &str) -> Result<Value, String> {
        if let Self::Json = self {
            return serde_json::from_str(text).map_err(|error| format!("JSON, at its line {}", error.line()));
        }
        let all = yaml::parse(text, 1)
            .map_err(|error| format!("YAML, at its line {}: {}", error.line, error.problem))?;
        let mut all = Vec::from_iter(all.into_iter().map(|one| one.value).filter(|value| !value.is_null()));
        Ok(if all.len() == 1 { all.remove(0) } else { all.into() })
    }
}

/// The edits between two texts of one entry. `None` unless both are documents.
pub fn edits(name: &str, texts: Pair<&str>) -> Option<Vec<Inner>> {
    let ((_, old), (_, new)) = Format::of(name, texts.base).zip(Format::of(name, texts.head))?;
    // The prover reads such a document as it does a custom resource.
    let layout = if texts.any(|text| names_a_pod(text)) {
        Layout::of_kind("example.com/v1", "")
    } else {
        Layout::of([])
    };
    let has_pod = layout.has_pod();
    let inner = |edit: Edit| {
        let class = if has_pod { class::of_edit(&layout, &edit, &Default::default()) } else { Class::Other };
        Inner { class, summary: format!("{} in {name}", describe::edit(&layout, &edit)), edit }
    };
    let all =
        walk::edits(&old, &new, &|path, value| has_pod && class::holds_mixed_classes(&layout, path, value));
    Some(all.into_iter().map(inner).collect())
}

/// What to report for an edit to a resource: edits inside a document, and `None` where it takes the text itself.
pub fn inside(sides: Pair<&Resource>, edit: &Edit) -> Vec<Option<Inner>> {
    let texts = text_at(sides.base, &edit.path).zip(text_at(sides.head, &edit.path));
    let all = texts
        .and_then(|(base, head)| edits(edit.path.last_key(), Pair { base: &base, head: &head }))
        .unwrap_or_default();
    // In a Secret a key may be one too, above all one that comes or goes.
    let is_plain = |step: &Step| match step {
        Step::Key(key) => regex!("^[a-zA-Z_.-]{1,40}$").is_match(key),
        step => matches!(step, Step::Index(_)),
    };
    let count = all.len();
    let is_shown = |one: &Inner| {
        let path = &one.edit.path.0;
        one.class == Class::Scheduling
            || count <= MOST_EDITS
                && !path.is_empty()
                && (!sides.head.is("Secret") || one.edit.op == Op::Modified && path.iter().all(is_plain))
    };
    let mut shown = Vec::from_iter(all.into_iter().filter(is_shown).map(Some));
    if shown.is_empty() || shown.len() < count {
        shown.push(None);
    }
    shown
}

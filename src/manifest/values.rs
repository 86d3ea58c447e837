//! Trees of chart values.

use serde_json::Value;

use super::path::{FieldPath, Step};
use super::{Lenient, yaml};

/// A values file; null if it is not YAML, which is for helm to report. Helm 4 merges its documents,
/// and ends its last line.
pub fn read(text: &str) -> Value {
    let end = if text.ends_with('\n') { "" } else { "\n" };
    let documents = yaml::parse(&format!("{text}{end}"), 1).unwrap_or_default();
    let mut all = Value::Null;
    for document in documents.iter().filter(|document| !document.value.is_null()) {
        overlay(&mut all, &document.value);
    }
    all
}

/// The same as helm 3 reads it, where that may differ.
pub fn read_as_helm_3(text: &str) -> Option<Value> {
    (text.contains("\n---") || !text.ends_with('\n')).then(|| yaml::parse_one(text).unwrap_or_default())
}

/// Merges maps, and replaces anything else.
pub fn overlay(base: &mut Value, over: &Value) {
    if base.is_object() && over.is_object() {
        over.entries().for_each(|(key, value)| overlay(&mut base[key], value));
    } else {
        *base = over.clone();
    }
}

pub fn lookup<'a>(values: &'a Value, path: &[String]) -> &'a Value {
    path.iter().fold(values, |value, key| &value[key])
}

/// Whether the text is one of the tree's values.
pub fn holds(tree: &Value, text: &str) -> bool {
    tree == text
        || tree.items().iter().chain(tree.entries().map(|(_, value)| value)).any(|value| holds(value, text))
}

/// Whether a template's `if` would take the value for true.
pub fn is_set(value: &Value) -> bool {
    match value {
        Value::Null => false,
        Value::Array(items) => !items.is_empty(),
        Value::Object(map) => !map.is_empty(),
        scalar => *scalar != false && *scalar != 0 && *scalar != "",
    }
}

/// A values file that sets these. Helm replaces a list whole, so one that is set in part is copied
/// from the first of the `present` values that has it.
pub fn file_with<'a>(
    settings: impl IntoIterator<Item = (&'a FieldPath, &'a Value)>,
    present: &[&Value],
) -> Value {
    let mut all = Value::Object(Default::default());
    for (path, value) in settings {
        let keys = path.0.iter().take_while(|step| matches!(step, Step::Key(_))).count();
        let (list, inside) = (FieldPath(path.0[..keys].to_vec()), &path.0[keys..]);
        if inside.is_empty() {
            overlay(&mut all, &tree_with(&path.0, value));
            continue;
        }
        let known = [&all]
            .into_iter()
            .chain(present.iter().copied())
            .find_map(|values| list.get(values).filter(|found| found.is_array()));
        let mut items = known.cloned().unwrap_or_default();
        put(&mut items, inside, value);
        list.insert(&mut all, items);
    }
    all
}

/// A tree that has nothing but the value, at the path.
fn tree_with(path: &[Step], value: &Value) -> Value {
    let mut all = Value::Null;
    put(&mut all, path, value);
    all
}

fn put(node: &mut Value, path: &[Step], value: &Value) {
    match (path.split_first(), node) {
        (None, node) => *node = value.clone(),
        (Some((Step::Key(key), rest)), node) => {
            if !node.is_object() {
                *node = Value::Object(Default::default());
            }
            put(&mut node[key], rest, value);
        }
        (Some((Step::Index(at), rest)), Value::Array(items)) if *at < items.len() => {
            put(&mut items[*at], rest, value)
        }
        (Some((_, rest)), node) => *node = Value::Array(vec![tree_with(rest, value)]),
    }
}

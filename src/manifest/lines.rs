//! Finds the lines on which a text has a field of a resource.

use std::collections::HashMap;
use std::ops::Range;

use serde_json::Value;

use super::Lenient;
use super::path::{FieldPath, Step};
use super::resource::Resource;
use super::yaml::{key_lines, parse_one};

/// One document, with the lines of its keys.
struct Located {
    /// The number of its first line in the whole text, from 0.
    start: usize,
    length: usize,
    value: Value,
    keys: Vec<(FieldPath, usize)>,
}

impl Located {
    fn new(start: usize, text: &str) -> Self {
        Self {
            start,
            length: text.trim_end().lines().count(),
            value: parse_one(text).unwrap_or_default(),
            keys: key_lines(text),
        }
    }

    /// The document itself, and the items of a `List`.
    fn objects(&self) -> impl Iterator<Item = (FieldPath, &Value)> {
        let items = self.value["items"].items().iter().enumerate();
        [(FieldPath::default(), &self.value)]
            .into_iter()
            .chain(items.map(|(at, item)| (FieldPath::of(["items"]).join(at), item)))
    }
}

/// The documents of one text.
pub struct Documents {
    all: Vec<Located>,
    /// The positions of those that have a resource of this kind and name.
    by_name: HashMap<(String, String), Vec<usize>>,
}

impl Documents {
    /// Each comes with the number of its first line, from 0.
    pub fn new<'a>(documents: impl IntoIterator<Item = (usize, &'a str)>) -> Self {
        let all = Vec::from_iter(documents.into_iter().map(|(start, text)| Located::new(start, text)));
        let mut by_name: HashMap<_, Vec<usize>> = HashMap::new();
        for (at, document) in all.iter().enumerate() {
            document.objects().for_each(|(_, value)| by_name.entry(key_of(value)).or_default().push(at));
        }
        Self { all, by_name }
    }
}

fn key_of(body: &Value) -> (String, String) {
    (body["kind"].printed(), body["metadata"]["name"].printed())
}

/// The lines, from 0, of as much of the path as the documents have. The path is one into the
/// resource's canonical body, whose lists may be in another order.
pub fn lines_of(documents: &Documents, resource: &Resource, path: &FieldPath) -> Option<Range<usize>> {
    // A name that is random is not there as it is masked.
    let named = documents
        .by_name
        .get(&key_of(&resource.body))
        .cloned()
        .unwrap_or_else(|| (0..documents.all.len()).collect());
    let objects = named
        .iter()
        .map(|at| &documents.all[*at])
        .flat_map(|document| document.objects().map(move |(at, value)| (document, at, value)));
    let likeness = |value: &Value| {
        ["name", "namespace"].map(|field| value["metadata"][field] == resource.body["metadata"][field])
    };
    let candidates = objects.filter(|(.., value)| value["kind"] == resource.kind());
    let (document, mut found, mut raw) =
        candidates.min_by_key(|(.., value)| std::cmp::Reverse(likeness(value)))?;
    let mut canonical = &resource.body;
    for step in &path.0 {
        canonical = FieldPath(vec![step.clone()]).get(canonical).unwrap_or(&Value::Null);
        let position = |is_it: &dyn Fn(&Value) -> bool| raw.items().iter().position(is_it).map(Step::Index);
        let is_like = |item: &Value| {
            item == canonical
                || canonical.is_object() && canonical.entries().all(|(key, value)| item[key] == *value)
        };
        let step = match step {
            Step::Item { field, value } => position(&|item| item[field].printed() == *value),
            Step::Index(index) if !raw.get(index).is_some_and(is_like) => {
                position(&is_like).or(Some(step.clone()))
            }
            _ => Some(step.clone()),
        };
        let Some((inner, step)) = step.and_then(|step| Some((FieldPath(vec![step.clone()]).get(raw)?, step)))
        else {
            break;
        };
        found.push(step);
        raw = inner;
    }
    // Of a key that is there twice, the last counts.
    let own = document.keys.iter().rposition(|(key, _)| *key == found);
    let first = own.or_else(|| document.keys.iter().position(|(key, _)| key.keys() == ["kind"]))?;
    let start = document.keys[first].1;
    let end = document.keys[first..]
        .iter()
        .find(|(key, _)| !key.starts_with(&found))
        .map_or(document.length, |(_, line)| *line);
    Some(document.start + start..document.start + end.max(start + 1))
}

//! Finds the lines on which a text has a field of a resource.

use std::cmp::Reverse;
use std::collections::HashMap;
use std::ops::Range;

use serde_json::Value;

use super::Lenient;
use super::path::{FieldPath, Step};
use super::resource::Resource;
use super::yaml::{Key, keys, parse_one};

/// One document, with the lines of its keys.
struct Located {
    /// The number of its first line in the whole text, from 0.
    start: usize,
    length: usize,
    value: Value,
    keys: Vec<Key>,
}

impl Located {
    fn new(start: usize, text: &str) -> Self {
        Self {
            start,
            length: text.trim_end().lines().count(),
            value: parse_one(text).unwrap_or_default(),
            keys: keys(text),
        }
    }

    /// The lines of a field. Of a key that is there twice, the last counts.
    fn lines_of(&self, path: &FieldPath) -> Option<Range<usize>> {
        let (mut inside, mut lines) = (&self.keys[..], 0..self.length);
        for (depth, step) in path.0.iter().enumerate() {
            let at = inside.iter().rposition(|key| key.depth == depth && key.step == *step)?;
            let (start, later) = (inside[at].line, &inside[at + 1..]);
            let next = later.iter().position(|key| key.depth <= depth);
            lines = start..next.map_or(lines.end, |next| later[next].line);
            inside = &later[..next.unwrap_or(later.len())];
        }
        Some(lines)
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

    /// The object most like the resource, with its document and its place in that.
    fn find(&self, resource: &Resource) -> Option<(&Located, FieldPath, &Value)> {
        let named: Vec<&Located> = match self.by_name.get(&key_of(&resource.body)) {
            Some(positions) => positions.iter().map(|at| &self.all[*at]).collect(),
            // A random name is masked in the resource, and not in the text.
            None => self.all.iter().collect(),
        };
        let likeness = |value: &Value| {
            ["name", "namespace"].map(|field| value["metadata"][field] == resource.body["metadata"][field])
        };
        named
            .into_iter()
            .flat_map(|document| document.objects().map(move |(at, value)| (document, at, value)))
            .filter(|(.., value)| value["kind"] == resource.kind())
            .min_by_key(|(.., value)| Reverse(likeness(value)))
    }
}

fn key_of(body: &Value) -> (String, String) {
    (body["kind"].printed(), body["metadata"]["name"].printed())
}

/// The lines, from 0, of as much of the path as the documents have. The path is one into the
/// resource's canonical body, whose lists may be in another order.
pub fn lines_of(documents: &Documents, resource: &Resource, path: &FieldPath) -> Option<Range<usize>> {
    let (document, root, written) = documents.find(resource)?;
    let found = root.extended(&steps_as_written(path, &resource.body, written));
    let kind = || document.lines_of(&FieldPath::of(["kind"])).map(|lines| lines.start);
    let Range { start, end } = match document.lines_of(&found) {
        Some(all) if found.0.is_empty() => kind()?..all.end,
        Some(lines) => lines,
        None => kind().map(|line| line..line)?,
    };
    Some(document.start + start..document.start + end.max(start + 1))
}

/// Follows a path into the canonical body through the object as it was written, as far as that has it.
fn steps_as_written(path: &FieldPath, mut canonical: &Value, mut written: &Value) -> Vec<Step> {
    let mut steps = Vec::new();
    for step in &path.0 {
        canonical = step.get(canonical).unwrap_or(&Value::Null);
        let position =
            |is_it: &dyn Fn(&Value) -> bool| written.items().iter().position(is_it).map(Step::Index);
        let is_like = |item: &Value| {
            item == canonical
                || canonical.is_object() && canonical.entries().all(|(key, value)| item[key] == *value)
        };
        let step = match step {
            Step::Item { field, value } => position(&|item| item[field].printed() == *value),
            Step::Index(index) if !written.get(index).is_some_and(is_like) => {
                position(&is_like).or(Some(step.clone()))
            }
            _ => Some(step.clone()),
        };
        let Some(step) = step else { break };
        let Some(inner) = step.get(written) else { break };
        steps.push(step);
        written = inner;
    }
    steps
}

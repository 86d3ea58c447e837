//! Addresses inside a manifest: `spec.containers[name=app].env[0]`, `labels["a.b/c"]`.

use std::fmt;
use std::str::FromStr;

use serde_json::Value;

use super::Lenient;

/// One step down a tree.
#[derive(Clone, Debug, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize)]
pub enum Step {
    Key(String),
    Index(usize),
    /// The list item whose field has this value.
    Item {
        field: String,
        value: String,
    },
    /// Every item or entry; only in paths that users write.
    Any,
}

impl From<&str> for Step {
    fn from(key: &str) -> Self {
        Self::Key(key.to_owned())
    }
}

impl From<usize> for Step {
    fn from(index: usize) -> Self {
        Self::Index(index)
    }
}

/// Steps from the root of a document.
#[derive(
    Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord, serde::Serialize, serde::Deserialize,
)]
pub struct FieldPath(pub Vec<Step>);

impl FieldPath {
    pub fn of<K: AsRef<str>>(keys: impl IntoIterator<Item = K>) -> Self {
        Self(keys.into_iter().map(|key| key.as_ref().into()).collect())
    }

    pub fn push(&mut self, step: impl Into<Step>) {
        self.0.push(step.into());
    }

    pub fn pop(&mut self) -> Option<Step> {
        self.0.pop()
    }

    pub fn join(&self, step: impl Into<Step>) -> Self {
        let mut path = self.clone();
        path.push(step);
        path
    }

    /// The path without its last step; the root's is the root.
    pub fn parent(&self) -> Self {
        Self(self.0[..self.0.len().saturating_sub(1)].to_vec())
    }

    /// The root, each path on the way, and itself.
    pub fn prefixes(&self) -> impl Iterator<Item = Self> {
        (0..=self.0.len()).map(|length| Self(self.0[..length].to_vec()))
    }

    pub fn extended(&self, steps: &[Step]) -> Self {
        Self([&self.0[..], steps].concat())
    }

    /// The map keys on the way, without the list steps.
    pub fn keys(&self) -> Vec<&str> {
        self.0
            .iter()
            .filter_map(|step| if let Step::Key(key) = step { Some(key.as_str()) } else { None })
            .collect()
    }

    /// Whether it goes through no list.
    pub fn is_of_keys(&self) -> bool {
        self.0.iter().all(|step| matches!(step, Step::Key(_)))
    }

    pub fn last_key(&self) -> &str {
        self.keys().last().copied().unwrap_or_default()
    }

    pub fn is_label_or_annotation(&self) -> bool {
        matches!(self.keys()[..], [.., "labels" | "annotations" | "podLabels" | "podAnnotations", _])
    }

    pub fn starts_with(&self, prefix: &Self) -> bool {
        self.0.starts_with(&prefix.0)
    }

    /// The value at an exact path.
    pub fn get<'a>(&self, root: &'a Value) -> Option<&'a Value> {
        self.0.iter().try_fold(root, |value, step| match step {
            Step::Key(key) => value.get(key),
            Step::Index(index) => value.get(index),
            Step::Item { field, value: wanted } => {
                value.items().iter().find(|item| item[field].printed() == *wanted)
            }
            Step::Any => None,
        })
    }

    /// The value at a path of keys and indexes.
    pub fn get_mut<'a>(&self, root: &'a mut Value) -> Option<&'a mut Value> {
        self.0.iter().try_fold(root, |value, step| match step {
            Step::Key(key) => value.get_mut(key),
            Step::Index(index) => value.get_mut(index),
            Step::Item { .. } | Step::Any => None,
        })
    }

    /// Takes out the value at a path of keys and indexes.
    pub fn remove(&self, root: &mut Value) -> Option<Value> {
        let (last, parents) = self.0.split_last()?;
        match (Self(parents.to_vec()).get_mut(root)?, last) {
            (Value::Object(map), Step::Key(key)) => map.remove(key),
            (Value::Array(items), Step::Index(index)) if *index < items.len() => Some(items.remove(*index)),
            _ => None,
        }
    }

    /// Puts a value at a path of keys, making maps on the way.
    pub fn insert(&self, root: &mut Value, value: Value) {
        let mut node = root;
        for key in self.keys() {
            if !node.is_object() {
                *node = Value::Object(Default::default());
            }
            node = &mut node[key];
        }
        *node = value;
    }

    /// Every place that a user's path names, as keys and indexes.
    ///
    /// It is read generously, since a path that names nothing would let `lacks` pass: on a list a
    /// key is an item's name, and keys joined by dots may be one key that has dots in it.
    pub fn find(&self, root: &Value) -> Vec<FieldPath> {
        let mut found = Vec::new();
        find(&self.0, root, &FieldPath::default(), &mut found);
        found
    }
}

fn find(steps: &[Step], value: &Value, here: &FieldPath, found: &mut Vec<FieldPath>) {
    let Some((step, rest)) = steps.split_first() else {
        return found.push(here.clone());
    };
    for (index, item) in value.items().iter().enumerate() {
        let named = match step {
            Step::Any => true,
            Step::Index(wanted) => index == *wanted,
            Step::Key(name) => item["name"].text() == name || index.to_string() == *name,
            Step::Item { field, value } => item[field].printed() == *value,
        };
        if named {
            find(rest, item, &here.join(index), found);
        }
    }
    for (key, child) in value.entries() {
        let mut joined = String::new();
        for (taken, step) in steps.iter().enumerate() {
            match step {
                Step::Any if taken == 0 => joined.clone_from(key),
                Step::Key(part) => joined += part,
                Step::Index(part) => joined += &part.to_string(),
                _ => break,
            }
            if joined == *key {
                find(&steps[taken + 1..], child, &here.join(key.as_str()), found);
            }
            joined.push('.');
            if !key.starts_with(&joined) {
                break;
            }
        }
    }
}

/// Visits a tree from the top. The visitor returns whether to look inside the value.
pub fn walk<'a>(
    value: &'a Value,
    path: &mut FieldPath,
    visit: &mut impl FnMut(&FieldPath, &'a Value) -> bool,
) {
    if !visit(path, value) {
        return;
    }
    let items = value.items().iter().enumerate().map(|(index, item)| (Step::Index(index), item));
    for (step, child) in items.chain(value.entries().map(|(key, child)| (key.as_str().into(), child))) {
        path.push(step);
        walk(child, path, visit);
        path.pop();
    }
}

/// Like [`walk`], for a visitor that edits.
pub fn walk_mut(
    value: &mut Value,
    path: &mut FieldPath,
    visit: &mut impl FnMut(&FieldPath, &mut Value) -> bool,
) {
    if !visit(path, value) {
        return;
    }
    let children: Vec<(Step, &mut Value)> = match value {
        Value::Array(items) => {
            items.iter_mut().enumerate().map(|(index, item)| (index.into(), item)).collect()
        }
        Value::Object(map) => map.iter_mut().map(|(key, child)| (key.as_str().into(), child)).collect(),
        _ => return,
    };
    for (step, child) in children {
        path.push(step);
        walk_mut(child, path, visit);
        path.pop();
    }
}

impl fmt::Display for FieldPath {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_bare = |text: &str, also: &str| {
            !text.is_empty()
                && text.chars().all(|c| c.is_alphanumeric() || "_-<>".contains(c) || also.contains(c))
        };
        let word =
            |text: &str| if is_bare(text, "./:") { text.to_owned() } else { Value::from(text).to_string() };
        for (position, step) in self.0.iter().enumerate() {
            match step {
                Step::Key(key) if is_bare(key, "") => {
                    write!(f, "{}{key}", if position == 0 { "" } else { "." })?
                }
                Step::Key(key) => write!(f, "[{}]", Value::from(key.as_str()))?,
                Step::Index(index) => write!(f, "[{index}]")?,
                Step::Item { field, value } => write!(f, "[{}={}]", word(field), word(value))?,
                Step::Any => f.write_str("[*]")?,
            }
        }
        Ok(())
    }
}

impl FromStr for FieldPath {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        parse(text).ok_or_else(|| {
            format!(
                "`{text}` is not a path; write one like spec.containers[name=app].image or \
                 metadata.labels[\"a.b/c\"]"
            )
        })
    }
}

fn parse(text: &str) -> Option<FieldPath> {
    let mut path = FieldPath::default();
    let mut rest = text.strip_prefix('.').unwrap_or(text);
    loop {
        let (step, after) = match rest.strip_prefix('[') {
            Some(inside) => bracketed(inside)?,
            None => match word(rest, &['.', '['])? {
                (key, false, after) if key == "*" => (Step::Any, after),
                (key, _, after) => (Step::Key(key), after),
            },
        };
        path.push(step);
        rest = match after.chars().next() {
            None => return Some(path),
            Some('.') => &after[1..],
            Some('[') => after,
            Some(_) => return None,
        };
    }
}

fn bracketed(inside: &str) -> Option<(Step, &str)> {
    let (first, quoted, after) = word(inside, &[']', '='])?;
    if let Some(after) = after.strip_prefix('=') {
        let (value, _, after) = word(after, &[']'])?;
        return Some((Step::Item { field: first, value }, after.strip_prefix(']')?));
    }
    let step = match first.parse() {
        Ok(index) if !quoted => Step::Index(index),
        _ if !quoted && first == "*" => Step::Any,
        _ => Step::Key(first),
    };
    Some((step, after.strip_prefix(']')?))
}

/// A quoted or bare word, whether it was quoted, and the text after it.
fn word<'a>(text: &'a str, stops: &[char]) -> Option<(String, bool, &'a str)> {
    if text.starts_with('"') {
        let mut strings = serde_json::Deserializer::from_str(text).into_iter::<String>();
        return Some((strings.next()?.ok()?, true, &text[strings.byte_offset()..]));
    }
    if let Some(quoted) = text.strip_prefix('\'') {
        return quoted.split_once('\'').map(|(word, after)| (word.to_owned(), true, after));
    }
    let mut word = String::new();
    let mut chars = text.chars();
    while !chars.as_str().starts_with(stops) {
        match chars.next() {
            Some('\\') => word.push(chars.next()?),
            Some(c) => word.push(c),
            None => break,
        }
    }
    (!word.is_empty()).then_some((word, false, chars.as_str()))
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::json;

    #[test]
    fn every_spelling_finds_the_same_place() {
        let tree = json!({"l": [{"name": "x"}, {"name": "app", "m": {"a.b/c": 1}}]});
        for text in [
            r#"l[1].m["a.b/c"]"#,
            "l[name=app].m['a.b/c']",
            r"l[app].m.a\.b/c",
            "l.app.m.a.b/c",
            r#"l[*].m."a.b/c""#,
            "l.1.m[a.b/c]",
        ] {
            let found = text.parse::<FieldPath>().unwrap().find(&tree);
            assert_eq!(
                found.iter().map(FieldPath::to_string).collect::<Vec<_>>(),
                [r#"l[1].m["a.b/c"]"#],
                "{text}"
            );
        }
    }

    #[test]
    fn printed_paths_parse_back() {
        for odd in ["", "*", "a]b", "a\"b", "0", "é.ü", "a=b", "\n", "a\\b"] {
            let path = FieldPath(vec![
                odd.into(),
                3.into(),
                Step::Item { field: odd.into(), value: odd.into() },
                odd.into(),
            ]);
            assert_eq!(path.to_string().parse(), Ok(path));
        }
    }

    #[test]
    fn malformed_paths_are_refused() {
        for text in ["", "a..b", "a[", "a[]", "a[0]b", "a.", "a[\"b]"] {
            assert!(text.parse::<FieldPath>().is_err(), "{text}");
        }
    }
}

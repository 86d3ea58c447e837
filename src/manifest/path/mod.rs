//! Addresses inside a manifest, and what is found at them.

mod syntax;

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

impl Step {
    pub(super) fn get<'a>(&self, value: &'a Value) -> Option<&'a Value> {
        match self {
            Self::Key(key) => value.get(key),
            Self::Index(index) => value.get(index),
            Self::Item { field, value: wanted } => {
                let is_it = |own: &Value| {
                    own.as_str().map_or_else(|| own.printed() == *wanted, |text| text == wanted)
                };
                value.items().iter().find(|item| is_it(&item[field]))
            }
            Self::Any => None,
        }
    }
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
        self.0.iter().try_fold(root, |value, step| step.get(value))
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
        match (self.parent().get_mut(root)?, self.0.last()?) {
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

/// Visits every value of a tree, from the top.
pub fn each_node<'a>(tree: &'a Value, mut visit: impl FnMut(&FieldPath, &'a Value)) {
    walk(tree, &mut FieldPath::default(), &mut |path, value| {
        visit(path, value);
        true
    });
}

/// Whether some value of a tree passes the test.
pub fn any_node(tree: &Value, test: impl Fn(&FieldPath, &Value) -> bool) -> bool {
    let mut found = false;
    walk(tree, &mut FieldPath::default(), &mut |path, value| {
        found = found || test(path, value);
        !found
    });
    found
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

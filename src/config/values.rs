//! The values of a cell: layers of files and settings, and the helm flags that apply them in order.

use std::path::PathBuf;

use indexmap::IndexMap;
use serde_json::Value;

use crate::manifest::{FieldPath, Lenient};

/// Values by their path, as in helm's `--set`.
pub type Set = IndexMap<String, Value>;

/// Values files, then settings. Later layers override earlier ones.
#[derive(Clone, Debug, Default)]
pub struct Layer {
    pub files: Vec<PathBuf>,
    /// The paths and globs that named them, which may name others on the baseline.
    pub patterns: Vec<String>,
    pub settings: Vec<Setting>,
    pub role: Role,
}

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Role {
    /// Shared with other cases.
    #[default]
    Common,
    /// What makes the case itself.
    Own,
    /// From the command line: the same on both sides.
    Caller,
}

/// One `--set`, `--set-string` or `--set-json`.
#[derive(Clone, Debug, PartialEq)]
pub struct Setting {
    pub flag: &'static str,
    /// `key=value`; from the command line, perhaps several, or a JSON object.
    pub assignment: String,
}

impl Setting {
    /// The settings of a `set` map. A nested map merges, as it would in a values file.
    pub fn from_map(set: Option<&Set>) -> Vec<Self> {
        let mut settings = Vec::new();
        set.into_iter().flatten().for_each(|(key, value)| flatten(key.clone(), value, &mut settings));
        settings
    }

    /// What it sets, as far as that can be read without helm.
    fn assignments(&self) -> Vec<(FieldPath, Value)> {
        if let Ok(set) = serde_json::from_str::<Set>(&self.assignment) {
            // Helm merges an object as it does a file, so an empty map in it sets nothing.
            let settings = Self::from_map(Some(&set));
            let all = settings.iter().flat_map(Self::assignments);
            return all.filter(|(_, value)| !value.is_object()).collect();
        }
        let read = |assignment: &str| {
            let (key, text) = assignment.split_once('=')?;
            let typed = serde_json::from_str(text).ok().filter(|_| self.flag != "--set-string");
            Some((key.parse().ok()?, typed.unwrap_or_else(|| text.into())))
        };
        split_at_commas(&self.assignment, self.flag == "--set-json").into_iter().filter_map(read).collect()
    }

    /// The setting as a values tree.
    pub fn as_values(&self) -> Value {
        let mut values = Value::Null;
        self.assignments().into_iter().for_each(|(path, value)| path.insert(&mut values, value));
        values
    }

    /// Whether a later values file replaces it. Helm applies all files before any setting, so
    /// such a setting must be dropped for the file to win.
    pub fn is_replaced_by_file(&self, values: &Value) -> bool {
        let [(path, _)] = &self.assignments()[..] else { return false };
        let mut node = Some(values).filter(|values| values.is_object());
        for key in path.keys() {
            node = node.and_then(|node| if node.is_object() { node.get(key) } else { Some(node) });
        }
        node.is_some_and(|node| node.as_object().is_none_or(|map| !map.is_empty()))
    }

    /// The same for a later setting, since helm orders them by their flags, and cannot set a key
    /// inside a scalar.
    pub fn is_replaced_by(&self, later: &Self) -> bool {
        let [(own, value)] = &self.assignments()[..] else { return false };
        later.assignments().iter().any(|(later_path, _)| match own.starts_with(later_path) {
            true => self.flag != later.flag,
            false => later_path.starts_with(own) && !value.is_object() && !value.is_array(),
        })
    }
}

/// Splits at the commas that are not escaped, nor inside a list or a JSON value.
fn split_at_commas(text: &str, is_json: bool) -> Vec<&str> {
    let (mut depth, mut is_quoted, mut is_escaped) = (0, false, false);
    let is_separator = |c: char| {
        match c {
            _ if std::mem::take(&mut is_escaped) => {}
            '\\' => is_escaped = true,
            '"' if is_json => is_quoted = !is_quoted,
            _ if is_quoted => {}
            '{' | '[' => depth += 1,
            '}' | ']' => depth -= 1,
            _ => return c == ',' && depth <= 0,
        }
        false
    };
    text.split(is_separator).collect()
}

fn flatten(key: String, value: &Value, settings: &mut Vec<Setting>) {
    if value.entries().next().is_some() {
        for (name, child) in value.entries() {
            flatten(format!("{key}.{}", escaped(name)), child, settings);
        }
    } else {
        // Through JSON an integer would become a float, which templates print as 1e+06.
        let flag = if value.is_i64() || value.is_boolean() { "--set" } else { "--set-json" };
        settings.push(Setting { flag, assignment: format!("{key}={value}") });
    }
}

/// A map's key as one step of a path for `--set`.
fn escaped(key: &str) -> String {
    let mut text = String::new();
    for c in key.chars() {
        if ".[,=\\".contains(c) {
            text.push('\\');
        }
        text.push(c);
    }
    text
}

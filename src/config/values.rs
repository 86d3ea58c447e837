//! The values of a cell: layers of files and settings, and the helm flags that apply them in order.

use std::path::PathBuf;

use indexmap::IndexMap;
use regex::regex;
use serde_json::Value;

use crate::manifest::{FieldPath, Lenient, settings, walk};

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

    /// What it sets, as far as helm takes it.
    fn assignments(&self) -> Vec<(FieldPath, Value)> {
        let mut all = Vec::new();
        for (path, value) in settings::assignments(self.flag, &self.assignment).flatten() {
            // An object is merged as a file is, so an empty map in it sets nothing.
            let is_merged = path.0.is_empty();
            walk(&value, &mut path.clone(), &mut |path, value| {
                let is_inner = is_merged && value.is_object();
                all.extend((!is_inner).then(|| (path.clone(), value.clone())));
                is_inner
            });
        }
        all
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

fn flatten(key: String, value: &Value, settings: &mut Vec<Setting>) {
    if value.entries().next().is_some() {
        for (name, child) in value.entries() {
            let step = regex!(r"[.\[,=\\]").replace_all(name, r"\$0");
            flatten(format!("{key}.{step}"), child, settings);
        }
    } else {
        // Through JSON an integer would become a float, which templates print as 1e+06.
        let flag = if value.is_i64() || value.is_boolean() { "--set" } else { "--set-json" };
        settings.push(Setting { flag, assignment: format!("{key}={value}") });
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_setting_is_read_as_helm_reads_it() {
        let setting = Setting { flag: "--set", assignment: r"f=1.5,l={a,2},n=007,t=True,a\.b=c\,d".into() };
        let read = serde_json::json!({"f": "1.5", "l": ["a", 2], "n": "007", "t": true, "a.b": "c,d"});
        assert_eq!(setting.as_values(), read);
    }
}

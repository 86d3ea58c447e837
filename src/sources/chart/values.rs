//! The values that helm is given: files, then settings.

use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use crate::config::Setting;
use crate::manifest::{emit, values};
use crate::support::Digest;

/// A values file as one side has it.
#[derive(Debug)]
pub struct ValuesFile {
    pub path: PathBuf,
    pub text: String,
    pub digest: Digest,
    /// Null if it is not YAML, which is for helm to report.
    pub tree: Value,
    /// Set where helm 3 may read it otherwise.
    pub in_helm_3: Option<Value>,
}

impl ValuesFile {
    /// One that we made up.
    pub fn of_tree(name: &str, tree: Value) -> Self {
        Self::of_tree_at(name.into(), tree)
    }

    /// One that we made from a part of the file at `path`, or from all of it with some values replaced.
    pub fn of_tree_at(path: PathBuf, tree: Value) -> Self {
        let text = emit::to_yaml(&tree);
        Self { digest: Digest::of([&text]), path, text, tree, in_helm_3: None }
    }

    pub fn new(path: PathBuf, text: String) -> Self {
        let in_helm_3 = values::read_as_helm_3(&text);
        Self { digest: Digest::of([&text]), tree: values::read(&text), in_helm_3, path, text }
    }
}

#[derive(Clone, Debug, Default)]
pub struct Values {
    pub files: Vec<Arc<ValuesFile>>,
    pub settings: Vec<Setting>,
}

impl Values {
    /// Adds a file that overrides everything before it.
    pub fn push_file(&mut self, file: Arc<ValuesFile>) {
        self.settings.retain(|setting| !setting.is_replaced_by_file(&file.tree));
        self.files.push(file);
    }

    /// Adds settings that override everything before them.
    pub fn push_settings(&mut self, settings: &[Setting]) {
        self.settings.retain(|earlier| !settings.iter().any(|later| earlier.is_replaced_by(later)));
        self.settings.extend_from_slice(settings);
    }

    /// These over a release's own.
    pub fn after(self, own: &Self) -> Self {
        if own.files.is_empty() && own.settings.is_empty() {
            return self;
        }
        let mut all = own.clone();
        self.files.into_iter().for_each(|file| all.push_file(file));
        all.push_settings(&self.settings);
        all
    }

    /// Each setting's flag, with its assignment.
    pub fn flags(&self) -> Vec<(&str, &str)> {
        self.settings.iter().map(|setting| (setting.flag, setting.assignment.as_str())).collect()
    }

    pub fn digest(&self) -> Digest {
        let settings =
            self.settings.iter().flat_map(|setting| [setting.flag.as_bytes(), setting.assignment.as_bytes()]);
        Digest::of(self.files.iter().map(|file| file.digest.as_ref()).chain(settings))
    }

    /// All of them as one tree, without the chart's defaults.
    pub fn merged(&self) -> Value {
        let mut all = Value::Null;
        self.trees().filter(Value::is_object).for_each(|tree| values::overlay(&mut all, &tree));
        all
    }

    /// Each file and setting as a tree, in order.
    pub fn trees(&self) -> impl Iterator<Item = Value> {
        self.files.iter().map(|file| file.tree.clone()).chain(self.settings.iter().map(Setting::as_values))
    }
}

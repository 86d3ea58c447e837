//! A manifest that may deploy something, with the way by which it got into the cluster.

use std::collections::{BTreeSet, HashMap};
use std::fmt;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use serde_json::Value;

use super::unknown::Unknown;
use crate::manifest::{Lenient, Render, Resource};
use crate::sources::{ACCEPTED_SUFFIX, Controller, FileSet, SNAPSHOT_START};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    HelmRelease,
    Kustomization,
    Application,
    ApplicationSet,
    ResourceSet,
}

impl Kind {
    /// Something that every file with such an object has, or with a patch for one.
    pub const SIGNS: [&str; 4] = ["fluxcd.", "HelmRelease", "argoproj.io/v1alpha1", "kind: Application"];

    pub fn of(resource: &Resource) -> Option<Self> {
        match (resource.group(), resource.kind()) {
            ("helm.toolkit.fluxcd.io", "HelmRelease") => Some(Self::HelmRelease),
            ("kustomize.toolkit.fluxcd.io", "Kustomization") => Some(Self::Kustomization),
            ("argoproj.io", "Application") => Some(Self::Application),
            ("argoproj.io", "ApplicationSet") => Some(Self::ApplicationSet),
            ("fluxcd.controlplane.io", "ResourceSet") => Some(Self::ResourceSet),
            _ => None,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Id {
    pub kind: String,
    pub namespace: String,
    pub name: String,
    /// Which of an Application's sources it is, if that has several.
    pub part: String,
}

impl Id {
    /// Whether it may be the same object. A namespace that is not said may be any.
    pub fn is_like(&self, other: &Self) -> bool {
        (&self.kind, &self.name) == (&other.kind, &other.name)
            && (self.namespace == other.namespace || self.namespace.is_empty() || other.namespace.is_empty())
    }
}

impl fmt::Display for Id {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let parts = [&self.kind, &self.namespace, &self.name, &self.part];
        f.write_str(&Vec::from_iter(parts.into_iter().filter(|part| !part.is_empty()).cloned()).join("/"))
    }
}

#[derive(Clone, Default)]
pub struct Origin {
    /// The root that it was found from.
    pub cluster: String,
    /// What deploys it, from the root down.
    pub above: Vec<Id>,
    /// The files that it is made from, the nearest first.
    pub inputs: Vec<Arc<FileSet>>,
    pub unknown: Unknown,
    /// What Secrets have put into it.
    pub secrets: Vec<String>,
    /// For an object that names none.
    pub namespace: String,
    /// The cluster that it is put in, unless that is the root's own.
    pub destination: String,
    /// Whether it stays in the cluster when it is taken out of its files.
    pub is_never_pruned: bool,
    /// For an Application of a set: whether it stays when the whole set is taken out.
    pub outlasts_its_set: bool,
    /// What applies it, if that is known.
    pub by: Controller,
}

#[derive(Clone)]
pub struct Object {
    pub resource: Arc<Resource>,
    pub origin: Arc<Origin>,
    /// Each `name:` in the origin's nearest files, with its file. The objects of one origin share it.
    written_names: Arc<OnceLock<BTreeSet<(String, PathBuf)>>>,
}

impl Object {
    pub fn all_in(render: &Render, origin: Origin) -> Vec<Self> {
        Self::all(render.resources().cloned(), origin)
    }

    pub fn all(resources: impl Iterator<Item = Arc<Resource>>, origin: Origin) -> Vec<Self> {
        let origin = Arc::new(origin);
        let written_names = Arc::default();
        let object =
            |resource| Self { resource, origin: origin.clone(), written_names: Arc::clone(&written_names) };
        resources.map(object).collect()
    }

    /// The same object, as found from the root of that name.
    pub fn in_cluster(&self, cluster: String) -> Self {
        Self { origin: Arc::new(Origin { cluster, ..Origin::clone(&self.origin) }), ..self.clone() }
    }

    pub fn spec(&self) -> &Value {
        &self.resource.body["spec"]
    }

    /// Empty if only the cluster knows.
    pub fn namespace(&self) -> &str {
        self.resource.body["metadata"]["namespace"].as_str().unwrap_or(&self.origin.namespace)
    }

    pub fn id(&self) -> Id {
        let [kind, namespace, name] =
            [self.resource.kind(), self.namespace(), self.resource.name()].map(str::to_owned);
        Id { kind, namespace, name, part: String::new() }
    }

    /// The file that most likely has it. Kustomize does not say, and may have changed its name.
    pub fn file(&self) -> PathBuf {
        let Some(files) = self.origin.inputs.first() else { return PathBuf::new() };
        if files.len() <= 1 {
            return files.keys().next().cloned().unwrap_or_default();
        }
        let name = self.resource.body["metadata"]["name"].text();
        let likeness = |path: &PathBuf| self.likeness(&String::from_utf8_lossy(&files[path]), name);
        // A folder may have thousands of releases, so the files that have the name are tried first.
        let written =
            self.written_names.get_or_init(|| names_in(files)).range((name.to_owned(), PathBuf::new())..);
        let with_name = BTreeSet::from_iter(
            written.take_while(|(other, _)| other.starts_with(name)).map(|(_, path)| path),
        );
        let best = with_name.into_iter().map(|path| (likeness(path), path)).max();
        let best =
            best.filter(|(likeness, _)| likeness.starts_its_name || likeness.has_name).map(|(_, path)| path);
        best.or_else(|| files.keys().max_by_key(|path| likeness(path))).cloned().unwrap_or_default()
    }

    fn likeness(&self, text: &str, name: &str) -> Likeness {
        let has_name = values_of(text, "name:").any(|value| value == name);
        let has_kind = values_of(text, "kind:").any(|value| value == self.resource.kind())
            && text.contains(self.resource.group());
        Likeness {
            has_name_and_kind: has_name && has_kind,
            starts_its_name: text.contains(&format!("\n  name: {name}")),
            has_name,
            has_kind,
            has_source: text.contains("sourceRef"),
        }
    }
}

/// The signs that a file defines an object, the surest first.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Likeness {
    has_name_and_kind: bool,
    /// Whether a `metadata.name` in it starts with the object's.
    starts_its_name: bool,
    has_name: bool,
    has_kind: bool,
    has_source: bool,
}

fn values_of<'a>(text: &'a str, key: &'a str) -> impl Iterator<Item = &'a str> {
    let values = text.lines().filter_map(move |line| line.trim_start_matches([' ', '-']).strip_prefix(key));
    values.map(|value| value.trim().trim_matches(['"', '\'']))
}

fn names_in(files: &FileSet) -> BTreeSet<(String, PathBuf)> {
    let mut names = BTreeSet::new();
    for (path, bytes) in files {
        let text = String::from_utf8_lossy(bytes);
        names.extend(values_of(&text, "name:").map(|name| (name.to_owned(), path.clone())));
    }
    names
}

/// Positions in a list of objects, by kind and name.
#[derive(Default)]
pub struct ByName(HashMap<(String, String), Vec<usize>>);

impl ByName {
    pub fn insert(&mut self, object: &Object, position: usize) {
        let key = (object.resource.kind().to_owned(), object.resource.name().to_owned());
        self.0.entry(key).or_default().push(position);
    }

    /// Those with the reference's `kind` and `name`, in order.
    pub fn get(&self, reference: &Value) -> &[usize] {
        let key = reference["kind"].as_str().zip(reference["name"].as_str());
        key.and_then(|(kind, name)| self.0.get(&(kind.to_owned(), name.to_owned())))
            .map_or(&[], Vec::as_slice)
    }
}

/// Tells them from the values files and settings that lie beside them.
pub fn looks_like_manifests(name: &str, text: &str) -> bool {
    text.contains("apiVersion")
        && text.contains("kind")
        && !name.ends_with(ACCEPTED_SUFFIX)
        && !text.starts_with(SNAPSHOT_START)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::manifest::Reader;

    #[test]
    fn an_object_is_found_in_the_file_that_is_most_like_it() {
        let text = |kind: &str, name: &str| {
            format!("apiVersion: a.example/v1\nkind: {kind}\nmetadata:\n  name: {name}\n")
        };
        let written =
            [("a", "Release", "web"), ("b", "Release", "web-2"), ("c", "Other", "web"), ("d", "Other", "db")];
        let files =
            written.map(|(path, kind, name)| (PathBuf::from(path), text(kind, name).as_bytes().into()));
        let origin = Origin { inputs: vec![Arc::new(files.into())], ..Origin::default() };
        let file_of = |name| {
            Object::all_in(&Reader::default().file(&text("Release", name), ""), origin.clone())[0].file()
        };
        assert_eq!(["web", "web-2", "renamed"].map(file_of), ["a", "b", "b"].map(PathBuf::from));
    }
}

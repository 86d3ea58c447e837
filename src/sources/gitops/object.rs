//! A manifest that may deploy something, with the way by which it got into the cluster.

use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;

use serde_json::Value;

use super::unknown::Unknown;
use crate::manifest::{Lenient, Render, Resource};
use crate::sources::bundle::FileSet;
use crate::sources::source::ACCEPTED_SUFFIX;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    HelmRelease,
    Kustomization,
    Application,
    ApplicationSet,
}

impl Kind {
    /// Something that every file with such an object has, or with a patch for one.
    pub const SIGNS: [&str; 4] =
        ["toolkit.fluxcd.io", "HelmRelease", "argoproj.io/v1alpha1", "kind: Application"];

    pub fn of(resource: &Resource) -> Option<Self> {
        match (resource.group(), resource.kind()) {
            ("helm.toolkit.fluxcd.io", "HelmRelease") => Some(Self::HelmRelease),
            ("kustomize.toolkit.fluxcd.io", "Kustomization") => Some(Self::Kustomization),
            ("argoproj.io", "Application") => Some(Self::Application),
            ("argoproj.io", "ApplicationSet") => Some(Self::ApplicationSet),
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
}

#[derive(Clone)]
pub struct Object {
    pub resource: Arc<Resource>,
    pub origin: Arc<Origin>,
}

impl Object {
    pub fn all_in(render: &Render, origin: Origin) -> Vec<Self> {
        let origin = Arc::new(origin);
        render
            .resources()
            .map(|one| Self { resource: Arc::clone(one), origin: Arc::clone(&origin) })
            .collect()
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
        let (kind, name) = (self.resource.kind(), self.resource.body["metadata"]["name"].text());
        let likeness = |text: &str| {
            let says = |key: &str, wanted: &str| {
                let mut values =
                    text.lines().filter_map(|line| line.trim_start_matches([' ', '-']).strip_prefix(key));
                values.any(|value| value.trim().trim_matches(['"', '\'']) == wanted)
            };
            let has_kind = says("kind:", kind) && text.contains(self.resource.group());
            (
                says("name:", name) && has_kind,
                text.contains(&format!("\n  name: {name}")),
                says("name:", name),
                has_kind,
                text.contains("sourceRef"),
            )
        };
        let files = self.origin.inputs.first().into_iter().flat_map(|files| files.iter());
        files
            .max_by_key(|(_, bytes)| likeness(&String::from_utf8_lossy(bytes)))
            .map(|(path, _)| path.clone())
            .unwrap_or_default()
    }
}

/// Our own snapshots hold manifests that nothing deploys.
pub const SNAPSHOT_START: &str = "# chartproof snapshot";

/// Tells them from the values files and settings that lie beside them.
pub fn looks_like_manifests(name: &str, text: &str) -> bool {
    text.contains("apiVersion")
        && text.contains("kind")
        && !name.ends_with(ACCEPTED_SUFFIX)
        && !text.starts_with(SNAPSHOT_START)
}

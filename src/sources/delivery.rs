//! How a release gets into its cluster, as far as that changes what a render or an upgrade means.

use std::sync::Arc;

use super::controllers::{Controller, Treatment};
use crate::manifest::{FieldPath, Lenient, Render, Resource};

/// What becomes of a baseline's resources.
#[derive(Clone, Debug, Default, PartialEq)]
pub enum Ending {
    #[default]
    Updated,
    /// All are deleted before the head's are made, for this reason.
    Reinstalled(String),
    /// The head has no such release, and the controller deletes them.
    Deleted,
    /// The head has no such release, and nothing deletes them.
    Abandoned,
}

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Delivery {
    pub by: Controller,
    /// Whether what is no longer rendered is deleted. Helm always does that.
    pub prunes: bool,
    /// Whether a resource is made anew if the server refuses to update it.
    pub recreates: bool,
    pub updates_crds: bool,
    pub skips_crds: bool,
    /// Whether an upgrade keeps the old chart's defaults, as with `--reuse-values`.
    pub reuses_values: bool,
    /// Whether hooks are skipped on install, and on upgrade.
    pub skips_hooks: [bool; 2],
    /// Whether it adopts an object that is there already.
    pub takes_ownership: bool,
    pub applies_on_server: bool,
    /// Whether Argo CD replaces each resource, in place of applying it.
    pub replaces: bool,
    pub creates_namespace: bool,
    /// Where resources go that name no namespace, unless that is the one which the head is rendered for.
    pub namespace: Option<String>,
    pub ending: Ending,
}

impl Delivery {
    /// Whether it is known to delete what the head lacks.
    pub fn deletes(&self) -> bool {
        self.prunes || self.ending == Ending::Deleted
    }

    /// By the resource's marks, and the options of what deploys it.
    pub fn gives(&self, resource: &Resource, treatment: Treatment) -> bool {
        let is_forced = self.recreates || self.replaces && resource.has_sync_option(&["Force=true"]);
        treatment == Treatment::Forced && is_forced || self.by.gives_if_unknown(resource, treatment)
    }

    /// What is applied of a render.
    pub fn applied(&self, render: &Arc<Render>) -> Arc<Render> {
        let is_synced = self.by == Controller::ArgoCd;
        if self.by == Controller::None && self.namespace.is_none() {
            return Arc::clone(render);
        }
        let is_dropped = |one: &Resource| {
            let is_skipped = |event: &&str| {
                ["-install", "-upgrade"]
                    .iter()
                    .zip(self.skips_hooks)
                    .any(|(end, skips)| skips && event.ends_with(end))
            };
            one.is_hook() && one.hooks().iter().all(is_skipped)
                || self.skips_crds && one.is_from_crds_folder()
                || is_synced && one.helm_hooks() == ["test"]
        };
        Arc::new(render.revised(&format!("{self:?}"), |resource| {
            if is_dropped(resource) {
                return None;
            }
            let sparing =
                if self.ending == Ending::Updated { Treatment::NotPruned } else { Treatment::NotDeleted };
            let is_kept = self.by.gives(resource, sparing);
            let mut resource = Resource {
                is_synced: is_synced || resource.is_synced && self.by == Controller::None,
                is_kept,
                ..resource.clone()
            };
            if let Some(namespace) = &self.namespace
                && resource.body["metadata"]["namespace"].text().is_empty()
                && !resource.is_cluster_scoped()
            {
                FieldPath::of(["metadata", "namespace"])
                    .insert(&mut resource.body, namespace.as_str().into());
            }
            Some(resource)
        }))
    }
}

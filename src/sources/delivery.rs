//! How a release gets into its cluster, as far as that changes what a render or an upgrade means.

use std::sync::Arc;

use crate::manifest::{FieldPath, Lenient, Render, Resource};

#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub enum Controller {
    /// Someone runs helm or kubectl.
    #[default]
    None,
    Flux,
    /// It applies what `helm template` prints, so there is no helm release, no upgrade and no `lookup`.
    ArgoCd,
    Helmfile,
}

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
    /// For a baseline in another namespace than the head: that namespace, which its resources then spell out.
    pub left_namespace: Option<String>,
    pub ending: Ending,
}

impl Delivery {
    /// What is applied of a render.
    pub fn applied(&self, render: &Arc<Render>) -> Arc<Render> {
        let is_synced = self.by == Controller::ArgoCd;
        if !is_synced && !self.skips_crds && self.left_namespace.is_none() {
            return Arc::clone(render);
        }
        let is_dropped = |one: &Resource| {
            self.skips_crds && one.is_from_crds_folder() || is_synced && one.helm_hooks() == ["test"]
        };
        Arc::new(render.revised(&format!("{self:?}"), |resource| {
            if is_dropped(resource) {
                return None;
            }
            let mut resource = Resource { is_synced, ..resource.clone() };
            if let Some(namespace) = &self.left_namespace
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

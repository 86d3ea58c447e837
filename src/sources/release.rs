//! What one side deploys, ready to render.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::chart::remote::Wanted;
use super::chart::values::Values;
use super::content::Content;
use super::delivery::Delivery;
use super::post_renderer::PostRender;
use super::source::Source;
use crate::manifest::{Render, Resource};

/// One side's source, with what all its renders share.
#[derive(Clone)]
pub struct Release {
    pub content: Content,
    pub source: Source,
    pub name: String,
    pub namespace: String,
    /// APIs that the user says the cluster has.
    pub api_versions: Vec<String>,
    pub post_renderer: Option<Arc<PostRender>>,
    /// Its own, which come before those of any case.
    pub values: Values,
    pub delivery: Delivery,
    /// For a chart that was fetched: what was asked for, and the archive's SHA-256.
    pub published: Option<(Wanted, String)>,
    /// What only the cluster knows, each with the word that stands in for it, if one does.
    pub unknown: BTreeMap<String, Option<String>>,
    /// The variables that it uses, and that are known not to be set.
    pub unset: BTreeSet<String>,
    /// The CRDs of its cluster, for the groups that it names.
    pub definitions: Vec<Arc<Resource>>,
    /// What Secrets have put into its values.
    pub secrets: Vec<String>,
}

impl Release {
    /// One that deploys nothing.
    pub fn empty(source: Source) -> Self {
        Self {
            content: Content::rendered(Render::default()),
            source,
            name: String::new(),
            namespace: String::new(),
            api_versions: Vec::new(),
            post_renderer: None,
            values: Values::default(),
            delivery: Delivery { reuses_values: true, ..Delivery::default() },
            published: None,
            unknown: BTreeMap::new(),
            unset: BTreeSet::new(),
            definitions: Vec::new(),
            secrets: Vec::new(),
        }
    }
}

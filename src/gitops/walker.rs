//! What the walks of all sources share, so that no repository is searched twice.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::sync::Arc;

use super::deployment::Deployment;
use super::index::Index;
use crate::sources::{Loader, Tree};
use crate::support::Memo;

/// A repository's root, and a commit unless it is the working tree.
type SideKey = (PathBuf, Option<String>);

pub struct Walker {
    pub loader: Loader,
    pub(super) indexes: Memo<SideKey, Arc<Index>>,
    /// By a side, and the matrix's variables.
    pub(super) clusters: Memo<(SideKey, BTreeMap<String, String>), Arc<Clusters>>,
    /// The commits that releases are pinned to, by their repository.
    pub(super) pinned: Memo<(PathBuf, String), Arc<Tree>>,
}

impl Walker {
    pub fn new(loader: Loader) -> Self {
        Self { loader, indexes: Memo::default(), clusters: Memo::default(), pinned: Memo::default() }
    }
}

/// What all the clusters of one side deploy.
#[derive(Default)]
pub struct Clusters {
    pub deployments: Vec<Arc<Deployment>>,
    /// Files with releases that no root leads to.
    pub unreached: BTreeSet<PathBuf>,
}

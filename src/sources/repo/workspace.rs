//! The trees that a run has opened: the disk, and each repository's head and baselines.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};

use super::baseline::Baseline;
use super::tree::Tree;
use crate::manifest::Reader;
use crate::support::Memo;
use crate::tools::Repository;

type RootAndRef = (Option<PathBuf>, Option<String>);

pub struct Workspace {
    /// The file system as it is, for what the command line names.
    pub disk: Arc<Tree>,
    pub reader: Arc<Reader>,
    head: Option<String>,
    allow_outside: bool,
    heads: Memo<PathBuf, Arc<Tree>>,
    baselines: Memo<RootAndRef, Option<Arc<Baseline>>>,
}

impl Workspace {
    pub fn new(head: Option<String>, allow_outside: bool, reader: Arc<Reader>) -> Self {
        Self {
            disk: Arc::new(Tree::new(None, None, true)),
            reader,
            head,
            allow_outside,
            heads: Memo::default(),
            baselines: Memo::default(),
        }
    }

    /// The same run as it would have been on a commit, with no working tree to fall back on.
    pub fn at(&self, tree: &Arc<Tree>) -> Self {
        let then = Self {
            disk: Arc::clone(tree),
            ..Self::new(tree.commit.clone(), self.allow_outside, Arc::clone(&self.reader))
        };
        if let Some(repository) = &tree.repository {
            // The first answer for a root is the one that is kept.
            then.heads.get(repository.root.clone(), || Arc::clone(tree));
        }
        then
    }

    /// The head of the repository that holds an absolute path.
    pub fn head_around(&self, path: &Path) -> Result<Arc<Tree>> {
        let Some(repository) = Repository::around(path) else { return Ok(Arc::clone(&self.disk)) };
        self.heads.try_get(repository.root.clone(), || {
            let commit = self.head.as_deref().map(|head| repository.require_commit(head)).transpose()?;
            Ok(Arc::new(Tree::new(Some(repository), commit, self.allow_outside)))
        })
    }

    /// The same for a source, which `--head` must be able to reach.
    pub fn head_of_source(&self, path: &Path) -> Result<Arc<Tree>> {
        let tree = self.head_around(path)?;
        let is_reachable = self.head.is_none() || tree.commit.is_some();
        ensure!(is_reachable, "--head needs a git repository, and {} is not in one", path.display());
        Ok(tree)
    }

    pub fn baseline(&self, head: &Arc<Tree>, reference: Option<&str>) -> Result<Option<Arc<Baseline>>> {
        let root = head.repository.as_ref().map(|repository| repository.root.clone());
        let key = (root, reference.map(str::to_owned));
        self.baselines.try_get(key, || Ok(Baseline::find(head, reference, self.allow_outside)?.map(Arc::new)))
    }
}

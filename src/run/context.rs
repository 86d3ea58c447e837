//! What the whole run shares: the flags, the tools, and the trees that have been opened.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result};

use crate::matrix::options::Options;
use crate::source::baseline::Baseline;
use crate::source::cache::Cache;
use crate::source::dependencies::Remotes;
use crate::source::git::Repository;
use crate::source::helm::Helm;
use crate::source::renderer::Renderer;
use crate::source::tree::Tree;
use crate::support::memo::Memo;
use crate::validate::{Validator, pack};

type RootAndRef = (Option<PathBuf>, Option<String>);

pub struct Context<'a> {
    pub options: &'a Options,
    pub renderer: Renderer,
    pub validator: Validator,
    pub remotes: Remotes,
    /// The file system as it is, for what the command line names.
    pub disk: Arc<Tree>,
    heads: Memo<PathBuf, Arc<Tree>>,
    baselines: Memo<RootAndRef, Option<Arc<Baseline>>>,
}

impl<'a> Context<'a> {
    pub fn new(options: &'a Options) -> Self {
        let cache = Arc::new(Cache::open(!options.no_cache));
        let helm = Arc::new(Helm::new(options.helm.as_deref()));
        Self {
            options,
            validator: Validator::new(options.validator, Arc::clone(&cache)),
            remotes: Remotes::new(Arc::clone(&helm), Arc::clone(&cache)),
            renderer: Renderer::new(helm, cache, pack::served_apis, options.exhaustive),
            disk: Arc::new(Tree::new(None, None, true)),
            heads: Memo::default(),
            baselines: Memo::default(),
        }
    }

    /// The head of the repository that holds an absolute path.
    pub fn head_around(&self, path: &Path) -> Result<Arc<Tree>> {
        let Some(repository) = Repository::around(path) else { return Ok(Arc::clone(&self.disk)) };
        self.heads.try_get(repository.root.clone(), || {
            let commit =
                self.options.head.as_deref().map(|head| repository.require_commit(head)).transpose()?;
            Ok(Arc::new(Tree::new(Some(repository), commit, self.options.allow_outside)))
        })
    }

    /// The same for a source, which `--head` must be able to reach.
    pub fn head_of_source(&self, path: &Path) -> Result<Arc<Tree>> {
        let tree = self.head_around(path)?;
        let is_reachable = self.options.head.is_none() || tree.commit.is_some();
        is_reachable
            .then_some(tree)
            .with_context(|| format!("--head needs a git repository, and {} is not in one", path.display()))
    }

    pub fn baseline(&self, head: &Arc<Tree>, reference: Option<&str>) -> Result<Option<Arc<Baseline>>> {
        let key = (
            head.repository.as_ref().map(|repository| repository.root.clone()),
            reference.map(str::to_owned),
        );
        self.baselines
            .try_get(key, || Ok(Baseline::find(head, reference, self.options.allow_outside)?.map(Arc::new)))
    }
}

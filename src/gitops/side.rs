//! One side's repository, and which of the git addresses in its manifests mean that repository.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};

use super::git_source::{GitSource, Revision};
use super::index::Index;
use super::supplied;
use super::walker::Walker;
use crate::sources::{Loader, Tree};
use crate::support::{absolute, current_folder};
use crate::tools::Repository;

#[derive(Clone)]
pub struct Side<'a> {
    pub walker: &'a Walker,
    pub loader: &'a Loader,
    pub tree: Arc<Tree>,
    pub repository: Option<Repository>,
    pub root: PathBuf,
    pub index: Arc<Index>,
    /// What the matrix says that the cluster's variables are.
    pub variables: &'a BTreeMap<String, String>,
}

impl<'a> Side<'a> {
    /// `location` is a path in the repository.
    pub fn new(
        walker: &'a Walker,
        tree: &Arc<Tree>,
        location: &Path,
        variables: &'a BTreeMap<String, String>,
    ) -> Result<Self> {
        let repository = tree.repository.clone().or_else(|| Repository::around(location));
        let root = repository.as_ref().map_or_else(current_folder, |repository| repository.root.clone());
        let loader = &walker.loader;
        let index = walker.indexes.try_get((root.clone(), tree.commit.clone()), || {
            let index = repository.as_ref().map(|repository| Index::of(tree, repository, &loader.reader));
            index.transpose().map(|index| Arc::new(index.unwrap_or_default()))
        })?;
        Ok(Self { walker, loader, tree: Arc::clone(tree), repository, root, index, variables })
    }

    /// A path from a folder, or with `/` from the root. It may not leave the repository.
    pub fn path(&self, folder: &Path, path: &str) -> Result<PathBuf> {
        let found =
            absolute(&path.strip_prefix('/').map_or_else(|| folder.join(path), |rest| self.root.join(rest)));
        let is_inside =
            found.strip_prefix(&self.root).is_ok_and(|inside| !inside.iter().any(|part| part == ".git"));
        ensure!(is_inside, "{path} is outside the repository");
        Ok(found)
    }

    /// Whether a path from a folder names a file or a folder of the repository.
    pub fn has(&self, folder: &Path, path: &str) -> bool {
        self.path(folder, path).is_ok_and(|found| self.tree.has(&found))
    }

    /// A path from the root.
    pub fn at(&self, path: &str) -> Result<PathBuf> {
        self.path(&self.root, path)
    }

    /// The files that a source has, if it is this repository or one that `--sources` brings. `path` is one that is taken from it.
    pub fn of_source(&self, source: &GitSource, path: &str) -> Result<Self> {
        if !self.index.is_like_a_remote(&source.url, 2)
            && let Some((root, tree)) = supplied::find(self.walker, source)?
        {
            return Ok(Self { repository: tree.repository.clone(), root, tree, ..self.clone() });
        }
        Ok(Self { tree: self.own_files(source, path)?, ..self.clone() })
    }

    /// The branch that these files only stand for. That of another repository is read from its clone.
    pub fn unseen_branch(&self, source: &GitSource, home: &Self) -> String {
        if self.root == home.root { source.branch() } else { String::new() }
    }

    fn own_files(&self, source: &GitSource, path: &str) -> Result<Arc<Tree>> {
        let place = self.at(path)?;
        let exists = || self.tree.check_out_top_folder(&place).is_ok() && self.tree.has(&place);
        let index = &self.index;
        // A fork has another owner, and a mirror perhaps another name too: then the path must tell.
        let is_own = index.is_like_a_remote(&source.url, 2)
            || exists()
                && (source.is_bootstrap
                    || index.is_like_a_remote(&source.url, 1)
                    || place != self.root && !index.names_a_remote);
        match source.url.as_str() {
            _ if is_own => {}
            "" => bail!("its source is not defined here, and this repository has no {path}"),
            url => bail!("{path} is not in this repository, and {url} is not fetched"),
        }
        let Revision::Fixed(name) = &source.revision else { return Ok(Arc::clone(&self.tree)) };
        let commit = self
            .commit(name)?
            .with_context(|| format!("it is pinned to {name}, which git does not know; fetch that"))?;
        Ok(self.walker.pinned.get((self.root.clone(), commit.clone()), || {
            Arc::new(Tree::new(self.repository.clone(), Some(commit), self.loader.allow_outside))
        }))
    }

    /// The commit that a revision names, if git knows it.
    pub fn commit(&self, revision: &str) -> Result<Option<String>> {
        let Some(repository) = &self.repository else { return Ok(None) };
        self.index.commits.try_get(revision.to_owned(), || repository.commit(revision))
    }
}

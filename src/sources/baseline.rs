//! Finds the commit to compare with, and where the head's files were in it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail};

use super::ci::{self, MergeTarget, Push, in_ci};
use super::package::chart_name;
use super::tree::Tree;
use crate::support::Memo;
use crate::tools::{Changes, Repository};

pub struct Baseline {
    pub tree: Arc<Tree>,
    /// The ref as the user or the CI system named it.
    pub name: String,
    head: Arc<Tree>,
    changes: Memo<(), Arc<Changes>>,
}

impl Baseline {
    /// A baseline that is another path, and not another commit.
    pub fn beside(name: String, tree: Arc<Tree>, head: Arc<Tree>) -> Self {
        Self { tree, name, head, changes: Memo::default() }
    }

    /// The merge base of the head and the ref. `None` if there is no history.
    pub fn find(head: &Arc<Tree>, reference: Option<&str>, allow_outside: bool) -> Result<Option<Self>> {
        let Some(repository) = &head.repository else { return Ok(None) };
        let Some(head_commit) = head.head_commit()? else {
            // A git that fails at everything says the same as a repository with no commit.
            return repository.git().args(["rev-parse", "--git-dir"]).read().map(|_| None);
        };
        let target = ci::merge_target();
        let (mut name, tip) = match (reference, &target) {
            (Some(reference), _) => {
                first_known(repository, &[reference.to_owned(), format!("origin/{reference}")])?
            }
            (None, Some(MergeTarget { branch, commits })) => first_known(
                repository,
                &[&[format!("origin/{branch}"), branch.clone()], &commits[..]].concat(),
            )?,
            (None, None) => match repository.default_branch()? {
                Some(branch) => first_known(repository, &[branch])?,
                None => bail!(
                    "there is no default branch to compare with. Name one with --base, \
                     pass --no-base, or fetch it:\n  {}",
                    repository.fetch_command("origin/main")?
                ),
            },
        };
        let mut merge_base = repository.merge_base(&tip, &head_commit)?;
        let is_named =
            |branch: &str| name == branch || name.split_once('/').is_some_and(|(_, rest)| rest == branch);
        if let Some(target) = target.as_ref().filter(|target| is_named(&target.branch)) {
            merge_base = nearest_base(repository, target, &head_commit, merge_base)?;
        } else if let Some(push) = ci::push().filter(|push| target.is_none() && is_named(&push.branch))
            && merge_base.as_ref() == Some(&head_commit)
            && (head.commit.is_some() || repository.is_clean(&repository.root.join(".git"))?)
            && let Some(before) = before_push(repository, push, &head_commit)?
        {
            (name, merge_base) = (format!("{name} before this push"), Some(before));
        }
        // A clone of one commit may take its own branch for the default one.
        let is_guess = reference.is_none() && merge_base.as_ref() == Some(&head_commit);
        if (merge_base.is_none() || is_guess)
            && repository.is_shallow()?
            && (merge_base.is_none() || in_ci() || repository.is_clean(&repository.root.join(".git"))?)
        {
            bail!(
                "this clone is shallow, so its history does not reach the baseline on `{name}`. \
                 Deepen it:\n  {}",
                repository.fetch_command(&name)?
            );
        }
        let Some(commit) = merge_base else {
            bail!("`{name}` and the head have no commit in common; name another with --base")
        };
        let tree = Arc::new(Tree::new(Some(repository.clone()), Some(commit), allow_outside));
        Ok(Some(Self::beside(name, tree, Arc::clone(head))))
    }

    pub fn changes(&self) -> Result<Arc<Changes>> {
        self.changes.try_get((), || match (&self.tree.repository, &self.tree.commit) {
            (Some(repository), Some(commit)) => {
                repository.changes(commit, self.head.commit.as_deref()).map(Arc::new)
            }
            _ => Ok(Arc::default()),
        })
    }

    pub fn root(&self) -> &Path {
        self.tree.repository.as_ref().map_or(Path::new(""), |repository| &repository.root)
    }

    /// The path that a file of the head had, if the baseline has it.
    pub fn file_before(&self, path: &Path) -> Result<Option<PathBuf>> {
        if self.tree.is_file(path)? {
            return Ok(Some(path.to_owned()));
        }
        let changes = self.changes()?;
        let renamed = self.tree.relative(path).and_then(|relative| changes.renamed_from.get(relative));
        if let Some(old) = renamed {
            return Ok(Some(self.root().join(old)));
        }
        // git sees no rename until the new name is staged.
        let text = self.head.read(path)?;
        let deleted = changes.deleted.iter();
        for old in deleted.filter(|old| old.extension() == path.extension()).map(|old| self.root().join(old))
        {
            if self.tree.read(&old).ok().flatten() == text {
                return Ok(Some(old));
            }
        }
        Ok(None)
    }

    /// The path that a chart's or kustomization's folder had. `markers` are the files that make one.
    pub fn folder_before(&self, folder: &Path, markers: &[&str]) -> Result<Option<PathBuf>> {
        let is_source = |folder: &Path| -> Result<bool> {
            let real = self.tree.locate(folder)?;
            Ok(markers.iter().any(|marker| real.join(marker).is_file()))
        };
        if is_source(folder)? {
            return Ok(Some(folder.to_owned()));
        }
        let mut candidates: Vec<(PathBuf, usize)> =
            self.votes_for_old_folder(folder, markers)?.into_iter().collect();
        candidates.sort_by_key(|(_, votes)| std::cmp::Reverse(*votes));
        for (old, _) in candidates {
            let head_keeps_it =
                markers.iter().any(|marker| self.head.is_file(&old.join(marker)).unwrap_or(false));
            if is_source(&old)? && !head_keeps_it {
                return Ok(Some(old));
            }
        }
        Ok(None)
    }

    /// The folders that one may have been moved from, each with how many files speak for it.
    fn votes_for_old_folder(&self, folder: &Path, markers: &[&str]) -> Result<BTreeMap<PathBuf, usize>> {
        let changes = self.changes()?;
        let mut votes: BTreeMap<PathBuf, usize> = BTreeMap::new();
        for (new, old) in &changes.renamed_from {
            if let Ok(inside) = self.root().join(new).strip_prefix(folder)
                && old.ends_with(inside)
            {
                *votes
                    .entry(self.root().join(old.ancestors().nth(inside.iter().count()).unwrap_or(old)))
                    .or_default() += 1;
            }
        }
        // A move that is not staged shows as a deleted chart with the same name, or the same files.
        let name = self.head.read(&folder.join("Chart.yaml"))?.and_then(|text| chart_name(&text));
        for marker in
            changes.deleted.iter().filter(|path| markers.iter().any(|marker| path.ends_with(marker)))
        {
            let old = self.root().join(marker).with_file_name("").components().collect::<PathBuf>();
            let same_name = name.is_some()
                && self.tree.read(&self.root().join(marker))?.and_then(|text| chart_name(&text)) == name;
            let deleted = changes.deleted.iter();
            let files: Vec<PathBuf> = deleted
                .filter_map(|path| Some(self.root().join(path).strip_prefix(&old).ok()?.to_owned()))
                .collect();
            let is_kept = |file: &&PathBuf| {
                self.head.read(&folder.join(file)).ok() == self.tree.read(&old.join(file)).ok()
            };
            if same_name || 2 * files.iter().filter(is_kept).count() > files.len() {
                *votes.entry(old).or_default() += files.len();
            }
        }
        // A submodule moves as one entry.
        if let Some(submodule) = Repository::nearest(folder).filter(|near| near.root != self.root()) {
            for gone in changes.deleted.iter().chain(changes.renamed_from.values()) {
                let old: PathBuf =
                    self.root().join(gone).join(folder.strip_prefix(&submodule.root)?).components().collect();
                if self.tree.locate(&self.root().join(gone))?.is_dir() {
                    *votes.entry(old).or_default() += 1;
                }
            }
        }
        Ok(votes)
    }
}

/// Of the merge bases with the target's branch and commits, the newest that is not the head itself.
fn nearest_base(
    repository: &Repository,
    target: &MergeTarget,
    head: &str,
    by_branch: Option<String>,
) -> Result<Option<String>> {
    let mut nearest = by_branch;
    for named in &target.commits {
        let commit = match nearest.as_deref() == Some(head) {
            true => Some(repository.require_commit(named)?),
            false => repository.commit(named)?,
        };
        let other = commit.map(|commit| repository.merge_base(&commit, head)).transpose()?.flatten();
        let Some(other) = other.filter(|other| other != head) else { continue };
        let is_newer = |known: &String| {
            Ok::<_, anyhow::Error>(
                known == head || repository.merge_base(known, &other)?.as_ref() == Some(known),
            )
        };
        if nearest.as_ref().map_or(Ok(true), is_newer)? {
            nearest = Some(other);
        }
    }
    Ok(nearest)
}

/// What the branch was until the push; after a forced one, or where that is not said, the head's parent.
fn before_push(repository: &Repository, push: Push, head: &str) -> Result<Option<String>> {
    if let Some(before) = push.before.filter(|before| before != head) {
        let known = if repository.is_shallow()? {
            Some(repository.require_commit(&before)?)
        } else {
            repository.commit(&before)?
        };
        if known.is_some() {
            return Ok(known);
        }
    }
    repository.commit(&format!("{head}^"))
}

/// The first ref that git knows, with its commit.
fn first_known(repository: &Repository, candidates: &[String]) -> Result<(String, String)> {
    for candidate in candidates {
        if let Some(commit) = repository.commit(candidate)? {
            repository.require_unambiguous(candidate)?;
            return Ok((candidate.clone(), commit));
        }
    }
    Ok((candidates[0].clone(), repository.require_commit(&candidates[0])?))
}

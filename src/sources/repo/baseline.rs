//! Finds the commit to compare with.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};

use super::ci::{self, MergeTarget, in_ci};
use super::tree::Tree;
use crate::support::Memo;
use crate::tools::{Changes, Repository};

pub struct Baseline {
    pub tree: Arc<Tree>,
    /// The ref as the user or the CI system named it.
    pub name: String,
    /// Whether it is the head's parent, taken because nothing says where the push began.
    pub is_parent: bool,
    /// Whether it is a tag on another branch, which only its name leads to.
    pub is_tag: bool,
    pub head: Arc<Tree>,
    changes: Memo<(), Arc<Changes>>,
}

impl Baseline {
    /// A baseline that is another path, and not another commit.
    pub fn beside(name: String, tree: Arc<Tree>, head: Arc<Tree>) -> Self {
        Self { tree, name, is_parent: false, is_tag: false, head, changes: Memo::default() }
    }

    /// The merge base of the head and the ref, or a tag itself. `None` if there is no history.
    pub fn find(head: &Arc<Tree>, reference: Option<&str>, allow_outside: bool) -> Result<Option<Self>> {
        let Some(repository) = &head.repository else { return Ok(None) };
        let Some(head_commit) = head.head_commit()? else {
            // A git that fails at everything says the same as a repository with no commit.
            return repository.git().args(["rev-parse", "--git-dir"]).read().map(|_| None);
        };
        let target = ci::merge_target();
        let candidates = match (reference, &target) {
            (Some(reference), _) => vec![reference.to_owned(), format!("origin/{reference}")],
            (None, Some(MergeTarget { branch, commits })) => {
                [&[format!("origin/{branch}"), branch.clone()], &commits[..]].concat()
            }
            (None, None) => Vec::from_iter(repository.default_branch()?),
        };
        ensure!(
            !candidates.is_empty(),
            "there is no default branch to compare with. Name one with --base, \
             pass --no-base, or fetch it:\n  {}",
            repository.fetch_command("origin/main")?
        );
        let (mut name, tip) = first_known(repository, &candidates)?;
        let mut merge_base = repository.merge_base(&tip, &head_commit)?;
        let is_named =
            |branch: &str| name == branch || name.split_once('/').is_some_and(|(_, rest)| rest == branch);
        if let Some(target) = target.as_ref().filter(|target| is_named(&target.branch)) {
            merge_base = nearest_base(repository, target, &head_commit, merge_base)?;
        }
        // A release may have commits of its own, and users run it with those.
        let is_tag = reference.is_some()
            && merge_base.as_ref().is_some_and(|own| *own != tip)
            && repository.commit(&format!("refs/tags/{}", name.trim_start_matches("refs/tags/")))?.as_ref()
                == Some(&tip);
        if is_tag {
            merge_base = Some(tip);
        }
        let mut is_parent = false;
        // A new branch that has no commit of its own is not to blame for the baseline's last.
        let is_new_branch = || ci::push().new_branch.is_some_and(|branch| !is_named(&branch));
        if in_ci()
            && merge_base.as_ref() == Some(&head_commit)
            && !is_new_branch()
            && (head.commit.is_some() || head.is_clean(&repository.root.join(".git"))?)
        {
            if let Some(before) = before_push(repository, &head_commit)? {
                (name, merge_base) = (format!("{name} before this push"), Some(before));
            } else if let Some(parent) = repository.commit(&format!("{head_commit}^"))? {
                (name, merge_base, is_parent) =
                    (format!("{name} before its last commit"), Some(parent), true);
            } else if repository.is_shallow()? {
                merge_base = None;
            }
        }
        // A clone of one commit may take its own branch for the default one.
        let is_guess = reference.is_none() && merge_base.as_ref() == Some(&head_commit);
        if (merge_base.is_none() || is_guess)
            && repository.is_shallow()?
            && (merge_base.is_none() || in_ci() || head.is_clean(&repository.root.join(".git"))?)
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
        Ok(Some(Self { is_parent, is_tag, ..Self::beside(name, tree, Arc::clone(head)) }))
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
        let is_newer = match &nearest {
            Some(known) => known == head || repository.merge_base(known, &other)?.as_ref() == Some(known),
            None => true,
        };
        if is_newer {
            nearest = Some(other);
        }
    }
    Ok(nearest)
}

/// What the branch was until the push, if the system says so, and a forced push has not taken it away.
fn before_push(repository: &Repository, head: &str) -> Result<Option<String>> {
    match ci::push().before.filter(|before| before != head) {
        Some(before) if repository.is_shallow()? => repository.require_commit(&before).map(Some),
        Some(before) => repository.commit(&before),
        None => Ok(None),
    }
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

//! Finds another git repository, or what a registry has, in the folders of `--sources`.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail};

use super::git_source::{GitSource, Revision, USUAL_BRANCHES};
use super::walker::Walker;
use crate::sources::{Tree, satisfies};
use crate::support::{is_constraint, shown};
use crate::tools::Repository;

/// Its root and its files: the folder `NAME-REVISION` as it is, or else that revision of the clone `NAME`.
pub fn find(walker: &Walker, source: &GitSource) -> Result<Option<(PathBuf, Arc<Tree>)>> {
    let url = source.url.trim_end_matches('/').trim_end_matches(".git");
    let mut parts = url.rsplit(['/', ':']);
    let (name, owner) = (parts.next().unwrap_or_default(), parts.next().unwrap_or_default());
    let (Revision::Branch(revision) | Revision::Fixed(revision)) = &source.revision;
    // A pull request chooses these words, and they must not lead out of the folder.
    let is_plain = |word: &&str| word.starts_with(char::is_alphanumeric) && !word.contains(['/', '\\']);
    let named = |last: &str| {
        let parents = walker.loader.sources.iter().flat_map(|folder| {
            Some(owner).filter(is_plain).map(|owner| folder.join(owner)).into_iter().chain([folder.clone()])
        });
        parents.map(|parent| parent.join(last)).find(|folder| is_plain(&last) && folder.is_dir())
    };
    let as_it_is = |root: PathBuf| {
        let tree = Tree::new(None, None, walker.loader.allow_outside);
        Ok(Some((root, Arc::new(tree))))
    };
    if let Some(root) = named(&format!("{name}-{}", revision.replace(['/', ':'], "-"))) {
        return as_it_is(root);
    }
    let Some(root) = named(name) else { return Ok(None) };
    let is_usual = revision.is_empty() || USUAL_BRANCHES.contains(&revision.as_str());
    let Some(clone) = Repository::nearest(&root).filter(|clone| clone.root == root) else {
        if !is_usual {
            bail!(
                "{} is no clone, so it cannot stand for {revision}; name it {name}-{revision}",
                shown(&root)
            );
        }
        return as_it_is(root);
    };
    let mut spellings = vec![revision.clone(), format!("origin/{revision}")];
    if is_constraint(revision) {
        spellings.extend(clone.highest_tag(&|tag| satisfies(revision, tag))?);
    }
    spellings.extend(is_usual.then(|| "HEAD".to_owned()));
    let commit = spellings.iter().filter(|one| !one.is_empty()).find_map(|one| clone.commit(one).transpose());
    let commit =
        commit.with_context(|| format!("the clone {} has no {revision}; fetch that", shown(&root)))??;
    let tree = || Arc::new(Tree::new(Some(clone.clone()), Some(commit.clone()), walker.loader.allow_outside));
    Ok(Some((root.clone(), walker.pinned.get((root.clone(), commit.clone()), tree))))
}

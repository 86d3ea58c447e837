//! Finds where the head's files and folders were on the baseline.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::repo::baseline::Baseline;
use super::repo::tree::Tree;
use crate::config::Files;
use crate::tools::Repository;

/// A new folder that has this share of its lines in common with one that is gone is that one, as for git.
const LIKENESS_OF_A_MOVE: f64 = 0.5;

impl Baseline {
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
        let is_gone = |old: &Path| -> Result<bool> {
            Ok(is_source(old)?
                && !markers.iter().any(|marker| self.head.is_file(&old.join(marker)).unwrap_or(false)))
        };
        for (old, _) in candidates {
            if is_gone(&old)? {
                return Ok(Some(old));
            }
        }
        self.most_alike(folder, markers)
    }

    /// Of the sources that are gone, the one that is most like the folder, and like no other new one more.
    fn most_alike(&self, folder: &Path, markers: &[&str]) -> Result<Option<PathBuf>> {
        let changes = self.changes()?;
        let folder_of = |file: PathBuf| {
            markers.iter().any(|marker| file.ends_with(marker)).then(|| file.parent().map(Path::to_owned))?
        };
        let gone = changes.deleted.iter().chain(changes.renamed_from.values());
        let gone = BTreeSet::from_iter(gone.filter_map(|path| folder_of(self.root().join(path))));
        if gone.is_empty() {
            return Ok(None);
        }
        let mut new = BTreeMap::from([(folder.to_owned(), lines_below(&self.head, folder)?)]);
        for path in changes.touched.iter().map(|path| self.root().join(path)) {
            // git lists a folder that it does not track, and not what is in it.
            let pattern = format!("**/{{{}}}", markers.join(","));
            let is_folder = self.head.commit.is_none() && path.is_dir();
            for file in
                if is_folder { self.head.glob(&path, &pattern).unwrap_or_default() } else { vec![path] }
            {
                if let Some(other) = folder_of(file.clone())
                    && self.head.is_file(&file)?
                    && !self.tree.is_file(&file)?
                {
                    let lines = lines_below(&self.head, &other)?;
                    new.insert(other, lines);
                }
            }
        }
        let mut best: Option<(f64, PathBuf)> = None;
        for old in gone {
            let lines = lines_below(&self.tree, &old)?;
            let own = likeness(&lines, &new[folder]);
            if own >= LIKENESS_OF_A_MOVE
                && new.values().all(|other| likeness(&lines, other) <= own)
                && best.as_ref().is_none_or(|(known, _)| own > *known)
            {
                best = Some((own, old));
            }
        }
        Ok(best.map(|(_, old)| old))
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
        // A move that is not staged shows as a deleted chart with the same name.
        let name = chart_name(&self.head, &folder.join("Chart.yaml"))?;
        for marker in
            changes.deleted.iter().filter(|path| markers.iter().any(|marker| path.ends_with(marker)))
        {
            let old = self.root().join(marker).with_file_name("").components().collect::<PathBuf>();
            let same_name = name.is_some() && chart_name(&self.tree, &self.root().join(marker))? == name;
            if same_name {
                *votes.entry(old).or_default() += changes.deleted.len();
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

fn chart_name(tree: &Tree, file: &Path) -> Result<Option<String>> {
    Ok(tree.yaml(file)?["name"].as_str().map(str::to_owned))
}

/// The lines of the files below a folder, without what a move or a new name changes in them.
fn lines_below(tree: &Tree, folder: &Path) -> Result<HashSet<String>> {
    let name = chart_name(tree, &folder.join("Chart.yaml"))?;
    let name =
        name.or(folder.file_name().map(|name| name.to_string_lossy().into_owned())).unwrap_or_default();
    let is_kept = |word: &&str| !name.split(['-', '_', '.']).any(|own| own == *word);
    let mut lines = HashSet::new();
    for file in tree.glob(folder, "**/*.{yaml,yml,tpl,json,txt}")? {
        let text = tree.read(&file).ok().flatten().unwrap_or_default();
        lines.extend(
            text.lines().map(|line| line.split(|c: char| !c.is_alphanumeric()).filter(is_kept).collect()),
        );
    }
    Ok(lines)
}

fn likeness(a: &HashSet<String>, b: &HashSet<String>) -> f64 {
    2.0 * a.intersection(b).count() as f64 / (a.len() + b.len()).max(1) as f64
}

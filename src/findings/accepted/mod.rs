//! Matches a run's gated changes against the accepted ones, and records new ones.

pub mod deciders;
pub mod file;

use std::collections::{HashMap, HashSet};
use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};
use indexmap::{IndexMap, IndexSet};

use crate::config::Cell;
use crate::noise::Secrets;
use crate::sources::{ACCEPTED_SUFFIX, Tree, accepted_files};
use crate::support::{Digest, count, shown, write_atomically};
use crate::targets::Target;
use file::{Entry, Subject};

/// How much of the reason goes into a file's name.
const LONGEST_NAME: usize = 40;

pub struct AcceptedChanges<'a> {
    target: &'a Target,
    cells: HashMap<&'a str, &'a Cell>,
    /// The head's entries that the baseline does not have.
    live: Vec<Entry>,
    /// What no entry accepts, with its cells.
    pending: IndexMap<Subject, Vec<String>>,
    /// Whether one of those has an entry for the same effect with another cause.
    has_outdated: bool,
}

impl<'a> AcceptedChanges<'a> {
    pub fn open(target: &'a Target) -> Result<Self> {
        let mut live = Vec::new();
        if let Some(baseline) = &target.before.baseline {
            let folder = target.accepted_folder();
            let mut before = Vec::new();
            for path in accepted_files(&target.files(), &folder)? {
                let Some(text) = target.files().find(&path)? else { continue };
                live.extend(file::parse(&text).with_context(|| format!("cannot read {}", shown(&path)))?);
                // A file that has moved is no newer for that.
                if let Some(old) = target.file_before(&path)?.filter(|old| *old != path) {
                    before.extend(entries_of(&baseline.tree, &old)?);
                }
            }
            for old in folders(target).iter().filter(|_| !live.is_empty() && baseline.tree.commit.is_some()) {
                if baseline.tree.relative(old).is_some() {
                    before.extend(entries_in(&baseline.tree, old)?);
                }
            }
            live.retain(|entry| !before.contains(entry) && entry.release == release_of(target));
        }
        let cells = target.cells.iter().map(|cell| (cell.id.as_str(), cell)).collect();
        Ok(Self { target, cells, live, pending: IndexMap::new(), has_outdated: false })
    }

    /// Splits cells by the reason for which the subject is accepted in them, if it is.
    /// There is no subject for what cannot be accepted.
    pub fn split(
        &mut self,
        subject: Option<Subject>,
        ids: Vec<String>,
        secrets: &Secrets,
    ) -> Vec<(Option<String>, Vec<String>)> {
        let Some(subject) = subject else { return vec![(None, ids)] };
        let (matching, outdated): (Vec<&Entry>, Vec<&Entry>) = self
            .live
            .iter()
            .filter(|entry| entry.is_lost_wire_of(&subject) || entry.subject.has_effect_of(&subject, secrets))
            .partition(|entry| entry.is_lost_wire_of(&subject) || entry.has_cause_of(&subject, secrets));
        let reason_in = |id: Option<&String>| {
            let cell = id.and_then(|id| self.cells.get(id.as_str()).copied());
            let found = matching.iter().find(|entry| cell.is_none_or(|cell| entry.applies_to(cell)));
            found.map(|entry| entry.reason.clone())
        };
        let mut groups: IndexMap<Option<String>, Vec<String>> = IndexMap::new();
        if ids.is_empty() {
            groups.insert(reason_in(None), Vec::new());
        }
        for id in ids {
            groups.entry(reason_in(Some(&id))).or_default().push(id);
        }
        if let Some(open) = groups.get(&None) {
            self.has_outdated |= !outdated.is_empty();
            self.pending.entry(subject).or_default().extend_from_slice(open);
        }
        groups.into_iter().collect()
    }

    /// The commits since the baseline that accepted a step towards what no entry accepts whole, oldest first.
    pub fn commits_with_steps(&self) -> Result<Vec<String>> {
        let Target { tree, before, .. } = self.target;
        let (Some(repository), Some(base), false) =
            (&tree.repository, before.commit(), self.pending.is_empty())
        else {
            return Ok(Vec::new());
        };
        let head = tree.head_commit()?.unwrap_or_default();
        let folders = folders(self.target);
        let places = Vec::from_iter(
            folders.iter().flat_map(|folder| [folder.clone(), folder.with_extension("accepted.yaml")]),
        );
        let (mut commits, mut known) = (Vec::new(), Vec::new());
        for commit in repository.commits_touching(base, &head, &places)? {
            let then = Tree::new(Some(repository.clone()), Some(commit.clone()), false);
            let all =
                folders.iter().map(|folder| entries_in(&then, folder)).collect::<Result<Vec<_>>>()?.concat();
            let mut new = all
                .iter()
                .filter(|entry| !known.contains(*entry) && entry.release == release_of(self.target));
            if new.any(|entry| self.pending.keys().any(|subject| entry.subject.overlaps(subject))) {
                commits.push(commit);
            }
            known = all;
        }
        // Until an entry is merged, any edit to what it accepted needs a new one. After that, each edit
        // had a gate of its own.
        if let Some(last) = commits.last().filter(|_| self.has_outdated) {
            let merged = repository.default_branch()?.map(|branch| repository.merge_base(&branch, last));
            if merged.transpose()?.flatten().as_ref() != Some(last) {
                commits.clear();
            }
        }
        Ok(commits)
    }

    /// Writes a new file, and says what it did. It touches no other, so that any two branches merge: git
    /// would even take a file that both remove for one that each renamed to its own.
    pub fn record(self, reason: &str) -> Result<Option<String>> {
        if self.pending.is_empty() {
            return Ok(None);
        }
        let commit = self.target.before.commit();
        let (mut said, mut entries) = (String::new(), Vec::new());
        for (subject, ids) in &self.pending {
            let ids: HashSet<&String> = ids.iter().collect();
            let cells = || self.target.cells.iter().filter(|cell| ids.contains(&cell.id));
            let about = format!("{} {}", subject.resource, subject.path);
            let names = [about.trim(), &subject.message, release_of(self.target)];
            let about = names.into_iter().find(|name| !name.is_empty()).unwrap_or(&self.target.name);
            said += &format!("accepted {}: {about}\n", subject.what);
            entries.push(Entry {
                reason: reason.to_owned(),
                release: release_of(self.target).to_owned(),
                baseline: commit.map_or("", |commit| &commit[..12]).to_owned(),
                cases: Vec::from_iter(cells().map(|cell| cell.case.name.clone()).collect::<IndexSet<_>>()),
                kube_versions: Vec::from_iter(
                    cells().map(|cell| cell.version.to_string()).collect::<IndexSet<_>>(),
                ),
                subject: subject.clone(),
                is_of_format_1: false,
            });
        }
        let text = file::to_text(&entries)?;
        let path = self.target.accepted_folder().join(file_name(reason, &text));
        // A symlink must not lead the write astray.
        path.ancestors().try_for_each(|above| self.target.tree.guard(above, above))?;
        write_atomically(&path, text.as_bytes())?;
        let (path, recorded) = (shown(&path), count(entries.len(), "change"));
        Ok(Some(format!("{said}{path}: recorded {recorded}; commit it with the change\n")))
    }
}

fn file_name(reason: &str, text: &str) -> String {
    let words = reason.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty());
    let mut name: String = words.map(|word| word.to_ascii_lowercase() + "-").collect();
    name.truncate(name[..name.len().min(LONGEST_NAME)].rfind('-').map_or(0, |at| at + 1));
    format!("{name}{}{ACCEPTED_SUFFIX}", &Digest::of([text]).short()[..8])
}

/// Where the head keeps its accepted changes, and where the baseline did if that is elsewhere.
fn folders(target: &Target) -> IndexSet<PathBuf> {
    let before = target.before.matrix.as_ref().map(|(source, matrix)| source.accepted_folder(matrix));
    [target.accepted_folder()].into_iter().chain(before).collect()
}

/// The entries of a file in an earlier commit. One that does not parse there accepted nothing.
fn entries_of(tree: &Tree, path: &Path) -> Result<Vec<Entry>> {
    Ok(file::parse(&tree.read(path)?.unwrap_or_default()).unwrap_or_default())
}

fn entries_in(tree: &Tree, folder: &Path) -> Result<Vec<Entry>> {
    Ok(accepted_files(tree, folder)?
        .iter()
        .map(|path| entries_of(tree, path))
        .collect::<Result<Vec<_>>>()?
        .concat())
}

fn release_of(target: &Target) -> &str {
    target.part_of.as_ref().map_or("", |part| &part.accepted_as)
}

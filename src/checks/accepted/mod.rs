//! Matches a run's gated changes against the accepted ones, and records new ones.

pub mod file;

use std::collections::{HashMap, HashSet};
use std::path::PathBuf;

use anyhow::{Context as _, Result};
use indexmap::{IndexMap, IndexSet};

use crate::config::Cell;
use crate::model::Rule;
use crate::noise::Secrets;
use crate::sources::Target;
use crate::support::{count, shown, write_atomically};
use file::{Entry, Subject};

pub struct AcceptedChanges<'a> {
    target: &'a Target,
    cells: HashMap<&'a str, &'a Cell>,
    /// The head's entries that the baseline does not have.
    live: Vec<Entry>,
    /// The same for the other releases that share the file.
    of_others: Vec<Entry>,
    /// How many entries the baseline has too. Those accept nothing.
    spent: usize,
    /// The live entries that accepted something.
    used: HashSet<usize>,
    /// What no entry accepts, with its cells.
    pending: IndexMap<Subject, Vec<String>>,
}

impl<'a> AcceptedChanges<'a> {
    pub fn open(target: &'a Target) -> Result<Self> {
        let file = target.accepted_file();
        let (mut live, mut before) = (Vec::new(), Vec::new());
        if let Some(baseline) = &target.before.baseline
            && let Some(text) = target.files().find(&file)?
        {
            live = file::parse(&text).with_context(|| format!("cannot read {}", shown(&file)))?;
            // The file moves with its matrix, whether or not git sees a rename.
            let places = [
                target.file_before(&file)?,
                target.before.matrix.as_ref().map(|(source, matrix)| source.accepted_file(matrix)),
            ];
            let is_in_baseline =
                |old: &PathBuf| baseline.tree.commit.is_some() && baseline.tree.relative(old).is_some();
            for old in places.into_iter().flatten().filter(|old| is_in_baseline(old) || *old != file) {
                let text = baseline.tree.read(&old)?.unwrap_or_default();
                before.extend(file::parse(&text).unwrap_or_default());
            }
        }
        let all = live.len();
        live.retain(|entry| !before.contains(entry));
        let cells = target.cells.iter().map(|cell| (cell.id.as_str(), cell)).collect();
        let spent = all - live.len();
        let (live, of_others) = live.into_iter().partition(|entry| entry.release == release_of(target));
        Ok(Self { target, cells, spent, live, of_others, used: HashSet::new(), pending: IndexMap::new() })
    }

    pub fn has(&self, rule: Rule) -> bool {
        self.live.iter().any(|entry| entry.subject.what == rule.to_string())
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
        let covers = |index: &usize| self.live[*index].subject.covers(&subject, secrets);
        let matching = Vec::from_iter((0..self.live.len()).filter(covers));
        let mut reason_in = |id: Option<&String>| {
            let cell = id.and_then(|id| self.cells.get(id.as_str()).copied());
            let found = matching
                .iter()
                .copied()
                .find(|&index| cell.is_none_or(|cell| self.live[index].applies_to(cell)));
            self.used.extend(found);
            found.map(|index| self.live[index].reason.clone())
        };
        let mut groups: IndexMap<Option<String>, Vec<String>> = IndexMap::new();
        if ids.is_empty() {
            groups.insert(reason_in(None), Vec::new());
        }
        for id in ids {
            groups.entry(reason_in(Some(&id))).or_default().push(id);
        }
        if let Some(open) = groups.get(&None) {
            self.pending.entry(subject).or_default().extend_from_slice(open);
        }
        groups.into_iter().collect()
    }

    /// Writes the file, and says what it did. Entries that accepted nothing are dropped only if
    /// the run `saw_all` that they could apply to.
    pub fn record(self, reason: &str, saw_all: bool) -> Result<String> {
        let file = self.target.accepted_file();
        let kept = self.live.iter().enumerate().filter(|(index, _)| !saw_all || self.used.contains(index));
        let mut entries: Vec<Entry> = kept.map(|(_, entry)| entry.clone()).collect();
        let pruned = self.spent + self.live.len() - entries.len();
        entries.splice(..0, self.of_others);
        let commit = self.target.before.commit();
        let mut said = String::new();
        for (subject, ids) in &self.pending {
            let ids: HashSet<&String> = ids.iter().collect();
            let cells = || self.target.cells.iter().filter(|cell| ids.contains(&cell.id));
            said += &format!("accepted {}: {} {}\n", subject.what, subject.resource, subject.path);
            entries.push(Entry {
                reason: reason.to_owned(),
                release: release_of(self.target).to_owned(),
                baseline: commit.map_or("", |commit| &commit[..12]).to_owned(),
                cases: Vec::from_iter(cells().map(|cell| cell.case.name.clone()).collect::<IndexSet<_>>()),
                kube_versions: Vec::from_iter(
                    cells().map(|cell| cell.version.to_string()).collect::<IndexSet<_>>(),
                ),
                subject: subject.clone(),
            });
        }
        if self.pending.is_empty() && pruned == 0 {
            return Ok(format!("{}: there is nothing to accept\n", self.target.name));
        }
        if entries.is_empty() {
            std::fs::remove_file(&file).with_context(|| format!("cannot remove {}", shown(&file)))?;
        } else {
            write_atomically(&file, file::to_text(&entries)?.as_bytes())?;
        }
        let (file, recorded) = (shown(&file), count(self.pending.len(), "change"));
        Ok(format!("{said}{file}: recorded {recorded} and pruned {pruned}; commit it with the change\n"))
    }
}

fn release_of(target: &Target) -> &str {
    target.part_of.as_ref().map_or("", |part| &part.accepted_as)
}

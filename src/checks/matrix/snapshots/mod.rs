//! Compares cells with their snapshots, and replaces those that the author wants replaced.

mod form;
mod private;
pub mod store;
mod take;

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::{Result, ensure};
use indexmap::{IndexMap, IndexSet};
use rayon::prelude::*;

use crate::config::{Command, Files, RELEASE_SNAPSHOTS};
use crate::diff::{Differ, Versions};
use crate::findings::Results;
use crate::model::{Change, Circumstance, Finding, Rule};
use crate::noise::{Masker, Secrets, digested, is_same_but_for_digests};
use crate::render::{CellGroup, PlannedCell, Renderer};
use crate::support::{count, shown};
use crate::targets::Target;
use store::{Snapshot, Store};

/// One thing that `update` would do, for all the cells that it is the same for.
pub struct Proposal {
    pub chart: String,
    pub cells: Vec<String>,
    pub kind: ProposalKind,
}

#[derive(Clone, PartialEq, Eq, Hash)]
pub enum ProposalKind {
    Missing,
    Orphaned,
    Differs(Vec<Change>),
}

/// Decides whether to carry a proposal out.
pub type Decide<'a> = &'a (dyn Fn(&Proposal) -> Result<bool> + Sync);

/// `decide` is for `snapshot review`. Orphans show only to a run that `sees_whole_matrix`.
pub fn check(
    groups: &[CellGroup],
    renderer: &Renderer,
    target: &Target,
    command: Command,
    decide: Option<Decide>,
    sees_whole_matrix: bool,
) -> Result<Results> {
    let mut results = Results::default();
    if command == Command::Check && target.matrix.caller.alters_renders {
        results.gap_about(
            "snapshots, since flags change what the cells render",
            target.matrix.snapshots.clone(),
        );
    } else if let Some(mut snapshots) =
        Snapshots::take(groups, renderer, target, sees_whole_matrix, &mut results)?
    {
        if command == Command::SnapshotUpdate {
            snapshots.update(decide.unwrap_or(&|_| Ok(true)), decide.is_none(), &mut results)?;
        }
        snapshots.report(command.is_about_snapshots(), &mut results);
    }
    Ok(results)
}

struct Snapshots<'a> {
    target: &'a Target,
    store: Store,
    /// The selected cells that rendered.
    current: IndexMap<String, Snapshot>,
    proposals: Vec<Proposal>,
}

impl<'a> Snapshots<'a> {
    /// `None` if the matrix names no folder.
    fn take(
        groups: &[CellGroup],
        renderer: &Renderer,
        target: &'a Target,
        sees_whole_matrix: bool,
        results: &mut Results,
    ) -> Result<Option<Self>> {
        let matrix = &target.matrix;
        let (Some(folder), Some(file)) = (&matrix.snapshots, &matrix.path) else { return Ok(None) };
        let folder = matrix.resolve(folder)?;
        // The folder may not exist yet, and a symlink above it must not lead a write astray.
        folder
            .ancestors()
            .take_while(|above| target.tree.relative(above).is_some())
            .filter(|_| target.tree.commit.is_none())
            .try_for_each(|above| target.tree.guard(above, above))?;
        ensure!(!folder.iter().any(|part| part == ".git"), "snapshots cannot be kept in .git");
        let store = Store::open(&target.tree, &folder, file)?;
        let mut snapshots = Self { target, store, current: IndexMap::new(), proposals: Vec::new() };

        let bumped = take::bumped(&groups[0].first().head.input.release);
        let take = |group| {
            let PlannedCell { head, cell, .. } = CellGroup::first(group);
            let is_readable = group.is_selected()
                && cell.case.fails.is_none()
                && !cell.case.is_guessed
                && renderer.render(head)?.is_ok_and(|render| render.repeats[0].problems().next().is_none());
            is_readable.then(|| take::snapshot(renderer, target, head, bumped.as_ref())).transpose()
        };
        let taken: Vec<_> = groups.par_iter().map(take).collect::<Result<_>>()?;
        let mut proposals: IndexMap<ProposalKind, Vec<String>> = IndexMap::new();
        let differ = Differ::new(&matrix.namespace, Versions::default());
        for (group, taken) in groups.iter().zip(taken) {
            let Some((snapshot, findings)) = taken else { continue };
            results.add(findings, &group.ids());
            let Some((snapshot, secrets)) = snapshot else { continue };
            for id in group.ids() {
                let kind = match snapshots.store.cells.get(&id) {
                    Some((stored, _)) => {
                        results.add(helm_mismatch(stored, &snapshot), std::slice::from_ref(&id));
                        let changes = snapshots.changes(&differ, stored, &snapshot, &secrets);
                        (!changes.is_empty()).then_some(ProposalKind::Differs(changes))
                    }
                    None => Some(ProposalKind::Missing),
                };
                if let Some(kind) = kind {
                    proposals.entry(kind).or_default().push(id.clone());
                }
                snapshots.current.insert(id, snapshot.clone());
            }
        }
        let orphans = if sees_whole_matrix { snapshots.orphans() } else { Vec::new() };
        if !orphans.is_empty() {
            proposals.insert(ProposalKind::Orphaned, orphans);
        }
        snapshots.proposals = proposals
            .into_iter()
            .map(|(kind, cells)| Proposal { chart: target.name.clone(), cells, kind })
            .collect();
        Ok(Some(snapshots))
    }

    /// The stored cells that the matrix no longer has, and the files that serve no cell.
    fn orphans(&self) -> Vec<String> {
        let cells =
            self.target.cells.iter().filter(|cell| cell.case.fails.is_none() && !cell.case.is_guessed);
        let known: HashSet<&String> = cells.map(|cell| &cell.id).collect();
        let unknown = self.store.cells.keys().filter(|id| !known.contains(id)).cloned();
        unknown.chain(self.store.unused_files().map(|file| shown(file))).collect()
    }

    fn changes(
        &self,
        differ: &Differ,
        stored: &Snapshot,
        current: &Snapshot,
        secrets: &Secrets,
    ) -> Vec<Change> {
        if stored.body == current.body {
            return Vec::new();
        }
        let [old, new] = [stored, current].map(|snapshot| {
            Masker::default().mask(vec![Arc::new(self.target.reader.rendered(&snapshot.body, ""))])
        });
        let mut differences = differ.compare(&old.resources, &new.resources);
        // It may have been stored when fewer secrets were known.
        differences.retain(|found| {
            let mut stored = found.edit.before.clone();
            if let Some(value) = &mut stored
                && !found.resource().is("Secret")
            {
                secrets.hide(&found.resource().layout(), &found.edit.path, value, &digested);
            }
            !stored
                .zip(found.edit.after.as_ref())
                .is_some_and(|(old, new)| is_same_but_for_digests(&old, new))
        });
        let mut changes: Vec<Change> =
            differences.iter().map(|found| found.change(&self.target.matrix.namespace, None)).collect();
        let damage = |(_, problem): (&str, &str)| Change {
            resource: "the snapshot".into(),
            summary: format!("is {problem}"),
            ..Change::default()
        };
        changes.extend(old.repeats[0].problems().map(damage));
        changes.sort_by_key(|change| change.class);
        changes
    }

    /// Carries out the proposals that `decide` agrees to; the others stay.
    fn update(&mut self, decide: Decide, takes_all: bool, results: &mut Results) -> Result<()> {
        let mut cells: IndexMap<String, Snapshot> =
            self.store.cells.iter().map(|(id, (snapshot, _))| (id.clone(), snapshot.clone())).collect();
        let mut declined = Vec::new();
        for proposal in std::mem::take(&mut self.proposals) {
            if !decide(&proposal)? {
                declined.push(proposal);
                continue;
            }
            for id in proposal.cells {
                match self.current.get(&id) {
                    Some(snapshot) => cells.insert(id, snapshot.clone()),
                    None => cells.shift_remove(&id),
                };
            }
        }
        if takes_all {
            cells.extend(self.current.clone());
            results.report.findings.retain(|finding| finding.rule != Rule::Snapshot);
        }
        let order: IndexSet<&String> = self.target.cells.iter().map(|cell| &cell.id).collect();
        cells.sort_by_cached_key(|id, _| order.get_index_of(id).unwrap_or(usize::MAX));
        let (written, removed) = self.store.save(&cells)?;
        let message = format!("wrote {} and removed {removed}", count(written, "file"));
        results.add([Finding::new(Rule::Snapshot, message).given(Circumstance::Informative)], &[]);
        self.proposals = declined;
        Ok(())
    }

    /// With `as_changes` the differences are the report's own, since it has no baseline's.
    fn report(self, as_changes: bool, results: &mut Results) {
        for Proposal { cells, kind, chart } in self.proposals {
            match kind {
                ProposalKind::Missing if !as_changes && !self.target.matrix.caller.versions.is_empty() => {
                    results.gap_about("cells from --kube-version, which have no snapshot", cells);
                }
                ProposalKind::Missing => {
                    results.add([Finding::new(Rule::Snapshot, "the snapshot is missing")], &cells)
                }
                ProposalKind::Orphaned => {
                    results.add(cells.iter().map(|id| orphan_finding(&self.store, id)), &[])
                }
                ProposalKind::Differs(changes) => {
                    for change in changes {
                        let finding = Finding::new(Rule::Snapshot, "it differs from its snapshot")
                            .in_template(&change.template);
                        let finding = Finding { resource: change.resource.clone(), ..finding };
                        if as_changes {
                            results.add([finding], &cells);
                            let change = Change { chart: chart.clone(), cells: cells.clone(), ..change };
                            results.report.changes.push(change);
                        } else {
                            let path = change.path.clone();
                            results.add([Finding { path, changes: vec![change], ..finding }], &cells);
                        }
                    }
                }
            }
        }
    }
}

fn orphan_finding(store: &Store, id: &str) -> Finding {
    let place = store.cells.get(id).map_or_else(String::new, |(_, file)| format!(", in {},", shown(file)));
    let message = format!("the snapshot {id}{place} is an orphan: it serves no cell of the matrix");
    Finding::new(Rule::Snapshot, message)
}

fn helm_mismatch(stored: &Snapshot, current: &Snapshot) -> Option<Finding> {
    let (old, new) = stored.helm.zip(current.helm).filter(|(old, new)| old != new)?;
    let message =
        format!("the snapshot was made with helm {old} and this is helm {new}, which may render differently");
    Some(Finding::new(Rule::Snapshot, message).given(Circumstance::Tolerable))
}

/// The snapshots of releases that a source no longer deploys. `snapshot update` removes them.
pub fn of_removed_releases(source: &Target, releases: &[&Target], command: Command) -> Result<Vec<Finding>> {
    let matrix = &source.matrix;
    let (Some(folder), Some(file)) = (&matrix.snapshots, &matrix.path) else { return Ok(Vec::new()) };
    let folder = matrix.resolve(folder)?.join(RELEASE_SNAPSHOTS);
    let folders = releases.iter().filter_map(|one| one.matrix.snapshots.as_ref());
    let kept = folders.map(|own| matrix.resolve(own)).collect::<Result<HashSet<_>>>()?;
    let files = source.tree.glob(&folder, "*/*.yaml")?;
    let mut findings = Vec::new();
    let stored = BTreeSet::from_iter(files.iter().filter_map(|file| file.parent()));
    for orphan in stored.into_iter().filter(|own| !kept.contains(*own)) {
        let store = Store::open(&source.tree, orphan, file)?;
        if command == Command::SnapshotUpdate {
            store.save(&IndexMap::new())?;
        } else if !store.cells.is_empty() {
            let message = format!(
                "{} has the snapshots of a release that is no longer deployed; `snapshot update` removes them",
                shown(orphan)
            );
            findings.push(Finding { chart: source.name.clone(), ..Finding::new(Rule::Snapshot, message) });
        }
    }
    Ok(findings)
}

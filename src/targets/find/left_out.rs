//! Finds the charts that a run leaves out although they changed or were checked,
//! and the names in `omit_dependencies` that match no dependency.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::matrix_files::{MATRIX_NAMES, MatrixLoader};
use super::named::with_baseline;
use super::paths::charts_below;
use super::{discover, libraries};
use crate::config::{BaselineSection, Settings};
use crate::manifest::Lenient;
use crate::model::{Circumstance, Finding, Rule};
use crate::sources::{Baseline, Package, Source, Tree, Workspace};
use crate::support::{absolute, current_folder, slashed, suggestion};
use crate::targets::releases::Releases;
use crate::targets::target::Target;

/// A source that no target is for.
pub struct Unchecked {
    source: Source,
    finding: Finding,
}

impl Unchecked {
    fn new(head: &Tree, source: Source, rule: Rule, message: &str) -> Self {
        let name = head.relative(&source.location()).map(slashed).unwrap_or_default();
        let finding = Finding { chart: name.clone(), ..Finding::new(rule, format!("{name} {message}")) };
        Self { source, finding }
    }

    fn deleted(head: &Tree, source: Source) -> Self {
        Self::new(head, source, Rule::DeletedChart, "is deleted, so those who run it get no more upgrades")
    }
}

/// All that the run would have checked on the baseline, if the head has deleted it and has no other chart.
pub(super) fn all_deleted(workspace: &Workspace, settings: &Settings) -> Option<Vec<Unchecked>> {
    let here = current_folder();
    let head = workspace.head_of_source(&here).ok().filter(|_| settings.command.compares())?;
    let reference = settings.implicit_matrix(here.clone()).ok()?.baseline.reference;
    let baseline = workspace.baseline(&head, reference.as_deref()).ok()??;
    let before = discover::matrices(&workspace.at(&baseline.tree), settings).ok()?;
    let is_gone = |(source, _): &(Source, _)| {
        source.must_exist(&head).is_err() && source.must_exist(&baseline.tree).is_ok()
    };
    let is_all =
        !before.is_empty() && before.iter().all(is_gone) && charts_below(&head, &here).ok()?.is_empty();
    is_all.then(|| before.into_iter().map(|(source, _)| Unchecked::deleted(&head, source)).collect())
}

/// Also adds a target for each chart that changed, and that no matrix file takes in.
pub(super) fn sources(
    workspace: &Workspace,
    settings: &Settings,
    targets: &mut Vec<Target>,
) -> Result<Vec<Unchecked>> {
    let first = targets.first().filter(|_| settings.command.compares() && settings.between.is_none());
    let Some((head, baseline)) =
        first.and_then(|first| Some((Arc::clone(&first.tree), first.before.baseline.clone()?)))
    else {
        return Ok(Vec::new());
    };
    let is_by_default = settings.paths.is_empty() && settings.matrix_files.is_empty();
    let names_each = |path: &PathBuf| {
        targets.iter().any(|target| absolute(path) == target.source.location()) || path.is_file()
    };
    if !is_by_default && settings.paths.iter().chain(&settings.matrix_files).all(names_each) {
        return Ok(Vec::new());
    }
    if is_by_default {
        add_users_of_changed_libraries(workspace, settings, &head, &baseline, targets)?;
    }
    let mut checked_before = Vec::new();
    if baseline.changes()?.touched.iter().any(|path| decides_what_is_checked(path, &baseline)) {
        let found = discover::matrices(&workspace.at(&baseline.tree), settings).unwrap_or_default();
        checked_before.extend(found.into_iter().map(|(source, _)| source));
    }
    let mut found: Vec<Unchecked> = Vec::new();
    if is_by_default && targets.iter().any(|target| target.matrix.path.is_some()) {
        for source in changed_without_target(&head, &baseline, targets)? {
            let is_excluded = targets.iter().any(|target| target.matrix.excludes(&source.location()));
            let message = if is_excluded && !checked_before.contains(&source) {
                "has changed, and the matrix excludes it, so it was not checked"
            } else {
                let loader = MatrixLoader { workspace, settings, is_explicit: false };
                for (source, mut matrix) in discover::of_source(source.clone(), &[], &loader)? {
                    // Nobody has asked for it to be sound, but the change must not make it worse.
                    matrix.baseline =
                        BaselineSection { new_only: true, ..targets[0].matrix.baseline.clone() };
                    let target = with_baseline(workspace, settings, source, matrix)?;
                    targets.push(Target { is_unlisted: true, ..target });
                }
                "has changed, and no matrix file takes it in, so it was checked by itself; add it to one"
            };
            found.push(Unchecked::new(&head, source, Rule::UncheckedChart, message));
        }
    }
    for source in checked_before.into_iter().filter(|source| {
        !source.is_plain_files()
            && source.has_own_manifests()
            && libraries::library_at(&head, &source.location()).is_none()
    }) {
        let is_deleted = source.must_exist(&head).is_err();
        let is_checked = |target: &Target| {
            target.source == source || is_deleted && target.before.source.as_ref() == Some(&source)
        };
        if !targets.iter().any(is_checked) && !found.iter().any(|known| known.source == source) {
            let message = "was checked on the baseline, and is left out now; give it a matrix file";
            found.push(match is_deleted {
                true => Unchecked::deleted(&head, source),
                false => Unchecked::new(&head, source, Rule::UncheckedChart, message),
            });
        }
    }
    Ok(found)
}

fn add_users_of_changed_libraries(
    workspace: &Workspace,
    settings: &Settings,
    head: &Tree,
    baseline: &Baseline,
    targets: &mut Vec<Target>,
) -> Result<()> {
    let touched = &baseline.changes()?.touched;
    for library in libraries::libraries_below(head, &current_folder())? {
        let is_touched = touched.iter().any(|path| baseline.root().join(path).starts_with(&library.folder));
        if !is_touched || !chart_differs(head, baseline, &library.folder) {
            continue;
        }
        for (source, matrix) in libraries::through_users(workspace, settings, &library)? {
            // One that takes it from its folder has the change already.
            let metadata = head.yaml(&source.main_file())?;
            let is_local = |one: &serde_json::Value| {
                one["name"] == library.name && one["repository"].text().starts_with("file://")
            };
            if !targets.iter().any(|target| target.source == source)
                || !metadata["dependencies"].items().iter().any(is_local)
            {
                targets.push(with_baseline(workspace, settings, source, matrix)?);
            }
        }
    }
    Ok(())
}

/// The charts below the current folder that have changed, and that no target is for.
fn changed_without_target(head: &Tree, baseline: &Baseline, targets: &[Target]) -> Result<Vec<Source>> {
    let touched = Vec::from_iter(baseline.changes()?.touched.iter().map(|path| baseline.root().join(path)));
    let mut charts = charts_below(head, &current_folder())?;
    charts.retain(|source| {
        let folder = source.location();
        touched.iter().any(|path| path.starts_with(&folder) || folder.starts_with(path))
            && targets.iter().all(|target| target.source != *source)
            && chart_differs(head, baseline, &folder)
    });
    Ok(charts)
}

fn chart_differs(head: &Tree, baseline: &Baseline, folder: &Path) -> bool {
    let digest = |tree| Package::load(tree, folder).ok().map(|package| package.digest());
    digest(head) != digest(&baseline.tree)
}

/// Whether it is a matrix file, or the file that made a folder a chart.
fn decides_what_is_checked(path: &Path, baseline: &Baseline) -> bool {
    let is_gone = || {
        baseline.changes().is_ok_and(|changes| {
            changes.deleted.iter().chain(changes.renamed_from.values()).any(|gone| gone == path)
        })
    };
    MATRIX_NAMES.iter().any(|name| path.ends_with(name))
        || path.iter().any(|part| part == "matrix")
        || path.ends_with("Chart.yaml") && is_gone()
}

/// Whether it is a local dependency of a chart that is listed, and so checked as a part of that.
pub fn is_part_of_another(source: &Source, loaded: &[(&Target, &Releases)]) -> bool {
    let mut listed = loaded.iter().filter(|(target, _)| !target.is_unlisted);
    listed.clone().all(|(target, _)| target.before.source.as_ref() != Some(source))
        && listed.any(|(_, releases)| {
            let mut folders = releases.charts().flat_map(|chart| chart.resolution.folders.values());
            folders.any(|one| *one == source.location())
        })
}

/// `sees_all` is false where `--changed` may have left out the chart that a name is for.
pub fn findings(unchecked: Vec<Unchecked>, loaded: &[(&Target, &Releases)], sees_all: bool) -> Vec<Finding> {
    let charts = || loaded.iter().flat_map(|(_, releases)| releases.charts());
    let is_part =
        |one: &Unchecked| one.finding.rule == Rule::UncheckedChart && is_part_of_another(&one.source, loaded);
    let mut findings =
        Vec::from_iter(unchecked.into_iter().filter(|one| !is_part(one)).map(|one| one.finding));
    let mut said = BTreeSet::from_iter(charts().flat_map(|chart| &chart.resolution.omitted));
    for (target, releases) in loaded.iter().filter(|_| sees_all) {
        let Some(chart) = releases.head.content.chart() else { continue };
        let dependencies = chart.parts.iter().flat_map(|part| part.metadata["dependencies"].items());
        let declared = dependencies.map(|one| one["name"].text());
        for name in target.matrix.omit_dependencies.iter().filter(|name| said.insert(name)) {
            let message =
                format!("there is no dependency {name} to omit{}", suggestion(name, declared.clone()));
            let finding = Finding::new(Rule::Lint, message).given(Circumstance::Tolerable);
            findings.push(Finding { chart: target.name.clone(), ..finding });
        }
    }
    findings
}

//! Finds the charts that a run leaves out although they changed or were checked,
//! and the names in `omit_dependencies` that match no dependency.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::baseline::Baseline;
use super::discover;
use super::matrix_files::MATRIX_NAMES;
use super::package::Package;
use super::paths::charts_below;
use super::release::Releases;
use super::source::Source;
use super::target::Target;
use super::tree::Tree;
use super::workspace::Workspace;
use crate::config::Settings;
use crate::manifest::Lenient;
use crate::model::{Finding, Rule};
use crate::support::{absolute, current_folder, slashed, suggestion};

/// A source that no target is for.
pub struct Unchecked {
    source: Source,
    finding: Finding,
}

pub(super) fn sources(
    workspace: &Workspace,
    settings: &Settings,
    targets: &[Target],
) -> Result<Vec<Unchecked>> {
    let first = targets.first().filter(|_| settings.command.compares() && settings.between.is_none());
    let Some((head, baseline)) = first.and_then(|first| Some((&first.tree, first.before.baseline.as_ref()?)))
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
    let mut found: Vec<Unchecked> = Vec::new();
    let mut add = |source: Source, rule, message: &str| {
        let is_checked = |target: &Target| {
            target.source == source
                || target.before.source.as_ref() == Some(&source) && rule == Rule::DeletedChart
        };
        if !targets.iter().any(is_checked)
            && !found.iter().any(|known| known.source == source)
            && !source.is_plain_files()
            && source.has_own_manifests()
        {
            let name = head.relative(&source.location()).map(slashed).unwrap_or_default();
            found.push(Unchecked {
                finding: Finding {
                    chart: name.clone(),
                    ..Finding::warning(rule, format!("{name} {message}"))
                },
                source,
            });
        }
    };
    let touched = &baseline.changes()?.touched;
    if touched.iter().any(|path| decides_what_is_checked(path, baseline)) {
        for (source, _) in discover::matrices(&workspace.at(&baseline.tree), settings).unwrap_or_default() {
            match source.must_exist(head) {
                Ok(()) => add(
                    source,
                    Rule::UncheckedChart,
                    "was checked on the baseline, and is left out now; give it a matrix file",
                ),
                Err(_) => {
                    add(source, Rule::DeletedChart, "is deleted, so those who run it get no more upgrades")
                }
            }
        }
    }
    if is_by_default && targets.iter().any(|target| target.matrix.path.is_some()) {
        for source in changed_without_target(head, baseline, targets)? {
            let message =
                "has changed, and no matrix file takes it in; add it to one, or name it on the command line";
            add(source, Rule::UncheckedChart, message);
        }
    }
    Ok(found)
}

/// The charts below the current folder that have changed, and that no target is for.
fn changed_without_target(head: &Tree, baseline: &Baseline, targets: &[Target]) -> Result<Vec<Source>> {
    let touched = Vec::from_iter(baseline.changes()?.touched.iter().map(|path| baseline.root().join(path)));
    let mut charts = charts_below(head, &current_folder())?;
    charts.retain(|source| {
        let folder = source.location();
        let digest = |tree| Package::load(tree, &folder).ok().map(|package| package.digest());
        touched.iter().any(|path| path.starts_with(&folder) || folder.starts_with(path))
            && targets.iter().all(|target| target.source != *source)
            && digest(head) != digest(&baseline.tree)
    });
    Ok(charts)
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

/// `sees_all` is false where `--changed` may have left out the chart that a name is for.
pub fn findings(unchecked: Vec<Unchecked>, loaded: &[(&Target, &Releases)], sees_all: bool) -> Vec<Finding> {
    let charts = || loaded.iter().flat_map(|(_, releases)| releases.charts());
    // A local dependency is checked as a part of the chart that has it.
    let is_part = |one: &Unchecked| {
        one.finding.rule == Rule::UncheckedChart
            && charts().flat_map(|chart| chart.resolution.folders.values()).any(|folder| {
                *folder == one.source.location()
                    && loaded.iter().all(|(target, _)| target.before.source.as_ref() != Some(&one.source))
            })
    };
    let mut findings =
        Vec::from_iter(unchecked.into_iter().filter(|one| !is_part(one)).map(|one| one.finding));
    let mut said = BTreeSet::from_iter(charts().flat_map(|chart| &chart.resolution.omitted));
    for (target, releases) in loaded.iter().filter(|_| sees_all) {
        let Some(chart) = releases.head.content.chart() else { continue };
        let declared = chart
            .parts
            .iter()
            .flat_map(|part| part.metadata["dependencies"].items())
            .map(|one| one["name"].text());
        for name in target.matrix.omit_dependencies.iter().filter(|name| said.insert(name)) {
            let message =
                format!("there is no dependency {name} to omit{}", suggestion(name, declared.clone()));
            findings.push(Finding { chart: target.name.clone(), ..Finding::warning(Rule::Lint, message) });
        }
    }
    findings
}

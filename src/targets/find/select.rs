//! Narrows a run to the cells that are asked for and the charts that changed.

use std::sync::Arc;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::left_out::Unchecked;
use super::{left_out, named};
use crate::config::{Command, Settings};
use crate::gitops::{self, Walker};
use crate::model::Gap;
use crate::sources::{Missing, Release, Source, Workspace};
use crate::support::{some_of, suggestion};
use crate::targets::deployed::start::{deployers, is_among_flux};
use crate::targets::releases::Releases;
use crate::targets::target::Target;

#[derive(Default)]
pub struct Selected {
    pub targets: Vec<Target>,
    /// The sources that have no target.
    pub unchecked: Vec<Unchecked>,
    /// One for each source whose gate the change loosens, even if that leaves it no cell.
    pub loosened: Vec<Gap>,
}

/// The targets that the flags leave.
pub fn targets(settings: &Settings, walker: &Walker) -> Result<Selected> {
    let workspace =
        &Workspace::new(settings.head.clone(), settings.allow_outside, Arc::clone(&walker.loader.reader));
    let selection = &settings.selection;
    let mut targets = match named::targets(workspace, settings, walker) {
        Err(error) if error.is::<Missing>() => {
            let unchecked = left_out::all_deleted(workspace, settings).ok_or(error)?;
            return Ok(Selected { unchecked, ..Selected::default() });
        }
        targets => targets?,
    };
    let unchecked = left_out::sources(workspace, settings, &mut targets)?;
    let cells = || targets.iter().flat_map(|target| &target.cells);
    ensure!(
        cells().next().is_some(),
        "there is no cell: every case is skipped, or has none of these Kubernetes versions"
    );
    for pattern in &selection.patterns {
        let ids: Vec<&str> = cells().map(|cell| cell.id.as_str()).collect();
        let hint = suggestion(pattern.text(), ids.iter().copied());
        let (text, ids) = (pattern.text(), some_of(&ids, 5));
        ensure!(cells().any(|cell| cell.matches(pattern)), "--cell {text} matches no cell of {ids}{hint}");
    }
    let gap = |target: &Target| Gap {
        chart: target.name.clone(),
        message: Gap::LOOSENED.into(),
        subjects: target.loosened.clone(),
    };
    let loosened = targets.iter().filter(|target| !target.loosened.is_empty()).map(gap).collect();
    targets.retain(|target| !settings.keeps_old_gate || !target.loosened.is_empty());
    targets.retain(|target| target.cells.iter().any(|cell| selection.has(cell)));
    if settings.command.is_about_snapshots() {
        targets.retain(|target| target.matrix.snapshots.is_some());
        ensure!(
            !targets.is_empty(),
            "there are no snapshots here; add `snapshots: FOLDER` to the matrix file"
        );
    }
    let only_validates = settings.command == Command::Validate;
    for target in targets.iter_mut().filter(|target| {
        target.source.chart().is_none() && target.deployments.head.is_none() && !only_validates
    }) {
        target.is_among_flux = target.matrix.releases != Some(false) && is_among_flux(target, walker)?;
        // A stored snapshot has what kustomize alone builds.
        if target.is_among_flux && (target.matrix.snapshots.is_none() || target.matrix.says_releases()) {
            target.deployments = deployers(target, walker)?;
        }
    }
    if selection.only_changed || is_mostly_releases(&targets, walker)? {
        targets.par_iter_mut().try_for_each(|target| {
            is_changed(target, walker).map(|is_changed| target.is_wanted &= is_changed)
        })?;
    }
    targets.retain(|target| target.is_wanted || target.follows(settings));
    Ok(Selected { targets, unchecked, loosened })
}

/// Whether anything that the target is made from differs from the baseline.
fn is_changed(target: &Target, walker: &Walker) -> Result<bool> {
    let releases = Releases::load(target, &walker.loader, false)?;
    let (Some(baseline), Some(base)) = (&target.before.baseline, &releases.base) else { return Ok(true) };
    let made_of = |release: &Release| {
        let overruled = release.content.chart().map(|chart| chart.resolution.overruled.clone());
        (release.content.digest(), release.post_renderer.as_ref().map(|program| program.digest()), overruled)
    };
    Ok(made_of(base) != made_of(&releases.head)
        || target.inputs(&baseline.tree)? != target.inputs(&target.tree)?)
}

/// In such a repository most changes are to releases, and must not fail for a chart that they leave alone.
fn is_mostly_releases(targets: &[Target], walker: &Walker) -> Result<bool> {
    let Some(Target { source: Source::Repository(folder), tree, .. }) = targets.last() else {
        return Ok(false);
    };
    Ok(targets.iter().all(|target| target.matrix.path.is_none())
        && gitops::count_definitions(walker, tree, folder)? >= targets.len())
}

//! Makes a target of each release that a source deploys, and that has changed.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::Result;
use indexmap::IndexMap;
use rayon::prelude::*;
use tracing::info;

use super::levels::{Follower, Found, RenderRelease};
use super::pairs::{is_noteworthy, latest};
use super::start::{sides, start};
use super::{edits, moved, names, neighbours};
use crate::config::{Cell, Settings};
use crate::gitops::{ChartPlace, Deployment, Kind, Walker};
use crate::manifest::Render;
use crate::model::Report;
use crate::sources::{Content, Ending, Release, Values};
use crate::support::{Pair, Pattern};
use crate::targets::releases::Releases;
use crate::targets::target::Target;

/// What some of a source's cells render.
pub struct Output {
    pub cells: Vec<Cell>,
    pub head: (Arc<Render>, Values),
    /// `None` if they are not compared.
    pub base: Option<(Arc<Render>, Values)>,
}

#[derive(Default)]
pub struct Followed {
    pub targets: Vec<(Target, Releases)>,
    /// What could not be followed.
    pub report: Report,
    /// Whether all its releases were found.
    pub is_complete: bool,
    /// For the source's [`Target::rendered_below`].
    pub rendered: Arc<BTreeSet<String>>,
}

impl Followed {
    /// Two sources may lead to one release, or to two of one name.
    pub fn set_apart_from(&mut self, earlier: &[&Target]) {
        let key = |target: &Target| {
            let cells = Vec::from_iter(target.cells.iter().map(|cell| cell.id.clone()));
            let digest = target.part_of.as_ref().map(|part| part.digest);
            (target.name.clone(), target.matrix.path.clone(), digest, cells)
        };
        let (known, names): (HashSet<_>, HashSet<_>) =
            earlier.iter().map(|target| (key(target), &target.name)).unzip();
        self.targets.retain(|(target, _)| !known.contains(&key(target)));
        for (target, _) in self.targets.iter_mut().filter(|(target, _)| names.contains(&target.name)) {
            if let Some(part) = &target.part_of {
                target.name += &format!(" of {}", part.name);
            }
        }
    }
}

pub fn follow(
    parent: &Target,
    outputs: Vec<Output>,
    walker: &Walker,
    settings: &Settings,
    render: RenderRelease,
) -> Result<Followed> {
    let holds_releases = |output: &Output| {
        let mut sides = [&output.head].into_iter().chain(&output.base);
        sides.any(|(render, _)| render.resources().any(|one| Kind::of(one).is_some()))
    };
    if parent.source.has_own_manifests()
        && parent.deployments.head.is_none()
        && !outputs.iter().any(holds_releases)
    {
        return Ok(Followed { is_complete: !outputs.is_empty(), ..Followed::default() });
    }
    let follower = Follower { parent, sides: sides(parent, walker)?, render };
    let mut report = Report::default();
    let is_asked = parent.source.chart().is_none()
        || parent.matrix.releases.is_some()
        || !settings.selection.releases.is_empty();
    let mut all = find_all(&follower, &outputs, is_asked, &mut report)?;
    neighbours::settle(&follower, &mut all)?;
    let is_complete = is_asked
        && report.not_covered.is_empty()
        && all.iter().all(|found| !latest(&found.pair).is_unfollowed);
    edits::account_for(parent, &follower.sides.head, &mut all, &mut report)?;

    let rendered = Arc::new(rendered_charts(&all));
    let only_changes = wants_only_changes(parent, settings);
    let names =
        names::names(&Vec::from_iter(all.iter().map(|one| (&**latest(&one.pair), &*one.cells[0].id))));
    let wanted = Vec::from_iter(all.iter().zip(names).filter(|(found, name)| {
        is_selected(found, name, parent, settings) && (found.has_changed || !only_changes)
    }));
    let mut targets: Vec<_> =
        wanted.into_par_iter().map(|(found, name)| follower.load(found, name)).collect::<Result<_>>()?;
    moved::hand_over(&mut targets);
    if only_changes {
        targets.retain(|(target, releases)| !renders_the_same(target, releases));
    }
    for (target, _) in &mut targets {
        target.rendered_below = Arc::clone(&rendered);
    }
    info!("{} deploys {} releases, of which {} are rendered", parent.name, all.len(), targets.len());
    report.name_chart(&parent.name);
    Ok(Followed { targets, report, is_complete, rendered })
}

/// What the outputs deploy. A release that is the same in several is found once, with the cells of them all.
/// A chart that is published may name any repository, so unless that `is_asked` it is followed only into this one.
fn find_all(
    follower: &Follower,
    outputs: &[Output],
    is_asked: bool,
    report: &mut Report,
) -> Result<Vec<Found>> {
    let Follower { parent, sides, .. } = follower;
    let Target { deployments, matrix, .. } = parent;
    let mut all = IndexMap::<_, Found>::new();
    for output in outputs {
        let head = start(&sides.head, Some(&parent.source), &output.head, deployments.head.as_ref(), matrix)?;
        let base = match &output.base {
            Some(base) => {
                start(&sides.base, parent.before.source.as_ref(), base, deployments.base.as_ref(), matrix)?
            }
            None => Vec::new(),
        };
        let mut level = Pair { base, head };
        if !is_asked {
            let is_here = |one: &&Arc<Deployment>| {
                one.bundle().is_some()
                    || one.chart().is_some_and(|chart| matches!(chart.place, Some(ChartPlace::Folder(..))))
            };
            let here: HashSet<_> =
                level.base.iter().chain(&level.head).filter(is_here).map(|one| one.address()).collect();
            level.base.retain(|one| here.contains(&one.address()));
            level.head.retain(|one| here.contains(&one.address()));
        }
        for found in follower.descend(level, &output.cells, output.base.is_some(), report)? {
            let key = (latest(&found.pair).address(), found.digest, found.is_compared);
            if let Some(known) = all.get_mut(&key) {
                known.cells.extend(found.cells);
            } else {
                all.insert(key, found);
            }
        }
    }
    Ok(all.into_values().collect())
}

/// Each `Kind/name` that is a chart which renders, wherever it is deployed.
fn rendered_charts(all: &[Found]) -> BTreeSet<String> {
    let mut rendered = BTreeSet::new();
    let mut others = BTreeSet::new();
    for found in all {
        let own = latest(&found.pair);
        let labels = if own.is_chart() && !found.fails { &mut rendered } else { &mut others };
        labels.insert(format!("{}/{}", own.id.kind, own.id.name));
    }
    &rendered - &others
}

/// Other files or variables may have given the same manifests.
fn renders_the_same(target: &Target, Releases { base, head }: &Releases) -> bool {
    let is_alike = |base: &Arc<Release>| {
        (base.content.digest(), &base.namespace) == (head.content.digest(), &head.namespace)
            && !matches!(base.delivery.ending, Ending::Reinstalled(_))
    };
    matches!(&head.content, Content::Rendered { .. })
        && latest(&target.deployments).not_fetched().is_empty()
        && !is_noteworthy(&target.deployments)
        && base.as_ref().is_some_and(is_alike)
}

fn wants_only_changes(parent: &Target, settings: &Settings) -> bool {
    settings.command.compares()
        && settings.selection.releases.is_empty()
        && !parent.matrix.keeps_snapshots_of_releases()
}

/// Whether `--only-release` lets the release through.
fn is_selected(found: &Found, name: &str, parent: &Target, settings: &Settings) -> bool {
    let is_named = |pattern: &Pattern| {
        pattern.text() == format!("{name} of {}", parent.name)
            || names::is_named(pattern, name, latest(&found.pair))
    };
    let patterns = &settings.selection.releases;
    patterns.is_empty() || patterns.iter().any(is_named)
}

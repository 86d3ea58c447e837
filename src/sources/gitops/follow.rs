//! Makes a target of each release that a source deploys, and that has changed.

use std::collections::{BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use rayon::prelude::*;
use tracing::info;

use super::deployment::{ChartPlace, Deployment, ValuesPart};
use super::endings::Endings;
use super::object::{Kind, Object};
use super::pairs::{Paired, latest, pair};
use super::side::Side;
use super::start::{sides, start};
use super::{cluster, moved, names, roots};
use crate::config::{Cell, Settings};
use crate::manifest::{KubeVersion, Render};
use crate::model::{Finding, Gap, Report, Rule, SourceLine};
use crate::sources::target::PartOf;
use crate::sources::{Content, Ending, Loader, Release, Releases, Source, Target, Values};
use crate::support::{Digest, Pair, Pattern, limits, shown, slashed};
use crate::tools::Outcome;

/// What some of a source's cells render.
pub struct Output {
    pub cells: Vec<Cell>,
    pub head: (Arc<Render>, Values),
    /// `None` if they are not compared.
    pub base: Option<(Arc<Render>, Values)>,
}

/// Has helm render a release with its own values.
pub type RenderRelease<'a> = &'a (dyn Fn(&Arc<Release>, &KubeVersion) -> Result<Outcome<Arc<Render>>> + Sync);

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
            target.name +=
                &target.part_of.as_ref().map(|part| format!(" of {}", part.name)).unwrap_or_default();
        }
    }
}

struct Follower<'a> {
    parent: &'a Target,
    sides: Pair<Side<'a>>,
    settings: &'a Settings,
    render: RenderRelease<'a>,
}

/// A pair of deployments in some cells.
struct Found {
    pair: Paired,
    digest: Digest,
    cells: Vec<Cell>,
    is_compared: bool,
    has_changed: bool,
    /// Whether it has a chart that helm refuses, or that cannot be had.
    fails: bool,
}

pub fn follow(
    parent: &Target,
    outputs: Vec<Output>,
    loader: &Loader,
    settings: &Settings,
    render: RenderRelease,
) -> Result<Followed> {
    let holds_releases = |output: &Output| {
        [&output.head]
            .into_iter()
            .chain(&output.base)
            .any(|(render, _)| render.resources().any(|one| Kind::of(one).is_some()))
    };
    if parent.source.has_own_manifests()
        && parent.deployments.head.is_none()
        && !outputs.iter().any(holds_releases)
    {
        return Ok(Followed { is_complete: !outputs.is_empty(), ..Followed::default() });
    }
    let follower = Follower { parent, sides: sides(parent, loader)?, settings, render };
    let (mut followed, mut all) = (Followed::default(), IndexMap::<_, Found>::new());
    for output in outputs {
        let (sides, own, matrix) = (&follower.sides, &parent.deployments, &parent.matrix);
        let before =
            |base| start(&sides.base, parent.before.source.as_ref(), base, own.base.as_ref(), matrix);
        let head = start(&sides.head, Some(&parent.source), &output.head, own.head.as_ref(), matrix)?;
        let level = Pair { base: output.base.as_ref().map(before).transpose()?.unwrap_or_default(), head };
        for found in follower.descend(level, &output, &mut followed.report)? {
            let key = (latest(&found.pair).address(), found.digest, found.is_compared);
            match all.get_mut(&key) {
                Some(known) => known.cells.extend(found.cells),
                None => drop(all.insert(key, found)),
            }
        }
    }
    follower.say_what_is_not_deployed(&mut followed.report)?;
    let all = Vec::from_iter(all.into_values());
    followed.is_complete =
        followed.report.not_covered.is_empty() && all.iter().all(|found| !latest(&found.pair).is_unfollowed);
    let label = |found: &Found| format!("{}/{}", latest(&found.pair).id.kind, latest(&found.pair).id.name);
    let (rendered, others): (Vec<_>, Vec<_>) =
        all.iter().partition(|found| latest(&found.pair).is_chart() && !found.fails);
    followed.rendered = Arc::new(
        &BTreeSet::from_iter(rendered.into_iter().map(label)) - &others.into_iter().map(label).collect(),
    );
    let names =
        names::names(&Vec::from_iter(all.iter().map(|one| (&**latest(&one.pair), &*one.cells[0].id))));
    let wanted =
        Vec::from_iter(all.iter().zip(names).filter(|(found, name)| follower.is_wanted(found, name)));
    followed.targets =
        wanted.into_par_iter().map(|(found, name)| follower.load(found, name)).collect::<Result<_>>()?;
    moved::hand_over(&mut followed.targets);
    followed
        .targets
        .retain(|(target, releases)| !follower.wants_only_changes() || !is_idle(target, releases));
    for (target, _) in &mut followed.targets {
        target.rendered_below = Arc::clone(&followed.rendered);
    }
    info!("{} deploys {} releases, of which {} are rendered", parent.name, all.len(), followed.targets.len());
    followed.report.name_chart(&parent.name);
    Ok(followed)
}

/// Other files or variables may have given the same manifests.
fn is_idle(target: &Target, Releases { base, head }: &Releases) -> bool {
    let is_alike = |base: &Arc<Release>| {
        (base.content.digest(), &base.namespace) == (head.content.digest(), &head.namespace)
            && !matches!(base.delivery.ending, Ending::Reinstalled(_))
    };
    matches!(&head.content, Content::Rendered { .. })
        && latest(&target.deployments).not_fetched().is_empty()
        && base.as_ref().is_some_and(is_alike)
}

impl Follower<'_> {
    /// Pairs the deployments, and those that their charts render, level by level.
    fn descend(
        &self,
        mut level: Pair<Vec<Arc<Deployment>>>,
        output: &Output,
        report: &mut Report,
    ) -> Result<Vec<Found>> {
        let (loader, omit) = (self.sides.head.loader, &self.parent.matrix.omit_dependencies);
        let (mut all, mut seen, mut endings) =
            (Vec::new(), Pair::<HashSet<_>>::default(), Endings::default());
        for depth in 0.. {
            level.base.retain(|one| seen.base.insert(one.address()));
            level.head.retain(|one| seen.head.insert(one.address()));
            if level.base.is_empty() && level.head.is_empty() {
                break;
            }
            ensure!(
                depth < limits::SUBCHART_DEPTH && seen.head.len() <= limits::RELEASES,
                "{} deploys more than the limit of {} releases, or of {} levels",
                self.parent.name,
                limits::RELEASES,
                limits::SUBCHART_DEPTH
            );
            let step = |pair: Paired| {
                let digests = pair.map(|side| side.as_ref().map(|one| one.digest(loader, omit)));
                let (digest, has_changed) =
                    (Digest::of([digests.base, digests.head].map(Digest::of)), digests.base != digests.head);
                let found = Found {
                    pair,
                    digest,
                    has_changed,
                    cells: output.cells.clone(),
                    is_compared: output.base.is_some(),
                    fails: false,
                };
                self.below(&found).map(|below| (Found { fails: below.is_none(), ..found }, below))
            };
            let mut pairs = pair(std::mem::take(&mut level));
            endings.settle(&mut pairs);
            for (found, below) in pairs.into_par_iter().map(step).collect::<Result<Vec<_>>>()? {
                let own = latest(&found.pair);
                let may_lead_here =
                    own.problem.is_some() && ["ApplicationSet", "helmfile"].contains(&&*own.id.kind);
                if !found.has_changed && (below.is_none() || own.is_unfollowed || may_lead_here) {
                    let message =
                        "these cannot be rendered, and have not changed; what they deploy was not followed"
                            .into();
                    report.not_covered.push(Gap {
                        chart: String::new(),
                        message,
                        subjects: vec![own.id.to_string()],
                    });
                }
                let below = below.unwrap_or_default();
                level.base.extend(below.base);
                level.head.extend(below.head);
                all.push(found);
            }
        }
        Ok(all)
    }

    /// What a pair's charts deploy in their turn. `None` if one of them does not render.
    fn below(&self, found: &Found) -> Result<Option<Pair<Vec<Arc<Deployment>>>>> {
        let is_wanted = found.has_changed && found.is_compared || self.may_hold_releases(latest(&found.pair));
        if !is_wanted || !found.pair.any(|side| side.as_ref().is_some_and(|one| one.is_chart())) {
            return Ok(Some(Pair::default()));
        }
        let (target, releases) = self.load(found, String::new())?;
        let on = |side: &Side,
                  own: &Option<Arc<Deployment>>,
                  release: Option<&Arc<Release>>|
         -> Result<Option<_>> {
            let Some((own, release)) = own.as_ref().filter(|own| own.is_chart()).zip(release) else {
                return Ok(Some(Vec::new()));
            };
            let render = (self.render)(release, &target.cells[0].version)?.ok();
            Ok(render.map(|render| cluster::walk(side, Object::all_in(&render, own.origin_below()), false)))
        };
        let (base, head) = rayon::join(
            || on(&self.sides.base, &found.pair.base, releases.base.as_ref()),
            || on(&self.sides.head, &found.pair.head, Some(&releases.head)),
        );
        Ok(base?.zip(head?).map(|(base, head)| Pair { base, head }))
    }

    /// A chart that has not changed is rendered only if it may lead to something that has.
    fn may_hold_releases(&self, deployment: &Deployment) -> bool {
        let Some(chart) = deployment.chart() else { return false };
        let names_one = |text: &str| {
            ["Application", "HelmRelease", "Kustomization"]
                .iter()
                .any(|kind| text.contains(&format!("kind: {kind}")))
        };
        let is_in_values = chart.values.iter().any(|part| match part {
            ValuesPart::File(file) => names_one(&file.text) || file.text.contains("repoURL:"),
            ValuesPart::InChart { .. } => false,
        });
        let Some(ChartPlace::Folder(tree, folder)) = &chart.place else { return is_in_values };
        let content =
            self.sides.head.loader.chart(tree, folder, &self.parent.matrix.omit_dependencies, false);
        let is_in_templates = |content: &Content| {
            let mut files =
                content.chart().into_iter().flat_map(|chart| chart.parts.iter()).flat_map(|part| &part.files);
            files.any(|(name, bytes)| {
                name.starts_with("templates/") && names_one(&String::from_utf8_lossy(bytes))
            })
        };
        is_in_values || content.is_ok_and(|content| is_in_templates(&content))
    }

    fn wants_only_changes(&self) -> bool {
        self.settings.command.compares()
            && self.settings.selection.releases.is_empty()
            && !self.parent.matrix.keeps_snapshots_of_releases()
    }

    fn is_wanted(&self, found: &Found, name: &str) -> bool {
        let (own, patterns) = (latest(&found.pair), &self.settings.selection.releases);
        let is_named = |pattern: &Pattern| {
            pattern.text() == name
                || pattern.text() == format!("{name} of {}", self.parent.name)
                || [name, &own.id.to_string(), &own.id.name].iter().any(|name| pattern.matches(name))
        };
        (patterns.is_empty() || patterns.iter().any(is_named))
            && (found.has_changed || !self.wants_only_changes())
    }

    fn load(&self, found: &Found, name: String) -> Result<(Target, Releases)> {
        let own = latest(&found.pair);
        let accepted_as =
            format!("{} {}", own.id, if own.id.kind.is_empty() { "" } else { &own.origin.cluster })
                .trim()
                .to_owned();
        let Target { name: parent, source, .. } = self.parent;
        let part_of = PartOf {
            name: parent.clone(),
            source: source.clone(),
            accepted_as,
            has_changed: found.has_changed,
            digest: found.digest,
        };
        let mut target =
            self.parent.part(name, part_of, found.pair.clone(), found.is_compared, &found.cells)?;
        let releases = Releases::load(&target, self.sides.head.loader, true)?;
        target.settle_part(&releases, own.kube_version());
        Ok((target, releases))
    }

    /// An edit to a release that no root leads to must not pass for one that was checked.
    fn say_what_is_not_deployed(&self, report: &mut Report) -> Result<()> {
        let (Source::Repository(folder), Some(baseline)) =
            (&self.parent.source, &self.parent.before.baseline)
        else {
            return Ok(());
        };
        let (clusters, touched) = (roots::clusters(&self.sides.head)?, baseline.changes()?);
        let is_touched = |file: &&PathBuf| {
            file.starts_with(folder)
                && touched.touched.iter().any(|path| file.starts_with(baseline.root().join(path)))
        };
        for file in clusters.unreached.iter().filter(is_touched) {
            let finding = Finding::warning(
                Rule::NotCompared,
                format!("the edit to {} took no part: nothing that is deployed includes it", shown(file)),
            );
            report.findings.push(Finding {
                source: self
                    .parent
                    .tree
                    .relative(file)
                    .map(|file| SourceLine { file: slashed(file), line: 1 }),
                ..finding
            });
        }
        Ok(())
    }
}

//! Pairs the deployments of both sides, and then those that their charts render, level by level.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::endings::Endings;
use super::pairs::{Paired, has_newly_unmet, is_noteworthy, latest, pair};
use crate::config::Cell;
use crate::gitops::{ChartPlace, Deployment, Object, Side, ValuesPart, cluster};
use crate::manifest::{KubeVersion, Render};
use crate::model::{Gap, Report};
use crate::sources::{Chart, Release};
use crate::support::{Digest, Pair, limits};
use crate::targets::releases::Releases;
use crate::targets::target::{PartOf, Target};
use crate::tools::Outcome;

/// Has helm render a release with its own values.
pub type RenderRelease<'a> = &'a (dyn Fn(&Arc<Release>, &KubeVersion) -> Result<Outcome<Arc<Render>>> + Sync);

type Level = Pair<Vec<Arc<Deployment>>>;

pub struct Follower<'a> {
    pub parent: &'a Target,
    pub sides: Pair<Side<'a>>,
    pub render: RenderRelease<'a>,
}

/// A pair of deployments in some cells.
pub struct Found {
    pub pair: Paired,
    pub digest: Digest,
    pub cells: Vec<Cell>,
    pub is_compared: bool,
    pub has_changed: bool,
    /// Whether it has a chart that helm refuses, or that cannot be had.
    pub fails: bool,
}

impl Found {
    /// A changed release that cannot be rendered is an error. An unchanged one may hide others that have changed.
    fn gap(&self) -> Option<Gap> {
        let own = latest(&self.pair);
        let makes_no_releases =
            own.problem.is_some() && ["ApplicationSet", "helmfile"].contains(&&*own.id.kind);
        (!self.has_changed && (self.fails || own.is_unfollowed || makes_no_releases)).then(|| Gap {
            chart: String::new(),
            message: "these cannot be rendered, and have not changed; what they deploy was not followed"
                .into(),
            subjects: vec![own.id.to_string()],
        })
    }
}

impl Follower<'_> {
    /// The pairs of this level, and of all below it.
    pub fn descend(
        &self,
        mut level: Level,
        cells: &[Cell],
        is_compared: bool,
        report: &mut Report,
    ) -> Result<Vec<Found>> {
        let mut all = Vec::new();
        let mut seen = Pair::<HashSet<_>>::default();
        let mut endings = Endings::default();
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
            let mut pairs = pair(std::mem::take(&mut level));
            endings.settle(&mut pairs);
            let examined = pairs.into_par_iter().map(|pair| self.examine(pair, cells, is_compared));
            for (found, below) in examined.collect::<Result<Vec<_>>>()? {
                report.not_covered.extend(found.gap());
                level.base.extend(below.base);
                level.head.extend(below.head);
                all.push(found);
            }
        }
        Ok(all)
    }

    /// Whether the pair has changed, and what it deploys in its turn.
    fn examine(&self, pair: Paired, cells: &[Cell], is_compared: bool) -> Result<(Found, Level)> {
        let omit = &self.parent.matrix.omit_dependencies;
        let digests = pair.map(|side| side.as_ref().map(|one| one.digest(self.sides.head.loader, omit)));
        let found = Found {
            digest: Digest::of([digests.base, digests.head].map(Digest::of)),
            has_changed: digests.base != digests.head
                || has_newly_unmet(&pair)
                || latest(&pair).problem.is_none() && is_noteworthy(&pair),
            pair,
            cells: cells.to_vec(),
            is_compared,
            fails: false,
        };
        let below = self.below(&found)?;
        Ok((Found { fails: below.is_none(), ..found }, below.unwrap_or_default()))
    }

    /// What a pair's charts deploy in their turn. `None` if one of them does not render.
    fn below(&self, found: &Found) -> Result<Option<Level>> {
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
        let signs = ["kind: Application", "kind: HelmRelease", "kind: Kustomization", "repoURL:"];
        deployment.is_chart()
            && self.any_text(deployment, &|text| signs.iter().any(|sign| text.contains(sign)))
    }

    /// Whether the test holds for one of its manifests or values files, or a template of its chart in the repository.
    pub fn any_text(&self, deployment: &Deployment, test: &dyn Fn(&str) -> bool) -> bool {
        let Some(chart) = deployment.chart() else {
            let mut files = deployment.bundle().into_iter().flat_map(|bundle| bundle.files.values());
            return files.any(|bytes| test(&String::from_utf8_lossy(bytes)));
        };
        let is_in_values =
            chart.values.iter().any(|part| matches!(part, ValuesPart::File(file) if test(&file.text)));
        let Some(ChartPlace::Folder(tree, folder)) = &chart.place else { return is_in_values };
        let content =
            self.sides.head.loader.chart(tree, folder, &self.parent.matrix.omit_dependencies, false);
        let is_in_templates = |chart: &Chart| chart.template_texts().any(|text| test(&text));
        is_in_values || content.is_ok_and(|content| content.chart().is_some_and(is_in_templates))
    }

    pub fn load(&self, found: &Found, name: String) -> Result<(Target, Releases)> {
        let own = latest(&found.pair);
        let cluster = if own.id.kind.is_empty() { "" } else { &own.origin.cluster };
        let accepted_as = format!("{} {cluster}", own.id).trim().to_owned();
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
}

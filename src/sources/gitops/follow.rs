//! Makes a target of each release that a source deploys, and that has changed.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, ensure};
use indexmap::IndexMap;
use rayon::prelude::*;
use tracing::info;

use super::deployment::{ChartPlace, Deployment, ValuesPart};
use super::helmfile::{self, HELMFILES};
use super::object::{Id, Kind, Object, Origin};
use super::pairs::{Paired, latest, pair};
use super::side::Side;
use super::{cluster, roots};
use crate::config::{Cell, Settings};
use crate::manifest::{KubeVersion, Render};
use crate::model::{Finding, Gap, Report, Rule, SourceLine};
use crate::sources::bundle::{Bundle, FileSet, Overlay};
use crate::sources::target::PartOf;
use crate::sources::{Content, Loader, Release, Releases, Source, Target, Values};
use crate::support::{Digest, Pair, limits, shown, slashed};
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
            (
                target.name.clone(),
                target.matrix.path.clone(),
                target.part_of.as_ref().map(|part| part.digest),
                cells,
            )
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

fn sides<'a>(target: &'a Target, loader: &'a Loader) -> Result<Pair<Side<'a>>> {
    let head = Side::new(loader, &target.tree, &target.source.location(), &target.matrix.variables)?;
    let location = target.before.source.as_ref().unwrap_or(&target.source).location();
    let base = target
        .before
        .baseline
        .as_ref()
        .map(|baseline| Side::new(loader, &baseline.tree, &location, &target.matrix.variables));
    Ok(Pair { base: base.transpose()?.unwrap_or_else(|| head.clone()), head })
}

/// The Flux Kustomizations that deploy the folder of a source.
fn deployers_on(side: &Side, source: Option<&Source>) -> Result<Vec<Arc<Deployment>>> {
    let Some(Source::Kustomization(folder)) = source.filter(|_| side.index.has(Kind::Kustomization)) else {
        return Ok(Vec::new());
    };
    let is_it = |one: &&Arc<Deployment>| {
        one.id.kind == "Kustomization"
            && one.branch.is_empty()
            && one
                .bundle()
                .and_then(|bundle| bundle.kustomization.as_ref())
                .is_some_and(|place| place.named == *folder && place.commit == side.tree.commit)
    };
    Ok(roots::clusters(side)?.deployments.iter().filter(is_it).cloned().collect())
}

/// Whether its repository has anything for Flux, which may therefore fill in variables and decrypt.
pub fn is_among_flux(target: &Target, loader: &Loader) -> Result<bool> {
    let side = Side::new(loader, &target.tree, &target.source.location(), &target.matrix.variables)?;
    Ok(side.index.has(Kind::Kustomization) || side.index.has(Kind::HelmRelease))
}

/// The Flux Kustomization with whose patches and variables a source is built. Any others are followed as releases.
pub fn deployers(target: &Target, loader: &Loader) -> Result<Paired> {
    if !matches!(target.source, Source::Kustomization(_)) {
        return Ok(Pair::default());
    }
    let sides = sides(target, loader)?;
    let found = Pair {
        base: deployers_on(&sides.base, target.before.source.as_ref())?,
        head: deployers_on(&sides.head, Some(&target.source))?,
    };
    let is_whole = |one: &Paired| one.head.is_some() && one.base.is_some() == target.before.source.is_some();
    Ok(pair(found).into_iter().find(is_whole).unwrap_or_default())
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
        let head = follower.start(
            &follower.sides.head,
            Some(&parent.source),
            &output.head,
            &parent.deployments.head,
        )?;
        let base = output.base.as_ref().map(|base| {
            follower.start(
                &follower.sides.base,
                parent.before.source.as_ref(),
                base,
                &parent.deployments.base,
            )
        });
        let level = Pair { base: base.transpose()?.unwrap_or_default(), head };
        for found in follower.descend(level, &output, &mut followed.report)? {
            let key = (
                latest(&found.pair).origin.cluster.clone(),
                latest(&found.pair).id.clone(),
                found.digest,
                found.is_compared,
            );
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
    let named = all.iter().zip(names(&all)).filter(|(found, name)| follower.is_wanted(found, name));
    let loaded = Vec::from_iter(named)
        .into_par_iter()
        .map(|(found, name)| follower.load(found, name).map(|loaded| (found, loaded)));
    for (found, (target, releases)) in loaded.collect::<Result<Vec<_>>>()? {
        // Other files or variables may have given the same manifests.
        let is_idle = matches!(&releases.head.content, Content::Rendered { .. })
            && latest(&found.pair).not_fetched().is_empty()
            && releases.base.as_ref().is_some_and(|base| {
                base.content.digest() == releases.head.content.digest()
                    && base.namespace == releases.head.namespace
            });
        if !is_idle || !follower.wants_only_changes() {
            followed
                .targets
                .push((Target { rendered_below: Arc::clone(&followed.rendered), ..target }, releases));
        }
    }
    info!("{} deploys {} releases, of which {} are rendered", parent.name, all.len(), followed.targets.len());
    followed.report.name_chart(&parent.name);
    Ok(followed)
}

/// A name says the cluster or the environment where there may be several, and a cell where those differ.
fn names(all: &[Found]) -> Vec<String> {
    let of = |found: &Found| Arc::clone(latest(&found.pair));
    let mut namesakes: BTreeMap<Id, Vec<String>> = BTreeMap::new();
    all.iter()
        .map(of)
        .for_each(|one| namesakes.entry(one.id.clone()).or_default().push(one.origin.cluster.clone()));
    let name = |found: &Found| {
        let own = of(found);
        let (cluster, others) = (&own.origin.cluster, &namesakes[&own.id]);
        let top = own.origin.above.first().unwrap_or(&own.id);
        let is_shared = top.kind == "Kustomization"
            || top.kind == "helmfile" && cluster != "default"
            || others.iter().any(|other| other != cluster);
        let parts = [
            (is_shared && !cluster.is_empty() && !own.id.kind.is_empty()).then(|| cluster.clone()),
            (others.iter().filter(|other| *other == cluster).count() > 1).then(|| found.cells[0].id.clone()),
        ];
        let parts = Vec::from_iter(parts.into_iter().flatten());
        if parts.is_empty() { own.id.to_string() } else { format!("{} ({})", own.id, parts.join(", ")) }
    };
    all.iter().map(name).collect()
}

impl Follower<'_> {
    /// What one side's output deploys, short of what its charts do.
    fn start(
        &self,
        side: &Side,
        source: Option<&Source>,
        (render, values): &(Arc<Render>, Values),
        own: &Option<Arc<Deployment>>,
    ) -> Result<Vec<Arc<Deployment>>> {
        let environments = &self.parent.matrix.environments;
        let mut files: FileSet =
            values.files.iter().map(|file| (file.path.clone(), file.text.as_bytes().into())).collect();
        match source {
            None => return Ok(Vec::new()),
            Some(Source::Helmfile(file)) => return helmfile::deployments(side, file, environments),
            Some(Source::Repository(folder)) => {
                let mut all = roots::clusters(side)?.deployments.clone();
                all.retain(|one| {
                    one.origin_below()
                        .inputs
                        .iter()
                        .any(|files| files.keys().any(|file| file.starts_with(folder)))
                });
                let file = HELMFILES
                    .iter()
                    .map(|name| folder.join(name))
                    .find(|file| side.tree.locate(file).is_ok_and(|real| real.exists()));
                all.extend(
                    file.map(|file| helmfile::deployments(side, &file, environments))
                        .transpose()?
                        .into_iter()
                        .flatten(),
                );
                return Ok(all);
            }
            Some(Source::Kustomization(folder)) => {
                files = Bundle::of_kustomization(&side.tree, folder, &Overlay::default())?.files
            }
            Some(Source::Manifests(..)) => {
                let paths = BTreeSet::from_iter(
                    render.chunks.iter().map(|chunk| crate::support::absolute(chunk.template.as_ref())),
                );
                files = Bundle::of_manifests(&side.tree, &Vec::from_iter(paths)).unwrap_or_default().files;
            }
            Some(_) => {}
        }
        // Where a cluster takes these files in, what it makes of them is what counts.
        let mut found = Vec::from_iter(
            deployers_on(side, source)?
                .into_iter()
                .filter(|one| own.as_ref().is_some_and(|own| !Arc::ptr_eq(own, one))),
        );
        let origin = Origin {
            inputs: vec![Arc::new(files)],
            namespace: Some(self.parent.matrix.namespace.clone())
                .filter(|name| name != "default")
                .unwrap_or_default(),
            ..own.as_ref().map(|own| own.origin_below()).unwrap_or_default()
        };
        let mut objects = Object::all_in(render, origin);
        if source.is_some_and(|source| source.chart().is_none()) && side.index.has(Kind::Kustomization) {
            let (clusters, mut taken) = (roots::clusters(side)?, HashSet::new());
            let is_bootstrap = |one: &Object| {
                Kind::of(&one.resource).is_some()
                    && side.index.objects.iter().any(|(file, _)| *file == one.file())
            };
            let own: Vec<(&Object, PathBuf)> =
                objects.iter().filter(|one| is_bootstrap(one)).map(|one| (one, one.file())).collect();
            for one in &clusters.deployments {
                let is_from = |(object, file): &&(&Object, PathBuf)| {
                    one.origin
                        .above
                        .iter()
                        .chain([&one.id])
                        .any(|id| id.kind == object.resource.kind() && id.name == object.resource.name())
                        && one.origin.inputs.iter().any(|files| files.contains_key(file))
                };
                if let Some((object, _)) =
                    own.iter().find(is_from).filter(|_| !found.iter().any(|known| Arc::ptr_eq(known, one)))
                {
                    taken.insert(object.resource.digest);
                    found.push(Arc::clone(one));
                }
            }
            objects.retain(|one| !taken.contains(&one.resource.digest));
        }
        found.extend(cluster::walk(side, objects, false));
        Ok(found)
    }

    /// Pairs the deployments, and those that their charts render, level by level.
    fn descend(
        &self,
        mut level: Pair<Vec<Arc<Deployment>>>,
        output: &Output,
        report: &mut Report,
    ) -> Result<Vec<Found>> {
        let (loader, omit) = (self.sides.head.loader, &self.parent.matrix.omit_dependencies);
        let (mut all, mut seen) = (Vec::new(), Pair::<HashSet<_>>::default());
        for depth in 0.. {
            level.base.retain(|one| seen.base.insert((one.origin.cluster.clone(), one.id.clone())));
            level.head.retain(|one| seen.head.insert((one.origin.cluster.clone(), one.id.clone())));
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
            for (found, below) in
                pair(std::mem::take(&mut level)).into_par_iter().map(step).collect::<Result<Vec<_>>>()?
            {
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
        let is_in_values = chart.values.iter().any(|part| matches!(part, ValuesPart::File(file) if names_one(&file.text) || file.text.contains("repoURL:")));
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
        let is_named = |pattern: &crate::support::Pattern| {
            pattern.text() == name
                || pattern.text() == format!("{name} of {}", self.parent.name)
                || [name, &own.id.to_string(), &own.id.name].iter().any(|name| pattern.matches(name))
        };
        (patterns.is_empty() || patterns.iter().any(is_named))
            && (found.has_changed || !self.wants_only_changes())
    }

    fn load(&self, found: &Found, name: String) -> Result<(Target, Releases)> {
        let mut pair = found.pair.clone();
        if let Pair { base: Some(base), head: Some(head) } = &mut pair {
            if base.branch != head.branch {
                Arc::make_mut(head)
                    .problem
                    .get_or_insert("it now follows another branch, whose files are not here".into());
            }
            if base.namespace != head.namespace && !base.namespace.is_empty() && !head.namespace.is_empty() {
                Arc::make_mut(base).delivery.left_namespace = Some(base.namespace.clone());
            }
        }
        let own = Arc::clone(latest(&pair));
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
        let mut target = self.parent.part(name, part_of, pair, found.is_compared, &found.cells)?;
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

//! Spares helm most renders of the baseline. Where helm has confirmed all that a cell's baseline does otherwise than
//! its head, that baseline is helm's render of the head, with the tracer's documents where the two differ.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use foldhash::HashSet;
use indexmap::IndexMap;
use rayon::prelude::*;
use regex::regex;

use super::plan::CellGroup;
use super::renderer::Renderer;
use super::request::Request;
use super::traces::Traced;
use crate::diff::Versions;
use crate::sources::Chart;
use crate::support::{Digest, Pair, hash};
use crate::template::{ChangedLines, Depends};

/// One baseline that helm need not render.
pub struct Spared {
    /// The render that it is made from.
    pub head: Request,
    /// The templates that print something else on the two sides, or that only one has.
    pub differing: Vec<String>,
    /// The baselines that helm must have taken.
    pub vouchers: Vec<Request>,
}

/// By the key of the baseline's job. The first cell to show something goes through helm.
pub fn spared(groups: &[CellGroup], renderer: &Renderer, changed: &ChangedLines) -> HashMap<Digest, Spared> {
    let compared =
        groups.iter().filter(|group| group.is_selected()).filter_map(|group| group.first().compared());
    let phases = |pair: &Pair<Request>| {
        let upgrade =
            pair.any(|request| renderer.wants_upgrade(request)).then(|| pair.map(Request::as_upgrade));
        [pair.clone()].into_iter().chain(upgrade)
    };
    let pairs = Vec::from_iter(compared.flat_map(phases));
    let look = |pair: &Pair<Request>| {
        let traced = pair.try_map(|request| renderer.traced(request).ok_or(())).ok()?;
        let traced = traced.map(Arc::as_ref);
        let differing = differing(traced, renderer)?;
        let news = news(traced, &differing, &renderer.differ.versions, changed);
        Some((pair.clone(), Vec::from_iter(differing.into_iter().map(str::to_owned)), news))
    };
    let (mut confirmed, mut vouchers, mut all) = (HashSet::default(), IndexMap::new(), HashMap::new());
    for (Pair { base, head }, differing, news) in pairs.par_iter().filter_map(look).collect::<Vec<_>>() {
        let key = renderer.job(&base).key;
        if !news.is_subset(&confirmed) && !all.contains_key(&key) {
            confirmed.extend(news);
            vouchers.insert(key, base);
        } else if !vouchers.contains_key(&key) {
            all.entry(key).or_insert(Spared {
                head,
                differing,
                vouchers: vouchers.values().cloned().collect(),
            });
        }
    }
    all
}

/// `None` unless helm's head and the two traces say all about the baseline.
fn differing<'t>(traced: Pair<&'t Traced>, renderer: &Renderer) -> Option<Vec<&'t str>> {
    let (base, head) = (&traced.base.request, &traced.head.request);
    let charts = traced.try_map(|side| side.request.chart().ok_or(())).ok()?;
    let is_plain = |side: &Traced| side.trace.stop.is_none() && renderer.traces_noise(&side.request);
    let is_alike = base.version == head.version
        && base.input.values.digest() == head.input.values.digest()
        && charts.base.digest != charts.head.digest
        && is_plain(traced.base)
        && is_plain(traced.head)
        && definitions(traced.base, charts.base).eq(definitions(traced.head, charts.head))
        && charts.base.schema_references.is_empty()
        && renderer.schema_errors(base) == 0;
    let names = traced
        .map(|side| side.manifests().map(|one| &*side.program.file(one.file).name).collect::<BTreeSet<_>>());
    let differs = |name: &&str| text(traced.base, name) != text(traced.head, name);
    let differing =
        Vec::from_iter(names.base.union(&names.head).copied().filter(|_| is_alike).filter(differs));
    // What chance gives the tracer is not what it gave helm, so the two cannot be compared.
    let varies =
        |name: &&str| traced.base.template(name).is_some_and(|one| one.depends.intersects(Depends::VARIES));
    (is_alike && !differing.iter().any(varies)).then_some(differing)
}

fn text<'t>(traced: &'t Traced, template: &str) -> &'t str {
    traced.template(template).map_or("", |one| &one.text)
}

/// The files in `crds/`, which helm prints and the tracer does not.
fn definitions<'t>(traced: &'t Traced, chart: &'t Chart) -> impl Iterator<Item = (&'t str, Digest)> {
    let files =
        traced.program.files().map(|(_, file)| file).filter(|file| traced.trace.is_enabled(file.part));
    let own = files.filter(|file| file.name[chart.parts[file.part].prefix.len()..].starts_with("/crds/"));
    own.map(|file| (&*file.name, file.digest()))
}

/// Hashes of what helm must confirm once: that it takes the chart and each subchart, the changed statements that
/// the baseline runs, and the lines that only one side prints. Versions and checksums only follow the rest.
fn news(
    traced: Pair<&Traced>,
    differing: &[&str],
    versions: &Versions,
    changed: &ChangedLines,
) -> HashSet<u64> {
    let program = &traced.base.program;
    let parts = (0..program.parts.len()).filter(|part| traced.base.trace.is_enabled(*part));
    let ran = traced.base.trace.logs().flat_map(|log| &log.ran);
    let edited = ran.filter(|one| program.places(**one).any(|place| changed.places.base.contains(&place)));
    let mut news = HashSet::from_iter(parts.map(|part| hash(("part", part))).chain(edited.map(hash)));
    for name in differing {
        let mut counts = foldhash::HashMap::<&str, isize>::default();
        for (side, step) in [(traced.base, 1), (traced.head, -1)] {
            text(side, name).lines().for_each(|line| *counts.entry(line).or_default() += step);
        }
        let follows = |line: &str| {
            regex!("[0-9a-f]{40}").is_match(line) && line.contains("sum")
                || versions.0.iter().any(|(old, new)| line.contains(old) || line.contains(new))
        };
        let own = counts.into_iter().filter(|(_, count)| *count != 0);
        news.extend(own.map(
            |(line, count)| if follows(line) { hash(count > 0) } else { hash((name, line, count > 0)) },
        ));
    }
    news
}

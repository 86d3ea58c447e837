//! Spares helm most renders of the baseline. Where helm has confirmed all that a cell's baseline does otherwise than
//! its head, that baseline is helm's render of the head, with the tracer's documents where the two differ.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use foldhash::HashSet;
use indexmap::IndexMap;
use rayon::prelude::*;
use regex::regex;

use super::helm_runs::HelmRuns;
use super::request::Request;
use super::traces::Traced;
use crate::diff::{Versions, replace_version};
use crate::support::{Digest, Pair, hash};
use crate::template::{ChangedLines, Depends, Trace};

/// One baseline that helm need not render.
pub struct Spared {
    /// The render that it is made from.
    pub head: Request,
    /// The templates that print something else on the two sides, or that only one has.
    pub differing: Vec<String>,
    /// The baselines of earlier cells, which do all that this one does. Helm must render those without failing.
    pub vouchers: Vec<Request>,
}

/// By the key of the baseline's job. A baseline goes through helm if it does anything that no earlier one did.
pub fn spared(
    pairs: &[Pair<Request>],
    runs: &HelmRuns,
    versions: &Versions,
    changed: &ChangedLines,
) -> HashMap<Digest, Spared> {
    let look = |pair: &Pair<Request>| {
        let traced = pair.try_map(|request| runs.traces.of(request).ok_or(())).ok()?;
        let traced = traced.map(Arc::as_ref);
        let differing = differing(traced, runs)?;
        let needed = to_confirm(traced, &differing, versions, changed);
        Some((pair.clone(), Vec::from_iter(differing.into_iter().map(str::to_owned)), needed))
    };
    let (mut confirmed, mut vouchers, mut all) = (HashSet::default(), IndexMap::new(), HashMap::new());
    for (Pair { base, head }, differing, needed) in pairs.par_iter().filter_map(look).collect::<Vec<_>>() {
        let key = runs.job(&base, true).key;
        if !needed.is_subset(&confirmed) && !all.contains_key(&key) {
            confirmed.extend(needed);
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

/// The templates that print something else on the two sides. `None` unless helm's head and the two traces say all
/// about the baseline.
fn differing<'t>(traced: Pair<&'t Traced>, runs: &HelmRuns) -> Option<Vec<&'t str>> {
    let (base, head) = (&traced.base.request, &traced.head.request);
    let charts = traced.try_map(|side| side.request.chart().ok_or(())).ok()?;
    let is_plain =
        |side: &Traced| side.trace.stop.is_none() && side.request.input.release.post_renderer.is_none();
    let is_alike = base.version == head.version
        && base.input.values.digest() == head.input.values.digest()
        && charts.base.digest != charts.head.digest
        && is_plain(traced.base)
        && is_plain(traced.head)
        && definitions(traced.base).eq(definitions(traced.head))
        // Our validator is not helm's, so only helm can say what another schema refuses.
        && charts.base.has_schemas_of(charts.head)
        && charts.base.schema_references.is_empty()
        // `schema_errors` counts only those beyond the defaults' own.
        && charts.base.refused_defaults() == 0
        && charts.base.schema_errors(&base.input.values) == 0;
    if !is_alike {
        return None;
    }
    let names = traced
        .map(|side| side.manifests().map(|one| &*side.program.file(one.file).name).collect::<BTreeSet<_>>());
    let outcomes = traced.map(|side| runs.traces.outcomes(side));
    let differs = |name: &&str| {
        text(traced.base, name) != text(traced.head, name)
            || possible_texts(traced.base, &outcomes.base, name)
                != possible_texts(traced.head, &outcomes.head, name)
    };
    let differing = Vec::from_iter(names.base.union(&names.head).copied().filter(differs));
    let needs_helm = |name: &&str| {
        // What chance gives the tracer is not what it gave helm, so the two cannot be compared.
        let varies = traced.base.template(name).is_some_and(|one| one.depends.intersects(Depends::VARIES));
        let texts = traced.map(|side| text(side, name));
        varies || has_list(texts) || ending_may_matter(texts)
    };
    (!differing.iter().any(needs_helm)).then_some(differing)
}

/// Helm sorts a `List` by its own kind, so its items say nothing about its place.
fn has_list(texts: Pair<&str>) -> bool {
    texts.any(|text| regex!(r#"kind["']?:\s*["']?\w*List\b"#).is_match(text))
}

/// Whether the white space that ends a document may be part of a block scalar. Helm 4.2 keeps it, and the baseline
/// would get the head's.
fn ending_may_matter(texts: Pair<&str>) -> bool {
    let keeps_blank_lines = texts.any(|text| regex!(r"(?m)[|>]\d?\+\d?\s*(#.*)?$").is_match(text));
    let has_block = || texts.any(|text| regex!(r"(?m)[|>][-\d]*\s*(#.*)?$").is_match(text));
    let endings = texts.map(|text| {
        Vec::from_iter(text.split("\n---").map(|document| &document[document.trim_end().len()..]))
    });
    let ends_in_spaces = endings.any(|all| all.iter().any(|ending| !ending.trim_matches('\n').is_empty()));
    keeps_blank_lines || ends_in_spaces && endings.base != endings.head && has_block()
}

/// What a template prints under each outcome of chance.
fn possible_texts<'t>(traced: &'t Traced, outcomes: &'t [Trace], template: &str) -> BTreeSet<&'t str> {
    let Some(own) = traced.template(template) else { return BTreeSet::from([""]) };
    let others = outcomes.iter().filter_map(|outcome| outcome.template(own.file));
    others.chain([own]).map(|one| one.text.as_str()).collect()
}

fn text<'t>(traced: &'t Traced, template: &str) -> &'t str {
    traced.template(template).map_or("", |one| &one.text)
}

/// The files in `crds/`, which helm prints and the tracer does not.
fn definitions(traced: &Traced) -> impl Iterator<Item = (&str, Digest)> {
    let files = traced.program.files().map(|(_, file)| file);
    let own = files.filter(|file| file.is_in_crds() && traced.trace.is_enabled(file.part));
    own.map(|file| (&*file.name, file.digest()))
}

/// Hashes of what helm must confirm once: that it takes the chart and each subchart, the changed statements that
/// the baseline runs, and the lines that only one side prints. Lines that differ only in a version or a
/// checksum count as one.
fn to_confirm(
    traced: Pair<&Traced>,
    differing: &[&str],
    versions: &Versions,
    changed: &ChangedLines,
) -> HashSet<u64> {
    let program = &traced.base.program;
    let parts = (0..program.parts.len()).filter(|part| traced.base.trace.is_enabled(*part));
    let ran = traced.base.trace.logs().flat_map(|log| &log.ran);
    let edited = ran.filter(|one| program.places(**one).any(|place| changed.places.base.contains(&place)));
    let mut all = HashSet::from_iter(parts.map(|part| hash(("part", part))).chain(edited.map(hash)));
    for name in differing {
        // How many more times the baseline prints each line than the head.
        let mut surplus = foldhash::HashMap::<&str, isize>::default();
        for (side, step) in [(traced.base, 1), (traced.head, -1)] {
            text(side, name).lines().for_each(|line| *surplus.entry(line).or_default() += step);
        }
        let mut blanked = foldhash::HashMap::<String, isize>::default();
        for (line, count) in surplus.into_iter().filter(|(_, count)| *count != 0) {
            *blanked.entry(without_versions_and_checksums(line, versions, count > 0)).or_default() += count;
        }
        all.extend(blanked.into_iter().map(|(line, count)| match count {
            0 => hash("a version or a checksum"),
            _ => hash((name, line, count > 0)),
        }));
    }
    all
}

fn without_versions_and_checksums(line: &str, versions: &Versions, is_baseline: bool) -> String {
    let line =
        if line.contains("sum") { regex!("[0-9a-f]{40,}").replace_all(line, "\0") } else { line.into() };
    let own = versions.0.iter().map(|(old, new)| if is_baseline { old } else { new });
    own.fold(line.into_owned(), |line, version| replace_version(&line, version, "\0"))
}

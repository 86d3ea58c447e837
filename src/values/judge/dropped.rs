//! Finds values that had an effect and have none: the head no longer reads them, or no longer heeds them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;

use super::Judge;
use crate::manifest::{FieldPath, is_set};
use crate::model::{Circumstance, Finding};
use crate::render::Traced;
use crate::sources::Chart;
use crate::support::{Digest, Memo, Pair};
use crate::template::ChangedLines;
use crate::values::catalog::known::KnownValues;
use crate::values::catalog::reads::Reads;
use crate::values::ignored::{Trial, other_than};
use crate::values::search::found::Found;
use crate::values::search::input::{Input, Plausibility, Setting};
use crate::values::search::space::both_render;
use crate::values::search::variations::{Distance, Variations};

/// The findings, and the keys that there was no room for.
pub fn find(
    judge: &Judge,
    chart: &Chart,
    changed: &ChangedLines,
    found: &[&Found],
) -> (Vec<Finding>, Vec<String>) {
    let finder = Finder { judge, traces: Memo::default() };
    let mut keys = unread(judge, chart, changed, found);
    let mut suspects = suspects(found);
    suspects.retain(|(setting, _)| !keys.iter().any(|(key, _)| setting.path.starts_with(key)));
    let more_keys = keys.split_off(judge.budget.dropped_keys.of(&keys).count());
    let more_suspects = suspects.split_off(judge.budget.overruled_values.of(&suspects).count());
    let mut left_out = Vec::from_iter(more_keys.iter().map(|(key, _)| key.to_string()));
    left_out.extend(more_suspects.iter().map(|(setting, _)| setting.path.to_string()));
    let mut findings: Vec<Finding> =
        keys.into_par_iter().filter_map(|(key, inside)| finder.dropped(&key, inside)).collect();
    findings
        .par_extend(suspects.into_par_iter().filter_map(|(setting, input)| finder.overruled(setting, input)));
    // What a chart gives its subchart is a values file like any other.
    for finding in &mut findings {
        let path: FieldPath = finding.value.as_deref().unwrap_or_default().parse().unwrap_or_default();
        let is_subcharts = chart.parts[1..].iter().any(|part| path.starts_with(&FieldPath::of(&part.scope)));
        if is_subcharts && path.get(&chart.parts[0].values).is_some() && finding.template.contains("/charts/")
        {
            finding.circumstances.push(Circumstance::Demanded);
            finding.message.insert_str(0, "the chart's values.yaml still sets it: ");
        }
    }
    (findings, left_out)
}

/// Values that the baseline read, each under an input.
type Sightings = Vec<(FieldPath, Input)>;

/// The keys in which the head reads nothing, with what the baseline read in each.
fn unread(
    judge: &Judge,
    chart: &Chart,
    changed: &ChangedLines,
    found: &[&Found],
) -> Vec<(FieldPath, Sightings)> {
    let first = &judge.starts[0].traced;
    let mut reads = Reads::default();
    let switches = first.base.trace.switches.iter().filter(|path| !first.head.trace.switches.contains(path));
    let mut sightings: Sightings = switches.map(|path| (FieldPath::clone(path), Input::default())).collect();
    for found in found {
        for (path, inputs) in &found.read_by_baseline {
            sightings.extend(inputs.iter().map(|input| (FieldPath::clone(path), input.clone())));
        }
        reads.absorb(&found.read_by_head);
    }
    sightings
        .extend(suspects(found).into_iter().map(|(setting, input)| (setting.path.clone(), input.clone())));
    sightings.retain(|(path, _)| !reads.has(path) && path.is_of_keys());
    if sightings.is_empty() {
        return Vec::new();
    }
    reads.add(&first.head.detailed());

    let mut by_key: BTreeMap<FieldPath, Sightings> = BTreeMap::new();
    let known = KnownValues::new(chart, &judge.renderer.runs.traces, &reads, Some(changed));
    for (path, input) in sightings {
        if let Some(key) = known.outermost_unread(&path) {
            by_key.entry(key).or_default().push((path, input));
        }
    }
    by_key.into_iter().collect()
}

/// The settings under which the sides differ, with only switches beside them.
/// Any other value might rightly take their place.
fn suspects<'a>(found: &[&'a Found]) -> Vec<(&'a Setting, &'a Input)> {
    let inputs = found.iter().flat_map(|found| found.candidates.values()).flatten().map(|one| &one.input);
    let mut all = BTreeMap::new();
    for input in inputs.filter(|input| !input.is_new() && input.plausibility() > Plausibility::Odd) {
        for setting in &input.settings {
            let is_beside =
                |other: &Setting| other.value.is_boolean() || setting.path.starts_with(&other.path);
            if (is_set(&setting.value) || setting.value.is_boolean()) && input.settings.iter().all(is_beside)
            {
                all.entry((input.size(), &setting.path)).or_insert((setting, input));
            }
        }
    }
    let mut seen = HashSet::new();
    all.into_values().filter(|(setting, _)| seen.insert(&setting.path)).collect()
}

struct Finder<'a> {
    judge: &'a Judge<'a>,
    traces: Memo<Digest, Arc<Pair<Traced>>>,
}

impl Finder<'_> {
    /// The input without a value, and its detailed traces, if both sides render it.
    fn without(&self, path: &FieldPath, mut input: Input) -> Option<(Input, Arc<Pair<Traced>>)> {
        input.settings.retain(|one| one.path != *path);
        let sides = self.traces.get(input.digest(), || self.judge.run(&input, None, true).into());
        both_render(&sides).then_some((input, sides))
    }

    fn dropped(&self, key: &FieldPath, mut inside: Sightings) -> Option<Finding> {
        inside.sort_by_key(|(path, input)| (input.size(), Reverse(path.0.len())));
        inside.dedup();
        self.judge.budget.values_in_a_key.of(inside).find_map(|(path, input)| {
            let (input, sides) = self.without(&path, input)?;
            let settings = Variations::new(self.judge, None)
                .of(&input, &sides, Distance::Far)
                .into_iter()
                .flat_map(|one| one.settings);
            let own = settings.filter(|one| {
                one.path.starts_with(&path) && one.path.is_of_keys() && one.plausibility > Plausibility::Odd
            });
            // A dependency's switch, and a key of a map that is printed whole, have no read to go by.
            let present = path.get(&self.judge.starts[input.start].values.base);
            let other = present.and_then(other_than).map(|value| (path.clone(), value));
            let own = self.judge.budget.contents_of_a_value.of(own);
            let mut contents = Vec::from_iter(own.map(|one| (one.path, one.value)));
            contents.extend(other.filter(|other| !contents.contains(other)));
            let sides = sides.map(|side| side);
            contents.iter().find_map(|(path, value)| Trial { path, value }.dropped(sides, key))
        })
    }

    /// The head must still come to the value: where its component is now off, the diff says so.
    fn overruled(&self, Setting { path, value, .. }: &Setting, input: &Input) -> Option<Finding> {
        let (_, sides) = self.without(path, input.clone())?;
        let wanted = if path.is_of_keys() { path.clone() } else { path.parent() };
        let is_read =
            sides.head.trace.logs().flat_map(|log| &log.reads).any(|read| read.path.starts_with(&wanted));
        // On a cluster with an API that it newly asks about, it may well have its effect.
        let apis = sides.map(|side| HashSet::<_>::from_iter(side.trace.logs().flat_map(|log| &log.apis)));
        if !is_read || !apis.head.is_subset(&apis.base) {
            return None;
        }
        Trial { path, value }.overruled(sides.map(|side| side))
    }
}

//! Finds values that had an effect and have none: the head no longer reads them, or no longer heeds them.

use std::cmp::Reverse;
use std::collections::{BTreeMap, HashSet};
use std::mem::discriminant;
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::Judge;
use crate::manifest::{FieldPath, Lenient, is_set};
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

/// A value that the tracer shows to have lost its effect.
#[derive(Serialize, Deserialize)]
pub struct Lost {
    finding: Finding,
    input: Input,
    /// What to add to that. `None` if it took contents that users may well not have.
    setting: Option<Setting>,
}

/// Each is an error once helm has rendered its input, with the setting and without: that holds the tracer to helm's text.
pub fn confirm(judge: &Judge, all: &[Lost], chart: &Chart, may_drop: bool) -> Result<Vec<Finding>> {
    // What a chart gives its subchart is a values file like any other.
    let is_still_set = |finding: &Finding| {
        let path: FieldPath = finding.value.as_deref().unwrap_or_default().parse().unwrap_or_default();
        chart.parts[1..].iter().any(|part| path.starts_with(&FieldPath::of(&part.scope)))
            && path.get(&chart.parts[0].values).is_some()
            && finding.template.contains("/charts/")
    };
    let setting = |one: &Lost| one.setting.clone().filter(|_| is_still_set(&one.finding) || !may_drop);
    let renders = |input: &Input| -> Result<bool> {
        Ok(judge.requests(input).try_map(|request| judge.renderer.once(request))?.base.is_ok())
    };
    let finding = |one: &Lost| -> Result<Finding> {
        let mut finding = one.finding.clone();
        if is_still_set(&finding) {
            finding = finding.still_set_by("the chart's values.yaml");
        }
        let Some(own) = setting(one) else { return Ok(finding) };
        // One render serves all that have the same input, if the baseline takes them together.
        let together = one
            .input
            .with_all(all.iter().filter(|other| other.input == one.input).filter_map(setting).collect());
        let is_confirmed = (renders(&together)? || renders(&one.input.with(own))?) && renders(&one.input)?;
        Ok(finding.given(is_confirmed.then_some(Circumstance::Demanded)))
    };
    all.iter().map(finding).collect()
}

/// What is lost, and the keys that there was no room for.
pub fn find(
    judge: &Judge,
    chart: &Chart,
    changed: &ChangedLines,
    found: &[&Found],
) -> (Vec<Lost>, Vec<String>) {
    let finder = Finder { judge, traces: Memo::default() };
    let mut suspects = suspects(found);
    let mut keys = unread(judge, chart, changed, found, &suspects);
    let is_read = |key: &FieldPath| found.iter().any(|found| found.read_by_head.has(key));
    let is_unread = |path: &FieldPath| keys.iter().any(|(key, _)| path.starts_with(key) && !is_read(key));
    suspects.retain(|(setting, _)| !is_unread(&setting.path));
    let more_keys = keys.split_off(judge.budget.dropped_keys.take(&keys).count());
    let more_suspects = suspects.split_off(judge.budget.overruled_values.take(&suspects).count());
    let mut left_out = Vec::from_iter(more_keys.iter().map(|(key, _)| key.to_string()));
    left_out.extend(more_suspects.iter().map(|(setting, _)| setting.path.to_string()));
    let mut lost: Vec<Lost> =
        keys.into_par_iter().filter_map(|(key, inside)| finder.dropped(&key, inside)).collect();
    lost.par_extend(suspects.into_par_iter().filter_map(|(setting, input)| finder.overruled(setting, input)));
    let mut said = HashSet::new();
    lost.retain(|one| said.insert(one.finding.value.clone()));
    (lost, left_out)
}

/// Values that the baseline read, each under an input.
type Sightings = Vec<(FieldPath, Input)>;

/// The keys in which the head reads nothing, with what the baseline read in each.
fn unread(
    judge: &Judge,
    chart: &Chart,
    changed: &ChangedLines,
    found: &[&Found],
    suspects: &[(&Setting, &Input)],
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
    let suspects = suspects.iter().copied().filter(|(setting, _)| !reads.has(&setting.path));
    sightings.extend(suspects.map(|(setting, input)| (setting.path.clone(), input.clone())));
    sightings.retain(|(path, _)| path.is_of_keys() && (!reads.has(path) || chart.parts.len() > 1));
    if sightings.is_empty() {
        return Vec::new();
    }
    reads.add(&first.head.detailed());

    let mut by_key: BTreeMap<FieldPath, Sightings> = BTreeMap::new();
    let known = KnownValues::new(chart, &judge.renderer.runs.traces, &reads, Some(changed));
    for (path, input) in sightings {
        // One chart may have stopped reading what another still does.
        let is_leaf =
            || path.get(&judge.starts[0].values.base).is_none_or(|own| own.entries().next().is_none());
        if let Some(key) = known
            .outermost_unread(&path)
            .or_else(|| (known.is_shared(&path) && is_leaf()).then(|| path.clone()))
        {
            by_key.entry(key).or_default().push((path, input));
        }
    }
    let mut all = Vec::from_iter(by_key);
    all.sort_by_key(|(key, _)| reads.has(key));
    all
}

/// The settings under which the sides differ, with only switches beside them.
/// Any other value might rightly take their place, though hardly that of a 0.
fn suspects<'a>(found: &[&'a Found]) -> Vec<(&'a Setting, &'a Input)> {
    let inputs = found.iter().flat_map(|found| found.candidates.values()).flatten().map(|one| &one.input);
    let mut all = BTreeMap::new();
    for input in inputs.filter(|input| !input.is_new() && input.plausibility() > Plausibility::Odd) {
        for setting in &input.settings {
            let is_beside = |other: &Setting| {
                other.value.is_boolean() || setting.path.starts_with(&other.path) || setting.value == 0
            };
            if (is_set(&setting.value) || setting.value.is_boolean() || setting.value == 0)
                && input.settings.iter().all(is_beside)
            {
                all.entry((input.size(), &setting.path, is_set(&setting.value))).or_insert((setting, input));
            }
        }
    }
    let mut seen = HashSet::new();
    all.into_values().filter(|(setting, _)| seen.insert((&setting.path, is_set(&setting.value)))).collect()
}

struct Finder<'a> {
    judge: &'a Judge<'a>,
    traces: Memo<Digest, Arc<Pair<Traced>>>,
}

impl Finder<'_> {
    /// The input without its setting for just that path, and its detailed traces, if both sides render it.
    fn without(&self, path: &FieldPath, input: &Input) -> Option<(Input, Arc<Pair<Traced>>)> {
        let input = input.keeping(|one| one.path != *path);
        let sides = self.traces.get(input.digest(), || self.judge.run(&input, None, true).into());
        both_render(&sides).then_some((input, sides))
    }

    fn dropped(&self, key: &FieldPath, mut inside: Sightings) -> Option<Lost> {
        inside.sort_by_key(|(path, input)| (input.size(), Reverse(path.0.len())));
        inside.dedup();
        self.judge.budget.values_in_a_key.take(inside).find_map(|(path, input)| {
            let (input, sides) = self.without(&path, &input)?;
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
            let own = self.judge.budget.contents_of_a_value.take(own);
            let mut contents = Vec::from_iter(own.map(|one| (one.path, one.value)));
            contents.extend(other.filter(|other| !contents.contains(other)));
            let sides = sides.map(|side| side);
            let mut settings = contents.into_iter().map(|(path, value)| Setting::usual(path, value));
            settings.find_map(|setting| {
                let is_allowed = self.judge.fits_schemas(&input.with(setting.clone()));
                let finding = is_allowed
                    .then(|| Trial { path: &setting.path, value: &setting.value }.dropped(sides, key))??;
                Some(Lost { finding, input: input.clone(), setting: Some(setting) })
            })
        })
    }

    /// The head must still come to the value: where its component is now off, the diff says so.
    fn overruled(&self, setting: &Setting, input: &Input) -> Option<Lost> {
        let Setting { path, value, .. } = setting;
        let (without, sides) = self.without(path, input).filter(|_| self.judge.fits_schemas(input))?;
        let wanted = if path.is_of_keys() { path.clone() } else { path.parent() };
        let is_read =
            sides.head.trace.logs().flat_map(|log| &log.reads).any(|read| read.path.starts_with(&wanted));
        // On a cluster with an API that it newly asks about, it may well have its effect.
        let apis = sides.map(|side| HashSet::<_>::from_iter(side.trace.logs().flat_map(|log| &log.apis)));
        let is_new_default = path.get(&self.judge.starts[input.start].values.head) == Some(value);
        if !is_read || is_new_default || !apis.head.is_subset(&apis.base) {
            return None;
        }
        // A 0 or a `false` counts where the default, or what the head falls back on, has that type.
        let uses = sides.head.trace.logs().flat_map(|log| &log.uses).filter(|used| *used.path == *path);
        let fallbacks =
            uses.flat_map(|used| &used.literals).filter_map(|literal| literal.parse::<Value>().ok());
        let mut usual =
            path.get(&self.judge.starts[input.start].values.base).cloned().into_iter().chain(fallbacks);
        if !is_set(value) && !usual.any(|own| discriminant(&own) == discriminant(value)) {
            return None;
        }
        let is_likely = setting.plausibility >= Plausibility::MadeUpWord || !is_set(value);
        let finding = Trial { path, value }.overruled(sides.map(|side| side))?;
        Some(Lost { finding, input: without, setting: is_likely.then(|| setting.clone()) })
    }
}

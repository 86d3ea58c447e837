//! Looks for upgrade hazards under explored values. Most show only in the whole chart, which is slow to
//! trace. So this takes a few of the inputs that the searches found, and each with the chart's optional
//! templates switched on, since an Ingress or an autoscaler is what a rename leaves behind.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::Judge;
use super::observation::{Observation, about, key_at};
use crate::checks::{Revisions, conflicts, hazards, lookups};
use crate::manifest::{FieldPath, Reader};
use crate::model::{Finding, Rule, Severity};
use crate::noise::{MaskedRender, MaskedResource};
use crate::render::{CellGroup, PlannedCell, RenderedGroup, Traced, Varied};
use crate::support::{Pair, Phases};
use crate::template::{Depends, TemplateTrace};
use crate::values::search::aim::TemplateGroup;
use crate::values::search::found::Found;
use crate::values::search::input::{Input, Plausibility, Setting};
use crate::values::search::key::{Key, Topic};
use crate::values::search::space::both_render;

/// The keys of hazards that no cell shows, each with its witness. Past the limit they have none.
pub fn propose(judge: &Judge, found: &[(&TemplateGroup, Found)]) -> Vec<(Key, Option<Input>)> {
    let mut inputs = Vec::from_iter(judge.budget.inputs_for_hazards.of(most_urgent(found)));
    let Some(first) = inputs.first() else { return Vec::new() };
    let edited =
        found.iter().filter(|(target, _)| target.is_edited).flat_map(|(target, _)| &target.templates);
    let optional = switched_on(judge, first.clone(), &BTreeSet::new());
    let with_edited = switched_on(judge, optional.clone(), &edited.collect());
    inputs.extend([with_edited, renamed(judge, &optional), optional]);

    let reader = Reader::default();
    let keys =
        |input: &Input| Vec::from_iter(by_tracer(judge, input, &reader).into_iter().map(|shown| shown.key));
    let shown: Vec<(Input, Vec<Key>)> = inputs
        .into_par_iter()
        .filter_map(|input| judge.repaired(input))
        .map(|input| (input.clone(), keys(&input)))
        .collect();
    let mut candidates = BTreeMap::new();
    for (input, own) in shown.iter().rev() {
        candidates.extend(own.iter().map(|key| (key, input)));
    }
    for start in 0..judge.starts.len() {
        if candidates.is_empty() {
            break;
        }
        let known = keys(&Input { start, ..Input::default() });
        candidates.retain(|key, _| !known.contains(key));
    }
    let witness = |(number, (key, input)): (usize, (&Key, &Input))| {
        let is_allowed = judge.budget.hazards.allows(number + 1);
        let small = is_allowed.then(|| halved(input.clone(), &|input| keys(input).contains(key)));
        (key.clone(), small.filter(|input| judge.fits_schemas(input)))
    };
    Vec::from_iter(candidates).into_par_iter().enumerate().map(witness).collect()
}

/// The searches' inputs that are worth tracing whole. Lost data and `lookup`s come first.
fn most_urgent(found: &[(&TemplateGroup, Found)]) -> Vec<Input> {
    let mut inputs: Vec<(bool, &Input)> = Vec::new();
    for (_, found) in found {
        let telling = found.candidates.iter().filter(|(key, _)| found.may_harm.contains(*key));
        inputs.extend(telling.map(|(key, inputs)| (key.topic != Topic::LostData, &inputs[0].input)));
        inputs.extend(found.looking_up.iter().map(|input| (false, input)));
    }
    inputs.retain(|(_, input)| input.users_may_have());
    inputs.sort_by_key(|(is_less_urgent, input)| (*is_less_urgent, input.size()));
    let mut seen = HashSet::new();
    let installs = inputs.into_iter().map(|(_, input)| Input { is_upgrade: false, ..input.clone() });
    installs.filter(|input| seen.insert(input.digest())).collect()
}

/// The input without what it does not need. Most of a large one goes by halves.
fn halved(mut input: Input, shows: &dyn Fn(&Input) -> bool) -> Input {
    let mut size = input.settings.len().div_ceil(2);
    while size > 1 {
        let without = |at: usize| {
            let mut smaller = input.clone();
            smaller.settings.drain(at..(at + size).min(input.settings.len()));
            smaller
        };
        match (0..input.settings.len()).step_by(size).map(without).find(shows) {
            Some(smaller) => input = smaller,
            None => size = size.div_ceil(2),
        }
    }
    input.least(shows)
}

fn setting(path: FieldPath, value: serde_json::Value) -> Setting {
    Setting { path, value, plausibility: Plausibility::Usual, mark: None, is_new: false }
}

fn renamed(judge: &Judge, input: &Input) -> Input {
    let path = FieldPath::of(["fullnameOverride"]);
    let is_known = judge.known.contains(&path) && !input.sets(&path);
    if is_known { input.with(setting(path, "other".into())) } else { input.clone() }
}

/// The input with the baseline's switches turned on: those in templates that print nothing, or are `named`.
fn switched_on(judge: &Judge, mut input: Input, named: &BTreeSet<&String>) -> Input {
    let cell = &judge.starts[input.start];
    for _ in 0..judge.budget.rounds_of_switches.most {
        let request = Some(judge.requests(&input).base);
        let baseline = cell.traced.base.varied(Varied { request, detailed: true, ..Varied::default() });
        let is_named = |one: &TemplateTrace| {
            named.iter().any(|name| baseline.program.file(one.file).name.ends_with(*name))
        };
        let templates = baseline.manifests().filter(|one| !one.text.contains("kind") || is_named(one));
        let deciders = templates.flat_map(|one| &one.log.reads).map(|read| &read.path);
        let is_off = |path: &&FieldPath| {
            path.is_of_keys()
                && path.get(&cell.values.base).is_some_and(|value| value == false)
                && !input.sets(path)
        };
        let switches = BTreeSet::from_iter(deciders.map(AsRef::as_ref).filter(is_off));
        input = with_most_of(judge, input.clone(), &Vec::from_iter(switches));
    }
    input
}

/// The input with those of the switches that both sides can render.
fn with_most_of(judge: &Judge, input: Input, switches: &[&FieldPath]) -> Input {
    let all =
        switches.iter().fold(input.clone(), |all, path| all.with(setting((*path).clone(), true.into())));
    match switches.len() {
        0 => input,
        _ if both_render(&judge.run(&all, None, false)) && judge.fits_schemas(&all) => all,
        1 => input,
        count => {
            with_most_of(judge, with_most_of(judge, input, &switches[..count / 2]), &switches[count / 2..])
        }
    }
}

fn by_tracer(judge: &Judge, input: &Input, reader: &Reader) -> Vec<Observation> {
    let install = judge.run(input, None, false);
    if !both_render(&install) {
        return Vec::new();
    }
    let asks = install.any(|side| side.trace.depends().contains(Depends::PHASE));
    let upgrade = asks.then(|| judge.run(&Input { is_upgrade: true, ..input.clone() }, None, false));
    let traced = Phases { install, upgrade: upgrade.filter(both_render) };
    let renders = traced.map(|pair| pair.map(|side| judge.masked(side, &side.trace, reader)));
    hazards_in(judge, input, renders.map(|pair| pair.map(|render| render)), traced.install.map(|side| side))
}

/// What every rule finds in helm's renders of the input, and not in the cells.
pub fn by_helm(judge: &Judge, input: &Input) -> Result<Vec<Observation>> {
    let mut shown = as_a_cell(judge, input)?;
    if !shown.is_empty() {
        let mut known = as_a_cell(judge, &Input { start: input.start, ..Input::default() })?;
        for start in (0..judge.starts.len()).filter(|start| *start != input.start) {
            known.extend(by_tracer(judge, &Input { start, ..Input::default() }, &Reader::default()));
        }
        shown.retain(|one| known.iter().all(|known| known.key != one.key));
    }
    Ok(shown)
}

fn as_a_cell(judge: &Judge, input: &Input) -> Result<Vec<Observation>> {
    let requests = judge.requests(&Input { is_upgrade: false, ..input.clone() });
    let mut planned = judge.cells[input.start].clone();
    planned.cell.version = requests.head.version.clone();
    let planned =
        PlannedCell { head: requests.head.clone(), pair: Some(requests), selected: true, ..planned };
    let cells = CellGroup { cells: vec![planned] };
    let group = RenderedGroup::render(judge.renderer, &cells, true)?;
    let Some(compared) = group.compared() else { return Ok(Vec::new()) };
    let mut findings = (judge.every_rule)(&group, input.has_marks())?;
    // Whether a manifest is valid has been judged already, by how likely the input is.
    let is_validity =
        |rule| matches!(rule, Rule::Schema | Rule::Admission | Rule::MissingSchema | Rule::DuplicateKey);
    findings.retain(|one| !one.preexisting && one.own_severity() != Severity::Note && !is_validity(one.rule));
    Ok(as_shown(judge, input, compared.map(|one| Pair { base: &one.base, head: &one.head }), findings))
}

fn hazards_in(
    judge: &Judge,
    input: &Input,
    renders: Phases<Pair<&MaskedRender>>,
    traced: Pair<&Traced>,
) -> Vec<Observation> {
    let (request, installer, install) = (&traced.head.request, judge.installer, renders.install);
    let sides = Pair { base: renders.map(|pair| pair.base), head: renders.map(|pair| pair.head) };
    let revisions = Revisions { release: &request.input.release, traced: Some(traced.head) };
    let mut findings = hazards::between(sides, request, &revisions, installer);
    let upgraded = sides.head.upgrade.unwrap_or(install.head);
    findings.extend(judge.updates.refused(&revisions, install.base, upgraded, request.version.minor()));
    findings.extend(lookups::between(install, traced, installer));
    let Pair { base, head } = install.map(|render| conflicts_in(judge, render));
    findings.extend(head.into_iter().filter(|one| !base.iter().any(|known| one.recurs_as(known))));
    as_shown(judge, input, renders, findings)
}

fn conflicts_in(judge: &Judge, render: &MaskedRender) -> Vec<Finding> {
    [conflicts::ports(render), conflicts::Repeats(judge.installer).find(render)].concat()
}

/// Leaves out the findings that come of the input's being made up.
fn as_shown(
    judge: &Judge,
    input: &Input,
    renders: Phases<Pair<&MaskedRender>>,
    mut findings: Vec<Finding>,
) -> Vec<Observation> {
    let install = renders.install;
    // Two names or numbers that we made up may well be the same.
    if input.settings.iter().any(|one| !one.value.is_boolean() && !one.value.is_string()) {
        let made_up = conflicts_in(judge, install.head);
        findings.retain(|one| !made_up.iter().any(|other| one.recurs_as(other)));
    }
    let shown = |finding: Finding| {
        let is_it =
            |one: &&Arc<MaskedResource>| one.label() == finding.resource && one.template == finding.template;
        let resource =
            renders.each().flat_map(|(_, pair)| pair.head.all()).chain(install.base.all()).find(is_it)?;
        // The traces have no `crds/`, and the cells show what happens there.
        let is_real = !resource.is_from_crds_folder()
            && install.base.all().filter(is_it).all(|old| judge.is_valid(input, old));
        let path: FieldPath = finding.path.parse().unwrap_or_default();
        is_real.then(|| about(key_at(Topic::Hazard(finding.rule), resource, &path.keys()), finding, resource))
    };
    findings.into_iter().filter_map(shown).collect()
}

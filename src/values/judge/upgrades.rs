//! Looks for upgrade hazards under explored values. Most show only in the whole chart, which is slow to
//! trace. So this takes a few of the inputs that the searches found, and each with the chart's optional
//! templates switched on, since an Ingress or an autoscaler is what a rename leaves behind.

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::Judge;
use super::observation::{Observation, about, key_at};
use super::switches::{each_switched_off, switched_on};
use crate::checks::{Revisions, conflicts, hazards, lookups, unstable};
use crate::manifest::{FieldPath, Reader};
use crate::model::{Finding, Rule, Severity};
use crate::noise::{MaskedRender, MaskedResource};
use crate::render::{CellGroup, PlannedCell, RenderedGroup, Traced};
use crate::support::{Pair, Phase, Phases};
use crate::template::Depends;
use crate::values::search::aim::Aim;
use crate::values::search::found::Found;
use crate::values::search::input::{Input, Setting, WORD};
use crate::values::search::key::{Key, Topic};
use crate::values::search::observer::Observer;
use crate::values::search::space::both_render;

/// The keys of hazards that no cell shows, each with its witness. Past the limit they have none.
pub fn propose(judge: &Judge, found: &[(&Aim, Found)]) -> Vec<(Key, Option<Input>)> {
    let inputs = without_probed_ports(judge, found).into_iter().chain(most_urgent(found));
    let mut inputs = Vec::from_iter(judge.budget.inputs_for_hazards.take(inputs));
    let Some(first) = inputs.first() else { return Vec::new() };
    let edited = found.iter().filter(|(aim, _)| aim.is_edited).flat_map(|(aim, _)| &aim.templates);
    let optional = switched_on(judge, first.clone(), &|_| false);
    let with_edited = switched_on(judge, optional.clone(), &|name| edited.clone().any(|own| own == name));
    inputs.extend([with_edited, renamed(judge, &optional), optional]);

    let reader = judge.renderer.runs.reader.temporary();
    let keys =
        |input: &Input| Vec::from_iter(by_tracer(judge, input, &reader).into_iter().map(|shown| shown.key));
    let shown: Vec<(Input, Vec<Key>)> = inputs
        .into_par_iter()
        .filter_map(|input| judge.completed(input))
        .map(|input| (input.clone(), keys(&input)))
        .collect();
    let mut candidates = BTreeMap::new();
    for (input, own) in shown.iter().rev() {
        candidates.extend(own.iter().map(|key| (key, input)));
    }
    if !candidates.is_empty() {
        let known = of_cells(judge);
        candidates.retain(|key, _| !known.contains(key));
    }
    let witness = |(number, (key, input)): (usize, (&Key, &Input))| {
        let is_allowed = judge.budget.hazards.allows(number + 1);
        let small = is_allowed.then(|| input.clone().minimized(|input| keys(input).contains(key)));
        (key.clone(), small.filter(|input| judge.fits_schemas(input)))
    };
    Vec::from_iter(candidates).into_par_iter().enumerate().map(witness).collect()
}

/// The searches' inputs that are worth tracing whole. Lost data and `lookup`s come first.
fn most_urgent(found: &[(&Aim, Found)]) -> Vec<Input> {
    let mut inputs: Vec<(bool, &Input)> = Vec::new();
    for (_, found) in found {
        let telling = found.candidates.iter().filter(|(key, _)| found.may_harm.contains(*key));
        let telling = telling.map(|(key, inputs)| (key.topic != Topic::Loss, &inputs[0].input));
        inputs.extend(telling.filter(|(_, input)| input.users_may_have()));
        inputs.extend(
            found.unseen.iter().filter(|input| input.namespace.is_none()).map(|input| (false, input)),
        );
    }
    inputs.sort_by_key(|(is_less_urgent, input)| (*is_less_urgent, input.size()));
    let mut seen = HashSet::new();
    let installs = inputs.into_iter().map(|(_, input)| Input { is_upgrade: false, ..input.clone() });
    installs.filter(|input| seen.insert(input.digest())).collect()
}

/// A changed probe may name a port that a switch far from it takes away.
fn without_probed_ports(judge: &Judge, found: &[(&Aim, Found)]) -> Vec<Input> {
    let of_aim = |(aim, found): &(&Aim, Found)| {
        let (_, probed) = found
            .candidates
            .iter()
            .find(|(key, _)| !key.is_new && key.field.iter().any(|key| key.ends_with("Probe")))?;
        let loses = |input: &Input| judge.keys(input, Some(aim)).iter().any(|key| key.topic == Topic::Loss);
        each_switched_off(judge, &probed[0].input, Some(aim)).into_iter().find(loses)
    };
    found.iter().filter_map(of_aim).collect()
}

/// Nearly every chart names its resources after this value, but not all of them.
fn renamed(judge: &Judge, input: &Input) -> Input {
    let path = FieldPath::of(["fullnameOverride"]);
    let is_known = judge.known.contains(&path) && !input.sets(&path);
    if is_known { input.with(Setting::usual(path, WORD.into())) } else { input.clone() }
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
        let known = as_a_cell(judge, &Input::of_cell(input.start))?;
        shown.retain(|one| known.iter().all(|known| known.key != one.key));
    }
    shown.retain(|one| !of_cells(judge).contains(&one.key));
    Ok(shown)
}

/// The keys of the hazards that the cells show by themselves.
fn of_cells<'j>(judge: &'j Judge) -> &'j HashSet<Key> {
    let of_cell = |start: usize| {
        let (renderer, traced) = (judge.renderer, judge.starts[start].traced.map(|side| &**side));
        let in_phase = |phase| {
            traced
                .try_map(|side| {
                    renderer.render(&side.request.in_phase(phase)).ok().and_then(Result::ok).ok_or(())
                })
                .ok()
        };
        let upgrade =
            traced.any(|side| renderer.wants_upgrade(&side.request)).then(|| in_phase(Phase::Upgrade));
        let renders = Phases { install: in_phase(Phase::Install)?, upgrade: upgrade.flatten() };
        let input = Input::of_cell(start);
        Some(hazards_in(judge, &input, renders.map(|pair| pair.map(|render| render)), traced))
    };
    // A lock must not be held while rayon runs, so two threads may both do the work.
    judge.hazards_of_cells.get().unwrap_or_else(|| {
        let keys = judge.cached("the hazards of the cells", (), || {
            (0..judge.starts.len()).into_par_iter().filter_map(of_cell).flatten().map(|one| one.key).collect()
        });
        judge.hazards_of_cells.get_or_init(|| keys)
    })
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
    let is_validity = |rule| {
        matches!(
            rule,
            Rule::Schema | Rule::Admission | Rule::MissingSchema | Rule::DuplicateKey | Rule::InvalidContent
        )
    };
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
    findings.extend(unstable::newly_unordered(install));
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

//! Finds the fewest values with which a chart renders whose defaults do not, so that its default case can be compared.

use std::collections::BTreeMap;
use std::sync::Arc;

use anyhow::Result;

use super::catalog::examples::ExampleValues;
use super::search::input::{Input, Setting};
use super::search::repair::Demand;
use super::search::space::Space;
use crate::config;
use crate::findings::{Results, failure_finding};
use crate::manifest::Lenient;
use crate::model::{Circumstance, Finding, Rule};
use crate::render::{CellGroup, HelmRuns, Plan, PlannedCell};
use crate::support::{Pair, some_of};
use crate::targets::{Needed, Target};
use crate::tools::Failure;

/// By the name of each default case that the baseline does not render.
pub fn find(plan: &Plan, runs: &HelmRuns) -> Result<BTreeMap<String, Needed>> {
    let mut all = BTreeMap::new();
    let is_default =
        |planned: &&PlannedCell| planned.cell.case.plain_name == "default" && planned.should_render();
    let mut cells = Vec::from_iter(plan.groups.iter().flat_map(|group| &group.cells).filter(is_default));
    cells.sort_by_key(|planned| planned.position);
    cells.dedup_by_key(|planned| &planned.cell.case.name);
    for planned in cells.into_iter().filter(|_| plan.target.part_of.is_none()) {
        all.extend(
            of_cell(planned, &plan.target, runs)?.map(|needed| (planned.cell.case.name.clone(), needed)),
        );
    }
    Ok(all)
}

fn of_cell(planned: &PlannedCell, target: &Target, runs: &HelmRuns) -> Result<Option<Needed>> {
    let (Some(pair), Some((tree, _))) = (planned.compared(), target.before.side()) else { return Ok(None) };
    let Some(chart) = pair.base.chart() else { return Ok(None) };
    let Some((base, head)) = runs.traces.of(&pair.base).zip(runs.traces.of(&pair.head)) else {
        return Ok(None);
    };
    let may_fail = base.trace.stop.is_some() || chart.refused_defaults() > 0;
    let tried = (may_fail && !base.is_beyond()).then(|| runs.first(&pair.base)).transpose()?;
    let Some(Err(old_failure)) = tried else { return Ok(None) };
    let failure = runs.first(&planned.head)?.err();
    let is_on_purpose = head.trace.is_refusal()
        || head.trace.stop.is_none()
        || head.request.chart().is_some_and(|own| own.refused_defaults() > 0);
    let is_same = |own: &Failure| failure_finding(own).recurs_as(&failure_finding(&old_failure));
    let is_old_fault = !is_on_purpose && failure.as_ref().is_some_and(is_same);
    let space =
        Space::new(vec![Pair { base, head }], Pair::default(), Arc::new(ExampleValues::of(chart, tree)));
    let found = fewest(&space).filter(|input| input.size() > 0);
    Ok(found.map(|input| {
        let values = space.values(&input);
        let set = values.entries().map(|(key, value)| (key.clone(), value.clone())).collect();
        Needed { settings: config::Setting::from_map(Some(&set)), failure, is_old_fault }
    }))
}

/// Only what the baseline demands is set, so that whatever else the head demands is an error. The head has a say in the
/// contents.
fn fewest(space: &Space) -> Option<Input> {
    let [base, head] = [false, true].map(|is_head| Demand { is_head, scope: None, heeds_schema: true });
    let on_both = |input: &Input| [base, head].iter().all(|demand| space.refused(input, *demand).is_none());
    let made_up = space.repaired(Input::default(), base);
    let for_head = made_up.clone().map(|input| {
        input.settings.clone().iter().fold(input, |input, Setting { path, .. }| {
            let suits = |other: &Input, must_render: bool| {
                space.refused(other, base).is_none()
                    && space
                        .refused(other, head)
                        .is_none_or(|all| !all.contains(path) && (!all.is_empty() || !must_render))
            };
            let others =
                space.budget.tries_to_repair.take(space.by_schemas(path)).map(|other| input.with(other));
            let all = Vec::from_iter([input.clone()].into_iter().chain(others));
            [true, false]
                .into_iter()
                .find_map(|must_render| all.iter().find(|one| suits(one, must_render)))
                .cloned()
                .unwrap_or(input)
        })
    });
    let of_tests = space.budget.tries_to_repair.take(&space.examples.tests).map(|test| {
        let mut settings = space.of_test(test).settings;
        settings.retain(|one| made_up.as_ref().is_none_or(|input| input.sets(&one.path)));
        Input { settings, ..Input::default() }
    });
    let both = for_head.clone().into_iter().chain(of_tests).find(on_both);
    both.map(|input| input.minimized(on_both)).or(for_head)
}

/// Says which values the default case got, and why.
pub fn explain(groups: &[CellGroup], target: &Target) -> Results {
    let mut results = Results::default();
    for (case, Needed { settings, failure, is_old_fault }) in &target.needed {
        let cells = groups
            .iter()
            .flat_map(|group| &group.cells)
            .filter(|planned| planned.requested && planned.cell.case.name == *case);
        let assignments = some_of(&Vec::from_iter(settings.iter().map(|setting| &setting.assignment)), 8);
        let message = match failure {
            Some(_) => format!("the chart does not render without values, so this case sets {assignments}"),
            None => format!(
                "the baseline does not render without values, so this case is compared with {assignments}"
            ),
        };
        let note = Finding::new(Rule::Render, message).given(Circumstance::Informative);
        results.add([note], &Vec::from_iter(cells.map(|planned| planned.cell.id.clone())));
        let broken = failure.iter().filter(|_| *is_old_fault);
        results.add(broken.map(|failure| Finding { preexisting: true, ..failure_finding(failure) }), &[]);
    }
    results
}

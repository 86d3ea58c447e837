//! Finds what no cell of the whole matrix exercises.

mod templates;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;
use rayon::prelude::*;
use serde_json::Value;

use crate::checks::render_failures::failure_finding;
use crate::checks::results::Results;
use crate::checks::wiring::chart::ProbedChart;
use crate::checks::wiring::judge::finding;
use crate::config::Matrix;
use crate::manifest::{is_set, lookup};
use crate::model::{Finding, Rule, Severity};
use crate::noise::MaskedRender;
use crate::render::{CellGroup, Renderer};
use crate::sources::Release;
use crate::support::some_of;
use templates::uncovered;

/// `is_asked` is for the `coverage` command.
pub fn check(
    groups: &[CellGroup],
    renderer: &Renderer,
    release: &Release,
    matrix: &Matrix,
    is_asked: bool,
) -> Result<Results> {
    let mut results = Results::default();
    let Some(least) = matrix.coverage.or(is_asked.then_some(0.0)) else { return Ok(results) };
    let Some(probed) = ProbedChart::new(renderer, release, &matrix.wiring) else {
        results.gap("coverage, which only a chart that can be loaded has");
        return Ok(results);
    };
    let renders = |group: &CellGroup| -> Result<Vec<MaskedRender>> {
        let request = &group.first().head;
        let requests = [request.clone()]
            .into_iter()
            .chain(renderer.upgrade_differs(request).then(|| request.as_upgrade()));
        Ok(requests
            .map(|request| renderer.render(&request))
            .collect::<Result<Vec<_>>>()?
            .into_iter()
            .map_while(Result::ok)
            .collect())
    };
    let groups: Vec<(&CellGroup, Vec<MaskedRender>)> =
        groups.par_iter().map(|group| Ok((group, renders(group)?))).collect::<Result<_>>()?;
    let rendered: HashSet<&str> = groups
        .iter()
        .flat_map(|(_, renders)| renders)
        .flat_map(MaskedRender::all)
        .map(|resource| resource.template.as_str())
        .collect();
    let (coverage, mut findings) = uncovered(probed.chart, &probed.references, &probed.defaults, &rendered);

    if 100.0 * (coverage.rendered as f64) < least * coverage.templates as f64 {
        findings.iter_mut().for_each(|finding| {
            finding.severity = Severity::Error;
            finding.message += &format!(
                " (the cells render {} of {} templates, and the matrix asks for {least}%)",
                coverage.rendered, coverage.templates
            );
        });
    }
    results.coverage = Some(coverage);
    results.add(findings, &[]);
    let fault = |error: anyhow::Error| {
        Ok::<_, anyhow::Error>(vec![failure_finding(Severity::Error, "", &error.downcast()?)])
    };
    results.add(unexercised(&probed, &groups).or_else(fault)?, &[]);
    Ok(results)
}

/// Scheduling values that some case sets, and that show in none of the cells that set them.
fn unexercised(probed: &ProbedChart, groups: &[(&CellGroup, Vec<MaskedRender>)]) -> Result<Vec<Finding>> {
    let mut idle: BTreeMap<String, (&str, BTreeSet<&str>)> = BTreeMap::new();
    let mut exercised = HashSet::new();
    for (group, plain) in groups.iter().filter_map(|(group, renders)| Some((group, renders.first()?))) {
        let request = &group.first().head;
        let given = request.input.values.over(&Value::Null);
        let mut scheduling_values = probed.scheduling_values(request);
        scheduling_values.retain(|scheduling_value| {
            is_set(lookup(&given, &scheduling_value.path))
                && !scheduling_value.shapes.is_empty()
                && !exercised.contains(&scheduling_value.name)
        });
        let alive = probed.with_prober(request, plain, |prober| prober.alive_together(&scheduling_values))?;
        exercised.extend(alive.into_iter().map(|scheduling_value| scheduling_value.name.clone()));
        for scheduling_value in scheduling_values {
            idle.entry(scheduling_value.name)
                .or_insert((scheduling_value.field, BTreeSet::new()))
                .1
                .extend(group.cells.iter().map(|planned| planned.cell.case.plain_name.as_str()));
        }
    }
    let unexercised =
        idle.into_iter().filter(|(name, _)| !exercised.contains(name)).map(|(name, (field, cases))| {
            let message = format!(
                "{name} is set in the case {}, but takes effect in no cell",
                some_of(&Vec::from_iter(cases), 4)
            );
            finding(Rule::UnexercisedValue, Severity::Warning, None, Some(&name), field, message)
        });
    Ok(unexercised.collect())
}

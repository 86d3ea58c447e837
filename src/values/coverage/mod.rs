//! Finds what no cell of the whole matrix exercises.

mod lines;

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;
use rayon::prelude::*;

use super::catalog::uncovered::uncovered;
use super::wiring::case::Case;
use super::wiring::chart::WiredChart;
use super::wiring::judge::finding;
use crate::config::CoverageSection;
use crate::findings::{Results, failure_finding};
use crate::manifest::is_set;
use crate::model::{Circumstance, Coverage, Finding, Rule};
use crate::noise::MaskedRender;
use crate::render::{CellGroup, Renderer};
use crate::support::some_of;
use crate::targets::{Locator, Releases, Target};
use crate::template::File;
use lines::Ran;

/// `is_asked` is for the `coverage` command.
pub fn check(
    groups: &[CellGroup],
    renderer: &Renderer,
    target: &Target,
    releases: &Releases,
    is_asked: bool,
) -> Result<Results> {
    let mut results = Results::default();
    let matrix = &target.matrix;
    let Some(least) = matrix.coverage.clone().or(is_asked.then(CoverageSection::default)) else {
        return Ok(results);
    };
    let reader = renderer.runs.reader.temporary();
    let Some(chart) = WiredChart::new(renderer, &releases.head, &matrix.wiring, &reader) else {
        results.gap("coverage, which only a chart that can be loaded has");
        return Ok(results);
    };
    let seen: Vec<_> = groups.par_iter().map(|group| run(group, renderer)).collect::<Result<_>>()?;
    let resources = seen.iter().flat_map(|(_, renders)| renders).flat_map(|render| render.all());
    let rendered: HashSet<&str> = resources.map(|resource| resource.template.as_str()).collect();
    let mut findings = uncovered(chart.chart, &renderer.runs.traces, &rendered);
    let is_rendered = |(_, file): &(u32, &File)| {
        file.is_run() && rendered.contains(&*file.name) && chart.chart.template_file(&file.name).is_some()
    };
    let rendered = chart.program.files().filter(is_rendered).count();
    let all = Vec::from_iter(seen.iter().map(|(ran, _)| ran));
    let files = lines::files(&chart.program, &Locator::both(target, releases).head, &all);
    let coverage = Coverage { templates: rendered + findings.len(), rendered, files };

    enforce(&least, &coverage, &mut findings);
    results.coverage = Some(coverage);
    results.add(findings, &[]);
    let idle = match unexercised(&chart, groups) {
        Ok(findings) => findings,
        // A fault of helm's is a finding. Any other error is our own.
        Err(error) => vec![failure_finding(&error.downcast()?)],
    };
    results.add(idle, &[]);
    Ok(results)
}

/// What a group's cells run and render, on install and on an upgrade that differs from it.
fn run(group: &CellGroup, renderer: &Renderer) -> Result<(Ran, Vec<MaskedRender>)> {
    let head = &group.first().head;
    let upgrade = renderer.upgrade_differs(head).then(|| head.as_upgrade());
    let mut ran = Ran::new(group.cells.len());
    let mut renders = Vec::new();
    for request in [head].into_iter().chain(&upgrade) {
        if let Some(traced) = renderer.traced(request) {
            ran.add(&traced.detailed());
        }
        let Ok(render) = renderer.render(request)? else { break };
        renders.push(render);
    }
    Ok((ran, renders))
}

/// Makes errors of the uncovered templates if too few are rendered, and adds those for lines and branches.
fn enforce(least: &CoverageSection, coverage: &Coverage, findings: &mut Vec<Finding>) {
    let shortfall = |least: Option<f64>, (some, all): (usize, usize), verb: &str, noun: &str| {
        let least = least.filter(|least| 100.0 * (some as f64) < least * all as f64)?;
        Some(format!("the cells {verb} {some} of {all} {noun}, and the matrix asks for {least}%"))
    };
    if let Some(shortfall) =
        shortfall(least.templates, (coverage.rendered, coverage.templates), "render", "templates")
    {
        for finding in findings.iter_mut() {
            finding.circumstances.push(Circumstance::Demanded);
            finding.message += &format!(" ({shortfall})");
        }
    }
    let others = [
        shortfall(least.lines, coverage.lines(), "run", "lines"),
        shortfall(least.branches, coverage.branches(), "take", "branches"),
    ];
    for message in others.into_iter().flatten() {
        findings.push(Finding::new(Rule::UncoveredTemplate, message).given(Circumstance::Demanded));
    }
}

/// Scheduling values that some case sets, and that show in none of the cells that set them.
fn unexercised(chart: &WiredChart, groups: &[CellGroup]) -> Result<Vec<Finding>> {
    let mut idle: BTreeMap<String, (&str, BTreeSet<&str>)> = BTreeMap::new();
    let mut exercised = HashSet::new();
    for group in groups {
        let request = &group.first().head;
        let Some(case) = Case::new(chart, request)? else { continue };
        let given = request.input.values.merged();
        let followed = case.follow(|value| {
            let is_wanted = value.path.get(&given).is_some_and(is_set) && !exercised.contains(&value.name);
            is_wanted.then(|| value.readers.clone())
        })?;
        for (name, (value, flow)) in followed.flows {
            // A value that the chart refuses has been read.
            let is_read = flow.shows_anywhere || flow.refusal.is_some();
            if is_read || !flow.conditional.is_empty() || value.shapes.is_empty() {
                exercised.insert(name);
            } else {
                let cases = group.cells.iter().map(|planned| planned.cell.case.plain_name.as_str());
                idle.entry(name).or_insert((value.field, BTreeSet::new())).1.extend(cases);
            }
        }
    }
    let unexercised =
        idle.into_iter().filter(|(name, _)| !exercised.contains(name)).map(|(name, (field, cases))| {
            let message = format!(
                "{name} is set in the case {}, but takes effect in no cell",
                some_of(&Vec::from_iter(cases), 4)
            );
            finding(Rule::UnexercisedValue, None, Some(&name), field, message)
        });
    Ok(unexercised.collect())
}

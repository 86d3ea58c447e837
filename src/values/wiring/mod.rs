//! Finds which scheduling value reaches which workload, from traces. `docs/wiring.md` has the rules.

pub mod case;
mod cases;
pub mod chart;
mod crossing;
pub mod judge;
mod landings;
mod part;

use std::collections::BTreeSet;

use anyhow::Result;
use rayon::prelude::*;

use super::cached;
use super::catalog::reads::Templates;
use super::catalog::uncovered::uncovered;
use super::cells::newest_cells;
use crate::checks::mark_preexisting_under_any_name;
use crate::config::{Matrix, WiringSection};
use crate::findings::Results;
use crate::model::{Detail, Workload};
use crate::render::{CellGroup, PlannedCell, Renderer, Request, Trust};
use crate::support::Digest;
use crate::targets::Releases;
use case::Case;
use cases::few_cases;
use chart::WiredChart;
use judge::Wiring;
use part::Part;

/// `in_full` is for the `wiring` command.
pub fn check(
    groups: &[CellGroup],
    renderer: &Renderer,
    releases: &Releases,
    matrix: &Matrix,
    in_full: bool,
) -> Result<Results> {
    let mut results = Results::default();
    if releases.head.content.chart().is_none() || matrix.wiring.is_off && !in_full {
        if in_full {
            results.gap("wiring, which only a chart that can be loaded has");
        }
        return Ok(results);
    }
    let key = cache_key(groups, renderer, matrix, in_full)?;
    let (report, workloads) = cached::while_trusted(renderer, "the wiring", key, || {
        let reader = renderer.runs.reader.temporary();
        let wired = |release| WiredChart::new(renderer, release, &matrix.wiring, &reader);
        let Some(head) = wired(&releases.head) else { return Ok(Default::default()) };
        let base = releases.base.as_ref().and_then(wired);
        let results = follow(groups, base.as_ref(), &head, &matrix.wiring, in_full)?;
        anyhow::Ok((results.report, results.workloads))
    })?;
    Ok(Results { report, workloads, ..results })
}

/// `None` where the result rests on more than the charts and their values.
fn cache_key(
    groups: &[CellGroup],
    renderer: &Renderer,
    matrix: &Matrix,
    in_full: bool,
) -> Result<Option<Digest>> {
    let cells = newest_cells(groups);
    let requests = cells.iter().flat_map(|planned| {
        [&planned.head]
            .into_iter()
            .chain(planned.compared().into_iter().flat_map(|pair| [&pair.base, &pair.head]))
    });
    let is_self_contained = |request: &Request| {
        renderer.traces_noise(request)
            && request.chart().is_none_or(|chart| chart.schema_references.is_empty())
    };
    let inputs = requests.clone().map(Request::digest).chain([matrix.digest()]);
    let key = cached::key(renderer, ("wiring", in_full), inputs)?;
    Ok(requests.clone().all(is_self_contained).then_some(key))
}

fn follow(
    groups: &[CellGroup],
    base: Option<&WiredChart>,
    head: &WiredChart,
    settings: &WiringSection,
    in_full: bool,
) -> Result<Results> {
    let chosen = few_cases(groups, head.renderer)?;
    let wiring = wiring_of(head, &chosen, None, |planned| Some(planned.head.clone()))?;
    let mut findings = wiring.findings(settings, in_full);
    if let Some(base) = base {
        // With the head's values, since a workload is no newer for a case that newly switches it on.
        let with_head_values = |planned: &PlannedCell| {
            let release = planned.pair.as_ref().map_or(base.release, |pair| &pair.base.input.release);
            Some(planned.head.with(release, planned.head.input.values.clone()))
        };
        let compared = |planned: &PlannedCell| Some(planned.compared()?.base.clone());
        let landings = wiring.landings().map(|(_, site, field)| (site, field));
        let taken = Vec::from_iter(landings.filter(|(site, _)| wiring.workloads.contains(site)));
        // Most findings are old, and a few templates show that.
        if let Some(part) = Part::about(&findings, &taken).filter(|_| head.renderer.trust == Trust::Full) {
            let mut marked = findings.clone();
            let before = wiring_of(base, &chosen, Some(&part), compared)?.findings(settings, in_full);
            mark_preexisting_under_any_name(&mut marked, before);
            if marked.iter().all(|one| one.preexisting) {
                findings = marked;
            }
        }
        if findings.iter().any(|one| !one.preexisting) {
            let before = wiring_of(base, &chosen, None, compared)?;
            mark_preexisting_under_any_name(&mut findings, before.findings(settings, in_full));
        }
        let has_other_values = |(planned, _): &(&PlannedCell, _)| {
            planned
                .compared()
                .is_none_or(|pair| pair.base.input.values.digest() != planned.head.input.values.digest())
        };
        if findings.iter().any(|one| !one.preexisting) && chosen.iter().any(has_other_values) {
            let before = wiring_of(base, &chosen, None, with_head_values)?;
            mark_preexisting_under_any_name(&mut findings, before.findings(settings, in_full));
        }
    }
    let mut results = Results::from(findings);
    results.report.wiring = wiring.wires();
    let workloads = wiring.workloads.iter().cloned();
    results.workloads =
        workloads.map(|site| Workload { resource: site.resource, template: site.template }).collect();

    let rendered = wiring.rendered.iter().map(String::as_str).collect();
    let unseen = uncovered(head.chart, &head.renderer.runs.traces, &rendered).into_iter();
    results.gap_about(
        "the wiring of pod templates that no case installs",
        unseen.filter(|one| one.detail == Some(Detail::MakesPods)).map(|one| one.template),
    );
    let untried = wiring.flows.values().filter(|(value, _)| value.is_declared() && value.shapes.is_empty());
    results.gap_about(
        "values in a format of the chart's own, which `wiring.shapes` can describe",
        untried.map(|(value, _)| value.name.clone()),
    );
    Ok(results)
}

/// `chosen` are the cells, each with the templates that are known from another.
fn wiring_of<'a>(
    chart: &'a WiredChart<'a>,
    chosen: &[(&PlannedCell, BTreeSet<String>)],
    part: Option<&'a Part>,
    side: impl Fn(&PlannedCell) -> Option<Request> + Sync,
) -> Result<Wiring<'a>> {
    let follow = |(planned, known): &(&PlannedCell, BTreeSet<String>)| -> Result<_> {
        let Some(case) = side(planned).map(|request| Case::new(chart, &request)).transpose()?.flatten()
        else {
            return Ok(None);
        };
        let known =
            chart.program.files().filter(|(_, file)| known.contains(&file.name)).map(|(number, _)| number);
        let known = Templates::from_iter(known);
        let followed = case.follow(|value| {
            let is_wanted =
                |file: &u32| part.is_none_or(|part| part.has(value, &chart.program.file(*file).name));
            Some(value.readers.difference(&known).copied().filter(is_wanted).collect())
        })?;
        Ok(Some((case, followed)))
    };
    let mut wiring = Wiring::new(chart, part);
    for (case, followed) in chosen.par_iter().map(follow).collect::<Result<Vec<_>>>()?.iter().flatten() {
        wiring.add(case, followed);
    }
    Ok(wiring)
}

//! Finds which scheduling value reaches which workload, from traces. `docs/wiring.md` has the rules.

pub mod case;
pub mod cases;
pub mod changes;
pub mod chart;
pub mod crossing;
pub mod judge;
pub mod landings;

use std::collections::BTreeSet;

use anyhow::Result;
use rayon::prelude::*;

use super::cells::newest_cells;
use crate::checks::mark_preexisting;
use crate::config::{Matrix, WiringSection};
use crate::findings::Results;
use crate::manifest::Reader;
use crate::model::{Finding, Workload};
use crate::render::{CellGroup, PlannedCell, Renderer, Request};
use crate::support::{Digest, Pair, cache};
use crate::targets::Releases;
use crate::template::Graph;
use case::{Case, Followed, Shaped};
use cases::{few_cases, sites};
use changes::Sides;
use chart::WiredChart;
use judge::Survey;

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
    let cache = &renderer.runs.cache;
    let key = cache_key(groups, renderer, matrix, in_full)?;
    if let Some((report, workloads)) = key.and_then(|key| cache.get_json("the wiring", key)) {
        return Ok(Results { report, workloads, ..results });
    }
    let reader = Reader::default();
    let wired = |release| WiredChart::new(renderer, release, &matrix.wiring, &reader);
    if let Some(head) = wired(&releases.head) {
        let base = releases.base.as_deref().and_then(wired);
        results = follow(groups, base.as_ref(), &head, &matrix.wiring, in_full)?;
    }
    if let Some(key) = key.filter(|_| !renderer.should_lose_trust()) {
        cache.put(key, &serde_json::to_vec(&(&results.report, &results.workloads))?);
    }
    Ok(results)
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
    let own = [
        Digest::of([format!("wiring {} {} {in_full}", cache::build(), matrix.digest())]),
        renderer.runs.helm.installed()?.digest,
    ];
    Ok(requests.clone().all(is_self_contained).then(|| Digest::of(requests.map(Request::digest).chain(own))))
}

/// One cell's cases, as far as they render, with their values followed.
struct Cell<'a> {
    own: Option<(Case<'a>, Followed)>,
    base: Option<(Case<'a>, Followed)>,
    /// What the head does otherwise with the baseline's values.
    changes: Vec<Finding>,
}

fn follow(
    groups: &[CellGroup],
    base: Option<&WiredChart>,
    head: &WiredChart,
    settings: &WiringSection,
    in_full: bool,
) -> Result<Results> {
    let chosen = few_cases(groups, head.renderer)?;
    let cells = chosen.par_iter().map(|(planned, known)| follow_cell(planned, known, base, head));
    let cells: Vec<Cell> = cells.collect::<Result<_>>()?;
    let mut survey = Survey::new(head);
    cells.iter().flat_map(|cell| &cell.own).for_each(|(case, followed)| survey.add(case, followed));

    let mut findings = survey.findings(settings, in_full);
    if let Some(base) = base {
        let mut before = Survey::new(base);
        cells.iter().flat_map(|cell| &cell.base).for_each(|(case, followed)| before.add(case, followed));
        mark_preexisting(&mut findings, || Ok(before.findings(settings, in_full)))?;
        findings.extend(cells.iter().flat_map(|cell| cell.changes.clone()));
        findings.extend(in_every_case(groups, &before, head)?);
    }
    let mut results = Results::from(findings);
    results.report.wiring = survey.wires();
    let workloads = survey.workloads.iter().cloned();
    results.workloads =
        workloads.map(|site| Workload { resource: site.resource, template: site.template }).collect();

    let rendered = cells.iter().flat_map(|cell| &cell.own).flat_map(|(case, _)| case.landings.plain.all());
    let rendered = BTreeSet::from_iter(rendered.map(|one| &one.template));
    let graph = Graph::new(&head.program);
    let unseen = head.program.files().filter(|(number, file)| {
        file.is_run()
            && !rendered.contains(&file.name)
            && graph.has_pod(*number)
            && head.chart.template_file(&file.name).is_some()
    });
    results.gap_about(
        "the wiring of pod templates that no case installs",
        unseen.map(|(_, file)| file.name.clone()),
    );
    let untried = survey.flows.values().filter(|(value, _)| value.is_declared() && value.shapes.is_empty());
    results.gap_about(
        "values in a format of the chart's own, which `wiring.shapes` can describe",
        untried.map(|(value, _)| value.name.clone()),
    );
    Ok(results)
}

fn follow_cell<'a>(
    planned: &PlannedCell,
    known: &BTreeSet<String>,
    base: Option<&'a WiredChart>,
    head: &'a WiredChart,
) -> Result<Cell<'a>> {
    let follow = |chart: &'a WiredChart, request: &Request| -> Result<_> {
        let Some(case) = Case::new(chart, request)? else { return Ok(None) };
        let known =
            chart.program.files().filter(|(_, file)| known.contains(&file.name)).map(|(number, _)| number);
        let followed = case.follow(&known.collect(), |_| true)?;
        Ok(Some((case, followed)))
    };
    let Some((chart, pair)) = base.zip(planned.compared()) else {
        return Ok(Cell { own: follow(head, &planned.head)?, base: None, changes: Vec::new() });
    };
    let (own, base) = rayon::join(|| follow(head, &planned.head), || follow(chart, &pair.base));
    let (own, base) = (own?, base?);
    // The two sides are compared under the baseline's values, which the case may no longer have.
    let has_other_values = pair.head.digest() != planned.head.digest();
    let other = if has_other_values { Some(follow(head, &pair.head)?) } else { None };
    let changes = match (&base, other.as_ref().unwrap_or(&own)) {
        (Some(base), Some(head)) => Sides::new(Pair { base: &base.0, head: &head.0 })
            .value_by_value(Pair { base: &base.1, head: &head.1 })?,
        _ => Vec::new(),
    };
    Ok(Cell { own, base, changes })
}

/// Sets the baseline's values together in each case, and on upgrade where that has more workloads.
fn in_every_case(groups: &[CellGroup], before: &Survey, head: &WiredChart) -> Result<Vec<Finding>> {
    let renderer = head.renderer;
    let flows = before.flows.values();
    let shaped: Vec<Shaped> =
        flows.clone().filter_map(|(value, flow)| Some((value, flow.shape.as_ref()?))).collect();
    let known = flows
        .flat_map(|(value, flow)| flow.landings.iter().map(|(site, _)| (site.clone(), value.marker())))
        .collect();
    let in_case = |pair: &Pair<Request>| {
        let (Some(base), Some(head)) = (Case::new(before.chart, &pair.base)?, Case::new(head, &pair.head)?)
        else {
            return Ok(Vec::new());
        };
        Sides::new(Pair { base: &base, head: &head }).all_at_once(&shaped, &known)
    };
    let in_phases = |pair: &Pair<Request>| {
        let mut findings = in_case(pair)?;
        let sites_of = |request: &Request| {
            renderer.render(request).map(|render| render.map(|render| sites(&render)).unwrap_or_default())
        };
        if renderer.wants_upgrade(&pair.base)
            && !sites_of(&pair.base.as_upgrade())?.is_subset(&sites_of(&pair.base)?)
        {
            findings.extend(in_case(&pair.map(Request::as_upgrade))?);
        }
        Ok(findings)
    };
    let pairs = newest_cells(groups).into_par_iter().filter_map(PlannedCell::compared);
    let changed = pairs.filter(|pair| pair.base.input.digest != pair.head.input.digest);
    Ok(changed.map(in_phases).collect::<Result<Vec<_>>>()?.concat())
}

//! Finds what the cases set and the head does not read: a typo, or a value that the change has dropped.
//! Exploration finds the dropped values that no case sets.

mod case;
mod effect;
mod unread;

use std::collections::{BTreeMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use crate::checks::results::Results;
use crate::checks::wiring::cases::newest_cells;
use crate::checks::wiring::reads::Reads;
use crate::manifest::Lenient;
use crate::model::Finding;
use crate::render::{CellGroup, PlannedCell, Renderer, Request, Traced, Trust};
use crate::sources::{Chart, Releases};
use crate::support::{Digest, cache, shown};
use crate::template::{ChangedLines, Graph};
use case::Case;
pub use effect::{Trial, other_than};
pub use unread::Unread;

/// A cell, and the head with its own values or with the baseline's.
type Given<'a> = (&'a PlannedCell, Arc<Traced>);

pub fn check(
    groups: &[CellGroup],
    renderer: &Renderer,
    releases: &Releases,
    changed: &ChangedLines,
) -> Result<Results> {
    let (mut results, runs, mut seen) = (Results::default(), renderer.runs, HashSet::new());
    let mut cases: Vec<Given> = Vec::new();
    for planned in newest_cells(groups) {
        let requests = [&planned.head].into_iter().chain(planned.compared().map(|pair| &pair.head));
        let sets_any =
            |request: &Request| request.input.values.trees().any(|tree| tree.entries().next().is_some());
        let traced = requests
            .filter(|request| seen.insert(request.input.digest) && sets_any(request))
            .filter_map(|request| renderer.traced(request));
        cases.extend(traced.filter(|one| one.trace.stop.is_none()).map(|one| (planned, one)));
    }
    let Some(chart) =
        releases.head.content.chart().filter(|_| !cases.is_empty() && renderer.trust != Trust::Lost)
    else {
        return Ok(results);
    };
    let of_case = |(planned, traced): &Given| {
        let base = planned.pair.as_ref().map(|pair| pair.base.digest());
        let files = traced.request.input.values.files.iter().map(|file| shown(&file.path));
        Digest::of([
            traced.request.digest(),
            planned.head.digest(),
            Digest::of(base),
            Digest::of(files.chain([planned.cell.id.clone()])),
        ])
    };
    let key = Digest::of(
        cases
            .iter()
            .map(of_case)
            .chain([Digest::of(["ignored values", &cache::build()]), runs.helm.installed()?.digest]),
    );
    let mut findings: Option<Vec<Finding>> =
        runs.cache.get("the ignored values", key).and_then(|entry| serde_json::from_slice(&entry).ok());
    if findings.is_none() {
        let has_changed =
            releases.both_charts().is_some_and(|charts| charts.base.digest != charts.head.digest);
        let found = findings.insert(find(&cases, renderer, chart, Some(changed).filter(|_| has_changed))?);
        if !renderer.should_lose_trust() {
            runs.cache.put(key, &serde_json::to_vec(found)?);
        }
    }
    results.on_lines.extend(findings.into_iter().flatten().map(|finding| (finding, true)));
    Ok(results)
}

/// Of the findings about one value, only those that say the most stay.
pub fn say_once(findings: &mut Vec<(Finding, bool)>) {
    // An error before a warning, a dropped value before a stray key, and one of a case before one that was explored.
    let rank = |one: &Finding| (one.severity, one.line.is_none(), one.cells.is_empty());
    let all = Vec::from_iter(
        findings.iter().filter(|(one, _)| one.value.is_some()).map(|(one, _)| (one.value.clone(), rank(one))),
    );
    findings.retain(|(one, _)| !all.iter().any(|(value, other)| *value == one.value && *other < rank(one)));
}

fn find(
    cases: &[Given],
    renderer: &Renderer,
    chart: &Chart,
    changed: Option<&ChangedLines>,
) -> Result<Vec<Finding>> {
    let mut reads = Reads::default();
    // Detailed traces are large, so only what they read is kept.
    for some in cases.chunks(8) {
        let detailed: Vec<Traced> = some.par_iter().map(|(_, traced)| traced.detailed()).collect();
        detailed.iter().flat_map(|one| &one.trace.templates).for_each(|template| reads.add_names(template));
    }
    let graph = Graph::new(&cases[0].1.program);
    let unread = Unread::new(chart, &graph, &reads, |_| true);
    // That the baseline did read a value is evidence, which only the new lines can outweigh.
    let no_longer_read = changed
        .map(|changed| Unread::new(chart, &graph, &reads, |place| changed.places.head.contains(&place)));
    let (mut strays, mut findings) = (BTreeMap::new(), Vec::new());
    for (planned, traced) in cases {
        let (case, mut own) = (Case::new(planned, traced, renderer), Vec::new());
        for (key, leaves) in no_longer_read.iter().flat_map(|unread| case.unread_keys(unread)) {
            own.extend(case.dropped(&key, &leaves)?);
        }
        for (key, leaves) in case.unread_keys(&unread).into_iter().filter(|_| case.is_own()) {
            own.extend(
                strays
                    .entry((case.giver(&key), key.clone()))
                    .or_insert_with(|| case.stray(&key, &leaves, &unread))
                    .clone(),
            );
        }
        findings.extend(
            own.into_iter().map(|finding| Finding { cells: vec![planned.cell.id.clone()], ..finding }),
        );
    }
    Ok(findings)
}

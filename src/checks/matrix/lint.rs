//! Runs `helm lint`, with the first case's values or with each case's.

use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use crate::checks::driver::mark_preexisting;
use crate::config::Lint;
use crate::findings::{Results, failure_finding};
use crate::model::{Circumstance, Finding, Rule};
use crate::render::{CellGroup, PlannedCell, Renderer, Request};
use crate::sources::UNREADABLE_SCHEMA;
use crate::support::shown;
use crate::template::without_chart;
use crate::tools::LintMessage;

pub fn check(groups: &[CellGroup], renderer: &Renderer, mode: Lint) -> Result<Results> {
    let mut cells: Vec<&PlannedCell> =
        groups.iter().flat_map(|group| &group.cells).filter(|planned| planned.should_render()).collect();
    cells.sort_by_key(|planned| planned.position);
    cells.dedup_by_key(|planned| &planned.cell.case.plain_name);
    cells.truncate(match mode {
        Lint::First => 1,
        Lint::All => usize::MAX,
        Lint::Off => 0,
    });
    let judge = |planned: &&PlannedCell| {
        let mut findings = lint(renderer, &planned.head)?;
        // What stops the render is reported as that.
        if findings.is_empty() || renderer.once(&planned.head)?.is_err() {
            return Ok(Vec::new());
        }
        let is_about_metadata = !renderer.runs.exhaustive
            && findings.iter().all(|one| without_chart(&one.template) == "Chart.yaml");
        mark_preexisting(&mut findings, || {
            let needed = |base: &Request| if is_about_metadata { only_metadata(base) } else { base.clone() };
            let known = planned.pair.as_ref().map(|pair| lint(renderer, &needed(&pair.base))).transpose()?;
            Ok(known.into_iter().flatten().filter(|known| known.rule == Rule::Lint).collect())
        })?;
        for finding in &mut findings {
            finding.cells.push(planned.cell.id.clone());
            // A chart whose values schema cannot be read is for tests, or is completed before it is published.
            // That is an error only if the baseline's could be read.
            let is_known =
                finding.cause == UNREADABLE_SCHEMA && (finding.preexisting || planned.pair.is_none());
            finding.circumstances.extend(is_known.then_some(Circumstance::Tolerable));
        }
        Ok(findings)
    };
    let selected = cells.par_iter().filter(|planned| planned.selected);
    Ok(selected.map(judge).collect::<Result<Vec<_>>>()?.concat().into())
}

/// What lint says of `Chart.yaml` rests on no other file, and rendering the templates is most of its time.
fn only_metadata(request: &Request) -> Request {
    let Some(chart) = request.chart() else { return request.clone() };
    let mut package = chart.package.clone();
    package.0.retain(|name, _| name == "Chart.yaml");
    request.with_chart(Arc::new(chart.with_files(package)))
}

fn lint(renderer: &Renderer, request: &Request) -> Result<Vec<Finding>> {
    let messages = match renderer.runs.lint(request)? {
        Ok(messages) => messages,
        Err(failure) if failure.is_fault() => return Ok(vec![failure_finding(&failure)]),
        Err(failure) => return Ok(vec![Finding::quoting(Rule::Lint, failure.message())]),
    };
    let name = request.chart().map_or("", |chart| chart.name());
    let finding = |message: LintMessage| {
        let circumstance = (!message.is_error).then_some(Circumstance::Tolerable);
        let is_inside = !message.file.is_empty()
            && request.chart().is_some_and(|chart| message.file != shown(&chart.folder));
        let template = if is_inside { format!("{name}/{}", message.file) } else { String::new() };
        Finding::quoting(Rule::Lint, message.text).given(circumstance).in_template(&template)
    };
    Ok(messages.into_iter().map(finding).collect())
}

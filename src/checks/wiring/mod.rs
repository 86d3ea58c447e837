//! Proves which scheduling value reaches which workload, by giving each a marker and rendering.

pub mod cases;
mod changes;
pub mod chart;
pub mod comments;
mod compare;
mod crossing;
pub mod field;
mod groups;
pub mod judge;
mod probe;
pub mod references;
mod scheduling_values;
mod syntax;
mod traces;

use anyhow::Result;
use rayon::prelude::*;

use crate::checks::driver::mark_preexisting;
use crate::checks::results::Results;
use crate::config::WiringSection;
use crate::model::Workload;
use crate::render::{CellGroup, Renderer};
use crate::sources::Releases;
use cases::few_cases;
use chart::ProbedChart;
use compare::compare;
use references::References;

/// `in_full` is for the `wiring` command.
pub fn check(
    groups: &[CellGroup],
    renderer: &Renderer,
    releases: &Releases,
    settings: &WiringSection,
    in_full: bool,
) -> Result<Results> {
    let mut results = Results::default();
    let head = (in_full || !settings.is_off).then(|| ProbedChart::new(renderer, &releases.head, settings));
    let Some(head) = head.flatten() else {
        if in_full {
            results.gap("wiring, which only a chart that can be loaded has");
        }
        return Ok(results);
    };
    let own = few_cases(groups, renderer, |planned| Some(&planned.head))?;
    let probe_own = || {
        own.par_iter()
            .map(|(planned, plain)| head.probe(&planned.head, plain.clone()))
            .collect::<Result<Vec<_>>>()
    };
    let base = releases.base.as_ref().and_then(|release| ProbedChart::new(renderer, release, settings));
    let (cases, compared) =
        rayon::join(probe_own, || base.as_ref().map(|base| compare(groups, base, &head)).transpose());
    let survey = head.survey(cases?);

    let mut findings = survey.findings(settings, in_full);
    if let Some((base, (cases, changes))) = base.as_ref().zip(compared?) {
        mark_preexisting(&mut findings, || Ok(base.survey(cases).findings(settings, in_full)))?;
        findings.extend(changes);
    }
    results.add(findings, &[]);
    results.report.wiring = survey.wires();
    results.workloads = survey
        .workloads
        .iter()
        .map(|site| Workload { resource: site.resource.clone(), template: site.template.clone() })
        .collect();
    let is_unseen = |(name, found): &(&String, &References)| {
        found.has_pod
            && head.chart.template_file(name).is_some()
            && !own.iter().flat_map(|(_, plain)| plain.all()).any(|resource| resource.template == **name)
    };
    results.gap_about(
        "the wiring of pod templates that no case installs",
        head.references.iter().filter(is_unseen).map(|(name, _)| name.clone()),
    );
    let cases = own.iter().map(|(planned, _)| planned.head.input.values.over(&head.defaults));
    results.gap_about(
        "the wiring of scheduling values inside lists",
        cases.flat_map(|values| scheduling_values::inside_lists(&values)),
    );
    let untried = survey
        .scheduling_values
        .values()
        .filter(|(scheduling_value, _)| scheduling_value.is_declared && scheduling_value.shapes.is_empty());
    results.gap_about(
        "values in a format of the chart's own, which `wiring.shapes` can describe",
        untried.map(|(scheduling_value, _)| scheduling_value.name.clone()),
    );
    Ok(results)
}

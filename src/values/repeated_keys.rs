//! Names a key that values.yaml newly has twice, in the errors of the templates that read it. Helm says nothing of it.

use crate::findings::{Results, What};
use crate::manifest::{FieldPath, yaml};
use crate::model::{Finding, Rule};
use crate::render::{CellGroup, Traces};
use crate::sources::Chart;
use crate::targets::Releases;

pub fn name(results: &mut Results, groups: &[CellGroup], releases: &Releases, traces: &Traces) {
    let is_failure = |one: &Finding| {
        matches!(one.rule, Rule::Render | Rule::Schema | Rule::Admission | Rule::InvalidContent)
            && !one.preexisting
    };
    let cells = || groups.iter().flat_map(|group| &group.cells);
    let in_cells = results.report.findings.iter_mut().filter_map(|one| {
        let planned = cells().find(|planned| one.cells.first() == Some(&planned.cell.id))?;
        Some((one, &planned.head))
    });
    let explored = results.explored.iter_mut().filter_map(|one| match &mut one.what {
        What::Finding(finding, _) => Some((&mut **finding, &one.requests.head)),
        What::Change(_) => None,
    });
    let failures = Vec::from_iter(in_cells.chain(explored).filter(|(one, _)| is_failure(one)));
    let Some(chart) = releases.head.content.chart().filter(|_| !failures.is_empty()) else { return };
    let known = releases.both_charts().map(|charts| repeated(charts.base)).unwrap_or_default();
    let mut keys = repeated(chart);
    keys.retain(|(path, _)| known.iter().all(|(old, _)| old != path));
    for (finding, request) in failures.into_iter().filter(|_| !keys.is_empty()) {
        let Some(traced) = traces.of(request).map(|traced| traced.detailed()) else { continue };
        let stopped = traced.trace.stop.as_ref().and(traced.trace.templates.last()).map(AsRef::as_ref);
        let reads = stopped.or(traced.template(&finding.template)).map_or(&[][..], |one| &one.log.reads);
        for (_, remark) in
            keys.iter().filter(|(path, _)| reads.iter().any(|read| read.path.starts_with(path)))
        {
            finding.message += remark;
        }
    }
}

/// Each with the sentence that says so.
fn repeated(chart: &Chart) -> Vec<(FieldPath, String)> {
    let mut all = Vec::new();
    for part in chart.parts.iter() {
        let documents = yaml::parse(&part.text("values.yaml").unwrap_or_default(), 1).unwrap_or_default();
        for yaml::DuplicateKey { path, lines: [first, last] } in
            documents.iter().flat_map(|one| &one.duplicates)
        {
            let remark = format!(
                "\n{}/values.yaml has `{path}` twice, on lines {first} and {last}, and only the last counts",
                part.prefix
            );
            all.push((FieldPath::of(&part.scope).extended(&path.0), remark));
        }
    }
    all
}

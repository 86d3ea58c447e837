//! Excuses what helm renders only because it claims an API that the cell's version lacks.

use std::collections::HashMap;

use crate::manifest::canonical::canonical;
use crate::manifest::{FieldPath, Reader, Render, Resource};
use crate::model::{Finding, Rule, Severity};
use crate::render::{RenderedGroup, Traces, traced_manifests};
use crate::support::some_of;

const RULES: [Rule; 6] = [
    Rule::Schema,
    Rule::MissingSchema,
    Rule::DeprecatedApi,
    Rule::Admission,
    Rule::DuplicateKey,
    Rule::Policy,
];

/// Makes a note of each such error, for the cells in which a real cluster would not get it.
pub fn excuse(findings: &mut Vec<Finding>, groups: &[RenderedGroup], traces: &Traces, reader: &Reader) {
    let is_candidate =
        |finding: &Finding| finding.severity == Severity::Error && RULES.contains(&finding.rule);
    let mut excused = Vec::new();
    for (group, planned) in
        groups.iter().flat_map(|group| group.cells.selected().map(move |planned| (group, planned)))
    {
        let mut on_a_cluster: HashMap<_, Option<Render>> = HashMap::new();
        for finding in findings
            .iter_mut()
            .filter(|finding| is_candidate(finding) && finding.cells.contains(&planned.cell.id))
        {
            let is_it = |resource: &Resource| {
                resource.label() == finding.resource && resource.template == finding.template
            };
            let mut renders = group.head().into_iter().flat_map(|head| head.each());
            let Some((phase, claimed)) =
                renders.find_map(|(phase, render)| Some((phase, render.all().find(|one| is_it(one))?)))
            else {
                continue;
            };
            let Some(traced) = traces.of(&planned.head.in_phase(phase)) else { continue };
            let wrong = traced.wrongly_claimed_apis();
            let real = on_a_cluster.entry(phase).or_insert_with(|| {
                let trace =
                    (!wrong.is_empty()).then(|| traced.on_a_cluster()).filter(|trace| trace.stop.is_none());
                trace.map(|trace| traced_manifests(&traced, &trace, reader))
            });
            let path = finding
                .path
                .parse()
                .ok()
                .filter(|_| !finding.path.is_empty())
                .unwrap_or(FieldPath::of(["apiVersion"]));
            let has_it_too =
                |real: &Resource| is_it(real) && path.get(&canonical(&real.body)) == path.get(&claimed.body);
            // A random name or value would differ in any case.
            let is_judged = traced.template(&finding.template).is_some()
                && !claimed
                    .varying
                    .iter()
                    .any(|at| at.starts_with(&path) || at.keys() == ["metadata", "name"]);
            if is_judged
                && real.as_ref().is_some_and(|real| !real.resources().any(|resource| has_it_too(resource)))
            {
                finding.cells.retain(|id| *id != planned.cell.id);
                let message = format!(
                    "{}; but only `helm template` renders this, since it claims {}",
                    finding.message,
                    some_of(&wrong, 3)
                );
                excused.push(Finding {
                    severity: Severity::Note,
                    message,
                    cells: vec![planned.cell.id.clone()],
                    ..finding.clone()
                });
            }
        }
    }
    findings
        .retain(|finding| !is_candidate(finding) || !finding.cells.is_empty() || finding.resource.is_empty());
    findings.extend(excused);
}

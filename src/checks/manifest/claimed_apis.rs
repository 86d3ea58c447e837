//! Excuses what helm renders only because it claims an API that the cell's version lacks.

use std::collections::HashMap;
use std::sync::Arc;

use crate::manifest::canonical::canonical;
use crate::manifest::{FieldPath, Reader, Render, Resource};
use crate::model::{Circumstance, Finding, Rule, Severity};
use crate::noise::MaskedResource;
use crate::render::{RenderedGroup, Request, Traced, Traces, traced_manifests};
use crate::support::{Phase, some_of};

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
        |finding: &Finding| finding.own_severity() == Severity::Error && RULES.contains(&finding.rule);
    let mut excused = Vec::new();
    for group in groups {
        for planned in group.cells.selected() {
            let id = &planned.cell.id;
            let mut by_phase = HashMap::new();
            for finding in findings.iter_mut().filter(|one| is_candidate(one) && one.cells.contains(id)) {
                let Some((phase, claimed)) = resource_of(finding, group) else { continue };
                let real = by_phase
                    .entry(phase)
                    .or_insert_with(|| OnACluster::of(&planned.head.in_phase(phase), traces, reader));
                let Some(real) = real.as_ref().filter(|real| real.lacks(finding, claimed)) else { continue };
                finding.cells.retain(|other| other != id);
                let message = format!(
                    "{}; but only `helm template` renders this, since it claims {}",
                    finding.message,
                    some_of(&real.wrongly_claimed, 3)
                );
                let cells = vec![id.clone()];
                excused.push(Finding { message, cells, ..finding.clone().given(Circumstance::Informative) });
            }
        }
    }
    findings
        .retain(|finding| !is_candidate(finding) || !finding.cells.is_empty() || finding.resource.is_empty());
    findings.extend(excused);
}

fn is_about(finding: &Finding, resource: &Resource) -> bool {
    resource.template == finding.template && resource.label() == finding.resource
}

fn resource_of<'a>(finding: &Finding, group: &'a RenderedGroup) -> Option<(Phase, &'a MaskedResource)> {
    let mut renders = group.head()?.each();
    renders.find_map(|(phase, render)| Some((phase, &**render.all().find(|one| is_about(finding, one))?)))
}

/// What the tracer renders without the APIs that helm claims wrongly.
struct OnACluster {
    traced: Arc<Traced>,
    wrongly_claimed: Vec<String>,
    render: Render,
}

impl OnACluster {
    /// `None` if the chart asks about no such API, or does not render without it.
    fn of(request: &Request, traces: &Traces, reader: &Reader) -> Option<Self> {
        let traced = traces.of(request)?;
        let wrongly_claimed = traced.wrongly_claimed_apis();
        if wrongly_claimed.is_empty() {
            return None;
        }
        let trace = Some(traced.on_a_cluster()).filter(|trace| trace.stop.is_none())?;
        let render = traced_manifests(&traced, &trace, reader);
        Some(Self { traced, wrongly_claimed, render })
    }

    /// Whether the field that a finding is about is absent here, or is not as helm rendered it.
    fn lacks(&self, finding: &Finding, claimed: &MaskedResource) -> bool {
        let path = finding.path.parse().ok().filter(|_| !finding.path.is_empty());
        let path = path.unwrap_or(FieldPath::of(["apiVersion"]));
        // A random name or value would differ in any case.
        let is_random =
            claimed.varying.iter().any(|at| at.starts_with(&path) || at.keys() == ["metadata", "name"]);
        let has_it_too = |real: &Resource| {
            is_about(finding, real) && path.get(&canonical(&real.body)) == path.get(&claimed.body)
        };
        self.traced.template(&finding.template).is_some()
            && !is_random
            && !self.render.resources().any(|resource| has_it_too(resource))
    }
}

//! Finds what varies between renders where it must not.

use std::collections::BTreeSet;

use anyhow::Result;

use crate::checks::driver::mark_preexisting;
use crate::checks::results::Results;
use crate::manifest::{FieldPath, Resource};
use crate::model::{Finding, Rule, Severity};
use crate::noise::{MaskedRender, MaskedResource};
use crate::render::RenderedGroup;
use crate::support::Phases;

pub fn check(render: &MaskedRender) -> Vec<Finding> {
    let mut findings = Vec::new();
    for resource in &render.resources {
        for path in varying_scheduling_fields(resource) {
            let message = format!(
                "`{}` differs between renders of the same input, so nothing can be proved about it",
                path.last_key()
            );
            findings.push(Finding::error(Rule::Unstable, message).about(resource).at(path));
        }
        if resource.intermittent {
            let bears_on_pods = resource.is_workload() || !resource.scheduling_fields().is_empty();
            let severity = if bears_on_pods { Severity::Error } else { Severity::Warning };
            let message = "only some renders of the same input have this resource";
            findings.push(Finding::new(Rule::Unstable, severity, message).about(resource));
        }
    }
    findings
}

/// A comparison's renders may be more, or of other values, than those that [`check`] is given.
pub fn in_comparisons(groups: &[RenderedGroup]) -> Result<Results> {
    let mut results = Results::default();
    for group in groups {
        let known: Vec<Finding> =
            group.head().into_iter().flat_map(Phases::each).flat_map(|(_, head)| check(head)).collect();
        for (_, compared) in group.each_compared() {
            let mut findings = check(&compared.head);
            findings.retain(|finding| !known.contains(finding));
            mark_preexisting(&mut findings, || Ok(check(&compared.base)))?;
            results.add(findings, &group.cells.ids());
        }
    }
    Ok(results)
}

fn varying_scheduling_fields(resource: &MaskedResource) -> BTreeSet<FieldPath> {
    if resource.is("PriorityClass") || resource.is("RuntimeClass") {
        let matters = |path: &&FieldPath| !matches!(path.keys()[..], ["metadata" | "description", ..]);
        return resource.varying.iter().filter(matters).cloned().collect();
    }
    if !resource.is_workload() && resource.is_built_in() {
        return BTreeSet::new();
    }
    let fields = |body: &serde_json::Value| -> Vec<FieldPath> {
        Resource::new(body.clone(), "").scheduling_fields().into_iter().map(|(path, _)| path).collect()
    };
    let varies =
        |path: &FieldPath| resource.produced(path).any(|value| value != path.get(&resource.variants[0]));
    resource.variants.iter().flat_map(fields).filter(varies).collect()
}

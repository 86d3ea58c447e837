//! Finds what varies between renders where it must not.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;

use crate::checks::driver::mark_preexisting;
use crate::diff::{Difference, Edit};
use crate::findings::Results;
use crate::manifest::{Bearing, FieldPath, Resource};
use crate::model::{Circumstance, Class, Finding, Rule};
use crate::noise::{MaskedRender, MaskedResource, is_masked};
use crate::render::{RenderedGroup, Traced};
use crate::support::{Pair, Phases};

pub fn check(render: &MaskedRender) -> Vec<Finding> {
    let mut findings = Vec::new();
    for resource in &render.resources {
        for path in varying_scheduling_fields(resource) {
            let message = format!(
                "`{}` differs between renders of the same input, so nothing can be proved about it",
                path.last_key()
            );
            findings.push(Finding::new(Rule::Unstable, message).about(resource).at(path));
        }
        if resource.intermittent {
            let bears_on_pods = resource.is_workload() || !resource.scheduling_fields().is_empty();
            let circumstance = (!bears_on_pods).then_some(Circumstance::Tolerable);
            let message = "only some renders of the same input have this resource";
            findings.push(Finding::new(Rule::Unstable, message).given(circumstance).about(resource));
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
            let traced = group.cells.first().pair.as_ref().and_then(|pair| group.traced(&pair.head));
            for difference in &compared.differences {
                findings.extend(newly_varying(difference, traced.as_deref()));
            }
            let mut in_order = newly_unordered(Pair { base: &compared.base, head: &compared.head });
            // Without the tracer, the baseline's renders may agree by luck.
            in_order.retain(|one| {
                traced.is_some() && findings.iter().all(|known| known.resource != one.resource)
            });
            results.add(findings.into_iter().chain(in_order), &group.cells.ids());
        }
    }
    Ok(results)
}

/// What was the same in every render, or was not there, and now is not.
fn newly_varying(difference: &Difference, traced: Option<&Traced>) -> Vec<Finding> {
    let has_mask = |value: &Option<Value>| value.as_ref().is_some_and(|value| is_masked(&value.to_string()));
    let Some(head) = &difference.head else { return Vec::new() };
    let Edit { path, before, after, .. } = &difference.edit;
    // A hook is made anew each time anyway, and a template that looks its old value up keeps it on a cluster.
    let looks_up = traced
        .and_then(|traced| traced.template(&head.template))
        .is_some_and(|template| !template.log.lookups.is_empty());
    let is_new = !has_mask(before) && has_mask(after);
    if !is_new || head.is_hook() || looks_up || difference.class == Class::Scheduling {
        return Vec::new();
    }
    let paths = if path.0.is_empty() {
        head.varying.iter().filter(|at| is_in_pod(head, at)).collect()
    } else {
        vec![path]
    };
    paths.into_iter().map(|at| varies(head, at)).collect()
}

/// Where only the order newly varies. That is no change, since the baseline's is one of the head's.
pub fn newly_unordered(renders: Pair<&MaskedRender>) -> Vec<Finding> {
    let of_resource = |head: &Arc<MaskedResource>| {
        let base = renders.base.resources.iter().find(|base| base.identity("") == head.identity(""))?;
        let is_new = |at: &&FieldPath| {
            let is_one_of_them = head.produced(at).any(|own| own == at.get(&base.body));
            is_one_of_them
                && base.varying.iter().all(|old| old.keys() != at.keys())
                && head.layout().scheduling_field(at).is_none()
        };
        head.varying.iter().filter(is_new).max_by_key(|at| is_in_pod(head, at)).map(|at| varies(head, at))
    };
    renders
        .head
        .resources
        .iter()
        .filter(|head| !head.varying.is_empty() && !head.is_hook())
        .filter_map(of_resource)
        .collect()
}

fn is_in_pod(resource: &Resource, at: &FieldPath) -> bool {
    resource.pod().is_some_and(|pod| at.starts_with(&pod.path) || at.starts_with(&pod.metadata_path()))
}

fn varies(resource: &Resource, at: &FieldPath) -> Finding {
    let rolls = is_in_pod(resource, at) || resource.pod().is_some_and(|pod| pod.path.starts_with(at));
    let effect = if rolls { "will roll the pods" } else { "will change it" };
    let message = format!(
        "`{}` now differs between renders of the same input, so every upgrade {effect}",
        at.last_key()
    );
    Finding::new(Rule::Unstable, message).given(Circumstance::Tolerable).about(resource).at(at)
}

fn varying_scheduling_fields(resource: &MaskedResource) -> BTreeSet<FieldPath> {
    if resource.variants.is_empty() {
        return BTreeSet::new();
    }
    let layout = resource.layout();
    let is_part = |path: &&FieldPath| {
        layout.scheduling_field(path).is_none() && layout.bearing(path) == Some(Bearing::Placement)
    };
    // A claim or a group may be named by chance, along with the pods that use it.
    let parts = resource
        .varying
        .iter()
        .filter(is_part)
        .filter(|path| !matches!(path.keys()[..], ["metadata", ..]) && !path.is_label_or_annotation());
    let fields = |body: &Value| -> Vec<FieldPath> {
        Resource::new(body.clone(), "").scheduling_fields().into_iter().map(|(path, _)| path).collect()
    };
    let varies =
        |path: &FieldPath| resource.produced(path).any(|value| value != path.get(&resource.variants[0]));
    resource.variants.iter().flat_map(fields).filter(varies).chain(parts.cloned()).collect()
}

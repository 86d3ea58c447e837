//! Finds what the API server takes, and what will not work as it did once a kubelet or a program reads it.

mod arguments;
mod downgrades;
mod invalid;

use std::sync::Arc;

use serde_json::Value;

use crate::diff::Difference;
use crate::findings::Results;
use crate::manifest::{FieldPath, Lenient, Resource, Step};
use crate::render::RenderedGroup;
use crate::support::Pair;
pub use invalid::invalid;

pub fn check(groups: &[RenderedGroup]) -> Results {
    let mut results = Results::default();
    for group in groups {
        let Some(requests) = &group.cells.first().pair else { continue };
        for (_, compared) in group.each_compared() {
            let same_resource =
                |a: &Arc<Difference>, b: &Arc<Difference>| std::ptr::eq(a.resource(), b.resource());
            let (mut findings, mut pairs) = (Vec::new(), Vec::new());
            for Difference { base, head, .. } in
                compared.differences.chunk_by(same_resource).map(|all| &*all[0])
            {
                let Some(head) = head else { continue };
                let base = base.as_ref().map(|base| &*base.source);
                findings.extend(
                    invalid(base, &head.source, &requests.head).into_iter().map(|one| one.about(head)),
                );
                pairs.extend(base.map(|base| (Pair { base, head: &*head.source }, head)));
            }
            for (sides, head) in &pairs {
                findings.extend(arguments::emptied(*sides).into_iter().map(|one| one.about(head)));
            }
            findings.extend(downgrades::find(&pairs, requests));
            results.add(findings, &group.cells.ids());
        }
    }
    results
}

/// Each container of the pods, with a path that names it.
fn containers(resource: &Resource) -> Vec<(FieldPath, &Value)> {
    let mut all = Vec::new();
    for pod in resource.pod_templates() {
        for list in ["initContainers", "containers"] {
            let named = |one: &Value| Step::Item { field: "name".into(), value: one["name"].printed() };
            all.extend(pod.spec[list].items().iter().map(|one| (pod.path.join(list).join(named(one)), one)));
        }
    }
    all
}

/// The head's containers that the baseline has too.
fn kept_containers(sides: Pair<&Resource>) -> impl Iterator<Item = (FieldPath, Pair<&Value>)> {
    let old = containers(sides.base);
    containers(sides.head).into_iter().filter_map(move |(path, head)| {
        let (_, base) = old.iter().find(|(_, base)| base["name"] == head["name"])?;
        Some((path, Pair { base: *base, head }))
    })
}

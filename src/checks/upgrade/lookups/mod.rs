//! Finds what an upgrade does otherwise once `lookup` finds the release: a generated secret that no
//! longer lasts, and a resource that is left out because it exists.
//!
//! `helm template` has no cluster to look in. So the tracer runs each side's upgrade with a `lookup`
//! that finds the baseline's render.

mod secrets;

use std::sync::Arc;

use serde_json::Value;

use crate::checks::installer::Installer;
use crate::checks::lifetime::{is_managed, runs_in};
use crate::checks::stored_data::held_by;
use crate::findings::Results;
use crate::manifest::{FieldPath, Lenient, Reader, Resource};
use crate::model::{Finding, Rule};
use crate::noise::{MaskedRender, MaskedResource, in_base64};
use crate::render::{RenderedGroup, Traced, Varied, traced_manifests};
use crate::support::{Pair, Phase};

pub fn check(groups: &[RenderedGroup], installer: Installer) -> Results {
    let mut results = Results::default();
    if installer.helm.is_none() {
        return results;
    }
    for group in groups {
        let Some((compared, pair)) = group.compared().zip(group.cells.first().pair.as_ref()) else {
            continue;
        };
        if let Some((base, head)) = group.traced(&pair.base).zip(group.traced(&pair.head)) {
            let renders = Pair { base: &compared.install.base, head: &compared.install.head };
            results.add(between(renders, Pair { base: &base, head: &head }, installer), &group.cells.ids());
        }
    }
    results
}

/// The renders and the traces are those of an install.
pub fn between(renders: Pair<&MaskedRender>, traced: Pair<&Traced>, installer: Installer) -> Vec<Finding> {
    let namespace = installer.namespace;
    let any = |render: &MaskedRender, traced| render.resources.iter().any(|one| may_matter(traced, one));
    if traced.base.request.input.digest == traced.head.request.input.digest
        || !any(renders.base, traced.base) && !any(renders.head, traced.head)
    {
        return Vec::new();
    }
    let cluster = Vec::from_iter(renders.base.all().map(|one| as_stored(&one.source, namespace)));
    let mut findings = Vec::new();
    for Pair { base, head } in &installer.differ.counterparts(renders).all {
        if (may_matter(traced.base, base) || may_matter(traced.head, head))
            && head.name() == head.source.name()
        {
            findings.extend(judge(Pair { base, head }, traced, &cluster, namespace));
        }
    }
    findings
}

fn looks_up(traced: &Traced, resource: &MaskedResource) -> bool {
    traced.template(&resource.template).is_some_and(|own| !own.log.lookups.is_empty())
}

fn may_matter(traced: &Traced, resource: &MaskedResource) -> bool {
    looks_up(traced, resource) || resource.is("Secret") && !resource.varying.is_empty()
}

/// `cluster` is what `lookup` finds.
fn judge(
    resources: Pair<&MaskedResource>,
    traced: Pair<&Traced>,
    cluster: &[Value],
    namespace: &str,
) -> Option<Finding> {
    let Pair { base, head } = resources;
    let applied = |seed| {
        Some(Pair {
            base: upgraded(traced.base, base, cluster, seed)?,
            head: upgraded(traced.head, head, cluster, seed)?,
        })
    };
    let first = applied(1)?;
    let is_deleted_if_left_out = is_managed(base) && is_managed(head) && !base.is_kept;
    if first.base.is_some() && first.head.is_none() && looks_up(traced.head, head) && is_deleted_if_left_out {
        return Some(left_out(head));
    }
    if !base.is("Secret") {
        return None;
    }
    // Another seed shows which keys are generated anew.
    secrets::rotated(resources, [first, applied(2)?], traced, namespace)
}

/// The object as the server gives it back.
fn as_stored(resource: &Resource, namespace: &str) -> Value {
    let mut body = resource.body.clone();
    FieldPath::of(["metadata", "namespace"]).insert(&mut body, resource.namespace(namespace).into());
    if resource.is("Secret") {
        let mut data = resource.body["data"].as_object().cloned().unwrap_or_default();
        for (key, text) in resource.body["stringData"].entries() {
            data.insert(key.clone(), in_base64(&text.printed()).into());
        }
        body["data"] = data.into();
        body["stringData"].take();
    }
    body
}

/// The resource as an upgrade applies it, if it does. The outer `None` is for an upgrade that does not render.
fn upgraded(
    traced: &Traced,
    resource: &Resource,
    cluster: &[Value],
    seed: u32,
) -> Option<Option<Arc<Resource>>> {
    let own = traced.template(&resource.template)?.file;
    let (request, only) = (Some(traced.request.as_upgrade()), |file| file == own);
    let trace =
        traced.varied(Varied { request, only: Some(&only), cluster, seed, ..Varied::default() }).trace;
    let render = traced_manifests(traced, &trace, &Reader::default());
    let is_applied = |one: &&Arc<Resource>| {
        one.label() == resource.label() && (!one.is_hook() || runs_in(one, Phase::Upgrade))
    };
    (trace.stop.is_none() && render.problems().next().is_none())
        .then(|| render.resources().find(is_applied).cloned())
}

fn left_out(resource: &Resource) -> Finding {
    let lead = "once `lookup` finds the release it is not rendered, so the upgrade deletes it";
    let remedy = "render it always, from what `lookup` finds";
    let finding = match held_by(resource) {
        Some(contents) => Finding::new(Rule::DataLoss, format!("{lead} with {contents}; {remedy}")),
        None if resource.is("Secret") => {
            Finding::new(Rule::RotatedSecret, format!("{lead}, and the next makes it anew; {remedy}"))
        }
        None => Finding::new(Rule::NotApplied, format!("{lead}; {remedy}")),
    };
    finding.about(resource)
}

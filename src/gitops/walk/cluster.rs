//! Walks from some objects to everything that they deploy, short of rendering a chart.

use std::collections::HashSet;
use std::sync::Arc;

use rayon::prelude::*;

use super::across;
use crate::config::Files;
use crate::gitops::argo::{self, application_set, projects};
use crate::gitops::deployment::{ChartPlace, Deployment, What};
use crate::gitops::flux::known::Known;
use crate::gitops::flux::{helm_release, kustomization, resource_set};
use crate::gitops::object::{Kind, Object};
use crate::gitops::side::Side;
use crate::manifest::Lenient;
use crate::sources::{Bundle, Controller, Delivery};
use crate::support::limits;

/// In a ConfigMap, a Secret or a generator of one. The last matches both `Secret` and `secretGenerator`.
const SIGNS_OF_DATA: [&str; 3] = ["ConfigMap", "configMap", "ecret"];

/// `is_whole` says that the objects are a root, from which all of the cluster can be reached.
pub fn walk(side: &Side, start: Vec<Object>, is_whole: bool) -> Vec<Arc<Deployment>> {
    let mut known = Known::new(side, is_whole);
    let mut seen = HashSet::new();
    let mut unread = start;
    let mut waiting = Vec::new();
    let mut releases = Vec::new();
    let mut found = Vec::new();
    loop {
        for object in &unread {
            let is_new = |_: &Kind| {
                let (id, origin) = (object.id(), &object.origin);
                // A root deploys itself.
                !origin.above.iter().any(|above| above.is_like(&id))
                    && seen.insert((id, origin.destination.clone(), object.spec().to_string()))
            };
            match Kind::of(&object.resource).filter(is_new) {
                Some(Kind::HelmRelease) => releases.push(object.clone()),
                Some(kind) => waiting.push((kind, object.clone())),
                None => {}
            }
        }
        known.add(std::mem::take(&mut unread));
        if waiting.is_empty() || seen.len() > limits::RELEASES {
            break;
        }
        // As in the cluster, a Kustomization waits for its variables, which another may bring.
        let is_ready = |(_, one): &mut (Kind, Object)| {
            let references = one.spec()["postBuild"]["substituteFrom"].items();
            references.iter().all(|reference| known.in_cluster(reference, one).is_some())
        };
        let mut ready = Vec::from_iter(waiting.extract_if(.., is_ready));
        if ready.is_empty() {
            ready = std::mem::take(&mut waiting);
            let own: Vec<_> = ready.par_iter().flat_map(|(_, one)| data_of(one, &known)).collect();
            known.add(own);
        }
        let expanded: Vec<_> = ready.par_iter().map(|(kind, one)| expand(*kind, one, &known)).collect();
        for (deployments, objects) in expanded {
            found.extend(deployments);
            unread.extend(objects);
        }
    }
    if let Some((_, one)) = waiting.first() {
        let problem = format!("there are more than the limit of {} releases", limits::RELEASES);
        found.push(Deployment { problem: Some(problem), ..Deployment::of(one, Delivery::default()) });
    }
    found.par_extend(releases.par_iter().map(|one| helm_release::deployment(one, &known)));
    let bundle = |one: &Deployment| match (&one.what, one.chart().and_then(|chart| chart.place.as_ref())) {
        _ if !one.destination.is_empty() => None,
        (What::Manifests(bundle, _), _) => Some(Arc::clone(bundle)),
        (_, Some(ChartPlace::Folder(tree, folder))) if !one.delivery.skips_crds => {
            Bundle::of_manifests(tree, &tree.glob(folder, "crds/**/*.{yaml,yml}").ok()?).ok().map(Arc::new)
        }
        _ => None,
    };
    let beside: Arc<[_]> = found.iter().filter_map(bundle).collect();
    for one in found.iter_mut().filter(|one| one.destination.is_empty()) {
        one.beside = Arc::clone(&beside);
    }
    across::note_requirements(&mut found, &known);
    found.into_iter().map(Arc::new).collect()
}

/// A Kustomization may bring its own variables.
fn data_of(object: &Object, known: &Known) -> Vec<Object> {
    let mut deployment = kustomization::deployment(object, known);
    if let What::Manifests(_, variables) = &mut deployment.what {
        *variables = None;
    }
    let mut objects = below(&mut deployment, known.side);
    objects.retain(|one| one.resource.is("ConfigMap") || one.resource.is("Secret"));
    objects
}

fn expand(kind: Kind, object: &Object, known: &Known) -> (Vec<Deployment>, Vec<Object>) {
    let mut deployments = match kind {
        Kind::Application => {
            let mut all = argo::application(object, known.side);
            projects::check(object, known, &mut all);
            all
        }
        Kind::ResourceSet => {
            let (deployment, objects) = resource_set::deployment(object, known.side);
            return (vec![deployment], objects);
        }
        Kind::ApplicationSet => {
            let (made, problem) = application_set::applications(object, known.side);
            let unmade = |problem: anyhow::Error| Deployment {
                problem: Some(format!("{problem:#}")),
                opaque: application_set::inputs(object, known.side),
                ..Deployment::of(object, Delivery { by: Controller::ArgoCd, ..Delivery::default() })
            };
            return (Vec::from_iter(problem.map(unmade)), made);
        }
        _ => vec![kustomization::deployment(object, known)],
    };
    let objects = deployments.iter_mut().flat_map(|one| below(one, known.side)).collect();
    (deployments, objects)
}

/// The objects that a folder holds, if any of them can matter to a release.
pub fn below(deployment: &mut Deployment, side: &Side) -> Vec<Object> {
    let Some(bundle) = deployment.bundle() else { return Vec::new() };
    let is_local = bundle.remote.is_empty() && bundle.charts.is_empty();
    let may_hold_data = deployment.delivery.by == Controller::Flux
        && is_local
        && SIGNS_OF_DATA.iter().any(|word| bundle.mentions(word));
    if !may_hold_data && !Kind::SIGNS.iter().any(|sign| bundle.mentions(sign)) {
        return Vec::new();
    }
    let mut origin = deployment.origin_below();
    let built = deployment.build(side.loader, &mut origin.unknown);
    deployment.is_unfollowed = built.is_err();
    built.map(|renders| Object::all_in(&renders[0], origin)).unwrap_or_default()
}

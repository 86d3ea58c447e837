//! What the deployments of one cluster ask of each other.

use std::collections::{HashMap, HashSet};

use crate::gitops::deployment::Deployment;
use crate::gitops::flux::known::Known;
use crate::gitops::object::Id;
use crate::gitops::requirement::Certainty;
use crate::manifest::Lenient;
use crate::model::Rule;
use crate::sources::Controller;

pub fn note_requirements(all: &mut [Deployment], known: &Known) {
    note_dependencies(all, known);
    note_second_owners(all);
}

fn dependencies(deployment: &Deployment) -> Vec<Id> {
    let listed = deployment.definition.iter().flat_map(|own| own.body["spec"]["dependsOn"].items());
    let Id { kind, namespace, .. } = &deployment.id;
    let id = |entry: &serde_json::Value| Id {
        kind: entry["kind"].as_str().unwrap_or(kind).to_owned(),
        namespace: entry["namespace"].as_str().unwrap_or(namespace).to_owned(),
        name: entry["name"].printed(),
        part: String::new(),
    };
    listed.map(id).collect()
}

fn note_dependencies(all: &mut [Deployment], known: &Known) {
    let sees_all =
        known.is_whole && all.iter().all(|one| one.problem.is_none() && !one.is_unfollowed || one.is_chart());
    let certainty = match (sees_all, known.is_whole) {
        (true, _) => Certainty::Sure,
        (false, true) => Certainty::Likely,
        (false, false) => Certainty::Unknown,
    };
    let mut by_name: HashMap<String, Vec<(Id, Vec<Id>)>> = HashMap::new();
    for one in all.iter() {
        by_name.entry(one.id.name.clone()).or_default().push((one.id.clone(), dependencies(one)));
    }
    let waits =
        |one: &&Deployment| one.definition.as_ref().is_some_and(|own| own.body["spec"]["wait"] == true);
    let waiting = HashSet::<_>::from_iter(all.iter().filter(waits).map(|one| one.id.clone()));
    let of = |id: &Id| {
        by_name
            .get(&id.name)
            .and_then(|all| all.iter().find(|(own, _)| own.is_like(id)))
            .map(|(_, next)| next)
    };
    for one in all {
        for wanted in dependencies(one) {
            let reference = serde_json::json!({"kind": wanted.kind, "name": wanted.name});
            let is_met = of(&wanted).is_some()
                || wanted.kind != one.id.kind
                || !known.is_whole && known.side.index.named(&reference).next().is_some();
            let message = format!("it depends on {wanted}, which is not there, so Flux never reconciles it");
            one.needs(is_met, certainty, message);
            if one
                .origin
                .above
                .last()
                .is_some_and(|parent| parent.is_like(&wanted) && waiting.contains(parent))
            {
                one.refuse(
                    Rule::BrokenReference,
                    format!("it depends on {wanted}, which waits for it, so Flux never reconciles it"),
                );
            }
        }
        let (mut left, mut seen) = (dependencies(one), HashSet::new());
        while let Some(next) = left.pop() {
            if next.is_like(&one.id) {
                one.refuse(
                    Rule::BrokenReference,
                    "its `dependsOn` leads back to itself, so Flux never reconciles it".into(),
                );
                break;
            }
            left.extend(of(&next).filter(|_| seen.insert(next.clone())).into_iter().flatten().cloned());
        }
    }
}

/// Two HelmReleases for one helm release.
fn note_second_owners(all: &mut [Deployment]) {
    let claim = |one: &Deployment| {
        let storage = &one.chart().filter(|_| one.delivery.by == Controller::FluxHelm)?.storage_namespace;
        let text = format!("the helm release {} in {storage}", one.release);
        (!storage.is_empty() && one.destination.is_empty() && !one.origin.unknown.shows_in(&text))
            .then_some(text)
    };
    let mut owners: HashMap<String, Vec<Id>> = HashMap::new();
    for (what, one) in all.iter().filter_map(|one| Some((claim(one)?, one))) {
        owners.entry(what).or_default().push(one.id.clone());
    }
    for (what, one) in all.iter_mut().filter_map(|one| Some((claim(one)?, one))) {
        if let Some(other) = owners[&what].iter().filter(|other| **other != one.id).min() {
            one.refuse(
                Rule::Ownership,
                format!("{other} has {what} too, so the two will undo each other's work; leave it to one"),
            );
        }
    }
}

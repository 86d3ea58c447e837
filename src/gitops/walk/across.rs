//! What the deployments of one cluster ask of each other.

use std::collections::{HashMap, HashSet};

use regex::regex;

use crate::gitops::deployment::{Deployment, Lack, Requirement};
use crate::gitops::flux::known::Known;
use crate::gitops::object::{Id, Object};
use crate::manifest::{Lenient, each_node};
use crate::sources::Controller;

pub fn note_requirements(all: &mut [Deployment], known: &Known) {
    note_dependencies(all, known);
    note_second_owners(all, known);
    let provided: HashSet<&str> = known.objects().iter().flat_map(names_provided).collect();
    all.iter_mut()
        .filter(|one| one.delivery.by == Controller::FluxHelm)
        .for_each(|one| note_named_objects(one, &provided));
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
    let mut by_name: HashMap<String, Vec<(Id, Vec<Id>)>> = HashMap::new();
    for one in all.iter() {
        by_name.entry(one.id.name.clone()).or_default().push((one.id.clone(), dependencies(one)));
    }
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
            one.requirements.push(Requirement { lack: Lack::Reference, message, is_met, is_sure: sees_all });
        }
        let (mut left, mut seen) = (dependencies(one), HashSet::new());
        while let Some(next) = left.pop() {
            if next.is_like(&one.id) {
                one.lacks("its `dependsOn` leads back to itself, so Flux never reconciles it".into());
                break;
            }
            left.extend(of(&next).filter(|_| seen.insert(next.clone())).into_iter().flatten().cloned());
        }
    }
}

/// Two HelmReleases for one helm release, or two folders that have one object and disagree about it.
fn note_second_owners(all: &mut [Deployment], known: &Known) {
    let mut claims: HashMap<String, Vec<Id>> = HashMap::new();
    for one in all.iter().filter(|one| one.delivery.by == Controller::FluxHelm) {
        let storage = one.chart().map_or("", |chart| &chart.storage_namespace);
        if !storage.is_empty()
            && one.destination.is_empty()
            && !one.origin.unknown.shows_in(&format!("{} {storage}", one.release))
        {
            claims
                .entry(format!("the helm release {} in {storage}", one.release))
                .or_default()
                .push(one.id.clone());
        }
    }
    let mut versions: HashMap<(Id, &str), Vec<&Object>> = HashMap::new();
    for object in known.objects().iter().filter(|one| {
        !one.namespace().is_empty() && !one.resource.is_cluster_scoped() && one.origin.destination.is_empty()
    }) {
        versions.entry((object.id(), object.resource.group())).or_default().push(object);
    }
    for ((id, _), objects) in versions {
        let owned =
            Vec::from_iter(objects.into_iter().filter_map(|one| Some((one.origin.above.last()?, one))));
        let is_disputed =
            owned.iter().any(|(owner, one)| *owner != owned[0].0 && one.spec() != owned[0].1.spec());
        claims.extend(
            is_disputed.then(|| (id.to_string(), owned.iter().map(|(owner, _)| (*owner).clone()).collect())),
        );
    }
    for one in all {
        let mut own = Vec::from_iter(claims.iter().filter_map(|(what, owners)| {
            let other =
                owners.iter().filter(|other| **other != one.id).min().filter(|_| owners.contains(&one.id))?;
            Some(format!("{other} has {what} too, so the two will undo each other's work; leave it to one"))
        }));
        own.sort();
        one.requirements.extend(own.into_iter().map(|message| Requirement {
            lack: Lack::SoleOwner,
            message,
            is_met: false,
            is_sure: true,
        }));
    }
}

/// The names of the Secrets, ConfigMaps and claims that an object is, or has an operator make.
fn names_provided(object: &Object) -> Vec<&str> {
    let (resource, spec) = (&object.resource, object.spec());
    let is_one = resource.is("ConfigMap")
        || resource.is("PersistentVolumeClaim")
        || resource.kind().ends_with("Secret");
    let made = [&spec["target"]["name"], &spec["secretName"]].into_iter().filter_map(|name| name.as_str());
    made.chain(is_one.then(|| resource.name())).collect()
}

/// Those that a release's values name.
fn note_named_objects(deployment: &mut Deployment, provided: &HashSet<&str>) {
    let Some(definition) = deployment.definition.clone() else { return };
    let mut names = Vec::new();
    each_node(&definition.body["spec"]["values"], |path, value| {
        let is_reference = || {
            regex!("(?i)(secret|configmap|claim)(keyref|ref)?\\.?(name)?$").is_match(&path.keys().join("."))
        };
        names.extend(value.as_str().filter(|name| {
            !name.is_empty()
                && !names.contains(name)
                && regex!("^[a-z0-9.-]+$").is_match(name)
                && is_reference()
        }));
    });
    deployment.requirements.extend(names.into_iter().map(|name| Requirement {
        lack: Lack::Object(name.to_owned()),
        message: format!(
            "its values name {name}, which the cluster no longer gets, so its pods will not start"
        ),
        is_met: provided.contains(name),
        is_sure: false,
    }));
}

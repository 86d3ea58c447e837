//! What a HelmRelease and a Flux Kustomization have in common: their sources, clusters and patches.

pub mod artifacts;
pub mod helm_release;
mod ignores;
pub mod known;
pub mod kustomization;
pub mod resource_set;

use anyhow::Result;
use serde_json::{Value, json};

use super::deployment::Deployment;
use super::git_source::{GitSource, Revision};
use super::mentioned;
use super::object::Object;
use super::requirement::Certainty;
use super::side::Side;
use crate::manifest::Lenient;
use crate::sources::Delivery;
use known::Known;

pub fn deployment(object: &Object, delivery: Delivery, cleans_up: bool) -> Deployment {
    let mut deployment = Deployment::of(object, delivery);
    deployment.cleans_up = cleans_up;
    let login = &object.spec()["kubeConfig"];
    if let Some(name) = login["secretRef"]["name"].as_str().or(login["configMapRef"]["name"].as_str()) {
        deployment.destination = name.to_owned();
    }
    deployment
}

/// For an entry of `valuesFrom` or `substituteFrom`.
pub fn needs_data(deployment: &mut Deployment, reference: &Value, known: &Known, is_met: bool) {
    let message = format!(
        "it needs {}/{}, which is not there, so Flux stops reconciling it",
        reference["kind"].text(),
        reference["name"].text()
    );
    // Secrets are often kept out of git.
    let certainty = if reference["kind"] == "ConfigMap" && known.is_whole {
        Certainty::Likely
    } else {
        Certainty::Unknown
    };
    deployment.needs(is_met || reference["optional"] == true, certainty, message);
}

/// The files of a source. An OCIRepository or a Bucket may be a copy of this repository.
pub fn files<'a>(
    reference: &Value,
    source: Option<&Object>,
    path: &str,
    known: &Known<'a>,
    deployment: &mut Deployment,
) -> Result<Side<'a>> {
    let message = format!(
        "its source {}/{} is not there, so Flux stops reconciling it",
        reference["kind"].text(),
        reference["name"].text()
    );
    deployment.needs(source.is_some(), Certainty::Unknown, message);
    let source = git_source(reference, source);
    deployment.branch = source.branch();
    // The address may be this repository's under a name that no remote has.
    let unseen = || [source.address(), mentioned::digest(mentioned::at(known.side, &known.side.root, path))];
    let files = known.side.of_source(&source, path).inspect_err(|_| deployment.opaque.extend(unseen()))?;
    deployment.branch = files.unseen_branch(&source, known.side);
    Ok(files)
}

pub fn git_source(reference: &Value, source: Option<&Object>) -> GitSource {
    let spec = source.map_or(&Value::Null, Object::spec);
    let named = |key: &&str| spec["ref"].get(key).map(Lenient::printed);
    let revision = match ["commit", "name", "semver", "tag", "digest"].iter().find_map(named) {
        Some(name) if name == "latest" => Revision::Branch(String::new()),
        Some(name) => name
            .strip_prefix("refs/heads/")
            .map_or(Revision::Fixed(name.clone()), |branch| Revision::Branch(branch.into())),
        None => Revision::Branch(spec["ref"]["branch"].printed()),
    };
    GitSource { url: spec["url"].printed(), revision, is_bootstrap: reference["name"] == "flux-system" }
}

/// The patches and images of a Kustomization or a post-renderer, as a `kustomization.yaml` has them.
pub fn overlay_fields(spec: &Value) -> Value {
    let merges =
        spec["patchesStrategicMerge"].items().iter().map(|patch| json!({"patch": patch.to_string()}));
    let operations = spec["patchesJson6902"]
        .items()
        .iter()
        .map(|one| json!({"patch": one["patch"].to_string(), "target": one["target"]}));
    // A `path` would have kustomize read a file or an address, and Flux has none.
    let own =
        spec["patches"].items().iter().map(|one| json!({"patch": one["patch"], "target": one["target"]}));
    let patches = Vec::from_iter(own.chain(merges).chain(operations));
    let lists = [("patches", patches), ("images", spec["images"].items().to_vec())];
    lists.into_iter().filter(|(_, list)| !list.is_empty()).collect()
}

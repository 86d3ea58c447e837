//! What a Flux Kustomization deploys.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Result, ensure};
use serde_json::Value;

use super::known::{Known, entries};
use crate::gitops::deployment::{Deployment, What};
use crate::gitops::flux;
use crate::gitops::object::{Object, looks_like_manifests};
use crate::gitops::side::Side;
use crate::gitops::unknown::is_encrypted;
use crate::gitops::variables::Variables;
use crate::manifest::{Lenient, is_set};
use crate::sources::{Bundle, Controller, Delivery, MARKERS, Overlay, Tree, marker_in};
use crate::support::{has_extension, shown};

pub fn deployment(object: &Object, known: &Known) -> Deployment {
    let spec = object.spec();
    let delivery = Delivery {
        by: Controller::Flux,
        prunes: spec["prune"] == true,
        recreates: spec["force"] == true,
        ..Delivery::default()
    };
    let cleans_up = match spec["deletionPolicy"].text() {
        "" | "MirrorPrune" => delivery.prunes,
        policy => policy != "Orphan",
    };
    let mut deployment = Deployment {
        namespace: spec["targetNamespace"].printed(),
        ..flux::deployment(object, delivery, cleans_up && spec["suspend"] != true)
    };
    let variables = variables(object, known, &mut deployment);
    let mut fields = flux::overlay_fields(spec);
    for (own, theirs) in
        [("targetNamespace", "namespace"), ("namePrefix", "namePrefix"), ("nameSuffix", "nameSuffix")]
    {
        if is_set(&spec[own]) {
            fields[theirs] = spec[own].clone();
        }
    }
    let path = spec["path"].text();
    let source = known.source(&spec["sourceRef"], object);
    let bundle = flux::own_files(&spec["sourceRef"], source, path, known, &mut deployment)
        .and_then(|tree| gather(spec, known.side, &tree, &mut fields, variables.is_some()));
    match deployment.attempt(bundle) {
        Some(bundle) => deployment.what = What::Manifests(Arc::new(bundle), variables),
        None => deployment.opaque.push(format!("{fields} {variables:?} {}", spec["components"])),
    }
    deployment
}

/// The files that Flux builds. `fields` are what it adds to the folder's kustomization.
fn gather(spec: &Value, side: &Side, tree: &Tree, fields: &mut Value, has_variables: bool) -> Result<Bundle> {
    let folder = side.path(&side.root, spec["path"].text())?;
    ensure!(tree.locate(&folder)?.is_dir(), "the folder {} does not exist", shown(&folder));
    let mut components = spec["components"].items().to_vec();
    if spec["ignoreMissingComponents"] == true {
        components.retain(|one| side.path(&folder, one.text()).is_ok_and(|path| tree.has(&path)));
    }
    if !components.is_empty() {
        fields["components"] = components.into();
    }
    if marker_in(tree, &folder)?.is_none() {
        let resources = resources_below(tree, &folder)?;
        let are_files = resources.iter().all(|name| has_extension(Path::new(name), &["yaml", "yml"]));
        if resources.is_empty() || are_files && !has_variables && !is_set(fields) {
            let paths = Vec::from_iter(resources.iter().map(|name| folder.join(name)));
            return Bundle::of_manifests(tree, &paths);
        }
        fields["resources"] = resources.into();
    }
    Bundle::of_kustomization(tree, &folder, &Overlay { fields: fields.clone(), reaches_up: true })
}

/// What Flux lists for a folder that has no kustomization: the folders below that have one, and the other manifests.
fn resources_below(tree: &Tree, folder: &Path) -> Result<Vec<String>> {
    let is_visible = |name: &str, _| !name.rsplit('/').next().is_some_and(|last| last.starts_with('.'));
    let files = tree.walk(folder, usize::MAX, &is_visible)?.files;
    let folders_with = |markers: &[&str]| -> HashSet<&str> {
        let split = files.iter().filter_map(|(name, _)| name.rsplit_once('/'));
        split.filter(|(_, last)| markers.contains(last)).map(|(above, _)| above).collect()
    };
    let (kustomizations, charts) = (folders_with(&MARKERS), folders_with(&["Chart.yaml"]));
    let mut resources = Vec::new();
    for (name, _) in &files {
        let outermost = |folders: &HashSet<&str>| {
            name.match_indices('/').map(|(at, _)| &name[..at]).find(|above| folders.contains(above))
        };
        if let Some(above) = outermost(&kustomizations) {
            resources.push(above.to_owned());
        } else if has_extension(Path::new(name), &["yaml", "yml"]) && outermost(&charts).is_none() {
            // Other files would stop Flux, so `.sourceignore` must have them.
            let text = tree.read(&folder.join(name))?.unwrap_or_default();
            if looks_like_manifests(name, &text) {
                resources.push(name.clone());
            }
        }
    }
    resources.dedup();
    Ok(resources)
}

/// `None` if Flux substitutes nothing.
fn variables(object: &Object, known: &Known, deployment: &mut Deployment) -> Option<Variables> {
    let settings = &object.spec()["postBuild"];
    let mut variables = Variables::default();
    for reference in settings["substituteFrom"].items() {
        let Some(holder) = known.data(reference, object) else {
            variables.is_open = true;
            continue;
        };
        deployment.origin.inputs.extend(holder.origin.inputs.first().cloned());
        for (name, text) in entries(&holder) {
            deployment.origin.secrets.extend(holder.resource.is("Secret").then(|| text.clone()));
            let value = Some(text.replace('\n', "")).filter(|text| !is_encrypted(text));
            variables.values.insert(name.clone(), value);
        }
    }
    for (name, value) in known.side.variables {
        if variables.values.get(name).map_or(variables.is_open, Option::is_none) {
            variables.values.insert(name.clone(), Some(value.clone()));
        }
    }
    for (name, value) in settings["substitute"].entries() {
        variables.values.insert(name.clone(), Some(value.printed().replace('\n', "")));
    }
    Some(variables).filter(|variables| variables.is_open || !variables.values.is_empty())
}

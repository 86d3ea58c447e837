//! What a Flux Kustomization deploys.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use regex::regex;
use serde_json::{Value, json};

use super::artifacts;
use super::ignores::Ignores;
use super::known::{Known, entries};
use crate::gitops::deployment::{Deployment, What};
use crate::gitops::flux;
use crate::gitops::object::{Object, looks_like_manifests};
use crate::gitops::side::Side;
use crate::gitops::unknown::is_encrypted;
use crate::gitops::variables::Variables;
use crate::manifest::{Lenient, is_set, values, yaml};
use crate::model::Rule;
use crate::sources::{Bundle, Controller, Delivery, MARKERS, Overlay, Tree, marker_in};
use crate::support::{has_extension, shown};

pub fn deployment(object: &Object, known: &Known) -> Deployment {
    let spec = object.spec();
    let delivery = Delivery {
        by: Controller::Flux,
        prunes: spec["prune"] == true,
        recreates: spec["force"] == true,
        applies_on_server: true,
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
    let mut encrypted = Vec::new();
    let variables = variables(object, known, &mut deployment, &mut encrypted);
    let mut fields = flux::overlay_fields(spec);
    for (own, theirs) in
        [("targetNamespace", "namespace"), ("namePrefix", "namePrefix"), ("nameSuffix", "nameSuffix")]
    {
        if is_set(&spec[own]) {
            fields[theirs] = spec[own].clone();
        }
    }
    if is_set(&spec["commonMetadata"]) {
        // Unlike kustomize's own labels, these stay out of pod templates.
        let mut metadata = spec["commonMetadata"].clone();
        values::overlay(&mut metadata, &json!({"name": "any"}));
        let patch = json!({"apiVersion": "v1", "kind": "Any", "metadata": metadata});
        let patches = fields["patches"]
            .items()
            .iter()
            .cloned()
            .chain([json!({"patch": patch.to_string(), "target": {"name": ".*"}})]);
        fields["patches"] = patches.collect();
    }
    for image in fields.get_mut("images").and_then(Value::as_array_mut).into_iter().flatten() {
        // A tag and a digest are replaced together.
        if image.is_object() && (is_set(&image["newTag"]) || is_set(&image["digest"])) {
            (image["newTag"], image["digest"]) = (image["newTag"].take(), image["digest"].take());
        }
    }
    let bundle = bundle(object, known, &mut deployment, &mut fields, variables.is_some());
    match deployment.attempt(bundle) {
        Some(bundle) => {
            let used = encrypted.into_iter().filter(|(name, _)| bundle.mentions(&format!("${{{name}")));
            deployment.opaque.extend(used.map(|(_, text)| text));
            deployment.what = What::Manifests(Arc::new(bundle), variables)
        }
        None => deployment.opaque.push(format!("{fields} {variables:?} {}", spec["components"])),
    }
    deployment
}

/// The files that Flux builds. `fields` are what it adds to the folder's kustomization.
fn bundle(
    object: &Object,
    known: &Known,
    deployment: &mut Deployment,
    fields: &mut Value,
    has_variables: bool,
) -> Result<Bundle> {
    let spec = object.spec();
    let (mut reference, mut holder, mut path, mut fence) =
        (&spec["sourceRef"], object, spec["path"].printed(), None);
    if reference["kind"] == "ExternalArtifact" {
        let original = artifacts::original(reference, &path, known)?;
        deployment.origin.inputs.extend(original.generator.origin.inputs.first().cloned());
        (reference, holder, path, fence) =
            (original.source, original.generator, original.path, original.fence);
    }
    let source = known.source(reference, holder);
    let side = &flux::files(reference, source, &path, known, deployment)?;
    let folder = side.at(&path)?;
    let ignores = Ignores::of(side, source)?;
    let (bundle, strays) = gather(spec, side, &folder, &ignores, fields, has_variables)?;
    if let Some(file) = bundle
        .files
        .keys()
        .chain([&folder.join("any.yaml")])
        .find(|file| ignores.has(file) && (bundle.files.is_empty() || bundle.files.contains_key(*file)))
    {
        let lost = if bundle.files.is_empty() { &folder } else { file };
        deployment.refuse(
            Rule::BrokenReference,
            format!("its source is told to ignore {}, so Flux cannot build it", shown(lost)),
        );
    }
    for stray in strays {
        deployment.refuse(Rule::Admission, format!("{} is no manifest, and Flux takes every YAML file in a folder without a kustomization; list it in `.sourceignore`", shown(&stray)));
    }
    if let Some(fence) = fence.map(|fence| side.at(&fence)).transpose()? {
        ensure!(
            bundle.files.keys().all(|file| file.starts_with(&fence)),
            "it takes files from several parts of a generated artifact"
        );
    }
    Ok(bundle)
}

/// The bundle, and the YAML files that Flux would take for manifests although they are none.
fn gather(
    spec: &Value,
    side: &Side,
    folder: &Path,
    ignores: &Ignores,
    fields: &mut Value,
    has_variables: bool,
) -> Result<(Bundle, Vec<PathBuf>)> {
    let tree = &side.tree;
    ensure!(tree.locate(folder)?.is_dir(), "the folder {} does not exist", shown(folder));
    let mut components = spec["components"].items().to_vec();
    if spec["ignoreMissingComponents"] == true {
        components.retain(|one| side.has(folder, one.text()));
    }
    if !components.is_empty() {
        fields["components"] = components.into();
    }
    let mut strays = Vec::new();
    if let Some(marker) = marker_in(tree, folder)? {
        // Kustomize refuses one that is empty, so Flux adds a field.
        let lists_nothing = |own: Value| {
            own.entries().all(|(key, value)| key == "apiVersion" || key == "kind" || !is_set(value))
        };
        if tree.yaml(&marker).is_ok_and(lists_nothing) {
            fields["sortOptions"] = Value::from_iter([("order", "fifo")]);
        }
    } else {
        let resources = resources_below(tree, folder, ignores, &mut strays)?;
        let are_files = resources.iter().all(|name| has_extension(Path::new(name), &["yaml", "yml"]));
        if resources.is_empty() || are_files && !has_variables && !is_set(fields) {
            let paths = Vec::from_iter(resources.iter().map(|name| folder.join(name)));
            return Ok((Bundle::of_manifests(tree, &paths)?, strays));
        }
        fields["resources"] = resources.into();
    }
    Ok((
        Bundle::of_kustomization(tree, folder, &Overlay { fields: fields.clone(), reaches_up: true })?,
        strays,
    ))
}

/// What Flux lists for a folder that has no kustomization: the folders below that have one, and the other manifests.
fn resources_below(
    tree: &Tree,
    folder: &Path,
    ignores: &Ignores,
    strays: &mut Vec<PathBuf>,
) -> Result<Vec<String>> {
    let mut files = tree.walk(folder, usize::MAX, &|_, _| true)?.files;
    files.retain(|(name, _)| !ignores.has(&folder.join(name)));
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
        } else if has_extension(Path::new(name), &["yaml", "yml"])
            && (outermost(&charts).is_none() || name.ends_with("Chart.yaml"))
        {
            let text = tree.read(&folder.join(name))?.unwrap_or_default();
            if looks_like_manifests(name, &text) {
                resources.push(name.clone());
            } else if yaml::parse(&text, 1).map_or(true, |all| all.iter().any(|one| is_set(&one.value))) {
                strays.push(folder.join(name));
            }
        }
    }
    resources.dedup();
    Ok(resources)
}

/// `None` if Flux substitutes nothing. Each that is `encrypted` is noted with its text.
fn variables(
    object: &Object,
    known: &Known,
    deployment: &mut Deployment,
    encrypted: &mut Vec<(String, String)>,
) -> Option<Variables> {
    let settings = &object.spec()["postBuild"];
    let mut variables = Variables::default();
    for reference in settings["substituteFrom"].items() {
        let holder = known.data(reference, object);
        flux::needs_data(deployment, reference, known, holder.is_some());
        let Some(holder) = holder else {
            variables.is_open = true;
            continue;
        };
        deployment.origin.inputs.extend(holder.origin.inputs.first().cloned());
        for (name, text) in entries(&holder) {
            deployment.origin.secrets.extend(holder.resource.is("Secret").then(|| text.clone()));
            let value = Some(text.replace('\n', "")).filter(|text| !is_encrypted(text));
            encrypted.extend(value.is_none().then(|| (name.clone(), text)));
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
    for name in variables.values.keys().filter(|name| !regex!("^[_a-zA-Z][_a-zA-Z0-9]*$").is_match(name)) {
        deployment.refuse(Rule::Admission, format!("`{name}` is no name for a variable, so Flux substitutes nothing and stops; use letters, digits and `_`"));
    }
    Some(variables)
        .filter(|own| own.is_open || !own.values.is_empty() || settings["substituteStrategy"] == "Always")
}

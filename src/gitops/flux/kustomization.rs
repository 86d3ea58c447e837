//! What a Flux Kustomization deploys.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, ensure};
use ignore::gitignore::GitignoreBuilder;
use regex::regex;
use serde_json::Value;

use super::artifacts;
use super::known::{Known, entries};
use crate::gitops::deployment::{Deployment, What};
use crate::gitops::flux;
use crate::gitops::object::{Object, looks_like_manifests};
use crate::gitops::side::Side;
use crate::gitops::unknown::is_encrypted;
use crate::gitops::variables::Variables;
use crate::manifest::{Lenient, is_set, values};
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
    let variables = variables(object, known, &mut deployment);
    let mut fields = flux::overlay_fields(spec);
    for (own, theirs) in
        [("targetNamespace", "namespace"), ("namePrefix", "namePrefix"), ("nameSuffix", "nameSuffix")]
    {
        if is_set(&spec[own]) {
            fields[theirs] = spec[own].clone();
        }
    }
    for image in fields.get_mut("images").and_then(Value::as_array_mut).into_iter().flatten() {
        // A tag and a digest are replaced together.
        if image.is_object() && (is_set(&image["newTag"]) || is_set(&image["digest"])) {
            (image["newTag"], image["digest"]) = (image["newTag"].take(), image["digest"].take());
        }
    }
    let bundle = bundle(object, known, &mut deployment, &mut fields, variables.is_some());
    match deployment.attempt(bundle) {
        Some(bundle) => deployment.what = What::Manifests(Arc::new(bundle), variables),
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
    let (bundle, strays) = gather(spec, side, &folder, fields, has_variables)?;
    for stray in without_ignored(strays, side, source)? {
        deployment.refuse(format!("{} is no manifest, and Flux takes every YAML file in a folder without a kustomization; list it in `.sourceignore`", shown(&stray)));
    }
    if let Some(fence) = fence.map(|fence| side.at(&fence)).transpose()? {
        ensure!(
            bundle.files.keys().all(|file| file.starts_with(&fence)),
            "it takes files from several parts of a generated artifact"
        );
    }
    Ok(bundle)
}

/// The files that the source's artifact has, by its own `ignore` and by each `.sourceignore` above them.
fn without_ignored(files: Vec<PathBuf>, side: &Side, source: Option<&Object>) -> Result<Vec<PathBuf>> {
    let mut kept = Vec::new();
    for file in files {
        let mut lists = vec![(
            side.root.clone(),
            source.map(|source| source.spec()["ignore"].printed()).unwrap_or_default(),
        )];
        for folder in file.ancestors().skip(1).take_while(|folder| folder.starts_with(&side.root)) {
            lists
                .extend(side.tree.read(&folder.join(".sourceignore"))?.map(|text| (folder.to_owned(), text)));
        }
        let mut verdicts = Vec::new();
        for (folder, text) in lists {
            let mut builder = GitignoreBuilder::new(folder);
            // Flux skips a line that it cannot read.
            text.lines().for_each(|line| _ = builder.add_line(None, line));
            let found = builder.build()?.matched_path_or_any_parents(&file, false).map(|_| ());
            verdicts.extend((!found.is_none()).then(|| found.is_ignore()));
        }
        kept.extend((verdicts.first() != Some(&true)).then_some(file));
    }
    Ok(kept)
}

/// With the YAML files that Flux would take for manifests, and that are none.
fn gather(
    spec: &Value,
    side: &Side,
    folder: &Path,
    fields: &mut Value,
    has_variables: bool,
) -> Result<(Bundle, Vec<PathBuf>)> {
    let tree = &side.tree;
    ensure!(tree.locate(folder)?.is_dir(), "the folder {} does not exist", shown(folder));
    let mut components = spec["components"].items().to_vec();
    if spec["ignoreMissingComponents"] == true {
        components.retain(|one| side.path(folder, one.text()).is_ok_and(|path| tree.has(&path)));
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
        let resources = resources_below(tree, folder, &mut strays)?;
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
fn resources_below(tree: &Tree, folder: &Path, strays: &mut Vec<PathBuf>) -> Result<Vec<String>> {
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
            let text = tree.read(&folder.join(name))?.unwrap_or_default();
            if looks_like_manifests(name, &text) {
                resources.push(name.clone());
            } else if is_set(&values::read(&text)) {
                strays.push(folder.join(name));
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
        let holder = known.data(reference, object);
        flux::needs_data(deployment, reference, holder.is_some());
        let Some(holder) = holder else {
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
    for name in variables.values.keys().filter(|name| !regex!("^[_a-zA-Z][_a-zA-Z0-9]*$").is_match(name)) {
        deployment.refuse(format!("`{name}` is no name for a variable, so Flux substitutes nothing and stops; use letters, digits and `_`"));
    }
    Some(variables)
        .filter(|own| own.is_open || !own.values.is_empty() || settings["substituteStrategy"] == "Always")
}

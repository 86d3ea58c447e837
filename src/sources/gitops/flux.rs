//! What a HelmRelease and a Flux Kustomization deploy.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};

use super::deployment::{ChartPlace, ChartUse, Deployment, ValuesPart, What, literal_setting};
use super::index::nearness;
use super::known::{Known, entries};
use super::mentioned;
use super::object::{Object, looks_like_manifests};
use super::side::{GitSource, Revision};
use super::unknown::is_encrypted;
use super::variables::Variables;
use crate::config::Setting;
use crate::manifest::{Lenient, is_set, values};
use crate::sources::bundle::{Bundle, MARKERS, Overlay, marker_in};
use crate::sources::{Controller, Delivery, Tree, ValuesFile, Wanted};
use crate::support::{has_extension, shown};

/// The longest name that helm takes for a release.
const LONGEST_NAME: usize = 53;

pub fn helm_release(object: &Object, known: &Known) -> Deployment {
    let spec = object.spec();
    let delivery = Delivery {
        by: Controller::Flux,
        prunes: true,
        updates_crds: spec["upgrade"]["crds"] == "CreateReplace",
        skips_crds: spec["install"]["crds"] == "Skip"
            && spec["upgrade"]["crds"].as_str().is_none_or(|way| way == "Skip"),
        reuses_values: spec["upgrade"]["preserveValues"] == true,
        ..Delivery::default()
    };
    let mut deployment = of_flux(object, delivery, spec["suspend"] != true);
    deployment.namespace = spec["targetNamespace"].as_str().unwrap_or(object.namespace()).to_owned();
    deployment.release = shortened(match (spec["releaseName"].as_str(), spec["targetNamespace"].as_str()) {
        (Some(name), _) => name.to_owned(),
        (None, Some(namespace)) => format!("{namespace}-{}", object.resource.name()),
        (None, None) => object.resource.name().to_owned(),
    });
    let mut chart = ChartUse {
        overlays_skip_hooks: spec["postRenderStrategy"] == "nohooks",
        storage_namespace: spec["storageNamespace"].as_str().unwrap_or(object.namespace()).to_owned(),
        survives_another_chart: spec["upgrade"]["chartNameChangeStrategy"] == "InPlaceUpdate",
        ..ChartUse::default()
    };
    chart.overlays.extend(
        spec["postRenderers"].items().iter().map(|one| overlay_fields(&one["kustomize"])).filter(is_set),
    );
    let found = find_chart(object, known, &mut deployment, &mut chart);
    chart.place = deployment.attempt(found);
    for reference in spec["valuesFrom"].items() {
        let added = add_values(reference, object, known, &mut deployment, &mut chart);
        deployment.attempt(added);
    }
    let mut inline = spec["values"].clone();
    deployment.origin.unknown.replace_hidden(&mut inline, "its values");
    chart.values.extend(deployment.inline_values(&inline));
    Deployment { what: What::Chart(Box::new(chart)), ..deployment }
}

fn of_flux(object: &Object, delivery: Delivery, cleans_up: bool) -> Deployment {
    let mut deployment = Deployment::of(object, delivery);
    deployment.cleans_up = cleans_up && !object.resource.is_spared_by_flux();
    let login = &object.spec()["kubeConfig"];
    if let Some(name) = login["secretRef"]["name"].as_str().or(login["configMapRef"]["name"].as_str()) {
        deployment.destination = name.to_owned();
    }
    deployment
}

fn shortened(name: String) -> String {
    let hash = data_encoding::HEXLOWER.encode(&Sha256::digest(&name));
    match name.get(..LONGEST_NAME - 13) {
        Some(start) if name.len() > LONGEST_NAME => format!("{start}-{}", &hash[..12]),
        _ => name,
    }
}

fn find_chart(
    object: &Object,
    known: &Known,
    deployment: &mut Deployment,
    chart: &mut ChartUse,
) -> Result<ChartPlace> {
    let reference = &object.spec()["chartRef"];
    let mut follow = |reference: &Value, from: &Object| {
        let found = known.source(reference, from);
        deployment.origin.inputs.extend(found.and_then(|source| source.origin.inputs.first().cloned()));
        found.cloned()
    };
    let holder = match reference {
        Value::Null => object.clone(),
        _ => follow(reference, object).with_context(|| {
            format!("its {} {} is not defined here", reference["kind"].text(), reference["name"].text())
        })?,
    };
    let spec = match holder.resource.kind() {
        "HelmRelease" => &holder.spec()["chart"]["spec"],
        "HelmChart" => holder.spec(),
        "OCIRepository" => {
            chart.adds_hash = true;
            return in_registry(holder.spec());
        }
        other => bail!("a chart in an {other} cannot be fetched"),
    };
    let (name, reference) = (spec["chart"].as_str().context("it names no chart")?, &spec["sourceRef"]);
    let (source, is_optional) = (follow(reference, &holder), spec["ignoreMissingValuesFiles"] == true);
    let files =
        [&spec["valuesFile"]].into_iter().chain(spec["valuesFiles"].items()).filter_map(Value::as_str);
    if reference["kind"] == "HelmRepository" {
        chart.defaults.extend(files.map(|name| ValuesPart::InChart { name: name.into(), is_optional }));
        let repository = source.map(|source| source.spec()["url"].printed()).unwrap_or_default();
        return Ok(ChartPlace::Published(Wanted {
            name: name.into(),
            repository,
            version: spec["version"].printed(),
        }));
    }
    deployment.opaque.push(spec["valuesFiles"].to_string());
    let tree = own_files(reference, source.as_ref(), name, known, deployment)?;
    chart.adds_hash = spec["reconcileStrategy"] == "Revision";
    chart.waits_for_version = !chart.adds_hash;
    for name in files {
        let path = known.side.path(&known.side.root, name)?;
        match tree.read(&path)? {
            Some(text) => chart.defaults.push(deployment.values_file(path, text)),
            None => ensure!(is_optional, "the values file {name} does not exist"),
        }
    }
    Ok(ChartPlace::Folder(tree, known.side.path(&known.side.root, name)?))
}

fn in_registry(spec: &Value) -> Result<ChartPlace> {
    let (repository, name) = spec["url"]
        .text()
        .trim_end_matches('/')
        .rsplit_once('/')
        .context("its OCIRepository has no `url`")?;
    let [tag, range, digest] = ["tag", "semver", "digest"].map(|key| spec["ref"][key].printed());
    let version = match (digest.is_empty(), range.is_empty()) {
        (false, _) => format!("{tag}@{digest}"),
        (true, false) => range,
        (true, true) if tag.is_empty() => "latest".into(),
        (true, true) => tag,
    };
    Ok(ChartPlace::Published(Wanted { name: name.into(), repository: repository.into(), version }))
}

/// The files of a source that is this repository. An OCIRepository or a Bucket may be a copy of it.
fn own_files(
    reference: &Value,
    source: Option<&Object>,
    path: &str,
    known: &Known,
    deployment: &mut Deployment,
) -> Result<Arc<Tree>> {
    let source = git_source(reference, source);
    deployment.branch = source.branch();
    // The address may be this repository's under a name that no remote has.
    let unseen = || [source.address(), mentioned::digest(mentioned::at(known.side, &known.side.root, path))];
    known.side.files(&source, path).inspect_err(|_| deployment.opaque.extend(unseen()))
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

fn add_values(
    reference: &Value,
    object: &Object,
    known: &Known,
    deployment: &mut Deployment,
    chart: &mut ChartUse,
) -> Result<()> {
    let (key, target) =
        (reference["valuesKey"].as_str().unwrap_or("values.yaml"), reference["targetPath"].text());
    let label = format!("{}/{}", reference["kind"].text(), reference["name"].text());
    let holder = known.data(reference, object);
    let text = holder
        .as_ref()
        .and_then(|holder| entries(holder).filter(|(own, _)| *own == key).last())
        .map(|(_, text)| text);
    if let (Some(_), None) = (&holder, &text) {
        ensure!(reference["optional"] == true, "{label} has no key {key}");
        return Ok(());
    }
    let Some((holder, text)) = holder.zip(text.clone()).filter(|(_, text)| !is_encrypted(text)) else {
        let (unknown, what) = (&mut deployment.origin.unknown, format!("{key} of {label}"));
        deployment.opaque.push(format!("{what} {text:?}"));
        match target {
            "" => unknown.leave_out(what),
            _ => chart.settings.push(literal_setting(target, &unknown.stand_in(what, key))),
        }
        return Ok(());
    };
    deployment.origin.unknown.0.extend(holder.origin.unknown.used_in(&text).0);
    deployment.origin.inputs.extend(holder.origin.inputs.iter().cloned());
    if !target.is_empty() {
        let is_quoted = ['"', '\''].iter().any(|quote| text.starts_with(*quote) && text.ends_with(*quote));
        deployment
            .origin
            .secrets
            .extend(holder.resource.is("Secret").then(|| text.trim_matches(['"', '\'']).to_owned()));
        chart.settings.push(match reference["literal"] == true {
            true => literal_setting(target, &text),
            false if is_quoted => Setting {
                flag: "--set-string",
                assignment: format!("{target}={}", text.trim_matches(['"', '\''])),
            },
            false => Setting { flag: "--set", assignment: format!("{target}={text}") },
        });
        return Ok(());
    }
    let path = generated_from(&holder, &text, &deployment.file).unwrap_or_else(|| holder.file());
    let mut tree = values::read(&text);
    let file = if tree["sops"].is_object() {
        deployment.origin.unknown.replace_hidden(&mut tree, &label);
        deployment.opaque.push(text);
        ValuesFile { path, ..ValuesFile::of_tree("", tree) }
    } else {
        ValuesFile::new(path, text)
    };
    chart.settings.retain(|setting| !setting.is_replaced_by_file(&file.tree));
    chart.values.push(ValuesPart::File(Arc::new(file)));
    Ok(())
}

/// The file that a generator has put into a ConfigMap or a Secret. Of several alike, the nearest to the release.
fn generated_from(holder: &Object, text: &str, release: &Path) -> Option<PathBuf> {
    let alike = holder.origin.inputs.first()?.iter().filter(|(_, bytes)| ***bytes == *text.as_bytes());
    alike.map(|(path, _)| path.clone()).max_by_key(|path| nearness(path, release))
}

pub fn kustomization(object: &Object, known: &Known) -> Deployment {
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
        ..of_flux(object, delivery, cleans_up && spec["suspend"] != true)
    };
    let (variables, mut fields) = (variables(object, known, &mut deployment), overlay_fields(spec));
    for (own, theirs) in
        [("targetNamespace", "namespace"), ("namePrefix", "namePrefix"), ("nameSuffix", "nameSuffix")]
    {
        if is_set(&spec[own]) {
            fields[theirs] = spec[own].clone();
        }
    }
    let path = spec["path"].text();
    let source = known.source(&spec["sourceRef"], object);
    let bundle = own_files(&spec["sourceRef"], source, path, known, &mut deployment).and_then(|tree| {
        let folder = known.side.path(&known.side.root, path)?;
        ensure!(tree.locate(&folder)?.is_dir(), "the folder {} does not exist", shown(&folder));
        let mut components = spec["components"].items().to_vec();
        let exists = |one: &Value| {
            known
                .side
                .path(&folder, one.text())
                .and_then(|path| tree.locate(&path))
                .is_ok_and(|real| real.exists())
        };
        components.retain(|one| spec["ignoreMissingComponents"] != true || exists(one));
        if !components.is_empty() {
            fields["components"] = components.into();
        }
        if marker_in(&tree, &folder)?.is_none() {
            let resources = resources_below(&tree, &folder)?;
            let are_files = resources.iter().all(|name| has_extension(Path::new(name), &["yaml", "yml"]));
            if resources.is_empty() || are_files && variables.is_none() && !is_set(&fields) {
                return Bundle::of_manifests(
                    &tree,
                    &Vec::from_iter(resources.iter().map(|name| folder.join(name))),
                );
            }
            fields["resources"] = resources.into();
        }
        Bundle::of_kustomization(&tree, &folder, &Overlay { fields: fields.clone(), reaches_up: true })
    });
    match deployment.attempt(bundle) {
        Some(bundle) => deployment.what = What::Manifests(Arc::new(bundle), variables),
        None => deployment.opaque.push(format!("{fields} {variables:?} {}", spec["components"])),
    }
    deployment
}

/// The patches and images of a Kustomization or a post-renderer, as a `kustomization.yaml` has them.
fn overlay_fields(spec: &Value) -> Value {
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

/// What Flux lists for a folder that has no kustomization: the folders below that have one, and the other manifests.
fn resources_below(tree: &Tree, folder: &Path) -> Result<Vec<String>> {
    let is_visible = |name: &str, _| !name.rsplit('/').next().is_some_and(|last| last.starts_with('.'));
    let files = tree.walk(folder, usize::MAX, &is_visible)?.files;
    let holding = |markers: &[&str]| {
        Vec::from_iter(
            files
                .iter()
                .filter_map(|(name, _)| name.rsplit_once('/'))
                .filter(|(_, last)| markers.contains(last))
                .map(|(above, _)| above),
        )
    };
    let (own, charts, mut resources) = (holding(&MARKERS), holding(&["Chart.yaml"]), Vec::new());
    for (name, _) in &files {
        let is_above = |above: &&&str| Path::new(name).starts_with(above);
        if let Some(above) = own.iter().filter(is_above).min() {
            resources.push((*above).to_owned());
        } else if has_extension(Path::new(name), &["yaml", "yml"]) && charts.iter().find(is_above).is_none() {
            // Other files would stop Flux, so `.sourceignore` must have them.
            let text = tree.read(&folder.join(name))?.unwrap_or_default();
            resources.extend((looks_like_manifests(name, &text)).then(|| name.clone()));
        }
    }
    resources.dedup();
    Ok(resources)
}

/// `None` if Flux substitutes nothing.
fn variables(object: &Object, known: &Known, deployment: &mut Deployment) -> Option<Variables> {
    let (settings, mut variables) = (&object.spec()["postBuild"], Variables::default());
    for reference in settings["substituteFrom"].items() {
        let Some(holder) = known.data(reference, object) else {
            variables.is_open = true;
            continue;
        };
        deployment.origin.inputs.extend(holder.origin.inputs.first().cloned());
        for (name, text) in entries(&holder) {
            deployment.origin.secrets.extend(holder.resource.is("Secret").then(|| text.clone()));
            variables
                .values
                .insert(name.clone(), Some(text.replace('\n', "")).filter(|text| !is_encrypted(text)));
        }
    }
    for (name, value) in known.side.variables {
        if variables.values.get(name).map_or(variables.is_open, Option::is_none) {
            variables.values.insert(name.clone(), Some(value.clone()));
        }
    }
    variables.values.extend(
        settings["substitute"]
            .entries()
            .map(|(name, value)| (name.clone(), Some(value.printed().replace('\n', "")))),
    );
    Some(variables).filter(|variables| variables.is_open || !variables.values.is_empty())
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_long_name_is_cut_and_keeps_a_hash_of_the_whole() {
        assert_eq!(super::shortened("a".repeat(53)), "a".repeat(53));
        let sum = duct::cmd!("sh", "-c", "shasum -a 256").stdin_bytes("a".repeat(54)).read().unwrap();
        assert_eq!(super::shortened("a".repeat(54)), format!("{}-{}", "a".repeat(40), &sum[..12]));
    }
}

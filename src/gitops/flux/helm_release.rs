//! What a HelmRelease deploys.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};

use super::known::{Known, entries};
use crate::config::Setting;
use crate::gitops::deployment::{ChartPlace, ChartUse, Deployment, ValuesPart, What, literal_setting};
use crate::gitops::flux;
use crate::gitops::index::nearness;
use crate::gitops::object::Object;
use crate::gitops::unknown::is_encrypted;
use crate::manifest::{FieldPath, Lenient, each_node, holds, is_set, values};
use crate::sources::{Controller, Delivery, ValuesFile, Wanted};

/// The longest name that helm takes for a release.
const LONGEST_NAME: usize = 53;

pub fn deployment(object: &Object, known: &Known) -> Deployment {
    let spec = object.spec();
    let delivery = Delivery {
        by: Controller::FluxHelm,
        skips_hooks: ["install", "upgrade"].map(|action| spec[action]["disableHooks"] == true),
        takes_ownership: spec["upgrade"]["disableTakeOwnership"] != true,
        prunes: true,
        updates_crds: spec["upgrade"]["crds"] == "CreateReplace",
        skips_crds: spec["install"]["crds"] == "Skip"
            && spec["upgrade"]["crds"].as_str().is_none_or(|way| way == "Skip"),
        reuses_values: spec["upgrade"]["preserveValues"] == true,
        ..Delivery::default()
    };
    let mut deployment = flux::deployment(object, delivery, spec["suspend"] != true);
    deployment.namespace = spec["targetNamespace"].as_str().unwrap_or(object.namespace()).to_owned();
    deployment.release = shortened(match (spec["releaseName"].as_str(), spec["targetNamespace"].as_str()) {
        (Some(name), _) => name.to_owned(),
        (None, Some(namespace)) => format!("{namespace}-{}", object.resource.name()),
        (None, None) => object.resource.name().to_owned(),
    });
    let mut chart = ChartUse {
        overlays_skip_hooks: spec["postRenderStrategy"] == "nohooks",
        skips_schema: spec["upgrade"]["disableSchemaValidation"] == true,
        storage_namespace: spec["storageNamespace"].as_str().unwrap_or(object.namespace()).to_owned(),
        survives_another_chart: spec["upgrade"]["chartNameChangeStrategy"] == "InPlaceUpdate",
        ..ChartUse::default()
    };
    let overlays = spec["postRenderers"].items().iter().map(|one| flux::overlay_fields(&one["kustomize"]));
    chart.overlays.extend(overlays.filter(is_set));
    let found = find_chart(object, known, &mut deployment, &mut chart);
    chart.place = deployment.attempt(found);
    let (mut is_first_target, mut stronger) = (true, Vec::new());
    for reference in spec["valuesFrom"].items() {
        let earlier = chart.settings.len();
        let added = add_values(reference, object, known, &mut deployment, &mut chart);
        deployment.attempt(added);
        if chart.settings.len() > earlier && std::mem::take(&mut is_first_target) {
            let writes_inline = |setting: &mut Setting| {
                setting.is_replaced_by_file(&spec["values"])
                    && !has_parent(&chart.values, reference["targetPath"].text())
            };
            stronger.extend(chart.settings.pop_if(writes_inline));
        }
    }
    chart.settings.retain(|setting| !setting.is_replaced_by_file(&spec["values"]));
    chart.settings.extend(stronger);
    let mut inline = spec["values"].clone();
    deployment.origin.unknown.replace_hidden(&mut inline, "its values");
    chart.values.extend(deployment.inline_values(&inline));
    Deployment { what: What::Chart(Box::new(chart)), ..deployment }
}

/// Flux merges the inline values before each `targetPath`, and again at the end. So they win, unless the path leads
/// into one of their own maps: one that no earlier entry has made Flux copy (`chartutil/values.go` in fluxcd/pkg).
fn has_parent(earlier: &[ValuesPart], target: &str) -> bool {
    let parent = target.parse::<FieldPath>().unwrap_or_default().parent();
    let has_it = |part: &ValuesPart| matches!(part, ValuesPart::File(file) if parent.get(&file.tree).is_some_and(Value::is_object));
    parent.0.is_empty() || earlier.iter().any(has_it)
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
    let name = spec["chart"].as_str().context("it names no chart")?;
    let reference = &spec["sourceRef"];
    let source = follow(reference, &holder);
    let is_optional = spec["ignoreMissingValuesFiles"] == true;
    let files =
        [&spec["valuesFile"]].into_iter().chain(spec["valuesFiles"].items()).filter_map(Value::as_str);
    // They take the place of the chart's defaults even if all of them are missing.
    let nothing = || ValuesPart::File(Arc::new(ValuesFile::of_tree("", json!({}))));
    chart.defaults.extend(files.clone().next().map(|_| nothing()));
    chart.values_files.extend(files.clone().map(str::to_owned));
    // With values files it is the HelmChart's generation that Flux adds.
    chart.adds_hash = !chart.values_files.is_empty();
    if reference["kind"] == "HelmRepository" {
        chart.defaults.extend(files.map(|name| ValuesPart::InChart { name: name.into(), is_optional }));
        let repository = source.map(|source| source.spec()["url"].printed()).unwrap_or_default();
        let version = spec["version"].printed();
        return Ok(ChartPlace::Published(Wanted { name: name.into(), repository, version }));
    }
    deployment.opaque.push(spec["valuesFiles"].to_string());
    let side = flux::files(reference, source.as_ref(), name, known, deployment)?;
    chart.waits_for_version = spec["reconcileStrategy"] != "Revision";
    chart.adds_hash |= !chart.waits_for_version;
    for name in files {
        let path = side.at(name)?;
        match side.tree.read(&path)? {
            Some(text) => chart.defaults.push(deployment.values_file(path, text)),
            None => ensure!(is_optional, "the values file {name} does not exist"),
        }
    }
    Ok(ChartPlace::Folder(Arc::clone(&side.tree), side.at(name)?))
}

fn in_registry(spec: &Value) -> Result<ChartPlace> {
    let url = spec["url"].text().trim_end_matches('/');
    let (repository, name) = url.rsplit_once('/').context("its OCIRepository has no `url`")?;
    let [tag, range, digest] = ["tag", "semver", "digest"].map(|key| spec["ref"][key].printed());
    let version = match (digest.is_empty(), range.is_empty()) {
        (false, _) => format!("{tag}@{digest}"),
        (true, false) => range,
        (true, true) if tag.is_empty() => "latest".into(),
        (true, true) => tag,
    };
    Ok(ChartPlace::Published(Wanted { name: name.into(), repository: repository.into(), version }))
}

/// Takes in one entry of `valuesFrom`.
fn add_values(
    reference: &Value,
    object: &Object,
    known: &Known,
    deployment: &mut Deployment,
    chart: &mut ChartUse,
) -> Result<()> {
    let key = reference["valuesKey"].as_str().unwrap_or("values.yaml");
    let target = reference["targetPath"].text();
    let label = format!("{}/{}", reference["kind"].text(), reference["name"].text());
    let holder = known.data(reference, object);
    // Another object of that name, such as an ExternalSecret, may make it.
    let is_made = || {
        known.objects().iter().any(|one| {
            !one.resource.is_built_in()
                && one.resource.kind().contains("Secret")
                && (reference["name"] == one.resource.name() || holds(one.spec(), reference["name"].text()))
        })
    };
    flux::needs_data(deployment, reference, known, holder.is_some() || is_made());
    let entry = holder.as_ref().and_then(|holder| entries(holder).filter(|(own, _)| *own == key).last());
    let text = entry.map(|(_, text)| text);
    if let (Some(_), None) = (&holder, &text) {
        ensure!(reference["optional"] == true, "{label} has no key {key}");
        return Ok(());
    }
    let Some((holder, text)) = holder.zip(text.clone()).filter(|(_, text)| !is_encrypted(text)) else {
        let unknown = &mut deployment.origin.unknown;
        let what = format!("{key} of {label}");
        deployment.opaque.push(format!("{what} {text:?}"));
        match target {
            "" => unknown.leave_out(what),
            _ => chart.settings.push(literal_setting(target, &unknown.stand_in(what, key))),
        }
        return Ok(());
    };
    deployment.origin.unknown.words.extend(holder.origin.unknown.used_in(&text).words);
    deployment.origin.inputs.extend(holder.origin.inputs.iter().cloned());
    if !target.is_empty() {
        let unquoted = text.trim_matches(['"', '\'']);
        let is_quoted = ['"', '\''].iter().any(|quote| text.starts_with(*quote) && text.ends_with(*quote));
        if holder.resource.is("Secret") {
            deployment.origin.secrets.push(unquoted.to_owned());
        }
        chart.settings.push(match reference["literal"] == true {
            true => literal_setting(target, &text),
            false if is_quoted => {
                Setting { flag: "--set-string", assignment: format!("{target}={unquoted}") }
            }
            false => Setting { flag: "--set", assignment: format!("{target}={text}") },
        });
        return Ok(());
    }
    let path = generated_from(&holder, &text, &deployment.file).unwrap_or_else(|| holder.file());
    let mut tree = values::read(&text);
    if holder.resource.is("Secret") {
        each_node(&tree, |_, node| deployment.origin.secrets.extend(node.as_str().map(str::to_owned)));
    }
    let file = if tree["sops"].is_object() {
        deployment.origin.unknown.replace_hidden(&mut tree, &label);
        deployment.opaque.push(text);
        ValuesFile::of_tree_at(path, tree)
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

#[cfg(test)]
mod tests {
    #[test]
    fn a_long_name_is_cut_and_keeps_a_hash_of_the_whole() {
        assert_eq!(super::shortened("a".repeat(53)), "a".repeat(53));
        let sum = duct::cmd!("sh", "-c", "shasum -a 256").stdin_bytes("a".repeat(54)).read().unwrap();
        assert_eq!(super::shortened("a".repeat(54)), format!("{}-{}", "a".repeat(40), &sum[..12]));
    }
}

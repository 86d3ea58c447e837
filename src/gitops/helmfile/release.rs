//! One release, from the fields that helmfile prints for it.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::Value;

use super::set_aside::{self, HOOKS, NEEDS, PATCHING_KEYS, SECRETS};
use crate::config::Setting;
use crate::gitops::deployment::{ChartPlace, ChartUse, Deployment, ValuesPart, What, literal_setting};
use crate::gitops::object::Id;
use crate::gitops::side::Side;
use crate::manifest::{FieldPath, Lenient, Render, is_set, values};
use crate::sources::{Content, ValuesFile, Wanted};
use crate::support::{decode, read_bytes, shown};

pub fn is_enabled(release: &Value, state: &Value) -> bool {
    let switch = release["condition"]
        .as_str()
        .map(|path| FieldPath::of(path.split('.')).get(&state["renderedvalues"]).cloned());
    switch.is_none_or(|value| value == Some(true.into()))
}

/// `file` has the release, and `state` is all that helmfile printed for that file.
pub fn deployment(side: &Side, file: &Path, state: &Value, fields: &Value, whole: &Deployment) -> Deployment {
    described(side, file, state, fields, whole)
        .unwrap_or_else(|error| unrendered(side, file, state, fields, whole, &error))
}

/// One that still shows whether it has changed.
pub fn unrendered(
    side: &Side,
    file: &Path,
    state: &Value,
    fields: &Value,
    whole: &Deployment,
    error: &anyhow::Error,
) -> Deployment {
    let made_from =
        Value::from_iter([fields, &state["renderedvalues"], &state["helmDefaults"]].map(Value::clone));
    Deployment {
        problem: Some(side.tree.in_users_terms(&format!("{error:#}"))),
        opaque: vec![set_aside::digest(side, file.parent().unwrap_or(file), &made_from)],
        ..named(file, state, fields, whole)
    }
}

fn named(file: &Path, state: &Value, fields: &Value, whole: &Deployment) -> Deployment {
    let name = fields["name"].printed();
    let namespace = state["namespace"].as_str().unwrap_or(fields["namespace"].text()).to_owned();
    let id =
        Id { kind: "helmfile".into(), namespace: namespace.clone(), name: name.clone(), part: String::new() };
    let mut deployment = Deployment { id, namespace, release: name, file: file.to_owned(), ..whole.clone() };
    deployment.origin.above.push(whole.id.clone());
    let contexts = [fields, &state["helmDefaults"], &state["environments"][&whole.origin.cluster]];
    deployment.destination =
        contexts.iter().find_map(|one| one["kubeContext"].as_str()).unwrap_or_default().to_owned();
    deployment
}

fn described(
    side: &Side,
    file: &Path,
    state: &Value,
    fields: &Value,
    whole: &Deployment,
) -> Result<Deployment> {
    let (folder, mut deployment) = (file.parent().unwrap_or(file), named(file, state, fields, whole));
    let labelled = |start| {
        fields["labels"]
            .entries()
            .filter_map(move |(key, value): (&String, _)| Some((key.strip_prefix::<&str>(start)?, value)))
    };
    deployment.hooks = labelled(HOOKS).map(|(_, digest)| digest.printed()).collect();
    // Only this uninstalls a release; one that is taken out of the file stays in the cluster.
    if fields["installed"] == false {
        return Ok(Deployment { what: What::Printed(Content::rendered(Render::default())), ..deployment });
    }
    if let Some((key, _)) = labelled(NEEDS).next() {
        bail!(
            "its `{key}` needs helmfile itself, which a pull request could abuse; pass --allow-programs if you trust it"
        );
    }
    if let Some(key) =
        PATCHING_KEYS.into_iter().find(|key| is_set(&fields[key]) || is_set(&state["helmDefaults"][key]))
    {
        bail!("the release {} has `{key}`", deployment.release);
    }
    let is_on = |key: &str| fields[key].as_bool().unwrap_or(state["helmDefaults"][key] == true);
    (deployment.delivery.reuses_values, deployment.delivery.takes_ownership) =
        (is_on("reuseValues"), is_on("takeOwnership"));
    let apis = [state, fields].into_iter().flat_map(|one| one["apiVersions"].items());
    let kube_version = fields["kubeVersion"].as_str().unwrap_or(state["kubeVersion"].text()).to_owned();
    let mut chart = ChartUse {
        place: Some(place(side, folder, state, fields)?),
        api_versions: apis.map(Lenient::printed).collect(),
        kube_version,
        skips_schema: is_on("skipSchemaValidation"),
        ..ChartUse::default()
    };
    for values in fields["values"].items().iter().chain(fields["secrets"].items()) {
        let mut plain = values.clone();
        deployment.origin.unknown.replace_hidden(&mut plain, &shown(file));
        deployment.opaque.extend((plain != *values).then(|| values.to_string()));
        chart.values.extend(deployment.inline_values(&plain));
    }
    for (_, name) in labelled(SECRETS) {
        chart.values.extend(encrypted_file(side, folder, name.text(), &mut deployment)?);
    }
    chart.settings = settings(side, folder, fields)?;
    Ok(Deployment { what: What::Chart(Box::new(chart)), ..deployment })
}

/// Its keys can be read, if it is in the repository.
fn encrypted_file(
    side: &Side,
    folder: &Path,
    name: &str,
    deployment: &mut Deployment,
) -> Result<Option<ValuesPart>> {
    let path = side.path(folder, name).ok();
    let text = path.as_ref().map(|path| side.tree.read(path)).transpose()?.flatten();
    let Some((path, text)) = path.zip(text) else {
        deployment.origin.unknown.leave_out(name.to_owned());
        deployment.opaque.push(name.to_owned());
        return Ok(None);
    };
    let mut tree = values::read(&text);
    deployment.origin.unknown.replace_hidden(&mut tree, &shown(&path));
    deployment.opaque.push(text);
    Ok(tree.is_object().then(|| ValuesPart::File(Arc::new(ValuesFile::of_tree_at(path, tree)))))
}

/// A release's `set` and `setString`.
fn settings(side: &Side, folder: &Path, fields: &Value) -> Result<Vec<Setting>> {
    let mut settings = Vec::new();
    let escaped = |value: &Value| {
        value.printed().replace('\\', "\\\\").replace(',', "\\,").replace('{', "\\{").replace('}', "\\}")
    };
    for (key, flag) in [("set", "--set"), ("setString", "--set-string")] {
        for one in fields[key].items() {
            let name = one["name"].text();
            // helmfile passes no flag for an entry that is empty.
            if one["value"].printed().is_empty() && !is_set(&one["file"]) && !is_set(&one["values"]) {
                continue;
            }
            settings.push(match (one["file"].as_str(), one["values"].as_array()) {
                (Some(path), _) => {
                    let bytes = read_bytes(&side.tree.locate(&side.path(folder, path)?)?);
                    literal_setting(name, &decode(bytes.with_context(|| format!("cannot read {path}"))?)?)
                }
                (None, Some(items)) => Setting {
                    flag,
                    assignment: format!("{name}={{{}}}", Vec::from_iter(items.iter().map(escaped)).join(",")),
                },
                (None, None) => Setting { flag, assignment: format!("{name}={}", escaped(&one["value"])) },
            });
        }
    }
    Ok(settings)
}

/// The logins that a helmfile has for its repositories are never used.
fn place(side: &Side, folder: &Path, state: &Value, fields: &Value) -> Result<ChartPlace> {
    let (chart, version) = (fields["chart"].text(), fields["version"].printed());
    if let Some(local) =
        side.path(folder, chart).ok().filter(|path| !chart.contains("://") && side.tree.has(path))
    {
        ensure!(
            side.tree.is_file(&local)? || side.tree.is_file(&local.join("Chart.yaml"))?,
            "{chart} is not a chart"
        );
        return Ok(ChartPlace::Folder(Arc::clone(&side.tree), local));
    }
    let (alias, name) = chart.split_once('/').with_context(|| format!("there is no chart {chart}"))?;
    let wanted = match state["repositories"].items().iter().find(|one| one["name"] == alias) {
        Some(own) => {
            let url = own["url"].text();
            let lacks_scheme = own["oci"] == true && !url.contains("://");
            let repository = if lacks_scheme { format!("oci://{url}") } else { url.to_owned() };
            Wanted { name: name.into(), repository, version }
        }
        None if chart.starts_with("oci://") => {
            let wanted = Wanted::parse(chart).with_context(|| format!("there is no chart {chart}"))?;
            if wanted.version.is_empty() { Wanted { version, ..wanted } } else { wanted }
        }
        None if chart.contains(':') || chart.starts_with('.') => bail!("there is no chart {chart}"),
        None => Wanted { name: name.into(), repository: format!("@{alias}"), version },
    };
    Ok(ChartPlace::Published(wanted))
}

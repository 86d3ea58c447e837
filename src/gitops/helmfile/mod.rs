//! What a helmfile deploys in each of its environments.

pub mod safety;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};
use rayon::prelude::*;
use regex::regex;
use serde_json::Value;

use super::deployment::{ChartPlace, ChartUse, Deployment, What, literal_setting};
use super::mentioned;
use super::object::{Id, Origin};
use super::side::Side;
use crate::config::{Files, Setting};
use crate::manifest::{FieldPath, Lenient, Render, is_set, reader, yaml};
use crate::sources::{Bundle, Content, Controller, Delivery, FileSet, Tree, Wanted};
use crate::support::{Digest, absolute, decode, has_extension, process, read_bytes, shown};
use crate::tools::helmfile::{Helmfile, State};
use safety::{ensure_plain, ensure_plain_values};

/// What helmfile looks for by itself.
pub const HELMFILES: [&str; 3] = ["helmfile.yaml", "helmfile.yaml.gotmpl", "helmfile.d"];

const DEFAULT: &str = "default";

/// The keys with which helmfile alters a chart or its manifests.
const PATCHING_KEYS: [&str; 6] = [
    "jsonPatches",
    "strategicMergePatches",
    "transformers",
    "dependencies",
    "forceNamespace",
    "postRenderer",
];

pub fn deployments(side: &Side, file: &Path, environments: &[String]) -> Result<Vec<Arc<Deployment>>> {
    let folder = file.parent().unwrap_or(file);
    side.tree.locate(if side.loader.allow_programs { &side.root } else { folder })?;
    let states = if side.tree.is_file(file)? {
        vec![file.to_owned()]
    } else {
        side.tree.glob(file, "*.{yaml,yml,gotmpl}")?
    };
    if states.is_empty() {
        return Ok(Vec::new());
    }
    let origin = Origin { inputs: vec![Arc::new(inputs(side, &states)?)], ..Origin::default() };
    let mut names =
        if environments.is_empty() { declared_environments(side, &states)? } else { environments.to_vec() };
    // helmfile always has it, but a file that declares others need not work with it.
    let tries_default = environments.is_empty() && !names.contains(&DEFAULT.into());
    if tries_default {
        names.push(DEFAULT.into());
    }
    let allowed = if side.loader.allow_programs {
        Ok(())
    } else {
        states.iter().try_for_each(|state| ensure_plain(side, state, 0))
    };
    let allowed = allowed.map_err(|error| {
        format!("{error:#}, which a pull request could abuse; pass --allow-programs if you trust it")
    });
    let in_environment = |environment: &String| {
        let whole = Deployment {
            id: Id { kind: "helmfile".into(), ..Id::default() },
            origin: Origin { cluster: environment.clone(), ..origin.clone() },
            file: states[0].clone(),
            delivery: Delivery { by: Controller::Helmfile, prunes: true, ..Delivery::default() },
            ..Deployment::default()
        };
        let found = allowed.clone().map_err(anyhow::Error::msg).and_then(|()| releases(side, file, &whole));
        found.unwrap_or_else(|error| {
            if tries_default && environment == DEFAULT {
                return Vec::new();
            }
            vec![Deployment {
                problem: Some(side.tree.in_users_terms(&format!("{error:#}"))),
                opaque: vec![mentioned::digest(FileSet::clone(&origin.inputs[0]))],
                ..whole
            }]
        })
    };
    Ok(names.par_iter().flat_map(in_environment).map(Arc::new).collect())
}

pub fn in_folder(tree: &Tree, folder: &Path) -> Option<PathBuf> {
    let mut files = HELMFILES.iter().map(|name| folder.join(name));
    files.find(|file| tree.has(file))
}

/// Whether a file under any name is one: it lists releases of charts, and has nothing that helmfile does not know.
pub fn is_helmfile(text: &str) -> bool {
    const KEYS: &str = "releases repositories environments helmDefaults helmfiles bases templates values commonLabels hooks \
        missingFileHandler missingFileHandlerConfig namespace kubeVersion apiVersions helmBinary kustomizeBinary lockFilePath";
    let keys =
        Vec::from_iter(regex!(r"(?m)^([[:word:]]+):").captures_iter(text).map(|found| found[1].to_owned()));
    let has_charts = regex!(r"(?m)^releases: *(#.*)?\r?\n(\s*(#|\{\{).*\n|\s*\n)*\s*- ").is_match(text)
        && regex!("(?m)^[ -]+chart: ").is_match(text);
    has_charts && keys.iter().all(|key| KEYS.split_whitespace().any(|known| known == key))
}

/// What it may be made from: its own files, those that they name, and so on.
fn inputs(side: &Side, states: &[PathBuf]) -> Result<FileSet> {
    let mut all = Bundle::of_manifests(&side.tree, states)?.files;
    let mut unread = states.to_vec();
    let mut asked = HashSet::new();
    while let Some(file) = unread.pop() {
        let paths = mentioned::paths_in(&String::from_utf8_lossy(&all[&file]));
        // What a base names is taken from the folder of the file that includes it.
        for folder in [&file, &states[0]].into_iter().filter_map(|one| one.parent()) {
            let new = paths.iter().filter(|path| asked.insert(folder.join(path)));
            for (path, bytes) in new.flat_map(|path| mentioned::at(side, folder, path)) {
                let may_name_others = has_extension(&path, &["gotmpl"])
                    || ["releases:", "environments:", "helmfiles:", "templates:"].iter().any(|key| {
                        bytes.split(|byte| *byte == b'\n').any(|line| line.starts_with(key.as_bytes()))
                    });
                let is_new = all.insert(path.clone(), bytes).is_none();
                if is_new && may_name_others {
                    unread.push(path);
                }
            }
        }
    }
    Ok(all)
}

/// Those that the files and their bases name where no template is in the way; else `default`.
fn declared_environments(side: &Side, states: &[PathBuf]) -> Result<Vec<String>> {
    let mut names = Vec::new();
    let mut files = states.to_vec();
    let mut read = 0;
    while let Some(file) = files.get(read).cloned() {
        read += 1;
        let text = side.tree.read(&file)?.unwrap_or_default();
        let block = text.lines().skip_while(|line| line.trim_end() != "environments:").skip(1);
        let block = Vec::from_iter(
            block
                .take_while(|line| !line.starts_with(|c: char| c.is_alphabetic() || c == '-'))
                .filter(|line| line.starts_with(' ') && !line.trim_start().starts_with(['#', '{'])),
        );
        let depth = block.first().map_or(0, |line| line.len() - line.trim_start().len());
        let keys = block.iter().filter_map(|line| line.get(depth..)?.split_once(':'));
        let keys = keys.map(|(name, _)| name.trim_matches(['"', '\'']));
        names.extend(keys.filter(|name| name.starts_with(char::is_alphanumeric)).map(str::to_owned));
        for fields in reader::split(&text).filter_map(|(_, text)| yaml::parse_one(text).ok()) {
            names.extend(fields["environments"].entries().map(|(name, _)| name.clone()));
            let path = |base: &Value| side.path(file.parent()?, base.as_str()?).ok();
            let bases = fields["bases"].items().iter().filter_map(path);
            let new = Vec::from_iter(bases.filter(|base| !files.contains(base)));
            files.extend(new);
        }
    }
    names.sort();
    names.dedup();
    Ok(if names.is_empty() { vec![DEFAULT.into()] } else { names })
}

fn releases(side: &Side, file: &Path, whole: &Deployment) -> Result<Vec<Deployment>> {
    let loader = side.loader;
    let real = side.tree.locate(file)?;
    let program = Helmfile {
        helm: &loader.helm,
        file: &real,
        environment: &whole.origin.cluster,
        is_trusted: loader.allow_programs,
    };
    let in_tree = |state: &State| {
        pathdiff::diff_paths(&state.file, &real).map_or(file.to_owned(), |way| absolute(&file.join(way)))
    };
    if !loader.allow_programs {
        for state in program.states(false)?? {
            ensure_plain_values(side, &in_tree(&state), state.fields["releases"].items())?;
        }
    }
    let described = program.states(true)?.map_err(anyhow::Error::from).and_then(|states| {
        let all = states
            .iter()
            .flat_map(|state| state.fields["releases"].items().iter().map(move |one| (state, one)));
        all.filter(|(state, one)| is_enabled(one, &state.fields))
            .map(|(state, one)| release(side, &in_tree(state), &state.fields, one, whole))
            .collect()
    });
    match described {
        // Only helmfile itself can patch a chart, or make one of a folder.
        Err(_) if loader.allow_programs && !process::is_offline() => {
            let texts = (0..2).map(|_| Ok(program.template()??)).collect::<Result<Vec<String>>>()?;
            let renders =
                texts.iter().map(|text| Arc::new(loader.reader.rendered(text, &shown(file)))).collect();
            Ok(vec![Deployment {
                what: What::Printed(Content::repeated(renders, || Digest::of(&texts))),
                ..whole.clone()
            }])
        }
        described => described,
    }
}

fn is_enabled(release: &Value, state: &Value) -> bool {
    let switch = release["condition"]
        .as_str()
        .map(|path| FieldPath::of(path.split('.')).get(&state["renderedvalues"]).cloned());
    switch.is_none_or(|value| value == Some(true.into()))
}

fn release(
    side: &Side,
    file: &Path,
    state: &Value,
    fields: &Value,
    whole: &Deployment,
) -> Result<Deployment> {
    let name = fields["name"].printed();
    let folder = file.parent().unwrap_or(file);
    if let Some(key) =
        PATCHING_KEYS.into_iter().find(|key| is_set(&fields[key]) || is_set(&state["helmDefaults"][key]))
    {
        bail!("the release {name} has `{key}`");
    }
    let namespace = state["namespace"].as_str().unwrap_or(fields["namespace"].text()).to_owned();
    let id =
        Id { kind: "helmfile".into(), namespace: namespace.clone(), name: name.clone(), part: String::new() };
    let mut deployment = Deployment { id, namespace, release: name, file: file.to_owned(), ..whole.clone() };
    deployment.origin.above.push(whole.id.clone());
    let contexts = [fields, &state["helmDefaults"], &state["environments"][&whole.origin.cluster]];
    deployment.destination =
        contexts.iter().find_map(|one| one["kubeContext"].as_str()).unwrap_or_default().to_owned();
    // Only this uninstalls a release; one that is taken out of the file stays in the cluster.
    if fields["installed"] == false {
        return Ok(Deployment { what: What::Printed(Content::rendered(Render::default())), ..deployment });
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
    chart.settings = settings(side, folder, fields)?;
    Ok(Deployment { what: What::Chart(Box::new(chart)), ..deployment })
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

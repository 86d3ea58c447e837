//! Decides what to check, from the command line and the files that are there.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, bail, ensure};
use serde_json::Value;

use super::bundle::MARKERS;
use super::gitops;
use super::loader::Loader;
use super::source::Source;
use super::tree::Tree;
use super::workspace::Workspace;
use crate::config::{Command, Files, Matrix, Settings};
use crate::manifest::{Lenient, yaml};
use crate::support::{absolute, current_folder, has_extension, shown};
use crate::tools::Repository;

pub const DEFAULT_MATRIX: &str = "chartproof.yaml";
/// What a matrix file is found by, in a folder or beside its chart.
pub const MATRIX_NAMES: [&str; 2] = [DEFAULT_MATRIX, "chartproof.yml"];
/// Keys that tell a matrix file from the values files that may lie beside it.
const MATRIX_KEYS: [&str; 9] = [
    "chart",
    "kustomize",
    "manifests",
    "helmfile",
    "kube_versions",
    "cases",
    "axes",
    "fail_on",
    "omit_dependencies",
];

pub fn matrices(workspace: &Workspace, settings: &Settings) -> Result<Vec<(Source, Matrix)>> {
    let paths = &settings.paths;
    let mut named = Vec::new();
    for path in &settings.matrix_files {
        let is_at_head =
            workspace.head_around(path).is_ok_and(|tree| tree.locate(path).is_ok_and(|real| real.exists()));
        // One that the caller names need not be committed.
        let files = matrix_files(
            workspace,
            &*if is_at_head { workspace.head_around(path)? } else { workspace.disk.clone() },
            path,
        )?;
        ensure!(!files.is_empty(), "there is no matrix file at {}", shown(path));
        named.extend(files);
    }
    let mut sources = Vec::new();
    for path in paths.iter().map(|path| absolute(path)) {
        if (path.is_file() || !path.exists())
            && read_keys(workspace, &path).is_some_and(|keys| {
                keys["kind"].is_null() && is_matrix(&keys)
                    || MATRIX_NAMES.iter().any(|name| path.ends_with(name))
            })
        {
            named.push(path);
        } else {
            sources.extend(sources_at(&*workspace.head_of_source(&path)?, &path)?);
        }
    }

    let is_explicit = !named.is_empty();
    let files = if is_explicit { named } else { default_matrix_files(workspace, &current_folder())? };
    if sources.is_empty() && (!files.is_empty() || !paths.is_empty()) {
        let each = files.iter().map(|file| load(workspace, settings, file, None, is_explicit));
        return Ok(each.collect::<Result<Vec<_>>>()?.concat());
    }
    if sources.is_empty() {
        let here = current_folder();
        sources = charts_below(&*workspace.head_of_source(&here)?, &here)?;
    }
    let mut matrices = Vec::new();
    for source in sources {
        let (tree, beside) = (
            workspace.head_around(&source.location())?,
            MATRIX_NAMES.map(|name| source.location().join(name)),
        );
        let is_new = |beside: &&PathBuf| {
            !is_explicit && !files.contains(beside) && tree.is_file(beside).unwrap_or(true)
        };
        let candidates = files.iter().chain(beside.iter().filter(is_new));
        let own: Vec<&PathBuf> = candidates.filter(|file| names(workspace, file, &source)).collect();
        match (&own[..], &files[..]) {
            ([], [only]) if is_explicit => {
                matrices.extend(load(workspace, settings, only, Some(source), true)?)
            }
            ([], _) if is_explicit => bail!("none of the matrix files is for {}", shown(&source.location())),
            ([], _) => matrices.push((source.clone(), settings.implicit_matrix(source.location())?)),
            _ => {
                for file in own {
                    let named = (!names_one(workspace, file, &source)).then(|| source.clone());
                    matrices.extend(load(workspace, settings, file, named, is_explicit)?);
                }
            }
        }
    }
    Ok(matrices)
}

/// Adds what Flux, Argo CD and helmfile deploy from the folders that are named, or else from this one.
pub fn add_repositories(
    workspace: &Workspace,
    settings: &Settings,
    loader: &Loader,
    found: &mut Vec<(Source, Matrix)>,
) -> Result<()> {
    let (here, is_bare) = (current_folder(), settings.paths.is_empty());
    if !settings.matrix_files.is_empty() || is_bare && !default_matrix_files(workspace, &here)?.is_empty() {
        return Ok(());
    }
    let folders =
        if is_bare { vec![here] } else { settings.paths.iter().map(|path| absolute(path)).collect() };
    for folder in folders {
        let (tree, matrix) = (workspace.head_of_source(&folder)?, settings.implicit_matrix(folder.clone())?);
        let own = found.iter().find(|(source, _)| source.location() == folder);
        // Read as plain manifests, its kustomizations and patches would be taken for resources.
        let is_not_plain = || {
            let markers = tree.glob(&folder, &format!("**/{{{}}}", MARKERS.join(",")));
            gitops::helmfile_in(&tree, &folder).is_some() || markers.is_ok_and(|all| !all.is_empty())
        };
        let has_charts = found.iter().any(|(source, _)| source.chart().is_some());
        // Values and a post-renderer are for the charts.
        let is_asked = !settings.selection.releases.is_empty()
            || (settings.command.compares() || settings.command == Command::Place)
                && (!has_charts || !matrix.caller.is_for_a_chart);
        if is_asked
            && matrix.releases != Some(false)
            && tree.locate(&folder)?.is_dir()
            && own.is_none_or(|(source, _)| source.is_plain_files() && is_not_plain())
            && gitops::count_definitions(loader, &tree, &folder)? > 0
        {
            found.retain(|(source, _)| source.location() != folder);
            found.push((Source::Repository(folder), matrix));
        }
    }
    ensure!(
        !found.is_empty(),
        "there is no {DEFAULT_MATRIX}, no matrix/*.yaml and no chart below this folder; name a chart or a matrix"
    );
    Ok(())
}

/// A matrix file as the head has it, or else as it lies on disk.
fn read(workspace: &Workspace, file: &Path) -> Result<Option<String>> {
    // A folder of matrices may be a repository of its own, which does not have the head.
    let at_head = workspace.head_around(file).ok().map(|tree| tree.read(file)).transpose()?.flatten();
    at_head.map_or_else(|| workspace.disk.read(file), |text| Ok(Some(text)))
}

fn read_keys(workspace: &Workspace, file: &Path) -> Option<Value> {
    yaml::parse_one(&read(workspace, file).ok()??).ok()
}

fn is_matrix(keys: &Value) -> bool {
    let is_near = |key: &str, value: &Value| {
        key != "charts" && value.is_string() && strsim::osa_distance(key, "chart") == 1
    };
    keys.entries().any(|(key, value)| {
        MATRIX_KEYS.contains(&key.as_str()) && (key == "axes" || !value.is_object())
            || is_near(key, value)
            || key == "releases" && value.is_boolean()
            // The settings of chart-testing have such a list too, among keys with dashes.
            || key == "charts" && (value.is_string() || value[0].is_string()) && !keys.entries().any(|(key, _)| key.contains('-'))
    })
}

fn names(workspace: &Workspace, file: &Path, source: &Source) -> bool {
    let keys = read_keys(workspace, file).unwrap_or_default();
    let mut folders = keys["charts"].items().iter().chain([&keys["charts"]]).filter_map(Value::as_str);
    let is_below =
        |chart: &Path| folders.any(|folder| chart.starts_with(absolute(&file.with_file_name(folder))));
    names_one(workspace, file, source) || source.chart().is_some_and(is_below)
}

/// Whether the matrix file is for that source alone.
fn names_one(workspace: &Workspace, file: &Path, source: &Source) -> bool {
    let keys = read_keys(workspace, file).unwrap_or_default();
    let named = ["chart", "kustomize", "helmfile"].iter().find_map(|key| keys[key].as_str());
    named.is_some_and(|named| {
        keys["charts"].is_null() && absolute(&file.with_file_name(named)) == source.location()
    })
}

/// The file itself, or the matrix files in a folder.
fn matrix_files(workspace: &Workspace, tree: &Tree, path: &Path) -> Result<Vec<PathBuf>> {
    let real = tree.locate(path)?;
    if !real.is_dir() {
        return Ok(Vec::from_iter(real.exists().then(|| path.to_owned())));
    }
    // A file that cannot be read is kept, so that its error shows.
    let files = tree.glob(path, "*.{yaml,yml}")?.into_iter();
    Ok(files.filter(|file| read_keys(workspace, file).is_none_or(|keys| is_matrix(&keys))).collect())
}

/// The matrix files of a folder; from a subfolder that has no chart below it, those of one above.
fn default_matrix_files(workspace: &Workspace, here: &Path) -> Result<Vec<PathBuf>> {
    let top = Repository::around(here).map_or_else(|| here.to_owned(), |repository| repository.root);
    for folder in here.ancestors().take_while(|folder| folder.starts_with(&top)) {
        let tree = workspace.head_around(folder).unwrap_or_else(|_| workspace.disk.clone());
        for places in [&MATRIX_NAMES[..], &["matrix"]] {
            let files = places.iter().map(|name| matrix_files(workspace, &tree, &folder.join(name)));
            let mut files = files.collect::<Result<Vec<_>>>()?.concat();
            if folder != here && !files.is_empty() {
                let below = charts_below(&*workspace.head_around(here)?, here)?;
                files.retain(|file| {
                    below.is_empty() || below.iter().any(|chart| names(workspace, file, chart))
                });
            }
            if !files.is_empty() {
                return Ok(files);
            }
        }
    }
    Ok(Vec::new())
}

/// A matrix file with each of its sources. `source` replaces those that the file names.
pub fn load(
    workspace: &Workspace,
    settings: &Settings,
    file: &Path,
    source: Option<Source>,
    is_explicit: bool,
) -> Result<Vec<(Source, Matrix)>> {
    let text =
        read(workspace, file)?.with_context(|| format!("there is no matrix file at {}", shown(file)))?;
    let matrix = settings.matrix(file, &text)?;
    // A matrix file in a repository may come from a pull request. Outside one, it is the caller's.
    let own = Repository::around(file).filter(|_| !settings.allow_outside).map(|repository| repository.root);
    let is_callers = source.is_some();
    let fenced = |source: Source, mut matrix: Matrix| {
        let location = source.location();
        let may_be_elsewhere = own.is_some() && is_explicit && !source.is_plain_files();
        matrix.fence.extend(own.clone());
        matrix.fence.extend(
            may_be_elsewhere.then(|| Repository::around(&location)).flatten().map(|other| other.root),
        );
        if !is_callers {
            matrix.check_fence(&location).with_context(|| shown(file))?;
        }
        anyhow::Ok((source, matrix))
    };
    if !matrix.is_for_many() {
        return Ok(vec![fenced(source.map_or_else(|| Source::named_by(&matrix), Ok)?, matrix)?]);
    }
    let mut charts = Vec::from_iter(source);
    let folders = matrix.chart_folders().map_err(|error| matrix.blame(error))?;
    for folder in folders.iter().filter(|_| !is_callers) {
        fenced(Source::Chart(folder.clone()), matrix.clone())?;
        charts.extend(charts_below(&*workspace.head_of_source(folder)?, folder)?);
    }
    // One folder may well be empty, when its last chart has moved on.
    ensure!(!charts.is_empty(), "{}: there is no chart below {}", shown(file), shown(&folders[0]));
    let mut all = Vec::new();
    for chart in charts.into_iter().filter(|chart| is_callers || !matrix.excludes(&chart.location())) {
        let (folder, tree) = (chart.location(), workspace.head_of_source(&chart.location())?);
        let is_own = |beside: &PathBuf| {
            tree.is_file(beside).unwrap_or(false)
                && read_keys(workspace, beside).is_none_or(|keys| keys["charts"].is_null())
        };
        let beside = MATRIX_NAMES.map(|name| folder.join(name)).into_iter().find(is_own);
        let own = beside
            .map(|beside| load(workspace, settings, &beside, None, false))
            .transpose()?
            .unwrap_or_default();
        if !own.iter().any(|(source, _)| *source == chart) {
            all.push(fenced(chart, matrix.of_chart(&folder, &*tree)?)?);
        }
        all.extend(own);
    }
    Ok(all)
}

/// What a path is; a folder of charts gives each of them.
pub fn sources_at(tree: &Tree, path: &Path) -> Result<Vec<Source>> {
    let real = tree.locate(path)?;
    let place = if tree.commit.is_some() { " at the head" } else { "" };
    ensure!(real.exists(), "{} does not exist{place}", shown(path));
    let (folder, name) =
        (path.parent().unwrap_or(path).to_owned(), path.file_name().unwrap_or_default().to_string_lossy());
    Ok(vec![if real.join("Chart.yaml").is_file() || has_extension(path, &["tgz"]) {
        Source::Chart(path.to_owned())
    } else if MARKERS.iter().any(|marker| real.join(marker).is_file()) {
        Source::Kustomization(path.to_owned())
    } else if gitops::HELMFILES.contains(&&*name) {
        Source::Helmfile(path.to_owned())
    } else if name == "Chart.yaml" {
        Source::Chart(folder)
    } else if MARKERS.contains(&&*name) {
        Source::Kustomization(folder)
    } else {
        match charts_below(tree, path)? {
            none if none.is_empty() => Source::Manifests(folder, vec![name.into_owned()]),
            charts => return Ok(charts),
        }
    }])
}

/// The charts in and below a folder, without library charts, subcharts or what git ignores.
pub fn charts_below(tree: &Tree, folder: &Path) -> Result<Vec<Source>> {
    let real = tree.locate(folder)?;
    let mut entries = walkdir::WalkDir::new(&real).sort_by_file_name().into_iter();
    let mut charts = Vec::new();
    while let Some(entry) = entries.next() {
        let Some(entry) =
            entry.ok().filter(|entry| entry.file_type().is_dir() || entry.depth() == 0 && real.is_dir())
        else {
            continue;
        };
        let name = entry.file_name().to_string_lossy();
        if entry.depth() > 0
            && (name.starts_with('.') || name == "node_modules" || entry.path().join("CACHEDIR.TAG").exists())
        {
            entries.skip_current_dir();
        } else if entry.path().join("Chart.yaml").is_file() {
            entries.skip_current_dir();
            let chart = absolute(&folder.join(entry.path().strip_prefix(&real)?));
            let metadata = tree.yaml(&chart.join("Chart.yaml"))?;
            let is_ignored = entry.depth() > 0 && tree.is_ignored(&chart.join("Chart.yaml"))?;
            if metadata["type"] != "library" && !is_ignored {
                charts.push(Source::Chart(chart));
            }
        }
    }
    Ok(charts)
}

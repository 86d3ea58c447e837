//! Finds matrix files, tells them from other YAML, and loads each with its sources.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, ensure};
use serde_json::Value;

use super::paths::charts_below;
use crate::config::{Files, Matrix, Settings};
use crate::manifest::{Lenient, yaml};
use crate::sources::{Missing, Source, Tree, Workspace};
use crate::support::{absolute, shown};
use crate::tools::Repository;

pub const DEFAULT_MATRIX: &str = "chartproof.yaml";
/// What a matrix file is found by, in a folder or beside its chart.
pub const MATRIX_NAMES: [&str; 4] = [DEFAULT_MATRIX, "chartproof.yml", ".chartproof.yaml", ".chartproof.yml"];
/// Keys that tell a matrix file from the values files that may lie beside it.
const MATRIX_KEYS: [&str; 8] =
    ["chart", "kustomize", "manifests", "helmfile", "kube_versions", "cases", "fail_on", "omit_dependencies"];

/// A matrix file as the head has it, or else as it lies on disk.
fn read(workspace: &Workspace, file: &Path) -> Result<Option<String>> {
    // A folder of matrices may be a repository of its own, which does not have the head.
    let at_head = workspace.head_around(file).ok().map(|tree| tree.read(file)).transpose()?.flatten();
    at_head.map_or_else(|| workspace.disk.read(file), |text| Ok(Some(text)))
}

fn read_keys(workspace: &Workspace, file: &Path) -> Option<Value> {
    yaml::parse_one(&read(workspace, file).ok()??).ok()
}

/// Whether a path on the command line is one.
pub fn is_matrix_file(workspace: &Workspace, path: &Path) -> bool {
    let has_the_name = MATRIX_NAMES.iter().any(|name| path.ends_with(name));
    (path.is_file() || !path.exists())
        && read_keys(workspace, path)
            .is_some_and(|keys| has_the_name || keys["kind"].is_null() && is_matrix(&keys))
}

fn is_matrix(keys: &Value) -> bool {
    // The settings of chart-testing have `charts` too, among keys with dashes.
    let has_dashes = keys.entries().any(|(key, _)| key.contains('-'));
    keys.entries().any(|(key, value)| match key.as_str() {
        "axes" => true,
        "releases" => value.is_boolean(),
        "charts" => !has_dashes && (value.is_string() || value[0].is_string()),
        key if MATRIX_KEYS.contains(&key) => !value.is_object(),
        misspelled => value.is_string() && strsim::osa_distance(misspelled, "chart") == 1,
    })
}

/// The paths that a matrix file gives for its sources, read without settling the rest of it.
pub enum Subject {
    One(PathBuf),
    ChartsBelow(Vec<PathBuf>),
    Other,
}

impl Subject {
    pub fn of(workspace: &Workspace, file: &Path) -> Self {
        let keys = read_keys(workspace, file).unwrap_or_default();
        let path = |name: &Value| Some(absolute(&file.with_file_name(name.as_str()?)));
        match &keys["charts"] {
            Value::Null => ["chart", "kustomize", "helmfile"]
                .iter()
                .find_map(|key| path(&keys[key]))
                .map_or(Self::Other, Self::One),
            folders => Self::ChartsBelow(folders.items().iter().chain([folders]).filter_map(path).collect()),
        }
    }

    /// Each file with its subject.
    pub fn of_each(workspace: &Workspace, files: impl IntoIterator<Item = PathBuf>) -> Vec<(Self, PathBuf)> {
        files.into_iter().map(|file| (Self::of(workspace, &file), file)).collect()
    }

    pub fn has(&self, source: &Source) -> bool {
        match self {
            Self::One(path) => *path == source.location(),
            Self::ChartsBelow(folders) => {
                source.chart().is_some_and(|chart| folders.iter().any(|folder| chart.starts_with(folder)))
            }
            Self::Other => false,
        }
    }
}

/// The files that `--matrix` names. They need not be committed.
pub fn named(workspace: &Workspace, path: &Path) -> Result<Vec<PathBuf>> {
    let tree = workspace.head_around(path).ok().filter(|tree| tree.has(path));
    let files = matrix_files(workspace, tree.as_ref().unwrap_or(&workspace.disk), path)?;
    ensure!(!files.is_empty(), "there is no matrix file at {}", shown(path));
    Ok(files)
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
pub fn by_default(workspace: &Workspace, here: &Path) -> Result<Vec<PathBuf>> {
    let top = Repository::around(here).map_or_else(|| here.to_owned(), |repository| repository.root);
    for folder in here.ancestors().take_while(|folder| folder.starts_with(&top)) {
        let tree = workspace.head_around(folder).unwrap_or_else(|_| workspace.disk.clone());
        for places in [&MATRIX_NAMES[..], &["matrix"]] {
            let files = places.iter().map(|name| matrix_files(workspace, &tree, &folder.join(name)));
            let mut files = files.collect::<Result<Vec<_>>>()?.concat();
            if files.is_empty() && tree.commit.is_some() {
                files = uncommitted(workspace, &tree, folder, places)?;
            }
            if folder != here && !files.is_empty() {
                let below = charts_below(&*workspace.head_around(here)?, here)?;
                files.retain(|file| {
                    let subject = Subject::of(workspace, file);
                    below.is_empty() || below.iter().any(|chart| subject.has(chart))
                });
            }
            if !files.is_empty() {
                return Ok(files);
            }
        }
    }
    Ok(Vec::new())
}

/// Those on disk that git does not track, as after `init`. They serve for a head that has none.
fn uncommitted(workspace: &Workspace, head: &Tree, folder: &Path, places: &[&str]) -> Result<Vec<PathBuf>> {
    let mut files = Vec::new();
    for place in places {
        files.extend(matrix_files(workspace, &workspace.disk, &folder.join(place))?);
    }
    files.retain(|file| is_uncommitted(workspace, head, file));
    Ok(files)
}

pub fn is_uncommitted(workspace: &Workspace, head: &Tree, file: &Path) -> bool {
    let working_tree = Tree::new(head.repository.clone(), None, false);
    workspace.disk.has(file) && working_tree.is_tracked(file).is_ok_and(|is_tracked| !is_tracked)
}

pub struct MatrixLoader<'a> {
    pub workspace: &'a Workspace,
    pub settings: &'a Settings,
    /// Whether the command line names the file.
    pub is_explicit: bool,
}

impl MatrixLoader<'_> {
    /// A matrix file with each of its sources.
    pub fn load(&self, file: &Path) -> Result<Vec<(Source, Matrix)>> {
        let matrix = self.read(file)?;
        if !matrix.is_for_many() {
            return Ok(vec![self.fenced(Source::named_by(&matrix)?, matrix, file)?]);
        }
        let folders = matrix.chart_folders().map_err(|error| matrix.blame(error))?;
        let mut charts = Vec::new();
        for folder in &folders {
            self.fenced(Source::Chart(folder.clone()), matrix.clone(), file)?;
            charts.extend(charts_below(&*self.workspace.head_of_source(folder)?, folder)?);
        }
        // One folder may well be empty, when its last chart has moved on.
        ensure!(
            !charts.is_empty(),
            Missing(format!("{}: there is no chart below {}", shown(file), shown(&folders[0])))
        );
        let kept = charts.into_iter().filter(|chart| !matrix.excludes(&chart.location()));
        Ok(kept.map(|chart| self.one_of_many(chart, &matrix, file)).collect::<Result<Vec<_>>>()?.concat())
    }

    /// The same for a source that the caller names, in place of the file's own.
    pub fn load_for(&self, file: &Path, source: Source) -> Result<Vec<(Source, Matrix)>> {
        let mut matrix = self.read(file)?;
        if matrix.is_for_many() {
            return self.one_of_many(source, &matrix, file);
        }
        matrix.fence = self.fence(&source, file);
        Ok(vec![(source, matrix)])
    }

    fn read(&self, file: &Path) -> Result<Matrix> {
        let text = read(self.workspace, file)?
            .with_context(|| format!("there is no matrix file at {}", shown(file)))?;
        self.settings.matrix(file, &text)
    }

    /// A matrix file in the chart's folder takes the place of the one for many.
    fn one_of_many(&self, chart: Source, matrix: &Matrix, file: &Path) -> Result<Vec<(Source, Matrix)>> {
        let folder = chart.location();
        let tree = self.workspace.head_of_source(&folder)?;
        let is_own = |beside: &PathBuf| {
            tree.is_file(beside).unwrap_or(false)
                && !matches!(Subject::of(self.workspace, beside), Subject::ChartsBelow(_))
        };
        let mut all = match MATRIX_NAMES.map(|name| folder.join(name)).into_iter().find(is_own) {
            Some(beside) => Self { is_explicit: false, ..*self }.load(&beside)?,
            None => Vec::new(),
        };
        if !all.iter().any(|(source, _)| *source == chart) {
            let mut own = matrix.of_chart(&folder, &*tree)?;
            own.fence = self.fence(&chart, file);
            all.insert(0, (chart, own));
        }
        Ok(all)
    }

    fn fenced(&self, source: Source, mut matrix: Matrix, file: &Path) -> Result<(Source, Matrix)> {
        matrix.fence = self.fence(&source, file);
        matrix.check_fence(&source.location()).with_context(|| shown(file))?;
        Ok((source, matrix))
    }

    /// A matrix file in a repository may come from a pull request. Outside one, it is the caller's.
    fn fence(&self, source: &Source, file: &Path) -> Vec<PathBuf> {
        let Some(own) = Repository::around(file).filter(|_| !self.settings.allow_outside) else {
            return Vec::new();
        };
        let may_be_elsewhere = self.is_explicit && !source.is_plain_files();
        let other = may_be_elsewhere.then(|| Repository::around(&source.location())).flatten();
        [own].into_iter().chain(other).map(|repository| repository.root).collect()
    }
}

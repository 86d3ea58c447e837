//! A matrix with its cells and the trees of both sides, before anything is rendered.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, bail, ensure};

use super::context::Context;
use super::{Request, discover};
use crate::matrix::cells::Cell;
use crate::matrix::constraint::allows;
use crate::matrix::version::{BUILT_IN, KubeVersion};
use crate::matrix::{Files, Matrix, Source};
use crate::model::BaselineState;
use crate::source::baseline::{Baseline, in_ci};
use crate::source::kustomize;
use crate::source::package::Package;
use crate::source::tree::Tree;
use crate::support::files::{absolute, shown, slashed};

pub struct Target {
    /// Unique within the run.
    pub name: String,
    pub matrix: Matrix,
    pub tree: Arc<Tree>,
    /// All the matrix's cells, selected or not.
    pub cells: Vec<Cell>,
    pub baseline: Option<Arc<Baseline>>,
    /// The source as the baseline has it.
    pub source_before: Option<Source>,
    pub state: BaselineState,
}

/// The targets that a request names.
pub fn targets(context: &Context, request: &Request) -> Result<Vec<Target>> {
    let mut targets = if let Some((from, to)) = &request.between {
        vec![between(context, request, from, to)?]
    } else if request.task == super::Task::Validate {
        if let Some(chart) = request.paths.iter().find(|path| path.join("Chart.yaml").is_file()) {
            let chart = slashed(chart);
            bail!(
                "{chart} is a chart, and `validate` reads manifests; run: chartproof check {chart} --no-base"
            );
        }
        let names = request.paths.iter().map(|path| slashed(path)).collect();

        let matrix = Matrix::implicit(Source::Manifests(absolute(Path::new("")), names), context.options)?;
        vec![Target::new(context, request, matrix, Arc::clone(&context.disk))?]
    } else {
        let with_baseline = |matrix: Matrix| {
            let tree = context.head_of_source(&matrix.source.location())?;
            let mut target = Target::new(context, request, matrix, tree)?;
            target.find_baseline(context, request)?;
            Ok(target)
        };
        discover::matrices(context, &request.paths)?.into_iter().map(with_baseline).collect::<Result<_>>()?
    };
    let mut seen = Vec::new();
    targets.retain(|target| {
        let key = (target.matrix.path.clone(), target.matrix.source.clone());
        let is_new = !seen.contains(&key);
        seen.push(key);
        is_new
    });
    let names: Vec<String> = targets.iter().map(|target| target.name.clone()).collect();
    for target in
        targets.iter_mut().filter(|target| names.iter().filter(|name| **name == target.name).count() > 1)
    {
        target.name +=
            &target.matrix.path.as_ref().map_or_else(String::new, |file| format!(" ({})", shown(file)));
    }
    Ok(targets)
}

/// `--from A --to B`: two paths as they are on disk.
fn between(context: &Context, request: &Request, from: &Path, to: &Path) -> Result<Target> {
    let single = |path: &Path| match &discover::sources_at(&context.disk, &absolute(path))?[..] {
        [source] => Ok(source.clone()),
        _ => bail!("{} holds several charts; name one", shown(path)),
    };
    let (before, after) = (single(from)?, single(to)?);
    let matrix = match &context.options.matrix[..] {
        [] => Matrix::implicit(after, context.options)?,
        [file] => discover::load(context, &absolute(file), Some(after), true)?,
        _ => bail!("--from and --to take one matrix file"),
    };
    let baseline = Baseline::beside(shown(from), Arc::clone(&context.disk), Arc::clone(&context.disk));
    let target = Target::new(context, request, matrix, Arc::clone(&context.disk))?;
    Ok(Target {
        baseline: Some(Arc::new(baseline)),
        source_before: Some(before),
        state: BaselineState::Present,
        ..target
    })
}

/// The head's files, and with `--head` also those of a matrix that is not committed.
pub struct HeadFiles<'a>(pub &'a Tree, pub &'a Context<'a>, pub &'a Matrix);

impl HeadFiles<'_> {
    /// Whether the matrix file is the working tree's although the head is a commit.
    fn falls_back(&self) -> Result<bool> {
        Ok(self.0.commit.is_some()
            && self.2.path.as_ref().map_or(Ok(false), |file| self.0.is_file(file).map(|found| !found))?)
    }

    pub fn find(&self, path: &Path) -> Result<Option<String>> {
        match self.0.read(path)? {
            None if self.falls_back()? => self.1.disk.read(path),
            text => Ok(text),
        }
    }

    pub fn read(&self, path: &Path) -> Result<String> {
        self.find(path)?.with_context(|| format!("{} does not exist", shown(path)))
    }

    /// Each file that paths or globs of the matrix name, with its text.
    pub fn read_all(&self, patterns: &[String]) -> Result<Vec<(PathBuf, String)>> {
        let paths: Vec<Vec<PathBuf>> =
            patterns.iter().map(|pattern| self.2.expand(self, pattern)).collect::<Result<_>>()?;
        paths.concat().into_iter().map(|path| self.read(&path).map(|text| (path, text))).collect()
    }
}

impl Files for HeadFiles<'_> {
    fn glob(&self, folder: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
        match self.0.glob(folder, pattern)? {
            none if none.is_empty() && self.falls_back()? => self.1.disk.glob(folder, pattern),
            found => Ok(found),
        }
    }
}

impl Target {
    fn new(context: &Context, request: &Request, matrix: Matrix, tree: Arc<Tree>) -> Result<Self> {
        let location = matrix.source.location();
        let in_matrix = |error: anyhow::Error| match &matrix.path {
            Some(file) => error.context(shown(file)),
            None => error,
        };
        check_source(&tree, &matrix.source).map_err(in_matrix)?;
        let default = std::cell::OnceCell::new();
        let default_version = || {
            default
                .get_or_init(|| default_version(&tree, &matrix.source).map_err(|error| format!("{error:#}")))
                .clone()
                .map_err(anyhow::Error::msg)
        };
        let cells = matrix
            .cells(&HeadFiles(&tree, context, &matrix), context.options, default_version)
            .map_err(in_matrix)?;

        let has_own_schemas =
            !context.options.schema_location.is_empty() || !matrix.file.schema_locations.is_empty();
        if let Some(cell) = cells
            .iter()
            .find(|cell| !cell.version.has_schemas() && !has_own_schemas && request.task.needs_schemas())
        {
            let (first, last) = (BUILT_IN.start(), BUILT_IN.end());
            bail!(
                "there are no schemas for Kubernetes {}: those for 1.{first} to 1.{last} are built in, and --schema-location adds others",
                cell.version
            );
        }
        let name = match (&matrix.source, tree.relative(&location).map(slashed)) {
            (Source::Manifests(_, names), _) if request.task == super::Task::Validate => {
                crate::support::words::some_of(names, 3)
            }
            (_, Some(root)) if root.is_empty() => ".".to_owned(),
            (_, Some(relative)) => relative,
            (_, None) => shown(&location),
        };
        Ok(Self { name, matrix, tree, cells, baseline: None, source_before: None, state: BaselineState::Off })
    }

    pub fn files<'a>(&'a self, context: &'a Context) -> HeadFiles<'a> {
        HeadFiles(&self.tree, context, &self.matrix)
    }

    fn find_baseline(&mut self, context: &Context, request: &Request) -> Result<()> {
        let options = context.options;
        let is_asked = options.base.is_some() || options.changed;
        ensure!(
            !options.no_base || !request.task.only_compares(),
            "this command only compares, so --no-base leaves it nothing to do"
        );
        if options.no_base || !is_asked && !request.task.compares() && !request.task.likes_baseline() {
            return Ok(());
        }
        self.baseline = match context.baseline(&self.tree, self.matrix.baseline.reference.as_deref()) {
            Err(_) if !is_asked && !request.task.compares() => None,
            found => found?,
        };
        let Some(baseline) = &self.baseline else {
            let is_needed = is_asked || request.task.only_compares() || request.task.compares() && in_ci();
            ensure!(
                !is_needed,
                "{} is not in a git repository with commits, so there is no baseline. Check the repository out with its history \
                 (`git clone`, or `git fetch --unshallow`), or pass --no-base",
                shown(&self.matrix.source.location())
            );
            self.state =
                if request.task.compares() { BaselineState::NoRepository } else { BaselineState::Off };
            return Ok(());
        };
        self.source_before = match &self.matrix.source {
            Source::Chart(archive) if self.tree.is_file(archive)? => {
                baseline.file_before(archive)?.map(Source::Chart)
            }
            Source::Chart(folder) => baseline.folder_before(folder, &["Chart.yaml"])?.map(Source::Chart),
            Source::Kustomization(folder) => {
                baseline.folder_before(folder, &kustomize::MARKERS)?.map(Source::Kustomization)
            }
            Source::Manifests(folder, patterns) => manifests_before(&self.tree, baseline, folder, patterns)?,
        };
        // Those who ran what the matrix used to name will now get what it names.
        let named = self
            .matrix_before(context)
            .map(|matrix| matrix.source)
            .filter(|source| check_source(&baseline.tree, source).is_ok());
        let is_repointed = |source: &Source| {
            request.paths.is_empty()
                && *source != self.matrix.source
                && !matches!(source, Source::Manifests(..))
        };
        if let Some(source) = named.filter(|source| self.source_before.is_none() || is_repointed(source)) {
            self.source_before = Some(source);
        }
        self.state =
            if self.source_before.is_some() { BaselineState::Present } else { BaselineState::NewChart };
        Ok(())
    }

    /// The matrix file as the baseline has it, if it has one that can be read.
    pub fn matrix_before(&self, context: &Context) -> Option<Matrix> {
        let baseline = self.baseline.as_ref()?;
        let file = baseline.file_before(self.matrix.path.as_ref()?).ok()??;
        let matrix =
            Matrix::from_text(&file, &baseline.tree.read(&file).ok()??, None, context.options).ok()?;
        baseline.tree.relative(&matrix.source.location()).is_some().then_some(matrix)
    }

    /// Where the baseline has a file of the head, following the chart if that moved.
    pub fn file_before(&self, path: &Path) -> Result<Option<PathBuf>> {
        let Some(baseline) = &self.baseline else { return Ok(None) };
        if let (Some(before), Ok(inside)) =
            (&self.source_before, path.strip_prefix(self.matrix.source.location()))
        {
            let moved = before.location().join(inside);
            if baseline.tree.is_file(&moved)? {
                return Ok(Some(moved));
            }
            if baseline.tree.commit.is_none() {
                return Ok(None);
            }
        }
        baseline.file_before(path)
    }
}

fn check_source(tree: &Tree, source: &Source) -> Result<()> {
    let (folder, markers) = match source {
        Source::Chart(folder) => (folder, &["Chart.yaml"][..]),
        Source::Kustomization(folder) => (folder, &kustomize::MARKERS[..]),
        Source::Manifests(..) => return Ok(()),
    };
    let real = tree.locate(folder)?;
    ensure!(
        real.is_file() || markers.iter().any(|marker| real.join(marker).is_file()),
        "there is no {} in {}",
        markers[0],
        shown(folder)
    );
    Ok(())
}

/// The same patterns, and the old names of files that were renamed into them.
fn manifests_before(
    head: &Tree,
    baseline: &Baseline,
    folder: &Path,
    patterns: &[String],
) -> Result<Option<Source>> {
    let mut files = Vec::new();
    for pattern in patterns {
        files.extend(baseline.tree.glob(folder, pattern)?);
        for file in head.glob(folder, pattern)? {
            files.extend(baseline.file_before(&file)?);
        }
    }
    Ok((!files.is_empty())
        .then(|| Source::Manifests(folder.to_owned(), files.iter().map(|file| slashed(file)).collect())))
}

/// The newest built-in version that the chart allows.
fn default_version(tree: &Tree, source: &Source) -> Result<KubeVersion> {
    let constraint = match source {
        Source::Chart(archive) if tree.is_file(archive)? => {
            Package::load(tree, archive)?.field("kubeVersion")
        }
        Source::Chart(folder) => {
            let metadata =
                crate::manifest::yaml::parse_one(&tree.read(&folder.join("Chart.yaml"))?.unwrap_or_default());
            metadata.unwrap_or_default()["kubeVersion"].as_str().unwrap_or_default().to_owned()
        }
        _ => String::new(),
    };
    let newest = BUILT_IN.rev().map(KubeVersion::of_minor).find(|version| allows(&constraint, &version.full));
    newest.with_context(|| format!("the chart's kubeVersion, {constraint}, allows none of the built-in versions; name one with --kube-version"))
}

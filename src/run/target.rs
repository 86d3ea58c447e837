//! A matrix with its cells and the trees of both sides, before anything is rendered.

use std::path::Path;
use std::sync::Arc;

use anyhow::{Context as _, Result, anyhow, bail, ensure};

use crate::matrix::cells::Cell;
use crate::matrix::constraint::allows;
use crate::matrix::version::{BUILT_IN, KubeVersion};
use crate::matrix::{Matrix, Source};
use crate::model::BaselineState;
use crate::run::context::Context;
use crate::run::head_files::HeadFiles;
use crate::run::{Request, Task, discover};
use crate::source::baseline::Baseline;
use crate::source::git::Repository;
use crate::source::kustomize;
use crate::source::package::Package;
use crate::source::tree::Tree;
use crate::support::files::{absolute, current_folder, shown, slashed};
use crate::support::words::some_of;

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
    } else if request.task == Task::Validate {
        if let Some(chart) = request.paths.iter().find(|path| path.join("Chart.yaml").is_file()) {
            let chart = slashed(chart);
            bail!(
                "{chart} is a chart, and `validate` reads manifests; run: chartproof check {chart} --no-base"
            );
        }
        let names = request.paths.iter().map(|path| slashed(path)).collect();

        let matrix = Matrix::implicit(Source::Manifests(absolute(Path::new("")), names), context.options)?;
        // A glob in CI may name a pull request's symlinks.
        let tree = Tree::new(Repository::around(&current_folder()), None, context.options.allow_outside);
        vec![Target::new(context, request, matrix, Arc::new(tree))?]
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

impl Target {
    fn new(context: &Context, request: &Request, matrix: Matrix, tree: Arc<Tree>) -> Result<Self> {
        let location = matrix.source.location();
        let in_matrix = |error| matrix.blame(error);
        check_source(&tree, &matrix.source).map_err(in_matrix)?;
        let default = std::cell::OnceCell::new();
        let default_version = || {
            default
                .get_or_init(|| default_version(&tree, &matrix.source).map_err(|error| format!("{error:#}")))
                .clone()
                .map_err(anyhow::Error::msg)
        };
        let cells = matrix
            .cells(
                &HeadFiles { tree: &tree, disk: &context.disk, matrix: &matrix },
                context.options,
                default_version,
            )
            .map_err(in_matrix)?;

        let has_own_schemas =
            !context.options.schema_location.is_empty() || !matrix.file.schema_locations.is_empty();
        if let Some(cell) = cells
            .iter()
            .find(|cell| !cell.version.has_schemas() && !has_own_schemas && request.task.needs_schemas())
        {
            let (first, last) = (BUILT_IN.start(), BUILT_IN.end());
            let error = anyhow!(
                "there are no schemas for Kubernetes {}: those for 1.{first} to 1.{last} are \
                 built in, and --schema-location adds others",
                cell.version
            );
            let line = matrix.line_of(&cell.version.to_string());
            return Err(if line.is_empty() { error } else { in_matrix(anyhow!("{line}{error}")) });
        }
        let name = match (&matrix.source, tree.relative(&location).map(slashed)) {
            (Source::Manifests(_, names), _) if request.task == Task::Validate => some_of(names, 3),
            (_, Some(root)) if root.is_empty() => ".".to_owned(),
            (_, Some(relative)) => relative,
            (_, None) => shown(&location),
        };
        Ok(Self { name, matrix, tree, cells, baseline: None, source_before: None, state: BaselineState::Off })
    }

    pub fn files<'a>(&'a self, context: &'a Context) -> HeadFiles<'a> {
        HeadFiles { tree: &self.tree, disk: &context.disk, matrix: &self.matrix }
    }
}

pub fn check_source(tree: &Tree, source: &Source) -> Result<()> {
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

/// The newest built-in version that the chart allows.
fn default_version(tree: &Tree, source: &Source) -> Result<KubeVersion> {
    let constraint = match source {
        Source::Chart(archive) if tree.is_file(archive)? => {
            Package::load(tree, archive)?.field("kubeVersion")
        }
        Source::Chart(folder) => {
            tree.yaml(&folder.join("Chart.yaml"))?["kubeVersion"].as_str().unwrap_or_default().to_owned()
        }
        _ => String::new(),
    };
    let newest = BUILT_IN.rev().map(KubeVersion::of_minor).find(|version| allows(&constraint, &version.full));
    newest.with_context(|| {
        format!(
            "the chart's kubeVersion, {constraint}, allows none of the built-in versions; \
             name one with --kube-version"
        )
    })
}

//! A matrix with its cells and the trees of both sides, before anything is rendered.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result, anyhow, bail, ensure};

use super::baseline::Baseline;
use super::before::Before;
use super::discover;
use super::gitops::Deployment;
use super::head_files::HeadFiles;
use super::loader::Loader;
use super::remote::Wanted;
use super::source::Source;
use super::tree::Tree;
use super::values::{Values, ValuesFile};
use super::versions;
use super::workspace::Workspace;
use crate::config::{Cell, Command, Files, Matrix, Operand, Settings};
use crate::manifest::{BUILT_IN, Reader};
use crate::model::BaselineState;
use crate::support::{Digest, Pair, absolute, current_folder, read_text, shown, slashed, some_of};
use crate::tools::Repository;

pub struct Target {
    /// Unique within the run.
    pub name: String,
    pub source: Source,
    pub matrix: Matrix,
    pub tree: Arc<Tree>,
    /// The file system as it is.
    pub disk: Arc<Tree>,
    pub reader: Arc<Reader>,
    /// All the matrix's cells, selected or not.
    pub cells: Vec<Cell>,
    pub before: Before,
    /// What each side has in place of its source, if a controller decides that.
    pub deployments: Pair<Option<Arc<Deployment>>>,
    /// What `--from-values` and `--to-values` give.
    pub own_values: Pair<Values>,
    /// Set for a release that another target deploys.
    pub part_of: Option<PartOf>,
    /// Whether Flux may fill in its variables and decrypt its Secrets.
    pub is_among_flux: bool,
    /// As `Kind/name`, the objects in it whose releases are rendered on both sides.
    pub rendered_below: Arc<BTreeSet<String>>,
    /// If not, it is here only for the releases that it leads to.
    pub is_wanted: bool,
}

pub struct PartOf {
    pub name: String,
    pub source: Source,
    /// What a file of accepted changes calls the release, however it was reached.
    pub accepted_as: String,
    pub has_changed: bool,
    /// Of what both sides of the release are made from.
    pub digest: Digest,
}

/// The targets that the command line names.
pub fn named(workspace: &Workspace, settings: &Settings, loader: &Loader) -> Result<Vec<Target>> {
    let mut targets = if let Some(paths) = &settings.between {
        vec![between(workspace, settings, paths, loader)?]
    } else if settings.command == Command::Validate {
        vec![files_to_validate(workspace, settings)?]
    } else {
        let with_baseline = |(source, matrix): (Source, Matrix)| {
            let tree = workspace.head_of_source(&source.location())?;
            let target = Target::new(workspace, settings, source, matrix, tree)?;
            Ok(Target {
                before: Before::find(workspace, settings, &target.source, &target.matrix, &target.tree)?,
                ..target
            })
        };
        let mut found = discover::matrices(workspace, settings)?;
        discover::add_repositories(workspace, settings, loader, &mut found)?;
        found.into_iter().map(with_baseline).collect::<Result<_>>()?
    };
    let mut seen = Vec::new();
    targets.retain(|target| {
        let key = (target.matrix.path.clone(), target.source.clone());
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

fn files_to_validate(workspace: &Workspace, settings: &Settings) -> Result<Target> {
    if let Some(chart) = settings.paths.iter().find(|path| path.join("Chart.yaml").is_file()) {
        let chart = slashed(chart);
        bail!("{chart} is a chart, and `validate` reads manifests; run: chartproof check {chart} --no-base");
    }
    let names: Vec<String> = settings.paths.iter().map(|path| slashed(path)).collect();
    let (name, source) = (some_of(&names, 3), Source::Manifests(current_folder(), names));
    let matrix = settings.implicit_matrix(source.location())?;
    // A glob in CI may name a pull request's symlinks.
    let tree = Tree::new(Repository::around(&current_folder()), None, settings.allow_outside);
    Ok(Target { name, ..Target::new(workspace, settings, source, matrix, Arc::new(tree))? })
}

/// `--from A --to B`: two paths as they are on disk, or published charts.
fn between(
    workspace: &Workspace,
    settings: &Settings,
    sides: &Pair<Operand>,
    loader: &Loader,
) -> Result<Target> {
    let disk = || Arc::clone(&workspace.disk);
    let source = |Operand { path, .. }: &Operand| match path
        .to_str()
        .filter(|_| !path.exists())
        .and_then(Wanted::parse)
    {
        Some(wanted) => {
            let fetched = loader
                .remotes
                .get(&wanted)
                .with_context(|| format!("cannot get the chart {}", shown(path)))?;
            Ok(Source::Published(path.clone(), wanted, fetched))
        }
        None => match &discover::sources_at(&disk(), &absolute(path))?[..] {
            [source] => Ok(source.clone()),
            _ => bail!("{} holds several charts; name one", shown(path)),
        },
    };
    let (base, head) = rayon::join(|| source(&sides.base), || source(&sides.head));
    let (base, head) = (base?, head?);
    let own_values = sides.try_map(|side| {
        let read = |path: &PathBuf| Ok(Arc::new(ValuesFile::new(absolute(path), read_text(path)?)));
        ensure!(
            side.values.is_empty() || head.chart().is_some(),
            "only a chart takes values; this source would ignore them"
        );
        Ok(Values { files: side.values.iter().map(read).collect::<Result<_>>()?, settings: Vec::new() })
    })?;
    let matrix = match &settings.matrix_files[..] {
        [] => settings.implicit_matrix(head.location())?,
        [file] => discover::load(workspace, settings, file, Some(head.clone()), true)?.remove(0).1,
        _ => bail!("--from and --to take one matrix file"),
    };
    let baseline = Some(Arc::new(Baseline::beside(shown(&sides.base.path), disk(), disk())));
    let before = Before { baseline, source: Some(base), matrix: None, state: BaselineState::Present };
    Ok(Target { before, own_values, ..Target::new(workspace, settings, head, matrix, disk())? })
}

impl Target {
    fn new(
        workspace: &Workspace,
        settings: &Settings,
        source: Source,
        mut matrix: Matrix,
        tree: Arc<Tree>,
    ) -> Result<Self> {
        let (location, disk) = (source.location(), Arc::clone(&workspace.disk));
        let (command, is_for_a_release) = (settings.command, !settings.selection.releases.is_empty());
        if is_for_a_release && source.chart().is_none() {
            matrix.caller.release_values = std::mem::take(&mut matrix.caller.values);
        }
        let in_matrix = |error| matrix.blame(error);
        source.must_exist(&tree).map_err(in_matrix)?;
        let (files, default) =
            (HeadFiles { tree: &tree, disk: &disk, matrix: &matrix }, std::cell::OnceCell::new());
        // A chart's author has many clusters in mind, and a snapshot is named after its version.
        let is_for_clusters =
            !matches!(source, Source::Chart(_)) && matrix.snapshots.is_none() || matrix.says_releases();
        let find_default = || match if is_for_clusters { versions::of_nodes(&files)? } else { Vec::new() } {
            none if none.is_empty() => Ok(vec![source.default_version(&tree)?]),
            versions => anyhow::Ok(versions),
        };
        let default_versions = || {
            default
                .get_or_init(|| find_default().map_err(|error| format!("{error:#}")))
                .clone()
                .map_err(anyhow::Error::msg)
        };
        let cells = matrix.cells(&files, source.chart(), default_versions).map_err(in_matrix)?;

        let has_own_schemas =
            !matrix.caller.schema_locations.is_empty() || !matrix.schema_locations.is_empty();
        if let Some(cell) = cells
            .iter()
            .find(|cell| !cell.version.has_schemas() && !has_own_schemas && command.needs_schemas())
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
        let name = match tree.relative(&location).map(slashed) {
            Some(root) if root.is_empty() => ".".to_owned(),
            relative => relative.unwrap_or_else(|| shown(&location)),
        };
        let reader = Arc::clone(&workspace.reader);
        let (before, deployments, own_values, part_of, is_among_flux, rendered_below) = Default::default();
        let is_wanted = source.has_own_manifests() && !is_for_a_release;
        Ok(Self {
            name,
            source,
            matrix,
            tree,
            disk,
            reader,
            cells,
            before,
            deployments,
            own_values,
            part_of,
            is_among_flux,
            is_wanted,
            rendered_below,
        })
    }

    /// Whether the command goes on to the releases that it deploys.
    pub fn follows(&self, settings: &Settings) -> bool {
        let by_default = self.matrix.releases.unwrap_or(self.source.chart().is_none());
        match settings.command {
            Command::Validate => false,
            _ if !self.source.has_own_manifests() || !settings.selection.releases.is_empty() => true,
            Command::SnapshotCheck | Command::SnapshotUpdate => self.matrix.says_releases(),
            command => by_default && (command.compares() || command == Command::Place),
        }
    }

    /// Where its accepted changes are kept. Those of a release must not lie where a controller would apply them.
    pub fn accepted_file(&self) -> PathBuf {
        match (&self.part_of, &self.tree.repository, &self.matrix.path) {
            (Some(_), Some(repository), None) => {
                Source::Repository(repository.root.clone()).accepted_file(&self.matrix)
            }
            _ => self.source.accepted_file(&self.matrix),
        }
    }

    pub fn files(&self) -> HeadFiles<'_> {
        HeadFiles { tree: &self.tree, disk: &self.disk, matrix: &self.matrix }
    }

    /// A digest of every file that the run reads besides its source, as a side has them.
    pub fn inputs(&self, tree: &Tree) -> Result<Digest> {
        let (matrix, caller) = (&self.matrix, &self.matrix.caller);
        let layers = || self.cells.iter().flat_map(|cell| &cell.case.layers);
        let mut files = BTreeSet::from_iter(layers().flat_map(|layer| layer.files.clone()));
        files.extend(matrix.path.iter().cloned().chain([self.accepted_file()]));
        // A location's schemas lie below the last folder that it spells out.
        let folder_of = |location: &'_ String| {
            location.find("{{").map_or(location.clone(), |at| {
                location[..at].rsplit_once('/').map_or(".", |(folder, _)| folder).to_owned()
            })
        };
        let local = |locations: &[String]| {
            Vec::from_iter(
                locations.iter().filter(|one| !one.contains("://") && *one != "default").map(folder_of),
            )
        };
        let own = matrix
            .patterns()
            .into_iter()
            .map(str::to_owned)
            .chain(layers().flat_map(|layer| layer.patterns.clone()));
        let own = own.chain(local(&matrix.schema_locations)).map(|pattern| (matrix.folder.clone(), pattern));
        let callers = caller
            .crds
            .iter()
            .chain(&caller.nodes)
            .map(|path| slashed(path))
            .chain(local(&caller.schema_locations));
        for (folder, pattern) in
            BTreeSet::from_iter(own.chain(callers.map(|pattern| (current_folder(), pattern))))
        {
            // What lies outside the repository is the same on both sides.
            if tree.relative(&absolute(&folder.join(&pattern))).is_some() {
                files.extend(tree.glob(&folder, &pattern)?);
            }
        }
        let text = |file: &PathBuf| {
            let name = tree.relative(file).map(slashed).unwrap_or_default();
            Ok(tree.read(file)?.map(|text| Digest::of([name, text])))
        };
        Ok(Digest::of(files.iter().map(text).collect::<Result<Vec<_>>>()?.into_iter().flatten()))
    }

    /// Where the baseline has a file of the head, following the chart if that moved.
    pub fn file_before(&self, path: &Path) -> Result<Option<PathBuf>> {
        let Some(baseline) = &self.before.baseline else { return Ok(None) };
        if let (Some(before), Ok(inside)) = (&self.before.source, path.strip_prefix(self.source.location())) {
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

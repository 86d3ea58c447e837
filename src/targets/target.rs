//! A matrix with its cells and the trees of both sides, before anything is rendered.

use std::cell::OnceCell;
use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, anyhow, bail};

use super::before::Before;
use crate::config::{Cell, Command, Files, Matrix, Setting, Settings};
use crate::gitops::Deployment;
use crate::manifest::{BUILT_IN, Reader};
use crate::sources::{Chart, HeadFiles, Source, Tree, Values, Workspace, accepted_files, versions};
use crate::support::{Digest, Pair, absolute, current_folder, slashed};
use crate::template::ChartPart;
use crate::tools::Failure;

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
    /// Whether it is here only because it changed, although no matrix file takes it in.
    pub is_unlisted: bool,
    /// The ways in which its matrix lets more through than the baseline's.
    pub loosened: Vec<String>,
    /// By the name of each case that the baseline does not render as it is.
    pub needed: BTreeMap<String, Needed>,
}

/// What a case is given so that it renders.
pub struct Needed {
    pub settings: Vec<Setting>,
    /// Why the head does not render without them either. If it does, only the comparison gets them.
    pub failure: Option<Failure>,
    /// Whether that is no refusal on purpose, and the baseline fails in the same way.
    pub is_old_fault: bool,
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

impl Target {
    /// One that has no baseline yet.
    pub(super) fn new(
        workspace: &Workspace,
        settings: &Settings,
        source: Source,
        mut matrix: Matrix,
        tree: Arc<Tree>,
    ) -> Result<Self> {
        let is_for_a_release = !settings.selection.releases.is_empty();
        if is_for_a_release && source.chart().is_none() {
            matrix.caller.release_values = std::mem::take(&mut matrix.caller.values);
        }
        source.must_exist(&tree).map_err(|error| matrix.blame(error))?;
        let files = HeadFiles { tree: &tree, disk: &workspace.disk, matrix: &matrix };
        let cells = cells_of(&source, &files).map_err(|error| matrix.blame(error))?;
        if settings.command.needs_schemas() {
            require_schemas(&matrix, &cells)?;
        }
        let mut name = tree.name_of(&source.location());
        if name.is_empty() {
            name.push('.');
        }
        if let Some(library) = &matrix.library {
            name += &format!(" with {}", library.name);
        }
        Ok(Self {
            name,
            is_wanted: source.has_own_manifests() && !is_for_a_release,
            source,
            matrix,
            tree,
            disk: Arc::clone(&workspace.disk),
            reader: Arc::clone(&workspace.reader),
            cells,
            before: Before::default(),
            deployments: Pair::default(),
            own_values: Pair::default(),
            part_of: None,
            is_among_flux: false,
            is_unlisted: false,
            loosened: Vec::new(),
            needed: BTreeMap::new(),
            rendered_below: Arc::default(),
        })
    }

    /// Whether the command goes on to the releases that it deploys.
    pub fn follows(&self, settings: &Settings) -> bool {
        let by_default = || {
            self.matrix.releases.unwrap_or_else(|| self.source.chart().is_none() || self.has_applications())
        };
        match settings.command {
            Command::Validate => false,
            _ if !self.source.has_own_manifests() || !settings.selection.releases.is_empty() => true,
            Command::SnapshotCheck | Command::SnapshotUpdate => self.matrix.says_releases(),
            command => (command.compares() || command == Command::Place) && by_default(),
        }
    }

    /// Whether a template of its chart spells out an Application of Argo CD's.
    fn has_applications(&self) -> bool {
        let templates =
            self.tree.glob(&self.source.location(), "templates/**/*.{yaml,yml}").unwrap_or_default();
        let mut texts = templates.iter().filter_map(|file| self.tree.read(file).ok().flatten());
        texts.any(|text| text.contains("argoproj.io/") && text.contains("kind: Application"))
    }

    /// Where its accepted changes are kept. Those of a release must not lie where a controller would apply them.
    pub fn accepted_folder(&self) -> PathBuf {
        match (&self.part_of, &self.tree.repository, &self.matrix.path) {
            (Some(_), Some(repository), None) => {
                Source::Repository(repository.root.clone()).accepted_folder(&self.matrix)
            }
            _ => self.source.accepted_folder(&self.matrix),
        }
    }

    /// The part of the chart whose version is to rise: the library that it is checked for, or else itself.
    pub fn versioned_part<'c>(&self, chart: &'c Chart) -> &'c ChartPart {
        let is_library = |part: &&ChartPart| {
            self.matrix.library.as_ref().is_some_and(|library| part.metadata["name"] == library.name)
        };
        chart.parts.iter().find(is_library).unwrap_or(&chart.parts[0])
    }

    pub fn files(&self) -> HeadFiles<'_> {
        HeadFiles { tree: &self.tree, disk: &self.disk, matrix: &self.matrix }
    }

    /// A digest of every file that the run reads besides its source, as a side has them.
    pub fn inputs(&self, tree: &Tree) -> Result<Digest> {
        let (matrix, caller) = (&self.matrix, &self.matrix.caller);
        let layers = || self.cells.iter().flat_map(|cell| &cell.case.layers);
        let mut files = BTreeSet::from_iter(layers().flat_map(|layer| layer.files.clone()));
        let accepted = self.accepted_folder();
        files.extend(matrix.path.iter().cloned().chain(accepted_files(tree, &accepted)?));
        let mut own = schema_folders(&matrix.schema_locations);
        own.extend(matrix.patterns().into_iter().map(str::to_owned));
        own.extend(layers().flat_map(|layer| layer.patterns.clone()));
        let mut callers = schema_folders(&caller.schema_locations);
        callers.extend(caller.crds.iter().chain(&caller.nodes).map(|path| slashed(path)));
        let mut patterns =
            BTreeSet::from_iter(own.into_iter().map(|pattern| (matrix.folder.clone(), pattern)));
        patterns.extend(callers.into_iter().map(|pattern| (current_folder(), pattern)));
        for (folder, pattern) in patterns {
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

fn cells_of(source: &Source, files: &HeadFiles) -> Result<Vec<Cell>> {
    let matrix = files.matrix;
    // A chart's author has many clusters in mind, and a snapshot is named after its version.
    let is_for_clusters =
        !matches!(source, Source::Chart(_)) && matrix.snapshots.is_none() || matrix.says_releases();
    let find_default = || {
        let of_nodes = if is_for_clusters { versions::of_nodes(files)? } else { Vec::new() };
        anyhow::Ok(if of_nodes.is_empty() { vec![source.default_version(files.tree)?] } else { of_nodes })
    };
    let default = OnceCell::new();
    matrix.cells(files, source.chart(), || {
        let found = default.get_or_init(|| find_default().map_err(|error| format!("{error:#}")));
        found.clone().map_err(anyhow::Error::msg)
    })
}

fn require_schemas(matrix: &Matrix, cells: &[Cell]) -> Result<()> {
    if !matrix.caller.schema_locations.is_empty() || !matrix.schema_locations.is_empty() {
        return Ok(());
    }
    let Some(cell) = cells.iter().find(|cell| !cell.version.has_schemas()) else { return Ok(()) };
    let (first, last) = (BUILT_IN.start(), BUILT_IN.end());
    let problem = format!(
        "there are no schemas for Kubernetes {}: those for 1.{first} to 1.{last} are \
         built in, and --schema-location adds others",
        cell.version
    );
    let line = matrix.line_of(&cell.version.to_string());
    if line.is_empty() {
        bail!(problem);
    }
    Err(matrix.blame(anyhow!("{line}{problem}")))
}

/// Where the locations that are local have their schemas: below the last folder that each spells out.
fn schema_folders(locations: &[String]) -> Vec<String> {
    let folder_of = |location: &String| match location.split_once("{{") {
        Some((fixed, _)) => fixed.rsplit_once('/').map_or(".", |(folder, _)| folder).to_owned(),
        None => location.clone(),
    };
    locations.iter().filter(|one| !one.contains("://") && *one != "default").map(folder_of).collect()
}

//! Finds the files that define releases, and tells those that may be deployed from tests and examples.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use crate::gitops::object::{Kind, Object};
use crate::gitops::side::Side;
use crate::gitops::walker::Walker;
use crate::gitops::{argo, flux, helmfile};
use crate::manifest::{Lenient, is_set};
use crate::sources::Tree;

/// What lies in such a folder is not deployed, unless something that is deployed names it.
#[rustfmt::skip]
const NOT_DEPLOYED: [&str; 14] = [
    "test", "tests", "testdata", "e2e", "fixtures", "example", "examples", "sample", "samples", "doc", "docs", "hack",
    "archive", "templates",
];

/// Those that may also be the name of a cluster or of an application.
const AMBIGUOUS: [&str; 4] = ["test", "e2e", "doc", "docs"];

/// How many files in and below the folder define something for Flux, Argo CD or helmfile to deploy.
pub fn count_definitions(walker: &Walker, tree: &Arc<Tree>, folder: &Path) -> Result<usize> {
    let variables = BTreeMap::new();
    let side = Side::new(walker, tree, folder, &variables)?;
    let with_charts = side.index.with_charts.iter().filter(|file| excluding_folder(file, &side).is_none());
    let defining = Definitions::of(&side).deployable.into_keys();
    let files = defining.chain(with_charts).filter(|file| file.starts_with(folder));
    Ok(files.count() + helmfiles(&side, folder).len())
}

/// The one that helmfile would take in the folder, and then any below it, under any name.
pub fn helmfiles(side: &Side, folder: &Path) -> Vec<PathBuf> {
    let all = side
        .index
        .with_releases
        .iter()
        .filter(|(file, text)| file.starts_with(folder) && helmfile::is_helmfile(text));
    let plain = Vec::from_iter(
        all.clone().map(|(file, _)| file).filter(|file| excluding_folder(file, side).is_none()),
    );
    let usual = helmfile::in_folder(&side.tree, folder);
    let is_other = |file: &PathBuf| {
        // Unlike a manifest, a helmfile in a hidden folder is there to be run.
        let is_run = |folder: &Path| is_one_of_several(folder, &plain, side) || is_hidden(folder);
        usual.as_ref().is_none_or(|usual| !file.starts_with(usual))
            && excluding_folder(file, side).is_none_or(is_run)
    };
    let others = Vec::from_iter(all.map(|(file, _)| file.clone()).filter(is_other));
    usual.into_iter().chain(others).collect()
}

pub type ByFile<'a> = BTreeMap<&'a PathBuf, Vec<(Kind, &'a Object)>>;

pub struct Definitions<'a> {
    pub deployable: ByFile<'a>,
    /// Those in hidden folders, tests and examples.
    pub excluded: ByFile<'a>,
}

impl<'a> Definitions<'a> {
    pub fn of(side: &'a Side) -> Self {
        // A typing mistake must not pass for a removal.
        let mut all = ByFile::from_iter(side.index.unreadable.iter().map(|file| (file, Vec::new())));
        for (file, object) in &side.index.objects {
            if let Some(kind) = Kind::of(&object.resource).filter(|_| has_source(object)) {
                all.entry(file).or_default().push((kind, object));
            }
        }
        let plain = Vec::from_iter(all.keys().copied().filter(|file| excluding_folder(file, side).is_none()));
        let (deployable, excluded) = all.into_iter().partition(|(file, objects)| {
            let deploys_itself = || {
                let mut folders = objects.iter().flat_map(|(kind, one)| folders_of(*kind, one, side));
                folders.any(|own| own != side.root && file.starts_with(own))
            };
            excluding_folder(file, side).is_none_or(|folder| {
                is_one_of_several(folder, &plain, side) || folder.ends_with("test") && deploys_itself()
            })
        });
        Self { deployable, excluded }
    }
}

/// Tells a whole definition from a patch for one.
fn has_source(object: &Object) -> bool {
    #[rustfmt::skip]
    const KEYS: [&str; 8] =
        ["sourceRef", "chartRef", "source", "sources", "sourceHydrator", "generators", "resources", "resourcesTemplate"];
    let spec = object.spec();
    KEYS.iter().any(|key| is_set(&spec[key])) || is_set(&spec["chart"]["spec"]["sourceRef"])
}

/// Whether a folder with an [`AMBIGUOUS`] name has siblings that are deployed. `plain` are the files that surely are.
fn is_one_of_several(folder: &Path, plain: &[&PathBuf], side: &Side) -> bool {
    let parent = folder.parent().filter(|parent| *parent != side.root);
    AMBIGUOUS.iter().any(|name| folder.ends_with(name))
        && parent.is_some_and(|parent| plain.iter().any(|file| file.starts_with(parent)))
}

fn is_hidden(folder: &Path) -> bool {
    folder.file_name().unwrap_or_default().to_string_lossy().starts_with('.')
}

/// The outermost folder above the file that is hidden, or named as one that is not deployed.
pub fn excluding_folder<'a>(file: &'a Path, side: &Side) -> Option<&'a Path> {
    let folders = file.ancestors().skip(1).take_while(|folder| *folder != side.root);
    let is_excluded =
        |folder: &&Path| is_hidden(folder) || NOT_DEPLOYED.iter().any(|name| folder.ends_with(name));
    folders.filter(is_excluded).last()
}

/// The folders of this repository that an object deploys, as it is written.
pub fn folders_of(kind: Kind, object: &Object, side: &Side) -> Vec<PathBuf> {
    let spec = object.spec();
    let sources = match kind {
        // The path of one is in an artifact, and the other gets its own from an overlay.
        Kind::Kustomization
            if spec["sourceRef"]["kind"] == "ExternalArtifact"
                || spec["path"].is_null() && object.resource.name() != "flux-system" =>
        {
            Vec::new()
        }
        Kind::Kustomization => {
            let reference = &spec["sourceRef"];
            let source = side.index.named(reference).next().map(|(_, one)| one);
            vec![(flux::git_source(reference, source), spec["path"].text())]
        }
        _ => {
            let all =
                spec["sources"].items().iter().chain([&spec["source"], &spec["sourceHydrator"]["drySource"]]);
            all.filter_map(|one| {
                Some((argo::git_source(&one["repoURL"], &one["targetRevision"], side), one["path"].as_str()?))
            })
            .collect()
        }
    };
    let own = sources
        .iter()
        .filter(|(source, path)| side.of_source(source, path).is_ok_and(|files| files.root == side.root));
    own.filter_map(|(_, path)| side.at(path).ok()).collect()
}

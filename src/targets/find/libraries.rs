//! A library chart renders nothing, so it is checked through the charts of the repository that use it.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use regex::regex;

use super::discover::of_source;
use super::matrix_files::{self, MatrixLoader, Subject};
use crate::config::{Library, Matrix, Settings};
use crate::manifest::Lenient;
use crate::sources::{Source, Tree, Workspace};
use crate::support::{absolute, current_folder, shown};

/// The library in the folder, if that is what it has.
pub fn library_at(tree: &Tree, folder: &Path) -> Option<Library> {
    let metadata = tree.yaml(&folder.join("Chart.yaml")).ok().filter(|own| own["type"] == "library")?;
    Some(Library { name: metadata["name"].printed(), folder: folder.to_owned() })
}

/// Each folder of the repository whose `Chart.yaml` has the word, apart from the copies in a chart's `charts/`.
fn charts_with(tree: &Tree, word: &str) -> Result<Vec<PathBuf>> {
    let Some(repository) = &tree.repository else { return Ok(Vec::new()) };
    let files = repository.files_with(tree.commit.as_deref(), &[word], &["Chart.yaml", "*/Chart.yaml"])?;
    let is_copy = |folder: &Path| {
        folder
            .parent()
            .is_some_and(|above| above.ends_with("charts") && tree.has(&above.with_file_name("Chart.yaml")))
    };
    Ok(files
        .iter()
        .filter_map(|file| file.parent())
        .filter(|folder| !is_copy(folder))
        .map(Path::to_owned)
        .collect())
}

pub fn libraries_below(tree: &Tree, folder: &Path) -> Result<Vec<Library>> {
    let all = charts_with(tree, "library")?.into_iter().filter(|own| own.starts_with(folder));
    Ok(all.filter_map(|own| library_at(tree, &own)).collect())
}

/// The charts that depend on one of its name, from its folder or as it is published.
pub fn users(tree: &Tree, library: &Library) -> Result<Vec<PathBuf>> {
    let names_it = |folder: &PathBuf| {
        let metadata = tree.yaml(&folder.join("Chart.yaml")).unwrap_or_default();
        let is_it = |one: &serde_json::Value| {
            let place =
                one["repository"].text().strip_prefix("file://").map(|path| absolute(&folder.join(path)));
            one["name"] == library.name
                && place.map_or_else(
                    || is_its_own(tree, one["repository"].text(), library),
                    |place| place == library.folder,
                )
        };
        metadata["type"] != "library" && metadata["dependencies"].items().iter().any(is_it)
    };
    Ok(charts_with(tree, &library.name)?.into_iter().filter(names_it).collect())
}

/// Many libraries are called `common`, so the address must name the repository's owner, as far as that is known.
fn is_its_own(tree: &Tree, address: &str, library: &Library) -> bool {
    let remotes =
        tree.repository.iter().flat_map(|repository| repository.remote_addresses().unwrap_or_default());
    let metadata = tree.yaml(&library.folder.join("Chart.yaml")).unwrap_or_default();
    let own =
        remotes.chain(metadata["sources"].items().iter().chain([&metadata["home"]]).map(Lenient::printed));
    let owner =
        |url: String| Some(regex!(r"^[^/]*(?://[^/]+/|:)([\w.-]+)/").captures(&url)?[1].to_lowercase());
    let owners = Vec::from_iter(own.filter_map(owner));
    !address.contains("://")
        || owners.is_empty()
        || owners.iter().any(|owner| address.to_lowercase().contains(owner))
}

/// Each user with its own matrix, which has the library in the place of that dependency.
pub fn through_users(
    workspace: &Workspace,
    settings: &Settings,
    library: &Library,
) -> Result<Vec<(Source, Matrix)>> {
    let loader = MatrixLoader { workspace, settings, is_explicit: false };
    let files = Subject::of_each(workspace, matrix_files::by_default(workspace, &current_folder())?);
    let mut found = Vec::new();
    for user in users(&*workspace.head_of_source(&library.folder)?, library)? {
        found.extend(of_source(Source::Chart(user), &files, &loader)?);
    }
    for (_, matrix) in &mut found {
        // What is wrong with the user, or stored for it, is not about the library.
        (matrix.library, matrix.baseline.new_only, matrix.snapshots) = (Some(library.clone()), true, None);
    }
    Ok(found)
}

/// Puts its users in the place of each library.
pub fn replace(
    workspace: &Workspace,
    settings: &Settings,
    found: Vec<(Source, Matrix)>,
) -> Result<Vec<(Source, Matrix)>> {
    let mut all = Vec::new();
    for (source, matrix) in found {
        let library =
            source.chart().and_then(|folder| library_at(&*workspace.head_of_source(folder).ok()?, folder));
        let Some(library) = library else {
            all.push((source, matrix));
            continue;
        };
        let users = through_users(workspace, settings, &library)?;
        let folder = shown(&library.folder);
        ensure!(
            !users.is_empty(),
            "{folder} is a library, and no chart of the repository uses it; add a small one that does, to check it through"
        );
        all.extend(users);
    }
    Ok(all)
}

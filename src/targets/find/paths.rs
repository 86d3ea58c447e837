//! Says what kind of source a path is, and finds the charts below a folder.

use std::path::Path;

use anyhow::{Result, ensure};

use crate::gitops;
use crate::sources::{MARKERS, Missing, Source, Tree};
use crate::support::{absolute, has_extension, shown};

/// What a path is; a folder of charts gives each of them.
pub fn sources_at(tree: &Tree, path: &Path) -> Result<Vec<Source>> {
    let real = tree.locate(path)?;
    let place = if tree.commit.is_some() { " at the head" } else { "" };
    ensure!(real.exists(), Missing(format!("{} does not exist{place}", shown(path))));
    let (folder, name) =
        (path.parent().unwrap_or(path).to_owned(), path.file_name().unwrap_or_default().to_string_lossy());
    Ok(vec![if real.join("Chart.yaml").is_file() || has_extension(path, &["tgz"]) {
        Source::Chart(path.to_owned())
    } else if MARKERS.iter().any(|marker| real.join(marker).is_file()) {
        Source::Kustomization(path.to_owned())
    } else if gitops::helmfile::HELMFILES.contains(&&*name)
        || real.is_file()
            && tree.read(path).ok().flatten().is_some_and(|text| gitops::helmfile::is_helmfile(&text))
    {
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
        let path = absolute(&folder.join(entry.path().strip_prefix(&real)?));
        // `.helm` may hold a chart. Tools keep their downloads and other checkouts in such folders too.
        let belongs_to_a_tool =
            || anyhow::Ok(name == ".git" || entry.path().join(".git").exists() || tree.is_ignored(&path)?);
        if entry.depth() > 0
            && (name == "node_modules"
                || entry.path().join("CACHEDIR.TAG").exists()
                || name.starts_with('.') && belongs_to_a_tool()?)
        {
            entries.skip_current_dir();
        } else if entry.path().join("Chart.yaml").is_file() {
            entries.skip_current_dir();
            let file = path.join("Chart.yaml");
            let is_library = tree.yaml(&file)?["type"] == "library";
            let is_ignored = entry.depth() > 0 && tree.is_ignored(&file)?;
            if !is_library && !is_ignored {
                charts.push(Source::Chart(path));
            }
        }
    }
    Ok(charts)
}

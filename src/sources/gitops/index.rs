//! The Flux and Argo CD objects of a repository as they are written, whether or not anything deploys them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::object::{Kind, Object, Origin};
use crate::manifest::Reader;
use crate::sources::Tree;
use crate::sources::bundle::FileSet;
use crate::support::shown;
use crate::tools::Repository;

#[derive(Default)]
pub struct Index {
    pub objects: Vec<(PathBuf, Object)>,
    /// The addresses of the repository's remotes.
    pub remotes: Vec<String>,
}

impl Index {
    pub fn of(tree: &Tree, repository: &Repository, reader: &Reader) -> Result<Self> {
        let objects = written_with(tree, repository, reader, &[Kind::SIGNS[0], Kind::SIGNS[2]])?;
        Ok(Self { objects, remotes: repository.remote_addresses()? })
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.objects.iter().any(|(_, object)| Kind::of(&object.resource) == Some(kind))
    }
}

/// The objects in the files that have one of the words, outside charts.
pub fn written_with(
    tree: &Tree,
    repository: &Repository,
    reader: &Reader,
    words: &[&str],
) -> Result<Vec<(PathBuf, Object)>> {
    let (commit, mut objects) = (tree.commit.as_deref(), Vec::new());
    let mut files = repository.files_with(commit, words, &["*.yaml", "*.yml"])?;
    if !files.is_empty() {
        let charts = repository.files_with(commit, &["name"], &["*Chart.yaml"])?;
        files.retain(|file| {
            !charts.iter().filter_map(|chart| chart.parent()).any(|chart| file.starts_with(chart))
        });
    }
    for file in files {
        tree.bring_surroundings(&file)?;
        // A file that cannot be read is an error where something deploys it.
        let Ok(Some(text)) = tree.read(&file) else { continue };
        let origin = Origin {
            inputs: vec![Arc::new(FileSet::from([(file.clone(), text.as_bytes().into())]))],
            ..Origin::default()
        };
        let all = Object::all_in(&reader.file(&text, &shown(&file)), origin);
        objects.extend(all.into_iter().map(|object| (file.clone(), object)));
    }
    Ok(objects)
}

/// How likely two files are to be for the same cluster: by the folder names that they share.
pub fn nearness(a: &Path, b: &Path) -> (usize, usize) {
    let shared = a.parent().into_iter().flatten().filter(|part| b.iter().any(|other| other == *part));
    (shared.count(), a.iter().zip(b).take_while(|(a, b)| a == b).count())
}

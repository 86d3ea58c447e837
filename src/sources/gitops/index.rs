//! The Flux and Argo CD objects of a repository as they are written, whether or not anything deploys them.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;

use super::object::{Kind, Object, Origin, SNAPSHOT_START};
use crate::manifest::Reader;
use crate::sources::Tree;
use crate::sources::bundle::{FileSet, MARKERS};
use crate::support::shown;
use crate::tools::Repository;

#[derive(Default)]
pub struct Index {
    pub objects: Vec<(PathBuf, Object)>,
    /// The addresses of the repository's remotes.
    pub remotes: Vec<String>,
    /// The kustomization files that have `helmCharts`.
    pub with_charts: Vec<PathBuf>,
    /// The files that seem to have such objects, and are not valid YAML.
    pub unreadable: Vec<PathBuf>,
}

impl Index {
    pub fn of(tree: &Tree, repository: &Repository, reader: &Reader) -> Result<Self> {
        let files = texts_with(tree, repository, &[Kind::SIGNS[0], Kind::SIGNS[2], "helmCharts:"])?;
        let (kustomizations, others): (Vec<_>, Vec<_>) =
            files.into_iter().partition(|(file, _)| MARKERS.iter().any(|name| file.ends_with(name)));
        let with_charts = kustomizations
            .into_iter()
            .filter(|(_, text)| text.lines().any(|line| line.starts_with("helmCharts:")));
        let is_broken =
            |(file, text): &&(PathBuf, String)| reader.file(text, &shown(file)).problems().next().is_some();
        Ok(Self {
            unreadable: others.iter().filter(is_broken).map(|(file, _)| file.clone()).collect(),
            objects: objects_in(others, reader),
            remotes: repository.remote_addresses()?,
            with_charts: with_charts.map(|(file, _)| file).collect(),
        })
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.objects.iter().any(|(_, object)| Kind::of(&object.resource) == Some(kind))
    }
}

/// The YAML files that have one of the words, outside charts.
pub fn texts_with(tree: &Tree, repository: &Repository, words: &[&str]) -> Result<Vec<(PathBuf, String)>> {
    let (commit, mut texts) = (tree.commit.as_deref(), Vec::new());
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
        let text = tree.read(&file).ok().flatten().filter(|text| !text.starts_with(SNAPSHOT_START));
        texts.extend(text.map(|text| (file, text)));
    }
    Ok(texts)
}

pub fn objects_in(texts: Vec<(PathBuf, String)>, reader: &Reader) -> Vec<(PathBuf, Object)> {
    let in_file = |(file, text): (PathBuf, String)| {
        let inputs = vec![Arc::new(FileSet::from([(file.clone(), text.as_bytes().into())]))];
        let all = Object::all_in(&reader.file(&text, &shown(&file)), Origin { inputs, ..Origin::default() });
        all.into_iter().map(move |object| (file.clone(), object))
    };
    texts.into_iter().flat_map(in_file).collect()
}

/// How likely two files are to be for the same cluster: by the folder names that they share.
pub fn nearness(a: &Path, b: &Path) -> (usize, usize) {
    let shared = a.parent().into_iter().flatten().filter(|part| b.iter().any(|other| other == *part));
    (shared.count(), a.iter().zip(b).take_while(|(a, b)| a == b).count())
}

//! The Flux and Argo CD objects of a repository as they are written, whether or not anything deploys them.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::Result;
use serde_json::Value;

use super::git_source::last_parts;
use super::object::{ByName, Kind, Object, Origin};
use crate::manifest::{FieldPath, Lenient, Reader, walk};
use crate::sources::{FileSet, MARKERS, SNAPSHOT_START, Tree};
use crate::support::{Memo, has_extension, shown};
use crate::tools::Repository;

/// A file with an object of Flux or Argo CD, or a kustomization with charts, has one of these.
const SIGNS: [&str; 3] = ["fluxcd.", "argoproj.io/v1alpha1", "helmCharts:"];

#[derive(Default)]
pub struct Index {
    pub objects: Vec<(PathBuf, Object)>,
    by_name: ByName,
    /// The addresses of the repository's remotes.
    remotes: Vec<String>,
    /// Whether any of the objects has a git address that ends like a remote's.
    pub names_a_remote: bool,
    /// What git says that each revision is. Many releases name the same one.
    pub commits: Memo<String, Option<String>>,
    /// The kustomization files that have `helmCharts`.
    pub with_charts: Vec<PathBuf>,
    /// The files that may be helmfiles, with their text.
    pub with_releases: Vec<(PathBuf, String)>,
    /// The text of each `.sourceignore`, with its folder, from the root down.
    pub source_ignores: Vec<(PathBuf, String)>,
    /// The files that seem to have such objects, and are not valid YAML.
    pub unreadable: Vec<PathBuf>,
}

impl Index {
    pub fn of(tree: &Tree, repository: &Repository, reader: &Reader) -> Result<Self> {
        let files = texts_with(tree, repository, &[&SIGNS[..], &["releases:"]].concat())?;
        let (with_releases, files): (Vec<_>, Vec<_>) =
            files.into_iter().partition(|(_, text)| text.lines().any(|line| line.starts_with("releases:")));
        let is_wanted = |text: &str| SIGNS.iter().any(|sign| text.contains(sign));
        let files = Vec::from_iter(
            files.into_iter().filter(|(file, text)| is_wanted(text) && !has_extension(file, &["gotmpl"])),
        );
        let (kustomizations, others): (Vec<_>, Vec<_>) =
            files.into_iter().partition(|(file, _)| MARKERS.iter().any(|name| file.ends_with(name)));
        let with_charts = kustomizations
            .into_iter()
            .filter(|(_, text)| text.lines().any(|line| line.starts_with("helmCharts:")));
        let is_broken =
            |(file, text): &&(PathBuf, String)| reader.file(text, &shown(file)).problems().next().is_some();
        let mut index = Self {
            unreadable: others.iter().filter(is_broken).map(|(file, _)| file.clone()).collect(),
            objects: objects_in(others, reader),
            with_releases,
            remotes: repository.remote_addresses()?,
            with_charts: with_charts.map(|(file, _)| file).collect(),
            ..Self::default()
        };
        if index.has(Kind::Kustomization) {
            for file in repository.files_with(tree.commit.as_deref(), &[""], &["*.sourceignore"])? {
                index.source_ignores.extend(file.parent().map(Path::to_owned).zip(tree.read(&file)?));
            }
            index.source_ignores.sort();
        }
        for (position, (_, object)) in index.objects.iter().enumerate() {
            index.by_name.insert(object, position);
        }
        let mut addresses = index.objects.iter().flat_map(|(_, object)| git_addresses(object));
        index.names_a_remote = addresses.any(|url| index.is_like_a_remote(url, 1));
        Ok(index)
    }

    /// The objects with the reference's `kind` and `name`, in any namespace.
    pub fn named(&self, reference: &Value) -> impl Iterator<Item = &(PathBuf, Object)> + use<'_> {
        self.by_name.get(reference).iter().map(|&position| &self.objects[position])
    }

    /// Whether the last `parts` of a git address are those of a remote.
    pub fn is_like_a_remote(&self, url: &str, parts: usize) -> bool {
        self.remotes.iter().any(|remote| last_parts(remote, parts) == last_parts(url, parts))
    }

    pub fn has(&self, kind: Kind) -> bool {
        self.objects.iter().any(|(_, object)| Kind::of(&object.resource) == Some(kind))
    }
}

fn git_addresses(object: &Object) -> Vec<&str> {
    let key = if object.resource.kind() == "GitRepository" { "url" } else { "repoURL" };
    let mut found = Vec::new();
    walk(object.spec(), &mut FieldPath::default(), &mut |path, value| {
        if path.last_key() == key {
            found.push(value.text());
        }
        path.0.len() < 3
    });
    found
}

/// The YAML files that have one of the words, outside charts.
pub fn texts_with(tree: &Tree, repository: &Repository, words: &[&str]) -> Result<Vec<(PathBuf, String)>> {
    let commit = tree.commit.as_deref();
    let mut files = repository.files_with(commit, words, &["*.yaml", "*.yml", "*.yaml.gotmpl"])?;
    if !files.is_empty() {
        let charts = repository.files_with(commit, &["name"], &["Chart.yaml", "*/Chart.yaml"])?;
        let charts: HashSet<&Path> = charts.iter().filter_map(|chart| chart.parent()).collect();
        files.retain(|file| !file.ancestors().any(|above| charts.contains(above)));
    }
    let mut texts = Vec::new();
    for file in files {
        tree.check_out_top_folder(&file)?;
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

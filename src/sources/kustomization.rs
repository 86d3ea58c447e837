//! Gathers the folders that a kustomization needs, and builds it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use serde_json::Value;

use super::tree::Tree;
use crate::manifest::{Lenient, walk};
use crate::support::{absolute, process, shown};
use crate::tools::{Outcome, kustomize};

/// The files that make a folder a kustomization.
pub const MARKERS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

/// The fields that may name other folders, in lower case: kustomize takes them in any.
const FOLDER_FIELDS: [&str; 6] =
    ["resources", "bases", "components", "generators", "transformers", "validators"];

/// Those that may name a file, at any depth.
const FILE_FIELDS: [&str; 7] =
    ["path", "files", "env", "envs", "crds", "configurations", "patchesstrategicmerge"];

pub fn build(tree: &Tree, folder: &Path) -> Result<Outcome<String>> {
    gather(tree, folder, &mut BTreeSet::new())?;
    kustomize::build(folder, &tree.locate(folder)?, |message| tree.in_users_terms(message))
}

/// Brings the bases and components that a kustomization names into the tree, recursively.
/// Kustomize refuses files outside a kustomization's folder, so folders are all that is needed.
fn gather(tree: &Tree, folder: &Path, seen: &mut BTreeSet<PathBuf>) -> Result<()> {
    // Kustomize takes `..` from the folder that a symlink leads to.
    let folder = &tree.through_symlinks(folder)?;
    if !seen.insert(folder.clone()) {
        return Ok(());
    }
    for marker in MARKERS {
        let file = folder.join(marker);
        let kustomization = tree.yaml(&file)?;
        keep_out_of_git(tree, folder, &kustomization)?;
        if process::is_offline()
            && let Some(address) = remote_address(tree, folder, &kustomization)
        {
            bail!("{} needs {address}, and --offline allows no request", shown(&file));
        }
        for path in named_paths(&kustomization).into_iter().map(|name| absolute(&folder.join(name))) {
            tree.guard_reference(&file, &path)?;
            if tree.locate(&path)?.is_dir() {
                gather(tree, &path, seen)?;
            }
        }
    }
    Ok(())
}

/// Something that kustomize would download: a URL in place of a file, or a base that is no path here.
fn remote_address<'a>(tree: &Tree, folder: &Path, kustomization: &'a Value) -> Option<&'a str> {
    let mut found = None;
    walk(kustomization, &mut Default::default(), &mut |path, value| {
        let (field, text) = (path.last_key().to_lowercase(), value.text());
        let is_base = FOLDER_FIELDS.contains(&&*field) && !text.contains("file://");
        let has_host = text
            .split_once(['/', ':'])
            .is_some_and(|(host, _)| host.contains(['.', '@']) && !host.starts_with('.'));
        let is_missing = || !tree.locate(&absolute(&folder.join(text))).is_ok_and(|real| real.exists());
        let is_remote =
            (is_base || FILE_FIELDS.contains(&&*field)) && text.contains("://") && !text.contains("file://")
                || is_base && has_host && is_missing();
        found = found.or((is_remote && !text.contains('\n')).then_some(text));
        true
    });
    found
}

fn named_paths(kustomization: &Value) -> Vec<&str> {
    let fields = kustomization.entries().filter(|(field, _)| FOLDER_FIELDS.contains(&&*field.to_lowercase()));
    let entries = fields.flat_map(|(_, list)| list.items()).map(Lenient::text);
    // A `file://` base is a git repository on this machine.
    let local = entries.map(|text| {
        text.to_ascii_lowercase().find("file://").map_or(text, |at| &text[at + "file://".len()..])
    });
    local.filter(|text| !text.is_empty() && !text.contains(['\n', ':'])).collect()
}

/// Kustomize refuses a file outside its folder, but at a repository's root `.git` is inside.
fn keep_out_of_git(tree: &Tree, folder: &Path, kustomization: &Value) -> Result<()> {
    if kustomization.is_null() {
        return Ok(());
    }
    let entries = walkdir::WalkDir::new(tree.locate(folder)?).into_iter();
    for entry in entries.filter_entry(|entry| entry.file_name() != ".git").flatten() {
        let is_in_git = |target: PathBuf| target.iter().any(|part| part == ".git");
        if entry.path_is_symlink() && dunce::canonicalize(entry.path()).is_ok_and(is_in_git) {
            tree.guard(folder, entry.path())?;
        }
    }
    let mut named = Vec::new();
    walk(kustomization, &mut Default::default(), &mut |_, value| {
        named.extend(
            value.text().rsplit('=').next().filter(|name| name.split('/').any(|part| part == ".git")),
        );
        true
    });
    named.into_iter().try_for_each(|name| tree.locate(&absolute(&folder.join(name))).map(drop))
}

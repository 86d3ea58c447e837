//! Decides what to check, from the command line and the files that are there.

use std::path::PathBuf;

use anyhow::{Result, bail, ensure};

use super::matrix_files::{self, DEFAULT_MATRIX, MATRIX_NAMES, MatrixLoader, Subject};
use super::paths::{charts_below, sources_at};
use crate::config::{Command, Files, Matrix, Settings};
use crate::gitops::{self, Walker};
use crate::sources::{MARKERS, Missing, Source, Workspace};
use crate::support::{absolute, current_folder, shown};

pub fn matrices(workspace: &Workspace, settings: &Settings) -> Result<Vec<(Source, Matrix)>> {
    let (mut files, mut sources) = (Vec::new(), Vec::new());
    for path in &settings.matrix_files {
        files.extend(matrix_files::named(workspace, path)?);
    }
    for path in settings.paths.iter().map(|path| absolute(path)) {
        if matrix_files::is_matrix_file(workspace, &path) {
            files.push(path);
        } else {
            sources.extend(sources_at(&*workspace.head_of_source(&path)?, &path)?);
        }
    }
    let loader = MatrixLoader { workspace, settings, is_explicit: !files.is_empty() };
    let here = current_folder();
    if files.is_empty() {
        files = matrix_files::by_default(workspace, &here)?;
    }
    if sources.is_empty() && (!files.is_empty() || !settings.paths.is_empty()) {
        return Ok(files.iter().map(|file| loader.load(file)).collect::<Result<Vec<_>>>()?.concat());
    }
    if sources.is_empty() {
        sources = charts_below(&*workspace.head_of_source(&here)?, &here)?;
    }
    let files = Subject::of_each(workspace, files);
    let found = sources.into_iter().map(|source| of_source(source, &files, &loader));
    Ok(found.collect::<Result<Vec<_>>>()?.concat())
}

/// The matrices that are for the source, among the files and in its own folder; or else one with no file.
pub fn of_source(
    source: Source,
    files: &[(Subject, PathBuf)],
    loader: &MatrixLoader,
) -> Result<Vec<(Source, Matrix)>> {
    let MatrixLoader { workspace, settings, is_explicit } = *loader;
    let location = source.location();
    let tree = workspace.head_around(&location)?;
    let is_new = |beside: &PathBuf| {
        !is_explicit
            && files.iter().all(|(_, file)| file != beside)
            && (tree.is_file(beside).unwrap_or(true)
                || matrix_files::is_uncommitted(workspace, &tree, beside))
    };
    let beside = MATRIX_NAMES.iter().map(|name| location.join(name)).filter(is_new);
    let beside = Subject::of_each(workspace, beside);
    let mut found = Vec::new();
    for (subject, file) in files.iter().chain(&beside).filter(|(subject, _)| subject.has(&source)) {
        found.extend(match subject {
            Subject::One(_) => loader.load(file)?,
            _ => loader.load_for(file, source.clone())?,
        });
    }
    match files {
        _ if !found.is_empty() => Ok(found),
        [(_, only)] if is_explicit => loader.load_for(only, source),
        _ if is_explicit => bail!("none of the matrix files is for {}", shown(&location)),
        _ => Ok(vec![(source, settings.implicit_matrix(location)?)]),
    }
}

/// Adds what Flux, Argo CD and helmfile deploy from the folders that are named, or else from this one.
pub fn add_repositories(
    workspace: &Workspace,
    settings: &Settings,
    walker: &Walker,
    found: &mut Vec<(Source, Matrix)>,
) -> Result<()> {
    let (here, is_bare) = (current_folder(), settings.paths.is_empty());
    // Matrix files that are only about charts leave the releases open.
    let is_chosen =
        |(source, matrix): &(Source, Matrix)| source.chart().is_none() || matrix.releases.is_some();
    let has_matrix = is_bare && !matrix_files::by_default(workspace, &here)?.is_empty();
    if !settings.matrix_files.is_empty() || has_matrix && (found.is_empty() || found.iter().any(is_chosen)) {
        return Ok(());
    }
    let folders =
        if is_bare { vec![here] } else { settings.paths.iter().map(|path| absolute(path)).collect() };
    for folder in folders {
        let (tree, mut matrix) =
            (workspace.head_of_source(&folder)?, settings.implicit_matrix(folder.clone())?);
        if has_matrix {
            matrix.baseline.reference.clone_from(&found[0].1.baseline.reference);
        }
        let own = found.iter().find(|(source, _)| source.location() == folder);
        // Read as plain manifests, its kustomizations and patches would be taken for resources.
        let is_not_plain = || {
            let markers = tree.glob(&folder, &format!("**/{{{}}}", MARKERS.join(",")));
            gitops::helmfile::in_folder(&tree, &folder).is_some() || markers.is_ok_and(|all| !all.is_empty())
        };
        let has_charts = found.iter().any(|(source, _)| source.chart().is_some());
        // Values and a post-renderer are for the charts.
        let is_asked = !settings.selection.releases.is_empty()
            || (settings.command.compares() || settings.command == Command::Place)
                && (!has_charts || !matrix.caller.is_for_a_chart);
        if is_asked
            && matrix.releases != Some(false)
            && tree.locate(&folder)?.is_dir()
            && own.is_none_or(|(source, _)| source.is_plain_files() && is_not_plain())
            && gitops::count_definitions(walker, &tree, &folder)? > 0
        {
            found.retain(|(source, _)| source.location() != folder);
            found.push((Source::Repository(folder), matrix));
        }
    }
    ensure!(
        !found.is_empty(),
        Missing(format!(
            "there is no {DEFAULT_MATRIX}, no matrix/*.yaml and no chart below this folder; name a chart or a matrix"
        ))
    );
    Ok(())
}

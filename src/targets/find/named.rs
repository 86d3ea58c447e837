//! Makes a target of each source that the command line names.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Result, bail};

use super::{between, discover, libraries};
use crate::config::{Command, Matrix, Settings};
use crate::gitops::Walker;
use crate::sources::{Source, Tree, Workspace, ci};
use crate::support::{absolute, current_folder, shown, slashed, some_of};
use crate::targets::before::Before;
use crate::targets::target::Target;
use crate::tools::Repository;

pub fn targets(workspace: &Workspace, settings: &Settings, walker: &Walker) -> Result<Vec<Target>> {
    let mut targets = if let Some(paths) = &settings.between {
        vec![between::target(workspace, settings, paths, walker)?]
    } else if settings.command == Command::Validate {
        vec![files_to_validate(workspace, settings)?]
    } else {
        let mut found = libraries::replace(workspace, settings, discover::matrices(workspace, settings)?)?;
        discover::add_repositories(workspace, settings, walker, &mut found)?;
        let target = |(source, matrix)| with_baseline(workspace, settings, source, matrix);
        found.into_iter().map(target).collect::<Result<_>>()?
    };
    let mut seen = Vec::new();
    targets.retain(|target| {
        let key = (target.matrix.path.clone(), target.source.clone(), target.matrix.library.clone());
        let is_new = !seen.contains(&key);
        seen.push(key);
        is_new
    });
    let mut counts: HashMap<String, usize> = HashMap::new();
    for target in &targets {
        *counts.entry(target.name.clone()).or_default() += 1;
    }
    for target in targets.iter_mut().filter(|target| counts[&target.name] > 1) {
        if let Some(file) = &target.matrix.path {
            target.name += &format!(" ({})", shown(file));
        }
    }
    Ok(targets)
}

pub(super) fn with_baseline(
    workspace: &Workspace,
    settings: &Settings,
    source: Source,
    matrix: Matrix,
) -> Result<Target> {
    let tree = workspace.head_of_source(&source.location())?;
    let mut target = Target::new(workspace, settings, source, matrix.clone(), Arc::clone(&tree))?;
    let mut before = Before::find(workspace, settings, &target.source, &target.matrix, &tree)?;
    // A matrix file is no part of the change if the head lacks it, or if it is the caller's own.
    let is_callers = |file: &PathBuf| {
        settings.matrix_files.iter().chain(&settings.paths).any(|named| absolute(named) == *file)
            && tree.is_tracked(file).is_ok_and(|is_tracked| !is_tracked)
    };
    let is_own = |file: &PathBuf| tree.relative(file).is_some() && tree.has(file) && !is_callers(file);
    let is_in_head = matrix.path.as_ref().is_some_and(is_own);
    // Nor may a pull request choose what it is compared with.
    let mut loosened = Vec::new();
    if is_in_head && matrix.names_baseline() && ci::merge_target().is_some() {
        let find = |reference: Option<String>| {
            let mut matrix = matrix.clone();
            matrix.baseline.reference = reference;
            Before::find(workspace, settings, &target.source, &matrix, &tree)
        };
        let named = find(None).ok().map(|target| target.matrix.and_then(|(_, old)| old.baseline.reference));
        let old =
            named.filter(|named| *named != matrix.baseline.reference).and_then(|named| find(named).ok());
        if let Some(old) = old.filter(|old| old.commit() != before.commit()) {
            loosened.push("baseline.ref".to_owned());
            before = old;
        }
    }
    if let Some((files, old_source)) = before.side().filter(|_| is_in_head && settings.command.compares()) {
        let implicit = settings.implicit_matrix(old_source.location())?;
        let old = before.matrix.as_ref().map_or(&implicit, |(_, old)| old);
        let (strict, keys) = matrix.with_gate_of(old, files, old_source.chart());
        loosened.extend(keys);
        if settings.keeps_old_gate {
            target = Target::new(workspace, settings, target.source, strict, tree)?;
        }
    }
    Ok(Target { before, loosened, ..target })
}

fn files_to_validate(workspace: &Workspace, settings: &Settings) -> Result<Target> {
    if let Some(chart) = settings.paths.iter().find(|path| path.join("Chart.yaml").is_file()) {
        let chart = slashed(chart);
        bail!("{chart} is a chart, and `validate` reads manifests; run: chartproof check {chart} --no-base");
    }
    let names: Vec<String> = settings.paths.iter().map(|path| slashed(path)).collect();
    let name = some_of(&names, 3);
    let source = Source::Manifests(current_folder(), names);
    let matrix = settings.implicit_matrix(source.location())?;
    // A glob in CI may name a pull request's symlinks.
    let tree = Tree::new(Repository::around(&current_folder()), None, settings.allow_outside);
    Ok(Target { name, ..Target::new(workspace, settings, source, matrix, Arc::new(tree))? })
}

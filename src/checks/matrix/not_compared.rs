//! Says which edits in the change took no part in the comparison.

use std::path::{Path, PathBuf};

use anyhow::Result;

use crate::config::Files;
use crate::findings::Results;
use crate::manifest::values;
use crate::model::{Comparison, Finding, Rule, SourceLine};
use crate::render::CellGroup;
use crate::support::{absolute, shown, slashed};
use crate::targets::{LeftOut, Releases, Target};

/// Where values files lie beside a chart.
const VALUES_FILES: [&str; 3] =
    ["*values*.{yaml,yml}", "ci/*.{yaml,yml}", "{env,envs,environments,values}/*.{yaml,yml}"];

pub fn check(
    target: &Target,
    releases: &Releases,
    groups: &[CellGroup],
    left_out: &LeftOut,
) -> Result<Results> {
    let mut findings = Vec::new();
    let mut add = |file: Option<&Path>, message: String| {
        let source = file
            .and_then(|file| target.tree.relative(file))
            .map(|file| SourceLine { file: slashed(file), line: 1 });
        findings.push(Finding { source, ..Finding::new(Rule::NotCompared, message) });
    };
    for file in &left_out.edited_files {
        let remedy =
            "both sides were rendered with one version of it; `baseline.values: own` gives each its own";
        add(Some(file), format!("the edit to {} took no part: {remedy}", shown(file)));
    }
    for file in &left_out.new_files {
        let message =
            format!("{file} took no part: the baseline lacks it, so both sides were rendered without it");
        add(Some(&absolute(Path::new(file))), message);
    }
    for key in &left_out.settings {
        let message = format!("the matrix's new value for {key} took no part: the baseline refuses it");
        add(target.matrix.path.as_deref(), message);
    }
    for file in perhaps_moved(target, groups)? {
        let cause = "it is new while a values file is gone; if that was moved and edited, move it first";
        add(Some(&file), format!("{} took no part: {cause}", shown(&file)));
    }
    for file in edited_and_unused(target, releases)? {
        add(Some(&file), format!("the edit to {} took no part: no case has that file", shown(&file)));
    }
    if let Some(charts) = releases.both_charts() {
        let is_edited = |(folder, digest): &(&PathBuf, _)| {
            charts.base.resolution.overruled.get(*folder).is_some_and(|old| old != *digest)
        };
        for (folder, _) in charts.head.resolution.overruled.iter().filter(is_edited) {
            let cause = "helm renders the committed copy in `charts/`";
            let message = format!("the edit to {} took no part: {cause}", shown(folder));
            add(Some(&folder.join("Chart.yaml")), message);
        }
    }
    Ok(findings.into())
}

/// The files of new cases, if the change also deletes a file that may have been moved there.
fn perhaps_moved(target: &Target, groups: &[CellGroup]) -> Result<Vec<PathBuf>> {
    let cells = groups
        .iter()
        .flat_map(|group| &group.cells)
        .filter(|planned| planned.requested && planned.comparison == Comparison::NewCase);
    let mut files = Vec::from_iter(
        cells.flat_map(|planned| planned.head.input.values.files.last()).map(|file| file.path.clone()),
    );
    files.dedup();
    let Some(baseline) = target.before.baseline.as_ref().filter(|_| !files.is_empty()) else {
        return Ok(Vec::new());
    };
    let gone = Vec::from_iter(baseline.changes()?.deleted.iter().map(|path| baseline.root().join(path)));
    let is_alike = |old: &PathBuf, new: &PathBuf| {
        old.parent() == new.parent()
            || old.file_name() == new.file_name()
            || old.file_name().is_some_and(|name| name.to_string_lossy().contains("values"))
    };
    files.retain(|new| gone.iter().any(|old| is_alike(old, new)));
    Ok(files)
}

fn edited_and_unused(target: &Target, releases: &Releases) -> Result<Vec<PathBuf>> {
    let mut found = Vec::new();
    let (Some((before, _)), Some(chart)) =
        (target.before.side().filter(|_| target.part_of.is_none()), releases.head.content.chart())
    else {
        return Ok(found);
    };
    let is_used = |file: &PathBuf| {
        let name = file.file_name().unwrap_or_default().to_string_lossy();
        let mut templates = chart.package.0.iter().filter(|(path, _)| path.starts_with("templates/"));
        target.cells.iter().flat_map(|cell| &cell.case.layers).any(|layer| layer.files.contains(file))
            || *file == chart.folder.join("values.yaml")
            || templates.any(|(_, text)| String::from_utf8_lossy(text).contains(&format!("{name}\"")))
    };
    for pattern in VALUES_FILES {
        // These are no part of the check, so one that cannot be read is no error.
        let files = target.tree.glob(&chart.folder, pattern).unwrap_or_default();
        for file in files.into_iter().filter(|file| !is_used(file)) {
            let Some(old) = target.file_before(&file).ok().flatten() else { continue };
            let [old, new] = [before.read(&old), target.tree.read(&file)]
                .map(|text| values::read(&text.ok().flatten().unwrap_or_default()));
            if old != new {
                found.push(file);
            }
        }
    }
    Ok(found)
}

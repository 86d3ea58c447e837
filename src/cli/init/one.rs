//! The first matrix file of one chart.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::lines::{Common, HEADER, quoted, relative};
use super::trial::{Trial, try_out};
use crate::config::{Files, Flags};
use crate::manifest::{BUILT_IN, KubeVersion};
use crate::sources::{Package, Tree};
use crate::support::allows;

/// Where charts keep values for testing, from the chart's folder. The first that matches is taken.
const VALUES: [&str; 9] = [
    "ci/*-values.yaml",
    "ci/*.yaml",
    "tests/values/*.yaml",
    "test/values/*.yaml",
    "test-values/*.yaml",
    "values/*.yaml",
    "values-*.yaml",
    "values.*.yaml",
    "examples/*values*.yaml",
];

/// The same from the root of a repository with one chart.
const REPOSITORY_VALUES: [&str; 3] = [".ci/clusters/*.yaml", ".ci/*values*.yaml", "ci/*values*.yaml"];

/// The text of a file in `folder`, and remarks on what was set aside.
pub fn draft(
    tree: &Tree,
    chart: &Path,
    common: &Common,
    flags: &Flags,
    folder: &Path,
    is_only_chart: bool,
) -> Result<(String, Vec<String>)> {
    let constraint =
        Package::load(tree, chart).map(|package| package.field("kubeVersion")).unwrap_or_default();
    let allowed = Vec::from_iter(
        BUILT_IN.map(KubeVersion::of_minor).filter(|version| allows(&constraint, &version.full)),
    );
    let ends = BTreeSet::from_iter(allowed.first().into_iter().chain(allowed.last()));
    let versions = Vec::from_iter(ends.iter().map(ToString::to_string)).join(", ");
    let each = values_files(tree, chart, is_only_chart);
    let text = |folder: &Path, trial: &Trial| {
        let mut lines = vec![
            HEADER.to_owned(),
            format!("chart: {}", relative(chart, folder)),
            "\n# The oldest and newest that the chart allows. A range such as 1.30..1.34 works too.".into(),
            format!("kube_versions: [{versions}]"),
        ];
        lines.extend(common.dependencies());
        lines.push(
            "\n# A case is a set of values. Add one that switches each optional component on.\ncases:".into(),
        );
        lines.extend((!trial.skipped.contains("default")).then(|| "  - name: default".to_owned()));
        lines.extend(each.iter().map(|each| format!("  - each: {}", relative(each, folder))));
        let skip =
            |case: &String| format!("  - name: {} # renders nothing as it is\n    skip: true", quoted(case));
        lines.extend(trial.skipped.iter().map(skip).chain(common.gate(trial.has_errors)));
        lines.join("\n")
    };
    let trial = try_out(|folder| text(folder, &Trial::default()), flags)?;
    Ok((text(folder, &trial), trial.remarks))
}

fn values_files(tree: &Tree, chart: &Path, is_only_chart: bool) -> Option<PathBuf> {
    let root = tree.repository.as_ref().map(|repository| repository.root.as_path()).filter(|_| is_only_chart);
    let of_root = root.into_iter().flat_map(|root| REPOSITORY_VALUES.iter().map(move |glob| (root, glob)));
    let mut places = VALUES.iter().map(|glob| (chart, glob)).chain(of_root);
    let found = places.find(|(folder, glob)| tree.glob(folder, glob).is_ok_and(|found| !found.is_empty()));
    found.map(|(folder, glob)| folder.join(glob))
}

//! The first matrix file of one chart.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::Result;

use super::cover::Covering;
use super::lines::{Common, HEADER, quoted, relative};
use super::trial::{Trial, try_out};
use super::values_files;
use crate::config::Flags;
use crate::manifest::{BUILT_IN, KubeVersion, Lenient};
use crate::sources::{Package, Tree};
use crate::support::allows;

pub struct OneChart<'a> {
    pub tree: &'a Tree,
    pub chart: &'a Path,
    pub is_only_chart: bool,
    /// For `--cover`: the folder of its snapshots.
    pub snapshots: Option<&'a Path>,
}

/// The text of a file in `folder`, which is empty if none is to be written, and remarks on what was set aside.
pub fn draft(one: &OneChart, common: &Common, flags: &Flags, folder: &Path) -> Result<(String, Vec<String>)> {
    let OneChart { tree, chart, is_only_chart, snapshots } = *one;
    let package = Package::load(tree, chart).unwrap_or_default();
    let constraint = package.field("kubeVersion");
    let omitted = common.omitted.iter().filter(|name| is_only_chart || may_depend_on(&package, name));
    let common = &Common { omitted: omitted.cloned().collect(), ..common.clone() };
    let allowed = Vec::from_iter(
        BUILT_IN.map(KubeVersion::of_minor).filter(|version| allows(&constraint, &version.full)),
    );
    let ends = Vec::from_iter(
        BTreeSet::from_iter(allowed.first().into_iter().chain(allowed.last()))
            .iter()
            .map(ToString::to_string),
    );
    let head = |folder: &Path, versions: &[String]| {
        let lines = [
            HEADER.to_owned(),
            format!("chart: {}", relative(chart, folder)),
            "\n# The oldest and newest that the chart allows. A range such as 1.30..1.34 works too.".into(),
            format!("kube_versions: [{}]", versions.join(", ")),
        ];
        [lines.to_vec(), common.dependencies()].concat()
    };
    let newest = &ends[ends.len().saturating_sub(1)..];
    let covering = snapshots.map(|_| {
        Covering::find(&|folder| head(folder, newest), values_files::all(tree, chart, is_only_chart), flags)
    });
    let covering = match covering.transpose() {
        Ok(covering) => covering,
        // A file without cases would be in the way of the next attempt.
        Err(error) => return Ok((String::new(), vec![format!("no cases could be found: {error:#}")])),
    };
    let each = values_files::usual_glob(tree, chart, is_only_chart);
    let text = |folder: &Path, trial: &Trial| {
        let mut lines = head(folder, &ends);
        if let Some(covering) = &covering {
            lines.extend(covering.lines(folder, &trial.skipped));
        } else {
            lines.push(
                "\n# A case is a set of values. Add one that switches each optional component on.\ncases:"
                    .into(),
            );
            lines.extend((!trial.skipped.contains("default")).then(|| "  - name: default".to_owned()));
            lines.extend(each.iter().map(|each| format!("  - each: {}", relative(each, folder))));
            let skip = |case: &String| {
                format!("  - name: {} # renders nothing as it is\n    skip: true", quoted(case))
            };
            lines.extend(trial.skipped.iter().map(skip));
        }
        [lines, common.gate(trial.has_errors)].concat().join("\n")
    };
    let trial = try_out(|folder| text(folder, &Trial::default()), flags)?;
    let stored = snapshots.map(|own| {
        format!(
            "\n# `chartproof snapshot update` writes these, and `check` compares with them.\nsnapshots: {}\n",
            relative(own, folder)
        )
    });
    let text = text(folder, &trial) + &stored.unwrap_or_default();
    let remark = covering.map(|covering| covering.remark(&trial.skipped));
    Ok((text, remark.into_iter().chain(trial.remarks).collect()))
}

/// A dependency that lies in the repository may have dependencies of its own.
fn may_depend_on(package: &Package, name: &str) -> bool {
    let declaration = package.yaml(package.declaring_files().0).unwrap_or_default();
    declaration["dependencies"].items().iter().any(|one| {
        let repository = one["repository"].text();
        one["name"] == name
            || one["alias"] == name
            || repository.is_empty()
            || repository.starts_with("file:")
    })
}

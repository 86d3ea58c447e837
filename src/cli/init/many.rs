//! The first matrix file of a repository with several charts.

use std::path::{Path, PathBuf};

use anyhow::Result;
use rayon::prelude::*;

use super::chart_testing::ChartTesting;
use super::lines::{Common, HEADER, quoted, relative};
use super::trial::{Trial, try_out};
use crate::config::Flags;
use crate::sources::Tree;
use crate::support::{seen_from, shown};

pub struct Charts<'a> {
    pub tree: &'a Tree,
    pub folders: &'a [PathBuf],
    pub all: &'a [PathBuf],
    pub chart_testing: &'a ChartTesting,
}

/// The text of a file in `here`, and remarks on what was set aside.
pub fn draft(charts: &Charts, common: &Common, flags: &Flags, here: &Path) -> Result<(String, Vec<String>)> {
    let Charts { tree, chart_testing, .. } = charts;
    let is_deprecated = |chart: &Path| {
        chart_testing.excludes_deprecated
            && tree.yaml(&chart.join("Chart.yaml")).is_ok_and(|own| own["deprecated"] == true)
    };
    let mut excluded =
        Vec::from_iter(chart_testing.excluded.iter().map(|name| format!("  - {}", quoted(name))));
    let (deprecated, kept): (Vec<_>, Vec<_>) = charts
        .all
        .iter()
        .filter(|chart| !chart_testing.excludes(chart))
        .partition(|chart| is_deprecated(chart));
    excluded.extend(deprecated.iter().map(|chart| format!("  - {} # deprecated", pattern(chart, here))));

    let alone = |chart: &Path, folder: &Path| {
        format!("charts: {}\n{}\n", relative(chart, folder), common.dependencies().join("\n"))
    };
    let trials: Vec<Trial> =
        kept.par_iter().map(|chart| try_out(|folder| alone(chart, folder), flags)).collect::<Result<_>>()?;
    let (mut skipped, mut remarks) = (Vec::new(), Vec::new());
    for (chart, trial) in kept.iter().zip(&trials) {
        let name = pattern(chart, here);
        if let Some(cause) = &trial.hopeless {
            excluded.push(format!("  - {name} # no case renders yet"));
            remarks.push(format!(
                "{}: left out until a file ci/NAME-values.yaml makes it render: {cause}",
                shown(chart)
            ));
            continue;
        }
        remarks.extend(trial.remarks.iter().map(|remark| format!("{}: {remark}", shown(chart))));
        let cases = Vec::from_iter(trial.skipped.iter().map(|case| quoted(case)));
        skipped.extend((!cases.is_empty()).then(|| format!("  {name}: [{}]", cases.join(", "))));
    }

    let folders = Vec::from_iter(charts.folders.iter().map(|folder| relative(folder, here)));
    let mut lines = vec![
        HEADER.to_owned(),
        "# Each chart is rendered with its defaults and with each of its ci/*-values.yaml.".into(),
        "# A chartproof.yaml with `chart: .` in a chart's folder takes the place of this one.".into(),
        format!("charts: [{}]", folders.join(", ")),
    ];
    for (key, entries) in
        [("exclude:", excluded), ("\n# These render nothing as they are.\nskip_cases:", skipped)]
    {
        lines.extend((!entries.is_empty()).then(|| key.to_owned()).into_iter().chain(entries));
    }
    lines.push("\n# By default the newest that each chart allows.\n# kube_versions: [1.30, 1.34]".into());
    lines.extend(
        common.dependencies().into_iter().chain(common.gate(trials.iter().any(|trial| trial.has_errors))),
    );
    Ok((lines.join("\n"), remarks))
}

/// Matches that chart alone. Without a slash it would match each folder of that name.
fn pattern(chart: &Path, here: &Path) -> String {
    let path = globset::escape(&seen_from(here, chart));
    quoted(&if path.contains('/') { path } else { format!("./{path}") })
}

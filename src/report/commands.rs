//! The commands that repeat a failure, and the advice on what to do about it.

use std::collections::HashSet;

use indexmap::IndexSet;

use super::folds::shared_lines;
use super::wording::assignments;
use crate::model::{CellRecord, Comparison, Report, Rule, Witness};
use crate::support::{shell_line, without_flag};

/// Commands that show each failure again: one for each first cell of a failure.
pub fn reproductions(report: &Report) -> Vec<String> {
    let failing = report.changes.iter().filter(|change| change.fails() && change.witness.is_none());
    let changes = failing.map(|change| (&change.chart, change.cells.first(), false, &change.source));
    let findings =
        report.findings.iter().filter(|finding| report.fails(finding) && finding.witness.is_none());
    let failures =
        changes.chain(findings.map(|finding| (&finding.chart, finding.cells.first(), true, &finding.source)));
    let mut commands = IndexSet::new();
    let (shared, mut seen) = (shared_lines(report), HashSet::new());
    for (chart, id, is_finding, source) in failures {
        // One release is enough to show what a line does to many.
        if source.as_ref().is_some_and(|source| shared.contains(source) && !seen.insert(source)) {
            continue;
        }
        let cell = report.cells.iter().find(|cell| cell.chart == *chart && Some(&cell.id) == id);
        commands.insert(command(report, chart, cell.map(|cell| cell.id.as_str())));
        commands.extend(
            cell.filter(|_| is_finding && report.command != "validate")
                .into_iter()
                .flat_map(|cell| with_helm(report, cell)),
        );
    }
    commands.into_iter().collect()
}

/// Plain helm's commands for the cell: the baseline's and the head's, each in a copy of its commit.
pub fn with_helm(report: &Report, cell: &CellRecord) -> Vec<String> {
    let Some(chart) = report.chart(&cell.chart).filter(|_| !cell.command.starts_with("chartproof")) else {
        return Vec::new();
    };
    let base = chart
        .base
        .as_ref()
        .and_then(|base| base.commit.as_ref())
        .filter(|_| cell.comparison == Comparison::Compared);
    let head = chart.committed_head().map_or(cell.command.clone(), |commit| in_commit(commit, &cell.command));
    match base {
        Some(commit) => vec![in_commit(commit, &cell.command) + " # the baseline", head + " # the head"],
        None => vec![head],
    }
}

/// Wraps a command so that it runs in a temporary copy of the commit, in the same folder as here.
pub fn in_commit(commit: &str, command: &str) -> String {
    let commit = commit.get(..12).unwrap_or(commit);
    format!(
        r#"(copy=$(mktemp -d) && git -C "./$(git rev-parse --show-cdup)" archive {commit} | tar -xC "$copy" && cd "$copy/$(git rev-parse --show-prefix)" && {command})"#
    )
}

/// The command that repeats the run for a chart, or for one of its cells.
pub fn command(report: &Report, chart: &str, cell: Option<&str>) -> String {
    let arguments = report.chart(chart).map_or("", |chart| &chart.arguments);
    let is_release = report.is_release(chart);
    let narrowing = cell
        .filter(|_| report.cells.iter().filter(|other| !is_release || other.chart == chart).count() > 1)
        .map_or_else(String::new, |id| format!(" {}", shell_line(["--cell", id])));
    let is_excluded = report.cells.iter().any(|other| {
        other.chart == chart
            && Some(other.id.as_str()) == cell
            && matches!(other.comparison, Comparison::Excluded | Comparison::NewCase | Comparison::MustFail)
    });
    // Alone, such a cell would leave nothing to compare once it is mended.
    let arguments = if is_excluded && report.command == "check" {
        without_flag(arguments, "--base") + " --no-base"
    } else {
        arguments.to_owned()
    };
    format!("chartproof {} {arguments}{narrowing}", report.command)
}

/// The command that shows what a witness does, without exploring. A finding needs `check`.
pub fn of_witness(
    report: &Report,
    chart: &str,
    cells: &[String],
    witness: &Witness,
    is_finding: bool,
) -> String {
    let mut arguments = report.chart(chart).map_or("", |chart| &chart.arguments).replace(" --explore", "");
    let mut words = vec!["--cell".to_owned(), cells.concat()];
    for (flag, value) in [
        ("--kube-version", &witness.kube_version),
        ("--release", &witness.release),
        ("--namespace", &witness.namespace),
    ] {
        if let Some(value) = value {
            arguments = without_flag(&arguments, flag);
            words.extend([flag.into(), value.clone()]);
        }
    }
    words.extend(witness.api_versions.iter().flat_map(|api| ["--api-versions".into(), api.clone()]));
    for (path, value) in assignments(witness) {
        let keys = Vec::from_iter(path.keys().iter().map(|key| key.replace('.', "\\.")));
        words.extend(["--set-json".into(), format!("{}={value}", keys.join("."))]);
    }
    let command = if is_finding { "check --no-explore" } else { "diff" };
    format!("chartproof {command} {arguments} {}", shell_line(words))
}

/// What to do about a failure, besides mending the chart.
pub fn advice(report: &Report) -> Vec<String> {
    let mut advice = report.incomplete.clone();
    let known = report.findings.iter().filter(|finding| finding.preexisting && report.fails(finding)).count();
    if known > 0 {
        advice.push(format!(
            "The baseline has {known} of these errors too; --new-only fails on new ones alone."
        ));
    }
    for chart in &report.charts {
        let failing =
            || report.findings.iter().filter(|finding| finding.chart == chart.name && report.fails(finding));
        let accept = chart.accept.iter();
        advice.extend(accept.map(|command| {
            format!("If the change is intended, record that and commit the file:\n{command}")
        }));
        let changes = report.changes.iter().filter(|change| change.chart == chart.name && change.fails());
        let mut witnesses = changes.filter_map(|change| change.witness.as_ref());
        if let Some(Witness { values, .. }) = witnesses
            .find(|witness| **witness == Witness { values: witness.values.clone(), ..Witness::default() })
        {
            advice.push(format!("To keep checking such values, add a case to the matrix's `cases`:\n- {{name: witness, set: {values}}}"));
        }
        if failing().any(|finding| finding.rule == Rule::Snapshot) {
            advice.push(format!(
                "To bring the snapshots up to date (or `snapshot review`):\nchartproof snapshot update {}",
                without_flag(&chart.arguments_to_write(), "--base")
            ));
        }
    }
    IndexSet::<String>::from_iter(advice).into_iter().collect()
}

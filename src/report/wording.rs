//! The sentences and snippets that every format for people shares.

use std::collections::BTreeSet;

use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use crate::manifest::emit;
use crate::manifest::path::{Path, Step};
use crate::model::{
    BaselineState, Change, Class, Comparison, Finding, Gap, Op, Report, Revision, Rule, Severity, Verdict,
};
use crate::support::words::{count, shell_line, some_of};

/// Control characters made visible, so that a chart cannot drive a terminal or hide text.
pub fn tame(text: &str) -> String {
    let is_wild = |c: char| {
        c.is_control() && c != '\n' && c != '\t'
            || matches!(c, '\u{202a}'..='\u{202e}' | '\u{2066}'..='\u{2069}' | '\u{2028}' | '\u{2029}' | '\u{fffe}' | '\u{ffff}')
    };
    text.chars().flat_map(|c| if is_wild(c) { c.escape_default().collect() } else { vec![c] }).collect()
}

/// The same, on one line.
pub fn one_line(text: &str) -> String {
    tame(text).replace('\n', "\\n")
}

pub fn verdict(report: &Report) -> &'static str {
    if report.verdict == Verdict::Pass { "PASS" } else { "FAIL" }
}

pub fn revision(revision: &Revision) -> String {
    match revision.commit.as_deref().map(|commit| (commit, commit.get(..7).unwrap_or(commit))) {
        Some((commit, short)) if commit.starts_with(&revision.name) => short.to_owned(),
        Some((_, short)) => format!("{} {short}", revision.name),
        None => revision.name.clone(),
    }
}

/// What was proved, in one line.
pub fn headline(report: &Report) -> String {
    let summary = &report.summary;
    let of_class = |class: Class| report.changes.iter().filter(move |change| change.class == class);
    let mut parts = vec![if summary.compared > 0 && report.command != "place" {
        comparison(report)
    } else {
        without_comparison(report)
    }];
    for (op, verb) in [(Op::Added, "added"), (Op::Removed, "removed")] {
        let workloads: BTreeSet<_> = of_class(Class::Workload)
            .filter(|change| change.op == op)
            .map(|change| (&change.chart, &change.resource))
            .collect();
        parts.extend(
            (!workloads.is_empty()).then(|| format!("{} {verb}", count(workloads.len(), "workload"))),
        );
    }
    let failing = report.findings.iter().filter(|finding| report.fails(finding)).count();
    let numbers = [
        (of_class(Class::Capacity).count(), "capacity change"),
        (of_class(Class::Other).count(), "other change"),
        (report.raw.len(), "text difference"),
        (failing, "error"),
        (summary.errors - failing, "accepted or preexisting error"),
        (summary.warnings, "warning"),
    ];
    parts.extend(
        numbers.into_iter().filter(|(number, _)| *number > 0).map(|(number, noun)| count(number, noun)),
    );
    parts.extend(report.shard.as_ref().map(|shard| format!("shard {}/{}", shard.index, shard.count)));
    parts.join("; ")
}

fn comparison(report: &Report) -> String {
    let summary = &report.summary;
    let bases: BTreeSet<String> =
        report.charts.iter().filter_map(|chart| chart.base.as_ref()).map(revision).collect();
    let accepted =
        report.changes.iter().filter(|change| change.class == Class::Scheduling && change.accepted).count();
    let broken = report.cells.iter().filter(|cell| cell.comparison == Comparison::BaselineFails).count();
    format!(
        "{}{} in {} against {}{}",
        count(summary.scheduling_changes, "scheduling change"),
        if accepted > 0 { format!(" ({accepted} accepted)") } else { String::new() },
        count(summary.compared, "cell"),
        some_of(&Vec::from_iter(bases), 2),
        match (summary.cells - summary.compared, broken) {
            (0, _) => String::new(),
            (others, 0) => format!("; {} not compared", count(others, "cell")),
            (others, _) => format!(
                "; {} not compared (nothing was proved for {broken}, where the baseline fails to render)",
                count(others, "cell")
            ),
        }
    )
}

fn without_comparison(report: &Report) -> String {
    let (summary, cells) = (&report.summary, count(report.summary.cells, "cell"));
    let any_cell = |state: Comparison| report.cells.iter().any(|cell| cell.comparison == state);
    let any_chart = |state: BaselineState| report.charts.iter().any(|chart| chart.baseline == state);
    match report.command.as_str() {
        _ if report.charts.is_empty() => "no chart changed, so nothing was checked".to_owned(),
        _ if report.cells.is_empty() => "this shard has no cells".to_owned(),
        "validate" => format!("{} validated", count(summary.validated, "resource")),
        "check" | "diff" if any_cell(Comparison::BaselineFails) => {
            format!("nothing was proved about {cells}: the baseline fails to render")
        }
        "check" | "diff" if any_cell(Comparison::HeadFails) => {
            format!("nothing was proved about {cells}: the head fails to render")
        }
        "check" | "diff" if any_chart(BaselineState::NewChart) => {
            format!("{cells} checked; nothing was compared, since the chart is new")
        }
        "check" | "diff" if any_chart(BaselineState::NoRepository) => {
            format!("{cells} checked; nothing was compared, since there is no git repository")
        }
        "check" | "diff" => format!("{cells} checked; nothing was compared"),
        "wiring" => {
            let values: BTreeSet<_> = report.wiring.iter().map(|wire| (&wire.chart, &wire.value)).collect();
            format!(
                "{} traced to {}",
                count(values.len(), "scheduling value"),
                count(report.charts.iter().map(|chart| chart.workloads.len()).sum(), "workload")
            )
        }
        "coverage" => {
            let (rendered, all) = report
                .charts
                .iter()
                .flat_map(|chart| &chart.coverage)
                .fold((0, 0), |sums, of| (sums.0 + of.rendered, sums.1 + of.templates));
            format!("{rendered} of {} rendered by {cells}", count(all, "template"))
        }
        "place" => {
            let answers = |fits| report.placements.iter().filter(|row| row.fits == fits).count();
            format!(
                "in {cells}, {} fit, {} do not, and {} cannot be decided",
                count(answers(Some(true)), "placement"),
                answers(Some(false)),
                answers(None)
            )
        }
        "snapshot check" => format!(
            "{} against the snapshots of {cells}",
            count(summary.scheduling_changes, "scheduling change")
        ),
        command => format!("{command} of {cells}"),
    }
}

/// The cells of an entry, in few words.
pub fn cells(report: &Report, chart: &str, ids: &[String]) -> String {
    let all: Vec<_> = report.cells.iter().filter(|cell| cell.chart == chart).collect();
    let compared = all.iter().filter(|cell| cell.comparison == Comparison::Compared).map(|cell| &cell.id);
    match ids.len() {
        0..=3 => ids.join(", "),
        number if number == all.len() => format!("all {number} cells"),
        number if compared.eq(ids) => format!("all {number} compared cells"),
        number => format!("{number} cells: {}", some_of(ids, 3)),
    }
}

/// The resource and what happened to it.
pub fn change_title(change: &Change) -> String {
    let marks = [(change.upgrade, " on upgrade"), (change.accepted, " (accepted)")];
    format!(
        "{} {}{}",
        change.resource,
        change.summary,
        marks.iter().filter(|(on, _)| *on).map(|(_, mark)| *mark).collect::<String>()
    )
}

pub fn finding_title(finding: &Finding) -> String {
    let marks = [(finding.preexisting, " (preexisting)"), (finding.accepted, " (accepted)")];
    let subject = [&finding.resource, &finding.template, finding.value.as_deref().unwrap_or_default()]
        .into_iter()
        .find(|subject| !subject.is_empty());
    let marks: String = marks.iter().filter(|(on, _)| *on).map(|(_, mark)| *mark).collect();
    format!("{}{}{marks}", finding.rule, subject.map_or_else(String::new, |subject| format!(" {subject}")))
}

/// A change's values as lines of YAML, marked `-`, `+` or ` `.
pub fn change_lines(change: &Change) -> Vec<(char, String)> {
    let path: Path = change.path.parse().unwrap_or_default();
    let text = |value: &Value| match (value, path.0.last()) {
        (Value::Null, _) => String::new(),
        (Value::String(text), _) if text.contains('\n') => text.clone(),
        (_, Some(Step::Key(key))) => emit::to_yaml(&Value::from_iter([(key.clone(), value.clone())])),
        (_, Some(_)) => emit::to_yaml(&Value::from_iter([value.clone()])),
        (_, None) => emit::to_yaml(value),
    };
    let (before, after) = (text(&change.before), text(&change.after));
    if before == after {
        return vec![(
            ' ',
            format!(
                "{} (the value differs; --show-secrets prints it)",
                before.lines().next().unwrap_or_default()
            ),
        )];
    }
    let mut lines = Vec::new();
    for (index, hunk) in
        TextDiff::from_lines(&before, &after).unified_diff().context_radius(2).iter_hunks().enumerate()
    {
        lines.extend((index > 0).then(|| (' ', "...".to_owned())));
        for line in hunk.iter_changes() {
            let mark = match line.tag() {
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
                ChangeTag::Equal => ' ',
            };
            let is_cut = line.missing_newline() && before.trim_end() == after.trim_end();
            lines.push((
                mark,
                line.value().trim_end_matches('\n').to_owned()
                    + if is_cut { " (no final newline)" } else { "" },
            ));
        }
    }
    lines
}

/// The version changes of a report in one line.
pub fn version_line(changes: &[&Change]) -> String {
    let moves: BTreeSet<String> = changes
        .iter()
        .map(|change| format!("{} -> {}", emit::inline(&change.before), emit::inline(&change.after)))
        .collect();
    let resources: BTreeSet<_> = changes.iter().map(|change| (&change.chart, &change.resource)).collect();
    format!(
        "{} on {}: {}",
        count(changes.len(), "version label"),
        count(resources.len(), "resource"),
        some_of(&Vec::from_iter(moves), 3)
    )
}

pub fn class_heading(class: Class) -> &'static str {
    match class {
        Class::Scheduling => "Scheduling changes",
        Class::Workload => "Workloads added and removed",
        Class::Capacity => "Capacity changes",
        Class::Other => "Other changes",
        Class::Version => "Version changes",
    }
}

pub fn severity_heading(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "Errors",
        Severity::Warning => "Warnings",
        Severity::Note => "Notes",
    }
}

pub fn gap(report: &Report, gap: &Gap) -> String {
    let subjects =
        if gap.subjects.is_empty() { String::new() } else { format!(": {}", some_of(&gap.subjects, 6)) };
    format!("{}{}{subjects}", chart_prefix(report, &gap.chart), gap.message)
}

/// The chart's name, where the report has several.
pub fn chart_prefix(report: &Report, chart: &str) -> String {
    if report.charts.len() > 1 { format!("[{chart}] ") } else { String::new() }
}

/// What was masked, resource by resource.
pub fn masked_lines(report: &Report) -> Vec<String> {
    let groups = report.masked.chunk_by(|a, b| (&a.chart, &a.resource) == (&b.chart, &b.resource));
    let line = |group: &[crate::model::Masked]| {
        let paths: Vec<String> = group
            .iter()
            .map(|masked| {
                format!("{}{}", masked.path, if masked.reason == "random" { "" } else { " (by the matrix)" })
            })
            .collect();
        format!("{}{}: {}", chart_prefix(report, &group[0].chart), group[0].resource, some_of(&paths, 4))
    };
    groups.map(line).collect()
}

/// Commands that show each failure again: one for each first cell of a failure.
pub fn reproductions(report: &Report) -> Vec<String> {
    let changes = report
        .changes
        .iter()
        .filter(|change| change.fails())
        .map(|change| (&change.chart, change.cells.first(), false));
    let findings = report.findings.iter().filter(|finding| report.fails(finding));
    let failures = changes.chain(findings.map(|finding| (&finding.chart, finding.cells.first(), true)));
    let mut commands = indexmap::IndexSet::new();
    for (chart, id, is_finding) in failures {
        let cell = report.cells.iter().find(|cell| cell.chart == *chart && Some(&cell.id) == id);
        commands.insert(command(report, chart, cell.map(|cell| cell.id.as_str())));
        commands.extend(
            cell.filter(|_| is_finding && report.command != "validate").map(|cell| cell.command.clone()),
        );
    }
    commands.into_iter().collect()
}

/// The command that repeats the run for a chart, or for one of its cells.
pub fn command(report: &Report, chart: &str, cell: Option<&str>) -> String {
    let arguments = report.chart(chart).map_or("", |chart| &chart.arguments);
    let narrowing = cell
        .filter(|_| report.cells.len() > 1)
        .map_or_else(String::new, |id| format!(" {}", shell_line(["--cell", id])));
    let is_excluded = report.cells.iter().any(|other| {
        other.chart == chart
            && Some(other.id.as_str()) == cell
            && matches!(other.comparison, Comparison::Excluded | Comparison::NewCase | Comparison::MustFail)
    });
    // Alone, such a cell would leave nothing to compare once it is mended.
    let arguments = if is_excluded && report.command == "check" {
        without(arguments, "--base") + " --no-base"
    } else {
        arguments.to_owned()
    };
    format!("chartproof {} {arguments}{narrowing}", report.command)
}

/// A command line without a flag and its value.
fn without(arguments: &str, flag: &str) -> String {
    let words = shlex::split(arguments).unwrap_or_default();
    shell_line(
        (0..words.len())
            .filter(|at| !words[at.saturating_sub(1)..=*at].iter().any(|word| word == flag))
            .map(|at| &words[at]),
    )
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
        // These commands write to the working tree.
        let arguments = without(&chart.arguments, "--head");
        let is_gated = report.changes.iter().any(|change| change.chart == chart.name && change.fails())
            || failing().any(Finding::is_acceptable);
        if is_gated && chart.base.as_ref().is_some_and(|base| base.commit.is_some()) {
            advice.push(format!("If the change is intended, record that and commit the file:\nchartproof accept {} --reason 'WHY'", arguments.replace(" --raw", "")));
        }
        if failing().any(|finding| finding.rule == Rule::Snapshot) {
            advice.push(format!(
                "To bring the snapshots up to date (or `snapshot review`):\nchartproof snapshot update {}",
                without(&arguments, "--base")
            ));
        }
    }
    advice
}

/// The tools that ran and how much they did.
pub fn footer(report: &Report) -> String {
    let mut parts = vec![count(report.summary.cells, "cell")];
    if let Some(validator) = report.tools.get("validator") {
        let name = if validator == "builtin" { "the builtin validator" } else { validator };
        parts.push(format!("{} validated by {name}", count(report.summary.validated, "resource")));
        parts.extend(
            (report.summary.not_validated > 0)
                .then(|| format!("{} with no schema", report.summary.not_validated)),
        );
    }
    parts.extend(
        report
            .tools
            .iter()
            .filter(|(name, _)| !matches!(name.as_str(), "validator" | "chartproof"))
            .map(|(name, version)| format!("{name} {version}")),
    );
    parts.join(", ")
}

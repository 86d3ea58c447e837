//! Changes and findings as one list, for the formats that treat them alike.

use super::safe::{one_line, tame};
use super::{commands, wording};
use crate::model::{Change, Class, Finding, Report, Severity, Witness};

pub struct Entry<'a> {
    pub chart: &'a str,
    /// A finding's rule, or `CLASS-change`.
    pub rule: String,
    /// An error only if it fails the run.
    pub severity: Severity,
    /// `None` for a finding.
    pub class: Option<Class>,
    pub title: String,
    /// The field that it is about.
    pub path: &'a str,
    /// Sentences.
    pub details: Vec<String>,
    /// Lines of YAML, marked `-`, `+` or ` `.
    pub lines: Vec<(char, String)>,
    pub file: Option<&'a str>,
    pub line: Option<usize>,
    pub cells: &'a [String],
}

impl Entry<'_> {
    /// The details and the lines as plain text.
    pub fn body(&self) -> String {
        let lines = self.lines.iter().map(|(mark, text)| format!("{mark} {text}"));
        self.details.iter().cloned().chain(lines).collect::<Vec<_>>().join("\n")
    }
}

/// Scheduling changes first, then errors, the other changes, and the other findings. The version
/// changes of a chart are one entry.
pub fn all(report: &Report) -> Vec<Entry<'_>> {
    let changes = report.changes.iter().filter(|change| change.class != Class::Version);
    let changes = changes.map(|change| of_change(report, change));
    let mut entries: Vec<Entry> =
        changes.chain(report.findings.iter().map(|finding| of_finding(report, finding))).collect();
    for chart in &report.charts {
        let all = report.changes.iter();
        let versions: Vec<&Change> =
            all.filter(|change| change.class == Class::Version && change.chart == chart.name).collect();
        if let Some(first) = versions.iter().max_by_key(|change| change.fails()) {
            entries.push(Entry {
                title: one_line(&wording::version_line(&versions)),
                details: Vec::new(),
                lines: Vec::new(),
                ..of_change(report, first)
            });
        }
    }
    entries.extend(report.raw.iter().map(|diff| {
        Entry {
            chart: &diff.chart,
            rule: "text-change".into(),
            severity: if report.text_diff_fails(diff) { Severity::Error } else { Severity::Note },
            class: Some(Class::Other),
            title: "the text differs".into(),
            path: "",
            details: Vec::new(),
            lines: diff
                .diff
                .lines()
                .map(|line| (line.chars().next().unwrap_or(' '), one_line(line.get(1..).unwrap_or_default())))
                .collect(),
            file: None,
            line: None,
            cells: &diff.cells,
        }
    }));
    entries.sort_by_key(|entry| {
        (entry.class != Some(Class::Scheduling), entry.severity != Severity::Error, entry.class.is_none())
    });
    entries
}

fn details<'a>(
    report: &Report,
    chart: &str,
    sentences: impl Iterator<Item = &'a String>,
    path: &str,
    template: &str,
    cells: &[String],
) -> Vec<String> {
    let place = [("at", path), ("in", template), ("cells:", &wording::cells(report, chart, cells))];
    let place =
        place.iter().filter(|(_, text)| !text.is_empty()).map(|(lead, text)| format!("{lead} {text}"));
    sentences.cloned().chain(place).map(|text| tame(&text)).collect()
}

fn witness(
    report: &Report,
    chart: &str,
    cells: &[String],
    witness: Option<&Witness>,
    is_finding: bool,
) -> Vec<String> {
    let said = |witness| {
        [
            wording::witness(witness),
            format!("to see it: {}", commands::of_witness(report, chart, cells, witness, is_finding)),
        ]
    };
    witness.into_iter().flat_map(said).collect()
}

fn lines(change: &Change) -> impl Iterator<Item = (char, String)> {
    wording::change_lines(change).into_iter().map(|(mark, text)| (mark, one_line(&text)))
}

fn of_change<'a>(report: &Report, change: &'a Change) -> Entry<'a> {
    let source = change.source.as_ref();
    let witness = witness(report, &change.chart, &change.cells, change.witness.as_ref(), false);
    Entry {
        chart: &change.chart,
        rule: format!("{}-change", change.class),
        severity: if change.fails() { Severity::Error } else { Severity::Note },
        class: Some(change.class),
        title: one_line(&(wording::chart_prefix(report, &change.chart) + &wording::change_title(change))),
        details: details(
            report,
            &change.chart,
            change.consequences.iter().chain(&witness),
            &change.path,
            &wording::place(source, &change.template),
            &change.cells,
        ),
        path: &change.path,
        lines: lines(change).collect(),
        file: source.map(|source| &*source.file).or(change.file.as_deref()),
        line: source.map(|source| source.line).or(change.line),
        cells: &change.cells,
    }
}

fn of_finding<'a>(report: &Report, finding: &'a Finding) -> Entry<'a> {
    let source = finding.source.as_ref();
    let witness = witness(report, &finding.chart, &finding.cells, finding.witness.as_ref(), true);
    Entry {
        chart: &finding.chart,
        rule: finding.rule.to_string(),
        severity: if report.fails(finding) {
            Severity::Error
        } else {
            finding.severity.max(Severity::Warning)
        },
        class: None,
        title: one_line(&(wording::chart_prefix(report, &finding.chart) + &wording::finding_title(finding))),
        details: details(
            report,
            &finding.chart,
            [&finding.message].into_iter().chain(&witness),
            &finding.path,
            &wording::place(source, &finding.template),
            &finding.cells,
        ),
        path: &finding.path,
        lines: finding.changes.iter().flat_map(lines).collect(),
        file: source.map(|source| &*source.file).or(finding.file.as_deref()),
        line: source.map(|source| source.line).or(finding.line),
        cells: &finding.cells,
    }
}

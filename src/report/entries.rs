//! Changes and findings as one list, for the formats that treat them alike.

use super::safe::{one_line, tame};
use super::topics::Topic;
use super::{commands, wording};
use crate::model::{Change, Class, Finding, Report, Severity, TextDiff, Witness};

pub struct Entry<'a> {
    pub chart: &'a str,
    /// A finding's rule, or `CLASS-change`.
    pub rule: String,
    /// An error only if it fails the run.
    pub severity: Severity,
    /// `None` for a finding.
    pub class: Option<Class>,
    pub title: String,
    pub topic: Topic,
    /// The field that it is about.
    pub path: &'a str,
    /// Sentences.
    pub details: Vec<String>,
    /// The commands that show its witness and that accept it, each after the words that introduce it.
    pub commands: Vec<(&'static str, String)>,
    /// Lines of YAML, marked `-`, `+` or ` `.
    pub lines: Vec<(char, String)>,
    pub file: Option<&'a str>,
    pub line: Option<usize>,
    pub cells: &'a [String],
}

impl Entry<'_> {
    /// The title, the details and the lines as plain text.
    pub fn whole(&self) -> String {
        let lines = self.lines.iter().map(|(mark, text)| format!("{mark} {text}"));
        let commands = self.commands.iter().map(|(lead, command)| format!("{lead}: {command}"));
        format!(
            "{}\n{}",
            self.title,
            Vec::from_iter(self.details.iter().cloned().chain(commands).chain(lines)).join("\n")
        )
    }
}

/// In the order of their topics. The version changes of a chart are one entry.
pub fn all(report: &Report) -> Vec<Entry<'_>> {
    let changes = report.changes.iter().filter(|change| change.class != Class::Version);
    let changes = changes.map(|change| of_change(report, change));
    let findings = report.findings.iter().filter(|finding| finding.said_by.is_none());
    let mut entries: Vec<Entry> =
        changes.chain(findings.map(|finding| of_finding(report, finding))).collect();
    for chart in &report.charts {
        let all = report.changes.iter();
        let versions: Vec<&Change> =
            all.filter(|change| change.class == Class::Version && change.chart == chart.name).collect();
        if let Some(first) = versions.iter().max_by_key(|change| change.fails()) {
            entries.push(Entry {
                title: one_line(&wording::version_line(&versions)),
                details: Vec::new(),
                commands: Vec::new(),
                lines: Vec::new(),
                ..of_change(report, first)
            });
        }
    }
    entries.extend(report.raw.iter().map(|diff| of_text(report, diff)));
    entries.sort_by_key(|entry| entry.topic);
    entries
}

/// The sentences, and then where it is.
fn details<'a>(
    sentences: impl Iterator<Item = &'a String>,
    path: &str,
    template: &str,
    cells: &str,
) -> Vec<String> {
    let place = [("at", path), ("in", template), ("cells:", cells)];
    let place =
        place.iter().filter(|(_, text)| !text.is_empty()).map(|(lead, text)| format!("{lead} {text}"));
    sentences.cloned().chain(place).map(|text| tame(&text)).collect()
}

fn commands(
    report: &Report,
    chart: &str,
    of_witness: Option<String>,
    offers_accept: bool,
) -> Vec<(&'static str, String)> {
    let accept = report.chart(chart).and_then(|chart| chart.accept.clone()).filter(|_| offers_accept);
    [("to see it", of_witness), ("if it is intended", accept)]
        .into_iter()
        .filter_map(|(lead, command)| Some((lead, tame(&command?))))
        .collect()
}

/// For whom it shows, why it was accepted, and what brought it.
fn remarks(
    report: &Report,
    witness: &Option<Witness>,
    reason: &Option<String>,
    commit: &Option<String>,
) -> Vec<String> {
    let own = witness.iter().map(wording::witness).chain(reason.as_deref().map(wording::reason));
    own.chain(wording::commits(report, [commit])).collect()
}

fn lines(change: &Change) -> impl Iterator<Item = (char, String)> {
    wording::change_lines(change).into_iter().map(|(mark, text)| (mark, one_line(&text)))
}

pub fn of_change<'a>(report: &Report, change: &'a Change) -> Entry<'a> {
    let source = change.source.as_ref();
    let of_witness = change
        .witness
        .as_ref()
        .map(|one| commands::of_witness(report, &change.chart, &change.cells, one, false));
    let remarks = remarks(report, &change.witness, &change.reason, &change.commit);
    let sentences = change.consequences.iter().chain(&remarks);
    let cells = wording::cells(report, &change.chart, &change.cells);
    Entry {
        chart: &change.chart,
        rule: format!("{}-change", change.class),
        severity: if change.fails() { Severity::Error } else { Severity::Note },
        class: Some(change.class),
        topic: Topic::of_change(change),
        title: one_line(&(wording::chart_prefix(report, &change.chart) + &wording::change_title(change))),
        details: details(sentences, &change.path, &wording::place(source, &change.template), &cells),
        commands: commands(report, &change.chart, of_witness, change.fails()),
        path: &change.path,
        lines: lines(change).collect(),
        file: source.map(|source| &*source.file).or(change.file.as_deref()),
        line: source.map(|source| source.line).or(change.line),
        cells: &change.cells,
    }
}

pub fn of_finding<'a>(report: &Report, finding: &'a Finding) -> Entry<'a> {
    let source = finding.source.as_ref();
    let of_witness = finding
        .witness
        .as_ref()
        .map(|one| commands::of_witness(report, &finding.chart, &finding.cells, one, true));
    let remarks = remarks(report, &finding.witness, &finding.reason, &finding.commit);
    let sentences = [&finding.message].into_iter().chain(&remarks);
    let cells = wording::cells(report, &finding.chart, &finding.cells);
    let severity =
        if report.fails(finding) { Severity::Error } else { finding.severity.max(Severity::Warning) };
    Entry {
        chart: &finding.chart,
        rule: finding.rule.to_string(),
        severity,
        class: None,
        topic: Topic::of_finding(report, finding),
        title: one_line(&(wording::chart_prefix(report, &finding.chart) + &wording::finding_title(finding))),
        details: details(sentences, &finding.path, &wording::place(source, &finding.template), &cells),
        commands: commands(
            report,
            &finding.chart,
            of_witness,
            report.fails(finding) && finding.is_acceptable(),
        ),
        path: &finding.path,
        lines: finding.changes.iter().flat_map(lines).collect(),
        file: source.map(|source| &*source.file).or(finding.file.as_deref()),
        line: source.map(|source| source.line).or(finding.line),
        cells: &finding.cells,
    }
}

pub fn of_text<'a>(report: &Report, diff: &'a TextDiff) -> Entry<'a> {
    let marked =
        |line: &str| (line.chars().next().unwrap_or(' '), one_line(line.get(1..).unwrap_or_default()));
    let fails = report.text_diff_fails(diff);
    Entry {
        chart: &diff.chart,
        rule: "text-change".into(),
        severity: if fails { Severity::Error } else { Severity::Note },
        class: Some(Class::Other),
        topic: if fails { Topic::FailingChanges } else { Topic::Other },
        title: "the text differs".into(),
        path: "",
        details: Vec::new(),
        commands: Vec::new(),
        lines: diff.diff.lines().map(marked).collect(),
        file: None,
        line: None,
        cells: &diff.cells,
    }
}

//! The report for a terminal, and for pasting into a review.

use std::collections::HashMap;
use std::fmt::Write;

use anstyle::{AnsiColor, Style};
use indexmap::{IndexMap, IndexSet};

use super::safe::{disarm, one_line, tame};
use super::tables::{self, Table};
use super::{commands, headline, wording};
use crate::model::{Change, Class, Finding, Report, Rule, Severity, Verdict, Witness};
use crate::support::{count, some_of};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const PLAIN: Style = Style::new();
const RED: Style = AnsiColor::Red.on_default();
const GREEN: Style = AnsiColor::Green.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();

/// How much is shown of what does not fail the run. The JSON report has everything.
const LINES_OF_A_VALUE: usize = 24;
const CHANGES_OF_A_RESOURCE: usize = 12;
const ENTRIES_OF_A_LIST: usize = 10;
const WIRING_ENTRIES: usize = 3;

/// The report with colour codes, which the output stream strips where they are not wanted.
pub fn render(report: &Report, width: Option<usize>) -> String {
    let mut page = Page { report, width, out: String::new() };
    let colour = if report.verdict == Verdict::Pass { GREEN } else { RED }.bold();
    page.prose(0, colour, &format!("{}: {}", headline::verdict(report), headline::text(report)));
    for chart in &report.charts {
        let prefix = wording::chart_prefix(report, &chart.name);
        match report.command.as_str() {
            "wiring" => page.table(&format!("{prefix}Wiring"), &tables::wiring(report, chart)),
            "place" => page.table(&format!("{prefix}Placement"), &tables::placements(report, chart)),
            _ => {}
        }
    }
    page.list("Releases", &wording::releases(report), usize::MAX);
    page.changes(Class::Scheduling);
    page.findings(Severity::Error);
    if report.raw.is_empty() {
        Class::ALL[1..].iter().for_each(|class| page.changes(*class));
    }
    page.text_diffs();
    page.findings(Severity::Warning);
    page.findings(Severity::Note);
    page.list("Masked", &wording::masked_lines(report), ENTRIES_OF_A_LIST);
    let gaps = report.not_covered.iter().map(|gap| wording::gap(report, gap)).collect::<Vec<_>>();
    page.list("Not covered", &gaps, usize::MAX);
    page.ending();
    page.out
}

/// A title and changes, without a verdict.
pub fn changes_only(title: &str, changes: &[Change]) -> String {
    let report = Report { changes: changes.to_vec(), ..Report::default() };
    let mut page = Page { report: &report, width: None, out: String::new() };
    page.heading(title);
    Class::ALL.into_iter().for_each(|class| page.changes(class));
    page.out
}

struct Page<'a> {
    report: &'a Report,
    width: Option<usize>,
    out: String,
}

impl Page<'_> {
    /// A line that is never wrapped: YAML, or a command to copy.
    fn line(&mut self, indent: usize, style: Style, text: &str) {
        let text = disarm(&one_line(text));
        let _ = writeln!(self.out, "{:indent$}{style}{}{style:#}", "", text.trim_end());
    }

    fn prose(&mut self, indent: usize, style: Style, text: &str) {
        let width = self.width.map_or(usize::MAX, |width| width.saturating_sub(indent).max(20));
        let options = textwrap::Options::new(width)
            .word_separator(textwrap::WordSeparator::AsciiSpace)
            .word_splitter(textwrap::WordSplitter::NoHyphenation);
        for line in textwrap::wrap(&tame(text), options.wrap_algorithm(textwrap::WrapAlgorithm::FirstFit)) {
            self.line(indent, style, &line);
        }
    }

    fn heading(&mut self, title: &str) {
        self.out.push('\n');
        self.line(0, BOLD, title);
    }

    fn list(&mut self, title: &str, entries: &[String], most: usize) {
        if !entries.is_empty() {
            self.heading(title);
            entries.iter().take(most).for_each(|entry| self.prose(2, PLAIN, entry));
            self.more(2, entries.len(), most, "more resource");
        }
    }

    /// A table that is too wide for the terminal becomes one block for each row.
    fn table(&mut self, title: &str, table: &Table) {
        let Some((heading, rows)) = table.split_first() else { return };
        self.heading(title);
        let widths: Vec<usize> = (0..heading.len())
            .map(|column| table.iter().map(|row| row[column].chars().count() + 2).max().unwrap_or(0))
            .collect();
        if self.width.is_none_or(|width| widths.iter().sum::<usize>() <= width) {
            for (number, row) in table.iter().enumerate() {
                let line: String =
                    row.iter().zip(&widths).map(|(entry, width)| format!("{entry:width$}")).collect();
                self.line(2, if number == 0 { DIM } else { PLAIN }, &line);
            }
            return;
        }
        for row in rows {
            self.prose(2, PLAIN, &row[0]);
            let cells = heading.iter().zip(row).skip(1);
            cells.for_each(|(name, entry)| self.prose(4, PLAIN, &format!("{name}: {entry}")));
        }
    }

    fn more(&mut self, indent: usize, total: usize, shown: usize, noun: &str) {
        if total > shown {
            self.line(indent, DIM, &format!("... and {}; --format json has all", count(total - shown, noun)));
        }
    }

    fn origin(&mut self, chart: &str, place: &str, cells: &[String]) {
        let cells = Some(wording::cells(self.report, chart, cells))
            .filter(|cells| !cells.is_empty() && self.report.cells.len() > 1);
        let parts: Vec<String> =
            Some(place.to_owned()).filter(|place| !place.is_empty()).into_iter().chain(cells).collect();
        if !parts.is_empty() {
            self.prose(4, DIM, &format!("in {}", parts.join("; ")));
        }
    }

    fn changes(&mut self, class: Class) {
        let changes: Vec<&Change> =
            self.report.changes.iter().filter(|change| change.class == class).collect();
        if changes.is_empty() {
            return;
        }
        self.heading(&format!("{} ({})", wording::class_heading(class), changes.len()));
        if class == Class::Version {
            return self.prose(2, PLAIN, &wording::version_line(&changes));
        }
        for group in changes.chunk_by(|a, b| (&a.chart, &a.resource) == (&b.chart, &b.resource)) {
            let most = if class == Class::Scheduling || group.iter().any(|change| change.fails()) {
                usize::MAX
            } else {
                CHANGES_OF_A_RESOURCE
            };
            for change in group.iter().take(most) {
                let title =
                    wording::chart_prefix(self.report, &change.chart) + &wording::change_title(change);
                self.prose(2, if change.fails() { RED } else { PLAIN }, &title);
                self.origin(
                    &change.chart,
                    &wording::place(change.source.as_ref(), &change.template),
                    &change.cells,
                );
                self.values(change);
                self.witness(
                    &change.chart,
                    &change.cells,
                    change.witness.as_ref(),
                    change.fails().then_some(false),
                );
                change
                    .consequences
                    .iter()
                    .for_each(|consequence| self.prose(4, YELLOW, &format!("=> {consequence}")));
            }
            self.more(2, group.len(), most, "more change");
        }
    }

    /// With `is_finding`, its command too.
    fn witness(
        &mut self,
        chart: &str,
        cells: &[String],
        witness: Option<&Witness>,
        is_finding: Option<bool>,
    ) {
        let Some(witness) = witness else { return };
        self.prose(4, PLAIN, &wording::witness(witness));
        if let Some(is_finding) = is_finding {
            self.line(
                4,
                DIM,
                &format!(
                    "to see it: {}",
                    commands::of_witness(self.report, chart, cells, witness, is_finding)
                ),
            );
        }
    }

    fn values(&mut self, change: &Change) {
        if change.path.is_empty() && change.class != Class::Scheduling {
            return;
        }
        if !change.path.is_empty() {
            self.prose(4, DIM, &format!("at {}", change.path));
        }
        let lines = wording::change_lines(change);
        let most = if change.class == Class::Scheduling { usize::MAX } else { LINES_OF_A_VALUE };
        lines
            .iter()
            .take(most)
            .for_each(|(mark, text)| self.line(4, mark_style(*mark), &format!("{mark} {text}")));
        self.more(4, lines.len(), most, "more line");
    }

    fn text_diffs(&mut self) {
        for diff in &self.report.raw {
            self.heading(&format!("{}Text differs", wording::chart_prefix(self.report, &diff.chart)));
            self.origin(&diff.chart, "", &diff.cells);
            diff.diff
                .split_terminator('\n')
                .for_each(|line| self.line(0, mark_style(line.chars().next().unwrap_or(' ')), line));
        }
    }

    fn findings(&mut self, severity: Severity) {
        let findings: Vec<&Finding> = self
            .report
            .findings
            .iter()
            .filter(|finding| finding.severity == severity && !self.report.is_said_by_a_change(finding))
            .collect();
        if findings.is_empty() {
            return;
        }
        self.heading(&format!("{} ({})", wording::severity_heading(severity), findings.len()));
        if severity == Severity::Error {
            return findings.iter().for_each(|finding| self.finding(finding));
        }
        // One line serves all the resources that a warning is the same for.
        let mut groups: IndexMap<_, Vec<&Finding>> = IndexMap::new();
        findings.iter().for_each(|finding| {
            groups
                .entry((&finding.chart, finding.rule, &finding.message, &finding.witness))
                .or_default()
                .push(finding)
        });
        let is_brief = self.report.command == "check";
        let mut shown: HashMap<Rule, usize> = HashMap::new();
        for group in groups.values() {
            let first = group[0];
            let number = *shown.entry(first.rule).and_modify(|number| *number += 1).or_default();
            if is_brief && first.field.is_some() && number >= WIRING_ENTRIES {
                if number == WIRING_ENTRIES {
                    self.line(2, DIM, &format!("... and more {}; `chartproof wiring` lists all", first.rule));
                }
                continue;
            }
            if group.len() == 1 {
                self.finding(first);
                continue;
            }
            let name = |finding: &&Finding| match finding.rule {
                Rule::UnexercisedChange => wording::place(finding.source.as_ref(), &finding.template),
                _ if finding.resource.is_empty() => finding.template.clone(),
                _ => finding.resource.clone(),
            };
            let resources: IndexSet<String> = group.iter().map(name).collect();
            let known = if group.iter().all(|finding| finding.preexisting) { " (preexisting)" } else { "" };
            let names = some_of(
                &Vec::from_iter(resources),
                if is_brief || first.rule == Rule::MissingSchema { 3 } else { usize::MAX },
            );
            let title =
                format!("{}{} {names}{known}", wording::chart_prefix(self.report, &first.chart), first.rule);
            self.prose(2, if severity == Severity::Note { PLAIN } else { YELLOW }, &title);
            self.prose(4, PLAIN, &first.message);
            self.witness(&first.chart, &first.cells, first.witness.as_ref(), None);
        }
    }

    fn finding(&mut self, finding: &Finding) {
        let style = match finding.severity {
            Severity::Note => PLAIN,
            _ if self.report.fails(finding) => RED,
            _ => YELLOW,
        };
        let title = wording::chart_prefix(self.report, &finding.chart) + &wording::finding_title(finding);
        self.prose(2, style, &title);
        self.prose(4, PLAIN, &finding.message);
        if !finding.path.is_empty() && finding.changes.is_empty() {
            self.prose(4, DIM, &format!("at {}", finding.path));
        }
        // The title of a finding about no resource names its template already.
        let is_said =
            finding.resource.is_empty() && finding.source.as_ref().is_none_or(|source| source.line == 1);
        let place =
            if is_said { String::new() } else { wording::place(finding.source.as_ref(), &finding.template) };
        self.origin(&finding.chart, &place, &finding.cells);
        self.witness(
            &finding.chart,
            &finding.cells,
            finding.witness.as_ref(),
            self.report.fails(finding).then_some(true),
        );
        for change in finding.changes.iter().take(CHANGES_OF_A_RESOURCE) {
            if finding.rule == Rule::Snapshot {
                self.prose(4, PLAIN, &format!("{}: {}", change.class, wording::change_title(change)));
            }
            self.values(change);
        }
        self.more(4, finding.changes.len(), CHANGES_OF_A_RESOURCE, "more change");
    }

    fn ending(&mut self) {
        let commands = commands::reproductions(self.report);
        if !commands.is_empty() {
            self.heading("Reproduce");
            commands.iter().for_each(|command| self.line(2, PLAIN, command));
        }
        self.out.push('\n');
        for advice in commands::advice(self.report) {
            match advice.split_once('\n') {
                Some((sentence, command)) => {
                    self.prose(0, PLAIN, sentence);
                    self.line(2, PLAIN, command);
                }
                None => self.prose(0, PLAIN, &advice),
            }
        }
        self.prose(0, DIM, &wording::footer(self.report));
    }
}

fn mark_style(mark: char) -> Style {
    match mark {
        '-' => RED,
        '+' => GREEN,
        _ => PLAIN,
    }
}

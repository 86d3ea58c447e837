//! The report for a terminal, and for pasting into a review.

use std::fmt::Write;

use anstyle::{AnsiColor, Style};

use super::items::{Item, Line};
use super::outline::{self, Detail, Section};
use super::safe::{disarm, one_line, tame};
use super::tables::{self, Table};
use super::{commands, headline, wording};
use crate::model::{Change, Report, Severity, Verdict};

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const PLAIN: Style = Style::new();
const RED: Style = AnsiColor::Red.on_default();
const GREEN: Style = AnsiColor::Green.on_default();
const YELLOW: Style = AnsiColor::Yellow.on_default();

/// The report with colour codes, which the output stream strips where they are not wanted.
pub fn render(report: &Report, detail: Detail, width: Option<usize>) -> String {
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
    let outline = outline::of(report, detail);
    outline.sections.iter().for_each(|section| page.section(section));
    page.ending(outline.left_out);
    page.out
}

/// A title and changes, without a verdict.
pub fn changes_only(title: &str, changes: &[Change]) -> String {
    let report = Report { changes: changes.to_vec(), ..Report::default() };
    let mut page = Page { report: &report, width: None, out: String::new() };
    page.heading(title);
    outline::of(&report, Detail::All).sections.iter().for_each(|section| page.section(section));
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
        for line in textwrap::wrap(&tame(text), wording::at_spaces(width)) {
            self.line(indent, style, &line);
        }
    }

    fn heading(&mut self, title: &str) {
        self.out.push('\n');
        self.line(0, BOLD, title);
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

    fn section(&mut self, section: &Section) {
        self.heading(&section.heading());
        section.items.iter().for_each(|item| self.item(item, section.fails()));
        section.more.iter().for_each(|more| self.prose(2, DIM, more));
    }

    fn item(&mut self, item: &Item, fails: bool) {
        let warns = item.findings.iter().any(|finding| finding.severity != Severity::Note);
        let unless_it_fails = if warns { YELLOW } else { PLAIN };
        self.prose(2, if fails { RED } else { unless_it_fails }, &item.title);
        for line in &item.lines {
            match line {
                Line::Text(text) => self.prose(4, PLAIN, text),
                Line::Aside(text) => self.prose(4, DIM, text),
                Line::Consequence(text) => self.prose(4, YELLOW, &format!("=> {text}")),
                Line::Diff(mark, text) => self.line(4, mark_style(*mark), &format!("{mark} {text}")),
                Line::Raw(text) => self.line(0, mark_style(text.chars().next().unwrap_or(' ')), text),
                Line::Command(command) => self.line(4, DIM, &format!("to see it: {command}")),
            }
        }
    }

    fn ending(&mut self, left_out: Option<String>) {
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
        left_out.iter().for_each(|text| self.prose(0, DIM, text));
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

//! The report for a pull-request comment or a job summary.
//!
//! Text from a chart appears only inside code spans and fences, where it is neither markup nor a
//! mention.

use super::entries::{self, Entry};
use super::safe::{one_line, tame};
use super::{commands, headline, wording};
use crate::model::{Class, Report, Severity};
use crate::support::count;

/// GitHub takes 65,536 characters. The rest is for our own headings, and for a caller's marker.
const BUDGET: usize = 63_000;
const LONGEST_ENTRY: usize = 6000;
const LONGEST_LINE: usize = 2000;

fn cut(text: &str, most: usize) -> String {
    match text.len() {
        length if length <= most => text.to_owned(),
        _ => format!("{} ... (cut)", &text[..(0..=most).rfind(|at| text.is_char_boundary(*at)).unwrap_or(0)]),
    }
}

fn backticks(text: &str, least: usize) -> String {
    "`".repeat(least.max(1 + text.split(|c| c != '`').map(str::len).max().unwrap_or(0)))
}

fn span(text: &str) -> String {
    let text = cut(&one_line(text), LONGEST_LINE);
    let ticks = backticks(&text, 1);
    let pad = if ticks.len() > 1 { " " } else { "" };
    format!("{ticks}{pad}{text}{pad}{ticks}")
}

fn fence(language: &str, text: &str) -> String {
    let text = cut(&tame(text), LONGEST_ENTRY);
    let ticks = backticks(&text, 3);
    format!("{ticks}{language}\n{text}\n{ticks}\n\n")
}

fn entry(entry: &Entry) -> String {
    // As comments, no sentence can be taken for a line of the diff.
    let details = entry.details.iter().flat_map(|detail| detail.lines()).map(|line| format!("# {line}"));
    let text: Vec<String> =
        details.chain(entry.lines.iter().map(|(mark, text)| format!("{mark} {text}"))).collect();
    format!(
        "**{}**\n\n{}",
        span(&entry.title),
        if text.is_empty() { String::new() } else { fence("diff", &text.join("\n")) }
    )
}

struct Page {
    text: String,
    left: usize,
    /// How many pieces of each section there was no room for.
    dropped: Vec<String>,
}

impl Page {
    fn section(&mut self, title: &str, is_open: bool, pieces: Vec<String>) {
        if pieces.is_empty() {
            return;
        }
        let total = pieces.len();
        let kept: Vec<String> = pieces
            .into_iter()
            .filter(|piece| self.left.checked_sub(piece.len()).map(|left| self.left = left).is_some())
            .collect();
        self.dropped.extend(
            (kept.len() < total).then(|| format!("{} of the {total} under \"{title}\"", total - kept.len())),
        );
        self.text += &match is_open {
            true => format!("### {title} ({total})\n\n{}", kept.concat()),
            false => {
                format!("<details><summary>{title} ({total})</summary>\n\n{}\n</details>\n\n", kept.concat())
            }
        };
    }
}

pub fn render(report: &Report) -> String {
    let headline = cut(&one_line(&headline::text(report)), LONGEST_LINE);
    let is_plain = headline.chars().all(|c| c.is_alphanumeric() || " ;:,./-()".contains(c));
    let headline = if is_plain { headline } else { span(&headline) };
    let top = format!("## chartproof {}: {headline}\n\n", headline::verdict(report));
    let mut commands = commands::reproductions(report);
    if commands.is_empty() {
        commands.extend(report.charts.iter().map(|chart| commands::command(report, &chart.name, None)));
    }
    let revisions = report.charts.first().and_then(|chart| chart.base.as_ref().zip(chart.head.as_ref()));
    let commits = revisions.map_or_else(String::new, |(base, head)| {
        format!("Baseline {}, head {}.\n\n", span(&headline::revision(base)), span(&headline::revision(head)))
    });
    let commands = if commands.is_empty() { String::new() } else { fence("sh", &commands.join("\n")) };
    let advice = Some(commands::advice(report))
        .filter(|advice| !advice.is_empty())
        .map_or_else(String::new, |advice| fence("", &advice.join("\n")));
    let ending = format!("### Reproduce\n\n{commits}{commands}{advice}{}\n", span(&wording::footer(report)));

    let mut page =
        Page { left: BUDGET.saturating_sub(top.len() + ending.len()), text: top, dropped: Vec::new() };
    let entries = entries::all(report);
    let pieces =
        |wanted: &dyn Fn(&Entry) -> bool| entries.iter().filter(|found| wanted(found)).map(entry).collect();
    let findings = |severity: Severity| pieces(&|found| found.class.is_none() && found.severity == severity);
    let scheduling = pieces(&|found| found.class == Some(Class::Scheduling));
    page.section(wording::class_heading(Class::Scheduling), true, scheduling);
    page.section(wording::severity_heading(Severity::Error), true, findings(Severity::Error));
    let bullets = |lines: Vec<String>| lines.iter().map(|line| format!("- {}\n", span(line))).collect();
    let gaps = report.not_covered.iter().map(|gap| wording::gap(report, gap)).collect();
    page.section("Not covered", false, bullets(gaps));
    for class in &Class::ALL[1..] {
        let fails =
            entries.iter().any(|found| found.class == Some(*class) && found.severity == Severity::Error);
        page.section(wording::class_heading(*class), fails, pieces(&|found| found.class == Some(*class)));
    }
    [Severity::Warning, Severity::Note]
        .into_iter()
        .for_each(|severity| page.section(wording::severity_heading(severity), false, findings(severity)));
    page.section("Masked", false, bullets(wording::masked_lines(report)));
    if !page.dropped.is_empty() {
        page.text += &format!(
            "**Cut to fit a comment**, in {}: {}. The JSON and HTML reports have everything.\n\n",
            count(page.dropped.len(), "section"),
            page.dropped.join("; ")
        );
    }
    page.text + &ending
}

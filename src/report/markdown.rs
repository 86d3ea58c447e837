//! The report for a pull-request comment or a job summary, narrow enough for a phone.
//!
//! Text from a chart is neither markup nor a mention: it stands in a fence, or `prose` makes it safe.

use super::items::{Item, Line};
use super::outline::{self, Detail, Section};
use super::prose::{backticks, sentence};
use super::safe::{one_line, tame, url_path};
use super::{commands, headline, wording};
use crate::model::{Op, Report, SourceLine};
use crate::support::{count, shell_line, some_of};

/// GitHub takes 65,536 characters. The rest is for our own headings, and for a caller's marker.
const BUDGET: usize = 62_000;
const LINES_OF_A_FENCE: usize = 60;
const LONGEST_FENCE: usize = 8000;
const LONGEST_TITLE: usize = 2000;
/// A fence does not wrap by itself.
const WIDTH: usize = 64;

fn cut(text: &str, most: usize) -> String {
    let end = (0..=most).rfind(|at| text.is_char_boundary(*at)).unwrap_or(0);
    if text.len() <= most { text.to_owned() } else { format!("{}\n... (cut)", &text[..end]) }
}

/// Breaks no word.
fn filled(text: &str, indent: &str) -> String {
    textwrap::fill(text, wording::at_spaces(WIDTH).break_words(false).subsequent_indent(indent))
}

/// The browser wraps it anew. Its further lines are indented, so that none can begin a block.
fn span(text: &str) -> String {
    let text = one_line(&cut(text, LONGEST_TITLE));
    let ticks = backticks(&text, 1);
    match ticks.len() {
        1 => format!("`{}`", filled(&text, "      ")),
        // Without its end on the same line, this could open a fence.
        _ => format!("{ticks} {text} {ticks}"),
    }
}

fn fence(language: &str, lines: &[String]) -> String {
    let text = cut(&tame(&lines.join("\n")), LONGEST_FENCE);
    let ticks = backticks(&text, 3);
    if lines.is_empty() { String::new() } else { format!("{ticks}{language}\n{text}\n{ticks}\n\n") }
}

/// A command over several lines, which a shell reads as one.
fn continued(command: &str) -> String {
    if command.starts_with('(') || command.contains(" # ") {
        return command.replace(" && ", " &&\n  ");
    }
    let (mut lines, words) = (Vec::<String>::new(), shlex::split(command).unwrap_or_default());
    for flag in words.chunk_by(|flag, value| flag.starts_with('-') && !value.starts_with('-')) {
        // The reason will have spaces.
        let word = shell_line(flag).replace("--reason WHY", "--reason 'WHY'");
        match lines.last_mut() {
            Some(line) if line.len() + word.len() + 5 <= WIDTH => *line += &format!(" {word}"),
            _ => lines.push(word),
        }
    }
    lines.join(" \\\n  ")
}

/// Each `file:line` that the item names, with its address on the web.
fn links(report: &Report, item: &Item) -> Vec<(String, String)> {
    let changes = item.changes.iter().map(|one| (&one.chart, &one.source, one.op == Op::Removed));
    let findings =
        item.findings.iter().map(|one| (&one.chart, &one.source, one.is_on_a_line_of_the_baseline()));
    let link = |(chart, source, is_gone): (&String, &Option<SourceLine>, bool)| {
        let (chart, SourceLine { file, line }) = (report.chart(chart)?, source.as_ref()?);
        let commit = if is_gone && chart.deployed_by.is_none() {
            chart.base.as_ref()?.commit.as_ref()
        } else {
            chart.committed_head()
        };
        let path = url_path(file);
        Some((format!("{file}:{line}"), format!("{}/{}/{path}#L{line}", chart.files_url.as_ref()?, commit?)))
    };
    changes.chain(findings).filter_map(link).collect()
}

/// In pieces, each of which may be left out for lack of room.
fn item(report: &Report, item: &Item) -> Vec<String> {
    let links = links(report, item);
    let link = |word: &str| links.iter().find(|(place, _)| place == word).map(|(_, address)| address.clone());
    let is_diff = |line: &Line| matches!(line, Line::Diff(..) | Line::Raw(_));
    let is_prose = |line: &Line| !is_diff(line) && !matches!(line, Line::Command(_));
    let written = |line: &Line| match line {
        Line::Text(text) | Line::Aside(text) | Line::Consequence(text) => {
            format!("- {}", sentence(&cut(text, LONGEST_TITLE), &link))
        }
        Line::Diff(mark, text) => format!("{mark} {}", one_line(text)),
        Line::Raw(text) => one_line(text),
        Line::Command(command) => continued(command),
    };
    let runs = item.lines.chunk_by(|a, b| (is_diff(a), is_prose(a)) == (is_diff(b), is_prose(b)));
    let mut pieces = runs.flat_map(|run| run.chunks(LINES_OF_A_FENCE)).map(|run| {
        let lines = Vec::from_iter(run.iter().map(written));
        match &run[0] {
            first if is_prose(first) => lines.join("\n") + "\n\n",
            first => fence(if is_diff(first) { "diff" } else { "sh" }, &lines),
        }
    });
    let (title, mark) = (span(&item.title), if item.lines.is_empty() { "" } else { "**" });
    let first = format!("{mark}{title}{mark}\n\n{}", String::from_iter(pieces.by_ref().take(2)));
    [first].into_iter().chain(pieces).collect()
}

fn collapsed(title: &str, is_open: bool, body: &str) -> String {
    let open = if is_open { " open" } else { "" };
    format!("<details{open}><summary>{title}</summary>\n\n{body}</details>\n\n")
}

/// One row for each section. It leaves out any word that a chart could make markup of.
fn table(sections: &[Section]) -> String {
    let row = |section: &Section| {
        let is_plain = |c: char| c.is_ascii_alphanumeric() || c == '-';
        let plain = section.keywords.iter().filter(|word| word.len() < 32 && word.chars().all(is_plain));
        let (mark, keywords) = (if section.fails() { "**" } else { "" }, some_of(&Vec::from_iter(plain), 2));
        format!("| {mark}{}{mark} | {} | {keywords} |\n", section.title, section.count)
    };
    match String::from_iter(sections.iter().filter(|section| section.topic.is_some()).map(row)) {
        none if none.is_empty() => none,
        rows => format!("| what | count | of |\n|---|--:|---|\n{rows}\n"),
    }
}

fn ending(report: &Report, left_out: Option<String>) -> String {
    let mut text = String::new();
    for advice in commands::advice(report) {
        let (lead, code) = advice.split_once('\n').unwrap_or((&advice, ""));
        text += &match code {
            // It may have the name of a chart.
            "" => sentence(lead, &|_| None) + "\n\n",
            _ if code.starts_with("chartproof ") => {
                format!("{lead}\n\n{}", fence("sh", &[continued(code)]))
            }
            _ => format!("{lead}\n\n{}", fence("yaml", &[filled(code, "  ")])),
        };
    }
    let mut commands = commands::reproductions(report);
    if commands.is_empty() {
        commands.extend(report.charts.iter().map(|chart| commands::command(report, &chart.name, None)));
    }
    let revisions = report.charts.first().and_then(|chart| chart.base.as_ref().zip(chart.head.as_ref()));
    let commits = revisions.map_or_else(String::new, |(base, head)| {
        format!("Baseline {}, head {}.\n\n", span(&headline::revision(base)), span(&headline::revision(head)))
    });
    let commands = fence("sh", &Vec::from_iter(commands.iter().map(|command| continued(command))));
    let footer = Vec::from_iter(wording::footer(report).split(", ").map(span)).join(",\n");
    let how = collapsed("Reproduce", false, &format!("{commits}{commands}{footer}\n\n"));
    let left_out = left_out.map(|text| text + "\n");
    cut_at_a_paragraph(text) + &how + &left_out.unwrap_or_default()
}

/// Hundreds of failing charts each have advice of their own.
fn cut_at_a_paragraph(mut text: String) -> String {
    if text.len() > BUDGET / 4 {
        let ends = text.match_indices("```\n\n").map(|(at, mark)| at + mark.len());
        text.truncate(ends.take_while(|at| *at <= BUDGET / 4).last().unwrap_or(0));
    }
    text
}

pub fn render(report: &Report, detail: Detail) -> String {
    let outline = outline::of(report, detail);
    let part = |text: &String| {
        let is_plain =
            text.len() < 2 * WIDTH && text.chars().all(|c| c.is_alphanumeric() || " ;:,./-()^".contains(c));
        if is_plain { text.clone() } else { span(text) }
    };
    let (headline, verdict) = (headline::parts(report), headline::verdict(report));
    let rest = String::from_iter(headline[1..].iter().map(|text| format!("- {}\n", part(text))));
    let first = part(&headline[0]).replace('\n', " ");
    let mut text = format!("## chartproof {verdict}: {first}\n\n{rest}\n{}", table(&outline.sections));
    let ending = ending(report, outline.left_out);
    let (mut left, mut dropped) = (BUDGET.saturating_sub(text.len() + ending.len()), Vec::new());
    for section in &outline.sections {
        let more = section.more.iter().map(|more| span(more) + "\n\n");
        let pieces = Vec::from_iter(section.items.iter().flat_map(|one| item(report, one)).chain(more));
        let fits = |piece: &&String| left.checked_sub(piece.len()).map(|rest| left = rest).is_some();
        let kept = Vec::from_iter(pieces.iter().filter(fits).map(String::as_str));
        let (title, total, missing) = (section.title, pieces.len(), pieces.len() - kept.len());
        dropped.extend((missing > 0).then(|| format!("{missing} of the {total} under \"{title}\"")));
        text += &collapsed(&section.heading(), section.fails(), &kept.concat());
    }
    if !dropped.is_empty() {
        let (sections, dropped) = (count(dropped.len(), "section"), dropped.join(";\n"));
        text += &format!(
            "**Cut to fit a comment**, in {sections}: {dropped}.\nThe JSON and HTML reports have everything.\n\n"
        );
    }
    text + &ending
}

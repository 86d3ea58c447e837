//! The words for one entry of a report that people read: a fold of changes, or findings that say the same.

use std::collections::{BTreeSet, HashSet};

use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::folds::{Cause, Fold, image_parts};
use super::{commands, wording};
use crate::manifest::emit;
use crate::model::{Change, Class, Finding, Op, Report, Rule, Witness};
use crate::support::{count, some_of};

/// How much is shown of what does not fail the run, without `--details`.
const LINES_OF_A_VALUE: usize = 8;
const NAMES: usize = 3;
const IMAGES: usize = 16;
const LONGEST_LINE: usize = 120;
const LONGEST_IN_A_TITLE: usize = 56;
/// A snapshot that is out of date fails once, however much it differs.
const CHANGES_OF_A_SNAPSHOT: usize = 12;

#[derive(Default)]
pub struct Item<'a> {
    pub title: String,
    pub lines: Vec<Line>,
    pub changes: Vec<&'a Change>,
    pub findings: Vec<&'a Finding>,
}

pub enum Line {
    Text(String),
    /// Where it is, and what was left out.
    Aside(String),
    Consequence(String),
    /// A line of YAML, marked `-`, `+` or ` `.
    Diff(char, String),
    /// A line of a unified diff.
    Raw(String),
    /// It shows a witness.
    Command(String),
}

pub struct Writer<'a> {
    pub report: &'a Report,
    /// Whether every resource is named, with all its values.
    pub is_whole: bool,
}

/// A resource, or whatever else an entry is about, and where that is.
struct Subject<'a> {
    chart: &'a str,
    name: String,
    path: &'a str,
    place: String,
    cells: &'a [String],
}

impl<'a> Subject<'a> {
    fn of_change(change: &&'a Change) -> Self {
        let place = wording::place(change.source.as_ref(), &change.template);
        Self {
            chart: &change.chart,
            name: change.resource.clone(),
            path: &change.path,
            place,
            cells: &change.cells,
        }
    }

    fn of_finding(finding: &&'a Finding) -> Self {
        let place = wording::place(finding.source.as_ref(), &finding.template);
        let (name, place) = match wording::subject(finding) {
            _ if finding.rule == Rule::UnexercisedChange => (place, String::new()),
            // The name of a template needs no first line.
            name if finding.resource.is_empty() && finding.source.as_ref().is_none_or(|at| at.line == 1) => {
                (name.to_owned(), String::new())
            }
            name => (name.to_owned(), place),
        };
        Self { chart: &finding.chart, name, path: &finding.path, place, cells: &finding.cells }
    }
}

impl<'a> Writer<'a> {
    pub fn of_fold(&self, Fold { cause, changes }: Fold<'a>) -> Item<'a> {
        let (first, subjects) = (changes[0], Vec::from_iter(changes.iter().map(Subject::of_change)));
        let (prefix, (names, are_many)) = (self.prefix(&subjects), self.names(&subjects));
        let summary =
            |text: &str| format!("{prefix}{names} {}", if are_many { plural(text) } else { text.into() });
        let mut lines = Vec::new();
        let mut title = match &cause {
            Cause::Whole(_) if !self.is_whole => {
                summary(&first.summary)
                    + &first
                        .witness
                        .iter()
                        .map(|one| format!(" {}", wording::witness(one)))
                        .collect::<String>()
            }
            Cause::Whole(_) | Cause::Edit(..) => {
                let values = in_a_title(first).filter(|_| !self.is_whole);
                lines = self.places(&subjects, true);
                // The values go between the path and a list of resources, which may be long.
                let at = if subjects.len() > 1 {
                    usize::from(subjects.iter().all(|one| one.path == first.path && !one.path.is_empty()))
                } else {
                    lines.len()
                };
                let at = if self.is_whole { at } else { lines.len() };
                lines.splice(at..at, values.is_none().then(|| self.values(first)).into_iter().flatten());
                summary(&first.summary) + &values.unwrap_or_default()
            }
            Cause::Tag(from, to) => {
                let images = BTreeSet::from_iter(
                    changes.iter().map(|one| image_parts(one.after.as_str().unwrap_or_default()).0),
                );
                lines.push(Line::Aside(format!("in {names}")));
                format!("{prefix}{}: {} -> {}", some_of(&Vec::from_iter(images), IMAGES), tag(from), tag(to))
            }
            Cause::Labels(op) => {
                let keys = BTreeSet::from_iter(changes.iter().map(|one| one.field().last_key().to_owned()));
                lines.push(Line::Aside(some_of(&Vec::from_iter(keys), 2 * NAMES)));
                summary(if *op == Op::Added { "gains labels" } else { "loses labels" })
            }
            Cause::Checksum => summary("changes a checksum annotation, so pods restart"),
            Cause::Reference => summary("changes a reference to follow a renamed resource"),
            Cause::Schema => {
                let mut fields: IndexMap<Op, IndexSet<String>> = IndexMap::new();
                changes.iter().for_each(|one| {
                    fields.entry(one.op).or_default().extend([one.field().last_key().into()])
                });
                let line = |(op, keys): (Op, IndexSet<_>)| {
                    Line::Aside(format!("{op}: {}", some_of(&Vec::from_iter(keys), 2 * NAMES)))
                };
                lines.extend(fields.into_iter().map(line));
                summary(&format!("changes {} of the schema", count(changes.len(), "field")))
            }
            Cause::Version => prefix.clone() + &wording::version_line(&changes),
        };
        title += &wording::marks(first);
        if self.is_whole || !matches!(cause, Cause::Whole(_)) {
            lines.extend(self.witness(&subjects[0], first.witness.as_ref(), first.fails().then_some(false)));
        }
        lines.extend(first.consequences.iter().cloned().map(Line::Consequence));
        lines.extend(first.reason.as_deref().map(wording::reason).map(Line::Text));
        Item { title, lines, changes, ..Item::default() }
    }

    /// They have one rule, message and witness.
    pub fn of_findings(&self, findings: Vec<&'a Finding>) -> Item<'a> {
        let (first, subjects) = (findings[0], Vec::from_iter(findings.iter().map(Subject::of_finding)));

        let title = format!("{}{} {}", self.prefix(&subjects), first.rule, self.names(&subjects).0);
        let mut message = Vec::from_iter(first.message.lines());
        // Helm's error ends with its cause, after the calls that led there.
        if !self.is_whole && message.len() > 2 {
            message.drain(1..message.len() - 1);
        }
        let mut lines = vec![Line::Text(message.join("\n"))];
        lines.extend(self.places(&subjects, first.changes.is_empty()));
        lines.extend(self.witness(
            &subjects[0],
            first.witness.as_ref(),
            self.report.fails(first).then_some(true),
        ));
        for change in first.changes.iter().take(CHANGES_OF_A_SNAPSHOT) {
            if first.rule == Rule::Snapshot {
                lines.push(Line::Text(format!("{}: {}", change.class, wording::change_title(change))));
            }
            lines.extend((!change.path.is_empty()).then(|| Line::Aside(format!("at {}", change.path))));
            lines.extend(self.values(change));
        }
        let more = first.changes.len().saturating_sub(CHANGES_OF_A_SNAPSHOT);
        lines.extend(
            (more > 0).then(|| {
                Line::Aside(format!("... and {}; --format json has all", count(more, "more change")))
            }),
        );
        lines.extend(first.reason.as_deref().map(wording::reason).map(Line::Text));
        Item {
            title: title.trim_end().to_owned() + &wording::finding_marks(first),
            lines,
            findings,
            ..Item::default()
        }
    }

    fn prefix(&self, subjects: &[Subject]) -> String {
        wording::charts_prefix(
            self.report,
            &Vec::from_iter(IndexSet::<_>::from_iter(subjects.iter().map(|one| one.chart))),
        )
    }

    /// With whether there are several.
    fn names(&self, subjects: &[Subject]) -> (String, bool) {
        let names = IndexSet::<_>::from_iter(
            subjects.iter().map(|one| one.name.as_str()).filter(|name| !name.is_empty()),
        );

        let text = match names.len() {
            // A line for each follows.
            many if many > 2 && self.is_whole => {
                count(many, if names[0].starts_with(char::is_uppercase) { "resource" } else { "place" })
            }
            many if many > NAMES => format!(
                "{} and {} more",
                Vec::from_iter(names.iter().copied())[..NAMES - 1].join(", "),
                many + 1 - NAMES
            ),
            _ => Vec::from_iter(names.iter().copied()).join(", "),
        };
        (text, names.len() > 1)
    }

    /// Each subject's place, or else the first one's.
    fn places(&self, subjects: &[Subject], with_path: bool) -> Vec<Line> {
        let origin = |one: &Subject| {
            let all = self.report.cells.iter().filter(|cell| cell.chart == one.chart).count();
            let cells = match one.cells.len() {
                _ if all == 1 => None,
                some if !self.is_whole && (some == all || subjects.len() > 1) => None,
                some if !self.is_whole && some > 2 => Some(format!("{some} of {all} cells")),
                _ => Some(wording::cells(self.report, one.chart, one.cells)),
            };
            let parts =
                Vec::from_iter([one.place.clone()].into_iter().chain(cells).filter(|part| !part.is_empty()));
            (!parts.is_empty()).then(|| format!("in {}", parts.join("; ")))
        };
        let at = |one: &Subject| (with_path && !one.path.is_empty()).then(|| format!("at {}", one.path));
        let join =
            |parts: &[Option<String>], between| Vec::from_iter(parts.iter().flatten().cloned()).join(between);
        let (first, is_one_path) = (&subjects[0], subjects.iter().all(|one| one.path == subjects[0].path));
        let each = |one: &Subject| {
            let chart = subjects
                .iter()
                .any(|other| other.chart != one.chart)
                .then(|| wording::chart_prefix(self.report, one.chart));
            let name = chart.unwrap_or_default() + &one.name;
            join(&[Some(name), at(one).filter(|_| !is_one_path), origin(one)], " ")
        };
        let lines = match subjects {
            _ if !self.is_whole => {
                let own = subjects.iter().filter(|one| (one.chart, &one.name) == (first.chart, &first.name));
                let paths = Vec::from_iter(IndexSet::<_>::from_iter(own.map(|one| one.path)));
                let at = at(first).map(|_| format!("at {}", some_of(&paths, 2)));
                vec![join(&[at, origin(first)], ", ")]
            }
            [only] => [origin(only), at(only)].into_iter().flatten().collect(),
            all => at(first).filter(|_| is_one_path).into_iter().chain(all.iter().map(each)).collect(),
        };
        lines.into_iter().filter(|line| !line.is_empty()).map(Line::Aside).collect()
    }

    fn values(&self, change: &Change) -> Vec<Line> {
        if change.path.is_empty() && change.class != Class::Scheduling {
            return Vec::new();
        }
        let mut all = wording::change_lines(change);
        if !self.is_whole && all.len() > LINES_OF_A_VALUE {
            all.retain(|(mark, _)| *mark != ' ');
        }
        if !self.is_whole {
            shorten(&mut all);
        }
        let most =
            if self.is_whole || all.len() <= LINES_OF_A_VALUE { all.len() } else { LINES_OF_A_VALUE - 1 };
        let more = (all.len() > most)
            .then(|| Line::Aside(format!("... and {}", count(all.len() - most, "more line"))));
        all.into_iter().take(most).map(|(mark, text)| Line::Diff(mark, text)).chain(more).collect()
    }

    /// With `is_finding`, its command too.
    fn witness(&self, of: &Subject, witness: Option<&Witness>, is_finding: Option<bool>) -> Vec<Line> {
        let command = witness.zip(is_finding).map(|(witness, is_finding)| {
            Line::Command(commands::of_witness(self.report, of.chart, of.cells, witness, is_finding))
        });
        witness.map(|one| Line::Text(wording::witness(one))).into_iter().chain(command).collect()
    }
}

/// Cuts long lines down to where they differ. Lines that then say the same are shown once.
fn shorten(lines: &mut Vec<(char, String)>) {
    let (mut at, mut shown) = (0, HashSet::new());
    while at < lines.len() {
        if let [('-', old), ('+', new), ..] = &mut lines[at..]
            && old.len().max(new.len()) > LONGEST_LINE
        {
            [*old, *new] = abridged(old, new);
            if !shown.insert((old.clone(), new.clone())) {
                lines.drain(at..at + 2);
                continue;
            }
        }
        if let Some((end, _)) = lines[at].1.char_indices().nth(LONGEST_LINE) {
            lines[at].1.replace_range(end.., "...");
        }
        at += 1;
    }
}

/// A summary for several resources.
fn plural(summary: &str) -> String {
    match summary.split_once(' ') {
        Some(("is", rest)) => format!("are {rest}"),
        Some((verb, rest)) => {
            format!("{} {rest}", verb.strip_suffix('s').unwrap_or(verb)).replace(" its ", " their ")
        }
        None => summary.to_owned(),
    }
}

/// A digest is cut, since nobody reads it.
fn tag(text: &str) -> &str {
    let end = text.find("@sha256:").map_or(text.len(), |at| at + "@sha256:".len() + 8);
    if text.is_empty() { "no tag" } else { text.get(..end).unwrap_or(text) }
}

/// The values of a change, if they are short enough to follow its title.
fn in_a_title(change: &Change) -> Option<String> {
    let sides = [&change.before, &change.after];
    let is_simple = |value: &&Value| {
        !value.is_object() && !value.is_array() && !value.as_str().is_some_and(|text| text.contains('\n'))
    };
    let [before, after] = sides.map(|value| match value {
        Value::Null => String::new(),
        other => emit::inline(other),
    });
    let text = match (before.as_str(), after.as_str()) {
        _ if !sides.iter().all(is_simple) || before == after => return None,
        // It would not say whether that comes or goes.
        ("", _) | (_, "") if change.summary.starts_with("changes") => return None,
        ("", only) | (only, "") => only.to_owned(),
        _ if before.len() + after.len() <= LONGEST_IN_A_TITLE => format!("{before} -> {after}"),
        _ => abridged(&before, &after).join(" -> "),
    };
    (text.chars().count() <= 2 * LONGEST_IN_A_TITLE).then(|| format!(": {text}"))
}

/// Two long texts without most of what they begin and end with alike.
fn abridged(before: &str, after: &str) -> [String; 2] {
    const CONTEXT: usize = 16;
    let [old, new] = [before, after].map(|text| Vec::from_iter(text.chars()));
    let start = old.iter().zip(&new).take_while(|(a, b)| a == b).count();
    let end = old[start..].iter().rev().zip(new[start..].iter().rev()).take_while(|(a, b)| a == b).count();
    let [start, end] = [start, end].map(|alike| if alike > CONTEXT + 3 { alike - CONTEXT } else { 0 });
    let dots = |cut: usize| if cut > 0 { "..." } else { "" };
    [old, new].map(|text| {
        format!("{}{}{}", dots(start), String::from_iter(&text[start..text.len() - end]), dots(end))
    })
}

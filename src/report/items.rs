//! The words for one entry of a report that people read: a fold of changes, or findings that say the same.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};

use super::folds::{Cause, FEW_RELEASES, Fold};
use super::{commands, short, wording};
use crate::manifest::image;
use crate::model::{Change, Class, Expressions, Finding, Op, Report, Rule, Witness};
use crate::support::{count, some_of};

/// How much is shown of what does not fail the run, without `--details`.
const NAMES: usize = 3;
const IMAGES: usize = 16;
const NAMES_IN_A_LINE: usize = 8;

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
    /// Whether an added or removed resource is printed.
    pub prints_resources: bool,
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
        let are_alike = changes.iter().all(|one| (&one.before, &one.after) == (&first.before, &first.after));
        let mut title = match &cause {
            Cause::Whole(_) if !self.is_whole => match &first.witness {
                Some(witness) => format!("{} {}", summary(&first.summary), wording::witness(witness)),
                None => summary(&first.summary),
            },
            Cause::Line(_, path, _) | Cause::Edit(path, _) if !are_alike && !self.is_whole => {
                lines = self.places(&subjects, true);
                let verb = first.summary.split(' ').next().unwrap_or_default();
                summary(&format!("{verb} {}", path.last_key()))
            }
            Cause::Whole(_) | Cause::Edit(..) | Cause::Line(..) => {
                lines = self.places(&subjects, true);
                match short::in_a_title(first).filter(|_| !self.is_whole) {
                    Some(values) => summary(&first.summary) + &values,
                    None => {
                        // A list of resources may be long, so the values come before it.
                        let has_list =
                            self.is_whole && subjects.len() > 1 && !self.are_releases_of_one_line(&subjects);
                        let listed = if has_list { subjects.len() } else { 0 };
                        let list = lines.split_off(lines.len().saturating_sub(listed));
                        lines.extend(self.values(first));
                        lines.extend((!are_alike).then(|| only_for(&subjects[0])).into_iter().chain(list));
                        summary(&first.summary)
                    }
                }
            }
            Cause::Tag(from, to) => {
                let images = BTreeSet::from_iter(
                    changes.iter().map(|one| image::parts(one.after.as_str().unwrap_or_default()).0),
                );
                lines.push(Line::Aside(format!("in {names}")));
                format!(
                    "{prefix}{}: {} -> {}",
                    some_of(&Vec::from_iter(images), IMAGES),
                    short::tag(from),
                    short::tag(to)
                )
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
            lines.extend(self.witness(&subjects[0], first.witness.as_ref(), first.fails(), false));
        }
        lines.extend(first.consequences.iter().cloned().map(Line::Consequence));
        lines.extend(first.reason.as_deref().map(wording::reason).map(Line::Text));
        lines.extend(
            wording::commits(self.report, changes.iter().map(|one| &one.commit)).into_iter().map(Line::Text),
        );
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
        lines.extend(self.witness(&subjects[0], first.witness.as_ref(), self.report.fails(first), true));
        if let Some(Expressions { before, after }) = &first.expressions {
            lines.extend([Line::Diff('-', before.clone()), Line::Diff('+', after.clone())]);
        }
        for change in &first.changes {
            if first.rule == Rule::Snapshot {
                lines.push(Line::Text(format!("{}: {}", change.class, wording::change_title(change))));
            }
            lines.extend((!change.path.is_empty()).then(|| Line::Aside(format!("at {}", change.path))));
            lines.extend(self.values(change));
        }
        lines.extend(findings.iter().any(|one| one.changes != first.changes).then(|| only_for(&subjects[0])));
        lines.extend(first.reason.as_deref().map(wording::reason).map(Line::Text));
        lines.extend(
            wording::commits(self.report, findings.iter().map(|one| &one.commit)).into_iter().map(Line::Text),
        );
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

    /// The subjects' names for a title, and whether there are several.
    fn names(&self, subjects: &[Subject]) -> (String, bool) {
        let names = subjects.iter().map(|one| one.name.as_str()).filter(|name| !name.is_empty());
        let names = Vec::from_iter(IndexSet::<_>::from_iter(names));
        let text = match names.len() {
            // A line for each follows.
            many if many > 2 && self.is_whole => {
                count(many, if names[0].starts_with(char::is_uppercase) { "resource" } else { "place" })
            }
            many if many > NAMES => some_of(&names, NAMES - 1),
            _ => names.join(", "),
        };
        (text, names.len() > 1)
    }

    fn are_releases_of_one_line(&self, subjects: &[Subject]) -> bool {
        let is_alike = |one: &Subject| {
            self.report.is_release(one.chart)
                && (&one.place, one.path) == (&subjects[0].place, subjects[0].path)
        };
        subjects.iter().all(is_alike)
            && BTreeSet::from_iter(subjects.iter().map(|one| one.chart)).len() > FEW_RELEASES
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
        let spans_charts = subjects.iter().any(|other| other.chart != first.chart);
        let each = |one: &Subject| {
            let chart = spans_charts.then(|| wording::chart_prefix(self.report, one.chart));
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
            all if self.are_releases_of_one_line(all) => {
                let names = Vec::from_iter(all.iter().map(|one| {
                    let release = wording::short_name(self.report, one.chart);
                    if one.name.ends_with(&format!("/{release}")) {
                        release
                    } else {
                        format!("{} in {release}", one.name)
                    }
                }));
                [origin(first), at(first)]
                    .into_iter()
                    .flatten()
                    .chain(names.chunks(NAMES_IN_A_LINE).map(|some| some.join(", ")))
                    .collect()
            }
            // The title has named the charts.
            all if all.len() <= 3
                && all.iter().all(|one| one.name.is_empty() && at(one).or(origin(one)).is_none()) =>
            {
                Vec::new()
            }
            all => at(first).filter(|_| is_one_path).into_iter().chain(all.iter().map(each)).collect(),
        };
        lines.into_iter().filter(|line| !line.is_empty()).map(Line::Aside).collect()
    }

    fn values(&self, change: &Change) -> Vec<Line> {
        if change.path.is_empty() && change.class != Class::Scheduling && !self.prints_resources {
            return Vec::new();
        }
        let mut lines = wording::change_lines(change);
        let more = if self.is_whole { 0 } else { short::first_lines(&mut lines) };
        let more = (more > 0).then(|| Line::Aside(format!("... and {}", count(more, "more line"))));
        lines.into_iter().map(|(mark, text)| Line::Diff(mark, text)).chain(more).collect()
    }

    /// When it shows, and for an entry that fails the command that shows it.
    fn witness(&self, of: &Subject, witness: Option<&Witness>, fails: bool, is_finding: bool) -> Vec<Line> {
        let command = witness.filter(|_| fails).map(|witness| {
            Line::Command(commands::of_witness(self.report, of.chart, of.cells, witness, is_finding))
        });
        witness.map(|one| Line::Text(wording::witness(one))).into_iter().chain(command).collect()
    }
}

fn only_for(subject: &Subject) -> Line {
    Line::Aside(format!("those are the values of {}; --details prints each", subject.name))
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

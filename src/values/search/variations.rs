//! Reads an input's traces for what could be varied next, and how far each is from the change.

use std::collections::BTreeMap;

use foldhash::HashSet;
use regex::regex;
use serde_json::Value;

use super::aim::Aim;
use super::contents::{SECOND, Subject};
use super::facts::Facts;
use super::input::{Input, Setting};
use super::space::{Scope, Space, in_scope};
use crate::manifest::{FieldPath, Step};
use crate::render::Traced;
use crate::support::Pair;
use crate::template::{Place, Program, TemplateTrace};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Distance {
    /// It decides a branch that keeps a changed line from running, or it makes the template fail.
    InTheWay,
    /// A changed line reads it, or runs because of it.
    Changed,
    /// What a changed line encloses or calls reads it.
    Near,
    /// It is another of the template's scheduling values.
    Scheduling,
    Far,
}

/// The settings to try for one value.
pub struct Variation {
    pub distance: Distance,
    pub settings: Vec<Setting>,
    /// Whether it is a word or a number that is only printed, and not as a scheduling field.
    pub is_plain: bool,
}

pub struct Variations<'a> {
    space: &'a Space,
    scope: Scope<'a>,
    /// What the baseline has been seen to read.
    read_before: HashSet<FieldPath>,
    /// Set once a StatefulSet is seen to be replaced: what matters then is whether it can have claims.
    pub seeks_claims: bool,
}

type Notes = BTreeMap<FieldPath, (Distance, Facts)>;

impl<'a> Variations<'a> {
    pub fn new(space: &'a Space, scope: Scope<'a>) -> Self {
        Self { space, scope, read_before: HashSet::default(), seeks_claims: false }
    }

    pub fn note_reads(&mut self, baseline: &Traced) {
        let read = baseline.trace.logs().flat_map(|log| &log.reads).map(|read| &read.path);
        for path in read.chain(&baseline.trace.switches) {
            if !self.read_before.contains(&**path) {
                self.read_before.insert(FieldPath::clone(path));
            }
        }
    }

    /// For each value that the detailed traces read, the settings to try. The nearest come first.
    pub fn of(&self, input: &Input, traced: &Pair<Traced>) -> Vec<Variation> {
        let mut notes = Notes::new();
        self.note(&mut notes, &traced.base, &self.space.aims.base, true);
        self.note(&mut notes, &traced.head, &self.space.aims.head, false);
        self.settings(input, notes)
    }

    /// The same for the values that may have made a side fail.
    pub fn of_failure(&self, input: &Input, traced: &Traced) -> Vec<Variation> {
        let mut notes = Notes::new();
        note_failure(&mut notes, traced, self.space.budget.last_reads.most);
        self.settings(input, notes)
    }

    fn settings(&self, input: &Input, mut notes: Notes) -> Vec<Variation> {
        for parent in Vec::from_iter(notes.keys().filter(|path| !path.0.is_empty()).map(FieldPath::parent)) {
            notes.entry(parent).and_modify(|(_, facts)| facts.has_parts = true);
        }
        let given = self.space.values(input);
        let cell = &self.space.starts[input.start].values;
        let settings = |(path, (distance, facts)): (&FieldPath, &(Distance, Facts))| {
            let default = path.get(&cell.base).or(path.get(&cell.head)).unwrap_or(&Value::Null);
            let is_new = path.get(&cell.base).is_none()
                && !self.read_before.contains(path)
                && !self.space.known.contains(path);
            let current = path.get(&given).unwrap_or(default);
            let offered = self.space.examples.at(path);
            let is_changed = *distance <= Distance::Changed;
            let chart = self.space.starts[input.start].traced.base.request.chart();
            let chart_default = chart.and_then(|chart| path.get(chart.defaults())).unwrap_or(default);
            let subject =
                Subject { path, current, default, chart_default, facts, offered, is_new, is_changed };
            let distance = match (subject.field(), *distance) {
                (Some(_), Distance::Near) => Distance::Changed,
                (Some(_), Distance::Far) => Distance::Scheduling,
                (_, distance) => distance,
            };
            // Later items of a list are handled as the first is, and what we made up whole is left so.
            let is_made_up = input.settings.iter().any(|setting| {
                setting.mark.is_some() && path.starts_with(&setting.path) && *path != setting.path
            });
            let is_later = |step: &Step| matches!(step, Step::Index(1..)) || *step == SECOND.into();
            let is_idle = path.0.is_empty()
                || is_made_up && distance != Distance::InTheWay
                || path.0.iter().any(is_later);
            let is_plain = (default.is_string() || default.is_number())
                && facts.is_only_printed()
                && subject.field().is_none();
            Variation { distance, settings: if is_idle { Vec::new() } else { subject.settings() }, is_plain }
        };
        let mut all: Vec<_> = notes.iter().map(settings).collect();
        all.sort_by_key(|one| one.distance);
        all
    }

    fn note(&self, notes: &mut Notes, traced: &Traced, aim: &Aim, is_base: bool) {
        let of_line = |place: &Place| match (aim.goal_lines.contains(place), aim.near_lines.contains(place)) {
            (true, _) => Distance::Changed,
            (_, true) => Distance::Near,
            _ => Distance::Far,
        };
        for TemplateTrace { log, lines, text, .. } in in_scope(self.scope, traced) {
            for read in &log.reads {
                at(notes, &read.path, of_line(&read.place));
            }
            for used in &log.uses {
                let facts = at(notes, &used.path, of_line(&used.place));
                facts.add_use(used.by, &used.literals);
                if is_base {
                    facts.credit_to_baseline();
                }
                let line = || traced.program.file(used.place.file).line(used.place.line);
                let names_a_file = || line().is_some_and(|line| line.contains("Files"));
                if !aim.file_names.is_empty() && aim.goal_lines.contains(&used.place) && names_a_file() {
                    facts.add_use("key", &aim.file_names);
                }
            }
            for branch in &log.branches {
                let distance = self.of_branch(aim, branch.statement, branch.taken);
                for path in &branch.decided_by {
                    let facts = at(notes, path, distance);
                    facts.decides = true;
                    facts.is_tested |= is_base;
                }
                if let ([path], false) = (&branch.decided_by[..], branch.taken) {
                    let facts = at(notes, path, distance);
                    if facts.printed_under.is_none() {
                        facts.printed_under = guarded_key(&traced.program, branch.statement);
                    }
                }
            }
            for (line, text) in lines.iter().zip(text.split('\n')) {
                let distance = line.places.iter().map(of_line).min().unwrap_or(Distance::Far);
                for path in &line.values {
                    at(notes, path, distance);
                }
                if let ([path], Some((key, "[]" | "{}" | "null" | "\"\"" | ""))) =
                    (&line.values[..], text.trim().split_once(": "))
                {
                    at(notes, path, distance).printed_under.get_or_insert(key.to_owned());
                }
            }
        }
        self.note_switches(notes, traced);
        note_failure(notes, traced, self.space.budget.last_reads.most);
    }

    fn of_branch(&self, aim: &Aim, statement: u32, taken: bool) -> Distance {
        let other_way = (statement, !taken);
        if aim.way.contains(&other_way) || self.seeks_claims && aim.way_to_claims.contains(&other_way) {
            Distance::InTheWay
        } else if aim.is_goal_or_on_way(statement) {
            Distance::Changed
        } else if aim.near.contains(&statement) {
            Distance::Near
        } else {
            Distance::Far
        }
    }

    /// If the target is in a subchart that did not run, the `condition`s and `tags` are in the way.
    fn note_switches(&self, notes: &mut Notes, traced: &Traced) {
        let is_switched_off = in_scope(self.scope, traced).next().is_none() && traced.trace.stop.is_none();
        let mut names = self.scope.into_iter().flat_map(|target| &target.templates);
        if is_switched_off && names.any(|name| name.starts_with("charts/")) {
            for switch in &traced.trace.switches {
                at(notes, switch, Distance::InTheWay).add_use("eq", &["true".into()]);
            }
        }
    }
}

/// The key on the line below a branch, unless the template spells out what is inside that key.
fn guarded_key(program: &Program, branch: u32) -> Option<String> {
    let (file, outline) = program.statement(branch);
    let (file, first) = (program.file(file), outline.lines.first()?);
    let (line, next) = (file.line(first + 1)?, file.line(first + 2).unwrap_or_default());
    let found = regex!(r"^[\s-]*(\w+):\s*(\{\{|$)").captures(line)?;
    (!found[2].is_empty() || next.trim_start().starts_with("{{")).then(|| found[1].to_owned())
}

/// The facts about a value, which is now known to be at most this far from the change.
fn at<'n>(notes: &'n mut Notes, path: &FieldPath, distance: Distance) -> &'n mut Facts {
    if !notes.contains_key(path) {
        notes.insert(path.clone(), (distance, Facts::default()));
    }
    let (known, facts) = notes.get_mut(path).expect("it was just added");
    *known = distance.min(*known);
    facts
}

fn note_failure(notes: &mut Notes, traced: &Traced, last_reads: usize) {
    let (Some(_), Some(stopped)) = (&traced.trace.stop, traced.trace.templates.last()) else { return };
    let log = &stopped.log;
    let deciders = log.branches.iter().rev().take(2).flat_map(|branch| &branch.decided_by);
    for path in log.reads.iter().rev().take(last_reads).map(|read| &read.path).chain(deciders) {
        let facts = at(notes, path, Distance::InTheWay);
        (facts.is_tested, facts.decides) = (true, true);
    }
    for used in log.uses.iter().rev().take(last_reads * 2) {
        at(notes, &used.path, Distance::Far).add_use(used.by, &used.literals);
    }
}

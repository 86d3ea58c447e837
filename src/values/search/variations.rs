//! Reads an input's traces for what could be varied next, and how far each is from the change.

use std::collections::{BTreeMap, BTreeSet};

use foldhash::HashSet;

use super::aim::{Aim, meets_any};
use super::contents::SECOND;
use super::edited::Edited;
use super::facts::Facts;
use super::input::{Input, Plausibility, Setting};
use super::space::{Scope, Space, in_scope};
use crate::manifest::{FieldPath, Step};
use crate::proof::{Keys, Knob, Uses};
use crate::render::Traced;
use crate::support::Pair;
use crate::template::{Depends, Place, TemplateTrace};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Distance {
    /// It decides a branch that keeps an edited line from running, or it makes a template fail.
    InTheWay,
    /// It is in what differs.
    Changed,
    /// It is in what that switches, encloses or calls.
    Near,
    /// It is another of the template's scheduling values.
    Scheduling,
    Far,
}

/// The settings to try for one value.
pub struct Variation {
    pub distance: Distance,
    pub settings: Vec<Setting>,
    /// Whether an entry that we made up lacks it, although the baseline prints it in any case.
    pub is_missing: bool,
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
        let used = baseline.trace.logs().flat_map(|log| &log.uses).map(|used| &used.path);
        for path in read.chain(used).chain(&baseline.trace.switches) {
            if !self.read_before.contains(&**path) {
                self.read_before.insert(FieldPath::clone(path));
            }
        }
    }

    /// For each value that the detailed traces read, up to that distance, the settings to try. The nearest come first.
    pub fn of(&self, input: &Input, traced: &Pair<Traced>, furthest: Distance) -> Vec<Variation> {
        let mut notes = Notes::new();
        self.note(&mut notes, &traced.base, &self.space.edited.base, true);
        self.note(&mut notes, &traced.head, &self.space.edited.head, false);
        self.scope.into_iter().for_each(|aim| self.take_aim(&mut notes, aim, traced));
        let mut all = Vec::from_iter(self.settings(input, notes, furthest).into_values());
        all.sort_by_key(|one| (one.distance, one.settings.first().is_none_or(|first| first.mark.is_none())));
        all
    }

    /// Settings for the values that may have made a side fail, beginning with the last that it read.
    pub fn of_failure(&self, input: &Input, traced: &Traced) -> Vec<Setting> {
        let mut notes = Notes::new();
        let causes = self.note_failure(&mut notes, traced);
        // Of a map that is missing, the field that is read is set.
        notes.retain(|path, _| {
            !causes.iter().any(|inner| {
                inner.starts_with(path)
                    && *inner != path
                    && path.get(&self.space.starts[input.start].values.base).is_none_or(|own| own.is_null())
            })
        });
        let mut all = self.settings(input, notes, Distance::InTheWay);
        let most = self.space.budget.contents_to_repair.most;
        causes
            .into_iter()
            .filter_map(|path| all.remove(path))
            .flat_map(|one| one.settings.into_iter().take(most))
            .collect()
    }

    /// The input as an upgrade, with other APIs, under other names and on other versions, as far as those may matter.
    pub fn of_release(&self, input: &Input, traced: &Pair<Traced>) -> Vec<Input> {
        let templates = || in_scope(self.scope, &traced.base).chain(in_scope(self.scope, &traced.head));
        let depends: Depends = templates().map(|template| template.depends).collect();
        let claimed = &traced.head.program.tracer.dialect.claimed_apis;
        let asked = BTreeSet::from_iter(templates().flat_map(|template| &template.log.apis)).into_iter();
        let absent =
            asked.filter(|api| !traced.any(|side| side.apis.contains(api)) && !claimed.contains(api));
        let mut knobs = Vec::from_iter(absent.map(|api| (Knob::Api(api.clone()), Uses::new())));
        knobs.extend(depends.contains(Depends::PHASE).then(|| (Knob::Upgrade, Uses::new())));
        knobs.extend(self.scope.into_iter().flat_map(|aim| aim.terms.others.clone()));
        if depends.contains(Depends::VERSION) && self.scope.is_some_and(|aim| !aim.is_exact()) {
            knobs.push((Knob::Version, [("ge", vec![crate::manifest::BUILT_IN.start().to_string()])].into()));
        }
        let with_each = |(knob, uses): &(Knob, Uses)| {
            Vec::from_iter(self.space.contents(knob, uses).iter().map(|value| input.with_knob(knob, value)))
        };
        knobs.iter().flat_map(with_each).collect()
    }

    fn settings(
        &self,
        input: &Input,
        mut notes: Notes,
        furthest: Distance,
    ) -> BTreeMap<FieldPath, Variation> {
        for parent in Vec::from_iter(notes.keys().filter(|path| !path.0.is_empty()).map(FieldPath::parent)) {
            notes.entry(parent).and_modify(|(_, facts)| facts.has_parts = true);
        }
        // A library's defaults may be merged into the values of the chart that uses it, and users set them there.
        for library in self.space.starts[0].traced.head.program.parts.iter().filter(|part| part.is_library())
        {
            let is_copy = |path: &FieldPath| {
                path.starts_with(&FieldPath::of(&library.scope))
                    && notes.contains_key(&FieldPath(path.0[library.scope.len()..].to_vec()))
            };
            for path in Vec::from_iter(notes.keys().filter(|path| is_copy(path)).cloned()) {
                notes.remove(&path);
            }
        }
        let given = self.space.values(input);
        let variation = |(path, (distance, facts)): (&FieldPath, &(Distance, Facts))| {
            let mut subject = self.space.subject(input, &given, path, facts);
            subject.is_changed = *distance <= Distance::Changed;
            let distance = match (subject.field(), *distance) {
                (Some(_), Distance::Near) => Distance::Changed,
                (Some(_), Distance::Far) => Distance::Scheduling,
                (_, distance) => distance,
            };
            let around =
                || input.settings.iter().filter(|one| path.starts_with(&one.path) && *path != one.path);
            let is_made_up = |one: &Setting| {
                let entry = path.parent();
                one.plausibility == Plausibility::GuessedShape
                    && (entry.starts_with(&one.path) || one.path.starts_with(&entry))
                    && entry.get(&self.space.starts[input.start].values.base).is_none()
            };
            let is_missing = subject.current.is_null()
                && facts.is_printed
                && !(facts.is_tested || facts.has_fallback() || facts.has_parts)
                && input.settings.iter().any(is_made_up);
            // Later items of a list are handled as the first is, and what we made up whole is left so.
            let is_later = |step: &Step| matches!(step, Step::Index(1..)) || *step == SECOND.into();
            let is_needed = is_missing || distance == Distance::InTheWay && path.get(&given).is_none();
            let is_idle = path.0.is_empty()
                || distance > furthest && !is_missing
                || around().any(|one| one.mark.is_some()) && distance != Distance::InTheWay
                || path.0.iter().any(is_later) && !(is_needed && around().next().is_some());
            let is_old =
                self.read_before.contains(path) || path.get(&given).is_some() && around().next().is_some();
            let settings = (!is_idle).then(|| self.space.settings(input, &subject, is_old))?;
            Some((path.clone(), Variation { distance, settings, is_missing }))
        };
        notes.iter().filter_map(variation).collect()
    }

    /// Brings nearer what the terms name. Where they cannot, it is what only one side reads.
    fn take_aim(&self, notes: &mut Notes, aim: &Aim, traced: &Pair<Traced>) {
        let read = traced.map(|side| {
            let templates =
                in_scope(self.scope, side).filter(|_| !aim.is_exact() && side.trace.stop.is_none());
            HashSet::from_iter(templates.flat_map(|one| &one.log.reads).map(|read| &*read.path))
        });
        let file_names = Vec::from_iter(self.space.edited.head.plain_files.values().cloned());
        // A value may get here by another template's write.
        for path in aim.terms.changed.iter().filter(|_| aim.terms.has_doubts).filter_map(Keys::path) {
            facts_of(notes, &path, Distance::Changed);
        }
        for (path, (distance, facts)) in notes {
            let is_one_sided =
                !read.any(HashSet::is_empty) && read.base.contains(path) != read.head.contains(path);
            if self.seeks_claims && meets_any(&aim.terms.claims, path) && *distance > Distance::Changed {
                *distance = Distance::InTheWay;
            } else if meets_any(&aim.terms.changed, path) || is_one_sided {
                *distance = Distance::Changed.min(*distance);
                facts.add_use(
                    "key",
                    if facts.is_given_to(&["Get", "Glob", "Lines"]) { &file_names } else { &[] },
                    false,
                );
            } else if meets_any(&aim.terms.near, path) {
                *distance = Distance::Near.min(*distance);
            }
        }
    }

    /// How far it is from an edited line to what differs. The terms say that better, if they say anything.
    fn of_edited_line(&self) -> Distance {
        if self.scope.is_some_and(|aim| aim.is_exact() && aim.terms.has_places) {
            Distance::Near
        } else {
            Distance::Changed
        }
    }

    fn note(&self, notes: &mut Notes, traced: &Traced, edited: &Edited, is_base: bool) {
        let of_line = |place: &Place| match edited.goal_lines.contains(place) {
            true => self.of_edited_line(),
            false if edited.is_near(place) => Distance::Near,
            false => Distance::Far,
        };
        for TemplateTrace { log, lines, text, .. } in in_scope(self.scope, traced) {
            for read in &log.reads {
                facts_of(notes, &read.path, of_line(&read.place));
            }
            for used in &log.uses {
                facts_of(notes, &used.path, of_line(&used.place)).add_use(used.by, &used.literals, is_base);
            }
            for branch in &log.branches {
                let distance = self.of_branch(edited, branch.statement, branch.taken);
                for path in &branch.decided_by {
                    facts_of(notes, path, distance).is_tested |= is_base;
                }
            }
            for (line, text) in lines.iter().zip(text.split('\n')) {
                let distance = line.places.iter().map(of_line).min().unwrap_or(Distance::Far);
                for path in &line.values {
                    facts_of(notes, path, distance);
                }
                if let ([path], Some((key, "[]" | "{}" | "null" | "\"\"" | ""))) =
                    (&line.values[..], text.trim().split_once(": "))
                {
                    facts_of(notes, path, distance).printed_under.get_or_insert(key.to_owned());
                }
            }
        }
        self.note_switches(notes, traced);
    }

    fn of_branch(&self, edited: &Edited, statement: u32, taken: bool) -> Distance {
        if edited.way.contains(&(statement, !taken)) {
            Distance::InTheWay
        } else if edited.is_goal_or_on_way(statement) {
            self.of_edited_line()
        } else if edited.near.contains(&statement) {
            Distance::Near
        } else {
            Distance::Far
        }
    }

    /// If the aim is in a subchart that did not run, the `condition`s and `tags` are in the way.
    fn note_switches(&self, notes: &mut Notes, traced: &Traced) {
        let is_switched_off = in_scope(self.scope, traced).next().is_none() && traced.trace.stop.is_none();
        let mut names = self.scope.into_iter().flat_map(|aim| &aim.templates);
        if is_switched_off && names.any(|name| name.starts_with("charts/")) {
            for switch in &traced.trace.switches {
                facts_of(notes, switch, Distance::InTheWay).add_use("eq", &["true".into()], false);
            }
        }
    }

    /// Gives the values that may be the cause, the likeliest first.
    fn note_failure<'t>(&self, notes: &mut Notes, traced: &'t Traced) -> Vec<&'t FieldPath> {
        let (Some(_), Some(stopped)) = (&traced.trace.stop, traced.trace.templates.last()) else {
            return Vec::new();
        };
        let (log, most) = (&stopped.log, self.space.budget.last_reads.most);
        let used = log.uses.last().map(|used| &used.path);
        let deciders = log.branches.iter().rev().take(2).flat_map(|branch| &branch.decided_by);
        let read = log.reads.iter().rev().take(most).map(|read| &read.path);
        let causes =
            Vec::from_iter(read.clone().take(1).chain(used).chain(read).chain(deciders).map(AsRef::as_ref));
        for path in &causes {
            let facts = facts_of(notes, path, Distance::InTheWay);
            (facts.is_tested, facts.is_demanded) = (true, true);
        }
        for used in log.uses.iter().rev().take(most * 2) {
            facts_of(notes, &used.path, Distance::Far).add_use(used.by, &used.literals, false);
        }
        causes
    }
}

/// The facts about a value, which is now known to be at most this far from the change.
fn facts_of<'n>(notes: &'n mut Notes, path: &FieldPath, distance: Distance) -> &'n mut Facts {
    if !notes.contains_key(path) {
        notes.insert(path.clone(), (distance, Facts::default()));
    }
    let (known, facts) = notes.get_mut(path).expect("it was just added");
    *known = distance.min(*known);
    facts
}

//! Looks for inputs under which a condition holds, and two terms have other values. It only proposes: the tracer and
//! helm say what they show.
//!
//! From the first cell it changes one thing at a time, and goes on from whatever brings the goal nearer.

mod knobs;
mod uses;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, BinaryHeap};

use foldhash::{HashMap, HashSet};
use indexmap::IndexSet;
use serde_json::Value as Json;

use super::replay::{in_first_cell, with_input};
use super::term::{Guard, Interpreter, Term, Terms};
use super::{Contents, Side, explain};
use crate::manifest::values::file_with;
use crate::support::{Pair, Phase, parse_version};
use crate::template::Inputs;
pub use knobs::Knob;
use knobs::Knobs;
pub use uses::Uses;

/// How many inputs are tried for one goal with two terms, for one without, and for one chart.
const TRIES_OF_A_DOUBT: usize = 120;
const TRIES_OF_A_PLACE: usize = 30;
const TRIES_OF_A_CHART: usize = 1500;
/// How many knobs get their first contents before the first of them gets its second.
const KNOBS_OF_A_ROUND: usize = 6;
/// How many inputs are kept for two terms, since the first may be one that no user has.
const LEADS_OF_A_DOUBT: usize = 8;

/// What to give the first cell besides, each with the uses from which it follows.
pub type Lead = Vec<(Knob, Json, Uses)>;

type Input = BTreeMap<Knob, Json>;

/// Two terms that may differ.
pub struct Problem<'a> {
    pub key: &'a str,
    /// The whole field, and the part of it in which the comparison stopped.
    pub field: Pair<Term>,
    pub part: Pair<Term>,
    pub goals: Vec<Guard>,
    /// The loops that print the resource.
    pub loops: Vec<Term>,
}

pub struct Solver<'s, 'a> {
    pub terms: &'s Terms<'a>,
    pub sides: Pair<Side<'a>>,
    pub contents: Contents<'a>,
    /// The conditions under which a side does not render.
    pub refusals: Pair<&'s [Guard]>,
    pub defaults: &'s Json,
    pub tries: usize,
}

/// How an input does.
struct Score {
    /// The atoms that would have to change for the goal to hold, and for no refusal to.
    unmet: Vec<Term>,
    is_same: bool,
    /// Whether the goal holds, and a term has a part that cannot be given a value.
    is_unsure: bool,
}

impl Score {
    const BEST: (usize, bool) = (0, false);

    /// Less is better.
    fn rank(&self) -> (usize, bool) {
        (self.unmet.len(), self.is_same)
    }
}

#[derive(Clone, Copy)]
struct Search<'s, 't, 'a> {
    knobs: &'s Knobs<'t, 'a>,
    goal: Guard,
    avoided: &'s [Guard],
    /// Two terms that must have other values, and what they depend on; first what only one of them does.
    field: Option<(Pair<Term>, &'s IndexSet<Knob>)>,
    /// The key that they are printed under.
    key: &'s str,
    /// The terms whose uses of a knob decide its contents, besides the atoms that are in the way.
    roots: &'s [Term],
}

impl<'a> Solver<'_, 'a> {
    /// Inputs that show a doubt, or else some that meet its goals.
    pub fn leads_for(&mut self, problem: &Problem<'a>) -> Vec<Lead> {
        let terms = self.terms;
        let goals = problem.goals.iter().map(|goal| terms.test(*goal));
        let roots = &Vec::from_iter([problem.field.base, problem.field.head].into_iter().chain(goals));
        let own = explain::own_parts(terms, problem.part);
        let mut own = Vec::from_iter(own.base.into_iter().chain(own.head));
        own.sort();
        let mut knobs = Knobs::new(terms, self.defaults, &[&problem.loops[..], roots].concat());
        let of_one_side = explain::own_parts(terms, problem.field);
        let of_one_side = Vec::from_iter(BTreeSet::from_iter(&of_one_side.base | &of_one_side.head));
        let (entries, knobs) = (knobs.name_entries(&of_one_side), &knobs);
        let mut differing = knobs.of(&own);
        differing.extend(knobs.of(roots));
        let (avoided, field) =
            (&[self.refusals.base, self.refusals.head].concat(), Some((problem.field, &differing)));
        let leads = problem
            .goals
            .iter()
            .flat_map(|&goal| self.search(Search { knobs, goal, avoided, field, key: problem.key, roots }));
        let entries = entries.iter().map(|(knob, contents)| (knob.clone(), contents.clone(), Uses::new()));
        leads.map(|lead| entries.clone().chain(lead).collect()).collect()
    }

    /// An input that meets the goal, and that the baseline does not refuse.
    pub fn reach(&mut self, goal: Guard) -> Vec<Lead> {
        let roots = &[self.terms.test(goal)];
        let knobs = &Knobs::new(self.terms, self.defaults, roots);
        self.search(Search { knobs, goal, avoided: self.refusals.base, field: None, key: "", roots })
    }

    /// What the terms read besides values.
    pub fn others_in(&self, roots: &[Term]) -> Vec<(Knob, Uses)> {
        let knobs = Knobs::new(self.terms, self.defaults, &[]);
        let others =
            Vec::from_iter(knobs.of(roots).into_iter().filter(|knob| !matches!(knob, Knob::Value(_))));
        let mut uses =
            if others.is_empty() { HashMap::default() } else { uses::uses(self.terms, &knobs, roots) };
        others.into_iter().map(|knob| (knob.clone(), uses.remove(&knob).unwrap_or_default())).collect()
    }

    fn search(&mut self, search: Search<'_, '_, 'a>) -> Vec<Lead> {
        let (most, wanted) =
            if search.field.is_some() { (TRIES_OF_A_DOUBT, LEADS_OF_A_DOUBT) } else { (TRIES_OF_A_PLACE, 1) };
        let mut inputs = vec![Input::new()];
        let mut waiting = BinaryHeap::from([Reverse((Score::BEST, 0, 0, 0))]);
        let (mut seen, mut found, mut unsure) = (HashSet::default(), Vec::new(), Vec::new());
        let mut known = HashMap::<Knob, (Uses, Vec<Json>)>::default();
        for _ in 0..most.min(TRIES_OF_A_CHART - self.tries) {
            let Some(Reverse((.., number))) = waiting.pop().filter(|_| found.len() < wanted) else { break };
            let input = std::mem::take(&mut inputs[number]);
            self.tries += 1;
            let Some(score) = self.score(search, &input) else { continue };
            if score.rank() == Score::BEST {
                found.extend(
                    search.field.map(|_| self.least(search, input.clone())).into_iter().chain([input]),
                );
                continue;
            }
            let knobs = self.knobs_to_turn(search, &score);
            if knobs.iter().any(|knob| !known.contains_key(knob)) {
                let mut uses = uses::uses(self.terms, search.knobs, &[search.roots, &score.unmet].concat());
                for knob in &knobs {
                    known.entry(knob.clone()).or_insert_with(|| {
                        let mut uses = uses.remove(knob).unwrap_or_default();
                        let is_whole = |side: &Term| search.knobs.is_printed_whole(knob, *side);
                        let is_the_field = search.field.is_some_and(|(field, _)| field.any(is_whole));
                        uses.extend(is_the_field.then(|| ("under", vec![search.key.to_owned()])));
                        (uses.clone(), (self.contents)(knob, &uses))
                    });
                }
            }
            for (place, knob) in knobs.iter().enumerate() {
                for (rank, content) in known[knob].1.iter().enumerate() {
                    let mut next = input.clone();
                    next.retain(|other, _| !other.is_inside(knob));
                    next.insert(knob.clone(), content.clone());
                    if seen.insert(format!("{next:?}")) {
                        waiting.push(Reverse((
                            score.rank(),
                            next.len(),
                            rank + place / KNOBS_OF_A_ROUND,
                            inputs.len(),
                        )));
                        inputs.push(next);
                    }
                }
            }
            unsure.extend((score.is_unsure || score.unmet.is_empty() && unsure.is_empty()).then_some(input));
        }

        let with_uses = |(knob, value): (Knob, Json)| (knob.clone(), value, known[&knob].0.clone());
        let inputs = if found.is_empty() { unsure } else { found }.into_iter().take(wanted);
        inputs.map(|input| input.into_iter().map(with_uses).collect()).collect()
    }

    /// What is tested comes before what only goes into a test, and what the chart declares before what it only reads.
    fn knobs_to_turn(&self, search: Search<'_, '_, 'a>, score: &Score) -> IndexSet<Knob> {
        let differing = search.field.filter(|_| score.unmet.is_empty());
        let mut knobs = differing.map_or_else(|| search.knobs.of(&score.unmet), |(_, knobs)| knobs.clone());
        let tested = search.knobs.tested_by(&score.unmet);
        let is_undeclared =
            |knob: &Knob| matches!(knob, Knob::Value(path) if path.get(self.defaults).is_none());
        knobs.sort_by_key(|knob| (!tested.contains(knob), is_undeclared(knob)));
        knobs
    }

    /// The input without what only the goal needed. That may be what prints the resource, or what no valid values have.
    fn least(&self, search: Search<'_, '_, 'a>, input: Input) -> Input {
        let search = Search { goal: Guard::ALWAYS, ..search };
        input.clone().keys().fold(input, |input, knob| {
            let mut smaller = input.clone();
            smaller.remove(knob);
            if self.score(search, &smaller).is_some_and(|score| score.rank() == Score::BEST) {
                smaller
            } else {
                input
            }
        })
    }

    fn score(&self, search: Search<'_, '_, 'a>, input: &Input) -> Option<Score> {
        let terms = self.terms;
        let field = search.field.map(|(field, _)| field);
        let (unmet, head) = self.interpret(self.sides.head, search, input, |interpreter| {
            let goals =
                [search.goal].into_iter().chain(search.avoided.iter().map(|refusal| terms.not(*refusal)));
            let mut known = HashMap::default();
            let unmet = Vec::from_iter(
                goals.flat_map(|goal| unmet_atoms(terms, interpreter, goal, &mut known)).flatten(),
            );
            let head = field.filter(|_| unmet.is_empty()).and_then(|field| interpreter.json(field.head).ok());
            (unmet, head)
        })?;
        let Some(field) = field.filter(|_| unmet.is_empty()) else {
            return Some(Score { is_same: !unmet.is_empty(), unmet, is_unsure: false });
        };
        let values = self
            .interpret(self.sides.base, search, input, |interpreter| interpreter.json(field.base).ok())?
            .zip(head);
        // An empty field is as good as none.
        let is_same =
            values.as_ref().is_none_or(|(base, head)| base == head || is_nothing(base) && is_nothing(head));
        Some(Score { unmet, is_same, is_unsure: values.is_none() })
    }

    fn interpret<T>(
        &self,
        side: Side<'a>,
        search: Search<'_, '_, 'a>,
        input: &Input,
        work: impl FnOnce(&mut Interpreter<'_, 'a, '_>) -> T,
    ) -> Option<T> {
        let text = |knob| input.get(&knob).and_then(Json::as_str);
        let values =
            input.iter().filter_map(
                |(knob, value)| if let Knob::Value(path) = knob { Some((path, value)) } else { None },
            );
        let file = file_with(values.clone(), &[self.defaults]);
        let is_kept = |(_, assignment): &(&str, &str)| {
            !values.clone().any(|(path, _)| assignment.starts_with(&format!("{path}=")))
        };
        let apis =
            input.keys().filter_map(|knob| if let Knob::Api(api) = knob { Some(api.as_str()) } else { None });
        let version = text(Knob::Version).and_then(parse_version);
        in_first_cell(side, |cell| {
            let inputs = Inputs {
                release: text(Knob::Release).unwrap_or(cell.release),
                namespace: text(Knob::Namespace).unwrap_or(cell.namespace),
                values_files: &[cell.values_files, &[&file]].concat(),
                settings: &Vec::from_iter(cell.settings.iter().copied().filter(is_kept)),
                kube_version: version.as_ref().unwrap_or(cell.kube_version),
                apis: &Vec::from_iter(cell.apis.iter().copied().chain(apis.map(|api| -> &str { api }))),
                phase: if input.contains_key(&Knob::Upgrade) { Phase::Upgrade } else { cell.phase },
                ..*cell
            };
            with_input(self.terms, side.program, &inputs, |interpreter| {
                search.knobs.give_keys(interpreter);
                work(interpreter)
            })
        })
    }
}

fn is_nothing(value: &Json) -> bool {
    value.is_null()
        || value.as_array().is_some_and(Vec::is_empty)
        || value.as_object().is_some_and(|map| map.is_empty())
}

/// The fewest atoms that must change for the guard to hold. `None` if it never does.
fn unmet_atoms(
    terms: &Terms,
    interpreter: &mut Interpreter,
    guard: Guard,
    known: &mut HashMap<Guard, Option<Vec<Term>>>,
) -> Option<Vec<Term>> {
    let Some((atom, yes, no)) = terms.decision(guard) else { return (guard == Guard::ALWAYS).then(Vec::new) };
    if let Some(known) = known.get(&guard) {
        return known.clone();
    }
    let holds = interpreter.value(atom).is_ok_and(|value| value.is_true());
    let (taken, other) = if holds { (yes, no) } else { (no, yes) };
    let mut best = unmet_atoms(terms, interpreter, taken, known);
    if best.as_ref().is_none_or(|atoms| atoms.len() > 1)
        && let Some(mut changed) = unmet_atoms(terms, interpreter, other, known)
    {
        changed.push(atom);
        best = best.filter(|atoms| atoms.len() <= changed.len()).or(Some(changed));
    }
    known.insert(guard, best.clone());
    best
}

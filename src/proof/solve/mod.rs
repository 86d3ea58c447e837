//! Looks for inputs under which a doubt comes true. It only proposes: the tracer and helm say what they show.
//!
//! Each condition under which the comparison failed is a goal. From the first cell it changes one thing at a time,
//! and goes on from whatever brings the goal nearer, until the two terms have other values.

mod contents;
mod knobs;

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};

use foldhash::{HashMap, HashSet};
use serde_json::Value as Json;

use super::replay::with_input;
use super::term::{Guard, Interpreter, Term, Terms};
use super::{Question, Side, explain};
use crate::manifest::values::file_with;
use crate::support::{Pair, Phase, parse_version};
use crate::template::Inputs;
use contents::Contents;
pub use knobs::Knob;
use knobs::Knobs;

/// How many inputs are tried for one goal, and for one chart.
const TRIES_OF_A_GOAL: usize = 120;
const TRIES_OF_A_CHART: usize = 900;
/// How many knobs get their first contents before the first of them gets its second.
const KNOBS_OF_A_ROUND: usize = 6;
/// How many inputs are kept for one goal, since the first may be one that no user has.
const LEADS_OF_A_GOAL: usize = 4;

/// What to give the first cell besides.
pub type Lead = BTreeMap<Knob, Json>;

/// Two terms that may differ.
pub struct Problem {
    /// The whole field, and the part of it in which the comparison stopped.
    pub field: Pair<Term>,
    pub part: Pair<Term>,
    pub goals: Vec<Guard>,
    /// The loops that print the resource.
    pub loops: Vec<Term>,
}

pub struct Solver<'s, 'a> {
    pub terms: &'s Terms<'a>,
    pub question: &'a Question<'a>,
    /// The conditions under which a side does not render.
    pub refusals: &'s [Guard],
    pub defaults: &'s Json,
    pub tries: usize,
}

/// How an input does. Less is better.
#[derive(Clone, Default)]
struct Score {
    /// The atoms that would have to change for the goal to hold, and for both sides to render.
    unmet: Vec<Term>,
    is_same: bool,
    /// Whether the goal holds, and a term has a part that cannot be given a value.
    is_unsure: bool,
}

impl Score {
    fn rank(&self) -> (usize, bool) {
        (self.unmet.len(), self.is_same)
    }
}

impl<'a> Solver<'_, 'a> {
    pub fn leads(&mut self, problem: &Problem) -> Vec<Lead> {
        let terms = self.terms;
        let goals = problem.goals.iter().map(|goal| terms.test(*goal));
        let roots = Vec::from_iter([problem.field.base, problem.field.head].into_iter().chain(goals));
        let knobs = Knobs::new(terms, self.defaults, &[&problem.loops[..], &roots].concat());
        let own = explain::own_parts(terms, problem.part);
        let mut own = Vec::from_iter(own.base.into_iter().chain(own.head));
        own.sort();
        let mut differing = knobs.of(&own);
        differing.extend(knobs.of(&roots));
        let mut leads = Vec::new();
        for goal in &problem.goals {
            let search = Search { problem, knobs: &knobs, goal: *goal, differing: &differing };
            let refusals = self.refusals.iter().map(|refusal| terms.test(*refusal));
            let contents = Contents::new(terms, self.question, &knobs, &roots, &Vec::from_iter(refusals));
            for lead in self.search(&search, &contents) {
                leads.extend((!leads.contains(&lead)).then_some(lead));
            }
        }
        leads
    }

    /// The inputs that show a difference, or else some that meet the goal.
    fn search(&mut self, search: &Search<'_, '_, 'a>, contents: &Contents) -> Vec<Lead> {
        let mut inputs = vec![Lead::new()];
        let mut waiting = BinaryHeap::from([Reverse(((0, false), 0, 0, 0))]);
        let (mut seen, mut found, mut unsure) = (HashSet::default(), Vec::new(), Vec::new());
        for _ in 0..TRIES_OF_A_GOAL.min(TRIES_OF_A_CHART - self.tries) {
            let Some(Reverse((.., number))) = waiting.pop() else { break };
            let lead = std::mem::take(&mut inputs[number]);
            self.tries += 1;
            let Some(score) = self.score(search, &lead) else { continue };
            if score.rank() == (0, false) {
                found.extend([self.least(search, lead.clone()), lead]);
                if found.len() >= 2 * LEADS_OF_A_GOAL {
                    break;
                }
                continue;
            }
            let mut knobs =
                if score.unmet.is_empty() { search.differing.clone() } else { search.knobs.of(&score.unmet) };
            // What is tested comes before what only goes into a test, and what the chart declares before what it only reads.
            let tested = search.knobs.tested_by(&score.unmet);
            knobs.sort_by_key(|knob| {
                (
                    !tested.contains(knob),
                    matches!(knob, Knob::Value(path) if path.get(self.defaults).is_none()),
                )
            });
            for (place, knob) in knobs.into_iter().enumerate() {
                for (rank, content) in contents.of(&knob, self.defaults).into_iter().enumerate() {
                    let mut next = lead.clone();
                    next.retain(|other, _| !other.is_inside(&knob));
                    next.insert(knob.clone(), content);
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
            unsure.extend((score.is_unsure || score.unmet.is_empty() && unsure.is_empty()).then_some(lead));
        }
        unsure.truncate(2 * LEADS_OF_A_GOAL);
        if found.is_empty() { unsure } else { found }
    }

    /// The lead without what only the goal needed. That may be what prints the resource, or what no valid values have.
    fn least(&self, search: &Search<'_, '_, 'a>, lead: Lead) -> Lead {
        let search = Search { goal: Guard::ALWAYS, ..*search };
        lead.clone().keys().fold(lead, |lead, knob| {
            let mut smaller = lead.clone();
            smaller.remove(knob);
            if self.score(&search, &smaller).is_some_and(|score| score.rank() == (0, false)) {
                smaller
            } else {
                lead
            }
        })
    }

    fn score(&self, search: &Search<'_, '_, 'a>, lead: &Lead) -> Option<Score> {
        let (terms, sides) = (self.terms, self.question.sides);
        let judge = |side: Side<'a>, field: Term, is_head: bool| {
            self.with_lead(side, lead, &mut |interpreter| {
                search.knobs.give_keys(interpreter);
                let mut unmet = Vec::new();
                if is_head {
                    let avoided = self.refusals.iter().map(|refusal| terms.not(*refusal));
                    for goal in [search.goal].into_iter().chain(avoided) {
                        unmet.extend(
                            unmet_atoms(terms, interpreter, goal, &mut HashMap::default())
                                .unwrap_or_default(),
                        );
                    }
                }
                (unmet, interpreter.json(field).ok())
            })
        };
        let (unmet, head) = judge(sides.head, search.problem.field.head, true)?;
        if !unmet.is_empty() {
            return Some(Score { unmet, is_same: true, is_unsure: false });
        }
        let values = judge(sides.base, search.problem.field.base, false)?.1.zip(head);
        // An empty field is as good as none.
        let is_same =
            values.as_ref().is_none_or(|(base, head)| base == head || is_nothing(base) && is_nothing(head));
        Some(Score { unmet, is_same, is_unsure: values.is_none() })
    }

    fn with_lead<T>(
        &self,
        side: Side<'a>,
        lead: &Lead,
        work: &mut dyn FnMut(&mut Interpreter<'_, 'a, '_>) -> T,
    ) -> Option<T> {
        let (mut result, mut is_first) = (None, true);
        (side.cells)(&mut |cell, _| {
            if !std::mem::take(&mut is_first) {
                return;
            }
            let text = |knob| lead.get(&knob).and_then(Json::as_str);
            let values =
                lead.iter().filter_map(
                    |(knob, value)| if let Knob::Value(path) = knob { Some((path, value)) } else { None },
                );
            let file = file_with(values, &[self.defaults]);
            let apis = lead
                .keys()
                .filter_map(|knob| if let Knob::Api(api) = knob { Some(api.as_str()) } else { None });
            let version = text(Knob::Version).and_then(parse_version);
            let inputs = Inputs {
                release: text(Knob::Release).unwrap_or(cell.release),
                namespace: text(Knob::Namespace).unwrap_or(cell.namespace),
                values_files: &[cell.values_files, &[&file]].concat(),
                kube_version: version.as_ref().unwrap_or(cell.kube_version),
                apis: &Vec::from_iter(cell.apis.iter().copied().chain(apis)),
                phase: if lead.contains_key(&Knob::Upgrade) { Phase::Upgrade } else { cell.phase },
                ..*cell
            };
            result = with_input(self.terms, side.program, &inputs, &mut *work);
        });
        result
    }
}

struct Search<'s, 't, 'a> {
    problem: &'s Problem,
    knobs: &'s Knobs<'t, 'a>,
    goal: Guard,
    /// What the two terms depend on, and first what only one of them does.
    differing: &'s indexmap::IndexSet<Knob>,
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

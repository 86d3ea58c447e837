//! Searches the values of some templates, nearest to the change first.
//!
//! An input that makes the templates do something new is varied further, one value at a time. Each
//! variation has a cost, by how far its value is from the change and how often it has been tried.

pub mod aim;
pub mod aims;
mod contents;
pub mod edited;
pub mod facts;
pub mod found;
pub mod input;
pub mod key;
pub mod observer;
pub mod repair;
pub mod space;
mod starts;
pub mod unexercised;
pub mod variations;
mod wished;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::{HashMap, HashSet};
use tracing::{debug, trace};

use crate::manifest::FieldPath;
use crate::render::Traced;
use crate::support::{Digest, Pair, hash};
use crate::values::budget::{LEAST_INPUTS, STEPS_OF_AN_OBSERVATION};
use aim::{Aim, meets_any};
use found::{Found, Recorder};
use input::{Input, Plausibility, Setting};
use observer::Observer;
use repair::Demand;
use space::{Space, both_render, in_scope};
use variations::{Distance, Variation, Variations};

struct Search<'a> {
    space: &'a Space,
    aim: &'a Aim,
    variations: Variations<'a>,
    /// The cost of each input that waits, and its place in `inputs`.
    waiting: BinaryHeap<Reverse<(usize, usize)>>,
    inputs: Vec<Input>,
    /// How many of the first of those are cells and leads.
    starts: usize,
    offered: HashSet<Digest>,
    /// How many of the inputs that were traced had a new value.
    new_inputs: usize,
    /// What tracing them has taken.
    steps: usize,
    /// The edited statements that have run, each with whether it is the head's.
    goals_run: HashSet<(bool, u32)>,
    tries: HashMap<u64, usize>,
    /// Hashes of all that the templates have been seen to do.
    seen: HashSet<u64>,
    recorder: Recorder<'a>,
}

/// `budget` is the number of inputs that may be traced, besides those that it starts from.
pub fn search(space: &Space, observer: &dyn Observer, aim: &Aim, budget: usize) -> Found {
    let mut search = Search {
        space,
        aim,
        variations: Variations::new(space, Some(aim)),
        waiting: BinaryHeap::new(),
        inputs: Vec::new(),
        starts: 0,
        offered: HashSet::default(),
        new_inputs: 0,
        steps: 0,
        goals_run: HashSet::default(),
        tries: HashMap::default(),
        seen: HashSet::default(),
        recorder: Recorder::new(space, observer, aim),
    };
    let cells = search.cells().into_iter().map(Input::of_cell);
    for input in cells.chain(aim.terms.leads.iter().map(|lead| space.of_lead(lead))) {
        search.offer(0, input);
    }
    search.starts = search.inputs.len();
    let budget = budget + search.starts;
    let (mut moves, mut last_move) = (0, 0);
    // The proof leaves such a template only failures, hazards and ignored values, which show early or not at all.
    let is_proved = aim.is_exact() && !aim.terms.has_doubts;
    let (mut results, mut work_at_last_result) = (0, 0);
    for spent in 0.. {
        if search.results() > results {
            (results, work_at_last_result) = (search.results(), search.work());
        }
        if is_proved
            && spent > search.starts + LEAST_INPUTS
            && !space.budget.idle_steps.allows(search.work() - work_at_last_result)
        {
            break;
        }
        let now = search.recorder.found.candidates.keys().filter(|key| key.is_scheduling()).count();
        if now > moves {
            debug!("{:?} moves pods after {spent} inputs", aim.templates);
            (moves, last_move) = (now, spent);
        }
        let Some(Reverse((cost, number))) = search.waiting.pop() else { break };
        if spent >= budget {
            space.budget.inputs_of_a_template.note_reached();
            break;
        }
        if moves > 0 && !space.budget.patience.allows(spent - last_move) {
            break;
        }
        search.attempt(cost, number);
    }
    debug!(
        "searched {:?} with {} inputs and {} steps",
        aim.templates,
        search.inputs.len() - search.waiting.len(),
        search.steps
    );
    for test in space.tests_for(aim).filter(|_| !space.only_wires) {
        search.recorder.note_differences(&test, &space.run(&test, Some(aim), false), false);
    }
    search.recorder.found
}

impl Search<'_> {
    /// The first cell, and those that take a branch near the change as the earlier ones do not.
    fn cells(&self) -> Vec<usize> {
        let mut known = HashSet::default();
        let adds = |start: &usize| {
            let (traced, edited) = (&self.space.starts[*start].traced, &self.space.edited);
            let before = known.len();
            for (is_head, traced, edited) in
                [(false, &traced.base, &edited.base), (true, &traced.head, &edited.head)]
            {
                let ran = in_scope(Some(self.aim), traced).flat_map(|template| &template.log.ran);
                let counts = |one: &&u32| edited.is_goal_or_on_way(**one) || !self.aim.is_edited;
                known.extend(ran.filter(counts).map(|one| (is_head, *one)));
            }
            *start == 0 || known.len() > before
        };
        let all = 0..self.space.starts.len();
        if self.space.only_wires {
            all.collect()
        } else {
            self.space.budget.starts.take(all.filter(adds)).collect()
        }
    }

    /// In steps of the tracer.
    fn work(&self) -> usize {
        self.steps + self.recorder.observed * STEPS_OF_AN_OBSERVATION
    }

    /// Grows whenever the search has shown something, or got to another edited statement.
    fn results(&self) -> usize {
        self.recorder.found.candidates.len()
            + self.recorder.found.read_by_baseline.len()
            + self.goals_run.len()
    }

    fn offer(&mut self, cost: usize, input: Input) {
        let is_only_wires = || {
            input.settings.iter().all(|one| one.mark.is_some())
                && input.size() == input.settings.len() + usize::from(input.is_upgrade)
        };
        if self.space.budget.cost.allows(cost)
            && (!self.space.only_wires || is_only_wires())
            && self.offered.insert(input.digest())
        {
            self.waiting.push(Reverse((cost, self.inputs.len())));
            self.inputs.push(input);
        }
    }

    fn attempt(&mut self, cost: usize, number: usize) {
        let input = &std::mem::take(&mut self.inputs[number]);
        self.new_inputs += usize::from(input.is_new());
        if input.is_new() && cost > 1 && !self.space.budget.new_inputs.allows(self.new_inputs) {
            return;
        }
        let traced = self.space.run(input, Some(self.aim), true);
        self.steps += traced.base.trace.steps + traced.head.trace.steps;
        trace!(
            "{cost} {:?} {} {:?}",
            input.plausibility(),
            self.space.values(input),
            traced.map(|side| side.trace.stop.as_ref().map(|(_, stop)| stop.to_string()))
        );
        self.variations.note_reads(&traced.base);
        let (progress, goals) = self.progress(input, &traced);
        let is_start = number < self.starts;
        self.recorder.record(
            input,
            &traced,
            goals,
            progress.is_some(),
            is_start && self.aim.terms.has_doubts,
        );
        self.variations.seeks_claims = self.recorder.replaces_stateful_set;
        if !both_render(&traced) {
            // The head's failure is a result, unless the input is one that only the head can take.
            let demand = Demand {
                is_head: traced.base.trace.stop.is_none(),
                scope: Some(self.aim),
                heeds_schema: false,
            };
            let is_wanted = (is_start || progress.is_some())
                && input.plausibility() > Plausibility::Odd
                && (!demand.is_head || input.is_new());
            if is_wanted && let Some(other) = self.space.repaired(input.clone(), demand) {
                self.offer(cost, other);
            }
            return;
        }
        let Some(extra) = progress else { return };
        // What reached something new starts afresh.
        let base = if extra == 0 { 0 } else { cost.min(2) + extra };
        self.vary(input, &traced, base, goals > 0 || self.space.is_blind);
    }

    /// Offers each variation of the input, at `base` plus its own cost.
    /// Until the input `reaches` the change, only the nearest are offered.
    fn vary(&mut self, input: &Input, traced: &Pair<Traced>, base: usize, reaches: bool) {
        let furthest = match self.aim.is_exact() {
            _ if !reaches => Distance::Changed,
            false => Distance::Far,
            true if self.aim.terms.has_doubts => Distance::Scheduling,
            true => Distance::Near,
        };
        let (missing, variations): (Vec<_>, Vec<_>) =
            self.variations.of(input, traced, furthest).into_iter().partition(|one| one.is_missing);
        // No user has an entry without what the baseline always prints of it.
        let input =
            &input.with_all(missing.into_iter().filter_map(|one| one.settings.into_iter().next()).collect());
        self.offer(base, input.clone());
        // All the scheduling values at once show which of them outranks another.
        let firsts = variations.iter().filter_map(|one| one.settings.first());
        let marked = firsts.filter(|one| one.mark.is_some() && !one.is_new && !input.sets(&one.path));
        self.offer(base, input.with_all(marked.cloned().collect()));
        for Variation { distance, settings, .. } in variations {
            let own = match distance {
                Distance::Far if input.has_marks() => 4,
                Distance::Far => 6,
                _ => distance as usize,
            };
            let most = if distance == Distance::Far { 2 } else { usize::MAX };
            for (rank, setting) in settings.into_iter().enumerate().take(most) {
                let cost = base + own + rank.div_ceil(2).min(4) + self.tried(&setting, distance);
                self.offer(cost, input.with(setting));
            }
        }

        for other in self.variations.of_release(input, traced) {
            self.offer(base + 2, other);
        }
    }

    /// What trying a setting once more costs. Near the change it is combinations that count.
    fn tried(&mut self, setting: &Setting, distance: Distance) -> usize {
        let count = self.tries.entry(hash((&setting.path, &setting.value))).or_default();
        *count += 1;
        if distance <= Distance::Changed { (*count - 1) / 3 } else { *count / 2 }
    }

    /// What it costs to go on from the input, if it did anything new; and how many goals it ran.
    fn progress(&mut self, input: &Input, traced: &Pair<Traced>) -> (Option<usize>, usize) {
        let mut extra = None;
        let mut goals = 0;
        let mut ran_near = Vec::new();
        let seen = &mut self.seen;
        let mut note = |fact: u64, cost: usize| {
            // What a new value reaches may yet be reached by an old one, which proves more.
            if (!input.is_new() || !seen.contains(&hash((fact, false))))
                && seen.insert(hash((fact, input.is_new())))
            {
                extra = Some(extra.map_or(cost, |known: usize| known.min(cost)));
            }
        };
        let renders = traced.base.trace.stop.is_none();
        let (edited, terms) = (&self.space.edited, &self.aim.terms);
        for (is_head, side, edited) in
            [(false, &traced.base, &edited.base), (true, &traced.head, &edited.head)]
        {
            let stop = side.trace.stop.as_ref().map(|(place, _)| *place);
            let is_near = |statement: &u32| edited.near.contains(statement) || edited.is_on_way(*statement);
            let is_named = |path: &FieldPath| {
                meets_any(&terms.changed, path)
                    || self.variations.seeks_claims && meets_any(&terms.claims, path)
            };
            for log in in_scope(Some(self.aim), side).map(|template| &template.log) {
                for statement in log.ran.iter().filter(|statement| is_near(statement)) {
                    if edited.goals.contains(statement) {
                        goals += 1;
                        self.goals_run.insert((is_head, *statement));
                    }
                    note(
                        hash((is_head, statement, renders)),
                        usize::from(!edited.is_goal_or_on_way(*statement)),
                    );
                    ran_near.push(*statement);
                }
                for branch in &log.branches {
                    if is_near(&branch.statement) || branch.decided_by.iter().any(|path| is_named(path)) {
                        let fact = hash((is_head, branch.statement, branch.taken, &branch.decided_by));
                        note(fact, usize::from(!edited.is_goal_or_on_way(branch.statement)));
                    }
                }
                let paths = HashSet::from_iter(
                    log.reads.iter().map(|read| (&read.path, edited.goal_lines.contains(&read.place))),
                );
                for (path, _) in paths.into_iter().filter(|(path, is_edited)| *is_edited || is_named(path)) {
                    goals = goals.max(1);
                    note(hash((is_head, path, renders)), 1);
                }
                goals = goals.max(usize::from(
                    log.files.iter().any(|(_, file)| edited.plain_files.contains_key(file)),
                ));
            }
            note(hash((is_head, stop, side.trace.templates.len())), usize::from(goals > 0 && stop.is_some()));
        }
        let marks =
            Vec::from_iter(input.settings.iter().filter(|one| one.mark.is_some()).map(|one| &one.path));
        note(hash((&ran_near, &marks)), if goals > 0 && !marks.is_empty() { 1 } else { 2 });
        if self.space.only_wires {
            note(hash(input.start), 0);
        }
        (extra, goals)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::edited::Edited;
    use super::key::{EffectName, Key, Topic};
    use super::observer::Seen;
    use super::space::Scope;
    use super::*;
    use crate::render::of_files;
    use crate::template::ChangedLines;

    /// Sees a change wherever the two texts differ.
    struct ByText;

    impl Observer for ByText {
        fn observe(&self, _: &Input, traced: &Pair<Traced>, _: Scope) -> Vec<Seen> {
            let texts = traced.map(|side| &side.trace.templates[0].text);
            let (template, kind, field) = Default::default();
            let key =
                Key { topic: Topic::Invalid, template, kind, field, effect: EffectName::Any, is_new: false };
            Vec::from_iter((texts.base != texts.head).then_some(Seen { key, may_harm: false }))
        }

        fn keys(&self, _: &Input, _: Scope) -> Vec<Key> {
            Vec::new()
        }

        fn could_be_in_use(&self, _: &Input, _: &Traced) -> bool {
            true
        }

        fn idle_values(&self, _: &Input, _: Scope) -> Vec<Key> {
            Vec::new()
        }
    }

    /// The first input that shows the edit, and the limits that were reached.
    fn searched(inputs: usize) -> (Option<String>, Vec<String>) {
        let cell = Pair { base: "a", head: "b" }.map(|word| {
            let text = format!("{{{{ if .Values.up }}}}\n{{{{ if eq .Values.mode \"x\" }}}}\nk: {word}\n{{{{ end }}}}\n{{{{ end }}}}");
            of_files("{up: false, mode: w, other: 1}", &[("t.yaml".into(), text)])
        });
        let programs = cell.map(|side| Arc::as_ref(&side.program));
        let edited = Edited::both(programs, &ChangedLines::between(programs));
        let aim = Aim { templates: ["templates/t.yaml".into()].into(), is_edited: true, ..Aim::default() };
        let space = Space::new(vec![cell], edited, Default::default());
        let found = search(&space, &ByText, &aim, inputs).candidates;
        (found.values().next().map(|all| space.values(&all[0].input).to_string()), space.budget.reached())
    }

    #[test]
    fn the_values_in_the_way_of_an_edit_are_found_within_the_budget() {
        assert_eq!(searched(24), (Some(r#"{"mode":"x","up":true}"#.into()), Vec::new()));
        let (witness, reached) = searched(1);
        assert!(witness.is_none() && reached[0].contains("inputs for"), "{reached:?}");
    }
}

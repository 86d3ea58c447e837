//! Searches the values of one target, nearest to the change first.
//!
//! An input that makes the templates do something new is varied further, one value at a time. Each
//! variation has a cost, by how far its value is from the change and how often it has been tried.

pub mod aim;
pub mod batch;
pub mod clusters;
pub mod contents;
pub mod facts;
pub mod found;
pub mod goals;
pub mod input;
pub mod key;
pub mod observer;
pub mod space;
pub mod unexercised;
pub mod variations;

use std::cmp::Reverse;
use std::collections::BinaryHeap;

use foldhash::{HashMap, HashSet};
use tracing::debug;

use crate::render::Traced;
use crate::support::{Digest, Pair, hash};
use aim::TemplateGroup;
use batch::{Batch, Batches};
use found::{Found, Recorder};
use input::{Input, Setting};
use observer::Observer;
use space::{Space, both_render, in_scope};
use variations::{Distance, Variation, Variations};

/// A variation that waits: its cost, and its place in `attempts`.
type Waiting = Reverse<(usize, usize)>;

enum Attempt {
    One(Input),
    Many(Batch),
}

struct Search<'a> {
    space: &'a Space,
    observer: &'a dyn Observer,
    target: &'a TemplateGroup,
    variations: Variations<'a>,
    waiting: BinaryHeap<Waiting>,
    attempts: Vec<Option<Attempt>>,
    offered: HashSet<Digest>,
    /// How many inputs may be traced, how many have been, and how many of those had a new value.
    budget: usize,
    spent: usize,
    new_inputs: usize,
    tries: HashMap<u64, usize>,
    /// Hashes of all that the templates have been seen to do.
    seen: HashSet<u64>,
    recorder: Recorder<'a>,
}

/// `budget` is the number of inputs that may be traced.
pub fn search(space: &Space, observer: &dyn Observer, target: &TemplateGroup, budget: usize) -> Found {
    let mut search = Search {
        space,
        observer,
        target,
        variations: Variations::new(space, Some(target)),
        waiting: BinaryHeap::new(),
        attempts: Vec::new(),
        offered: HashSet::default(),
        budget,
        spent: 0,
        new_inputs: 0,
        tries: HashMap::default(),
        seen: HashSet::default(),
        recorder: Recorder::new(space, observer, target),
    };
    for start in search.starts() {
        search.offer(0, Input { start, ..Input::default() });
    }
    let (mut moves, mut last_move) = (0, 0);
    while search.spent < budget {
        let now = search.recorder.found.candidates.keys().filter(|key| key.is_scheduling()).count();
        if now > moves {
            debug!("{:?} moves pods after {} inputs", target.templates, search.spent);
            (moves, last_move) = (now, search.spent);
        } else if moves > 0 && !space.budget.patience.allows(search.spent - last_move) {
            break;
        }
        let Some(Reverse((cost, number))) = search.waiting.pop() else { break };
        match search.attempts[number].take() {
            Some(Attempt::One(input)) => search.attempt(cost, &input),
            Some(Attempt::Many(batch)) => search.screen(cost, &batch),
            None => {}
        }
    }
    if search.spent >= budget && !search.waiting.is_empty() {
        space.budget.inputs_of_a_template.note_reached();
    }
    search.recorder.found
}
impl Search<'_> {
    /// The first cell, and those that run a step to the change that the earlier ones do not.
    fn starts(&self) -> Vec<usize> {
        let mut known = HashSet::default();
        let adds = |start: &usize| {
            let traced = &self.space.starts[*start].traced;
            let before = known.len();
            let aims = &self.space.aims;
            for (is_head, traced, aim) in
                [(false, &traced.base, &aims.base), (true, &traced.head, &aims.head)]
            {
                let ran = in_scope(Some(self.target), traced).flat_map(|template| &template.log.ran);
                known.extend(ran.filter(|one| aim.is_goal_or_on_way(**one)).map(|one| (is_head, *one)));
            }
            *start == 0 || known.len() > before
        };
        self.space.budget.starts.of((0..self.space.starts.len()).filter(adds)).collect()
    }

    fn offer(&mut self, cost: usize, input: Input) {
        if self.space.budget.cost.allows(cost) && self.offered.insert(input.digest()) {
            self.wait(cost, Attempt::One(input));
        }
    }

    fn wait(&mut self, cost: usize, attempt: Attempt) {
        self.waiting.push(Reverse((cost, self.attempts.len())));
        self.attempts.push(Some(attempt));
    }

    /// Halves each group that shows something new, down to the settings that are worth trying alone.
    fn screen(&mut self, cost: usize, batch: &Batch) {
        let scope = Some(self.target);
        let usual = self.observer.usual(&batch.rest, scope);
        let mut tried = HashSet::default();
        let mut groups = batch.groups();
        while let Some(mut group) = groups.pop().filter(|_| self.spent < self.budget) {
            group.retain(|at| !tried.contains(at));
            let input = batch.input(&group);
            if let [alone] = group[..] {
                tried.insert(alone);
                self.attempt(cost, &input);
            } else if !group.is_empty() {
                self.spent += 1;
                let news = self.observer.news(&input, scope, &usual);
                if news.is_none_or(|keys| keys.iter().any(|key| !self.recorder.has_enough(key))) {
                    groups.extend([group.split_off(group.len() / 2), group]);
                }
            }
        }
    }

    fn attempt(&mut self, cost: usize, input: &Input) {
        self.spent += 1;
        self.new_inputs += usize::from(input.is_new());
        if input.is_new() && cost > 0 && !self.space.budget.new_inputs.allows(self.new_inputs) {
            return;
        }
        let traced = self.space.run(input, Some(self.target), true);
        self.variations.note_reads(&traced.base);
        let (progress, goals) = self.progress(input, &traced);
        self.recorder.record(input, &traced, goals, progress.is_some());
        self.variations.seeks_claims = self.recorder.replaces_stateful_set;
        let Some(extra) = progress else { return };
        // What reached something new starts afresh.
        let base = if extra == 0 { 0 } else { cost.min(2) + extra };
        self.vary(input, &traced, base, goals > 0 && both_render(&traced));
    }

    /// Offers each variation of the input, at `base` plus its own cost.
    /// Until the input `reaches` the change, only the nearest are offered.
    fn vary(&mut self, input: &Input, traced: &Pair<Traced>, base: usize, reaches: bool) {
        // All the scheduling values at once show which of them outranks another.
        let mut together = input.clone();
        let mut marked = 0;
        let variations = self.variations.of(input, traced);
        let can_join = |one: &Variation| one.is_plain && one.distance == Distance::Changed;
        let joining = variations.iter().filter(|one| can_join(one)).count();
        let is_batched = reaches && !self.space.budget.values_tried_alone.allows(joining);
        let mut batches = Batches::default();
        for variation in variations {
            let joins = is_batched && can_join(&variation);
            let Variation { distance, settings, .. } = variation;
            let own = match distance {
                Distance::InTheWay => 0,
                Distance::Changed => 1,
                _ if !reaches => continue,
                Distance::Near => 2,
                Distance::Scheduling => 3,
                Distance::Far if input.has_marks() => 4,
                Distance::Far => 6,
            };
            let marked_first = settings.first().filter(|first| first.mark.is_some() && !first.is_new);
            if let Some(first) = marked_first.filter(|first| !input.sets(&first.path)) {
                together = together.with(first.clone());
                marked += 1;
            }
            let most = if distance == Distance::Far { 2 } else { usize::MAX };
            for (rank, setting) in settings.into_iter().enumerate().take(most) {
                let cost = base + own + rank.div_ceil(2) + self.tried(&setting, distance);
                if joins { batches.add(cost, rank, setting) } else { self.offer(cost, input.with(setting)) }
            }
        }
        for (cost, batch) in batches.around(input).filter(|(cost, _)| self.space.budget.cost.allows(*cost)) {
            self.wait(cost, Attempt::Many(batch));
        }
        if marked > 1 {
            self.offer(base + 1, together);
        }
        for other in clusters::variations(self.space, Some(self.target), input, traced) {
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
        let aims = &self.space.aims;
        for (is_head, side, aim) in [(false, &traced.base, &aims.base), (true, &traced.head, &aims.head)] {
            let stop = side.trace.stop.as_ref().map(|(place, _)| *place);
            let is_near = |statement: &u32| {
                aim.near.contains(statement)
                    || aim.is_on_way(*statement)
                    || self.variations.seeks_claims && aim.is_on_way_to_claims(*statement)
            };
            for log in in_scope(Some(self.target), side).map(|template| &template.log) {
                for statement in log.ran.iter().filter(|statement| is_near(statement)) {
                    let is_step = aim.is_goal_or_on_way(*statement);
                    goals += usize::from(aim.goals.contains(statement));
                    note(hash((is_head, statement, renders)), usize::from(!is_step));
                    ran_near.push(*statement);
                }
                for branch in log.branches.iter().filter(|branch| is_near(&branch.statement)) {
                    let is_step = aim.is_goal_or_on_way(branch.statement);
                    let fact = hash((is_head, branch.statement, branch.taken, &branch.decided_by));
                    note(fact, usize::from(!is_step));
                }
                for read in log.reads.iter().filter(|read| aim.goal_lines.contains(&read.place)) {
                    note(hash((is_head, &read.path)), 1);
                }
            }
            note(hash((is_head, stop, side.trace.templates.len())), usize::from(goals > 0 && stop.is_some()));
        }
        let marks =
            Vec::from_iter(input.settings.iter().filter(|one| one.mark.is_some()).map(|one| &one.path));
        note(hash((&ran_near, &marks)), if goals > 0 && !marks.is_empty() { 1 } else { 2 });
        (extra, goals)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::aim::aim;
    use super::key::{EffectName, Key, Topic};
    use super::observer::{Seen, Usual};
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

        fn usual(&self, _: &Input, _: Scope) -> Usual {
            Usual::default()
        }

        fn news(&self, _: &Input, _: Scope, _: &Usual) -> Option<Vec<Key>> {
            None
        }
    }

    /// The first input that shows the edit, and the limits that were reached.
    fn searched(inputs: usize) -> (Option<String>, Vec<String>) {
        let cell = Pair { base: "a", head: "b" }.map(|word| {
            let text = format!("{{{{ if .Values.up }}}}\n{{{{ if eq .Values.mode \"x\" }}}}\nk: {word}\n{{{{ end }}}}\n{{{{ end }}}}");
            of_files("{up: false, mode: w, other: 1}", &[("t.yaml".into(), text)])
        });
        let programs = cell.map(|side| Arc::as_ref(&side.program));
        let defaults = cell.map(|side| side.request.chart().unwrap().defaults());
        let (aims, groups) = aim(programs, &ChangedLines::between(programs), defaults);
        let space = Space::new(vec![cell], aims, Default::default(), false);
        let found = search(&space, &ByText, &groups[0], inputs).candidates;
        (found.values().next().map(|all| space.values(&all[0].input).to_string()), space.budget.reached())
    }

    #[test]
    fn the_values_in_the_way_of_an_edit_are_found_within_the_budget() {
        assert_eq!(searched(24), (Some(r#"{"mode":"x","up":true}"#.into()), Vec::new()));
        let (witness, reached) = searched(2);
        assert!(witness.is_none() && reached[0].contains("inputs for"), "{reached:?}");
    }
}

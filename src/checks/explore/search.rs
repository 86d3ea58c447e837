//! Searches the values of one target, nearest to the change first.
//!
//! An input that makes the templates do something new is varied further, one value at a time. Each
//! variation has a cost, by how far its value is from the change and how often it has been tried.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;
use foldhash::{HashMap, HashSet};
use similar::{Algorithm, DiffTag, capture_diff_slices};

use tracing::debug;

use super::aim::{Aim, Target};
use super::bench::Bench;
use super::input::{Doubt, Input, Setting};
use super::variations::{Distance, Variations};
use crate::checks::wiring::reads::Reads;
use crate::manifest::Lenient;
use crate::render::Traced;
use crate::support::{Digest, Pair};
use crate::template::{Depends, ValuePath};

/// Variations that cost more are not tried, whatever is left of the budget.
const MOST_COST: usize = 9;
/// Once a template is seen to move pods the run fails, so it gets only this many inputs to show another way.
const PATIENCE: usize = 120;
/// New values can give only warnings, so past this many inputs they are tried only to reach a changed line.
const NEW_INPUTS: usize = 60;
/// How many inputs are kept for one change, since the whole chart or helm may refuse the first.
const SPARES: usize = 3;
/// A template that changes shared maps has this many of its inputs traced through the whole chart.
const WHOLE_TRACES: usize = 24;

#[derive(Default)]
pub struct Found {
    /// By the key of what they show, the best first. With whether only the whole chart shows it.
    pub candidates: BTreeMap<String, Vec<(Input, bool)>>,
    pub ran: Pair<HashSet<u32>>,
    /// An input that a user of the baseline could have, and that runs the most of what changed.
    pub sample: Option<(usize, Input)>,
    /// What the baseline reads near the change, with the first and the last input that did something new there.
    pub read_by_baseline: BTreeMap<ValuePath, Vec<Input>>,
    pub read_by_head: Reads,
    /// The keys of the candidates that may be upgrade hazards.
    pub may_harm: HashSet<String>,
    /// Inputs under which a changed line calls `lookup`, each for other objects. What that does shows in no render.
    pub looking_up: Vec<Input>,
}

/// A variation that waits: its cost, its place in the order, and the input.
type Waiting = Reverse<(usize, usize)>;

struct Search<'a> {
    bench: &'a Bench<'a>,
    target: &'a Target,
    variations: Variations<'a>,
    waiting: BinaryHeap<Waiting>,
    inputs: Vec<Option<Input>>,
    offered: HashSet<Digest>,
    tries: HashMap<u64, usize>,
    /// Hashes of all that the templates have been seen to do.
    seen: HashSet<u64>,
    whole_traces: usize,
    found: Found,
}

fn hash(value: impl Hash) -> u64 {
    FixedState::default().hash_one(value)
}

/// `budget` is the number of inputs that may be traced.
pub fn search(bench: &Bench, target: &Target, budget: usize) -> Found {
    let (waiting, inputs, offered, tries, seen, found) = Default::default();
    let variations = Variations::new(bench, Some(target));
    let mut search =
        Search { bench, target, variations, waiting, inputs, offered, tries, seen, whole_traces: 0, found };
    search.starts().into_iter().for_each(|start| search.offer(0, Input { start, ..Input::default() }));
    let (mut moves, mut last_move, mut new_inputs) = (0, 0, 0);
    for tried in 0..budget {
        let now = search.found.candidates.keys().filter(|key| key.starts_with("scheduling ")).count();
        if now > moves {
            debug!("{:?} moves pods after {tried} inputs", target.templates);
            (moves, last_move) = (now, tried);
        } else if moves > 0 && tried > last_move + PATIENCE {
            break;
        }
        let Some(Reverse((cost, number))) = search.waiting.pop() else { break };
        let Some(input) = search.inputs[number].take() else { continue };
        new_inputs += usize::from(input.is_new());
        if !input.is_new() || new_inputs <= NEW_INPUTS || cost == 0 {
            search.attempt(cost, input);
        }
    }
    search.found
}

impl Search<'_> {
    /// The first cell, and those that run a step to the change that the earlier ones do not.
    fn starts(&self) -> Vec<usize> {
        let mut known = HashSet::default();
        let adds = |start: &usize| {
            let (traced, before) = (&self.bench.starts[*start].traced, known.len());
            for (is_head, traced, aim) in
                [(false, &traced.base, &self.bench.aims.base), (true, &traced.head, &self.bench.aims.head)]
            {
                let ran = self.variations.own(traced).flat_map(|template| &template.log.ran);
                known.extend(
                    ran.filter(|one| aim.goals.contains(one) || is_on_way(aim, **one))
                        .map(|one| (is_head, *one)),
                );
            }
            *start == 0 || known.len() > before
        };
        (0..self.bench.starts.len()).filter(adds).take(4).collect()
    }

    fn offer(&mut self, cost: usize, input: Input) {
        if cost <= MOST_COST && self.offered.insert(input.digest()) {
            self.waiting.push(Reverse((cost, self.inputs.len())));
            self.inputs.push(Some(input));
        }
    }

    fn attempt(&mut self, cost: usize, input: Input) {
        let traced = self.bench.run(&input, Some(self.target), true);
        self.variations.note_reads(&traced.base);
        let (progress, goals) = self.progress(&input, &traced);
        self.record(&input, &traced, goals, progress.is_some());
        self.note_lookups(&input, &traced);
        let Some(extra) = progress else { return };
        self.note_reads(&input, &traced);
        // What reached something new starts afresh.
        let base = if extra == 0 { 0 } else { cost.min(2) + extra };
        let failing = traced.any(|side| side.trace.stop.is_some());
        let (mut together, mut marked) = (input.clone(), 0);
        for (distance, settings) in self.variations.of(&input, &traced) {
            let own = match distance {
                Distance::InTheWay => 0,
                Distance::Changed => 1,
                _ if failing || goals == 0 => continue,
                Distance::Near => 2,
                Distance::Scheduling => 3,
                Distance::Far if input.has_marks() => 4,
                Distance::Far => 6,
            };
            if let Some(first) = settings
                .first()
                .filter(|first| first.mark.is_some() && !first.is_new && !input.sets(&first.path))
            {
                (together, marked) = (together.with(first.clone()), marked + 1);
            }
            for (rank, setting) in
                settings.into_iter().enumerate().take(if distance == Distance::Far { 2 } else { usize::MAX })
            {
                let cost = base + own + rank.div_ceil(2) + self.tried(&setting, distance);
                self.offer(cost, input.with(setting));
            }
        }
        if marked > 1 {
            self.offer(base + 1, together);
        }
        for other in self.variations.of_cluster(&input, &traced) {
            self.offer(base + 2, other);
        }
    }

    fn note_lookups(&mut self, input: &Input, traced: &Pair<Traced>) {
        let asked = |side: &Traced, aim: &Aim| {
            let near = side
                .trace
                .logs()
                .flat_map(|log| &log.lookups)
                .filter(|(place, _)| aim.near_lines.contains(place));
            Vec::from_iter(near.map(|(_, asked)| hash(asked)))
        };
        let asked = Pair {
            base: asked(&traced.base, &self.bench.aims.base),
            head: asked(&traced.head, &self.bench.aims.head),
        };
        if asked.any(|all| !all.is_empty())
            && !input.is_new()
            && self.found.looking_up.len() < SPARES
            && self.seen.insert(hash(&asked))
        {
            self.found.looking_up.push(input.clone());
        }
    }

    fn note_reads(&mut self, input: &Input, traced: &Pair<Traced>) {
        let near = &self.bench.aims.base.near_lines;
        if near.is_empty() {
            return;
        }
        self.variations.own(&traced.head).for_each(|template| self.found.read_by_head.add_names(template));
        if input.is_new() || input.doubt() == Doubt::Odd || traced.any(|side| side.trace.stop.is_some()) {
            return;
        }
        let logs = || self.variations.own(&traced.base).map(|template| &template.log);
        let named = logs()
            .flat_map(|log| &log.reads)
            .filter(|read| near.contains(&read.place))
            .map(|read| read.path.clone());
        // Of a map that was printed whole, the head may take only some keys.
        let printed = logs()
            .flat_map(|log| &log.uses)
            .filter(|used| near.contains(&used.place) && used.is_printing() && input.apis.is_empty());
        let (defaults, read_by_head) =
            (&self.bench.starts[input.start].values.base, &self.found.read_by_head);
        let inside =
            printed.filter(|used| read_by_head.inside(&used.path).next().is_some()).flat_map(|used| {
                used.path
                    .get(defaults)
                    .into_iter()
                    .flat_map(Lenient::entries)
                    .map(|(key, _)| used.path.join(key.as_str()).into())
            });
        for path in named.chain(inside).filter(|path: &ValuePath| !read_by_head.has(path)) {
            let inputs = self.found.read_by_baseline.entry(path).or_default();
            inputs.truncate(1);
            inputs.extend((inputs.first() != Some(input)).then(|| input.clone()));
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
        let (mut extra, mut goals, mut whole) = (None, 0, Vec::new());
        let mut note = |seen: &mut HashSet<u64>, fact: u64, cost: usize| {
            // What a new value reaches may yet be reached by an old one, which proves more.
            if (!input.is_new() || !seen.contains(&hash((fact, false))))
                && seen.insert(hash((fact, input.is_new())))
            {
                extra = Some(extra.map_or(cost, |known: usize| known.min(cost)));
            }
        };
        let renders = traced.base.trace.stop.is_none();
        for (is_head, side, aim) in
            [(false, &traced.base, &self.bench.aims.base), (true, &traced.head, &self.bench.aims.head)]
        {
            let stop = side.trace.stop.as_ref().map(|(place, _)| *place);
            let is_to_claims = |statement: u32| {
                self.variations.seeks_claims
                    && [true, false].iter().any(|taken| aim.way_to_claims.contains(&(statement, *taken)))
            };
            let is_near = |statement: &u32| {
                aim.near.contains(statement) || is_on_way(aim, *statement) || is_to_claims(*statement)
            };
            for log in self.variations.own(side).map(|template| &template.log) {
                for statement in log.ran.iter().filter(|statement| is_near(statement)) {
                    let is_step = aim.goals.contains(statement) || is_on_way(aim, *statement);
                    goals += usize::from(aim.goals.contains(statement));
                    note(&mut self.seen, hash((is_head, statement, renders)), usize::from(!is_step));
                    whole.push(*statement);
                }
                for branch in log.branches.iter().filter(|branch| is_near(&branch.statement)) {
                    let is_step = aim.goals.contains(&branch.statement) || is_on_way(aim, branch.statement);
                    note(
                        &mut self.seen,
                        hash((is_head, branch.statement, branch.taken, &branch.decided_by)),
                        usize::from(!is_step),
                    );
                }
                for read in log.reads.iter().filter(|read| aim.goal_lines.contains(&read.place)) {
                    note(&mut self.seen, hash((is_head, &read.path)), 1);
                }
            }
            note(
                &mut self.seen,
                hash((is_head, stop, side.trace.templates.len())),
                usize::from(goals > 0 && stop.is_some()),
            );
        }
        let marks = Vec::from_iter(
            input.settings.iter().filter(|setting| setting.mark.is_some()).map(|setting| &setting.path),
        );
        note(&mut self.seen, hash((&whole, &marks)), if goals > 0 && !marks.is_empty() { 1 } else { 2 });
        (extra, goals)
    }

    fn record(&mut self, input: &Input, traced: &Pair<Traced>, goals: usize, is_progress: bool) {
        self.found.ran.base.extend(traced.base.trace.logs().flat_map(|log| &log.ran));
        self.found.ran.head.extend(traced.head.trace.logs().flat_map(|log| &log.ran));
        let renders = !traced.any(|side| side.trace.stop.is_some());
        let worth = if renders && !input.is_new() { goals * 4 + 3 - input.doubt() as usize } else { 0 };
        if goals > 0
            && worth > self.found.sample.as_ref().map_or(0, |(best, _)| *best)
            && input.doubt() <= Doubt::Word
        {
            self.found.sample = Some((worth, input.clone()));
        }
        let marks = Vec::from_iter(input.settings.iter().filter_map(|setting| setting.mark.as_ref()));
        if self
            .how_they_differ(traced)
            .is_some_and(|how| self.seen.insert(hash((how, input.doubt() as u8, input.is_new()))))
        {
            let shown = self.bench.shown(input, traced, Some(self.target));
            self.found.may_harm.extend(shown.iter().filter(|one| one.may_harm()).map(|one| one.key.clone()));
            let keys = Vec::from_iter(shown.into_iter().map(|shown| shown.key));
            // Whether another template's rules select these pods shows only in the whole chart.
            let is_about_pods =
                |key: &&String| key.starts_with("workload ") || key.ends_with("template.metadata.labels");
            if keys.iter().filter(is_about_pods).any(|key| !self.found.candidates.contains_key(key)) {
                let whole = self.bench.keys(input, None).into_iter();
                self.keep(
                    whole.filter(|key| key.starts_with("scheduling ") && key.ends_with(".labels")),
                    input,
                    true,
                );
            }
            self.variations.seeks_claims |= keys.iter().any(|key| is_set_replaced(key));
            self.keep(keys.into_iter(), input, false);
        }
        if renders && is_progress && input.is_new() && input.has_marks() {
            self.keep(
                self.bench.idle_new_values(input, Some(self.target)).into_iter().map(|shown| shown.key),
                input,
                false,
            );
        }
        let shares = traced
            .any(|side| self.variations.own(side).any(|template| template.depends.contains(Depends::SHARES)));
        if renders
            && shares
            && self.target.is_edited
            && !marks.is_empty()
            && self.whole_traces < WHOLE_TRACES
            && self.seen.insert(hash(&marks))
        {
            self.whole_traces += 1;
            let shown = self.bench.shown(input, &self.bench.run(input, None, false), None);
            self.keep(shown.into_iter().map(|shown| shown.key), input, true);
        }
    }

    fn keep(&mut self, keys: impl Iterator<Item = String>, input: &Input, is_whole: bool) {
        for key in keys {
            let known = self.found.candidates.entry(key).or_default();
            if !known.iter().any(|(other, _)| other == input) {
                known.push((input.clone(), is_whole));
                known.sort_by_key(|(input, is_whole)| (*is_whole, input.doubt(), input.size()));
                known.truncate(SPARES);
            }
        }
    }

    /// A hash of the lines that differ, with their neighbours, so that one difference is read only once.
    fn how_they_differ(&self, traced: &Pair<Traced>) -> Option<u64> {
        if let Some((place, _)) = &traced.head.trace.stop {
            return Some(hash((place, traced.base.trace.digest())));
        }
        let lines = traced.map(|side| {
            // A checksum differs anew under each input, and says only that another template did.
            let is_checksum =
                |line: &str| line.contains("sum") && line.bytes().filter(u8::is_ascii_hexdigit).count() >= 64;
            let lines = self.variations.own(side).flat_map(|template| template.text.split('\n'));
            Vec::from_iter(lines.map(|line| if is_checksum(line) { "" } else { line }))
        });
        if lines.base == lines.head {
            return None;
        }
        let around = |lines: &[&str], range: std::ops::Range<usize>| {
            hash(&lines[range.start.saturating_sub(1)..(range.end + 1).min(lines.len())])
        };
        let steps = capture_diff_slices(Algorithm::Myers, &lines.base, &lines.head);
        let hunks = steps.iter().map(|step| step.as_tag_tuple()).filter(|(tag, ..)| *tag != DiffTag::Equal);
        let hunks = hunks.map(|(_, base, head)| (around(&lines.base, base), around(&lines.head, head)));
        // The same rename means more where there is data to lose.
        let stores = self.variations.seeks_claims
            && lines.base.iter().any(|line| line.contains("volumeClaimTemplates:"));
        Some(hash((Vec::from_iter(hunks), stores)))
    }
}

/// Whether the key is that of a workload which goes, or comes under another name or kind.
fn is_set_replaced(key: &str) -> bool {
    key.ends_with(" StatefulSet ") || key.ends_with(" StatefulSet metadata.name") || key.ends_with(" kind")
}

fn is_on_way(aim: &Aim, statement: u32) -> bool {
    aim.way.contains(&(statement, true)) || aim.way.contains(&(statement, false))
}

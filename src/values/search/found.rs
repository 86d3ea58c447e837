//! Keeps what the search of one aim comes across.

use std::cell::LazyCell;
use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::ops::Range;

use foldhash::HashSet;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::aim::{Aim, meets_any};
use super::edited::Edited;
use super::input::{Input, Plausibility};
use super::key::{Key, Topic};
use super::observer::Observer;
use super::space::{Space, both_render, in_scope};
use crate::manifest::Lenient;
use crate::model::Class;
use crate::render::{Traced, Varied};
use crate::support::{Pair, hash};
use crate::template::{Depends, ValuePath};
use crate::values::catalog::reads::Reads;

/// An input that may become a witness.
pub struct Candidate {
    pub input: Input,
    /// Whether the aim's own templates are not enough to show it.
    pub needs_whole_chart: bool,
}

#[derive(Default)]
pub struct Found {
    /// By the key of what they show, the best first.
    pub candidates: BTreeMap<Key, Vec<Candidate>>,
    pub ran: Pair<HashSet<u32>>,
    /// An input that a user of the baseline could have, and that runs the most of what changed.
    pub sample: Option<Input>,
    /// What the baseline reads near the change, with the first and last input that did something new there.
    pub read_by_baseline: BTreeMap<ValuePath, Vec<Input>>,
    pub read_by_head: Reads,
    /// The keys of the candidates that may be upgrade hazards.
    pub may_harm: HashSet<Key>,
    /// Inputs whose effect no single render shows: a changed line calls `lookup`, or only the head's order can vary.
    pub unseen: Vec<Input>,
}

pub struct Recorder<'a> {
    space: &'a Space,
    observer: &'a dyn Observer,
    aim: &'a Aim,
    /// Hashes of the differences and lookups that have been looked into.
    seen: HashSet<u64>,
    /// What the sample so far is worth.
    sample_worth: usize,
    /// Whether some input has shown a StatefulSet that goes, or comes under another name.
    pub replaces_stateful_set: bool,
    /// How many things it has been shown, new or not.
    pub observed: usize,
    pub found: Found,
}

impl<'a> Recorder<'a> {
    pub fn new(space: &'a Space, observer: &'a dyn Observer, aim: &'a Aim) -> Self {
        Self {
            space,
            observer,
            aim,
            seen: HashSet::default(),
            observed: 0,
            sample_worth: 0,
            replaces_stateful_set: false,
            found: Found::default(),
        }
    }

    /// `goals` is how many goals the input ran, and `is_progress` whether it did anything new. One that
    /// `may_show_a_doubt` is judged even if the texts differ as they did under another.
    pub fn record(
        &mut self,
        input: &Input,
        traced: &Pair<Traced>,
        goals: usize,
        is_progress: bool,
        may_show_a_doubt: bool,
    ) {
        self.note_differences(input, traced, may_show_a_doubt);
        if both_render(traced) {
            self.note_sample(input, goals);
            if is_progress && input.is_new() && input.has_marks() {
                for key in self.observer.idle_values(input, Some(self.aim)) {
                    self.keep(key, input, false);
                }
            }
        }
        self.note_unseen(input, traced);
        if is_progress {
            self.note_reads(input, traced);
        }
    }

    fn note_sample(&mut self, input: &Input, goals: usize) {
        // Where only helm can tell, each scheduling value that a sample has is one that gets tested.
        let marks = input.settings.iter().filter(|one| one.mark.is_some() && self.space.is_blind).count();
        let worth = (goals + marks) * 4 + input.plausibility() as usize;
        if goals + marks > 0 && input.users_may_have() && worth > self.sample_worth {
            self.sample_worth = worth;
            self.found.sample = Some(input.clone());
        }
    }

    pub fn note_differences(&mut self, input: &Input, traced: &Pair<Traced>, in_any_case: bool) {
        self.found.ran.base.extend(traced.base.trace.logs().flat_map(|log| &log.ran));
        self.found.ran.head.extend(traced.head.trace.logs().flat_map(|log| &log.ran));
        let Some(how) = self.how_they_differ(traced) else { return };
        let difference = hash((how, input.plausibility() as u8, input.is_new()));
        if self.seen.contains(&difference) && !in_any_case {
            return;
        }
        let shown = self.observer.observe(input, traced, Some(self.aim));
        self.observed += shown.len();
        // Another input may bring the same difference without spoiling the baseline.
        let is_sound = || self.observer.could_be_in_use(input, &traced.base);
        if shown.is_empty() && (traced.base.trace.stop.is_some() || !is_sound()) {
            return;
        }
        self.seen.insert(difference);
        self.found.may_harm.extend(shown.iter().filter(|one| one.may_harm).map(|one| one.key.clone()));
        let keys = Vec::from_iter(shown.into_iter().map(|shown| shown.key));
        // Whether another template's rules select these pods shows only in the whole chart.
        let is_about_pods = |key: &&Key| {
            key.topic == Topic::Change(Class::Workload)
                || key.field_ends_with(&["template", "metadata", "labels"])
        };
        if keys
            .iter()
            .filter(is_about_pods)
            .any(|key| in_any_case || !self.found.candidates.contains_key(key))
        {
            for key in self.observer.keys(input, None) {
                if key.is_scheduling() && key.field_ends_with(&["labels"]) {
                    self.keep(key, input, true);
                }
            }
        }
        for key in keys {
            self.replaces_stateful_set |= key.may_replace_stateful_set();
            self.keep(key, input, false);
        }
    }

    fn note_unseen(&mut self, input: &Input, traced: &Pair<Traced>) {
        let asked = |side: &Traced, edited: &Edited| {
            let lookups = side.trace.logs().flat_map(|log| &log.lookups);
            let near = lookups.filter(|(place, _)| edited.is_near(place));
            Vec::from_iter(near.map(|(_, asked)| hash(asked)))
        };
        let edited = &self.space.edited;
        let asked = Pair { base: asked(&traced.base, &edited.base), head: asked(&traced.head, &edited.head) };
        let varies = |side: &Traced| {
            let unordered = Vec::from_iter(
                in_scope(Some(self.aim), side).filter(|one| one.depends.contains(Depends::ORDER)),
            );
            let only = |file| unordered.iter().any(|one| one.file == file);
            let again = LazyCell::new(|| {
                side.varied(Varied { only: Some(&only), seed: 1, ..Varied::default() }).trace
            });
            unordered.iter().any(|one| {
                !one.depends.intersects(Depends::CHANCE | Depends::CLOCK)
                    && again.template(one.file).is_some_and(|other| other.text != one.text)
            })
        };
        let has_entries = self.aim.terms.has_places
            && input
                .settings
                .iter()
                .any(|one| one.value.entries().count() > 1 && meets_any(&self.aim.terms.changed, &one.path));
        if (asked.any(|all| !all.is_empty()) || has_entries && varies(&traced.head) && !varies(&traced.base))
            && !input.is_new()
            && self.found.unseen.len() < self.space.budget.spares.most
            && self.seen.insert(hash(&asked))
        {
            self.found.unseen.push(input.clone());
        }
    }

    fn note_reads(&mut self, input: &Input, traced: &Pair<Traced>) {
        let (edited, changed) = (&self.space.edited.base, &self.aim.terms.changed);
        for template in in_scope(Some(self.aim), &traced.head) {
            self.found.read_by_head.add_names(template);
        }
        if input.is_new() || input.plausibility() == Plausibility::Odd || !both_render(traced) {
            return;
        }
        let logs = || in_scope(Some(self.aim), &traced.base).map(|template| &template.log);
        let reads = logs()
            .flat_map(|log| &log.reads)
            .filter(|read| edited.is_near(&read.place) || meets_any(changed, &read.path));
        let named = reads.map(|read| read.path.clone());
        // Of a map that was printed whole, the head may take only some keys.
        let uses = logs().flat_map(|log| &log.uses).filter(|used| edited.is_near(&used.place));
        let printed = uses.filter(|used| used.is_printing() && input.apis.is_empty());
        let defaults = &self.space.starts[input.start].values.base;
        let read_by_head = &self.found.read_by_head;
        let in_part = printed.filter(|used| read_by_head.inside(&used.path).next().is_some());
        let inside = in_part.flat_map(|used| {
            let entries = used.path.get(defaults).into_iter().flat_map(Lenient::entries);
            entries.map(|(key, _)| used.path.join(key.as_str()).into())
        });
        for path in named.chain(inside).filter(|path: &ValuePath| !read_by_head.has(path)) {
            let inputs = self.found.read_by_baseline.entry(path).or_default();
            inputs.truncate(1);
            if inputs.first() != Some(input) {
                inputs.push(input.clone());
            }
        }
    }

    fn keep(&mut self, key: Key, input: &Input, needs_whole_chart: bool) {
        let known = self.found.candidates.entry(key).or_default();
        if !known.iter().any(|other| other.input == *input) {
            known.push(Candidate { input: input.clone(), needs_whole_chart });
            known.sort_by_key(|one| {
                (one.needs_whole_chart, Reverse(one.input.plausibility()), one.input.size())
            });
            known.truncate(self.space.budget.spares.most);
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
            let lines = in_scope(Some(self.aim), side).flat_map(|template| template.text.split('\n'));
            Vec::from_iter(lines.map(|line| if is_checksum(line) { "" } else { line }))
        });
        if lines.base == lines.head {
            return None;
        }
        let around = |lines: &[&str], range: Range<usize>| {
            hash(&lines[range.start.saturating_sub(1)..(range.end + 1).min(lines.len())])
        };
        let steps = capture_diff_slices(Algorithm::Myers, &lines.base, &lines.head);
        let hunks = steps.iter().map(|step| step.as_tag_tuple()).filter(|(tag, ..)| *tag != DiffTag::Equal);
        let hunks = hunks.map(|(_, base, head)| (around(&lines.base, base), around(&lines.head, head)));
        // The same rename means more where there is data to lose.
        let stores = self.replaces_stateful_set
            && lines.base.iter().any(|line| line.contains("volumeClaimTemplates:"));
        Some(hash((Vec::from_iter(hunks), stores)))
    }
}

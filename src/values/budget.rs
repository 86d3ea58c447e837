//! Every limit of the search. They count inputs and not seconds, so the answer is the same on every machine.

use std::sync::atomic::{AtomicBool, Ordering};

/// Every template that a change can reach gets this many inputs.
pub const LEAST_INPUTS: usize = 24;
/// Judging one difference takes about as long as this many steps of the tracer.
pub const STEPS_OF_AN_OBSERVATION: usize = 50;
/// A list is made as long as a number that its length is compared with, up to this.
pub const LONGEST_LIST: i64 = 10;
/// Of the repository's own contents for one value: how many are kept, how many tried, and how long one may be.
pub const EXAMPLES_KEPT: usize = 4;
pub const EXAMPLES_TRIED: usize = 3;
pub const LONGEST_EXAMPLE: usize = 1500;

/// For `init --cover`: how many inputs are tried for one template, how many more once it prints something invalid, and
/// how many of the chart's own tests.
pub const INPUTS_TO_COVER: usize = 400;
pub const INPUTS_TO_MEND: usize = 40;
pub const TESTS_TO_COVER: usize = 400;

/// A limit that remembers whether it has cut anything off.
pub struct Limit {
    pub most: usize,
    is_reached: AtomicBool,
}

impl Limit {
    pub fn allows(&self, count: usize) -> bool {
        if count > self.most {
            self.note_reached();
        }
        count <= self.most
    }

    pub fn note_reached(&self) {
        self.is_reached.store(true, Ordering::Relaxed);
    }

    /// The first items, up to the limit.
    pub fn take<T>(&self, items: impl IntoIterator<Item = T>) -> impl Iterator<Item = T> {
        items.into_iter().zip(1..).take_while(|(_, count)| self.allows(*count)).map(|(item, _)| item)
    }
}

macro_rules! budget {
    ($($name:ident: $most:literal $what:literal,)*) => {
        pub struct Budget {
            $(pub $name: Limit,)*
        }

        impl Default for Budget {
            fn default() -> Self {
                Self { $($name: Limit { most: $most, is_reached: AtomicBool::new(false) },)* }
            }
        }

        impl Budget {
            /// The limits that have cut something off, in words.
            pub fn reached(&self) -> Vec<String> {
                let all = [$((&self.$name, $what),)*].into_iter();
                let reached = all.filter(|(limit, _)| limit.is_reached.load(Ordering::Relaxed));
                reached.map(|(limit, what)| format!("{} {what}", limit.most)).collect()
            }
        }
    };
}

budget! {
    inputs: 5000 "inputs for a chart",
    inputs_of_a_template: 900 "inputs for an edited template with pods; others get a part of that",
    cost: 9 "for the cost of a variation, which grows with its distance from the change",
    patience: 120 "further inputs for a template that is seen to move pods",
    idle_steps: 500000 "steps of the tracer that show nothing new in a template whose scheduling is proved",
    new_inputs: 60 "inputs with a value that only the head has, which can give only warnings",
    starts: 4 "cells that a search starts from",
    spares: 3 "inputs kept for one change, in case the whole chart or helm refuses the first",
    last_reads: 6 "values read before a failure, among which its cause is looked for",
    contents_to_repair: 5 "contents for each of those",
    prunings: 40 "parts of its contents that a witness is tried without",
    repairs: 16 "demands of the chart that are met for one witness",
    tries_to_repair: 24 "settings tried for one such demand",
    tries_in_a_template: 8 "such settings while one template is searched",
    effects: 5 "effects on one scheduling field",
    witnesses_of_warnings: 3 "witnesses for warnings",
    witnesses_of_others: 2 "witnesses for changes that fail no run",
    witnesses_of_privileges: 12 "further witnesses for changes to privileges",
    samples: 3 "inputs that helm renders only to test the tracer",
    inputs_for_hazards: 12 "inputs that are traced whole to look for upgrade hazards",
    hazards: 16 "hazards that are put to helm",
    fillings: 16 "empty values that may be what a new value needs beside it",
    rivals: 24 "defaults that may outrank a new general value",
    rounds_of_switches: 2 "switches behind which others are looked for",
    dropped_keys: 80 "keys that the head no longer reads",
    values_in_a_key: 8 "values inside one such key",
    contents_of_a_value: 3 "contents for one such value",
    schema_trials: 40 "values that a changed schema refuses, and that are tried on the baseline",
    schema_witnesses: 5 "witnesses for those",
    overruled_values: 12 "values that are tested for being overruled",
}

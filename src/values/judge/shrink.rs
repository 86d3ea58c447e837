//! Turns an input that showed something in one template into a small one that the whole chart takes.

use serde_json::Value;

use super::Judge;
use crate::manifest::{FieldPath, Lenient, each_node};
use crate::values::search::input::Input;
use crate::values::search::key::{Key, Topic};
use crate::values::search::observer::Observer;
use crate::values::search::repair::Demand;
use crate::values::search::space::Scope;

const POOLS: [&str; 8] = ["gpu", "spot", "highmem", "ssd", "preemptible", "isolated", "burst", "onprem"];

impl Judge<'_> {
    /// The input without all that `key` does not need.
    pub fn shrunk(&self, mut input: Input, key: &Key, scope: Scope) -> Input {
        let shows = |input: &Input| self.keys(input, scope).contains(key);
        input = input.minimized(shows);
        // Without some of its parts a value may be invalid by itself, which would prove nothing.
        if key.topic == Topic::Invalid || input.is_new() {
            return input;
        }
        let shows = |input: &Input| self.keys(input, scope).iter().any(|own| own.is_like(key));
        let mut tries = self.budget.prunings.take(0..);
        let is_sound = |input: &Input| self.could_be_in_use(input, &self.run(input, scope, false).base);
        for at in 0..input.settings.len() {
            let mut kept = 0;
            while let Some(part) =
                parts(&input.settings[at].value).get(kept).filter(|_| tries.next().is_some())
            {
                let mut smaller = input.clone();
                part.remove(&mut smaller.settings[at].value);
                let own = &smaller.settings[at];
                let is_whole = own.mark.as_ref().is_none_or(|mark| own.value.to_string().contains(mark));
                if is_whole && shows(&smaller) && is_sound(&smaller) && self.fits_schemas(&smaller) {
                    input = smaller
                } else {
                    kept += 1
                }
            }
        }
        input
    }

    /// Whether the values schemas object to no more in the input than in its cell.
    pub fn fits_schemas(&self, input: &Input) -> bool {
        let cell = &self.starts[input.start].traced;
        let requests = self.requests(input);
        let (cell, request) =
            if input.is_new() { (&cell.head, &requests.head) } else { (&cell.base, &requests.base) };
        self.renderer.schema_errors(request) <= self.renderer.schema_errors(&cell.request)
    }

    /// The input with what the rest of the chart demands of it, if that can be found.
    pub fn completed(&self, input: Input) -> Option<Input> {
        let is_head = input.is_new();
        self.repaired(input, Demand { is_head, scope: None, heeds_schema: false })
    }

    /// The input with words that a person would write in place of its marks, as far as the cell has none of those.
    pub fn in_plain_words(&self, input: &Input) -> Input {
        let cell = &self.starts[input.start].traced;
        let is_free =
            |word: &&str| !cell.any(|side| side.trace.templates.iter().any(|one| one.text.contains(word)));
        let mut plain = input.clone();
        let marked = plain.settings.iter_mut().filter(|one| one.mark.is_some());
        for (setting, word) in marked.zip(POOLS.into_iter().filter(is_free)) {
            let mark = setting.mark.replace(word.to_owned()).unwrap_or_default();
            setting.value =
                serde_json::from_str(&setting.value.to_string().replace(&mark, word)).unwrap_or_default();
        }
        plain
    }
}

/// The entries and items that a value could do without, outermost first.
fn parts(value: &Value) -> Vec<FieldPath> {
    let mut all = Vec::new();
    each_node(value, |path, node| {
        let keys = node.entries().map(|(key, _)| path.join(key.as_str()));
        let own = Vec::from_iter(keys.chain((0..node.items().len()).rev().map(|at| path.join(at))));
        if own.len() > 1 {
            all.extend(own);
        }
    });
    all.sort_by_key(|path| path.0.len());
    all
}

//! Turns an input that showed something in one template into a small one that the whole chart takes.

use serde_json::Value;

use super::Judge;
use crate::manifest::{FieldPath, Lenient, each_node};
use crate::values::search::input::Input;
use crate::values::search::key::{Key, Topic};
use crate::values::search::observer::Observer;
use crate::values::search::space::Scope;
use crate::values::search::variations::{Distance, Variations};

impl Judge<'_> {
    /// The input without all that `key` does not need.
    pub fn shrunk(&self, mut input: Input, key: &Key, scope: Scope) -> Input {
        let shows = |input: &Input| self.keys(input, scope).contains(key);
        input = input.least(shows);
        // Without some of its parts a value may be invalid by itself, which would prove nothing.
        if key.topic == Topic::Invalid || input.is_new() {
            return input;
        }
        let shows = |input: &Input| self.keys(input, scope).iter().any(|own| own.is_like(key));
        let mut tries = self.budget.prunings.of(0..);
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
    pub fn repaired(&self, mut input: Input) -> Option<Input> {
        // How far the render got before it stopped: in templates, in statements of the last, and the line.
        let failure = |input: &Input| {
            let traced = self.run(input, None, false);
            let side = if input.is_new() { traced.head } else { traced.base };
            let ran = side.trace.templates.last().map(|last| last.log.ran.len());
            side.trace.stop.map(|(place, _)| (side.trace.templates.len(), ran, place))
        };
        let mut stop = failure(&input);
        for _ in 0..self.budget.repairs.most {
            let Some(reached) = stop else { break };
            let traced = self.run(&input, None, true);
            let mut variations = Variations::new(self, None);
            variations.note_reads(&traced.base);
            let failing = if input.is_new() { &traced.head } else { &traced.base };
            let variations = variations.of_failure(&input, failing);
            let causes = variations.into_iter().filter(|one| one.distance == Distance::InTheWay);
            let settings = causes
                .flat_map(|one| one.settings.into_iter().take(3))
                .filter(|one| !input.sets(&one.path) && (input.is_new() || !one.is_new));
            let mut best = None;
            for other in self.budget.tries_to_repair.of(settings).map(|setting| input.with(setting)) {
                let Some(after) = failure(&other) else { return Some(other) };
                if after > reached && after.2 != reached.2 {
                    best = best.or(Some((Some(after), other)));
                }
            }
            (stop, input) = best?;
        }
        stop.is_none().then_some(input)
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

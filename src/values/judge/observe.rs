//! Answers the search's questions.

use super::Judge;
use crate::render::Traced;
use crate::support::Pair;
use crate::values::search::input::Input;
use crate::values::search::key::Key;
use crate::values::search::observer::{Observer, Seen};
use crate::values::search::space::Scope;

impl Observer for Judge<'_> {
    fn observe(&self, input: &Input, traced: &Pair<Traced>, scope: Scope) -> Vec<Seen> {
        let shown = self.observe_traces(input, traced, scope).into_iter();
        shown.map(|one| Seen { may_harm: one.may_harm(), key: one.key }).collect()
    }

    fn keys(&self, input: &Input, scope: Scope) -> Vec<Key> {
        let shown = self.observe_traces(input, &self.run(input, scope, false), scope);
        let idle = if input.is_new() { self.idle_values(input, scope) } else { Vec::new() };
        shown.into_iter().map(|shown| shown.key).chain(idle).collect()
    }

    fn could_be_in_use(&self, input: &Input, baseline: &Traced) -> bool {
        self.is_sound(input, &self.masked_whole(baseline))
    }

    fn idle_values(&self, input: &Input, scope: Scope) -> Vec<Key> {
        let render = |input: &Input| {
            let head = self.run(input, scope, false).head;
            head.trace.stop.is_none().then(|| self.masked_whole(&head))
        };
        self.idle_in(input, render).into_iter().map(|idle| idle.key).collect()
    }
}

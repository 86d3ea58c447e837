//! Answers the search's questions.

use std::collections::HashSet;

use super::Judge;
use crate::manifest::FieldPath;
use crate::model::Class;
use crate::noise::MaskedRender;
use crate::render::Traced;
use crate::support::Pair;
use crate::values::search::input::Input;
use crate::values::search::key::Key;
use crate::values::search::observer::{Observer, Seen, Usual};
use crate::values::search::space::{Scope, both_render};

impl Observer for Judge<'_> {
    fn observe(&self, input: &Input, traced: &Pair<Traced>, scope: Scope) -> Vec<Seen> {
        let shown = self.shown(input, traced, scope).into_iter();
        shown.map(|one| Seen { may_harm: one.may_harm(), key: one.key }).collect()
    }

    fn keys(&self, input: &Input, scope: Scope) -> Vec<Key> {
        let shown = self.shown(input, &self.run(input, scope, false), scope);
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

    fn usual(&self, rest: &Input, scope: Scope) -> Usual {
        let traced = self.run(rest, scope, false);
        let whole = traced.map(|side| self.masked_whole(side));
        Usual {
            keys: self.shown(rest, &traced, scope).into_iter().map(|shown| shown.key).collect(),
            duplicates: HashSet::from_iter(duplicates(&whole)),
        }
    }

    fn news(&self, input: &Input, scope: Scope, usual: &Usual) -> Option<Vec<Key>> {
        let traced = Some(self.run(input, scope, false)).filter(both_render)?;
        let renders = self.differing_renders(&traced, scope);
        let is_bad_yaml = renders.any(|render| render.repeats[0].problems().next().is_some());
        if is_bad_yaml || duplicates(&renders).any(|path| !usual.duplicates.contains(&path)) {
            return None;
        }
        let Pair { base, head } = &renders;
        let differences = self.differences(Pair { base, head });
        let judged = self.judge(input, Pair { base, head }, &differences).into_iter().map(|shown| shown.key);
        let changes = differences.iter().filter(|one| one.class != Class::Version);
        let plain = changes.map(|one| self.key_of_change(input, one));
        Some(plain.chain(judged).filter(|key| !usual.keys.contains(key)).collect())
    }
}

/// The keys that are given twice.
fn duplicates(renders: &Pair<MaskedRender>) -> impl Iterator<Item = FieldPath> {
    let resources = renders.base.resources.iter().chain(&renders.head.resources);
    resources.flat_map(|one| &one.source.duplicates).map(|key| key.path.clone())
}

//! Decides whether the head's failure to render counts, or comes of contents that we made up.

use std::cell::LazyCell;
use std::mem::discriminant;

use serde_json::{Value, json};

use super::Judge;
use super::observation::{Observation, refusal};
use crate::manifest::FieldPath;
use crate::render::Traced;
use crate::support::Pair;
use crate::template::Stop;
use crate::values::search::facts::Facts;
use crate::values::search::input::{Input, Plausibility, Setting, WORD};
use crate::values::search::space::{Scope, both_render};

impl Judge<'_> {
    /// The head's failure to render, if users may well have such an input.
    pub fn head_failure(&self, input: &Input, traced: &Pair<Traced>, scope: Scope) -> Option<Observation> {
        let Some((Some(place), Stop::Fails(_))) = &traced.head.trace.stop else { return None };
        let least = match traced.head.trace.is_refusal() {
            // A new value may ask for others.
            true if input.is_new() => return None,
            true if self.may_refuse_made_up_contents(input, scope) => return None,
            true => Plausibility::GuessedShape,
            false if self.edited.head.is_near(place) && !input.is_new() => Plausibility::GuessedShape,
            false => Plausibility::MadeUpWord,
        };
        let head = LazyCell::new(|| self.run_head(input, scope, true));
        let on_the_line = || {
            let logs = || head.trace.logs().last().into_iter();
            let reads = logs().flat_map(|log| &log.reads).map(|read| (read.place, &read.path));
            let uses = logs().flat_map(|log| &log.uses).map(|used| (used.place, &used.path));
            reads.chain(uses).filter(|(at, _)| at == place).map(|(_, path)| path)
        };
        let has_own_format =
            |one: &Setting| one.is_new && one.mark.is_some() && on_the_line().any(|path| one.has_field(path));

        // A line that takes no value fails whatever else an entry of ours lacks.
        let is_about_no_value =
            || self.edited.head.is_near(place) && !head.trace.is_refusal() && on_the_line().next().is_none();
        let counts = input.plausibility() >= least
            && !self.has_guessed_the_type(input, scope)
            && !input.settings.iter().any(has_own_format)
            && !head.trace.logs().last().and_then(|log| log.reads.last()).is_some_and(|read| {
                read.place == *place && self.is_made_up_and_idle(input, &read.path, &traced.base, scope)
            })
            && (self.has_right_shape(input, &self.masked_whole(&traced.base)) || is_about_no_value());
        counts.then(|| refusal(input, &traced.head.program.file(place.file).name, ""))
    }

    /// Whether we made up what is read there, and the baseline does nothing with it, so that nobody has a reason to set it.
    fn is_made_up_and_idle(&self, input: &Input, read: &FieldPath, baseline: &Traced, scope: Scope) -> bool {
        let (given, defaults) = (self.values(input), &self.starts[input.start].values.base);
        let set = read.prefixes().filter(|outer| outer.get(&given).is_some()).last();
        let is_made_up = |path: &FieldPath| {
            let mut around = input.settings.iter().filter(|one| path.starts_with(&one.path));
            path.get(defaults).is_none()
                && around.any(|one| !one.is_new && one.plausibility < Plausibility::Usual)
        };
        set.filter(is_made_up).is_some_and(|path| {
            self.run_base(&input.without(&path), scope, false).trace.digest() == baseline.trace.digest()
        })
    }

    /// Whether both sides render once a value that has no default gets another type. That is then the likelier one.
    fn has_guessed_the_type(&self, input: &Input, scope: Scope) -> bool {
        let defaults = &self.starts[input.start].values.base;
        let is_guess = |one: &&Setting| {
            one.plausibility < Plausibility::Usual
                && one.path.get(defaults).is_none_or(Value::is_null)
                && !self.examples.at(&one.path).contains(&one.value)
        };
        input.settings.iter().filter(is_guess).any(|one| {
            let others = [json!(WORD), json!({"first": "a"}), json!(["a"])].into_iter();
            let mut others = others.filter(|other| discriminant(other) != discriminant(&one.value));
            others.any(|value| {
                both_render(&self.run(&input.with(Setting { value, ..one.clone() }), scope, false))
            })
        })
    }

    /// Whether what the head refuses may be contents that we made up: a list or a map, or a word that it looks into.
    fn may_refuse_made_up_contents(&self, input: &Input, scope: Scope) -> bool {
        let head = self.run_head(input, scope, true);
        input.settings.iter().filter(|one| one.plausibility < Plausibility::Usual).any(|one| {
            let mut facts = Facts::default();
            let uses = head.trace.logs().last().into_iter().flat_map(|log| &log.uses);
            uses.filter(|used| *used.path == one.path)
                .for_each(|used| facts.add_use(used.by, &used.literals, false));
            one.value.is_array()
                || one.value.is_object()
                || one.path.0.len() > 1 && !self.known.contains(&one.path.parent())
                || facts.is_looked_into()
        })
    }
}

//! Keeps the inputs that are chosen so far, and joins, shrinks and mends them.

use std::cmp::Reverse;
use std::collections::BTreeSet;

use rayon::prelude::*;

use super::Printed;
use crate::checks::Validation;
use crate::manifest::{Lenient, Reader};
use crate::render::Traced;
use crate::values::judge::validity::printed_maps;
use crate::values::search::input::{Input, Setting, WORD};
use crate::values::search::space::Space;

pub struct Chooser<'a> {
    pub space: &'a Space,
    pub reader: &'a Reader,
    pub validation: &'a Validation<'a>,
    /// The templates to cover.
    pub templates: BTreeSet<String>,
    pub chosen: Vec<Input>,
    pub covered: BTreeSet<Printed>,
}

/// The whole chart under one input.
pub struct Rendered<'a> {
    chooser: &'a Chooser<'a>,
    traced: Traced,
}

impl Rendered<'_> {
    /// Nothing unless the whole chart renders.
    pub fn printed(&self) -> BTreeSet<Printed> {
        let Self { chooser, traced } = self;
        let is_refused = traced.trace.stop.is_some()
            || traced
                .request
                .chart()
                .is_some_and(|chart| chart.schema_errors(&traced.request.input.values) > 0);
        let mut printed = BTreeSet::new();
        for one in traced.manifests().filter(|_| !is_refused) {
            let name = traced.program.file(one.file).short_name();
            let render = chooser.reader.file(&one.text, name);
            if render.problems().next().is_some() {
                return BTreeSet::new();
            }
            if chooser.templates.contains(name) {
                printed.extend(render.resources().map(|one| (name.to_owned(), one.kind().to_owned())));
            }
        }
        printed
    }

    pub fn prints(&self, template: &str) -> bool {
        self.printed().iter().any(|(own, _)| own == template)
    }

    /// How many errors the API server would find.
    pub fn errors(&self) -> usize {
        let Self { chooser, traced } = self;
        let mut count = 0;
        for one in traced.manifests() {
            let render = chooser.reader.file(&one.text, traced.program.file(one.file).short_name());
            for resource in render.resources() {
                count += chooser.validation.errors(resource, &traced.request.version, &[]).len();
                count += printed_maps(resource).len();
            }
        }
        count
    }
}

impl Chooser<'_> {
    pub fn render(&self, input: &Input) -> Rendered<'_> {
        Rendered { chooser: self, traced: self.space.run_head(input, None, false) }
    }

    pub fn uncovered(&self) -> Vec<String> {
        self.templates
            .iter()
            .filter(|name| self.covered.iter().all(|(own, _)| own != *name))
            .cloned()
            .collect()
    }

    pub fn choose(&mut self, input: Input) {
        self.covered.extend(self.render(&input).printed());
        self.chosen.push(input);
    }

    /// Takes the one that adds most, until none adds anything.
    pub fn choose_among(&mut self, inputs: Vec<Input>) {
        let all: Vec<_> =
            inputs.into_par_iter().map(|input| (self.render(&input).printed(), input)).collect();
        while let Some((printed, input)) = all
            .iter()
            .rev()
            .max_by_key(|(printed, input)| (printed.difference(&self.covered).count(), Reverse(input.size())))
        {
            let new = printed - &self.covered;
            if new.is_empty() {
                break;
            }
            let least = self.minimized(input, |smaller| smaller.printed().is_superset(&new));
            if least.settings.is_empty() { self.choose(least) } else { self.join_or_choose(least) }
        }
    }

    /// The least of the input that serves, and that has no more errors.
    pub fn minimized(&self, input: &Input, serves: impl Fn(&Rendered) -> bool) -> Input {
        let errors = self.render(input).errors();
        input.clone().minimized(|smaller| {
            let smaller = self.render(smaller);
            serves(&smaller) && smaller.errors() <= errors
        })
    }

    /// Joins it to a case of found values, where the two do not get in each other's way.
    pub fn join_or_choose(&mut self, input: Input) {
        let own = self.render(&input);
        let new = &own.printed() - &self.covered;
        let joined = |(at, other): (usize, &Input)| {
            if other.start != input.start || other.settings.is_empty() {
                return None;
            }
            let mut both = other.with_all(input.settings.clone());
            both.apis.extend_from_slice(&input.apis);
            let (before, after) = (self.render(other), self.render(&both));
            let printed = after.printed();
            let is_no_worse = printed.is_superset(&new)
                && printed.is_superset(&before.printed())
                && after.errors() <= before.errors().max(own.errors());
            is_no_worse.then_some((at, both, printed))
        };
        match self.chosen.iter().enumerate().skip(1).find_map(joined) {
            Some((at, both, printed)) => {
                self.chosen[at] = both;
                self.covered.extend(printed);
            }
            None => self.choose(input),
        }
    }

    /// Puts words in place of the maps that we made up for a list, and in the empty strings beside what the input sets,
    /// wherever that mends an error.
    pub fn mended(&self, mut input: Input) -> Input {
        let mut best = self.render(&input);
        if input.settings.is_empty() || best.errors() == 0 {
            return input;
        }
        let defaults = &self.space.starts[input.start].values.head;
        let mut mends = Vec::new();
        for Setting { path, value, .. } in &input.settings {
            let names = Vec::from_iter(value.items().iter().filter_map(|item| item.get("name").cloned()));
            mends.extend((!names.is_empty()).then(|| Setting::usual(path.clone(), names.into())));
            let beside = path.parent().get(defaults).into_iter().flat_map(Lenient::entries);
            let blanks =
                beside.filter(|(_, own)| *own == "").map(|(key, _)| path.parent().join(key.as_str()));
            mends.extend(
                blanks.filter(|blank| !input.sets(blank)).map(|blank| Setting::usual(blank, WORD.into())),
            );
        }
        for mend in mends {
            let other = input.with(mend);
            let rendered = self.render(&other);
            if rendered.errors() < best.errors() && rendered.printed().is_superset(&best.printed()) {
                (input, best) = (other, rendered);
            }
        }
        input
    }

    /// A matrix has one list for all its cases.
    pub fn needed_apis(&self) -> Vec<String> {
        let with = |apis: &BTreeSet<String>| -> BTreeSet<Printed> {
            let each = |input: &Input| {
                self.render(&Input { apis: Vec::from_iter(apis.clone()), ..input.clone() }).printed()
            };
            self.chosen.par_iter().flat_map(each).collect()
        };
        let mut apis = BTreeSet::from_iter(self.chosen.iter().flat_map(|input| input.apis.clone()));
        let most = with(&apis).len();
        for api in apis.clone() {
            apis.remove(&api);
            if with(&apis).len() < most {
                apis.insert(api);
            }
        }
        Vec::from_iter(apis)
    }
}

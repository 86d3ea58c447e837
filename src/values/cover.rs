//! Chooses a few cases that between them render every template: from those that the repository has, and else by a search.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, HashSet};
use std::sync::Arc;

use rayon::prelude::*;
use regex::regex;
use serde_json::Value;

use super::budget::{INPUTS_TO_COVER, INPUTS_TO_MEND, TESTS_TO_COVER};
use super::catalog::examples::ExampleValues;
use super::judge::validity::printed_maps;
use super::search::aim::Aim;
use super::search::input::{Input, Plausibility, Setting, WORD};
use super::search::repair::Demand;
use super::search::space::{Space, in_scope};
use super::search::variations::{Distance, Variations};
use crate::checks::Validation;
use crate::manifest::built_in::is_own_api;
use crate::manifest::{Lenient, Reader};
use crate::render::{HelmRuns, Plan, Traced};
use crate::support::{Pair, hash, progress};
use crate::template::File;

pub struct Cover {
    /// The first is the default case, if that can be made to render.
    pub cases: Vec<Case>,
    pub api_versions: Vec<String>,
    /// Those that can give a resource.
    pub templates: BTreeSet<String>,
}

pub struct Case {
    /// The plan's case that it builds on.
    pub start: String,
    /// What it sets besides.
    pub values: Value,
    /// The templates that no earlier case renders.
    pub adds: Vec<Printed>,
}

/// A template and a kind that it prints. Some charts print all their kinds from one.
pub type Printed = (String, String);

const WHOLE: Demand = Demand { is_head: true, scope: None, heeds_schema: true };

/// The plan has the default case first, and then one for each set of the repository's files. `None` unless it is for a chart.
pub fn cover(plan: &Plan, runs: &HelmRuns, validation: &Validation) -> Option<Cover> {
    let chart = plan.releases.head.content.chart()?;
    let mut cells = Vec::from_iter(plan.selected());
    cells.sort_by_key(|planned| planned.position);
    let traced = cells
        .iter()
        .map(|planned| runs.traces.of(&planned.head).map(|own| Pair { base: Arc::clone(&own), head: own }));
    let space = Space::new(
        traced.collect::<Option<_>>()?,
        Pair::default(),
        Arc::new(ExampleValues::of(chart, &plan.target.tree)),
    );
    let program = runs.traces.program(chart);
    let survey = runs.traces.survey(chart);
    // The prover does not see the resources of a template that only hands data to a helper. One that only checks values has none.
    let may_print = |(number, file): &(u32, &File)| {
        survey.templates.contains_key(number)
            || file.is_run()
                && !file.is_notes()
                && regex!("include|template|tpl|toYaml").is_match(file.text())
                && !regex!("(?i)fail |validat|deprecat").is_match(file.text())
    };
    let own = program
        .files()
        .filter(may_print)
        .filter(|(_, file)| chart.template_file(&file.name).is_some())
        .map(|(_, file)| file.short_name().to_owned())
        .collect();
    let mut chooser = Chooser {
        space: &space,
        reader: &runs.reader,
        validation,
        own,
        chosen: Vec::new(),
        covered: BTreeSet::new(),
    };

    let starts =
        Vec::from_iter((0..cells.len()).map(|start| with_apis(&space, Input { start, ..Input::default() })));
    let default = space.repaired(starts[0].clone(), WHOLE);
    default.iter().for_each(|input| chooser.choose(input.clone()));
    chooser.choose_among(starts[1..].to_vec());
    let base = default.unwrap_or_default();
    let found: Vec<_> = chooser
        .left()
        .into_par_iter()
        .map(|template| (reach(&chooser, &base, &template), template))
        .collect();
    for (input, template) in found {
        if let Some(input) = input.filter(|_| chooser.left().contains(&template)) {
            chooser.add(input);
        }
    }
    let tests = space.examples.tests.iter().take(TESTS_TO_COVER).map(|test| space.of_test(test));
    chooser.choose_among(tests.map(|test| with_apis(&space, base.with_all(test.settings))).collect());

    chooser.chosen = chooser.chosen.par_iter().map(|input| chooser.mended(input.clone())).collect();
    let api_versions = chooser.needed_apis();
    let mut seen = BTreeSet::new();
    let case = |input: &Input| {
        let adds = chooser
            .printed(&Input { apis: api_versions.clone(), ..input.clone() })
            .into_iter()
            .filter(|one| seen.insert(one.clone()));
        Case {
            start: cells[input.start].cell.case.name.clone(),
            values: space.values(input),
            adds: adds.collect(),
        }
    };
    let cases = chooser.chosen.iter().map(case).collect();
    Some(Cover { cases, templates: chooser.own, api_versions })
}

/// With each API that the templates ask about.
fn with_apis(space: &Space, mut input: Input) -> Input {
    loop {
        let asked = asked_apis(&space.run_side(&input, true, None, true));
        if asked.is_empty() {
            return input;
        }
        input.apis.extend(asked);
    }
}

fn asked_apis(traced: &Traced) -> BTreeSet<String> {
    let asked = traced.trace.logs().flat_map(|log| &log.apis);
    asked.filter(|api| !is_own_api(api) && !traced.apis.contains(api)).cloned().collect()
}

struct Chooser<'a> {
    space: &'a Space,
    reader: &'a Reader,
    validation: &'a Validation<'a>,
    /// The templates to cover.
    own: BTreeSet<String>,
    chosen: Vec<Input>,
    covered: BTreeSet<Printed>,
}

impl Chooser<'_> {
    /// Nothing unless the whole chart renders.
    fn printed(&self, input: &Input) -> BTreeSet<Printed> {
        let traced = self.space.run_side(input, true, None, false);
        let is_refused = traced.trace.stop.is_some()
            || traced
                .request
                .chart()
                .is_some_and(|chart| chart.schema_errors(&traced.request.input.values) > 0);
        let mut printed = BTreeSet::new();
        for one in traced.manifests().filter(|_| !is_refused) {
            let name = traced.program.file(one.file).short_name();
            let render = self.reader.file(&one.text, name);
            if render.problems().next().is_some() {
                return BTreeSet::new();
            }
            printed.extend(
                render
                    .resources()
                    .filter(|_| self.own.contains(name))
                    .map(|resource| (name.to_owned(), resource.kind().to_owned())),
            );
        }
        printed
    }

    /// How many errors the API server would find in what the input renders.
    fn errors(&self, input: &Input) -> usize {
        let traced = self.space.run_side(input, true, None, false);
        let renders = Vec::from_iter(
            traced
                .manifests()
                .map(|one| self.reader.file(&one.text, traced.program.file(one.file).short_name())),
        );
        let resources = renders.iter().flat_map(|render| render.resources());
        let errors =
            |one| self.validation.errors(one, &traced.request.version, &[]).len() + printed_maps(one).len();
        resources.map(|one| errors(one)).sum()
    }

    fn left(&self) -> Vec<String> {
        self.own.iter().filter(|name| self.covered.iter().all(|(own, _)| own != *name)).cloned().collect()
    }

    fn choose(&mut self, input: Input) {
        self.covered.extend(self.printed(&input));
        self.chosen.push(input);
    }

    /// Takes the one that adds most, until none adds anything.
    fn choose_among(&mut self, inputs: Vec<Input>) {
        let all: Vec<_> = inputs.into_par_iter().map(|input| (self.printed(&input), input)).collect();
        while let Some((printed, input)) = all
            .iter()
            .rev()
            .max_by_key(|(printed, input)| (printed.difference(&self.covered).count(), Reverse(input.size())))
        {
            let new = printed - &self.covered;
            if new.is_empty() {
                break;
            }
            let errors = self.errors(input);
            let least = input
                .clone()
                .least(|smaller| self.printed(smaller).is_superset(&new) && self.errors(smaller) <= errors);
            if least.settings.is_empty() { self.choose(least) } else { self.add(least) }
        }
    }

    /// Joins it to a case of found values, where the two do not get in each other's way.
    fn add(&mut self, input: Input) {
        let own = self.printed(&input);
        let joined = |(at, other): (usize, &Input)| {
            let mut both = other.with_all(input.settings.clone());
            both.apis.extend_from_slice(&input.apis);
            let printed = (at > 0 && other.start == input.start && !other.settings.is_empty())
                .then(|| self.printed(&both))?;
            (printed.is_superset(&(&own - &self.covered))
                && printed.is_superset(&self.printed(other))
                && self.errors(&both) <= self.errors(other).max(self.errors(&input)))
            .then_some((at, both, printed))
        };
        match self.chosen.iter().enumerate().find_map(joined) {
            Some((at, both, printed)) => {
                self.chosen[at] = both;
                self.covered.extend(printed);
            }
            None => self.choose(input),
        }
    }

    /// With words in place of the maps that we made up for a list, and in the blanks beside what it sets, where that mends an error.
    fn mended(&self, input: Input) -> Input {
        if input.settings.is_empty() || self.errors(&input) == 0 {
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
        mends.into_iter().fold(input, |input, mend| {
            let other = input.with(mend);
            let is_better = self.errors(&other) < self.errors(&input)
                && self.printed(&other).is_superset(&self.printed(&input));
            if is_better { other } else { input }
        })
    }

    /// A matrix has one list for all its cases.
    fn needed_apis(&self) -> Vec<String> {
        let with = |apis: &BTreeSet<String>| -> BTreeSet<Printed> {
            let each =
                |input: &Input| self.printed(&Input { apis: Vec::from_iter(apis.clone()), ..input.clone() });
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

/// Values under which the template prints something. Those with which it gets further are varied first.
fn reach(chooser: &Chooser, base: &Input, template: &str) -> Option<Input> {
    progress::doing(format!("looking for values that render {template}"));
    let (space, aim) = (chooser.space, Aim { templates: [template.to_owned()].into(), ..Aim::default() });
    let mut variations = Variations::new(space, Some(&aim));
    let mut inputs = Vec::from_iter([base].into_iter().chain(chooser.chosen.iter().skip(1)).cloned());
    // How far the input got that each is a variation of, and its place in `inputs`.
    let mut waiting = BinaryHeap::from_iter(
        (0..inputs.len()).map(|at| (if at == 0 { usize::MAX } else { 1 }, Reverse(at))),
    );
    let (mut offered, mut ways) = (HashSet::new(), HashSet::new());
    let prints = |input: &Input| chooser.printed(input).iter().any(|(own, _)| own == template);
    // Values that make it print something invalid serve only if no others are found soon.
    let (mut invalid, mut tries) = (None, INPUTS_TO_COVER);
    while let Some((_, Reverse(at))) = waiting.pop().filter(|_| tries > 0) {
        tries -= 1;
        let input = inputs[at].clone();
        let traced = space.run(&input, Some(&aim), true);
        variations.note_reads(&traced.base);
        let own = || in_scope(Some(&aim), &traced.head);
        let has_printed = own().any(|one| one.text.contains("kind:"));
        if (has_printed || traced.head.trace.stop.is_some())
            && let Some(whole) = space
                .repaired(with_apis(space, input.clone()), WHOLE)
                .map(|own| with_apis(space, own))
                .filter(prints)
        {
            let errors = chooser.errors(&whole);
            let least = whole.clone().least(|smaller| prints(smaller) && chooser.errors(smaller) <= errors);
            let without_holes = with_what_is_printed(space, &variations, &aim, least);
            let found = Some(without_holes).filter(prints).unwrap_or(whole);
            if chooser.errors(&found)
                <= chooser
                    .errors(&inputs[0])
                    .max(chooser.errors(&Input { start: found.start, ..Input::default() }))
            {
                return Some(found);
            }
            invalid.get_or_insert(found);
            tries = tries.min(INPUTS_TO_MEND);
        }
        let way = BTreeSet::from_iter(own().flat_map(|one| {
            one.log.ran.iter().map(hash).chain(one.log.reads.iter().map(|read| hash(&read.path)))
        }));
        let rank =
            if ways.insert(hash(&way)) && traced.head.trace.stop.is_none() { way.len() + 1 } else { 0 };
        let each = variations
            .of(&input, &traced, Distance::Far)
            .into_iter()
            .flat_map(|one| one.settings.into_iter().enumerate());
        let mut settings = Vec::from_iter(each.filter(|(_, one)| {
            one.plausibility > Plausibility::Odd && !one.value.is_null() && !input.sets(&one.path)
        }));
        settings.sort_by_key(|(place, _)| *place);
        let with_api = asked_apis(&traced.head)
            .into_iter()
            .map(|api| Input { apis: [input.apis.clone(), vec![api]].concat(), ..input.clone() });
        for other in with_api
            .chain(settings.into_iter().map(|(_, one)| input.with(one)))
            .filter(|other| offered.insert(other.digest()))
        {
            waiting.push((rank, Reverse(inputs.len())));
            inputs.push(other);
        }
    }
    invalid
}

/// An entry that we made up gets the fields that the template prints in any case.
fn with_what_is_printed(space: &Space, variations: &Variations, aim: &Aim, input: Input) -> Input {
    let all = variations.of(&input, &space.run(&input, Some(aim), true), Distance::InTheWay);
    input.with_all(
        all.into_iter()
            .filter(|one| one.is_missing)
            .filter_map(|one| one.settings.into_iter().next())
            .collect(),
    )
}

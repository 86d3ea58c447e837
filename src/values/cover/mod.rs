//! Chooses a few cases that between them render every template: from those that the repository has, and else by a search.

mod chooser;
mod reach;

use std::collections::BTreeSet;
use std::sync::Arc;

use rayon::prelude::*;
use regex::regex;
use serde_json::Value;

use super::budget::TESTS_TO_COVER;
use super::catalog::examples::ExampleValues;
use super::search::input::Input;
use super::search::repair::Demand;
use super::search::space::Space;
use crate::checks::Validation;
use crate::manifest::built_in::is_own_api;
use crate::render::{HelmRuns, Plan, Traced};
use crate::support::Pair;
use crate::template::File;
use chooser::Chooser;
use reach::reach;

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

const WHOLE_CHART: Demand = Demand { is_head: true, scope: None, heeds_schema: true };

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
    let templates = program
        .files()
        .filter(may_print)
        .filter(|(_, file)| chart.template_file(&file.name).is_some())
        .map(|(_, file)| file.short_name().to_owned())
        .collect();
    let mut chooser = Chooser {
        space: &space,
        reader: &runs.reader,
        validation,
        templates,
        chosen: Vec::new(),
        covered: BTreeSet::new(),
    };

    let starts = Vec::from_iter((0..cells.len()).map(|start| with_apis(&space, Input::of_cell(start))));
    let default = space.repaired(starts[0].clone(), WHOLE_CHART);
    default.iter().for_each(|input| chooser.choose(input.clone()));
    chooser.choose_among(starts[1..].to_vec());
    let base = default.unwrap_or_default();
    let found: Vec<_> = chooser
        .uncovered()
        .into_par_iter()
        .map(|template| (reach(&chooser, &base, &template), template))
        .collect();
    for (input, template) in found {
        if let Some(input) = input.filter(|_| chooser.uncovered().contains(&template)) {
            chooser.join_or_choose(input);
        }
    }
    let tests = space.examples.tests.iter().take(TESTS_TO_COVER).map(|test| space.of_test(test));
    chooser.choose_among(tests.map(|test| with_apis(&space, base.with_all(test.settings))).collect());

    chooser.chosen = chooser.chosen.par_iter().map(|input| chooser.mended(input.clone())).collect();
    let api_versions = chooser.needed_apis();
    let mut seen = BTreeSet::new();
    let case = |input: &Input| {
        let rendered = chooser.render(&Input { apis: api_versions.clone(), ..input.clone() });
        let adds = rendered.printed().into_iter().filter(|one| seen.insert(one.clone()));
        Case {
            start: cells[input.start].cell.case.name.clone(),
            values: space.values(input),
            adds: adds.collect(),
        }
    };
    let cases = chooser.chosen.iter().map(case).collect();
    Some(Cover { cases, templates: chooser.templates, api_versions })
}

/// With each API that the templates ask about.
fn with_apis(space: &Space, mut input: Input) -> Input {
    loop {
        let asked = asked_apis(&space.run_head(&input, None, true));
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

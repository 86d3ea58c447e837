//! Gathers what the prover needs: both charts, the cells that helm has rendered, and what users are known to give.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;

use super::Proving;
use crate::manifest::{BUILT_IN, FieldPath};
use crate::model::Class;
use crate::proof::{self, Answer, Contents, Question, Side};
use crate::render::Traced;
use crate::sources::Chart;
use crate::support::Pair;
use crate::template::{Inputs, Trace};
use crate::values::cells::newest_cells;

pub fn ask(proving: &Proving, charts: Pair<&Chart>, contents: Option<Contents>) -> Answer {
    let Proving { target, groups, renderer, .. } = *proving;
    let mut traced = Pair::<Vec<Arc<Traced>>>::default();
    let mut seen = HashSet::new();
    for planned in newest_cells(groups) {
        let (base, head) =
            planned.pair.as_ref().map_or((None, &planned.head), |pair| (Some(&pair.base), &pair.head));
        for (request, all, is_head) in [(base, &mut traced.base, false), (Some(head), &mut traced.head, true)]
        {
            let unseen = request.filter(|request| seen.insert((request.input.digest, is_head)));
            all.extend(unseen.and_then(|request| renderer.runs.traces.of(request)));
        }
    }
    // The prover's leads begin in the first cell, so that should be one that renders.
    for all in [&mut traced.base, &mut traced.head] {
        all.sort_by_key(|one| one.trace.stop.is_some());
    }
    // A case that the change brings is nobody's values yet.
    let given =
        groups.iter().filter_map(|group| group.first().compared()).map(|pair| &pair.base.input.values);
    let mut seen = HashSet::new();
    let trees = given.filter(|values| seen.insert(values.digest())).flat_map(|values| values.trees());
    let mut examples = Vec::from_iter(trees.map(|tree| (FieldPath::default(), Value::clone(&tree))));
    let offered = proving.examples();
    let is_telling =
        |value: &Value| ["{{", "labelSelector"].iter().any(|word| value.to_string().contains(word));
    let telling = offered.all().filter(|(_, value)| is_telling(value));
    examples.extend(telling.map(|(path, value)| (path.clone(), value.clone())));
    examples.extend(offered.templates.iter().cloned());
    let programs = charts.map(|chart| renderer.runs.traces.program(chart));
    let defines = charts.map(|&chart| {
        move |api: &str| {
            let group = api.split_once('/').map_or(api, |(group, _)| group);
            // What a subchart defines is there only while that is on, so it is left unknown.
            chart.defined_apis(|part| part == 0, |text| text.contains(group)).iter().any(|own| own == api)
        }
    });
    let cells = traced.map(|all| {
        move |visit: &mut dyn FnMut(&Inputs, &Trace)| {
            all.iter().for_each(|one| one.with_inputs(|inputs| visit(inputs, &one.trace)))
        }
    });
    let oldest = target.cells.iter().map(|cell| cell.version.minor()).min();
    proof::prove(&Question {
        sides: Pair {
            base: Side { program: &programs.base, defines_api: &defines.base, cells: &cells.base },
            head: Side { program: &programs.head, defines_api: &defines.head, cells: &cells.head },
        },
        examples: &examples,
        declared: &Vec::from_iter(offered.described.iter().cloned()),
        contents,
        wants_slices: false,
        wants_every_class: target.matrix.fail_on.contains(&Class::Other),
        oldest_minor: oldest.unwrap_or(u64::MAX).min(*BUILT_IN.start()),
    })
}

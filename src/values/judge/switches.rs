//! Turns a chart's optional parts on and off.

use std::collections::BTreeSet;

use super::Judge;
use crate::manifest::FieldPath;
use crate::values::search::input::{Input, Setting};
use crate::values::search::space::{Scope, in_scope};

/// The input with the baseline's switches turned on: those in templates that print nothing, or are named.
pub fn switched_on(judge: &Judge, mut input: Input, is_named: &dyn Fn(&str) -> bool) -> Input {
    let cell = &judge.starts[input.start];
    for _ in 0..judge.budget.rounds_of_switches.most {
        let baseline = judge.run_base(&input, None, true);
        let templates = baseline.manifests().filter(|one| {
            !one.text.contains("kind") || is_named(baseline.program.file(one.file).short_name())
        });
        let deciders = templates.flat_map(|one| &one.log.reads).map(|read| &read.path);
        let is_off = |path: &&FieldPath| {
            path.is_of_keys()
                && path.get(&cell.values.base).is_some_and(|value| value == false)
                && !input.sets(path)
        };
        let switches = BTreeSet::from_iter(deciders.map(AsRef::as_ref).filter(is_off));
        input = with_most_of(judge, input.clone(), &Vec::from_iter(switches));
    }
    input
}

/// The input with each switch turned off that the baseline's templates in the scope read.
pub fn each_switched_off(judge: &Judge, input: &Input, scope: Scope) -> Vec<Input> {
    let (baseline, values) = (judge.run_base(input, scope, true), &judge.starts[input.start].values.base);
    let reads = in_scope(scope, &baseline).flat_map(|one| &one.log.reads).map(|read| &*read.path);
    let switches = BTreeSet::from_iter(
        reads.filter(|path| path.is_of_keys() && path.get(values).is_some_and(|value| value == true)),
    );
    switches.into_iter().map(|path| input.with(Setting::usual(path.clone(), false.into()))).collect()
}

/// The input with those of the switches that both sides can render.
fn with_most_of(judge: &Judge, input: Input, switches: &[&FieldPath]) -> Input {
    let on = switches.iter().map(|path| Setting::usual((*path).clone(), true.into()));
    let all = input.with_all(on.collect());
    match switches.len() {
        0 => input,
        _ if judge.renders(&all) => all,
        1 => input,
        count => {
            with_most_of(judge, with_most_of(judge, input, &switches[..count / 2]), &switches[count / 2..])
        }
    }
}

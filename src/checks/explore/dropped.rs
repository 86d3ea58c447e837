//! Finds values that the baseline read near the change, and that the head no longer reads.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::Arc;

use rayon::prelude::*;

use super::bench::Bench;
use super::input::{Doubt, Input};
use super::search::Found;
use super::variations::Variations;
use crate::checks::ignored_values::{Trial, Unread};
use crate::checks::wiring::reads::Reads;
use crate::manifest::FieldPath;
use crate::model::Finding;
use crate::render::Traced;
use crate::sources::Chart;
use crate::support::{Digest, Memo, Pair};
use crate::template::{ChangedLines, Graph};

/// How many dropped keys are looked into, how many values inside each, and how many contents for each of those.
const MOST_KEYS: usize = 80;
const MOST_INSIDE: usize = 8;
const MOST_CONTENTS: usize = 3;

/// The findings, and the keys that there was no room for.
pub fn find<'a>(
    bench: &Bench,
    chart: &Chart,
    changed: &ChangedLines,
    found: impl Iterator<Item = &'a Found>,
) -> (Vec<Finding>, Vec<String>) {
    let (mut sightings, mut reads) = (BTreeMap::<&FieldPath, Vec<&Input>>::new(), Reads::default());
    for found in found {
        found
            .read_by_baseline
            .iter()
            .for_each(|(path, inputs)| sightings.entry(path).or_default().extend(inputs));
        reads.absorb(&found.read_by_head);
    }
    sightings.retain(|path, _| !reads.has(path) && path.is_of_keys());
    if sightings.is_empty() {
        return Default::default();
    }
    let first = &bench.starts[0].traced.head;
    reads.add(&first.detailed());
    let graph = Graph::new(&first.program);
    let (unread, mut by_key) = (
        Unread::new(chart, &graph, &reads, |place| changed.places.head.contains(&place)),
        BTreeMap::<_, Vec<_>>::new(),
    );
    for (path, inputs) in sightings {
        unread.outermost(path).into_iter().for_each(|outer| {
            by_key.entry(outer).or_default().extend(inputs.iter().map(|input| (path, *input)))
        });
    }
    let mut keys = Vec::from_iter(by_key);
    let left_out = keys.drain(MOST_KEYS.min(keys.len())..).map(|(outer, _)| outer.to_string()).collect();
    let traces: Memo<Digest, Arc<Pair<Traced>>> = Memo::default();
    let judge = |(outer, mut inside): (FieldPath, Vec<(&FieldPath, &Input)>)| {
        inside.sort_by_key(|(path, input)| (input.size(), Reverse(path.0.len())));
        inside.into_iter().take(MOST_INSIDE).find_map(|(path, input)| {
            let mut input = input.clone();
            input.settings.retain(|one| one.path != *path);
            let input = bench.repaired(input)?;
            let sides = traces.get(input.digest(), || bench.run(&input, None, true).into());
            if sides.head.trace.stop.is_some() {
                return None;
            }
            let settings = Variations::new(bench, None)
                .of(&input, &sides)
                .into_iter()
                .flat_map(|(_, settings)| settings);
            let mut own = settings
                .filter(|one| one.path.starts_with(path) && one.path.is_of_keys() && one.doubt < Doubt::Odd)
                .take(MOST_CONTENTS);
            own.find_map(|one| Trial { path: &one.path, value: &one.value }.dropped(sides.map(|side| side), &outer))
        })
    };
    (keys.into_par_iter().filter_map(judge).collect(), left_out)
}

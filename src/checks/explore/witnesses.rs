//! Chooses, from all that the searches found, the few inputs to put to helm.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::aim::Target;
use super::bench::{Bench, Scope};
use super::input::Input;
use super::judge::LOSS;
use super::search::Found;
use super::upgrades;
use crate::checks::reuse_values::Reused;
use crate::model::{Class, Finding};

/// How many inputs helm gets for what fails no run: changes of other classes, warnings and notes.
const MOST_FOR_WARNINGS: usize = 3;
const MOST_FOR_OTHERS: usize = 2;
/// The samples of many templates are merged into at most this many inputs.
const MOST_SAMPLES: usize = 3;

/// What the tracer proposes. It is cached, so it holds nothing that helm must confirm.
#[derive(Default, Serialize, Deserialize)]
pub struct Proposed {
    /// Each with the keys of what it is the witness of. One without any is a sample.
    pub inputs: Vec<(Input, BTreeSet<String>)>,
    /// What was seen, fails no run, and is not put to helm.
    pub left_out: BTreeSet<String>,
    /// What would fail the run, and was seen only under values that the whole chart refuses.
    pub refused: BTreeSet<String>,
    /// Upgrade hazards past the limit, or under values that a schema refuses.
    pub unconfirmed_hazards: BTreeSet<String>,
    /// The values that had an effect and have none, and those that were not looked into.
    pub dropped: Vec<Finding>,
    pub more_dropped: Vec<String>,
    /// An input under which the head fails with the baseline's defaults, although no cell does.
    pub breaks_reuse: Option<Input>,
    /// The statements that ran, on the baseline and on the head.
    pub ran: [BTreeSet<u32>; 2],
}

type Candidates<'a> = Vec<(&'a Input, Scope<'a>)>;

/// `known` are the keys of what the cells show themselves.
pub fn propose(
    bench: &Bench,
    found: &[(&Target, Found)],
    known: &HashSet<String>,
    gated: &[Class],
) -> Proposed {
    let mut proposed = Proposed::default();
    let mut candidates: BTreeMap<&String, Candidates> = BTreeMap::new();
    for (target, found) in found {
        proposed.ran[0].extend(&found.ran.base);
        proposed.ran[1].extend(&found.ran.head);
        for (key, inputs) in found
            .candidates
            .iter()
            .filter(|(key, _)| !known.contains(key.trim_start_matches("new ")) && !key.starts_with(LOSS))
        {
            candidates
                .entry(key)
                .or_default()
                .extend(inputs.iter().map(|(input, is_whole)| (input, Some(*target).filter(|_| !is_whole))));
        }
    }
    let first_word = |key: &str| key.split(' ').next().unwrap_or_default().to_owned();
    let fails = |key: &str| {
        let word = first_word(key);
        ["render", "invalid", "lost-wiring", "scheduling"].contains(&&*word)
            || gated.iter().any(|class| class.to_string() == word)
    };
    let all_keys: HashSet<&str> = candidates.keys().map(|key| key.as_str()).collect();
    candidates.retain(|key, _| key.strip_prefix("new ").is_none_or(|old| !all_keys.contains(old)));
    let (grave, mut light): (Vec<_>, Vec<_>) = candidates.into_iter().partition(|(key, _)| fails(key));

    let (witnesses, hazards) = rayon::join(
        || grave.par_iter().map(|(key, inputs)| (*key, witness(bench, key, inputs))).collect::<Vec<_>>(),
        || upgrades::propose(bench, found),
    );
    for (key, witness) in witnesses {
        match witness {
            Some(input) => proposed.add(input, key),
            None => drop(proposed.refused.insert(key.clone())),
        }
    }
    for (key, witness) in hazards {
        match witness {
            Some(input) => proposed.add(input, &key),
            None => drop(proposed.unconfirmed_hazards.insert(key)),
        }
    }
    light.sort_by_key(|(key, inputs)| {
        (
            ["new", "workload", "capacity", "other"]
                .iter()
                .position(|word| first_word(key) == *word)
                .unwrap_or(9),
            inputs[0].0.size(),
        )
    });
    let (mut shown, mut room): (HashSet<String>, _) = (HashSet::new(), [MOST_FOR_OTHERS, MOST_FOR_WARNINGS]);
    for (key, inputs) in &light {
        let (room, smallest) = (&mut room[usize::from(first_word(key) == "new")], inputs[0].0);
        let serves = |input: &Input| {
            input.size() <= smallest.size() && input.settings.iter().all(|one| smallest.sets(&one.path))
        };
        let known = proposed
            .inputs
            .iter()
            .map(|(input, _)| input)
            .find(|input| shown.contains(&format!("{key}{}", input.digest())) && serves(input));
        let fresh = || {
            witness(bench, key, inputs).inspect(|input| {
                shown
                    .extend(bench.keys(input, None).into_iter().map(|key| format!("{key}{}", input.digest())))
            })
        };
        match known.cloned() {
            Some(input) => proposed.add(input, key),
            None if *room == 0 => drop(proposed.left_out.insert((*key).clone())),
            None => {
                *room -= 1;
                Some(fresh)
                    .and_then(|mut fresh| fresh())
                    .into_iter()
                    .for_each(|input| proposed.add(input, key));
            }
        }
    }
    let is_witnessed = |target: &Target| {
        proposed
            .inputs
            .iter()
            .flat_map(|(_, keys)| keys)
            .any(|key| target.templates.iter().any(|name| key.contains(name)))
    };
    let unproved = found.iter().filter(|(target, _)| target.is_edited && !is_witnessed(target));
    let samples = samples(bench, unproved.filter_map(|(_, found)| Some(&found.sample.as_ref()?.1)).collect());
    proposed.inputs.extend(samples.into_iter().map(|input| (input, BTreeSet::new())));
    proposed
}

/// The samples are the inputs that run the most of what is new.
pub fn breaking_reuse(bench: &Bench, found: &[(&Target, Found)], reused: &Reused) -> Option<Input> {
    let fails = |input: &Input| {
        let head = bench.starts[input.start].traced.head.varied(bench.requests(input).head, |_| true, false);
        reused.fails(&head, bench.renderer)
    };
    let mut samples = found
        .iter()
        .filter(|(target, _)| target.is_edited && reused.differs())
        .filter_map(|(_, found)| found.sample.clone());
    let (_, mut input) = samples.find(|(_, input)| input.size() > 0 && fails(input))?;
    input = input.least(fails);
    Some(input).filter(|input| {
        input.size() > 0
            && bench.fits_schemas(input)
            && bench.run(input, None, false).base.trace.stop.is_none()
    })
}

impl Proposed {
    fn add(&mut self, input: Input, key: &str) {
        match self.inputs.iter_mut().find(|(known, _)| *known == input) {
            Some((_, keys)) => drop(keys.insert(key.to_owned())),
            None => self.inputs.push((input, [key.to_owned()].into())),
        }
    }
}

fn witness(bench: &Bench, key: &String, candidates: &Candidates) -> Option<Input> {
    candidates.iter().find_map(|(input, scope)| {
        let small = bench.shrunk(Input::clone(input), key, *scope);
        // That the head fails is what is to be shown, and nothing to repair.
        let whole = if key.starts_with("new render") { Some(small) } else { bench.repaired(small) };
        whole.filter(|input| bench.fits_schemas(input) && bench.keys(input, None).contains(key))
    })
}

/// Few inputs that between them hold these, so that a pass does not rest on the tracer alone.
fn samples(bench: &Bench, inputs: Vec<&Input>) -> Vec<Input> {
    let mut merged: Vec<Input> = Vec::new();
    let renders = |input: &Input| {
        !bench.run(input, None, false).any(|side| side.trace.stop.is_some()) && bench.fits_schemas(input)
    };
    for input in inputs.into_iter().filter(|input| input.size() > 0) {
        let joined = |known: &Input| {
            let agrees = input
                .settings
                .iter()
                .all(|one| known.settings.iter().all(|other| other.path != one.path || other == one));
            let is_alike = (known.start, &known.version, &known.apis, known.is_upgrade)
                == (input.start, &input.version, &input.apis, input.is_upgrade);
            let all = input.settings.iter().fold(known.clone(), |all, one| all.with(one.clone()));
            Some(all).filter(|all| agrees && is_alike && (all == known || renders(all)))
        };
        match merged.iter().enumerate().find_map(|(at, known)| Some((at, joined(known)?))) {
            Some((at, all)) => merged[at] = all,
            None if merged.len() < MOST_SAMPLES => {
                merged.extend(bench.repaired(input.clone()).filter(renders))
            }
            None => {}
        }
    }
    merged
}

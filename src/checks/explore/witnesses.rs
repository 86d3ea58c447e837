//! Chooses, from all that the searches found, the few inputs to put to helm.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::aim::Target;
use super::bench::{Bench, Scope, both_render};
use super::effect::Effect;
use super::found::Found;
use super::input::{Doubt, Input};
use super::judge::effect_on_field;
use super::shown::{AS_IN_CELLS, LOSS, NEW, VARIANT, field_in, is_alike};
use super::upgrades;
use crate::checks::results::What;
use crate::checks::reuse_values::Reused;
use crate::model::{Class, Finding};
use crate::support::Digest;

/// How many inputs helm gets for what fails no run: changes of other classes, warnings and notes.
const MOST_FOR_WARNINGS: usize = 3;
const MOST_FOR_OTHERS: usize = 2;
/// How many effects on one scheduling field are looked into.
const MOST_EFFECTS: usize = 5;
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
    for (_, found) in found {
        proposed.ran[0].extend(&found.ran.base);
        proposed.ran[1].extend(&found.ran.head);
    }
    let fails = |key: &str| {
        let word = first_word(key);
        ["render", "invalid", "lost-wiring", "scheduling"].contains(&word)
            || gated.iter().any(|class| class.to_string() == word)
    };
    let (mut failing, harmless): (Vec<_>, Vec<_>) =
        candidates(found, known).into_iter().partition(|(key, _)| fails(key));
    failing.sort_by_key(|(key, inputs)| (field_in(key), inputs[0].0.doubt(), inputs[0].0.size()));
    let failing = Vec::from_iter(failing.chunk_by(|a, b| field_in(a.0) == field_in(b.0)));

    let (witnesses, hazards) = rayon::join(
        || {
            failing
                .par_iter()
                .flat_map_iter(|variants| distinct_witnesses(bench, variants))
                .collect::<Vec<_>>()
        },
        || upgrades::propose(bench, found),
    );
    for (key, witness) in witnesses {
        match witness {
            Some(input) => proposed.add(input, &key),
            None => {
                proposed.refused.insert(key);
            }
        }
    }
    for (key, witness) in hazards {
        match witness {
            Some(input) => proposed.add(input, &key),
            None => {
                proposed.unconfirmed_hazards.insert(key);
            }
        }
    }
    proposed.add_harmless(bench, harmless);
    let is_witnessed = |target: &Target| {
        proposed
            .inputs
            .iter()
            .flat_map(|(_, keys)| keys)
            .any(|key| target.templates.iter().any(|name| key.contains(name)))
    };
    let unproved = found.iter().filter(|(target, _)| target.is_edited && !is_witnessed(target));
    let samples = samples(bench, unproved.filter_map(|(_, found)| found.sample.as_ref()).collect());
    proposed.inputs.extend(samples.into_iter().map(|input| (input, BTreeSet::new())));
    proposed
}

/// A witness for each effect on one field that those before it do not show. If there is none, the first key.
fn distinct_witnesses(bench: &Bench, variants: &[(&String, Candidates)]) -> Vec<(String, Option<Input>)> {
    let (mut witnesses, mut known) = (Vec::new(), Effect::default());
    for (key, inputs) in variants.iter().take(MOST_EFFECTS) {
        let Some(input) = witness(bench, key, inputs) else { continue };
        if !key.contains(VARIANT) {
            return vec![((*key).clone(), Some(input))];
        }
        // With fewer contents the effect may go by another name.
        let (mut effect, mut key) = (Effect::default(), (*key).clone());
        for shown in bench.shown(&input, &bench.run(&input, None, false), None) {
            if let (What::Change(difference), true) = (&shown.what, is_alike(&shown.key, &key)) {
                effect.add(effect_on_field(difference, &bench.values(&input)).unwrap_or_default());
                key = shown.key;
            }
        }
        // Other contents for the same values, or such as few would write, add nothing to a change that is shown.
        let sets_the_same = |(_, other): &(String, Option<Input>)| {
            other.as_ref().is_some_and(|other| {
                input.has_marks() && input.settings.iter().all(|one| other.sets(&one.path))
            })
        };
        let is_another = input.doubt() <= Doubt::Word && !witnesses.iter().any(sets_the_same);
        if witnesses.is_empty() || is_another && !effect.clone().beyond(&known).is_empty() {
            witnesses.push((key, Some(input)));
            known.add(effect);
        }
    }
    if witnesses.is_empty() { vec![(variants[0].0.clone(), None)] } else { witnesses }
}

fn first_word(key: &str) -> &str {
    key.split(' ').next().unwrap_or_default()
}

/// The candidates of all targets by key, without what the cells show or an old value shows as well.
fn candidates<'a>(
    found: &'a [(&Target, Found)],
    known: &HashSet<String>,
) -> BTreeMap<&'a String, Candidates<'a>> {
    let mut all: BTreeMap<&String, Candidates> = BTreeMap::new();
    for (target, found) in found {
        for (key, inputs) in &found.candidates {
            if known.contains(key.trim_start_matches(NEW))
                || key.starts_with(LOSS)
                || key.ends_with(AS_IN_CELLS)
            {
                continue;
            }
            let scoped = inputs.iter().map(|one| (&one.input, (!one.needs_whole_chart).then_some(*target)));
            all.entry(key).or_default().extend(scoped);
        }
    }
    let keys: HashSet<&str> = all.keys().map(|key| key.as_str()).collect();
    all.retain(|key, _| key.strip_prefix(NEW).is_none_or(|old| !keys.contains(old)));
    all
}

/// An input under which the head fails with the baseline's defaults. Only the samples are tried, since they
/// run the most of what is new.
pub fn breaking_reuse(bench: &Bench, found: &[(&Target, Found)], reused: &Reused) -> Option<Input> {
    let fails = |input: &Input| {
        let head = bench.starts[input.start].traced.head.varied(bench.requests(input).head, |_| true, false);
        reused.fails(&head, bench.renderer)
    };
    let mut samples = found
        .iter()
        .filter(|(target, _)| target.is_edited && reused.differs())
        .filter_map(|(_, found)| found.sample.as_ref());
    let input = samples.find(|input| input.size() > 0 && fails(input))?.clone().least(fails);
    let is_plausible = input.size() > 0
        && bench.fits_schemas(&input)
        && bench.run(&input, None, false).base.trace.stop.is_none();
    is_plausible.then_some(input)
}

impl Proposed {
    fn add(&mut self, input: Input, key: &str) {
        match self.inputs.iter_mut().find(|(known, _)| *known == input) {
            Some((_, keys)) => {
                keys.insert(key.to_owned());
            }
            None => self.inputs.push((input, [key.to_owned()].into())),
        }
    }

    /// Adds witnesses of what fails no run, while there is room. One input may serve for several keys.
    fn add_harmless(&mut self, bench: &Bench, mut harmless: Vec<(&String, Candidates)>) {
        const ORDER: [&str; 4] = ["new", "workload", "capacity", "other"];
        harmless.sort_by_key(|(key, inputs)| {
            let rank = ORDER.iter().position(|word| first_word(key) == *word).unwrap_or(ORDER.len());
            (rank, inputs[0].0.size())
        });
        let mut shown: HashSet<(String, Digest)> = HashSet::new();
        let (mut room_for_warnings, mut room_for_others) = (MOST_FOR_WARNINGS, MOST_FOR_OTHERS);
        for (key, inputs) in harmless {
            let room = if first_word(key) == "new" { &mut room_for_warnings } else { &mut room_for_others };
            let smallest = inputs[0].0;
            let serves = |input: &&Input| {
                shown.contains(&(key.clone(), input.digest()))
                    && input.size() <= smallest.size()
                    && input.settings.iter().all(|one| smallest.sets(&one.path))
            };
            if let Some(input) = self.inputs.iter().map(|(input, _)| input).find(serves).cloned() {
                self.add(input, key);
            } else if *room == 0 {
                self.left_out.insert(key.clone());
            } else {
                *room -= 1;
                let Some(input) = witness(bench, key, &inputs) else { continue };
                shown.extend(bench.keys(&input, None).into_iter().map(|key| (key, input.digest())));
                self.add(input, key);
            }
        }
    }
}

fn witness(bench: &Bench, key: &String, candidates: &Candidates) -> Option<Input> {
    candidates.iter().find_map(|(input, scope)| {
        let small = bench.shrunk(Input::clone(input), key, *scope);
        // That the head fails is what is to be shown, and nothing to repair.
        let whole = if key.starts_with("new render") { Some(small) } else { bench.repaired(small) };
        whole.filter(|input| {
            bench.fits_schemas(input) && bench.keys(input, None).iter().any(|own| is_alike(own, key))
        })
    })
}

/// Few inputs that between them hold these, so that a pass does not rest on the tracer alone.
fn samples(bench: &Bench, inputs: Vec<&Input>) -> Vec<Input> {
    let mut merged: Vec<Input> = Vec::new();
    let renders = |input: &Input| both_render(&bench.run(input, None, false)) && bench.fits_schemas(input);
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

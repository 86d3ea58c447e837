//! Chooses, from all that the searches found, the few inputs to put to helm.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};

use rayon::prelude::*;
use serde::{Deserialize, Serialize};

use super::compare::effect_on_field;
use super::dropped::Lost;
use super::effect::Effect;
use super::{Judge, upgrades};
use crate::findings::What;
use crate::manifest::pods::is_privilege;
use crate::model::{Class, Finding};
use crate::support::Digest;
use crate::values::reused::Reused;
use crate::values::search::aim::Aim;
use crate::values::search::found::Found;
use crate::values::search::input::{Input, Plausibility, Setting};
use crate::values::search::key::{EffectName, Key, Topic};
use crate::values::search::observer::Observer;
use crate::values::search::space::Scope;

/// What the tracer proposes. It is cached before helm has confirmed any of it.
#[derive(Default, Serialize, Deserialize)]
pub struct Proposed {
    /// Each with the keys of what it is the witness of. One without any is a sample.
    pub inputs: Vec<(Input, BTreeSet<Key>)>,
    /// What was seen, fails no run, and is not put to helm.
    pub left_out: BTreeSet<Key>,
    /// What would fail the run, and was seen only under values that the whole chart refuses.
    pub refused: BTreeSet<Key>,
    /// Upgrade hazards past the limit, or under values that a schema refuses.
    pub unconfirmed_hazards: BTreeSet<Key>,
    /// The values that had an effect and have none, and those that were not looked into.
    pub dropped: Vec<Lost>,
    pub more_dropped: Vec<String>,
    /// New wires, and new values that are outranked. They fail no run, so the tracer's word is enough for them.
    pub notices: Vec<Finding>,
    /// An input under which the head fails with the baseline's defaults, although no cell does.
    pub breaks_reuse: Option<Input>,
    pub limits_reached: Vec<String>,
    /// The statements that ran, on the baseline and on the head.
    pub ran: [BTreeSet<u32>; 2],
}

type Candidates<'a> = Vec<(&'a Input, Scope<'a>)>;

/// `known` are the keys of what the cells show themselves.
pub fn propose(judge: &Judge, found: &[(&Aim, Found)], known: &HashSet<Key>, gated: &[Class]) -> Proposed {
    let mut proposed = Proposed::default();
    for (_, found) in found {
        proposed.ran[0].extend(&found.ran.base);
        proposed.ran[1].extend(&found.ran.head);
    }

    let (wires, mut all): (BTreeMap<_, _>, BTreeMap<_, _>) =
        candidates(found, known).into_iter().partition(|(key, _)| key.topic == Topic::NewWire);
    for (key, inputs) in wires {
        let (input, scope) = inputs[0];
        let shown = judge
            .observe_traces(input, &judge.run(input, scope, false), scope)
            .into_iter()
            .filter(|one| one.key == *key);
        proposed.notices.extend(
            shown.filter_map(|one| if let What::Finding(note, _) = one.what { Some(*note) } else { None }),
        );
    }
    all.retain(|key, _| {
        !judge.only_wires || !key.is_new && matches!(key.topic, Topic::LostWire | Topic::Refusal)
    });
    let (mut failing, harmless): (Vec<_>, Vec<_>) = all.into_iter().partition(|(key, _)| key.fails(gated));
    failing.sort_by_key(|(key, inputs)| {
        (key.for_any_effect(), Reverse(inputs[0].0.plausibility()), inputs[0].0.size())
    });
    let failing = Vec::from_iter(failing.chunk_by(|a, b| a.0.for_any_effect() == b.0.for_any_effect()));

    let (witnesses, hazards) = rayon::join(
        || failing.par_iter().flat_map_iter(|all| distinct_witnesses(judge, all)).collect::<Vec<_>>(),
        || if judge.only_wires { Vec::new() } else { upgrades::propose(judge, found) },
    );
    for (key, witness) in witnesses {
        match witness {
            Some(input) => proposed.add(input, &key),
            None => _ = proposed.refused.insert(key),
        }
    }
    for (key, witness) in hazards {
        match witness {
            Some(input) => proposed.add(input, &key),
            None => _ = proposed.unconfirmed_hazards.insert(key),
        }
    }
    proposed.add_harmless(judge, harmless);
    let is_witnessed = |aim: &Aim| {
        proposed.inputs.iter().flat_map(|(_, keys)| keys).any(|key| aim.templates.contains(&key.template))
    };
    let unproved = found
        .iter()
        .filter(|(aim, _)| judge.is_blind || aim.is_edited && !judge.only_wires && !is_witnessed(aim));
    let samples = samples(judge, unproved.filter_map(|(_, found)| found.sample.as_ref()).collect());
    proposed.inputs.extend(samples.into_iter().map(|input| (input, BTreeSet::new())));
    proposed
}

/// A witness for each effect on one field that those before it do not show. If there is none, the first key.
fn distinct_witnesses(judge: &Judge, variants: &[(&Key, Candidates)]) -> Vec<(Key, Option<Input>)> {
    let (mut witnesses, mut known) = (Vec::new(), Effect::default());
    for (key, inputs) in judge.budget.effects.take(variants) {
        let Some(input) = witness(judge, key, inputs) else { continue };
        if key.effect == EffectName::Any {
            return vec![((*key).clone(), Some(input))];
        }
        // With fewer contents the effect may go by another name.
        let (mut effect, mut key) = (Effect::default(), (*key).clone());
        for shown in judge.observe_traces(&input, &judge.run(&input, None, false), None) {
            if let (What::Change(difference), true) = (&shown.what, shown.key.is_like(&key)) {
                effect.add(effect_on_field(difference, &judge.values(&input)).unwrap_or_default());
                key = shown.key;
            }
        }
        // Other contents for the same values, or such as few would write, add nothing to a change that is shown.
        let sets_the_same = |other: &Input| input.settings.iter().all(|one| other.sets(&one.path));
        let mut earlier = witnesses.iter().filter_map(|(_, other): &(Key, Option<Input>)| other.as_ref());
        let is_repeat = input.has_marks() && earlier.any(sets_the_same);
        let is_another = input.plausibility() >= Plausibility::MadeUpWord && !is_repeat;
        if witnesses.is_empty() || is_another && !effect.clone().beyond(&known).is_empty() {
            witnesses.push((key, Some(input)));
            known.add(effect);
        }
    }
    if witnesses.is_empty() { vec![(variants[0].0.clone(), None)] } else { witnesses }
}

/// The candidates of all aims by key, without what the cells show or an old value shows as well.
fn candidates<'a>(found: &'a [(&Aim, Found)], known: &HashSet<Key>) -> BTreeMap<&'a Key, Candidates<'a>> {
    let mut all: BTreeMap<&Key, Candidates> = BTreeMap::new();
    for (aim, found) in found {
        for (key, inputs) in &found.candidates {
            if known.contains(&key.as_old())
                || key.topic == Topic::Loss
                || key.effect == EffectName::AsInSomeCell
            {
                continue;
            }
            let scoped = inputs.iter().map(|one| (&one.input, (!one.needs_whole_chart).then_some(*aim)));
            all.entry(key).or_default().extend(scoped);
        }
    }
    let keys: HashSet<&Key> = all.keys().copied().collect();
    all.retain(|key, _| !key.is_new || !keys.contains(&key.as_old()));
    all
}

/// An input under which the head fails with the baseline's defaults. Only the samples are tried, since they
/// run the most of what is new.
pub fn breaking_reuse(judge: &Judge, found: &[(&Aim, Found)], reused: &Reused) -> Option<Input> {
    let fails = |input: &Input| reused.fails(&judge.run_head(input, None, false), judge.renderer);
    let edited = found.iter().filter(|(aim, _)| aim.is_edited && reused.differs());
    let mut samples = edited.filter_map(|(_, found)| found.sample.as_ref());
    let input = samples.find(|input| input.size() > 0 && fails(input))?.clone().minimized(fails);
    let is_plausible = input.size() > 0
        && judge.fits_schemas(&input)
        && judge.run(&input, None, false).base.trace.stop.is_none();
    is_plausible.then_some(input)
}

impl Proposed {
    pub fn add(&mut self, input: Input, key: &Key) {
        match self.inputs.iter_mut().find(|(known, _)| *known == input) {
            Some((_, keys)) => _ = keys.insert(key.clone()),
            None => self.inputs.push((input, [key.clone()].into())),
        }
    }

    /// Adds witnesses of what fails no run, while there is room. One input may serve for several keys.
    fn add_harmless(&mut self, judge: &Judge, mut harmless: Vec<(&Key, Candidates)>) {
        let order = [Class::Workload, Class::Capacity, Class::Other].map(Topic::Change);
        harmless.sort_by_key(|(key, inputs)| {
            let rank = order.iter().position(|topic| key.topic == *topic).unwrap_or(order.len());
            (
                (!key.is_new).then_some(rank),
                key.is_new && inputs[0].0.plausibility() < Plausibility::Usual,
                inputs[0].0.size(),
            )
        });
        let mut shown: HashSet<(Key, Digest)> = HashSet::new();
        let (mut warnings, mut others) =
            (judge.budget.witnesses_of_warnings.take(0..), judge.budget.witnesses_of_others.take(0..));
        let mut privileges = judge.budget.witnesses_of_privileges.take(0..);
        for (key, inputs) in harmless {
            let room = match key.topic {
                _ if key.is_new => &mut warnings,
                Topic::Change(_)
                    if is_privilege(&key.kind, &Vec::from_iter(key.field.iter().map(String::as_str))) =>
                {
                    &mut privileges
                }
                _ => &mut others,
            };
            let smallest = inputs[0].0;
            let serves = |input: &&Input| {
                shown.contains(&(key.clone(), input.digest()))
                    && input.size() <= smallest.size()
                    && input.settings.iter().all(|one| smallest.sets(&one.path))
            };
            if let Some(input) = self.inputs.iter().map(|(input, _)| input).find(serves).cloned() {
                self.add(input, key);
            } else if room.next().is_none() {
                self.left_out.insert(key.clone());
            } else {
                let Some(input) = witness(judge, key, &inputs) else { continue };
                shown.extend(judge.keys(&input, None).into_iter().map(|key| (key, input.digest())));
                self.add(input, key);
            }
        }
    }
}

fn witness(judge: &Judge, key: &Key, candidates: &Candidates) -> Option<Input> {
    candidates.iter().find_map(|(input, scope)| {
        let small = judge.shrunk(Input::clone(input), key, *scope);
        // That the head fails is what is to be shown, and nothing to repair.
        let whole = if key.is_new && key.topic == Topic::Refusal { small } else { judge.completed(small)? };
        [judge.in_plain_words(&whole), whole].into_iter().find(|input| {
            judge.fits_schemas(input) && judge.keys(input, None).iter().any(|own| own.is_like(key))
        })
    })
}

/// Few inputs that between them hold these, so that a pass does not rest on the tracer alone.
fn samples(judge: &Judge, inputs: Vec<&Input>) -> Vec<Input> {
    let mut merged: Vec<Input> = Vec::new();
    let renders = |input: &Input| judge.renders(input);
    for input in inputs.into_iter().filter(|input| input.size() > 0) {
        let joined = |known: &Input| {
            let fits =
                |one: &Setting| known.settings.iter().all(|other| other.path != one.path || other == one);
            let agrees = input.settings.iter().all(fits);
            let is_alike = (known.start, &known.version, &known.apis, known.is_upgrade)
                == (input.start, &input.version, &input.apis, input.is_upgrade);
            let all = input.settings.iter().fold(known.clone(), |all, one| all.with(one.clone()));
            Some(all).filter(|all| agrees && is_alike && (all == known || renders(all)))
        };
        match merged.iter().enumerate().find_map(|(at, known)| Some((at, joined(known)?))) {
            Some((at, all)) => merged[at] = all,
            None if judge.budget.samples.allows(merged.len() + 1) => {
                merged.extend(judge.completed(input.clone()).filter(renders))
            }
            None => {}
        }
    }
    merged
}

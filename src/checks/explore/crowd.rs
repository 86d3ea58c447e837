//! Screens many changed values in groups, where one by one they would use up the budget.
//!
//! A group can only clear its members, and is never a witness: together they may be what no user has.
//! Only values that are printed and decide nothing are grouped, so none keeps another from showing.

use std::collections::BTreeMap;

use foldhash::HashSet;

use super::bench::{Bench, Scope, both_render};
use super::input::{Doubt, Input, Setting};

use crate::manifest::FieldPath;
use crate::model::Class;
use crate::noise::MaskedRender;
use crate::support::Pair;

/// Up to this many values are each tried alone.
pub const MOST_ALONE: usize = 64;

/// Settings that wait to be grouped: by cost, by rank, and by what is judged of an input as a whole.
#[derive(Default)]
pub struct Crowds(BTreeMap<(usize, usize, Doubt, bool), Vec<Setting>>);

/// Settings of different values, each to be added to one input.
pub struct Crowd {
    pub rest: Input,
    pub settings: Vec<Setting>,
}

/// What a crowd's `rest` shows without any of its settings.
pub struct Usual {
    keys: HashSet<String>,
    duplicates: HashSet<FieldPath>,
}

impl Crowds {
    /// `rank` is its place among its value's settings, and keeps those apart.
    pub fn add(&mut self, cost: usize, rank: usize, setting: Setting) {
        self.0.entry((cost, rank, setting.doubt, setting.is_new)).or_default().push(setting);
    }

    /// Each with its cost.
    pub fn around(self, rest: &Input) -> impl Iterator<Item = (usize, Crowd)> {
        self.0.into_iter().map(|((cost, ..), settings)| (cost, Crowd { rest: rest.clone(), settings }))
    }
}

impl Crowd {
    /// Positions in `settings`. Two values that get the same contents hide that one is read for the other.
    /// So they are split in two by each bit of their position, which parts any two at least once.
    pub fn groups(&self) -> Vec<Vec<usize>> {
        let bits = 0..self.settings.len().next_power_of_two().ilog2().max(1);
        let split = |bit| <[_; 2]>::from((0..self.settings.len()).partition(|at| (at >> bit) & 1 == 0));
        bits.flat_map(split).collect()
    }

    pub fn input(&self, group: &[usize]) -> Input {
        self.rest.with_all(group.iter().map(|at| self.settings[*at].clone()).collect())
    }
}

impl Bench<'_> {
    pub fn usual(&self, rest: &Input, scope: Scope) -> Usual {
        let traced = self.run(rest, scope, false);
        let whole = traced.map(|side| self.masked_whole(side));
        Usual {
            keys: self.shown(rest, &traced, scope).into_iter().map(|shown| shown.key).collect(),
            duplicates: HashSet::from_iter(duplicates(&whole)),
        }
    }

    /// The keys of what differs only under a group, also where the baseline is invalid.
    /// `None` if a render is spoilt, so that one member may hide another.
    pub fn news(&self, input: &Input, scope: Scope, usual: &Usual) -> Option<Vec<String>> {
        let traced = Some(self.run(input, scope, false)).filter(both_render)?;
        let renders = self.differing_renders(&traced, scope);
        let is_bad_yaml = renders.any(|render| render.repeats[0].problems().next().is_some());
        if is_bad_yaml || duplicates(&renders).any(|path| !usual.duplicates.contains(&path)) {
            return None;
        }
        let Pair { base, head } = &renders;
        let crds = &self.starts[input.start].crds;
        let differences = self.renderer.differ.compare_once(&base.resources, &head.resources, crds);
        let judged = self.judge(input, Pair { base, head }, &differences).into_iter().map(|shown| shown.key);
        let plain = differences
            .iter()
            .filter(|one| one.class != Class::Version)
            .map(|one| self.key_of_change(input, one));
        Some(plain.chain(judged).filter(|key| !usual.keys.contains(key)).collect())
    }
}

/// The keys that are given twice.
fn duplicates(renders: &Pair<MaskedRender>) -> impl Iterator<Item = FieldPath> {
    let resources = renders.base.resources.iter().chain(&renders.head.resources);
    resources.flat_map(|one| &one.source.duplicates).map(|key| key.path.clone())
}

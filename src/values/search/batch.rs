//! Screens many changed values in groups, where one by one they would use up the budget.
//!
//! A group can only clear its members, and is never a witness: together they may be what no user has.
//! Only values that are printed and decide nothing are grouped, so none keeps another from showing.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::input::{Input, Plausibility, Setting};

/// Settings that wait to be grouped: by cost, by rank, and by what is judged of an input as a whole.
#[derive(Default)]
pub struct Batches(BTreeMap<(usize, usize, Reverse<Plausibility>, bool), Vec<Setting>>);

/// Settings of different values, each to be added to one input.
pub struct Batch {
    pub rest: Input,
    pub settings: Vec<Setting>,
}

impl Batches {
    /// `rank` is its place among its value's settings, and keeps those apart.
    pub fn add(&mut self, cost: usize, rank: usize, setting: Setting) {
        self.0.entry((cost, rank, Reverse(setting.plausibility), setting.is_new)).or_default().push(setting);
    }

    /// Each with its cost.
    pub fn around(self, rest: &Input) -> impl Iterator<Item = (usize, Batch)> {
        self.0.into_iter().map(|((cost, ..), settings)| (cost, Batch { rest: rest.clone(), settings }))
    }
}

impl Batch {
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

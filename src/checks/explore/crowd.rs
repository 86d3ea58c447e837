//! Tries many changed values in groups, where one by one they would use up the budget.
//!
//! Only values that are printed and decide nothing are grouped, so each shows what it would alone,
//! unless another spoils the whole render. Then they are tried alone after all.

use std::collections::BTreeMap;

use super::bench::{both_render, prints_bad_yaml};
use super::input::{Doubt, Input, Setting};
use crate::render::Traced;
use crate::support::Pair;

/// Up to this many values are each tried alone.
pub const MOST_ALONE: usize = 64;

/// Settings that wait to be grouped: by cost, by rank, and by what is judged of an input as a whole.
#[derive(Default)]
pub struct Crowd(BTreeMap<(usize, usize, Doubt, bool), Vec<Setting>>);

pub struct Group {
    rest: Input,
    settings: Vec<Setting>,
}

impl Crowd {
    /// `rank` is its place among its value's settings, and keeps those apart.
    pub fn add(&mut self, cost: usize, rank: usize, setting: Setting) {
        self.0.entry((cost, rank, setting.doubt, setting.is_new)).or_default().push(setting);
    }

    /// Each with its cost. Two values that get the same contents hide that one is read for the other.
    /// So they are split in two by each bit of their position, which parts any two at least once.
    pub fn groups(&self, rest: &Input) -> impl Iterator<Item = (usize, Group)> {
        self.0.iter().flat_map(move |((cost, ..), settings)| {
            let bits = 0..settings.len().next_power_of_two().ilog2().max(1);
            bits.flat_map(|bit| Group::split(rest, settings, bit)).map(|group| (*cost, group))
        })
    }
}

impl Group {
    fn split(rest: &Input, settings: &[Setting], bit: u32) -> [Self; 2] {
        [0, 1].map(|wanted| {
            let own = settings.iter().enumerate().filter(|(at, _)| (at >> bit) & 1 == wanted);
            Self { rest: rest.clone(), settings: own.map(|(_, setting)| setting.clone()).collect() }
        })
    }

    pub fn input(&self) -> Input {
        self.rest.with_all(self.settings.clone())
    }

    /// What to try next, given the group's traces. Guessed shapes often spoil a render, and are let go.
    pub fn singles_if_spoilt(self, traced: &Pair<Traced>) -> Vec<Input> {
        let is_plausible = self.settings.iter().all(|setting| setting.doubt <= Doubt::Word);
        if !is_plausible || both_render(traced) && !traced.any(prints_bad_yaml) {
            return Vec::new();
        }
        self.settings.into_iter().map(|setting| self.rest.with(setting)).collect()
    }
}

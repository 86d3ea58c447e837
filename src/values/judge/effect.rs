//! What a difference does to a scheduling field, so that two changes to one field can be told apart.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::Value;

use crate::manifest::{FieldPath, Lenient, each_node, walk};

/// What happens to one place in the field. Positions in lists do not count.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
struct LeafChange {
    keys: String,
    gone: BTreeSet<String>,
    come: BTreeSet<String>,
    /// Whether it is about contents that the values gave, which could as well be any others.
    is_given: bool,
}

#[derive(Clone, Default)]
pub struct Effect(Vec<LeafChange>);

impl LeafChange {
    fn direction(&self) -> (bool, bool) {
        (self.gone.is_empty(), self.come.is_empty())
    }

    fn covers(&self, other: &Self) -> bool {
        match other.is_given {
            true => self.direction() == other.direction() && (self.is_given || self.keys == other.keys),
            false => (&self.keys, &self.gone, &self.come) == (&other.keys, &other.gone, &other.come),
        }
    }
}

impl Effect {
    /// `sides` are the contents at `path` before and after, and `given` the values that were set.
    pub fn new(path: &FieldPath, sides: [Option<&Value>; 2], given: &Value) -> Self {
        let mut words = HashSet::new();
        each_node(given, |_, node| {
            words.extend((!node.is_object() && !node.is_array()).then(|| node.printed()))
        });
        let mut leaves: BTreeMap<String, [Vec<String>; 2]> = BTreeMap::new();
        for (side, value) in sides.into_iter().enumerate().filter_map(|(side, value)| Some((side, value?))) {
            walk(value, &mut path.clone(), &mut |path, node| {
                if !node.is_object() && !node.is_array() {
                    leaves.entry(path.keys().join(".")).or_default()[side].push(node.printed());
                }
                true
            });
        }
        // A word may also become a part of a name.
        let is_given =
            |text: &String| words.iter().any(|word| text == word || word.len() > 3 && text.contains(word));
        let change = |(keys, [before, after]): (String, [Vec<String>; 2])| {
            let more = |own: &[String], other: &[String]| -> BTreeSet<String> {
                let times = |all: &[String], text: &String| all.iter().filter(|one| *one == text).count();
                own.iter().filter(|text| times(own, text) > times(other, text)).cloned().collect()
            };
            let (gone, come) = (more(&before, &after), more(&after, &before));
            let is_given = gone.iter().chain(&come).any(is_given);
            (!gone.is_empty() || !come.is_empty()).then_some(LeafChange { keys, gone, come, is_given })
        };
        Self(leaves.into_iter().filter_map(change).collect())
    }

    pub fn add(&mut self, other: Self) {
        self.0.extend(other.0);
    }

    /// The part that `known` does not have.
    pub fn beyond(mut self, known: &Self) -> Self {
        self.0.retain(|change| !known.0.iter().any(|other| other.covers(change)));
        self
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// The same for one effect under any given contents.
    pub fn name(&self) -> u64 {
        let name = |change: &'_ LeafChange| (change.direction(), (!change.is_given).then(|| change.clone()));
        crate::support::hash(BTreeSet::from_iter(self.0.iter().map(name)))
    }
}

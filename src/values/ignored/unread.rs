//! Decides that a chart never reads a value: not in its traces, and not on a line that did not run.

use std::collections::HashSet;

use crate::manifest::{FieldPath, Lenient};
use crate::sources::Chart;
use crate::template::{Graph, Place};
use crate::values::catalog::reads::Reads;
use crate::values::catalog::unread::Spellings;

pub struct Unread<'a> {
    pub reads: &'a Reads,
    spellings: Spellings<'a>,
    /// The `condition`s and `tags` of dependencies, and the values of those that are left out.
    for_helm: HashSet<FieldPath>,
}

impl<'a> Unread<'a> {
    /// A line that is `in_doubt`, and did not run, is taken to read whatever it might.
    pub fn new(chart: &Chart, graph: &Graph<'a>, reads: &'a Reads, in_doubt: impl Fn(Place) -> bool) -> Self {
        let mut for_helm = HashSet::from([FieldPath::of(["tags"])]);
        for part in chart.parts.iter() {
            let omitted = &chart.resolution.omitted_dependencies;
            let scoped = |keys: &str| {
                FieldPath::of(part.scope.iter().map(String::as_str).chain(keys.trim().split('.')))
            };
            let all = part.metadata["dependencies"].items().iter().chain(omitted);
            for_helm.extend(all.flat_map(|one| one["condition"].text().split(',')).map(scoped));
            let names = omitted.iter().map(|one| one.get("alias").unwrap_or(&one["name"]).text());
            for_helm.extend(
                names.chain(chart.resolution.omitted.iter().flat_map(|name| [name, "global"])).map(scoped),
            );
        }
        Self { reads, spellings: Spellings::doubting(graph, reads, in_doubt), for_helm }
    }

    /// The shortest beginning of the path in which nothing is read.
    pub fn outermost(&self, path: &FieldPath) -> Option<FieldPath> {
        for outer in path.prefixes().skip(1) {
            // A subchart's own `global` is known by the top chart's name for it.
            if self.for_helm.contains(&outer) || outer.0.len() > 1 && outer.last_key() == "global" {
                return None;
            }
            let is_read = self.reads.has(&outer)
                || self.reads.ranged_over.contains(&outer.parent())
                || self.reads.inside(&outer).next().is_some()
                || self.for_helm.iter().any(|known| known.starts_with(&outer))
                || self.spellings.has_scope_in(&outer)
                || self.spellings.has_tail_of(&outer)
                || self.spellings.may_be_read(&outer);
            if !is_read {
                return Some(outer);
            }
            if self.reads.printed.contains(&outer) || self.spellings.may_be_used_whole(&outer) {
                return None;
            }
        }
        None
    }

    /// Whether the chart names the keys that it takes from a map, and so leaves users no choice of them.
    pub fn has_fixed_keys(&self, map: &FieldPath) -> bool {
        map.0.is_empty()
            || !self.known_keys(map).is_empty()
                && !map.prefixes().any(|outer| self.reads.ranged_over.contains(&outer))
    }

    pub fn known_keys(&self, map: &FieldPath) -> Vec<String> {
        let read = self.reads.inside(map).filter_map(|inner| {
            FieldPath(inner.0[map.0.len()..=map.0.len()].to_vec()).keys().pop().map(str::to_owned)
        });
        read.chain(self.spellings.keys_in(map)).collect()
    }
}

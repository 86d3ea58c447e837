//! Compares whole resources, to find differences of any class.

use super::{Group, Pairer};
use crate::proof::compare::{Comparer, Difference};
use crate::proof::slice::Resource;
use crate::proof::term::{Guard, Term};

impl<'p, 'a> Pairer<'p, '_, 'a> {
    /// The resources in which anything may differ, version labels aside.
    pub fn compare_bodies(&self, versions: &[(String, String)], wants_all: bool) -> Vec<Group<'p, 'a>> {
        let mut groups = self.groups(&|_| true);
        for group in &mut groups {
            for kind in Vec::from_iter(group.all().map(|one| (one.kind, one.group))) {
                // Where a side prints it once, and where it prints it twice.
                let counts = group.sides.map(|side| {
                    let guards = side.iter().filter(|one| (one.kind, one.group) == kind).map(|one| one.guard);
                    guards.fold([Guard::NEVER; 2], |[once, twice], guard| {
                        [self.terms.or(once, guard), self.terms.or(twice, self.terms.and(once, guard))]
                    })
                });
                if let Some(at) = (0..2)
                    .find(|at| self.axioms.is_possible(self.terms.xor(counts.base[*at], counts.head[*at])))
                {
                    let terms = counts.map(|guards| self.terms.only(guards[at], Term::NO_ENTRIES));
                    let difference = Difference { path: Vec::new(), terms, care: Guard::ALWAYS };
                    group.doubt_whole(difference);
                }
            }
            for (pair, care) in self.pairs(group, &|old, new| old.body == new.body && old.loops == new.loops)
            {
                // To spell out the release's own namespace is no change.
                let in_namespace = |one: &Resource| {
                    let (terms, metadata) = (self.terms, self.terms.get(one.body, "metadata"));
                    terms.put(
                        one.body,
                        terms.str("metadata"),
                        terms.put(metadata, terms.str("namespace"), self.namespace(one)),
                    )
                };
                let bodies = pair.map(|one| in_namespace(one));
                let field = Difference { path: Vec::new(), terms: bodies, care };
                if let Some(part) =
                    Comparer::new(self.terms, self.axioms, pair.head.is_built_in, Some(versions))
                        .difference(&[], bodies, care)
                        .or_else(|| self.by_turns(pair, &field))
                {
                    group.doubt_whole(part);
                }
            }
            if !wants_all && !group.doubts.is_empty() {
                break;
            }
        }
        groups.retain(|group| !group.doubts.is_empty());
        groups
    }
}

//! Compares what bears on scheduling: the fields, labels and namespace of each pair, and resources with no partner.

use std::collections::BTreeSet;

use super::{Group, Pairer};
use crate::proof::assumptions::{Assumption, values_in};
use crate::proof::compare::{ANY_KEY, Comparer, Difference};
use crate::proof::rules;
use crate::proof::slice::Resource;
use crate::proof::term::{Guard, Node, Op, Term};
use crate::support::Pair;

impl<'p, 'a> Pairer<'p, '_, 'a> {
    /// Where each side has any of the group.
    fn presence(&self, group: &Group) -> Pair<Guard> {
        group.sides.map(|side| self.terms.any(side.iter().map(|one| one.guard)))
    }

    pub fn compare_slices(&self) -> Vec<Group<'p, 'a>> {
        let terms = self.terms;
        let mut groups = self.groups(&|one| {
            one.is_workload()
                || !one.slice.fields.is_empty()
                || !one.slice.open.is_empty()
                || !one.is_built_in
        });
        let alone = Vec::from_iter(groups.iter().map(|group| {
            let Pair { base, head } = self.presence(group);
            let is_workload = group.all().any(Resource::is_workload);
            (is_workload, Pair { base: terms.and_not(base, head), head: terms.and_not(head, base) })
        }));
        // A workload that takes the place of another may be taken for it.
        let [going, coming] = [0, 1].map(|side| {
            terms.any(
                alone
                    .iter()
                    .filter(|(is_workload, _)| *is_workload)
                    .map(|(_, only)| [only.base, only.head][side]),
            )
        });
        for (group, (_, only)) in groups.iter_mut().zip(alone) {
            self.axioms.has_used_version.set(false);
            let is_alike = |old: &Resource, new: &Resource| {
                old.slice == new.slice && self.namespace(old) == self.namespace(new) && old.loops == new.loops
            };
            for (pair, care) in self.pairs(group, &is_alike) {
                self.compare_pair(group, pair, care);
            }
            for (side, only, others, replaced) in [
                (group.sides.base.clone(), only.base, self.resources.base, coming),
                (group.sides.head.clone(), only.head, self.resources.head, going),
            ] {
                for one in side.into_iter().filter(|one| self.axioms.is_possible(terms.and(only, one.guard)))
                {
                    self.note_lone(group, one, terms.and(only, one.guard), others, replaced);
                }
            }
            let version = format!("1.{}", self.axioms.oldest_minor);
            group.assumed.add(Assumption::Version, self.axioms.has_used_version.get().then_some(version));
        }
        groups
    }

    /// A resource that the other side lacks, wherever `only` holds.
    fn note_lone(
        &self,
        group: &mut Group<'p, 'a>,
        one: &Resource<'a>,
        only: Guard,
        others: &[Resource<'a>],
        replaced: Guard,
    ) {
        let terms = self.terms;
        let is_new = std::ptr::eq(others, self.resources.head);
        let matters = if one.is_workload() {
            let is_pinned = terms.any(one.slice.fields.values().map(|field| terms.truth(*field)));
            let others = others.iter().filter(|other| !group.all().any(|own| std::ptr::eq(own, *other)));
            let is_selected = terms.any(others.map(|other| rules::selects(terms, other, one)));
            let requires =
                if is_new || !one.is_built_in { rules::requires(terms, one) } else { Guard::NEVER };
            terms.any([is_selected, requires, terms.and(replaced, is_pinned)])
        } else {
            terms.any(one.slice.fields.values().map(|field| terms.not(terms.is_nil(*field))))
        };
        if self.axioms.is_possible(terms.and(only, matters)) {
            let presence = group.sides.map(|side| {
                let each = side.iter().map(|one| {
                    (
                        one.guard,
                        terms.tuple(
                            self.turns(one, Term::NIL).into_iter().chain(one.slice.fields.values().copied()),
                        ),
                    )
                });
                each.fold(Term::NIL, |rest, (guard, fields)| terms.choice(guard, fields, rest))
            });
            let difference = Difference { path: Vec::new(), terms: presence, care: Guard::ALWAYS };
            group.doubt_whole(difference);
        }
        let file = (if is_new { self.files.head } else { self.files.base })(one.file);
        group.assumed.add(Assumption::Unselected, one.is_workload().then(|| format!("the pods of {file}")));
        group.assumed.add(
            Assumption::Open,
            values_in(terms, &Vec::from_iter(one.slice.open.iter().map(|(_, rest)| *rest)), &|_| {
                !one.is_workload()
            }),
        );
    }

    fn compare_pair(&self, group: &mut Group<'p, 'a>, pair: Pair<&Resource<'a>>, care: Guard) {
        let terms = self.terms;
        let (old, new) = (&pair.base.slice, &pair.head.slice);
        for path in BTreeSet::from_iter(old.fields.keys().chain(new.fields.keys())) {
            let is_typed = pair.head.is_built_in
                || path.windows(2).any(|keys| keys == ["template", "spec"]) && pair.head.is_workload();
            let mut comparer = Comparer::new(terms, self.axioms, is_typed, None);
            comparer.is_the_users = pair.head.kind.is_empty();
            let fields = pair.map(|one| one.slice.fields.get(path).copied().unwrap_or(Term::NIL));
            let field = Difference { path: path.clone(), terms: fields, care };
            match comparer.difference(path, fields, care).or_else(|| self.by_turns(pair, &field)) {
                Some(part) => group.doubt(field, part),
                None => group.assumed.absorb(comparer.assumed),
            }
        }
        let open = Vec::from_iter(old.open.symmetric_difference(&new.open).map(|(_, rest)| *rest));
        group.assumed.add(Assumption::Open, values_in(terms, &open, &|_| true));
        for at in 0..old.labels.len().max(new.labels.len()) {
            let path =
                new.labels.get(at).or(old.labels.get(at)).map(|(path, _)| path.clone()).unwrap_or_default();
            self.compare_labels(
                group,
                &path,
                pair.map(|one| one.slice.labels.get(at).map_or(Term::NIL, |(_, labels)| *labels)),
                pair,
                care,
            );
        }
        let namespaces = pair.map(|one| self.namespace(one));
        let difference = Difference { path: vec!["metadata", "namespace"], terms: namespaces, care };
        if pair.head.is_workload()
            && (!self.is_same(namespaces.base, namespaces.head, care)
                || self.by_turns(pair, &difference).is_some())
        {
            // The rules of those that stay behind no longer see its pods.
            let stays = |other: &&Resource| {
                self.resources
                    .base
                    .iter()
                    .any(|old| old.name == other.name && self.namespace(old) == self.namespace(other))
            };
            let is_selected = terms.any(
                self.resources.head.iter().filter(stays).map(|other| rules::selects(terms, other, pair.head)),
            );
            if self.axioms.is_possible(terms.and(care, is_selected)) {
                group.doubt_whole(difference);
            }
            group
                .assumed
                .add(Assumption::Unselected, [format!("the pods of {}", (self.files.head)(pair.head.file))]);
        }
    }

    fn compare_labels(
        &self,
        group: &mut Group<'p, 'a>,
        path: &[&'a str],
        labels: Pair<Term>,
        pair: Pair<&Resource<'a>>,
        care: Guard,
    ) {
        let terms = self.terms;
        if labels.base == labels.head && pair.base.loops == pair.head.loops {
            return;
        }
        // The labels by which a workload finds its pods are those that a user's rule would go by.
        let own =
            terms.keys(terms.get(terms.get(terms.get(pair.base.body, "spec"), "selector"), "matchLabels"));
        let mut keys = terms.keys(labels.base);
        keys.extend(terms.keys(labels.head));
        for key in keys.into_iter().chain([ANY_KEY]) {
            let label = labels.map(|all| {
                if key == ANY_KEY { terms.field(*all, Term::OTHER_KEY) } else { terms.get(*all, key) }
            });
            let by_turns = || self.by_turns(pair, &Difference { path: path.to_vec(), terms: label, care });
            let Some(part) = Comparer::new(terms, self.axioms, true, None)
                .entry_difference(path, labels, key, care)
                .or_else(by_turns)
            else {
                continue;
            };
            let has_open_rule = || {
                self.resources.head.iter().flat_map(|one| rules::rules(terms, one)).any(|rule| {
                    !values_in(terms, &[rule], &|term| !matches!(terms.node(term), Node::Call(Op::Scalar, _)))
                        .is_empty()
                })
            };
            if self.selected.contains(key)
                || self.has_rules && key == ANY_KEY
                || own.contains(key) && has_open_rule()
            {
                group.doubt(Difference { path: [path, &[key]].concat(), ..part.clone() }, part);
            } else if key == ANY_KEY {
                group.assumed.add(
                    Assumption::Unselected,
                    values_in(terms, &[part.terms.base, part.terms.head], &|_| true),
                );
            } else {
                group.assumed.add(Assumption::Unselected, [key.to_owned()]);
            }
        }
    }
}

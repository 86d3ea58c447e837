//! Pairs the resources of the two sides by kind and name, and compares the slices of each pair.

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::assumptions::{Assumption, Assumptions, values_in};
use super::axioms::Axioms;
use super::compare::shapes::printed;
use super::compare::{ANY_KEY, Comparer, Difference};
use super::rules;
use super::slice::Resource;
use super::solve::Problem;
use super::term::{Gather, Guard, Node, Op, Term, Terms};
use crate::support::Pair;

/// How many of the conditions under which one field may differ are looked into.
const MOST_GOALS: usize = 4;

/// Some resources that may be the same to a cluster, and how their comparison went.
#[derive(Default)]
pub struct Group<'r, 'a> {
    pub sides: Pair<Vec<&'r Resource<'a>>>,
    pub doubts: Vec<Doubt<'a>>,
    pub assumed: Assumptions,
}

pub struct Doubt<'a> {
    /// The field, and all that each side has there. Its path is empty if the resource is not always on both sides.
    pub field: Difference<'a>,
    /// The part of it that differs.
    pub part: Difference<'a>,
}

impl<'r, 'a> Group<'r, 'a> {
    pub fn all(&self) -> impl Iterator<Item = &'r Resource<'a>> {
        self.sides.head.iter().chain(&self.sides.base).copied()
    }

    fn doubt(&mut self, field: Difference<'a>, part: Difference<'a>) {
        if self.doubts.iter().all(|known| known.field.path != field.path) {
            self.doubts.push(Doubt { field, part });
        }
    }
}

pub struct Pairer<'p, 't, 'a> {
    pub terms: &'t Terms<'a>,
    pub axioms: &'p Axioms<'t, 'a>,
    pub resources: Pair<&'p [Resource<'a>]>,
    /// The name of each file, by its number.
    pub files: Pair<&'p dyn Fn(u32) -> &'a str>,
    /// The labels that a rule may select on, and whether there is any rule at all.
    pub selected: BTreeSet<&'a str>,
    pub has_rules: bool,
}

impl<'p, 'a> Pairer<'p, '_, 'a> {
    /// What the loops around a resource go through and carry, as far as `inner` depends on that.
    fn turns(&self, resource: &Resource, inner: Term) -> Vec<Term> {
        let (terms, mut inner, mut turns) = (self.terms, inner, Vec::new());
        for looped in resource.loops.iter().rev() {
            inner = terms.with_body(*looped, Gather::Block, terms.tuple([inner]));
            if let Node::Call(_, [over, _, carried @ ..]) = terms.node(inner) {
                turns.extend([over].into_iter().chain(carried));
            }
        }
        turns
    }

    /// A field with one term on both sides still differs if the loops around it carry other values to it.
    fn by_turns(&self, pair: Pair<&Resource>, field: &Difference<'a>) -> Option<Difference<'a>> {
        let terms = self.terms;
        let turns =
            |one: &Resource, own| terms.tuple(self.turns(one, terms.tuple([terms.test(one.guard), own])));
        let turns =
            Pair { base: turns(pair.base, field.terms.base), head: turns(pair.head, field.terms.head) };
        (turns.base != turns.head).then(|| Difference { terms: turns, ..field.clone() })
    }

    fn is_same(&self, base: Term, head: Term, care: Guard) -> bool {
        Comparer::new(self.terms, self.axioms, true, None)
            .difference(&["metadata", "name"], Pair { base, head }, care)
            .is_none()
    }

    /// Those that have one name are a group. So are those that one file has under another name than before.
    pub fn groups(&self, is_wanted: &dyn Fn(&Resource) -> bool) -> Vec<Group<'p, 'a>> {
        let family = |one: &Resource<'a>| {
            if one.is_workload() {
                ("", "pods")
            } else {
                (if one.is_built_in { "" } else { one.group }, one.kind)
            }
        };
        let mut groups = indexmap::IndexMap::<_, Group>::new();
        for (side, is_head) in [(self.resources.head, true), (self.resources.base, false)] {
            for one in side.iter().filter(|one| is_wanted(one)) {
                let sides =
                    &mut groups.entry((family(one), one.name, self.turns(one, one.name))).or_default().sides;
                (if is_head { &mut sides.head } else { &mut sides.base }).push(one);
            }
        }
        let (mut paired, lone): (Vec<_>, Vec<_>) =
            groups.into_values().partition(|group| !group.sides.any(Vec::is_empty));
        let (mut new, old): (Vec<_>, Vec<_>) =
            lone.into_iter().partition(|group| group.sides.base.is_empty());
        for old in old {
            let first = old.sides.base[0];
            let is_kin = |other: &Resource<'a>| {
                family(first) == family(other) && self.turns(first, Term::NIL) == self.turns(other, Term::NIL)
            };
            let has_name = |other: &Resource<'a>| {
                self.turns(first, first.name) == self.turns(other, other.name)
                    && self.is_same(first.name, other.name, self.terms.and(first.guard, other.guard))
            };
            let has_file = |other: &Resource<'a>| {
                (self.files.base)(first.file) == (self.files.head)(other.file) && first.kind == other.kind
            };
            let kin = || {
                new.iter()
                    .enumerate()
                    .map(|(at, group)| (at, group.sides.head[0]))
                    .filter(|(_, other)| is_kin(other))
            };
            let is_joint = |other: &Resource| self.terms.and(first.guard, other.guard) != Guard::NEVER;
            let by_name = kin().find(|(_, other)| is_joint(other) && has_name(other));
            let Some((at, other)) =
                by_name.or_else(|| kin().find(|(_, other)| is_joint(other) && has_file(other)))
            else {
                paired.push(old);
                continue;
            };
            let mut group = new.remove(at);
            group.sides.base = old.sides.base;
            if by_name.is_none() {
                self.note_new_name(&mut group, first, other);
            }
            paired.push(group);
        }
        paired.extend(new);
        paired
    }

    fn note_new_name(&self, group: &mut Group<'p, 'a>, old: &Resource<'a>, new: &Resource<'a>) {
        let terms = self.terms;
        let ways = |one: &Resource| {
            let name = terms.field(one.name, terms.int(0));
            BTreeSet::from_iter(
                terms
                    .ways(name, false)
                    .map_or_else(|| vec![name], |ways| ways.into_iter().map(|(_, way)| way).collect()),
            )
        };
        let (before, now) = (ways(old), ways(new));
        let mut others =
            self.resources.base.iter().filter(|other| other.is_workload() && other.name != old.name);
        if old.is_workload()
            && others.any(|other| ways(other).iter().any(|name| now.contains(name) && !before.contains(name)))
        {
            let names = Pair { base: old, head: new }.map(|one| terms.field(one.name, terms.int(0)));
            let difference = Difference {
                path: vec!["metadata", "name"],
                terms: names,
                care: terms.and(old.guard, new.guard),
            };
            group.doubt(difference.clone(), difference);
        }
        group
            .assumed
            .add(Assumption::Renamed, old.is_workload().then(|| (self.files.head)(new.file).to_owned()));
    }

    /// Each pair that can be printed together, with where it is. One that both sides have alike needs no partner.
    pub fn pairs(
        &self,
        group: &Group<'p, 'a>,
        is_alike: &dyn Fn(&Resource, &Resource) -> bool,
    ) -> Vec<(Pair<&'p Resource<'a>>, Guard)> {
        let terms = self.terms;
        let Pair { mut base, mut head } = group.sides.clone();
        base.retain(|old| {
            head.iter()
                .position(|new| old.guard == new.guard && old.kind == new.kind && is_alike(old, new))
                .map(|at| head.remove(at))
                .is_none()
        });
        let has_kind = |side: &[&Resource], one: &Resource| {
            terms.any(
                side.iter()
                    .filter(|other| (other.kind, other.group) == (one.kind, one.group))
                    .map(|other| other.guard),
            )
        };
        let care = |Pair { base, head }: Pair<&Resource>| {
            let both = terms.and(base.guard, head.guard);
            if (base.kind, base.group) == (head.kind, head.group) {
                return both;
            }
            terms
                .and_not(both, terms.or(has_kind(&group.sides.head, base), has_kind(&group.sides.base, head)))
        };
        let all = base.iter().flat_map(|&base| head.iter().map(move |&head| Pair { base, head }));
        all.map(|pair| (pair, care(pair))).filter(|(_, care)| *care != Guard::NEVER).collect()
    }

    /// What it takes to show a doubt of the group.
    pub fn problem(&self, group: &Group<'p, 'a>, Doubt { field, part }: &Doubt<'a>) -> Problem<'a> {
        let terms = self.terms;
        let mut comparer = Comparer::new(terms, self.axioms, true, None);
        comparer.difference(&field.path, field.terms, field.care);
        let mut goals = IndexSet::<_>::from_iter(
            comparer.failed.take().into_iter().take(MOST_GOALS).chain([part.care, field.care]),
        );
        // A label counts only while some rule is printed.
        if field.path.contains(&"labels") {
            let all =
                self.resources.head.iter().flat_map(|one| {
                    rules::rules(terms, one).map(|rule| terms.and(one.guard, terms.truth(rule)))
                });
            goals = all.take(MOST_GOALS).map(|rule| terms.and(rule, goals[0])).chain([goals[0]]).collect();
        }
        let loops = group.all().next().map(|one| one.loops.clone()).unwrap_or_default();
        let key = field.path.last().copied().unwrap_or_default();
        Problem { key, field: field.terms, part: part.terms, goals: goals.into_iter().collect(), loops }
    }

    /// Where each side has any of the group.
    pub fn presence(&self, group: &Group) -> Pair<Guard> {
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

    fn namespace(&self, resource: &Resource) -> Term {
        let (terms, own) = (self.terms, self.terms.make(Node::Input(".Release.Namespace")));
        let named =
            |way| if way == Term::NIL { own } else { printed(terms, way).map_or(way, |(value, _)| value) };
        terms.each_way(terms.get(terms.get(resource.body, "metadata"), "namespace"), &named)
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
            group.doubt(difference.clone(), difference);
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
                group.doubt(difference.clone(), difference);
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
                    group.doubt(difference.clone(), difference);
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
                    group.doubt(Difference { path: part.path.clone(), ..part.clone() }, part);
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

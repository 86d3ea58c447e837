//! Pairs the resources of the two sides by kind and name. `slices` and `bodies` compare each pair.

mod bodies;
mod slices;

use std::collections::BTreeSet;

use indexmap::IndexSet;

use super::assumptions::{Assumption, Assumptions};
use super::axioms::Axioms;
use super::compare::shapes::printed;
use super::compare::{Comparer, Difference};
use super::rules;
use super::slice::Resource;
use super::solve::Problem;
use super::term::{Gather, Guard, Node, Term, Terms};
use crate::support::Pair;

/// How many of the conditions under which one field may differ are looked into.
const MOST_GOALS: usize = 4;

/// Some resources that may be the same to a cluster, and how their comparison went.
#[derive(Default)]
pub struct Group<'r, 'a> {
    pub sides: Pair<Vec<&'r Resource<'a>>>,
    pub doubts: Vec<Mismatch<'a>>,
    pub assumed: Assumptions,
}

/// A doubt while it is still terms. `verdict` puts it into words.
pub struct Mismatch<'a> {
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
            self.doubts.push(Mismatch { field, part });
        }
    }

    /// A doubt that is not narrowed down to a part of the field.
    fn doubt_whole(&mut self, field: Difference<'a>) {
        self.doubt(field.clone(), field);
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
    fn groups(&self, is_wanted: &dyn Fn(&Resource) -> bool) -> Vec<Group<'p, 'a>> {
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
            BTreeSet::from_iter(terms.ways_or_whole(name, false).into_iter().map(|(_, way)| way))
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
            group.doubt_whole(difference);
        }
        group
            .assumed
            .add(Assumption::Renamed, old.is_workload().then(|| (self.files.head)(new.file).to_owned()));
    }

    /// Each pair that can be printed together, with where it is. One that both sides have alike needs no partner.
    fn pairs(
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
    pub fn problem(&self, group: &Group<'p, 'a>, Mismatch { field, part }: &Mismatch<'a>) -> Problem<'a> {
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

    fn namespace(&self, resource: &Resource) -> Term {
        let (terms, own) = (self.terms, self.terms.make(Node::Input(".Release.Namespace")));
        let named =
            |way| if way == Term::NIL { own } else { printed(terms, way).map_or(way, |(value, _)| value) };
        terms.each_way(terms.get(terms.get(resource.body, "metadata"), "namespace"), &named)
    }
}

//! Finds the places at which the two texts of a template differ, in any class, with the condition and the values of each.

use std::collections::BTreeSet;

use foldhash::HashMap;
use indexmap::IndexMap;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use super::reads::Keys;
use super::solve::{Knob, Lead, Uses};
use super::survey::Prints;
use super::term::{Guard, Node, Op, Term, Terms};
use crate::support::Pair;

/// How many branches deep a text that only one side has is looked into.
const DEEPEST_BRANCH: usize = 4;

/// What a search should know of a template that may print otherwise.
#[derive(Debug, Default)]
pub struct Differing {
    /// Whether it also has parts that the prover does not follow. Those differ whenever the charts do.
    pub is_unread: bool,
    /// Whether the terms show any difference besides those.
    pub has_places: bool,
    pub has_doubts: bool,
    pub prints: Pair<Prints>,
    /// The values in the parts that differ.
    pub changed: BTreeSet<Keys>,
    /// Those in the parts that a changed condition switches, or that stand beside a changed text.
    pub near: BTreeSet<Keys>,
    /// Those that decide whether it has claim templates.
    pub claims: BTreeSet<Keys>,
    /// What the parts that differ read besides values.
    pub others: Vec<(Knob, Uses)>,
    /// Inputs that get to those parts, and first those that may show a doubt.
    pub leads: Vec<Lead>,
}

impl Differing {
    /// Takes in another template's, to search the two as one.
    pub fn absorb(&mut self, other: Self) {
        self.is_unread |= other.is_unread;
        self.has_places |= other.has_places;
        self.has_doubts |= other.has_doubts;
        self.changed.extend(other.changed);
        self.near.extend(other.near);
        self.claims.extend(other.claims);
        self.others.extend(other.others);
        self.leads.extend(other.leads);
    }
}

pub struct Places<'t, 'a> {
    terms: &'t Terms<'a>,
    /// The old and the new number of each version that has moved.
    versions: &'t [(String, String)],
    /// Whether each pair that has been compared has a place.
    seen: HashMap<(Term, Term), bool>,
    /// The conditions under which a place is printed, each with how deep it lies in a text of one side.
    goals: IndexMap<Guard, usize>,
    pub changed: Vec<Term>,
    pub near: Vec<Term>,
    pub is_unread: bool,
}

impl<'t, 'a> Places<'t, 'a> {
    pub fn between(terms: &'t Terms<'a>, versions: &'t [(String, String)], sides: Pair<Term>) -> Self {
        let (seen, goals, changed, near) = Default::default();
        let mut places = Self { terms, versions, seen, goals, changed, near, is_unread: false };
        places.compare(sides.base, sides.head, Guard::ALWAYS);
        places
    }

    /// The outermost come first.
    pub fn goals(&self) -> Vec<Guard> {
        self.goals.clone().sorted_by(|_, own, _, other| own.cmp(other)).map(|(goal, _)| goal).collect()
    }

    fn goal(&mut self, goal: Guard, depth: usize) {
        if goal != Guard::NEVER {
            self.goals.entry(goal).or_insert(depth);
        }
    }

    /// Says whether it came upon a place.
    fn compare(&mut self, base: Term, head: Term, care: Guard) -> bool {
        if base == head || care == Guard::NEVER || self.terms.is_exhausted() {
            return false;
        }
        if let Some(found) = self.seen.get(&(base, head)) {
            return *found;
        }
        let found = self.compare_anew(base, head, care);
        *self.seen.entry((base, head)).or_insert(found)
    }

    fn compare_anew(&mut self, base: Term, head: Term, care: Guard) -> bool {
        let terms = self.terms;
        match (terms.node(base), terms.node(head)) {
            (Node::Str(old), Node::Str(new)) if self.is_only_a_version(old, new) => false,
            (Node::Given(old, _), Node::Given(new, _))
                if old == new && terms.keys_of_path(old).is_empty() =>
            {
                self.is_unread = true;
                false
            }
            (
                Node::Call(Op::Opaque | Op::Unknown | Op::Include, _),
                Node::Call(Op::Opaque | Op::Unknown | Op::Include, _),
            ) => {
                self.is_unread = true;
                false
            }
            // The checksum of a whole template only follows a text that is compared by itself.
            (Node::Call(Op::Function(own), _), Node::Call(Op::Function(other), &[text]))
                if own == other && own.ends_with("sum") && !matches!(terms.node(text), Node::Given(..)) =>
            {
                false
            }
            (Node::Test(old), Node::Test(new)) => self.tests(old, new, care, &[]),
            (Node::Choice(old, old_yes, old_no), Node::Choice(new, new_yes, new_no)) => {
                let found = self.tests(old, new, care, &[old_yes, old_no, new_yes, new_no])
                    | self.compare(old_yes, new_yes, terms.all([care, old, new]))
                    | self.compare(old_no, new_no, terms.and_not(care, terms.or(old, new)));
                self.near.extend(found.then(|| terms.test(new)));
                found
            }
            (Node::Call(Op::Text, _), _) | (_, Node::Call(Op::Text, _)) => {
                self.rows(&terms.parts(base), &terms.parts(head), care)
            }
            (Node::List(_, old), Node::List(_, new)) => {
                let [old, new] = [old, new]
                    .map(|all| Vec::from_iter(all.iter().map(|&(guard, item)| terms.only(guard, item))));
                self.rows(&old, &new, care)
            }
            (Node::Map(_, old_under, old), Node::Map(_, new_under, new)) => {
                let keys = BTreeSet::from_iter(old.iter().chain(new).map(|entry| entry.key));
                let under = self.compare(old_under.unwrap_or_default(), new_under.unwrap_or_default(), care);
                keys.into_iter().fold(under, |found, key| {
                    found | self.compare(terms.get(base, key), terms.get(head, key), care)
                })
            }
            (Node::Call(op, old), Node::Call(other, new))
                if op == other && old.len() == new.len() && op != Op::Field =>
            {
                let mut found = false;
                for (at, (own, theirs)) in old.iter().zip(new).enumerate() {
                    let is_body = matches!(op, Op::Loop(..)) && at > 0;
                    found |= self.compare(
                        *own,
                        *theirs,
                        if is_body { terms.and(care, terms.truth(new[0])) } else { care },
                    );
                }
                // What a function is given matters once any of its arguments is another.
                let same = new.iter().filter(|arg| found && old.contains(arg));
                if matches!(op, Op::Function(_) | Op::Merge(_)) { &mut self.changed } else { &mut self.near }
                    .extend(same.clone());
                self.changed.extend(
                    [base, head]
                        .into_iter()
                        .filter(|_| matches!(op, Op::Function(_)) && same.clone().next().is_some()),
                );
                found
            }
            _ => {
                self.alone(base, care);
                self.alone(head, care);
                true
            }
        }
    }

    fn is_only_a_version(&self, old: &str, new: &str) -> bool {
        let spellings = |(old, new): &(String, String)| {
            [(old.clone(), new.clone()), (old.replace('+', "_"), new.replace('+', "_"))]
        };
        let moved = Vec::from_iter(self.versions.iter().flat_map(spellings));
        let is_image = |line: &str| line.contains("image");
        let is_same = |(old, new): (&str, &str)| {
            old == new || !is_image(new) && moved.iter().any(|(from, to)| old.replace(from, to) == new)
        };
        old.lines().count() == new.lines().count() && old.lines().zip(new.lines()).all(is_same)
    }

    /// Two conditions, and the parts that they switch.
    fn tests(&mut self, old: Guard, new: Guard, care: Guard, switched: &[Term]) -> bool {
        let terms = self.terms;
        let atoms = [old, new].map(|guard| terms.atoms(guard));
        let [gone, come] =
            [0, 1].map(|at| Vec::from_iter(atoms[at].iter().filter(|atom| !atoms[1 - at].contains(atom))));
        let is_reworded = !gone.is_empty() && gone.len() == come.len();
        let mut inner = || {
            gone.iter().zip(&come).fold(false, |found, (old, new)| found | self.compare(**old, **new, care))
        };
        if old == new || is_reworded && !inner() {
            return false;
        }
        let own = Vec::from_iter(gone.into_iter().chain(come).copied());
        self.changed.extend(if own.is_empty() { &atoms[0] } else { &own }.iter().filter(|_| !is_reworded));
        self.near.extend(atoms.concat());
        self.near.extend(switched);
        self.goal(care, 0);
        for (on, off) in [(old, new), (new, old)] {
            let one_sided = terms.and(care, terms.and_not(on, off));
            self.goal(one_sided, 0);
            switched.iter().for_each(|part| self.branches(*part, one_sided, 1));
        }
        true
    }

    /// Texts or items one after the other.
    fn rows(&mut self, old: &[Term], new: &[Term], care: Guard) -> bool {
        let mut found = false;
        for (tag, gone, come) in
            capture_diff_slices(Algorithm::Myers, old, new).iter().map(|step| step.as_tag_tuple())
        {
            if tag == DiffTag::Equal {
                continue;
            }
            let (mut left, mut is_here) = (old[gone].to_vec(), false);
            for own in &new[come.clone()] {
                is_here |= match left.iter().position(|other| self.are_alike(*other, *own)) {
                    Some(at) => self.compare(left.remove(at), *own, care),
                    None => self.alone(*own, care),
                };
            }
            left.into_iter().for_each(|own| is_here |= self.alone(own, care));
            let beside = come.start.checked_sub(1).into_iter().chain([come.end]).filter_map(|at| new.get(at));
            self.near.extend(beside.filter(|_| is_here));
            found |= is_here;
        }
        found
    }

    /// Whether one is likely to be the other after the edit.
    fn are_alike(&self, old: Term, new: Term) -> bool {
        match (self.terms.node(old), self.terms.node(new)) {
            (Node::Str(_), Node::Str(_)) => true,
            (Node::Call(own, _), Node::Call(other, _)) => own == other,
            (Node::Choice(own, yes, _), Node::Choice(other, other_yes, _)) => {
                own == other
                    || yes == other_yes
                    || self.terms.atoms(own).len() == self.terms.atoms(other).len()
            }
            _ => false,
        }
    }

    /// A part that only one side has. Gives `true`.
    fn alone(&mut self, part: Term, care: Guard) -> bool {
        self.changed.push(part);
        self.goal(care, 0);
        self.branches(part, care, 1);
        true
    }

    fn branches(&mut self, part: Term, care: Guard, depth: usize) {
        let terms = self.terms;
        if depth > DEEPEST_BRANCH || care == Guard::NEVER || self.seen.insert((part, part), false).is_some() {
            return;
        }
        let mut inside = |part: Term, guard: Guard| {
            let care = terms.and(care, guard);
            self.goal(care, depth);
            self.branches(part, care, depth + 1);
        };
        match terms.node(part) {
            Node::Choice(test, yes, no) => {
                inside(yes, test);
                inside(no, terms.not(test));
            }
            Node::Call(Op::Loop(..), args) => inside(args[1], terms.truth(args[0])),
            Node::Call(
                Op::Text | Op::Indent(_) | Op::TrimStart | Op::TrimEnd | Op::Print | Op::Clean,
                args,
            ) => args.iter().for_each(|arg| self.branches(*arg, care, depth)),
            _ => {}
        }
    }
}

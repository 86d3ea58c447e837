//! What a proof takes for granted. Only what it has used is listed.

use std::collections::{BTreeMap, BTreeSet};

use super::term::{Node, Op, Term, Terms};
pub use crate::model::Assumption;

/// Each assumption, with the values, labels or files that it is about.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Assumptions(pub BTreeMap<Assumption, BTreeSet<String>>);

impl Assumptions {
    pub fn add(&mut self, assumption: Assumption, about: impl IntoIterator<Item = String>) {
        for one in about {
            self.0.entry(assumption).or_default().insert(one);
        }
    }

    pub fn absorb(&mut self, other: Self) {
        other
            .0
            .into_iter()
            .for_each(|(assumption, about)| self.0.entry(assumption).or_default().extend(about));
    }

    /// Adds what must be assumed for these terms to have one value on both sides.
    pub fn add_those_of(&mut self, terms: &Terms, all: &[Term]) {
        let (mut texts, mut maps) = (Vec::new(), Vec::new());
        terms.walk(all, &mut |term, node| {
            match node {
                Node::Call(Op::Tpl | Op::Templated, args) => texts.push(args[0]),
                Node::Given(path, _) if terms.givens.not_emptied.borrow().contains(&term) => {
                    maps.push(terms.spelled_path(path))
                }
                _ => {}
            }
            terms.facts(term).is_unknown
        });
        self.add(Assumption::Templates, values_in(terms, &texts, &|_| true));
        self.add(Assumption::NotEmptied, maps);
    }

    pub fn add_holes(&mut self, terms: &Terms, holes: &[Term]) {
        self.add(
            Assumption::Plain,
            values_in(terms, holes, &|term| !terms.is_one_line(term) && terms.written_data(term).is_none()),
        );
    }
}

/// The paths of the values whose contents the terms are made of, as far as `goes_into` lets us look.
pub fn values_in(terms: &Terms, all: &[Term], goes_into: &dyn Fn(Term) -> bool) -> BTreeSet<String> {
    let (mut paths, mut left, mut seen) = (BTreeSet::new(), all.to_vec(), foldhash::HashSet::default());
    while let Some(term) = left.pop() {
        match terms.node(term) {
            _ if !seen.insert(term) || !terms.facts(term).is_unknown || !goes_into(term) => {}
            Node::Given(path, _) => paths.extend([terms.spelled_path(path)]),
            Node::Choice(_, yes, no) => left.extend([yes, no]),
            Node::List(_, items) => left.extend(items.iter().map(|(_, item)| item)),
            Node::Map(_, under, entries) => left.extend(entries.iter().map(|entry| entry.value).chain(under)),
            Node::Call(Op::Tpl | Op::Templated | Op::After, args) => left.push(args[0]),
            Node::Call(_, args) => left.extend(args),
            _ => {}
        }
    }
    paths.remove("");
    paths
}

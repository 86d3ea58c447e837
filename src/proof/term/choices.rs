//! Terms that are one thing or another according to a guard. Each thing that a term can be is one of its *ways*.

use super::{Guard, Node, Op, Term, Terms};

/// How many alternatives a call is made for, one by one.
pub const MOST_WAYS: usize = 16;

impl<'a> Terms<'a> {
    pub fn choice(&self, test: Guard, yes: Term, no: Term) -> Term {
        match test {
            Guard::ALWAYS => return yes,
            Guard::NEVER => return no,
            _ if yes == no || self.is_exhausted() => return yes,
            _ => {}
        }
        match (self.node(yes), self.node(no)) {
            (Node::Test(yes), Node::Test(no)) => self.test(self.either(test, yes, no)),
            (Node::Choice(inner, yes, _), _) if inner == test => self.choice(test, yes, no),
            (_, Node::Choice(inner, _, no)) if inner == test => self.choice(test, yes, no),
            (Node::Choice(inner, first, second), _) if second == no => {
                self.choice(self.and(test, inner), first, no)
            }
            (_, Node::Choice(inner, first, second)) if first == yes => {
                self.choice(self.or(test, inner), yes, second)
            }
            // What is added to under a condition stays one list or text, and does not double.
            (Node::List(kind, own), Node::List(other_kind, other)) if kind == other_kind => {
                let same = own.iter().zip(other).take_while(|(own, other)| own == other).count();
                let only = |items: &'a [(Guard, Term)], test| {
                    items[same..].iter().map(move |&(guard, item)| (self.and(test, guard), item))
                };
                self.list(
                    kind,
                    own[..same].iter().copied().chain(only(own, test)).chain(only(other, self.not(test))),
                )
            }
            (Node::Call(Op::Text, parts), _) if no != Term::NO_TEXT && parts.starts_with(&self.parts(no)) => {
                let added = self.text(parts[self.parts(no).len()..].iter().copied());
                self.text([no, self.choice(test, added, Term::NO_TEXT)])
            }
            _ => self.make(Node::Choice(test, yes, no)),
        }
    }

    /// The term under the guard, and null elsewhere.
    pub fn only(&self, guard: Guard, term: Term) -> Term {
        self.choice(guard, term, Term::NIL)
    }

    /// The alternatives of a term, unless they are too many. With `in_text`, also those inside a text.
    pub fn ways(&self, term: Term, in_text: bool) -> Option<Vec<(Guard, Term)>> {
        let mut all = Vec::new();
        self.add_ways(Guard::ALWAYS, term, in_text, &mut all, &mut (8 * MOST_WAYS))?;
        Some(all)
    }

    /// The same, with the whole term as the only alternative if they are too many.
    pub fn ways_or_whole(&self, term: Term, in_text: bool) -> Vec<(Guard, Term)> {
        self.ways(term, in_text).unwrap_or_else(|| vec![(Guard::ALWAYS, term)])
    }

    fn add_ways(
        &self,
        guard: Guard,
        term: Term,
        in_text: bool,
        all: &mut Vec<(Guard, Term)>,
        left: &mut usize,
    ) -> Option<()> {
        *left = left.checked_sub(1)?;
        let is_choice = |part: &Term| in_text && matches!(self.node(*part), Node::Choice(..));
        let (parts, at) = match self.node(term) {
            _ if guard == Guard::NEVER => return Some(()),
            Node::Choice(..) => (&[term][..], 0),
            Node::Call(Op::Text, parts) if parts.iter().any(is_choice) => {
                (parts, parts.iter().position(is_choice)?)
            }
            _ => {
                match all.iter_mut().find(|(_, known)| *known == term) {
                    Some((known, _)) => *known = self.or(*known, guard),
                    None => all.push((guard, term)),
                }
                return (all.len() <= MOST_WAYS).then_some(());
            }
        };
        let Node::Choice(test, yes, no) = self.node(parts[at]) else { return None };
        let with = |arm| {
            if parts.len() == 1 { arm } else { self.text([&parts[..at], &[arm], &parts[at + 1..]].concat()) }
        };
        self.add_ways(self.and(guard, test), with(yes), in_text, all, left)?;
        self.add_ways(self.and_not(guard, test), with(no), in_text, all, left)
    }

    /// The alternatives as one term. They must leave nothing out.
    pub fn of_ways(&self, ways: impl DoubleEndedIterator<Item = (Guard, Term)>) -> Term {
        ways.rev()
            .reduce(|(_, no), (test, yes)| (test, self.choice(test, yes, no)))
            .map_or(Term::NIL, |(_, term)| term)
    }

    /// `change` of each alternative, or of the whole if there are too many.
    pub fn each_way(&self, term: Term, change: &dyn Fn(Term) -> Term) -> Term {
        fn each(terms: &Terms, term: Term, change: &dyn Fn(Term) -> Term) -> Term {
            match terms.node(term) {
                Node::Choice(test, yes, no) => {
                    terms.choice(test, each(terms, yes, change), each(terms, no, change))
                }
                _ => change(term),
            }
        }
        if self.has_few_ways(term, &mut (2 * MOST_WAYS)) { each(self, term, change) } else { change(term) }
    }

    fn has_few_ways(&self, term: Term, left: &mut usize) -> bool {
        let Node::Choice(_, yes, no) = self.node(term) else { return true };
        *left = left.saturating_sub(2);
        *left > 0 && self.has_few_ways(yes, left) && self.has_few_ways(no, left)
    }
}

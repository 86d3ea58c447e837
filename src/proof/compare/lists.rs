//! Compares lists whose items are there under conditions, in any order where that means nothing.

use super::shapes::{Piece, pieces};
use super::{Comparer, Same};
use crate::manifest::is_unordered;
use crate::proof::term::{Entry, Guard, Node, Op, Term, Terms};
use crate::template::runtime::value::MapType;

type Pieces = Vec<(Guard, Piece)>;

/// Whether the term spells out an item, by itself or in a loop.
pub fn has_item(terms: &Terms, term: Term) -> bool {
    pieces(terms, term).iter().any(|(_, piece)| match terms.node(piece.term()) {
        Node::Call(Op::Loop(..), &[_, body, ..]) if matches!(piece, Piece::Items(_)) => has_item(terms, body),
        _ => matches!(piece, Piece::Item(_)),
    })
}

/// The selector with a label for each expression that allows one value.
pub fn with_labels_for_expressions(terms: &Terms, selector: Term) -> Term {
    let (labels, mut added, mut left) = (terms.get(selector, "matchLabels"), Vec::<Entry>::new(), Vec::new());
    let Node::List(kind, items) = terms.node(terms.get(selector, "matchExpressions")) else {
        return selector;
    };
    for &(has, item) in items {
        let is_free = |key: &&str| {
            terms.has(labels, terms.str(key)) == Guard::NEVER && added.iter().all(|entry| entry.key != *key)
        };
        match (terms.as_str(terms.get(item, "key")).filter(is_free), terms.node(terms.get(item, "values"))) {
            (Some(key), Node::List(_, &[(Guard::ALWAYS, value)]))
                if terms.as_str(terms.get(item, "operator")) == Some("In") =>
            {
                added.push(Entry { key, has, value })
            }
            _ => left.push((has, item)),
        }
    }
    let entries = [
        terms.entry("matchLabels", terms.map(MapType::Any, Some(labels), added)),
        terms.entry("matchExpressions", terms.list(kind, left)),
    ];
    terms.map(MapType::Any, Some(selector), entries)
}

impl<'a> Comparer<'_, '_, 'a> {
    pub(super) fn same_items(&mut self, base: Term, head: Term, care: Guard) -> Same<'a> {
        self.same_pieces(pieces(self.terms, base), pieces(self.terms, head), care)
    }

    fn same_pieces(&mut self, mut base: Pieces, mut head: Pieces, care: Guard) -> Same<'a> {
        let terms = self.terms;
        if terms.steps() > self.last_step || terms.is_exhausted() {
            return Err(None);
        }
        for side in [&mut base, &mut head] {
            side.retain(|(guard, _)| self.axioms.is_possible(terms.and(care, *guard)));
        }
        let mut nearest = None;
        while let Some(&(guard, piece)) = base.first() {
            let mut is_partner = |at: &usize| {
                let (own, other) = head[*at];
                let can_pass = |&(earlier, before): &(Guard, Piece)| {
                    terms.and(care, terms.and(own, earlier)) == Guard::NEVER || self.may_swap(before, other)
                };
                head[..*at].iter().all(can_pass)
                    && self.same_unless(terms.and(care, terms.xor(guard, own))).is_ok()
                    && self
                        .same_piece(piece, other, terms.and(care, guard))
                        .map_err(|found| nearest = nearest.take().or(found))
                        .is_ok()
            };
            let Some(partner) = (0..head.len()).find(&mut is_partner) else { break };
            base.remove(0);
            head.remove(partner);
            nearest = None;
        }
        let is_open = |guard: &Guard| terms.and_not(care, *guard) != Guard::NEVER;
        let firsts = base.iter().take(1).chain(&head).chain(&base).map(|(guard, _)| *guard);
        match { firsts }.find(is_open) {
            _ if base.is_empty() && head.is_empty() => Ok(()),
            Some(test) if !base.is_empty() && !head.is_empty() => {
                self.same_pieces(base.clone(), head.clone(), terms.and(care, test))?;
                self.same_pieces(base, head, terms.and_not(care, test))
            }
            _ => self.same_unless(care).map_err(|_| nearest),
        }
    }

    fn same_piece(&mut self, base: Piece, head: Piece, care: Guard) -> Same<'a> {
        match (base, head) {
            (Piece::Item(base), Piece::Item(head)) => {
                // An empty item is still an item.
                let [own, other] = [base, head].map(|item| self.terms.is_nil(item));
                self.same_unless(self.terms.and(care, self.terms.xor(own, other)))?;
                self.same(base, head, care)
            }
            (Piece::Items(base), Piece::Items(head)) if base == head => Ok(()),
            (Piece::Items(base), Piece::Items(head)) => self.same_call(base, head, care),
            _ => Err(None),
        }
    }

    /// Of the tolerations that match a `NoExecute` taint, the first gives the delay.
    fn may_swap(&self, one: Piece, other: Piece) -> bool {
        let terms = self.terms;
        let field =
            |piece, key| if let Piece::Item(item) = piece { Some(terms.get(item, key)) } else { None };
        let never_evicts = |piece| {
            matches!(
                field(piece, "effect").and_then(|effect| terms.as_str(effect)),
                Some("NoSchedule" | "PreferNoSchedule")
            )
        };
        let delays = [one, other].map(|piece| field(piece, "tolerationSeconds"));
        let is_free = self.key(0) != "tolerations"
            || never_evicts(one)
            || never_evicts(other)
            || delays[0].is_some() && delays[0] == delays[1];
        !self.is_exact && is_unordered(self.key(1), self.key(0)) && is_free
    }
}

//! Freezing: puts what each object holds at present in its place, so that no later write changes the term.

use super::heap::Heap;
use crate::proof::term::{Entry, Node, Op, Term};

impl Heap<'_, '_> {
    /// The term with what its objects hold at present.
    pub fn freeze(&mut self, term: Term) -> Term {
        self.freeze_inside(term, &mut Vec::new())
    }

    fn freeze_inside(&mut self, term: Term, around: &mut Vec<Term>) -> Term {
        let terms = self.terms;
        if !terms.facts(term).has_object {
            return term;
        }
        if let Some(known) = self.frozen.get(&term) {
            return *known;
        }
        // A map may hold itself.
        if terms.is_exhausted() || around.contains(&term) {
            return terms.raw(
                Op::Unknown,
                &[terms.int(around.iter().rev().take_while(|one| **one != term).count() as i64)],
            );
        }
        around.push(term);
        let frozen = match terms.node(term) {
            Node::Choice(test, yes, no) => {
                let (yes, no) = (self.freeze_inside(yes, around), self.freeze_inside(no, around));
                terms.choice(test, yes, no)
            }
            Node::List(kind, items) => terms.list(
                kind,
                Vec::from_iter(items.iter().map(|&(guard, item)| (guard, self.freeze_inside(item, around)))),
            ),
            Node::Map(kind, under, entries) => {
                let under =
                    under.map(|under| self.each(under, &mut |heap, one| heap.freeze_under(one, around)));
                let entries = Vec::from_iter(
                    entries
                        .iter()
                        .map(|entry| Entry { value: self.freeze_inside(entry.value, around), ..*entry }),
                );
                match under {
                    Some(under) if entries.is_empty() => under,
                    _ => terms.map(kind, under, entries),
                }
            }
            Node::Object(object) => {
                let own = &self.objects[object as usize];
                let exact = if own.is_written {
                    let state = self.state(object);
                    self.freeze_inside(state, around)
                } else {
                    self.freeze_under(term, around)
                };
                self.writes_that_reach(object, true)
                    .iter()
                    .fold(exact, |value, write| terms.after(value, write.by, write.written))
            }
            _ => term,
        };
        around.pop();
        self.frozen.insert(term, frozen);
        frozen
    }

    /// What an object held at first, with what has been written further down.
    fn freeze_under(&mut self, term: Term, around: &mut Vec<Term>) -> Term {
        let terms = self.terms;
        let Node::Object(object) = terms.node(term) else { return term };
        let (first, mut entries) = (self.objects[object as usize].first, Vec::new());
        for key in self.objects[object as usize].changed.clone() {
            let child = self.child(object, key);
            let value = self.freeze_inside(child, around);
            if value != self.first_of(child) {
                entries.push(Entry { key, has: terms.has(first, terms.str(key)), value });
            }
        }
        if entries.is_empty() { first } else { terms.map(self.parts(first).0, Some(first), entries) }
    }
}

//! Gives a term a digest that no other part of the chart has a say in.
//!
//! Users store these digests in their files. They take in the names of the variants of `Op`, `Node` and `Gather`, and
//! the order of those of `Node`, so none of that may change.

use foldhash::HashMap;

use super::{Guard, Node, Part, Term, Terms, each_part};
use crate::support::Digest;

/// A prime, below which the fingerprints of guards are counted.
const PRIME: u128 = (1 << 61) - 1;

impl Terms<'_> {
    pub fn digest(&self, term: Term) -> Digest {
        Digester { terms: self, of_terms: HashMap::default(), of_guards: HashMap::default() }.term(term)
    }
}

struct Digester<'t, 'a> {
    terms: &'t Terms<'a>,
    of_terms: HashMap<Term, Digest>,
    of_guards: HashMap<Guard, u128>,
}

impl Digester<'_, '_> {
    /// The chance that the guard holds, if each atom's digest were its own. The order of atoms does not change that.
    fn guard(&mut self, guard: Guard) -> u128 {
        let Some((atom, yes, no)) = self.terms.decision(guard) else {
            return (guard == Guard::ALWAYS).into();
        };
        if let Some(known) = self.of_guards.get(&guard) {
            return *known;
        }
        let own =
            self.term(atom).as_ref().first_chunk().map_or(0, |bytes| u128::from_le_bytes(*bytes) % PRIME);
        let chance = (own * self.guard(yes) + (PRIME + 1 - own) * self.guard(no)) % PRIME;
        self.of_guards.insert(guard, chance);
        chance
    }

    fn term(&mut self, term: Term) -> Digest {
        if let Some(known) = self.of_terms.get(&term) {
            return *known;
        }
        let node = self.terms.node(term);
        let mut parts = vec![match node {
            Node::Test(_) | Node::Choice(..) | Node::List(..) => {
                format!("{:?}", std::mem::discriminant(&node))
            }
            Node::Map(_, _, entries) => {
                format!("{:?}", Vec::from_iter(entries.iter().map(|entry| entry.key)))
            }
            Node::Given(_, defaults) => {
                String::from_iter(self.terms.layers(defaults).iter().map(|layer| format!("{} ", layer.json)))
            }
            Node::Call(op, _) => format!("{op:?}"),
            plain => format!("{plain:?}"),
        }];
        each_part(node, &mut |part| {
            parts.push(match part {
                Part::Term(term) => self.term(term).to_string(),
                Part::Guard(guard) => self.guard(guard).to_string(),
            })
        });
        let digest = Digest::of(parts);
        self.of_terms.insert(term, digest);
        digest
    }
}

//! Where a term is true and where it is of a kind, as guards.

use super::{Asked, Entry, Gather, Guard, Node, Op, Term, Terms};
use crate::template::runtime::value::MapType;

impl<'a> Terms<'a> {
    /// Where `if` takes it for true.
    pub fn truth(&self, term: Term) -> Guard {
        if let Node::Test(guard) = self.node(term) {
            return guard;
        }
        self.remembered_guard(Asked::Truth, term, 0, || match self.node(term) {
            Node::Nil => Guard::NEVER,
            Node::Int(number, _) => Guard::of(number != 0),
            Node::Float(bits) => Guard::of(f64::from_bits(bits) != 0.0),
            Node::Str(text) | Node::Bytes(text) => Guard::of(!text.is_empty()),
            Node::List(_, items) => self.any(items.iter().map(|(guard, _)| *guard)),
            Node::Map(_, under, entries) => {
                // An entry that is absent hides the one below it.
                let hidden = entries.iter().filter(|entry| entry.has != Guard::ALWAYS);
                let hidden = Vec::from_iter(hidden.map(|entry| Entry {
                    has: Guard::NEVER,
                    value: Term::NIL,
                    ..*entry
                }));
                match (self.any(entries.iter().map(|entry| entry.has)), under) {
                    (own @ Guard::ALWAYS, _) | (own, None) => own,
                    (own, Some(under)) if hidden.is_empty() => self.or(own, self.truth(under)),
                    (own, Some(under)) => {
                        self.or(own, self.atom(self.map(MapType::Any, Some(self.shallow(under)), hidden)))
                    }
                }
            }
            Node::Choice(test, yes, no) => self.either(test, self.truth(yes), self.truth(no)),
            Node::Given(..) => self.atom(self.for_truth(term)),
            Node::Call(Op::Text, parts) if parts.iter().any(|part| self.as_str(*part).is_some()) => {
                Guard::ALWAYS
            }
            Node::Call(Op::Text | Op::Block | Op::Merge(true) | Op::Function("concat"), parts) => {
                self.any(parts.iter().map(|part| self.truth(*part)))
            }
            Node::Call(Op::Merge(false), &[into, from]) => self.or(
                self.truth(into),
                self.atom(self.raw(Op::Merge(false), &[Term::NO_ENTRIES, self.shallow(from)])),
            ),
            Node::Call(Op::Indent(_) | Op::Reread | Op::Function("len" | "keys"), &[inner]) => {
                self.truth(inner)
            }
            Node::Call(Op::Put | Op::Function("append" | "prepend"), _) => Guard::ALWAYS,
            Node::Call(Op::TrimEnd, &[inner]) => self.not(self.is_blank(inner)),
            Node::Call(Op::Loop(_, Gather::Text | Gather::Block), args)
                if self.truth(args[1]) == Guard::ALWAYS =>
            {
                self.truth(args[0])
            }
            Node::Call(Op::After, &[value, _, written]) if self.leaves_keys(written) => self.truth(value),
            _ if self.is_written_data(term) => Guard::ALWAYS,
            _ => self.atom(self.shallow(term)),
        })
    }

    /// The term without what cannot change its kind, its keys or its truth, such as the defaults deep inside it.
    pub fn shallow(&self, term: Term) -> Term {
        self.remembered(Asked::Shallow, term, 0, || match self.node(term) {
            Node::Given(..) => self.with_default_keys(term),
            Node::Choice(test, yes, no) => self.choice(test, self.shallow(yes), self.shallow(no)),
            Node::Map(kind, under, entries) if !matches!(kind, MapType::Struct(_) | MapType::Files) => {
                // A merge skips nulls, so that much of each value stays.
                let bare = |entry: &Entry<'a>| Entry {
                    value: self.choice(self.is_nil(entry.value), Term::NIL, Term::NO_TEXT),
                    ..*entry
                };
                self.map(kind, under.map(|under| self.shallow(under)), entries.iter().map(bare))
            }
            Node::Call(op @ (Op::Merge(_) | Op::Reread | Op::Block | Op::Stored), args) => {
                self.raw(op, &Vec::from_iter(args.iter().map(|arg| self.shallow(*arg))))
            }
            Node::Call(Op::After, &[value, _, written]) if self.leaves_keys(written) => self.shallow(value),
            Node::Call(Op::After, &[value, by, written]) => {
                self.raw(Op::After, &[self.shallow(value), by, self.shallow(written)])
            }
            _ => term,
        })
    }

    /// Whether a write goes only into the maps inside, so that this one keeps its keys.
    pub fn leaves_keys(&self, written: Term) -> bool {
        matches!(self.node(written), Node::Call(Op::Below, _))
    }

    pub fn is_nil(&self, term: Term) -> Guard {
        self.is_kind(term, "invalid")
    }

    /// `kindIs`.
    pub fn is_kind(&self, term: Term, kind: &str) -> Guard {
        let wanted = self.str(kind);
        self.remembered_guard(Asked::Kind, term, wanted.0, || match self.node(term) {
            Node::Choice(test, yes, no) => self.either(test, self.is_kind(yes, kind), self.is_kind(no, kind)),
            Node::Nil => Guard::of(kind == "invalid"),
            Node::Test(_) => Guard::of(kind == "bool"),
            Node::Map(MapType::Struct(_), ..) => Guard::of(kind == "struct"),
            Node::Map(..) | Node::Call(Op::Merge(_) | Op::Put, _) => Guard::of(kind == "map"),
            Node::List(..) | Node::Call(Op::Function("append" | "prepend" | "concat"), _) => {
                Guard::of(kind == "slice")
            }
            Node::Call(Op::Reread, &[inner])
                if matches!(kind, "invalid" | "map" | "slice" | "string" | "bool") =>
            {
                self.is_kind(inner, kind)
            }
            Node::Call(Op::Scalar, _) if kind == "map" || kind == "slice" => Guard::NEVER,
            Node::Call(Op::Block, parts) if kind == "invalid" => {
                self.all(parts.iter().map(|part| self.is_nil(*part)))
            }
            Node::Call(Op::Block, parts) => self.any(parts.iter().map(|part| self.is_kind(*part, kind))),
            Node::Call(Op::Loop(_, Gather::Block), _) if kind == "invalid" => self.not(self.truth(term)),
            _ if self.facts(term).is_text => Guard::of(kind == "string"),
            _ => self.equals(self.folded(Op::Function("kindOf"), &[self.for_kind(term)]), wanted),
        })
    }
}

//! Data that a template prints as YAML or JSON, as it is when it has been read again.

use super::{Asked, Entry, Gather, Guard, Node, Op, Term, Terms};
use crate::template::runtime::value::{ListType, MapType};

impl<'a> Terms<'a> {
    /// The same map or list with `change` of what is in it, or else `other`.
    fn throughout(
        &self,
        term: Term,
        change: &dyn Fn(Term, Term) -> Term,
        other: impl FnOnce() -> Term,
    ) -> Term {
        let whole = |part| change(part, Term::NIL);
        match self.node(term) {
            Node::Nil | Node::Test(_) | Node::Float(_) => term,
            Node::Choice(test, yes, no) => self.choice(test, whole(yes), whole(no)),
            Node::List(ListType::Any | ListType::Strings, items) => {
                self.list(ListType::Any, items.iter().map(|&(guard, item)| (guard, whole(item))))
            }
            Node::Map(
                MapType::Any | MapType::Values | MapType::Strings | MapType::Release,
                under,
                entries,
            ) => {
                let entry =
                    |entry: &Entry<'a>| Entry { value: change(entry.value, self.str(entry.key)), ..*entry };
                self.map(MapType::Any, under.map(whole), entries.iter().map(entry))
            }
            _ => other(),
        }
    }

    /// The value after it was printed as YAML or JSON and read again, which makes floats of its numbers.
    pub fn reread(&self, term: Term) -> Term {
        self.remembered(Asked::Reread, term, 0, || {
            self.throughout(term, &|part, _| self.reread(part), || match self.node(term) {
                Node::Call(
                    Op::Reread
                    | Op::Scalar
                    | Op::Parsed
                    | Op::Templated
                    | Op::Block
                    | Op::Loop(_, Gather::Block),
                    _,
                ) => term,
                _ if self.facts(term).is_text => term,
                _ => self.folded(Op::Reread, &[term]),
            })
        })
    }

    /// Data that has been read again, with the templates in its strings run. `ran` has what the chart's own give.
    pub fn templated(&self, term: Term, dot: Term, ran: Term) -> Term {
        self.remembered(Asked::Templated, term, self.tuple([dot, ran]).0, || {
            let inside = |part, key| {
                if key == Term::NIL {
                    self.templated(part, dot, ran)
                } else {
                    self.templated_entry(key, part, dot, ran)
                }
            };
            self.throughout(term, &inside, || match self.node(term) {
                Node::Str(text) if !text.contains("{{") => term,
                Node::Input(_) => term,
                _ => self.raw(Op::Templated, &[term, dot, ran]),
            })
        })
    }

    /// Under a key that is a template itself, the value keeps what that gives.
    pub(super) fn templated_entry(&self, key: Term, value: Term, dot: Term, ran: Term) -> Term {
        if self.as_str(key).is_some_and(|key| key.contains("{{")) {
            self.raw(Op::Templated, &[value, dot, ran])
        } else {
            self.templated(value, dot, self.field(ran, key))
        }
    }

    /// Maps or lists that are printed one below the other. Of two entries with one key, the later counts.
    pub fn block(&self, parts: impl IntoIterator<Item = (Guard, Term)>) -> Term {
        let (mut all, mut entries, mut items) = (Vec::new(), Vec::<Entry>::new(), Vec::new());
        let mut printed = Guard::NEVER;
        let end_run = |all: &mut Vec<Term>,
                       entries: &mut Vec<Entry<'a>>,
                       items: &mut Vec<(Guard, Term)>,
                       printed: &mut Guard| {
            let printed = std::mem::replace(printed, Guard::NEVER);
            all.extend(
                (!entries.is_empty())
                    .then(|| self.only(printed, self.map(MapType::Any, None, entries.drain(..)))),
            );
            all.extend(
                (!items.is_empty()).then(|| self.only(printed, self.list(ListType::Any, items.drain(..)))),
            );
        };
        for (guard, part) in
            parts.into_iter().filter(|&(guard, part)| guard != Guard::NEVER && part != Term::NIL)
        {
            match self.node(part) {
                Node::Map(_, None, own @ [_, ..]) if items.is_empty() => {
                    for entry in own {
                        let has = self.and(guard, entry.has);
                        self.spend(entries.len() / 16);
                        match entries.iter_mut().find(|known| known.key == entry.key) {
                            Some(known) => {
                                (known.has, known.value) =
                                    (self.or(known.has, has), self.choice(has, entry.value, known.value))
                            }
                            None => entries.push(Entry { has, ..*entry }),
                        }
                    }
                }
                Node::List(_, own @ [_, ..]) if entries.is_empty() => {
                    items.extend(own.iter().map(|&(own, item)| (self.and(guard, own), item)))
                }
                _ => {
                    end_run(&mut all, &mut entries, &mut items, &mut printed);
                    all.push(self.only(guard, part));
                    continue;
                }
            }
            printed = self.or(printed, guard);
        }
        end_run(&mut all, &mut entries, &mut items, &mut printed);
        match all[..] {
            [] => Term::NIL,
            [only] => only,
            _ => self.raw(Op::Block, &all),
        }
    }
}

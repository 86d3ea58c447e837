//! The laws that take a field out of a map that is only partly known, and that put one in.

use std::collections::BTreeSet;

use super::choices::MOST_WAYS;
use super::{Asked, Entry, Gather, Guard, Node, Op, Term, Terms};
use crate::template::runtime::value::MapType;

impl<'a> Terms<'a> {
    pub fn get(&self, map: Term, key: &str) -> Term {
        self.field(map, self.str(key))
    }

    /// The entry or the item, or null if there is none.
    pub fn field(&self, whole: Term, key: Term) -> Term {
        self.remembered(Asked::Field, whole, key.0, || {
            let inside = |part| self.field(part, key);
            match self.node(whole) {
                Node::Nil | Node::Test(_) | Node::Call(Op::Scalar, _) => Term::NIL,
                Node::Choice(test, yes, no) => self.choice(test, inside(yes), inside(no)),
                Node::Given(..)
                    if matches!(self.node(key), Node::Choice(..)) && self.ways(key, false).is_some() =>
                {
                    self.of_ways(
                        self.ways(key, false)
                            .into_iter()
                            .flatten()
                            .map(|(guard, key)| (guard, self.field(whole, key))),
                    )
                }
                Node::Given(path, defaults) => self.given_field(path, defaults, key),
                Node::Map(kind, under, entries) => {
                    let absent = if kind == MapType::Strings { Term::NO_TEXT } else { Term::NIL };
                    let own = |entry: &Entry| self.choice(entry.has, entry.value, absent);
                    self.looked_up(whole, key, entries, &own, &|| under.map_or(absent, inside), Op::Field)
                }
                Node::List(_, items) => match self.node(key) {
                    Node::Int(index, _)
                        if items
                            .iter()
                            .take(index as usize + 1)
                            .all(|(guard, _)| *guard == Guard::ALWAYS) =>
                    {
                        items.get(index as usize).map_or(Term::NIL, |(_, item)| *item)
                    }
                    _ if self.facts(key).is_text || key == Term::OTHER_KEY => Term::NIL,
                    _ => self.raw(Op::Field, &[whole, key]),
                },
                Node::Call(Op::Put, &[under, own, value]) => {
                    self.choice(self.equals(own, key), value, inside(under))
                }
                Node::Call(Op::Merge(overwrites), &[into, from]) => {
                    self.merged_entry(into, from, key, overwrites).1
                }
                Node::Call(Op::Reread, &[inner]) => self.reread(inside(inner)),
                Node::Call(Op::Templated, &[inner, dot, ran]) => {
                    self.templated_entry(key, inside(inner), dot, ran)
                }
                Node::Call(Op::Block, parts) if !matches!(self.node(key), Node::Int(..) | Node::Key(_)) => {
                    let over = |below, part: &Term| {
                        if below == Term::NIL {
                            inside(*part)
                        } else {
                            self.choice(self.has(*part, key), inside(*part), below)
                        }
                    };
                    parts.iter().fold(Term::NIL, over)
                }
                Node::Call(Op::Loop(_, Gather::Block), _) => match self.loop_for_key(whole, key) {
                    Term::NIL => Term::NIL,
                    narrowed => self.raw(Op::Field, &[narrowed, key]),
                },
                Node::Call(Op::After, &[value, by, written]) => {
                    self.after(inside(value), by, inside(written))
                }
                Node::Call(Op::Below, &[inner]) => inside(inner),
                Node::Call(Op::Each, &[inner]) => inner,
                Node::Call(Op::Anywhere, _) => whole,
                Node::Call(Op::Stored, &[inner]) => self.raw(Op::Stored, &[inside(inner)]),
                _ if self.facts(whole).is_text && !matches!(self.node(key), Node::Int(..)) => Term::NIL,
                _ => self.folded(Op::Field, &[whole, key]),
            }
        })
    }

    pub fn has(&self, map: Term, key: Term) -> Guard {
        self.remembered_guard(Asked::Has, map, key.0, || {
            let inside = |part| self.has(part, key);
            match self.node(map) {
                Node::Choice(test, yes, no) => self.either(test, inside(yes), inside(no)),
                Node::Given(path, defaults) => self.has_given(path, defaults, key),
                Node::Map(_, under, entries) => {
                    let below = || self.test(under.map_or(Guard::NEVER, inside));
                    self.truth(self.looked_up(
                        map,
                        key,
                        entries,
                        &|entry| self.test(entry.has),
                        &below,
                        Op::Has,
                    ))
                }
                Node::Call(Op::Put, &[under, own, _]) => self.or(self.equals(own, key), inside(under)),
                Node::Call(Op::Merge(overwrites), &[into, from]) => {
                    self.merged_entry(into, from, key, overwrites).0
                }
                Node::Call(Op::Reread | Op::Templated, args) => inside(args[0]),
                Node::Call(Op::Block, parts) => self.any(parts.iter().map(|part| inside(*part))),
                Node::Call(Op::Loop(_, Gather::Block), args) if !self.is_captured(map, key) => {
                    let mark = self.only(self.has(args[1], key), self.tuple([Term::NIL]));
                    self.truth(self.with_body(map, Gather::Block, mark))
                }
                Node::Call(Op::After, &[value, _, written]) if self.leaves_keys(written) => inside(value),
                Node::Call(Op::After, &[value, by, written]) => self.truth(self.after(
                    self.test(inside(value)),
                    by,
                    self.shallow(self.field(written, key)),
                )),
                Node::Nil | Node::Test(_) | Node::List(..) | Node::Call(Op::Scalar, _) => Guard::NEVER,
                _ if self.facts(map).is_text || !self.facts(map).is_unknown => Guard::NEVER,
                _ => self.atom(self.raw(Op::Has, &[map, key])),
            }
        })
    }

    fn looked_up(
        &self,
        map: Term,
        key: Term,
        entries: &[Entry],
        own: &dyn Fn(&Entry) -> Term,
        below: &dyn Fn() -> Term,
        op: Op<'a>,
    ) -> Term {
        match self.as_str(key) {
            Some(key) => entries.iter().find(|entry| entry.key == key).map_or_else(below, own),
            None if key == Term::OTHER_KEY => below(),
            None if entries.len() > 4 * MOST_WAYS => self.raw(op, &[map, key]),
            None => entries.iter().fold(below(), |rest, entry| {
                self.choice(self.equals(key, self.str(entry.key)), own(entry), rest)
            }),
        }
    }

    /// A term that reads a loop of the same level means another loop's, so it cannot go inside this one.
    pub fn is_captured(&self, looped: Term, key: Term) -> bool {
        matches!(self.node(looped), Node::Call(Op::Loop(level, _), _) if self.facts(key).loops >> level != 0)
    }

    /// The loop, with a body that gives only this key.
    fn loop_for_key(&self, looped: Term, key: Term) -> Term {
        match self.node(looped) {
            Node::Call(_, args)
                if !self.is_captured(looped, key)
                    && !matches!(self.node(key), Node::Int(..) | Node::Key(_)) =>
            {
                let entry = self.put(Term::NO_ENTRIES, key, self.field(args[1], key));
                self.with_body(looped, Gather::Block, self.only(self.has(args[1], key), entry))
            }
            _ => looped,
        }
    }

    pub fn put(&self, map: Term, key: Term, value: Term) -> Term {
        match self.as_str(key) {
            Some(key) => self.map(MapType::Any, Some(map), [self.entry(key, value)]),
            None => self.raw(Op::Put, &[map, key, value]),
        }
    }

    /// The first map after `merge` or `mergeOverwrite`.
    pub fn merged(&self, into: Term, from: Term, overwrites: bool) -> Term {
        match self.node(from) {
            Node::Nil => into,
            Node::Map(_, None, entries) => {
                let merged = |entry: &Entry<'a>| {
                    let (has, value) = self.merged_entry(into, from, self.str(entry.key), overwrites);
                    Entry { has, value, ..*entry }
                };
                if entries.is_empty() {
                    into
                } else {
                    self.map(MapType::Any, Some(into), entries.iter().map(merged))
                }
            }
            _ => self.raw(Op::Merge(overwrites), &[into, from]),
        }
    }

    fn merged_entry(&self, into: Term, from: Term, key: Term, overwrites: bool) -> (Guard, Term) {
        let (old, new) = (self.field(into, key), self.field(from, key));
        let takes = if overwrites {
            self.has(from, key)
        } else {
            self.not(self.or(self.truth(old), self.is_nil(new)))
        };
        let has = self.or(self.has(into, key), if overwrites { takes } else { self.not(self.is_nil(new)) });
        let both = self.and(self.is_kind(old, "map"), self.is_kind(new, "map"));
        let plain = if old == Term::NIL { new } else { self.choice(takes, new, old) };
        (
            has,
            if both == Guard::NEVER {
                plain
            } else {
                self.choice(both, self.merged(old, new, overwrites), plain)
            },
        )
    }

    pub fn after(&self, value: Term, by: Term, written: Term) -> Term {
        if written == Term::NIL { value } else { self.raw(Op::After, &[value, by, written]) }
    }

    /// The keys that the term or its defaults spell out. Any other is [`Term::OTHER_KEY`].
    pub fn keys(&self, map: Term) -> BTreeSet<&'a str> {
        let (mut keys, mut left, mut seen) = (BTreeSet::new(), vec![map], BTreeSet::new());
        while let Some(term) = left.pop() {
            match self.node(term) {
                _ if !seen.insert(term) => {}
                Node::Choice(_, yes, no) => left.extend([yes, no]),
                Node::Given(_, defaults) => keys.extend(self.default_keys(defaults)),
                Node::Map(_, under, entries) => {
                    keys.extend(entries.iter().map(|entry| entry.key));
                    left.extend(under);
                }
                Node::Call(Op::Merge(_) | Op::Block | Op::Below | Op::Stored, args) => left.extend(args),
                Node::Call(Op::Put, &[under, key, _]) => {
                    keys.extend(
                        self.ways(key, false).into_iter().flatten().filter_map(|(_, way)| self.as_str(way)),
                    );
                    left.push(under)
                }
                Node::Call(Op::Reread, args) => left.push(args[0]),
                Node::Call(Op::After | Op::Templated, args) => left.extend([args[0], args[2]]),
                Node::Call(Op::Loop(_, Gather::Block), args) => left.push(args[1]),
                _ => {}
            }
        }
        self.spend(seen.len());
        keys
    }
}

//! `set`, `unset` and the merges.

use std::collections::BTreeSet;
use std::rc::Rc;

use super::heap::Cell;
use super::places::Place;
use super::{Run, Runner};
use crate::proof::term::{Entry, Guard, Node, Op, Term};

/// How deep a merge is followed key by key. Only a map that holds itself goes further.
const DEEPEST_MERGE: usize = 24;
/// For how many alternatives of its source a merge is followed one by one.
const MOST_SOURCES: usize = 4;

impl<'a> Runner<'_, 'a> {
    /// Does the work for each object that the term may be, under the condition that it is.
    fn on_each(&mut self, term: Term, work: &mut dyn FnMut(&mut Self, Term) -> Run<()>) -> Run<()> {
        self.check_limits()?;
        match self.terms.node(term) {
            Node::Choice(test, yes, no) if self.terms.facts(term).has_object => self
                .branch(test, &mut |this, is_taken| {
                    this.on_each(if is_taken { yes } else { no }, work).map(|()| Term::NIL)
                })
                .map(drop),
            _ => work(self, term),
        }
    }

    fn on_each_object(&mut self, term: Term, work: &mut dyn FnMut(&mut Self, u32) -> Run<()>) -> Run<()> {
        self.on_each(term, &mut |this, one| {
            if let Node::Object(object) = this.terms.node(one) { work(this, object) } else { Ok(()) }
        })
    }

    fn cause(&self, what: &str) -> Term {
        self.terms.tuple([self.terms.str(what), self.terms.test(self.path)])
    }

    /// Without a value it is `unset`.
    pub(super) fn set(&mut self, map: Term, key: Term, value: Option<Term>) -> Run<()> {
        let (terms, key) = (self.terms, self.heap.freeze(key));
        self.on_each_object(map, &mut |this, object| {
            if let Some(key) = terms.as_str(key) {
                this.set_entry(
                    object,
                    Entry { key, has: Guard::of(value.is_some()), value: value.unwrap_or(Term::NIL) },
                );
                return Ok(());
            }
            let itself = terms.make(Node::Object(object));
            let (old, sources) = (this.heap.freeze(itself), this.heap.reach(value.unwrap_or(Term::NIL)));
            let stored = value.map(|value| this.heap.freeze(value));
            let new = stored.map_or_else(
                || terms.call(Op::Function("omit"), &[old, key]),
                |value| terms.put(old, key, value),
            );
            let aliases = [this.heap.aliases(itself, None), sources.clone()].concat();
            let route = terms.tuple([this.heap.route(itself), key]);
            this.replace_contents(object, new, aliases, route);
            let written = terms.raw(Op::Each, &[terms.raw(Op::Stored, &[stored.unwrap_or(Term::NIL)])]);
            this.heap.log_write(
                object,
                true,
                terms.tuple([this.cause("set"), key, terms.test(Guard::of(value.is_some()))]),
                written,
                &sources.into(),
            );
            Ok(())
        })
    }

    /// From now on the object holds this, and its maps may be those at `aliases`.
    pub(super) fn replace_contents(
        &mut self,
        object: u32,
        contents: Term,
        aliases: Vec<Place<'a>>,
        route: Term,
    ) {
        let aliases = self.heap.tidied(aliases);
        let (under, state) = (self.heap.object(contents, aliases, route), self.heap.state(object));
        self.heap.set(Cell::State(object), self.terms.map(self.heap.parts(state).0, Some(under), []));
    }

    pub(super) fn put_entry(&mut self, object: u32, entry: Entry<'a>) {
        let state = self.heap.state(object);
        self.heap.set(Cell::State(object), self.terms.map(self.heap.parts(state).0, Some(state), [entry]));
    }

    fn set_entry(&mut self, object: u32, entry: Entry<'a>) {
        let terms = self.terms;
        let stored = terms.raw(Op::Stored, &[self.heap.freeze(entry.value)]);
        let sources: Rc<[_]> = self.heap.reach(entry.value).into();
        self.put_entry(object, entry);
        let by = self.cause(if entry.has == Guard::NEVER { "unset" } else { "set" });
        self.heap.log_write(
            object,
            true,
            by,
            terms.put(Term::NO_ENTRIES, terms.str(entry.key), stored),
            &sources,
        );
    }

    pub(super) fn merge(&mut self, into: Term, from: Term, overwrites: bool, depth: usize) -> Run<()> {
        if depth > DEEPEST_MERGE {
            return Err("it merges a map that holds itself".into());
        }
        // Following each of many alternatives by itself would double them with each merge.
        let from = match self.terms.ways(from, false) {
            Some(ways) if ways.len() <= if self.rough.is_some() { 1 } else { MOST_SOURCES } => from,
            _ => self.heap.as_one_object(from),
        };
        self.on_each_object(into, &mut |this, into| {
            this.on_each(from, &mut |this, from| match this.terms.node(from) {
                Node::Object(from) if from == into => Ok(()),
                Node::Object(from) => this.merge_objects(into, from, overwrites, depth),
                _ => {
                    let fresh = this.heap.fresh(from);
                    if fresh == from {
                        Ok(())
                    } else {
                        this.merge(this.terms.make(Node::Object(into)), fresh, overwrites, depth + 1)
                    }
                }
            })
        })
    }

    /// The keys that either map is known to have go one by one, and the rest as one term.
    fn merge_objects(&mut self, into: u32, from: u32, overwrites: bool, depth: usize) -> Run<()> {
        let terms = self.terms;
        let [whole, source] = [into, from].map(|object| terms.make(Node::Object(object)));
        let [(_, _, own), (_, from_under, theirs)] = [into, from].map(|object| {
            let state = self.heap.state(object);
            self.heap.parts(state)
        });
        let is_open = from_under.is_some() || !self.heap.writes_that_reach(from, false).is_empty();
        for key in
            BTreeSet::from_iter(theirs.iter().chain(own.iter().filter(|_| is_open)).map(|entry| entry.key))
        {
            self.check_limits()?;
            let name = terms.str(key);
            let (old, new) = (self.heap.read(whole, name), self.heap.read(source, name));
            let both = terms.and(self.is_kind(old, "map"), self.is_kind(new, "map"));
            let takes = if overwrites {
                self.has(source, name)
            } else {
                terms.not(terms.or(self.heap.truth(old), self.is_kind(new, "invalid")))
            };
            if is_open {
                // An entry of its own keeps the key from being merged again with the rest.
                let has = self.has(whole, name);
                let kept =
                    own.iter().find(|entry| entry.key == key && terms.only(entry.has, entry.value) == old);
                self.put_entry(into, kept.copied().unwrap_or(Entry { key, has, value: old }));
            }
            self.branch(both, &mut |this, are_maps| {
                if are_maps {
                    return this.merge(old, new, overwrites, depth + 1).map(|()| Term::NIL);
                }
                this.branch(takes, &mut |this, takes| {
                    if takes {
                        this.set_entry(into, terms.entry(key, new));
                    }
                    Ok(Term::NIL)
                })
            })?;
        }
        if is_open {
            self.merge_rest(into, from, overwrites);
        }
        Ok(())
    }

    fn merge_rest(&mut self, into: u32, from: u32, overwrites: bool) {
        let terms = self.terms;
        let (state, source) = (self.heap.state(into), terms.make(Node::Object(from)));
        let (kind, under, entries) = self.heap.parts(state);
        let under = under.unwrap_or(Term::NIL);
        let old = if under == Term::NIL {
            Term::NO_ENTRIES
        } else {
            self.heap.freeze(terms.map(kind, Some(under), []))
        };
        let (new, sources) = (self.heap.freeze(source), Rc::<[_]>::from(self.heap.reach(source)));
        let by = self.cause(if overwrites { "mergeOverwrite" } else { "merge" });
        // The maps that were inside are merged where they lie, and other objects may hold them too.
        let inside = terms.raw(Op::Below, &[new]);
        for holder in self.heap.objects_in(under) {
            self.heap.log_write(holder, false, by, inside, &sources);
        }
        self.heap.log_write(into, true, by, new, &sources);
        let aliases = [self.heap.aliases_of_under(under), self.heap.aliases(source, None)].concat();
        let route = terms.tuple([self.heap.route(under), self.heap.route(source)]);
        let merged =
            self.heap.object(terms.raw(Op::Merge(overwrites), &[old, new]), self.heap.tidied(aliases), route);
        self.heap.set(Cell::State(into), terms.map(kind, Some(merged), entries.iter().copied()));
    }

    /// Notes that anything below the term may have been written to, in a way that depends on `by` alone.
    pub(super) fn scramble(&mut self, term: Term, by: Term) {
        let (sources, terms): (Rc<[_]>, _) = (self.heap.reach(term).into(), self.terms);
        let by = terms.tuple([self.cause("anything"), by]);
        sources.iter().for_each(|place| self.heap.scramble(place.clone(), by, Rc::clone(&sources)));
    }

    pub(super) fn is_kind(&mut self, term: Term, kind: &str) -> Guard {
        let terms = self.terms;
        terms.truth(self.heap.each(term, &mut |heap, one| {
            // No write changes what kind an object is.
            terms.test(terms.is_kind(heap.first_of(one), kind))
        }))
    }

    pub(super) fn has(&mut self, map: Term, key: Term) -> Guard {
        let terms = self.terms;
        terms.truth(self.heap.each(map, &mut |heap, one| {
            terms.test(match (terms.node(one), terms.as_str(key)) {
                (Node::Object(object), Some(key)) if heap.writes_that_reach(object, false).is_empty() => {
                    let state = heap.state(object);
                    heap.entry_in(state, key).has
                }
                _ => terms.has(heap.freeze(one), key),
            })
        }))
    }
}

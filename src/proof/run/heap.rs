//! The maps that templates can write to. Each is an object, found when it is first read.
//!
//! A write through an object changes that object exactly. It also goes into the log, for the other objects that may
//! be the same map: they take it in as an [`Op::After`], which need not be understood, only be the same on both sides.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::places::{Place, Step, Write};
use crate::proof::term::{Entry, Guard, Node, Op, Term, Terms};
use crate::template::runtime::value::MapType;

/// What a branch can undo.
#[derive(Clone, Copy, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub enum Cell {
    Variable(usize),
    State(u32),
}

pub(super) struct Object<'a> {
    /// What it held when it was made.
    pub first: Term,
    /// The object that it was found in by known keys alone, or itself.
    pub root: u32,
    pub parent: Option<(u32, &'a str)>,
    /// A map of objects and values, over what an object held at first. `None` until it is needed.
    state: Option<Term>,
    /// The children that a write has gone through.
    pub changed: BTreeSet<&'a str>,
    pub is_written: bool,
}

pub(super) struct Root<'a> {
    /// Where else its maps may lie.
    pub aliases: Vec<Place<'a>>,
    /// How it was come by, which tells a write to it from a write to another.
    pub route: Term,
    /// How long the log was when it was made. What it held at first has those writes in it.
    pub born: usize,
}

pub struct Heap<'t, 'a> {
    pub(super) terms: &'t Terms<'a>,
    pub(super) objects: Vec<Object<'a>>,
    pub(super) roots: HashMap<u32, Root<'a>>,
    children: HashMap<(u32, &'a str), Term>,
    /// Each with what `declared` was when it was declared, which tells whether it is older than a mark.
    variables: Vec<(Term, usize)>,
    declared: usize,
    /// What each cell held before it was changed.
    trail: Vec<(Cell, Term)>,
    pub(super) log: Vec<Write<'a>>,
    /// The positions in the log of the writes below each root.
    pub(super) writes: HashMap<u32, Vec<usize>>,
    pub(super) frozen: HashMap<Term, Term>,
    /// What has been read where a write may have reached.
    reached: HashMap<(u32, &'a str), Term>,
    /// It is the same number only while the objects that have been handed out hold the same.
    pub version: usize,
    versions: usize,
    /// The oldest root that has been written to since this was last set.
    pub oldest_written: u32,
}

/// A moment to go back to.
#[derive(Clone, Copy)]
pub struct Mark {
    trail: usize,
    pub log: usize,
    pub objects: u32,
    declared: usize,
}

impl<'t, 'a> Heap<'t, 'a> {
    pub fn new(terms: &'t Terms<'a>) -> Self {
        Self {
            terms,
            objects: Vec::new(),
            roots: HashMap::default(),
            children: HashMap::default(),
            variables: Vec::new(),
            declared: 0,
            trail: Vec::new(),
            log: Vec::new(),
            writes: HashMap::default(),
            frozen: HashMap::default(),
            reached: HashMap::default(),
            version: 0,
            versions: 0,
            oldest_written: u32::MAX,
        }
    }

    pub fn new_version(&mut self) {
        self.versions += 1;
        self.version = self.versions;
        if !self.frozen.is_empty() || !self.reached.is_empty() {
            (self.frozen, self.reached) = Default::default();
        }
    }

    pub fn variables(&self) -> usize {
        self.variables.len()
    }

    pub fn resize_variables(&mut self, count: usize, value: Term) {
        self.declared += 1;
        self.variables.resize(count, (value, self.declared));
    }

    pub fn declare(&mut self, variable: usize, value: Term) {
        self.declared += 1;
        self.variables[variable] = (value, self.declared);
    }

    pub fn get(&mut self, cell: Cell) -> Term {
        match cell {
            Cell::Variable(at) => self.variables[at].0,
            Cell::State(object) => self.state(object),
        }
    }

    pub fn set(&mut self, cell: Cell, value: Term) {
        let old = self.get(cell);
        if old != value {
            self.trail.push((cell, old));
            self.put(cell, value);
        }
    }

    fn put(&mut self, cell: Cell, value: Term) {
        match cell {
            Cell::Variable(at) => self.variables[at].0 = value,
            Cell::State(mut object) => {
                self.new_version();
                let own = &mut self.objects[object as usize];
                (own.state, own.is_written) = (Some(value), true);
                self.oldest_written = self.oldest_written.min(own.root);
                while let Some((parent, key)) = self.objects[object as usize].parent {
                    self.objects[parent as usize].changed.insert(key);
                    object = parent;
                }
            }
        }
    }

    pub fn mark(&self) -> Mark {
        Mark {
            trail: self.trail.len(),
            log: self.log.len(),
            objects: self.objects.len() as u32,
            declared: self.declared,
        }
    }

    /// Takes back what has been done since to the cells that were there then, and gives what they had become.
    pub fn undo(&mut self, mark: Mark) -> Vec<(Cell, Term)> {
        let mut changes: Vec<(Cell, Term, Term)> = Vec::new();
        let mut seen = BTreeSet::new();
        for (cell, old) in self.trail.split_off(mark.trail) {
            let was_there = match cell {
                Cell::Variable(at) => {
                    self.variables.get(at).is_some_and(|(_, declared)| *declared <= mark.declared)
                }
                Cell::State(object) => self.objects[object as usize].root < mark.objects,
            };
            if was_there && seen.insert(cell) {
                changes.push((cell, old, self.get(cell)));
            }
        }
        changes.retain(|(_, old, new)| old != new);
        changes.iter().for_each(|&(cell, old, _)| self.put(cell, old));
        changes.into_iter().map(|(cell, _, new)| (cell, new)).collect()
    }

    /// Makes the changes of the two halves of a branch.
    pub fn join(&mut self, test: Guard, halves: [Vec<(Cell, Term)>; 2]) {
        let cells = indexmap::IndexSet::<Cell>::from_iter(halves.iter().flatten().map(|(cell, _)| *cell));
        for cell in cells {
            let old = self.get(cell);
            let [yes, no] = halves
                .each_ref()
                .map(|half| half.iter().find(|(own, _)| *own == cell).map_or(old, |(_, new)| *new));
            let joined = match cell {
                Cell::Variable(_) => self.terms.choice(test, yes, no),
                Cell::State(_) => self.joined_state(test, yes, no),
            };
            self.set(cell, joined);
        }
    }

    fn joined_state(&mut self, test: Guard, yes: Term, no: Term) -> Term {
        let terms = self.terms;
        let [(kind, yes_under, yes_entries), (_, no_under, no_entries)] =
            [yes, no].map(|state| self.parts(state));
        let mut entries = Vec::new();
        for key in BTreeSet::from_iter(yes_entries.iter().chain(no_entries).map(|entry| entry.key)) {
            let (yes, no) = (self.entry_in(yes, key), self.entry_in(no, key));
            let value = match (yes.has, no.has) {
                (Guard::NEVER, _) => no.value,
                (_, Guard::NEVER) => yes.value,
                _ => terms.choice(test, yes.value, no.value),
            };
            entries.push(Entry { key, has: terms.either(test, yes.has, no.has), value });
        }
        let under = terms.choice(test, yes_under.unwrap_or(Term::NIL), no_under.unwrap_or(Term::NIL));
        terms.map(kind, Some(under), entries)
    }

    pub fn parts(&self, state: Term) -> (MapType, Option<Term>, &'a [Entry<'a>]) {
        if let Node::Map(kind, under, entries) = self.terms.node(state) {
            (kind, under, entries)
        } else {
            (MapType::Any, None, &[])
        }
    }

    fn add(&mut self, first: Term, parent: Option<(u32, &'a str)>) -> Term {
        let number = self.objects.len() as u32;
        let root = parent.map_or(number, |(parent, _)| self.objects[parent as usize].root);
        self.objects.push(Object {
            first,
            root,
            parent,
            state: None,
            changed: BTreeSet::new(),
            is_written: false,
        });
        self.terms.spend(4);
        self.terms.make(Node::Object(number))
    }

    fn may_hold_maps(&self, term: Term) -> bool {
        match self.terms.node(term) {
            Node::Nil | Node::Int(..) | Node::Float(_) | Node::Bytes(_) | Node::Test(_) | Node::Input(_) => {
                false
            }
            Node::Map(MapType::Files | MapType::Struct(_) | MapType::Strings, ..)
            | Node::Call(Op::Scalar, _) => false,
            Node::List(_, items) => items.iter().any(|(_, item)| self.may_hold_maps(*item)),
            _ => !self.terms.facts(term).is_text && !self.terms.is_whole_number(term),
        }
    }

    /// An object for a value that has none, if it needs one.
    pub fn object(&mut self, first: Term, aliases: Vec<Place<'a>>, route: Term) -> Term {
        if !self.may_hold_maps(first) {
            return first;
        }
        self.roots.insert(self.objects.len() as u32, Root { aliases, route, born: self.log.len() });
        self.add(first, None)
    }

    /// An object that shares no map with another.
    pub fn fresh(&mut self, first: Term) -> Term {
        self.object(first, Vec::new(), Term::NIL)
    }

    /// One object that stands for whatever the term may be.
    pub fn as_one_object(&mut self, term: Term) -> Term {
        let (first, aliases, route) = (self.freeze(term), self.aliases(term, None), self.route(term));
        self.object(first, aliases, route)
    }

    /// A new map. What it holds may be objects.
    pub fn dict(&mut self, state: Term) -> Term {
        let dict = self.fresh(Term::NO_ENTRIES);
        let own = self.objects.last_mut().expect("a map is an object");
        (own.state, own.is_written) = (Some(state), true);
        dict
    }

    /// What the object held at first under a key.
    pub(super) fn child(&mut self, object: u32, key: &'a str) -> Term {
        if let Some(known) = self.children.get(&(object, key)) {
            return *known;
        }
        let first = self.objects[object as usize].first;
        let first = match self.parts(first).2.iter().find(|entry| entry.key == key) {
            Some(entry) => entry.value,
            None => self.terms.get(first, key),
        };
        let child = if self.may_hold_maps(first) { self.add(first, Some((object, key))) } else { first };
        self.children.insert((object, key), child);
        child
    }

    pub fn state(&mut self, object: u32) -> Term {
        if let Some(state) = self.objects[object as usize].state {
            return state;
        }
        let (first, itself) = (self.objects[object as usize].first, self.terms.make(Node::Object(object)));
        let state = match self.terms.node(first) {
            Node::Map(kind, under, entries) => {
                let entries = Vec::from_iter(
                    entries.iter().map(|entry| Entry { value: self.child(object, entry.key), ..*entry }),
                );
                self.terms.map(kind, under.map(|_| itself), entries)
            }
            _ => self.terms.map(MapType::Any, Some(itself), []),
        };
        *self.objects[object as usize].state.insert(state)
    }

    /// `change` of each object or value among the alternatives.
    pub fn each(&mut self, term: Term, change: &mut dyn FnMut(&mut Self, Term) -> Term) -> Term {
        match self.terms.node(term) {
            Node::Choice(test, yes, no)
                if self.terms.facts(term).has_object && !self.terms.is_exhausted() =>
            {
                let (yes, no) = (self.each(yes, change), self.each(no, change));
                self.terms.choice(test, yes, no)
            }
            _ => change(self, term),
        }
    }

    pub fn entry_in(&mut self, state: Term, key: &'a str) -> Entry<'a> {
        let (terms, (_, under, entries)) = (self.terms, self.parts(state));
        if let Some(entry) = entries.iter().find(|entry| entry.key == key) {
            return *entry;
        }
        let under = under.unwrap_or(Term::NIL);
        let has =
            self.each(under, &mut |heap, one| terms.test(terms.has(heap.first_of(one), terms.str(key))));
        Entry { key, has: terms.truth(has), value: self.below(under, key) }
    }

    pub fn first_of(&self, term: Term) -> Term {
        if let Node::Object(object) = self.terms.node(term) {
            self.objects[object as usize].first
        } else {
            term
        }
    }

    fn below(&mut self, under: Term, key: &'a str) -> Term {
        self.each(under, &mut |heap, one| {
            if let Node::Object(object) = heap.terms.node(one) { heap.child(object, key) } else { Term::NIL }
        })
    }

    /// `.key`, or `index`.
    pub fn read(&mut self, whole: Term, key: Term) -> Term {
        let terms = self.terms;
        if terms.facts(whole).has_object
            && let Some(ways) = terms
                .ways(key, true)
                .filter(|ways| ways.len() > 1 && ways.iter().all(|(_, way)| terms.as_str(*way).is_some()))
        {
            return terms.of_ways(
                Vec::from_iter(ways.into_iter().map(|(guard, key)| (guard, self.read(whole, key))))
                    .into_iter(),
            );
        }
        self.each(whole, &mut |heap, one| match (terms.node(one), terms.as_str(key)) {
            (Node::Object(object), Some(name)) => heap.read_key(object, name),
            (Node::List(_, items), _)
                if matches!(terms.node(key), Node::Int(..))
                    && items.iter().all(|(guard, _)| *guard == Guard::ALWAYS) =>
            {
                terms.field(one, key)
            }
            _ if terms.facts(one).has_object => {
                let first = terms.field(heap.freeze(one), key);
                heap.part(one, key, Step::Any, first)
            }
            // What is only known as a term is from something that nothing writes to, such as `.Chart`.
            _ => terms.field(one, key),
        })
    }

    fn read_key(&mut self, object: u32, key: &'a str) -> Term {
        if let Some(known) = self.reached.get(&(object, key)) {
            return *known;
        }
        let (terms, state) = (self.terms, self.state(object));
        let (_, under, entries) = self.parts(state);
        let exact = match entries.iter().find(|entry| entry.key == key) {
            Some(entry) => terms.only(entry.has, entry.value),
            None => self.below(under.unwrap_or(Term::NIL), key),
        };
        let mut writes = self.writes_that_reach(object, false);
        writes
            .retain(|write| !terms.leaves_keys(write.written) && terms.get(write.written, key) != Term::NIL);
        if writes.is_empty() {
            return exact;
        }
        let (mut first, mut aliases) = (self.freeze(exact), self.aliases(exact, None));
        let mut seen = BTreeSet::new();
        for write in &writes {
            first = terms.after(first, write.by, terms.get(write.written, key));
            if seen.insert(write.sources.as_ptr()) {
                aliases.extend(write.sources.iter().cloned());
            }
        }
        let route = terms.tuple([self.route(terms.make(Node::Object(object))), terms.str(key)]);
        let value = self.object(first, self.tidied(aliases), route);
        *self.reached.entry((object, key)).or_insert(value)
    }

    /// An object for an item, or for an entry whose key is not known.
    pub fn part(&mut self, whole: Term, key: Term, step: Step<'a>, first: Term) -> Term {
        if !self.may_hold_maps(first) {
            return first;
        }
        let aliases = self.aliases(whole, Some(step));
        let route = self.terms.tuple([self.route(whole), key]);
        self.object(first, aliases, route)
    }

    pub fn truth(&mut self, term: Term) -> Guard {
        let terms = self.terms;
        terms.truth(self.each(term, &mut |heap, one| {
            let is_full = match terms.node(one) {
                Node::List(..) => return terms.test(terms.truth(one)),
                // Going through all that a dot holds would be slow.
                Node::Object(object)
                    if heap.objects[object as usize].is_written
                        && heap.writes_that_reach(object, false).is_empty() =>
                {
                    let state = heap.state(object);
                    heap.parts(state).2.iter().any(|entry| entry.has == Guard::ALWAYS)
                }
                _ => false,
            };
            terms.test(if is_full { Guard::ALWAYS } else { terms.truth(heap.freeze(one)) })
        }))
    }
}

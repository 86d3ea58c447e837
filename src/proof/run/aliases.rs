//! Finds where the map of an object may lie, and so which writes through other objects may reach it.

use std::rc::Rc;

use foldhash::HashSet;

use super::heap::Heap;
use super::places::{Place, Step, Write};
use crate::proof::term::{Node, Op, Term};
use crate::template::runtime::value::MapType;

/// Past this many, an object is taken to be anywhere below each of their roots.
const MOST_PLACES: usize = 24;
/// A place that stands for all below it is cut to this many steps, so that more objects share it.
const DEEPEST_STEP: usize = 3;

impl<'a> Heap<'_, 'a> {
    /// The object's own place comes first.
    pub(super) fn places(&self, object: u32) -> Vec<Place<'a>> {
        let (root, mut steps, mut at) = (self.objects[object as usize].root, Vec::new(), object);
        while let Some((parent, key)) = self.objects[at as usize].parent {
            steps.insert(0, Step::Key(key));
            at = parent;
        }
        let own = Place { root, steps: steps.clone(), is_deep: false };
        // Of the globals that helm hands to a subchart, it copies no list and only two levels of maps.
        let global = steps
            .iter()
            .position(|step| *step == Step::Key("global"))
            .filter(|at| *at > 0 && at + 1 < steps.len());
        let global = global.map(|at| Place { root, steps: steps[at..].to_vec(), is_deep: false });
        let aliases = self.roots[&root].aliases.iter().map(|alias| alias.clone().join(steps.iter().copied()));
        [own].into_iter().chain(global).chain(aliases).collect()
    }

    pub fn is_part_of_another(&self, object: u32) -> bool {
        self.places(object).iter().any(|place| !place.steps.is_empty())
    }

    pub fn objects_in(&self, term: Term) -> Vec<u32> {
        let mut found = Vec::new();
        self.terms.walk(&[term], &mut |term, node| {
            found.extend(if let Node::Object(object) = node { Some(object) } else { None });
            self.terms.facts(term).has_object
        });
        found
    }

    /// Every map that can be reached from the term.
    pub fn reach(&mut self, term: Term) -> Vec<Place<'a>> {
        let (mut left, mut seen, mut places) = (self.objects_in(term), Vec::new(), Vec::new());
        while let Some(object) = left.pop() {
            if !seen.contains(&object) {
                seen.push(object);
                places.extend(self.places(object).into_iter().map(|place| Place { is_deep: true, ..place }));
                places.extend(self.stored_below(object));
                if self.objects[object as usize].parent.is_none() {
                    let state = self.state(object);
                    left.extend(self.objects_in(state));
                }
            }
        }
        self.tidied(places)
    }

    fn stored_below(&self, object: u32) -> Vec<Place<'a>> {
        let (mut seen, mut found) = (HashSet::default(), HashSet::default());
        for place in self.places(object) {
            let writes = self.writes.get(&place.root).map_or(&[][..], Vec::as_slice);
            self.terms.spend(writes.len() / 16);
            for write in writes.iter().map(|at| &self.log[*at]).filter(|write| !write.sources.is_empty()) {
                if write.place.overlaps(&place) && seen.insert(write.sources.as_ptr()) {
                    found.extend(write.sources.iter());
                }
            }
        }
        found.into_iter().cloned().collect()
    }

    /// Where the term may lie, or with a step what is inside it.
    pub fn aliases(&mut self, term: Term, step: Option<Step<'a>>) -> Vec<Place<'a>> {
        let (terms, mut places) = (self.terms, Vec::new());
        self.each(term, &mut |heap, one| {
            match terms.node(one) {
                Node::Object(object) => {
                    places.extend(heap.places(object).into_iter().map(|place| place.join(step)));
                    places.extend(heap.stored_below(object));
                    if heap.objects[object as usize].first == Term::NO_ENTRIES {
                        let state = heap.state(object);
                        places.extend(
                            heap.reach(terms.tuple(heap.parts(state).2.iter().map(|entry| entry.value))),
                        );
                        let under = heap.parts(state).1.unwrap_or(Term::NIL);
                        places.extend(
                            heap.objects_in(under)
                                .into_iter()
                                .flat_map(|under| heap.places(under))
                                .map(|place| place.join(step)),
                        );
                    }
                }
                _ => places.extend(heap.reach(one)),
            }
            one
        });
        self.tidied(places)
    }

    /// Where the entries of what objects held at first may lie.
    pub fn aliases_of_under(&self, under: Term) -> Vec<Place<'a>> {
        let of_object = |object| self.places(object).into_iter().chain(self.stored_below(object));
        self.tidied(self.objects_in(under).into_iter().flat_map(of_object).collect())
    }

    pub fn tidied(&self, mut places: Vec<Place<'a>>) -> Vec<Place<'a>> {
        self.terms.spend(places.len());
        if places.len() < 2 {
            return places;
        }
        places.iter_mut().filter(|place| place.is_deep).for_each(|place| place.steps.truncate(DEEPEST_STEP));
        places = HashSet::from_iter(places).into_iter().collect();
        places.sort_by(|one, other| {
            (one.root, &one.steps, other.is_deep).cmp(&(other.root, &other.steps, one.is_deep))
        });
        places.dedup_by(|later, first| {
            first.is_deep && first.root == later.root && later.steps.starts_with(&first.steps)
        });
        if places.len() > MOST_PLACES {
            // Two levels still tell one component's values from another's.
            places.iter_mut().for_each(|place| {
                (place.is_deep, place.steps) = (true, place.steps[..place.steps.len().min(2)].to_vec())
            });
            places.dedup();
        }
        places
    }

    /// How the object was come by.
    pub fn route(&mut self, term: Term) -> Term {
        let terms = self.terms;
        self.each(term, &mut |heap, one| match terms.node(one) {
            Node::Object(mut object) => {
                let mut keys = Vec::new();
                while let Some((parent, key)) = heap.objects[object as usize].parent {
                    keys.push(terms.str(key));
                    object = parent;
                }
                terms.tuple(keys.into_iter().chain([heap.roots[&object].route]))
            }
            Node::List(kind, items) => {
                terms.list(kind, Vec::from_iter(items.iter().map(|&(guard, item)| (guard, heap.route(item)))))
            }
            _ => Term::NIL,
        })
    }

    /// Logs a write through an object. If it `is_exact`, the object's state has it.
    pub fn log_write(
        &mut self,
        writer: u32,
        is_exact: bool,
        by: Term,
        written: Term,
        sources: &Rc<[Place<'a>]>,
    ) {
        let by = self.terms.tuple([by, self.route(self.terms.make(Node::Object(writer)))]);
        for (at, place) in self.places(writer).into_iter().enumerate() {
            self.push(Write {
                place,
                writer,
                is_own: at == 0,
                was_exact: is_exact,
                by,
                written,
                sources: Rc::clone(sources),
            });
        }
    }

    pub fn anything(&self) -> Term {
        self.terms.raw(Op::Anywhere, &[self.terms.raw(Op::Stored, &[Term::NIL])])
    }

    /// Notes that anything may have been written at or below the place.
    pub fn scramble(&mut self, place: Place<'a>, by: Term, sources: Rc<[Place<'a>]>) {
        let (writer, written) = (place.root, self.anything());
        self.push(Write { place, writer, is_own: false, was_exact: false, by, written, sources });
    }

    pub fn is_scrambled(&self, place: &Place<'a>) -> bool {
        let covers = |write: &Write| {
            write.place.is_deep
                && place.steps.starts_with(&write.place.steps)
                && write.written == self.anything()
        };
        self.writes.get(&place.root).is_some_and(|all| all.iter().any(|at| covers(&self.log[*at])))
    }

    pub fn push(&mut self, write: Write<'a>) {
        self.new_version();
        self.oldest_written = self.oldest_written.min(write.place.root);
        self.writes.entry(write.place.root).or_default().push(self.log.len());
        self.log.push(write);
    }

    pub fn take_writes(&mut self, from: usize) -> Vec<Write<'a>> {
        let taken = self.log.split_off(from);
        for write in &taken {
            self.writes.entry(write.place.root).or_default().pop();
        }
        if !taken.is_empty() {
            self.new_version();
            // What was made since must still see the writes that come next.
            self.roots.values_mut().for_each(|root| root.born = root.born.min(from));
            self.terms.spend(self.roots.len() / 16);
        }
        taken
    }

    /// The writes that the object's state may lack, each laid out as at the object. Those that only reach
    /// what is inside it come with `and_below`.
    pub(super) fn writes_that_reach(&self, object: u32, and_below: bool) -> Vec<Write<'a>> {
        let root = self.objects[object as usize].root;
        let own = &self.roots[&root];
        let is_recent = |root: &u32| {
            self.writes.get(root).and_then(|all| all.last()).is_some_and(|last| *last >= own.born)
        };
        if !is_recent(&root) && !own.aliases.iter().any(|alias| is_recent(&alias.root)) {
            return Vec::new();
        }
        let mut found = Vec::new();
        for (number, place) in self.places(object).iter().enumerate() {
            let positions = self.writes.get(&place.root).map_or(&[][..], Vec::as_slice);
            self.terms.spend(positions.len() / 8);
            for &at in positions.iter().filter(|at| **at >= own.born) {
                let write = &self.log[at];
                // An object knows of the exact writes to its own tree, also where that tree stands for another.
                let is_alias_of_tree =
                    self.objects[write.writer as usize].root == root && place.root != root && !place.is_deep;
                let is_known = write.was_exact
                    && (write.writer == object || is_alias_of_tree || write.is_own && number == 0);
                if is_known
                    || !write.place.overlaps(place)
                    || !and_below && !place.is_deep && write.place.steps.len() > place.steps.len()
                {
                    continue;
                }
                found.push((at, Write { written: self.as_seen_from(place, write), ..write.clone() }));
            }
        }
        found.sort_by_key(|(at, _)| *at);
        found.dedup_by_key(|(_, write)| (write.by, write.written));
        found.into_iter().map(|(_, write)| write).filter(|write| write.written != Term::NIL).collect()
    }

    fn as_seen_from(&self, place: &Place<'a>, write: &Write<'a>) -> Term {
        let terms = self.terms;
        let common = place.steps.len().min(write.place.steps.len());
        let anywhere =
            |written| if written == Term::NIL { written } else { terms.raw(Op::Anywhere, &[written]) };
        let mut written = if write.place.is_deep { anywhere(write.written) } else { write.written };
        for step in &place.steps[common..] {
            written = if let Step::Key(key) = step { terms.get(written, key) } else { anywhere(written) };
        }
        for step in write.place.steps[common..].iter().rev() {
            let around = match *step {
                Step::Key(key) => terms.map(MapType::Any, None, [terms.entry(key, written)]),
                _ => terms.raw(Op::Each, &[written]),
            };
            written = terms.raw(Op::Below, &[around]);
        }
        if place.is_deep { anywhere(written) } else { written }
    }
}

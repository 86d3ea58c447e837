//! `range`. Over what is known it is unrolled. Over anything else its body runs for one item that stands for all,
//! and what a turn leaves to the next becomes a fold.

use foldhash::HashMap;

use super::heap::{Cell, Mark};
use super::places::{Place, Step, Write};
use super::{Frame, Run, Runner};
use crate::proof::term::{Entry, Gather, Guard, Node, Op, Term};
use crate::template::runtime::value::MapType;
use crate::template::syntax::{Pipeline, Statement};

const LONGEST_UNROLLED: usize = 1_000;
const DEEPEST_LOOP: u8 = 12;
/// How often a body is run to find all that it carries.
const MOST_PASSES: usize = 5;

/// Something that a turn changes, and that was there before the loop.
#[derive(Clone, PartialEq)]
enum Slot<'a> {
    Variable(usize),
    Value(u32, &'a str),
    Has(u32, &'a str),
    /// A map whose keys are not known.
    Whole(u32),
    /// A write without its `by`. It has its `written` if that is the same in each turn.
    Write(Write<'a>),
}

struct Carried<'a> {
    slot: Slot<'a>,
    /// Where the maps that it may hold lie.
    aliases: Vec<Place<'a>>,
}

#[derive(Clone, Copy)]
struct Turn<'a> {
    /// Its variables, which it declares or assigns to.
    pipeline: &'a Pipeline,
    body: &'a [Statement],
    frame: Frame,
    flow: usize,
    /// Whether the items are the keys of the map that the loop goes over.
    takes_keys: bool,
}

impl<'a> Runner<'_, 'a> {
    pub(super) fn range(
        &mut self,
        over: Term,
        pipeline: &'a Pipeline,
        body: &'a [Statement],
        frame: Frame,
    ) -> Run<Term> {
        let flow = self.heap.variables();
        self.heap.resize_variables(flow + 2, self.terms.test(Guard::NEVER));
        let frame = Frame { flow: Some(flow), ..frame };
        let text = self.range_over(over, Turn { pipeline, body, frame, flow, takes_keys: false });
        self.heap.resize_variables(flow, Term::NIL);
        text
    }

    fn range_over(&mut self, over: Term, turn: Turn<'a>) -> Run<Term> {
        let terms = self.terms;
        let is_known = |this: &Self, term| {
            matches!(
                terms.node(this.heap.first_of(term)),
                Node::Nil | Node::Str("") | Node::List(..) | Node::Map(_, None, _)
            )
        };
        if let Node::Choice(test, yes, no) = terms.node(over)
            && terms.ways(over, false).is_some_and(|ways| {
                ways.len() <= 4 && ways.iter().filter(|(_, way)| !is_known(self, *way)).count() <= 1
            })
        {
            return self
                .branch(test, &mut |this, is_first| this.range_over(if is_first { yes } else { no }, turn));
        }
        // `range` goes through a map in the order of its keys too.
        if let Node::Call(Op::Function("sortAlpha"), &[keys]) = terms.node(self.heap.first_of(over))
            && let Node::Call(Op::Function("keys"), &[map]) = terms.node(keys)
            && turn.pipeline.targets.len() <= 1
        {
            return self.fold(map, Turn { takes_keys: true, ..turn });
        }
        let Some(entries) = self
            .known_turns(over, turn.pipeline.targets.len() > 1)
            .filter(|entries| entries.len() <= LONGEST_UNROLLED)
        else {
            return self.fold(over, turn);
        };
        let mut parts = Vec::new();
        for (guard, key, item) in entries {
            parts.push(self.branch(guard, &mut |this, is_there| {
                if is_there { this.turn(turn, key, item) } else { Ok(Term::NO_TEXT) }
            })?);
        }
        Ok(terms.text(parts))
    }

    fn known_turns(&mut self, over: Term, reads_key: bool) -> Option<Vec<(Guard, Term, Term)>> {
        let terms = self.terms;
        if let Some(entries) = self.known_entries(over) {
            return Some(
                entries
                    .iter()
                    .map(|entry| (entry.has, terms.make(Node::Str(entry.key)), entry.value))
                    .collect(),
            );
        }
        let items = match terms.node(self.heap.first_of(over)) {
            Node::Nil | Node::Str("") => Vec::new(),
            Node::Int(count @ ..=1_000, kind) => {
                (0..count).map(|index| (Guard::ALWAYS, terms.make(Node::Int(index, kind)))).collect()
            }
            _ => self.known_items(over)?,
        };
        // An item's index depends on which of those before it are there.
        let mut index = terms.int(0);
        let turn = |(guard, item)| {
            let own = index;
            if reads_key {
                let next = terms.call(Op::Function("int"), &[terms.call(Op::Function("add1"), &[index])]);
                index = terms.choice(guard, next, index);
            }
            (guard, own, item)
        };
        Some(items.into_iter().map(turn).collect())
    }

    fn turn(
        &mut self,
        Turn { pipeline, body, frame, flow, .. }: Turn<'a>,
        key: Term,
        item: Term,
    ) -> Run<Term> {
        let terms = self.terms;
        let is_over = terms.truth(self.heap.get(Cell::Variable(flow + 1)));
        self.branch(is_over, &mut |this, is_over| {
            if is_over {
                return Ok(Term::NO_TEXT);
            }
            for (slot, value) in pipeline.targets.iter().rev().zip([item, key]) {
                this.bind(pipeline, frame.base + slot, value);
            }
            this.heap.declare(flow, terms.test(Guard::NEVER));
            this.statements(body, frame, item)
        })
    }

    fn fold(&mut self, over: Term, turn: Turn<'a>) -> Run<Term> {
        let (terms, level) = (self.terms, self.level);
        if level >= DEEPEST_LOOP {
            return Err(format!("it has more than {DEEPEST_LOOP} loops inside each other"));
        }
        let (whole, key) = (self.heap.freeze(over), terms.make(Node::Key(level)));
        let mut carried: Vec<Carried> = Vec::new();
        for _ in 0..MOST_PASSES {
            let starts = Vec::from_iter(carried.iter().map(|one| self.held_by(&one.slot)));
            let (mark, refused, draws) = (self.heap.mark(), self.refusals.len(), self.draws.clone());
            let item = if turn.takes_keys {
                key
            } else {
                self.heap.part(over, key, Step::Item(level), terms.field(whole, key))
            };
            // What decides the writes is carried as one, in the place of the first.
            let is_write = Vec::from_iter(carried.iter().map(|one| matches!(one.slot, Slot::Write(_))));
            let first_write = is_write.iter().position(|is_write| *is_write).unwrap_or_default();
            let own = |at: usize| {
                terms.make(Node::Carried(level, if is_write[at] { first_write } else { at } as u32))
            };
            carried
                .iter()
                .enumerate()
                .for_each(|(at, one)| self.give(one, own(at), Step::EarlierItem(level)));
            let given = self.heap.mark();
            (self.level, self.undecided) = (level + 1, self.undecided + 1);
            let text = self.turn(turn, key, item)?;
            (self.level, self.undecided) = (level, self.undecided - 1);
            self.refusals.truncate(refused);

            let mut nexts = Vec::from_iter(carried.iter().map(|one| self.held_by(&one.slot)));
            let (mut is_settled, mut causes) = (true, Vec::new());
            for (slot, next, aliases) in self.changed_slots(mark, given) {
                let Some(at) = carried.iter().position(|one| one.slot == slot) else {
                    carried.push(Carried { slot, aliases });
                    nexts.push(Term::NIL);
                    is_settled = false;
                    continue;
                };
                causes.extend(matches!(slot, Slot::Write(_)).then_some(next));
                let all = self.heap.tidied([&carried[at].aliases[..], &aliases].concat());
                is_settled &= std::mem::replace(&mut carried[at].aliases, all) == carried[at].aliases;
            }
            self.heap.undo(mark);
            self.heap.take_writes(mark.log);
            if !is_settled {
                self.draws = draws;
                continue;
            }
            if is_write.contains(&true) {
                nexts[first_write] = terms.tuple(causes.into_iter().chain([own(first_write)]));
            }
            let distinct = (0..carried.len()).filter(|at| !is_write[*at] || *at == first_write);
            let steps = Vec::from_iter(distinct.clone().flat_map(|at| [own(at), starts[at], nexts[at]]));
            let looped = |gather, body| terms.looped(level, gather, terms.shallow(whole), body, &steps);
            let ends = HashMap::from_iter(distinct.map(|at| (own(at), looped(Gather::End, own(at)))));
            carried.iter().enumerate().for_each(|(at, one)| self.give(one, ends[&own(at)], Step::Any));
            return Ok(looped(Gather::Text, text));
        }
        Err("what its loop changes does not settle".into())
    }

    fn held_by(&mut self, slot: &Slot<'a>) -> Term {
        let value = self.value_of(slot);
        self.heap.freeze(value)
    }

    fn value_of(&mut self, slot: &Slot<'a>) -> Term {
        let mut entry = |object, key| {
            let state = self.heap.state(object);
            self.heap.entry_in(state, key)
        };
        match *slot {
            Slot::Value(object, key) => entry(object, key).value,
            Slot::Has(object, key) => self.terms.test(entry(object, key).has),
            Slot::Variable(at) => self.heap.get(Cell::Variable(at)),
            Slot::Whole(object) => self.terms.make(Node::Object(object)),
            Slot::Write(_) => Term::NIL,
        }
    }

    /// Makes a slot hold the value. `item` takes the place of this loop's item in what it has noted.
    fn give(&mut self, Carried { slot, aliases }: &Carried<'a>, value: Term, item: Step<'a>) {
        let (terms, level) = (self.terms, self.level);
        let moved = |place: &Place<'a>| {
            let steps = place.steps.iter().map(|step| if *step == Step::Item(level) { item } else { *step });
            Place { steps: steps.collect(), ..*place }
        };
        let held = self.value_of(slot);
        let aliases = [self.heap.reach(held), aliases.iter().map(moved).collect()].concat();
        let aliases = self.heap.tidied(aliases);
        match *slot {
            Slot::Variable(at) => {
                let value = self.heap.object(value, aliases, value);
                self.heap.set(Cell::Variable(at), value);
            }
            Slot::Value(object, key) | Slot::Has(object, key) => {
                let state = self.heap.state(object);
                let entry = match (slot, self.heap.entry_in(state, key)) {
                    (Slot::Has(..), entry) => Entry { has: terms.truth(value), ..entry },
                    (_, entry) => Entry { value: self.heap.object(value, aliases, value), ..entry },
                };
                self.put_entry(object, entry);
            }
            Slot::Whole(object) => self.replace_contents(object, value, aliases, value),
            Slot::Write(ref write) => self.heap.push(Write {
                place: moved(&write.place),
                by: value,
                sources: aliases.into(),
                ..write.clone()
            }),
        }
    }

    /// What the turn has changed since `given`, each with what a write adds, and with where its maps lie.
    fn changed_slots(&mut self, start: Mark, given: Mark) -> Vec<(Slot<'a>, Term, Vec<Place<'a>>)> {
        let terms = self.terms;
        let is_outside = |place: &Place| place.root < start.objects;
        let mut slots = Vec::new();
        let changes = self.heap.undo(given);
        for &(cell, new) in &changes {
            match cell {
                Cell::Variable(at) => slots.push(Slot::Variable(at)),
                Cell::State(object) if self.heap.objects[object as usize].root >= start.objects => {}
                Cell::State(object) => {
                    let old = self.heap.state(object);
                    if self.heap.parts(old).1 != self.heap.parts(new).1 {
                        slots.push(Slot::Whole(object));
                        continue;
                    }
                    let keys =
                        self.heap.parts(new).2.iter().chain(self.heap.parts(old).2).map(|entry| entry.key);
                    for key in indexmap::IndexSet::<&str>::from_iter(keys) {
                        let (old, new) = (self.heap.entry_in(old, key), self.heap.entry_in(new, key));
                        slots.extend((old.has != new.has).then_some(Slot::Has(object, key)));
                        slots.extend((old.value != new.value).then_some(Slot::Value(object, key)));
                    }
                }
            }
        }
        changes.into_iter().for_each(|(cell, new)| self.heap.set(cell, new));
        let mut found = Vec::new();
        for slot in slots {
            let held = self.value_of(&slot);
            found.push((slot, Term::NIL, self.heap.reach(held).into_iter().filter(is_outside).collect()));
        }
        for write in self.heap.log[given.log..].iter().filter(|write| is_outside(&write.place)) {
            let varies = terms.facts(write.written).loops >> self.level != 0;
            let is_old = self.heap.objects[write.writer as usize].root < start.objects;
            let bare = Write {
                by: Term::NIL,
                written: if varies { self.outline(write.written) } else { write.written },
                sources: [].into(),
                writer: if is_old { write.writer } else { write.place.root },
                was_exact: write.was_exact && is_old,
                ..write.clone()
            };
            let next = terms.tuple([write.by, write.written]);
            found.push((
                Slot::Write(bare),
                next,
                write.sources.iter().filter(|one| is_outside(one)).cloned().collect(),
            ));
        }
        found
    }

    /// Which keys were written, without what.
    fn outline(&self, written: Term) -> Term {
        let terms = self.terms;
        match terms.node(written) {
            Node::Map(_, None, entries) => terms.map(
                MapType::Any,
                None,
                entries.iter().map(|entry| terms.entry(entry.key, self.outline(entry.value))),
            ),
            Node::Call(Op::Below, &[inner]) => terms.raw(Op::Below, &[self.outline(inner)]),
            _ => self.heap.anything(),
        }
    }
}

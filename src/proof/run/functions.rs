//! The functions that choose among their arguments, pass on their maps, or have an effect. The rest only make terms.

use super::{Run, Runner};
use crate::proof::term::{Entry, Guard, Node, Op, Term};
use crate::proof::yaml;
use crate::template::functions::{Effect, Gives, effect_of};
use crate::template::runtime::value::{ListType, MapType};

impl<'a> Runner<'_, 'a> {
    pub(super) fn call(&mut self, name: &'static str, args: &[Term]) -> Run<Term> {
        let terms = self.terms;
        let (effect, gives) = effect_of(name).ok_or_else(|| format!("what {name} does is not known"))?;
        match (name, args) {
            ("include", &[name, dot]) => return self.include(name, dot),
            ("tpl", &[text, dot]) => return self.tpl(text, dot),
            (_, [into, stored @ ..])
                if effect == Effect::Writes && self.gives_up_on_write(name, *into, stored) =>
            {
                return Ok(*into);
            }
            ("set", &[map, key, value]) => return self.set(map, key, Some(value)).map(|()| map),
            ("unset", &[map, key]) => return self.set(map, key, None).map(|()| map),
            ("merge" | "mergeOverwrite", [into, sources @ ..]) => {
                // Go makes a new map where it is given none.
                let (is_nil, new) = (self.is_kind(*into, "invalid"), self.heap.dict(Term::NO_ENTRIES));
                let is_surely_nil = is_nil == Guard::ALWAYS || !terms.facts(*into).has_object;
                let into = if is_surely_nil {
                    new
                } else {
                    self.heap.each(*into, &mut |heap, one| match terms.node(one) {
                        Node::Nil => new,
                        Node::Object(object) if heap.is_part_of_another(object) => {
                            terms.choice(terms.is_nil(heap.first_of(one)), new, one)
                        }
                        _ => one,
                    })
                };
                sources.iter().try_for_each(|from| self.merge(into, *from, name != "merge", 0))?;
                return Ok(into);
            }
            ("required", &[_, value]) => {
                let is_empty = terms.equals(self.heap.first_of(value), Term::NO_TEXT);
                let is_nil = self.is_kind(value, "invalid");
                self.refusals.push(if terms.facts(self.heap.first_of(value)).has_object {
                    is_nil
                } else {
                    terms.or(is_nil, is_empty)
                });
                return Ok(value);
            }
            _ if matches!(effect, Effect::Steers | Effect::Writes) => {
                self.refusals.push(Guard::ALWAYS);
                return Ok(Term::NO_TEXT);
            }
            _ => {}
        }
        if let Some(result) = self
            .of_conditions(name, args)
            .or_else(|| self.of_maps(name, args))
            .or_else(|| self.of_lists(name, args))
        {
            return Ok(result);
        }
        let frozen = Vec::from_iter(args.iter().map(|arg| self.heap.freeze(*arg)));
        if let ("sortAlpha", &[list]) = (name, &frozen[..])
            && !matches!(terms.node(list), Node::Nil | Node::Given(..) | Node::List(ListType::Any, _))
        {
            let sorted = self.sorted.entry(list).or_insert(Guard::NEVER);
            *sorted = terms.or(*sorted, self.path);
        }
        let result = match (effect, name, &frozen[..]) {
            (_, "deepCopy", &[value]) => value,
            (_, "fromYaml" | "fromYamlArray" | "fromJson" | "fromJsonArray" | "mustFromJson", &[text])
                if terms.facts(text).is_unknown && self.rough.is_none() =>
            {
                yaml::data(terms, terms.print(text), name)
            }
            (Effect::Pure, ..) => terms.call(Op::Function(name), &frozen),
            (Effect::Cluster, ..) => terms.raw(Op::Function(name), &frozen),
            (Effect::Order, "keys", _) => {
                self.draw(name, &Vec::from_iter(frozen.iter().map(|map| terms.shallow(*map))))
            }
            _ => self.draw(name, &frozen),
        };
        Ok(match gives {
            Gives::Parts => {
                let aliases = self.heap.reach(terms.tuple(args.iter().copied()));
                self.heap.object(result, aliases, result)
            }
            Gives::New => self.heap.fresh(result),
            Gives::Text | Gives::Flag | Gives::Whole => result,
        })
    }

    /// The sides are given the same luck: the nth such call in a file gives the same on both. What is left to
    /// chance alike is no change that a pull request makes.
    fn draw(&mut self, name: &'static str, args: &[Term]) -> Term {
        let terms = self.terms;
        let call = terms.raw(Op::Function(name), args);
        let count = self.draws.entry(call).or_default();
        *count += 1;
        let count = *count;
        self.helpers.forbid_memo();
        terms.raw(Op::Draw, &[call, self.this_time(count)])
    }

    /// What tells the nth call from all others: its file, and the turn of each loop around it.
    pub(super) fn this_time(&self, count: i64) -> Term {
        let turns = (0..self.level).map(|level| self.terms.make(Node::Key(level)));
        self.terms.tuple([self.terms.int(count), self.helpers.file].into_iter().chain(turns))
    }

    fn of_conditions(&mut self, name: &str, args: &[Term]) -> Option<Term> {
        let terms = self.terms;
        let mut truth = |arg: &Term| self.heap.truth(*arg);
        Some(match (name, args) {
            ("not", [value]) => terms.test(terms.not(truth(value))),
            ("all", _) => terms.test(terms.all(args.iter().map(truth))),
            ("any", _) => terms.test(terms.any(args.iter().map(truth))),
            ("default", [default]) => *default,
            ("default", [default, given, ..]) => terms.choice(truth(given), *given, *default),
            ("coalesce", _) => {
                args.iter().rev().fold(Term::NIL, |rest, arg| terms.choice(truth(arg), *arg, rest))
            }
            ("ternary", [yes, no, test]) => terms.choice(truth(test), *yes, *no),
            ("kindIs", &[kind, value]) => terms.test(self.is_kind(value, terms.as_str(kind)?)),
            _ => return None,
        })
    }

    fn of_maps(&mut self, name: &str, args: &[Term]) -> Option<Term> {
        let terms = self.terms;
        let words = |keys: &[Term]| keys.iter().map(|key| terms.as_str(*key)).collect::<Option<Vec<_>>>();
        Some(match (name, args) {
            ("dict", _) => {
                let entry = |pair: &[Term]| {
                    Some(terms.entry(terms.as_str(pair[0])?, pair.get(1).copied().unwrap_or(Term::NO_TEXT)))
                };
                if let Some(entries) = args.chunks(2).map(entry).collect::<Option<Vec<_>>>() {
                    return Some(self.heap.dict(terms.map(MapType::Any, None, entries)));
                }
                let dict = self.heap.dict(Term::NO_ENTRIES);
                for pair in args.chunks(2) {
                    let key = terms.call(Op::Function("toString"), &[self.heap.freeze(pair[0])]);
                    self.set(dict, key, Some(pair.get(1).copied().unwrap_or(Term::NO_TEXT))).ok()?;
                }
                dict
            }
            ("hasKey", &[map, key]) => {
                let key = self.heap.freeze(key);
                terms.test(self.has(map, key))
            }
            ("get", &[map, key]) => {
                let key = self.heap.freeze(key);
                terms.choice(self.has(map, key), self.heap.read(map, key), Term::NO_TEXT)
            }
            ("index", [whole, keys @ ..]) => keys.iter().fold(*whole, |whole, key| {
                let key = self.heap.freeze(*key);
                self.heap.read(whole, key)
            }),
            ("dig", [keys @ .., default, map]) => {
                let (mut has, mut value) = (Guard::ALWAYS, *map);
                for key in keys {
                    let key = self.heap.freeze(*key);
                    (has, value) = (terms.and(has, self.has(value, key)), self.heap.read(value, key));
                }
                terms.choice(has, value, *default)
            }
            ("pluck", [key, maps @ ..]) => {
                let key = self.heap.freeze(*key);
                terms.list(
                    ListType::Any,
                    Vec::from_iter(maps.iter().map(|map| (self.has(*map, key), self.heap.read(*map, key)))),
                )
            }
            ("pick", [map, keys @ ..]) => {
                let entry = |key| Entry {
                    key,
                    has: self.has(*map, terms.str(key)),
                    value: self.heap.read(*map, terms.str(key)),
                };
                let state =
                    terms.map(MapType::Any, None, Vec::from_iter(words(keys)?.into_iter().map(entry)));
                self.heap.dict(state)
            }
            ("omit", [map, keys @ ..]) => {
                let absent =
                    words(keys)?.into_iter().map(|key| Entry { key, has: Guard::NEVER, value: Term::NIL });
                let rest = self.same_entries(*map);
                self.heap.dict(terms.map(MapType::Any, Some(rest), absent))
            }
            _ => return None,
        })
    }

    /// The state of a new map that holds the very same things.
    fn same_entries(&mut self, map: Term) -> Term {
        let terms = self.terms;
        if let Some(entries) = self.known_entries(map) {
            return terms.map(MapType::Any, None, entries);
        }
        let under = self.heap.as_one_object(map);
        if terms.facts(under).has_object {
            terms.map(MapType::Any, Some(under), [])
        } else {
            Term::NO_ENTRIES
        }
    }

    /// The entries of a map, if all its keys are known.
    pub(super) fn known_entries(&mut self, map: Term) -> Option<Vec<Entry<'a>>> {
        let terms = self.terms;
        let state = match terms.node(map) {
            Node::Object(object) if self.heap.writes_that_reach(object, false).is_empty() => {
                self.heap.state(object)
            }
            _ => map,
        };
        if let Node::Map(_, None, entries) = terms.node(state) { Some(entries.to_vec()) } else { None }
    }

    /// The items of a list, if it is known which there can be.
    pub(super) fn known_items(&mut self, list: Term) -> Option<Vec<(Guard, Term)>> {
        let terms = self.terms;
        if let Node::List(_, items) = terms.node(list) {
            return Some(items.to_vec());
        }
        let Node::List(_, items) = terms.node(self.heap.first_of(list)) else { return None };
        let frozen = self.heap.freeze(list);
        let item = |(at, &(guard, item)): (usize, &(Guard, Term))| {
            let key = terms.int(at as i64);
            // A write that may have reached the list is kept in each item.
            let mut writes = Vec::new();
            let mut rest = frozen;
            while let Node::Call(Op::After, &[inner, by, written]) = terms.node(rest) {
                writes.push((by, terms.field(written, key)));
                rest = inner;
            }
            let first =
                writes.into_iter().rfold(item, |value, (by, written)| terms.after(value, by, written));
            (guard, self.heap.part(list, key, super::places::Step::Any, first))
        };
        Some(items.iter().enumerate().map(item).collect())
    }

    fn of_lists(&mut self, name: &str, args: &[Term]) -> Option<Term> {
        let terms = self.terms;
        let always = |item: &Term| (Guard::ALWAYS, *item);
        let items = match (name, args) {
            ("list", _) => args.iter().map(always).collect(),
            ("append", [list, item]) => [self.known_items(*list)?, vec![always(item)]].concat(),
            ("prepend", [list, item]) => [vec![always(item)], self.known_items(*list)?].concat(),
            ("reverse", [list]) => self.known_items(*list)?.into_iter().rev().collect(),
            ("compact", [list]) => {
                let items = self.known_items(*list)?.into_iter();
                items.map(|(guard, item)| (terms.and(guard, self.heap.truth(item)), item)).collect()
            }
            ("concat", _) => {
                let all =
                    args.iter().map(|list| self.known_items(*list)).collect::<Option<Vec<_>>>()?.concat();
                // An empty result is Go's nil list.
                all.iter().any(|(guard, _)| *guard == Guard::ALWAYS).then_some(all)?
            }
            ("first" | "last", [list]) => {
                let mut items = self.known_items(*list)?;
                if name == "first" {
                    items.reverse();
                }
                return Some(
                    items.into_iter().fold(Term::NIL, |rest, (guard, item)| terms.choice(guard, item, rest)),
                );
            }
            _ => return None,
        };
        Some(terms.list(ListType::Any, items))
    }
}

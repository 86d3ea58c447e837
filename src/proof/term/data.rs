//! Choices, and the laws that take a field out of a map that is only partly known.

use std::collections::BTreeSet;

use super::{Asked, Entry, Gather, Guard, Node, Op, Term, Terms};
use crate::template::runtime::value::{ListType, MapType};

/// How many alternatives a call is made for, one by one.
pub const MOST_WAYS: usize = 16;

impl<'a> Terms<'a> {
    pub fn choice(&self, test: Guard, yes: Term, no: Term) -> Term {
        match test {
            Guard::ALWAYS => return yes,
            Guard::NEVER => return no,
            _ if yes == no || self.is_exhausted() => return yes,
            _ => {}
        }
        match (self.node(yes), self.node(no)) {
            (Node::Test(yes), Node::Test(no)) => self.test(self.either(test, yes, no)),
            (Node::Choice(inner, yes, _), _) if inner == test => self.choice(test, yes, no),
            (_, Node::Choice(inner, _, no)) if inner == test => self.choice(test, yes, no),
            (Node::Choice(inner, first, second), _) if second == no => {
                self.choice(self.and(test, inner), first, no)
            }
            (_, Node::Choice(inner, first, second)) if first == yes => {
                self.choice(self.or(test, inner), yes, second)
            }
            // What is added to under a condition stays one list or text, and does not double.
            (Node::List(kind, own), Node::List(other_kind, other)) if kind == other_kind => {
                let same = own.iter().zip(other).take_while(|(own, other)| own == other).count();
                let only = |items: &'a [(Guard, Term)], test| {
                    items[same..].iter().map(move |&(guard, item)| (self.and(test, guard), item))
                };
                self.list(
                    kind,
                    own[..same].iter().copied().chain(only(own, test)).chain(only(other, self.not(test))),
                )
            }
            (Node::Call(Op::Text, parts), _) if no != Term::NO_TEXT && parts.starts_with(&self.parts(no)) => {
                let added = self.text(parts[self.parts(no).len()..].iter().copied());
                self.text([no, self.choice(test, added, Term::NO_TEXT)])
            }
            _ => self.make(Node::Choice(test, yes, no)),
        }
    }

    /// The term under the guard, and null elsewhere.
    pub fn only(&self, guard: Guard, term: Term) -> Term {
        self.choice(guard, term, Term::NIL)
    }

    /// The alternatives of a term, unless they are too many. With `in_text`, also those inside a text.
    pub fn ways(&self, term: Term, in_text: bool) -> Option<Vec<(Guard, Term)>> {
        let mut all = Vec::new();
        self.add_ways(Guard::ALWAYS, term, in_text, &mut all, &mut (8 * MOST_WAYS))?;
        Some(all)
    }

    fn add_ways(
        &self,
        guard: Guard,
        term: Term,
        in_text: bool,
        all: &mut Vec<(Guard, Term)>,
        left: &mut usize,
    ) -> Option<()> {
        *left = left.checked_sub(1)?;
        let is_choice = |part: &Term| in_text && matches!(self.node(*part), Node::Choice(..));
        let (parts, at) = match self.node(term) {
            _ if guard == Guard::NEVER => return Some(()),
            Node::Choice(..) => (&[term][..], 0),
            Node::Call(Op::Text, parts) if parts.iter().any(is_choice) => {
                (parts, parts.iter().position(is_choice)?)
            }
            _ => {
                match all.iter_mut().find(|(_, known)| *known == term) {
                    Some((known, _)) => *known = self.or(*known, guard),
                    None => all.push((guard, term)),
                }
                return (all.len() <= MOST_WAYS).then_some(());
            }
        };
        let Node::Choice(test, yes, no) = self.node(parts[at]) else { return None };
        let with = |arm| {
            if parts.len() == 1 { arm } else { self.text([&parts[..at], &[arm], &parts[at + 1..]].concat()) }
        };
        self.add_ways(self.and(guard, test), with(yes), in_text, all, left)?;
        self.add_ways(self.and_not(guard, test), with(no), in_text, all, left)
    }

    /// The alternatives as one term. They must leave nothing out.
    pub fn of_ways(&self, ways: impl DoubleEndedIterator<Item = (Guard, Term)>) -> Term {
        ways.rev()
            .reduce(|(_, no), (test, yes)| (test, self.choice(test, yes, no)))
            .map_or(Term::NIL, |(_, term)| term)
    }

    /// `change` of each alternative, or of the whole if there are too many.
    pub fn each_way(&self, term: Term, change: &dyn Fn(Term) -> Term) -> Term {
        fn each(terms: &Terms, term: Term, change: &dyn Fn(Term) -> Term) -> Term {
            match terms.node(term) {
                Node::Choice(test, yes, no) => {
                    terms.choice(test, each(terms, yes, change), each(terms, no, change))
                }
                _ => change(term),
            }
        }
        if self.has_few_ways(term, &mut (2 * MOST_WAYS)) { each(self, term, change) } else { change(term) }
    }

    fn has_few_ways(&self, term: Term, left: &mut usize) -> bool {
        let Node::Choice(_, yes, no) = self.node(term) else { return true };
        *left = left.saturating_sub(2);
        *left > 0 && self.has_few_ways(yes, left) && self.has_few_ways(no, left)
    }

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
    fn templated_entry(&self, key: Term, value: Term, dot: Term, ran: Term) -> Term {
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

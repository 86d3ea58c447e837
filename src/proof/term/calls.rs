//! Calls of pure functions. One is left uninterpreted unless its arguments are all known, or it has a law here.

use super::{Entry, Guard, Interpreter, Node, Op, Term, Terms};
use crate::template::functions::{Gives, effect_of};
use crate::template::runtime::value::{Data, ListType, MapType, Value};

/// Of a longer list, the call that makes it is kept instead.
const LONGEST_LIST: usize = 4_096;
/// Wider indentation is left as a call.
const WIDEST: i64 = 1_000;

impl<'a> Terms<'a> {
    /// The real function's result if all the arguments are known, and else the call.
    pub fn folded(&self, op: Op<'a>, args: &[Term]) -> Term {
        let call = self.raw(op, args);
        if args.iter().any(|arg| self.facts(*arg).is_unknown) {
            return call;
        }
        self.spend(20);
        Interpreter::new(self, self.cx, None)
            .value(call)
            .ok()
            .and_then(|value| self.of_value(value))
            .unwrap_or(call)
    }

    pub fn of_value(&self, value: Value<'a>) -> Option<Term> {
        Some(match value.data {
            _ if self.is_exhausted() => return None,
            Data::Nil | Data::Missing => Term::NIL,
            Data::Bool(flag) => self.test(Guard::of(flag)),
            Data::Int(number, kind) => self.make(Node::Int(number, kind)),
            Data::Float(number) => self.make(Node::Float(number.to_bits())),
            Data::Text(text) => self.make(Node::Str(text)),
            Data::Bytes(text) => self.make(Node::Bytes(text)),
            Data::List(items, kind) if items.len() <= LONGEST_LIST => {
                let items = items.iter().map(|item| Some((Guard::ALWAYS, self.of_value(*item)?)));
                self.list(kind, items.collect::<Option<Vec<_>>>()?)
            }
            Data::Map(map) => {
                let entries = map
                    .to_vec(self.cx)
                    .into_iter()
                    .map(|(key, value)| Some(self.entry(key, self.of_value(value)?)));
                self.map(map.kind.get(), None, entries.collect::<Option<Vec<_>>>()?)
            }
            Data::List(..) | Data::Time(_) => return None,
        })
    }

    /// The call, simplified as far as the laws go. Its arguments must hold no object.
    pub fn call(&self, op: Op<'a>, args: &[Term]) -> Term {
        let asked = self.raw(op, args);
        if let Some(known) = self.calls.borrow().get(&asked) {
            return *known;
        }
        let by_law = || match op {
            Op::Function(name) if args.iter().any(|arg| self.facts(*arg).is_unknown) => {
                self.by_law(name, args)
            }
            _ => None,
        };
        let answer = if self.is_exhausted() {
            asked
        } else {
            by_law().or_else(|| self.for_each_way(op, args)).unwrap_or_else(|| self.uninterpreted(op, args))
        };
        self.calls.borrow_mut().insert(asked, answer);
        answer
    }

    fn uninterpreted(&self, op: Op<'a>, args: &[Term]) -> Term {
        let call = self.folded(op, args);
        if self.facts(call).is_unknown && gives(op) == Some(Gives::Flag) {
            self.test(self.atom(call))
        } else {
            call
        }
    }

    /// The call for each alternative of an argument, where that lets it be folded, or keeps choices out of atoms.
    fn for_each_way(&self, op: Op<'a>, args: &[Term]) -> Option<Term> {
        let mut unknown = (0..args.len()).filter(|at| self.facts(args[*at]).is_unknown);
        let is_flag = gives(op) == Some(Gives::Flag);
        let ways_at = |at: usize| {
            let ways = match self.node(args[at]) {
                Node::Test(guard) => {
                    vec![(guard, self.test(Guard::ALWAYS)), (self.not(guard), self.test(Guard::NEVER))]
                }
                _ => self.ways(args[at], true)?,
            };
            let are_known = ways.iter().all(|(_, way)| !self.facts(*way).is_unknown);
            (are_known || is_flag && ways.len() > 1).then_some((at, ways))
        };
        let (at, ways) = match unknown.clone().count() {
            0..=2 if is_flag => unknown.find_map(ways_at)?,
            0..=2 => unknown.map(ways_at).collect::<Option<Vec<_>>>()?.pop()?,
            _ => return None,
        };
        let with = |(guard, way)| (guard, self.call(op, &[&args[..at], &[way], &args[at + 1..]].concat()));
        Some(self.of_ways(ways.into_iter().map(with)))
    }

    pub fn is_whole_number(&self, term: Term) -> bool {
        matches!(self.node(term), Node::Call(op, _) if gives(op) == Some(Gives::Whole))
    }

    fn by_law(&self, name: &'static str, args: &[Term]) -> Option<Term> {
        let call = |name, args: &[Term]| self.call(Op::Function(name), args);
        let guard = match (name, args) {
            ("eq", [one, others @ ..]) => self.any(others.iter().map(|other| self.equals(*one, *other))),
            ("ne", &[one, other]) => self.not(self.equals(one, other)),
            ("gt", &[one, other]) => self.truth(call("lt", &[other, one])),
            ("ge", &[one, other]) => self.not(self.truth(call("lt", &[one, other]))),
            ("le", &[one, other]) => self.not(self.truth(call("lt", &[other, one]))),
            ("lt", &[one, other]) => match (self.node(one), self.node(other)) {
                (Node::Int(bound, kind), _) if self.is_whole_number(other) => self
                    .not(self.truth(call("lt", &[other, self.make(Node::Int(bound.checked_add(1)?, kind))]))),
                (Node::Call(Op::Function("len"), _), Node::Int(1, _)) => self.not(self.truth(one)),
                _ => return None,
            },
            ("kindIs", &[kind, value]) => self.is_kind(value, self.as_str(kind)?),
            ("typeIs", &[kind, value]) => match self.as_str(kind)? {
                same @ ("string" | "bool") => self.is_kind(value, same),
                _ => self.equals(call("typeOf", &[value]), kind),
            },
            ("hasKey", &[map, key]) => self.has(map, key),
            ("has", &[item, list]) => {
                let Node::List(_, items) = self.node(list) else { return None };
                // With numbers, `has` tells types apart that `eq` does not.
                let each = items.iter().map(|&(guard, own)| {
                    (self.facts(own).is_text || self.facts(item).is_text)
                        .then(|| self.and(guard, self.equals(item, own)))
                });
                self.any(each.collect::<Option<Vec<_>>>()?)
            }
            ("contains", &[part, text]) if self.as_str(part) == Some("{{") => {
                let (value, _) = self.written_data(text)?;
                self.atom(self.raw(
                    Op::Function("contains"),
                    &[part, self.raw(Op::Function("toJson"), &[self.without_plain_words(value)])],
                ))
            }
            _ => return self.value_by_law(name, args),
        };
        Some(self.test(guard))
    }

    fn value_by_law(&self, name: &'static str, args: &[Term]) -> Option<Term> {
        let call = |name, args: &[Term]| self.call(Op::Function(name), args);
        let is_text = |term: &Term| self.facts(*term).is_text;
        Some(match (name, args) {
            ("indent" | "nindent", &[width, text]) => {
                let ways = self.ways(width, false)?.into_iter().map(|(guard, width)| {
                    let Node::Int(width @ 0..=WIDEST, _) = self.node(width) else { return None };
                    let start = format!(
                        "{}{}",
                        if name == "nindent" { "\n" } else { "" },
                        " ".repeat(width as usize)
                    );
                    Some((
                        guard,
                        self.text([self.str(&start), self.indented(self.print(text), width as u32)]),
                    ))
                });
                self.of_ways(ways.collect::<Option<Vec<_>>>()?.into_iter())
            }
            ("trimSuffix", &[end, text]) if self.as_str(end) == Some("\n") && self.is_written_data(text) => {
                text
            }
            ("trim", &[text]) => self.trimmed(self.print(text)),
            ("toString" | "print", [text]) if is_text(text) => *text,
            // It puts a space between two arguments of which neither is a string.
            ("print", [_, _, ..]) if args.windows(2).all(|two| two.iter().any(is_text)) => {
                self.text(args.iter().map(|arg| call("print", &[*arg])))
            }
            ("println", [text]) => self.text([call("toString", &[*text]), self.str("\n")]),
            ("printf", [format, rest @ ..]) => self.formatted(self.as_str(*format)?, rest)?,
            ("toYaml" | "toJson", &[value])
                if matches!(self.node(value), Node::Choice(..)) && self.ways(value, false).is_some() =>
            {
                self.of_ways(
                    self.ways(value, false)?.into_iter().map(|(guard, way)| (guard, call(name, &[way]))),
                )
            }
            ("kindOf", &[value]) if is_text(&value) => self.str("string"),
            ("kindOf" | "typeOf", &[value]) => self.each_way(value, &|way| match self.node(way) {
                Node::Map(kind, ..) if !matches!(kind, MapType::Struct(_)) => {
                    self.folded(Op::Function(name), &[self.map(kind, None, [])])
                }
                Node::List(kind, _) => self.folded(Op::Function(name), &[self.list(kind, [])]),
                _ if is_text(&way) => self.str("string"),
                _ => self.folded(Op::Function(name), &[self.for_kind(way)]),
            }),
            ("len", &[value]) => match self.node(value) {
                Node::List(_, items) if items.iter().all(|(guard, _)| *guard == Guard::ALWAYS) => {
                    self.int(items.len() as i64)
                }
                Node::Call(Op::Draw, &[drawn, _])
                    if matches!(self.node(drawn), Node::Call(Op::Function("keys"), _)) =>
                {
                    call("len", &[drawn])
                }
                _ => self.each_way(value, &|way| self.folded(Op::Function("len"), &[self.shallow(way)])),
            },
            ("sortAlpha", &[list]) => match self.node(list) {
                Node::Call(Op::Draw, &[drawn, _]) => match self.node(drawn) {
                    Node::Call(Op::Function("keys"), &[map]) => match self.node(map) {
                        Node::Map(_, None, entries) => self.list(
                            ListType::Strings,
                            entries.iter().map(|entry| (entry.has, self.str(entry.key))),
                        ),
                        _ => self.raw(Op::Function(name), &[drawn]),
                    },
                    _ => return None,
                },
                _ => return None,
            },
            _ => return None,
        })
    }

    /// `eq`, for arguments that it takes.
    pub fn equals(&self, one: Term, other: Term) -> Guard {
        let (one, other) = if (self.facts(other).is_unknown, one) > (self.facts(one).is_unknown, other) {
            (other, one)
        } else {
            (one, other)
        };
        let eq = Op::Function("eq");
        match (self.node(one), self.node(other)) {
            _ if one == other => Guard::ALWAYS,
            _ if one == Term::OTHER_KEY && !self.facts(other).is_unknown => Guard::NEVER,
            (Node::Int(one, _), Node::Int(other, _)) => Guard::of(one == other),
            _ if !self.facts(one).is_unknown => Guard::NEVER,
            (Node::Test(one), Node::Test(other)) => self.not(self.xor(one, other)),
            (_, Node::Nil) => self.is_nil(one),
            (_, Node::Str("")) if self.facts(one).is_text => self.not(self.truth(one)),
            (Node::Call(Op::Function("len"), _), Node::Int(0, _)) => self.not(self.truth(one)),
            (_, Node::Str(word)) if !self.may_spell(one, word) => Guard::NEVER,
            (Node::Call(Op::Function("kindOf"), &[value]), Node::Str(kind)) if self.facts(value).is_text => {
                Guard::of(kind == "string")
            }
            _ => {
                let by_ways =
                    [(one, other), (other, one)].into_iter().find_map(|(whole, with)| {
                        let ways =
                            self.ways(whole, !self.facts(with).is_unknown).filter(|ways| ways.len() > 1)?;
                        Some(self.any(
                            ways.into_iter().map(|(guard, way)| self.and(guard, self.equals(way, with))),
                        ))
                    });
                by_ways.unwrap_or_else(|| self.atom(self.raw(eq, &[one, other])))
            }
        }
    }

    /// False if the literal parts of a text, or of a key that is read from one, rule the word out.
    pub fn may_spell(&self, text: Term, word: &str) -> bool {
        let parts = match self.node(text) {
            Node::Call(Op::Text, parts) => parts,
            Node::Call(Op::Scalar, &[line]) => {
                let quoted = ["", "\"", "'"].map(|quote| format!("k: {quote}{word}{quote}"));
                return quoted.iter().any(|spelled| self.may_spell(line, spelled));
            }
            _ => return true,
        };
        let literal = |part: &Term| self.as_str(*part).unwrap_or_default();
        word.starts_with(literal(&parts[0]))
            && word.ends_with(literal(&parts[parts.len() - 1]))
            && parts.iter().all(|part| word.contains(literal(part)))
    }

    /// The same data with one word for each that holds no template, so that a new version changes no answer to
    /// whether there is one.
    fn without_plain_words(&self, term: Term) -> Term {
        self.remembered(super::Asked::PlainWords, term, 0, || {
            let inside = |part: Term| self.without_plain_words(part);
            match self.node(term) {
                Node::Str(text) if !text.is_empty() && !text.contains("{{") => self.str("word"),
                Node::Choice(test, yes, no) => self.choice(test, inside(yes), inside(no)),
                Node::List(kind, items) => {
                    self.list(kind, items.iter().map(|&(guard, item)| (guard, inside(item))))
                }
                Node::Map(kind, under, entries) => self.map(
                    kind,
                    under.map(inside),
                    entries.iter().map(|entry| Entry { value: inside(entry.value), ..*entry }),
                ),
                Node::Call(op @ (Op::Merge(_) | Op::Reread | Op::Block), args) => {
                    self.raw(op, &Vec::from_iter(args.iter().copied().map(inside)))
                }
                _ => term,
            }
        })
    }
}

fn gives(op: Op) -> Option<Gives> {
    match op {
        Op::Function(name) => effect_of(name).map(|(_, gives)| gives),
        Op::Method("Has") => Some(Gives::Flag),
        _ => None,
    }
}

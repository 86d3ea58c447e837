//! Spells terms as a chart would.

use std::fmt::Write;

use super::{Gather, Guard, Node, Op, Term, Terms};

/// After this many characters an expression ends in dots.
const LONGEST: usize = 240;

struct Speller<'t, 'a> {
    terms: &'t Terms<'a>,
    out: String,
}

impl Terms<'_> {
    pub fn spelled(&self, term: Term) -> String {
        let mut speller = Speller { terms: self, out: String::new() };
        speller.term(term, false);
        let out = speller.out;
        out.char_indices().nth(LONGEST).map_or_else(|| out.clone(), |(at, _)| format!("{} ...", &out[..at]))
    }

    /// The guard as `and` or `or` of simpler ones, the oldest first.
    fn operands(&self, mut guard: Guard, end: Guard) -> Vec<Guard> {
        let mut operands = Vec::new();
        for atom in self.atoms(guard).into_iter().rev().take(LONGEST / 8).map(|atom| self.atom(atom)) {
            for literal in [atom, self.not(atom)] {
                let is_operand = if end == Guard::NEVER {
                    self.and_not(guard, literal)
                } else {
                    self.and_not(literal, guard)
                };
                if is_operand == Guard::NEVER && guard != literal && self.decision(guard).is_some() {
                    operands.insert(0, literal);
                    guard = self.within(guard, if end == Guard::NEVER { literal } else { self.not(literal) });
                }
            }
        }
        operands.insert(0, guard);
        operands
    }
}

impl Speller<'_, '_> {
    fn call(&mut self, name: &str, args: &[Term], is_inner: bool) {
        let is_bracketed = is_inner && !args.is_empty();
        self.out.extend(is_bracketed.then_some('('));
        self.out += name;
        for arg in args {
            self.out.push(' ');
            self.term(*arg, true);
        }
        self.out.extend(is_bracketed.then_some(')'));
    }

    fn guard(&mut self, guard: Guard, is_inner: bool) {
        let terms = self.terms;
        let Some((atom, yes, no)) = terms.decision(guard) else {
            return self.out.push_str(if guard == Guard::ALWAYS { "true" } else { "false" });
        };
        match (yes, no) {
            (Guard::ALWAYS, Guard::NEVER) => return self.term(atom, is_inner),
            (Guard::NEVER, Guard::ALWAYS) => return self.call("not", &[atom], is_inner),
            _ => {}
        }
        let halves = || vec![terms.and(terms.atom(atom), yes), terms.and_not(no, terms.atom(atom))];
        let forms =
            [("and", terms.operands(guard, Guard::NEVER)), ("or", terms.operands(guard, Guard::ALWAYS))];
        let (name, operands) =
            forms.into_iter().find(|(_, operands)| operands.len() > 1).unwrap_or_else(|| ("or", halves()));
        self.call(name, &Vec::from_iter(operands.into_iter().map(|operand| terms.test(operand))), is_inner);
    }

    fn term(&mut self, term: Term, is_inner: bool) {
        let terms = self.terms;
        if self.out.len() > 2 * LONGEST {
            return;
        }
        let _ = match terms.node(term) {
            Node::Nil => write!(self.out, "nil"),
            Node::Int(number, _) => write!(self.out, "{number}"),
            Node::Float(bits) => write!(self.out, "{}", f64::from_bits(bits)),
            Node::Str(text) | Node::Bytes(text) => {
                write!(self.out, "{:?}", String::from_iter(text.chars().take(LONGEST)))
            }
            Node::Input(_) if term == Term::OTHER_KEY => write!(self.out, "$key"),
            Node::Input(name) => write!(self.out, "{name}"),
            Node::Key(_) => write!(self.out, "$key"),
            Node::Carried(..) | Node::Object(_) => write!(self.out, "$earlier"),
            Node::Test(guard) => return self.guard(guard, is_inner),
            Node::Given(path, defaults) => {
                self.term(path, true);
                let differs = terms.defaults_of_both(path).is_some_and(|sides| sides.base != sides.head);
                match terms.layers(defaults).first().filter(|_| differs) {
                    Some(layer) => write!(self.out, " [by default {}]", layer.json),
                    None => Ok(()),
                }
            }
            Node::Choice(test, yes, no) => {
                return match terms.decision(test).map(|(atom, ..)| terms.node(atom)) {
                    Some(Node::Call(Op::IsDefault, &[path])) if terms.atoms(test).len() == 1 => {
                        self.term(path, true);
                        self.out += " [by default ";
                        self.term(yes, false);
                        self.out.push(']');
                    }
                    _ if test == terms.truth(yes) => self.call("default", &[no, yes], is_inner),
                    Some(Node::Call(Op::Has | Op::HasGiven, _))
                        if no == Term::NIL && terms.atoms(test).len() == 1 =>
                    {
                        self.term(yes, is_inner)
                    }
                    _ if terms
                        .decision(test)
                        .is_some_and(|(_, yes, no)| (yes, no) == (Guard::NEVER, Guard::ALWAYS)) =>
                    {
                        self.call("ternary", &[no, yes, terms.test(terms.not(test))], is_inner)
                    }
                    _ => self.call("ternary", &[yes, no, terms.test(test)], is_inner),
                };
            }
            Node::List(_, items) => {
                return self.call(
                    "list",
                    &Vec::from_iter(items.iter().map(|&(guard, item)| terms.only(guard, item))),
                    is_inner,
                );
            }
            Node::Map(_, under, entries) => {
                let own = entries
                    .iter()
                    .flat_map(|entry| [terms.str(entry.key), terms.only(entry.has, entry.value)]);
                return match under {
                    Some(under) if entries.is_empty() => self.term(under, is_inner),
                    Some(under) => {
                        self.call("set", &Vec::from_iter([under].into_iter().chain(own)), is_inner)
                    }
                    None => self.call("dict", &Vec::from_iter(own), is_inner),
                };
            }
            Node::Call(op, args) => return self.of_call(op, args, is_inner),
        };
    }

    fn of_call(&mut self, op: Op, args: &[Term], is_inner: bool) {
        let terms = self.terms;
        match (op, args) {
            (Op::Field, &[whole, Term::OTHER_KEY]) => self.term(whole, is_inner),
            (Op::Field, &[whole, key]) => match terms
                .as_str(key)
                .filter(|key| key.chars().all(|one| one.is_alphanumeric() || one == '_'))
            {
                Some(key) => {
                    self.term(whole, true);
                    self.out.extend([".", key]);
                }
                None => self.call("index", args, is_inner),
            },
            (Op::Method(name), [whole, rest @ ..]) => {
                self.out.extend(is_inner.then_some('('));
                self.term(*whole, true);
                self.call(&format!(".{name}"), rest, false);
                self.out.extend(is_inner.then_some(')'));
            }
            (Op::Scalar, &[line]) => {
                let mut parts = terms.parts(line);
                parts[0] = terms
                    .as_str(parts[0])
                    .and_then(|start| start.trim_start().strip_prefix("k: "))
                    .map_or(parts[0], |rest| terms.str(rest));
                self.term(terms.text(parts), is_inner)
            }
            (
                Op::Print
                | Op::Clean
                | Op::Indent(_)
                | Op::Reread
                | Op::Parsed
                | Op::Draw
                | Op::Below
                | Op::Each
                | Op::Anywhere
                | Op::Stored,
                [inner, ..],
            ) => self.term(*inner, is_inner),
            (Op::Function("eq"), &[kind, wanted])
                if matches!(terms.node(kind), Node::Call(Op::Function("kindOf"), _)) =>
            {
                let Node::Call(_, value) = terms.node(kind) else { return };
                self.call("kindIs", &[wanted, value[0]], is_inner)
            }
            (Op::Function(name), _) => self.call(name, args, is_inner),
            (Op::Has, _) => self.call("hasKey", args, is_inner),
            (Op::HasGiven, _) => self.call("exists", &args[..1], is_inner),
            (Op::IsDefault, _) => self.call("leftUnset", args, is_inner),
            (Op::IsEnabled, _) => self.call("subchartIsOn", args, is_inner),
            (Op::Dot, _) => self.out.push('$'),
            (Op::Text, _) => self.call("print", args, is_inner),
            (Op::TrimStart | Op::TrimEnd, _) => self.call("trim", args, is_inner),
            (Op::Tpl | Op::Templated, &[text, dot, Term::NIL]) => self.call("tpl", &[text, dot], is_inner),
            (Op::Tpl | Op::Templated, &[text, dot, ran]) => {
                self.call("tpl", &[text, dot], true);
                self.call(" [where the chart's own examples give", &[ran], false);
                self.out.push(']');
            }
            (Op::Include, _) => self.call("include", &args[..1], is_inner),
            (Op::Loop(_, Gather::End), &[over, _, _, _, next, ..]) => {
                self.call("range", &[over, next], is_inner)
            }
            (Op::Loop(..), _) => self.call("range", &args[..2], is_inner),
            (Op::Merge(overwrites), _) => {
                self.call(if overwrites { "mergeOverwrite" } else { "merge" }, args, is_inner)
            }
            (Op::Put, _) => self.call("set", args, is_inner),
            (Op::Block, _) => self.call("concat", args, is_inner),
            (Op::After, &[value, _, written]) => {
                self.term(value, true);
                self.call(" [after a write of", &[written], false);
                self.out.push(']');
            }
            _ => self.out += "[something that is not followed]",
        }
    }
}

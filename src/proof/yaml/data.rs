//! Makes the data of a tree of lines.

use std::cell::RefCell;

use foldhash::HashMap;
use serde_json::Value as Json;

use super::tree::{Kind, Line, Tree};
use super::{Document, Documents, Hole};
use crate::manifest::{parse_one, resolve};
use crate::proof::term::{Gather, Guard, Node, Op, Term, Terms};

/// Stands for a hole while the real parser reads the text around it.
const MARK: char = '\u{f8f0}';

pub struct Builder<'b, 't, 'a> {
    terms: &'t Terms<'a>,
    tree: &'b Tree<'t, 'a>,
    /// All the text, on which an alias may depend.
    whole: Term,
    values: RefCell<HashMap<usize, Term>>,
}

impl<'b, 't, 'a> Builder<'b, 't, 'a> {
    pub fn new(tree: &'b Tree<'t, 'a>, whole: Term) -> Self {
        Self { terms: tree.terms, tree, whole, values: RefCell::default() }
    }

    pub fn documents(self) -> Documents {
        let terms = self.terms;
        let documents = self
            .tree
            .lines
            .iter()
            .enumerate()
            .filter(|(_, line)| line.kind == Kind::Document && !line.children.is_empty());
        let document = |(at, line): (usize, &Line)| Document {
            guard: terms.any(line.children.iter().map(|(guard, child)| self.outside(line, *guard, *child))),
            loops: line.loops.iter().map(|looped| self.tree.loops[*looped].1).collect(),
            body: self.value(at),
        };
        let all = documents.map(document).collect();
        // Even a comment or a block of text ends where a hole has a line end of its own.
        let pieces = self.tree.lines.iter().flat_map(|line| terms.parts(line.text));
        let holes = pieces.filter(|part| terms.facts(*part).is_unknown).collect();
        Documents { all, holes, lists: self.tree.lists.clone() }
    }

    /// The guard of a child, or of the loop that it is in.
    fn outside(&self, parent: &Line, guard: Guard, child: usize) -> Guard {
        self.tree.lines[child]
            .loops
            .get(parent.loops.len())
            .map_or(guard, |looped| self.tree.loops[*looped].0)
    }

    /// What a line holds, with all that belongs to it.
    pub fn value(&self, at: usize) -> Term {
        if let Some(known) = self.values.borrow().get(&at) {
            return *known;
        }
        let (terms, line) = (self.terms, &self.tree.lines[at]);
        let (anchor, own) = self.without_anchor(line);
        let has_text = line.children.iter().any(|(_, child)| self.tree.lines[*child].kind == Kind::Text);
        let value = match line.kind {
            Kind::Hole if line.children.is_empty() && !line.end.is_open() => self.hole(line),
            Kind::Hole => terms.raw(Op::Parsed, &[terms.text([line.text, self.raw(line)])]),
            _ if line.children.is_empty() && !line.end.is_block => self.inline(own),
            _ if own == Term::NO_TEXT && !has_text => {
                let known = if line.kind == Kind::Document {
                    terms.any(line.children.iter().map(|(guard, child)| self.outside(line, *guard, *child)))
                } else {
                    line.guard
                };
                self.gathered(&line.children, line.loops.len(), known, Gather::Block, &|child| {
                    self.part(child)
                })
            }
            Kind::Document => self.read(self.raw(line), false),
            _ => {
                let key = terms.str(&format!("{}k: ", " ".repeat(line.column)));
                let text = terms.text([key, own, self.raw(line), terms.str("\n")]);
                if line.end.is_block { terms.folded(Op::Scalar, &[text]) } else { self.read(text, true) }
            }
        };
        let value = match terms.as_str(own).and_then(|own| own.strip_prefix('*')) {
            Some(name) => self.aliased(name, at),
            None if line.end.has_alias || line.end.has_anchor && anchor.is_none() => {
                terms.raw(Op::Unknown, &[terms.int(at as i64), self.whole])
            }
            None if line.tangles.is_empty() => value,
            None => terms.raw(Op::Unknown, &[&[value], &line.tangles[..]].concat()),
        };
        self.values.borrow_mut().insert(at, value);
        value
    }

    fn without_anchor(&self, line: &Line) -> (Option<&'a str>, Term) {
        let (terms, parts) = (self.terms, self.terms.parts(line.value));
        let Some(start) = parts.first().and_then(|first| terms.as_str(*first)?.strip_prefix('&')) else {
            return (None, line.value);
        };
        match start.split_once(' ').or((parts.len() == 1).then_some((start, ""))) {
            Some((name, rest)) => (
                Some(name),
                terms.text([terms.str(rest.trim_start())].into_iter().chain(parts[1..].iter().copied())),
            ),
            None => (None, line.value),
        }
    }

    fn aliased(&self, name: &str, at: usize) -> Term {
        let (terms, lines) = (self.terms, &self.tree.lines);
        terms.spend(at / 8);
        let named = (0..at).filter(|earlier| {
            // One inside brackets may have any name, and its line has no value that we know.
            let (anchor, rest) = self.without_anchor(&lines[*earlier]);
            let has_more = terms
                .parts(rest)
                .iter()
                .any(|part| terms.as_str(*part).is_some_and(|text| text.contains(&format!("&{name}"))));
            lines[*earlier].end.has_anchor && (anchor.is_none_or(|own| own == name) || has_more)
        });
        let unknown = terms.raw(Op::Unknown, &[terms.int(at as i64), self.whole]);
        // The value of an anchor is made before it is met again, unless it holds this alias.
        let value = |earlier: usize| {
            self.values.borrow().get(&earlier).copied().filter(|_| {
                lines[at].loops.starts_with(&lines[earlier].loops)
                    && self.without_anchor(&lines[earlier]).0 == Some(name)
            })
        };
        named.fold(unknown, |older, earlier| {
            terms.choice(
                terms.within(lines[earlier].guard, lines[at].guard),
                value(earlier).unwrap_or(unknown),
                older,
            )
        })
    }

    /// A line as an entry, an item, or any number of those.
    fn part(&self, at: usize) -> Term {
        let (terms, value) = (self.terms, self.value(at));
        match self.tree.lines[at].kind {
            Kind::Key(key) if terms.as_str(key) == Some("<<") => {
                terms.raw(Op::Unknown, &[terms.int(at as i64), self.whole])
            }
            Kind::Key(key) => {
                let read = self.inline(key);
                let spelled = if terms.facts(read).is_unknown || terms.facts(read).is_text {
                    read
                } else {
                    terms.print(read)
                };
                terms.put(Term::NO_ENTRIES, spelled, value)
            }
            Kind::Dash => terms.tuple([value]),
            _ => value,
        }
    }

    /// The children in their order, with those of a loop inside that. `known` holds wherever their parent is.
    fn gathered(
        &self,
        children: &[(Guard, usize)],
        depth: usize,
        known: Guard,
        gather: Gather,
        each: &dyn Fn(usize) -> Term,
    ) -> Term {
        let terms = self.terms;
        let loop_of = |child: &(Guard, usize)| self.tree.lines[child.1].loops.get(depth);
        let part = |run: &[(Guard, usize)]| match loop_of(&run[0]).map(|looped| self.tree.loops[*looped]) {
            None => (terms.within(run[0].0, known), each(run[0].1)),
            Some((guard, looped)) => {
                let body = self.gathered(run, depth + 1, terms.and(known, guard), gather, each);
                (terms.within(guard, known), terms.with_body(looped, gather, body))
            }
        };
        let parts = Vec::from_iter(
            children.chunk_by(|one, next| loop_of(one).is_some() && loop_of(one) == loop_of(next)).map(part),
        );
        match gather {
            Gather::Text => {
                terms.text(parts.into_iter().map(|(guard, text)| terms.choice(guard, text, Term::NO_TEXT)))
            }
            _ => terms.block(parts),
        }
    }

    /// The lines below one, as text.
    fn raw(&self, line: &Line) -> Term {
        let terms = self.terms;
        let of_child = |child: usize| {
            let child = &self.tree.lines[child];
            terms.text(
                [terms.str("\n"), child.text, self.raw(child)]
                    .into_iter()
                    .chain((!child.tangles.is_empty()).then(|| terms.raw(Op::Unknown, &child.tangles))),
            )
        };
        if terms.is_exhausted() {
            Term::NO_TEXT
        } else {
            self.gathered(&line.children, line.loops.len(), line.guard, Gather::Text, &of_child)
        }
    }

    fn hole(&self, line: &Line) -> Term {
        let (terms, hole) = (self.terms, Hole::of(self.terms, line.value));
        match terms.node(hole.core) {
            Node::Call(Op::Unknown, _) => hole.core,
            Node::Call(Op::Function("quote" | "squote"), _) => self.inline(line.value),
            _ if hole.indent == line.column || terms.is_one_line(hole.source(terms)) => hole.data(terms),
            // It is not the same as with its later lines indented, whatever column it begins in.
            _ if hole.indent == 0 && !hole.is_block(terms) => {
                terms.raw(Op::Parsed, &[terms.text([terms.str(" "), hole.core])])
            }
            _ => terms.raw(Op::Parsed, &[line.text]),
        }
    }

    /// A value that is all on one line.
    fn inline(&self, text: Term) -> Term {
        let (terms, text) = (self.terms, self.terms.on_one_line(text));
        let hole = Hole::of(terms, text);
        let is_plain = |text: &str| {
            !text.starts_with(['"', '\'', '[', '{', '&', '*', '!', '|', '>', '%', '@', '`', '-', '?'])
                && !text.contains(": ")
        };
        let first = terms.parts(text).first().and_then(|first| terms.as_str(*first));
        match terms.as_str(text).filter(|text| is_plain(text)).and_then(resolve) {
            Some(plain) => terms.of_json(&plain),
            None if terms.written_data(hole.source(terms)).is_some_and(|(_, is_json)| is_json) => {
                hole.data(terms)
            }
            None if first.is_some_and(|first| first.starts_with(['[', '{'])) => {
                self.read(terms.text([terms.str("k: "), text]), true)
            }
            None => terms.folded(Op::Scalar, &[terms.text([terms.str("k: "), text])]),
        }
    }

    /// Has the real parser read a text, with a word in the place of each hole.
    fn read(&self, text: Term, has_key: bool) -> Term {
        let terms = self.terms;
        let whole = |text| {
            let parsed = terms.folded(Op::Parsed, &[text]);
            if has_key { terms.get(parsed, "k") } else { parsed }
        };
        let one = |text: Term| {
            let parts = terms.parts(text);
            let is_word = |part: &Term| {
                terms.as_str(*part).map_or(
                    !terms.facts(*part).has_newline
                        && Hole::of(terms, *part).indent == 0
                        && !matches!(terms.node(*part), Node::Call(Op::Loop(..) | Op::Unknown, _)),
                    |own| !own.contains(MARK),
                )
            };
            let spelled = parts.iter().enumerate().map(|(at, part)| {
                terms.as_str(*part).map_or_else(|| format!("{MARK}{at}{MARK}"), str::to_owned)
            });
            let spelled = String::from_iter(spelled);
            terms.spend(spelled.len() / 4);
            let json = parse_one(&spelled).ok().filter(|_| parts.iter().all(is_word))?;
            self.filled(if has_key { json.get("k")? } else { &json }, &parts, &spelled)
        };
        match terms.ways(text, true) {
            Some(ways) => terms.of_ways(
                ways.into_iter().map(|(guard, way)| (guard, one(way).unwrap_or_else(|| whole(way)))),
            ),
            None => whole(text),
        }
    }

    fn filled(&self, json: &Json, parts: &[Term], spelled: &str) -> Option<Term> {
        let terms = self.terms;
        let word = |word: &str| {
            if !word.contains(MARK) {
                return Some(terms.str(word));
            }
            let piece = |(at, piece): (usize, &str)| {
                if at % 2 == 0 {
                    Some(terms.str(piece))
                } else {
                    parts.get(piece.parse::<usize>().ok()?).copied()
                }
            };
            // The quotes around it say how its holes are read.
            let (before, after) = spelled.split_once(word)?;
            let quote = ["\"", "'"]
                .into_iter()
                .find(|quote| before.ends_with(quote) && after.starts_with(quote))
                .unwrap_or_default();
            Some(
                self.inline(
                    terms.text(
                        format!("{quote}{word}{quote}")
                            .split(MARK)
                            .enumerate()
                            .map(piece)
                            .collect::<Option<Vec<_>>>()?,
                    ),
                ),
            )
        };
        Some(match json {
            Json::String(text) => word(text)?,
            Json::Array(items) => terms.tuple(
                items.iter().map(|item| self.filled(item, parts, spelled)).collect::<Option<Vec<_>>>()?,
            ),
            Json::Object(entries) => entries.iter().try_fold(Term::NO_ENTRIES, |map, (key, value)| {
                // A hole that stands for a key with no value may hold whole entries.
                (!key.contains(MARK) || !value.is_null()).then_some(())?;
                Some(terms.put(map, word(key)?, self.filled(value, parts, spelled)?))
            })?,
            plain => terms.of_json(plain),
        })
    }
}

//! `tpl`. Whatever template the chart spells out is run in place, in its defaults and examples too.

use std::collections::BTreeSet;

use serde_json::Value as Json;

use super::{Run, Runner};
use crate::manifest::{FieldPath, Step, walk};
use crate::proof::term::{Defaults, Entry, Node, Op, Term, inside};
use crate::template::runtime::value::MapType;
use crate::template::syntax::Parsed;

/// How deep the dot of a `tpl` is looked into.
const DEEPEST_DOT: usize = 4;

impl<'a> Runner<'_, 'a> {
    pub(super) fn tpl(&mut self, text: Term, dot: Term) -> Run<Term> {
        let terms = self.terms;
        let text = self.heap.freeze(text);
        let ways = terms.ways_or_whole(text, false);
        self.of_ways(&ways, &mut |this, text| match terms.as_str(text) {
            Some(text) => this.run_text(text, dot),
            None => this.tpl_of_unknown(text, dot),
        })
    }

    fn run_text(&mut self, text: &'a str, dot: Term) -> Run<Term> {
        if !text.contains("{{") {
            return Ok(self.terms.cleaned(self.terms.make(Node::Str(text))));
        }
        // A piece of a template may be valid along with others.
        let Some(parsed) = self.parse(text).filter(|_| !self.helpers.unparsed.contains(&text)) else {
            return Ok(self.unknown_text());
        };
        self.helpers.texts.push(parsed);
        self.helpers.unparsed.push(text);
        let printed = self.body(&parsed.body, None, dot)?;
        self.helpers.unparsed.pop();
        self.helpers.texts.pop();
        Ok(self.terms.cleaned(printed))
    }

    fn tpl_of_unknown(&mut self, text: Term, dot: Term) -> Run<Term> {
        let terms = self.terms;
        // A template in a value is taken to stay within that value, so each hole can have a `tpl` of its own.
        match terms.node(text) {
            Node::Call(Op::Text, parts)
                if parts.iter().all(|part| terms.as_str(*part).is_none_or(|own| !own.contains("{{"))) =>
            {
                return Ok(
                    terms.text(parts.iter().map(|part| self.tpl(*part, dot)).collect::<Run<Vec<_>>>()?)
                );
            }
            Node::Call(Op::TrimEnd, &[inner]) if terms.trimmed_end(inner) != text => {
                return self.tpl(terms.trimmed_end(inner), dot);
            }
            Node::Call(Op::Indent(width), &[inner]) => {
                return Ok(terms.indented(self.tpl(inner, dot)?, width));
            }
            _ => {}
        }
        let ran = self.run_all_in(terms.written_data(text).map_or(text, |(value, _)| value), dot)?;
        Ok(if self.rough.is_some() {
            self.unknown_text()
        } else {
            terms.raw(Op::Tpl, &[text, self.outline_of_dot(dot, 0), ran])
        })
    }

    /// What each template gives that the term spells out or has among its defaults.
    fn run_all_in(&mut self, term: Term, dot: Term) -> Run<Term> {
        let terms = self.terms;
        let has_template = |entry: &&Entry| entry.key.contains("{{");
        if let Node::Map(_, under, entries) = terms.node(term)
            && !entries.iter().any(|entry| has_template(&entry))
        {
            let under = under.map(|under| self.run_all_in(under, dot)).transpose()?;
            let entry = |entry: &Entry<'a>| Ok(terms.entry(entry.key, self.run_all_in(entry.value, dot)?));
            let mut entries = entries.iter().map(entry).collect::<Run<Vec<_>>>()?;
            entries.retain(|entry| entry.value != Term::NIL);
            return Ok(if entries.is_empty() {
                under.unwrap_or(Term::NIL)
            } else {
                terms.map(MapType::Any, under, entries)
            });
        }
        if matches!(terms.node(term), Node::Given(..)) {
            return self.run_defaults(term, dot);
        }
        let (mut found, mut left, mut seen) = (Vec::new(), vec![term], BTreeSet::new());
        while let Some(term) = left.pop() {
            match terms.node(term) {
                _ if !seen.insert(term) => {}
                Node::Str(text) | Node::Bytes(text) if text.contains("{{") => {
                    found.push(self.run_example(text, dot)?)
                }
                Node::Given(..) => found.push(self.run_defaults(term, dot)?),
                // What has been through `tpl` has had its templates run.
                Node::Call(Op::Tpl | Op::Templated, args) => left.push(args[2]),
                Node::Call(_, args) => left.extend(args),
                Node::Choice(_, yes, no) => left.extend([yes, no]),
                Node::List(_, items) => left.extend(items.iter().map(|(_, item)| item)),
                Node::Map(_, under, entries) => {
                    let keys = entries.iter().filter(has_template).map(|entry| terms.str(entry.key));
                    left.extend(entries.iter().map(|entry| entry.value).chain(under).chain(keys))
                }
                _ => {}
            }
        }
        terms.spend(seen.len());
        found.retain(|one| *one != Term::NIL);
        Ok(if found.is_empty() { Term::NIL } else { terms.raw(Op::Anywhere, &[terms.tuple(found)]) })
    }

    /// What the templates among a value's defaults and examples give, laid out as they are.
    fn run_defaults(&mut self, given: Term, dot: Term) -> Run<Term> {
        let terms = self.terms;
        let Node::Given(path, defaults) = terms.node(given) else { return Ok(Term::NIL) };
        let keys = terms.keys_of_path(path);
        let mut texts: Vec<(Vec<&'a str>, &'a str)> = Vec::new();
        let mut add = |above: &[&'a str], json: &'a Json| {
            walk(json, &mut FieldPath::default(), &mut |path, value| {
                let keys = value.as_object().into_iter().flatten().map(|(key, _)| key.as_str());
                for text in keys.chain(value.as_str()).filter(|text| text.contains("{{")) {
                    let known = path.0.iter().map_while(|step| {
                        if let Step::Key(key) = step { terms.as_str(terms.str(key)) } else { None }
                    });
                    texts.push((above.iter().copied().chain(known).collect(), text));
                }
                terms.spend(1);
                true
            });
        };
        terms.layers(defaults).iter().for_each(|layer| add(&[], layer.json));
        for (own, example) in self.setting.examples {
            let own = own.keys();
            if own.iter().zip(&keys).all(|(own, key)| key.is_none_or(|key| key == *own)) {
                for inner in inside(example, keys.get(own.len()..).unwrap_or_default()) {
                    add(own.get(keys.len()..).unwrap_or_default(), inner);
                }
            }
        }
        let mut ran = Vec::new();
        for (keys, text) in indexmap::IndexSet::<_>::from_iter(texts) {
            // A value that does not parse fails the render, and one that is running is taken into account already.
            if self.parse(text).is_some() && !self.helpers.unparsed.contains(&text) {
                ran.push((keys, self.run_example(text, dot)?));
            }
        }
        Ok(self.laid_out(&ran, 0))
    }

    fn laid_out(&self, ran: &[(Vec<&'a str>, Term)], depth: usize) -> Term {
        let terms = self.terms;
        if ran.iter().any(|(keys, _)| keys.len() == depth) {
            return terms.raw(Op::Anywhere, &[terms.tuple(ran.iter().map(|(_, text)| *text))]);
        }
        let below = |key| {
            self.laid_out(
                &Vec::from_iter(ran.iter().filter(|(keys, _)| keys[depth] == key).cloned()),
                depth + 1,
            )
        };
        let keys = BTreeSet::from_iter(ran.iter().map(|(keys, _)| keys[depth]));
        if ran.is_empty() {
            Term::NIL
        } else {
            terms.map(MapType::Any, None, keys.into_iter().map(|key| terms.entry(key, below(key))))
        }
    }

    /// Text that only some users have, so that its writes and its failures are only theirs.
    fn run_example(&mut self, text: &'a str, dot: Term) -> Run<Term> {
        let terms = self.terms;
        if self.rough.is_some()
            && !["set", "merge", "Merge", "include", "template"].iter().any(|word| text.contains(word))
        {
            return Ok(Term::NIL);
        }
        let (is_used, refused) =
            (terms.atom(terms.raw(Op::Unknown, &[terms.make(Node::Str(text))])), self.refusals.len());
        let mut printed = Term::NIL;
        self.branch(is_used, &mut |this, is_used| {
            if is_used {
                printed = this.run_text(text, dot)?;
            }
            Ok(Term::NIL)
        })?;
        self.refusals.truncate(refused);
        Ok(printed)
    }

    /// What tells one dot from another, without the defaults and versions in it.
    fn outline_of_dot(&mut self, term: Term, depth: usize) -> Term {
        let terms = self.terms;
        if let Some(standard) = self.standard.get(&term).or(self.standard.get(&self.heap.first_of(term))) {
            return *standard;
        }
        match terms.node(term) {
            _ if depth > DEEPEST_DOT => self.heap.freeze(term),
            Node::Choice(test, yes, no) => {
                let (yes, no) = (self.outline_of_dot(yes, depth + 1), self.outline_of_dot(no, depth + 1));
                terms.choice(test, yes, no)
            }
            Node::Object(_) => {
                let whole = self
                    .known_entries(term)
                    .map_or_else(|| self.heap.freeze(term), |entries| terms.map(MapType::Any, None, entries));
                self.outline_of_dot(whole, depth)
            }
            Node::Map(kind, under, entries) => {
                let under = under.map(|under| self.outline_of_dot(under, depth + 1));
                let entries = Vec::from_iter(
                    entries
                        .iter()
                        .map(|entry| Entry { value: self.outline_of_dot(entry.value, depth + 1), ..*entry }),
                );
                terms.map(kind, under, entries)
            }
            Node::Call(op @ Op::Merge(_), args) => {
                terms.raw(op, &Vec::from_iter(args.iter().map(|arg| self.outline_of_dot(*arg, depth + 1))))
            }
            Node::Given(path, _) => terms.make(Node::Given(path, Defaults::NONE)),
            _ => self.heap.freeze(term),
        }
    }

    /// What `tpl` parses, kept for as long as the terms are.
    fn parse(&self, text: &str) -> Option<&'a Parsed> {
        self.terms.spend(text.len() / 4);
        self.program.tracer.parse(text).ok().map(|parsed| &**self.terms.cx.kept_templates.alloc(parsed))
    }
}

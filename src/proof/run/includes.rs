//! `include` and `tpl`. Whatever template the chart spells out is run in place, in its defaults too.

use std::collections::BTreeSet;

use foldhash::HashMap;
use serde_json::Value as Json;

use super::{Run, Runner};
use crate::manifest::{FieldPath, Step, walk};
use crate::proof::term::{Defaults, Entry, Guard, Node, Op, Term, inside};
use crate::support::Digest;
use crate::template::runtime::value::MapType;
use crate::template::syntax::{Body, Parsed};

/// How often a helper is followed into itself where that depends on the values.
const MOST_RECURSIONS: usize = 1;
/// Among how many helpers a computed name may choose.
const MOST_CANDIDATES: usize = 32;
/// The same for whole files, as when a user says which one to take a checksum of.
const MOST_FILES: usize = 4;
/// How deep the dot of a `tpl` is looked into.
const DEEPEST_DOT: usize = 4;

/// A body with all that its text depends on: the dot, the state of the heap, and how it is run.
type Invocation = (*const Body, Term, usize, u8, bool);

#[derive(Default)]
pub struct Helpers<'a> {
    /// The bodies that are running, each with how many branches were undecided when it began.
    running: Vec<(*const Body, usize)>,
    /// The texts that `tpl` is running, whose `define`s come first.
    texts: Vec<&'a Parsed>,
    /// The same for texts from the values, which may name themselves.
    defaults: Vec<&'a str>,
    done: HashMap<Invocation, (Term, Vec<Guard>)>,
    draws: usize,
    /// The name of the running file.
    pub file: Term,
    everything: Option<Term>,
}

impl Helpers<'_> {
    pub fn forbid_memo(&mut self) {
        self.draws += 1;
    }

    /// How many helpers and texts are running.
    pub fn nesting(&self) -> [usize; 3] {
        [self.running.len(), self.texts.len(), self.defaults.len()]
    }

    pub fn go_back_to(&mut self, [running, texts, defaults]: [usize; 3]) {
        self.running.truncate(running);
        self.texts.truncate(texts);
        self.defaults.truncate(defaults);
    }

    pub fn begin_file(&mut self, name: Term) {
        *self = Self { file: name, everything: self.everything, ..Self::default() };
    }
}

impl<'a> Runner<'_, 'a> {
    pub(super) fn include(&mut self, name: Term, dot: Term) -> Run<Term> {
        let terms = self.terms;
        let name = self.heap.freeze(name);
        let ways = terms.ways(name, true).unwrap_or_else(|| vec![(Guard::ALWAYS, name)]);
        self.of_ways(&ways, &mut |this, name| {
            if let Some(name) = terms.as_str(name) {
                return this.named(name, dot);
            }
            let names =
                BTreeSet::from_iter(this.program.names().filter(|known| terms.may_spell(name, known)));

            let is_file = |known: &&str| this.program.files().any(|(_, file)| file.name == *known);
            let (files, mut names): (Vec<_>, Vec<_>) = names.into_iter().partition(is_file);
            // A name that may be any helper's is taken for no file's, unless it is there to choose among a few of those.
            if names.is_empty() && files.len() <= MOST_FILES {
                names = files;
            } else if !files.is_empty() {
                this.chosen_files.push(name);
            }
            if names.is_empty() && this.chosen_files.contains(&name) || names.len() > MOST_CANDIDATES {
                return Ok(this.not_followed(name, dot, !names.is_empty()));
            }
            let ways = Vec::from_iter(
                names.iter().map(|known| (terms.equals(name, terms.str(known)), terms.str(known))),
            );
            this.of_ways(&[&ways[..], &[(Guard::ALWAYS, Term::NO_TEXT)]].concat(), &mut |this, known| {
                let name = terms.as_str(known).unwrap_or_default();
                let is_running =
                    |(_, body): (u32, &Body)| this.helpers.running.iter().any(|(own, _)| *own == body);
                if this.program.rivals(name).any(is_running) {
                    this.helpers.forbid_memo();
                    return Ok(terms.print(terms.raw(Op::Unknown, &[this.not_followed(known, dot, true)])));
                }
                this.named(name, dot)
            })
        })
    }

    /// Does the work for the first alternative whose guard holds, or else for the last.
    fn of_ways(
        &mut self,
        ways: &[(Guard, Term)],
        work: &mut dyn FnMut(&mut Self, Term) -> Run<Term>,
    ) -> Run<Term> {
        match ways {
            [] => Ok(Term::NO_TEXT),
            [(_, only)] => work(self, *only),
            [(guard, first), rest @ ..] => self.branch(*guard, &mut |this, is_first| {
                if is_first { work(this, *first) } else { this.of_ways(rest, work) }
            }),
        }
    }

    pub(super) fn named(&mut self, name: &str, dot: Term) -> Run<Term> {
        let terms = self.terms;
        let mut own = self.helpers.texts.iter().rev().flat_map(|parsed| parsed.defines.iter().rev());
        if let Some((_, body)) = own.find(|(own, body)| own == name && !body.is_blank) {
            return self.helper(name, body, None, dot);
        }
        // Which one wins depends on the subcharts that are switched on. Copies of one file are one body.
        let (mut rivals, mut ways) = (Vec::<(u32, &Body)>::new(), Vec::<(Guard, Term)>::new());
        for (file, body) in self.program.rivals(name) {
            let is_on = self.enabled[self.program.file(file).part];
            match ways.last_mut() {
                Some((Guard::ALWAYS, _)) => break,
                Some((guard, _)) if rivals.last().is_some_and(|(_, last)| std::ptr::eq(*last, body)) => {
                    *guard = terms.or(*guard, is_on)
                }
                _ => {
                    ways.push((is_on, terms.int(rivals.len() as i64)));
                    rivals.push((file, body));
                }
            }
        }
        if ways.is_empty() {
            self.refusals.push(Guard::ALWAYS);
        }
        self.of_ways(&ways, &mut |this, number| {
            let (file, body) =
                rivals[if let Node::Int(number, _) = terms.node(number) { number as usize } else { 0 }];
            this.helper(name, body, Some(file), dot)
        })
    }

    fn helper(&mut self, name: &str, body: &'a Body, file: Option<u32>, dot: Term) -> Run<Term> {
        let terms = self.terms;
        let earlier = self
            .helpers
            .running
            .iter()
            .filter(|(own, undecided)| *own == body && *undecided < self.undecided);
        if earlier.count() > MOST_RECURSIONS {
            self.helpers.forbid_memo();
            return Ok(self.not_followed(terms.str(name), dot, true));
        }
        // A new `dict` is as good as another with the same entries.
        let given = match terms.node(dot) {
            Node::Object(object)
                if self.heap.first_of(dot) == Term::NO_ENTRIES && !self.standard.contains_key(&dot) =>
            {
                self.heap.state(object)
            }
            _ => dot,
        };
        let key = (std::ptr::from_ref(body), given, self.heap.version, self.level, self.rough.is_some());
        let can_remember = self.helpers.texts.iter().all(|parsed| parsed.defines.is_empty());
        if let Some((text, refusals)) = self.helpers.done.get(&key).filter(|_| can_remember) {
            self.refusals.extend(refusals);
            return Ok(*text);
        }
        let (mark, refused, draws) = (self.heap.mark(), self.refusals.len(), self.helpers.draws);
        let oldest = std::mem::replace(&mut self.heap.oldest_written, u32::MAX);
        self.helpers.running.push((body, self.undecided));
        let text = self.within_patience(name, body, file, dot)?;
        self.helpers.running.pop();
        if self.heap.oldest_written >= mark.objects {
            // It wrote only to maps of its own, and those are gone.
            self.heap.version = key.2;
            let depends_on_path = self.heap.mark().log > mark.log && self.has_unfollowed_write(text);
            if can_remember && draws == self.helpers.draws && !depends_on_path {
                self.helpers.done.insert(key, (text, self.refusals[refused..].to_vec()));
            }
        }
        self.heap.oldest_written = self.heap.oldest_written.min(oldest);
        Ok(text)
    }

    fn has_unfollowed_write(&self, text: Term) -> bool {
        let mut found = false;
        self.terms.walk(&[text], &mut |term, node| {
            found |= matches!(node, Node::Call(Op::After, _));
            !found && self.terms.facts(term).is_unknown
        });
        found
    }

    /// A helper that depends on its dot, and on the files that it can reach.
    fn not_followed(&mut self, name: Term, dot: Term, may_write: bool) -> Term {
        let (terms, program) = (self.terms, self.program);
        let (mut left, mut files) =
            (vec![terms.as_str(name).unwrap_or_default().to_owned()], BTreeSet::new());
        let (mut seen, mut writes) = (BTreeSet::new(), false);
        while let Some(end) = left.pop() {
            for known in program.names().filter(|known| known.ends_with(&end) && seen.insert(*known)) {
                for (number, _) in program.rivals(known) {
                    let file = program.file(number);
                    files.insert(file.digest().short());
                    for outline in file
                        .outline()
                        .iter()
                        .filter(|one| one.define.as_deref().unwrap_or(&file.name) == known)
                    {
                        left.extend(outline.includes.iter().cloned());
                        writes |= outline.writes;
                    }
                    terms.spend(file.outline().len() / 8);
                }
            }
        }
        let result =
            terms.raw(Op::Include, &[name, self.heap.freeze(dot), terms.str(&Digest::of(files).short())]);
        if writes && may_write {
            self.scramble(dot, result);
        }
        result
    }

    /// Stands for all that the chart holds, for where we cannot tell what is used.
    pub(super) fn everything(&mut self) -> Term {
        let (terms, program) = (self.terms, self.program);
        *self.helpers.everything.get_or_insert_with(|| {
            let parts = program.parts.iter().map(|part| {
                Digest::of([part.prefix.clone(), part.metadata.to_string(), part.values.to_string()])
            });
            let files = program.files().flat_map(|(_, file)| [Digest::of([&file.name]), file.digest()]);
            terms.raw(Op::Unknown, &[terms.str(&Digest::of(parts.chain(files)).short())])
        })
    }

    pub(super) fn tpl(&mut self, text: Term, dot: Term) -> Run<Term> {
        let terms = self.terms;
        let text = self.heap.freeze(text);
        let ways = terms.ways(text, false).unwrap_or_else(|| vec![(Guard::ALWAYS, text)]);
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
        let Some(parsed) = self.parse(text).filter(|_| !self.helpers.defaults.contains(&text)) else {
            return Ok(self.unknown_text());
        };
        self.helpers.texts.push(parsed);
        self.helpers.defaults.push(text);
        let printed = self.body(&parsed.body, None, dot)?;
        self.helpers.defaults.pop();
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
            if self.parse(text).is_some() && !self.helpers.defaults.contains(&text) {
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
}

//! `include` and `template`: which helper a name means, and running it or taking its text from an earlier run.

use std::collections::BTreeSet;

use foldhash::HashMap;

use super::{Run, Runner};
use crate::proof::term::{Guard, Node, Op, Term};
use crate::support::Digest;
use crate::template::syntax::{Body, Parsed};

/// How often a helper is followed into itself where that depends on the values.
const MOST_RECURSIONS: usize = 1;
/// Among how many helpers a computed name may choose.
const MOST_CANDIDATES: usize = 32;
/// The same for whole files, as when a user says which one to take a checksum of.
const MOST_FILES: usize = 4;

/// A body with all that its text depends on: the dot, the state of the heap, and how it is run.
type Invocation = (*const Body, Term, usize, u8, bool);

#[derive(Default)]
pub struct Helpers<'a> {
    /// The bodies that are running, each with how many branches were undecided when it began.
    running: Vec<(*const Body, usize)>,
    /// The texts that `tpl` is running, whose `define`s come first.
    pub texts: Vec<&'a Parsed>,
    /// The same texts as they are written, since a value may run itself.
    pub unparsed: Vec<&'a str>,
    /// The text and the refusals of each invocation that can be used again.
    done: HashMap<Invocation, (Term, Vec<Guard>)>,
    /// How often something has run whose text must not be remembered, such as a draw of chance.
    unrepeatable: usize,
    /// The name of the running file.
    pub file: Term,
    everything: Option<Term>,
}

impl Helpers<'_> {
    pub fn forbid_memo(&mut self) {
        self.unrepeatable += 1;
    }

    /// How many helpers and texts are running.
    pub fn nesting(&self) -> [usize; 3] {
        [self.running.len(), self.texts.len(), self.unparsed.len()]
    }

    pub fn go_back_to(&mut self, [running, texts, unparsed]: [usize; 3]) {
        self.running.truncate(running);
        self.texts.truncate(texts);
        self.unparsed.truncate(unparsed);
    }

    pub fn begin_file(&mut self, name: Term) {
        *self = Self { file: name, everything: self.everything, ..Self::default() };
    }
}

impl<'a> Runner<'_, 'a> {
    pub(super) fn include(&mut self, name: Term, dot: Term) -> Run<Term> {
        let terms = self.terms;
        let name = self.heap.freeze(name);
        let ways = terms.ways_or_whole(name, true);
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
    pub(super) fn of_ways(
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
        let (mark, refused, unrepeatable) =
            (self.heap.mark(), self.refusals.len(), self.helpers.unrepeatable);
        let oldest = std::mem::replace(&mut self.heap.oldest_written, u32::MAX);
        self.helpers.running.push((body, self.undecided));
        let text = self.within_patience(name, body, file, dot)?;
        self.helpers.running.pop();
        if self.heap.oldest_written >= mark.objects {
            // It wrote only to maps of its own, and those are gone.
            self.heap.version = key.2;
            let depends_on_path = self.heap.mark().log > mark.log && self.has_unfollowed_write(text);
            if can_remember && unrepeatable == self.helpers.unrepeatable && !depends_on_path {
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
}

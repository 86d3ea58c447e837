//! Takes the proof from the two charts to its answer.

mod read;
mod subjects;

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Instant;

use foldhash::{HashMap, HashSet};
use tracing::debug;

use super::assumptions::{Assumption, Assumptions, values_in};
use super::axioms::Axioms;
use super::pairs::Pairer;
use super::reading::Read;
use super::replay::slices_under;
use super::run::layers;
use super::slice::Resource;
use super::solve::Problem;
use super::term::{Node, Op, Term, Terms};
use super::words::names_scheduling;
use super::yaml::Documents;
use super::{Answer, Doubt, Question, Subject, aim, new_values, rules};
use crate::manifest::{FieldPath, Lenient, walk};
use crate::support::Pair;

struct Prover<'t, 'a> {
    terms: &'t Terms<'a>,
    question: &'a Question<'a>,
    values: Pair<Term>,
    /// Most files are the same on both sides.
    documents: HashMap<Term, Result<Rc<Documents>, String>>,
    costly: &'a RefCell<HashSet<String>>,
    misread: Vec<String>,
    replayed: (usize, usize),
    /// The doubts, each with the short name of its template.
    problems: RefCell<Vec<(&'a str, Problem<'a>)>>,
}

pub fn answer<'a>(
    terms: &Terms<'a>,
    question: &'a Question<'a>,
    costly: &'a RefCell<HashSet<String>>,
) -> Answer {
    let (sides, started) = (question.sides, Instant::now());
    let values = terms.values(&sides.map(|side| layers(terms, side.program)));
    let mut prover = Prover {
        terms,
        question,
        values,
        documents: HashMap::default(),
        costly,
        misread: Vec::new(),
        replayed: (0, 0),
        problems: RefCell::default(),
    };
    let (base, head) =
        (prover.read(sides.base, values.base, true), prover.read(sides.head, values.head, true));
    let read = Pair { base: &base, head: &head };
    debug!("the prover read both sides in {} steps", terms.steps());
    let slices = Pair { base: (sides.base, &base), head: (sides.head, &head) }.map(|(side, read)| {
        let mut all = Vec::new();
        if question.wants_slices {
            (side.cells)(&mut |inputs, _| {
                all.push(
                    slices_under(terms, side.program, &read.resources, inputs)
                        .filter(|_| read.unread.is_empty()),
                )
            });
        }
        all
    });
    let mut answer = prover.compare(read, false);
    if answer.subjects.iter().any(|subject| !subject.doubts.is_empty()) && !terms.is_exhausted() {
        answer =
            prover.without_new_values(&answer, &base, &head).unwrap_or_else(|| prover.compare(read, true));
    }
    if terms.is_exhausted() {
        let doubt = Doubt { unread: Some("the chart takes too many steps".into()), ..Doubt::default() };
        answer = Answer {
            subjects: vec![Subject { doubts: vec![doubt], ..Subject::default() }],
            ..Answer::default()
        };
    }
    let (steps, time) = (terms.steps(), started.elapsed());
    let differing = aim::differing(terms, question, read, &prover.versions(), &prover.problems.borrow());
    Answer { steps, time, differing, replayed: prover.replayed, misread: prover.misread, slices, ..answer }
}

impl<'a> Prover<'_, 'a> {
    /// A proof that fails may hold for those who have not set what the baseline never reads.
    fn without_new_values(&mut self, answer: &Answer, base: &Read<'a>, head: &Read<'a>) -> Option<Answer> {
        let (terms, question) = (self.terms, self.question);
        let new = new_values::find(terms, question, &base.output, &head.output);
        if new.is_empty() {
            return None;
        }
        let paths = BTreeSet::from_iter(new.iter().map(|(path, _)| terms.spelled_path(*path)));
        terms.take_as_unset(new);
        self.documents.clear();
        let mut without = self.read(question.sides.head, self.values.head, false);
        without
            .unread
            .extend(head.unread.iter().filter(|(file, _)| head.documents.contains_key(file)).cloned());
        let mut subjects = self.compare(Pair { base, head: &without }, true).subjects;
        let files = |template: &str| {
            Vec::from_iter(
                head.output
                    .files
                    .iter()
                    .filter(|file| question.sides.head.program.file(file.file).name == template),
            )
        };
        let used_in = |template: &str| {
            let mut used = BTreeSet::new();
            let roots = files(template).into_iter().flat_map(|file| {
                let resources = head.resources.iter().filter(move |one| one.file == file.file);
                resources.flat_map(|one| {
                    one.slice
                        .fields
                        .values()
                        .chain(one.slice.labels.iter().map(|(_, labels)| labels))
                        .copied()
                        .chain([terms.test(one.guard)])
                })
            });
            terms.walk(&Vec::from_iter(roots), &mut |term, node| {
                used.extend(
                    matches!(node, Node::Call(Op::Field, _))
                        .then(|| terms.spelled_path(term))
                        .filter(|path| paths.contains(path)),
                );
                terms.facts(term).is_unknown
            });
            used
        };
        // A resource that only new values bring is gone now, and the rest rely on that too.
        let doubted = Vec::from_iter(
            answer
                .subjects
                .iter()
                .filter(|subject| !subject.doubts.is_empty())
                .map(|subject| &subject.template),
        );
        let of_others = BTreeSet::from_iter(
            doubted
                .iter()
                .filter(|template| subjects.iter().all(|one| one.template != ***template))
                .flat_map(|template| used_in(template)),
        );
        for subject in &mut subjects {
            let own = if doubted.contains(&&subject.template) {
                used_in(&subject.template)
            } else {
                BTreeSet::new()
            };
            subject.assumptions.add(Assumption::Unset, own.into_iter().chain(of_others.iter().cloned()));
        }
        Some(Answer { subjects, ..Answer::default() })
    }

    /// The first comparison only counts doubts, since a second may settle them. It alone can show that nothing differs.
    fn compare(&self, read: Pair<&Read<'a>>, is_last: bool) -> Answer {
        let (terms, programs) = (self.terms, self.question.sides.map(|side| side.program));
        let refusals = read.base.output.refusals.iter().chain(&read.head.output.refusals).copied();
        let axioms = Axioms::new(terms, programs.base, refusals, self.question.oldest_minor);
        let texts = Pair { base: (read.base, programs.base), head: (read.head, programs.head) }.map(
            |(read, program)| {
                HashMap::from_iter(read.output.files.iter().filter_map(|file| {
                    Some((program.file(file.file).short_name(), (*file.text.as_ref().ok()?, file.is_enabled)))
                }))
            },
        );
        let is_unchanged =
            |name: &str| texts.base.get(name).is_some_and(|text| texts.head.get(name) == Some(text));
        let (mut unread, mut skipped) = (indexmap::IndexMap::new(), Vec::new());
        for (read, program) in [(read.head, programs.head), (read.base, programs.base)] {
            for (file, reason) in &read.unread {
                let name = program.file(*file).short_name();
                // Equal terms print the same, whether or not we can read it, as long as they are right.
                if is_unchanged(name) && !read.documents.contains_key(file) {
                    skipped.extend(Some(texts.head[name].0).filter(|text| names_scheduling(terms, &[*text])));
                } else {
                    unread.entry(name).or_insert((&program.file(*file).name, reason));
                }
            }
        }
        let readable = Pair { base: (read.base, programs.base), head: (read.head, programs.head) }.map(
            |(read, program)| {
                Vec::from_iter(
                    read.resources
                        .iter()
                        .filter(|one| !unread.contains_key(program.file(one.file).short_name()))
                        .cloned(),
                )
            },
        );
        let all_rules = Vec::from_iter(
            read.base
                .resources
                .iter()
                .chain(&read.head.resources)
                .flat_map(|one| rules::rules(terms, one))
                .chain(skipped),
        );
        let mut selected = rules::selected_words(terms, &all_rules);
        for (path, example) in self.question.examples {
            walk(example, &mut path.clone(), &mut |path: &FieldPath, value| {
                if path.keys().contains(&"labelSelector")
                    || path.keys().iter().any(|key| key.ends_with("LabelKeys"))
                {
                    selected.extend(value.entries().map(|(key, _)| key.as_str()).chain(value.as_str()));
                }
                true
            });
        }
        let pairer = Pairer {
            terms,
            axioms: &axioms,
            resources: readable.map(Vec::as_slice),
            files: Pair {
                base: &|file| programs.base.file(file).short_name(),
                head: &|file| programs.head.file(file).short_name(),
            },
            selected,
            has_rules: !all_rules.is_empty(),
        };
        let mut groups = pairer.compare_slices();
        groups.retain(|group| {
            !group.doubts.is_empty() || group.all().any(Resource::is_workload) || !group.assumed.0.is_empty()
        });
        for group in &mut groups {
            let mut assumed = Assumptions::default();
            for (side, read, program) in
                [(&group.sides.base, read.base, programs.base), (&group.sides.head, read.head, programs.head)]
            {
                for one in side {
                    assumed.add_those_of(
                        terms,
                        &Vec::from_iter(one.slice.fields.values().copied().chain([terms.test(one.guard)])),
                    );
                    if let Some(documents) = read
                        .documents
                        .get(&one.file)
                        .filter(|_| !is_unchanged(program.file(one.file).short_name()))
                    {
                        assumed.add_holes(terms, &documents.holes);
                        assumed.add(Assumption::Valid, values_in(terms, &documents.lists, &|_| true));
                    }
                }
            }
            group.assumed.absorb(assumed);
            group
                .assumed
                .add(Assumption::Templates, values_in(terms, &read.head.output.chosen_files, &|_| true));
        }
        let mut subjects = self.subjects(&groups, read, is_last);
        if is_last && self.question.contents.is_some() {
            let problems = groups.iter().flat_map(|group| {
                let (side, program) = if group.sides.head.is_empty() {
                    (&group.sides.base, programs.base)
                } else {
                    (&group.sides.head, programs.head)
                };
                let (name, pairer) = (program.file(side[0].file).short_name(), &pairer);
                group.doubts.iter().map(move |doubt| (name, pairer.problem(group, doubt)))
            });
            self.problems.borrow_mut().extend(problems);
        }
        subjects.extend(unread.into_values().map(|(template, reason)| {
            let doubt = Doubt { unread: Some(reason.clone()), ..Doubt::default() };
            Subject { template: template.clone(), doubts: vec![doubt], ..Subject::default() }
        }));
        if is_last || subjects.iter().any(|subject| !subject.doubts.is_empty()) {
            return Answer { subjects, ..Answer::default() };
        }
        let wants_all = self.question.wants_every_class;
        let others = pairer.compare_bodies(&self.versions(), wants_all);
        let other_differences = if wants_all { self.subjects(&others, read, true) } else { Vec::new() };
        Answer { subjects, is_identical: others.is_empty(), other_differences, ..Answer::default() }
    }

    /// The versions of the chart and its subcharts that moved.
    fn versions(&self) -> Vec<(String, String)> {
        let parts = self.question.sides.map(|side| &side.program.parts);
        let pairs = parts
            .base
            .iter()
            .filter_map(|old| Some((old, parts.head.iter().find(|new| new.scope == old.scope)?)));
        let versions = pairs.flat_map(|(old, new)| {
            ["version", "appVersion"].map(|key| (old.metadata[key].printed(), new.metadata[key].printed()))
        });
        versions.filter(|(old, new)| old != new && !old.is_empty()).collect()
    }
}

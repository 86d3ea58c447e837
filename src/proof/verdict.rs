//! Takes the proof from the two charts to its answer.

use std::cell::{Cell, RefCell};
use std::collections::BTreeSet;
use std::rc::Rc;
use std::time::Instant;

use foldhash::{HashMap, HashSet};
use tracing::debug;

use super::assumptions::{Assumption, Assumptions, values_in};
use super::axioms::Axioms;
use super::naming::{names, outlines};
use super::pairs::{Group, Pairer};
use super::reading::Read;
use super::replay::{Replayed, replay, slices_under};
use super::run::{Setting, layers, run};
use super::slice::{self, Resource};
use super::solve::Problem;
use super::term::{Guard, Node, Op, Term, Terms};
use super::words::names_scheduling;
use super::yaml::{self, Documents};
use super::{Answer, Doubt, Question, Side, Subject, aim, explain, new_values, rules};
use crate::manifest::{FieldPath, Lenient, walk};
use crate::support::{Digest, Pair};

/// Further doubts get neither a line nor their expressions.
const MOST_EXPLAINED: usize = 40;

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
    fn read(&mut self, side: Side<'a>, values: Term, replays: bool) -> Read<'a> {
        let terms = self.terms;
        let output = run(
            terms,
            side.program,
            values,
            Setting { examples: self.question.examples, defines_api: side.defines_api, costly: self.costly },
        );
        let mut read = Read { resources: Vec::new(), holes: HashMap::default(), unread: Vec::new(), output };
        (side.cells)(&mut |inputs, trace| {
            for (file, replayed) in replays
                .then(|| replay(terms, side.program, &read.output, inputs, trace))
                .into_iter()
                .flatten()
            {
                match replayed {
                    Replayed::Same => self.replayed.0 += 1,
                    Replayed::Unknown => self.replayed.1 += 1,
                    Replayed::Otherwise(text) => {
                        let own = trace.template(file).map_or("", |own| &own.text);
                        let line =
                            own.lines().zip(text.lines()).take_while(|(own, other)| own == other).count() + 1;
                        self.misread
                            .push(format!("line {line} of the render of {}", side.program.file(file).name));
                        read.unread.push((file, "the prover and the tracer disagree about it".into()));
                    }
                }
            }
        });
        for file in read.output.files.iter().filter(|file| !side.program.file(file.file).is_notes()) {
            let documents = file.text.clone().and_then(|text| {
                self.documents
                    .entry(text)
                    .or_insert_with(|| yaml::documents(terms, text).map(Rc::new))
                    .clone()
            });
            match documents {
                Ok(documents) => {
                    read.resources.extend(
                        documents
                            .all
                            .iter()
                            .flat_map(|one| slice::resources(terms, file.file, file.is_enabled, one)),
                    );
                    read.holes.insert(file.file, documents);
                }
                Err(reason) => read.unread.push((file.file, reason)),
            }
        }
        // What is in `crds/` is installed as it is, and need not be a definition.
        for (number, file) in side
            .program
            .files()
            .filter(|(_, file)| file.name[side.program.parts[file.part].prefix.len()..].starts_with("/crds/"))
        {
            for text in file.text().split("\n---").filter(|text| !text.contains("CustomResourceDefinition")) {
                let documents = yaml::documents(terms, terms.make(Node::Str(text)))
                    .map(|documents| documents.all)
                    .unwrap_or_default();
                read.resources.extend(
                    documents.iter().flat_map(|one| slice::resources(terms, number, Guard::ALWAYS, one)),
                );
            }
        }
        read
    }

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
        without.unread.extend(head.unread.iter().filter(|(file, _)| head.holes.contains_key(file)).cloned());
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
                if is_unchanged(name) && !read.holes.contains_key(file) {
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
                        .holes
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

    fn subjects(&self, groups: &[Group<'_, 'a>], read: Pair<&Read<'a>>, explains: bool) -> Vec<Subject> {
        let explained = Cell::new(0);
        let (terms, sides) = (self.terms, self.question.sides);
        let in_head = Vec::from_iter(groups.iter().map(|group| &group.sides.head[..]));
        let gone = Vec::from_iter(
            groups.iter().map(|group| if group.sides.head.is_empty() { &group.sides.base[..] } else { &[] }),
        );
        let names = Pair { base: names(terms, sides.base, &gone), head: names(terms, sides.head, &in_head) };
        let subject = |(at, group): (usize, &Group<'_, 'a>)| {
            let is_in_head = !group.sides.head.is_empty();
            let (all, side, names) = if is_in_head {
                (&group.sides.head, sides.head, &names.head)
            } else {
                (&group.sides.base, sides.base, &names.base)
            };
            let (first, program) = (all[0], side.program);
            let doubt = |doubt: &super::pairs::Doubt| {
                if !explains || terms.is_exhausted() {
                    return Doubt::default();
                }
                let is_spelled = explained.replace(explained.get() + 1) < MOST_EXPLAINED;
                let own = explain::own_parts(terms, doubt.part.terms);
                let is_open = !group.all().any(Resource::is_workload)
                    && !names_scheduling(
                        terms,
                        &[doubt.field.terms.base, doubt.field.terms.head]
                            .into_iter()
                            .chain(doubt.field.path.iter().map(|key| terms.str(key)))
                            .collect::<Vec<_>>(),
                    )
                    && !first.is_built_in
                    && (doubt.field.path.is_empty()
                        || doubt.field.path.ends_with(&[super::compare::ANY_KEY]));
                let unread = match explain::is_unread(terms, &own) {
                    true => Some("it is built in a way that the prover does not follow"),
                    false => is_open.then_some("it is the user's to fill in"),
                };
                let places = |read: &Read, own, whole| {
                    if is_spelled {
                        explain::places(terms, &read.output.sources, own, whole)
                    } else {
                        Vec::new()
                    }
                };
                let (field, part) = (&doubt.field, &doubt.part);
                let whole = [
                    field.terms.base,
                    field.terms.head,
                    part.terms.base,
                    part.terms.head,
                    terms.test(field.care),
                ];
                Doubt {
                    path: explain::path(&doubt.field.path),
                    unread: unread.map(str::to_owned),
                    expressions: is_spelled.then(|| explain::expressions(terms, &doubt.field, &doubt.part)),
                    digest: if unread.is_some() {
                        String::new()
                    } else {
                        terms.digest(terms.tuple(whole)).short()
                    },
                    places: Pair {
                        base: places(read.base, &own.base, doubt.part.terms.base),
                        head: places(read.head, &own.head, doubt.part.terms.head),
                    },
                }
            };
            let mut assumptions = group.assumed.clone();
            assumptions.0.entry(Assumption::Renders).or_default();
            Subject {
                resources: names[at].clone(),
                outlines: if explains && !group.doubts.is_empty() {
                    outlines(terms, side, all)
                } else {
                    Vec::new()
                },
                template: program.file(first.file).name.clone(),
                is_workload: group.all().any(Resource::is_workload),
                assumptions,
                doubts: once_each(group.doubts.iter().map(doubt)),
            }
        };
        groups.iter().enumerate().map(subject).collect()
    }
}

/// One edit may reach many fields alike, as when a user's own entries are no longer printed in the pod's spec.
fn once_each(doubts: impl Iterator<Item = Doubt>) -> Vec<Doubt> {
    let mut all: Vec<Doubt> = Vec::new();
    for doubt in doubts {
        let parent = |path: &str| path.rsplit_once('.').map_or("", |(parent, _)| parent).to_owned();
        let is_same = |known: &&mut Doubt| {
            known.expressions.is_some()
                && known.expressions == doubt.expressions
                && known.unread == doubt.unread
                && (known.path == parent(&doubt.path) || parent(&known.path) == parent(&doubt.path))
        };
        match all.iter_mut().find(is_same) {
            Some(known) => {
                (known.path, known.digest) =
                    (parent(&doubt.path), Digest::of([&known.digest, &doubt.digest]).short())
            }
            None => all.push(doubt),
        }
    }
    all
}

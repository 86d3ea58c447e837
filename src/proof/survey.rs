//! What one chart reads and prints under any values, which no trace can say.

use std::collections::{BTreeSet, HashMap};

use bumpalo::Bump;
use typed_arena::Arena;

use super::reads::{self, Keys, Reads};
use super::run::{Output, Setting, layers, run};
use super::slice::{self, Resource};
use super::term::{Node, Op, Term, Terms};
use super::yaml;
use crate::manifest::FieldPath;
use crate::support::{Pair, limits};
use crate::template::Program;
use crate::template::runtime::context::Context;

pub struct Survey {
    pub reads: Reads,
    /// The words that values are compared with.
    words: BTreeSet<(Keys, String)>,
    /// By the number of each template that can print a resource.
    pub templates: HashMap<u32, Prints>,
}

#[derive(Debug, Default)]
pub struct Prints {
    pub resources: usize,
    pub has_pod: bool,
    /// The values that decide whether it prints them.
    pub switches: Vec<FieldPath>,
}

impl Prints {
    /// `resources` is `None` for a template that cannot be read, which is then judged by its text.
    pub(super) fn of(terms: &Terms, text: &str, resources: Option<&[&Resource]>) -> Self {
        let Some(resources) = resources.filter(|_| !terms.is_exhausted()) else {
            let resources = text.lines().filter(|line| line.starts_with("kind:")).count();
            return Self { resources, has_pod: text.contains("containers:"), switches: Vec::new() };
        };
        let guards = resources.iter().flat_map(|one| {
            let over = one.loops.iter().filter_map(|looped| match terms.node(*looped) {
                Node::Call(_, args) => args.first().copied(),
                _ => None,
            });
            over.chain([terms.test(one.guard)])
        });
        let switches = values_read_by(terms, &Vec::from_iter(guards)).into_iter();
        Self {
            resources: resources.len(),
            has_pod: resources.iter().any(|one| one.is_workload() && !one.kind.is_empty()),
            switches: switches.filter_map(|keys| keys.path()).collect(),
        }
    }
}

/// The values that the terms depend on.
pub(super) fn values_read_by(terms: &Terms, all: &[Term]) -> BTreeSet<Keys> {
    let mut paths = BTreeSet::new();
    terms.walk(all, &mut |term, node| {
        if let Node::Given(path, _) | Node::Call(Op::IsDefault | Op::HasGiven, &[path, ..]) = node {
            paths.insert(path);
        }
        terms.facts(term).is_unknown && !matches!(node, Node::Call(Op::Dot, _))
    });
    paths.into_iter().map(|path| Keys::of(terms, path)).filter(|keys| !keys.0.is_empty()).collect()
}

/// It may take as many steps as one template of a proof, since only warnings rest on it.
pub fn survey(program: &Program) -> Survey {
    let costly = Default::default();
    let (bump, kept_json, kept_templates) = (Bump::new(), Arena::new(), Arena::new());
    let cx = Context::new(&bump, program, &kept_json, &kept_templates, &[], false, 0);
    let terms = &Terms::new(&cx);
    terms.spend(limits::PROOF_STEPS - limits::PROOF_STEPS_OF_A_TEMPLATE);
    let values = terms.values(&Pair { base: layers(terms, program), head: layers(terms, program) }).head;
    let output =
        run(terms, program, values, Setting { examples: &[], defines_api: &|_| false, costly: &costly });
    let prints = output.files.iter().filter(|file| !program.file(file.file).is_notes()).map(|file| {
        let documents = file.text.clone().and_then(|text| yaml::documents(terms, text)).ok();
        let resources = documents.map(|documents| {
            let of = |one| slice::resources(terms, file.file, file.is_enabled, one);
            Vec::from_iter(documents.all.iter().flat_map(of))
        });
        let resources = resources.as_ref().map(Vec::from_iter);
        (file.file, Prints::of(terms, program.file(file.file).text(), resources.as_deref()))
    });
    Survey {
        templates: prints.filter(|(_, prints)| prints.resources > 0).collect(),
        words: compared_words(terms, &output),
        reads: Reads::new(terms, &output, &reads::paths(terms, &output)),
    }
}

fn compared_words(terms: &Terms, output: &Output) -> BTreeSet<(Keys, String)> {
    let texts = output.files.iter().flat_map(|file| file.text.clone());
    let roots = Vec::from_iter(texts.chain(output.refusals.iter().map(|refusal| terms.test(*refusal))));
    let mut words = BTreeSet::new();
    terms.walk(&roots, &mut |term, node| {
        if let Node::Call(Op::Function("eq"), args) = node
            && let Some(word) = args.iter().find_map(|arg| terms.as_str(*arg)).filter(|word| !word.is_empty())
            && !args
                .iter()
                .any(|arg| matches!(terms.node(*arg), Node::Call(Op::Function("kindOf" | "typeOf"), _)))
            && let [keys] = &Vec::from_iter(values_read_by(terms, args))[..]
        {
            words.insert((keys.clone(), word.to_owned()));
        }
        terms.facts(term).is_unknown
    });
    words
}

impl Survey {
    /// Whether the chart reads the value itself, or one inside it. Unless it is `by_name`, a loop or a computed key will do.
    pub fn names(&self, path: &FieldPath, by_name: bool) -> bool {
        let keys = Keys::from(path);
        self.keys_from(path).any(|(own, _)| !by_name || own.shared().starts_with(keys.shared()))
    }

    /// Whether it may do more with the value than test it.
    pub fn may_use(&self, path: &FieldPath, program: &Program) -> bool {
        let mut own = self.keys_from(path).peekable();
        let is_only_tested =
            own.peek().is_some() && own.all(|(own, is_whole)| !is_whole && own.0.len() == path.0.len());
        self.reads.may_have(&path.into(), program) && !(is_only_tested && self.reads.is_whole)
    }

    /// The keys that it names in a map.
    pub fn keys_in(&self, map: &FieldPath) -> BTreeSet<&str> {
        self.keys_from(map).filter_map(|(own, _)| own.0.get(map.0.len())?.as_deref()).collect()
    }

    pub fn words_for(&self, path: &FieldPath) -> impl Iterator<Item = &str> {
        let keys = Keys::from(path);
        let own = self.words.iter().filter(move |(own, _)| own.meets(&keys).is_some_and(|own| own.is_eq()));
        own.map(|(_, word)| word.as_str())
    }

    fn keys_from(&self, path: &FieldPath) -> impl Iterator<Item = &(Keys, bool)> {
        let keys = Keys::from(path);
        self.reads.paths.iter().filter(move |(own, _)| own.meets(&keys).is_some_and(|own| own.is_ge()))
    }
}

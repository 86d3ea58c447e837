//! What ties atoms together. Each of these is a risk, so they are few, and are asked only about a difference.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::BTreeSet;

use foldhash::HashMap;
use semver::Version;
use serde_json::Value as Json;

use super::term::{Guard, Interpreter, Node, Op, Term, Terms};
use crate::manifest::{BUILT_IN, Lenient};
use crate::support::{allows, parse_version};
use crate::template::Program;

/// A condition with more atoms is taken to be possible.
const MOST_ATOMS: usize = 64;
/// How many minor versions beyond the newest that we know a comparison is tried on.
const FUTURE_VERSIONS: u64 = 64;

pub struct Axioms<'t, 'a> {
    terms: &'t Terms<'a>,
    baseline: &'a Program,
    /// The baseline's own values schema. That of a subchart counts only while the subchart is switched on.
    schema: OnceCell<Json>,
    /// The conditions under which a side does not render, by each of their atoms.
    refusals: HashMap<Term, Vec<Guard>>,
    pub oldest_minor: u64,
    /// Whether an answer since this was last cleared rests on `oldest_minor`.
    pub has_used_version: Cell<bool>,
    /// Whether each condition is possible, and whether that rests on `oldest_minor`.
    answers: RefCell<HashMap<Guard, (bool, bool)>>,
}

impl<'t, 'a> Axioms<'t, 'a> {
    pub fn new(
        terms: &'t Terms<'a>,
        baseline: &'a Program,
        all: impl Iterator<Item = Guard>,
        oldest_minor: u64,
    ) -> Self {
        let mut refusals = HashMap::<_, Vec<_>>::default();
        for refusal in BTreeSet::from_iter(all) {
            terms.atoms(refusal).into_iter().for_each(|atom| refusals.entry(atom).or_default().push(refusal));
        }
        Self {
            terms,
            baseline,
            schema: OnceCell::new(),
            refusals,
            oldest_minor,
            has_used_version: Cell::new(false),
            answers: RefCell::default(),
        }
    }

    /// False only if no input that both sides render meets the condition.
    pub fn is_possible(&self, guard: Guard) -> bool {
        if guard == Guard::NEVER || guard == Guard::ALWAYS {
            return guard == Guard::ALWAYS;
        }
        let (is_possible, uses_version) =
            *self.answers.borrow_mut().entry(guard).or_insert_with(|| self.answer(guard));
        self.has_used_version.set(self.has_used_version.get() || uses_version);
        is_possible
    }

    fn answer(&self, mut guard: Guard) -> (bool, bool) {
        let terms = self.terms;
        let atoms = terms.atoms(guard);
        if atoms.len() > MOST_ATOMS {
            return (true, false);
        }
        for refusal in atoms.iter().filter_map(|atom| self.refusals.get(atom)).flatten().take(MOST_ATOMS) {
            // One that asks about anything else can be avoided by that.
            if terms.atoms(*refusal).iter().all(|atom| atoms.contains(atom)) {
                guard = terms.and_not(guard, *refusal);
            }
        }
        let subjects = Vec::from_iter(atoms.iter().map(|atom| (*atom, self.subject(*atom))));
        let about = |subject| {
            Vec::from_iter(subjects.iter().filter(|(_, own)| *own == Some(subject)).map(|(atom, _)| *atom))
        };
        for &(atom, subject) in &subjects {
            let others = subject.map(about).unwrap_or_default();
            if let Some((part, value)) = self.fixed_by(atom) {
                guard = terms.and(
                    guard,
                    terms.or(terms.not(terms.atom(atom)), self.where_it_is(part, value, &others)),
                );
            }
            if let Some((subject, allowed)) = subject
                .filter(|_| others[0] == atom)
                .and_then(|subject| Some((subject, self.allowed(subject)?)))
            {
                guard = terms.and(
                    guard,
                    terms.any(allowed.into_iter().map(|value| self.where_it_is(subject, value, &others))),
                );
            }
            for other in atoms.iter().filter(|other| self.implies(atom, **other)) {
                guard = terms.and(guard, terms.or(terms.not(terms.atom(atom)), terms.atom(*other)));
            }
        }
        let by_version = terms.all(atoms.iter().filter_map(|atom| self.in_every_version(*atom)));
        let is_possible = terms.and(guard, by_version) != Guard::NEVER;
        (is_possible, !is_possible && guard != Guard::NEVER)
    }

    /// The one unknown thing that an atom is a pure function of.
    fn subject(&self, atom: Term) -> Option<Term> {
        let (terms, mut found) = (self.terms, Vec::new());
        terms.walk(&[atom], &mut |term, node| match node {
            _ if !terms.facts(term).is_unknown => false,
            Node::Call(Op::Function("lookup"), _) => false,
            Node::Call(
                Op::Function(_) | Op::Print | Op::Text | Op::Clean | Op::TrimStart | Op::TrimEnd,
                _,
            ) => true,
            _ => {
                found.push(term);
                false
            }
        });
        if let [only] = found[..] { Some(only) } else { None }
    }

    /// What the atom says that a term is.
    fn fixed_by(&self, atom: Term) -> Option<(Term, Term)> {
        let terms = self.terms;
        let Node::Call(Op::Function("eq"), &[part, value]) = terms.node(atom) else { return None };
        match terms.node(part) {
            Node::Call(Op::Function("kindOf"), &[inner]) if terms.as_str(value) == Some("invalid") => {
                Some((inner, Term::NIL))
            }
            // `eq` takes whole numbers of any type for equal, and other functions do not.
            _ if matches!(terms.node(value), Node::Int(..)) && !terms.is_whole_number(part) => None,
            _ => (!terms.facts(value).is_unknown).then_some((part, value)),
        }
    }

    fn tried(&self, atom: Term, part: Term, value: Term) -> Option<bool> {
        self.terms.spend(30);
        let mut interpreter = Interpreter::new(self.terms, self.terms.cx, None);
        let value = interpreter.value(value).ok()?;
        interpreter.take(part, value);
        Some(interpreter.value(atom).ok()?.is_true())
    }

    /// What holds of the atoms if the term has this value.
    fn where_it_is(&self, part: Term, value: Term, atoms: &[Term]) -> Guard {
        let terms = self.terms;
        let known = |atom: &Term| {
            self.tried(*atom, part, value)
                .map(|holds| if holds { terms.atom(*atom) } else { terms.not(terms.atom(*atom)) })
        };
        terms.all(atoms.iter().filter_map(known))
    }

    /// All that the baseline's schema lets a value be, if that is only a few things. It may also be absent.
    fn allowed(&self, subject: Term) -> Option<Vec<Term>> {
        let terms = self.terms;
        let Node::Given(path, defaults) = terms.node(subject) else { return None };
        let keys = terms.keys_of_path(path).into_iter().collect::<Option<Vec<_>>>()?;
        let root = self.schema.get_or_init(|| self.baseline.parts[0].schema());
        let node = keys
            .iter()
            .try_fold(resolved(root, root)?, |node, key| resolved(node["properties"].get(key)?, root))?;
        let allowed = match node["enum"].as_array() {
            Some(all) if all.iter().all(|one| one.is_string() || one.is_boolean() || one.is_null()) => {
                all.clone()
            }
            _ if node["type"] == "boolean" => vec![true.into(), false.into()],
            _ => return None,
        };
        // The head's default need not be one that the baseline allows.
        Some(
            allowed
                .iter()
                .chain(terms.layers(defaults).iter().map(|layer| layer.json))
                .map(|one| terms.of_json(one))
                .chain([Term::NIL])
                .collect(),
        )
    }

    /// What is in a map shows that the map is there, and has something in it.
    fn implies(&self, atom: Term, other: Term) -> bool {
        let terms = self.terms;
        let path = |term| match terms.node(term) {
            Node::Given(path, _) => Some((path, false)),
            Node::Call(Op::HasGiven, &[given, _]) => {
                if let Node::Given(path, _) = terms.node(given) {
                    Some((path, true))
                } else {
                    None
                }
            }
            _ => None,
        };
        if let (Node::Call(Op::Field, own), Node::Call(Op::Has, theirs)) =
            (terms.node(atom), terms.node(other))
        {
            return own == theirs;
        }
        let Some(((mut inner, only_exists), (outer, asks_existence))) =
            path(atom).zip(path(other)).filter(|_| atom != other)
        else {
            return false;
        };
        // An atom of one side says nothing about the other, where their defaults differ.
        let is_alike = |path| terms.defaults_of_both(path).is_some_and(|sides| sides.base == sides.head);
        if !is_alike(inner) {
            return false;
        }
        if inner == outer {
            return asks_existence && !only_exists;
        }
        while let Node::Call(Op::Field, &[above, _]) = terms.node(inner) {
            if above == outer {
                return true;
            }
            inner = above;
        }
        false
    }

    /// What a comparison of the cluster's version gives, if that is the same for all that the baseline runs on.
    fn in_every_version(&self, atom: Term) -> Option<Guard> {
        let terms = self.terms;
        let Node::Call(Op::Function("semverCompare"), &[constraint, version]) = terms.node(atom) else {
            return None;
        };
        let (constraint, subject) = (terms.as_str(constraint)?, self.subject(version)?);
        (terms.node(subject) == Node::Input(".Capabilities.KubeVersion.Version") && subject == version)
            .then_some(())?;
        let required = self.baseline.parts[0].metadata["kubeVersion"].text();
        // An answer changes only at a version that one of the two constraints names, or right beside it.
        let named = [constraint, required]
            .into_iter()
            .flat_map(|text| text.split(|one: char| !one.is_ascii_digit() && one != '.'))
            .filter_map(parse_version);
        let beside = named.flat_map(|one| {
            [one.patch.saturating_sub(1), one.patch, one.patch + 1].map(|patch| (one.minor, patch))
        });
        let minors = (self.oldest_minor..BUILT_IN.end() + FUTURE_VERSIONS).map(|minor| (minor, 0));
        let mut answers = Vec::new();
        for (minor, patch) in minors.chain(beside).filter(|(minor, _)| *minor >= self.oldest_minor) {
            let plain = Version::new(1, minor, patch);
            let vendors = Version::parse(&format!("{plain}-vendor.1")).ok()?;
            answers.extend(
                [allows(constraint, &plain), allows(constraint, &vendors)]
                    .into_iter()
                    .filter(|_| allows(required, &plain)),
            );
        }
        terms.spend(20 * answers.len());
        answers.dedup();
        if let [always] = answers[..] {
            Some(if always { terms.atom(atom) } else { terms.not(terms.atom(atom)) })
        } else {
            None
        }
    }
}

fn resolved<'j>(node: &'j Json, root: &'j Json) -> Option<&'j Json> {
    match node["$ref"].as_str() {
        Some(reference) => {
            root.pointer(reference.strip_prefix('#')?).filter(|found| found.get("$ref").is_none())
        }
        None => Some(node),
    }
}

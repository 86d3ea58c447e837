//! The values that a side reads under any input.

use std::collections::{BTreeMap, BTreeSet};

use super::run::Output;
use super::term::{Node, Op, Term, Terms};
use crate::manifest::{FieldPath, Step};
use crate::template::Program;

/// A path in the values, with `None` for any key or item.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Keys(pub Vec<Option<String>>);

impl From<&FieldPath> for Keys {
    fn from(path: &FieldPath) -> Self {
        Self(
            path.0
                .iter()
                .map(|step| if let Step::Key(key) = step { Some(key.to_string()) } else { None })
                .collect(),
        )
    }
}

impl Keys {
    /// `None` if a key is computed.
    pub fn path(&self) -> Option<FieldPath> {
        Some(FieldPath::of(self.0.iter().cloned().collect::<Option<Vec<_>>>()?))
    }

    pub(super) fn of(terms: &Terms, path: Term) -> Self {
        Self(terms.keys_of_path(path).into_iter().map(|key| key.map(str::to_owned)).collect())
    }

    /// A global is one value, whichever chart reads it.
    pub(super) fn shared(&self) -> &[Option<String>] {
        &self.0[self.0.iter().position(|key| key.as_deref() == Some("global")).unwrap_or(0)..]
    }

    /// If the two agree as far as both go, how this one's length compares with the other's.
    pub fn meets(&self, other: &Self) -> Option<std::cmp::Ordering> {
        let meet = |(own, other): (&[Option<String>], &[Option<String>])| {
            let agree =
                own.iter().zip(other).all(|(own, other)| own.is_none() || other.is_none() || own == other);
            agree.then(|| own.len().cmp(&other.len()))
        };
        meet((&self.0, &other.0)).max(meet((self.shared(), other.shared())))
    }
}

pub struct Reads {
    /// Each with whether what is below it may be used too.
    pub(super) paths: Vec<(Keys, bool)>,
    /// A checksum of all the values reads none of them in particular, but another function may hand them on.
    taken_from_all: BTreeSet<String>,
    /// Whether all that the side reads shows in its terms.
    pub(super) is_whole: bool,
}

impl Reads {
    /// `paths` is what [`paths`] gives for the output.
    pub(super) fn new(terms: &Terms, output: &Output, paths: &BTreeMap<Term, bool>) -> Self {
        let takes_all = paths.get(&Term::VALUES) == Some(&true);
        let taken = if takes_all { keys_of_unknown_maps(terms, output) } else { Default::default() };
        let inner = paths.iter().filter(|(path, _)| **path != Term::VALUES);
        Self {
            paths: inner.map(|(path, is_whole)| (Keys::of(terms, *path), *is_whole)).collect(),
            taken_from_all: taken.into_iter().map(str::to_owned).collect(),
            is_whole: output.is_whole && !terms.is_exhausted(),
        }
    }

    /// Whether the terms have the value, something inside it, or all of a map that it is in.
    pub fn has(&self, keys: &Keys) -> bool {
        let is_read =
            |(own, is_whole): &(Keys, bool)| own.meets(keys).is_some_and(|own| own.is_ge() || *is_whole);
        self.paths.iter().any(is_read)
            || keys.0.last().and_then(Option::as_ref).is_some_and(|key| self.taken_from_all.contains(key))
    }

    /// The same in doubt: what the prover could not follow may read any key that it spells.
    pub fn may_have(&self, keys: &Keys, program: &Program) -> bool {
        let is_outside_words = |one: char| !one.is_alphanumeric() && one != '_';
        let spells = |text: &str, key: &str| {
            let is_whole_word =
                || key.contains(is_outside_words) || text.split(is_outside_words).any(|word| word == key);
            text.contains("{{") && text.contains(key) && is_whole_word()
        };
        let is_spelled = |key: &String| program.files().any(|(_, file)| spells(file.text(), key));
        self.has(keys) || !self.is_whole && keys.0.last().and_then(Option::as_ref).is_none_or(is_spelled)
    }
}

/// Each path that a side reads, with whether it may use what is below that too.
pub(super) fn paths(terms: &Terms, output: &Output) -> BTreeMap<Term, bool> {
    let texts =
        output.files.iter().flat_map(|file| file.text.iter().copied().chain([terms.test(file.is_enabled)]));
    let mut left = Vec::from_iter(
        texts.chain(output.refusals.iter().map(|refusal| terms.test(*refusal))).map(|term| (term, true)),
    );
    let (mut paths, mut seen) = (BTreeMap::new(), foldhash::HashSet::default());
    while let Some((term, is_whole)) = left.pop() {
        let test = |guard| (terms.test(guard), false);
        match terms.node(term) {
            _ if !terms.facts(term).is_unknown || !seen.insert((term, is_whole)) => {}
            Node::Given(path, _) => {
                *paths.entry(path).or_default() |= is_whole;
                left.push((path, true));
            }
            Node::Test(guard) => left.extend(
                terms
                    .decision(guard)
                    .into_iter()
                    .flat_map(|(atom, yes, no)| [(atom, false), test(yes), test(no)]),
            ),
            Node::Choice(guard, yes, no) => left.extend([test(guard), (yes, is_whole), (no, is_whole)]),
            Node::List(_, items) => {
                left.extend(items.iter().flat_map(|&(guard, item)| [test(guard), (item, is_whole)]))
            }
            Node::Map(_, under, entries) => left.extend(
                entries
                    .iter()
                    .flat_map(|entry| [test(entry.has), (entry.value, is_whole)])
                    .chain(under.map(|under| (under, is_whole))),
            ),
            // The dot of a `tpl` is not read for being handed on.
            Node::Call(Op::Tpl | Op::Templated, &[text, _, ran]) => left.extend([(text, true), (ran, true)]),
            Node::Call(op, args) => {
                let uses_whole = |at| match op {
                    Op::Function("kindOf" | "typeOf" | "len" | "keys") | Op::HasGiven => false,
                    Op::Merge(_) | Op::Reread | Op::Block => is_whole,
                    Op::After => is_whole || at > 0,
                    Op::Loop(..) => at > 0,
                    _ => true,
                };
                left.extend(args.iter().enumerate().map(|(at, arg)| (*arg, uses_whole(at))))
            }
            _ => {}
        }
    }
    paths
}

/// The keys that are read from maps which the terms do not look into.
fn keys_of_unknown_maps<'a>(terms: &Terms<'a>, output: &Output) -> BTreeSet<&'a str> {
    let mut keys = BTreeSet::new();
    terms.walk(&Vec::from_iter(output.files.iter().flat_map(|file| file.text.clone())), &mut |term, node| {
        if let Node::Call(Op::Field | Op::Has, &[_, key]) = node {
            keys.extend(terms.as_str(key));
        }
        terms.facts(term).is_unknown && !matches!(node, Node::Given(..) | Node::Call(Op::IsDefault, _))
    });
    keys
}

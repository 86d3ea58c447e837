//! Finds the values that only the head reads. Nobody has had a reason to set those yet.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::Question;
use super::run::Output;
use super::term::{Defaults, Node, Op, Term, Terms, inside};
use crate::manifest::FieldPath;
use crate::template::ChartPart;

/// Each path that a side reads, with whether it may use what is below that too.
pub fn reads(terms: &Terms, output: &Output) -> BTreeMap<Term, bool> {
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

/// A global is one value, whichever chart reads it.
fn shared<'k, 'a>(keys: &'k [Option<&'a str>]) -> &'k [Option<&'a str>] {
    &keys[keys.iter().position(|key| *key == Some("global")).unwrap_or(0)..]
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

/// The new paths, each with the head's default if it has one.
pub fn find(terms: &Terms, question: &Question, base: &Output, head: &Output) -> Vec<(Term, Option<Term>)> {
    let programs = question.sides.map(|side| side.program);
    let (old, defaults) = (reads(terms, base), programs.head.values(&[], &[]).unwrap_or_default());
    let known = Vec::from_iter(old.iter().map(|(path, is_whole)| (terms.keys_of_path(*path), *is_whole)));
    // A checksum of all the values reads none of them in particular, but another function may hand them on.
    let taken = if old.get(&Term::VALUES) == Some(&true) {
        keys_of_unknown_maps(terms, base)
    } else {
        BTreeSet::new()
    };
    let meet = |own: &[Option<&str>], other: &[Option<&str>]| {
        own.iter().zip(other).all(|(own, other)| own.is_none() || other.is_none() || own == other)
    };
    let is_new = |path: Term| {
        let all = terms.keys_of_path(path);
        let keys = shared(&all);
        let is_read = |(other, is_whole): &(Vec<_>, bool)| {
            [(&all[..], &other[..]), (keys, shared(other))].iter().any(|(keys, other)| {
                meet(keys, other) && (other.len() >= keys.len() || *is_whole && !other.is_empty())
            })
        };
        let is_given = |own: &FieldPath, example: &Json| {
            let own = Vec::from_iter(own.keys().into_iter().map(Some));
            let own = shared(&own);
            meet(keys, own) && !inside(example, keys.get(own.len()..).unwrap_or_default()).is_empty()
        };
        let is_global_of =
            |part: &ChartPart| keys[0] == Some("global") && !inside(&part.values, keys).is_empty();
        // What we could not follow may read any key that it spells.
        let is_spelled = |key: &str| {
            !base.is_whole
                && programs
                    .base
                    .files()
                    .any(|(_, file)| file.text().contains("{{") && file.text().contains(key))
        };
        keys.last().copied().flatten().is_some_and(|key| !taken.contains(key) && !is_spelled(key))
            && terms.defaults_of_both(path).is_some_and(|sides| sides.base == Defaults::NONE)
            && !known.iter().any(is_read)
            && !programs.base.parts.iter().any(is_global_of)
            && !question.examples.iter().any(|(own, example)| is_given(own, example))
            && !question.declared.iter().any(|own| is_given(own, &Json::Null))
    };
    let mut found = BTreeMap::new();
    for mut path in reads(terms, head).into_keys().filter(|path| !old.contains_key(path)) {
        let mut outermost = None;
        while let Node::Call(Op::Field, &[above, _]) = terms.node(path) {
            outermost = Some(path).filter(|path| is_new(*path)).or(outermost);
            path = above;
        }
        let Some(path) = outermost else { continue };
        match terms.keys_of_path(path).into_iter().collect::<Option<Vec<_>>>() {
            Some(keys) => found
                .extend([(path, FieldPath::of(keys).get(&defaults).map(|default| terms.of_json(default)))]),
            None if terms.defaults_of_both(path).is_some_and(|sides| sides.head == Defaults::NONE) => {
                found.extend([(path, None)])
            }
            None => {}
        }
    }
    found.into_iter().collect()
}

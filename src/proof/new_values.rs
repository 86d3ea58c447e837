//! Finds the values that only the head reads. Nobody has had a reason to set those yet.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::run::Output;
use super::term::{Defaults, Node, Op, Term, Terms};
use crate::manifest::FieldPath;

/// Each path that a side reads, with whether it may use what is below that too.
pub fn reads(terms: &Terms, output: &Output) -> BTreeMap<Term, bool> {
    let texts =
        output.files.iter().flat_map(|file| file.text.iter().copied().chain([terms.test(file.is_enabled)]));
    let all = Vec::from_iter(texts.chain(output.refusals.iter().map(|refusal| terms.test(*refusal))));
    let mut paths = BTreeMap::new();
    let mut note = |term, is_whole| {
        if let Node::Given(path, _) = terms.node(term) {
            *paths.entry(path).or_default() |= is_whole;
        }
    };
    terms.walk(&all, &mut |term, node| {
        note(term, false);
        match node {
            Node::Call(Op::Function("kindOf" | "typeOf" | "len" | "keys") | Op::HasGiven, _) => {}
            Node::Call(Op::Loop(..), args) => args[1..].iter().for_each(|arg| note(*arg, true)),
            Node::Call(Op::Tpl | Op::Templated, args) => note(args[0], true),
            Node::Call(_, args) => args.iter().for_each(|arg| note(*arg, true)),
            Node::Choice(_, yes, no) => [yes, no].into_iter().for_each(|arm| note(arm, true)),
            Node::List(_, items) => items.iter().for_each(|(_, item)| note(*item, true)),
            Node::Map(_, under, entries) => {
                entries.iter().map(|entry| entry.value).chain(under).for_each(|part| note(part, true))
            }
            _ => {}
        }
        terms.facts(term).is_unknown
    });
    paths
}

/// The new paths, each with the head's default if it has one.
pub fn find(
    terms: &Terms,
    base: &Output,
    head: &Output,
    defaults: &Json,
    examples: &[(FieldPath, Json)],
) -> Vec<(Term, Option<Term>)> {
    let old = reads(terms, base);
    let known = Vec::from_iter(old.iter().map(|(path, is_whole)| (terms.keys_of_path(*path), *is_whole)));
    let meet = |own: &[Option<&str>], other: &[Option<&str>]| {
        own.iter().zip(other).all(|(own, other)| own.is_none() || other.is_none() || own == other)
    };
    let is_new = |path: Term| {
        let keys = terms.keys_of_path(path);
        // A checksum of all the values reads none of them in particular.
        let is_read = |(other, is_whole): &(Vec<_>, bool)| {
            meet(&keys, other) && (other.len() >= keys.len() || *is_whole && !other.is_empty())
        };
        let is_given = |(own, example): &(FieldPath, Json)| {
            let own = Vec::from_iter(own.keys().into_iter().map(Some));
            meet(&keys, &own) && has(example, keys.get(own.len()..).unwrap_or_default())
        };
        keys.last().is_some_and(Option::is_some)
            && terms.defaults_of_both(path).is_some_and(|sides| sides.base == Defaults::NONE)
            && !known.iter().any(is_read)
            && !examples.iter().any(is_given)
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
            // A subchart's global may come from its parent's, which is another path.
            Some(keys)
                if keys.iter().skip(1).any(|key| *key == "global")
                    && known.iter().any(|(other, _)| other.ends_with(&[keys.last().copied()])) => {}
            Some(keys) => drop(
                found.insert(path, FieldPath::of(keys).get(defaults).map(|default| terms.of_json(default))),
            ),
            None if terms.defaults_of_both(path).is_some_and(|sides| sides.head == Defaults::NONE) => {
                found.extend([(path, None)])
            }
            None => {}
        }
    }
    found.into_iter().collect()
}

fn has(json: &Json, keys: &[Option<&str>]) -> bool {
    match keys.split_first() {
        None => true,
        Some((Some(key), rest)) => json.get(key).is_some_and(|inner| has(inner, rest)),
        Some((None, rest)) => json
            .as_array()
            .into_iter()
            .flatten()
            .chain(json.as_object().into_iter().flat_map(|map| map.values()))
            .any(|inner| has(inner, rest)),
    }
}

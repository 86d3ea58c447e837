//! Finds the values that only the head reads. Nobody has had a reason to set those yet.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::run::Output;
use super::term::{Defaults, Node, Op, Term, Terms, inside};
use crate::manifest::FieldPath;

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
            meet(&keys, &own) && !inside(example, keys.get(own.len()..).unwrap_or_default()).is_empty()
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

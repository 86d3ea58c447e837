//! Finds the values that only the head reads. Nobody has had a reason to set those yet.

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::Question;
use super::reads::{self, Keys, Reads};
use super::run::Output;
use super::term::{Defaults, Node, Op, Term, Terms, inside};
use crate::manifest::FieldPath;
use crate::template::ChartPart;

/// The new paths, each with the head's default if it has one.
pub fn find(terms: &Terms, question: &Question, base: &Output, head: &Output) -> Vec<(Term, Option<Term>)> {
    let programs = question.sides.map(|side| side.program);
    let (old, defaults) = (reads::paths(terms, base), programs.head.values(&[], &[]).unwrap_or_default());
    let known = Reads::new(terms, base, &old);
    let is_new = |path: Term| {
        let all = Keys::of(terms, path);
        let keys = Vec::from_iter(all.shared().iter().map(Option::as_deref));
        let is_given = |own: &FieldPath, example: &Json| {
            let own = Keys::from(&FieldPath::of(own.keys()));
            own.meets(&all).is_some()
                && !inside(example, keys.get(own.shared().len()..).unwrap_or_default()).is_empty()
        };
        let is_global_of =
            |part: &ChartPart| keys[0] == Some("global") && !inside(&part.values, &keys).is_empty();
        keys.last().is_some_and(Option::is_some)
            && terms.defaults_of_both(path).is_some_and(|sides| sides.base == Defaults::NONE)
            && !known.may_have(&all, programs.base)
            && !programs.base.parts.iter().any(is_global_of)
            && !question.examples.iter().any(|(own, example)| is_given(own, example))
            && !question.declared.iter().any(|own| is_given(own, &Json::Null))
    };
    let mut found = BTreeMap::new();
    for mut path in reads::paths(terms, head).into_keys().filter(|path| !old.contains_key(path)) {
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

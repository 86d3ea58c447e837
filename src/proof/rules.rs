//! What the affinities and spread constraints of a release select. Pods that come, go or are relabelled move others.

use std::collections::BTreeSet;

use super::compare::shapes::{Piece, pieces};
use super::slice::Resource;
use super::survey::values_read_by;
use super::term::{Guard, Term, Terms};
use super::words::{each_literal, words};
use crate::manifest::{PREFERRED, REQUIRED};

/// The rules of a resource that can name pods.
pub fn rules(terms: &Terms, resource: &Resource) -> impl Iterator<Item = Term> + use<> {
    let is_rule =
        |key: &str| ["affinit", "topologyspread"].iter().any(|part| key.to_lowercase().contains(part));
    let has_selector =
        |field: Term| !resource.is_built_in && selected_words(terms, &[field]).contains("labelSelector");
    let fields = resource
        .slice
        .fields
        .iter()
        .filter(|(path, field)| path.iter().any(|key| is_rule(key)) || has_selector(**field));
    Vec::from_iter(fields.map(|(_, rule)| *rule)).into_iter()
}

/// Every word of the rules, of their defaults and of the examples. A label that is among them may be selected.
pub fn selected_words<'a>(terms: &Terms<'a>, rules: &[Term]) -> BTreeSet<&'a str> {
    let mut all = BTreeSet::new();
    each_literal(terms, rules, &mut |text| all.extend(words(text)));
    all
}

/// Where the resource has a rule that can keep a pod from running.
pub fn requires(terms: &Terms, resource: &Resource) -> Guard {
    let of_field = |(path, field): (&Vec<&str>, &Term)| match path.last().copied() {
        Some("affinity") => terms.any(
            ["nodeAffinity", "podAffinity", "podAntiAffinity"]
                .map(|kind| terms.truth(terms.get(terms.get(*field, kind), REQUIRED))),
        ),
        Some("topologySpreadConstraints") => {
            terms.any(pieces(terms, *field).into_iter().map(|(guard, piece)| match piece {
                Piece::Item(item)
                    if terms.as_str(terms.get(item, "whenUnsatisfiable")) == Some("ScheduleAnyway") =>
                {
                    Guard::NEVER
                }
                _ => guard,
            }))
        }
        _ if resource.is_built_in => Guard::NEVER,
        _ => terms.truth(*field),
    };
    terms.any(resource.slice.fields.iter().map(of_field))
}

/// Where a rule that the chart writes for `owner` may select a pod of `other`.
pub fn selects(terms: &Terms, owner: &Resource, other: &Resource) -> Guard {
    let mut lists = Vec::new();
    for (path, field) in &owner.slice.fields {
        match path.last().copied() {
            Some("topologySpreadConstraints") => lists.push((*field, false)),
            Some("affinity") => {
                for kind in ["podAffinity", "podAntiAffinity"].map(|kind| terms.get(*field, kind)) {
                    lists.extend([(terms.get(kind, REQUIRED), false), (terms.get(kind, PREFERRED), true)]);
                }
            }
            _ => {}
        }
    }
    let of_piece = |piece, is_wrapped, labels: Term| match piece {
        Piece::Item(item) => {
            let rule = if is_wrapped { terms.get(item, "podAffinityTerm") } else { item };
            may_match(terms, terms.get(rule, "labelSelector"), labels)
        }
        Piece::Items(list) => shares_a_word(terms, list, labels),
    };
    let of_pod = |(_, labels): &(_, Term)| {
        let of_list = |&(list, is_wrapped): &(Term, bool)| {
            terms.any(pieces(terms, list).into_iter().map(|(guard, piece)| {
                if of_piece(piece, is_wrapped, *labels) { guard } else { Guard::NEVER }
            }))
        };
        terms.any(lists.iter().map(of_list))
    };
    terms.and(owner.guard, terms.any(other.slice.labels.iter().map(of_pod)))
}

/// False if the selector asks for a label that the pod has only where a user gives it that.
fn may_match(terms: &Terms, selector: Term, labels: Term) -> bool {
    let ways = |term| {
        terms
            .ways(term, false)
            .map(|ways| Vec::from_iter(ways.into_iter().map(|(_, way)| way).filter(|way| *way != Term::NIL)))
    };
    let may_be = |key: &str, wanted: &[Term]| {
        let wanted = wanted.iter().map(|value| ways(*value)).collect::<Option<Vec<_>>>();
        wanted.zip(ways(terms.get(labels, key))).is_none_or(|(wanted, own)| {
            wanted.concat().iter().any(|one| own.iter().any(|other| may_equal(terms, *one, *other)))
        })
    };
    let wanted = terms.get(selector, "matchLabels");
    let always = terms.truth(wanted);
    let is_asked = |key: &&str| terms.and_not(always, terms.has(wanted, terms.str(key))) == Guard::NEVER;
    let by_labels =
        terms.keys(wanted).into_iter().filter(is_asked).all(|key| may_be(key, &[terms.get(wanted, key)]));
    let by_expressions =
        pieces(terms, terms.get(selector, "matchExpressions")).into_iter().all(|(_, piece)| {
            let Piece::Item(item) = piece else { return true };
            let values = pieces(terms, terms.get(item, "values"));
            match terms.as_str(terms.get(item, "key")) {
                Some(key)
                    if terms.as_str(terms.get(item, "operator")) == Some("In")
                        && values.iter().all(|(_, value)| matches!(value, Piece::Item(_))) =>
                {
                    may_be(key, &Vec::from_iter(values.iter().map(|(_, value)| value.term())))
                }
                _ => true,
            }
        });
    selector != Term::NIL && by_labels && by_expressions
}

/// Whether two values of a label may be the same. What the chart computes from other words is taken to differ, and so
/// is what only a user's own value would make the same.
fn may_equal(terms: &Terms, one: Term, other: Term) -> bool {
    // A scalar is read under a key of one letter, which is no part of it.
    let pieces = |term| {
        let words = selected_words(terms, &[term]).into_iter();
        BTreeSet::from_iter(
            words.flat_map(|word| word.split(['-', '_', '.', '/'])).filter(|piece| piece.len() > 1),
        )
    };
    let may_give = |hole: Term, known: Term| {
        let Some(word) = terms.as_str(known).filter(|_| terms.facts(hole).is_unknown) else { return false };
        let (own, is_users) = (pieces(hole), !values_read_by(terms, &[hole]).is_empty());
        selected_words(terms, &[hole]).contains(word)
            || (!own.is_empty() || !is_users) && own.is_subset(&pieces(known)) && terms.may_spell(hole, word)
    };
    one == other
        || terms.facts(one).is_unknown && terms.facts(other).is_unknown && pieces(one) == pieces(other)
        || may_give(one, other)
        || may_give(other, one)
}

/// For rules that cannot be taken apart: whether they spell out a label of the pod.
fn shares_a_word(terms: &Terms, rules: Term, labels: Term) -> bool {
    let words = selected_words(terms, &[rules]);
    terms.keys(labels).iter().any(|key| words.contains(key))
}

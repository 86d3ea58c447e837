//! Says what a resource is called under a side's first cell, whether or not that prints it.

use serde_json::{Value as Json, json};

use super::replay::{in_first_cell, with_input};
use super::slice::Resource;
use super::term::{Gather, Term, Terms};
use super::{Side, explain};
use crate::manifest::Lenient;
use crate::template::Inputs;

/// `Kind/name` of the resources of each group.
pub fn names<'a>(terms: &Terms<'a>, side: Side<'a>, groups: &[&[&Resource<'a>]]) -> Vec<Vec<String>> {
    let all = Vec::from_iter(groups.iter().flat_map(|group| group.iter().copied()));
    let mut found =
        fields(terms, side, &all, &[&["kind"], &["metadata", "name"], &["metadata", "generateName"]])
            .into_iter();
    let of_group = |group: &&[&Resource]| {
        let mut labels = indexmap::IndexSet::new();
        for (one, turns) in group.iter().zip(&mut found) {
            labels.extend(turns.items().iter().filter_map(|each| {
                let name = each[1].as_str().or(each[2].as_str()).filter(|name| !name.is_empty())?;
                Some(format!("{}/{name}", if one.kind.is_empty() { each[0].as_str()? } else { one.kind }))
            }));
        }
        let unnamed = group.first().filter(|one| labels.is_empty() && !one.kind.is_empty());
        labels.into_iter().chain(unnamed.map(|one| format!("{}/*", one.kind))).collect()
    };
    groups.iter().map(of_group).collect()
}

/// As much of each as a matrix can select it by.
pub fn outlines<'a>(terms: &Terms<'a>, side: Side<'a>, all: &[&Resource<'a>]) -> Vec<Json> {
    let found = fields(terms, side, all, &[&["apiVersion"], &["kind"], &["metadata"]]);
    let outline = |each: &Json| json!({"apiVersion": each[0], "kind": each[1], "metadata": each[2]});
    found.iter().flat_map(Json::items).map(outline).collect()
}

/// For each resource, a list with the values of these fields in each turn of its loops.
fn fields<'a>(terms: &Terms<'a>, side: Side<'a>, all: &[&Resource<'a>], paths: &[&[&'a str]]) -> Vec<Json> {
    let term = |one: &Resource| -> Term {
        let field = |path: &&[&'a str]| {
            explain::settled(terms, path.iter().fold(one.body, |map, key| terms.get(map, key)), one.guard)
        };
        let own = terms.tuple([terms.tuple(paths.iter().map(field))]);
        let own = if one.loops.is_empty() { own } else { terms.only(one.guard, own) };
        one.loops.iter().rfold(own, |inner, looped| terms.with_body(*looped, Gather::Block, inner))
    };
    let found = |inputs: &Inputs| {
        with_input(terms, side.program, inputs, |interpreter| {
            all.iter().map(|one| interpreter.json(term(one)).unwrap_or_default()).collect()
        })
    };
    (!all.is_empty())
        .then(|| in_first_cell(side, found))
        .flatten()
        .unwrap_or_else(|| vec![Json::Null; all.len()])
}

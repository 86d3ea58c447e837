//! Finds the statements that a change bears on. What did not run has no trace, so this goes by spelling.

use std::collections::{BTreeSet, HashSet};

use regex::regex;
use serde_json::Value;

use crate::diff::edits;
use crate::manifest::{Lenient, each_node};
use crate::support::Pair;
use crate::template::{File, Graph, Place};

/// A file's name without the chart's, which may change.
pub fn short_name(file: &File) -> &str {
    without_chart(&file.name)
}

pub fn without_chart(template: &str) -> &str {
    template.split_once('/').map_or(template, |(_, rest)| rest)
}

/// The keys on the way to each default that changed.
pub fn changed_keys(defaults: Pair<&Value>) -> BTreeSet<Vec<String>> {
    let all = edits(defaults.base, defaults.head, &|_, _| true);
    all.iter().map(|edit| edit.path.keys().into_iter().map(str::to_owned).collect()).collect()
}

/// A statement's first line, with those of the branches around it.
fn guarded<'a>(side: &Graph<'a>, statement: u32) -> Vec<(&'a str, bool)> {
    let chain = std::iter::successors(Some((statement, true)), |(inner, _)| side.parent(*inner));
    let first_line = |one| side.places(one).next().map_or("", |place| side.text_at(place).trim());
    chain.map(|(one, taken)| (first_line(one), taken)).collect()
}

/// The statements on changed lines, those now under other guards, and those that may read a changed file.
pub fn edited(side: &Graph, other: &Graph, places: &HashSet<Place>) -> HashSet<u32> {
    let mut edited = HashSet::new();
    for number in BTreeSet::from_iter(places.iter().map(|place| place.file)) {
        let file = side.program.file(number);
        if !file.is_template() {
            edited.extend(file_readers(side, file));
            continue;
        }
        let twin = other.program.files().find(|(_, twin)| short_name(twin) == short_name(file));
        let statements = twin.into_iter().flat_map(|(twin, _)| other.statements_of(twin));
        let known: HashSet<_> = statements.map(|one| guarded(other, one)).collect();
        let is_edited = |one: &u32| {
            side.places(*one).any(|place| places.contains(&place))
                || side.places(*one).next().is_some() && !known.contains(&guarded(side, *one))
        };
        edited.extend(side.statements_of(number).filter(is_edited));
    }
    edited
}

/// By the file's name, or else by its folder's.
fn file_readers(side: &Graph, file: &File) -> Vec<u32> {
    let inside = &file.name[side.program.parts[file.part].prefix.len() + 1..];
    let readers = |name: &str| side.with_line(|_, line| line.contains("Files") && line.contains(name));
    inside.rsplit('/').map(readers).find(|found| !found.is_empty()).unwrap_or_default()
}

/// The goals, with the statements that use a variable which is assigned by a goal or on the way to one.
pub fn with_variables(side: &Graph, mut goals: HashSet<u32>) -> HashSet<u32> {
    // A variable that is assigned, or whose map is changed in place.
    let assignment = regex!(r"\{\{-?\s*(\$[A-Za-z]\w*)\s*:?=|\b(?:set|unset|merge|mergeOverwrite) (\$\w+)");
    let calls = side.way_to(&goals).0.into_iter().map(|(statement, _)| statement);
    let (mut pending, mut seen) = (Vec::from_iter(goals.iter().copied().chain(calls)), HashSet::new());
    while let Some(statement) = pending.pop() {
        let (file, outline) = side.program.statement(statement);
        let assigned =
            side.places(statement).take(1).flat_map(|place| assignment.captures_iter(side.text_at(place)));
        for name in assigned.filter_map(|found| Some(found.get(1).or(found.get(2))?.as_str())) {
            let uses = |other: &u32| {
                side.program.statement(*other).1.define == outline.define
                    && side.places(*other).any(|place| around(side.text_at(place), name).next().is_some())
            };
            if seen.insert((file, &outline.define, name)) {
                pending.extend(side.statements_of(file).filter(uses).filter(|other| goals.insert(*other)));
            }
        }
    }
    goals
}

/// The keys of each default whose text includes a helper that changed.
pub fn defaults_that_include(side: &Graph, edited: &HashSet<u32>, defaults: &Value) -> Vec<Vec<String>> {
    let on_the_way = side.way_to(edited).0.into_iter().map(|(statement, _)| statement);
    let statements = on_the_way.chain(edited.iter().copied());
    let helpers =
        BTreeSet::from_iter(statements.filter_map(|one| side.program.statement(one).1.define.as_ref()));
    let includes = |text: &str| helpers.iter().any(|name| text.contains(&format!("\"{name}\"")));
    let mut found = Vec::new();
    each_node(defaults, |path, value| {
        if value.text().contains("{{") && includes(value.text()) {
            found.push(path.keys().into_iter().map(str::to_owned).collect());
        }
    });
    found
}

/// The first statement of each template in a subchart that is switched on, or given its values, otherwise.
pub fn switched(side: &Graph, other: &Graph) -> Vec<u32> {
    let entry = |graph: &Graph, scope: &[String]| {
        let (name, above) = scope.split_last()?;
        let parent = graph.program.parts.iter().find(|part| part.scope == above)?;
        let mut entries = parent.metadata["dependencies"].items().iter();
        let entry = entries.find(|entry| entry.get("alias").unwrap_or(&entry["name"]) == name)?;
        Some(["condition", "tags", "import-values"].map(|key| entry[key].clone()))
    };
    let is_switched = |scope: &[String]| {
        entry(side, scope).zip(entry(other, scope)).is_some_and(|(own, theirs)| own != theirs)
    };
    let parts = Vec::from_iter(side.program.parts.iter().map(|part| is_switched(&part.scope)));
    let files = side.program.files().filter(|(_, file)| parts[file.part] && file.is_run());
    files.filter_map(|(number, _)| side.statements_of(number).next()).collect()
}

/// The text before and after each place where it has the word, and not a longer one.
fn around<'a>(text: &'a str, word: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
    let parts = text.match_indices(word).map(|(at, _)| (&text[..at], &text[at + word.len()..]));
    parts.filter(|(_, rest)| !rest.starts_with(|c: char| c.is_alphanumeric() || c == '_'))
}

/// The statements that seem to read a value, by the deepest of its keys that the templates spell.
pub fn readers(side: &Graph, keys: &[String]) -> Vec<u32> {
    let scopes = BTreeSet::from_iter(side.program.parts.iter().map(|part| &part.scope[..]));
    let seen_from = |scope: &[String]| {
        let keys = keys.strip_prefix(scope)?;
        let names = |text: &str, key: &str| around(text, key).any(|(before, _)| before.ends_with(['.', '"']));
        // Helpers and library charts are given the values of the chart that includes them.
        let may_see = |place: Place| {
            let file = side.program.file(place.file);
            keys[0] == "global" || !file.is_run() || side.program.parts[file.part].scope == scope
        };
        let at_depth = |depth: usize| {
            let (key, whole) = (&keys[depth], keys[depth.saturating_sub(2)..=depth].join("."));
            // It may be reached through `with`, a variable or a helper's argument.
            let parent = keys[depth.saturating_sub(2)..depth].join(".");
            let is_handed_on = |text: &str| {
                around(text, &parent)
                    .any(|(before, rest)| before.ends_with(['.', '"']) && !rest.starts_with('.'))
            };
            let is_indirect = |place: Place, line: &str| {
                depth > 0 && names(line, key) && is_handed_on(side.program.file(place.file).text())
            };
            side.with_line(|place, line| may_see(place) && (names(line, &whole) || is_indirect(place, line)))
        };
        (0..keys.len()).rev().map(at_depth).find(|found| {
            found.iter().any(|one| !side.program.file(side.program.statement(*one).0).is_notes())
        })
    };
    scopes.into_iter().filter_map(seen_from).flatten().collect()
}

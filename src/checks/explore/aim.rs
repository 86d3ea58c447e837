//! What to explore: the statements that changed, the way to them, and the templates that can run them.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use serde_json::Value;

use crate::diff::edits;
use crate::support::Pair;
use crate::template::{ChangedLines, File, Graph, Place, Program};

/// Templates that are explored together, by their names without the chart's own.
pub struct Target {
    pub templates: BTreeSet<String>,
    /// Whether a template line changed, and not only a default that they read.
    pub is_edited: bool,
    pub has_pod: bool,
}

/// One side's statements, by their numbers.
#[derive(Default)]
pub struct Aim {
    pub goals: HashSet<u32>,
    /// The branches and calls that lead to a goal, with whether each must be taken.
    pub way: HashSet<(u32, bool)>,
    /// The lines of the goals.
    pub goal_lines: HashSet<Place>,
    /// The goals with what they enclose and call, and the lines of all those.
    pub near: HashSet<u32>,
    pub near_lines: HashSet<Place>,
}

pub fn aim(
    programs: Pair<&Program>,
    changed: &ChangedLines,
    defaults: Pair<&Value>,
) -> (Pair<Aim>, Vec<Target>) {
    let (base, head) = (Graph::new(programs.base), Graph::new(programs.head));
    let words = changed_keys(defaults);
    let mut reached: BTreeMap<String, (bool, bool)> = BTreeMap::new();
    let mut aim = |side: &Graph, other: &Graph, places: &HashSet<Place>| {
        let edited = edited(side, other, places);
        let readers = words.iter().flat_map(|keys| readers(side, keys));
        let goals: HashSet<u32> = edited.iter().copied().chain(readers).collect();
        let (by_edit, (way, roots)) = (side.way_to(&edited).1, side.way_to(&goals));
        for root in roots {
            let (file, has_pod) = (side.program.file(root), side.has_pod(root));
            let known = reached.entry(short_name(file).to_owned()).or_default();
            *known = (
                known.0 || by_edit.contains(&root),
                known.1 || has_pod || file.text().contains("olerations"),
            );
        }
        let near = side.below(goals.clone());
        Aim { goal_lines: side.lines(&goals), near_lines: side.lines(&near), goals, way, near }
    };
    let aims =
        Pair { base: aim(&base, &head, &changed.places.base), head: aim(&head, &base, &changed.places.head) };

    // A template that only one side has may be another's new name.
    let has = |program: &Program, name: &str| program.files().any(|(_, file)| short_name(file) == name);
    let lone = |program: &Program| {
        reached.keys().filter(|name| !has(program, name)).cloned().collect::<BTreeSet<_>>()
    };
    let (added, removed) = (lone(programs.base), lone(programs.head));
    let renamed: BTreeSet<String> =
        if added.is_empty() || removed.is_empty() { BTreeSet::new() } else { &added | &removed };
    let single = |(name, (is_edited, has_pod)): (String, (bool, bool))| Target {
        templates: [name].into(),
        is_edited,
        has_pod,
    };
    let mut targets: Vec<Target> =
        reached.into_iter().filter(|(name, _)| !renamed.contains(name)).map(single).collect();
    targets.extend((!renamed.is_empty()).then_some(Target {
        templates: renamed,
        is_edited: true,
        has_pod: true,
    }));
    (aims, targets)
}

/// A file's name without the chart's, which may change.
pub fn short_name(file: &File) -> &str {
    without_chart(&file.name)
}

pub fn without_chart(template: &str) -> &str {
    template.split_once('/').map_or(template, |(_, rest)| rest)
}

/// The keys on the way to each default that changed.
fn changed_keys(defaults: Pair<&Value>) -> BTreeSet<Vec<String>> {
    let all = edits(defaults.base, defaults.head, &|_, _| true);
    all.iter().map(|edit| edit.path.keys().into_iter().map(str::to_owned).collect()).collect()
}

/// A statement's first line, with those of the branches around it.
fn guarded<'a>(side: &Graph<'a>, statement: u32) -> Vec<(&'a str, bool)> {
    let chain = std::iter::successors(Some((statement, true)), |(inner, _)| side.parent(*inner));
    chain
        .map(|(one, taken)| (side.places(one).next().map_or("", |place| side.text_at(place).trim()), taken))
        .collect()
}

/// The statements on changed lines, those that came under other guards, and those that may read a changed file.
fn edited(side: &Graph, other: &Graph, places: &HashSet<Place>) -> HashSet<u32> {
    let mut edited = HashSet::new();
    for number in BTreeSet::from_iter(places.iter().map(|place| place.file)) {
        let file = side.program.file(number);
        if !file.is_template() {
            edited.extend(file_readers(side, file));
            continue;
        }
        let twin = other.program.files().find(|(_, twin)| short_name(twin) == short_name(file));
        let known: HashSet<_> = twin
            .into_iter()
            .flat_map(|(twin, _)| other.statements_of(twin))
            .map(|one| guarded(other, one))
            .collect();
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
    let names = inside
        .rsplit('/')
        .map(|name| side.with_line(|_, line| line.contains("Files") && line.contains(name)));
    names.into_iter().find(|found| !found.is_empty()).unwrap_or_default()
}

/// The statements that seem to read a value, by the deepest of its keys that the templates spell.
fn readers(side: &Graph, keys: &[String]) -> Vec<u32> {
    let names = |text: &str, key: &str| {
        text.match_indices(key).any(|(at, _)| {
            text[..at].ends_with(['.', '"'])
                && !text[at + key.len()..].starts_with(|c: char| c.is_alphanumeric() || c == '_')
        })
    };
    let at_depth = |depth: usize| {
        let (key, whole) = (&keys[depth], keys[depth.saturating_sub(2)..=depth].join("."));
        let exact = side.with_line(|_, line| names(line, &whole));
        if !exact.is_empty() || depth == 0 {
            return exact;
        }
        // It may be reached through `with`, a variable or a helper's argument.
        let has_parent = |place: Place| names(side.program.file(place.file).text(), &keys[depth - 1]);
        side.with_line(|place, line| names(line, key) && has_parent(place))
    };
    (0..keys.len()).rev().map(at_depth).find(|found| !found.is_empty()).unwrap_or_default()
}

//! Tells a value that nothing reads from one that is read behind a switch which no case turns on.
//! What did not run has no trace, so this goes by spelling, and in doubt takes a value for read.

use std::collections::{BTreeSet, HashSet};

use regex::regex;

use super::reads::Reads;
use crate::manifest::FieldPath;
use crate::template::{Graph, Place, Program};

fn is_test(line: &str) -> bool {
    regex!(r"^\s*\{\{-?\s*(else\s+)?if\s[^{]*$").is_match(line)
}

/// Keys that a line spells one after the other.
#[derive(PartialEq, Eq, Hash)]
struct Spelled<'a> {
    keys: Vec<&'a str>,
    /// Whether they follow `.Values`.
    is_from_values: bool,
    has_run: bool,
    /// Whether the line only tests them.
    is_test: bool,
}

pub struct Spellings<'a> {
    program: &'a Program,
    reads: &'a Reads,
    /// For each template, with the helpers that it can reach.
    templates: Vec<(u32, HashSet<Spelled<'a>>)>,
}

impl<'a> Spellings<'a> {
    /// For scheduling values, which must be printed: one that is only tested does not count as read.
    pub fn new(graph: &Graph<'a>, reads: &'a Reads) -> Self {
        Self::taking(graph, reads, |_, line, has_run| (has_run, is_test(line)))
    }

    /// For any value. On a line that is not `in_doubt`, only one that is spelled in full counts as read.
    pub fn doubting(graph: &Graph<'a>, reads: &'a Reads, in_doubt: impl Fn(Place) -> bool) -> Self {
        // These leave their later arguments unread.
        let may_stop_early = regex!(r"[\s({](and|or)\s");
        Self::taking(graph, reads, |place, line, has_run| match in_doubt(place) {
            true if !has_run || may_stop_early.is_match(line) => (false, is_test(line)),
            _ => (true, false),
        })
    }

    /// `taken_as` says whether a line is taken to have run, and to be a mere test.
    fn taking(
        graph: &Graph<'a>,
        reads: &'a Reads,
        taken_as: impl Fn(Place, &str, bool) -> (bool, bool),
    ) -> Self {
        let of_template = |file: u32| {
            let mut all = HashSet::new();
            for statement in graph.reached_from(file) {
                let has_run = reads.ran.get(&file).is_some_and(|ran| ran.contains(&statement));
                let lines = graph.places(statement).map(|place| (place, graph.text_at(place)));
                for (place, line) in lines.filter(|(_, line)| line.contains(['.', '"'])) {
                    let (has_run, is_test) = taken_as(place, line, has_run);
                    all.extend(regex!(r#"(?:\.\w+)+|"[\w.-]+""#).find_iter(line).map(|found| {
                        let mut keys: Vec<&str> =
                            found.as_str().trim_matches(['"', '.']).split('.').collect();
                        let start = keys.iter().position(|key| *key == "Values");
                        keys.drain(..start.map_or(0, |at| at + 1));
                        Spelled { keys, is_from_values: start.is_some(), has_run, is_test }
                    }));
                }
            }
            (file, all)
        };
        let run = graph.program.files().filter(|(_, file)| file.is_run());
        Self { program: graph.program, reads, templates: run.map(|(file, _)| of_template(file)).collect() }
    }

    pub fn may_be_read(&self, path: &FieldPath) -> bool {
        let in_template = |(file, spelled): &(u32, HashSet<Spelled>)| {
            let scope = FieldPath::of(&self.program.parts[self.program.file(*file).part].scope);
            let skipped = if path.starts_with(&scope) { scope.0.len() } else { 0 };
            let is_visible = skipped == scope.0.len() || path.keys()[0] == "global";
            is_visible && self.is_read_by(spelled, path, skipped)
        };
        // Values and plain files hold template text too.
        let whole = format!(".Values.{path}");
        let mut values = self.program.parts.iter().filter_map(|part| part.text("values.yaml"));
        self.templates.iter().any(in_template)
            || values.any(|text| text.contains(&whole))
            || self.program.files().any(|(_, file)| !file.is_template() && file.text().contains(&whole))
    }

    /// Whether a subchart's values lie at the path, or inside it.
    pub fn has_scope_in(&self, path: &FieldPath) -> bool {
        self.program.parts.iter().any(|part| FieldPath::of(&part.scope).starts_with(path))
    }

    /// Whether a line that did not run may print all that is inside the value, or hand it on.
    pub fn may_be_used_whole(&self, path: &FieldPath) -> bool {
        let keys = path.keys();
        let is_whole = |one: &Spelled| {
            !one.has_run
                && !one.is_test
                && !one.keys.is_empty()
                && if one.is_from_values { keys.ends_with(&one.keys) } else { one.keys.last() == keys.last() }
        };
        self.all().any(is_whole)
    }

    /// Whether its last two keys or more are spelled after a variable, or after the dot of a `with`.
    pub fn has_tail_of(&self, path: &FieldPath) -> bool {
        let keys = path.keys();
        self.all().any(|one| !one.is_from_values && one.keys.len() > 1 && keys.ends_with(&one.keys))
    }

    /// The keys that the templates spell inside a map of the top chart's values.
    pub fn keys_in(&self, map: &FieldPath) -> Vec<String> {
        let keys = map.keys();
        let next = self
            .all()
            .filter(|one| one.is_from_values)
            .filter_map(|one| one.keys.strip_prefix(&keys[..])?.first());
        Vec::from_iter(next.map(|key| (*key).to_owned()).collect::<BTreeSet<_>>())
    }

    fn all(&self) -> impl Iterator<Item = &Spelled<'a>> {
        self.templates.iter().flat_map(|(_, spelled)| spelled)
    }

    /// The first `skipped` keys of the path only name the subchart that the template is in.
    fn is_read_by(&self, spelled: &HashSet<Spelled>, path: &FieldPath, skipped: usize) -> bool {
        let keys = &path.keys()[skipped..];
        let Some((last, component)) = keys.split_last() else { return true };
        // An entry of a map that a template goes through is not spelled, but the trace has it.
        let knows_component = || {
            component.iter().enumerate().all(|(depth, key)| {
                let outer = FieldPath(path.0[..=skipped + depth].to_vec());
                spelled.iter().any(|one| one.keys.contains(key))
                    || self.reads.inside(&outer).next().is_some()
                    || depth > 0
                        && spelled
                            .iter()
                            .any(|one| !one.has_run && one.keys.last() == Some(&component[depth - 1]))
            })
        };
        spelled.iter().any(|one| {
            let is_exact = one.is_from_values && one.keys.starts_with(keys);
            let is_outer = one.is_from_values && !one.keys.is_empty() && keys.starts_with(&one.keys);
            let is_partly = || {
                let position = one.keys.iter().position(|key| key == last);
                position.is_some_and(|at| !one.is_from_values || keys.ends_with(&one.keys[..=at]))
            };
            match one.has_run {
                true => is_exact && !one.is_test,
                false => is_exact || is_outer && !one.is_test || is_partly() && knows_component(),
            }
        })
    }
}

//! What to explore: the statements that changed, the way to them, and the templates that can run them.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use serde_json::Value;

use crate::diff::edits;
use crate::support::Pair;
use crate::template::{ChangedLines, File, Place, Program};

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
    let (base, head) = (Side::new(programs.base), Side::new(programs.head));
    let words = changed_keys(defaults);
    let mut reached: BTreeMap<String, (bool, bool)> = BTreeMap::new();
    let mut aim = |side: &Side, other: &Side, places: &HashSet<Place>| {
        let edited = side.edited(other, places);
        let readers = words.iter().flat_map(|keys| side.readers(keys));
        let goals: HashSet<u32> = edited.iter().copied().chain(readers).collect();
        let (by_edit, (way, roots)) = (side.way_to(&edited).1, side.way_to(&goals));
        for root in roots {
            let (file, near) = (side.program.file(root), side.below(side.statements_of(root).collect()));
            let has_pod = side
                .lines(&near)
                .iter()
                .any(|place| side.text_at(*place).trim_start().starts_with("containers:"));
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

struct Side<'a> {
    program: &'a Program,
    /// The top statements of each `define` and of each file that is only included.
    bodies: HashMap<&'a str, Vec<u32>>,
    /// The statements that include each of those.
    callers: HashMap<&'a str, Vec<u32>>,
    callees: HashMap<u32, Vec<&'a str>>,
    children: HashMap<u32, Vec<u32>>,
    texts: Vec<Vec<&'a str>>,
}

impl<'a> Side<'a> {
    fn new(program: &'a Program) -> Self {
        let lines = |(_, file): (u32, &'a File)| {
            if file.is_template() { file.text().lines().collect() } else { Vec::new() }
        };
        let (bodies, callers, callees, children) = Default::default();
        let mut side =
            Self { program, bodies, callers, callees, children, texts: program.files().map(lines).collect() };
        for number in 0..program.statements() as u32 {
            let (file, outline) = program.statement(number);
            match (outline.inside, side.body_of(number)) {
                (Some((branch, _)), _) => {
                    side.children.entry(file_start(program, file) + branch).or_default().push(number)
                }
                (None, Some(name)) => side.bodies.entry(name).or_default().push(number),
                (None, None) => {}
            }
        }
        for number in 0..program.statements() as u32 {
            for end in program.statement(number).1.includes.iter().filter(|end| !end.is_empty()) {
                let names: Vec<&str> = match side.bodies.get_key_value(end.as_str()) {
                    Some((name, _)) => vec![name],
                    None => side.bodies.keys().copied().filter(|name| name.ends_with(end)).collect(),
                };
                names.iter().for_each(|name| side.callers.entry(name).or_default().push(number));
                side.callees.entry(number).or_default().extend(names);
            }
        }
        side
    }

    /// The name by which a statement's body is included; `None` in a template that helm runs.
    fn body_of(&self, statement: u32) -> Option<&'a str> {
        let (file, outline) = self.program.statement(statement);
        outline
            .define
            .as_deref()
            .or(Some(self.program.file(file)).filter(|file| !file.is_run()).map(|file| &*file.name))
    }

    fn statements_of(&self, file: u32) -> std::ops::Range<u32> {
        let first = file_start(self.program, file);
        first..first + self.program.file(file).outline().len() as u32
    }

    fn text_at(&self, place: Place) -> &'a str {
        self.texts[place.file as usize].get(place.line as usize - 1).copied().unwrap_or_default()
    }

    fn places(&self, statement: u32) -> impl Iterator<Item = Place> {
        let (file, outline) = self.program.statement(statement);
        outline.lines.iter().map(move |&line| Place { file, line })
    }

    fn lines(&self, statements: &HashSet<u32>) -> HashSet<Place> {
        statements.iter().flat_map(|statement| self.places(*statement)).collect()
    }

    fn parent(&self, statement: u32) -> Option<(u32, bool)> {
        let (file, outline) = self.program.statement(statement);
        outline.inside.map(|(branch, taken)| (file_start(self.program, file) + branch, taken))
    }

    /// A statement's first line, with those of the branches around it.
    fn guarded(&self, statement: u32) -> Vec<(&'a str, bool)> {
        let chain = std::iter::successors(Some((statement, true)), |(inner, _)| self.parent(*inner));
        chain
            .map(|(one, taken)| {
                (self.places(one).next().map_or("", |place| self.text_at(place).trim()), taken)
            })
            .collect()
    }

    /// The statements on changed lines, those that came under other guards, and those that may read a changed file.
    fn edited(&self, other: &Self, places: &HashSet<Place>) -> HashSet<u32> {
        let mut edited = HashSet::new();
        for number in BTreeSet::from_iter(places.iter().map(|place| place.file)) {
            let file = self.program.file(number);
            if !file.is_template() {
                edited.extend(self.file_readers(file));
                continue;
            }
            let twin = other.program.files().find(|(_, twin)| short_name(twin) == short_name(file));
            let known: HashSet<_> = twin
                .into_iter()
                .flat_map(|(twin, _)| other.statements_of(twin))
                .map(|one| other.guarded(one))
                .collect();
            let is_edited = |one: &u32| {
                self.places(*one).any(|place| places.contains(&place))
                    || self.places(*one).next().is_some() && !known.contains(&self.guarded(*one))
            };
            edited.extend(self.statements_of(number).filter(is_edited));
        }
        edited
    }

    fn with_line(&self, test: impl Fn(Place, &str) -> bool) -> Vec<u32> {
        let all = 0..self.program.statements() as u32;
        all.filter(|one| self.places(*one).any(|place| test(place, self.text_at(place)))).collect()
    }

    /// By the file's name, or else by its folder's.
    fn file_readers(&self, file: &File) -> Vec<u32> {
        let inside = &file.name[self.program.parts[file.part].prefix.len() + 1..];
        let names = inside
            .rsplit('/')
            .map(|name| self.with_line(|_, line| line.contains("Files") && line.contains(name)));
        names.into_iter().find(|found| !found.is_empty()).unwrap_or_default()
    }

    /// The statements that seem to read a value, by the deepest of its keys that the templates spell.
    fn readers(&self, keys: &[String]) -> Vec<u32> {
        let names = |text: &str, key: &str| {
            text.match_indices(key).any(|(at, _)| {
                text[..at].ends_with(['.', '"'])
                    && !text[at + key.len()..].starts_with(|c: char| c.is_alphanumeric() || c == '_')
            })
        };
        let at_depth = |depth: usize| {
            let (key, whole) = (&keys[depth], keys[depth.saturating_sub(2)..=depth].join("."));
            let exact = self.with_line(|_, line| names(line, &whole));
            if !exact.is_empty() || depth == 0 {
                return exact;
            }
            // It may be reached through `with`, a variable or a helper's argument.
            let has_parent = |place: Place| names(self.program.file(place.file).text(), &keys[depth - 1]);
            self.with_line(|place, line| names(line, key) && has_parent(place))
        };
        (0..keys.len()).rev().map(at_depth).find(|found| !found.is_empty()).unwrap_or_default()
    }

    /// The steps that lead to the goals, and the templates that they begin in.
    fn way_to(&self, goals: &HashSet<u32>) -> (HashSet<(u32, bool)>, BTreeSet<u32>) {
        let (mut way, mut roots, mut pending) =
            (HashSet::new(), BTreeSet::new(), Vec::from_iter(goals.iter().copied()));
        while let Some(statement) = pending.pop() {
            let steps = match (self.parent(statement), self.body_of(statement)) {
                (Some(branch), _) => vec![branch],
                (None, Some(name)) => {
                    self.callers.get(name).into_iter().flatten().map(|caller| (*caller, true)).collect()
                }
                (None, None) => {
                    roots.insert(self.program.statement(statement).0);
                    continue;
                }
            };
            pending.extend(steps.into_iter().filter(|step| way.insert(*step)).map(|(next, _)| next));
        }
        (way, roots)
    }

    fn below(&self, mut all: HashSet<u32>) -> HashSet<u32> {
        let mut pending = Vec::from_iter(all.iter().copied());
        while let Some(statement) = pending.pop() {
            let called =
                self.callees.get(&statement).into_iter().flatten().flat_map(|name| &self.bodies[name]);
            let next = self.children.get(&statement).into_iter().flatten().chain(called);
            pending.extend(next.filter(|one| all.insert(**one)));
        }
        all
    }
}

fn file_start(program: &Program, file: u32) -> u32 {
    program.file(file).first_statement
}

//! What to search: the templates whose terms differ, and those that can run an edited line. The terms do not say
//! what makes a template fail, and the prover cannot read every template.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use crate::manifest::FieldPath;
use crate::proof::{Differing, Keys};
use crate::support::Pair;
use crate::template::{ChangedLines, Place, Program};

/// One side's edited statements, by their numbers.
#[derive(Default)]
pub struct Edited {
    pub goals: HashSet<u32>,
    /// The branches and calls that lead to a goal, with whether each must be taken.
    pub way: HashSet<(u32, bool)>,
    pub goal_lines: HashSet<Place>,
    /// The goals with what they enclose and call, and the lines of all those.
    pub near: HashSet<u32>,
    near_lines: HashSet<Place>,
    /// The edited files that are not templates, each without folder or extension, as a value may name it.
    pub plain_files: BTreeMap<u32, String>,
}

impl Edited {
    pub fn both(programs: Pair<&Program>, changed: &ChangedLines) -> Pair<Self> {
        let statements = |is_removed| {
            let lines = changed.lines.iter().filter(move |line| line.is_removed == is_removed);
            lines.flat_map(|line| line.statements.iter().copied())
        };
        Pair {
            base: Self::new(programs.base, &changed.places.base, statements(true)),
            head: Self::new(programs.head, &changed.places.head, statements(false)),
        }
    }

    /// `statements` count as edited too, as a branch does whose `end` has moved.
    fn new(program: &Program, changed: &HashSet<Place>, statements: impl Iterator<Item = u32>) -> Self {
        let files = BTreeSet::from_iter(changed.iter().map(|place| place.file));
        let in_files = || files.iter().flat_map(|file| program.statements_of(*file));
        let on_lines = in_files().filter(|one| program.places(*one).any(|place| changed.contains(&place)));
        let goals = HashSet::from_iter(on_lines.chain(statements));
        let is_enclosed =
            |one: &u32| program.branches_around(*one).any(|(branch, _)| goals.contains(&branch));
        let mut near = HashSet::from_iter(in_files().filter(is_enclosed).chain(goals.iter().copied()));
        near.extend(program.helpers_of(near.clone()));
        let stem = |file: &u32| Path::new(&program.file(*file).name).file_stem()?.to_str().map(str::to_owned);
        let is_plain =
            |file: &&u32| !program.file(**file).is_template() && !program.file(**file).name.contains(".md");
        Self {
            way: program.way_to(&goals),
            goal_lines: &program.lines_of(&goals) | changed,
            near_lines: program.lines_of(&near),
            plain_files: files
                .iter()
                .filter(is_plain)
                .filter_map(|file| Some((*file, stem(file)?)))
                .collect(),
            goals,
            near,
        }
    }

    /// Whether it is a branch or a call that leads to a goal.
    pub fn is_on_way(&self, statement: u32) -> bool {
        self.way.contains(&(statement, true)) || self.way.contains(&(statement, false))
    }

    pub fn is_goal_or_on_way(&self, statement: u32) -> bool {
        self.goals.contains(&statement) || self.is_on_way(statement)
    }

    pub fn is_near(&self, place: &Place) -> bool {
        self.near_lines.contains(place) || self.plain_files.contains_key(&place.file)
    }

    /// The short names of the templates that can run a goal.
    fn templates<'a>(&self, program: &'a Program) -> BTreeSet<&'a str> {
        let all = self.goals.iter().chain(self.way.iter().map(|(statement, _)| statement));
        let outermost =
            all.map(|one| program.statement(*one)).filter(|(_, outline)| outline.define.is_none());
        outermost.map(|(file, _)| program.file(file).short_name()).collect()
    }
}

/// Templates that are searched together, by their short names, with what their terms say.
#[derive(Default)]
pub struct Aim {
    pub templates: BTreeSet<String>,
    /// Whether they can run an edited line, and not only read a changed default.
    pub is_edited: bool,
    pub has_pod: bool,
    pub terms: Differing,
}

pub fn has(all: &BTreeSet<Keys>, path: &FieldPath) -> bool {
    let keys = Keys::from(path);
    !path.0.is_empty() && all.iter().any(|own| own.meets(&keys).is_some())
}

impl Aim {
    /// Whether the terms have all that may differ in what is printed.
    pub fn is_exact(&self) -> bool {
        !self.terms.is_unread
    }

    fn absorb(mut self, other: Self) -> Self {
        self.templates.extend(other.templates);
        self.terms.absorb(other.terms);
        Self { is_edited: true, has_pod: true, ..self }
    }
}

/// `changed_defaults` count for the templates that the prover cannot read. Those are all searched if anything has
/// changed that is no line of a template.
pub fn aims(
    programs: Pair<&Program>,
    edited: &Pair<Edited>,
    differing: BTreeMap<String, Differing>,
    changed_defaults: &BTreeSet<Keys>,
) -> Vec<Aim> {
    let with_edits = &edited.base.templates(programs.base) | &edited.head.templates(programs.head);
    let dependencies = programs
        .map(|program| Vec::from_iter(program.parts.iter().map(|part| &part.metadata["dependencies"])));
    let has_plain_edits = edited.any(|side| !side.plain_files.is_empty());
    let has_other_changes =
        !changed_defaults.is_empty() || has_plain_edits || dependencies.base != dependencies.head;
    let aim = |(name, mut terms): (String, Differing)| {
        let is_edited = with_edits.contains(&*name) || has_plain_edits && terms.is_unread;
        terms.changed.extend(changed_defaults.iter().filter(|_| terms.is_unread).cloned());
        let is_wanted =
            is_edited || terms.has_places || terms.has_doubts || terms.is_unread && has_other_changes;
        let has_pod = terms.prints.any(|side| side.has_pod) || terms.has_doubts;
        is_wanted.then(|| Aim { templates: [name].into(), is_edited, has_pod, terms })
    };
    let mut all = Vec::from_iter(differing.into_iter().filter_map(aim));

    // A resource that leaves one template may be the one that comes to another.
    let gain = |aim: &Aim| aim.terms.prints.head.resources.cmp(&aim.terms.prints.base.resources);
    if all.iter().any(|aim| gain(aim).is_lt()) && all.iter().any(|aim| gain(aim).is_gt()) {
        let together = all.extract_if(.., |aim| gain(aim).is_ne()).fold(Aim::default(), Aim::absorb);
        all.push(together);
    }
    all
}

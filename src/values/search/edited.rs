//! The edited statements, and the way to them. The terms do not say what makes a template fail, and the prover cannot
//! read every template.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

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
    pub fn templates<'a>(&self, program: &'a Program) -> BTreeSet<&'a str> {
        let all = self.goals.iter().chain(self.way.iter().map(|(statement, _)| statement));
        let outermost =
            all.map(|one| program.statement(*one)).filter(|(_, outline)| outline.define.is_none());
        outermost.map(|(file, _)| program.file(file).short_name()).collect()
    }
}

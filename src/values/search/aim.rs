//! What to explore: the statements that changed, the way to them, and the templates that can run them.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::path::Path;

use serde_json::Value;

use super::goals::{
    changed_keys, defaults_that_include, edited, readers, short_name, switched, with_variables,
};
use crate::support::Pair;
use crate::template::{ChangedLines, Graph, Place, Program};

/// Templates that are explored together, by their names without the chart's own.
pub struct TemplateGroup {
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
    /// The same for the claim templates of StatefulSets.
    pub way_to_claims: HashSet<(u32, bool)>,
    /// The lines of the goals.
    pub goal_lines: HashSet<Place>,
    /// The goals with what they enclose and call, and the lines of all those.
    pub near: HashSet<u32>,
    pub near_lines: HashSet<Place>,
    /// The changed files that are not templates, without folder or extension, as a value may name them.
    pub file_names: Vec<String>,
}

impl Aim {
    /// Whether it is a branch or a call that leads to a goal.
    pub fn is_on_way(&self, statement: u32) -> bool {
        self.way.contains(&(statement, true)) || self.way.contains(&(statement, false))
    }

    pub fn is_goal_or_on_way(&self, statement: u32) -> bool {
        self.goals.contains(&statement) || self.is_on_way(statement)
    }

    pub fn is_on_way_to_claims(&self, statement: u32) -> bool {
        self.way_to_claims.contains(&(statement, true)) || self.way_to_claims.contains(&(statement, false))
    }
}

pub fn aim(
    programs: Pair<&Program>,
    changed: &ChangedLines,
    defaults: Pair<&Value>,
) -> (Pair<Aim>, Vec<TemplateGroup>) {
    let (base, head) = (Graph::new(programs.base), Graph::new(programs.head));
    let changed_defaults = changed_keys(defaults);
    let mut reached: BTreeMap<String, TemplateGroup> = BTreeMap::new();
    let mut aim = |side: &Graph, other: &Graph, places: &HashSet<Place>, defaults: &Value| {
        let edited = edited(side, other, places);
        let including = defaults_that_include(side, &edited, defaults);
        let readers = changed_defaults.iter().chain(&including).flat_map(|keys| readers(side, keys));
        let goals = edited.iter().copied().chain(readers).chain(switched(side, other)).collect();
        let goals = with_variables(side, goals);
        let (_, edited_templates) = side.way_to(&edited);
        let (way, templates) = side.way_to(&goals);
        for number in templates {
            let file = side.program.file(number);
            let name = short_name(file).to_owned();
            let alone = TemplateGroup { templates: [name.clone()].into(), is_edited: false, has_pod: false };
            let target = reached.entry(name).or_insert(alone);
            target.is_edited |= edited_templates.contains(&number);
            target.has_pod |= side.has_pod(number) || file.text().contains("olerations");
        }
        let near = side.below(goals.clone());
        let claims = side.with_line(|_, line| line.contains("volumeClaimTemplates:"));
        Aim {
            way_to_claims: side.way_to(&claims.into_iter().collect()).0,
            goal_lines: side.lines(&goals),
            near_lines: side.lines(&near),
            goals,
            way,
            near,
            file_names: plain_file_names(side.program, places),
        }
    };
    let aims = Pair {
        base: aim(&base, &head, &changed.places.base, defaults.base),
        head: aim(&head, &base, &changed.places.head, defaults.head),
    };

    // A resource that leaves one template may be the one that comes to another.
    let left = with_own_resources(&base, &head, &changed.places.base);
    let came = with_own_resources(&head, &base, &changed.places.head);
    let mut together = if left.is_empty() || came.is_empty() { BTreeSet::new() } else { &left | &came };
    together.retain(|name| reached.contains_key(name));
    reached.retain(|name, _| !together.contains(name));
    let mut targets = Vec::from_iter(reached.into_values());
    if !together.is_empty() {
        targets.push(TemplateGroup { templates: together, is_edited: true, has_pod: true });
    }
    (aims, targets)
}

fn plain_file_names(program: &Program, places: &HashSet<Place>) -> Vec<String> {
    let numbers = BTreeSet::from_iter(places.iter().map(|place| place.file));
    let files = numbers.into_iter().map(|number| program.file(number)).filter(|file| !file.is_template());
    files.filter_map(|file| Some(Path::new(&file.name).file_stem()?.to_str()?.to_owned())).collect()
}

/// The templates that only this side has, or in which only this side begins some resource.
fn with_own_resources(side: &Graph, other: &Graph, places: &HashSet<Place>) -> BTreeSet<String> {
    let kinds = |program: &Program, name: &str| {
        let (_, file) = program.files().find(|(_, file)| short_name(file) == name)?;
        Some(file.text().lines().filter(|line| line.starts_with("kind:")).count())
    };
    let files = BTreeSet::from_iter(places.iter().map(|place| place.file));
    let names =
        files.into_iter().map(|file| side.program.file(file)).filter(|file| file.is_run()).map(short_name);
    let edited = names.filter(|name| kinds(side.program, name) > kinds(other.program, name));
    // A subchart under another alias has no changed line.
    let theirs: HashSet<&str> = other.program.files().map(|(_, file)| short_name(file)).collect();
    let lone = side.program.files().map(|(_, file)| short_name(file)).filter(|name| !theirs.contains(name));
    edited.chain(lone).map(str::to_owned).collect()
}

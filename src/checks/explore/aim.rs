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
    /// The same for the claim templates of StatefulSets.
    pub way_to_claims: HashSet<(u32, bool)>,
    /// The lines of the goals.
    pub goal_lines: HashSet<Place>,
    /// The goals with what they enclose and call, and the lines of all those.
    pub near: HashSet<u32>,
    pub near_lines: HashSet<Place>,
    /// Those of the changed files that are no templates, without folder or extension. A value may choose one by that.
    pub file_names: Vec<String>,
}

pub fn aim(
    programs: Pair<&Program>,
    changed: &ChangedLines,
    defaults: Pair<&Value>,
) -> (Pair<Aim>, Vec<Target>) {
    let (base, head) = (Graph::new(programs.base), Graph::new(programs.head));
    let changed_defaults = changed_keys(defaults);
    let mut reached: BTreeMap<String, (bool, bool)> = BTreeMap::new();
    let mut aim = |side: &Graph, other: &Graph, places: &HashSet<Place>, defaults: &Value| {
        let edited = edited(side, other, places);
        let including = defaults_that_include(side, &edited, defaults);
        let readers = changed_defaults.iter().chain(&including).flat_map(|keys| readers(side, keys));
        let goals = with_variables(
            side,
            edited.iter().copied().chain(readers).chain(switched(side, other)).collect(),
        );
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
        let files = BTreeSet::from_iter(places.iter().map(|place| place.file));
        let files = files.into_iter().map(|file| side.program.file(file)).filter(|file| !file.is_template());
        let file_names =
            files.filter_map(|file| Some(Path::new(&file.name).file_stem()?.to_str()?.to_owned())).collect();
        let way_to_claims = side
            .way_to(&side.with_line(|_, line| line.contains("volumeClaimTemplates:")).into_iter().collect())
            .0;
        Aim {
            way_to_claims,
            goal_lines: side.lines(&goals),
            near_lines: side.lines(&near),
            goals,
            way,
            near,
            file_names,
        }
    };
    let aims = Pair {
        base: aim(&base, &head, &changed.places.base, defaults.base),
        head: aim(&head, &base, &changed.places.head, defaults.head),
    };

    // A resource that leaves one template may be the one that comes to another.
    let (left, came) = (
        with_own_resources(&base, &head, &changed.places.base),
        with_own_resources(&head, &base, &changed.places.head),
    );
    let mut together = if left.is_empty() || came.is_empty() { BTreeSet::new() } else { &left | &came };
    together.retain(|name| reached.contains_key(name));
    let single = |(name, (is_edited, has_pod)): (String, (bool, bool))| Target {
        templates: [name].into(),
        is_edited,
        has_pod,
    };
    let mut targets: Vec<Target> =
        reached.into_iter().filter(|(name, _)| !together.contains(name)).map(single).collect();
    targets.extend((!together.is_empty()).then_some(Target {
        templates: together,
        is_edited: true,
        has_pod: true,
    }));
    (aims, targets)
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

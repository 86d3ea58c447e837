//! Chooses the templates to search.

use std::collections::{BTreeMap, BTreeSet};

use super::aim::Aim;
use super::space::Space;
use crate::proof::{Differing, Keys};

/// `changed_defaults` count for the templates that the prover cannot read. Those are all searched if anything has
/// changed that is no line of a template.
pub fn aims(
    space: &Space,
    differing: BTreeMap<String, Differing>,
    changed_defaults: &BTreeSet<Keys>,
) -> Vec<Aim> {
    let (programs, edited) = (space.starts[0].traced.map(|side| &*side.program), &space.edited);
    let in_cells = space.starts.iter().flat_map(|start| &start.traced.head.trace.templates);
    let reading = in_cells
        .filter(|one| one.log.files.iter().any(|(_, file)| edited.head.plain_files.contains_key(file)));
    let mut with_edits = BTreeSet::from_iter(reading.map(|one| programs.head.file(one.file).short_name()));
    with_edits
        .extend(edited.base.templates(programs.base).into_iter().chain(edited.head.templates(programs.head)));
    let dependencies = programs
        .map(|program| Vec::from_iter(program.parts.iter().map(|part| &part.metadata["dependencies"])));
    let has_other_changes = !changed_defaults.is_empty()
        || edited.any(|side| !side.plain_files.is_empty())
        || dependencies.base != dependencies.head;
    let aim = |(name, mut terms): (String, Differing)| {
        let has_pod = terms.prints.any(|side| side.has_pod);
        if space.is_blind && has_pod {
            (terms.is_unread, terms.has_doubts) = (true, true);
        }
        terms.changed.extend(changed_defaults.iter().filter(|_| terms.is_unread).cloned());
        let is_edited = with_edits.contains(&*name);
        let is_wanted =
            is_edited || terms.has_places || terms.has_doubts || terms.is_unread && has_other_changes;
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

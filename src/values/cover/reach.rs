//! Searches for values under which one template prints a resource.

use std::cmp::Reverse;
use std::collections::{BTreeSet, BinaryHeap, HashSet};

use super::chooser::Chooser;
use super::{WHOLE_CHART, asked_apis, with_apis};
use crate::support::{hash, progress};
use crate::values::budget::{INPUTS_TO_COVER, INPUTS_TO_MEND};
use crate::values::search::aim::Aim;
use crate::values::search::input::{Input, Plausibility};
use crate::values::search::space::{Space, in_scope};
use crate::values::search::variations::{Distance, Variations};

/// The inputs with which the template gets further are varied first.
pub fn reach(chooser: &Chooser, base: &Input, template: &str) -> Option<Input> {
    progress::doing(format!("looking for values that render {template}"));
    let (space, aim) = (chooser.space, Aim::at(template));
    let mut variations = Variations::new(space, Some(&aim));
    let mut inputs = Vec::from_iter([base].into_iter().chain(chooser.chosen.iter().skip(1)).cloned());
    // How far the input got that each is a variation of, and its place in `inputs`.
    let mut waiting = BinaryHeap::from_iter(
        (0..inputs.len()).map(|at| (if at == 0 { usize::MAX } else { 1 }, Reverse(at))),
    );
    let (mut offered, mut ways) = (HashSet::new(), HashSet::new());
    let prints = |input: &Input| chooser.render(input).prints(template);
    let errors = |input: &Input| chooser.render(input).errors();
    // Values that make it print something invalid serve only if no others are found soon.
    let (mut invalid, mut tries) = (None, INPUTS_TO_COVER);
    while let Some((_, Reverse(at))) = waiting.pop().filter(|_| tries > 0) {
        tries -= 1;
        let input = inputs[at].clone();
        let traced = space.run(&input, Some(&aim), true);
        variations.note_reads(&traced.base);
        let own = || in_scope(Some(&aim), &traced.head);
        let has_printed = own().any(|one| one.text.contains("kind:"));
        if (has_printed || traced.head.trace.stop.is_some())
            && let Some(whole) = space
                .repaired(with_apis(space, input.clone()), WHOLE_CHART)
                .map(|own| with_apis(space, own))
                .filter(prints)
        {
            let least = chooser.minimized(&whole, |smaller| smaller.prints(template));
            let without_holes = with_what_is_printed(space, &variations, &aim, least);
            let found = Some(without_holes).filter(prints).unwrap_or(whole);
            if errors(&found) <= errors(&inputs[0]).max(errors(&Input::of_cell(found.start))) {
                return Some(found);
            }
            invalid.get_or_insert(found);
            tries = tries.min(INPUTS_TO_MEND);
        }
        let way = BTreeSet::from_iter(own().flat_map(|one| {
            one.log.ran.iter().map(hash).chain(one.log.reads.iter().map(|read| hash(&read.path)))
        }));
        let rank =
            if ways.insert(hash(&way)) && traced.head.trace.stop.is_none() { way.len() + 1 } else { 0 };
        let each = variations
            .of(&input, &traced, Distance::Far)
            .into_iter()
            .flat_map(|one| one.settings.into_iter().enumerate());
        let mut settings = Vec::from_iter(each.filter(|(_, one)| {
            one.plausibility > Plausibility::Odd && !one.value.is_null() && !input.sets(&one.path)
        }));
        settings.sort_by_key(|(place, _)| *place);
        let with_api = asked_apis(&traced.head)
            .into_iter()
            .map(|api| Input { apis: [input.apis.clone(), vec![api]].concat(), ..input.clone() });
        for other in with_api
            .chain(settings.into_iter().map(|(_, one)| input.with(one)))
            .filter(|other| offered.insert(other.digest()))
        {
            waiting.push((rank, Reverse(inputs.len())));
            inputs.push(other);
        }
    }
    invalid
}

/// An entry that we made up gets the fields that the template prints in any case.
fn with_what_is_printed(space: &Space, variations: &Variations, aim: &Aim, input: Input) -> Input {
    let all = variations.of(&input, &space.run(&input, Some(aim), true), Distance::InTheWay);
    let missing = all.into_iter().filter(|one| one.is_missing);
    input.with_all(missing.filter_map(|one| one.settings.into_iter().next()).collect())
}

//! Counts the changed template lines, and those of them that ran.

use std::collections::HashSet;

use crate::findings::Results;
use crate::render::{CellGroup, Request, Traces};
use crate::support::Pair;
use crate::template::{ChangedLine, ChangedLines};

/// The statements that the cells run, on each side.
pub fn ran(groups: &[CellGroup], traces: &Traces) -> Pair<HashSet<u32>> {
    let mut ran: Pair<HashSet<u32>> = Pair::default();
    let add = |ran: &mut HashSet<u32>, request: &Request| {
        for traced in [request, &request.as_upgrade()].into_iter().filter_map(|request| traces.of(request)) {
            ran.extend(traced.trace.logs().flat_map(|log| &log.ran));
        }
    };
    let asked = groups.iter().filter(|group| group.cells.iter().any(|planned| planned.requested));
    for planned in asked.map(CellGroup::first) {
        add(&mut ran.head, &planned.head);
        if let Some(pair) = planned.compared() {
            add(&mut ran.base, &pair.base);
            add(&mut ran.head, &pair.head);
        }
    }
    ran
}

pub fn idle<'a>(
    changed: &'a ChangedLines,
    ran: &Pair<HashSet<u32>>,
) -> impl Iterator<Item = &'a ChangedLine> {
    changed.lines.iter().filter(|line| {
        !line.statements.iter().any(|one| if line.is_removed { &ran.base } else { &ran.head }.contains(one))
    })
}

pub fn count(changed: &ChangedLines, ran: &Pair<HashSet<u32>>) -> Results {
    Results {
        changed_lines: changed.lines.len(),
        exercised_lines: changed.lines.len() - idle(changed, ran).count(),
        ..Results::default()
    }
}

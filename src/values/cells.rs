//! The cells in which values are varied.

use std::cmp::Reverse;

use crate::render::{CellGroup, PlannedCell};

/// The newest cell of each group that `--cell` selects. The newest of all come first.
pub fn newest_cells<'a>(groups: &'a [CellGroup]) -> Vec<&'a PlannedCell> {
    let is_wanted = |planned: &&PlannedCell| planned.should_render();
    let order = |planned: &&'a PlannedCell| (Reverse(&planned.cell.version), planned.position);
    let mut cells: Vec<&PlannedCell> =
        groups.iter().filter_map(|group| group.cells.iter().filter(is_wanted).min_by_key(order)).collect();
    cells.sort_by_key(order);
    cells
}

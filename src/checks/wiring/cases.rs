//! Chooses the cases to probe.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::traces::Site;
use crate::noise::{MaskedRender, MaskedResource};
use crate::render::{CellGroup, PlannedCell, Renderer, Request};

/// The newest cell of each group that `--cell` selects, in any shard. The newest of all come first.
pub fn newest_cells<'a>(groups: &'a [CellGroup]) -> Vec<&'a PlannedCell> {
    let is_wanted = |planned: &&PlannedCell| planned.should_render();
    let order = |planned: &&'a PlannedCell| (Reverse(&planned.cell.version), planned.position);
    let mut cells: Vec<&PlannedCell> =
        groups.iter().filter_map(|group| group.cells.iter().filter(is_wanted).min_by_key(order)).collect();
    cells.sort_by_key(order);
    cells
}

/// The resources that take scheduling values.
pub fn sites(render: &MaskedRender) -> BTreeSet<Site> {
    // An operator's resource may have no scheduling field until a value gives it one.
    let takes_values = |resource: &&Arc<MaskedResource>| {
        resource.is_workload()
            || !resource.is_built_in()
                && (resource.body["spec"].get("replicas").is_some()
                    || !resource.scheduling_fields().is_empty())
    };
    render.resources.iter().filter(takes_values).map(|resource| Site::of(resource)).collect()
}

/// Few cells that between them render every resource that takes scheduling values.
pub fn few_cases<'a>(
    groups: &'a [CellGroup],
    renderer: &Renderer,
    request: fn(&PlannedCell) -> Option<&Request>,
) -> Result<Vec<(&'a PlannedCell, MaskedRender)>> {
    let rendered = newest_cells(groups)
        .into_par_iter()
        .filter_map(|planned| Some((planned, request(planned)?)))
        .map(|(planned, request)| Ok(renderer.render(request)?.ok().map(|render| (planned, render))));
    let candidates: Vec<(&PlannedCell, MaskedRender)> =
        rendered.collect::<Result<Vec<_>>>()?.into_iter().flatten().collect();
    let mut left: Vec<BTreeSet<Site>> = candidates.iter().map(|(_, render)| sites(render)).collect();
    let mut chosen = Vec::new();
    while let Some((best, new)) = left
        .iter()
        .cloned()
        .enumerate()
        .min_by_key(|(_, new)| Reverse(new.len()))
        .filter(|(_, new)| chosen.is_empty() || !new.is_empty())
    {
        left.iter_mut().for_each(|sites| sites.retain(|site| !new.contains(site)));
        chosen.push(candidates[best].clone());
    }
    Ok(chosen)
}

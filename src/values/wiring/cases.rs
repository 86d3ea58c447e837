//! Chooses the cases in which values are followed.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::landings::Site;
use crate::noise::{MaskedRender, MaskedResource};
use crate::render::{CellGroup, PlannedCell, Renderer};
use crate::values::cells::newest_cells;

/// The resources that take scheduling values.
fn sites(render: &MaskedRender) -> BTreeSet<Site> {
    // An operator's resource may have no scheduling field until a value gives it one.
    let takes_values = |resource: &&Arc<MaskedResource>| {
        resource.is_workload()
            || !resource.is_built_in()
                && (resource.body["spec"].get("replicas").is_some()
                    || !resource.scheduling_fields().is_empty())
    };
    render.resources.iter().filter(takes_values).map(|resource| Site::of(resource)).collect()
}

/// Few cells that between them render, on both sides, every resource that takes scheduling values.
/// Each comes with the templates that give nothing which the earlier cells do not.
pub fn few_cases<'a>(
    groups: &'a [CellGroup],
    renderer: &Renderer,
) -> Result<Vec<(&'a PlannedCell, BTreeSet<String>)>> {
    let renders = |planned: &'a PlannedCell| {
        let requests = [&planned.head].into_iter().chain(planned.compared().map(|pair| &pair.base));
        let renders: Vec<_> = requests.map(|request| renderer.render(request)).collect::<Result<_>>()?;
        Ok((planned, Vec::from_iter(renders.into_iter().flatten())))
    };
    let mut candidates: Vec<_> = newest_cells(groups).into_par_iter().map(renders).collect::<Result<_>>()?;
    candidates.retain(|(_, renders)| !renders.is_empty());
    let mut left: Vec<BTreeSet<Site>> =
        candidates.iter().map(|(_, renders)| renders.iter().flat_map(sites).collect()).collect();
    let mut chosen = Vec::new();
    let mut seen: BTreeSet<Site> = BTreeSet::new();
    while let Some(best) = (0..left.len()).min_by_key(|at| Reverse(left[*at].len())) {
        let new = std::mem::take(&mut left[best]);
        if new.is_empty() && !chosen.is_empty() {
            break;
        }
        left.iter_mut().for_each(|sites| sites.retain(|site| !new.contains(site)));
        let (planned, renders) = &candidates[best];
        let own: BTreeSet<Site> =
            renders.iter().flat_map(MaskedRender::all).map(|one| Site::of(one)).collect();
        let with_more = BTreeSet::from_iter(own.difference(&seen).map(|site| &site.template));
        let known = seen.iter().map(|site| &site.template).filter(|template| !with_more.contains(template));
        chosen.push((*planned, known.cloned().collect()));
        seen.extend(own);
    }
    Ok(chosen)
}

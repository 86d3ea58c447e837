//! Probes both sides with the same values, and finds the wires that are lost or new.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use rayon::prelude::*;
use serde_json::Value;

use super::cases::{few_cases, newest_cells, sites};
use super::changes::ProbedSides;
use super::chart::{ProbedCase, ProbedChart};
use super::scheduling_values::SchedulingValue;
use super::traces::Site;
use crate::model::Finding;
use crate::noise::MaskedRender;
use crate::render::{CellGroup, PlannedCell, Request};
use crate::support::Pair;

/// The baseline's probed cases, and what the head does otherwise with the same values.
pub fn compare(
    cells: &[CellGroup],
    base: &ProbedChart,
    head: &ProbedChart,
) -> Result<(Vec<ProbedCase>, Vec<Finding>)> {
    let renderer = head.renderer;
    let on_both = |Pair { base: old_request, head: new_request }: &Pair<Request>,
                   work: &dyn Fn(&ProbedSides) -> Result<Vec<Finding>>| {
        let (Ok(old), Ok(new)) = (renderer.render(old_request)?, renderer.render(new_request)?) else {
            return Ok(Vec::new());
        };
        base.with_prober(old_request, &old, |old| {
            head.with_prober(new_request, &new, |new| {
                work(&ProbedSides::new([old, new], &head.release.namespace))
            })
        })
    };
    let in_full = |(planned, plain): (&PlannedCell, MaskedRender)| {
        let Some(requests) = planned.compared() else { return Ok(None) };
        let Ok(new_plain) = renderer.render(&requests.head)? else { return Ok(None) };
        let (old, new) =
            rayon::join(|| base.probe(&requests.base, plain), || head.probe(&requests.head, new_plain));
        let (old, new) = (old?, new?);
        let findings = on_both(requests, &|sides| {
            sides.value_by_value([&old.scheduling_values, &new.scheduling_values], [&old.probed, &new.probed])
        })?;
        Ok(Some((old, findings)))
    };
    let chosen = few_cases(cells, renderer, |planned| planned.compared().map(|pair| &pair.base))?;
    let (cases, mut findings): (Vec<ProbedCase>, Vec<Vec<Finding>>) =
        chosen.into_par_iter().map(in_full).collect::<Result<Vec<_>>>()?.into_iter().flatten().unzip();

    let traces = || {
        cases.iter().flat_map(|case| {
            case.scheduling_values.iter().filter_map(|scheduling_value| {
                Some((scheduling_value, case.probed.traces.get(&scheduling_value.name)?))
            })
        })
    };
    let known: BTreeSet<(Site, String)> = traces()
        .flat_map(|(scheduling_value, trace)| {
            trace.landings.iter().map(|(site, _)| (site.clone(), scheduling_value.marker()))
        })
        .collect();
    let accepted: BTreeMap<&String, Option<&Value>> =
        traces().map(|(scheduling_value, trace)| (&scheduling_value.name, trace.shape.as_ref())).collect();
    let briefly = |requests: &Pair<Request>| {
        let mut scheduling_values = base.scheduling_values(&requests.base);
        scheduling_values.iter_mut().for_each(|scheduling_value| {
            scheduling_value.shapes = accepted
                .get(&scheduling_value.name)
                .map_or_else(|| scheduling_value.shapes.clone(), |shape| Vec::from_iter(shape.cloned()))
        });
        let (all, general): (Vec<&SchedulingValue>, Vec<&SchedulingValue>) = (
            scheduling_values.iter().collect(),
            scheduling_values.iter().filter(|scheduling_value| scheduling_value.is_general()).collect(),
        );
        // The others would shadow the general values.
        let groups = [Some(&all), Some(&general).filter(|general| general.len() < all.len())]
            .into_iter()
            .flatten()
            .filter(|group| !group.is_empty());
        on_both(requests, &|sides| {
            Ok(groups
                .clone()
                .map(|group| sides.all_at_once(group, &known))
                .collect::<Result<Vec<_>>>()?
                .concat())
        })
    };
    let mut requests: Vec<Pair<Request>> = newest_cells(cells)
        .into_iter()
        .filter_map(|planned| planned.compared().cloned())
        .filter(|pair| pair.base.input.digest != pair.head.input.digest)
        .collect();
    for pair in requests.clone().into_iter().filter(|pair| renderer.wants_upgrade(&pair.base)) {
        let [install, upgrade] = [renderer.render(&pair.base)?, renderer.render(&pair.base.as_upgrade())?]
            .map(|render| render.map(|render| sites(&render)).unwrap_or_default());
        requests.extend((!upgrade.is_subset(&install)).then(|| pair.map(Request::as_upgrade)));
    }
    findings.extend(requests.par_iter().map(briefly).collect::<Result<Vec<_>>>()?);
    Ok((cases, findings.concat()))
}

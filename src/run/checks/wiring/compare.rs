//! Probes both sides with the same values, and finds the wires that are lost or new.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::Result;
use rayon::prelude::*;
use serde_json::Value;

use super::cases::{few_cases, newest_slots, sites};
use super::studied::{ProbedCase, Studied};
use crate::model::Finding;
use crate::noise::View;
use crate::run::plan::{Plan, Slot};
use crate::source::job::Job;
use crate::wiring::changes::ProbedSides;
use crate::wiring::scheduling_values::SchedulingValue;
use crate::wiring::traces::Site;

/// The baseline's probed cases, and what the head does otherwise with the same values.
pub fn compare(plan: &Plan, base: &Studied, head: &Studied) -> Result<(Vec<ProbedCase>, Vec<Finding>)> {
    let on_both = |(old_job, new_job): &(Job, Job), work: &dyn Fn(&ProbedSides) -> Result<Vec<Finding>>| {
        let (Ok(old), Ok(new)) = (plan.view(old_job)?, plan.view(new_job)?) else { return Ok(Vec::new()) };
        base.with_prober(old_job, &old, |old| {
            head.with_prober(new_job, &new, |new| work(&ProbedSides::new([old, new], plan.namespace())))
        })
    };
    let in_full = |(slot, plain): (&Slot, View)| {
        let Some(jobs) = slot.compared() else { return Ok(None) };
        let Ok(new_plain) = plan.view(&jobs.1)? else { return Ok(None) };
        let (old, new) = rayon::join(|| base.probe(&jobs.0, plain), || head.probe(&jobs.1, new_plain));
        let (old, new) = (old?, new?);
        let findings = on_both(jobs, &|sides| {
            sides.value_by_value([&old.scheduling_values, &new.scheduling_values], [&old.probed, &new.probed])
        })?;
        Ok(Some((old, findings)))
    };
    let chosen = few_cases(plan, |slot| slot.compared().map(|(base, _)| base))?;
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
    let briefly = |jobs: &(Job, Job)| {
        let mut scheduling_values = base.scheduling_values(&jobs.0);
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
        on_both(jobs, &|sides| {
            Ok(groups
                .clone()
                .map(|group| sides.all_at_once(group, &known))
                .collect::<Result<Vec<_>>>()?
                .concat())
        })
    };
    let mut jobs: Vec<(Job, Job)> = newest_slots(plan)
        .into_iter()
        .filter_map(|slot| slot.compared().cloned())
        .filter(|(old, new)| old.input.digest != new.input.digest)
        .collect();
    for (old, new) in jobs.clone().into_iter().filter(|(old, _)| plan.wants_upgrade(old)) {
        let [install, upgrade] = [plan.view(&old)?, plan.view(&old.as_upgrade())?]
            .map(|view| view.map(|view| sites(&view)).unwrap_or_default());
        jobs.extend((!upgrade.is_subset(&install)).then(|| (old.as_upgrade(), new.as_upgrade())));
    }
    findings.extend(jobs.par_iter().map(briefly).collect::<Result<Vec<_>>>()?);
    Ok((cases, findings.concat()))
}

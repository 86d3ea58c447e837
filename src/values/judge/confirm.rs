//! Has helm render an input that the tracer proposes. Only what helm shows is reported.

use std::cell::LazyCell;
use std::collections::BTreeSet;

use anyhow::Result;

use super::observation::{Observation, refusal};
use super::{Judge, upgrades};
use crate::findings::{Results, What, failure_finding};
use crate::model::{Circumstance, Detail};
use crate::support::Pair;
use crate::tools::Failure;
use crate::values::search::input::Input;
use crate::values::search::key::{EffectName, Key, Topic};
use crate::values::search::observer::Observer;

/// Keeps what helm's renders show of `keys`. A sample has no keys: it tests the tracer.
pub fn confirm(judge: &Judge, input: &Input, keys: &BTreeSet<Key>) -> Result<Results> {
    let renderer = judge.renderer;
    let mut shown: Vec<Observation> = match renderer.compare(&judge.requests(input))? {
        Ok(compared) => {
            let renders = Pair { base: &compared.base, head: &compared.head };
            let mut shown = judge.observe_renders(input, renders, &compared.differences);
            if keys.iter().any(|key| key.topic == Topic::IdleValue) {
                let render = |other: &Input| renderer.render(&judge.requests(other).head).ok()?.ok();
                shown.extend(judge.idle_in(input, render));
            }
            let problems = compared.head.repeats[0].problems();
            shown.extend(problems.map(|(template, problem)| refusal(input, template, problem)));
            shown
        }
        Err(Pair { base, head }) if base.iter().chain(&head).any(Failure::is_fault) => {
            let faults = base.iter().chain(&head).filter(|one| one.is_fault());
            return Ok(Vec::from_iter(faults.map(failure_finding)).into());
        }
        Err(Pair { head: Some(failure), .. }) if needs_what_is_omitted(judge, &failure) => Vec::new(),
        Err(Pair { base, head: Some(failure) }) if base.is_none() || input.is_new() => {
            let template = failure_finding(&failure).template;
            let key = keys.iter().find(|key| key.topic == Topic::Refusal);
            let own = refusal(input, &template, failure.message());
            vec![Observation { key: key.cloned().unwrap_or(own.key), ..own }]
        }
        Err(_) => Vec::new(),
    };
    let is_listed =
        |key: &Key| matches!(key.topic, Topic::Hazard(_)) || shown.iter().any(|shown| shown.key == *key);
    if keys.iter().any(is_listed) && !input.is_new() && input.namespace.is_none() && !judge.only_wires {
        shown.extend(upgrades::by_helm(judge, input)?);
    }
    let mut results = Results::default();
    let unconfirmed = keys.iter().filter(|key| !shown.iter().any(|shown| shown.key == **key));
    results.gap_about(
        "differences that the tracer saw under explored values, and that helm did not confirm",
        unconfirmed.map(|key| key.template.clone()),
    );
    // Where the tracer is wrong, a sample may show what it missed.
    let of_cell = LazyCell::new(|| judge.keys(&Input::of_cell(input.start), None));
    let is_missed = |shown: &Observation| {
        keys.is_empty()
            && shown.key.topic != Topic::Loss
            && shown.key.effect != EffectName::AsInSomeCell
            && judge.is_blind
            && !of_cell.contains(&shown.key)
    };
    let kept = shown.into_iter().filter(|shown| {
        keys.contains(&shown.key) || matches!(shown.key.topic, Topic::Hazard(_)) || is_missed(shown)
    });
    for mut shown in kept {
        let is_error = judge.breaks_as_documented(input, &shown);
        if let (What::Finding(finding, _), true) = (&mut shown.what, shown.key.is_new) {
            finding.detail = Some(Detail::NewValue);
            finding.circumstances.extend(is_error.then_some(Circumstance::Demanded));
        }
        results.explored.push(judge.explored(input, shown.what));
    }
    Ok(results)
}

/// Whether the head fails for want of a helper that is an omitted dependency's: it is named after one, or the baseline
/// includes it too, and does not define it either.
fn needs_what_is_omitted(judge: &Judge, failure: &Failure) -> bool {
    let cell = &judge.starts[0].traced;
    let Some((helper, chart)) = failure.missing_helper().zip(cell.head.request.chart()) else { return false };
    let (omitted, baseline) = (&chart.resolution.omitted, &cell.base.program);
    let is_borrowed = || {
        let mut outlines = baseline.files().flat_map(|(_, file)| file.outline());
        baseline.rivals(helper).next().is_none()
            && outlines.any(|one| one.includes.iter().any(|name| name == helper))
    };
    omitted.iter().any(|name| helper.split('.').next() == Some(name) || is_borrowed())
}

//! Reports what does not render, and what renders to text that cannot be read.

use anyhow::Result;

use crate::checks::driver::mark_preexisting;
use crate::findings::{Results, failure_after, failure_finding};
use crate::model::{Circumstance, Comparison, Finding, Refused, Rule};
use crate::noise::MaskedRender;
use crate::render::RenderedGroup;
use crate::support::{Pair, Phases};
use crate::targets::Before;
use crate::tools::Failure;

pub fn check(groups: &[RenderedGroup], before: &Before) -> Result<Results> {
    // Without a commit the user chose the baseline too, and comparing with a part of it proves nothing.
    let on_baseline = before.commit().map(|_| Circumstance::Informative);
    let mut results = Results::default();
    for group in groups {
        if let (true, Err(failure)) = (group.is_left_out(), &group.own.install) {
            let name = &group.cells.first().cell.case.plain_name;
            let message = format!("the case {name} is left out, since it renders on neither side: {failure}");
            let note = Finding::new(Rule::Render, message).given(Circumstance::Informative);
            results.add([note], &group.cells.ids());
            continue;
        }
        let unread =
            group.each_compared().flat_map(|(_, compared)| unreadable(&compared.base)).map(|found| Finding {
                message: format!("on the baseline: {}", found.message),
                ..found.given(on_baseline)
            });
        let refused = group.cells.first().refusal.iter().filter(|_| group.both.is_some());
        let unread = unread.chain(refused.map(|failure| refusal(Refused::OldValues, failure)));
        let findings =
            [own_failure(group)?, comparison_failures(group), Vec::from_iter(upgrade_failure(group))];
        results.add(findings.into_iter().flatten().chain(unread), &group.cells.ids());
    }
    Ok(results)
}

pub fn unreadable(render: &MaskedRender) -> Vec<Finding> {
    let problems = render.repeats.iter().take(1).flat_map(|render| render.problems());
    problems
        .map(|(template, problem)| Finding::quoting(Rule::Render, problem).in_template(template))
        .collect()
}

fn own_failure(group: &RenderedGroup) -> Result<Vec<Finding>> {
    match &group.own.install {
        Err(fault @ Failure::Fault(_)) => Ok(vec![failure_finding(fault)]),
        Err(refusal) if group.comparison() != Comparison::MustFail => {
            let mut findings = vec![failure_finding(refusal)];
            mark_preexisting(&mut findings, || {
                Ok(group.baseline_failure()?.iter().map(failure_finding).collect())
            })?;
            Ok(findings)
        }
        _ => Ok(Vec::new()),
    }
}

fn comparison_failures(group: &RenderedGroup) -> Vec<Finding> {
    let Some(Phases { install: Err(Pair { base, head }), .. }) = &group.both else { return Vec::new() };
    let lead = match head {
        None => "this renders on the head only, so it was not compared; the baseline fails: ",
        Some(_) => "the baseline fails to render: ",
    };
    // With its own values the head's failure is reported already.
    let head =
        head.iter().filter(|failure| group.own.install.is_ok() && (base.is_none() || failure.is_fault()));
    let notes = base.iter().map(|failure| failure_after(lead, Some(Circumstance::Informative), failure));
    notes.chain(head.map(|failure| refusal(Refused::OldValues, failure))).collect()
}

fn upgrade_failure(group: &RenderedGroup) -> Option<Finding> {
    let own = group.own.upgrade.as_ref().and_then(|upgrade| upgrade.as_ref().err());
    Some(match group.both.as_ref().and_then(|both| both.upgrade.as_ref()) {
        Some(Ok(_)) => refusal(Refused::Upgrade, own?),
        Some(Err(Pair { base: None, head })) => refusal(Refused::Upgrade, head.as_ref()?),
        Some(Err(Pair { base: Some(base), .. })) => failure_after(
            "upgrades were not compared, since the baseline's fails to render: ",
            Some(Circumstance::Informative),
            base,
        ),
        // Without a cluster, a chart that looks its old passwords up refuses every upgrade.
        None => failure_after(
            "an upgrade fails to render without a cluster: ",
            Some(Circumstance::Uncertain),
            own?,
        ),
    })
}

fn refusal(refused: Refused, failure: &Failure) -> Finding {
    let refuses = Some(refused).filter(|_| !failure.is_fault());
    Finding { refuses, ..failure_after(refused.lead(), None, failure) }
}

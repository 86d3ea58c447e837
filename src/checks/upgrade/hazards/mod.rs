//! Says what an upgrade from the baseline will delete, break or leave undone. `docs/upgrades.md` has the rules.

mod data_loss;
mod drains;
mod excuses;
mod existing;
mod hook_order;
mod mounts;
mod not_applied;
mod ownership;
mod references;
mod replaced;
mod strategies;
mod upgrade;
mod waves;

use std::collections::HashSet;

use rayon::prelude::*;

use super::revisions::Revisions;
use crate::checks::installer::Installer;
use crate::findings::Results;
use crate::model::{Finding, Rule};
use crate::noise::MaskedRender;
use crate::render::{RenderedGroup, Request};
use crate::support::{Pair, Phase, Phases};
use upgrade::Upgrade;

pub fn check(groups: &[RenderedGroup], installer: Installer) -> Results {
    let in_group = |group: &RenderedGroup| {
        let mut results = Results::default();
        if let Some((compared, pair)) = group.compared().zip(group.cells.first().pair.as_ref())
            && pair.base.input.digest != pair.head.input.digest
        {
            let renders = Pair { base: compared.map(|one| &one.base), head: compared.map(|one| &one.head) };
            let traced = group.traced(&pair.head.as_upgrade());
            let revisions = Revisions { release: &pair.head.input.release, traced: traced.as_deref() };
            results.add(between(renders, &pair.head, &revisions, installer), &group.cells.ids());
        }
        results
    };
    let mut all = Results::default();
    groups.par_iter().map(in_group).collect::<Vec<_>>().into_iter().for_each(|one| all.merge(one));
    all
}

/// Every hazard between two whole renders. `head` is the request for the head's.
pub fn between(
    renders: Pair<Phases<&MaskedRender>>,
    head: &Request,
    revisions: &Revisions,
    installer: Installer,
) -> Vec<Finding> {
    let find = |new: Phases<&MaskedRender>| {
        let in_phase = |base, phase| {
            let upgrade = Upgrade::new(Pair { base, head: new.get(phase) }, installer);
            let mut findings = references::find(&upgrade, phase, new.install, &head.input.values);
            findings.extend(hook_order::find(&upgrade, phase));
            if phase == Phase::Upgrade {
                findings.extend(ownership::find(&upgrade, revisions));
                let finders = [
                    data_loss::find,
                    drains::find,
                    not_applied::find,
                    replaced::find,
                    strategies::find,
                    waves::find,
                ];
                findings.extend(finders.iter().flat_map(|find| find(&upgrade)));
            }
            findings
        };
        // A release may have been upgraded before, or only installed.
        let upgrades = renders.base.each().flat_map(|(_, base)| in_phase(base, Phase::Upgrade));
        upgrades.chain(in_phase(renders.base.install, Phase::Install)).collect()
    };
    let mut findings = only_new(find(renders.head), || find(renders.base));
    let ignored = renders.base.install.ignored.iter().chain(&renders.head.install.ignored);
    let ignored: HashSet<_> = ignored.map(|one| one.label()).collect();
    findings.retain(|one| !ignored.contains(&one.resource));
    without_repeats(findings)
}

/// Keeps one finding for each subject. A resource that loses data gets no `not-applied` finding too.
fn without_repeats(mut findings: Vec<Finding>) -> Vec<Finding> {
    let lost: HashSet<_> =
        findings.iter().filter(|one| one.rule == Rule::DataLoss).map(|one| one.resource.clone()).collect();
    let is_implied = |one: &Finding| one.rule == Rule::NotApplied && lost.contains(&one.resource);
    let mut seen = HashSet::new();
    findings.retain(|one| seen.insert(subject(one)) && !is_implied(one));
    findings
}

/// The data that is lost and the ports that probes miss, as far as some of the resources show those.
pub fn losses(renders: Pair<&MaskedRender>, installer: Installer) -> Vec<Finding> {
    let find = |head| {
        let upgrade = Upgrade::new(Pair { head, ..renders }, installer);
        [data_loss::deleted(&upgrade), mounts::find(&upgrade, &[]), references::within_pods(&upgrade)]
            .concat()
    };
    only_new(find(renders.head), || find(renders.base))
}

/// Drops what an upgrade of the baseline to itself shows too, since this change did not cause it.
fn only_new(mut findings: Vec<Finding>, unchanged: impl FnOnce() -> Vec<Finding>) -> Vec<Finding> {
    if !findings.is_empty() {
        let known: HashSet<_> = unchanged().iter().map(subject).collect();
        findings.retain(|one| !known.contains(&subject(one)));
    }
    findings
}

fn subject(finding: &Finding) -> (Rule, String, String) {
    (finding.rule, finding.resource.clone(), finding.path.clone())
}

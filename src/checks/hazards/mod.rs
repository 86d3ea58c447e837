//! Says what an upgrade from the baseline will delete, break or leave undone. `docs/upgrades.md` has the rules.

mod data_loss;
mod drains;
mod existing;
mod hooks;
mod not_applied;
mod ownership;
mod references;
mod strategies;
mod targets;
mod upgrade;

use std::collections::HashSet;

use rayon::prelude::*;

use crate::checks::results::Results;
use crate::model::{Finding, Rule};
use crate::noise::MaskedRender;
use crate::render::RenderedGroup;
use crate::sources::Values;
use crate::support::{Pair, Phase, Phases};
pub use hooks::runs_in;
pub use upgrade::Installer;
use upgrade::Upgrade;

pub fn check(groups: &[RenderedGroup], installer: Installer) -> Results {
    let in_group = |group: &RenderedGroup| {
        let mut results = Results::default();
        if let Some((compared, pair)) = group.compared().zip(group.cells.first().pair.as_ref())
            && pair.base.input.digest != pair.head.input.digest
        {
            let (base, values) = (compared.map(|one| &one.base), &pair.head.input.values);
            let find = |head| between(base, head, installer, values);
            let mut findings = only_new(find(compared.map(|one| &one.head)), || find(base));
            let ignored = || compared.install.base.ignored.iter().chain(&compared.install.head.ignored);
            findings.retain(|found| ignored().all(|one| one.label() != found.resource));
            results.add(findings, &group.cells.ids());
        }
        results
    };
    let mut all = Results::default();
    groups.par_iter().map(in_group).collect::<Vec<_>>().into_iter().for_each(|one| all.merge(one));
    all
}

/// The hazards that show in the resources which differ, without the rest of the release.
pub fn of_resources(renders: Pair<&MaskedRender>, installer: Installer) -> Vec<Finding> {
    let find = |head| refusals_and_losses(&Upgrade::new(Pair { head, ..renders }, installer));
    only_new(find(renders.head), || find(renders.base))
}

fn refusals_and_losses(upgrade: &Upgrade) -> Vec<Finding> {
    [data_loss::find(upgrade), ownership::find(upgrade)].concat()
}

/// What an upgrade of the baseline to itself does is no work of this change.
fn only_new(mut findings: Vec<Finding>, unchanged: impl FnOnce() -> Vec<Finding>) -> Vec<Finding> {
    if !findings.is_empty() {
        let known: HashSet<_> = unchanged().iter().map(subject).collect();
        findings.retain(|one| !known.contains(&subject(one)));
    }
    findings
}

fn between(
    base: Phases<&MaskedRender>,
    head: Phases<&MaskedRender>,
    installer: Installer,
    values: &Values,
) -> Vec<Finding> {
    let mut findings = Vec::new();
    // A release may have been upgraded before, or only installed.
    for (_, base) in base.each() {
        let upgrade = Upgrade::new(Pair { base, head: head.get(Phase::Upgrade) }, installer);
        findings.extend(refusals_and_losses(&upgrade));
        findings.extend(references::find(&upgrade, Phase::Upgrade, values));
        findings.extend(
            [drains::find, not_applied::find, strategies::find].iter().flat_map(|find| find(&upgrade)),
        );
    }
    let install = Upgrade::new(Pair { base: base.install, head: head.install }, installer);
    findings.extend(references::find(&install, Phase::Install, values));
    let mut seen = HashSet::new();
    let lost: HashSet<_> =
        findings.iter().filter(|one| one.rule == Rule::DataLoss).map(|one| one.resource.clone()).collect();
    findings.retain(|one| {
        seen.insert(subject(one)) && (one.rule != Rule::NotApplied || !lost.contains(&one.resource))
    });
    findings
}

fn subject(finding: &Finding) -> (Rule, String, String) {
    (finding.rule, finding.resource.clone(), finding.path.clone())
}

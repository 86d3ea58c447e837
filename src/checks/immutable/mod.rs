//! Checks that the upgrade from the baseline will be accepted.

mod defaults;
mod fields;
mod refusals;

use std::collections::HashMap;

use anyhow::Result;

use crate::checks::results::Results;
use crate::model::{Finding, Severity};
use crate::noise::{MaskedRender, MaskedResource, Secrets};
use crate::render::{PlannedCell, RenderedGroup};
use crate::sources::Release;
use crate::support::{Memo, Phase};

pub fn check(groups: &[RenderedGroup], release: &Release, secrets: &Secrets) -> Result<Results> {
    let mut results = Results::default();

    let judged = Memo::default();
    let judge = |installed: &MaskedRender, upgrade: &MaskedRender, minor: u64| -> Vec<Finding> {
        let existing = installed
            .resources
            .iter()
            .filter(|resource| !resource.is_hook() && !is_named_after_revision(release, resource));
        let existing: HashMap<_, _> =
            existing.map(|resource| (resource.identity(&release.namespace), resource)).collect();
        let pairs = upgrade
            .resources
            .iter()
            .filter_map(|new| Some((*existing.get(&new.identity(&release.namespace))?, new)));
        pairs
            .filter(|(old, new)| old.digest != new.digest)
            .flat_map(|(old, new)| {
                let mut findings =
                    judged.get((old.digest, new.digest, minor), || refusals::check(old, new, minor, secrets));
                for finding in findings.iter_mut().filter(|finding| {
                    finding.severity == Severity::Error && may_be_named_after_revision(release, old)
                }) {
                    finding.severity = Severity::Warning;
                    finding.message += " unless the 1 in its name is the revision";
                }
                findings
            })
            .collect()
    };
    for group in groups {
        let Some(compared) = group.compared() else { continue };
        for PlannedCell { cell, .. } in group.cells.selected() {
            let (installed, minor) = (&compared.install.base, cell.version.minor());
            let mut findings = judge(installed, &compared.get(Phase::Upgrade).head, minor);
            // What only an install renders is not upgraded, even where upgrades are not compared.
            if !findings.is_empty()
                && let Some(upgrade) = group.uncompared_upgrade()?
            {
                findings = judge(installed, &upgrade, minor);
            }
            results.add(findings, std::slice::from_ref(&cell.id));
        }
    }
    Ok(results)
}

/// Every render is of revision 1, but a real upgrade makes such a resource under another name.
fn is_named_after_revision(release: &Release, resource: &MaskedResource) -> bool {
    let text = || {
        let (part, inside) = release.content.chart()?.part_of(&resource.template)?;
        part.package.text(inside)
    };
    let names_it = |line: &str| line.starts_with("  name:") && line.contains(".Release.Revision");
    has_a_one(release, resource) && text().is_some_and(|text| text.lines().any(names_it))
}

/// The same where the revision may come through a helper or a variable, as a Job's often does.
fn may_be_named_after_revision(release: &Release, resource: &MaskedResource) -> bool {
    let mut readers = release.content.chart().into_iter().flat_map(|chart| &chart.traits.revisions);
    (resource.is("Job") || resource.is("Pod"))
        && has_a_one(release, resource)
        && readers.any(|file| *file == resource.template || file.contains("/_"))
}

fn has_a_one(release: &Release, resource: &MaskedResource) -> bool {
    let name = resource.name().replace(&release.name, "");
    name.split(|c: char| !c.is_ascii_digit()).any(|number| number == "1")
}

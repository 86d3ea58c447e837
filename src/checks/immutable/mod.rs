//! Checks that the upgrade from the baseline will be accepted.

mod defaults;
mod fields;
mod refusals;

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;

use crate::checks::results::Results;
use crate::model::{Finding, Severity};
use crate::noise::{MaskedRender, MaskedResource, Secrets};
use crate::render::{PlannedCell, RenderedGroup, Traced};
use crate::sources::Release;
use crate::support::{Memo, Phase};

pub fn check(groups: &[RenderedGroup], release: &Release, secrets: &Secrets) -> Result<Results> {
    let mut results = Results::default();

    let judged = Memo::default();
    let judge = |revisions: &Revisions,
                 installed: &MaskedRender,
                 upgrade: &MaskedRender,
                 minor: u64|
     -> Vec<Finding> {
        let existing = installed
            .resources
            .iter()
            .filter(|resource| !resource.is_hook() && !revisions.is_in_name(resource));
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
                for finding in findings
                    .iter_mut()
                    .filter(|finding| finding.severity == Severity::Error && revisions.may_be_in_name(old))
                {
                    finding.severity = Severity::Warning;
                    finding.message += " unless the 1 in its name is the revision";
                }
                findings
            })
            .collect()
    };
    for group in groups {
        let Some(compared) = group.compared() else { continue };
        let revisions = Revisions {
            release,
            traced: group.cells.first().pair.as_ref().and_then(|pair| group.traced(&pair.head.as_upgrade())),
        };
        for PlannedCell { cell, .. } in group.cells.selected() {
            let (installed, minor) = (&compared.install.base, cell.version.minor());
            let mut findings = judge(&revisions, installed, &compared.get(Phase::Upgrade).head, minor);
            // What only an install renders is not upgraded, even where upgrades are not compared.
            if !findings.is_empty()
                && let Some(upgrade) = group.uncompared_upgrade()?
            {
                findings = judge(&revisions, installed, &upgrade, minor);
            }
            results.add(findings, std::slice::from_ref(&cell.id));
        }
    }
    Ok(results)
}

/// Every render is of revision 1, but a real upgrade makes what is named after that under another name.
struct Revisions<'a> {
    release: &'a Release,
    traced: Option<Arc<Traced>>,
}

impl Revisions<'_> {
    /// The template lines that read the revision for a resource with a 1 in its name.
    fn readers(&self, resource: &MaskedResource) -> Vec<&str> {
        let Some(traced) = self.traced.as_ref().filter(|_| has_a_one(self.release, resource)) else {
            return Vec::new();
        };
        let places =
            traced.template(&resource.template).into_iter().flat_map(|template| &template.log.revisions);
        places.filter_map(|place| traced.program.file(place.file).line(place.line)).collect()
    }

    fn is_in_name(&self, resource: &MaskedResource) -> bool {
        self.readers(resource).iter().any(|line| line.starts_with("  name:"))
    }

    /// The revision may come through a helper or a variable, as a Job's often does.
    fn may_be_in_name(&self, resource: &MaskedResource) -> bool {
        (resource.is("Job") || resource.is("Pod")) && !self.readers(resource).is_empty()
    }
}

fn has_a_one(release: &Release, resource: &MaskedResource) -> bool {
    let name = resource.name().replace(&release.name, "");
    name.split(|c: char| !c.is_ascii_digit()).any(|number| number == "1")
}

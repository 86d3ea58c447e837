//! Checks that the upgrade from the baseline will be accepted.

mod defaults;
mod fields;
mod refusals;

use std::collections::HashMap;

use anyhow::Result;

use super::revisions::Revisions;
use crate::findings::Results;
use crate::manifest::ARGO_HOOK;
use crate::model::{Circumstance, Finding};
use crate::noise::{MaskedRender, MaskedResource, Secrets};
use crate::render::{PlannedCell, RenderedGroup};
use crate::sources::{Controller, Release};
use crate::support::{Digest, Memo, Phase};

pub fn check(groups: &[RenderedGroup], release: &Release, secrets: &Secrets) -> Result<Results> {
    let mut results = Results::default();
    let updates = Updates::new(secrets);
    for group in groups {
        let Some(compared) = group.compared() else { continue };
        let traced = group.cells.first().pair.as_ref().and_then(|pair| group.traced(&pair.head.as_upgrade()));
        let revisions = Revisions { release, traced: traced.as_deref() };
        for PlannedCell { cell, .. } in group.cells.selected() {
            let installed = &compared.install.base;
            let minor = cell.version.minor();
            let mut findings =
                updates.refused(&revisions, installed, &compared.get(Phase::Upgrade).head, minor);
            // What only an install renders is not upgraded, even where upgrades are not compared.
            if !findings.is_empty()
                && let Some(upgrade) = group.uncompared_upgrade()?
            {
                findings = updates.refused(&revisions, installed, &upgrade, minor);
            }
            results.add(findings, std::slice::from_ref(&cell.id));
        }
    }
    Ok(results)
}

/// Judges each distinct update once.
pub struct Updates<'a> {
    secrets: &'a Secrets,
    judged: Memo<(Digest, Digest, u64), Vec<Finding>>,
}

impl<'a> Updates<'a> {
    pub fn new(secrets: &'a Secrets) -> Self {
        Self { secrets, judged: Memo::default() }
    }

    pub fn refused(
        &self,
        revisions: &Revisions,
        installed: &MaskedRender,
        upgrade: &MaskedRender,
        minor: u64,
    ) -> Vec<Finding> {
        let namespace = &revisions.release.namespace;
        let existing = installed
            .resources
            .iter()
            .filter(|resource| !resource.is_hook() && !revisions.is_in_name(resource));
        let existing: HashMap<_, _> =
            existing.map(|resource| (resource.identity(namespace), resource)).collect();
        let pairs =
            upgrade.resources.iter().filter_map(|new| Some((*existing.get(&new.identity(namespace))?, new)));
        let mut all = Vec::new();
        for (old, new) in pairs.filter(|(old, new)| old.digest != new.digest) {
            let judge = || refusals::check(old, new, minor, self.secrets);
            for mut finding in self.judged.get((old.digest, new.digest, minor), judge) {
                if finding.circumstances.is_empty()
                    && let Some(condition) = may_be_made_anew(revisions, old, new)
                {
                    finding.circumstances.push(Circumstance::Uncertain);
                    finding.message += &format!(" unless {condition}");
                }
                all.push(finding);
            }
        }
        all
    }
}

/// The condition under which an upgrade would not update the resource, but make another.
fn may_be_made_anew(
    revisions: &Revisions,
    old: &MaskedResource,
    new: &MaskedResource,
) -> Option<&'static str> {
    // Nothing says what installs a chart that is checked by itself.
    if revisions.release.delivery.by == Controller::None && !new.annotation(ARGO_HOOK).is_null() {
        return Some("Argo CD deploys it, to which it is a hook");
    }
    revisions.may_be_in_name(old).then_some("the 1 in its name is the revision")
}

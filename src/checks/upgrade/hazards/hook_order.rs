//! Finds hooks that run before helm has made what they need, or after it has deleted that.

use std::collections::HashSet;

use super::excuses::is_in_every_cluster;
use super::existing::{Existing, Workloads};
use super::targets::{Reference, Referent, references};
use super::upgrade::Upgrade;
use crate::checks::lifetime::{events, is_left_behind, is_managed, lasts, lasts_after, order, runs_on};
use crate::manifest::Resource;
use crate::model::{Finding, Rule};
use crate::support::Phase;

/// `phase` is that of the head's render.
pub fn find(upgrade: &Upgrade, phase: Phase) -> Vec<Finding> {
    let namespace = upgrade.installer.namespace;
    let now = || upgrade.now().map(|one| &one.resource);
    let no_pods = Workloads::default();
    let rendered = Existing::new(now(), &no_pods, namespace);
    let on_delete = (phase == Phase::Install).then_some("post-delete");
    let mut findings = Vec::new();
    for hook in now().filter(|one| one.runs_once()) {
        let mut needs = references(hook, upgrade.namespace_of(hook));
        needs.retain(|reference| is_needed(reference) && rendered.lacks(reference.target).is_none());
        if needs.is_empty() {
            continue;
        }
        for event in events(phase).into_iter().chain(on_delete).filter(|event| runs_on(hook, event)) {
            let existing = Existing::new(there_before(upgrade, hook, phase, event), &no_pods, namespace);
            let mut said = HashSet::new();
            for reference in &needs {
                if let Some(missing) = existing.lacks(reference.target)
                    && said.insert(missing.clone())
                {
                    let message = format!(
                        "this {event} hook needs {missing}, which is not there when it runs, \
                         so helm waits until it times out; make that a {event} hook of a lower weight"
                    );
                    let finding = Finding::new(Rule::BrokenReference, message);
                    findings.push(finding.about(hook).at(&reference.path));
                }
            }
        }
    }
    findings
}

fn is_needed(reference: &Reference) -> bool {
    // Without a pull secret a public image still comes.
    matches!(reference.target, Referent::Object(object, _) if !is_in_every_cluster(object))
        && reference.path.last_key() != "imagePullSecrets"
}

/// What the cluster has of the release when the hook runs on this event.
fn there_before<'a>(
    upgrade: &Upgrade<'a>,
    hook: &Resource,
    phase: Phase,
    event: &str,
) -> impl Iterator<Item = &'a Resource> {
    let [pre, post] = events(phase);
    let is_still_there = move |old: &&Resource| {
        phase == Phase::Upgrade && if event == pre { lasts(old) } else { is_left_behind(old) }
    };
    let is_made = move |other: &&Resource| {
        if runs_on(other, event) && order(other) < order(hook) {
            true
        } else if event == pre {
            other.is_from_crds_folder()
        } else if event == post {
            is_managed(other) || runs_on(other, pre) && lasts_after(other, phase)
        } else {
            is_left_behind(other)
        }
    };
    let old = upgrade.old().map(|one| &one.resource).filter(is_still_there);
    old.chain(upgrade.now().map(|one| &one.resource).filter(is_made))
}

//! Finds hooks that run before helm has made what they need, or after it has deleted that.

use std::collections::HashSet;

use super::excuses::is_given;
use super::existing::{Existing, Workloads};
use super::hooks::{events, is_left_behind, is_managed, lasts, lasts_after, order, runs_on};
use super::targets::{Target, references};
use super::upgrade::Upgrade;
use crate::manifest::Resource;
use crate::model::{Finding, Rule};
use crate::support::Phase;

/// `phase` is that of the head's render.
pub fn find(upgrade: &Upgrade, phase: Phase) -> Vec<Finding> {
    let (namespace, no_pods, now) =
        (upgrade.installer.namespace, Workloads::among(std::iter::empty()), || {
            upgrade.now().map(|one| &one.resource)
        });
    let ([pre, post], rendered) = (events(phase), Existing::new(now(), &no_pods, namespace));
    let mut findings = Vec::new();
    for hook in now().filter(|one| one.runs_once()) {
        let last = Some("post-delete").filter(|_| phase == Phase::Install);
        for event in [pre, post].into_iter().chain(last).filter(|event| runs_on(hook, event)) {
            let is_still_there = |old: &&Resource| {
                phase == Phase::Upgrade && if event == pre { lasts(old) } else { is_left_behind(old) }
            };
            let is_there = |other: &&Resource| match event {
                _ if runs_on(other, event) && order(other) < order(hook) => true,
                _ if event == pre => other.is_from_crds_folder(),
                _ if event == post => is_managed(other) || runs_on(other, pre) && lasts_after(other, phase),
                _ => is_left_behind(other),
            };
            let old = upgrade.old().map(|one| &one.resource).filter(is_still_there);
            let (existing, mut said) =
                (Existing::new(old.chain(now().filter(is_there)), &no_pods, namespace), HashSet::new());
            for reference in references(hook, upgrade.namespace_of(hook)) {
                // Without a pull secret a public image still comes.
                let is_needed = matches!(reference.target, Target::Object(object, _) if !is_given(object))
                    && reference.path.last_key() != "imagePullSecrets";
                let missing = existing
                    .lacks(reference.target)
                    .filter(|_| is_needed && rendered.lacks(reference.target).is_none());
                if let Some(missing) = missing.filter(|missing| said.insert(missing.clone())) {
                    let message = format!(
                        "this {event} hook needs {missing}, which is not there when it runs, so helm waits until it times out; make that a {event} hook of a lower weight"
                    );
                    findings
                        .push(Finding::error(Rule::BrokenReference, message).about(hook).at(&reference.path));
                }
            }
        }
    }
    findings
}

//! Finds hooks that run before helm has made what they need, or after it has deleted that.

use std::collections::HashSet;

use super::excuses::is_in_every_cluster;
use super::existing::{Existing, Workloads};
use super::upgrade::Upgrade;
use crate::checks::lifetime::{events, is_left_behind, is_managed, lasts, lasts_after, order, runs_on};
use crate::manifest::Resource;
use crate::manifest::references::{Object, Part, Reference, Referent, references, runs_as};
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
        needs.retain(|reference| is_needed(reference) && rendered.missing(reference.target).is_none());
        if needs.is_empty() {
            continue;
        }
        for event in events(phase).into_iter().chain(on_delete).filter(|event| runs_on(hook, event)) {
            let existing = Existing::new(there_before(upgrade, hook, phase, event), &no_pods, namespace);
            findings.extend(late_access(upgrade, hook, event, &existing, &rendered));
            let mut said = HashSet::new();
            for reference in &needs {
                if let Some(missing) = existing.missing(reference.target)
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

/// A binding or a role for the hook's ServiceAccount that comes only after it. `existing` is what it finds there.
fn late_access<'a>(
    upgrade: &Upgrade<'a>,
    hook: &'a Resource,
    event: &str,
    existing: &Existing,
    rendered: &Existing,
) -> Option<Finding> {
    let pod = hook.pod()?;
    let account = Object {
        kind: "ServiceAccount",
        name: pod.spec["serviceAccountName"].as_str()?,
        namespace: upgrade.namespace_of(hook),
    };
    existing.get(account)?;
    let mut late = Vec::new();
    for binding in upgrade.now().filter(|one| one.is("RoleBinding") || one.is("ClusterRoleBinding")) {
        let own =
            Object { kind: binding.kind(), name: binding.name(), namespace: upgrade.namespace_of(binding) };
        let targets = references(binding, own.namespace);
        if targets.iter().any(|one| one.target == Referent::Object(account, Part::Whole)) {
            let role = targets
                .iter()
                .find(|one| one.path.last_key() == "roleRef" && rendered.missing(one.target).is_none());
            late.push(
                existing
                    .missing(Referent::Object(own, Part::Whole))
                    .or_else(|| existing.missing(role?.target)),
            );
        }
    }
    // Where the account is shared, the access may be for the others.
    let is_shared = upgrade.now().any(|other| other.digest != hook.digest && runs_as(other, account.name));
    let surely_needs_some = pod.spec.to_string().contains("kubectl") && late.iter().all(Option::is_some);
    let missing = late.into_iter().flatten().next().filter(|_| !is_shared || surely_needs_some)?;
    let message = format!(
        "this {event} hook gets its access from {missing}, which is not there when it runs, so its requests are refused; \
         make that a {event} hook of a lower weight"
    );
    Some(
        Finding::new(Rule::BrokenReference, message)
            .because(missing)
            .about(hook)
            .at(pod.path.join("serviceAccountName")),
    )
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

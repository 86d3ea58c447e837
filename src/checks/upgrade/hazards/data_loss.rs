//! Finds the stored data that an upgrade deletes, or leaves where no pod will look for it.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::mounts::{self, is_left_to_an_operator, mounted_claims, mounts_claim};
use super::upgrade::Upgrade;
use crate::checks::lifetime::{is_deleted_when_done, is_left_behind, is_managed, lasts, replaces, runs_in};
use crate::checks::stored_data::{deletes_claims, held_by};
use crate::manifest::{Lenient, Resource};
use crate::model::{Circumstance, Finding, Rule};
use crate::sources::Controller;
use crate::support::Phase;

pub fn find(upgrade: &Upgrade) -> Vec<Finding> {
    let mut findings = deleted(upgrade);
    findings.extend(unmounted(upgrade));
    for finding in &mut findings {
        if upgrade.installer.helm.is_none() && !upgrade.installer.delivery.deletes() {
            finding.circumstances.push(Circumstance::Uncertain);
            finding.message = format!("where resources are pruned, {}", finding.message);
        }
    }
    findings.extend(mounts::find(upgrade, &findings));
    findings.extend(mounts::given_up(upgrade, &findings));
    findings
}

/// What shows in the resources that hold the data, without the rest of the release.
pub fn deleted(upgrade: &Upgrade) -> Vec<Finding> {
    let mut findings = Vec::from_iter(upgrade.now().filter_map(|new| remade_by_each_upgrade(upgrade, new)));
    let remade: HashSet<String> = findings.iter().map(|one| one.resource.clone()).collect();
    for old in upgrade.old() {
        if let Some(contents) = held_by(old).filter(|_| !remade.contains(&old.label())) {
            findings.extend(no_longer_managed(upgrade, old, contents));
        } else if old.is("StatefulSet") && is_managed(old) {
            findings.extend(claim_templates(old).filter_map(|claim| of_claim_template(upgrade, old, claim)));
        }
    }
    findings
}

/// A claim that only hooks use is their scratch space.
fn remade_by_each_upgrade<'a>(upgrade: &Upgrade<'a>, hook: &'a Resource) -> Option<Finding> {
    let contents = held_by(hook)
        .filter(|_| runs_in(hook, Phase::Upgrade) && (replaces(hook) || is_deleted_when_done(hook)))?;
    let is_in_use = upgrade.old_named(hook).iter().any(|old| lasts(old))
        || upgrade.now().any(|one| is_managed(one) && mounts_claim(one, hook.name()));
    let message = format!(
        "it is an upgrade hook, so every upgrade deletes it with {contents}; \
         make it an ordinary resource, or a hook only on install"
    );
    is_in_use.then(|| Finding::new(Rule::DataLoss, message).because("remade").about(hook))
}

fn no_longer_managed<'a>(upgrade: &Upgrade<'a>, old: &'a Resource, contents: &str) -> Option<Finding> {
    let namesakes = upgrade.now_named(old);
    let is_abandoned = if is_managed(old) {
        upgrade.updated(old).is_none()
    } else {
        namesakes.is_empty() && is_mounted(upgrade, old)
    };
    if !is_abandoned {
        return None;
    }
    let (cause, remedy) = match (namesakes.first(), upgrade.counterparts().successor(old)) {
        (Some(new), _) if new.is_hook() => ("it becomes a hook".to_owned(), "leave it an ordinary resource"),
        (Some(_), _) => ("it moves from `templates/` to `crds/`".to_owned(), "leave it there"),
        (None, Some(new)) if !old.is("CustomResourceDefinition") => {
            (format!("it becomes {}", new_name(upgrade, old, new)), "keep its name")
        }
        (None, _) => ("the head lacks it".to_owned(), "go on rendering it"),
    };
    let finding = if is_left_behind(old) {
        let message = format!(
            "{cause}, so the upgrade leaves it behind with {contents}, outside the release; \
             tell users what to do with it"
        );
        Finding::new(Rule::DataLoss, message).given(Circumstance::Tolerable)
    } else {
        let safeguard = match upgrade.installer.delivery.by {
            Controller::None if upgrade.installer.helm.is_none() => "mark it as not to be pruned first",
            by => by.way_to_keep(),
        };
        let message = format!("{cause}, so the upgrade deletes it with {contents}; {remedy}, or {safeguard}");
        Finding::new(Rule::DataLoss, message)
    };
    Some(finding.about(old))
}

/// Claims that stay, while the workload that used them goes on without them.
fn unmounted(upgrade: &Upgrade) -> Vec<Finding> {
    let old_claims = upgrade.old().filter(|old| old.is("PersistentVolumeClaim"));
    let claims = Vec::from_iter(old_claims.filter_map(|old| upgrade.updated(old)));
    if claims.is_empty() {
        return Vec::new();
    }
    let still_mounted: HashSet<&str> = upgrade.now().flat_map(|one| mounted_claims(one)).collect();
    let mut former_users: HashMap<&str, Vec<&Resource>> = HashMap::new();
    for old in upgrade.old().filter(|old| is_managed(old)) {
        for claim in mounted_claims(old) {
            former_users.entry(claim).or_default().push(old);
        }
    }
    let mut findings = Vec::new();
    for claim in claims.into_iter().filter(|claim| !still_mounted.contains(claim.name())) {
        let mut users = former_users.get(claim.name()).into_iter().flatten();
        let Some(user) = users.find_map(|old| upgrade.counterparts().successor(old)) else { continue };
        if is_left_to_an_operator(upgrade, claim.name()) {
            continue;
        }
        let message = format!(
            "{} no longer mounts it, so its pods start without their data; \
             mount it again, or tell users how to move the data",
            user.label()
        );
        findings.push(Finding::new(Rule::DataLoss, message).because("unmounted").about(claim));
    }
    findings
}

/// Whether it is a claim that lasts, and that one of the baseline's own pods uses.
fn is_mounted(upgrade: &Upgrade, claim: &Resource) -> bool {
    claim.is("PersistentVolumeClaim")
        && lasts(claim)
        && upgrade.old().any(|one| is_managed(one) && mounts_claim(one, claim.name()))
}

fn new_name<'a>(upgrade: &Upgrade<'a>, old: &'a Resource, new: &'a Resource) -> String {
    match upgrade.namespace_of(new) {
        same if same == upgrade.namespace_of(old) => new.label(),
        other => format!("{} in the namespace {other}", new.label()),
    }
}

fn claim_templates(resource: &Resource) -> impl Iterator<Item = &str> {
    resource.body["spec"]["volumeClaimTemplates"].items().iter().map(|claim| claim["metadata"]["name"].text())
}

/// What becomes of the claims that a StatefulSet made from one of its templates.
fn of_claim_template<'a>(upgrade: &Upgrade<'a>, old: &'a Resource, claim: &str) -> Option<Finding> {
    let finding = match upgrade.updated(old) {
        Some(new) if claim_templates(new).any(|own| own == claim) => scaled_down(old, new, claim)?,
        _ => claims_abandoned(upgrade, old, claim)?,
    };
    let index = claim_templates(old).position(|own| own == claim)?;
    Some(finding.about(old).at(format!("spec.volumeClaimTemplates[{index}]")))
}

fn scaled_down(old: &Resource, new: &Resource, claim: &str) -> Option<Finding> {
    // Once `replicas` is left out, the server sets it to 1.
    let replicas = |set: &Resource| set.body["spec"].get("replicas").map_or(Some(1), Value::as_i64);
    let (before, after) = (replicas(old)?, replicas(new)?);
    if after >= before || !deletes_claims(new, "whenScaled") {
        return None;
    }
    let message = format!(
        "it shrinks from {before} to {after} with `whenScaled: Delete`, \
         so the upgrade deletes the last claims {claim}-{}-N; keep the number, or retain them",
        old.name()
    );
    Some(Finding::new(Rule::DataLoss, message))
}

/// The claims are named `CLAIM-SET-ORDINAL`, and a later set takes them over by that name alone.
fn claims_abandoned<'a>(upgrade: &Upgrade<'a>, old: &'a Resource, claim: &str) -> Option<Finding> {
    let prefix = format!("{claim}-{}", old.name());
    let updated = upgrade.updated(old);
    let is_deleted = updated.is_none() && !old.is_kept && deletes_claims(old, "whenDeleted");
    let takes_over = |new: &'a Resource| {
        upgrade.namespace_of(new) == upgrade.namespace_of(old)
            && (claim_templates(new).any(|own| format!("{own}-{}", new.name()) == prefix)
                || mounts_claim(new, &format!("{prefix}-0")))
    };
    if !is_deleted && upgrade.now().any(|new| is_managed(new) && takes_over(new)) {
        return None;
    }
    let successor = updated.or_else(|| upgrade.counterparts().successor(old));
    let (cause, remedy) = match successor {
        Some(_) if updated.is_some() => {
            (format!("its claim template `{claim}` goes"), "keep that under its name")
        }
        Some(new) if new.is_hook() => ("it becomes a hook".to_owned(), "leave it an ordinary resource"),
        Some(new) => (format!("it becomes {}", new_name(upgrade, old, new)), "keep its name and kind"),
        None => ("the head lacks it".to_owned(), "go on rendering it"),
    };
    let (circumstance, fate) = match successor {
        _ if is_deleted => {
            (None, format!("the upgrade deletes its claims {prefix}-N, as its retention policy says"))
        }
        _ if old.is_kept && updated.is_none() => (
            Some(Circumstance::Uncertain),
            format!("it stays behind with its claims {prefix}-N, outside the release"),
        ),
        Some(_) => {
            (None, format!("its pods start without their data, which is orphaned in the claims {prefix}-N"))
        }
        None => (None, format!("the upgrade deletes it, and orphans its data in the claims {prefix}-N")),
    };
    let message = format!("{cause}, so {fate}; {remedy}, or tell users how to move the data");
    Some(Finding::new(Rule::DataLoss, message).given(circumstance))
}

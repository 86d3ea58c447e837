//! Finds the stored data that an upgrade deletes, or leaves where no pod will look for it.

use serde_json::Value;

use super::hooks::{is_deleted_when_done, is_kept, is_left_behind, is_managed, lasts, replaces, runs_in};
use super::upgrade::Upgrade;
use crate::manifest::{Lenient, Resource, holds};
use crate::model::{Finding, Rule, Severity};
use crate::support::Phase;

/// The kinds that hold data, with what is lost along with each.
const HOLDERS: [(&str, &str); 3] = [
    ("PersistentVolumeClaim", "the data on its volume"),
    ("Namespace", "everything in it"),
    ("CustomResourceDefinition", "every object of its kind"),
];
const KEEP_FIRST: &str = "release it with `helm.sh/resource-policy: keep` first";

/// What is lost along with the resource, if it holds data.
pub fn held_by(resource: &Resource) -> Option<&'static str> {
    HOLDERS.iter().find(|(kind, _)| resource.is(kind)).map(|(_, contents)| *contents)
}

pub fn find(upgrade: &Upgrade) -> Vec<Finding> {
    let mut findings = deleted(upgrade);
    findings.extend(upgrade.old().filter_map(|old| unmounted(upgrade, old)));
    for finding in findings.iter_mut().filter(|_| upgrade.installer.helm.is_none()) {
        if upgrade.installer.prunes
            && !upgrade
                .old()
                .any(|old| old.label() == finding.resource && is_spared(old, upgrade.now().next().is_none()))
        {
            finding.message = finding.message.replace(KEEP_FIRST, "mark it as not to be pruned first");
        } else {
            finding.severity = Severity::Warning;
            finding.message.insert_str(0, "where resources are pruned, ");
        }
    }
    findings
}

/// Whether Flux or Argo CD is told to leave it, when it is pruned or when its whole release goes.
pub fn is_spared(resource: &Resource, all_goes: bool) -> bool {
    let options =
        if all_goes { ["Delete=false", "Delete=confirm"] } else { ["Prune=false", "Prune=confirm"] };
    resource.is_spared_by_flux() || resource.has_sync_option(&options)
}

/// What shows in the resources that hold the data, without the rest of the release.
pub fn deleted(upgrade: &Upgrade) -> Vec<Finding> {
    let mut findings = Vec::from_iter(upgrade.now().filter_map(|new| remade_by_each_upgrade(upgrade, new)));
    let remade = Vec::from_iter(findings.iter().map(|one| one.resource.clone()));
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
        || upgrade.now().any(|one| is_managed(one) && mounts(one, hook.name()));
    let message = format!(
        "it is an upgrade hook, so every upgrade deletes it with {contents}; make it an ordinary resource, or a hook only on install"
    );
    is_in_use.then(|| Finding::error(Rule::DataLoss, message).about(hook))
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
    let (cause, remedy) = match (namesakes.first(), upgrade.successor(old)) {
        (Some(new), _) if new.is_hook() => ("it becomes a hook".to_owned(), "leave it an ordinary resource"),
        (Some(_), _) => ("it moves from `templates/` to `crds/`".to_owned(), "leave it there"),
        (None, Some(new)) if !old.is("CustomResourceDefinition") => {
            (format!("it becomes {}", new_name(upgrade, old, new)), "keep its name")
        }
        (None, _) => ("the head lacks it".to_owned(), "go on rendering it"),
    };
    let finding = if is_left_behind(old) {
        let message = format!(
            "{cause}, so the upgrade leaves it behind with {contents}, outside the release; tell users what to do with it"
        );
        Finding::warning(Rule::DataLoss, message)
    } else {
        Finding::error(
            Rule::DataLoss,
            format!("{cause}, so the upgrade deletes it with {contents}; {remedy}, or {KEEP_FIRST}"),
        )
    };
    Some(finding.about(old))
}

/// A claim that stays, while the workload that used it goes on without it. An operator may be told its name.
fn unmounted<'a>(upgrade: &Upgrade<'a>, claim: &'a Resource) -> Option<Finding> {
    let claim = upgrade.updated(claim).filter(|_| claim.is("PersistentVolumeClaim"))?;
    let users = upgrade.old().filter(|old| is_managed(old) && mounts(old, claim.name()));
    let user = users.into_iter().find_map(|old| upgrade.successor(old))?;
    let is_used = |one: &Resource| {
        mounts(one, claim.name()) || (!one.is_built_in() && holds(&one.body["spec"], claim.name()))
    };
    let message = format!(
        "{} no longer mounts it, so its pods start without their data; mount it again, or tell users how to move the data",
        user.label()
    );
    (!upgrade.now().any(|one| is_used(one))).then(|| Finding::error(Rule::DataLoss, message).about(claim))
}

/// Whether it is a claim that lasts, and that one of the baseline's own pods uses.
fn is_mounted(upgrade: &Upgrade, claim: &Resource) -> bool {
    claim.is("PersistentVolumeClaim")
        && lasts(claim)
        && upgrade.old().any(|one| is_managed(one) && mounts(one, claim.name()))
}

fn mounts(resource: &Resource, claim: &str) -> bool {
    resource.pod().is_some_and(|pod| {
        pod.spec["volumes"].items().iter().any(|volume| volume["persistentVolumeClaim"]["claimName"] == claim)
    })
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

/// Its claims are named `CLAIM-SET-ORDINAL`, and a later set takes them over by that name alone.
fn of_claim_template<'a>(upgrade: &Upgrade<'a>, old: &'a Resource, claim: &str) -> Option<Finding> {
    let (prefix, updated) = (format!("{claim}-{}", old.name()), upgrade.updated(old));
    let place = format!("spec.volumeClaimTemplates[{}]", claim_templates(old).position(|own| own == claim)?);
    let finding = |severity, message: String| {
        Some(Finding::new(Rule::DataLoss, severity, message).about(old).at(&place))
    };
    let deletes = |set: &Resource, when: &str| {
        set.body["spec"]["persistentVolumeClaimRetentionPolicy"][when] == "Delete"
    };
    if let Some(new) = updated.filter(|new| claim_templates(new).any(|own| own == claim)) {
        let [before, after] =
            [old, &**new].map(|set| set.body["spec"].get("replicas").and_then(Value::as_i64));
        let (before, after) =
            before.zip(after).filter(|(before, after)| after < before && deletes(new, "whenScaled"))?;
        let message = format!(
            "it shrinks from {before} to {after} with `whenScaled: Delete`, so the upgrade deletes the last claims {prefix}-N; keep the number, or retain them"
        );
        return finding(Severity::Error, message);
    }
    let is_deleted = updated.is_none() && !is_kept(old) && deletes(old, "whenDeleted");
    let takes_over = |new: &'a Resource| {
        upgrade.namespace_of(new) == upgrade.namespace_of(old)
            && (claim_templates(new).any(|own| format!("{own}-{}", new.name()) == prefix)
                || mounts(new, &format!("{prefix}-0")))
    };
    if !is_deleted && upgrade.now().any(|new| is_managed(new) && takes_over(new)) {
        return None;
    }
    let successor = updated.or_else(|| upgrade.successor(old));
    let (cause, remedy) = match successor {
        Some(_) if updated.is_some() => {
            (format!("its claim template `{claim}` goes"), "keep that under its name")
        }
        Some(new) if new.is_hook() => ("it becomes a hook".to_owned(), "leave it an ordinary resource"),
        Some(new) => (format!("it becomes {}", new_name(upgrade, old, new)), "keep its name and kind"),
        None => ("the head lacks it".to_owned(), "go on rendering it"),
    };
    let (severity, fate) = match successor {
        _ if is_deleted => (
            Severity::Error,
            format!("the upgrade deletes its claims {prefix}-N, as its retention policy says"),
        ),
        _ if is_kept(old) && updated.is_none() => {
            (Severity::Warning, format!("it stays behind with its claims {prefix}-N, outside the release"))
        }
        Some(_) => (
            Severity::Error,
            format!("its pods start without their data, which is orphaned in the claims {prefix}-N"),
        ),
        None => (
            Severity::Error,
            format!("the upgrade deletes it, and orphans its data in the claims {prefix}-N"),
        ),
    };
    finding(severity, format!("{cause}, so {fate}; {remedy}, or tell users how to move the data"))
}

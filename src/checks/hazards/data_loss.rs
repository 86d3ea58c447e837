//! Finds the stored data that an upgrade deletes, or leaves where no pod will look for it.

use serde_json::Value;

use super::hooks::{is_deleted_when_done, is_kept, is_managed, lasts, replaces, runs_in};
use super::upgrade::Upgrade;
use crate::manifest::{Lenient, Resource};
use crate::model::{Finding, Rule, Severity};
use crate::support::Phase;

/// The kinds that hold data, with what is lost along with each.
const HOLDERS: [(&str, &str); 3] = [
    ("PersistentVolumeClaim", "the data on its volume"),
    ("Namespace", "everything in it"),
    ("CustomResourceDefinition", "every object of its kind"),
];
const KEEP_FIRST: &str = "release it with `helm.sh/resource-policy: keep` first";

pub fn find<'a>(upgrade: &Upgrade<'a>) -> Vec<Finding> {
    let mut findings = Vec::new();
    for old in upgrade.old() {
        if let Some((_, contents)) = HOLDERS.iter().find(|(kind, _)| old.is(kind)) {
            findings.extend(of_holder(upgrade, old, contents));
        } else if old.is("StatefulSet") && is_managed(old) {
            findings.extend(claim_templates(old).filter_map(|claim| of_claim_template(upgrade, old, claim)));
        }
    }
    // Whether anything prunes plain manifests is not ours to know.
    if upgrade.installer.helm.is_none() {
        for finding in &mut findings {
            finding.severity = Severity::Warning;
            finding.message.insert_str(0, "where resources are pruned, ");
        }
    }
    findings
}

fn of_holder<'a>(upgrade: &Upgrade<'a>, old: &'a Resource, contents: &str) -> Option<Finding> {
    let namesakes = upgrade.now_named(old);
    let hook = namesakes.iter().find(|new| runs_in(new, Phase::Upgrade));
    if let Some(hook) = hook.filter(|hook| lasts(old) && (replaces(hook) || is_deleted_when_done(hook))) {
        let was_so = runs_in(old, Phase::Upgrade) && replaces(old);
        let message = format!(
            "it becomes an upgrade hook, so every upgrade deletes it with {contents}; leave it as it was"
        );
        return (!was_so).then(|| Finding::error(Rule::DataLoss, message).about(hook));
    }
    if upgrade.updated(old).is_some()
        || !is_managed(old) && (!namesakes.is_empty() || !is_mounted(upgrade, old))
    {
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
    let finding = if is_kept(old) || !is_managed(old) {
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

//! Finds what helm will refuse to make, because an object of that name is in the way.

use super::upgrade::Upgrade;
use crate::checks::lifetime::{is_managed, lasts, lasts_after, replaces, runs_in, runs_on};
use crate::checks::upgrade::revisions::Revisions;
use crate::manifest::{Lenient, Resource};
use crate::model::{Circumstance, Finding, Refused, Rule};
use crate::noise::MaskedResource;
use crate::support::Phase;

pub fn find<'a>(upgrade: &Upgrade<'a>, revisions: &Revisions) -> Vec<Finding> {
    if upgrade.installer.helm.is_none() {
        return Vec::new();
    }
    let has_fixed_name = |new: &&MaskedResource| {
        !new.has_generated_name()
            && new.name() == new.source.name()
            && !revisions.is_in_name(new)
            && !revisions.may_be_in_name(new)
    };
    let judge = |new: &'a MaskedResource| {
        if is_managed(new) {
            not_adopted(upgrade, new)
                .filter(|_| !upgrade.installer.delivery.takes_ownership)
                .or_else(|| node_port_held(upgrade, new))
        } else {
            hook_collides(upgrade, new)
        }
    };
    upgrade.now().filter(has_fixed_name).filter_map(judge).collect()
}

/// Helm makes the new Service before it deletes the old.
fn node_port_held<'a>(upgrade: &Upgrade<'a>, new: &'a Resource) -> Option<Finding> {
    let ports = |service: &'a Resource| {
        let all = service.body["spec"]["ports"].items().iter().filter(|_| service.is("Service"));
        all.filter_map(|port| port["nodePort"].as_u64()).filter(|port| *port > 0)
    };
    let holder = |port| {
        upgrade.old().find(|old| {
            is_managed(old) && upgrade.now_named(old).is_empty() && ports(old).any(|own| own == port)
        })
    };
    let (port, old) = ports(new).find_map(|port| Some((port, holder(port)?)))?;
    let message = format!(
        "{} holds the node port {port} until after this is made, so the upgrade will be refused; \
         keep the old name, or take another port",
        old.label()
    );
    let finding = Finding::new(Rule::Admission, message).about(new).at("spec.ports");
    Some(Finding { refuses: Some(Refused::Upgrade), ..finding })
}

fn not_adopted<'a>(upgrade: &Upgrade<'a>, new: &'a Resource) -> Option<Finding> {
    let namesakes = upgrade.old_named(new);
    let old = namesakes.iter().find(|old| lasts(old) && !is_marked_as_owned(old))?;
    let was = if old.is_hook() { "it was a hook" } else { "it was in `crds/`" };
    let message = format!(
        "{was}, so the live one is not helm's own and the upgrade will be refused; \
         leave it as it was, or tell users to upgrade with `--take-ownership`"
    );
    (!namesakes.iter().any(|old| is_managed(old))).then(|| Finding::new(Rule::Ownership, message).about(new))
}

/// Helm adds these marks only to ordinary resources, but a chart may write them itself.
fn is_marked_as_owned(resource: &Resource) -> bool {
    resource.body["metadata"]["labels"]["app.kubernetes.io/managed-by"] == "Helm"
        && ["name", "namespace"]
            .iter()
            .all(|key| resource.annotation(&format!("meta.helm.sh/release-{key}")).is_string())
}

fn hook_collides<'a>(upgrade: &Upgrade<'a>, hook: &'a Resource) -> Option<Finding> {
    if !runs_in(hook, Phase::Upgrade) || replaces(hook) {
        return None;
    }
    // An ordinary resource is pruned between the two events.
    let is_in_the_way = |old: &Resource| {
        if is_managed(old) { old.is_kept || runs_on(hook, "pre-upgrade") } else { lasts(old) }
    };
    // The next upgrade may give it another name, as after the version.
    let (circumstance, when) = if upgrade.old_named(hook).iter().any(|old| is_in_the_way(old)) {
        (None, "the upgrade")
    } else if lasts_after(hook, Phase::Upgrade) {
        (Some(Circumstance::Uncertain), "another upgrade to this version")
    } else {
        return None;
    };
    let remedy = if hook.is("CustomResourceDefinition") {
        "make it no upgrade hook"
    } else {
        "add `before-hook-creation` to its delete policy"
    };
    let message = format!(
        "this hook will exist already, so {when} fails with helm 3, \
         and with helm 4 for a release that helm 3 installed; {remedy}"
    );
    Some(Finding::new(Rule::Ownership, message).given(circumstance).about(hook).at("metadata.annotations"))
}

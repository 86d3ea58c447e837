//! Finds what helm will refuse to make, because an object of that name is in the way.

use super::hooks::{is_kept, is_managed, lasts, lasts_after, replaces, runs_in, runs_on};
use super::upgrade::Upgrade;
use crate::manifest::Resource;
use crate::model::{Finding, Rule, Severity};
use crate::support::Phase;

pub fn find(upgrade: &Upgrade) -> Vec<Finding> {
    let all = upgrade.now().filter(|new| {
        upgrade.installer.helm.is_some() && !new.has_generated_name() && new.name() == new.source.name()
    });
    all.filter_map(
        |new| if is_managed(new) { not_adopted(upgrade, new) } else { hook_collides(upgrade, new) },
    )
    .collect()
}

fn not_adopted<'a>(upgrade: &Upgrade<'a>, new: &'a Resource) -> Option<Finding> {
    let namesakes = upgrade.old_named(new);
    let old = namesakes.iter().find(|old| lasts(old) && !is_marked_as_owned(old))?;
    let was = if old.is_hook() { "it was a hook" } else { "it was in `crds/`" };
    let message = format!(
        "{was}, so the live one is not helm's own and the upgrade will be refused; leave it as it was, or tell users to upgrade with `--take-ownership`"
    );
    (!namesakes.iter().any(|old| is_managed(old)))
        .then(|| Finding::error(Rule::Ownership, message).about(new))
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
        if is_managed(old) { is_kept(old) || runs_on(hook, "pre-upgrade") } else { lasts(old) }
    };
    let when = if upgrade.old_named(hook).iter().any(|old| is_in_the_way(old)) {
        "the upgrade"
    } else if lasts_after(hook, Phase::Upgrade) {
        "the upgrade after this one"
    } else {
        return None;
    };
    let remedy = if hook.is("CustomResourceDefinition") {
        "make it no upgrade hook"
    } else {
        "add `before-hook-creation` to its delete policy"
    };
    let message = format!(
        "this hook will exist already, so {when} fails with helm 3, and with helm 4 for a release that helm 3 installed; {remedy}"
    );
    Some(Finding::new(Rule::Ownership, Severity::Error, message).about(hook).at("metadata.annotations"))
}

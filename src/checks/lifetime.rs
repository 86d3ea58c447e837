//! When a resource is made, and whether it is deleted.

use crate::manifest::{Lenient, Resource};
use crate::support::Phase;

pub const SYNC_WAVE: &str = "argocd.argoproj.io/sync-wave";

/// Whether it is in the release's manifest, which helm owns, updates and prunes.
pub fn is_managed(resource: &Resource) -> bool {
    !resource.is_hook() && (resource.is_synced || !resource.is_from_crds_folder())
}

/// The events before and after the release's own resources.
pub fn events(phase: Phase) -> [&'static str; 2] {
    match phase {
        Phase::Install => ["pre-install", "post-install"],
        Phase::Upgrade => ["pre-upgrade", "post-upgrade"],
    }
}

pub fn runs_on(hook: &Resource, event: &str) -> bool {
    hook.hooks().contains(&event)
}

pub fn runs_in(hook: &Resource, phase: Phase) -> bool {
    events(phase).iter().any(|event| runs_on(hook, event))
}

/// Whether the hook has this delete policy. A CRD has none, since helm never deletes one that is a hook.
fn has_policy(hook: &Resource, policy: &str) -> bool {
    let own = hook.annotation("argocd.argoproj.io/hook-delete-policy").as_str().filter(|_| hook.is_synced);
    let policies =
        own.or(hook.annotation("helm.sh/hook-delete-policy").as_str()).unwrap_or("before-hook-creation");
    let spellings = [policy, &policy.replace('-', "")];
    let is_it = |one: &str| spellings.iter().any(|spelling| one.trim().eq_ignore_ascii_case(spelling));
    !hook.is("CustomResourceDefinition") && policies.split(',').any(is_it)
}

/// Whether helm first deletes whatever has the hook's name.
pub fn replaces(hook: &Resource) -> bool {
    has_policy(hook, "before-hook-creation")
}

pub fn is_deleted_when_done(hook: &Resource) -> bool {
    has_policy(hook, "hook-succeeded")
}

/// Whether it is there once the phase is over.
pub fn lasts_after(resource: &Resource, phase: Phase) -> bool {
    !resource.is_hook() || runs_in(resource, phase) && !is_deleted_when_done(resource)
}

/// Whether some install or upgrade leaves it in the cluster.
pub fn lasts(resource: &Resource) -> bool {
    lasts_after(resource, Phase::Install) || lasts_after(resource, Phase::Upgrade)
}

/// Whether it stays in the cluster when the release no longer has it.
pub fn is_left_behind(resource: &Resource) -> bool {
    lasts(resource) && (!is_managed(resource) || resource.is_kept)
}

/// Hooks of one event run in this order. Among those alike, what has pods comes last.
pub fn order(hook: &Resource) -> (i64, &str, bool) {
    let wave = hook.annotation(SYNC_WAVE);
    let weight =
        if hook.is_synced && !wave.is_null() { wave } else { hook.annotation("helm.sh/hook-weight") };
    (weight.printed().parse().unwrap_or(0), hook.name(), hook.is_workload())
}

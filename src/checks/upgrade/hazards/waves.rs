//! Finds a workload that Argo CD waits for, and that needs what only a later sync wave brings.

use super::existing::{Existing, Workloads};
use super::targets::{Referent, references};
use super::upgrade::Upgrade;
use crate::checks::lifetime::runs_on;
use crate::manifest::{ARGO_HOOK, Lenient, Resource};
use crate::model::{Circumstance, Finding, Rule};

/// The wave of what is applied in the sync itself, and not before or after it.
fn wave(resource: &Resource) -> Option<i64> {
    let is_in_sync =
        !resource.is_hook() || resource.annotation(ARGO_HOOK) == "Sync" && runs_on(resource, "post-upgrade");
    (resource.is_synced && is_in_sync)
        .then(|| resource.annotation("argocd.argoproj.io/sync-wave").printed().parse().unwrap_or(0))
}

pub fn find(upgrade: &Upgrade) -> Vec<Finding> {
    let no_pods = Workloads::default();
    let waited_for =
        Vec::from_iter(upgrade.now().filter(|one| one.is_synced && one.is_workload() && !one.is("CronJob")));
    if waited_for.is_empty() {
        return Vec::new();
    }
    let [before, rendered] = [upgrade.renders.base, upgrade.renders.head].map(|render| {
        Existing::new(render.all().map(|one| &one.resource), &no_pods, upgrade.installer.namespace)
    });
    let mut findings = Vec::new();
    for workload in waited_for {
        let needs = references(workload, upgrade.namespace_of(workload)).into_iter();
        for reference in
            needs.filter(|one| !matches!(one.path.last_key(), "imagePullSecrets" | "serviceName"))
        {
            let Referent::Object(object, _) = reference.target else { continue };
            let Some((own, theirs)) =
                wave(workload).zip(rendered.get(object).and_then(wave)).filter(|(own, theirs)| own < theirs)
            else {
                continue;
            };
            let is_there = before.get(object).is_some();
            let message = format!(
                "it is in sync wave {own}, and needs {}/{} of wave {theirs}, so {} waits for ever; give that an earlier wave",
                object.kind,
                object.name,
                if is_there { "a first sync" } else { "the sync" }
            );
            let finding = Finding::new(Rule::BrokenReference, message)
                .given(is_there.then_some(Circumstance::Tolerable));
            findings.push(finding.about(workload).at(reference.path));
        }
    }
    findings
}

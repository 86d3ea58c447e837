//! Finds a workload that Argo CD waits for, and that needs what only a later sync wave brings.

use std::collections::HashMap;

use super::upgrade::Upgrade;
use crate::checks::lifetime::{SYNC_WAVE, runs_on};
use crate::manifest::references::{Object, Referent, provided, references};
use crate::manifest::{ARGO_HOOK, FieldPath, Lenient, Resource};
use crate::model::{Circumstance, Finding, Rule};

/// The wave of what is applied in the sync itself, and not before or after it.
fn wave(resource: &Resource) -> Option<i64> {
    let is_in_sync =
        !resource.is_hook() || resource.annotation(ARGO_HOOK) == "Sync" && runs_on(resource, "post-upgrade");
    (resource.is_synced && is_in_sync).then(|| resource.annotation(SYNC_WAVE).printed().parse().unwrap_or(0))
}

pub fn find(upgrade: &Upgrade) -> Vec<Finding> {
    let waited_for =
        Vec::from_iter(upgrade.now().filter(|one| one.is_synced && one.is_workload() && !one.is("CronJob")));
    if waited_for.is_empty() {
        return Vec::new();
    }
    let [before, rendered] = [upgrade.renders.base, upgrade.renders.head].map(|render| {
        let all = render.all().map(|one| &one.resource);
        HashMap::<_, _>::from_iter(
            all.flat_map(|one| provided(one, upgrade.namespace_of(one)).map(move |object| (object, one))),
        )
    });
    let mut findings = Vec::new();
    for workload in waited_for {
        let namespace = upgrade.namespace_of(workload);
        let own = references(workload, namespace)
            .into_iter()
            .filter(|one| !matches!(one.path.last_key(), "imagePullSecrets" | "serviceName"));
        let needs = own.filter_map(|one| {
            if let Referent::Object(object, _) = one.target { Some((one.path, object)) } else { None }
        });
        let its_namespace = (
            FieldPath::of(["metadata", "namespace"]),
            Object { kind: "Namespace", name: namespace, namespace: "" },
        );
        for (path, object) in
            needs.chain((!upgrade.installer.delivery.creates_namespace).then_some(its_namespace))
        {
            let Some((own, theirs)) = wave(workload)
                .zip(rendered.get(&object).copied().and_then(wave))
                .filter(|(own, theirs)| own < theirs)
            else {
                continue;
            };
            let is_there = before.contains_key(&object);
            let message = format!(
                "it is in sync wave {own}, and needs {}/{} of wave {theirs}, so {} waits for ever; give that an earlier wave",
                object.kind,
                object.name,
                if is_there { "a first sync" } else { "the sync" }
            );
            let finding = Finding::new(Rule::BrokenReference, message)
                .given(is_there.then_some(Circumstance::Tolerable));
            findings.push(finding.about(workload).at(path));
        }
    }
    findings
}

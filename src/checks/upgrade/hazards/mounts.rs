//! Finds a path that held a claim's data, and now holds something else.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::upgrade::Upgrade;
use crate::checks::lifetime::is_managed;
use crate::manifest::{Lenient, Resource, Step, holds, image};
use crate::model::{Finding, Rule};
use crate::support::Pair;

/// What a container finds at a path.
#[derive(PartialEq)]
struct Contents {
    /// For a StatefulSet's own claims, that of its first pod.
    claim: Option<String>,
    folder: PathBuf,
}

impl Contents {
    fn of(workload: &Resource, container: &Value, path: &Path) -> Self {
        let around = mounts(container).filter(|(own, _)| path.starts_with(own));
        let Some((top, mount)) = around.max_by_key(|(own, _)| own.as_os_str().len()) else {
            return Self { claim: None, folder: PathBuf::new() };
        };
        let name = &mount["name"];
        let is_template = workload.body["spec"]["volumeClaimTemplates"]
            .items()
            .iter()
            .any(|one| one["metadata"]["name"] == *name);
        let volume = workload
            .pod()
            .and_then(|pod| pod.spec["volumes"].items().iter().find(|one| one["name"] == *name));
        let claim = match volume {
            _ if is_template => Some(format!("{}-{}-0", name.text(), workload.name())),
            volume => {
                volume.and_then(|one| one["persistentVolumeClaim"]["claimName"].as_str()).map(str::to_owned)
            }
        };
        let below = mount.get("subPath").unwrap_or(&mount["subPathExpr"]).text();
        let folder = Path::new("/").join(below).join(path.strip_prefix(top).unwrap_or(path));
        Self { claim, folder }
    }
}

pub fn mounted_claims(resource: &Resource) -> impl Iterator<Item = &str> {
    let volumes = resource.pod().into_iter().flat_map(|pod| pod.spec["volumes"].items());
    volumes.filter_map(|volume| volume["persistentVolumeClaim"]["claimName"].as_str())
}

pub fn mounts_claim(resource: &Resource, claim: &str) -> bool {
    mounted_claims(resource).any(|own| own == claim)
}

/// Whether a custom resource of the head names the claim, so that its operator may mount it.
pub fn is_left_to_an_operator(upgrade: &Upgrade, claim: &str) -> bool {
    upgrade.now().any(|one| !one.is_built_in() && holds(&one.body["spec"], claim))
}

fn mounts(container: &Value) -> impl Iterator<Item = (&Path, &Value)> {
    container["volumeMounts"].items().iter().map(|mount| (Path::new(mount["mountPath"].text()), mount))
}

/// `known` are the losses that the claims and StatefulSets themselves show.
pub fn find(upgrade: &Upgrade, known: &[Finding]) -> Vec<Finding> {
    let is_known = |label: &str| known.iter().any(|one| one.resource == label);
    let has_claims = |old: &Resource| {
        old.body["spec"].get("volumeClaimTemplates").is_some() || mounted_claims(old).next().is_some()
    };
    let mut findings = Vec::new();
    for old in upgrade.old().filter(|old| is_managed(old) && has_claims(old) && !is_known(&old.label())) {
        let new = upgrade.updated(old).or_else(|| upgrade.counterparts().successor(old));
        let Some((new, pod)) = new.filter(|new| new.digest != old.digest).zip(old.pod()) else { continue };
        for container in pod.spec["containers"].items() {
            for (path, _) in mounts(container) {
                let Some(claim) = Contents::of(old, container, path).claim else { continue };
                if is_known(&format!("PersistentVolumeClaim/{claim}")) {
                    continue;
                }
                let Some(now) = in_its_place(Pair { base: old, head: new }, container, path) else {
                    continue;
                };
                let message = format!(
                    "{} held the claim {claim} and now holds {now}, so its pods start without their data; \
                     mount it as before, or tell users how to move the data",
                    path.display()
                );
                let item = |field: &str, value: &str| Step::Item { field: field.into(), value: value.into() };
                let list = pod
                    .path
                    .join("containers")
                    .join(item("name", container["name"].text()))
                    .join("volumeMounts");
                let at = list.join(item("mountPath", &path.to_string_lossy()));
                findings.push(Finding::new(Rule::DataLoss, message).because(now).about(old).at(at));
            }
        }
    }
    findings
}

/// Claims from outside the release, which a workload goes on without and no other takes.
pub fn given_up(upgrade: &Upgrade, known: &[Finding]) -> Vec<Finding> {
    let mut findings = Vec::new();
    for old in
        upgrade.old().filter(|old| is_managed(old) && known.iter().all(|one| one.resource != old.label()))
    {
        let is_own =
            |claim: &str| upgrade.old().any(|one| one.is("PersistentVolumeClaim") && one.name() == claim);
        let is_taken = |claim: &str| {
            is_left_to_an_operator(upgrade, claim) || upgrade.now().any(|one| mounts_claim(one, claim))
        };
        for claim in mounted_claims(old)
            .filter(|claim| !is_own(claim) && !is_taken(claim) && upgrade.updated(old).is_some())
        {
            let message = format!(
                "it no longer has the claim {claim}, so its pods start without their data; mount it again, or move the data"
            );
            findings.push(Finding::new(Rule::DataLoss, message).because(claim).about(old));
        }
    }
    findings
}

/// What the head has where the baseline's container had data, in words. `None` if the data is still at hand.
fn in_its_place(sides: Pair<&Resource>, container: &Value, path: &Path) -> Option<String> {
    let all = sides.try_map(|side| side.pod().map(|pod| pod.spec["containers"].items()).ok_or(())).ok()?;
    let named = |side: &[Value], one: &Value| side.iter().position(|other| other["name"] == one["name"]);
    let repository = |one: &Value| image::parts(one["image"].text()).0.to_owned();
    let is_renamed = |one: &&Value| {
        named(all.base, one).is_none() && (all.head.len() == 1 || repository(one) == repository(container))
    };
    let kept =
        named(all.head, container).map(|at| &all.head[at]).or_else(|| all.head.iter().find(is_renamed))?;
    let (before, after) = (Contents::of(sides.base, container, path), Contents::of(sides.head, kept, path));
    // The program may now keep it under another path, or another container may have taken over.
    let newly_has_it = |one: &Value| {
        let former = named(all.base, one).map_or(container, |at| &all.base[at]);
        mounts(one).any(|(own, _)| {
            let now = Contents::of(sides.head, one, own);
            let reaches = now == before
                || after.claim.is_none()
                    && now.claim == before.claim
                    && before.folder.starts_with(&now.folder);
            reaches
                && (one == kept && mounts(kept).all(|(own, _)| !path.starts_with(own))
                    || Contents::of(sides.base, former, own) != now)
        })
    };
    (before != after && !all.head.iter().any(newly_has_it)).then(|| match &after.claim {
        _ if after.claim == before.claim => {
            format!("its folder {} in place of {}", after.folder.display(), before.folder.display())
        }
        Some(other) => format!("the claim {other}"),
        None => "no claim".to_owned(),
    })
}

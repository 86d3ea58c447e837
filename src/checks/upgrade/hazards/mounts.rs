//! Finds a path that held a claim's data, and now holds something else.

use std::path::{Path, PathBuf};

use serde_json::Value;

use super::upgrade::Upgrade;
use crate::checks::lifetime::is_managed;
use crate::manifest::{Lenient, Resource, Step};
use crate::model::{Finding, Rule};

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

fn mounts(container: &Value) -> impl Iterator<Item = (&Path, &Value)> {
    container["volumeMounts"].items().iter().map(|mount| (Path::new(mount["mountPath"].text()), mount))
}

/// `known` are the losses that the claims and StatefulSets themselves show.
pub fn find(upgrade: &Upgrade, known: &[Finding]) -> Vec<Finding> {
    let is_known = |label: String| known.iter().any(|one| one.resource == label);
    let has_claims = |old: &Resource| {
        old.body["spec"].get("volumeClaimTemplates").is_some()
            || super::data_loss::mounted_claims(old).next().is_some()
    };
    let mut findings = Vec::new();
    for old in upgrade.old().filter(|old| is_managed(old) && has_claims(old) && !is_known(old.label())) {
        let new = upgrade.updated(old).or_else(|| upgrade.counterparts().successor(old));
        let Some(new) = new.filter(|new| new.digest != old.digest) else { continue };
        let Some((old_pod, new_pod)) = old.pod().zip(new.pod()) else { continue };
        let now = new_pod.spec["containers"].items();
        for container in old_pod.spec["containers"].items() {
            let is_only_one = now.len() == 1 && old_pod.spec["containers"].items().len() == 1;
            let Some(kept) = now.iter().find(|one| is_only_one || one["name"] == container["name"]) else {
                continue;
            };
            for (path, _) in mounts(container) {
                let (before, after) = (Contents::of(old, container, path), Contents::of(new, kept, path));
                let Some(claim) =
                    before.claim.as_ref().filter(|claim| !is_known(format!("PersistentVolumeClaim/{claim}")))
                else {
                    continue;
                };
                // The program may now keep the same data under another path.
                let has_moved = |(other, _): (&Path, &Value)| {
                    Contents::of(new, kept, other) == before && Contents::of(old, container, other) != before
                };
                let is_unmounted = mounts(kept).all(|(own, _)| !path.starts_with(own));
                let is_elsewhere = || {
                    now.iter().any(|one| {
                        mounts(one).any(|(own, _)| Contents::of(new, one, own).claim == before.claim)
                    })
                };
                if before == after || mounts(kept).any(has_moved) || is_unmounted && is_elsewhere() {
                    continue;
                }
                let now = match &after.claim {
                    Some(other) if other == claim => format!(
                        "its folder {} in place of {}",
                        after.folder.display(),
                        before.folder.display()
                    ),
                    Some(other) => format!("the claim {other}"),
                    None => "no claim".to_owned(),
                };
                let message = format!(
                    "{} held the claim {claim} and now holds {now}, so its pods start without their data; mount it as before, or tell users how to move the data",
                    path.display()
                );
                let item = |field: &str, value: &str| Step::Item { field: field.into(), value: value.into() };
                let at = old_pod
                    .path
                    .join("containers")
                    .join(item("name", container["name"].text()))
                    .join("volumeMounts");
                let at = at.join(item("mountPath", &path.to_string_lossy()));
                findings.push(Finding::new(Rule::DataLoss, message).because(now).about(old).at(at));
            }
        }
    }
    findings
}

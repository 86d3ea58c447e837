//! Finds changes that the renders show, and that `helm upgrade` will not make, or will make otherwise.

use serde_json::Value;

use super::hooks::{is_kept, is_managed, lasts, runs_on};
use super::upgrade::Upgrade;
use crate::manifest::{FieldPath, Lenient, Resource, Step};
use crate::model::{Finding, Rule};
use crate::support::Pair;

/// Helm 4 goes on patching from the client for a release that helm 3 installed.
const FROM_THE_CLIENT: &str = "with helm 3, and with helm 4 for a release that helm 3 installed,";

pub fn find(upgrade: &Upgrade) -> Vec<Finding> {
    if upgrade.installer.helm.is_none() {
        return Vec::new();
    }
    let outside = upgrade
        .now()
        .filter(|new| !is_managed(new))
        .filter_map(|new| Some(outside_the_manifest(upgrade, new)?.about(new)));
    let patched = upgrade.updates().flat_map(|pair| {
        in_a_patch(pair.map(|one| &one.resource)).into_iter().map(move |one| one.about(pair.head))
    });
    outside.chain(patched).collect()
}

fn warning(message: impl Into<String>) -> Finding {
    Finding::warning(Rule::NotApplied, message)
}

fn outside_the_manifest<'a>(upgrade: &Upgrade<'a>, new: &'a Resource) -> Option<Finding> {
    let old = upgrade.old_named(new).iter().find(|old| lasts(old));
    if new.is_from_crds_folder() {
        let what = match old {
            _ if new.name().is_empty() => return None,
            None => "an upgrade does not install what is new in `crds/`",
            // Annotations there mostly name the generator's version.
            Some(old) if !is_managed(old) && old.body["spec"] != new.body["spec"] => {
                "an upgrade does not apply an edit in `crds/`"
            }
            Some(_) => return None,
        };
        return Some(warning(format!("{what}, with helm 3 or 4; tell users to apply the file themselves")));
    }
    let old = old.filter(|old| is_managed(old) && upgrade.updated(old).is_none())?;
    // A hook that runs early is in the old manifest and not in the new, so it is pruned with the rest.
    let is_saved = if runs_on(new, "pre-upgrade") { is_kept(new) } else { is_kept(old) };
    let is_missed =
        !is_saved && !runs_on(new, "post-upgrade") && lasts(new) && !new.is("Job") && !new.is("Pod");
    is_missed.then(|| {
        warning("it becomes a hook, so the upgrade deletes it and only a new install has it; leave it an ordinary resource, or add `post-upgrade`")
    })
}

fn in_a_patch(resources: Pair<&Resource>) -> Vec<Finding> {
    let mut findings = Vec::new();
    if resources.head.is("Service") {
        findings.extend(
            second_protocol(resources.map(|one| &one.body["spec"]["ports"]), "port")
                .map(|one| one.at("spec.ports")),
        );
    }
    let Some((old, new)) =
        resources.base.pod().zip(resources.head.pod()).filter(|_| resources.head.is_built_in())
    else {
        return findings;
    };
    // The server has copied the name to the field's old spelling, which no manifest then removes.
    if let Some(account) = old.spec["serviceAccountName"].as_str().filter(|name| *name != "default")
        && [&old.spec["serviceAccount"], &new.spec["serviceAccount"], &new.spec["serviceAccountName"]]
            .iter()
            .all(|one| one.is_null())
    {
        let message = format!(
            "the upgrade leaves its pods with the ServiceAccount {account}, with helm 3 or 4; write `serviceAccountName: default`"
        );
        findings.push(warning(message).at(new.path.join("serviceAccountName")));
    }
    for list in ["initContainers", "containers"] {
        for head in new.spec[list].items() {
            let Some(base) = old.spec[list].items().iter().find(|base| base["name"] == head["name"]) else {
                continue;
            };
            let (pair, item) =
                (Pair { base, head }, Step::Item { field: "name".into(), value: head["name"].printed() });
            let at = |key: &str| -> FieldPath { new.path.join(list).join(item.clone()).join(key) };
            findings.extend(lost_copy(pair.map(|one| &one["env"])).map(|one| one.at(at("env"))));
            findings.extend(
                second_protocol(pair.map(|one| &one["ports"]), "containerPort")
                    .map(|one| one.at(at("ports"))),
            );
        }
    }
    findings
}

fn copies(list: &Value, key: &str, item: &Value) -> usize {
    list.items().iter().filter(|other| other[key] == item[key]).count()
}

/// A patch names a variable by its name alone.
fn lost_copy(lists: Pair<&Value>) -> Option<Finding> {
    let name = lists
        .head
        .items()
        .iter()
        .find(|one| copies(lists.base, "name", one) > copies(lists.head, "name", one))?["name"]
        .text();
    Some(warning(format!(
        "the baseline sets {name} twice, so {FROM_THE_CLIENT} the upgrade removes both copies; tell users to upgrade a second time"
    )))
}

/// A patch names a port by its number alone.
fn second_protocol(lists: Pair<&Value>, key: &str) -> Option<Finding> {
    let protocol = |port: &Value| port["protocol"].as_str().unwrap_or("TCP").to_owned();
    let is_lost = |port: &&Value| {
        let mut old = lists.base.items().iter().filter(|old| old[key] == port[key]);
        copies(lists.base, key, port) > 0
            && copies(lists.head, key, port) > 1
            && old.all(|old| protocol(old) != protocol(port))
    };
    let port = lists.head.items().iter().find(is_lost)?;
    Some(warning(format!(
        "the port {} gains the protocol {}, so {FROM_THE_CLIENT} the upgrade leaves it with only one; give it another number, or tell users to replace the resource",
        port[key],
        protocol(port)
    )))
}

//! Finds changes that the renders show, and that `helm upgrade` will not make, or will make otherwise.

use std::collections::BTreeSet;

use serde_json::Value;

use super::upgrade::Upgrade;
use crate::checks::lifetime::{is_left_behind, is_managed, lasts, runs_on};
use crate::manifest::references::runs_as;
use crate::manifest::{Lenient, Pod, Resource, Step};
use crate::model::{Circumstance, Finding, Rule};
use crate::noise::MaskedResource;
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
        in_a_patch(upgrade, pair.map(|one| &one.resource)).into_iter().map(move |one| one.about(pair.head))
    });
    outside.chain(patched).collect()
}

fn warning(message: impl Into<String>) -> Finding {
    Finding::new(Rule::NotApplied, message)
}

fn outside_the_manifest<'a>(upgrade: &Upgrade<'a>, new: &'a Resource) -> Option<Finding> {
    let old = upgrade.old_named(new).iter().find(|old| lasts(old));
    let is_edited =
        old.is_some_and(|old| !is_managed(old) && significant_fields(old) != significant_fields(new));
    let message = match old {
        None if new.is_from_crds_folder() && !new.name().is_empty() => {
            "an upgrade does not install what is new in `crds/`, with helm 3 or 4; \
             tell users to apply the file themselves"
        }
        Some(_) if is_edited && new.is_from_crds_folder() => {
            "an upgrade does not apply an edit in `crds/`, with helm 3 or 4; \
             tell users to apply the file themselves"
        }
        Some(_) if is_edited && new.is_install_hook() && lasts(new) && !new.runs_once() => {
            "it is a hook only on install, so an upgrade does not apply the edit, with helm 3 or 4; \
             add an upgrade event, or tell users"
        }
        Some(old)
            if is_managed(old) && upgrade.updated(old).is_none() && new.is_hook() && !new.runs_once() =>
        {
            // A hook that runs early is in the old manifest and not in the new, so it is pruned with the rest.
            let is_there_after = match (runs_on(new, "pre-upgrade"), runs_on(new, "post-upgrade")) {
                (_, true) => lasts(new),
                (true, false) => lasts(new) && new.is_kept,
                (false, false) => old.is_kept,
            };
            if is_there_after {
                return None;
            }
            let message = "it becomes a hook, so the upgrade deletes it and leaves no new one; \
                if it is needed, leave it an ordinary resource";
            return Some(warning(message).given(new.is_install_hook().then_some(Circumstance::Demanded)));
        }
        _ => return None,
    };
    Some(warning(message))
}

/// All but its labels, and the annotations that are for helm or name a version.
fn significant_fields(resource: &Resource) -> Vec<(&String, &Value)> {
    let annotations = resource.body["metadata"]["annotations"]
        .entries()
        .filter(|(key, _)| !key.contains("version") && !key.contains("helm.sh/"));
    let fields = resource.body.entries().filter(|(key, _)| !["metadata", "status"].contains(&key.as_str()));
    fields.chain(annotations).collect()
}

fn in_a_patch(upgrade: &Upgrade, resources: Pair<&Resource>) -> Vec<Finding> {
    let mut findings = Vec::new();
    if resources.head.is("Service") {
        let ports = resources.map(|one| &one.body["spec"]["ports"]);
        findings.extend(second_protocol(ports, "port").map(|one| one.at("spec.ports")));
    }
    if resources.head.is_built_in()
        && let Some((old, new)) = resources.base.pod().zip(resources.head.pod())
    {
        findings.extend(lingering_account(upgrade, &old, &new));
        findings.extend(in_containers(&old, &new));
    }
    findings
}

/// The server has copied `serviceAccountName` to the field's old spelling, which no manifest then removes.
fn lingering_account(upgrade: &Upgrade, old: &Pod, new: &Pod) -> Option<Finding> {
    let account = old.spec["serviceAccountName"].as_str().filter(|name| *name != "default")?;
    let others = [&old.spec["serviceAccount"], &new.spec["serviceAccount"], &new.spec["serviceAccountName"]];
    if others.iter().any(|one| !one.is_null()) {
        return None;
    }
    let is_it = |one: &MaskedResource| one.is("ServiceAccount") && one.name() == account;
    let is_deleted = upgrade.old().any(|old| is_it(old) && !is_left_behind(old)) && !upgrade.now().any(is_it);
    let lead = format!("the upgrade leaves its pods with the ServiceAccount {account}, with helm 3 or 4");
    let remedy = "write `serviceAccountName: default`";
    let finding = if is_deleted {
        let message = format!("{lead}, and deletes that, so no new pod will start; {remedy}");
        Finding::new(Rule::BrokenReference, message)
    } else if upgrade.now().any(is_it) && !upgrade.now().any(|one| runs_as(one, account)) {
        let message = format!(
            "in a new install its pods no longer run as the ServiceAccount {account}, which the chart still makes, \
             so they lose its access; name it again, or {remedy}"
        );
        Finding::new(Rule::BrokenReference, message)
    } else {
        warning(format!("{lead}; {remedy}"))
    };
    Some(finding.at(new.path.join("serviceAccountName")))
}

fn in_containers(old: &Pod, new: &Pod) -> Vec<Finding> {
    let mut findings = Vec::new();
    for list in ["initContainers", "containers"] {
        for head in new.spec[list].items() {
            let Some(base) = old.spec[list].items().iter().find(|base| base["name"] == head["name"]) else {
                continue;
            };
            let pair = Pair { base, head };
            let path =
                new.path.join(list).join(Step::Item { field: "name".into(), value: head["name"].printed() });
            findings.extend(lost_variable(pair.map(|one| &one["env"])).map(|one| one.at(path.join("env"))));
            let ports = pair.map(|one| &one["ports"]);
            findings.extend(second_protocol(ports, "containerPort").map(|one| one.at(path.join("ports"))));
        }
    }
    findings
}

fn copies(list: &Value, key: &str, item: &Value) -> usize {
    list.items().iter().filter(|other| other[key] == item[key]).count()
}

/// A patch names a variable by its name alone.
fn lost_variable(lists: Pair<&Value>) -> Option<Finding> {
    let has_fewer = |one: &&Value| copies(lists.base, "name", one) > copies(lists.head, "name", one);
    let name = lists.head.items().iter().find(has_fewer)?["name"].text();
    Some(warning(format!(
        "the baseline sets {name} twice, so {FROM_THE_CLIENT} the upgrade removes both copies; \
         tell users to upgrade a second time"
    )))
}

/// A patch names a port by its number alone.
fn second_protocol(lists: Pair<&Value>, key: &str) -> Option<Finding> {
    let protocols = |port: &Value| {
        lists.map(|list| {
            let namesakes = list.items().iter().filter(|one| one[key] == port[key]);
            BTreeSet::from_iter(namesakes.map(|one| one["protocol"].as_str().unwrap_or("TCP")))
        })
    };
    // The first port with that number survives the patch if it names no protocol.
    let is_spared = |port: &Value| {
        port["protocol"].is_null()
            && lists.base.items().iter().find(|old| old[key] == port[key]) == Some(port)
    };
    lists.head.items().iter().find_map(|port| {
        let (change, outcome) = match protocols(port).map(BTreeSet::len) {
            Pair { base: 1, head: 2.. } => ("gains a second protocol", "leaves it with only one"),
            Pair { base: 2.., head: 1 } if !is_spared(port) => {
                ("loses one of its protocols", "removes it altogether")
            }
            _ => return None,
        };
        Some(warning(format!(
            "the port {} {change}, so {FROM_THE_CLIENT} the upgrade {outcome}; \
             tell users to replace the resource",
            port[key]
        )))
    })
}

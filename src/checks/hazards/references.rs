//! Finds references that held on the baseline and now dangle, and hooks that run before what they need.
//! One that the baseline did not satisfy is left alone: its target may be in the cluster.

use std::collections::HashSet;

use super::existing::{Existing, Workloads};
use super::hooks::{events, is_kept, is_managed, lasts, lasts_after, order, runs_in, runs_on};
use super::targets::{Object, Reference, Target, references};
use super::upgrade::Upgrade;
use crate::manifest::{FieldPath, Lenient, Resource, containers, walk};
use crate::model::{Finding, Rule};
use crate::sources::Values;
use crate::support::Phase;

/// Every cluster has these.
const GIVEN: [(&str, &str); 7] = [
    ("ServiceAccount", "default"),
    ("ConfigMap", "kube-root-ca.crt"),
    ("Role", "extension-apiserver-authentication-reader"),
    ("ClusterRole", "cluster-admin"),
    ("ClusterRole", "admin"),
    ("ClusterRole", "edit"),
    ("ClusterRole", "view"),
];

/// `phase` is that of the head's render, and `values` are the user's.
pub fn find(upgrade: &Upgrade, phase: Phase, values: &Values) -> Vec<Finding> {
    let (old, now) = (|| upgrade.old().map(|one| &one.resource), || upgrade.now().map(|one| &one.resource));
    let (namespace, workloads) =
        (upgrade.installer.namespace, [Workloads::among(old()), Workloads::among(now())]);
    let live = || old().filter(|one| phase == Phase::Upgrade && lasts(one));
    let left = || live().filter(|one| !is_managed(one) || is_kept(one));
    let before = Existing::new(old(), &workloads[0], namespace);
    let after =
        Existing::new(left().chain(now().filter(|one| lasts_after(one, phase))), &workloads[1], namespace);
    let with_hooks = Existing::new(left().chain(now()), &workloads[1], namespace);
    let judge = Judge { upgrade, phase, values, before: &before, after: &after };

    let mut findings = Vec::new();
    for resource in now() {
        let own = references(resource, upgrade.namespace_of(resource));
        let existing = if resource.is_hook() { &with_hooks } else { &after };
        let is_made = !resource.is_install_hook() || phase == Phase::Install;
        let mut found = Vec::from_iter(
            own.iter().filter(|_| is_made).filter_map(|one| judge.dangling(resource, one, &own, existing)),
        );
        // Helm waits only for these.
        for event in events(phase)
            .into_iter()
            .filter(|event| runs_on(resource, event) && (resource.is("Job") || resource.is("Pod")))
        {
            let [first, _] = events(phase);
            let is_made = |other: &&Resource| match other.is_hook() {
                true => {
                    runs_on(other, event) && order(other) < order(resource)
                        || event != first && runs_on(other, first) && lasts(other)
                }
                false => event != first,
            };
            let earlier = live().filter(|one| event == first || !is_managed(one) || is_kept(one));
            let so_far = Existing::new(earlier.chain(now().filter(is_made)), &workloads[1], namespace);
            found.extend(own.iter().filter_map(|one| judge.too_early(one, event, &so_far, &with_hooks)));
        }
        let mut said = HashSet::new();
        findings.extend(
            found.into_iter().filter(|one| said.insert(one.message.clone())).map(|one| one.about(resource)),
        );
    }
    findings
}

struct Judge<'a> {
    upgrade: &'a Upgrade<'a>,
    phase: Phase,
    values: &'a Values,
    before: &'a Existing<'a>,
    after: &'a Existing<'a>,
}

impl<'a> Judge<'a> {
    fn dangling(
        &self,
        resource: &'a Resource,
        reference: &Reference,
        own: &[Reference],
        existing: &Existing,
    ) -> Option<Finding> {
        let missing = existing.lacks(reference.target)?;
        let old = self.upgrade.predecessor(resource);
        let former = old.map(|old| references(old, self.upgrade.namespace_of(old))).unwrap_or_default();
        let held = |target: Target| self.before.lacks(target).is_none();
        // In a list without names, another item may only have moved up.
        let is_replaced = |old: &Reference| {
            old.path == reference.path
                && held(old.target)
                && own.iter().all(|one| one.target != old.target)
                && !is_elsewhere(old.target, reference.target) && !self.is_named_by_the_user(reference.target)
        };
        if !held(reference.target) && !former.iter().any(is_replaced) || self.is_excused(resource, reference)
        {
            return None;
        }
        let when = if self.phase == Phase::Upgrade { "after the upgrade" } else { "in a new install" };
        let message = format!(
            "it needs {missing}, which is not there {when}, so {}; render that, or mend the reference",
            consequence(resource, reference)
        );
        Some(Finding::error(Rule::BrokenReference, message).at(&reference.path))
    }

    fn too_early(
        &self,
        reference: &Reference,
        event: &str,
        so_far: &Existing,
        at_last: &Existing,
    ) -> Option<Finding> {
        let (missing, Target::Object(object, _)) = (so_far.lacks(reference.target)?, reference.target) else {
            return None;
        };
        let target =
            at_last.get(object).filter(|_| at_last.lacks(reference.target).is_none() && !is_given(object))?;
        let when = if !target.is_hook() || runs_in(target, self.phase) {
            "makes only after it"
        } else {
            "has not made by then"
        };
        let message = format!(
            "this {event} hook needs {missing}, which helm {when}, so it will wait until it times out; make that a {event} hook of a lower weight"
        );
        Some(Finding::error(Rule::BrokenReference, message).at(&reference.path))
    }

    /// Whoever names an object in their values has brought it.
    fn is_named_by_the_user(&self, target: Target) -> bool {
        let Target::Object(object, _) = target else { return false };
        self.after.get(object).is_none() && self.values.trees().any(|tree| holds(&tree, object.name))
    }

    /// Whether something that no render shows may satisfy it, or nothing rests on it.
    fn is_excused(&self, resource: &Resource, reference: &Reference) -> bool {
        let now = || self.upgrade.now();
        match reference.target {
            Target::Object(object, _) if is_given(object) => true,
            Target::Object(Object { kind: "Secret" | "ConfigMap", name, .. }, _) => {
                now().any(|other| other.digest != resource.digest && may_make(other, name))
            }
            Target::Object(Object { kind: "ServiceAccount", name, .. }, _) if !resource.is_workload() => {
                let users = Vec::from_iter(
                    self.upgrade
                        .old()
                        .filter(|old| old.pod().is_some_and(|pod| pod.spec["serviceAccountName"] == name)),
                );
                !users.is_empty() && users.iter().all(|old| self.upgrade.successor(old).is_none())
            }
            Target::Object(..) => false,
            Target::Pods { selector, .. } => {
                let is_set_later = |key: &str| !self.before.has_label(key) && !self.after.has_label(key);
                let is_for_an_operator = |one: &'a Resource| {
                    !one.is_built_in()
                        && !one.is_workload()
                        && one.body["spec"].get("replicas").is_some()
                        && self.upgrade.old_named(one).is_empty()
                };
                selector.entries().any(|(key, _)| is_set_later(key))
                    && now().any(|one| lets_pods_be_labelled(one))
                    || now().any(|one| is_for_an_operator(one))
            }
        }
    }
}

fn is_given(object: Object) -> bool {
    GIVEN.contains(&(object.kind, object.name)) || object.name.starts_with("system:")
}

/// Another name in another namespace is no slip of the pen, but someone else's object.
fn is_elsewhere(old: Target, new: Target) -> bool {
    matches!((old, new), (Target::Object(old, _), Target::Object(new, _)) if old.name != new.name && old.namespace != new.namespace)
}

fn holds(tree: &serde_json::Value, text: &str) -> bool {
    let mut found = false;
    walk(tree, &mut FieldPath::default(), &mut |_, value| {
        found |= value == text;
        !found
    });
    found
}

/// Whether a controller or a Job may make, or fill, a Secret or ConfigMap of this name.
fn may_make(resource: &Resource, name: &str) -> bool {
    let names_it =
        |text: &str| text.split(|c: char| !c.is_alphanumeric() && !"-.".contains(c)).any(|word| word == name);
    match resource.pod() {
        Some(pod) => {
            resource.is("Job")
                && containers(pod.spec).any(|container| {
                    let words = container["command"].items().iter().chain(container["args"].items());
                    words
                        .chain(container["env"].items().iter().map(|variable| &variable["value"]))
                        .any(|word| names_it(word.text()))
                })
        }
        None if resource.is_built_in() => resource.body["metadata"]["annotations"]
            .entries()
            .any(|(key, value)| key.ends_with("secret-name") && value == name),
        None => {
            ["Secret", "Certificate", "Bundle"].iter().any(|word| resource.kind().contains(word))
                && holds(&resource.body, name)
        }
    }
}

/// As a database's pods label themselves `primary`.
fn lets_pods_be_labelled(role: &Resource) -> bool {
    let allows = |rule: &serde_json::Value| {
        holds(&rule["resources"], "pods")
            && ["patch", "update", "*"].iter().any(|verb| holds(&rule["verbs"], verb))
    };
    role.body["rules"].items().iter().any(allows)
}

fn consequence(resource: &Resource, reference: &Reference) -> &'static str {
    match resource.kind() {
        _ if reference.path.keys().contains(&"imagePullSecrets") => "its pods cannot pull private images",
        _ if resource.is_workload() => "its pods will not start",
        "RoleBinding" | "ClusterRoleBinding" => "the access that it gave is lost",
        kind if kind.ends_with("Autoscaler") || kind == "ScaledObject" => "it will scale nothing",
        _ => "requests to it will fail",
    }
}

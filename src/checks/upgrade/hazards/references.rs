//! Finds references that newly dangle.
//!
//! One to an object that neither side renders is left alone, since the cluster may have that object.

use std::collections::HashSet;

use super::excuses::{is_excused, is_named_by_the_user};
use super::existing::{Existing, Workloads};
use super::upgrade::Upgrade;
use crate::checks::lifetime::{is_left_behind, lasts_after};
use crate::manifest::Resource;
use crate::manifest::references::{Object, Part, Reference, Referent, references};
use crate::model::{Finding, Rule};
use crate::noise::MaskedRender;
use crate::sources::Values;
use crate::support::Phase;

/// `phase` is that of the head's render, `installed` is the head in a new install, and `values` are the user's.
pub fn find(upgrade: &Upgrade, phase: Phase, installed: &MaskedRender, values: &Values) -> Vec<Finding> {
    let namespace = upgrade.installer.namespace;
    let old = || upgrade.old().map(|one| &one.resource);
    let now = || upgrade.now().map(|one| &one.resource);
    let old_pods = Workloads::among(old());
    let pods = Workloads::among(now());
    let left = || old().filter(|one| phase == Phase::Upgrade && is_left_behind(one));
    let for_hooks = Existing::new(left().chain(now()), &pods, namespace);
    let for_others =
        Existing::new(left().chain(now().filter(|one| lasts_after(one, phase))), &pods, namespace);
    let judge = Judge {
        upgrade,
        values,
        before: &Existing::new(old(), &old_pods, namespace),
        of_the_chart: &Existing::new(installed.all().map(|one| &one.resource), &pods, namespace),
    };
    let when = if phase == Phase::Upgrade { "after the upgrade" } else { "in a new install" };
    let mut findings = Vec::new();
    for resource in now().filter(|one| !one.is_install_hook() || phase == Phase::Install) {
        let own = references(resource, upgrade.namespace_of(resource));
        let mut said = HashSet::new();
        let existing = if resource.is_hook() { &for_hooks } else { &for_others };
        for (reference, missing) in own.iter().filter_map(|one| Some((one, existing.missing(one.target)?))) {
            if judge.should_hold(resource, reference, &own)
                && !is_excused(upgrade, resource, reference.target)
                && said.insert(missing.clone())
            {
                let harm = harm(resource, reference);
                let message = format!(
                    "it needs {missing}, which is not there {when}, so {harm}; \
                     render that, or mend the reference"
                );
                let finding = Finding::new(Rule::BrokenReference, message).because(missing);
                findings.push(finding.about(resource).at(&reference.path));
            }
        }
    }
    findings
}

/// The references that dangle inside one pod, such as a probe's port. These findings have a place and no message.
pub fn within_pods(upgrade: &Upgrade) -> Vec<Finding> {
    let of_resource = |resource| {
        let absent =
            references(resource, "").into_iter().filter(|one| matches!(one.target, Referent::Absent(..)));
        absent.map(move |one| Finding::new(Rule::BrokenReference, "").about(resource).at(one.path))
    };
    upgrade.now().map(|one| &one.resource).flat_map(of_resource).collect()
}

struct Judge<'a> {
    upgrade: &'a Upgrade<'a>,
    values: &'a Values,
    before: &'a Existing<'a>,
    /// All that the head renders in a new install, even for a moment.
    of_the_chart: &'a Existing<'a>,
}

impl<'a> Judge<'a> {
    /// Whether its target is the chart's own, or it takes the place of a reference whose target was.
    fn should_hold(&self, resource: &'a Resource, reference: &Reference, own: &[Reference]) -> bool {
        let held = |target: Referent| self.before.missing(target).is_none();
        if held(reference.target) || self.of_the_chart.missing(reference.target).is_none() {
            return true;
        }
        let old = self.upgrade.counterparts().predecessor(resource);
        let former = old.map(|old| references(old, self.upgrade.namespace_of(old))).unwrap_or_default();
        // In a list without names, another item may only have moved up.
        let mut dropped =
            former.iter().filter(|old| held(old.target) && own.iter().all(|one| one.target != old.target));
        let is_new = former.iter().all(|old| old.target != reference.target);
        match reference.target {
            Referent::Pods { .. } => dropped.any(|old| old.path == reference.path),
            Referent::Absent(..) => true,
            Referent::Object(_, Part::File(_)) => false,
            // One that is empty is there for something else to fill.
            Referent::Object(object, Part::Key(_)) if self.of_the_chart.get(object).is_some_and(has_data) => {
                true
            }
            Referent::Object(object, _)
                if self.of_the_chart.get(object).is_none() && is_named_by_the_user(self.values, object) =>
            {
                false
            }
            Referent::Object(object, _) => {
                let is_mistyped = || self.upgrade.now().any(|one| is_near_miss(one, object));
                dropped.any(|old| match old.target {
                    // Another name in another namespace is someone else's object.
                    Referent::Object(old, _)
                        if old.name != object.name && old.namespace != object.namespace =>
                    {
                        false
                    }
                    _ => old.path == reference.path || is_new && is_mistyped(),
                })
            }
        }
    }
}

fn has_data(resource: &Resource) -> bool {
    ["data", "stringData", "binaryData"].iter().any(|map| resource.body[map].is_object())
}

/// Whether the reference probably meant this resource: it has a typo, or confuses Secret and ConfigMap.
fn is_near_miss(resource: &Resource, wanted: Object) -> bool {
    if resource.kind() == wanted.kind {
        return (1..=2).contains(&strsim::damerau_levenshtein(resource.name(), wanted.name));
    }
    let is_data = |kind: &str| matches!(kind, "Secret" | "ConfigMap");
    resource.name() == wanted.name && is_data(resource.kind()) && is_data(wanted.kind)
}

fn harm(resource: &Resource, reference: &Reference) -> &'static str {
    match (reference.path.last_key(), resource.kind()) {
        ("imagePullSecrets", _) => "its pods cannot pull private images",
        ("serviceName", _) => "its pods lose their DNS names",
        ("port", _) if resource.is_workload() => "its probe will fail",
        ("args" | "command" | "volumeMounts", _) => "its program will not find that file",
        _ if resource.is_workload() => "its pods will not start",
        (_, "RoleBinding" | "ClusterRoleBinding") => "the access that it gave is lost",
        (_, kind) if kind.ends_with("Autoscaler") || kind == "ScaledObject" => "it will scale nothing",
        _ => "requests to it will fail",
    }
}

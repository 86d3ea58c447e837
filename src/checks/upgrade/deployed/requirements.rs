//! What newly keeps a controller from deploying a release, although that renders.

use crate::gitops::{Lack, Requirement};
use crate::manifest::Resource;
use crate::model::{Finding, Rule};
use crate::targets::{Releases, Target};

/// `resources` are the head's.
pub fn newly_unmet(target: &Target, releases: &Releases, resources: &[&Resource]) -> Vec<Finding> {
    let Some(head) = &target.deployments.head else { return Vec::new() };

    let finding = |one: &Requirement| {
        let rule = match &one.lack {
            // The chart may have taken it over.
            Lack::Object(name) if resources.iter().any(|resource| resource.name() == name) => return None,
            Lack::Object(_) | Lack::Reference => Rule::BrokenReference,
            Lack::Validity => Rule::Admission,
            Lack::SoleOwner => Rule::Ownership,
        };
        Some(Finding {
            resource: format!("{}/{}", head.id.kind, head.id.name),
            ..Finding::quoting(rule, &one.message)
        })
    };
    let mut findings =
        Vec::from_iter(head.newly_unmet(target.deployments.base.as_deref()).into_iter().filter_map(finding));

    let unset = releases
        .head
        .unset
        .iter()
        .filter(|name| releases.base.as_ref().is_none_or(|base| !base.unset.contains(*name)));
    findings.extend(unset.map(|name| {
        let message = format!("nothing sets `${{{name}}}`, so Flux refuses the Kustomization, or before 1.9 of its controller puts nothing there; set it, or give it a default");
        Finding::new(Rule::BrokenReference, message).because(name)
    }));
    if target.deployments.base.as_ref().is_some_and(|base| base.encrypted() != head.encrypted()) {
        findings.push(Finding::new(
            Rule::NotCompared,
            "its encrypted values have changed, and were not read; review that edit yourself",
        ));
    }
    if target.deployments.base.as_ref().is_some_and(|base| base.hooks != head.hooks) {
        let message = "its hooks or their files have changed, and chartproof does not run them; review that edit yourself";
        findings.push(Finding::new(Rule::UncheckedEdit, message).because(head.hooks.concat()));
    }
    findings
}

//! What newly keeps a controller from deploying a release, although that renders.

use crate::gitops::{Certainty, Deployment, Requirement, forbids};
use crate::manifest::Resource;
use crate::model::{Circumstance, Finding, Rule};
use crate::support::Pair;
use crate::targets::{Releases, Target};

/// The resources that its project does not let it have.
pub fn newly_forbidden(target: &Target, sides: &Pair<Vec<&Resource>>) -> Vec<Finding> {
    let projects =
        target.deployments.map(|side| side.as_deref().and_then(|one: &Deployment| one.project.clone()));
    let Some(project) = &projects.head else { return Vec::new() };
    let was_forbidden = |new: &Resource| {
        projects
            .base
            .as_ref()
            .is_some_and(|old| sides.base.iter().any(|one| one.kind() == new.kind() && forbids(old, one)))
    };
    let finding = |one: &&Resource| {
        let message = format!(
            "the project {} does not allow a {}, so Argo CD will not sync",
            project.name(),
            one.kind()
        );
        Finding::quoting(Rule::BrokenReference, message).about(one)
    };
    sides.head.iter().filter(|one| forbids(project, one) && !was_forbidden(one)).map(finding).collect()
}

pub fn newly_unmet(target: &Target, releases: &Releases) -> Vec<Finding> {
    let Pair { base, head } = &target.deployments;
    let Some(own) = head.as_ref().or(base.as_ref()) else { return Vec::new() };
    let finding = |(one, certainty): (&Requirement, Certainty)| Finding {
        resource: format!("{}/{}", own.id.kind, own.id.name).trim_start_matches('/').to_owned(),
        ..Finding::quoting(one.rule, &one.message)
            .given((certainty != Certainty::Sure).then_some(Circumstance::Uncertain))
    };
    let of_neighbours = own.harms.iter().map(|one| (one, one.certainty));
    let unmet = head.iter().flat_map(|head| head.newly_unmet(base.as_deref()));
    let mut findings = Vec::from_iter(unmet.chain(of_neighbours).map(finding));
    let Some(head) = head else { return findings };

    let unset = releases
        .head
        .unset
        .iter()
        .filter(|name| releases.base.as_ref().is_none_or(|base| !base.unset.contains(*name)));
    findings.extend(unset.map(|name| {
        let message = format!("nothing sets `${{{name}}}`, so Flux refuses the Kustomization, or before 1.9 of its controller puts nothing there; set it, or give it a default");
        Finding::new(Rule::BrokenReference, message).because(name)
    }));
    if base.as_ref().is_some_and(|base| base.encrypted() != head.encrypted()) {
        findings.push(Finding::new(
            Rule::NotCompared,
            "its encrypted values have changed, and were not read; review that edit yourself",
        ));
    }
    if base.as_ref().is_some_and(|base| base.hooks != head.hooks) {
        let message = "its hooks or their files have changed, and chartproof does not run them; review that edit yourself";
        findings.push(Finding::new(Rule::UncheckedEdit, message).because(head.hooks.concat()));
    }
    findings
}

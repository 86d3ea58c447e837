//! Makes the findings say what they mean for a release that Flux, Argo CD or helmfile deploys.

mod endings;
mod placeholders;
mod requirements;
mod unrendered;

use crate::checks::stored_data::lost_with;
use crate::findings::Results;
use crate::gitops::Kind;
use crate::manifest::Resource;
use crate::model::{Circumstance, Finding, Rule};
use crate::render::RenderedGroup;
use crate::sources::{Controller, Delivery, Treatment};
use crate::support::Pair;
use crate::targets::{Releases, Target};

pub fn revise(results: &mut Results, groups: &[RenderedGroup], target: &Target, releases: &Releases) {
    let heads = groups.iter().filter_map(RenderedGroup::head).flat_map(|head| head.install.all());
    let resources = Vec::from_iter(heads.map(|one| &*one.source));
    if target.part_of.is_none() && target.source.chart().is_some() && target.matrix.releases.is_none() {
        let deployers = resources.iter().filter(|one| Kind::of(one).is_some()).map(|one| one.label());
        let unfollowed = deployers.filter(|label| !target.rendered_below.contains(label));
        results.gap_about("what these deploy; --releases follows them", unfollowed);
    }
    if target.part_of.is_none() && target.deployments.head.is_none() && !target.is_among_flux {
        return;
    }
    let delivery = releases.delivery();
    let findings = &mut results.report.findings;
    findings.retain(|one| {
        !(one.rule == Rule::NotApplied && delivery.updates_crds && one.template.contains("/crds/"))
    });
    for finding in findings.iter_mut().filter(|one| one.rule == Rule::Immutable) {
        if let Some(resource) = resources.iter().find(|one| one.label() == finding.resource) {
            what_follows_refusal(finding, resource, delivery);
        }
    }
    let cells =
        Vec::from_iter(groups.iter().flat_map(|group| group.cells.selected()).map(|one| one.cell.id.clone()));
    let unmet = requirements::newly_unmet(target, releases);
    findings.extend(unmet.into_iter().map(|finding| Finding { cells: cells.clone(), ..finding }));
    findings.extend(waits_for_version(target, releases));
    let moved_away =
        target.deployments.head.iter().chain(&target.deployments.base).flat_map(|one| &one.moved_away);
    findings.retain(|one| {
        one.rule != Rule::BrokenReference || moved_away.clone().all(|label| *label != one.cause)
    });
    for (group, compared) in groups.iter().filter_map(|group| Some((group, group.compared()?))) {
        let sides = Pair { base: &compared.install.base, head: &compared.install.head }
            .map(|render| Vec::from_iter(render.all().map(|one| &*one.source)));
        let lost = replaced_by_force(&sides, delivery, &results.report.findings);
        results
            .add(lost.into_iter().chain(requirements::newly_forbidden(target, &sides)), &group.cells.ids());
    }
    endings::revise(results, groups, target, releases);
    placeholders::revise(results, &resources, releases);
    unrendered::revise(results, groups, target, releases);
}

/// A controller may not even try the update, or delete the resource and make it anew.
fn what_follows_refusal(finding: &mut Finding, resource: &Resource, delivery: &Delivery) {
    let gives = |treatment| delivery.gives(resource, treatment);
    if gives(Treatment::NotUpdated) {
        finding.rule = Rule::NotApplied;
        finding.message = "Flux is told to leave it as it is, so the edit is not applied".into();
    } else if gives(Treatment::Forced) {
        finding.message += "; here the resource is deleted and made anew";
        match lost_with(resource) {
            Some(contents) => {
                (finding.rule, finding.message) =
                    (Rule::DataLoss, format!("{}, without {contents}", finding.message))
            }
            None => finding.circumstances.push(Circumstance::Tolerable),
        }
    }
}

/// Argo CD makes such a resource anew for any edit, and not only for one that the server refuses.
fn replaced_by_force(sides: &Pair<Vec<&Resource>>, delivery: &Delivery, known: &[Finding]) -> Vec<Finding> {
    let is_edited =
        |new: &Resource| sides.base.iter().any(|old| old.label() == new.label() && old.body != new.body);
    let is_said =
        |new: &Resource| known.iter().any(|one| one.rule == Rule::DataLoss && one.resource == new.label());
    let finding = |new: &&Resource| {
        let contents = lost_with(new)
            .filter(|_| delivery.gives(new, Treatment::Forced) && is_edited(new) && !is_said(new))?;
        let message = format!(
            "it has `Force=true` and `Replace=true`, so the sync deletes it with {contents}; take those options off"
        );
        Some(Finding::new(Rule::DataLoss, message).because("forced").about(new))
    };
    sides.head.iter().filter(|_| delivery.by == Controller::ArgoCd).filter_map(finding).collect()
}

fn waits_for_version(target: &Target, releases: &Releases) -> Option<Finding> {
    target.deployments.head.as_ref()?.chart().filter(|chart| chart.waits_for_version)?;
    let charts = releases.both_charts().filter(|charts| charts.base.folder == charts.head.folder)?;
    let (old, new) = (&charts.base.package, &charts.head.package);
    // Another list of values files has the chart built anew.
    let [before, after] = [&target.deployments.base, &target.deployments.head]
        .map(|side| Some(&side.as_ref()?.chart()?.values_files));
    let is_edited = before == after && old.0.iter().any(|(name, bytes)| new.0.get(name) != Some(bytes));
    let message = "Flux takes an edit to this chart only with a new `version`; \
                   raise that, or set `reconcileStrategy: Revision`";
    (is_edited && old.field("version") == new.field("version"))
        .then(|| Finding::new(Rule::NotApplied, message))
}

//! Makes the findings say what they mean for a release that Flux, Argo CD or helmfile deploys.

pub mod endings;
pub mod requirements;
pub mod unknown;
pub mod unrendered;

use crate::checks::lifetime::lost_with;
use crate::findings::Results;
use crate::gitops::Kind;
use crate::manifest::Resource;
use crate::model::{Circumstance, Finding, Rule};
use crate::render::RenderedGroup;
use crate::sources::{Controller, Delivery, Treatment};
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
    let unmet = requirements::newly_unmet(target, releases, &resources);
    findings.extend(unmet.into_iter().map(|finding| Finding { cells: cells.clone(), ..finding }));
    findings.extend(waits_for_version(target, releases));
    endings::revise(results, groups, target, releases);
    unknown::revise(results, &resources, releases);
    unrendered::revise(results, groups, target, releases);
}

/// A controller may not even try the update, or delete the resource and make it anew.
fn what_follows_refusal(finding: &mut Finding, resource: &Resource, delivery: &Delivery) {
    let gives = |treatment| match delivery.by {
        Controller::None => Controller::either_gives(resource, treatment),
        by => by.gives(resource, treatment),
    };
    if gives(Treatment::NotUpdated) {
        finding.rule = Rule::NotApplied;
        finding.message = "Flux is told to leave it as it is, so the edit is not applied".into();
    } else if delivery.recreates || gives(Treatment::Forced) {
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

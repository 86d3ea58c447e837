//! Makes the findings say what they mean for a release that Flux, Argo CD or helmfile deploys.

use std::collections::BTreeSet;

use crate::checks::results::Results;
use crate::manifest::{FieldPath, Resource, walk};
use crate::model::{BaselineState, Finding, Rule, Severity};
use crate::render::RenderedGroup;
use crate::sources::gitops::{HASH, is_encrypted};
use crate::sources::{Releases, Target};
use crate::support::{Digest, some_of};

/// The rules that judge a field by what it holds.
const OF_CONTENTS: [Rule; 5] =
    [Rule::Schema, Rule::Admission, Rule::Immutable, Rule::BrokenReference, Rule::DuplicateResource];

pub fn revise(results: &mut Results, groups: &[RenderedGroup], target: &Target, releases: &Releases) {
    let heads = groups.iter().filter_map(RenderedGroup::head).flat_map(|head| head.install.all());
    let resources = Vec::from_iter(heads.map(|one| &*one.source));
    let is_flux = target.part_of.is_some() || target.deployments.head.is_some() || target.is_among_flux;
    if !is_flux {
        return;
    }
    let stand_ins = Vec::from_iter(
        releases
            .each()
            .flat_map(|release| release.unknown.values().flatten())
            .map(String::as_str)
            .chain(["${"]),
    );
    let mut unjudged = BTreeSet::new();
    results.report.findings.retain_mut(|finding| {
        let resource = resources.iter().find(|one| one.label() == finding.resource);
        let holds = |test: &dyn Fn(&str) -> bool| test(&finding.message) || resource.is_some_and(|one| field_has(one, &finding.path, test));
        let is_sealed = resource.is_some_and(|one| one.body["sops"].is_object());
        if OF_CONTENTS.contains(&finding.rule) && (is_sealed || holds(&|text| is_encrypted(text) || stand_ins.iter().any(|word| text.contains(word)))) {
            unjudged.insert(finding.resource.clone());
            return false;
        }
        if finding.rule == Rule::Admission && holds(&|text| text.contains(&format!("+{HASH}"))) {
            finding.severity = Severity::Warning;
            finding.message.insert_str(0, "Flux adds `+` and a hash to the chart's version, which a label cannot hold; have the chart replace the `+`: ");
        }
        if finding.rule == Rule::Immutable && releases.delivery().recreates {
            finding.severity = Severity::Warning;
            finding.message += "; here the resource is deleted and made anew";
        }
        !(finding.rule == Rule::NotApplied && releases.delivery().updates_crds && finding.template.contains("/crds/"))
    });
    results
        .gap_about("fields that hold a variable or an encrypted value, which were not validated", unjudged);
    results.gap_about(
        "what SOPS has encrypted",
        resources.iter().filter(|one| one.body["sops"].is_object()).map(|one| one.label()),
    );
    results.gap_about(
        "values that only the cluster knows",
        releases.each().flat_map(|release| release.unknown.keys().cloned()),
    );

    let deployments = &target.deployments;
    let not_fetched = Vec::from_iter(
        deployments
            .head
            .iter()
            .chain(&deployments.base)
            .flat_map(|one| one.not_fetched())
            .collect::<BTreeSet<_>>(),
    );
    let edits = deployments.map(|side| side.as_ref().map(|one| one.digest_of_edits()));
    if !not_fetched.is_empty() && edits.base != edits.head && releases.base.is_some() {
        let message = format!(
            "its kustomization has changed, and needs {}; --offline allows no request",
            some_of(&not_fetched, 2)
        );
        results.report.findings.push(Finding::error(Rule::UnrenderedRelease, message));
    }
    results.gap_about("remote bases, which --offline left out", not_fetched);
    if let Some(charts) = releases
        .both_charts()
        .filter(|_| deployments.head.as_ref().is_some_and(|one| one.waits_for_version()))
        && charts.base.digest != charts.head.digest
        && charts.base.folder == charts.head.folder
        && charts.base.package.field("version") == charts.head.package.field("version")
        && charts
            .base
            .package
            .0
            .iter()
            .any(|(name, bytes)| name != "values.yaml" && charts.head.package.0.get(name) != Some(bytes))
    {
        let message = "Flux takes an edit to this chart only with a new `version`; raise that, or set `reconcileStrategy: Revision`";
        results.report.findings.push(Finding::warning(Rule::NotApplied, message));
    }
    if target.part_of.is_some() {
        unrendered(&mut results.report.findings, groups, target, releases);
    }
}

fn field_has(resource: &Resource, path: &str, test: &dyn Fn(&str) -> bool) -> bool {
    let path: FieldPath = path.parse().unwrap_or_default();
    let mut found = false;
    if let Some(field) = path
        .get(&resource.body)
        .filter(|field| path.0.len() > 2 || field.is_string() || path.is_label_or_annotation())
    {
        walk(field, &mut FieldPath::default(), &mut |inside, value| {
            found |= value.as_str().is_some_and(test);
            inside.0.is_empty()
        });
    }
    found
}

/// A release is here because it has changed, so an old failure is no excuse.
fn unrendered(findings: &mut [Finding], groups: &[RenderedGroup], target: &Target, releases: &Releases) {
    let has_failed = groups.iter().any(|group| {
        group.own.install.is_err() || group.both.as_ref().is_some_and(|both| both.install.is_err())
    });
    let unknown = Vec::from_iter(releases.head.unknown.keys());
    let is_changed = target.before.state == BaselineState::Present
        && target.part_of.as_ref().is_some_and(|part| part.has_changed);
    let failures = findings
        .iter_mut()
        .filter(|one| has_failed && one.rule == Rule::Render && one.severity == Severity::Error);
    for finding in failures {
        let is_of_baseline = groups.iter().all(|group| group.own.install.is_ok());
        finding.message.insert_str(0, if is_of_baseline { "on the baseline: " } else { "" });
        if !unknown.is_empty() {
            finding.message += &format!(" (only the cluster knows {})", some_of(&unknown, 3));
        }
        (finding.rule, finding.preexisting) = (Rule::UnrenderedRelease, false);
        finding.severity = if is_changed { Severity::Error } else { Severity::Warning };
    }
    // What is accepted must be this very change.
    let inputs = target.part_of.as_ref().map(|part| part.digest).as_ref().map(Digest::short);
    findings
        .iter_mut()
        .filter(|one| one.rule == Rule::UnrenderedRelease)
        .for_each(|one| one.inputs.clone_from(&inputs));
}

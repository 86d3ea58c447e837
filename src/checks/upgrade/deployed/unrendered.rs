//! A release that has changed must not pass unless all of it was rendered.

use std::collections::BTreeSet;

use crate::findings::Results;
use crate::model::{BaselineState, Circumstance, Finding, Rule, Severity};
use crate::render::RenderedGroup;
use crate::sources::Content;
use crate::support::some_of;
use crate::targets::{Releases, Target};
use crate::tools::Failure;

pub fn revise(results: &mut Results, groups: &[RenderedGroup], target: &Target, releases: &Releases) {
    let deployments = &target.deployments;
    let addresses = deployments.head.iter().chain(&deployments.base).flat_map(|one| one.not_fetched());
    let addresses = Vec::from_iter(BTreeSet::from_iter(addresses));
    let edits = deployments.map(|side| side.as_ref().map(|one| one.digest_of_edits()));
    if !addresses.is_empty() && edits.base != edits.head && releases.base.is_some() {
        let needed = some_of(&addresses, 2);
        let missing_chart =
            deployments.head.as_ref().and_then(|one| one.bundle()?.missing_charts.get()?.first());
        let message = match missing_chart {
            Some((_, failure)) => failure.to_string(),
            None => format!("its kustomization has changed, and needs {needed}; --offline allows no request"),
        };
        results.report.findings.push(Finding::new(Rule::UnrenderedRelease, message));
    }
    results.gap_about("remote bases and charts, which were left out since they could not be had", addresses);

    let Some(part) = &target.part_of else { return };
    // An `unchecked-edit` finding says more than the render failure, so that is dropped.
    if deployments.head.iter().flat_map(|one| &one.harms).any(|harm| harm.rule == Rule::UncheckedEdit) {
        results.report.findings.retain(|one| one.rule != Rule::Render);
    }
    let head_fails = groups.iter().any(|group| group.own.install.is_err());
    let has_failed =
        head_fails || groups.iter().flat_map(|group| &group.both).any(|both| both.install.is_err());
    let unknown = Vec::from_iter(releases.head.unknown.keys());
    let is_changed = target.before.state == BaselineState::Present && part.has_changed;
    for finding in &mut results.report.findings {
        if has_failed && finding.rule == Rule::Render && finding.own_severity() == Severity::Error {
            if !head_fails {
                finding.message.insert_str(0, "on the baseline: ");
            }
            if !unknown.is_empty()
                && releases.each().all(|one| !matches!(one.content, Content::Broken(Failure::Fault(_))))
            {
                finding.message += &format!(" (only the cluster knows {})", some_of(&unknown, 3));
            }
            // It is here because it has changed, so an old failure is no excuse.
            (finding.rule, finding.preexisting) = (Rule::UnrenderedRelease, false);
            finding.circumstances.extend((!is_changed).then_some(Circumstance::Tolerable));
        }
        if matches!(finding.rule, Rule::UnrenderedRelease | Rule::UncheckedEdit) {
            // What is accepted must be this very change.
            finding.inputs = Some(part.digest.short());
        }
    }
}

//! Records what was masked, and what the renders cannot show.

use std::collections::HashSet;

use anyhow::Result;
use regex::regex;

use crate::findings::Results;
use crate::manifest::{Lenient, any_node};
use crate::model::{BaselineState, ChartRecord, Gap, Masked};
use crate::noise::MaskedResource;
use crate::render::{Plan, RenderedGroup, Traced};
use crate::sources::{Controller, in_ci};
use crate::support::Phases;
use crate::targets::Releases;
use crate::template::Place;

pub fn record(groups: &[RenderedGroup], plan: &Plan, record: &ChartRecord) -> Result<Results> {
    let Plan { target, releases, left_out, .. } = plan;
    let mut results = Results::default();

    let renders = groups.iter().map(RenderedGroup::renders).collect::<Result<Vec<_>>>()?.concat();
    let mut seen = HashSet::new();
    let distinct = renders.iter().flat_map(|render| &render.resources).filter(|one| seen.insert(one.digest));
    distinct.for_each(|resource| of_resource(resource, &mut results));
    let ignored = renders.iter().flat_map(|render| &render.ignored).map(|resource| resource.label());
    results.gap_about("resources that the matrix ignores", ignored);

    let has_helm_release = releases.delivery().by != Controller::ArgoCd;
    for group in groups {
        for traced in group.traces() {
            of_trace(&traced, has_helm_release, &mut results);
        }
        if let Some(Phases { install, .. }) = group.compared()
            && record.deployed_by.is_none()
            && install.base.all().next().is_none()
            && install.head.all().next().is_some()
        {
            results.gap_about(
                "cells in which the baseline renders no resource to compare with",
                group.cells.ids(),
            );
        }
    }
    of_dependencies(releases, &mut results);
    let [base, head] = [&record.base, &record.head].map(|side| side.as_ref()?.commit.as_ref());
    if base.is_some() && base == head && in_ci() {
        results.gap(Gap::OWN_COMMIT);
    }
    if target.before.baseline.as_ref().is_some_and(|baseline| baseline.is_parent) {
        results.gap(Gap::LAST_COMMIT);
    }

    let message = "values files that the baseline lacks, which the comparison leaves out on both sides";
    results.gap_about(message, left_out.new_files.clone());
    for planned in groups.iter().flat_map(|group| group.cells.selected()) {
        let other =
            planned.compared().map(|pair| &pair.base.version).filter(|other| **other != planned.cell.version);
        results.gap_about(
            "versions that the baseline's kubeVersion refuses",
            other.map(|other| format!("{} (compared on {other})", planned.cell.version)),
        );
    }
    if record.baseline == BaselineState::NoRepository {
        results.gap("nothing was compared: there is no git repository with commits here");
    }
    Ok(results)
}

fn of_trace(traced: &Traced, has_helm_release: bool, results: &mut Results) {
    let file = |place: &Place| traced.program.file(place.file).name.clone();
    let logs = || traced.manifests().map(|template| &template.log);
    if has_helm_release {
        results.gap_about(Gap::LOOKUP, logs().flat_map(|log| &log.lookups).map(|(place, _)| file(place)));
        results.gap_about(
            "what these templates do at a `.Release.Revision` other than 1",
            logs().flat_map(|log| &log.revisions).map(file),
        );
    }
    results.gap_about(
        "helm always claims these APIs, which the chart asks about and a version does not serve, \
         so a cluster may render otherwise",
        traced.wrongly_claimed_apis(),
    );
}

fn of_dependencies(releases: &Releases, results: &mut Results) {
    let omitted = releases.charts().flat_map(|chart| chart.resolution.omitted.clone());
    results.gap_about("omitted dependencies", omitted);
    results.gap_about(
        "committed archives of `file://` dependencies, whose sources were rendered instead",
        releases.head.content.chart().into_iter().flat_map(|chart| chart.resolution.passed_over.clone()),
    );
    results.gap_about(
        "the parts of values schemas that --offline kept helm from fetching",
        releases.charts().flat_map(|chart| chart.resolution.not_fetched.clone()),
    );
}

fn of_resource(resource: &MaskedResource, results: &mut Results) {
    for (paths, reason) in [(&resource.varying, "random"), (&resource.hidden, "matrix")] {
        let masked = |path: &_| Masked {
            chart: String::new(),
            resource: resource.label(),
            path: ToString::to_string(path),
            reason: reason.into(),
        };
        results.report.masked.extend(paths.iter().map(masked));
    }
    if !resource.hidden.is_empty() {
        let (layout, fields) = (resource.source.layout(), resource.source.scheduling_fields());
        let covers = |path: &&_| {
            layout.scheduling_field(path).is_some() || fields.iter().any(|(field, _)| field.starts_with(path))
        };
        results.gap_about(
            "scheduling fields that the matrix masks or ignores",
            resource.hidden.iter().filter(covers).map(|path| format!("{} {path}", resource.label())),
        );
    }
    if !resource.is("CustomResourceDefinition") {
        let pod_field = regex!(
            r#"(?m)(^|[\s{,])"?(nodeSelector|tolerations|affinity|topologySpreadConstraints|priorityClassName)"?:"#
        );
        let holds_pod =
            any_node(&resource.body, |_, value| value.text().len() > 20 && pod_field.is_match(value.text()));
        results.gap_about(
            "pod templates inside strings, which are compared as text",
            holds_pod.then(|| resource.label()),
        );
    }
}

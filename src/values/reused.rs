//! Finds a head that fails under `helm upgrade --reuse-values`, which gives it the old chart's defaults.

use std::cell::LazyCell;
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::cells::newest_cells;
use crate::checks::Validation;
use crate::findings::{Results, failure_finding};
use crate::manifest::{KubeVersion, Render, Resource};
use crate::model::{Finding, Rule};
use crate::render::{CellGroup, Renderer, Request, Traced, Varied, traced_manifests};
use crate::sources::Chart;
use crate::support::Pair;
use crate::targets::Releases;

pub fn check(groups: &[CellGroup], renderer: &Renderer, reused: &Reused) -> Result<Results> {
    let mut results = Results::default();
    let cells = newest_cells(groups);
    let failing = cells.par_iter().find_map_first(|planned| {
        let head = &planned.compared()?.head;
        // Without a cluster, a chart that looks its old passwords up refuses every upgrade.
        let traced = renderer
            .traced(&head.as_upgrade())
            .filter(|one| one.trace.stop.is_none())
            .or_else(|| renderer.traced(head))?;
        reused.fails(&traced, renderer).then_some((planned, traced))
    });
    if let Some((planned, traced)) = failing {
        let finding = match reused.finding(&traced.request, renderer) {
            Ok(finding) => finding,
            Err(error) => Some(failure_finding(&error.downcast()?)),
        };
        results.add(finding, std::slice::from_ref(&planned.cell.id));
    }
    Ok(results)
}

/// The head's chart with the baseline's defaults.
pub struct Reused<'a> {
    /// `None` if reusing values makes no difference.
    charts: Option<Pair<&'a Chart>>,
    validation: &'a Validation<'a>,
}

impl<'a> Reused<'a> {
    pub fn new(releases: &'a Releases, validation: &'a Validation) -> Self {
        let charts = releases.both_charts().filter(|charts| {
            releases.head.delivery.reuses_values && charts.base.defaults() != charts.head.defaults()
        });
        Self { charts, validation }
    }

    /// Whether the defaults have changed.
    pub fn differs(&self) -> bool {
        self.charts.is_some()
    }

    fn request(&self, head: &Request, renderer: &Renderer) -> Option<Request> {
        let charts = self.charts?;
        let chart = renderer.with_old_defaults.get((), || {
            let mut package = charts.head.package.clone();
            package.set_yaml("values.yaml", charts.base.defaults());
            Arc::new(Chart::new(&charts.head.folder, package))
        });
        Some(head.with_chart(chart))
    }

    /// Whether the tracer expects a render that succeeds with the head's own defaults to fail.
    pub fn fails(&self, own: &Traced, renderer: &Renderer) -> bool {
        let Some(request) = self.request(&own.request, renderer).filter(|_| own.trace.stop.is_none()) else {
            return false;
        };
        let Some(chart) = request.chart() else { return false };
        let program = Some(renderer.runs.traces.program(chart));
        let reused = own.varied(Varied { request: Some(request.clone()), program, ..Varied::default() });
        let mut trace = reused.trace.clone();
        trace.templates.retain(|one| own.trace.template(one.file).is_none_or(|known| known.text != one.text));
        let mut usual = own.trace.clone();
        usual.templates.retain(|one| trace.template(one.file).is_some());
        let reader = renderer.runs.reader.temporary();
        let render = traced_manifests(&reused, &trace, &reader);
        trace.stop.is_some()
            || render.problems().next().is_some()
            || own.request.chart().is_some_and(|head| chart.refused_defaults() > head.refused_defaults())
            || self
                .newly_invalid(&render, &traced_manifests(own, &usual, &reader), &request.version)
                .is_some()
    }

    /// What the server refuses in a render, and not in the one with the head's own defaults.
    fn newly_invalid(&self, reused: &Render, usual: &Render, version: &KubeVersion) -> Option<Finding> {
        let errors = |one: &Arc<Resource>| {
            let all = self.validation.errors(one, version, &[]);
            Vec::from_iter(all.into_iter().map(|error| error.about(one)))
        };
        let known = LazyCell::new(|| Vec::from_iter(usual.resources().flat_map(errors)));
        reused.resources().flat_map(errors).find(|error| !known.iter().any(|other| error.recurs_as(other)))
    }

    /// What helm says, or the server of what helm renders. A crash or a timeout of helm's is an `Err`
    /// that holds the failure: as a finding it could be given a witness, and then be accepted.
    pub fn finding(&self, head: &Request, renderer: &Renderer) -> Result<Option<Finding>> {
        let Some(request) = self.request(head, renderer) else { return Ok(None) };
        let found = match renderer.once(&request)? {
            Err(failure) if failure.is_fault() => return Err(failure.into()),
            Err(failure) => Some(failure_finding(&failure)),
            Ok(render) => match renderer.once(head)? {
                Ok(usual) => self.newly_invalid(&render, &usual, &head.version),
                Err(failure) if failure.is_fault() => return Err(failure.into()),
                Err(_) => None,
            },
        };
        let lead = "`helm upgrade --reuse-values` gives the head the old defaults, and will fail; \
            let it do without the new keys, or tell users to pass `--reset-then-reuse-values`";
        Ok(found.map(|one| Finding {
            rule: Rule::ReuseValues,
            message: format!("{lead}: {}", one.message),
            ..one
        }))
    }
}

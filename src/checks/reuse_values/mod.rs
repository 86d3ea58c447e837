//! Finds a head that fails under `helm upgrade --reuse-values`, which puts the old chart's defaults in the place of its own.

use std::cell::LazyCell;
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use crate::checks::render_failures::failure_finding;
use crate::checks::results::Results;
use crate::checks::validation::Validation;
use crate::checks::wiring::cases::newest_cells;
use crate::manifest::{KubeVersion, Reader, Render, Resource};
use crate::model::{Finding, Rule, Severity};
use crate::render::{CellGroup, Renderer, Request, Traced, traced_manifests};
use crate::sources::{Chart, Content, Release, Releases};
use crate::support::Memo;

pub fn check(groups: &[CellGroup], renderer: &Renderer, reused: &Reused) -> Result<Results> {
    let (cells, mut results) = (newest_cells(groups), Results::default());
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
        results.add(reused.finding(&traced.request, renderer)?, std::slice::from_ref(&planned.cell.id));
    }
    Ok(results)
}

/// The head's chart with the baseline's defaults.
pub struct Reused<'a> {
    releases: &'a Releases,
    validation: &'a Validation<'a>,
    chart: Memo<(), Option<Arc<Chart>>>,
}

impl<'a> Reused<'a> {
    pub fn new(releases: &'a Releases, validation: &'a Validation) -> Self {
        Self { releases, validation, chart: Memo::default() }
    }

    /// Whether the defaults have changed.
    pub fn differs(&self) -> bool {
        self.chart().is_some()
    }

    fn chart(&self) -> Option<Arc<Chart>> {
        self.chart.get((), || {
            let charts = self.releases.both_charts().filter(|charts| {
                self.releases.head.delivery.reuses_values && charts.base.defaults() != charts.head.defaults()
            })?;
            let mut package = charts.head.package.clone();
            package.set_yaml("values.yaml", charts.base.defaults());
            Some(Arc::new(Chart::new(&charts.head.folder, package)))
        })
    }

    fn request(&self, head: &Request) -> Option<Request> {
        let release =
            Release { content: Content::Chart(self.chart()?), ..Release::clone(&head.input.release) };
        Some(head.with(&Arc::new(release), head.input.values.clone()))
    }

    /// Whether the tracer expects a render that succeeds with the head's own defaults to fail.
    pub fn fails(&self, own: &Traced, renderer: &Renderer) -> bool {
        let Some(request) = self.request(&own.request).filter(|_| own.trace.stop.is_none()) else {
            return false;
        };
        let Some(chart) = request.chart() else { return false };
        let program = renderer.runs.traces.program(chart);
        let reused =
            Traced { request: request.clone(), program, trace: Default::default(), apis: own.apis.clone() };
        let mut trace = reused.with_inputs(|inputs| reused.program.trace(inputs));
        trace.templates.retain(|one| own.trace.template(one.file).is_none_or(|known| known.text != one.text));
        let mut usual = own.trace.clone();
        usual.templates.retain(|one| trace.template(one.file).is_some());
        let (reader, version) = (Reader::default(), &request.version);
        let render = traced_manifests(&reused, &trace, &reader);
        trace.stop.is_some()
            || render.problems().next().is_some()
            || own.request.chart().is_some_and(|head| chart.refused_defaults() > head.refused_defaults())
            || self.newly_invalid(&render, &traced_manifests(own, &usual, &reader), version).is_some()
    }

    /// What the server refuses in a render, and not in the one with the head's own defaults.
    fn newly_invalid(&self, reused: &Render, usual: &Render, version: &KubeVersion) -> Option<Finding> {
        let errors = |one: &Arc<Resource>| {
            self.validation
                .errors(one, version, &[])
                .into_iter()
                .map(|error| error.about(one))
                .collect::<Vec<_>>()
        };
        let known = LazyCell::new(|| Vec::from_iter(usual.resources().flat_map(errors)));
        reused.resources().flat_map(errors).find(|error| !known.iter().any(|other| error.recurs_as(other)))
    }

    /// What helm says, or the server of what helm renders.
    pub fn finding(&self, head: &Request, renderer: &Renderer) -> Result<Option<Finding>> {
        let Some(request) = self.request(head) else { return Ok(None) };
        let found = match renderer.once(&request)? {
            Err(failure) if failure.is_fault() => {
                return Ok(Some(failure_finding(Severity::Error, "", &failure)));
            }
            Err(failure) => Some(failure_finding(Severity::Warning, "", &failure)),
            Ok(render) => {
                renderer.once(head)?.ok().and_then(|usual| self.newly_invalid(&render, &usual, &head.version))
            }
        };
        let lead = "`helm upgrade --reuse-values` gives the head the old defaults, and will fail; \
            let it do without the new keys, or tell users to pass `--reset-then-reuse-values`";
        Ok(found.map(|one| Finding {
            rule: Rule::ReuseValues,
            severity: Severity::Warning,
            message: format!("{lead}: {}", one.message),
            ..one
        }))
    }
}

//! The second half of a run: renders one target, runs the checks on it, and makes its part of the report.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::table::{self, Inputs};
use super::tools::Tools;
use crate::checks::{self, Decide, Installer};
use crate::config::{Command, Settings};
use crate::diff::Differ;
use crate::findings::{AcceptedChanges, Finisher, SourceLines, defaults};
use crate::model::{ChartRecord, Report};
use crate::noise::{digested, undigested};
use crate::render::{CellGroup, Plan, RenderedGroup, Renderer};
use crate::sources::Controller;
use crate::support::progress;
use crate::targets::{Causes, Locator, Releases, record};
use crate::template::ChangedLines;

pub struct Examiner<'a> {
    pub settings: &'a Settings,
    pub tools: &'a Tools,
    /// For `snapshot review`.
    pub decide: Option<Decide<'a>>,
}

impl Examiner<'_> {
    pub fn examine<'p>(&self, plan: &'p Plan) -> Result<(Report, AcceptedChanges<'p>)> {
        let runs = &self.tools.runs;
        let mut renderer = Renderer::new(runs, &plan.target.matrix, &plan.releases);
        renderer.compares_text = self.settings.command == Command::RawDiff;
        if self.settings.command.compares() {
            renderer.differ.definitions = checks::named_definitions(&plan.target)?;
        }
        let changed = &self.changed_lines(&plan.releases);
        if self.settings.command.compares() {
            renderer.spare_baselines(&plan.groups, changed);
        }
        let mut unshared = None;
        loop {
            let cells = unshared.as_deref().unwrap_or(&plan.groups[..]);
            if let Some(done) = self.attempt(plan, cells, changed, &renderer)? {
                return Ok(done);
            }
            renderer.lose_trust();
            unshared = Some(plan.unshared(runs));
            progress::expect(plan.selected().count());
        }
    }

    /// `None` if the tracer turned out to disagree with helm, so that the work must be done again without it.
    fn attempt<'p>(
        &self,
        plan: &'p Plan,
        cells: &[CellGroup],
        changed: &ChangedLines,
        renderer: &Renderer,
    ) -> Result<Option<(Report, AcceptedChanges<'p>)>> {
        let Self { settings, tools, decide } = *self;
        let Plan { target, releases, .. } = plan;
        let compares = settings.command.compares() || settings.command == Command::Place;
        let render = |cells| {
            progress::doing(format!("rendering {} of {}", CellGroup::first(cells).cell.id, target.name));
            let group = RenderedGroup::render(renderer, cells, compares);
            progress::done(cells.selected().count());
            group
        };
        let selected = cells.par_iter().with_max_len(1).filter(|cells| cells.is_selected());
        let groups: Vec<RenderedGroup> = selected.map(render).collect::<Result<_>>()?;
        if renderer.should_lose_trust() {
            return Ok(None);
        }

        let renders = groups.par_iter().map(RenderedGroup::renders).collect::<Result<Vec<_>>>();
        let secrets = &plan.secrets(&renders?.concat());
        let to_hide = (!settings.show_secrets).then_some(secrets);
        let record = ChartRecord {
            defaults: defaults::changes(target, releases, to_hide),
            ..record::chart(target, releases, settings)?
        };
        let inputs = Inputs {
            command: settings.command,
            plan,
            cells,
            changed,
            record: &record,
            selection: &settings.selection,
            validator: &tools.validator,
            validation: Default::default(),
            installer: self.installer(plan, &renderer.differ)?,
            cache: &tools.runs.cache,
            secrets,
            to_hide,
            decide,
        };
        let mut results = table::run(&inputs, &groups, renderer)?;
        if renderer.should_lose_trust() {
            return Ok(None);
        }
        results.report.tools.extend(target.source.tool(&tools.runs.helm, has_chart(releases))?);

        let mut accepted = AcceptedChanges::open(target)?;
        let stores_no_digest = settings.command == Command::Accept && has_private_inputs(plan)?;
        let guessed = target
            .cells
            .iter()
            .filter(|cell| cell.case.is_guessed || target.needed.contains_key(&cell.case.name));
        let finisher = Finisher {
            matrix: &target.matrix,
            rendered_below: &target.rendered_below,
            controller: releases.delivery().by,
            secrets,
            to_hide,
            lines: SourceLines {
                locators: Locator::both(target, releases),
                changed: &changed.places,
                groups: &groups,
                traces: &tools.runs.traces,
                printed: Default::default(),
            },
            causes: Causes::of(target, releases),
            accepted: &mut accepted,
            stored_secret: if stores_no_digest { &undigested } else { &digested },
            program: releases.head.content.chart().map(|chart| tools.runs.traces.program(chart)),
            decided_by: Default::default(),
            guessed_cells: guessed.map(|cell| &cell.id).collect(),
        };
        Ok(Some((finisher.report(results, record, &groups), accepted)))
    }

    fn changed_lines(&self, releases: &Releases) -> ChangedLines {
        let Some(charts) = releases.both_charts() else { return ChangedLines::default() };
        let programs = charts.map(|chart| self.tools.runs.traces.program(chart));
        ChangedLines::between(programs.map(Arc::as_ref))
    }

    /// What puts the target into a cluster, which decides what an upgrade does.
    fn installer<'p>(&self, plan: &'p Plan, differ: &'p Differ) -> Result<Installer<'p>> {
        let delivery = plan.releases.delivery();
        let helm = match delivery.by {
            _ if !has_chart(&plan.releases) => None,
            Controller::None | Controller::Helmfile => Some(self.tools.runs.helm.installed()?.major),
            // It has a helm of its own, which may be the older.
            Controller::FluxHelm => Some(3),
            _ => None,
        };
        Ok(Installer { namespace: &plan.target.matrix.namespace, helm, delivery, differ })
    }
}

fn has_private_inputs(plan: &Plan) -> Result<bool> {
    let mut seen = HashSet::new();
    let cells = plan.groups.iter().flat_map(|group| &group.cells);
    for planned in cells.filter(|planned| seen.insert(planned.head.input.values.digest())) {
        if !plan.target.private_values(&planned.head.input.values)?.is_empty() {
            return Ok(true);
        }
    }
    plan.target.is_built_from_private_file()
}

fn has_chart(releases: &Releases) -> bool {
    releases.charts().next().is_some()
}

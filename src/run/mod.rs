//! Drives a run from top to bottom: find the targets, plan, render, check, and gather a report.

pub mod context;
pub mod discover;
pub mod inspect;
mod locate;
mod observe;
mod plan;
mod record;
mod select;
mod sheet;
mod sides;
mod target;
mod validation;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rayon::prelude::*;

use crate::diff::raw;
use crate::matrix::Source;
use crate::model::{Report, TextDiff};
use crate::options::Options;
use crate::source::kustomize;
use crate::support::words::{some_of, suggestion};
use context::Context;
use observe::Observed;
use plan::Plan;
use sheet::Sheet;

/// What a command asks for.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Task {
    Check,
    Diff,
    RawDiff,
    Validate,
    List,
    Render,
}

impl Task {
    fn name(self) -> &'static str {
        match self {
            Self::Check => "check",
            Self::Diff | Self::RawDiff => "diff",
            Self::Validate => "validate",
            Self::List => "list",
            Self::Render => "render",
        }
    }

    fn compares(self) -> bool {
        self == Self::Check || self.only_compares()
    }

    fn only_compares(self) -> bool {
        matches!(self, Self::Diff | Self::RawDiff)
    }

    /// Whether it says more with a baseline, but can do without.
    fn likes_baseline(self) -> bool {
        false
    }

    fn validates(self) -> bool {
        matches!(self, Self::Check | Self::Validate)
    }

    fn needs_schemas(self) -> bool {
        self.validates() || self == Self::List
    }
}

pub struct Request {
    pub task: Task,
    pub paths: Vec<PathBuf>,
    /// `--from` and `--to`.
    pub between: Option<(PathBuf, PathBuf)>,
}

impl Request {
    pub fn new(task: Task, paths: Vec<PathBuf>) -> Self {
        Self { task, paths, between: None }
    }
}

pub fn run(request: &Request, options: &Options) -> Result<Report> {
    let context = Context::new(options);
    let mut plans = plans(&context, request)?;
    let shard = options.shard.map(|shard| select::deal(&mut plans, shard));

    let units = plans.iter().flat_map(|plan| &plan.units).filter(|unit| unit.is_selected());
    let progress = progress_bar(units.map(|unit| unit.selected().count()).sum());
    let parts: Vec<Report> =
        plans.par_iter().map(|plan| examine(plan, request, &progress)).collect::<Result<_>>()?;
    drop(progress);

    let mut report = Report { command: request.task.name().to_owned(), shard, ..Report::default() };
    parts.into_iter().for_each(|part| report.absorb(part));
    report.summary.helm_runs = context.renderer.helm.runs();
    report.tools.insert("chartproof".into(), env!("CARGO_PKG_VERSION").into());
    report.conclude();
    Ok(report)
}

/// The targets that the flags leave.
fn targets(context: &Context, request: &Request) -> Result<Vec<target::Target>> {
    let mut targets = target::targets(context, request)?;
    let cells = || targets.iter().flat_map(|target| &target.cells);
    ensure!(
        cells().next().is_some(),
        "there is no cell: every case is skipped, or has none of these Kubernetes versions"
    );
    for pattern in &context.options.cell {
        let ids: Vec<&str> = cells().map(|cell| cell.id.as_str()).collect();
        let hint = suggestion(pattern.text(), ids.iter().copied());
        ensure!(
            cells().any(|cell| cell.matches(pattern)),
            "--cell {} matches no cell of {}{hint}",
            pattern.text(),
            some_of(&ids, 5)
        );
    }
    let patterns = &context.options.cell;
    targets.retain(|target| {
        target
            .cells
            .iter()
            .any(|cell| patterns.is_empty() || patterns.iter().any(|pattern| cell.matches(pattern)))
    });
    if !context.options.changed {
        return Ok(targets);
    }
    let changed: Vec<bool> =
        targets.par_iter().map(|target| select::is_changed(context, target)).collect::<Result<_>>()?;
    Ok(targets.into_iter().zip(changed).filter_map(|(target, changed)| changed.then_some(target)).collect())
}

fn plans<'a>(context: &'a Context, request: &Request) -> Result<Vec<Plan<'a>>> {
    // Asking helm for its version takes as long as a render, so it overlaps with the work in git.
    let (plans, _) = rayon::join(
        || {
            targets(context, request)?
                .into_par_iter()
                .map(|target| Plan::new(context, target))
                .collect::<Result<Vec<_>>>()
        },
        || (request.task != Task::Validate).then(|| context.renderer.helm.installed().is_ok()),
    );
    let mut plans = plans?;
    let mut offset = 0;
    for plan in &mut plans {
        plan.units.iter_mut().flat_map(|unit| &mut unit.slots).for_each(|slot| slot.position += offset);
        offset += plan.target.cells.len();
    }
    Ok(plans)
}

/// It draws only on a terminal.
fn progress_bar(cells: usize) -> ProgressBar {
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len} cells").expect("a valid template");
    ProgressBar::new(cells as u64).with_style(style).with_finish(ProgressFinish::AndClear)
}

/// Everything that the task asks about one chart.
fn examine(plan: &Plan, request: &Request, progress: &ProgressBar) -> Result<Report> {
    let task = request.task;
    let observe = |unit| {
        plan.observe(unit, task.compares())
            .inspect(|_| progress.inc(plan::Unit::selected(unit).count() as u64))
    };
    let (observed, lint) = rayon::join(
        || {
            plan.units
                .par_iter()
                .with_max_len(1)
                .filter(|unit| unit.is_selected())
                .map(observe)
                .collect::<Result<Vec<Observed>>>()
        },
        || if task == Task::Check { validation::lint(plan) } else { Ok(Vec::new()) },
    );
    let observed = observed?;
    let secrets = sheet::secrets(plan, observed.iter().flat_map(Observed::views));
    let secrets = Some(&secrets).filter(|_| !plan.context.options.show_secrets);

    let mut sheet = Sheet::default();
    sheet.report.charts.push(record::chart(plan, request)?);
    record::cells(&observed, &mut sheet);
    record::limits(plan, &observed, &mut sheet)?;
    sheet.add(lint?, &[]);
    for seen in &observed {
        let cells = seen.unit.ids();
        sheet.add(
            seen.findings
                .iter()
                .filter(|finding| task == Task::Check || finding.rule == crate::model::Rule::Render)
                .cloned(),
            &cells,
        );
        for (index, compared) in seen.compared.iter().enumerate() {
            compared
                .differences
                .iter()
                .for_each(|difference| sheet.add_difference(difference, index > 0, &cells));
        }
        if let (Task::RawDiff, Some(compared)) = (task, seen.compared.first()) {
            let diff = raw::diff(&compared.base, &compared.head, secrets);
            sheet.report.raw.extend((!diff.is_empty()).then(|| TextDiff {
                chart: String::new(),
                diff,
                cells,
            }));
        }
    }
    validation::soundness(plan, &observed, &mut sheet)?;
    if task.compares() {
        record::novelties(plan, &observed, &mut sheet)?;
    }
    if task.validates() {
        validation::validate(plan, &observed, &mut sheet)?;
    }
    add_tools(plan, task, &mut sheet.report)?;
    Ok(sheet.finish(plan, secrets))
}

fn add_tools(plan: &Plan, task: Task, report: &mut Report) -> Result<()> {
    let mut tools = if task.validates() { plan.context.validator.tools()? } else { Vec::new() };
    match plan.target.matrix.source {
        Source::Chart(_) => tools.push(("helm", plan.context.renderer.helm.installed()?.version.clone())),
        Source::Kustomization(_) => tools.push(("kustomize", kustomize::version()?)),
        Source::Manifests(..) => {}
    }
    report.tools.extend(tools.into_iter().map(|(name, version)| (name.to_owned(), version)));
    Ok(())
}

//! Drives a run from top to bottom: find the targets, plan, render, check, and gather a report.

pub mod context;
mod coverage;
pub mod discover;
mod expectations;
pub mod inspect;
mod ledger;
mod locate;
mod observe;
mod placement;
mod plan;
mod record;
mod releases;
mod select;
mod sheet;
mod sides;
pub mod snapshots;
mod target;
mod task;
mod upgrade;
mod validation;
mod wiring;

use std::path::PathBuf;

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rayon::prelude::*;

use crate::diff::raw;
use crate::matrix::Source;
use crate::matrix::options::Options;
use crate::model::{Comparison, Report, TextDiff};
use crate::source::kustomize;
use crate::support::words::{count, some_of, suggestion};
use context::Context;
use ledger::Ledger;
use observe::Observed;
use plan::Plan;
use sheet::Sheet;
use snapshots::Snapshots;
pub use task::Task;

pub struct Request<'a> {
    pub task: Task,
    pub paths: Vec<PathBuf>,
    /// `--from` and `--to`.
    pub between: Option<(PathBuf, PathBuf)>,
    /// For `snapshot review`; `snapshot update` agrees to everything.
    pub decide: Option<snapshots::Decide<'a>>,
}

impl Request<'_> {
    pub fn new(task: Task, paths: Vec<PathBuf>) -> Self {
        Self { task, paths, between: None, decide: None }
    }
}

/// Records the present gated changes as intended, and says what it did.
pub fn accept(request: &Request, options: &Options, reason: &str) -> Result<String> {
    let context = Context::new(options);
    let plans = plans(&context, request)?;
    let mut said = String::new();
    for plan in &plans {
        let (mut report, ledger) = examine(plan, request, &progress_bar(plan.slots().count()))?;
        let has = |state| report.cells.iter().any(|cell| cell.comparison == state);
        said += &ledger.record(
            reason,
            options.cell.is_empty() && options.kube_version.is_empty() && !has(Comparison::HeadFails),
        )?;
        report.conclude();
        let left = report
            .findings
            .iter()
            .filter(|finding| report.fails(finding) && !finding.is_acceptable())
            .count();
        if left > 0 {
            said += &format!(
                "`chartproof check` still fails on {}, which cannot be accepted\n",
                count(left, "error")
            );
        }
    }
    Ok(said)
}

pub fn run(request: &Request, options: &Options) -> Result<Report> {
    let context = Context::new(options);
    let mut plans = plans(&context, request)?;
    let shard = options.shard.map(|shard| select::deal(&mut plans, shard));

    let units = plans.iter().flat_map(|plan| &plan.units).filter(|unit| unit.is_selected());
    let progress = progress_bar(units.map(|unit| unit.selected().count()).sum());
    let part = |plan| Ok(examine(plan, request, &progress)?.0);
    let parts: Vec<Report> = if request.decide.is_some() {
        // Questions come one chart at a time, with no bar to draw over them.
        progress.set_draw_target(indicatif::ProgressDrawTarget::hidden());
        plans.iter().map(part).collect::<Result<_>>()?
    } else {
        plans.par_iter().map(part).collect::<Result<_>>()?
    };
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
    let options = context.options;
    ensure!(
        !request.task.writes() || options.head.is_none() && options.shard.is_none(),
        "this command writes to the working tree, so it takes neither --head nor --shard"
    );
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
    targets.retain(|target| target.cells.iter().any(|cell| context.options.selects(cell)));
    if matches!(request.task, Task::SnapshotCheck | Task::SnapshotUpdate) {
        targets.retain(|target| target.matrix.file.snapshots.is_some());
        ensure!(
            !targets.is_empty(),
            "there are no snapshots here; add `snapshots: FOLDER` to the matrix file"
        );
    }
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
fn examine<'a>(plan: &'a Plan, request: &Request, progress: &ProgressBar) -> Result<(Report, Ledger<'a>)> {
    let task = request.task;
    let observe = |unit| {
        plan.observe(unit, task.compares() || task == Task::Place)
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
        || if task.is_gate() { validation::lint(plan) } else { Ok(Vec::new()) },
    );
    let observed = observed?;
    let all_secrets = sheet::secrets(plan, observed.iter().flat_map(Observed::views));
    let secrets = Some(&all_secrets).filter(|_| !plan.context.options.show_secrets);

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
                .filter(|finding| task.is_gate() || finding.rule == crate::model::Rule::Render)
                .cloned(),
            &cells,
        );
        for (index, compared) in seen.compared.iter().enumerate().filter(|_| task.compares()) {
            compared
                .differences
                .iter()
                .for_each(|difference| sheet.add_difference(difference, index > 0, &cells));
        }
        for compared in seen.compared.iter().filter(|_| task == Task::RawDiff) {
            let diff = raw::diff(&compared.base, &compared.head, secrets);
            sheet.report.raw.extend((!diff.is_empty()).then(|| TextDiff {
                chart: String::new(),
                diff,
                cells: cells.clone(),
            }));
        }
    }
    validation::soundness(plan, &observed, &mut sheet)?;
    if task.compares() {
        record::novelties(plan, &observed, &mut sheet)?;
        upgrade::check(plan, &observed, &all_secrets, &mut sheet)?;
    }
    if task.validates() {
        validation::validate(plan, &observed, &mut sheet)?;
    }
    if task.is_gate() {
        expectations::check(plan, &observed, secrets, &mut sheet)?;
    }
    if task.is_gate() || task == Task::Place {
        placement::check(plan, &observed, task == Task::Place, &mut sheet)?;
    }
    let file = &plan.target.matrix.file;
    if plan.leads
        && (task == Task::Wiring
            || task.is_gate() && !file.wiring.as_ref().is_some_and(|wiring| wiring.is_off))
    {
        wiring::surviving_faults(&mut sheet, |sheet| wiring::check(plan, task == Task::Wiring, sheet))?;
    }
    if plan.leads && (task == Task::Coverage || task.is_gate() && file.coverage.is_some()) {
        wiring::surviving_faults(&mut sheet, |sheet| coverage::check(plan, sheet))?;
    }
    check_snapshots(plan, request, &observed, &mut sheet)?;
    add_tools(plan, task, &mut sheet.report)?;
    let mut ledger = Ledger::open(plan)?;
    Ok((sheet.finish(plan, &all_secrets, &mut ledger), ledger))
}

fn check_snapshots(plan: &Plan, request: &Request, observed: &[Observed], sheet: &mut Sheet) -> Result<()> {
    let is_asked = matches!(request.task, Task::SnapshotCheck | Task::SnapshotUpdate);
    if request.task == Task::Check && plan.context.options.alters_renders() {
        sheet.gap_about(
            "snapshots, since flags change what the cells render",
            plan.target.matrix.file.snapshots.clone(),
        );
    } else if (is_asked || request.task == Task::Check)
        && let Some(mut snapshots) = Snapshots::take(plan, observed, sheet)?
    {
        if request.task == Task::SnapshotUpdate {
            snapshots.update(request.decide.unwrap_or(&|_| Ok(true)), request.decide.is_none(), sheet)?;
        }
        snapshots.report(is_asked, sheet);
    }
    Ok(())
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

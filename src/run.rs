//! The whole run: settings to sources, to renders, to checks, to a report.

use std::sync::Arc;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rayon::prelude::*;

use crate::checks::SourceLines;
use crate::checks::{self, AcceptedChanges, Decide, Finisher, Inputs, Installer, Validator};
use crate::config::{Command, Settings};
use crate::model::{Comparison, Finding, Report};
use crate::render::CellGroup;
use crate::render::{HelmRuns, Plan, RenderedGroup, Renderer, shards};
use crate::sources::{Locator, Releases, Remotes, left_out, record, select};
use crate::support::{Cache, count};
use crate::template::ChangedLines;
use crate::tools::Helm;

/// What the targets of a run share.
pub struct Tools {
    pub runs: HelmRuns,
    remotes: Remotes,
    validator: Validator,
}

impl Tools {
    pub fn new(settings: &Settings) -> Self {
        let (cache, helm) =
            (Arc::new(Cache::open(settings.use_cache)), Arc::new(Helm::new(settings.helm.as_deref())));
        Self {
            validator: Validator::new(settings.validator, Arc::clone(&cache)),
            remotes: Remotes::new(Arc::clone(&helm), Arc::clone(&cache)),
            runs: HelmRuns::new(helm, cache, Arc::default(), settings.exhaustive),
        }
    }
}

/// `decide` is for `snapshot review`.
pub fn run(settings: &Settings, decide: Option<Decide>) -> Result<Report> {
    let tools = Tools::new(settings);
    let (mut plans, findings) = plan(settings, &tools)?;
    let shard =
        settings.selection.shard.map(|shard| shards::deal(&mut plans, shard, settings)).transpose()?;

    // Questions come one chart at a time, with no bar to draw over them.
    let progress = if decide.is_some() { ProgressBar::hidden() } else { progress_bar(&plans) };
    let part = |plan| Ok(examine(plan, settings, &tools, decide, &progress)?.0);
    let parts: Result<Vec<Report>> = match decide {
        Some(_) => plans.iter().map(part).collect(),
        None => plans.par_iter().map(part).collect(),
    };

    let mut report =
        Report { command: settings.command.name().to_owned(), shard, findings, ..Report::default() };
    parts?.into_iter().for_each(|part| report.absorb(part));
    report.summary.helm_runs = tools.runs.helm.runs();
    report.tools.insert("chartproof".into(), env!("CARGO_PKG_VERSION").into());
    report.conclude();
    Ok(report)
}

/// Records the present gated changes as intended, and says what it did.
pub fn accept(settings: &Settings, reason: &str) -> Result<String> {
    let tools = Tools::new(settings);
    let (plans, _) = plan(settings, &tools)?;
    let (progress, mut said) = (progress_bar(&plans), String::new());
    for plan in &plans {
        let (mut report, accepted) = examine(plan, settings, &tools, None, &progress)?;
        let head_renders = report.cells.iter().all(|cell| cell.comparison != Comparison::HeadFails);
        said += &accepted.record(reason, settings.selection.is_whole_matrix && head_renders)?;
        report.conclude();
        let failing = report.findings.iter();
        let left = failing.filter(|finding| report.fails(finding) && !finding.is_acceptable()).count();
        if left > 0 {
            said += &format!(
                "`chartproof check` still fails on {}, which cannot be accepted\n",
                count(left, "error")
            );
        }
    }
    Ok(said)
}

/// Finds the targets, loads both sides of each, and groups their cells. The findings say what is left out.
pub fn plan(settings: &Settings, tools: &Tools) -> Result<(Vec<Plan>, Vec<Finding>)> {
    let plan_all = || {
        let (targets, unchecked) = select::targets(settings, &tools.runs.reader)?;
        let sizes: Vec<usize> = targets.iter().map(|target| target.cells.len()).collect();
        let plan_one = |(index, target)| {
            let releases = Releases::load(&target, Some(&tools.remotes), settings.allow_outside)?;
            Plan::new(target, releases, &settings.selection, sizes[..index].iter().sum(), &tools.runs)
        };
        let plans: Vec<Plan> = targets.into_par_iter().enumerate().map(plan_one).collect::<Result<_>>()?;
        let loaded = Vec::from_iter(plans.iter().map(|plan| (&plan.target, &plan.releases)));
        let mut findings = left_out::findings(unchecked, &loaded, !settings.selection.only_changed);
        if let Some(first) = plans.first() {
            findings =
                findings.into_iter().filter_map(|one| first.target.matrix.severities.grade(one)).collect();
        }
        Ok((plans, findings))
    };
    // Asking helm for its version takes as long as a render, so it overlaps with the work in git.
    rayon::join(plan_all, || settings.command == Command::Validate || tools.runs.helm.installed().is_ok()).0
}

/// Renders one target, runs the command's checks on it, and makes its part of the report.
fn examine<'a>(
    plan: &'a Plan,
    settings: &Settings,
    tools: &Tools,
    decide: Option<Decide>,
    progress: &ProgressBar,
) -> Result<(Report, AcceptedChanges<'a>)> {
    let mut renderer = Renderer::new(&tools.runs, &plan.target.matrix, &plan.releases);
    renderer.compares_text = settings.command == Command::RawDiff;
    if settings.command.compares() {
        renderer.differ.definitions = checks::named_definitions(&plan.target)?;
    }
    let mut unshared = None;
    loop {
        let cells = unshared.as_deref().unwrap_or(&plan.groups[..]);
        if let Some(done) = attempt(plan, cells, &renderer, settings, tools, decide, progress)? {
            return Ok(done);
        }
        renderer.lose_trust();
        unshared = Some(plan.unshared(&tools.runs));
        progress.inc_length(plan.selected().count() as u64);
    }
}

/// `None` if the tracer turned out to disagree with helm, so that the work must be done again without it.
fn attempt<'a>(
    plan: &'a Plan,
    cells: &[CellGroup],
    renderer: &Renderer,
    settings: &Settings,
    tools: &Tools,
    decide: Option<Decide>,
    progress: &ProgressBar,
) -> Result<Option<(Report, AcceptedChanges<'a>)>> {
    let (Plan { target, releases, .. }, Settings { command, selection, .. }) = (plan, settings);
    let render = |cells| {
        let group = RenderedGroup::render(renderer, cells, command.compares() || *command == Command::Place);
        progress.inc(cells.selected().count() as u64);
        group
    };
    let selected = cells.par_iter().with_max_len(1).filter(|cells| cells.is_selected());
    let groups: Vec<RenderedGroup> = selected.map(render).collect::<Result<_>>()?;

    if renderer.should_lose_trust() {
        return Ok(None);
    }
    let secrets =
        &plan.secrets(&groups.par_iter().map(RenderedGroup::renders).collect::<Result<Vec<_>>>()?.concat());
    let to_hide = Some(secrets).filter(|_| !settings.show_secrets);
    let record = record::chart(target, settings)?;
    let (command, validator) = (*command, &tools.validator);
    let traces = &tools.runs.traces;
    let programs = releases.both_charts().map(|charts| charts.map(|chart| traces.program(chart)));
    let changed =
        &programs.map(|programs| ChangedLines::between(programs.map(Arc::as_ref))).unwrap_or_default();
    let helm = releases.head.content.chart().map(|_| tools.runs.helm.installed()).transpose()?;
    let installer = Installer { namespace: &target.matrix.namespace, helm: helm.map(|helm| helm.major) };
    let inputs = Inputs {
        command,
        plan,
        cells,
        changed,
        progress,
        record: &record,
        selection,
        validator,
        installer,
        cache: &tools.runs.cache,
        secrets,
        to_hide,
        decide,
    };
    let mut results = checks::run(&inputs, &groups, renderer)?;
    if renderer.should_lose_trust() {
        return Ok(None);
    }
    results.report.tools.extend(target.source.tool(&tools.runs.helm)?);

    let mut accepted = AcceptedChanges::open(target)?;
    let lines = SourceLines {
        locators: Locator::both(target, releases),
        changed: &changed.places,
        groups: &groups,
        traces,
        printed: Default::default(),
    };
    let finisher = Finisher { matrix: &target.matrix, secrets, to_hide, lines, accepted: &mut accepted };
    Ok(Some((finisher.report(results, record, &groups), accepted)))
}

/// It draws only on a terminal, and not among the lines of the log.
fn progress_bar(plans: &[Plan]) -> ProgressBar {
    if tracing::enabled!(tracing::Level::INFO) {
        return ProgressBar::hidden();
    }
    let style = ProgressStyle::with_template("{bar:30} {pos}/{len}").expect("a valid template");
    let cells = plans.iter().flat_map(Plan::selected).count();
    ProgressBar::new(cells as u64).with_style(style).with_finish(ProgressFinish::AndClear)
}

//! The whole run: settings to sources, to renders, to checks, to a report.

use std::sync::Arc;

use anyhow::{Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rayon::prelude::*;

use crate::checks::SourceLines;
use crate::checks::{self, AcceptedChanges, Decide, Finisher, Inputs, Installer, Validator};
use crate::config::{Command, Settings};
use crate::model::{Comparison, Report};
use crate::render::CellGroup;
use crate::render::{self, HelmRuns, Plan, RenderedGroup, Renderer, shards};
use crate::sources::gitops::{Causes, Followed};
use crate::sources::{Controller, Ending, Loader, Locator, Releases, Target, left_out, record, select};
use crate::support::{Cache, count};
use crate::template::ChangedLines;
use crate::tools::Helm;

/// What the targets of a run share.
pub struct Tools {
    pub runs: HelmRuns,
    pub loader: Loader,
    validator: Validator,
}

impl Tools {
    pub fn new(settings: &Settings) -> Self {
        let (cache, helm) =
            (Arc::new(Cache::open(settings.use_cache)), Arc::new(Helm::new(settings.helm.as_deref())));
        let reader = Arc::default();
        Self {
            validator: Validator::new(settings.validator, Arc::clone(&cache)),
            loader: Loader::new(settings, Arc::clone(&helm), Arc::clone(&cache), Arc::clone(&reader)),
            runs: HelmRuns::new(helm, cache, reader, settings.exhaustive),
        }
    }
}

/// `decide` is for `snapshot review`.
pub fn run(settings: &Settings, decide: Option<Decide>) -> Result<Report> {
    let tools = Tools::new(settings);
    let (mut plans, left_out) = plan(settings, &tools)?;
    let shard =
        settings.selection.shard.map(|shard| shards::deal(&mut plans, shard, settings)).transpose()?;

    // Questions come one chart at a time, with no bar to draw over them.
    let progress = if decide.is_some() { ProgressBar::hidden() } else { progress_bar(&plans) };
    let part = |plan| Ok(examine(plan, settings, &tools, decide, &progress)?.0);
    let parts: Result<Vec<Report>> = match decide {
        Some(_) => plans.iter().map(part).collect(),
        None => plans.par_iter().map(part).collect(),
    };

    let mut report = Report { command: settings.command.name().to_owned(), shard, ..left_out };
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
    if plans.is_empty() {
        said += "no release has changed, so there is nothing to accept\n";
    }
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

/// Finds the targets, loads both sides of each, and groups their cells. The report says what is left out.
pub fn plan(settings: &Settings, tools: &Tools) -> Result<(Vec<Plan>, Report)> {
    let plan_each = |loaded: Vec<(Target, Releases)>| -> Result<Vec<Plan>> {
        loaded
            .into_par_iter()
            .map(|(target, releases)| Plan::new(target, releases, &settings.selection, &tools.runs))
            .collect()
    };
    let plan_all = || {
        let (targets, unchecked) = select::targets(settings, &tools.loader)?;
        let load = |target| Releases::load(&target, &tools.loader, true).map(|releases| (target, releases));
        let sources = plan_each(targets.into_par_iter().map(load).collect::<Result<_>>()?)?;
        let loaded = Vec::from_iter(sources.iter().map(|plan| (&plan.target, &plan.releases)));
        let mut report = Report {
            findings: left_out::findings(unchecked, &loaded, !settings.selection.only_changed),
            ..Report::default()
        };
        let (severities, mut plans) =
            (sources.first().map(|first| first.target.matrix.severities.clone()), Vec::new());
        for mut source in sources {
            let mut followed = match source.target.follows(settings) {
                true => render::follow(&source, &tools.runs, &tools.loader, settings)?,
                false => Followed::default(),
            };
            if source.target.matrix.keeps_snapshots_of_releases()
                && settings.sees_all_snapshots()
                && followed.is_complete
            {
                let releases = Vec::from_iter(followed.targets.iter().map(|(target, _)| target));
                report.findings.extend(checks::of_removed_releases(
                    &source.target,
                    &releases,
                    settings.command,
                )?);
            }
            followed.set_apart_from(&Vec::from_iter(plans.iter().map(|plan: &Plan| &plan.target)));
            source.target.rendered_below = followed.rendered;
            plans.extend(source.target.is_wanted.then_some(source));
            plans.extend(plan_each(followed.targets)?);
            report.absorb(followed.report);
        }
        ensure!(
            settings.selection.releases.is_empty() || !plans.is_empty(),
            "--only-release matches no release; `list --only-release '*'` names them"
        );
        if let Some(severities) = severities {
            report.findings = report.findings.into_iter().filter_map(|one| severities.grade(one)).collect();
        }
        Plan::number_cells(&mut plans);
        Ok((plans, report))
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
    let record = record::chart(target, releases, settings)?;
    let (command, validator) = (*command, &tools.validator);
    let traces = &tools.runs.traces;
    let programs = releases.both_charts().map(|charts| charts.map(|chart| traces.program(chart)));
    let changed =
        &programs.map(|programs| ChangedLines::between(programs.map(Arc::as_ref))).unwrap_or_default();
    let (delivery, has_chart) = (releases.delivery(), releases.charts().next().is_some());
    let helm = match delivery.by {
        Controller::None | Controller::Helmfile if has_chart => Some(tools.runs.helm.installed()?.major),
        // It has a helm of its own, which may be the older.
        Controller::Flux if has_chart => Some(3),
        _ => None,
    };
    let installer = Installer {
        namespace: &target.matrix.namespace,
        helm,
        prunes: delivery.prunes || delivery.ending == Ending::Deleted,
    };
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
    results.report.tools.extend(target.source.tool(&tools.runs.helm, has_chart)?);

    let mut accepted = AcceptedChanges::open(target)?;
    let lines = SourceLines {
        locators: Locator::both(target, releases),
        changed: &changed.places,
        groups: &groups,
        traces,
        printed: Default::default(),
    };
    let causes = Causes::of(target, releases);
    let finisher = Finisher {
        matrix: &target.matrix,
        rendered_below: &target.rendered_below,
        secrets,
        to_hide,
        lines,
        causes,
        accepted: &mut accepted,
    };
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

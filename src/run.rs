//! The whole run: settings to sources, to renders, to checks, to a report.

mod examiner;
mod planning;
mod tools;

use anyhow::Result;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use rayon::prelude::*;

use crate::checks::Decide;
use crate::config::Settings;
use crate::model::{Comparison, Finding, Report, Rule, Severity};
use crate::render::{Plan, shards};
use crate::support::count;
use examiner::Examiner;
pub use planning::plan;
pub use tools::Tools;

/// `decide` is for `snapshot review`.
pub fn run(settings: &Settings, decide: Option<Decide>) -> Result<Report> {
    let tools = Tools::new(settings);
    let (mut plans, left_out) = plan(settings, &tools)?;
    let shard =
        settings.selection.shard.map(|shard| shards::deal(&mut plans, shard, settings)).transpose()?;

    // Questions come one chart at a time, with no bar to draw over them.
    let progress = if decide.is_some() { ProgressBar::hidden() } else { progress_bar(&plans) };
    let examiner = Examiner { settings, tools: &tools, decide, progress: &progress };
    let part = |plan| examiner.examine(plan).map(|(report, _)| report);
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
    let progress = progress_bar(&plans);
    let examiner = Examiner { settings, tools: &tools, decide: None, progress: &progress };
    let mut said = String::new();
    if plans.is_empty() {
        said += "no release has changed, so there is nothing to accept\n";
    }
    for plan in &plans {
        let (mut report, accepted) = examiner.examine(plan)?;
        // Where helm gave up, an entry that accepted nothing may not have been reached.
        let gave_up = |one: &Finding| one.rule == Rule::Render && !one.preexisting && !one.is_acceptable();
        let saw_all = settings.selection.is_whole_matrix
            && report.cells.iter().all(|cell| cell.comparison != Comparison::HeadFails)
            && !report.findings.iter().any(|one| one.severity == Severity::Error && gave_up(one));
        said += &accepted.record(reason, saw_all)?;
        report.conclude();
        let failing = report.findings.iter().filter(|finding| report.fails(finding));
        let left = failing.filter(|finding| !finding.is_acceptable()).count();
        if left > 0 {
            said += &format!(
                "`chartproof check` still fails on {}, which cannot be accepted\n",
                count(left, "error")
            );
        }
    }
    Ok(said)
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

//! The whole run: settings to sources, to renders, to checks, to a report.

mod examiner;
mod history;
mod planning;
pub mod shards;
mod table;
mod tools;

use std::collections::HashSet;

use anyhow::{Context as _, Result};
use rayon::prelude::*;

use crate::checks::Decide;
use crate::config::Settings;
use crate::model::{Class, Gap, Report};
use crate::support::{count, progress};
use examiner::Examiner;
pub use planning::plan;
pub use tools::Tools;

/// `decide` is for `snapshot review`.
pub fn run(settings: &Settings, decide: Option<Decide>) -> Result<Report> {
    let tools = Tools::new(settings);
    let mut report = examine(settings, &tools, decide)?;
    report.summary.helm_runs = tools.runs.helm.runs();
    report.tools.insert("chartproof".into(), env!("CARGO_PKG_VERSION").into());
    report.conclude();
    Ok(report)
}

fn examine(settings: &Settings, tools: &Tools, decide: Option<Decide>) -> Result<Report> {
    let (mut plans, left_out) = plan(settings, tools)?;
    let shard =
        settings.selection.shard.map(|shard| shards::deal(&mut plans, shard, settings)).transpose()?;
    progress::expect(plans.iter().map(|plan| plan.selected().count()).sum());
    let examiner = Examiner { settings, tools, decide };
    let part = |plan| {
        let (report, accepted) = examiner.examine(plan)?;
        Ok((report, if settings.is_a_step { Vec::new() } else { accepted.commits_with_steps()? }))
    };
    // Questions come one chart at a time.
    let parts: Result<Vec<_>> = match decide {
        Some(_) => plans.iter().map(part).collect(),
        None => plans.par_iter().map(part).collect(),
    };
    let mut report = Report { command: settings.command.name().to_owned(), shard, ..left_out };
    let mut steps = history::Steps::new(settings, |settings| examine(settings, tools, None));
    for ((mut part, commits), plan) in parts?.into_iter().zip(&plans) {
        steps.accept_what_they_accepted(&mut part, &plan.target, &commits)?;
        report.absorb(part);
    }
    if let Some(strict) = with_old_gate(settings, &report) {
        hold_to(&mut report, examine(&strict, tools, None).context("with the baseline's settings")?);
    }
    Ok(report)
}

/// The settings for a second look, if the change loosens the gate of any target.
fn with_old_gate(settings: &Settings, report: &Report) -> Option<Settings> {
    let is_loosened = report.not_covered.iter().any(|gap| gap.message == Gap::LOOSENED);
    (is_loosened && !settings.keeps_old_gate).then(|| settings.with_old_gate())
}

/// Takes what moves pods or loses data from a report that was made with the baseline's gate.
fn hold_to(report: &mut Report, strict: Report) {
    let charts: HashSet<String> = strict.charts.iter().map(|chart| chart.name.clone()).collect();
    report.changes.retain(|change| change.class != Class::Scheduling || !charts.contains(&change.chart));
    report.changes.extend(strict.changes.into_iter().filter(|change| change.class == Class::Scheduling));
    report.findings.retain(|finding| !finding.rule.record().guards_pods || !charts.contains(&finding.chart));
    report.findings.extend(strict.findings.into_iter().filter(|finding| finding.rule.record().guards_pods));
    for chart in strict.charts {
        if report.chart(&chart.name).is_none() {
            report.cells.extend(strict.cells.iter().filter(|cell| cell.chart == chart.name).cloned());
            report.charts.push(chart);
        }
    }
}

/// Records the present gated changes as intended, and says what it did.
pub fn accept(settings: &Settings, reason: &str) -> Result<String> {
    let tools = Tools::new(settings);
    let (plans, left_out) = plan(settings, &tools)?;
    let strict = with_old_gate(settings, &left_out);
    if plans.is_empty() && strict.is_none() {
        return Ok("no release has changed, so there is nothing to accept\n".into());
    }
    let (mut said, mut left) = (String::new(), 0);
    let second = strict.as_ref().map(|strict| anyhow::Ok((strict, plan(strict, &tools)?.0))).transpose()?;
    for (settings, plans) in [(settings, plans)].into_iter().chain(second) {
        progress::expect(plans.iter().map(|plan| plan.selected().count()).sum());
        let examiner = Examiner { settings, tools: &tools, decide: None };
        for plan in &plans {
            let (mut report, accepted) = examiner.examine(plan)?;
            said.extend(accepted.record(reason)?);
            report.conclude();
            let failing = report.findings.iter().filter(|finding| report.fails(finding));
            left += failing.filter(|finding| !finding.is_acceptable() && !settings.keeps_old_gate).count();
        }
    }
    if said.is_empty() {
        said += "there is nothing to accept\n";
    }
    if left > 0 {
        let errors = count(left, "error");
        said += &format!("`chartproof check` still fails on {errors}, which cannot be accepted\n");
    }
    Ok(said)
}

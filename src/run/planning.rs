//! The first half of a run: finds the targets and the releases that they deploy, and plans their renders.

use anyhow::{Result, ensure};
use rayon::prelude::*;

use super::tools::Tools;
use crate::checks;
use crate::config::{Command, Settings, Severities};
use crate::model::{Finding, Gap, Report};
use crate::render::{self, Plan};
use crate::targets::{Followed, Releases, Target, left_out, select};
use crate::values::needed;

/// Finds the targets, loads both sides of each, and groups their cells. The report says what is left out.
pub fn plan(settings: &Settings, tools: &Tools) -> Result<(Vec<Plan>, Report)> {
    // Asking helm for its version takes as long as a render, so it overlaps with the work in git.
    // Whatever needs helm asks again, and reports the error.
    let is_often_without_charts = matches!(settings.command, Command::Validate | Command::Place);
    let find_helm = || is_often_without_charts || tools.runs.helm.installed().is_ok();
    let (planned, _) = rayon::join(|| plan_all(settings, tools), find_helm);
    planned
}

fn plan_all(settings: &Settings, tools: &Tools) -> Result<(Vec<Plan>, Report)> {
    let select::Selected { targets, unchecked, loosened } = select::targets(settings, &tools.walker)?;
    let (mut sources, unloaded) = load_each(targets, settings, tools)?;
    let loaded = Vec::from_iter(sources.iter().map(|(target, releases)| (target, releases)));
    let findings = left_out::findings(unchecked, &loaded, !settings.selection.only_changed);
    let grade = |finding: Finding| {
        let own = loaded.iter().find(|(target, _)| target.name == finding.chart && !target.is_unlisted);
        let deciding = own.map_or(&loaded[..], std::slice::from_ref);
        Severities::strictest(deciding.iter().map(|(target, _)| &target.matrix.severities), finding)
    };
    let findings = findings.into_iter().filter_map(grade).collect();
    let mut report = Report { findings, not_covered: [loosened, unloaded].concat(), ..Report::default() };
    let is_part =
        |target: &Target| target.is_unlisted && left_out::is_part_of_another(&target.source, &loaded);
    let parts = loaded.iter().filter(|(target, _)| is_part(target));
    let parts = Vec::from_iter(parts.map(|(target, _)| target.name.clone()));
    sources.retain(|(target, _)| !parts.contains(&target.name));
    let sources = plan_each(sources, settings, tools)?;
    let mut plans: Vec<Plan> = Vec::new();
    for mut source in sources {
        let mut followed = follow(&source, settings, tools)?;
        followed.set_apart_from(&Vec::from_iter(plans.iter().map(|plan| &plan.target)));
        source.target.rendered_below = followed.rendered;
        if source.target.is_wanted {
            plans.push(source);
        }
        plans.extend(plan_each(followed.targets, settings, tools)?);
        report.absorb(followed.report);
    }
    ensure!(
        settings.selection.releases.is_empty() || !plans.is_empty(),
        "--only-release matches no release; `list --only-release '*'` names them"
    );
    Plan::number_cells(&mut plans);
    Ok((plans, report))
}

type Loaded = Vec<(Target, Releases)>;

/// A target that cannot be loaded, say for a missing dependency, becomes a gap. The others are still checked, and the
/// run exits 2.
fn load_each(targets: Vec<Target>, settings: &Settings, tools: &Tools) -> Result<(Loaded, Vec<Gap>)> {
    let load = |target| (Releases::load(&target, &tools.walker.loader, true), target);
    let all: Vec<_> = targets.into_par_iter().map(load).collect();
    let has_report = !matches!(settings.command, Command::Accept | Command::List | Command::Render);
    let goes_on = has_report && all.iter().any(|(releases, _)| releases.is_ok());
    let (mut loaded, mut gaps) = (Vec::new(), Vec::new());
    for (releases, target) in all {
        match releases {
            Ok(releases) => loaded.push((target, releases)),
            Err(error) if goes_on => gaps.push(Gap {
                chart: target.name,
                message: Gap::UNLOADED.into(),
                subjects: vec![format!("{error:#}")],
            }),
            Err(error) => return Err(error),
        }
    }
    Ok((loaded, gaps))
}

fn plan_each(loaded: Loaded, settings: &Settings, tools: &Tools) -> Result<Vec<Plan>> {
    let plan = |(target, releases)| {
        let plan = Plan::new(target, releases, &settings.selection, &tools.runs)?;
        let needed =
            if settings.command.compares() { needed::find(&plan, &tools.runs)? } else { Default::default() };
        if needed.is_empty() {
            return Ok(plan);
        }
        Plan::new(Target { needed, ..plan.target }, plan.releases, &settings.selection, &tools.runs)
    };
    loaded.into_par_iter().map(plan).collect()
}

/// The releases that a source deploys, and the findings about those that are gone or cannot be had.
fn follow(source: &Plan, settings: &Settings, tools: &Tools) -> Result<Followed> {
    let target = &source.target;
    let mut followed = if target.follows(settings) {
        render::follow(source, &tools.runs, &tools.walker, settings)?
    } else {
        Followed::default()
    };
    if target.matrix.keeps_snapshots_of_releases() && settings.sees_all_snapshots() && followed.is_complete {
        let releases = Vec::from_iter(followed.targets.iter().map(|(release, _)| release));
        followed.report.findings.extend(checks::of_removed_releases(target, &releases, settings.command)?);
    }
    let findings = std::mem::take(&mut followed.report.findings).into_iter();
    followed.report.findings.extend(findings.filter_map(|finding| target.matrix.severities.grade(finding)));
    Ok(followed)
}

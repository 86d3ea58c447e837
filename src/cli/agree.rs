//! `agree`, for those who work on the tracer: compares it with helm on each chart's defaults and
//! `ci/` files, and times both.

use std::fmt::Write;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use rayon::prelude::*;

use crate::config::{Files, Settings};
use crate::render::{Plan, Renderer, Request};
use crate::run::{Tools, plan};
use crate::sources::{Values, ValuesFile};
use crate::support::{count, progress, shown};

/// One render, by helm and by the tracer.
struct Trial {
    id: String,
    is_refused: bool,
    disagreements: Vec<String>,
    helm: Duration,
    /// Without parsing the templates.
    tracer: Duration,
}

/// The lines to print, and whether all agree.
pub fn agree(settings: &Settings) -> Result<(String, bool)> {
    let tools = Tools::new(settings);
    let (plans, _) = plan(settings, &tools)?;
    progress::doing("comparing charts");
    progress::expect(plans.len());
    let trials: Vec<Vec<Trial>> = plans
        .par_iter()
        .map(|plan| trials_of(plan, &tools))
        .inspect(|_| progress::done(1))
        .collect::<Result<_>>()?;
    let mut out = String::new();
    for (plan, trials) in plans.iter().zip(&trials).filter(|(_, trials)| !trials.is_empty()) {
        let mean =
            |time: fn(&Trial) -> Duration| trials.iter().map(time).sum::<Duration>() / trials.len() as u32;
        let (name, renders) = (&plan.target.name, count(trials.len(), "render"));
        let (helm, tracer) = (mean(|one| one.helm), mean(|one| one.tracer));
        writeln!(out, "{name}: {renders}; helm takes {helm:.1?}, a trace {tracer:.1?}")?;
        for trial in trials {
            for what in &trial.disagreements {
                writeln!(out, "  DISAGREES with {}: {what}", trial.id)?;
            }
        }
    }
    let all = || trials.iter().flatten();
    let agreeing = || all().filter(|trial| trial.disagreements.is_empty());
    let charts = count(trials.iter().filter(|trials| !trials.is_empty()).count(), "chart");
    let refused = agreeing().filter(|trial| trial.is_refused).count();
    let (agreed, total) = (agreeing().count(), all().count());
    writeln!(out, "{agreed} of {total} renders of {charts} agree; helm refuses {refused} of those")?;
    Ok((out, agreed == total))
}

fn trials_of(plan: &Plan, tools: &Tools) -> Result<Vec<Trial>> {
    let head = &plan.releases.head;
    let (Some(chart), Some(planned)) = (head.content.chart(), plan.selected().last()) else {
        return Ok(Vec::new());
    };
    let mut cases = Vec::new();
    for path in plan.target.tree.glob(&chart.folder, "ci/*.y*ml")? {
        let content = plan.target.tree.read(&path)?.unwrap_or_default();
        let mut values = Values::default();
        values.push_file(Arc::new(ValuesFile::new(path.clone(), content)));
        cases.push((shown(&path), values));
    }
    cases.push(("its defaults".into(), Values::default()));
    cases
        .into_par_iter()
        .map(|(id, values)| trial(plan, id, &planned.head.with(head, values), tools))
        .collect()
}

fn trial(plan: &Plan, id: String, request: &Request, tools: &Tools) -> Result<Trial> {
    let job = tools.runs.job(request, true);
    let started = Instant::now();
    let is_refused = tools.runs.repeats(&job, 1)?.is_err();
    let helm = started.elapsed();

    // The renderer compares each render with the tracer's. Whether the chart renders is known already.
    let renderer = Renderer::new(&tools.runs, &plan.target.matrix, &plan.releases);
    let _ = renderer.once(request)?;
    let disagreements =
        renderer.disagreements().into_iter().map(|found| format!("{} {}", found.template, found.what));

    let traced = renderer.traced(request);
    let started = Instant::now();
    if let Some(traced) = traced {
        let _ = traced.varied(Default::default());
    }
    let tracer = started.elapsed();
    Ok(Trial { id, is_refused, disagreements: disagreements.collect(), helm, tracer })
}

//! `list` and `render`: a look at the cells, without judging them.

use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use serde::Serialize;

use crate::config::{Cell, Settings};
use crate::manifest::emit;
use crate::noise::{MaskedResource, redacted};
use crate::render::{Plan, PlannedCell, Renderer};
use crate::report::commands;
use crate::run::{Tools, plan, shards};
use crate::support::some_of;
use crate::targets::{Target, select};
use crate::tools::{Failure, Outcome};

#[derive(Serialize)]
pub struct Listed {
    pub id: String,
    pub chart: String,
    pub case: String,
    pub kube_version: String,
}

pub fn list(settings: &Settings) -> Result<Vec<Listed>> {
    let tools = Tools::new(settings);
    let listed = |chart: &str, cell: &Cell| Listed {
        id: cell.id.clone(),
        chart: chart.to_owned(),
        case: cell.case.name.clone(),
        kube_version: cell.version.to_string(),
    };
    // Only shards and releases depend on what the charts hold; a plain list needs neither helm nor dependencies.
    if settings.selection.shard.is_none() {
        let targets = select::targets(settings, &tools.walker)?.targets;
        if targets.iter().all(|target| !target.follows(settings)) {
            let of_target = |target: &Target| {
                let selected = target.cells.iter().filter(|cell| settings.selection.has(cell));
                selected.map(|cell| listed(&target.name, cell)).collect::<Vec<_>>()
            };
            return Ok(targets.iter().flat_map(of_target).collect());
        }
    }
    let (mut plans, _) = plan(settings, &tools)?;
    if let Some(shard) = settings.selection.shard {
        shards::deal(&mut plans, shard, settings)?;
    }
    let mut cells = selected(&plans);
    cells.sort_by_key(|(_, planned)| planned.position);
    Ok(cells.into_iter().map(|(plan, planned)| listed(&plan.target.name, &planned.cell)).collect())
}

fn selected(plans: &[Plan]) -> Vec<(&Plan, &PlannedCell)> {
    plans.iter().flat_map(|plan| plan.selected().map(move |planned| (plan, planned))).collect()
}

/// One cell's normalised manifests, or the command that renders it.
pub fn render(settings: &Settings, command_only: bool) -> Result<Outcome<String>> {
    let tools = Tools::new(settings);
    let (plans, _) = plan(settings, &tools)?;
    let cells = selected(&plans);
    let [(plan, planned)] = cells[..] else {
        let name = |(plan, planned): &(&Plan, &PlannedCell)| match plans.len() {
            1 => planned.cell.id.clone(),
            _ => format!("{} of {}", planned.cell.id, plan.target.name),
        };
        let names: Vec<String> = cells.iter().map(name).collect();
        bail!("`render` shows one cell; choose with a path and --cell among {}", some_of(&names, 8));
    };
    let mut renderer = Renderer::new(&tools.runs, &plan.target.matrix, &plan.releases);
    if command_only {
        ensure!(
            plan.target.part_of.is_none(),
            "no plain command renders a release, whose values are put together first"
        );
        let line = renderer.command_line(&planned.head);
        return Ok(Ok(plan
            .target
            .tree
            .commit
            .as_ref()
            .map_or(line.clone(), |commit| commands::in_commit(commit, &line))
            + "\n"));
    }
    let mut render = renderer.lasting(&planned.head)?;
    if renderer.should_lose_trust() {
        renderer.lose_trust();
        render = renderer.lasting(&planned.head)?;
    }
    let secrets = plan.secrets(render.as_ref().map_or(&[], std::slice::from_ref));
    let render = match render {
        Ok(render) => render,
        Err(failure) if settings.show_secrets => return Ok(Err(failure)),
        Err(failure) => return Ok(Err(failure.reworded(|message| secrets.hide_in_error(message)))),
    };
    if let Some((template, problem)) = render.repeats[0].problems().next() {
        return Ok(Err(Failure::Refusal(format!("{template}: {problem}"))));
    }
    if render.all().next().is_none() {
        bail!("{} has no resource", planned.cell.id);
    }
    let document = |resource: &Arc<MaskedResource>| {
        let mut body = resource.body.clone();
        if !settings.show_secrets {
            secrets.hide(&resource.layout(), &Default::default(), &mut body, &redacted);
        }
        format!("---\n# Source: {}\n{}", resource.template, emit::to_yaml(&body))
    };
    Ok(Ok(render.all().map(document).collect()))
}

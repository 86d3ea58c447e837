//! Looks for values under which the two sides differ although the cells agree. The tracer proposes,
//! and nothing is reported until helm has rendered it. `docs/exploration.md` has the rules.

use std::collections::HashSet;

use std::sync::Arc;

use anyhow::Result;
use indicatif::ProgressBar;
use rayon::prelude::*;
use tracing::{debug, info};

use super::budget::LEAST_INPUTS;
use super::catalog::examples::ExampleValues;
use super::changed_lines;
use super::judge::confirm::confirm;
use super::judge::witnesses::Proposed;
use super::judge::{EveryRule, Judge, dropped, starts, witnesses};
use super::reused::Reused;
use super::search::aim::{Aim, TemplateGroup};
use super::search::found::Found;
use super::search::input::Input;
use super::search::key::Key;
use super::search::observer::Observer;
use super::search::space::Space;
use super::search::{self, aim, unexercised};
use crate::checks::{Installer, Updates, Validation};
use crate::findings::{Results, What};
use crate::noise::Secrets;
use crate::proof::Lead;
use crate::render::{CellGroup, Renderer, Trust};
use crate::sources::Chart;
use crate::support::{Digest, Pair, cache, count};
use crate::targets::{Releases, Target};
use crate::template::ChangedLines;

pub struct Explorer<'a> {
    pub target: &'a Target,
    pub releases: &'a Releases,
    pub changed: &'a ChangedLines,
    pub validation: &'a Validation<'a>,
    pub progress: &'a ProgressBar,

    pub installer: Installer<'a>,
    pub secrets: &'a Secrets,
    pub every_rule: EveryRule<'a>,
}

impl Explorer<'_> {
    pub fn explore(&self, groups: &[CellGroup], renderer: &Renderer) -> Result<Results> {
        let mut results = Results::default();
        let differing = self.releases.both_charts().filter(|charts| charts.base.digest != charts.head.digest);
        let Some(charts) = differing else { return Ok(results) };
        let mut ran = changed_lines::ran(groups, &renderer.runs.traces);
        let programs = charts.map(|chart| renderer.runs.traces.program(chart));
        let defaults = charts.map(|chart| chart.defaults());
        let (aims, targets) = aim::aim(programs.map(Arc::as_ref), self.changed, defaults);
        let judge = if targets.is_empty() { None } else { self.judge(groups, renderer, charts.base, aims)? };
        if let Some(judge) = judge {
            let reused = Reused::new(self.releases, self.validation);
            let proposed = self.proposed(&judge, &targets, charts.head, &reused)?;
            ran.base.extend(&proposed.ran[0]);
            ran.head.extend(&proposed.ran[1]);
            results = self.report(&judge, &proposed, &reused)?;
        }

        let idle = changed_lines::idle(self.changed, &ran);
        results.merge(changed_lines::count(self.changed, &ran));
        let was_tried = groups.iter().any(|group| group.first().compared().is_some());
        for line in idle.filter(|_| was_tried) {
            let finding = unexercised::finding(line, programs.map(Arc::as_ref), &ran);
            results.on_lines.push((finding, line.is_removed));
        }
        Ok(results)
    }

    /// Has helm show what the prover's leads do to scheduling.
    pub fn follow(&self, leads: Vec<Lead>, groups: &[CellGroup], renderer: &Renderer) -> Result<Results> {
        debug!("the doubts of {} lead to {leads:?}", self.target.name);
        let baseline = self.releases.both_charts().map(|charts| charts.base).filter(|_| !leads.is_empty());
        let Some(baseline) = baseline else { return Ok(Results::default()) };
        let Some(judge) = self.judge(groups, renderer, baseline, Pair::default())? else {
            return Ok(Results::default());
        };
        let inputs =
            leads.into_iter().map(Input::from).filter(|input| renderer.upgrades || !input.is_upgrade);
        let proposed = witnesses::among(&judge, &Vec::from_iter(inputs), &shown_by_cells(&judge));
        self.report(&judge, &proposed, &Reused::new(self.releases, self.validation))
    }

    /// `None` if there is no cell to start from.
    fn judge<'j>(
        &'j self,
        groups: &'j [CellGroup],
        renderer: &'j Renderer,
        baseline: &Chart,
        aims: Pair<Aim>,
    ) -> Result<Option<Judge<'j>>> {
        let (cells, traced) = starts(groups, renderer);
        let Some((first, (tree, _))) = traced.first().zip(self.target.before.side()) else { return Ok(None) };
        let render = renderer.once(&first.head.request)?.unwrap_or_default();
        Ok(Some(Judge {
            space: Space::new(traced, aims, ExampleValues::of(baseline, tree)?, renderer.upgrades),
            cells,
            crds: render.resources().filter(|one| one.is("CustomResourceDefinition")).cloned().collect(),
            renderer,
            validation: self.validation,
            installer: self.installer,
            updates: Updates::new(self.secrets),
            effects_of_cells: Default::default(),
            every_rule: self.every_rule,
        }))
    }

    /// Has helm render the proposal, and names what was left unconfirmed.
    fn report(&self, judge: &Judge, proposed: &Proposed, reused: &Reused) -> Result<Results> {
        for limit in &proposed.limits_reached {
            info!("the search of {} reached its limit of {limit}", self.target.name);
        }
        let renderer = judge.renderer;
        let confirmed = proposed.inputs.par_iter().map(|(input, keys)| confirm(judge, input, keys));
        let mut results = Results::default();
        for one in confirmed.collect::<Result<Vec<_>>>()? {
            results.merge(one);
        }
        if renderer.trust != Trust::Lost {
            results.on_lines.extend(proposed.dropped.iter().map(|finding| (finding.clone(), true)));
            results
                .gap_about("further values that the head may no longer read", proposed.more_dropped.clone());
        }
        if let Some(input) = &proposed.breaks_reuse
            && let Some(finding) = reused.finding(&judge.requests(input).head, renderer)?
        {
            results.explored.push(judge.explored(input, What::Finding(finding.into(), None)));
        }
        results.gap_about(
            "further differences under explored values, which fail no run and were not put to helm",
            proposed.left_out.iter().map(|key| key.template.clone()),
        );
        results.gap_about(
            "further upgrade hazards under explored values, which were not put to helm",
            proposed.unconfirmed_hazards.iter().map(|key| key.template.clone()),
        );
        results.gap_about(
            "differences that showed only under values which the rest of the chart refuses",
            proposed.refused.iter().map(|key| key.template.clone()),
        );
        Ok(results)
    }

    fn proposed(
        &self,
        judge: &Judge,
        targets: &[TemplateGroup],
        head: &Chart,
        reused: &Reused,
    ) -> Result<Proposed> {
        let runs = judge.renderer.runs;
        let key = self.cache_key(judge)?;
        if let Some(known) = runs.cache.get_json("what exploration proposes", key) {
            return Ok(known);
        }
        let found = self.search_each(judge, targets);
        let has_candidates = found.iter().any(|(_, found)| !found.candidates.is_empty());
        let known = if has_candidates { shown_by_cells(judge) } else { HashSet::new() };
        let searches = Vec::from_iter(found.iter().map(|(_, found)| found));
        let (mut proposed, dropped) = rayon::join(
            || witnesses::propose(judge, &found, &known, &self.target.matrix.fail_on),
            || dropped::find(judge, head, self.changed, &searches),
        );
        (proposed.dropped, proposed.more_dropped) = dropped;
        proposed.breaks_reuse = witnesses::breaking_reuse(judge, &found, reused);
        let (templates, inputs) = (count(targets.len(), "template"), count(proposed.inputs.len(), "input"));
        info!("explored {templates}, and has helm render {inputs}");
        proposed.limits_reached = judge.budget.reached();
        runs.cache.put(key, &serde_json::to_vec(&proposed)?);
        Ok(proposed)
    }

    fn cache_key(&self, judge: &Judge) -> Result<Digest> {
        let matrix = &self.target.matrix;
        let traces = judge.starts.iter().flat_map(|start| [&start.traced.base, &start.traced.head]);
        let settings = format!("explore {} {} {:?}", cache::build(), matrix.digest(), matrix.fail_on);
        Ok(Digest::of(traces.map(|traced| traced.request.digest()).chain([
            Digest::of([settings]),
            judge.renderer.runs.helm.installed()?.digest,
            judge.examples.digest(),
            self.validation.digest(),
        ])))
    }

    /// Divides the budget among the targets, and searches each.
    fn search_each<'t>(
        &self,
        judge: &Judge,
        targets: &'t [TemplateGroup],
    ) -> Vec<(&'t TemplateGroup, Found)> {
        // Pods are what the gate is about, and an edit can do more than a new default.
        let weight =
            |target: &TemplateGroup| if target.has_pod { 4 } else { 1 } * if target.is_edited { 4 } else { 1 };
        let total: usize = targets.iter().map(weight).sum();
        self.progress.inc_length(targets.len() as u64);
        let search = |target: &'t TemplateGroup| {
            let limits = &judge.budget;
            let most = limits.inputs_of_a_template.most * weight(target) / 16;
            let budget = (limits.inputs.most * weight(target) / total).min(most).max(LEAST_INPUTS);
            let found = search::search(judge, judge, target, budget);
            let keys = found.candidates.keys();
            debug!("explored {:?} with up to {budget} inputs: {keys:?}", target.templates);
            self.progress.inc(1);
            (target, found)
        };
        targets.par_iter().with_max_len(1).map(search).collect()
    }
}

/// The keys of what the cells show without any further values.
fn shown_by_cells(judge: &Judge) -> HashSet<Key> {
    let of_cell = |start: usize| {
        let mut keys = judge.keys(&Input { start, ..Input::default() }, None);
        if judge.renderer.wants_upgrade(&judge.starts[start].traced.head.request) {
            keys.extend(judge.keys(&Input { start, is_upgrade: true, ..Input::default() }, None));
        }
        keys
    };
    (0..judge.starts.len()).into_par_iter().flat_map_iter(of_cell).collect()
}

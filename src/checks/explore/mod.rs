//! Looks for values under which the two sides differ although the cells agree. The tracer proposes,
//! and nothing is reported until helm has rendered it. `docs/exploration.md` has the rules.

mod aim;
mod bench;
mod clusters;
mod confirm;
mod contents;
mod crowd;
mod dropped;
mod effect;
mod facts;
mod found;
mod goals;
mod input;
mod judge;
mod new_values;
mod offers;
mod samples;
mod search;
mod shown;
mod shrink;
mod unexercised;
mod upgrades;
mod validity;
mod variations;
mod wires;
mod witnesses;

use std::collections::{BTreeSet, HashSet};
use std::ops::RangeInclusive;
use std::sync::Arc;

use anyhow::Result;
use indicatif::ProgressBar;
use rayon::prelude::*;
use tracing::{debug, info};

use crate::checks::changed_lines;
use crate::checks::hazards::Installer;
use crate::checks::immutable::Updates;
use crate::checks::results::{Results, What};
use crate::checks::reuse_values::Reused;
use crate::checks::validation::Validation;
use crate::noise::Secrets;
use crate::render::{CellGroup, Renderer, Trust, Turn};
use crate::sources::{Chart, Releases, Target};
use crate::support::{Digest, cache, count};
use crate::template::ChangedLines;
use bench::{Bench, EveryRule, known_values, starts};
use confirm::confirm;
use found::Found;
use input::Input;
use offers::Offers;
use shown::{NEW_IDLE, template_in};
use witnesses::Proposed;

/// How many inputs are traced for one chart, and at most and at least for one of its templates.
/// Counting these and not seconds makes the answer the same on every machine.
const BUDGET: usize = 5000;
const BUDGET_OF_A_TEMPLATE: RangeInclusive<usize> = 24..=900;

pub struct Explorer<'a> {
    pub target: &'a Target,
    pub releases: &'a Releases,
    pub changed: &'a ChangedLines,
    pub validation: &'a Validation<'a>,
    pub progress: &'a ProgressBar,
    pub turn: Turn,
    pub installer: Installer<'a>,
    pub secrets: &'a Secrets,
    pub every_rule: EveryRule<'a>,
    /// Whether a lost wire is accepted in format 1, which also accepts the change that a witness shows of it.
    pub accepts_wires: bool,
}

impl Explorer<'_> {
    pub fn explore(&self, groups: &[CellGroup], renderer: &Renderer) -> Result<Results> {
        let mut results = Results::default();
        let Some(charts) = self
            .releases
            .both_charts()
            .filter(|charts| charts.base.digest != charts.head.digest && self.turn.own.is_some())
        else {
            return Ok(results);
        };
        let mut ran = changed_lines::ran(groups, &renderer.runs.traces);
        let programs = charts.map(|chart| renderer.runs.traces.program(chart));
        let defaults = charts.map(|chart| chart.defaults());
        let (aims, targets) = aim::aim(programs.map(Arc::as_ref), self.changed, defaults);
        let starts = if targets.is_empty() { Vec::new() } else { starts(groups, renderer, defaults)? };
        if let (Some(first), Some((tree, _))) = (starts.first(), self.target.before.side()) {
            let offers = Offers::of(charts.base, tree)?;
            let known = known_values(charts.base, first, &offers);
            let bench = Bench {
                renderer,
                validation: self.validation,
                installer: self.installer,
                updates: Updates::new(self.secrets),
                starts,
                aims,
                offers,
                known,
                effects_of_cells: Default::default(),
                every_rule: self.every_rule,
            };
            let reused = Reused::new(self.releases, self.validation);
            let proposed = self.proposed(&bench, &targets, charts.head, &reused)?;
            ran.base.extend(&proposed.ran[0]);
            ran.head.extend(&proposed.ran[1]);
            results = self.report(&bench, &proposed, &reused)?;
        }
        if !self.turn.leads() {
            return Ok(results);
        }
        let idle = changed_lines::idle(self.changed, &ran);
        results.merge(changed_lines::count(self.changed, &ran));
        let was_tried = groups.iter().any(|group| group.first().compared().is_some());
        results.on_lines.extend(
            idle.filter(|_| was_tried)
                .map(|line| (unexercised::finding(line, programs.map(Arc::as_ref), &ran), line.is_removed)),
        );
        Ok(results)
    }

    /// Has helm render this shard's part of the proposal, and names what was left unconfirmed.
    fn report(&self, bench: &Bench, proposed: &Proposed, reused: &Reused) -> Result<Results> {
        let renderer = bench.renderer;
        let numbered = proposed.inputs.par_iter().enumerate();
        let own = numbered.filter(|(number, (_, keys))| self.falls_to_us(*number, keys));
        let confirmed: Vec<Results> =
            own.map(|(_, (input, keys))| confirm(bench, input, keys)).collect::<Result<_>>()?;
        let mut results = Results::default();
        for one in confirmed {
            results.merge(one);
        }
        if self.turn.leads() && renderer.trust != Trust::Lost {
            results.on_lines.extend(proposed.dropped.iter().map(|finding| (finding.clone(), true)));
            results
                .gap_about("further values that the head may no longer read", proposed.more_dropped.clone());
        }
        if let Some(input) = proposed.breaks_reuse.as_ref().filter(|_| self.turn.leads()) {
            let finding = reused.finding(&bench.requests(input).head, renderer)?;
            results
                .explored
                .extend(finding.map(|finding| bench.explored(input, What::Finding(finding.into(), None))));
        }
        results.gap_about(
            "further differences under explored values, which fail no run and were not put to helm",
            proposed.left_out.iter().map(|key| template_in(key)),
        );
        results.gap_about(
            "further upgrade hazards under explored values, which were not put to helm",
            proposed.unconfirmed_hazards.iter().map(|key| template_in(key)),
        );
        results.gap_about(
            "differences that showed only under values which the rest of the chart refuses",
            proposed.refused.iter().map(|key| template_in(key)),
        );
        Ok(results)
    }

    /// Every shard finds the same inputs, and helm's renders of them are dealt out. What must be held
    /// against the wiring's findings goes to the shard that has those.
    fn falls_to_us(&self, number: usize, keys: &BTreeSet<String>) -> bool {
        let is_wiring =
            |key: &String| ["lost-wiring", "new-wiring", NEW_IDLE].iter().any(|start| key.starts_with(start));
        if self.accepts_wires || keys.iter().any(is_wiring) {
            self.turn.leads()
        } else {
            self.turn.has(number)
        }
    }

    fn proposed(
        &self,
        bench: &Bench,
        targets: &[aim::Target],
        head: &Chart,
        reused: &Reused,
    ) -> Result<Proposed> {
        let runs = bench.renderer.runs;
        let key = self.cache_key(bench)?;
        let entry = runs.cache.get("what exploration proposes", key);
        if let Some(known) = entry.and_then(|entry| serde_json::from_slice(&entry).ok()) {
            return Ok(known);
        }
        let found = self.search_each(bench, targets);
        let has_candidates = found.iter().any(|(_, found)| !found.candidates.is_empty());
        let known = if has_candidates { shown_by_cells(bench) } else { HashSet::new() };
        let searches = Vec::from_iter(found.iter().map(|(_, found)| found));
        let (mut proposed, dropped) = rayon::join(
            || witnesses::propose(bench, &found, &known, &self.target.matrix.fail_on),
            || dropped::find(bench, head, self.changed, &searches),
        );
        (proposed.dropped, proposed.more_dropped) = dropped;
        proposed.breaks_reuse = witnesses::breaking_reuse(bench, &found, reused);
        info!(
            "explored {}, and has helm render {}",
            count(targets.len(), "template"),
            count(proposed.inputs.len(), "input")
        );
        runs.cache.put(key, &serde_json::to_vec(&proposed)?);
        Ok(proposed)
    }

    fn cache_key(&self, bench: &Bench) -> Result<Digest> {
        let matrix = &self.target.matrix;
        let traces = bench.starts.iter().flat_map(|start| [&start.traced.base, &start.traced.head]);
        let settings = format!("explore {} {} {:?}", cache::build(), matrix.digest(), matrix.fail_on);
        Ok(Digest::of(traces.map(|traced| traced.request.digest()).chain([
            Digest::of([settings]),
            bench.renderer.runs.helm.installed()?.digest,
            bench.offers.digest(),
            self.validation.digest(),
        ])))
    }

    /// Divides the budget among the targets, and searches each.
    fn search_each<'t>(&self, bench: &Bench, targets: &'t [aim::Target]) -> Vec<(&'t aim::Target, Found)> {
        // Pods are what the gate is about, and an edit can do more than a new default.
        let weight =
            |target: &aim::Target| if target.has_pod { 4 } else { 1 } * if target.is_edited { 4 } else { 1 };
        let total: usize = targets.iter().map(weight).sum();
        self.progress.inc_length(targets.len() as u64);
        let search = |target: &'t aim::Target| {
            let most = BUDGET_OF_A_TEMPLATE.end() * weight(target) / 16;
            let budget = (BUDGET * weight(target) / total).min(most).max(*BUDGET_OF_A_TEMPLATE.start());
            let found = search::search(bench, target, budget);
            debug!(
                "explored {:?} with up to {budget} inputs: {:?}",
                target.templates,
                found.candidates.keys()
            );
            self.progress.inc(1);
            (target, found)
        };
        targets.par_iter().with_max_len(1).map(search).collect()
    }
}

/// The keys of what the cells show without any further values.
fn shown_by_cells(bench: &Bench) -> HashSet<String> {
    let of_cell = |start: usize| {
        let mut keys = bench.keys(&Input { start, ..Input::default() }, None);
        if bench.renderer.wants_upgrade(&bench.starts[start].traced.head.request) {
            keys.extend(bench.keys(&Input { start, is_upgrade: true, ..Input::default() }, None));
        }
        keys
    };
    (0..bench.starts.len()).into_par_iter().flat_map_iter(of_cell).collect()
}

//! Looks for values under which the two sides differ although the cells agree. The prover aims, the tracer proposes,
//! and nothing fails a run until helm has rendered it. `docs/exploration.md` has the rules.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;
use tracing::{debug, info};

use super::budget::LEAST_INPUTS;
use super::catalog::examples::ExampleValues;
use super::ignored::may_drop_values;
use super::judge::confirm::confirm;
use super::judge::witnesses::Proposed;
use super::judge::{EveryRule, Judge, dropped, outranked, refused, starts, witnesses};
use super::proving::Proving;
use super::reused::Reused;
use super::search::aim::Aim;
use super::search::aims::aims;
use super::search::edited::Edited;
use super::search::found::Found;
use super::search::key::Key;
use super::search::observer::Observer;
use super::search::space::Space;
use super::search::{self, unexercised};
use super::{cached, changed_lines};
use crate::checks::{Installer, Updates, Validation};
use crate::diff::edits;
use crate::findings::{Results, What};
use crate::noise::Secrets;
use crate::proof::Keys;
use crate::render::Trust;
use crate::sources::Chart;
use crate::support::{Digest, Pair, count, progress, some_of};

pub struct Explorer<'a> {
    pub proving: &'a Proving<'a>,
    pub validation: &'a Validation<'a>,
    pub installer: Installer<'a>,
    pub secrets: &'a Secrets,
    pub every_rule: EveryRule<'a>,
    /// Whether to follow only the scheduling values, for wires that are lost or new.
    pub only_wires: bool,
}

impl Explorer<'_> {
    pub fn explore(&self) -> Result<Results> {
        let Proving { releases, changed, groups, renderer, .. } = *self.proving;
        let differs = |charts: &Pair<&Chart>| {
            charts.base.digest != charts.head.digest || self.proving.has_other_post_renderer()
        };
        let Some(charts) = releases.both_charts().filter(differs) else { return Ok(Results::default()) };
        let (mut results, mut ran) = (Results::default(), changed_lines::ran(groups, &renderer.runs.traces));
        if let Some(judge) = self.judge(charts)? {
            let reused = Reused::new(releases, self.validation);
            let proposed =
                judge.cached("what exploration proposes", (), || self.proposed(&judge, charts, &reused));
            ran.base.extend(&proposed.ran[0]);
            ran.head.extend(&proposed.ran[1]);
            results = self.report(&judge, &proposed, charts.head, &reused)?;
        }
        if self.only_wires {
            return Ok(results);
        }
        results.merge(changed_lines::count(changed, &ran));
        let programs = charts.map(|chart| renderer.runs.traces.program(chart));
        let was_tried = groups.iter().any(|group| group.first().compared().is_some());
        let idle = changed_lines::idle(changed, &ran).filter(|_| was_tried);
        results.on_lines.extend(unexercised::findings(idle, programs.map(Arc::as_ref), &ran));
        Ok(results)
    }

    /// `None` if there is no cell to start from.
    fn judge(&self, charts: Pair<&Chart>) -> Result<Option<Judge<'_>>> {
        let Proving { changed, groups, renderer, .. } = *self.proving;
        let (cells, traced) = starts(groups, renderer);
        let Some(first) = traced.first() else { return Ok(None) };
        let render = renderer.once(&first.head.request)?.unwrap_or_default();
        let edited = Edited::both(first.map(|side| &*side.program), changed);
        let mut space = Space::new(traced, edited, self.proving.examples());
        space.upgrades = renderer.upgrades;
        space.surveys = Arc::clone(&renderer.runs.traces.surveys);
        if !charts.base.has_schemas_of(charts.head)
            || charts.base.parts[0].text("values.yaml") != charts.head.parts[0].text("values.yaml")
        {
            space.documented = ExampleValues::documented(charts.head);
        }
        space.only_wires = self.only_wires;
        space.is_blind = renderer.trust == Trust::Lost || self.proving.has_other_post_renderer();
        Ok(Some(Judge {
            digest: self.cache_key(&space)?,
            space,
            cells,
            crds: render.resources().filter(|one| one.is("CustomResourceDefinition")).cloned().collect(),
            renderer,
            validation: self.validation,
            installer: self.installer,
            updates: Updates::new(self.secrets),
            effects_of_cells: Default::default(),
            hazards_of_cells: Default::default(),
            every_rule: self.every_rule,
        }))
    }

    /// Has helm render the proposal, and names what was left unconfirmed.
    fn report(&self, judge: &Judge, proposed: &Proposed, chart: &Chart, reused: &Reused) -> Result<Results> {
        for limit in &proposed.limits_reached {
            info!("the search of {} reached its limit of {limit}", self.proving.target.name);
        }
        let renderer = judge.renderer;
        let confirmed = proposed.inputs.par_iter().map(|(input, keys)| confirm(judge, input, keys));
        let mut results = Results::default();
        for one in confirmed.collect::<Result<Vec<_>>>()? {
            results.merge(one);
        }
        results.add(proposed.notices.clone(), &[]);
        if renderer.trust != Trust::Lost {
            let may_drop = may_drop_values(self.proving.target, self.proving.releases);
            let dropped = dropped::confirm(judge, &proposed.dropped, chart, may_drop)?;
            results.on_lines.extend(dropped.into_iter().map(|finding| (finding, true)));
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

    fn proposed(&self, judge: &Judge, charts: Pair<&Chart>, reused: &Reused) -> Proposed {
        let aims = self.aims(judge, charts);
        let found = self.search_each(judge, &aims);
        let has_candidates = found.iter().any(|(_, found)| !found.candidates.is_empty());
        let known = if has_candidates { shown_by_cells(judge) } else { HashSet::new() };
        let searches = Vec::from_iter(found.iter().map(|(_, found)| found));
        let (mut proposed, dropped) = rayon::join(
            || witnesses::propose(judge, &found, &known, &self.proving.target.matrix.fail_on),
            || (!self.only_wires).then(|| dropped::find(judge, charts.head, self.proving.changed, &searches)),
        );
        (proposed.dropped, proposed.more_dropped) = dropped.unwrap_or_default();
        if !self.only_wires {
            proposed.notices.extend(outranked::find(judge));
        }
        if !charts.base.has_schemas_of(charts.head) {
            refused::propose(judge, charts).into_iter().for_each(|(input, key)| proposed.add(input, &key));
        }
        proposed.breaks_reuse = witnesses::breaking_reuse(judge, &found, reused);
        let (templates, inputs) = (count(aims.len(), "template"), count(proposed.inputs.len(), "input"));
        info!("explored {templates}, and has helm render {inputs}");
        proposed.limits_reached = judge.budget.reached();
        proposed
    }

    fn aims(&self, judge: &Judge, charts: Pair<&Chart>) -> Vec<Aim> {
        let differing = self.proving.differing(charts, &|knob, uses| judge.contents(knob, uses));
        let defaults = edits(charts.base.defaults(), charts.head.defaults(), &|_, _| true);
        let defaults = BTreeSet::from_iter(defaults.iter().map(|edit| Keys::from(&edit.path)));
        aims(judge, differing, &defaults)
    }

    fn cache_key(&self, space: &Space) -> Result<Digest> {
        let traces = space.starts.iter().flat_map(|start| [&start.traced.base, &start.traced.head]);
        let others = [self.proving.target.matrix.digest(), space.examples.digest(), self.validation.digest()];
        let inputs = traces.map(|traced| traced.request.digest()).chain(others);
        cached::key(self.proving.renderer, ("explore", self.only_wires, space.is_blind), inputs)
    }

    /// Divides the budget among the aims, and searches each.
    fn search_each<'t>(&self, judge: &Judge, aims: &'t [Aim]) -> Vec<(&'t Aim, Found)> {
        // Pods are what the gate is about, and an edit that alters the text can do more than a new default.
        let weight = |aim: &Aim| {
            let is_altered =
                aim.terms.has_doubts || aim.is_edited && (aim.terms.has_places || !aim.is_exact());
            (if aim.has_pod { 4 } else { 1 }) * if is_altered { 4 } else { 1 }
        };
        let total: usize = aims.iter().map(weight).sum();
        progress::expect(aims.len());
        let search = |aim: &'t Aim| {
            let limits = &judge.budget;
            let most = limits.inputs_of_a_template.most * weight(aim) / 16;
            let budget = (limits.inputs.most * weight(aim) / total).min(most).max(LEAST_INPUTS);
            debug!("{:?} differs so: {:?}", aim.templates, aim.terms);
            progress::doing(format!(
                "looking for values that alter {} of {}",
                some_of(&Vec::from_iter(&aim.templates), 1),
                self.proving.target.name
            ));
            let found = search::search(judge, judge, aim, budget);
            debug!("{:?} shows {:?}", aim.templates, found.candidates.keys());
            progress::done(1);
            (aim, found)
        };
        aims.par_iter().with_max_len(1).map(search).collect()
    }
}

/// The keys of what the cells show without any further values.
fn shown_by_cells(judge: &Judge) -> HashSet<Key> {
    let of_cell = |start| judge.cell_inputs(start).flat_map(|input| judge.keys(&input, None));
    (0..judge.starts.len()).into_par_iter().flat_map_iter(of_cell).collect()
}

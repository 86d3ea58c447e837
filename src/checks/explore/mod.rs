//! Looks for values under which the two sides differ although the cells agree. The tracer proposes,
//! and nothing is reported until helm has rendered it. `docs/exploration.md` has the rules.

mod aim;
mod bench;
mod contents;
mod dropped;
mod goals;
mod input;
mod judge;
mod new_values;
mod offers;
mod samples;
mod search;
mod shrink;
mod unexercised;
mod upgrades;
mod variations;
mod witnesses;

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use anyhow::Result;
use indicatif::ProgressBar;
use rayon::prelude::*;
use tracing::{debug, info};

use crate::checks::changed_lines;
use crate::checks::hazards::Installer;
use crate::checks::immutable::Updates;
use crate::checks::render_failures::failure_finding;
use crate::checks::results::{Results, What};
use crate::checks::reuse_values::Reused;
use crate::checks::validation::Validation;
use crate::checks::wiring::cases::newest_cells;
use crate::checks::wiring::comments::commented_keys;
use crate::manifest::FieldPath;
use crate::model::Severity;
use crate::noise::Secrets;
use crate::render::{CellGroup, Renderer, Trust, Turn};
use crate::sources::{Chart, Releases, Target};
use crate::support::{Digest, Pair, count};
use crate::template::{ChangedLines, Inputs};
use crate::tools::Failure;
use bench::{Bench, Start};
use input::Input;
use judge::{Shown, refusal};
use offers::Offers;
use witnesses::Proposed;

/// How many inputs are traced for one chart, and at most and at least for one of its templates.
/// Counting these and not seconds makes the answer the same on every machine.
const BUDGET: usize = 5000;
const BUDGET_OF_A_TEMPLATE: std::ops::RangeInclusive<usize> = 24..=900;

pub struct Explorer<'a> {
    pub target: &'a Target,
    pub releases: &'a Releases,
    pub changed: &'a ChangedLines,
    pub validation: &'a Validation<'a>,
    pub progress: &'a ProgressBar,
    pub turn: Turn,
    pub installer: Installer<'a>,
    pub secrets: &'a Secrets,
    /// Whether a lost wire is accepted, which also accepts the change that a witness shows of it.
    pub accepts_wires: bool,
}

impl Explorer<'_> {
    pub fn explore(&self, groups: &[CellGroup], renderer: &Renderer) -> Result<Results> {
        let (mut results, mut ran) = (Results::default(), changed_lines::ran(groups, &renderer.runs.traces));
        let Some(charts) = self
            .releases
            .both_charts()
            .filter(|charts| charts.base.digest != charts.head.digest && self.turn.own.is_some())
        else {
            return Ok(results);
        };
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
            };
            let reused = Reused::new(self.releases, self.validation);
            let proposed = self.proposed(&bench, &targets, charts.head, &reused)?;
            ran.base.extend(&proposed.ran[0]);
            ran.head.extend(&proposed.ran[1]);
            let own = proposed
                .inputs
                .par_iter()
                .enumerate()
                .filter(|(number, (_, keys))| self.falls_to_us(*number, keys));
            let confirmed = own.map(|(_, (input, keys))| confirm(&bench, input, keys));
            confirmed.collect::<Result<Vec<_>>>()?.into_iter().for_each(|one| results.merge(one));
            if self.turn.leads() && renderer.trust != Trust::Lost {
                results.on_lines.extend(proposed.dropped.iter().map(|finding| (finding.clone(), true)));
                results.gap_about(
                    "further values that the head may no longer read",
                    proposed.more_dropped.clone(),
                );
            }
            if let Some(input) = proposed.breaks_reuse.as_ref().filter(|_| self.turn.leads()) {
                let finding = reused.finding(&bench.requests(input).head, renderer)?;
                results.explored.extend(
                    finding.map(|finding| bench.explored(input, What::Finding(finding.into(), None))),
                );
            }
            results.gap_about(
                "further differences under explored values, which fail no run and were not put to helm",
                proposed.left_out.iter().map(|key| subject(key)),
            );
            results.gap_about(
                "further upgrade hazards under explored values, which were not put to helm",
                proposed.unconfirmed_hazards.iter().map(|key| subject(key)),
            );
            results.gap_about(
                "differences that showed only under values which the rest of the chart refuses",
                proposed.refused.iter().map(|key| subject(key)),
            );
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

    /// Every shard finds the same inputs, and helm's renders of them are dealt out. What must be held
    /// against the wiring's findings goes to the shard that has those.
    fn falls_to_us(&self, number: usize, keys: &BTreeSet<String>) -> bool {
        let is_wiring = |key: &String| {
            ["lost-wiring", "new-wiring", "new idle"].iter().any(|start| key.starts_with(start))
        };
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
        let (runs, matrix) = (bench.renderer.runs, &self.target.matrix);
        let requests = bench
            .starts
            .iter()
            .flat_map(|start| [&start.traced.base, &start.traced.head])
            .map(|traced| traced.request.digest());
        let settings = Digest::of([format!(
            "explore {} {} {:?}",
            crate::support::cache::build(),
            matrix.digest(),
            matrix.fail_on
        )]);
        let key = Digest::of(requests.chain([
            settings,
            runs.helm.installed()?.digest,
            bench.offers.digest(),
            self.validation.digest(),
        ]));
        if let Some(known) = runs
            .cache
            .get("what exploration proposes", key)
            .and_then(|entry| serde_json::from_slice(&entry).ok())
        {
            return Ok(known);
        }
        // Pods are what the gate is about, and an edit can do more than a new default.
        let weight =
            |target: &aim::Target| if target.has_pod { 4 } else { 1 } * if target.is_edited { 4 } else { 1 };
        let total: usize = targets.iter().map(weight).sum();
        self.progress.inc_length(targets.len() as u64);
        let search = |target| {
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
        let found: Vec<_> = targets.par_iter().with_max_len(1).map(search).collect();
        let of_cell = |start: usize| {
            let phases = [false, true].into_iter().filter(|is_upgrade| {
                !is_upgrade || bench.renderer.wants_upgrade(&bench.starts[start].traced.head.request)
            });
            phases
                .flat_map(|is_upgrade| bench.keys(&Input { start, is_upgrade, ..Input::default() }, None))
                .collect::<Vec<_>>()
        };
        let has_candidates = found.iter().any(|(_, found)| !found.candidates.is_empty());
        let known: HashSet<String> = (0..bench.starts.len())
            .into_par_iter()
            .filter(|_| has_candidates)
            .flat_map_iter(of_cell)
            .collect();
        let (mut proposed, dropped) = rayon::join(
            || witnesses::propose(bench, &found, &known, &matrix.fail_on),
            || {
                dropped::find(
                    bench,
                    head,
                    self.changed,
                    &Vec::from_iter(found.iter().map(|(_, found)| found)),
                )
            },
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
}

/// The newest cell of each case that is compared, unless the head fails in it, which is an error already.
fn starts<'a>(
    groups: &'a [CellGroup],
    renderer: &Renderer,
    defaults: Pair<&serde_json::Value>,
) -> Result<Vec<Start<'a>>> {
    let (mut starts, mut seen, mut crds) = (Vec::new(), HashSet::new(), None);
    for planned in newest_cells(groups) {
        let Some(pair) =
            planned.compared().filter(|pair| seen.insert(pair.map(|request| request.input.digest)))
        else {
            continue;
        };
        let (Some(base), Some(head)) = (renderer.traced(&pair.base), renderer.traced(&pair.head)) else {
            continue;
        };
        if head.trace.stop.is_some() && base.trace.stop.is_none() || head.is_beyond() || base.is_beyond() {
            continue;
        }
        if crds.is_none() {
            let render = renderer.once(&pair.head)?.unwrap_or_default();
            crds = Some(Vec::from_iter(
                render.resources().filter(|one| one.is("CustomResourceDefinition")).cloned(),
            ));
        }
        let values = Pair {
            base: pair.base.input.values.over(defaults.base),
            head: pair.head.input.values.over(defaults.head),
        };
        starts.push(Start {
            planned,
            traced: Pair { base, head },
            values,
            crds: crds.clone().unwrap_or_default(),
        });
    }
    Ok(starts)
}

fn known_values(chart: &Chart, first: &Start, offers: &Offers) -> HashSet<FieldPath> {
    let baseline = &first.traced.base;
    let trace = baseline.with_inputs(|inputs| baseline.program.trace(&Inputs { detailed: true, ..*inputs }));
    let read = trace.logs().flat_map(|log| &log.reads).map(|read| FieldPath::clone(&read.path));
    let commented = chart.parts.iter().flat_map(|part| {
        let keys = commented_keys(&part.text("values.yaml").unwrap_or_default())
            .into_iter()
            .filter(|(_, is_direct)| *is_direct);
        keys.map(|(path, _)| FieldPath::of(part.scope.iter().chain(&path))).collect::<Vec<_>>()
    });
    read.chain(commented).chain(offers.described.iter().cloned()).collect()
}

/// A key without its first word, for the report.
fn subject(key: &str) -> String {
    key.trim_start_matches("new ").split(' ').nth(1).unwrap_or(key).to_owned()
}

/// Has helm render an input, and keeps what that shows of `keys`. A sample has none: it tests the tracer.
fn confirm(bench: &Bench, input: &Input, keys: &BTreeSet<String>) -> Result<Results> {
    let (mut results, requests, renderer) = (Results::default(), bench.requests(input), bench.renderer);
    let mut shown: Vec<Shown> = match renderer.compare(&requests)? {
        Ok(compared) => {
            let renders = Pair { base: &compared.base, head: &compared.head };
            let idle =
                || bench.idle_in(input, |other| renderer.render(&bench.requests(other).head).ok()?.ok());
            let idle = if keys.iter().any(|key| key.starts_with("new idle")) { idle() } else { Vec::new() };
            let unread = compared.head.repeats[0]
                .problems()
                .map(|(template, problem)| refusal(input, template, problem));
            bench.judge(input, renders, &compared.differences).into_iter().chain(idle).chain(unread).collect()
        }
        Err(Pair { base, head }) if base.iter().chain(&head).any(Failure::is_fault) => {
            return Ok(Vec::from_iter(
                base.iter()
                    .chain(&head)
                    .filter(|one| one.is_fault())
                    .map(|fault| failure_finding(Severity::Error, "", fault)),
            )
            .into());
        }
        Err(Pair { base, head: Some(failure) }) if base.is_none() || input.is_new() => {
            let template = failure_finding(Severity::Error, "", &failure).template;
            let key = keys.iter().find(|key| key.trim_start_matches("new ").starts_with("render "));
            let own = refusal(input, &template, failure.message());
            vec![Shown { key: key.cloned().unwrap_or(own.key), ..own }]
        }
        Err(_) => Vec::new(),
    };
    if keys.iter().any(|key| key.starts_with(upgrades::HAZARD)) {
        shown.extend(upgrades::by_helm(bench, input)?);
    }
    let missed = keys.iter().filter(|key| !shown.iter().any(|shown| shown.key == **key));
    results.gap_about(
        "differences that the tracer saw under explored values, and that helm did not confirm",
        missed.map(|key| subject(key)),
    );
    // Where the tracer is wrong, a sample may show what it missed.
    let is_missed = |shown: &Shown| {
        keys.is_empty()
            && !shown.key.starts_with(judge::LOSS)
            && renderer.trust == Trust::Lost
            && !bench.keys(&Input { start: input.start, ..Input::default() }, None).contains(&shown.key)
    };
    let kept = shown.into_iter().filter(|shown| keys.contains(&shown.key) || is_missed(shown));
    results.explored = kept.map(|shown| bench.explored(input, shown.what)).collect();
    Ok(results)
}

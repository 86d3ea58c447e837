//! `soundness`, for those who work on the prover. It edits each chart by machine, and tries inputs on both sides:
//!
//! 1. a term gives the tracer's text;
//! 2. where the slices are the same, `diff` finds no scheduling change;
//! 3. what is proved has no witness within its assumptions.
//!
//! It also times a proof against a render by helm.

mod edits;

use std::fmt::Write;
use std::sync::Arc;
use std::time::Instant;

use anyhow::Result;
use fastrand::Rng;
use rayon::prelude::*;
use serde_json::Value;

use crate::config::Settings;
use crate::manifest::{BUILT_IN, FieldPath, Reader};
use crate::model::{Assumption, Class};
use crate::proof::{Answer, Question, Side, prove};
use crate::render::{Plan, Renderer, Traced, Varied, traced_manifests};
use crate::run::{Tools, plan};
use crate::support::{Pair, hash, progress};
use crate::template::{Inputs, Program, Trace};

const INPUTS_OF_AN_EDIT: usize = 8;

#[derive(Default)]
struct Tally {
    edits: usize,
    proved: usize,
    /// Edits for which an input shows a scheduling change.
    moving: usize,
    /// Files whose term gave the tracer's text, and inputs on which the slices were the same.
    same_texts: usize,
    same_slices: usize,
    /// The time of a proof, in renders by helm.
    costs: Vec<f64>,
    faults: Vec<String>,
}

/// The lines to print, and whether all is sound.
pub fn soundness(settings: &Settings, edits: usize, seed: u64) -> Result<(String, bool)> {
    let tools = Tools::new(settings);
    let (plans, _) = plan(settings, &tools)?;
    progress::doing("editing charts");
    progress::expect(plans.len());
    let tallies = plans
        .par_iter()
        .with_max_len(1)
        .map(|plan| try_chart(plan, &tools, edits, seed))
        .inspect(|_| progress::done(1))
        .collect::<Result<Vec<_>>>()?;
    let sum = |count: fn(&Tally) -> usize| tallies.iter().map(count).sum::<usize>();
    let mut out = String::from_iter(
        tallies.iter().flat_map(|tally| &tally.faults).map(|fault| format!("UNSOUND: {fault}\n")),
    );
    let mut costs = Vec::from_iter(tallies.iter().flat_map(|tally| tally.costs.iter().copied()));
    costs.sort_by(f64::total_cmp);
    let (charts, edits, proved, moving) = (
        sum(|one| usize::from(one.edits > 0)),
        sum(|one| one.edits),
        sum(|one| one.proved),
        sum(|one| one.moving),
    );
    writeln!(out, "{edits} edits to {charts} charts: {proved} proved, and {moving} shown to move pods")?;
    writeln!(
        out,
        "terms gave the tracer's text for {} files; the slices were the same on {} inputs",
        sum(|one| one.same_texts),
        sum(|one| one.same_slices)
    )?;
    writeln!(
        out,
        "a proof takes {:.2} times as long as a render by helm, as a median",
        costs.get(costs.len() / 2).unwrap_or(&f64::NAN)
    )?;
    Ok((out, sum(|one| one.faults.len()) == 0))
}

fn ask(programs: Pair<&Program>, cells: &Pair<Vec<Traced>>) -> Answer {
    let visits = cells.map(|all| {
        move |visit: &mut dyn FnMut(&Inputs, &Trace)| {
            all.iter().for_each(|one| one.with_inputs(|inputs| visit(inputs, &one.trace)))
        }
    });
    let sides = Pair {
        base: Side { program: programs.base, defines_api: &|_| false, cells: &visits.base },
        head: Side { program: programs.head, defines_api: &|_| false, cells: &visits.head },
    };
    prove(&Question {
        sides,
        examples: &[],
        declared: &[],
        contents: None,
        oldest_minor: *BUILT_IN.start(),
        wants_every_class: false,
        wants_slices: true,
    })
}

fn try_chart(plan: &Plan, tools: &Tools, edits: usize, seed: u64) -> Result<Tally> {
    let mut tally = Tally::default();
    let (Some(chart), Some(cell)) = (
        plan.releases.head.content.chart(),
        plan.selected()
            .filter_map(|planned| tools.runs.traces.of(&planned.head))
            .find(|cell| cell.trace.stop.is_none()),
    ) else {
        return Ok(tally);
    };
    let started = Instant::now();
    let _ = tools.runs.repeats(&tools.runs.job(&cell.request, true), 1)?;
    let helm = started.elapsed();
    let renderer = Renderer::new(&tools.runs, &plan.target.matrix, &plan.releases);
    let mut rng = Rng::with_seed(hash((seed, &chart.parts[0].prefix)));
    for _ in 0..8 * edits {
        let Some(edited) = edits::edit(&cell.program, &mut rng).filter(|_| tally.edits < edits) else {
            continue;
        };
        let programs = Pair { base: &cell.program, head: &edited.program };
        let inputs = Vec::from_iter((0..INPUTS_OF_AN_EDIT).map(|_| edited.input(chart.defaults(), &mut rng)));
        let traced = |program: &Arc<Program>, input: &Value| {
            let request = cell.request.with_values("input", input.clone());
            cell.varied(Varied {
                request: Some(request),
                program: Some(Arc::clone(program)),
                ..Varied::default()
            })
        };
        let cells = programs.map(|program| Vec::from_iter(inputs.iter().map(|input| traced(program, input))));
        if (0..inputs.len()).all(|at| cells.any(|side| side[at].trace.stop.is_some())) {
            continue;
        }
        if tally.edits == 0 {
            let started = Instant::now();
            ask(programs.map(|program| &***program), &Pair::default());
            tally.costs.push(started.elapsed().as_secs_f64() / helm.as_secs_f64());
        }
        judge(
            &mut tally,
            &edited.what,
            &ask(programs.map(|program| &***program), &cells),
            &inputs,
            &cells,
            &renderer,
        );
    }
    Ok(tally)
}

fn judge(
    tally: &mut Tally,
    edit: &str,
    answer: &Answer,
    inputs: &[Value],
    cells: &Pair<Vec<Traced>>,
    renderer: &Renderer,
) {
    let is_proved = answer.subjects.iter().all(|subject| subject.doubts.is_empty());
    let unset =
        answer.subjects.iter().filter_map(|subject| subject.assumptions.0.get(&Assumption::Unset)).flatten();
    let unset = Vec::from_iter(unset.filter_map(|path| path.parse::<FieldPath>().ok()));
    tally.faults.extend(
        answer.misread.first().map(|place| format!("{edit}: a term is not the tracer's text at {place}")),
    );
    let mut moves = false;
    for (at, input) in
        inputs.iter().enumerate().filter(|(at, _)| !cells.any(|side| side[*at].trace.stop.is_some()))
    {
        let renders =
            cells.map(|side| Arc::new(traced_manifests(&side[at], &side[at].trace, &Reader::default())));
        if renders.any(|render| render.problems().next().is_some()) {
            continue;
        }
        let Pair { base, head } = renders.map(|render| renderer.masker.mask_once(vec![Arc::clone(render)]));
        let differences =
            renderer.differ.compare_once(&base.resources, &head.resources, &[], &renderer.differ.namespace);
        let slices = answer.slices.map(|side| side.get(at).and_then(Option::as_ref));
        let are_same = slices.base.is_some() && slices.base == slices.head;
        tally.same_slices += usize::from(are_same);
        let Some(moved) = differences.iter().find(|one| one.class == Class::Scheduling) else { continue };
        moves = true;
        let is_assumed = unset.iter().all(|path| path.get(input).is_none());
        let fault = [(are_same, "the slices are the same"), (is_proved && is_assumed, "it is proved")]
            .into_iter()
            .find(|(holds, _)| *holds);
        tally.faults.extend(fault.map(|(_, claim)| {
            format!(
                "{edit}: {claim}, and {} of {} differs under {input}",
                moved.edit.path,
                moved.resource().label()
            )
        }));
    }
    tally.edits += 1;
    tally.proved += usize::from(is_proved);
    tally.moving += usize::from(moves);
    tally.same_texts += answer.replayed.0;
}

//! Every check, and which commands run it.

use std::time::Instant;

use anyhow::Result;
use rayon::prelude::*;
use tracing::debug;

use crate::checks::{
    Check, Decide, Installer, Renders, Validation, Validator, changes, claimed_apis, conflicts, contents,
    deployed, driver, duplicates, expectations, gaps, hazards, idle_selectors, immutable, lint, lookups,
    not_compared, one_sided, placement, release_size, render_failures, snapshots, unstable, without_cluster,
};
use crate::config::{Command, Matrix, Selection};
use crate::findings::{Results, failure_finding};
use crate::model::{ChartRecord, Finding, Rule};
use crate::noise::Secrets;
use crate::render::{CellGroup, Plan, RenderedGroup, Renderer, Trust};
use crate::support::{Cache, Memo, progress};
use crate::template::ChangedLines;
use crate::values::proving::{self, Proving};
use crate::values::{
    changed_lines, coverage, explore, ignored as ignored_values, needed, repeated_keys,
    reused as reuse_values, wiring,
};

/// What the rows of the table pick from, each handing its check only what that needs.
pub struct Inputs<'a> {
    pub command: Command,
    pub plan: &'a Plan,
    /// All its cells, selected or not.
    pub cells: &'a [CellGroup],
    pub changed: &'a ChangedLines,
    pub record: &'a ChartRecord,
    pub selection: &'a Selection,
    pub validator: &'a Validator,
    /// Several rows and each witness ask for it, and making it searches the repository.
    pub validation: Memo<(), Validation<'a>>,
    pub installer: Installer<'a>,
    pub cache: &'a Cache,
    pub secrets: &'a Secrets,
    /// The same, unless they are to be shown.
    pub to_hide: Option<&'a Secrets>,
    /// For `snapshot review`.
    pub decide: Option<Decide<'a>>,
}

enum Shape {
    /// It looks at one render. The driver runs it on both sides, and marks what is preexisting.
    Check(for<'a> fn(&Inputs<'a>) -> Result<Box<dyn Check + 'a>>),
    /// It looks at the renders of both sides.
    Comparison(fn(&Inputs, &[RenderedGroup]) -> Result<Results>),
    /// It makes renders of its own.
    Probe(fn(&Inputs, &[CellGroup], &Renderer) -> Result<Results>),
}

#[rustfmt::skip]
const ALL: &[Command] = &[
    Command::Check, Command::Accept, Command::Diff, Command::RawDiff, Command::Validate, Command::Wiring,
    Command::Coverage, Command::Place, Command::SnapshotCheck, Command::SnapshotUpdate,
];
const GATE: &[Command] = &[Command::Check, Command::Accept];
const COMPARING: &[Command] = &[Command::Check, Command::Accept, Command::Diff, Command::RawDiff];
const SEARCHING: &[Command] =
    &[Command::Check, Command::Accept, Command::Diff, Command::RawDiff, Command::Wiring];
const UPGRADING: &[Command] = &[Command::Check, Command::Accept, Command::Diff];
const VALIDATING: &[Command] = &[Command::Check, Command::Accept, Command::Validate];
const WIRING: &[Command] = &[Command::Check, Command::Accept, Command::Wiring];
const COVERAGE: &[Command] = &[Command::Check, Command::Accept, Command::Coverage];
const PLACING: &[Command] = &[Command::Check, Command::Accept, Command::Place];
const SNAPSHOTS: &[Command] = &[Command::Check, Command::SnapshotCheck, Command::SnapshotUpdate];

/// Each row has a name for the log, the commands that run it, and its shape.
#[rustfmt::skip]
const TABLE: &[(&str, &[Command], Shape)] = &[
    ("gaps", ALL, Shape::Comparison(|i, groups| {
        gaps::record(groups, i.plan, i.record)
    })),
    ("lint", GATE, Shape::Probe(|i, groups, renderer| lint::check(groups, renderer, i.matrix().lint))),
    ("render failures", ALL, Shape::Comparison(|i, groups| {
        render_failures::check(groups, &i.plan.target.before)
    })),
    ("unreadable documents", ALL, Shape::Check(|_| Ok(Box::new(render_failures::unreadable)))),
    ("changes", COMPARING, Shape::Comparison(|_, groups| Ok(changes::collect(groups)))),
    ("proof and search", SEARCHING, Shape::Probe(|i, groups, renderer| i.once(|| i.prove_and_search(groups, renderer)))),
    ("needed values", COMPARING, Shape::Comparison(|i, _| i.once(|| Ok(needed::explain(i.cells, &i.plan.target))))),
    ("line diffs", &[Command::RawDiff], Shape::Comparison(|i, groups| {
        Ok(changes::as_text(groups, i.to_hide))
    })),
    ("unstable fields", ALL, Shape::Check(|_| Ok(Box::new(unstable::check)))),
    ("unstable comparisons", ALL, Shape::Comparison(|_, groups| unstable::in_comparisons(groups))),
    ("new and deleted cases", COMPARING, Shape::Comparison(|i, groups| {
        one_sided::check(groups, &i.plan.target)
    })),
    ("edits that took no part", COMPARING, Shape::Comparison(|i, _| i.once(|| {
        not_compared::check(&i.plan.target, &i.plan.releases, &i.plan.groups, &i.plan.left_out)
    }))),
    ("immutable fields", COMPARING, Shape::Comparison(|i, groups| {
        immutable::check(groups, &i.plan.releases.head, i.secrets)
    })),
    ("upgrade hazards", UPGRADING, Shape::Comparison(|i, groups| Ok(hazards::check(groups, i.installer)))),
    ("contents", UPGRADING, Shape::Comparison(|_, groups| Ok(contents::check(groups)))),
    ("lookups", UPGRADING, Shape::Comparison(|i, groups| Ok(lookups::check(groups, i.installer)))),
    ("reused values", UPGRADING, Shape::Probe(|i, groups, renderer| i.once(|| {
        reuse_values::check(groups, renderer, &reuse_values::Reused::new(&i.plan.releases, &i.validation()?))
    }))),
    ("ignored values", UPGRADING, Shape::Probe(|i, groups, renderer| i.once(|| {
        ignored_values::check(groups, renderer, i.plan, i.changed)
    }))),
    ("host and node ports", VALIDATING, Shape::Check(|_| Ok(Box::new(conflicts::ports)))),
    ("repeats in containers", VALIDATING, Shape::Check(|i| Ok(Box::new(conflicts::Repeats(i.installer))))),
    ("renders without a cluster", GATE, Shape::Comparison(|_, groups| Ok(without_cluster::check(groups)))),
    ("release size", VALIDATING, Shape::Comparison(|i, groups| {
        release_size::check(groups, i.installer, i.cache)
    })),
    ("duplicates", VALIDATING, Shape::Check(|i| Ok(Box::new(duplicates::check(&i.plan.releases.head))))),
    ("idle selectors", VALIDATING, Shape::Check(|_| Ok(Box::new(idle_selectors::check)))),
    ("validation", VALIDATING, Shape::Check(|i| Ok(Box::new(i.validation()?)))),
    ("expectations", GATE, Shape::Check(|i| {
        Ok(Box::new(expectations::Expectations { all: &i.matrix().expectations, secrets: i.to_hide }))
    })),
    ("cases that must fail", GATE, Shape::Comparison(|_, groups| Ok(expectations::must_fail(groups)))),
    ("idle expectations", GATE, Shape::Probe(|i, groups, renderer| i.once(|| {
        expectations::idle(groups, renderer, &i.plan.target)
    }))),
    ("placement", PLACING, Shape::Comparison(|i, groups| {
        placement::check(groups, &i.plan.target, i.selection, i.command == Command::Place)
    })),
    ("wiring", WIRING, Shape::Probe(|i, groups, renderer| i.once(|| {
        wiring::check(groups, renderer, &i.plan.releases, i.matrix(), i.command == Command::Wiring)
    }))),
    ("coverage", COVERAGE, Shape::Probe(|i, groups, renderer| i.once(|| {
        coverage::check(groups, renderer, &i.plan.target, &i.plan.releases, i.command == Command::Coverage)
    }))),
    ("snapshots", SNAPSHOTS, Shape::Probe(|i, groups, renderer| {
        let sees_whole_matrix = i.plan.checks_whole_chart && i.selection.is_whole_matrix;
        snapshots::check(groups, renderer, &i.plan.target, i.command, i.decide, sees_whole_matrix)
    })),
];

/// The rows that a witness gets too, as if it were a cell. The others are about the chart or the matrix.
#[rustfmt::skip]
const FOR_WITNESSES: [&str; 13] = [
    "immutable fields", "upgrade hazards", "contents", "lookups", "host and node ports", "repeats in containers", "release size",
    "unstable comparisons", "duplicates", "idle selectors", "validation", "expectations", "placement",
];

impl<'a> Inputs<'a> {
    fn matrix(&self) -> &'a Matrix {
        &self.plan.target.matrix
    }

    fn validation(&self) -> Result<Validation<'a>> {
        self.validation
            .try_get((), || Validation::new(self.validator, &self.plan.target, &self.plan.releases.head))
    }

    /// The prover aims the search, so the two are one row.
    fn prove_and_search(&self, groups: &[CellGroup], renderer: &Renderer) -> Result<Results> {
        let (Plan { target, releases, .. }, matrix) = (self.plan, self.matrix());
        let is_gate = GATE.contains(&self.command);
        let explores =
            COMPARING.contains(&self.command) && matrix.caller.explore.unwrap_or(matrix.explore && is_gate);
        let proving = Proving::new(self.plan, self.changed, groups, renderer);
        let mut results = Results::default();
        if explores || is_gate && !matrix.wiring.is_off || self.command == Command::Wiring {
            let explorer = explore::Explorer {
                proving: &proving,
                validation: &self.validation()?,
                every_rule: &|group, has_made_up_nodes| self.on_witness(group, renderer, has_made_up_nodes),
                installer: self.installer,
                secrets: self.secrets,
                only_wires: !explores,
            };
            results = explorer.explore()?;
        }
        // Nobody is reviewing the lines of a chart that was fetched, or that a release only uses.
        if !explores
            && COMPARING.contains(&self.command)
            && target.part_of.is_none()
            && releases.head.published.is_none()
        {
            results.merge(changed_lines::count(
                self.changed,
                &changed_lines::ran(groups, &renderer.runs.traces),
            ));
        }
        if is_gate {
            results.merge(proving.check()?);
        }
        let has_doubts =
            |results: &Results| results.on_lines.iter().any(|(finding, _)| finding.rule == Rule::Unproved);
        if has_doubts(&results) {
            proving::drop_what_is_shown(&mut results, &proving::shown_in(groups, renderer)?);
        }
        if is_gate && !has_doubts(&results) {
            results.on_lines.retain(|(finding, _)| finding.rule != Rule::UnexercisedChange);
        }
        Ok(results)
    }

    fn on_witness(
        &self,
        group: &RenderedGroup,
        renderer: &Renderer,
        has_made_up_nodes: bool,
    ) -> Result<Vec<Finding>> {
        // No cluster has those nodes, and no expectation is about them.
        let applies = |name: &str| {
            FOR_WITNESSES.contains(&name)
                && !(has_made_up_nodes && matches!(name, "placement" | "expectations"))
        };
        Ok(run_rows(self, std::slice::from_ref(group), renderer, &applies)?.report.findings)
    }

    /// For a check of the chart as a whole.
    fn once(&self, check: impl FnOnce() -> Result<Results>) -> Result<Results> {
        if self.plan.checks_whole_chart { check() } else { Ok(Results::default()) }
    }
}

/// Runs the command's rows side by side. Their results and errors come in the table's order.
fn run_rows(
    inputs: &Inputs,
    groups: &[RenderedGroup],
    renderer: &Renderer,
    applies: &(dyn Fn(&str) -> bool + Sync),
) -> Result<Results> {
    let for_driver = |group| {
        let head = RenderedGroup::head(group)?;
        let cells = group.cells.selected().map(|planned| &planned.cell).collect();
        Some(Renders { cells, head, baseline: Box::new(|| group.baseline()) })
    };
    let renders: Vec<Renders> = groups.iter().filter_map(for_driver).collect();
    let run_row = |(name, _, shape): &(&str, _, Shape)| {
        let started = Instant::now();
        let results = match shape {
            Shape::Check(make) => driver::run(&*make(inputs)?, &renders),
            Shape::Comparison(compare) => compare(inputs, groups),
            // A fault of helm's in the middle of a probe fails the run, and lets the other checks go on.
            Shape::Probe(probe) => probe(inputs, inputs.cells, renderer)
                .or_else(|error| Ok(vec![failure_finding(&error.downcast()?)].into())),
        };
        debug!("checked {name} of {} in {} ms", inputs.record.name, started.elapsed().as_millis());
        results
    };
    let rows = TABLE
        .par_iter()
        .with_max_len(1)
        .filter(|(name, commands, _)| commands.contains(&inputs.command) && applies(name));
    let mut all = Results::default();
    for results in rows.map(run_row).collect::<Vec<_>>() {
        all.merge(results?);
    }
    Ok(all)
}

pub fn run(inputs: &Inputs, groups: &[RenderedGroup], renderer: &Renderer) -> Result<Results> {
    progress::doing(format!("checking {}", inputs.record.name));
    let mut all = run_rows(inputs, groups, renderer, &|_| true)?;
    deployed::revise(&mut all, groups, &inputs.plan.target, &inputs.plan.releases);
    ignored_values::say_once(&mut all.on_lines);
    repeated_keys::name(&mut all, inputs.cells, &inputs.plan.releases, &renderer.runs.traces);
    if renderer.trust == Trust::Lost {
        let templates =
            renderer.disagreements().into_iter().map(|found| found.template).filter(|name| !name.is_empty());
        let message =
            "no shortcut was taken, since the tracer and helm disagree about this chart; -v shows where";
        all.gap(message);
        all.gap_about(message, templates);
    } else {
        claimed_apis::excuse(&mut all.report.findings, groups, &renderer.runs.traces, &renderer.runs.reader);
    }
    Ok(all)
}

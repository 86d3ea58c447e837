//! Runs a check on the head's renders, and marks what the baseline has too.

mod preexisting;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use crate::config::Cell;
use crate::findings::Results;
use crate::model::{Circumstance, Finding};
use crate::noise::{MaskedRender, MaskedResource};
use crate::support::{Phase, Phases};
pub use preexisting::{mark_preexisting, mark_preexisting_under_any_name};

/// Something that can be said of one render.
pub trait Check: Sync {
    /// The results for each render. They come together so that a program can be run once for all.
    fn check(&self, renders: &[CellRender]) -> Result<Vec<Results>>;

    /// Whether cells that share a render can get different results, as by their versions.
    fn is_per_cell(&self) -> bool {
        false
    }

    /// Whether an error that the baseline has too is only a warning.
    fn is_mild_if_preexisting(&self) -> bool {
        false
    }

    /// The programs that it uses, with their versions.
    fn tools(&self) -> Result<Vec<(String, String)>> {
        Ok(Vec::new())
    }
}

/// A plain function of a render is a check.
impl<F: Fn(&MaskedRender) -> Vec<Finding> + Sync> Check for F {
    fn check(&self, renders: &[CellRender]) -> Result<Vec<Results>> {
        Ok(renders.par_iter().map(|one| self(one.render).into()).collect())
    }
}

/// One side of one cell, in one phase.
pub struct CellRender<'a> {
    pub cell: &'a Cell,
    pub phase: Phase,
    pub render: &'a MaskedRender,
    /// All that a check of single resources need look at. For an upgrade, those that differ from
    /// the install's; for the baseline, those that the head's findings are about.
    pub of_interest: Vec<&'a MaskedResource>,
}

/// Cells that share their renders, as the driver needs them.
pub struct Renders<'a> {
    pub cells: Vec<&'a Cell>,
    pub head: Phases<&'a MaskedRender>,
    /// It is called only if the head has a finding, since it may have to render.
    pub baseline: Box<dyn Fn() -> Result<Option<Phases<MaskedRender>>> + Sync + 'a>,
}

/// The cells that one of the head's renders stands for, and the position of their group.
struct Owner<'a> {
    group: usize,
    cells: &'a [&'a Cell],
}

pub fn run(check: &dyn Check, groups: &[Renders]) -> Result<Results> {
    let (mut owners, mut heads) = (Vec::new(), Vec::new());
    for (index, group) in groups.iter().enumerate() {
        let installed: HashSet<_> = group.head.install.all().map(|resource| resource.source.digest).collect();
        for cells in group.cells.chunks(if check.is_per_cell() { 1 } else { group.cells.len() }) {
            for (phase, render) in group.head.each() {
                let is_new = |resource: &MaskedResource| {
                    phase == Phase::Install || !installed.contains(&resource.source.digest)
                };
                owners.push(Owner { group: index, cells });
                heads.push(CellRender::new(cells[0], phase, render, is_new));
            }
        }
    }
    let mut found = check.check(&heads)?;
    compare_with_baselines(check, groups, &owners, &heads, &mut found)?;

    // Drop what an upgrade repeats of its install only after that comparison. Otherwise the baseline's
    // match for a dropped finding would be left over, and could excuse a new one.
    for (at, head) in heads.iter().enumerate().filter(|(_, head)| head.phase == Phase::Upgrade) {
        let [install, upgrade] = found.get_disjoint_mut([at - 1, at])?;
        keep_upgrades_own(&mut upgrade.report.findings, &install.report.findings, head.render);
    }

    let mut results = Results::default();
    results.report.tools.extend(check.tools()?);
    for (owner, mut one) in owners.into_iter().zip(found) {
        let ids: Vec<String> = owner.cells.iter().map(|cell| cell.id.clone()).collect();
        results.add(std::mem::take(&mut one.report.findings), &ids);
        results.merge(one);
    }
    Ok(results)
}

/// Runs the check on the baseline of each render that has findings, and marks those that it has too.
fn compare_with_baselines(
    check: &dyn Check,
    groups: &[Renders],
    owners: &[Owner],
    heads: &[CellRender],
    found: &mut [Results],
) -> Result<()> {
    let with_findings = Vec::from_iter((0..heads.len()).filter(|&at| !found[at].report.findings.is_empty()));
    let needed: HashSet<usize> = with_findings.iter().map(|&at| owners[at].group).collect();
    let baselines: HashMap<_, _> = needed
        .into_par_iter()
        .map(|index| Ok((index, (groups[index].baseline)()?)))
        .collect::<Result<_>>()?;
    let (mut positions, mut bases) = (Vec::new(), Vec::new());
    for at in with_findings {
        let Some(baseline) = &baselines[&owners[at].group] else { continue };
        let CellRender { cell, phase, .. } = heads[at];
        let named: HashSet<&str> =
            found[at].report.findings.iter().map(|finding| &*finding.resource).collect();
        positions.push(at);
        bases.push(CellRender::new(cell, phase, baseline.get(phase), |one| named.contains(&*one.label())));
    }
    for (at, known) in positions.into_iter().zip(check.check(&bases)?) {
        let findings = &mut found[at].report.findings;
        mark_preexisting(findings, || Ok(known.report.findings))?;
        for old in findings.iter_mut().filter(|one| one.preexisting && check.is_mild_if_preexisting()) {
            old.circumstances.push(Circumstance::Tolerable);
        }
    }
    Ok(())
}

/// Removes what the install has said already, and what is about a hook that an upgrade does not run.
fn keep_upgrades_own(findings: &mut Vec<Finding>, of_install: &[Finding], render: &MaskedRender) {
    let unmarked = |finding: &Finding| Finding { preexisting: false, ..finding.clone() };
    let said: HashSet<Finding> = of_install.iter().map(unmarked).collect();
    let not_run: HashSet<String> =
        render.all().filter(|one| one.is_install_hook()).map(|one| one.label()).collect();
    findings.retain(|finding| !said.contains(&unmarked(finding)) && !not_run.contains(&finding.resource));
}

impl<'a> CellRender<'a> {
    fn new(
        cell: &'a Cell,
        phase: Phase,
        render: &'a MaskedRender,
        is_of_interest: impl Fn(&MaskedResource) -> bool,
    ) -> Self {
        let of_interest = render.all().map(Arc::as_ref).filter(|resource| is_of_interest(resource)).collect();
        Self { cell, phase, render, of_interest }
    }
}

#[cfg(test)]
mod tests;

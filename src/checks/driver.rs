//! Runs a check on the head's renders, and marks what the baseline has too.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::Result;
use rayon::prelude::*;

use super::results::Results;
use crate::config::Cell;
use crate::model::{Finding, Severity};
use crate::noise::{MaskedRender, MaskedResource};
use crate::support::{Phase, Phases};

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

pub fn run(check: &dyn Check, groups: &[Renders]) -> Result<Results> {
    // Each of the head's renders, with its group and the cells that it stands for.
    let (mut owners, mut heads): (Vec<(usize, &[&Cell])>, Vec<CellRender>) = Default::default();
    for (index, group) in groups.iter().enumerate() {
        let installed: HashSet<_> = group.head.install.all().map(|resource| resource.source.digest).collect();
        for cells in group.cells.chunks(if check.is_per_cell() { 1 } else { group.cells.len() }) {
            for (phase, render) in group.head.each() {
                let is_new = |resource: &MaskedResource| {
                    phase == Phase::Install || !installed.contains(&resource.source.digest)
                };
                owners.push((index, cells));
                heads.push(CellRender::new(cells[0], phase, render, is_new));
            }
        }
    }
    let mut found = check.check(&heads)?;

    let doubted: Vec<usize> = (0..heads.len()).filter(|&at| !found[at].report.findings.is_empty()).collect();
    let needed: HashSet<usize> = doubted.iter().map(|&at| owners[at].0).collect();
    let baselines: HashMap<_, _> = needed
        .into_par_iter()
        .map(|index| Ok((index, (groups[index].baseline)()?)))
        .collect::<Result<_>>()?;
    let counterpart = |at: usize| {
        let (&CellRender { cell, phase, .. }, baseline) = (&heads[at], baselines[&owners[at].0].as_ref()?);
        let named: HashSet<&str> =
            found[at].report.findings.iter().map(|finding| &*finding.resource).collect();
        Some((
            at,
            CellRender::new(cell, phase, baseline.get(phase), |resource| named.contains(&*resource.label())),
        ))
    };
    let (asked, bases): (Vec<usize>, Vec<CellRender>) = doubted.into_iter().filter_map(counterpart).unzip();
    for (at, known) in asked.into_iter().zip(check.check(&bases)?) {
        mark_preexisting(&mut found[at].report.findings, || Ok(known.report.findings))?;
        for old in found[at]
            .report
            .findings
            .iter_mut()
            .filter(|one| one.preexisting && check.is_mild_if_preexisting())
        {
            old.severity = old.severity.max(Severity::Warning);
        }
    }

    // An upgrade follows its install, and need not repeat it. Its repeats have used up their excuses by now.
    for at in (0..heads.len()).filter(|&at| heads[at].phase == Phase::Upgrade) {
        let [install, upgrade] = found.get_disjoint_mut([at - 1, at])?;
        let is_repeat = |found: &Finding| {
            install
                .report
                .findings
                .iter()
                .any(|known| *known == Finding { preexisting: known.preexisting, ..found.clone() })
        };
        let is_not_made = |found: &Finding| {
            heads[at].render.all().any(|one| one.is_install_hook() && one.label() == found.resource)
        };
        upgrade.report.findings.retain(|found| !is_repeat(found) && !is_not_made(found));
    }

    let mut results = Results::default();
    results.report.tools.extend(check.tools()?);
    for ((_, cells), mut one) in owners.into_iter().zip(found) {
        let ids: Vec<String> = cells.iter().map(|cell| cell.id.clone()).collect();
        results.add(std::mem::take(&mut one.report.findings), &ids);
        results.merge(one);
    }
    Ok(results)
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

/// Marks the findings that the baseline has too, asking for its findings only if there are any.
/// Each of the baseline's excuses only one, so that making a known mistake in a second place is new.
pub fn mark_preexisting(head: &mut [Finding], baseline: impl FnOnce() -> Result<Vec<Finding>>) -> Result<()> {
    let mut known = if head.is_empty() { Vec::new() } else { baseline()? };
    for finding in head {
        if let Some(position) = known.iter().position(|known| finding.recurs_as(known)) {
            known.remove(position);
            finding.preexisting = true;
        }
    }
    Ok(())
}

#[cfg(test)]
mod tests;

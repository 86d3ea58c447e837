//! The renders of one group of cells, which is what checks and comparisons look at.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;

use super::plan::{CellGroup, PlannedCell};
use super::renderer::{Compared, MaybeCompared, Renderer};
use super::request::Request;
use super::traces::Traced;
use crate::diff::Differ;
use crate::model::Comparison;
use crate::noise::MaskedRender;
use crate::support::{Pair, Phase, Phases};
use crate::tools::{Failure, Outcome};

pub struct RenderedGroup<'a> {
    pub cells: &'a CellGroup,
    /// The head with its own values; as an upgrade too, if the templates can tell.
    pub own: Phases<Outcome<MaskedRender>>,
    /// `None` if no comparison was tried.
    pub both: Option<Phases<MaybeCompared>>,
    renderer: &'a Renderer<'a>,
}

impl<'a> RenderedGroup<'a> {
    pub fn render(renderer: &'a Renderer, cells: &'a CellGroup, compares: bool) -> Result<Self> {
        let PlannedCell { head, cell, .. } = cells.first();
        if cell.case.fails.is_some() {
            let own = Phases { install: renderer.render(head)?, upgrade: None };
            return Ok(Self { cells, own, both: None, renderer });
        }
        let pair = cells.first().compared().filter(|_| compares);
        let (own, both) =
            rayon::join(|| renderer.render(head), || pair.map(|pair| renderer.compare(pair)).transpose());
        let mut own = Phases { install: own?, upgrade: None };
        let mut both = both?.map(|install| Phases { install, upgrade: None });
        if own.install.is_ok() && renderer.wants_upgrade(head) {
            own.upgrade = Some(renderer.render(&head.as_upgrade())?);
        }
        if let (Some(pair), Some(Phases { install: Ok(install), upgrade })) = (pair, &mut both)
            && own.install.is_ok()
            && pair.any(|request| renderer.wants_upgrade(request))
        {
            *upgrade = Some(compare_upgrades(renderer, pair, install)?);
        }
        Ok(Self { cells, own, both, renderer })
    }

    /// The head with its own values, if it is meant to render and does.
    pub fn head(&self) -> Option<Phases<&MaskedRender>> {
        self.own.ok().filter(|_| self.cells.first().cell.case.fails.is_none())
    }

    pub fn compared(&self) -> Option<Phases<&Compared>> {
        self.both.as_ref()?.ok()
    }

    /// The comparison of each phase that has one.
    pub fn each_compared(&self) -> impl Iterator<Item = (Phase, &Compared)> {
        self.compared().into_iter().flat_map(Phases::each)
    }

    /// Whether its values file was taken for a case by its name, and renders on neither side.
    pub fn is_left_out(&self) -> bool {
        let is_refused = self.own.install.as_ref().is_err_and(|failure| !failure.is_fault());
        let on_baseline =
            self.both.as_ref().is_some_and(|both| !matches!(both.install, Err(Pair { base: Some(_), .. })));
        self.cells.first().cell.case.is_guessed && is_refused && !on_baseline
    }

    /// Whether the cells were compared with the baseline, or why not.
    pub fn comparison(&self) -> Comparison {
        if self.is_left_out() {
            return Comparison::Excluded;
        }
        match (self.both.as_ref().map(|both| &both.install), self.cells.first().comparison) {
            (Some(Err(Pair { base: Some(_), .. })), _) => Comparison::BaselineFails,
            (Some(Err(_)), _) => Comparison::HeadFails,
            (None, Comparison::Compared) => Comparison::NoBaseline,
            (_, planned) => planned,
        }
    }

    /// The baseline, if there is one and it renders. That is done now if no comparison needed it.
    pub fn baseline(&self) -> Result<Option<Phases<MaskedRender>>> {
        if let Some(compared) = self.compared() {
            return Ok(Some(compared.map(|compared| compared.base.clone())));
        }
        let rendered = self.cells.first().pair.as_ref().map(|pair| self.renderer.render(&pair.base));
        Ok(rendered.transpose()?.and_then(Result::ok).map(|install| Phases { install, upgrade: None }))
    }

    pub fn baseline_failure(&self) -> Result<Option<Failure>> {
        let rendered = self.cells.first().pair.as_ref().map(|pair| self.renderer.once(&pair.base));
        Ok(rendered.transpose()?.and_then(Result::err))
    }

    /// The comparison's head as an upgrade, where that may differ from the install and was not compared.
    pub fn uncompared_upgrade(&self) -> Result<Option<MaskedRender>> {
        let is_missing = self.compared().is_some_and(|compared| compared.upgrade.is_none());
        let pair = self.cells.first().pair.as_ref();
        let pair = pair.filter(|pair| is_missing && self.renderer.upgrade_differs(&pair.head));
        Ok(pair.map(|pair| self.renderer.render(&pair.head.as_upgrade())).transpose()?.and_then(Result::ok))
    }

    /// The traces of the head in each of the selected cells, in both phases.
    pub fn traces(&self) -> impl Iterator<Item = Arc<Traced>> {
        let requests =
            self.cells.selected().flat_map(|planned| [planned.head.clone(), planned.head.as_upgrade()]);
        requests.filter_map(|request| self.renderer.traced(&request))
    }

    pub fn traced(&self, request: &Request) -> Option<Arc<Traced>> {
        self.renderer.traced(request)
    }

    pub fn differ(&self) -> &Differ {
        &self.renderer.differ
    }

    pub fn command_line(&self, request: &Request) -> String {
        self.renderer.command_line(request)
    }

    /// Every render that was made. Where the head failed that includes the baseline's, whose
    /// secrets may be in helm's message.
    pub fn renders(&self) -> Result<Vec<MaskedRender>> {
        let own = self.head().into_iter().flat_map(Phases::each).map(|(_, render)| render);
        let compared = self.each_compared().flat_map(|(_, compared)| [&compared.base, &compared.head]);
        let has_failed =
            self.own.install.is_err() || self.own.get(Phase::Upgrade).is_err() || self.both.is_some();
        let baseline = if has_failed && self.compared().is_none() { self.baseline()? } else { None };
        Ok(own.chain(compared).cloned().chain(baseline.map(|baseline| baseline.install)).collect())
    }
}

/// Keeps only the differences that the install does not show.
fn compare_upgrades(renderer: &Renderer, pair: &Pair<Request>, install: &Compared) -> Result<MaybeCompared> {
    let mut upgrade = renderer.compare(&pair.map(Request::as_upgrade))?;
    if let Ok(upgrade) = &mut upgrade {
        let known: HashSet<_> = install.differences.iter().map(|difference| difference.digest()).collect();
        upgrade.differences.retain(|one| one.shows_in_upgrade() && !known.contains(&one.digest()));
    }
    Ok(upgrade)
}

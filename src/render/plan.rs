//! Says what to render for each cell, and groups the cells that can share their renders.

use std::collections::HashSet;
use std::sync::Arc;

use anyhow::Result;
use indexmap::IndexMap;
use rayon::prelude::*;
use tracing::info;

use super::comparable;
use super::helm_runs::HelmRuns;
use super::request::{ReleaseWithValues, Request};
use crate::config::{Cell, Selection};
use crate::manifest::KubeVersion;
use crate::model::Comparison;
use crate::noise::{MaskedRender, SecretCollector, Secrets};
use crate::sources::{Release, Values};
use crate::support::Pair;
use crate::targets::{CaseValues, LeftOut, Releases, Target, ValuesReader};
use crate::tools::Failure;

/// A target that is ready to render.
pub struct Plan {
    pub target: Target,
    pub releases: Releases,
    pub groups: Vec<CellGroup>,
    pub left_out: LeftOut,
    /// Whether it is for this run to do the checks that concern the chart as a whole.
    pub checks_whole_chart: bool,
}

/// Cells whose renders are the same on both sides.
pub struct CellGroup {
    pub cells: Vec<PlannedCell>,
}

#[derive(Clone)]
pub struct PlannedCell {
    pub cell: Cell,
    /// Its place among all the cells of the run.
    pub position: usize,
    /// Whether `--cell` leaves it in.
    pub requested: bool,
    /// The same, and it is for this run to check.
    pub selected: bool,
    /// The head with its own values.
    pub head: Request,
    /// The two sides of the comparison, which also tell what is preexisting.
    pub pair: Option<Pair<Request>>,
    /// `Compared` if it is to be.
    pub comparison: Comparison,
    /// Why the head refuses the baseline's values, if `pair` has its own for that reason.
    pub refusal: Option<Failure>,
}

impl PlannedCell {
    /// The two sides, if they are to be compared.
    pub fn compared(&self) -> Option<&Pair<Request>> {
        self.pair.as_ref().filter(|_| self.comparison == Comparison::Compared)
    }

    /// Whether it is asked for, and is meant to render.
    pub fn should_render(&self) -> bool {
        self.requested && self.cell.case.fails.is_none()
    }

    /// Changes the values of the comparison if a side refuses them, and says what it then goes without.
    fn make_comparable(&mut self, case: &CaseValues, runs: &HelmRuns) -> Result<LeftOut> {
        let mut left_out = LeftOut::default();
        let Some(pair) = self.compared().filter(|_| self.requested).cloned() else { return Ok(left_out) };
        let found = comparable::values(pair, &self.head, &case.fallbacks, runs)?;
        left_out.settings.extend(found.dropped);
        if found.refusal.is_none() {
            left_out.edited_files.extend(case.edited.iter().cloned());
        }
        self.pair = Some(found.pair);
        self.refusal = found.refusal;
        Ok(left_out)
    }
}

impl CellGroup {
    pub fn first(&self) -> &PlannedCell {
        &self.cells[0]
    }

    pub fn selected(&self) -> impl Iterator<Item = &PlannedCell> {
        self.cells.iter().filter(|planned| planned.selected)
    }

    pub fn is_selected(&self) -> bool {
        self.selected().next().is_some()
    }

    pub fn ids(&self) -> Vec<String> {
        self.selected().map(|planned| planned.cell.id.clone()).collect()
    }
}

impl Plan {
    pub fn new(target: Target, releases: Releases, selection: &Selection, runs: &HelmRuns) -> Result<Self> {
        let mut reader = ValuesReader::new(&target);
        let mut drafts = Vec::new();
        for cells in target.cells.chunk_by(|a, b| a.case.name == b.case.name) {
            let case = Arc::new(reader.read(&cells[0].case)?);
            let with_values = |release: &Arc<Release>, values: &Values| {
                ReleaseWithValues::new(release, values.clone().after(&release.values))
            };
            let head = with_values(&releases.head, &case.head);
            let pair = releases.base.as_ref().zip(case.compared.as_ref()).map(|(base, values)| Pair {
                base: with_values(base, &values.base),
                head: with_values(&releases.head, &values.head),
            });
            for cell in cells {
                let requested = target.part_of.is_some() || selection.has(cell);
                let planned = PlannedCell {
                    cell: cell.clone(),
                    position: drafts.len(),
                    requested,
                    selected: requested,
                    head: Request::install(&head, &cell.version),
                    pair: pair.as_ref().map(|pair| installs(pair, &cell.version)),
                    comparison: case.comparison,
                    refusal: None,
                };
                drafts.push((planned, Arc::clone(&case)));
            }
        }
        let parts: Vec<LeftOut> = drafts
            .par_iter_mut()
            .map(|(planned, case)| planned.make_comparable(case, runs))
            .collect::<Result<_>>()?;
        let mut left_out = LeftOut { new_files: reader.left_out, ..LeftOut::default() };
        for part in parts {
            left_out.settings.extend(part.settings);
            left_out.edited_files.extend(part.edited_files);
        }
        let planned = drafts.into_iter().map(|(planned, _)| planned).collect();
        let groups = grouped(planned, runs, !runs.exhaustive);
        Ok(Self { target, releases, groups, left_out, checks_whole_chart: true })
    }

    /// Makes each cell's position one among all those of the run.
    pub fn number_cells(plans: &mut [Self]) {
        let mut before = 0;
        for plan in plans {
            let cells = plan.groups.iter_mut().flat_map(|group| &mut group.cells);
            cells.for_each(|planned| planned.position += before);
            before += plan.target.cells.len();
        }
    }

    /// The same cells, with no render shared on the tracer's word.
    pub fn unshared(&self, runs: &HelmRuns) -> Vec<CellGroup> {
        let mut cells: Vec<PlannedCell> = self.groups.iter().flat_map(|group| group.cells.clone()).collect();
        cells.sort_by_key(|planned| planned.position);
        grouped(cells, runs, false)
    }

    pub fn selected(&self) -> impl Iterator<Item = &PlannedCell> {
        self.groups.iter().flat_map(CellGroup::selected)
    }

    /// The secrets in these renders, and in the values of every cell.
    pub fn secrets(&self, renders: &[MaskedRender]) -> Secrets {
        let mut collector = SecretCollector::default();
        let mut seen = HashSet::new();
        for resource in renders.iter().flat_map(MaskedRender::all).filter(|one| seen.insert(one.digest)) {
            collector.add_masked(resource);
        }
        let cells = self.groups.iter().flat_map(|group| &group.cells);
        let requests = cells.flat_map(|planned| {
            [&planned.head].into_iter().chain(planned.pair.as_ref().map(|pair| &pair.base))
        });
        for request in requests.filter(|request| seen.insert(request.input.digest)) {
            request.input.values.trees().for_each(|values| collector.add_values(&values));
            let unreadable = request.input.values.files.iter().filter(|file| file.tree.is_null());
            unreadable.for_each(|file| collector.add_unreadable(&file.text));
        }
        let of_releases = self.releases.each().flat_map(|release| &release.secrets);
        of_releases.for_each(|secret| collector.add_text(secret));
        for part in self.releases.charts().flat_map(|chart| chart.parts.iter()) {
            collector.add_values(&part.values);
            if part.values.is_null()
                && let Some(text) = part.text("values.yaml")
            {
                collector.add_unreadable(&text);
            }
        }
        let settings = self.target.matrix.caller.values.settings.iter();
        for setting in settings.chain(&self.target.matrix.caller.release_values.settings) {
            collector.add_setting(&setting.as_values());
        }
        collector.finish()
    }
}

/// An install of each side, at the cell's version or at the nearest that the baseline allows.
fn installs(sides: &Pair<Arc<ReleaseWithValues>>, wanted: &KubeVersion) -> Pair<Request> {
    let versions = comparable::versions(sides.map(|input| &input.release), wanted);
    Pair {
        base: Request::install(&sides.base, &versions.base),
        head: Request::install(&sides.head, &versions.head),
    }
}

fn grouped(cells: Vec<PlannedCell>, runs: &HelmRuns, share: bool) -> Vec<CellGroup> {
    let keys =
        |request: &Request| [request, &request.as_upgrade()].map(|request| runs.job(request, share).key);
    let key = |PlannedCell { head, pair, comparison, cell, refusal, .. }: &PlannedCell| {
        let must_fail = cell.case.fails.as_ref().map(|pattern| pattern.as_str().to_owned());
        let (pair, refusal) =
            (pair.as_ref().map(|pair| pair.map(keys)), refusal.as_ref().map(Failure::to_string));
        (keys(head), pair, *comparison, must_fail, cell.case.is_guessed, refusal)
    };
    let mut groups: IndexMap<_, Vec<PlannedCell>> = IndexMap::new();
    for (key, planned) in cells.into_par_iter().map(|planned| (key(&planned), planned)).collect::<Vec<_>>() {
        let group = groups.entry(key).or_default();
        if let Some(first) = group.first() {
            let (id, first) = (&planned.cell.id, &first.cell.id);
            info!("{id} shares the renders of {first}: the templates cannot tell them apart");
        }
        group.push(planned);
    }
    groups.into_values().map(|cells| CellGroup { cells }).collect()
}

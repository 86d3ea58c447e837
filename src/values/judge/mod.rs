//! What it takes to judge an input: helm, the schemas and the rules.

mod compare;
pub mod confirm;
mod documented;
pub mod dropped;
mod effect;
mod head_failure;
mod new_values;
mod observation;
mod observe;
pub mod outranked;
pub mod refused;
mod shrink;
mod switches;
mod upgrades;
pub mod validity;
mod wires;
pub mod witnesses;

use std::collections::{HashMap, HashSet};
use std::convert::Infallible;
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::cached;
use super::cells::newest_cells;
use super::search::input::Input;
use super::search::key::Key;
use super::search::space::{Scope, Space, both_render};
use crate::checks::{Installer, Updates, Validation};
use crate::findings::{Explored, What};
use crate::manifest::{Reader, Resource};
use crate::model::{Finding, Witness};
use crate::noise::MaskedRender;
use crate::render::{CellGroup, PlannedCell, RenderedGroup, Renderer, Traced, Varied, traced_manifests};
use crate::support::{Digest, Pair};
use crate::template::{Depends, Trace};
use effect::Effect;

pub struct Judge<'a> {
    pub space: Space,
    /// The cell of each start.
    pub cells: Vec<&'a PlannedCell>,
    /// The definitions that the first cell renders, for validating custom resources.
    pub crds: Vec<Arc<Resource>>,
    pub renderer: &'a Renderer<'a>,
    pub validation: &'a Validation<'a>,
    pub installer: Installer<'a>,
    pub updates: Updates<'a>,
    /// Of all that its verdicts rest on, for the cache.
    pub digest: Digest,
    pub effects_of_cells: OnceLock<HashMap<Key, Effect>>,
    pub hazards_of_cells: OnceLock<HashSet<Key>>,
    pub every_rule: EveryRule<'a>,
}

/// Runs the checks of a cell, and gives what they find. The flag says whether its pods ask for nodes that we made up.
pub type EveryRule<'a> = &'a (dyn Fn(&RenderedGroup, bool) -> Result<Vec<Finding>> + Sync);

impl std::ops::Deref for Judge<'_> {
    type Target = Space;

    fn deref(&self) -> &Space {
        &self.space
    }
}

impl Judge<'_> {
    /// Like `Space::run`, but takes the trace of a plain cell from the renderer, which has it already.
    pub fn run(&self, input: &Input, scope: Scope, detailed: bool) -> Pair<Traced> {
        let is_a_cell = scope.is_none() && !detailed && input.size() == usize::from(input.is_upgrade);
        let known = is_a_cell
            .then(|| self.requests(input).try_map(|request| self.renderer.traced(request).ok_or(())).ok());
        known.flatten().map_or_else(
            || self.space.run(input, scope, detailed),
            |pair| pair.map(|side| Traced::clone(side)),
        )
    }

    /// A cell as an install, and as an upgrade if the run renders that.
    pub fn cell_inputs(&self, start: usize) -> impl Iterator<Item = Input> {
        let upgrades = self.renderer.wants_upgrade(&self.starts[start].traced.head.request);
        let upgrade = upgrades.then(|| Input { is_upgrade: true, ..Input::of_cell(start) });
        [Input::of_cell(start)].into_iter().chain(upgrade)
    }

    /// Whether both sides render it, and the values schemas allow it.
    pub fn renders(&self, input: &Input) -> bool {
        both_render(&self.run(input, None, false)) && self.fits_schemas(input)
    }

    /// For work that rests on nothing but the judge and what it is `about`.
    pub fn cached<T: Serialize + DeserializeOwned>(
        &self,
        what: &str,
        about: impl Serialize,
        work: impl FnOnce() -> T,
    ) -> T {
        let key = Digest::of([
            self.digest.as_ref(),
            what.as_bytes(),
            &serde_json::to_vec(&about).unwrap_or_default(),
        ]);
        let Ok(value) = cached::while_trusted(self.renderer, what, Some(key), || Ok::<_, Infallible>(work()));
        value
    }

    /// Something that helm has shown, with the input as its witness.
    pub fn explored(&self, input: &Input, what: What) -> Explored {
        let cell = &self.cells[input.start].cell;
        let witness = Witness {
            values: self.values(input),
            kube_version: input.version.clone(),
            api_versions: input.apis.clone(),
            release: input.release.clone(),
            namespace: input.namespace.clone(),
        };
        let cell =
            input.version.as_ref().map_or(cell.id.clone(), |version| format!("{}@{version}", cell.case.name));
        Explored { what, witness, cell, requests: self.requests(input) }
    }

    pub fn masked_whole(&self, traced: &Traced) -> MaskedRender {
        self.masked(traced, &traced.trace, &self.renderer.runs.reader.temporary())
    }

    /// The manifests of `trace`, which may be a part of `traced`, with what varies in them masked.
    pub fn masked(&self, traced: &Traced, trace: &Trace, reader: &Reader) -> MaskedRender {
        let seeds = if trace.depends().intersects(Depends::VARIES) { 1..4 } else { 0..0 };
        let only = |file| trace.template(file).is_some();
        let again = |seed| {
            let mut again = traced.varied(Varied { only: Some(&only), seed, ..Varied::default() }).trace;
            again.templates.retain(|one| only(one.file));
            again
        };
        let all = [trace.clone()].into_iter().chain(seeds.map(again));
        let renders = all.map(|one| Arc::new(traced_manifests(traced, &one, reader)));
        self.renderer.masker.mask_once(renders.collect())
    }
}

/// The newest cell of each case that is compared, unless the head fails in it, which is an error already.
/// Those that the baseline renders come first.
pub fn starts<'a>(
    groups: &'a [CellGroup],
    renderer: &Renderer,
) -> (Vec<&'a PlannedCell>, Vec<Pair<Arc<Traced>>>) {
    let mut seen = HashSet::new();
    let start = |planned: &'a PlannedCell| {
        let pair = planned.compared().filter(|pair| seen.insert(pair.map(|request| request.input.digest)))?;
        let (base, head) = renderer.traced(&pair.base).zip(renderer.traced(&pair.head))?;
        let is_of_no_use =
            head.trace.stop.is_some() && base.trace.stop.is_none() || head.is_beyond() || base.is_beyond();
        (!is_of_no_use).then_some((planned, Pair { base, head }))
    };
    let mut all = Vec::from_iter(newest_cells(groups).into_iter().filter_map(start));
    all.sort_by_key(|(_, traced)| traced.base.trace.stop.is_some());
    all.into_iter().unzip()
}

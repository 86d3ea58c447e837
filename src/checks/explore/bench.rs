//! Holds what every part of exploration needs, and runs an input through the tracer on both sides.

use std::collections::{HashMap, HashSet};
use std::sync::{Arc, OnceLock};

use anyhow::Result;
use serde_json::Value;

use super::aim::{Aim, Target};
use super::effect::Effect;
use super::goals::short_name;
use super::input::Input;
use super::offers::Offers;
use crate::checks::hazards::Installer;
use crate::checks::immutable::Updates;
use crate::checks::results::{Explored, What};
use crate::checks::validation::Validation;
use crate::checks::wiring::cases::newest_cells;
use crate::checks::wiring::comments::commented_keys;
use crate::manifest::{FieldPath, Reader, Resource};
use crate::model::{Finding, Witness};
use crate::noise::MaskedRender;
use crate::render::{CellGroup, PlannedCell, RenderedGroup, Renderer, Request, Traced, traced_manifests};
use crate::sources::{Chart, Release, ValuesFile};
use crate::support::{Pair, Phase};
use crate::template::{Depends, Inputs, TemplateTrace, Trace};

/// A cell to start from.
pub struct Start<'a> {
    pub planned: &'a PlannedCell,
    pub traced: Pair<Arc<Traced>>,
    /// The defaults, with the cell's values over them.
    pub values: Pair<Value>,
    /// The definitions that the cell renders, for validating custom resources.
    pub crds: Vec<Arc<Resource>>,
}

pub struct Bench<'a> {
    pub renderer: &'a Renderer<'a>,
    pub validation: &'a Validation<'a>,
    pub installer: Installer<'a>,
    pub updates: Updates<'a>,
    pub starts: Vec<Start<'a>>,
    pub aims: Pair<Aim>,
    pub offers: Offers,
    /// What the baseline declares besides its defaults, and what it reads in the first cell.
    pub known: HashSet<FieldPath>,
    pub effects_of_cells: OnceLock<HashMap<String, Effect>>,
    pub every_rule: EveryRule<'a>,
}

/// Runs the checks of a cell, and gives what they find. The flag says whether its pods ask for nodes that we made up.
pub type EveryRule<'a> = &'a (dyn Fn(&RenderedGroup, bool) -> Result<Vec<Finding>> + Sync);

/// The templates to run: those of one target, or all.
pub type Scope<'a> = Option<&'a Target>;

/// The traces of the templates in the scope. Others may have run because they change shared maps.
pub fn in_scope<'a>(scope: Scope<'a>, traced: &'a Traced) -> impl Iterator<Item = &'a TemplateTrace> {
    traced
        .trace
        .templates
        .iter()
        .map(AsRef::as_ref)
        .filter(move |one: &&TemplateTrace| is_in_scope(scope, traced, one.file))
}

fn is_in_scope(scope: Scope, traced: &Traced, file: u32) -> bool {
    scope.is_none_or(|target| target.templates.contains(short_name(traced.program.file(file))))
}

pub fn both_render(traced: &Pair<Traced>) -> bool {
    traced.base.trace.stop.is_none() && traced.head.trace.stop.is_none()
}

impl Bench<'_> {
    pub fn values(&self, input: &Input) -> Value {
        let values = &self.starts[input.start].values;
        input.values(&[&values.base, &values.head])
    }

    pub fn requests(&self, input: &Input) -> Pair<Request> {
        let file = (!input.settings.is_empty())
            .then(|| Arc::new(ValuesFile::of_tree("witness.yaml", self.values(input))));
        self.starts[input.start].traced.map(|traced| {
            let cell = &traced.request;
            let mut values = cell.input.values.clone();
            if let Some(file) = &file {
                values.push_file(Arc::clone(file));
            }
            let api_versions = [&cell.input.release.api_versions[..], &input.apis].concat();
            let request =
                cell.with(&Arc::new(Release { api_versions, ..Release::clone(&cell.input.release) }), values);
            let phase = if input.is_upgrade { Phase::Upgrade } else { Phase::Install };
            Request { version: input.kube_version().unwrap_or(request.version), phase, ..request }
        })
    }

    /// Something that helm has shown, with the input as its witness.
    pub fn explored(&self, input: &Input, what: What) -> Explored {
        let cell = &self.starts[input.start].planned.cell;
        let witness = Witness {
            values: self.values(input),
            kube_version: input.version.clone(),
            api_versions: input.apis.clone(),
        };
        let cell =
            input.version.as_ref().map_or(cell.id.clone(), |version| format!("{}@{version}", cell.case.name));
        Explored { what, witness, cell, requests: self.requests(input) }
    }

    pub fn run(&self, input: &Input, scope: Scope, detailed: bool) -> Pair<Traced> {
        let (requests, cell) = (self.requests(input), &self.starts[input.start].traced);
        let run = |request: Request, cell: &Traced| {
            cell.varied(request, |file| is_in_scope(scope, cell, file), detailed)
        };
        Pair { base: run(requests.base, &cell.base), head: run(requests.head, &cell.head) }
    }

    pub fn masked_whole(&self, traced: &Traced) -> MaskedRender {
        self.masked(traced, &traced.trace, &Reader::default())
    }

    /// The manifests of `trace`, which may be a part of `traced`, with what varies in them masked.
    pub fn masked(&self, traced: &Traced, trace: &Trace, reader: &Reader) -> MaskedRender {
        let seeds = if trace.depends().intersects(Depends::VARIES) { 1..4 } else { 0..0 };
        let again = |seed| {
            let mut again = traced.with_inputs(|inputs| {
                let is_needed = |file| traced.trace.shares(file);
                traced.program.trace_only(&Inputs { seed, ..*inputs }, |file| {
                    trace.template(file).is_some() || is_needed(file)
                })
            });
            again.templates.retain(|one| trace.template(one.file).is_some());
            again
        };
        let all = [trace.clone()].into_iter().chain(seeds.map(again));
        self.renderer
            .masker
            .mask_once(all.map(|one| Arc::new(traced_manifests(traced, &one, reader))).collect())
    }
}

/// The newest cell of each case that is compared, unless the head fails in it, which is an error already.
pub fn starts<'a>(
    groups: &'a [CellGroup],
    renderer: &Renderer,
    defaults: Pair<&Value>,
) -> Result<Vec<Start<'a>>> {
    let mut starts = Vec::new();
    let mut seen = HashSet::new();
    let mut crds = None;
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

/// See [`Bench::known`].
pub fn known_values(chart: &Chart, first: &Start, offers: &Offers) -> HashSet<FieldPath> {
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

//! Where the search moves: the cells that it starts from, and how an input is traced on both sides.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;

use super::aim::{Aim, TemplateGroup};
use super::goals::short_name;
use super::input::Input;
use crate::manifest::FieldPath;
use crate::render::{Request, Traced, Varied};
use crate::sources::{Release, ValuesFile};
use crate::support::{Pair, Phase};
use crate::template::TemplateTrace;
use crate::values::budget::Budget;

use crate::values::catalog::examples::ExampleValues;

/// A cell to start from.
pub struct Start {
    pub traced: Pair<Arc<Traced>>,
    /// The defaults, with the cell's values over them.
    pub values: Pair<Value>,
}

pub struct Space {
    pub starts: Vec<Start>,
    pub aims: Pair<Aim>,
    pub examples: ExampleValues,
    /// What the baseline declares besides its defaults, and what it reads in the first cell.
    pub known: HashSet<FieldPath>,
    /// Whether upgrades are tried.
    pub upgrades: bool,
    pub budget: Budget,
}

/// The templates to run: those of one group, or all.
pub type Scope<'a> = Option<&'a TemplateGroup>;

/// The traces of the templates in the scope. Others may have run because they change shared maps.
pub fn in_scope<'a>(scope: Scope<'a>, traced: &'a Traced) -> impl Iterator<Item = &'a TemplateTrace> {
    traced.trace.templates.iter().filter(move |one| is_in_scope(scope, traced, one.file)).map(AsRef::as_ref)
}

fn is_in_scope(scope: Scope, traced: &Traced, file: u32) -> bool {
    scope.is_none_or(|group| group.templates.contains(short_name(traced.program.file(file))))
}

pub fn both_render(traced: &Pair<Traced>) -> bool {
    traced.base.trace.stop.is_none() && traced.head.trace.stop.is_none()
}

impl Space {
    /// There must be a cell.
    pub fn new(
        cells: Vec<Pair<Arc<Traced>>>,
        aims: Pair<Aim>,
        examples: ExampleValues,
        upgrades: bool,
    ) -> Self {
        let baseline = cells[0].base.detailed();
        let read = baseline.trace.logs().flat_map(|log| &log.reads).map(|read| FieldPath::clone(&read.path));
        let known = read.chain(examples.described.iter().cloned()).collect();
        let values = |side: &Arc<Traced>| {
            side.request.chart().map(|chart| chart.values(&side.request.input.values)).unwrap_or_default()
        };
        let starts = cells.into_iter().map(|traced| Start { values: traced.map(values), traced }).collect();
        Self { starts, aims, examples, known, upgrades, budget: Budget::default() }
    }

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
            file.iter().for_each(|file| values.push_file(Arc::clone(file)));
            let own = &*cell.input.release;
            let release = Release {
                api_versions: [&own.api_versions[..], &input.apis].concat(),
                name: input.release.as_ref().unwrap_or(&own.name).clone(),
                namespace: input.namespace.as_ref().unwrap_or(&own.namespace).clone(),
                ..own.clone()
            };
            let request = cell.with(&Arc::new(release), values);
            let phase = if input.is_upgrade { Phase::Upgrade } else { Phase::Install };
            Request { version: input.kube_version().unwrap_or(request.version), phase, ..request }
        })
    }

    pub fn run(&self, input: &Input, scope: Scope, detailed: bool) -> Pair<Traced> {
        let (requests, cell) = (self.requests(input), &self.starts[input.start].traced);
        let run = |request, cell: &Traced| {
            let wanted = |file| is_in_scope(scope, cell, file);
            let only = scope.and(Some(&wanted as &dyn Fn(u32) -> bool));
            cell.varied(Varied { request: Some(request), only, detailed, ..Varied::default() })
        };
        Pair { base: run(requests.base, &cell.base), head: run(requests.head, &cell.head) }
    }
}

//! Runs an input through the tracer on both sides.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;

use super::aim::{Aim, Target};
use super::goals::short_name;
use super::input::Input;
use super::offers::Offers;
use crate::checks::hazards::Installer;
use crate::checks::immutable::Updates;
use crate::checks::results::{Explored, What};
use crate::checks::validation::Validation;
use crate::manifest::{FieldPath, KubeVersion, Resource};
use crate::model::Witness;
use crate::render::{PlannedCell, Renderer, Request, Traced};
use crate::sources::{Release, ValuesFile};
use crate::support::{Pair, Phase};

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
}

/// The templates to run: those of one target, or all.
pub type Scope<'a> = Option<&'a Target>;

impl Bench<'_> {
    pub fn values(&self, input: &Input) -> Value {
        let values = &self.starts[input.start].values;
        input.values(&[&values.base, &values.head])
    }

    pub fn requests(&self, input: &Input) -> Pair<Request> {
        let file = (!input.settings.is_empty())
            .then(|| Arc::new(ValuesFile::of_tree("witness.yaml", self.values(input))));
        self.starts[input.start].traced.map(|traced| {
            let (cell, mut values) = (&traced.request, traced.request.input.values.clone());
            file.iter().for_each(|file| values.push_file(Arc::clone(file)));
            let api_versions = [&cell.input.release.api_versions[..], &input.apis].concat();
            let request =
                cell.with(&Arc::new(Release { api_versions, ..Release::clone(&cell.input.release) }), values);
            let version = input.version.as_ref().and_then(|version| KubeVersion::parse(version).ok());
            let phase = if input.is_upgrade { Phase::Upgrade } else { Phase::Install };
            Request { version: version.unwrap_or(request.version), phase, ..request }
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
            let is_wanted = |file: u32| {
                scope.is_none_or(|target| target.templates.contains(short_name(cell.program.file(file))))
            };
            cell.varied(request, is_wanted, detailed)
        };
        Pair { base: run(requests.base, &cell.base), head: run(requests.head, &cell.head) }
    }
}

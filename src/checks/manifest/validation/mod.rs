//! Validates each cell against its version's schemas and admission rules.

pub mod admission;
mod builtin;
mod catalog;
mod crd;
mod downloads;
mod extra_schemas;
mod gitops_crds;
mod lifecycle;
mod locations;
mod pattern;
mod siblings;
pub mod validator;
mod verdict;

use std::sync::Arc;

use anyhow::Result;

use crate::checks::driver::{CellRender, Check};
use crate::findings::Results;
use crate::manifest::{KubeVersion, Resource};
use crate::model::Finding;
use crate::sources::Release;
use crate::support::Digest;
use crate::targets::Target;
pub use builtin::unknown_field;
pub use extra_schemas::named_definitions;
use validator::{Schemas, Validator};

#[derive(Clone)]
pub struct Validation<'a> {
    validator: &'a Validator,
    schemas: Schemas,
}

impl<'a> Validation<'a> {
    pub fn new(validator: &'a Validator, target: &Target, head: &Release) -> Result<Self> {
        let mut schemas = extra_schemas::gather(target)?;
        schemas.crds.extend_from_slice(&head.definitions);
        if let Some(chart) = head.content.chart().filter(|_| head.published.is_none()) {
            schemas.crds.extend(siblings::definitions(target, chart)?);
        }
        if target.source.chart().is_none() && schemas.locations.is_empty() {
            schemas.crds.extend_from_slice(&gitops_crds::DEFINITIONS);
        }
        Ok(Self { validator, schemas })
    }

    /// The errors in one resource, by the built-in validator. `crds` are those that its render has.
    pub fn errors(&self, resource: &Resource, version: &KubeVersion, crds: &[Arc<Resource>]) -> Vec<Finding> {
        let crds: Vec<&Resource> = crds.iter().chain(&self.schemas.crds).map(Arc::as_ref).collect();
        // If a schema cannot be fetched, the check of a cell that needs it reports that.
        self.validator.errors(resource, version, &crds, &self.schemas.locations).unwrap_or_default()
    }

    pub fn digest(&self) -> Digest {
        Digest::of(
            self.schemas.crds.iter().map(|crd| crd.digest).chain([Digest::of(&self.schemas.locations)]),
        )
    }
}

impl Check for Validation<'_> {
    fn check(&self, renders: &[CellRender]) -> Result<Vec<Results>> {
        self.validator.validate(renders, &self.schemas)
    }

    fn is_per_cell(&self) -> bool {
        true
    }

    fn tools(&self) -> Result<Vec<(String, String)>> {
        self.validator.tools()
    }
}

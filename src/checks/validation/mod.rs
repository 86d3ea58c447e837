//! Validates each cell against its version's schemas and admission rules.

mod admission;
mod builtin;
mod catalog;
mod crd;
mod extra_schemas;
mod lifecycle;
mod locations;
mod pattern;
pub mod validator;

use anyhow::Result;

use crate::checks::driver::{CellRender, Check};
use crate::checks::results::Results;
use crate::sources::Target;
use validator::{Schemas, Validator};

pub struct Validation<'a> {
    validator: &'a Validator,
    schemas: Schemas,
}

impl<'a> Validation<'a> {
    pub fn new(validator: &'a Validator, target: &Target) -> Result<Self> {
        Ok(Self { validator, schemas: extra_schemas::gather(target)? })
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

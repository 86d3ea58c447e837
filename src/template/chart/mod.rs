//! A chart's templates, parsed and in order, before any values are known.

pub mod changed;
mod includes;
pub mod program;

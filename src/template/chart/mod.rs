//! A chart's templates, parsed and in order, before any values are known.

pub mod changed;
pub mod graph;
pub mod program;

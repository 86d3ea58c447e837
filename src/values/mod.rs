//! All that gives a chart values which the cells do not have.

mod budget;
mod cached;
mod catalog;
mod cells;
pub mod changed_lines;
pub mod cover;
pub mod coverage;
pub mod explore;
pub mod ignored;
mod judge;
pub mod needed;
pub mod proving;
pub mod repeated_keys;
pub mod reused;
mod search;
pub mod wiring;

#[cfg(any(test, feature = "fuzzing"))]
pub use catalog::examples::ExampleValues;

//! Checks of what one side renders.

pub mod claimed_apis;
pub mod conflicts;
pub mod duplicates;
pub mod expectations;
pub mod idle_selectors;
pub mod release_size;
pub mod unstable;
pub mod validation;

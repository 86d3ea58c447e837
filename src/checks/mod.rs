//! The checks that take renders, grouped by what they take. None uses another, and none prints.

pub mod driver;
mod installer;
mod lifetime;
mod manifest;
mod matrix;
pub mod placement;
mod stored_data;
mod upgrade;

pub use driver::{Check, Renders, mark_preexisting_under_any_name};
pub use installer::Installer;
pub use manifest::validation::admission::choices_beside;
pub use manifest::validation::validator::Validator;
pub use manifest::validation::{Validation, named_definitions, unknown_field};
pub use manifest::{
    claimed_apis, conflicts, duplicates, expectations, idle_selectors, release_size, unstable,
};
pub use matrix::snapshots::{Decide, Proposal, ProposalKind, of_removed_releases};
pub use matrix::{gaps, lint, not_compared, one_sided, render_failures, snapshots};
pub use upgrade::immutable::Updates;
pub use upgrade::revisions::Revisions;
pub use upgrade::{changes, contents, deployed, hazards, immutable, lookups, without_cluster};

#[cfg(any(test, feature = "fuzzing"))]
pub use {manifest::validation::admission::Admission, matrix::snapshots::store::Store};

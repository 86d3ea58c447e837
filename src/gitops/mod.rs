//! Reads what Flux, Argo CD and helmfile deploy on one side, as [`Deployment`]s. `docs/controllers.md` says what is followed.

mod argo;
mod crds;
mod deployment;
mod flux;
mod git_source;
pub mod helmfile;
mod index;
mod load;
mod mentioned;
mod object;
mod requirement;
mod side;
mod supplied;
mod unknown;
mod variables;
mod walk;
mod walker;

#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzzing;

pub use argo::projects::forbids;
pub use deployment::{ChartPlace, Deployment, ValuesPart};
pub use index::nearness;
pub use load::HASH;
pub use mentioned::reach;
pub use object::{Id, Kind, Object, Origin, looks_like_manifests};
pub use requirement::{Certainty, Requirement};
pub use side::Side;
pub use unknown::is_encrypted;
pub use walk::definitions::{count_definitions, helmfiles};
pub use walk::{cluster, roots};
pub use walker::Walker;

#[cfg(any(test, feature = "fuzzing"))]
pub use {fuzzing::read_releases, variables::Variables};

//! Follows Flux, Argo CD and helmfile to what they deploy. `docs/gitops.md` says what is followed.
//!
//! Each side is walked on its own, from objects to [`Deployment`]s. `levels` pairs those, and `follow`
//! makes a target of each pair that differs.

mod application_set;
mod argo;
mod causes;
mod cluster;
mod definitions;
mod deployment;
mod endings;
mod flux;
mod follow;
#[cfg(any(test, feature = "fuzzing"))]
pub mod fuzzing;
mod generators;
mod helm_release;
mod helmfile;
mod helmfile_safety;
mod index;
mod known;
mod kustomization;
mod levels;
mod load;
mod mentioned;
mod moved;
mod names;
mod object;
mod pairs;
mod placeholders;
mod roots;
mod side;
mod start;
mod unknown;
mod variables;
mod walker;

pub use causes::Causes;
pub use definitions::count_definitions;
pub use deployment::Deployment;
pub use follow::{Followed, Output, follow};
pub use helmfile::{HELMFILES, in_folder as helmfile_in};

pub use load::HASH;
pub use object::Kind;
pub use start::{deployers, is_among_flux};
pub use unknown::is_encrypted;
pub use walker::Walker;

#[cfg(any(test, feature = "fuzzing"))]
pub use variables::Variables;

//! Follows Flux, Argo CD and helmfile to what they deploy. `docs/gitops.md` says what is followed.
//!
//! Each side is walked on its own, from objects to [`Deployment`]s. `follow` pairs those, and makes
//! a target of each pair that differs.

mod application_set;
mod argo;
mod causes;
mod cluster;
mod deployment;
mod endings;
mod flux;
mod follow;
mod helmfile;
mod index;
mod known;
mod load;
mod mentioned;
mod moved;
mod names;
mod object;
mod pairs;
mod roots;
mod screen;
mod side;
mod start;
mod unknown;
mod variables;

pub use causes::Causes;
pub use deployment::Deployment;
pub use follow::{Followed, Output, follow};
pub use helmfile::{HELMFILES, in_folder as helmfile_in};
pub use index::Index;
pub use load::HASH;
pub use object::Kind;
pub use roots::{Clusters, count_definitions};
pub use start::{deployers, is_among_flux};
pub use unknown::is_encrypted;

#[cfg(any(test, feature = "fuzzing"))]
pub use variables::Variables;

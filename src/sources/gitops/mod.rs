//! Follows Flux, Argo CD and helmfile to what they deploy. `docs/gitops.md` says what is followed.
//!
//! Each side is walked on its own, from objects to [`Deployment`]s. `follow` pairs those, and makes
//! a target of each pair that differs.

mod application_set;
mod argo;
mod causes;
mod cluster;
mod deployment;
mod flux;
mod follow;
mod helmfile;
mod index;
mod known;
mod load;
mod object;
mod pairs;
mod roots;
mod side;
mod unknown;
mod variables;

pub use causes::Causes;
pub use deployment::Deployment;
pub use follow::{Followed, Output, deployers, follow, is_among_flux};
pub use helmfile::HELMFILES;
pub use index::Index;
pub use load::HASH;
pub use roots::{Clusters, count_definitions};
pub use unknown::is_encrypted;

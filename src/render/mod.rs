//! A release and its values in, a masked render out. Only this folder runs `helm template`.

mod abridged;
mod agreement;
mod baselines;
mod comparable;
mod dependence;
mod group;
mod helm_runs;
mod outputs;
mod plan;
mod printed;
mod renderer;
mod request;
mod traces;
mod vary;

pub use agreement::traced_manifests;
pub use group::RenderedGroup;
pub use helm_runs::HelmRuns;
pub use outputs::follow;
pub use plan::{CellGroup, Plan, PlannedCell};
pub use printed::PrintedBy;
pub use renderer::{Renderer, Trust};
pub use request::Request;
#[cfg(test)]
pub use traces::of_files;
pub use traces::{Surveys, Traced, Traces};
pub use vary::Varied;

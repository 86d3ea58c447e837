//! A release and its values in, a masked render out. Only this folder has helm render.

mod group;
mod helm_runs;
mod plan;
mod renderer;
mod request;
pub mod shards;
mod versions;

pub use group::RenderedGroup;
pub use helm_runs::HelmRuns;
pub use plan::{CellGroup, Plan, PlannedCell};
pub use renderer::{CONFIRMING, Renderer};
pub use request::Request;

//! What one side can deploy: a chart, a kustomization or manifests, read from a commit or the working tree.

mod chart;
mod content;
mod controllers;
mod delivery;
mod kustomize;
mod loader;
mod moves;
pub mod post_renderer;
mod release;
mod repo;
mod source;

pub use chart::dependencies::Resolver;
pub use chart::lock::satisfies;
pub use chart::package::Package;
pub use chart::remote::Wanted;
pub use chart::schema_files::UNREADABLE as UNREADABLE_SCHEMA;
pub use chart::values::{Values, ValuesFile};
pub use chart::{Chart, apis_defined_in};
pub use content::Content;
pub use controllers::{Controller, Treatment};
pub use delivery::{Delivery, Ending};
pub use kustomize::bundle::{Bundle, FileSet, MARKERS, Overlay, marker_in};
pub use loader::Loader;
pub use post_renderer::PostRender;
pub use release::Release;
pub use repo::baseline::Baseline;
pub use repo::ci::in_ci;
pub use repo::head_files::HeadFiles;
pub use repo::tree::Tree;
pub use repo::versions::newest_allowed;
pub use repo::workspace::Workspace;
pub use repo::{ci, versions};
pub use source::{ACCEPTED_SUFFIX, Missing, SNAPSHOT_START, Source, accepted_files};

#[cfg(any(test, feature = "fuzzing"))]
pub use chart::helmignore::HelmIgnore;

//! What each side deploys. Only this folder knows whether that is a chart, a kustomization, manifests,
//! or a release of Flux, Argo CD or helmfile.

mod baseline;
mod before;
mod builds;
mod bundle;
mod case_values;
mod chart;
mod checkout;
mod ci;
mod content;
mod delivery;
mod dependencies;
mod discover;
pub mod gitops;
mod head_files;
mod helmignore;
pub mod left_out;
mod lines;
mod loader;
mod lock;
mod matrix_files;
mod moves;
mod named;
mod package;
mod part;
mod paths;
mod post_renderer;
mod private;
pub mod record;
mod release;
mod releases;
mod remote;
pub mod select;
mod source;
mod target;
mod tree;
mod values;
mod values_schema;
mod versions;
mod workspace;

pub use before::Before;
pub use case_values::{CaseValues, LeftOut, ValuesReader};
pub use chart::Chart;
pub use ci::in_ci;
pub use content::Content;
pub use delivery::{Controller, Delivery, Ending};
pub use lines::{Locator, line_in_message};
pub use loader::Loader;
pub use matrix_files::DEFAULT_MATRIX;
pub use package::Package;
pub use paths::charts_below;
pub use release::Release;
pub use releases::Releases;
pub use remote::Wanted;
pub use source::{ACCEPTED_SUFFIX, SNAPSHOT_START, Source, accepted_files};
pub use target::Target;
pub use tree::Tree;
pub use values::{Values, ValuesFile};

#[cfg(any(test, feature = "fuzzing"))]
pub use helmignore::HelmIgnore;

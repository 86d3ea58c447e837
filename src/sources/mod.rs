//! What each side deploys. Only this folder knows whether that is a chart, a kustomization or manifests.

mod baseline;
mod before;
mod case_values;
mod chart;
mod checkout;
mod dependencies;
mod discover;
mod head_files;
mod helmignore;
mod kustomization;
mod lines;
mod package;
mod post_renderer;
pub mod record;
mod release;
mod remote;
pub mod select;
mod source;
mod target;
mod tree;
mod values;
mod values_schema;
mod workspace;

pub use baseline::in_ci;
pub use before::Before;
pub use case_values::{CaseValues, ValuesReader};
pub use chart::Chart;
pub use discover::{DEFAULT_MATRIX, charts_below};
pub use lines::{Locator, line_in_message};
pub use package::Package;
pub use release::{Content, Release, Releases};
pub use remote::Remotes;
pub use source::Source;
pub use target::Target;
pub use tree::Tree;
pub use values::{Values, ValuesFile};

//! Every check, and which commands run it. Each has a folder, and none prints.

mod accepted;
mod changed_lines;
mod changes;
mod claimed_apis;
mod conflicts;
mod coverage;
mod deployed;
mod driver;
mod duplicates;
mod expectations;
mod explore;
mod failures;
mod finish;
mod gaps;
mod hazards;
mod idle_selectors;
mod ignored_values;
mod immutable;
mod installer;
mod lint;
mod lookups;
mod not_compared;
mod one_sided;
mod placement;
mod release_size;
mod render_failures;
mod results;
mod reuse_values;
mod snapshots;
mod source_lines;
mod table;
mod unstable;
mod validation;
mod wiring;

pub use accepted::AcceptedChanges;
pub use accepted::file::Subject;
pub use finish::Finisher;
pub use hazards::Installer;
pub use snapshots::{Decide, Proposal, ProposalKind, of_removed_releases};
pub use source_lines::SourceLines;
pub use table::{Inputs, run};
pub use validation::named_definitions;
pub use validation::validator::Validator;
#[cfg(any(test, feature = "fuzzing"))]
pub use {accepted::file as accepted_file, snapshots::store::Store, validation::admission::Admission};

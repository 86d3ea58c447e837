//! What checks find, and its way into the report: graded, located, redacted and matched with what was accepted.

mod accepted;
pub mod defaults;
mod failures;
mod finish;
mod results;
mod source_lines;

pub use accepted::AcceptedChanges;
pub use accepted::file::Subject;
pub use failures::{failure_after, failure_finding};
pub use finish::Finisher;
pub use results::{Consequence, Explored, Results, Validated, What};
pub use source_lines::SourceLines;

#[cfg(any(test, feature = "fuzzing"))]
pub use accepted::file;

//! Checks of the matrix and its cells: what renders, what was compared, and what is stored.

pub mod gaps;
pub mod lint;
pub mod not_compared;
pub mod one_sided;
pub mod render_failures;
pub mod snapshots;

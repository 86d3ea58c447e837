//! What a chart declares, reads and offers as values.

mod comments;
mod declared;
pub mod examples;
pub mod field;
pub mod known;
pub mod reads;
pub mod samples;
pub mod scheduling_values;
pub mod schema;
mod shapes;
pub mod suites;
pub mod uncovered;

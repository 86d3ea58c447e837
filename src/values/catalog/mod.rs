//! What a chart declares, reads and offers as values.

pub mod comments;
pub mod declared;
pub mod examples;
pub mod field;
pub mod known;
pub mod reads;
pub mod samples;
pub mod scheduling_values;
pub mod schema;
pub mod shapes;
pub mod suites;
pub mod uncovered;

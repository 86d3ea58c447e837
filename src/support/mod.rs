//! Small tools that every stage uses and that know nothing of charts.

pub mod digest;
pub mod files;
pub mod limits;
pub mod memo;
pub mod process;
pub mod scratch;
pub mod words;

//! What running templates work on: values, their origins, and the text that they print.

pub mod context;
pub mod format;
pub mod output;
pub mod time;
pub mod value;

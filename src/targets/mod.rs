//! What a run compares: each matrix with its source on both sides.

mod before;
mod case_values;
mod deployed;
mod find;
mod lines;
mod part;
mod private;
pub mod record;
mod releases;
mod target;

pub use before::Before;
pub use case_values::{CaseValues, LeftOut, ValuesReader};
pub use deployed::causes::Causes;
pub use deployed::follow::{Followed, Output, follow};
pub use find::libraries;
pub use find::matrix_files::DEFAULT_MATRIX;
pub use find::paths::charts_below;
pub use find::{left_out, select};
pub use lines::{Locator, line_in_message};
pub use releases::Releases;
pub use target::{Needed, Target};

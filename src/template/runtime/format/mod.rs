//! How values become text: Go's `fmt` with its verbs and names of types, JSON, YAML and TOML.

pub mod json;
pub mod printer;
pub mod printf;
pub mod scalars;
pub mod toml;
pub mod types;
pub mod yaml;

pub use printer::{NO_VALUE, plain, printed};
pub use printf::printf;
pub use scalars::{is_printable, quoted, shortest};
pub use types::{kind_name, type_name};

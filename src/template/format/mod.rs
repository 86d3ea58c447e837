//! Go's `fmt`: how values print, `printf`'s verbs, and the names of types.

mod printer;
mod printf;
mod scalars;
mod types;

pub use printer::{NO_VALUE, plain, printed};
pub use printf::printf;
pub use scalars::{is_printable, quoted, shortest};
pub use types::{kind_name, type_name};

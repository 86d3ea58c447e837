//! Small tools that every stage uses and that know nothing of charts.

pub mod cache;
mod constraint;
mod digest;
mod files;
pub mod limits;
mod memo;
mod pair;
mod pattern;
pub mod process;
pub mod progress;
pub mod scratch;
mod shell;
mod words;

pub use cache::Cache;
pub use constraint::{allows, is_constraint, parse_version, strict_version};
pub use digest::{Digest, hash};
pub use files::{
    TEMPORARY_PREFIX, absolute, current_folder, decode, has_extension, read_bytes, read_limited, read_text,
    seen_from, shown, slashed, write_atomically, write_scratch,
};
pub use memo::{Memo, lock};
pub use pair::{Pair, Phase, Phases};
pub use pattern::Pattern;
pub use process::{Command, Fault, Output};
pub use shell::{shell_line, without_flag};
pub use words::{NOT_IN_A_URL, boolean, count, some_of, suggestion};

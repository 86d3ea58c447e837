//! Reads Go templates without running them, to learn what a render can depend on.

mod reach;
mod references;
mod syntax;
mod traits;
mod version_use;

pub use references::{Helpers, References, ValuePath};
pub use syntax::{Action, Template, Term};
pub use traits::{Traits, Volatility};

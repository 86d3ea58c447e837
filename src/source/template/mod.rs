//! Reads Go templates without running them, to learn what a render can depend on.

pub mod syntax;
pub mod traits;
pub mod version_use;

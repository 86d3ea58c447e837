//! Reads Go templates without running them, to learn what a render can depend on.

mod reach;
pub mod references;
pub mod syntax;
pub mod traits;
pub mod version_use;

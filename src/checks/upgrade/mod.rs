//! Checks of the upgrade from the baseline's render to the head's.

pub mod changes;
pub mod contents;
pub mod deployed;
pub mod hazards;
pub mod immutable;
pub mod lookups;
pub mod revisions;
pub mod without_cluster;

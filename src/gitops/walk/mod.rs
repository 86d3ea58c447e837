//! The walk that the controllers share, from a cluster's roots to all that it deploys.

mod across;
pub mod cluster;
pub mod definitions;
pub mod roots;

//! Makes a target of each release that a controller deploys. `levels` pairs the deployments of the two
//! sides, and `follow` keeps the pairs that differ.

pub mod causes;
pub mod edits;
mod endings;
pub mod follow;
pub mod levels;
pub mod moved;
pub mod names;
mod neighbours;
pub mod pairs;
pub mod start;

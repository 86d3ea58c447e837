//! Differential tests against a real control plane on loopback. `make oracle` runs them.

mod admission;
mod control_plane;
mod hazards;
mod scheduler;
mod upgrades;

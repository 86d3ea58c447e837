//! Runs the binary as a user would, against the real helm and git.
//!
//! `CHARTPROOF_TEST_HELM` is `helm3` or `helm4` (the default); `make test` runs both.
#![cfg(unix)]

mod accept;
mod action;
mod admission;
mod argo;
mod baseline;
mod breaks;
mod browser;
mod ci;
mod comparable;
mod contents;
mod controllers;
mod dependencies;
mod expect;
mod explore;
mod faults;
mod flux;
mod folding;
mod gate;
mod guides;
mod harness;
mod hazards;
mod helm_charts;
mod helmfile;
mod left_out;
mod loosened;
mod maintainer;
mod matrix;
mod noise;
mod offline;
mod oracle;
mod placement;
mod policies;
mod promises;
mod proof;
mod properties;
mod published;
mod registry;
mod reports;
mod rules;
mod secrets;
mod server;
mod setup;
mod snapshots;
mod sources;
mod speed;
mod submodules;
mod tracer;
mod untrusted;
mod upgrades;
mod validation;
mod wiring;
mod witnesses;

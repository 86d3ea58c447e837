//! Finds the targets of a run, from the command line and the files that are there.

mod between;
pub mod discover;
pub mod left_out;
pub mod libraries;
pub mod matrix_files;
pub mod named;
pub mod paths;
pub mod select;

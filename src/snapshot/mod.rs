//! Stored renders: their stable text, and the folder that holds them.

pub mod form;
pub mod store;

//! The repository: its working tree, its commits, and which of them is the baseline.

pub mod baseline;
pub mod checkout;
pub mod ci;
pub mod head_files;
pub mod tree;
pub mod versions;
pub mod workspace;

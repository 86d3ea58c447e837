//! Kustomizations and folders of manifests: their files, and their builds.

pub mod builds;
pub mod bundle;

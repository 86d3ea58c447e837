//! How a matrix finds the files that it names.

use std::path::{Path, PathBuf};

use anyhow::Result;

/// The files of one side, whether in the working tree or in a commit.
pub trait Files {
    /// The files that a path or glob names, in order. A folder names the YAML and JSON below it.
    fn glob(&self, folder: &Path, pattern: &str) -> Result<Vec<PathBuf>>;
}

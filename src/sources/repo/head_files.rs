//! The head's files, and with `--head` also those of a matrix that is not committed.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result};

use super::tree::Tree;
use crate::config::{Files, Matrix};
use crate::support::shown;

pub struct HeadFiles<'a> {
    pub tree: &'a Tree,
    /// The file system as it is.
    pub disk: &'a Tree,
    pub matrix: &'a Matrix,
}

impl HeadFiles<'_> {
    /// Whether the matrix file is the working tree's although the head is a commit.
    fn falls_back(&self) -> Result<bool> {
        let file = self.matrix.path.as_ref();
        Ok(self.tree.commit.is_some()
            && file.map_or(Ok(false), |file| self.tree.is_file(file).map(|found| !found))?)
    }

    pub fn find(&self, path: &Path) -> Result<Option<String>> {
        match self.tree.read(path)? {
            None if self.falls_back()? => self.disk.read(path),
            text => Ok(text),
        }
    }

    pub fn read(&self, path: &Path) -> Result<String> {
        self.find(path)?.with_context(|| format!("{} does not exist", shown(path)))
    }

    /// Each file that paths or globs of the matrix name, with its text.
    pub fn read_all(&self, patterns: &[String]) -> Result<Vec<(PathBuf, String)>> {
        let paths: Vec<Vec<PathBuf>> = patterns
            .iter()
            .map(|pattern| self.matrix.expand(self, pattern).map_err(|error| self.matrix.blame(error)))
            .collect::<Result<_>>()?;
        paths.concat().into_iter().map(|path| self.read(&path).map(|text| (path, text))).collect()
    }
}

impl Files for HeadFiles<'_> {
    fn glob(&self, folder: &Path, pattern: &str) -> Result<Vec<PathBuf>> {
        match self.tree.glob(folder, pattern)? {
            none if none.is_empty() && self.falls_back()? => self.disk.glob(folder, pattern),
            found => Ok(found),
        }
    }
}

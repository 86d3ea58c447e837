//! How much of a chart's templates the cells run.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct Coverage {
    /// How many templates can give a resource, and how many did.
    pub templates: usize,
    pub rendered: usize,
    #[serde(default)]
    pub files: Vec<FileCoverage>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct FileCoverage {
    /// From the repository's root.
    pub file: String,
    /// Those that can print or decide something.
    pub lines: Vec<LineCoverage>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct LineCoverage {
    pub line: usize,
    /// How many cells ran it.
    pub cells: usize,
    /// Each `if`, `with` and `range` that begins on it.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub branches: Vec<BranchCoverage>,
}

/// How many cells went each way.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
pub struct BranchCoverage {
    pub taken: usize,
    pub not_taken: usize,
}

impl Coverage {
    pub fn all_lines(&self) -> impl Iterator<Item = &LineCoverage> + Clone {
        self.files.iter().flat_map(|file| &file.lines)
    }

    pub fn lines(&self) -> (usize, usize) {
        LineCoverage::lines(self.all_lines())
    }

    pub fn branches(&self) -> (usize, usize) {
        LineCoverage::branches(self.all_lines())
    }
}

impl LineCoverage {
    /// How many of the lines ran, and how many there are.
    pub fn lines<'a>(all: impl IntoIterator<Item = &'a Self>) -> (usize, usize) {
        reached(all.into_iter().map(|line| line.cells))
    }

    /// The same for their branches, counting each way.
    pub fn branches<'a>(all: impl IntoIterator<Item = &'a Self>) -> (usize, usize) {
        reached(all.into_iter().flat_map(|line| &line.branches).flat_map(|one| [one.taken, one.not_taken]))
    }
}

fn reached(counts: impl Iterator<Item = usize>) -> (usize, usize) {
    counts.fold((0, 0), |(some, all), cells| (some + usize::from(cells > 0), all + 1))
}

//! The parts that the matrix files for one chart and for many have in common.

use std::path::Path;

use anyhow::Result;
use indexmap::IndexMap;

use super::chart_testing::ChartTesting;
use crate::manifest::emit;
use crate::support::seen_from;
use crate::tools::Repository;

pub const HEADER: &str = "# What `chartproof check` renders and compares. Paths are relative to this file.";

#[derive(Clone)]
pub struct Common {
    /// The branch to compare with, and whether chartproof would find it unaided.
    pub branch: Option<(String, bool)>,
    pub repositories: IndexMap<String, String>,
    pub omitted: Vec<String>,
}

pub fn quoted(text: &str) -> String {
    emit::inline(&text.into())
}

/// A path as a file in the folder spells it.
pub fn relative(path: &Path, folder: &Path) -> String {
    quoted(&seen_from(folder, path))
}

pub fn target_branch(
    repository: Option<&Repository>,
    chart_testing: &ChartTesting,
) -> Result<Option<(String, bool)>> {
    let Some(repository) = repository else { return Ok(None) };
    let found = repository.default_branch()?;
    if let Some(branch) = &chart_testing.branch {
        let remote = format!("{}/{branch}", chart_testing.remote);
        let name = if repository.commit(&remote)?.is_some() { remote } else { branch.clone() };
        let is_found = found.as_ref() == Some(&name);
        return Ok(Some((name, is_found)));
    }
    let current = repository.git().args(["branch", "--show-current"]).read()?.trim().to_owned();
    Ok(found.map(|found| (found, true)).or(Some((current, false)).filter(|(name, _)| !name.is_empty())))
}

impl Common {
    pub fn dependencies(&self) -> Vec<String> {
        let mut lines = Vec::new();
        if !self.omitted.is_empty() {
            lines.push(format!("omit_dependencies: {}", emit::inline(&self.omitted.clone().into())));
        }
        if !self.repositories.is_empty() {
            lines.push("\n# For dependencies that name their repository as `@NAME`.\nrepositories:".into());
            lines.extend(
                self.repositories.iter().map(|(name, url)| format!("  {}: {}", quoted(name), quoted(url))),
            );
        }
        lines
    }

    pub fn gate(&self, new_only: bool) -> Vec<String> {
        let mut lines = vec!["\nbaseline:".to_owned()];
        lines.extend(self.branch.iter().map(|(name, is_found)| match is_found {
            true => format!("  # ref: {name} # by default the pull request's target, else this"),
            false => format!("  ref: {}", quoted(name)),
        }));
        lines.push(format!(
            "  new_only: {new_only} # whether findings that the baseline has too are let through"
        ));
        lines.push("\n# Classes of change that fail: scheduling, capacity, workload, version, other.".into());
        lines.push("fail_on: [scheduling]\n".into());
        lines
    }
}

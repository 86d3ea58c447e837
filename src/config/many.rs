//! A matrix file for all the charts in some folders.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::file::Case;
use super::files::Files;
use super::matrix::{CI_VALUES, Matrix};
use super::shorthand::{List, Short};
use crate::support::{Pattern, seen_from};

/// A pattern with a slash is for the whole path, and one without for the folder's name.
fn matches_chart(pattern: &Pattern, chart: &str) -> bool {
    match pattern.text().contains('/') {
        true => pattern.matches(chart) || pattern.matches(&format!("./{chart}")),
        false => pattern.matches(chart.rsplit('/').next().unwrap_or(chart)),
    }
}

impl Matrix {
    pub fn is_for_many(&self) -> bool {
        !self.file.charts.is_empty()
    }

    pub fn chart_folders(&self) -> Result<Vec<PathBuf>> {
        ensure!(
            self.source_keys() == (None, None, None, &[]),
            "`charts` takes the place of any other source"
        );
        self.file.charts.iter().map(|folder| self.resolve(folder)).collect()
    }

    pub fn excludes(&self, chart: &Path) -> bool {
        self.file.exclude.iter().any(|pattern| matches_chart(&pattern.0, &seen_from(&self.folder, chart)))
    }

    /// The matrix of one of its charts, as that would be written for the chart alone.
    pub fn of_chart(&self, chart: &Path, files: &dyn Files) -> Result<Self> {
        let (name, mut own) = (seen_from(&self.folder, chart), self.clone());
        if !files.glob(chart, CI_VALUES)?.is_empty() {
            let each = List(vec![format!("{}/{CI_VALUES}", globset::escape(&name))]);
            own.file.cases.0.push(Short(Case { each, ..Case::default() }));
        }
        let skipped =
            self.file.skip_cases.iter().flatten().filter(|(pattern, _)| matches_chart(&pattern.0, &name));
        for case in skipped.flat_map(|(_, cases)| cases.iter()) {
            own.file.cases.0.retain(|other| other.0.name.as_ref() != Some(case));
            own.file.cases.0.push(Short(Case { name: Some(case.clone()), skip: true, ..Case::default() }));
        }
        own.snapshots = self.snapshots.as_ref().map(|folder| format!("{folder}/{}", name.replace("../", "")));
        own.file.chart = Some(name);
        Ok(own)
    }
}

//! A matrix file for all the charts in some folders.

use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};

use super::file::Case;
use super::files::Files;
use super::matrix::{CI_VALUES, Matrix};
use super::shorthand::{List, Short};
use crate::support::slashed;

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
        self.file.exclude.iter().any(|pattern| pattern.0.matches_tail(&self.relative(chart)))
    }

    /// The matrix of one of its charts, as that would be written for the chart alone.
    pub fn of_chart(&self, chart: &Path, files: &dyn Files) -> Result<Self> {
        let (name, mut own) = (self.relative(chart), self.clone());
        if !files.glob(chart, CI_VALUES)?.is_empty() {
            let each = List(vec![format!("{name}/{CI_VALUES}")]);
            own.file.cases.0.push(Short(Case { each, ..Case::default() }));
        }
        let skipped =
            self.file.skip_cases.iter().flatten().filter(|(pattern, _)| pattern.0.matches_tail(&name));
        for case in skipped.flat_map(|(_, cases)| cases.iter()) {
            own.file.cases.0.retain(|other| other.0.name.as_ref() != Some(case));
            own.file.cases.0.push(Short(Case { name: Some(case.clone()), skip: true, ..Case::default() }));
        }
        own.snapshots = self.snapshots.as_ref().map(|folder| format!("{folder}/{}", name.replace("../", "")));
        own.file.chart = Some(name);
        Ok(own)
    }

    fn relative(&self, chart: &Path) -> String {
        let path = pathdiff::diff_paths(chart, &self.folder).unwrap_or_else(|| chart.to_owned());
        Some(slashed(&path)).filter(|path| !path.is_empty()).unwrap_or(".".into())
    }
}

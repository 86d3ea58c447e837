//! Reads each case's values as the head has them, and as the comparison uses them.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result};

use super::target::Target;
use super::values::{Values, ValuesFile};
use crate::config::{BaselineValues, ExpandedCase, Files, Layer, Role};
use crate::model::Comparison;
use crate::support::{Memo, Pair, shown};

/// The values of one case.
pub struct CaseValues {
    pub head: Values,
    /// What the two sides are compared with.
    pub compared: Option<Pair<Values>>,
    /// `Compared` if it is to be.
    pub comparison: Comparison,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Origin {
    Head,
    Baseline,
    CommandLine,
}

pub struct ValuesReader<'a> {
    target: &'a Target,
    files: Memo<(PathBuf, Origin), Option<Arc<ValuesFile>>>,
    /// Values files that the baseline lacks.
    pub left_out: BTreeSet<String>,
    /// Those of the baseline's matrix file, by name.
    cases_before: HashMap<String, Arc<ExpandedCase>>,
}

impl<'a> ValuesReader<'a> {
    pub fn new(target: &'a Target) -> Self {
        let uses_own = target.matrix.baseline.values == BaselineValues::Own;
        let old_matrix =
            target.before.baseline.as_ref().zip(target.before.matrix.clone()).filter(|_| uses_own);
        let old_cells = old_matrix.and_then(|(baseline, (source, mut matrix))| {
            matrix.fence.clone_from(&target.matrix.fence);
            matrix.cells(&*baseline.tree, source.chart(), || Ok(target.cells[0].version.clone())).ok()
        });
        let cases_before =
            old_cells.into_iter().flatten().map(|cell| (cell.case.name.clone(), cell.case)).collect();
        Self { target, files: Memo::default(), left_out: BTreeSet::new(), cases_before }
    }

    pub fn read(&mut self, case: &ExpandedCase) -> Result<CaseValues> {
        let has_baseline = self.target.before.side().is_some();
        let (mut own, mut before) = (Values::default(), Values::default());
        let (mut has_new_files, mut keeps_something, mut missing) = (false, false, Vec::new());
        for layer in &case.layers {
            let mut old_files = Vec::new();
            for path in &layer.files {
                let file = self.at_head(path, layer.role)?;
                own.push_file(Arc::clone(&file));
                let serves_both = layer.role == Role::Caller || !has_baseline;
                match if serves_both { Some(file) } else { self.at_baseline(path)? } {
                    Some(old) => {
                        keeps_something |= layer.role == Role::Own;
                        old_files.push(old);
                    }
                    None => {
                        has_new_files |= layer.role == Role::Own;
                        missing.push(shown(path));
                    }
                }
            }
            self.with_deleted(layer, old_files)?.into_iter().for_each(|file| before.push_file(file));
            keeps_something |= layer.role == Role::Own && !layer.settings.is_empty();
            own.push_settings(&layer.settings);
            before.push_settings(&layer.settings);
        }

        let comparison = match has_baseline {
            _ if case.fails.is_some() => Comparison::MustFail,
            false => Comparison::NoBaseline,
            true if has_new_files && !keeps_something => Comparison::NewCase,
            true if !case.compare => Comparison::Excluded,
            true => Comparison::Compared,
        };
        let uses_own = self.target.matrix.baseline.values == BaselineValues::Own;
        if comparison == Comparison::Compared && !uses_own {
            self.left_out.extend(missing);
        }
        if let Some(old) = self.cases_before.get(&case.name).filter(|_| uses_own) {
            before = self.as_the_baseline_had_it(old)?;
        }
        let compared = (has_baseline && comparison != Comparison::MustFail).then(|| {
            let is_own = uses_own || before.digest() == own.digest();
            Pair { head: if is_own { own.clone() } else { before.clone() }, base: before }
        });
        Ok(CaseValues { head: own, compared, comparison })
    }

    /// A layer's baseline files with those that its globs match there and the head has deleted.
    fn with_deleted(&self, layer: &Layer, mut kept: Vec<Arc<ValuesFile>>) -> Result<Vec<Arc<ValuesFile>>> {
        let Some(baseline) = &self.target.before.baseline else { return Ok(kept) };
        let patterns = layer.patterns.iter();
        let matched = patterns
            .map(|pattern| baseline.tree.glob(&self.target.matrix.folder, pattern))
            .collect::<Result<Vec<_>>>()?
            .concat();
        let deleted: Vec<&PathBuf> =
            matched.iter().filter(|path| !kept.iter().any(|file| file.path == **path)).collect();
        for path in &deleted {
            kept.extend(
                baseline.tree.read(path)?.map(|text| Arc::new(ValuesFile::new((*path).clone(), text))),
            );
        }
        if !deleted.is_empty() {
            kept.sort_by_key(|file| matched.iter().position(|path| *path == file.path));
        }
        Ok(kept)
    }

    /// The values of a case of the baseline's own matrix file.
    fn as_the_baseline_had_it(&self, case: &ExpandedCase) -> Result<Values> {
        let mut values = Values::default();
        for layer in &case.layers {
            for path in &layer.files {
                let file = if layer.role == Role::Caller {
                    Some(self.at_head(path, layer.role)?)
                } else {
                    self.at_baseline(path)?
                };
                file.into_iter().for_each(|file| values.push_file(file));
            }
            values.push_settings(&layer.settings);
        }
        Ok(values)
    }

    fn at_head(&self, path: &Path, role: Role) -> Result<Arc<ValuesFile>> {
        let read = || {
            let text = match role {
                Role::Caller => self
                    .target
                    .disk
                    .read(path)?
                    .map_or_else(|| self.target.tree.read(path), |text| Ok(Some(text)))?,
                _ => Some(self.target.files().read(path)?),
            };
            Ok::<_, anyhow::Error>(text.map(|text| Arc::new(ValuesFile::new(path.to_owned(), text))))
        };
        // A file from the command line is read as it lies, whatever the matrix makes of that path.
        let origin = if role == Role::Caller { Origin::CommandLine } else { Origin::Head };
        self.files
            .try_get((path.to_owned(), origin), read)?
            .with_context(|| format!("the values file {} does not exist", shown(path)))
    }

    fn at_baseline(&self, path: &Path) -> Result<Option<Arc<ValuesFile>>> {
        self.files.try_get((path.to_owned(), Origin::Baseline), || {
            let (Some(baseline), Some(old)) = (&self.target.before.baseline, self.target.file_before(path)?)
            else {
                return Ok(None);
            };
            Ok(baseline.tree.read(&old)?.map(|text| Arc::new(ValuesFile::new(old, text))))
        })
    }
}

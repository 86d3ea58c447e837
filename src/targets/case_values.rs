//! Reads each case's values as the head has them, and as the comparison uses them.

use std::collections::{BTreeSet, HashMap};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Context as _, Result};

use super::target::Target;
use crate::config::{BaselineValues, ExpandedCase, Files, Layer, Matrix, Role, Setting};
use crate::model::Comparison;
use crate::sources::{Values, ValuesFile};
use crate::support::{Memo, Pair, shown};

/// The values of one case.
pub struct CaseValues {
    pub head: Values,
    /// What the two sides are compared with.
    pub compared: Option<Pair<Values>>,
    /// `Compared` if it is to be.
    pub comparison: Comparison,
    /// Values for both sides, in order, should the baseline refuse those of `compared`.
    /// Each comes with the keys that it lacks.
    pub fallbacks: Vec<(Values, Vec<String>)>,
    /// The files that the head has edited, and that the comparison takes as they were.
    pub edited: Vec<PathBuf>,
}

/// What a comparison goes without.
#[derive(Default)]
pub struct LeftOut {
    /// Values files that the baseline lacks.
    pub new_files: BTreeSet<String>,
    pub edited_files: BTreeSet<PathBuf>,
    /// The keys of the matrix's settings that the baseline refuses.
    pub settings: BTreeSet<String>,
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Origin {
    Head,
    Baseline,
    CommandLine,
}

#[derive(Default)]
struct Stacked {
    head: Values,
    before: Values,
    /// As in [`CaseValues`].
    edited: Vec<PathBuf>,
    /// The files that the baseline lacks.
    missing: Vec<String>,
    /// Whether one of those is the case's own.
    has_new_files: bool,
    /// Whether the case has a setting of its own, or a file that the baseline has too.
    keeps_something: bool,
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
        let is_needed = |(_, (_, old)): &(_, (_, Matrix))| {
            target.matrix.baseline.values == BaselineValues::Own || old.digest() != target.matrix.digest()
        };
        let old_matrix = target.before.baseline.as_ref().zip(target.before.matrix.clone()).filter(is_needed);
        let old_cells = old_matrix.and_then(|(baseline, (source, mut matrix))| {
            matrix.fence.clone_from(&target.matrix.fence);
            matrix.cells(&*baseline.tree, source.chart(), || Ok(vec![target.cells[0].version.clone()])).ok()
        });
        let cases_before =
            old_cells.into_iter().flatten().map(|cell| (cell.case.name.clone(), cell.case)).collect();
        Self { target, files: Memo::default(), left_out: BTreeSet::new(), cases_before }
    }

    /// Stacks the case's layers as each side has them.
    fn stack(&self, case: &ExpandedCase, has_baseline: bool) -> Result<Stacked> {
        let uses_own = self.target.matrix.baseline.values == BaselineValues::Own;
        let mut stacked = Stacked::default();
        for layer in &case.layers {
            let (is_own, is_callers) = (layer.role == Role::Own, layer.role == Role::Caller);
            let mut old_files = Vec::new();
            for path in &layer.files {
                let file = self.at_head(path, layer.role)?;
                stacked.head.push_file(Arc::clone(&file));
                let old = if has_baseline { self.at_baseline(path)? } else { None };
                if (is_callers || !uses_own) && old.as_ref().is_some_and(|old| old.tree != file.tree) {
                    stacked.edited.push(path.clone());
                }
                let serves_both = is_callers || !has_baseline;
                match if serves_both { Some(file) } else { old } {
                    Some(old) => {
                        stacked.keeps_something |= is_own;
                        old_files.push(old);
                    }
                    None => {
                        stacked.has_new_files |= is_own;
                        stacked.missing.push(shown(path));
                    }
                }
            }
            for file in self.with_deleted(layer, old_files)? {
                stacked.before.push_file(file);
            }
            stacked.keeps_something |= is_own && !layer.settings.is_empty();
            stacked.head.push_settings(&layer.settings);
            stacked.before.push_settings(&layer.settings);
        }
        Ok(stacked)
    }

    pub fn read(&mut self, case: &ExpandedCase) -> Result<CaseValues> {
        let has_baseline = self.target.before.side().is_some();
        let Stacked { head: mut own, mut before, mut edited, missing, has_new_files, keeps_something } =
            self.stack(case, has_baseline)?;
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
        let mut compared = (has_baseline && comparison != Comparison::MustFail).then(|| {
            let is_own = uses_own || before.digest() == own.digest();
            Pair { head: if is_own { own.clone() } else { before.clone() }, base: before }
        });
        if let Some((needed, Pair { base, head })) = self.target.needed.get(&case.name).zip(compared.as_mut())
        {
            for values in [base, head].into_iter().chain(needed.failure.is_some().then_some(&mut own)) {
                values.push_settings(&needed.settings);
            }
        }
        let is_compared = comparison == Comparison::Compared;
        let fallbacks = match &compared {
            Some(pair) if is_compared => self.fallbacks(case, &pair.base)?,
            _ => Vec::new(),
        };
        edited.retain(|_| is_compared);
        Ok(CaseValues { head: own, compared, comparison, fallbacks, edited })
    }

    /// The case as the baseline's matrix has it; then without one, and without all, of the settings that are new.
    fn fallbacks(&self, case: &ExpandedCase, values: &Values) -> Result<Vec<(Values, Vec<String>)>> {
        let matrix = &self.target.matrix;
        let old = self.cases_before.get(&case.name);
        let is_unchanged =
            self.target.before.matrix.as_ref().is_some_and(|(_, old)| old.digest() == matrix.digest());
        let is_old = |setting: &&Setting| {
            old.is_some_and(|old| old.layers.iter().any(|layer| layer.settings.contains(setting)))
        };
        let own = case.layers.iter().filter(|layer| layer.role != Role::Caller && !is_unchanged);
        let new = Vec::from_iter(
            own.flat_map(|layer| &layer.settings)
                .filter(|setting| !is_old(setting) && values.settings.contains(setting)),
        );
        let keys = |settings: &[&Setting]| {
            Vec::from_iter(
                settings.iter().filter_map(|one| Some(one.assignment.split_once('=')?.0.to_owned())),
            )
        };
        let without = |dropped: &[&Setting]| {
            let settings =
                values.settings.iter().filter(|setting| !dropped.contains(setting)).cloned().collect();
            (Values { settings, ..values.clone() }, keys(dropped))
        };
        let as_before =
            old.map(|old| self.as_the_baseline_had_it(old)).transpose()?.map(|old| (old, keys(&new)));
        let mut all =
            Vec::from_iter(as_before.into_iter().chain(new.chunks(1).map(without)).chain([without(&new)]));
        all.retain(|(other, _)| other.digest() != values.digest());
        Ok(all)
    }

    /// A layer's baseline files with those that its globs match there and the head has deleted.
    fn with_deleted(&self, layer: &Layer, mut kept: Vec<Arc<ValuesFile>>) -> Result<Vec<Arc<ValuesFile>>> {
        let Some(baseline) = &self.target.before.baseline else { return Ok(kept) };
        let glob = |pattern: &String| baseline.tree.glob(&self.target.matrix.folder, pattern);
        let matched = layer.patterns.iter().map(glob).collect::<Result<Vec<_>>>()?.concat();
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
                if layer.role == Role::Caller {
                    values.push_file(self.at_head(path, layer.role)?);
                } else if let Some(file) = self.at_baseline(path)? {
                    values.push_file(file);
                }
            }
            values.push_settings(&layer.settings);
        }
        Ok(values)
    }

    fn at_head(&self, path: &Path, role: Role) -> Result<Arc<ValuesFile>> {
        let read = || {
            let text = match role {
                Role::Caller => match self.target.disk.read(path)? {
                    None => self.target.tree.read(path)?,
                    text => text,
                },
                _ => Some(self.target.files().read(path)?),
            };
            anyhow::Ok(text.map(|text| Arc::new(ValuesFile::new(path.to_owned(), text))))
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

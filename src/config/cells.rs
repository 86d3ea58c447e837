//! Expands cases, axes and versions into cells.

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use regex::Regex;

use super::file::{AxisOption, Case};
use super::files::Files;
use super::matrix::{CI_VALUES, Matrix, OTHER_VALUES};
use super::shorthand::Checked;
use super::values::{Layer, Role, Set, Setting};
use crate::manifest::KubeVersion;
use crate::support::{Pattern, limits, seen_from, suggestion};

/// A case with one option of each of its axes.
#[derive(Clone, Debug)]
pub struct ExpandedCase {
    /// `case[+axis=option...]`
    pub name: String,
    /// Without the options.
    pub plain_name: String,
    pub layers: Vec<Layer>,
    pub compare: bool,
    pub fails: Option<Regex>,
    /// Whether its file is taken for values by its name alone, and may be something else.
    pub is_guessed: bool,
}

/// A case at one Kubernetes version.
#[derive(Clone, Debug)]
pub struct Cell {
    pub id: String,
    pub case: Arc<ExpandedCase>,
    pub version: KubeVersion,
}

impl Cell {
    pub fn matches(&self, pattern: &Pattern) -> bool {
        [&self.id, &self.case.name, &self.case.plain_name].iter().any(|name| pattern.matches(name))
    }
}

/// A case after `each` is expanded.
#[derive(Default)]
pub struct NamedCase<'a> {
    pub name: String,
    /// The file that `each` named it after.
    pub file: Option<PathBuf>,
    pub entry: Option<&'a Case>,
    pub is_guessed: bool,
}

impl Matrix {
    /// The cases that are not skipped. With `strict`, a glob must match something.
    pub fn cases(&self, files: &dyn Files, chart: Option<&Path>, strict: bool) -> Result<Vec<NamedCase<'_>>> {
        let from_file = |file: PathBuf, entry| NamedCase {
            name: file.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
            file: Some(file),
            entry,
            is_guessed: false,
        };
        let mut cases = Vec::new();
        if let (Some(chart), None) = (chart, &self.path) {
            cases.extend(files.glob(chart, CI_VALUES)?.into_iter().map(|file| from_file(file, None)));
        }
        for entry in self.file.cases.iter().map(|entry| &entry.0) {
            ensure!(entry.name.is_some() == entry.each.is_empty(), "a case needs either `name` or `each`");
            if let Some(name) = &entry.name {
                let name = checked_name(name)?.to_owned();
                cases.push(NamedCase { name, entry: Some(entry), ..NamedCase::default() });
            }
            for pattern in entry.each.iter() {
                let found =
                    if strict { self.expand(files, pattern)? } else { files.glob(&self.folder, pattern)? };
                cases.extend(found.into_iter().map(|file| from_file(file, Some(entry))));
            }
        }
        // `{name: x, skip: true}` also takes a case out of an `each`.
        let is_skip = |case: &NamedCase| case.entry.is_some_and(|entry| entry.skip);
        let skipped: HashSet<String> =
            cases.iter().filter(|case| is_skip(case)).map(|case| case.name.clone()).collect();
        if !cases.iter().any(|case| case.name == "default") {
            cases.insert(0, NamedCase { name: "default".into(), ..NamedCase::default() });
        }
        if let Some(chart) = chart.filter(|_| self.path.is_none() || self.is_for_many()) {
            for file in self.other_values(files, chart)? {
                let as_name = |path: &str| path.replace(['@', '+', '/', '\\'], "-");
                let name = as_name(seen_from(chart, &file.with_extension("")).trim_start_matches("ci/"));
                if cases.iter().all(|case| case.file.as_ref() != Some(&file)) {
                    let is_taken = cases.iter().any(|case| case.name == name && !is_skip(case));
                    let name = if is_taken { as_name(&seen_from(chart, &file)) } else { name };
                    cases.push(NamedCase { name, file: Some(file), entry: None, is_guessed: true });
                }
            }
        }
        cases.retain(|case| !(is_skip(case) || case.file.is_some() && skipped.contains(&case.name)));
        let mut seen = HashSet::new();
        if let Some(NamedCase { name, .. }) = cases.iter().find(|case| !seen.insert(&case.name)) {
            let line = self.line_of(name);
            bail!("{line}the case name `{name}` is used twice; a case from `each` is named after its file");
        }
        Ok(cases)
    }

    /// The files beside a chart that seem to hold values, and that nothing else gives it.
    fn other_values(&self, files: &dyn Files, chart: &Path) -> Result<Vec<PathBuf>> {
        // They are no part of what was asked for, so a folder that cannot be read is no error.
        let mut found = OTHER_VALUES.map(|pattern| files.glob(chart, pattern).unwrap_or_default()).concat();
        let common = self.layer(files, &self.file.values, None, Role::Common)?.files;
        found.retain(|file| {
            let name = file.file_name().unwrap_or_default().to_string_lossy();
            !name.contains(".schema.") && !common.contains(file) && !self.caller.values.files.contains(file)
        });
        Ok(found)
    }

    /// Every cell, in the order of the file. `chart` is `None` for a source that takes no values.
    pub fn cells(
        &self,
        files: &dyn Files,
        chart: Option<&Path>,
        default_versions: impl Fn() -> Result<Vec<KubeVersion>>,
    ) -> Result<Vec<Cell>> {
        let first = self.layer(files, &self.file.values, self.file.set.as_ref(), Role::Common)?;

        let mut cells = Vec::new();
        for case in self.cases(files, chart, true)? {
            let versions = self.versions_of(&case, &default_versions)?;
            for mut expanded in self.with_axes(files, &case, &first)? {
                expanded.layers.push(self.caller.values.clone());
                let expanded = Arc::new(expanded);
                let cell = |version: &KubeVersion| Cell {
                    id: format!("{}@{version}", expanded.name),
                    case: Arc::clone(&expanded),
                    version: version.clone(),
                };
                cells.extend(versions.iter().map(cell));
                within_limit(cells.len())?;
            }
        }
        let mut layers = cells.iter().flat_map(|cell| &cell.case.layers);
        let has_values = layers.any(|layer| !layer.files.is_empty() || !layer.settings.is_empty());
        ensure!(!has_values || chart.is_some(), "only a chart takes values; this source would ignore them");
        Ok(cells)
    }

    fn versions_of(
        &self,
        case: &NamedCase,
        default_versions: impl Fn() -> Result<Vec<KubeVersion>>,
    ) -> Result<Vec<KubeVersion>> {
        let asked = &self.caller.versions;
        let own = case.entry.map(|entry| expanded_ranges(&entry.kube_versions)).unwrap_or_default();
        let mut versions = match (own.is_empty(), asked.is_empty()) {
            (true, true) if self.file.kube_versions.is_empty() => default_versions()?,
            (true, true) => expanded_ranges(&self.file.kube_versions),
            (true, false) => asked.clone(),
            (false, true) => own,
            // A case that names its versions may not render on others.
            (false, false) => sharing_a_minor(asked, &own),
        };
        versions.extend(sharing_a_minor(&self.caller.vendor_versions, &versions));
        let mut seen = HashSet::new();
        versions.retain(|version| seen.insert(version.full.clone()));
        Ok(versions)
    }

    fn with_axes(&self, files: &dyn Files, case: &NamedCase, first: &Layer) -> Result<Vec<ExpandedCase>> {
        let mut plain = ExpandedCase {
            name: case.name.clone(),
            plain_name: case.name.clone(),
            layers: vec![first.clone()],
            compare: true,
            fails: None,
            is_guessed: case.is_guessed,
        };
        if let Some(entry) = case.entry {
            let role = if case.file.is_some() { Role::Common } else { Role::Own };
            plain.layers.push(self.layer(files, &entry.values, entry.set.as_ref(), role)?);
            plain.compare = entry.compare.unwrap_or(true);
            plain.fails = entry.fails.clone().map(|pattern| pattern.0);
        }
        let own = |file: PathBuf| Layer { files: vec![file], role: Role::Own, ..Layer::default() };
        plain.layers.extend(case.file.clone().map(own));

        let axes = || self.file.axes.iter().flatten();
        let wanted = case.entry.and_then(|entry| entry.axes.as_ref());
        let is_unknown = |name: &&String| !axes().any(|(axis, _)| axis == *name);
        if let Some(unknown) = wanted.and_then(|names| names.iter().find(is_unknown)) {
            let (line, hint) =
                (self.line_of(unknown), suggestion(unknown, axes().map(|(axis, _)| axis.as_str())));
            bail!("{line}the case `{}` takes the unknown axis `{unknown}`{hint}", case.name);
        }
        let mut all = vec![plain];
        for (axis, choices) in axes().filter(|(axis, _)| wanted.is_none_or(|names| names.contains(axis))) {
            ensure!(!choices.is_empty(), "{}the axis `{axis}` has no options", self.line_of(axis));
            within_limit(all.len() * choices.len())?;
            let mut options = Vec::new();
            for (name, option) in choices {
                let option: AxisOption = option.clone().unwrap_or_default();
                let layer = self.layer(files, &option.values, option.set.as_ref(), Role::Common)?;
                options.push((format!("+{}={}", checked_name(axis)?, checked_name(name)?), layer, option));
            }
            let mut extended = Vec::new();
            for expanded in &all {
                for (suffix, layer, option) in &options {
                    let mut one = expanded.clone();
                    one.name += suffix;
                    one.layers.push(layer.clone());
                    one.compare &= option.compare.unwrap_or(true);
                    one.fails = one.fails.or(option.fails.clone().map(|pattern| pattern.0));
                    extended.push(one);
                }
            }
            all = extended;
        }
        Ok(all)
    }

    fn layer(&self, files: &dyn Files, patterns: &[String], set: Option<&Set>, role: Role) -> Result<Layer> {
        let found: Vec<Vec<PathBuf>> =
            patterns.iter().map(|pattern| self.expand(files, pattern)).collect::<Result<_>>()?;
        let settings = Setting::from_map(set);
        Ok(Layer { files: found.concat(), patterns: patterns.to_vec(), settings, role })
    }
}

fn expanded_ranges(ranges: &[Checked<Vec<KubeVersion>>]) -> Vec<KubeVersion> {
    ranges.iter().flat_map(|range| range.0.clone()).collect()
}

/// Those of `versions` whose minor version is also that of one of the `others`.
fn sharing_a_minor(versions: &[KubeVersion], others: &[KubeVersion]) -> Vec<KubeVersion> {
    let is_shared = |version: &&KubeVersion| others.iter().any(|other| other.minor() == version.minor());
    versions.iter().filter(is_shared).cloned().collect()
}

fn checked_name(name: &str) -> Result<&str> {
    let is_odd = |c: char| c.is_control() || "@+/\\".contains(c);
    ensure!(
        !name.is_empty() && !name.contains(is_odd),
        "{name:?} cannot name a case, axis or option: it is empty or has one of @ + / \\"
    );
    Ok(name)
}

fn within_limit(cells: usize) -> Result<()> {
    ensure!(
        cells <= limits::CELLS,
        "the matrix has more than the limit of {} cells; give cases fewer axes or versions",
        limits::CELLS
    );
    Ok(())
}

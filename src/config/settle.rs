//! Settles a matrix file and the flags into one checked value.

use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};

use super::file::{CoverageSection, Lint, MatrixFile, Switch};
use super::flags::Flags;
use super::matrix::{FromCaller, Matrix, NamedProgram};
use super::noise::NoiseRules;
use super::parse;
use super::settings::Settings;
use super::severities::Severities;
use super::shorthand::Checked;
use super::values::Layer;
use crate::manifest::{KubeVersion, Lenient};
use crate::model::Class;
use crate::support::{Pattern, current_folder, shown};

impl Settings {
    /// The matrix of a source that has no file.
    pub fn implicit_matrix(&self, location: PathBuf) -> Result<Matrix> {
        Matrix::settle(None, location, MatrixFile::default(), &self.flags)
    }

    pub fn matrix(&self, path: &Path, text: &str) -> Result<Matrix> {
        let folder = path.parent().unwrap_or(path).to_owned();
        let settled = parse::parse(text)
            .and_then(|file| Matrix::settle(Some(path.to_owned()), folder, file, &self.flags));
        let settled = settled.map_err(|error| anyhow!("{}: {error:#}", shown(path)))?;
        Ok(Matrix { text: text.to_owned(), ..settled })
    }
}

impl Matrix {
    fn settle(path: Option<PathBuf>, folder: PathBuf, file: MatrixFile, flags: &Flags) -> Result<Self> {
        check(&file, flags)?;
        let mut baseline = file.baseline.clone().unwrap_or_default().0;
        baseline.reference = flags.base.clone().or(baseline.reference);
        baseline.new_only |= flags.new_only;
        let release = flags.release.as_deref().or(file.release.as_deref()).unwrap_or("test");
        let namespace = flags.namespace.as_deref().or(file.namespace.as_deref()).unwrap_or("default");
        let variables = file.variables.iter().flatten().map(|(name, value)| (name.clone(), value.printed()));
        Ok(Self {
            post_renderer: post_renderer(&file, &folder, flags),
            releases: switch(flags.releases, flags.no_releases).or(file.releases),
            environments: file.environments.to_vec(),
            library: None,
            variables: variables.collect(),
            release: checked_name(release, "release name")?,
            namespace: checked_name(namespace, "namespace")?,
            api_versions: [&file.api_versions[..], &flags.api_versions].concat(),
            omit_dependencies: [&file.omit_dependencies[..], &flags.omit_dependency].concat(),
            repositories: file.repositories.clone().into_iter().flatten().collect(),
            baseline,
            fail_on: fail_on(&file, flags),
            noise: NoiseRules::read(&file)?,
            severities: Severities::read(&file.rules)?,
            upgrades: file.upgrade.as_ref().is_none_or(|Checked(Switch(is_on))| *is_on),
            lint: file.lint.as_ref().map_or(Lint::First, |Checked(mode)| *mode),
            explore: file.explore.as_ref().is_none_or(|Checked(Switch(is_on))| *is_on),
            wiring: file.wiring.clone().unwrap_or_default().0,
            coverage: file.coverage.clone(),
            snapshots: file.snapshots.clone(),
            expectations: file.expect.to_vec(),
            clusters: file.clusters.clone().unwrap_or_default(),
            policies: file.policies.clone(),
            crds: file.crds.to_vec(),
            schema_locations: file.schema_locations.to_vec(),
            caller: from_caller(flags),
            fence: Vec::new(),
            text: String::new(),
            path,
            folder,
            file,
        })
    }
}

/// Refuses what the file's types let through.
fn check(file: &MatrixFile, flags: &Flags) -> Result<()> {
    if let Some(empty) =
        file.expect.iter().find(|claim| claim.count.is_none() && claim.paths().next().is_none())
    {
        let name = empty.name.as_deref().unwrap_or_default();
        bail!("the expectation `{name}` claims nothing; give it `has`, `lacks`, `equals` or `count`");
    }
    ensure!(
        file.post_renderer.is_empty() || flags.allow_programs || flags.post_renderer.is_some(),
        "`post_renderer` names a program to run, which a pull request could abuse; \
         pass --allow-programs if you trust this file"
    );
    ensure!(
        !file.charts.is_empty() || file.exclude.is_empty() && file.skip_cases.is_none(),
        "`exclude` and `skip_cases` are for a matrix with `charts`"
    );
    let mut shapes = file.wiring.iter().flat_map(|wiring| &wiring.shapes);
    if let Some((pattern, _)) = shapes.find(|(_, shape)| !shape.to_string().contains("$marker")) {
        let pattern = pattern.0.text();
        bail!("wiring.shapes: the shape of `{pattern}` has no `$marker`, so it could not be followed");
    }
    let CoverageSection { templates, lines, branches } = file.coverage.clone().unwrap_or_default();
    for (name, least) in [("templates", templates), ("lines", lines), ("branches", branches)] {
        ensure!(
            least.is_none_or(|percent| (0.0..=100.0).contains(&percent)),
            "coverage.{name} is a percentage, from 0 to 100"
        );
    }
    Ok(())
}

fn checked_name(name: &str, what: &str) -> Result<String> {
    let is_valid = name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
    ensure!(is_valid, "{name:?} is not a valid {what}: use letters, digits and inner dashes");
    Ok(name.to_owned())
}

/// What a pair of flags such as `--explore` and `--no-explore` says, if either is given.
fn switch(on: bool, off: bool) -> Option<bool> {
    (on || off).then_some(on)
}

fn fail_on(file: &MatrixFile, flags: &Flags) -> Vec<Class> {
    let mut classes: Vec<Class> = match &file.fail_on {
        _ if !flags.fail_on.is_empty() => {
            flags.fail_on.iter().flat_map(|word| word.classes.clone()).collect()
        }
        Some(words) => words.iter().flat_map(|word| word.0.classes.clone()).collect(),
        None => vec![Class::Scheduling],
    };
    classes.sort();
    classes.dedup();
    classes
}

fn post_renderer(file: &MatrixFile, folder: &Path, flags: &Flags) -> Option<NamedProgram> {
    if let Some(program) = flags.post_renderer.clone() {
        let args = flags.post_renderer_args.clone();
        return Some(NamedProgram { folder: current_folder(), program, args, is_callers: true });
    }
    let (program, args) = file.post_renderer.split_first()?;
    Some(NamedProgram {
        folder: folder.to_owned(),
        program: program.clone(),
        args: args.to_vec(),
        is_callers: false,
    })
}

fn from_caller(flags: &Flags) -> FromCaller {
    let values = flags.values_layer();
    let version_of = |cell: &Pattern| KubeVersion::parse(cell.text().rsplit_once('@')?.1).ok();
    let named_versions = flags.cell.iter().filter_map(version_of);
    FromCaller {
        is_for_a_chart: flags.post_renderer.is_some()
            || !flags.values.is_empty()
            || !values.settings.is_empty(),
        values,
        release_values: Layer::default(),
        versions: flags.kube_version.concat(),
        vendor_versions: named_versions.filter(|version| !version.full.pre.is_empty()).collect(),
        explore: switch(flags.explore, flags.no_explore),
        crds: flags.crds.clone(),
        schema_locations: flags.schema_location.clone(),
        nodes: flags.nodes.clone(),
        alters_renders: flags.alters_renders(),
    }
}

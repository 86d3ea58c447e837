//! Settles a matrix file and the flags into one checked value.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail, ensure};
use indexmap::IndexMap;

use super::clusters::{ClusterSection, PoliciesSection};
use super::file::{BaselineSection, CoverageSection, Expectation, Lint, MatrixFile, Switch, WiringSection};
use super::files::Files;
use super::flags::Flags;
use super::noise::NoiseRules;
use super::parse;
use super::severities::Severities;
use super::shorthand::Checked;
use super::values::Layer;
use crate::manifest::{KubeVersion, Lenient};
use crate::model::Class;
use crate::support::{Digest, absolute, current_folder, shown};

/// The cases of a chart that has no matrix file, as chart-testing finds them.
pub const CI_VALUES: &str = "ci/*-values.yaml";

/// The folder among the snapshots that has one for each release.
pub const RELEASE_SNAPSHOTS: &str = "releases";

/// Everything that was asked of one chart, kustomization or set of manifests.
#[derive(Clone, Debug)]
pub struct Matrix {
    /// The matrix file, if there is one.
    pub path: Option<PathBuf>,
    /// What the file's paths are relative to.
    pub folder: PathBuf,
    /// What cells are made of, and the keys that need no settling.
    pub(super) file: MatrixFile,
    text: String,
    /// What the file or a flag says about following releases.
    pub releases: Option<bool>,
    pub environments: Vec<String>,
    pub variables: BTreeMap<String, String>,
    pub release: String,
    pub namespace: String,
    pub api_versions: Vec<String>,
    pub omit_dependencies: Vec<String>,
    pub repositories: BTreeMap<String, String>,
    pub post_renderer: Option<NamedProgram>,
    pub baseline: BaselineSection,
    pub fail_on: Vec<Class>,
    pub noise: NoiseRules,
    pub severities: Severities,
    /// Whether upgrades are rendered, where templates can tell them from installs.
    pub upgrades: bool,
    pub lint: Lint,
    pub wiring: WiringSection,
    /// Whether `check` and `accept` explore.
    pub explore: bool,
    /// Set if `check` looks at coverage.
    pub coverage: Option<CoverageSection>,
    pub snapshots: Option<String>,
    pub expectations: Vec<Expectation>,
    pub clusters: IndexMap<String, ClusterSection>,
    pub policies: Option<PoliciesSection>,
    pub crds: Vec<String>,
    pub schema_locations: Vec<String>,
    pub caller: FromCaller,
    /// The folders that the file's paths must stay in; any, if this is empty.
    pub fence: Vec<PathBuf>,
}

/// What the command line adds. Its paths are from the current folder, and may lead anywhere.
#[derive(Clone, Debug)]
pub struct FromCaller {
    pub values: Layer,
    /// The same, where they are for the release that `--only-release` names.
    pub release_values: Layer,
    /// They replace the file's.
    pub versions: Vec<KubeVersion>,
    /// Those with a vendor's suffix that `--cell` names, as a witness does. They join the versions of their minor.
    pub vendor_versions: Vec<KubeVersion>,
    /// What `--explore` or `--no-explore` says.
    pub explore: Option<bool>,
    pub crds: Vec<PathBuf>,
    pub schema_locations: Vec<String>,
    pub nodes: Vec<PathBuf>,
    /// Whether the cells render otherwise than the file says.
    pub alters_renders: bool,
    /// Whether it gives something that only a chart takes.
    pub is_for_a_chart: bool,
}

#[derive(Clone, Debug)]
pub struct NamedProgram {
    /// What a path in `program` is relative to.
    pub folder: PathBuf,
    pub program: String,
    pub args: Vec<String>,
    pub is_callers: bool,
}

impl Matrix {
    /// The matrix of a source that has no file.
    pub(super) fn implicit(folder: PathBuf, flags: &Flags) -> Result<Self> {
        Self::settle(None, folder, MatrixFile::default(), flags)
    }

    pub(super) fn from_text(path: &Path, text: &str, flags: &Flags) -> Result<Self> {
        let folder = path.parent().unwrap_or(path).to_owned();
        let settled =
            parse::parse(text).and_then(|file| Self::settle(Some(path.to_owned()), folder, file, flags));
        Ok(Self { text: text.to_owned(), ..settled.map_err(|error| anyhow!("{}: {error:#}", shown(path)))? })
    }

    fn settle(path: Option<PathBuf>, folder: PathBuf, file: MatrixFile, flags: &Flags) -> Result<Self> {
        let name = |flag: &Option<String>, key: &Option<String>, default: &str, what: &str| {
            let name = flag.as_deref().or(key.as_deref()).unwrap_or(default);
            let is_valid = name.starts_with(|c: char| c.is_ascii_alphanumeric())
                && name.chars().all(|c| c.is_ascii_alphanumeric() || "-._".contains(c));
            ensure!(is_valid, "{name:?} is not a valid {what}: use letters, digits and inner dashes");
            Ok(name.to_owned())
        };
        if let Some(empty) =
            file.expect.iter().find(|claim| claim.count.is_none() && claim.paths().next().is_none())
        {
            bail!(
                "the expectation `{}` claims nothing; give it `has`, `lacks`, `equals` or `count`",
                empty.name.as_deref().unwrap_or_default()
            );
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
            bail!(
                "wiring.shapes: the shape of `{}` has no `$marker`, so it could not be followed",
                pattern.0.text()
            );
        }
        let CoverageSection { templates, lines, branches } = file.coverage.clone().unwrap_or_default();
        for (name, least) in [("templates", templates), ("lines", lines), ("branches", branches)] {
            ensure!(
                least.is_none_or(|percent| (0.0..=100.0).contains(&percent)),
                "coverage.{name} is a percentage, from 0 to 100"
            );
        }
        let mut baseline = file.baseline.clone().unwrap_or_default().0;
        baseline.reference = flags.base.clone().or(baseline.reference);
        baseline.new_only |= flags.new_only;
        let mut fail_on: Vec<Class> = match &file.fail_on {
            _ if !flags.fail_on.is_empty() => {
                flags.fail_on.iter().flat_map(|word| word.classes.clone()).collect()
            }
            Some(words) => words.iter().flat_map(|word| word.0.classes.clone()).collect(),
            None => vec![Class::Scheduling],
        };
        fail_on.sort();
        fail_on.dedup();
        let post_renderer = match (&flags.post_renderer, file.post_renderer.split_first()) {
            (Some(program), _) => Some((current_folder(), program, &flags.post_renderer_args[..], true)),
            (None, named) => named.map(|(program, args)| (folder.clone(), program, args, false)),
        };
        Ok(Self {
            post_renderer: post_renderer.map(|(folder, program, args, is_callers)| NamedProgram {
                folder,
                program: program.clone(),
                args: args.to_vec(),
                is_callers,
            }),
            releases: (flags.releases || flags.no_releases).then_some(flags.releases).or(file.releases),
            environments: file.environments.to_vec(),
            variables: file
                .variables
                .iter()
                .flatten()
                .map(|(name, value)| (name.clone(), value.printed()))
                .collect(),
            release: name(&flags.release, &file.release, "test", "release name")?,
            namespace: name(&flags.namespace, &file.namespace, "default", "namespace")?,
            api_versions: [&file.api_versions[..], &flags.api_versions].concat(),
            omit_dependencies: [&file.omit_dependencies[..], &flags.omit_dependency].concat(),
            repositories: file.repositories.clone().into_iter().flatten().collect(),
            noise: NoiseRules::read(&file)?,
            severities: Severities::read(&file.rules)?,
            upgrades: file.upgrade.as_ref().is_none_or(|Checked(Switch(is_on))| *is_on),
            lint: file.lint.as_ref().map_or(Lint::First, |Checked(mode)| *mode),
            explore: file
                .explore
                .as_ref()
                .map_or(!file.wiring.as_ref().is_some_and(|wiring| wiring.is_off), |switch| switch.0.0),
            wiring: file.wiring.clone().unwrap_or_default().0,
            coverage: file.coverage.clone(),
            snapshots: file.snapshots.clone(),
            expectations: file.expect.to_vec(),
            clusters: file.clusters.clone().unwrap_or_default(),
            policies: file.policies.clone(),
            crds: file.crds.to_vec(),
            schema_locations: file.schema_locations.to_vec(),
            caller: FromCaller {
                values: flags.values_layer(),
                release_values: Layer::default(),
                is_for_a_chart: flags.post_renderer.is_some()
                    || !flags.values.is_empty()
                    || !flags.values_layer().settings.is_empty(),
                versions: flags.kube_version.concat(),
                vendor_versions: flags
                    .cell
                    .iter()
                    .filter_map(|cell| KubeVersion::parse(cell.text().rsplit_once('@')?.1).ok())
                    .filter(|version| !version.full.pre.is_empty())
                    .collect(),
                explore: (flags.explore || flags.no_explore).then_some(flags.explore),
                crds: flags.crds.clone(),
                schema_locations: flags.schema_location.clone(),
                nodes: flags.nodes.clone(),
                alters_renders: flags.alters_renders(),
            },
            fence: Vec::new(),
            text: String::new(),
            path,
            folder,
            file,
            baseline,
            fail_on,
        })
    }

    /// The keys `chart`, `kustomize`, `helmfile` and `manifests`.
    pub fn source_keys(&self) -> (Option<&str>, Option<&str>, Option<&str>, &[String]) {
        let MatrixFile { chart, kustomize, helmfile, manifests, .. } = &self.file;
        (chart.as_deref(), kustomize.as_deref(), helmfile.as_deref(), manifests)
    }

    /// Whether the file itself asks for releases, so that its snapshots and expectations are about those too.
    pub fn says_releases(&self) -> bool {
        self.file.releases.unwrap_or(self.file.helmfile.is_some()) && self.releases != Some(false)
    }

    pub fn keeps_snapshots_of_releases(&self) -> bool {
        self.says_releases() && self.snapshots.is_some()
    }

    pub fn names_versions(&self) -> bool {
        let in_cases = self.file.cases.iter().any(|case| !case.kube_versions.is_empty());
        in_cases || !self.file.kube_versions.is_empty() || !self.caller.versions.is_empty()
    }

    /// The matrix of one of its releases. Those have values of their own, and a chart that is not theirs to mend.
    pub fn of_release(&self, name: &str, exists: bool) -> Self {
        let folder = name.replace(|c: char| !c.is_alphanumeric() && !"-.".contains(c), "_");
        let is_of_each = |claim: &&Expectation| self.says_releases() && claim.count.is_none();
        Self {
            snapshots: self
                .snapshots
                .as_ref()
                .filter(|_| self.says_releases() && exists)
                .map(|own| format!("{own}/{RELEASE_SNAPSHOTS}/{folder}")),
            expectations: self.expectations.iter().filter(is_of_each).cloned().collect(),
            caller: FromCaller { values: self.caller.release_values.clone(), ..self.caller.clone() },
            wiring: WiringSection { is_off: true, ..WiringSection::default() },
            baseline: BaselineSection { new_only: true, ..self.baseline.clone() },
            lint: Lint::Off,
            explore: false,
            coverage: None,
            post_renderer: None,
            ..self.clone()
        }
    }

    /// Of the file.
    pub fn digest(&self) -> Digest {
        Digest::of([&self.text])
    }

    /// The file's paths and globs.
    pub fn patterns(&self) -> Vec<&str> {
        let of_cases = self.file.cases.iter().flat_map(|case| case.each.iter().chain(case.values.iter()));
        let of_clusters = self.clusters.values().flat_map(|cluster| cluster.nodes.iter());
        let of_policies =
            self.policies.iter().flat_map(|policies| policies.files.iter().chain(policies.pods.iter()));
        let all = self.file.values.iter().chain(&self.crds).chain(&self.snapshots).chain(of_cases);
        let all = all.chain(of_clusters).chain(of_policies).map(String::as_str);
        all.chain(self.path.is_none().then_some(CI_VALUES)).collect()
    }

    /// `line N: ` for the last line that has the word, if one has. The typed file keeps no lines.
    pub fn line_of(&self, word: &str) -> String {
        let is_apart = |c: char| !c.is_alphanumeric() && !"-_./".contains(c);
        let has_word = |line: &str| {
            let line = format!(" {} ", line.split(" #").next().unwrap_or(line));
            line.match_indices(word).any(|(at, _)| {
                line[..at].ends_with(is_apart) && line[at + word.len()..].starts_with(is_apart)
            })
        };
        let numbered =
            self.text.lines().zip(1..).filter(|(line, _)| !line.starts_with('#') && has_word(line));
        numbered.last().map_or_else(String::new, |(_, number)| format!("line {number}: "))
    }

    /// The error, as one that is in this file.
    pub fn blame(&self, error: anyhow::Error) -> anyhow::Error {
        match &self.path {
            Some(file) => error.context(shown(file)),
            None => error,
        }
    }

    /// A path that the file names, which must not leave the repository.
    pub fn resolve(&self, relative: &str) -> Result<PathBuf> {
        let path = absolute(&self.folder.join(relative));
        self.check_fence(&path)?;
        Ok(path)
    }

    pub fn check_fence(&self, path: &Path) -> Result<()> {
        let is_inside = self.fence.is_empty() || self.fence.iter().any(|root| path.starts_with(root));
        ensure!(
            is_inside,
            "{} is outside the repository; pass --allow-outside if the matrix may name it",
            path.display()
        );
        Ok(())
    }

    /// The files that a path or glob of the file names. There must be some.
    pub fn expand(&self, files: &dyn Files, pattern: &str) -> Result<Vec<PathBuf>> {
        self.resolve(pattern)?;
        let found = files.glob(&self.folder, pattern)?;
        ensure!(
            !found.is_empty(),
            "{}`{pattern}` matches no file; paths are relative to {}",
            self.line_of(pattern),
            shown(&self.folder)
        );
        Ok(found)
    }
}

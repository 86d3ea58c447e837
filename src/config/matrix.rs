//! A matrix once its file and the flags are settled, and the paths that it names.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, ensure};
use indexmap::IndexMap;

use super::clusters::{ClusterSection, PoliciesSection};
use super::file::{BaselineSection, CoverageSection, Expectation, Lint, MatrixFile, WiringSection};
use super::files::Files;
use super::noise::NoiseRules;
use super::severities::Severities;
use super::values::Layer;
use crate::manifest::KubeVersion;
use crate::model::Class;
use crate::support::{Digest, absolute, shown};

/// The cases of a chart that has no matrix file, as chart-testing finds them.
pub const CI_VALUES: &str = "ci/*-values.yaml";

/// Where else values files lie beside a chart. Each is a case too, unless it does not render.
pub const OTHER_VALUES: [&str; 3] = [
    "ci/*.{yaml,yml}",
    "{values[-._]*,*[-._]values}.{yaml,yml}",
    "{env,envs,environments,values}/*.{yaml,yml}",
];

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
    pub(super) text: String,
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
    /// Set if the chart is checked for the sake of a library that it uses.
    pub library: Option<Library>,
    /// The folders that the file's paths must stay in; any, if this is empty.
    pub fence: Vec<PathBuf>,
}

/// A library chart of the repository. It takes the place of any dependency of that name.
#[derive(Clone, Debug, PartialEq)]
pub struct Library {
    pub name: String,
    pub folder: PathBuf,
}

/// What the command line adds. Its paths are from the current folder, and may lead anywhere.
#[derive(Clone, Debug)]
pub struct FromCaller {
    pub values: Layer,
    /// The same, where they are for the release that `--only-release` names.
    pub release_values: Layer,
    /// They replace the file's.
    pub versions: Vec<KubeVersion>,
    /// Versions such as `1.31.2-gke.100` that `--cell` names, as a witness's command does. Each is added
    /// to the cases that have its minor version.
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
    /// Whether the command line names it, and not the matrix file.
    pub is_callers: bool,
}

impl Matrix {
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
        let snapshots = self.snapshots.as_ref().filter(|_| self.says_releases() && exists);
        Self {
            snapshots: snapshots.map(|own| format!("{own}/{RELEASE_SNAPSHOTS}/{folder}")),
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

    /// Of the file's text, and of the settings that flags and the baseline's gate can replace.
    pub fn digest(&self) -> Digest {
        let Self { text, fail_on, noise, upgrades, wiring, omit_dependencies, post_renderer, .. } = self;
        Digest::of([
            text,
            &format!("{:?}", (fail_on, noise, upgrades, wiring, omit_dependencies, post_renderer)),
        ])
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

    /// Puts the matrix file's name before the error.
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

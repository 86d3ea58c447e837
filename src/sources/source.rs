//! The kinds of source, and all that differs between them short of loading one.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, ensure};

use super::baseline::Baseline;
use super::kustomization::MARKERS;
use super::package::Package;
use super::tree::Tree;
use crate::config::{Files, Matrix};
use crate::manifest::{BUILT_IN, KubeVersion};
use crate::support::{absolute, allows, shell_line, shown, slashed};
use crate::tools::{Helm, kustomize};

/// How the name of a file of accepted changes ends.
pub const ACCEPTED_SUFFIX: &str = ".accepted.yaml";

/// What is rendered. Paths are absolute, as they would be in the working tree.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Chart(PathBuf),
    Kustomization(PathBuf),
    /// A folder, and paths or globs from it.
    Manifests(PathBuf, Vec<String>),
}

impl Source {
    pub fn named_by(matrix: &Matrix) -> Result<Self> {
        match matrix.source_keys() {
            (Some(chart), None, []) => Ok(Self::Chart(absolute(&matrix.folder.join(chart)))),
            (None, Some(folder), []) => Ok(Self::Kustomization(absolute(&matrix.folder.join(folder)))),
            (None, None, patterns @ [_, ..]) => Ok(Self::Manifests(matrix.folder.clone(), patterns.to_vec())),
            _ => {
                Err(matrix
                    .blame(anyhow!("a matrix needs exactly one of `chart`, `kustomize` and `manifests`")))
            }
        }
    }

    /// The file or folder that tells which repository it is in.
    pub fn location(&self) -> PathBuf {
        match self {
            Self::Chart(folder) | Self::Kustomization(folder) => folder.clone(),
            Self::Manifests(folder, patterns) => {
                absolute(&folder.join(patterns.first().map_or("", String::as_str)))
            }
        }
    }

    /// The chart's folder or archive, if it is one.
    pub fn chart(&self) -> Option<&Path> {
        if let Self::Chart(path) = self { Some(path) } else { None }
    }

    /// Whether its manifests are read as they lie, so that their lines are those of files.
    pub fn is_plain_files(&self) -> bool {
        matches!(self, Self::Manifests(..))
    }

    /// The file that stands for it in a report.
    pub fn main_file(&self) -> PathBuf {
        match self {
            Self::Chart(folder) => folder.join("Chart.yaml"),
            Self::Kustomization(folder) => folder.join(MARKERS[0]),
            Self::Manifests(..) => self.location(),
        }
    }

    /// Where its accepted changes are kept, given its matrix.
    pub fn accepted_file(&self, matrix: &Matrix) -> PathBuf {
        match matrix.path.clone().or_else(|| self.is_plain_files().then(|| self.location())) {
            Some(path) => path.with_file_name(format!(
                "{}{ACCEPTED_SUFFIX}",
                path.file_stem().unwrap_or_default().to_string_lossy()
            )),
            None => self.location().join(format!("chartproof{ACCEPTED_SUFFIX}")),
        }
    }

    /// The program that renders it, and its version.
    pub fn tool(&self, helm: &Helm) -> Result<Option<(String, String)>> {
        Ok(match self {
            Self::Chart(_) => Some(("helm".into(), helm.installed()?.version.clone())),
            Self::Kustomization(_) => Some(("kustomize".into(), kustomize::version()?)),
            Self::Manifests(..) => None,
        })
    }

    /// The plain command that prints its manifests. `helm` gives the one for a chart.
    pub fn command_line(&self, helm: impl Fn(&Path) -> String) -> String {
        match self {
            Self::Chart(folder) => helm(folder),
            Self::Kustomization(folder) => shell_line(kustomize::command_words(&shown(folder))),
            Self::Manifests(folder, patterns) => {
                format!("cat {}", shell_line(patterns.iter().map(|pattern| shown(&folder.join(pattern)))))
            }
        }
    }

    /// Where the baseline has it, if it does.
    pub fn before(&self, head: &Tree, baseline: &Baseline) -> Result<Option<Self>> {
        Ok(match self {
            Self::Chart(archive) if head.is_file(archive)? => baseline.file_before(archive)?.map(Self::Chart),
            Self::Chart(folder) => baseline.folder_before(folder, &["Chart.yaml"])?.map(Self::Chart),
            Self::Kustomization(folder) => baseline.folder_before(folder, &MARKERS)?.map(Self::Kustomization),
            // The same patterns, and the old names of files that were renamed into them.
            Self::Manifests(folder, patterns) => {
                let mut files = Vec::new();
                for pattern in patterns {
                    files.extend(baseline.tree.glob(folder, pattern)?);
                    for file in head.glob(folder, pattern)? {
                        files.extend(baseline.file_before(&file)?);
                    }
                }
                (!files.is_empty()).then(|| {
                    Self::Manifests(folder.clone(), files.iter().map(|file| slashed(file)).collect())
                })
            }
        })
    }

    pub fn must_exist(&self, tree: &Tree) -> Result<()> {
        let (folder, markers) = match self {
            Self::Chart(folder) => (folder, &["Chart.yaml"][..]),
            Self::Kustomization(folder) => (folder, &MARKERS[..]),
            Self::Manifests(..) => return Ok(()),
        };
        let real = tree.locate(folder)?;
        let exists = real.is_file() || markers.iter().any(|marker| real.join(marker).is_file());
        ensure!(exists, "there is no {} in {}", markers[0], shown(folder));
        Ok(())
    }

    /// The newest built-in version that the chart allows.
    pub fn default_version(&self, tree: &Tree) -> Result<KubeVersion> {
        let constraint = match self {
            Self::Chart(archive) if tree.is_file(archive)? => {
                Package::load(tree, archive)?.field("kubeVersion")
            }
            Self::Chart(folder) => {
                tree.yaml(&folder.join("Chart.yaml"))?["kubeVersion"].as_str().unwrap_or_default().to_owned()
            }
            _ => String::new(),
        };
        let newest =
            BUILT_IN.rev().map(KubeVersion::of_minor).find(|version| allows(&constraint, &version.full));
        newest.with_context(|| {
            format!(
                "the chart's kubeVersion, {constraint}, allows none of the built-in versions; \
                 name one with --kube-version"
            )
        })
    }
}

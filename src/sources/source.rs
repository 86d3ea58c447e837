//! The kinds of source, and all that differs between them short of loading one.

use std::path::{Path, PathBuf};

use anyhow::{Context as _, Result, anyhow, ensure};

use super::chart::package::Package;
use super::chart::remote::{Fetched, Wanted};
use super::kustomize::bundle::MARKERS;
use super::repo::baseline::Baseline;
use super::repo::tree::Tree;
use super::repo::versions::newest_allowed;
use crate::config::{Files, Matrix};
use crate::manifest::KubeVersion;
use crate::support::{absolute, current_folder, shell_line, shown, slashed};
use crate::tools::{Helm, kustomize};

/// How the name of a file of accepted changes ends.
pub const ACCEPTED_SUFFIX: &str = ".accepted.yaml";
/// How a snapshot begins. It holds manifests that nothing deploys.
pub const SNAPSHOT_START: &str = "# chartproof snapshot";

/// The one file of format 1, which lies beside the folder, and the files in the folder.
pub fn accepted_files(side: &dyn Files, folder: &Path) -> Result<Vec<PathBuf>> {
    let single = folder.with_extension(ACCEPTED_SUFFIX.trim_start_matches('.'));
    Ok([vec![single], side.glob(folder, &format!("*{ACCEPTED_SUFFIX}"))?].concat())
}

/// The error that there is nothing to check at some place. The change may have deleted it.
#[derive(Debug)]
pub struct Missing(pub String);

impl std::fmt::Display for Missing {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(&self.0)
    }
}

/// What is rendered. Paths are absolute, as they would be in the working tree.
#[derive(Clone, Debug, PartialEq)]
pub enum Source {
    Chart(PathBuf),
    Kustomization(PathBuf),
    /// A folder, and paths or globs from it.
    Manifests(PathBuf, Vec<String>),
    /// A chart as the command line named it, and what that gave.
    Published(PathBuf, Wanted, Fetched),
    Helmfile(PathBuf),
    /// Whatever Flux, Argo CD and helmfile deploy from a folder.
    Repository(PathBuf),
    /// One of the releases of another source, by the file that defines it.
    Deployed(PathBuf),
}

impl Source {
    pub fn named_by(matrix: &Matrix) -> Result<Self> {
        let path = |name: &str| absolute(&matrix.folder.join(name));
        match matrix.source_keys() {
            (Some(chart), None, None, []) => Ok(Self::Chart(path(chart))),
            (None, Some(folder), None, []) => Ok(Self::Kustomization(path(folder))),
            (None, None, Some(file), []) => Ok(Self::Helmfile(path(file))),
            (None, None, None, patterns @ [_, ..]) => {
                Ok(Self::Manifests(matrix.folder.clone(), patterns.to_vec()))
            }
            (None, None, None, []) if matrix.says_releases() => Ok(Self::Repository(matrix.folder.clone())),
            _ => Err(matrix.blame(anyhow!(
                "a matrix needs exactly one of `chart`, `charts`, `kustomize`, `manifests` and `helmfile`, \
                 or else `releases: true`"
            ))),
        }
    }

    /// Otherwise it only leads to releases.
    pub fn has_own_manifests(&self) -> bool {
        !matches!(self, Self::Helmfile(_) | Self::Repository(_))
    }

    /// The words that name it on the command line.
    pub fn arguments(&self) -> Option<String> {
        (*self != Self::Repository(current_folder())).then(|| shown(&self.location()))
    }

    /// The file or folder that tells which repository it is in.
    pub fn location(&self) -> PathBuf {
        match self {
            Self::Chart(path) | Self::Kustomization(path) | Self::Published(path, ..) => path.clone(),
            Self::Helmfile(path) | Self::Repository(path) | Self::Deployed(path) => path.clone(),
            Self::Manifests(folder, patterns) => {
                absolute(&folder.join(patterns.first().map_or("", String::as_str)))
            }
        }
    }

    /// The chart's folder or archive, if it is one.
    pub fn chart(&self) -> Option<&Path> {
        if let Self::Chart(path) | Self::Published(path, ..) = self { Some(path) } else { None }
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
            _ => self.location(),
        }
    }

    /// Where its accepted changes are kept, given its matrix.
    pub fn accepted_folder(&self, matrix: &Matrix) -> PathBuf {
        let own = matrix.path.clone().filter(|_| !matrix.is_for_many());
        let named = own.or_else(|| self.is_plain_files().then(|| self.location()));
        named.unwrap_or_else(|| self.location().join("chartproof")).with_extension("accepted")
    }

    /// The program that renders it, and its version.
    pub fn tool(&self, helm: &Helm, has_chart: bool) -> Result<Option<(String, String)>> {
        Ok(match self {
            _ if has_chart || self.chart().is_some() => {
                Some(("helm".into(), helm.installed()?.version.clone()))
            }
            Self::Kustomization(_) => Some(("kustomize".into(), kustomize::version()?)),
            _ => None,
        })
    }

    /// The plain command that prints its manifests; empty if there is none. `helm` gives the one for a chart.
    pub fn command_line(&self, helm: impl Fn(&str) -> String) -> String {
        match self {
            Self::Chart(folder) => helm(&shown(folder)),
            Self::Published(_, Wanted { repository, name, .. }, fetched) => {
                let version = fetched.package.field("version");
                let (chart, flags) = match repository.strip_prefix('@') {
                    _ if repository.is_empty() => return helm(name),
                    None if !repository.starts_with("oci://") => (name.clone(), vec!["--repo", repository]),
                    alias => (format!("{}/{name}", alias.unwrap_or(repository)), Vec::new()),
                };
                format!("{} {}", helm(&chart), shell_line([flags, vec!["--version", &version]].concat()))
            }
            Self::Helmfile(_) | Self::Repository(_) | Self::Deployed(_) => String::new(),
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
            Self::Published(..) | Self::Helmfile(_) | Self::Repository(_) | Self::Deployed(_) => {
                Some(self.clone())
            }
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
            Self::Helmfile(file) => {
                ensure!(
                    tree.locate(file)?.exists(),
                    Missing(format!("the helmfile {} does not exist", shown(file)))
                );
                return Ok(());
            }
            _ => return Ok(()),
        };
        let real = tree.locate(folder)?;
        let exists = real.is_file() || markers.iter().any(|marker| real.join(marker).is_file());
        ensure!(exists, Missing(format!("there is no {} in {}", markers[0], shown(folder))));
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
            Self::Published(.., fetched) => fetched.package.field("kubeVersion"),
            _ => String::new(),
        };
        newest_allowed(&constraint).with_context(|| {
            format!(
                "the chart's kubeVersion, {constraint}, allows none of the built-in versions; \
                 name one with --kube-version"
            )
        })
    }
}

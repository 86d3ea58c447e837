//! What a repository's settings for chart-testing say.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use indexmap::IndexMap;
use serde::Deserialize;
use serde_json::Value;

use crate::manifest::{Lenient, yaml};
use crate::support::{absolute, read_text, shown};
use crate::tools::Repository;

const KEYS: [&str; 5] = ["chart-dirs", "charts", "excluded-charts", "chart-repos", "target-branch"];

#[derive(Default)]
pub struct ChartTesting {
    pub file: Option<PathBuf>,
    pub folders: Vec<PathBuf>,
    /// By the names of their folders.
    pub excluded: Vec<String>,
    pub excludes_deprecated: bool,
    /// Names and URLs.
    pub repositories: IndexMap<String, String>,
    pub remote: String,
    pub branch: Option<String>,
}

/// As it is typed: a branch may be called `1.10`.
#[derive(Deserialize)]
struct TargetBranch {
    #[serde(rename = "target-branch")]
    branch: Option<String>,
}

impl ChartTesting {
    pub fn excludes(&self, chart: &Path) -> bool {
        self.excluded.iter().any(|name| chart.ends_with(name))
    }

    /// Workflows name the file, so it may be anywhere. The one nearest to the root is taken, and for linting if there are two.
    pub fn find(repository: Option<&Repository>, here: &Path) -> Result<Self> {
        let listed = repository
            .map(|repository| repository.files_with(None, &KEYS, &["*ct*.y*ml", "*chart-testing*.y*ml"]));
        let mut files = listed.transpose()?.unwrap_or_default();
        files.retain(|file| {
            let stem = file.file_stem().unwrap_or_default().to_string_lossy();
            let is_named =
                stem.split(['-', '_', '.']).any(|word| word == "ct") || stem.contains("chart-testing");
            is_named
                && !stem.contains("values")
                && file.starts_with(here)
                && !file.iter().any(|part| part == "workflows")
        });
        files.extend(
            ["ct.yaml", "ct.yml"].map(|name| here.join(name)).into_iter().filter(|file| file.is_file()),
        );
        let Some(file) =
            files.into_iter().min_by_key(|file| (file.iter().count(), shown(file).contains("install")))
        else {
            return Ok(Self::default());
        };
        let text = read_text(&file)?;
        let keys = yaml::parse_one(&text).with_context(|| format!("cannot read {}", shown(&file)))?;
        let mut folders = Some(list(&keys["charts"]))
            .filter(|charts| !charts.is_empty())
            .unwrap_or_else(|| list(&keys["chart-dirs"]));
        folders.extend((folders.is_empty() && here.join("charts").is_dir()).then(|| "charts".into()));
        let repository =
            |entry: &String| entry.split_once('=').map(|(name, url)| (name.to_owned(), url.to_owned()));
        Ok(Self {
            file: Some(file),
            folders: folders.iter().map(|folder| absolute(&here.join(folder))).collect(),
            excluded: list(&keys["excluded-charts"]),
            excludes_deprecated: keys["exclude-deprecated"] == true,
            repositories: list(&keys["chart-repos"]).iter().filter_map(repository).collect(),
            remote: keys["remote"].as_str().unwrap_or("origin").to_owned(),
            branch: serde_yaml::from_str::<TargetBranch>(&text)
                .map_or_else(|_| keys.get("target-branch").map(Lenient::printed), |target| target.branch)
                .filter(|branch| !branch.is_empty()),
        })
    }
}

/// It also takes a list as one string with commas.
fn list(value: &Value) -> Vec<String> {
    let texts = value.items().iter().chain([value]).filter_map(Value::as_str);
    texts
        .flat_map(|text| text.split(','))
        .map(|word| word.trim().to_owned())
        .filter(|word| !word.is_empty())
        .collect()
}

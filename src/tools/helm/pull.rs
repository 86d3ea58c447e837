//! Downloads a chart's archive, with the user's own repositories and credentials.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use serde_json::Value;

use super::Helm;
use crate::manifest::Lenient;
use crate::support::{Command, process, read_bytes, scratch};

/// The name under which the user has added the repository, which carries its credentials.
fn repository_alias(helm: &Command, url: &str) -> Result<Option<String>> {
    if let Some(alias) = url.strip_prefix('@').or(url.strip_prefix("alias:")) {
        return Ok(Some(alias.to_owned()));
    }
    let known: Value =
        serde_json::from_slice(&helm.clone().args(["repo", "list", "--output", "json"]).output()?.stdout)
            .unwrap_or_default();
    let mut known = known.items().iter();
    Ok(known
        .find(|known| known["url"].text().trim_end_matches('/') == url)
        .map(|known| known["name"].printed()))
}

fn only_file(folder: &Path) -> Result<Vec<u8>> {
    read_bytes(&std::fs::read_dir(folder)?.next().context("helm downloaded nothing")??.path())
}

impl Helm {
    pub fn pull(&self, repository: &str, name: &str, version: &str) -> Result<Vec<u8>> {
        ensure!(!process::is_offline(), "it is not in the cache, and --offline allows no request");
        let helm = Command::new(&self.installed()?.path);
        let folder = scratch::folder()?;
        let mut pull = helm.clone().args(["pull", "--version", version, "--destination"]).arg(&folder);
        let url = repository.trim_end_matches('/');
        let chart = if let Some(place) = url.strip_prefix("oci://") {
            let host = place.split('/').next().unwrap_or_default();
            let is_local = matches!(
                host.rsplit_once(':').map_or(host, |(name, _)| name),
                "localhost" | "127.0.0.1" | "[::1]"
            );
            // A registry on this machine seldom has a certificate.
            if is_local && pull.clone().args(["--plain-http", "--", &format!("{url}/{name}")]).read().is_ok()
            {
                return only_file(&folder);
            }
            format!("{url}/{name}")
        } else if let Some(alias) = repository_alias(&helm, url)? {
            // The index goes to a folder of ours, so that the user's stays as it was.
            let index = scratch::folder()?;
            helm.env("HELM_REPOSITORY_CACHE", &index).args(["repo", "update", "--", &alias]).read()?;
            pull = pull.env("HELM_REPOSITORY_CACHE", &index);
            format!("{alias}/{name}")
        } else {
            pull = pull
                .args(["--repo", url])
                .env("HELM_REPOSITORY_CACHE", scratch::folder()?)
                .env("HELM_REPOSITORY_CONFIG", folder.join("none"));
            name.to_owned()
        };
        let output = pull.args(["--", &chart]).output()?;
        ensure!(output.status == 0, "{}", output.stderr);
        only_file(&folder)
    }
}

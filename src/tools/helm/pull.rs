//! Downloads a chart's archive, with the user's own repositories and credentials.
//!
//! Helm keeps a registry's login by its host, and a repository's under the name that the user gave its
//! URL. So whatever address a file names, a login goes only where its owner has sent it before.

use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;

use super::Helm;
use crate::manifest::Lenient;
use crate::support::{Command, Fault, lock, process, read_bytes, scratch};

/// The name under which the user has added the repository, which carries its credentials.
fn repository_alias(helm: &Command, url: &str) -> Result<Option<String>> {
    if let Some(alias) = url.strip_prefix('@').or(url.strip_prefix("alias:")) {
        return Ok(Some(alias.to_owned()));
    }
    let listed = helm.clone().args(["repo", "list", "--output", "json"]).output()?;
    let known: Value = serde_json::from_slice(&listed.stdout).unwrap_or_default();
    let repository = known.items().iter().find(|known| known["url"].text().trim_end_matches('/') == url);
    Ok(repository.map(|repository| repository["name"].printed()))
}

/// Whether a host, with or without its port, is this machine.
fn is_local(host: &str) -> bool {
    matches!(host.rsplit_once(':').map_or(host, |(name, _)| name), "localhost" | "127.0.0.1" | "[::1]")
}

fn only_file(folder: &Path) -> Result<Vec<u8>> {
    read_bytes(&std::fs::read_dir(folder)?.next().context("helm downloaded nothing")??.path())
}

impl Helm {
    /// Without a repository, `name` is the URL of an archive.
    pub fn pull(&self, repository: &str, name: &str, version: &str) -> Result<Vec<u8>> {
        ensure!(
            !process::is_offline(),
            "it is not in the cache or in --archives, and --offline allows no request"
        );
        let helm = Command::new(&self.installed()?.path);
        let folder = scratch::folder()?;
        let url = repository.trim_end_matches('/');
        let host = url.split('/').nth(2).unwrap_or(url);
        let (version, digest) = version.split_at(version.find('@').unwrap_or(version.len()));
        let mut pull = helm.clone().args(["pull", "--destination"]).arg(&folder);
        if digest.is_empty() && !version.is_empty() {
            pull = pull.args(["--version", version]);
        }
        let chart = if url.starts_with("oci://") {
            let chart = format!("{url}/{name}{digest}");
            if is_local(host) {
                self.ask_local_registry(host, pull, &chart)?;
                return only_file(&folder);
            }
            chart
        } else if url.is_empty() {
            name.to_owned()
        } else if let Some(alias) = repository_alias(&helm, url)? {
            // The index goes to a folder of ours, so that the user's stays as it was.
            let index = scratch::folder()?;
            self.ask(host, helm.env("HELM_REPOSITORY_CACHE", &index).args(["repo", "update", "--", &alias]))?;
            pull = pull.env("HELM_REPOSITORY_CACHE", &index);
            format!("{alias}/{name}")
        } else {
            pull = pull
                .args(["--repo", url])
                .env("HELM_REPOSITORY_CACHE", scratch::folder()?)
                .env("HELM_REPOSITORY_CONFIG", folder.join("none"));
            name.to_owned()
        };
        self.ask(host, pull.args(["--", &chart]))?;
        only_file(&folder)
    }

    /// A registry on this machine seldom has a certificate, so plain HTTP is tried first.
    fn ask_local_registry(&self, host: &str, pull: Command, chart: &str) -> Result<()> {
        let Err(over_http) = self.ask(host, pull.clone().args(["--plain-http", "--", chart])) else {
            return Ok(());
        };
        match self.ask(host, pull.args(["--", chart])) {
            Err(error) if error.to_string().contains("HTTP response to HTTPS") => Err(over_http),
            over_https => over_https,
        }
    }

    /// A host that has once not answered is not waited for again.
    fn ask(&self, host: &str, command: Command) -> Result<()> {
        let silent = || {
            format!("{host} did not answer within {} s; --timeout allows more", process::timeout().as_secs())
        };
        ensure!(!lock(&self.silent_hosts).contains(host), silent());
        let output = match command.attempt()? {
            Ok(output) => output,
            Err(Fault::Hung(_)) => {
                lock(&self.silent_hosts).insert(host.to_owned());
                bail!(silent())
            }
            Err(fault) => bail!(fault.message()),
        };
        // Helm 3 exits 0 from a `repo update` that failed, which prints the cause with its progress.
        let printed = String::from_utf8_lossy(&output.stdout);
        if output.status == 0 && !printed.contains("Unable to get an update") {
            return Ok(());
        }
        let causes: Vec<&str> = printed
            .lines()
            .filter(|line| line.starts_with('\t'))
            .map(str::trim)
            .chain([output.stderr.trim_start_matches("Error: ")])
            .filter(|text| !text.is_empty())
            .collect();
        bail!("{}", causes.join("; "))
    }
}

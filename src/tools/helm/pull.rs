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
    /// Without a repository, `name` is the URL of an archive.
    pub fn pull(&self, repository: &str, name: &str, version: &str) -> Result<Vec<u8>> {
        ensure!(
            !process::is_offline(),
            "it is not in the cache or in --archives, and --offline allows no request"
        );
        let (helm, folder) = (Command::new(&self.installed()?.path), scratch::folder()?);
        let url = repository.trim_end_matches('/');
        let host = url.split('/').nth(2).unwrap_or(url);
        let (version, digest) = version.split_at(version.find('@').unwrap_or(version.len()));
        let mut pull = helm.clone().args(["pull", "--destination"]).arg(&folder);
        if digest.is_empty() && !version.is_empty() {
            pull = pull.args(["--version", version]);
        }
        let chart = if url.starts_with("oci://") {
            let chart = format!("{url}/{name}{digest}");
            let is_local = matches!(
                host.rsplit_once(':').map_or(host, |(name, _)| name),
                "localhost" | "127.0.0.1" | "[::1]"
            );
            // A registry on this machine seldom has a certificate.
            if is_local {
                let Err(plain) = self.ask(host, pull.clone().args(["--plain-http", "--", &chart])) else {
                    return only_file(&folder);
                };
                let has_none = |error: &anyhow::Error| error.to_string().contains("HTTP response to HTTPS");
                self.ask(host, pull.args(["--", &chart]))
                    .map_err(|error| if has_none(&error) { plain } else { error })?;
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

    /// A host that has once not answered is not waited for again.
    fn ask(&self, host: &str, command: Command) -> Result<()> {
        let silent = || {
            format!("{host} did not answer within {} s; --timeout allows more", process::timeout().as_secs())
        };
        ensure!(!lock(&self.silent_hosts).contains(host), silent());
        match command.attempt()? {
            // Helm 3 exits 0 from a `repo update` that failed.
            Ok(output)
                if output.status == 0
                    && !String::from_utf8_lossy(&output.stdout).contains("Unable to get an update") =>
            {
                Ok(())
            }
            Ok(output) => {
                // `repo update` prints the cause with its progress.
                let printed = String::from_utf8_lossy(&output.stdout);
                let causes = printed.lines().filter(|line| line.starts_with('\t')).map(str::trim);
                bail!(
                    "{}",
                    Vec::from_iter(
                        causes
                            .chain([output.stderr.trim_start_matches("Error: ")])
                            .filter(|text| !text.is_empty())
                    )
                    .join("; ")
                )
            }
            Err(Fault::Hung(_)) => {
                lock(&self.silent_hosts).insert(host.to_owned());
                bail!(silent())
            }
            Err(fault) => bail!(fault.message()),
        }
    }
}

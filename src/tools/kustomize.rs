//! Builds kustomizations, with `kustomize` or else `kubectl kustomize`.

use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use regex::Regex;

use super::{Failure, Outcome};
use crate::support::{Command, parse_version};

const OLDEST: u64 = 4;
/// What it says when a remote resource cannot be had for now.
static NETWORK_FAULT: LazyLock<Regex> = LazyLock::new(|| {
    let signs = r"(status code|returned error:) (5\d\d|429)|dial tcp|time(d )?out|connection re";
    Regex::new(&format!("(?i){signs}|could not resolve|failed to connect")).expect("a valid pattern")
});

/// The program, and the subcommand that builds.
fn program() -> Result<(&'static str, &'static str)> {
    [("kustomize", "build"), ("kubectl", "kustomize")]
        .into_iter()
        .find(|(name, _)| which::which(name).is_ok())
        .context("neither kustomize nor kubectl was found; install one and put it on PATH")
}

pub fn command_words(folder: &str) -> Vec<String> {
    let (name, build) = program().unwrap_or(("kustomize", "build"));
    [name, build, folder].map(str::to_owned).into()
}

pub fn version() -> Result<String> {
    let (name, _) = program()?;
    let printed = Command::new(name).arg("version").args((name == "kubectl").then_some("--client")).read()?;
    let version = printed.lines().last().unwrap_or_default().trim().trim_start_matches("Kustomize Version: ");
    // A build from source has no number.
    let is_old = version.starts_with('v')
        && parse_version(version).is_some_and(|found| (1..OLDEST).contains(&found.major));
    ensure!(!is_old, "kustomize {version} is too old; install {OLDEST} or later");
    Ok(version.to_owned())
}

/// `in_users_terms` rewords errors.
pub fn build(folder: &Path, in_users_terms: impl Fn(&str) -> String) -> Result<Outcome<String>> {
    let (name, build) = program()?;
    // A build is too short for collecting garbage to pay.
    let command = Command::new(name).env("GOGC", "800").env("GOMEMLIMIT", "1GiB").arg(build).arg(folder);
    Ok(match command.attempt()? {
        Err(fault) => Err(Failure::Fault(fault.message())),
        Ok(output) if output.status == 0 => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        Ok(output) => Err(failure(name, output.status, &in_users_terms(&output.stderr))),
    })
}

/// A kustomization's faults come after `Error:`, with status 1. So do the network's, which say nothing of it.
fn failure(program: &str, status: i32, message: &str) -> Failure {
    let is_network_fault = message.contains("://") && NETWORK_FAULT.is_match(message);
    match message.split_once("Error: ").or(message.split_once("error: ")) {
        Some((_, error)) if status == 1 && !is_network_fault => Failure::Refusal(error.to_owned()),
        _ => Failure::Fault(format!("{program} failed with status {status}: {message}")),
    }
}

//! Builds kustomizations, with `kustomize` or else `kubectl kustomize`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use anyhow::{Result, bail, ensure};
use regex::Regex;
use serde_json::Value;

use super::tree::Tree;
use super::{Failure, Outcome};
use crate::manifest::Lenient;
use crate::manifest::path::walk;
use crate::matrix::constraint::parse_version;
use crate::support::files::{absolute, shown};
use crate::support::process::{Command, Fault};

/// The files that make a folder a kustomization.
pub const MARKERS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

const OLDEST: u64 = 4;
/// The fields that may name other folders, in lower case: kustomize takes them in any.
const FOLDER_FIELDS: [&str; 6] =
    ["resources", "bases", "components", "generators", "transformers", "validators"];
/// What it says when a remote resource cannot be had for now.
static NETWORK_FAULT: LazyLock<Regex> = LazyLock::new(|| {
    let signs = r"(status code|returned error:) (5\d\d|429)|dial tcp|time(d )?out|connection re";
    Regex::new(&format!("(?i){signs}|could not resolve|failed to connect")).expect("a valid pattern")
});

/// The program, and the subcommand that builds.
fn program() -> Result<(&'static str, &'static str)> {
    match [("kustomize", "build"), ("kubectl", "kustomize")]
        .into_iter()
        .find(|(name, _)| which::which(name).is_ok())
    {
        Some(found) => Ok(found),
        None => bail!("neither kustomize nor kubectl was found; install one and put it on PATH"),
    }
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

pub fn build(tree: &Tree, folder: &Path) -> Result<Outcome<String>> {
    gather(tree, folder, &mut BTreeSet::new())?;
    let (name, build) = program()?;
    Ok(match Command::new(name).arg(build).arg(tree.locate(folder)?).attempt()? {
        Err(Fault(what)) => Err(Failure::fault(what)),
        Ok(output) if output.status == 0 => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        Ok(output) => {
            let message = tree.in_users_terms(&output.stderr);
            ensure!(
                !message.contains("--enable-helm"),
                "{} has `helmCharts`, which kustomize would download into the checkout; build both sides \
                 with --enable-helm yourself, and compare the files with `diff --from --to`",
                shown(folder)
            );
            let error = message.split_once("Error: ").or(message.split_once("error: ")).filter(|_| {
                output.status == 1 && !(message.contains("://") && NETWORK_FAULT.is_match(&message))
            });
            Err(error.map_or_else(
                || Failure::fault(format!("{name} failed with status {}: {message}", output.status)),
                |(_, error)| Failure::refusal(error),
            ))
        }
    })
}

/// Brings the bases and components that a kustomization names into the tree, recursively.
/// Kustomize refuses files outside a kustomization's folder, so folders are all that is needed.
fn gather(tree: &Tree, folder: &Path, seen: &mut BTreeSet<PathBuf>) -> Result<()> {
    // Kustomize takes `..` from the folder that a symlink leads to.
    let folder = &tree.through_symlinks(folder)?;
    if !seen.insert(folder.clone()) {
        return Ok(());
    }
    for marker in MARKERS {
        let file = folder.join(marker);
        let kustomization = tree.yaml(&file)?;
        keep_out_of_git(tree, folder, &kustomization)?;
        for path in named_paths(&kustomization).into_iter().map(|name| absolute(&folder.join(name))) {
            tree.guard_reference(&file, &path)?;
            if tree.locate(&path)?.is_dir() {
                gather(tree, &path, seen)?;
            }
        }
    }
    Ok(())
}

fn named_paths(kustomization: &Value) -> Vec<&str> {
    let fields = kustomization.entries().filter(|(field, _)| FOLDER_FIELDS.contains(&&*field.to_lowercase()));
    let entries = fields.flat_map(|(_, list)| list.items()).map(Lenient::text);
    // A `file://` base is a git repository on this machine.
    let local = entries.map(|text| {
        text.to_ascii_lowercase().find("file://").map_or(text, |at| &text[at + "file://".len()..])
    });
    local.filter(|text| !text.is_empty() && !text.contains(['\n', ':'])).collect()
}

/// Kustomize refuses a file outside its folder, but at a repository's root `.git` is inside.
fn keep_out_of_git(tree: &Tree, folder: &Path, kustomization: &Value) -> Result<()> {
    if kustomization.is_null() {
        return Ok(());
    }
    let entries = walkdir::WalkDir::new(tree.locate(folder)?).into_iter();
    for entry in entries.filter_entry(|entry| entry.file_name() != ".git").flatten() {
        let is_in_git = |target: PathBuf| target.iter().any(|part| part == ".git");
        if entry.path_is_symlink() && dunce::canonicalize(entry.path()).is_ok_and(is_in_git) {
            tree.guard(folder, entry.path())?;
        }
    }
    let mut named = Vec::new();
    walk(kustomization, &mut Default::default(), &mut |_, value| {
        named.extend(
            value.text().rsplit('=').next().filter(|name| name.split('/').any(|part| part == ".git")),
        );
        true
    });
    named.into_iter().try_for_each(|name| tree.locate(&absolute(&folder.join(name))).map(drop))
}

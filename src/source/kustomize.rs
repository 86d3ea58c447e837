//! Builds kustomizations, with `kustomize` or else `kubectl kustomize`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};

use super::tree::Tree;
use super::{Failure, Outcome};
use crate::manifest::path::walk;
use crate::manifest::{Lenient, yaml};
use crate::support::files::absolute;
use crate::support::process::{Command, Fault};

/// The files that make a folder a kustomization.
pub const MARKERS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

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
    Ok(printed.lines().last().unwrap_or_default().trim().trim_start_matches("Kustomize Version: ").to_owned())
}

pub fn build(tree: &Tree, folder: &Path) -> Result<Outcome<String>> {
    gather(tree, folder, &mut BTreeSet::new())?;
    let (name, build) = program()?;
    Ok(match Command::new(name).arg(build).arg(tree.locate(folder)?).attempt()? {
        Err(Fault(what)) => Err(Failure::fault(what)),
        Ok(output) if output.status == 0 => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        Ok(output) => {
            let message = tree.in_users_terms(&output.stderr);
            let error = message
                .split_once("Error: ")
                .or(message.split_once("error: "))
                .filter(|_| output.status == 1);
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
    if !seen.insert(folder.to_owned()) || seen.len() > 10_000 {
        return Ok(());
    }
    let real = tree.locate(folder)?;
    // Kustomize refuses a symlink that leaves its folder, but not one into `.git`.
    for entry in
        walkdir::WalkDir::new(&real).into_iter().filter_entry(|entry| entry.file_name() != ".git").flatten()
    {
        if entry.path_is_symlink()
            && dunce::canonicalize(entry.path()).is_ok_and(|target| target.iter().any(|part| part == ".git"))
        {
            tree.guard(folder, entry.path())?;
        }
    }
    for marker in MARKERS {
        let kustomization =
            yaml::parse_one(&tree.read(&folder.join(marker))?.unwrap_or_default()).unwrap_or_default();
        // Nor a path into it, from a kustomization at the repository's root.
        let mut in_git = Vec::new();
        walk(&kustomization, &mut Default::default(), &mut |_, value| {
            in_git.extend(
                value.text().rsplit('=').next().filter(|name| name.split('/').any(|part| part == ".git")),
            );
            true
        });
        in_git.into_iter().try_for_each(|name| tree.locate(&absolute(&folder.join(name))).map(drop))?;
        let mut named = Vec::new();
        for field in ["resources", "bases", "components", "generators", "transformers", "validators"] {
            walk(&kustomization[field], &mut Default::default(), &mut |_, value| {
                // A `file://` base is a git repository on this machine.
                let text = value.text();
                let local = text
                    .to_ascii_lowercase()
                    .find("file://")
                    .map_or(text, |at| &text[at + "file://".len()..]);
                named.extend(Some(local).filter(|text| !text.is_empty() && !text.contains(['\n', ':'])));
                true
            });
        }
        for path in named.into_iter().map(|name| absolute(&folder.join(name))) {
            tree.guard_reference(&folder.join(marker), &path)?;
            if tree.locate(&path)?.is_dir() {
                gather(tree, &path, seen)?;
            }
        }
    }
    Ok(())
}

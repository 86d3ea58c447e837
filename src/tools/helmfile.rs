//! Asks helmfile what it would deploy.

use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;

use super::{Failure, Helm, Outcome};
use crate::manifest::{reader, yaml};
use crate::support::{Cache, Command, Digest, absolute, scratch, shell_line, slashed, write_scratch};

/// `helmfile build` downloads the charts that are in a registry, and then does not read them. This
/// stand-in for helm gives it an empty chart instead.
const HELM_WITHOUT_DOWNLOADS: &str = r#"#!/bin/sh
case $1 in
pull)
  while [ "$1" != --destination ]; do shift || exit; done
  mkdir -p "$2/idle" && printf 'apiVersion: v2\nname: idle\nversion: 0.0.0\n' >"$2/idle/Chart.yaml" ;;
fetch | template | dependency | repo | registry) echo "helmfile would rebuild a chart" >&2 && exit 1 ;;
*) exec HELM "$@" ;;
esac
"#;

pub struct Helmfile<'a> {
    pub helm: &'a Helm,
    /// Where the file, or the folder of files, really is.
    pub file: &'a Path,
    pub environment: &'a str,
    /// Otherwise its templates can read no variable and no file, and start no program.
    pub is_trusted: bool,
    pub copy: Option<&'a Copied>,
    pub cache: &'a Cache,
}

/// A folder with all that helmfile may read, so that its answers can be kept.
#[derive(Clone)]
pub struct Copied {
    pub root: PathBuf,
    /// Of the files in it.
    pub digest: Digest,
}

/// One file's releases and repositories, with its templates run.
pub struct State {
    pub file: PathBuf,
    pub fields: Value,
}

impl Helmfile<'_> {
    /// With `embed`, each values file is replaced by what it holds. `only` has the names of some releases, or is empty.
    pub fn states(&self, embed: bool, only: &[String]) -> Result<Outcome<Vec<State>>> {
        let read = |(_, text): (usize, &str)| {
            let file = text.lines().find_map(|line| line.strip_prefix("#  Source: "))?;
            let file = absolute(&self.file.parent()?.join(file.trim()));
            Some(yaml::parse_one(text).map(|fields| State { file, fields }))
        };
        Ok(self.cached_build(embed, only)?.and_then(|text| {
            let states = reader::split(&text).filter_map(read).collect::<Result<_, _>>();
            states.map_err(|error| Failure::Fault(format!("cannot read what helmfile printed: {error}")))
        }))
    }

    fn cached_build(&self, embed: bool, only: &[String]) -> Result<Outcome<String>> {
        // Asking for its version would take as long as the build.
        let program = which::which("helmfile").ok().and_then(|path| path.metadata().ok());
        let Some((Copied { root, digest }, program)) = self.copy.zip(program) else {
            return self.build(embed, only);
        };
        let request = (
            program.len(),
            program.modified()?,
            self.file.strip_prefix(root)?,
            self.environment,
            embed,
            only,
        );
        let (key, root) =
            (Digest::of([*digest, Digest::of([format!("helmfile {request:?}")])]), slashed(root));
        if let Some(text) = self.cache.get("what helmfile says", key) {
            return Ok(Ok(String::from_utf8(text)?.replace('\0', &root)));
        }
        Ok(self.build(embed, only)?.inspect(|text| self.cache.put(key, text.replace(&root, "\0").as_bytes())))
    }

    fn build(&self, embed: bool, only: &[String]) -> Result<Outcome<String>> {
        let real = self.helm.path()?;
        let helm = if cfg!(unix) { scratch::folder()?.join("helm") } else { real.clone() };
        #[cfg(unix)]
        {
            // Written by a child: while a thread of ours has it open, another's fork would keep it from running.
            let script = HELM_WITHOUT_DOWNLOADS.replace("HELM", &shell_line([slashed(&real)]));
            write_scratch(&helm.with_extension("sh"), script)?;
            Command::new("install").args(["-m", "755"]).arg(helm.with_extension("sh")).arg(&helm).read()?;
        }
        let command = self.command(&helm)?.args(only.iter().map(|name| format!("--selector=name={name}")));
        run(command.arg("build").args(embed.then_some("--embed-values")))
    }

    /// The manifests of all its releases, for which helmfile fetches the charts itself.
    pub fn template(&self) -> Result<Outcome<String>> {
        // The repositories that it adds go to a copy of the user's list.
        let helm = self.helm.path()?;
        let users_list = Command::new(&helm).args(["env", "HELM_REPOSITORY_CONFIG"]).read()?;
        let list = scratch::folder()?.join("repositories.yaml");
        let _ = std::fs::copy(users_list.trim(), &list);
        let command = self.command(&helm)?.env("HELM_REPOSITORY_CONFIG", list);
        run(command.env("HELM_REPOSITORY_CACHE", scratch::folder()?).args(["template", "--include-crds"]))
    }

    fn command(&self, helm: &Path) -> Result<Command> {
        let mut command = Command::new("helmfile").folder(self.file.parent().unwrap_or(self.file));
        if !self.is_trusted {
            command = command
                .with_only(&["PATH"])
                .env("HOME", scratch::folder()?)
                .env("HELMFILE_DISABLE_INSECURE_FEATURES", "true");
        }
        Ok(command
            .env("HELMFILE_CACHE_HOME", scratch::folder()?)
            .env("HELMFILE_UPGRADE_NOTICE_DISABLED", "true")
            .args(["--no-color", "--quiet", "--allow-no-matching-release"])
            .arg(format!("--environment={}", self.environment))
            .arg("--helm-binary")
            .arg(helm)
            .arg("--file")
            .arg(self.file))
    }
}

fn run(command: Command) -> Result<Outcome<String>> {
    Ok(match command.attempt()? {
        Err(fault) => Err(Failure::Fault(fault.message())),
        Ok(output) if output.status == 0 => Ok(String::from_utf8_lossy(&output.stdout).into_owned()),
        Ok(output) => Err(Failure::Refusal(format!("helmfile: {}", output.stderr))),
    })
}

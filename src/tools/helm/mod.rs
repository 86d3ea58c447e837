//! Runs helm 3 and 4. Only this module composes helm's command lines and reads its output.

mod inflate;
pub mod post_renderer;
mod pull;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, OnceLock};

use anyhow::{Context, Result, bail, ensure};
use serde::{Deserialize, Serialize};

use crate::support::{Command, Digest, Fault, Memo, Output, absolute, parse_version, scratch, slashed};
use crate::tools::{Failure, Outcome};

const OLDEST: (u64, u64) = (3, 14);

#[derive(Default)]
pub struct Helm {
    program: PathBuf,
    installed: Memo<(), Arc<Installed>>,
    runs: AtomicUsize,
    /// Set once it has hung. The run fails then, and each further render could take as long.
    hung: OnceLock<Failure>,
    silent_hosts: Mutex<BTreeSet<String>>,
}

pub struct Installed {
    path: PathBuf,
    /// As helm prints it.
    pub version: String,
    pub major: u64,
    /// Changes when the program does.
    pub digest: Digest,
}

/// The flags that `template` and `lint` share, or that only one of them takes.
#[derive(Default)]
pub struct Invocation<'a> {
    pub chart: String,
    pub release: &'a str,
    pub namespace: &'a str,
    pub kube_version: String,
    pub api_versions: &'a [String],
    pub upgrade: bool,
    pub values_files: Vec<String>,
    /// Each flag with its assignment.
    pub settings: Vec<(&'a str, &'a str)>,
}

impl Invocation<'_> {
    pub fn template_args(&self) -> Vec<String> {
        let mut args: Vec<String> =
            ["template", self.release, &self.chart, "--include-crds"].map(str::to_owned).into();
        args.extend(self.upgrade.then(|| "--is-upgrade".into()));
        args.extend(self.common_args());
        if !self.api_versions.is_empty() {
            args.extend(["--api-versions".into(), self.api_versions.join(",")]);
        }
        args
    }

    fn lint_args(&self) -> Vec<String> {
        ["lint".into(), self.chart.clone()].into_iter().chain(self.common_args()).collect()
    }

    /// Each value follows its flag, so helm never takes it for a flag itself.
    fn common_args(&self) -> Vec<String> {
        let own = [("--namespace", self.namespace.to_owned()), ("--kube-version", self.kube_version.clone())];
        let files = self.values_files.iter().map(|file| ("-f", as_csv(file)));
        let settings = self.settings.iter().map(|(flag, assignment)| (*flag, (*assignment).to_owned()));
        let flags = own.into_iter().chain(files).chain(settings);
        flags.flat_map(|(flag, value)| [flag.to_owned(), value]).collect()
    }
}

/// Helm reads `-f` as a line of CSV.
fn as_csv(path: &str) -> String {
    if path.contains([',', '"']) { format!("\"{}\"", path.replace('"', "\"\"")) } else { path.to_owned() }
}

/// One line of `helm lint`.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct LintMessage {
    pub is_error: bool,
    pub file: String,
    pub text: String,
}

impl Helm {
    pub fn new(program: Option<&Path>) -> Self {
        Self { program: program.unwrap_or(Path::new("helm")).to_owned(), ..Self::default() }
    }

    pub fn path(&self) -> Result<PathBuf> {
        Ok(self.installed()?.path.clone())
    }

    /// How often helm has rendered or linted.
    pub fn runs(&self) -> usize {
        self.runs.load(Ordering::Relaxed)
    }

    pub fn installed(&self) -> Result<Arc<Installed>> {
        self.installed.try_get((), || {
            let name = self.program.display();
            let path = which::which(&self.program).ok().map(|path| absolute(&path));
            let path = path.with_context(|| {
                format!("{name} was not found; install helm 3.14 or later, or name it with --helm")
            })?;
            let printed = Command::new(&path).args(["version", "--short"]).read()?;
            let line = printed
                .lines()
                .map(|line| line.trim().trim_start_matches("Client: "))
                .find(|line| line.starts_with('v'));
            let Some((line, version)) = line.and_then(|line| Some((line, parse_version(line)?))) else {
                bail!("{name} does not seem to be helm: `{name} version --short` printed no version");
            };
            let is_new_enough = (version.major, version.minor) >= OLDEST;
            ensure!(is_new_enough, "helm {line} is too old; install {}.{} or later", OLDEST.0, OLDEST.1);
            let digest = Digest::of([line, &path.to_string_lossy(), &path.metadata()?.len().to_string()]);
            Ok(Arc::new(Installed { path, version: line.to_owned(), major: version.major, digest }))
        })
    }

    /// Helm as it is run to render: in UTC and without plugins. It runs in the user's folder, by
    /// which a version manager's shim chooses the program.
    pub fn for_rendering(&self) -> Result<Command> {
        let scratch = scratch::root()?;
        let command = Command::new(&self.installed()?.path)
            .env("TZ", "UTC")
            .env("HELM_PLUGINS", scratch.join("no-plugins"));
        // A render is too short for collecting garbage to pay.
        Ok(command.env("GOGC", "800").env("GOMEMLIMIT", "1GiB"))
    }

    fn run(&self, command: &Command) -> Result<Outcome<Output>> {
        if let Some(hung) = self.hung.get() {
            return Ok(Err(hung.clone()));
        }
        self.runs.fetch_add(1, Ordering::Relaxed);
        let private = private_prefix()?;
        let outcome = command.attempt()?.map_err(|fault| match fault {
            Fault::Hung(what) => self.hung.get_or_init(|| Failure::Fault(what)).clone(),
            Fault::Broke(what) => Failure::Fault(what),
        });
        Ok(outcome.map(|output| Output { stderr: output.stderr.replace(&private, ""), ..output }))
    }

    /// Runs `helm template`, and returns the manifests without the chatter before them.
    pub fn template(&self, command: &Command, post_rendered: bool) -> Result<Outcome<String>> {
        Ok(self.run(command)?.and_then(|output| {
            if output.status != 0 {
                return Err(failure(&output));
            }
            let text = String::from_utf8_lossy(&output.stdout);
            let start = if text.starts_with("---") { Some(0) } else { text.find("\n---").map(|at| at + 1) };
            match start {
                _ if post_rendered => Ok(text.into_owned()),
                Some(start) if text.contains("\n# Source: ") => Ok(text[start..].to_owned()),
                None if text.trim().is_empty() => Ok(String::new()),
                _ => Err(Failure::Fault("helm succeeded, but what it printed is not a render".into())),
            }
        }))
    }

    pub fn lint(&self, invocation: &Invocation) -> Result<Outcome<Vec<LintMessage>>> {
        let private = private_prefix()?;
        Ok(self.run(&self.for_rendering()?.args(invocation.lint_args()))?.and_then(|output| {
            let printed = String::from_utf8_lossy(&output.stdout);
            let mut messages = lint_messages(&printed.replace(&private, ""));
            // Lint takes no --api-versions, so it sees fallbacks that no cluster would get. The
            // schemas name the deprecated APIs that are really rendered.
            messages.retain(|message| message.is_error || !message.text.contains(" is deprecated in v"));
            match output.status {
                0 if !printed.contains("linted") => {
                    Err(Failure::Fault("helm lint succeeded, but printed no summary".into()))
                }
                0 => Ok(messages),
                _ if messages.iter().any(|message| message.is_error) => Ok(messages),
                _ => Err(failure(&output)),
            }
        }))
    }
}

/// The errors and warnings that `helm lint` printed. Each may go on over several lines.
fn lint_messages(printed: &str) -> Vec<LintMessage> {
    let mut messages: Vec<LintMessage> = Vec::new();
    let mut is_inside_message = false;
    for line in printed.lines() {
        let error = line.strip_prefix("[ERROR] ");
        if let Some(rest) = error.or(line.strip_prefix("[WARNING] ")) {
            let (file, text) = rest.split_once(": ").unwrap_or(("", rest));
            messages.push(LintMessage { is_error: error.is_some(), file: file.into(), text: text.into() });
            is_inside_message = true;
        } else if line.starts_with("[INFO]") || line.contains("chart(s) linted") {
            is_inside_message = false;
        } else if is_inside_message
            && !line.trim().is_empty()
            && let Some(last) = messages.last_mut()
        {
            last.text += &format!("\n{line}");
        }
    }
    messages
}

/// What is taken out of helm's messages, so that they are the same in every run.
fn private_prefix() -> Result<String> {
    Ok(format!("{}/", slashed(&scratch::root()?)))
}

/// Helm reports a chart's faults after `Error:`, with status 1. Anything else is its own.
fn failure(output: &Output) -> Failure {
    let stderr = &output.stderr;
    let message = stderr.strip_prefix("Error: ").or_else(|| Some(stderr.split_once("\nError: ")?.1));
    if let Some(message) = message.filter(|_| output.status == 1) {
        let message = message.trim_end_matches("Use --debug flag to render out invalid YAML");
        return Failure::Refusal(message.trim_end().to_owned());
    }
    Failure::Fault(format!("helm failed with status {}: {stderr:.2000}", output.status))
}

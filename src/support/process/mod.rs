//! Starts every child process: an argument list, a deadline, a process group and no cluster.

mod groups;

use std::collections::BTreeSet;
use std::ffi::{OsStr, OsString};
use std::io::{ErrorKind, PipeReader, Read};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Mutex, RwLock, mpsc};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, anyhow, bail};
use tracing::info;

use super::memo::lock;
use super::shell::shell_line;
use super::{limits, scratch};

static TIMEOUT_SECONDS: AtomicU64 = AtomicU64::new(120);
static OFFLINE: AtomicBool = AtomicBool::new(false);
static INTERRUPTED: AtomicBool = AtomicBool::new(false);
static GROUPS: Mutex<BTreeSet<u32>> = Mutex::new(BTreeSet::new());
/// Held shared while a child starts, so that an interrupt cannot miss it.
static STARTING: RwLock<()> = RwLock::new(());

/// Sets how long each child may run.
pub fn set_timeout(seconds: u64) {
    TIMEOUT_SECONDS.store(seconds, Ordering::Relaxed);
}

/// Sets whether requests are forbidden, to us and to every child.
pub fn set_offline(is_offline: bool) {
    OFFLINE.store(is_offline, Ordering::Relaxed);
}

pub fn is_offline() -> bool {
    OFFLINE.load(Ordering::Relaxed)
}

pub fn timeout() -> Duration {
    Duration::from_secs(TIMEOUT_SECONDS.load(Ordering::Relaxed))
}

/// Ends every child. The threads that were waiting for one never return, so that a child's
/// death is not mistaken for a result; the caller ends the process.
pub fn interrupt() {
    INTERRUPTED.store(true, Ordering::SeqCst);
    // Waits for the children that are being started.
    drop(STARTING.write());
    let groups = lock(&GROUPS).clone();
    groups::end(&groups);
}

/// Blocks for good once the run has been interrupted.
pub fn halt_if_interrupted() {
    while INTERRUPTED.load(Ordering::SeqCst) {
        std::thread::park();
    }
}

/// A program and how to run it.
#[derive(Clone, Default)]
pub struct Command {
    program: PathBuf,
    args: Vec<OsString>,
    env: Vec<(OsString, OsString)>,
    folder: Option<PathBuf>,
    stdin: Option<Vec<u8>>,
    /// The variables that it inherits, if not all.
    inherited: Option<&'static [&'static str]>,
}

/// What a child that ran to its own end left behind.
pub struct Output {
    pub status: i32,
    pub stdout: Vec<u8>,
    pub stderr: String,
}

/// Why a child gave no answer: it hung, was killed or flooded its output.
#[derive(Debug)]
pub enum Fault {
    Hung(String),
    Broke(String),
}

impl Fault {
    pub fn message(self) -> String {
        let (Self::Hung(message) | Self::Broke(message)) = self;
        message
    }
}

impl Command {
    pub fn new(program: impl Into<PathBuf>) -> Self {
        Self { program: program.into(), ..Self::default() }
    }

    pub fn arg(self, arg: impl AsRef<OsStr>) -> Self {
        self.args([arg])
    }

    pub fn args<A: AsRef<OsStr>>(mut self, args: impl IntoIterator<Item = A>) -> Self {
        self.args.extend(args.into_iter().map(|arg| arg.as_ref().to_owned()));
        self
    }

    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.push((name.into(), value.as_ref().to_owned()));
        self
    }

    /// Lets it inherit these environment variables and no others.
    pub fn with_only(mut self, variables: &'static [&'static str]) -> Self {
        self.inherited = Some(variables);
        self
    }

    pub fn folder(mut self, folder: &Path) -> Self {
        self.folder = Some(folder.to_owned());
        self
    }

    pub fn stdin(mut self, bytes: Vec<u8>) -> Self {
        self.stdin = Some(bytes);
        self
    }

    fn name(&self) -> String {
        self.program.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The command line without the values of settings and the logins in URLs, which may be secret.
    fn logged(&self) -> String {
        let mut follows_setting = false;
        let args = self.args.iter().map(|arg| {
            let arg = arg.to_string_lossy();
            let is_setting = std::mem::replace(&mut follows_setting, arg.starts_with("--set"));
            let login = arg.split_once("://").zip(arg.rsplit_once('@'));
            match (is_setting, login) {
                (true, _) => format!("{}=...", arg.split(['=', '{']).next().unwrap_or_default()),
                (false, Some(((scheme, _), (_, place)))) => format!("{scheme}://...@{place}"),
                (false, None) => arg.into_owned(),
            }
        });
        shell_line([self.name()].into_iter().chain(args))
    }

    /// Runs the program. `Err` means that it could not be started.
    pub fn attempt(&self) -> Result<Result<Output, Fault>> {
        let started = Instant::now();
        let (stdout, stdout_end) = std::io::pipe()?;
        let (stderr, stderr_end) = std::io::pipe()?;
        let handle = self.start(self.expression()?.stdout_file(stdout_end).stderr_file(stderr_end))?;
        let group = BTreeSet::from_iter(handle.pids());
        let (stdout, stderr) = (drain(stdout), drain(stderr));

        let status = handle.wait_timeout(timeout()).map(|done| done.map(|output| output.status));
        if matches!(status, Ok(Some(_))) {
            // A helper that it left running would hold the pipes open.
            group.iter().for_each(|&id| groups::kill(id));
        } else {
            std::thread::scope(|scope| {
                // The leader must be reaped before its group counts as gone.
                scope.spawn(|| handle.wait_timeout(groups::GRACE).is_ok());
                groups::end(&group);
            });
            let _ = handle.kill();
        }
        halt_if_interrupted();
        info!("ran in {} ms: {}", started.elapsed().as_millis(), self.logged());
        lock(&GROUPS).retain(|id| !group.contains(id));

        let fault = |what: String| Ok(Err(Fault::Broke(format!("{} {what}", self.name()))));
        let Some(status) = status? else {
            let message =
                format!("{} timed out after {} s; --timeout allows more", self.name(), timeout().as_secs());
            return Ok(Err(Fault::Hung(message)));
        };
        let (Ok(stdout), Ok(stderr)) = (stdout.recv_timeout(timeout()), stderr.recv_timeout(timeout()))
        else {
            return fault("ended, but its output did not".into());
        };
        if stdout.len().max(stderr.len()) > limits::STREAM_BYTES {
            return fault(format!("printed more than the limit of {} MiB", limits::STREAM_BYTES >> 20));
        }
        let Some(status) = status.code() else {
            return fault(format!("was killed ({status})"));
        };
        Ok(Ok(Output { status, stdout, stderr: String::from_utf8_lossy(&stderr).trim().to_owned() }))
    }

    /// Runs the program to its own end, whatever its exit status.
    pub fn output(&self) -> Result<Output> {
        self.attempt()?.map_err(|fault| anyhow!(fault.message()))
    }

    /// Runs the program, which must succeed, and returns what it printed.
    pub fn read(&self) -> Result<String> {
        let output = self.output()?;
        if output.status != 0 {
            let args: Vec<_> = self.args.iter().map(|arg| arg.to_string_lossy()).collect();
            let Output { status, stderr, .. } = output;
            bail!("`{} {}` failed with status {status}: {stderr}", self.name(), args.join(" "));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }

    fn expression(&self) -> Result<duct::Expression> {
        let scratch = scratch::root()?;
        let is_passed =
            |name: &str| !is_withheld(name) && self.inherited.is_none_or(|only| only.contains(&name));
        let inherited = std::env::vars_os().filter(|(name, _)| is_passed(&name.to_string_lossy()));
        let private = [("KUBECONFIG", scratch.join("no-cluster")), ("TMPDIR", scratch)];
        // In a partial clone git fetches what it lacks, and kustomize runs git too.
        let local = is_offline().then(|| ("GIT_ALLOW_PROTOCOL".into(), "file".into()));
        let env = inherited
            .chain(private.map(|(name, path)| (name.into(), path.into())))
            .chain(local)
            .chain(self.env.clone());
        // To search PATH itself, the standard library would fork, which copies the page tables of all our memory.
        let is_bare = self.program.components().count() == 1;
        let found =
            is_bare.then(|| which::which(&self.program).ok()).flatten().filter(|path| path.is_absolute());
        let program = found.as_ref().unwrap_or(&self.program).as_os_str();
        let mut expression = duct::cmd(program, &self.args).full_env(env).unchecked();
        if let Some(folder) = &self.folder {
            expression = expression.dir(folder);
        }
        #[cfg(unix)]
        {
            expression = expression.before_spawn(|command| {
                std::os::unix::process::CommandExt::process_group(command, 0);
                Ok(())
            });
        }
        Ok(match &self.stdin {
            Some(bytes) => expression.stdin_bytes(bytes.clone()),
            None => expression.stdin_null(),
        })
    }

    /// Takes the expression by value: it holds our copies of the pipes' ends, which must close.
    fn start(&self, expression: duct::Expression) -> Result<duct::Handle> {
        let starting = STARTING.read();
        let started = if INTERRUPTED.load(Ordering::SeqCst) { None } else { Some(expression.start()) };
        if let Some(Ok(handle)) = &started {
            lock(&GROUPS).extend(handle.pids());
        }
        drop(starting);
        halt_if_interrupted();
        match started.context("interrupted")? {
            Err(error) if error.kind() == ErrorKind::NotFound => {
                bail!("{} was not found; install it and put it on PATH", self.program.display())
            }
            Err(error) if error.kind() == ErrorKind::ArgumentListTooLong => {
                bail!(
                    "the command line for {} is too long; move large `set` entries to a values file",
                    self.name()
                )
            }
            started => started.with_context(|| format!("cannot run {}", self.program.display())),
        }
    }
}

/// Variables that name a cluster, alter helm's output, or (inside a git hook) redirect git.
fn is_withheld(name: &str) -> bool {
    const NAMES: [&str; 9] = [
        "KUBECONFIG",
        "KUBERNETES_MASTER",
        "HELM_DEBUG",
        "HELM_NAMESPACE",
        "GIT_DIR",
        "GIT_WORK_TREE",
        "GIT_INDEX_FILE",
        "GIT_PREFIX",
        "GIT_COMMON_DIR",
    ];
    NAMES.contains(&name) || name.starts_with("HELM_KUBE") || name.starts_with("KUBERNETES_SERVICE_")
}

/// Reads to the end, or to one byte past the limit: closing the pipe then stops the writer.
fn drain(pipe: PipeReader) -> mpsc::Receiver<Vec<u8>> {
    let (sender, receiver) = mpsc::channel();
    std::thread::spawn(move || {
        let mut bytes = Vec::new();
        if pipe.take(limits::STREAM_BYTES as u64 + 1).read_to_end(&mut bytes).is_ok() {
            let _ = sender.send(bytes);
        }
    });
    receiver
}

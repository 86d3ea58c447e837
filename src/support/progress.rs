//! Shows what a long run is doing: as a bar on a terminal, and otherwise as a line now and then, for a CI log.

use std::io::{IsTerminal, Write};
use std::sync::LazyLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, RecvTimeoutError, Sender};
use std::thread::JoinHandle;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};

const BEFORE_THE_BAR: Duration = Duration::from_secs(1);
const BETWEEN_LINES: Duration = Duration::from_secs(5);

static BAR: LazyLock<ProgressBar> = LazyLock::new(|| {
    let style = ProgressStyle::with_template("{bar:20} {pos}/{len} {wide_msg}").expect("a valid template");
    ProgressBar::with_draw_target(Some(0), ProgressDrawTarget::hidden())
        .with_style(style)
        .with_message("reading the repository")
});
static IS_QUIET: AtomicBool = AtomicBool::new(false);

/// The text may have names from a pull request, which a terminal or a CI system must not take for a command.
pub fn doing(what: impl AsRef<str>) {
    BAR.set_message(what.as_ref().replace(|c: char| !c.is_alphanumeric() && !" /._-@()".contains(c), "?"));
}

pub fn expect(steps: usize) {
    BAR.inc_length(steps as u64);
}

pub fn done(steps: usize) {
    BAR.inc(steps as u64);
}

pub fn keep_quiet() {
    IS_QUIET.store(true, Ordering::Relaxed);
}

/// Progress is shown until this is dropped.
pub struct ProgressGuard(Option<(Sender<()>, JoinHandle<()>)>);

pub fn show() -> ProgressGuard {
    let (end, ended) = mpsc::channel();
    let is_terminal = std::io::stderr().is_terminal();
    let pause = if is_terminal { BEFORE_THE_BAR } else { BETWEEN_LINES };
    let watch = move || {
        while ended.recv_timeout(pause) == Err(RecvTimeoutError::Timeout) {
            if !is_terminal {
                let steps = BAR.length().filter(|all| *all > 0);
                let steps =
                    steps.map(|all| format!("{} of {all} steps, ", BAR.position())).unwrap_or_default();
                let seconds = BAR.elapsed().as_secs();
                let _ = writeln!(std::io::stderr(), "chartproof: {} ({steps}{seconds} s)", BAR.message());
            } else if BAR.is_hidden() {
                BAR.set_draw_target(ProgressDrawTarget::stderr());
                BAR.tick();
            }
        }
        BAR.finish_and_clear();
    };
    BAR.reset_elapsed();
    ProgressGuard((!IS_QUIET.load(Ordering::Relaxed)).then(|| (end, std::thread::spawn(watch))))
}

impl Drop for ProgressGuard {
    fn drop(&mut self) {
        if let Some((end, watcher)) = self.0.take() {
            drop(end);
            let _ = watcher.join();
        }
    }
}

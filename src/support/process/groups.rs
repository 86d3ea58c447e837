//! Signals process groups, so that what a child started ends with it.

use std::collections::BTreeSet;
use std::time::{Duration, Instant};

#[cfg(unix)]
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process_group};

pub const GRACE: Duration = Duration::from_secs(2);

/// Asks the groups to end, and kills those that outlast the grace period.
pub fn end(groups: &BTreeSet<u32>) {
    groups.iter().for_each(|&id| terminate(id));
    let deadline = Instant::now() + GRACE;
    while Instant::now() < deadline && groups.iter().any(|&id| is_alive(id)) {
        std::thread::sleep(Duration::from_millis(20));
    }
    groups.iter().for_each(|&id| kill(id));
}

#[cfg(unix)]
pub fn kill(id: u32) {
    signal(id, Signal::KILL);
}

#[cfg(unix)]
fn terminate(id: u32) {
    signal(id, Signal::TERM);
}

#[cfg(unix)]
fn signal(id: u32, signal: Signal) {
    if let Some(group) = Pid::from_raw(id as i32) {
        let _ = kill_process_group(group, signal);
    }
}

#[cfg(unix)]
fn is_alive(id: u32) -> bool {
    Pid::from_raw(id as i32).is_some_and(|group| test_kill_process_group(group).is_ok())
}

// Elsewhere the console sends Ctrl-C to the children itself, and a timeout kills the child alone.
#[cfg(not(unix))]
pub fn kill(_id: u32) {}

#[cfg(not(unix))]
fn terminate(_id: u32) {}

#[cfg(not(unix))]
fn is_alive(_id: u32) -> bool {
    false
}

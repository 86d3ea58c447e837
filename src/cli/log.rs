//! The log that `-v` asks for, on standard error.

use std::io::Write;

use tracing::Level;

use crate::report::safe::for_log;

pub fn start(verbosity: u8) {
    let level = match verbosity {
        0 => return,
        1 => Level::INFO,
        2 => Level::DEBUG,
        _ => Level::TRACE,
    };
    let lines =
        tracing_subscriber::fmt().with_timer(tracing_subscriber::fmt::time::uptime()).with_target(false);
    // A program that calls `main` may have a log of its own already.
    let _ = lines.with_level(false).with_max_level(level).with_writer(|| EscapedStderr).try_init();
}

/// Names in the log come from a pull request, and a CI system must not take one for a command.
struct EscapedStderr;

impl Write for EscapedStderr {
    fn write(&mut self, line: &[u8]) -> std::io::Result<usize> {
        std::io::stderr().write_all(for_log(&String::from_utf8_lossy(line)).as_bytes())?;
        Ok(line.len())
    }

    fn flush(&mut self) -> std::io::Result<()> {
        Ok(())
    }
}

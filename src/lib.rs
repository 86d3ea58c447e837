//! A regression harness for Helm charts: it renders a matrix of values and Kubernetes versions,
//! validates each render, and compares it with a baseline to prove what a change does to scheduling.
//!
//! The stable interfaces are the command line and its JSON report. This library offers the same
//! program as one function, [`main`]; `docs/architecture.md` maps what is behind it.

mod checks;
mod cli;
mod config;
mod diff;
mod findings;
mod gitops;
mod manifest;
mod model;
mod noise;
mod proof;
mod render;
mod report;
mod run;
mod sources;
mod support;
mod targets;
mod template;
mod tools;
mod values;

#[cfg(any(test, feature = "fuzzing"))]
#[doc(hidden)]
pub mod fuzzing;

/// Runs chartproof with a command line, whose first word is the program's name.
///
/// It acts as the whole program: it prints to standard output, handles Ctrl-C and sets the panic
/// hook. The status is 0 for a pass, 1 if the chart failed and 2 if the job could not be done.
///
/// ```
/// let status = chartproof::main(["chartproof", "--version"]);
/// assert_eq!(status, std::process::ExitCode::SUCCESS);
/// ```
pub fn main<A: Into<std::ffi::OsString>>(args: impl IntoIterator<Item = A>) -> std::process::ExitCode {
    cli::main(args.into_iter().map(Into::into))
}

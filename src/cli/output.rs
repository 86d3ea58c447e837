//! Where reports go.

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use clap::{Args, ValueEnum};

use crate::report::{self, Format};
use crate::support::write_atomically;

#[derive(Args, Default)]
pub struct Output {
    /// The format of standard output
    #[arg(long, value_enum, default_value_t, help_heading = "Output")]
    pub format: Format,
    /// Print every change, finding and gap on its own, in text and Markdown
    #[arg(long, help_heading = "Output")]
    pub details: bool,
    /// Also write the report to a file
    #[arg(long = "output", value_name = "FORMAT=FILE", value_parser = destination, help_heading = "Output")]
    destinations: Vec<(Format, PathBuf)>,
}

fn destination(text: &str) -> Result<(Format, PathBuf), String> {
    let names: Vec<String> = Format::value_variants()
        .iter()
        .filter_map(|format| Some(format.to_possible_value()?.get_name().to_owned()))
        .collect();
    let parts = text.split_once('=').filter(|(_, file)| !file.is_empty());
    let parsed = parts.and_then(|(format, file)| Some((Format::from_str(format, true).ok()?, file.into())));
    parsed.ok_or_else(|| format!("write FORMAT=FILE, where FORMAT is one of {}", names.join(", ")))
}

impl Output {
    /// Removes the files of `--output`, so that a run that fails leaves no earlier report that looks like its own.
    pub fn remove_old_files(&self, inputs: &[PathBuf]) -> Result<()> {
        let is_input = |file: &Path| {
            inputs.iter().any(|input| dunce::canonicalize(input).ok() == dunce::canonicalize(file).ok())
        };
        let is_old_report = |file: &Path| {
            file.is_file() && !file.starts_with("/dev") && file != Path::new("-") && !is_input(file)
        };
        for (_, file) in self.destinations.iter().filter(|(_, file)| is_old_report(file)) {
            let removed =
                if file.is_symlink() { std::fs::write(file, "") } else { std::fs::remove_file(file) };
            removed.with_context(|| format!("cannot replace {}", file.display()))?;
        }
        Ok(())
    }

    /// `render` takes a format and a width. Prints even if a file cannot be written, so that the run is not lost.
    pub fn deliver(&self, render: impl Fn(Format, Option<usize>) -> Result<String>) -> Result<()> {
        let write = |(format, file): &(Format, PathBuf)| {
            write_file(file, &anstream::adapter::strip_str(&render(*format, None)?).to_string())
        };
        let written: Vec<Result<()>> = self.destinations.iter().map(write).collect();
        print(&render(self.format, width())?)?;
        written.into_iter().collect()
    }
}

fn width() -> Option<usize> {
    let asked = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
    asked.or_else(|| console::Term::stdout().size_checked().map(|(_, width)| width.into()))
}

fn write_file(file: &Path, content: &str) -> Result<()> {
    if file == Path::new("-") {
        return print(content);
    }
    // A symlink, a device or a pipe is written through, and not replaced.
    if file.starts_with("/dev") || file.is_symlink() || file.metadata().is_ok_and(|found| !found.is_file()) {
        return std::fs::write(file, content).with_context(|| format!("cannot write {}", file.display()));
    }
    write_atomically(file, content.as_bytes())
}

/// Writes to standard output, with colour only where it is wanted. A closed pipe is no error.
pub fn print(text: &str) -> Result<()> {
    let mut stdout = anstream::stdout().lock();
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(error).context("cannot write to standard output")
        }
        _ => Ok(()),
    }
}

pub fn complain(message: &str) {
    let _ = writeln!(std::io::stderr(), "error: {}", report::safe::for_log(message));
}

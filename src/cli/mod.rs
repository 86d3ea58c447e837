//! Turns a command line into work, and its result into an exit status.

mod agree;
mod args;
mod blame;
mod help;
mod init;
mod inspect;
mod log;
mod output;
mod review;
mod saved;
mod soundness;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use clap::FromArgMatches;

use crate::checks::Decide;
use crate::config::{Between, Command, Flags, MatrixFile, Settings};
use crate::manifest::yaml;
use crate::model::{Report, SCHEMA, Verdict};
use crate::report::safe::{for_log, one_line};
use crate::report::{Format, json};
use crate::run;
use crate::support::{Pair, cache, limits, process, progress, scratch};
use args::{Action, CacheAction, Cli, Run, Schema, Selection, SnapshotAction};
use output::{Output, complain, print};

/// Every exit status.
#[derive(Clone, Copy)]
enum Status {
    Pass = 0,
    /// The chart failed.
    Fail = 1,
    /// We could not do our job.
    Trouble = 2,
    Interrupted = 130,
}

pub fn main(args: impl IntoIterator<Item = OsString>) -> ExitCode {
    let cli = match help::command()
        .try_get_matches_from(args)
        .and_then(|matches| Cli::from_arg_matches(&matches))
    {
        Ok(cli) => cli,
        Err(error) => {
            let _ = error.print();
            return ExitCode::from(if error.use_stderr() { Status::Trouble } else { Status::Pass } as u8);
        }
    };
    yaml::silence_panics();
    let _ = ctrlc::set_handler(|| {
        process::interrupt();
        scratch::remove_and_exit(Status::Interrupted as i32);
    });

    let worker = std::thread::Builder::new().stack_size(limits::STACK_BYTES).spawn(|| execute(cli.command));
    let result = worker
        .map_err(anyhow::Error::from)
        .and_then(|worker| worker.join().ok().context("chartproof has a bug, and checked nothing")?);
    process::halt_if_interrupted();
    scratch::remove();
    let status = result.unwrap_or_else(|error| {
        complain(&format!("{error:#}"));
        Status::Trouble
    });
    ExitCode::from(status as u8)
}

fn execute(command: Action) -> Result<Status> {
    match command {
        Action::Check { run, blame } => {
            run.output.remove_old_files(&[])?;
            let check = |settings: &Settings| {
                let mut report = run::run(settings, None)?;
                if blame {
                    blame::name_commits(&mut report, &run.selection.flags)?;
                }
                Ok(report)
            };
            deliver(&with_settings(Command::Check, run.selection.clone(), None, check)?, &run.output)
        }
        Action::Wiring(run) => examine(Command::Wiring, run, None, None),
        Action::Coverage(run) => examine(Command::Coverage, run, None, None),
        Action::Place(run) => examine(Command::Place, run, None, None),
        Action::Validate(run) => examine(Command::Validate, run, None, None),
        Action::Diff { run, from, to, values_of, from_values, to_values, raw } => {
            let between = to.map(|to| Between {
                from,
                to,
                values_of,
                values: Pair { base: from_values, head: to_values },
            });
            examine(if raw { Command::RawDiff } else { Command::Diff }, run, between, None)
        }
        Action::Snapshot(SnapshotAction::Check(run)) => examine(Command::SnapshotCheck, run, None, None),
        Action::Snapshot(SnapshotAction::Update(run)) => examine(Command::SnapshotUpdate, run, None, None),
        Action::Snapshot(SnapshotAction::Review(run)) => {
            // Nothing may draw over the questions.
            progress::keep_quiet();
            let review = review::Review::default();
            let decide = |proposal: &_| review.decide(proposal);
            examine(Command::SnapshotUpdate, run, None, Some(&decide))
        }
        Action::Accept { reason, selection } => accept(selection, &reason),
        Action::Agree(selection) => self_test(selection, agree::agree),
        Action::Soundness { edits, seed, selection } => {
            self_test(selection, |settings| soundness::soundness(settings, edits, seed))
        }
        Action::List(run) => list(run),
        Action::Render { selection, command } => render(selection, command),
        Action::Report { files, output } => merge_reports(&files, &output),
        Action::Init { cover, workflow, action, selection } => {
            let action = action.unwrap_or(format!("chartproof/chartproof@v{}", env!("CARGO_PKG_VERSION")));
            let action = workflow.then_some(action.as_str());
            let said =
                with_workers(&selection.flags, |flags| init::init(&selection.paths, flags, cover, action))?;
            show(&for_log(&said))
        }
        Action::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(shell, &mut help::command(), "chartproof", &mut script);
            show(&String::from_utf8(script)?)
        }
        Action::Rules => show(&crate::report::rules::manual()),
        Action::Man => show(&man_page()?),
        Action::Schema { of: Schema::Matrix } => show(&json(&schemars::schema_for!(MatrixFile))?),
        Action::Schema { of: Schema::Report } => show(&json(&schemars::schema_for!(Report))?),
        Action::Cache { action, clear } => show_cache(clear || action == Some(CacheAction::Clear)),
    }
}

fn show(text: &str) -> Result<Status> {
    print(text).map(|()| Status::Pass)
}

/// `test` gives the lines to print, and whether it passed.
fn self_test(
    selection: Selection,
    test: impl FnOnce(&Settings) -> Result<(String, bool)> + Send,
) -> Result<Status> {
    let (text, passed) = with_settings(Command::Render, selection, None, test)?;
    print(&for_log(&text)).map(|()| if passed { Status::Pass } else { Status::Fail })
}

/// One page: the commands, then the flags of `check`, which the others share.
fn man_page() -> Result<String> {
    let command = help::command();
    let mut page = Vec::new();
    clap_mangen::Man::new(command.clone()).render(&mut page)?;
    clap_mangen::Man::new(command.find_subcommand("check").context("there is a check command")?.clone())
        .render_options_section(&mut page)?;
    Ok(String::from_utf8(page)?)
}

/// Runs the work with the threads, the timeout and the log that the flags give.
fn with_workers<T: Send>(flags: &Flags, work: impl FnOnce(&Flags) -> Result<T> + Send) -> Result<T> {
    process::set_timeout(flags.timeout.into());
    process::set_offline(flags.offline);
    log::start(flags.verbose);
    let pool = rayon::ThreadPoolBuilder::new()
        .num_threads(flags.jobs.map_or(0, usize::from))
        .stack_size(limits::STACK_BYTES)
        .build()?;
    // The log of `-v` says more.
    let _shown = (flags.verbose == 0).then(progress::show);
    pool.install(|| work(flags))
}

fn with_settings<T: Send>(
    command: Command,
    Selection { paths, flags }: Selection,
    between: Option<Between>,
    work: impl FnOnce(&Settings) -> Result<T> + Send,
) -> Result<T> {
    with_workers(&flags, |flags| work(&Settings::new(command, paths, between, flags.clone())?))
}

fn examine(command: Command, run: Run, between: Option<Between>, decide: Option<Decide>) -> Result<Status> {
    run.output.remove_old_files(&[])?;
    let report = with_settings(command, run.selection, between, |settings| run::run(settings, decide))?;
    deliver(&report, &run.output)
}

fn merge_reports(files: &[PathBuf], output: &Output) -> Result<Status> {
    output.remove_old_files(files)?;
    let parts = files.iter().map(|file| saved::read(file)).collect::<Result<_>>()?;
    deliver(&Report::merge(parts)?, output)
}

fn deliver(report: &Report, output: &Output) -> Result<Status> {
    output.deliver(|format, width| crate::report::render(report, format, output.details, width))?;
    report.incomplete.iter().for_each(|reason| complain(reason));
    Ok(match report.verdict {
        Verdict::Pass => Status::Pass,
        Verdict::Fail if report.incomplete.is_empty() => Status::Fail,
        Verdict::Fail => Status::Trouble,
    })
}

fn accept(selection: Selection, reason: &str) -> Result<Status> {
    ensure!(!reason.trim().is_empty(), "--reason must say why the changes are intended");
    let said = with_settings(Command::Accept, selection, None, |settings| run::accept(settings, reason))?;
    show(&for_log(&said))
}

fn render(selection: Selection, command_only: bool) -> Result<Status> {
    match with_settings(Command::Render, selection, None, |settings| inspect::render(settings, command_only))?
    {
        Ok(text) => show(&text),
        Err(failure) => {
            complain(failure.message());
            Ok(Status::Fail)
        }
    }
}

fn list(run: Run) -> Result<Status> {
    run.output.remove_old_files(&[])?;
    let cells = with_settings(Command::List, run.selection, None, inspect::list)?;
    let has_many_charts = cells.iter().any(|cell| cell.chart != cells[0].chart);
    let line = |cell: &inspect::Listed| {
        one_line(&if has_many_charts { format!("{}\t{}", cell.id, cell.chart) } else { cell.id.clone() })
            + "\n"
    };
    run.output.deliver(|format, _| match format {
        Format::Json => {
            json(&serde_json::json!({"schema": SCHEMA, "summary": {"cells": cells.len()}, "cells": cells}))
        }
        _ => Ok(for_log(&cells.iter().map(line).collect::<String>())),
    })?;
    Ok(Status::Pass)
}

fn show_cache(clear: bool) -> Result<Status> {
    let folder = cache::location().context("there is no cache folder; set CHARTPROOF_CACHE_DIR")?;
    let entries = cache::entries();
    let megabytes = entries.iter().map(|(_, size, _)| *size as f64).sum::<f64>() / f64::from(1 << 20);
    let size = format!("{} entries, {megabytes:.1} MiB", entries.len());
    if clear {
        cache::clear()?;
        print(&format!("removed {size} from {}\n", folder.display()))?;
    } else {
        print(&format!("{}\n{size} of at most {} MiB\n", folder.display(), cache::limit_bytes() >> 20))?;
    }
    Ok(Status::Pass)
}

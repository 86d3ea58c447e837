//! Finds the commit that brought each failure, by running its own command for reproduction on commits of the range.

use std::collections::{BTreeMap, HashMap};
use std::rc::Rc;

use anyhow::{Context as _, Result};
use clap::Parser;
use tracing::info;

use super::args::{Action, Cli};
use crate::config::{Command, Flags, Settings};
use crate::model::{Change, Finding, Report, Rule};
use crate::report::commands;
use crate::run::run;
use crate::support::{absolute, progress, without_flag};
use crate::tools::Repository;

pub fn name_commits(report: &mut Report, flags: &Flags) -> Result<()> {
    let whole = &report.clone();
    let mut search = Search { report: whole, flags, tried: HashMap::new(), subjects: BTreeMap::new() };
    for change in report.changes.iter_mut().filter(|change| change.fails()) {
        let command = match &change.witness {
            Some(witness) => commands::of_witness(whole, &change.chart, &change.cells, witness, false),
            None => commands::command(whole, &change.chart, change.cells.first().map(String::as_str))
                .replacen("check", "diff", 1),
        };
        change.commit = search.first_commit(&change.chart, &command, &|then| {
            then.changes.iter().any(|old| is_same_change(old, change))
        })?;
    }
    for finding in report.findings.iter_mut().filter(|one| whole.fails(one) && !one.preexisting) {
        let command = match &finding.witness {
            Some(witness) => commands::of_witness(whole, &finding.chart, &finding.cells, witness, true),
            // Only the search sees what no cell shows.
            None if finding.cells.is_empty() || finding.rule == Rule::Unproved => {
                commands::command(whole, &finding.chart, None)
            }
            None => commands::command(whole, &finding.chart, Some(&finding.cells[0])) + " --no-explore",
        };
        finding.commit = search.first_commit(&finding.chart, &command, &|then| {
            then.findings.iter().any(|old| is_same_finding(old, finding))
        })?;
    }
    report.commits = search.subjects;
    Ok(())
}

/// The resource may have been renamed since.
fn is_same_change(old: &Change, new: &Change) -> bool {
    (old.kind(), &old.path, &old.before, &old.after) == (new.kind(), &new.path, &new.before, &new.after)
        && (old.resource == new.resource || old.template == new.template)
}

fn is_same_finding(old: &Finding, new: &Finding) -> bool {
    let has_same_value = match (&old.value, &new.value) {
        (Some(old), Some(new)) => format!("{old}.").starts_with(&format!("{new}.")),
        (old, new) => old == new,
    };
    (old.rule, &old.resource, &old.path, old.detail) == (new.rule, &new.resource, &new.path, new.detail)
        && has_same_value
        // What cannot be read draws a warning for any edit at all.
        && (new.rule != Rule::Unproved || old.severity == new.severity)
        && !old.preexisting
}

struct Search<'a> {
    report: &'a Report,
    flags: &'a Flags,
    /// By the command and the commit. `None` for one that cannot be checked.
    tried: HashMap<(String, String), Option<Rc<Report>>>,
    subjects: BTreeMap<String, String>,
}

impl Search<'_> {
    /// `None` if only edits that are not committed show it.
    fn first_commit(
        &mut self,
        chart: &str,
        command: &str,
        shows: &dyn Fn(&Report) -> bool,
    ) -> Result<Option<String>> {
        let Some(chart) = self.report.chart(chart) else { return Ok(None) };
        let ends = [&chart.base, &chart.head].map(|side| side.as_ref()?.commit.as_deref());
        let ([Some(base), Some(head)], Some(repository)) =
            (ends, Repository::around(&absolute(chart.path.as_ref())))
        else {
            return Ok(None);
        };
        let mut all = repository.line_of_commits(base, head)?;
        let mut is_shown =
            |(commit, _): &(String, String)| self.report_at(command, commit).is_some_and(|then| shows(&then));
        if !all.last().is_some_and(&mut is_shown) {
            return Ok(None);
        }
        loop {
            let (commit, subject) =
                all.swap_remove(all[..all.len() - 1].partition_point(|one| !is_shown(one)));
            // A merge brings nothing of its own, if the branch that it takes in shows it too.
            all = repository
                .line_of_commits(&format!("{commit}^1"), &format!("{commit}^2"))
                .unwrap_or_default();
            let is_after_baseline = |(first, _): &(String, String)| {
                repository.merge_base(base, first).is_ok_and(|own| own.as_deref() == Some(base))
            };
            if !all.first().is_some_and(is_after_baseline) || !all.last().is_some_and(&mut is_shown) {
                self.subjects.insert(commit.clone(), subject);
                return Ok(Some(commit));
            }
        }
    }

    fn report_at(&mut self, command: &str, commit: &str) -> Option<Rc<Report>> {
        let check = |(command, commit): &(String, String)| {
            progress::doing(format!("looking for the failure at {}", &commit[..12]));
            let report = settings(command, commit, self.flags).and_then(|settings| run(&settings, None));
            report.inspect_err(|error| info!("{commit} cannot be checked: {error:#}")).ok().map(Rc::new)
        };
        self.tried
            .entry((without_flag(command, "--head"), commit.to_owned()))
            .or_insert_with_key(check)
            .clone()
    }
}

/// `own` are the flags of this run, for those that change no answer.
fn settings(command: &str, commit: &str, own: &Flags) -> Result<Settings> {
    let words = shlex::split(&command.replace(" --explore", "")).context("the command has an open quote")?;
    let (command, run) = match Cli::try_parse_from(words)?.command {
        Action::Check { run, .. } => (Command::Check, run),
        Action::Diff { run, .. } => (Command::Diff, run),
        _ => unreachable!("only these two reproduce a failure"),
    };
    let Flags { helm, no_cache, exhaustive, show_secrets, validator, .. } = own.clone();
    let flags = Flags {
        head: Some(commit.to_owned()),
        helm,
        no_cache,
        exhaustive,
        show_secrets,
        validator,
        ..run.selection.flags
    };
    let mut settings = Settings::new(command, run.selection.paths, None, flags)?;
    settings.is_a_step = true;
    Ok(settings)
}

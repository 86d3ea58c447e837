//! Over a range of commits, accepts what those commits accepted.
//!
//! An entry is for one step. The range shows the sum of all steps, which no entry has if a field changed twice,
//! or if the entry is gone. So the range is cut at each commit that accepted something about the field, and each
//! step is checked by itself.

use std::collections::HashMap;
use std::rc::Rc;

use anyhow::Result;
use indexmap::IndexSet;
use tracing::info;

use crate::config::Settings;
use crate::findings::Subject;
use crate::model::{Op, Report};
use crate::targets::Target;

pub struct Steps<'a, Examine> {
    settings: &'a Settings,
    examine: Examine,
    /// By the two ends of a step. `None` for one that cannot be checked.
    done: HashMap<(String, Option<String>), Option<Rc<Report>>>,
}

/// A gated change or an acceptable error of one step, with the reason if it is accepted.
type Outcome<'a> = (Subject, Option<&'a String>);

impl<'a, Examine: Fn(&Settings) -> Result<Report>> Steps<'a, Examine> {
    pub fn new(settings: &'a Settings, examine: Examine) -> Self {
        Self { settings, examine, done: HashMap::new() }
    }

    /// `report` is the target's own part, and `commits` are where to cut.
    pub fn accept_what_they_accepted(
        &mut self,
        report: &mut Report,
        target: &Target,
        commits: &[String],
    ) -> Result<()> {
        let (Some(base), Some(last)) = (target.before.commit(), commits.last()) else {
            return Ok(());
        };
        let mut ends = Vec::from_iter(commits.iter().cloned().map(Some));
        let ends_there = target.tree.head_commit()?.as_ref() == Some(last)
            && (target.tree.commit.is_some() || target.tree.is_clean(&target.source.location())?);
        ends.extend((!ends_there).then(|| target.tree.commit.clone()));
        if ends.len() < 2 {
            return Ok(());
        }
        let starts = [base].into_iter().chain(commits.iter().map(String::as_str));
        let steps: Option<Vec<_>> = starts.zip(ends).map(|(from, to)| self.step(from, to)).collect();
        let Some(steps) = steps else { return Ok(()) };
        let outcomes = Vec::from_iter(steps.iter().flat_map(|step| outcomes(step, &target.name)));
        let renamed = report.changes.iter().filter(|change| change.op == Op::Renamed);
        let old_names: HashMap<String, String> = renamed
            .filter_map(|change| {
                Some((change.resource.clone(), format!("{}/{}", change.kind(), change.before.as_str()?)))
            })
            .collect();
        let reason = |subject: Subject| {
            let is_about_it = |(step, _): &&Outcome| {
                step.overlaps(&subject)
                    && (step.resource == subject.resource
                        || Some(&step.resource) == old_names.get(&subject.resource))
            };
            let reasons: Option<IndexSet<&str>> =
                outcomes.iter().filter(is_about_it).map(|(_, reason)| reason.map(String::as_str)).collect();
            reasons.filter(|all| !all.is_empty()).map(|all| Vec::from_iter(all).join("; "))
        };
        for change in report.changes.iter_mut().filter(|change| change.fails()) {
            change.reason = reason(Subject::of_change(change.clone()));
            change.accepted = change.reason.is_some();
        }
        for finding in report.findings.iter_mut().filter(|one| one.is_acceptable() && !one.accepted) {
            finding.reason = reason(Subject::of_finding(finding));
            finding.accepted = finding.reason.is_some();
        }
        Ok(())
    }

    fn step(&mut self, from: &str, to: Option<String>) -> Option<Rc<Report>> {
        let check = |(from, to): &(String, Option<String>)| {
            info!("checking the step from {from} to {}", to.as_deref().unwrap_or("the working tree"));
            let report = (self.examine)(&self.settings.for_step(from, to.clone()));
            report.inspect_err(|error| info!("that step accepts nothing: {error:#}")).ok().map(Rc::new)
        };
        self.done.entry((from.to_owned(), to)).or_insert_with_key(check).clone()
    }
}

fn outcomes<'a>(step: &'a Report, chart: &'a str) -> impl Iterator<Item = Outcome<'a>> {
    let changes = step.changes.iter().filter(move |change| change.chart == chart && change.gated);
    let findings = step.findings.iter().filter(move |one| one.chart == chart && one.is_acceptable());
    let changes = changes.map(|change| (Subject::of_change(change.clone()), change.reason.as_ref()));
    changes.chain(findings.map(|finding| (Subject::of_finding(finding), finding.reason.as_ref())))
}

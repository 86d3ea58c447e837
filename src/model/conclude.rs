//! Reaches a report's verdict. Merged shards go the same way as one run.

use std::collections::{HashMap, HashSet};

use super::change::{Change, Class};
use super::report::{
    BaselineState, CellRecord, ChartRecord, Comparison, Report, SCHEMA, Summary, TextDiff, Verdict,
};
use super::{Finding, Gap, Severity};

impl Report {
    /// Whether its command is one that is run to compare the two sides.
    pub fn is_gate(&self) -> bool {
        matches!(self.command.as_str(), "check" | "diff")
    }

    /// Whether the chart of that name is a release that a controller deploys.
    pub fn is_release(&self, name: &str) -> bool {
        self.chart(name).is_some_and(|chart| chart.deployed_by.is_some())
    }

    pub fn chart(&self, name: &str) -> Option<&ChartRecord> {
        self.charts.iter().find(|chart| chart.name == name)
    }

    /// Whether the finding fails the run.
    pub fn fails(&self, finding: &Finding) -> bool {
        let excused = finding.preexisting && self.chart(&finding.chart).is_some_and(|chart| chart.new_only);
        finding.severity == Severity::Error && !finding.accepted && !excused
    }

    pub fn text_diff_fails(&self, diff: &TextDiff) -> bool {
        self.chart(&diff.chart).is_some_and(|chart| chart.fail_on.contains(&Class::Other))
    }

    /// Says each thing once, sorts so that thread timing never shows, counts, and decides.
    pub fn conclude(&mut self) {
        self.schema = SCHEMA;
        self.cells.sort_by_key(|cell| cell.position);
        self.fold();
        self.say_causes_once();
        self.fold();
        self.settle_proofs();
        self.summary = self.counts();
        self.advise();
        let failed = self.changes.iter().any(Change::fails)
            || self.findings.iter().any(|finding| self.fails(finding))
            || self.raw.iter().any(|diff| self.text_diff_fails(diff));
        // Another shard may hold the cells that this one lacks, so the merge judges that.
        let is_whole = self.shard.as_ref().is_none_or(|shard| shard.count == 1);
        self.incomplete = if failed || !is_whole { Vec::new() } else { self.reasons_nothing_is_proved() };
        let unloaded = self.not_covered.iter().filter(|gap| gap.message == Gap::UNLOADED);
        self.incomplete.extend(
            unloaded.map(|gap| format!("{} was not checked: {}", gap.chart, gap.subjects.join("; "))),
        );
        self.verdict = if failed || !self.incomplete.is_empty() { Verdict::Fail } else { Verdict::Pass };
    }

    fn counts(&self) -> Summary {
        let findings = |severity| self.findings.iter().filter(|finding| finding.severity == severity).count();
        let scheduling = self.changes.iter().filter(|change| change.class == Class::Scheduling);
        Summary {
            cells: self.cells.len(),
            compared: self.cells.iter().filter(|cell| cell.comparison == Comparison::Compared).count(),
            helm_runs: self.summary.helm_runs,
            changes: self.changes.len(),
            scheduling_changes: scheduling.count(),
            errors: findings(Severity::Error),
            warnings: findings(Severity::Warning),
            validated: self.cells.iter().map(|cell| cell.validated).sum(),
            not_validated: self.cells.iter().map(|cell| cell.not_validated).sum(),
            changed_lines: self.charts.iter().map(|chart| chart.changed_lines).sum(),
            exercised_lines: self.charts.iter().map(|chart| chart.exercised_lines).sum(),
            proof: self.proof(),
            identical: self.is_identical(),
        }
    }

    /// Gives each chart its advice on the version, and the command that accepts what fails.
    fn advise(&mut self) {
        let changes = self.changes.iter().filter(|change| change.fails());
        let findings = self.findings.iter().filter(|finding| finding.is_acceptable() && self.fails(finding));
        let with_something_to_accept: HashSet<&String> =
            changes.map(|change| &change.chart).chain(findings.map(|finding| &finding.chart)).collect();
        let advice = Vec::from_iter(self.charts.iter().map(|chart| {
            let accept = with_something_to_accept.contains(&chart.name).then(|| accept_command(chart));
            (self.bump_of(chart), accept.flatten())
        }));
        for (chart, (bump, accept)) in self.charts.iter_mut().zip(advice) {
            chart.bump = bump;
            chart.accept = accept;
        }
    }

    fn reasons_nothing_is_proved(&self) -> Vec<String> {
        let mut by_chart: HashMap<&str, Vec<&CellRecord>> = HashMap::new();
        for cell in &self.cells {
            by_chart.entry(&cell.chart).or_default().push(cell);
        }
        let cells = |chart: &ChartRecord| by_chart.get(chart.name.as_str()).into_iter().flatten();
        // A release may have been removed, or have a finding that says why it is empty.
        let sources = || self.charts.iter().filter(|chart| chart.deployed_by.is_none());

        let mut reasons = Vec::new();
        for chart in sources() {
            let should_render = cells(chart).any(|cell| cell.comparison != Comparison::MustFail);
            // A library needs only one user that renders something.
            let is_used_by_another = || {
                chart.library.is_some()
                    && sources().any(|other| {
                        other.library == chart.library && cells(other).any(|cell| cell.resources > 0)
                    })
            };
            if should_render && cells(chart).all(|cell| cell.resources == 0) && !is_used_by_another() {
                reasons.push(match self.charts.len() {
                    1 => "no cell has any resource, so nothing was checked".to_owned(),
                    _ => format!(
                        "no cell of {} has any resource, so it was not checked; \
                         give it a case that renders one",
                        chart.name
                    ),
                });
            }
        }
        for chart in sources().filter(|chart| self.is_gate() && chart.baseline == BaselineState::Present) {
            let has = |comparison| cells(chart).any(|cell| cell.comparison == comparison);
            if has(Comparison::Compared) {
                continue;
            }
            if has(Comparison::BaselineFails) {
                reasons.push(format!(
                    "the baseline of {} renders in no cell, and no values were found with which it does. \
                     Give it a case that has them, or pass --no-base to check without comparing",
                    chart.name
                ));
            } else {
                reasons.push(format!(
                    "the baseline has {}, but no cell was compared with it: each is new, must fail or has \
                     `compare: false`. Pass --no-base to check without comparing",
                    chart.name
                ));
            }
        }
        reasons
    }
}

/// `None` unless the baseline is a commit.
fn accept_command(chart: &ChartRecord) -> Option<String> {
    let has_baseline = chart.base.as_ref().is_some_and(|base| base.commit.is_some());
    let arguments = chart.arguments_to_write().replace(" --raw", "");
    has_baseline.then(|| format!("chartproof accept {arguments} --reason 'WHY'"))
}

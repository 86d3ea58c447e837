//! JUnit XML: a suite for each chart, and a test case for each cell and for the chart as a whole.

use anyhow::Result;
use quick_junit::{NonSuccessKind, TestCase, TestCaseStatus, TestSuite};

use super::entries::{self, Entry};
use super::safe::{one_line, tame};
use super::topics::Topic;
use super::{commands, headline};
use crate::model::{CellRecord, Comparison, Report, Severity};

/// GitLab reads no file over 30 MB, and each cell repeats its failures.
const FAILURES_OF_A_CELL: usize = 10;

pub fn render(report: &Report) -> Result<String> {
    let entries = entries::all(report);
    let mut xml = quick_junit::Report::new("chartproof");
    for chart in &report.charts {
        let case = |cell: Option<&CellRecord>| {
            let id = cell.map(|cell| &cell.id);
            let is_its = |entry: &&Entry| {
                entry.chart == chart.name && id.map_or(entry.cells.is_empty(), |id| entry.cells.contains(id))
            };
            let own = || entries.iter().filter(is_its);
            let failures: Vec<&Entry> = own().filter(|entry| entry.severity == Severity::Error).collect();
            let accepted = own().filter(|entry| entry.topic == Topic::Accepted).take(FAILURES_OF_A_CELL);
            let accepted = String::from_iter(accepted.map(|entry| entry.whole() + "\n\n"));
            let mut status = TestCaseStatus::success();
            if let Some(first) = failures.first() {
                let command = one_line(&commands::command(report, &chart.name, id.map(String::as_str)));
                let shown = failures.iter().take(FAILURES_OF_A_CELL);
                let left_out = failures.len().saturating_sub(FAILURES_OF_A_CELL);
                let more = (left_out > 0).then(|| format!("... and {left_out} more\n\n"));
                let text = String::from_iter(shown.map(|entry| entry.whole() + "\n\n").chain(more));
                status = TestCaseStatus::non_success(NonSuccessKind::Failure);
                status.set_type(&*first.rule).set_message(&*first.title).set_description(text + &command);
            } else if id.is_none() && !report.incomplete.is_empty() {
                status = TestCaseStatus::non_success(NonSuccessKind::Error);
                status.set_message(tame(&report.incomplete.join("\n")));
            } else if cell.is_some_and(|cell| cell.comparison == Comparison::BaselineFails) {
                status = TestCaseStatus::skipped();
                status.set_message("nothing was proved: the baseline fails to render");
            }
            let mut case =
                TestCase::new(id.map_or_else(|| "the chart as a whole".into(), |id| one_line(id)), status);
            case.set_classname(one_line(&chart.name));
            let accepted = if id.is_none() && report.summary.proof.is_some() {
                tame(&headline::text(report)) + "\n" + &accepted
            } else {
                accepted
            };
            if !accepted.is_empty() {
                case.set_system_out(accepted);
            }
            case
        };
        let cells = report.cells.iter().filter(|cell| cell.chart == chart.name).map(Some);
        let mut suite = TestSuite::new(one_line(&chart.name));
        suite.add_test_cases(cells.chain([None]).map(case));
        xml.add_test_suite(suite);
    }
    Ok(xml.to_string()?)
}

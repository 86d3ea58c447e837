//! Turns one chart's results into its report: graded, located, redacted, and held against what is accepted.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexMap;

use super::accepted::AcceptedChanges;
use super::accepted::file::Subject;
use super::results::{Consequence, Explored, Results, Validated, What};
use super::source_lines::SourceLines;
use crate::config::Matrix;
use crate::diff::Difference;
use crate::manifest::{FieldPath, walk_mut};
use crate::model::{CellRecord, Change, ChartRecord, Class, Finding, Report, Rule, SourceLine, TemplateLine};
use crate::noise::{REDACTED, Secrets, digested, is_secret_name, redacted};
use crate::render::{PlannedCell, RenderedGroup, Request};
use crate::sources::gitops::Causes;
use crate::sources::line_in_message;
use crate::support::{Pair, Phase};
use serde_json::Value;

pub struct Finisher<'a, 'target> {
    pub matrix: &'a Matrix,
    pub rendered_below: &'a BTreeSet<String>,
    pub secrets: &'a Secrets,
    /// The same, unless they are to be shown.
    pub to_hide: Option<&'a Secrets>,
    pub lines: SourceLines<'a>,
    /// For a release, the lines of the change that it is made from.
    pub causes: Causes,
    pub accepted: &'a mut AcceptedChanges<'target>,
}

impl Finisher<'_, '_> {
    pub fn report(mut self, results: Results, record: ChartRecord, groups: &[RenderedGroup]) -> Report {
        let Results {
            mut report,
            differences,
            consequences,
            validated,
            coverage,
            workloads,
            explored,
            on_lines,
            changed_lines,
            exercised_lines,
        } = results;
        // What a snapshot held may be from when fewer secrets were known.
        let of_snapshots = report
            .findings
            .iter_mut()
            .filter(|finding| finding.rule == Rule::Snapshot)
            .flat_map(|finding| &mut finding.changes);
        for (change, secrets) in
            report.changes.iter_mut().chain(of_snapshots).zip(self.to_hide.iter().cycle())
        {
            [change.before, change.after] =
                [&change.before, &change.after].map(|value| secrets.hide_throughout(value, &redacted));
        }
        for ((_, phase), (difference, cells)) in differences {
            let pairs = self.lines.pairs(phase, &cells);
            let (source, secrets) = (
                self.lines.of_change(&difference, &pairs),
                self.lines.secrets_of(self.secrets, &difference, &pairs),
            );
            report.changes.extend(
                self.changes(&difference, &secrets, phase, cells, &consequences)
                    .into_iter()
                    .map(|change| Change { source: source.clone(), ..change }),
            );
        }
        let mut findings: IndexMap<Finding, Vec<String>> = IndexMap::new();
        for mut finding in std::mem::take(&mut report.findings) {
            let cells = std::mem::take(&mut finding.cells);
            findings.entry(finding).or_default().extend(cells);
        }
        report
            .findings
            .extend(findings.into_iter().flat_map(|(finding, cells)| self.findings(finding, cells)));

        for (mut finding, is_removed) in on_lines {
            let locator = if is_removed { &self.lines.locators.base } else { &self.lines.locators.head };
            let source = locator.at(&finding.template, finding.line.unwrap_or(1));
            // A dependency's archive is not the author's to exercise.
            if source.is_some() || finding.rule != Rule::UnexercisedChange {
                let cells = std::mem::take(&mut finding.cells);
                report.findings.extend(self.findings(Finding { source, ..finding }, cells));
            }
        }
        explored.into_iter().for_each(|one| self.add_explored(one, &mut report));

        let validated: HashMap<&str, &Validated> = validated.iter().map(|one| (&*one.cell, one)).collect();
        for group in groups {
            report.cells.extend(group.cells.selected().map(
                |PlannedCell { cell, position, head, .. }| CellRecord {
                    chart: String::new(),
                    id: cell.id.clone(),
                    case: cell.case.name.clone(),
                    kube_version: cell.version.to_string(),
                    position: *position,
                    comparison: group.comparison(),
                    resources: group.head().map_or(0, |head| head.install.all().count()),
                    validated: validated.get(&*cell.id).map_or(0, |counts| counts.with_schema),
                    not_validated: validated.get(&*cell.id).map_or(0, |counts| counts.without),
                    command: self.hidden(&match group.command_line(head) {
                        none if none.is_empty() => {
                            format!("chartproof render {}", record.arguments.replace(" --raw", ""))
                        }
                        plain => plain,
                    }),
                },
            ));
        }
        for change in &mut report.changes {
            change.source =
                self.causes.line(&change.path, [&change.before, &change.after], change.source.take());
        }
        for finding in report.findings.iter_mut().filter(|finding| !finding.preexisting) {
            let sides =
                finding.changes.first().map_or([&Value::Null; 2], |change| [&change.before, &change.after]);
            finding.source = self.causes.line(
                finding.value.as_ref().unwrap_or(&finding.path),
                sides,
                finding.source.take(),
            );
        }
        report.name_chart(&record.name);
        let arguments = self.hidden(&record.arguments);
        report.charts.push(ChartRecord {
            arguments,
            coverage,
            workloads,
            changed_lines,
            exercised_lines,
            ..record
        });
        report
    }

    fn add_explored(
        &mut self,
        Explored { what, mut witness, cell, requests }: Explored,
        report: &mut Report,
    ) {
        walk_mut(&mut witness.values, &mut FieldPath::default(), &mut |path, value| {
            if let Value::String(text) = value {
                let is_secret = is_secret_name(path.last_key())
                    && self.to_hide.is_some_and(|secrets| secrets.is_suspect(text));
                *text = if is_secret { REDACTED.to_owned() } else { self.hidden(text) };
            }
            true
        });
        let witness = Some(witness);
        match what {
            What::Change(difference) => {
                let source = self.lines.of_difference(&difference, &requests);
                let secrets =
                    self.lines.secrets_of(self.secrets, &difference, std::slice::from_ref(&requests));
                // An entry that accepts the lost wire was written for this very change.
                let is_for_it = |lost: &&Finding| {
                    lost.accepted
                        && lost.is_lost_wire_of(
                            &difference.resource().label(),
                            &difference.edit.path.to_string(),
                        )
                };
                let excerpt = self.excerpt(source.as_ref(), &requests, difference.edit.after.is_none());
                let changes = match report.findings.iter().find(is_for_it) {
                    Some(lost) => vec![Change {
                        accepted: true,
                        reason: lost.reason.clone(),
                        cells: vec![cell],
                        ..self.change(&difference, &secrets, requests.head.phase)
                    }],
                    None => self.changes(&difference, &secrets, requests.head.phase, vec![cell], &[]),
                };
                report.changes.extend(changes.into_iter().map(|change| Change {
                    source: source.clone(),
                    witness: witness.clone(),
                    excerpt: excerpt.clone(),
                    ..change
                }));
            }
            What::Finding(finding, resource) => {
                let is_same = |known: &Finding| {
                    (known.rule, &known.resource) == (finding.rule, &finding.resource)
                        && known.value == finding.value
                        && known.value.is_some()
                };
                if report.findings.iter().any(is_same) {
                    return;
                }
                let source = match resource {
                    Some(resource) => self.lines.of_field(
                        if finding.rule == Rule::DataLoss { &requests.base } else { &requests.head },
                        finding.rule == Rule::DataLoss,
                        &resource,
                        &finding.path.parse().unwrap_or_default(),
                        0,
                    ),
                    None => self.lines.of_failure(&requests.head),
                };
                let excerpt = self.excerpt(source.as_ref(), &requests, finding.rule == Rule::DataLoss);
                report
                    .findings
                    .extend(self.findings(Finding { source, witness, excerpt, ..*finding }, vec![cell]));
            }
        }
    }

    fn excerpt(
        &self,
        source: Option<&SourceLine>,
        requests: &Pair<Request>,
        is_base: bool,
    ) -> Vec<TemplateLine> {
        let lines = source
            .and_then(|source| self.lines.excerpt(source, requests, is_base, self.to_hide.is_some()))
            .unwrap_or_default();
        lines.into_iter().map(|line| TemplateLine { text: self.hidden(&line.text), ..line }).collect()
    }

    fn change(&self, difference: &Difference, secrets: &Secrets, phase: Phase) -> Change {
        let mut change = difference.change(&self.matrix.namespace, self.to_hide.and(Some(secrets)));
        // What a release's values do to its pods is for its own render to say.
        if self.rendered_below.contains(&change.resource) {
            change.class = change.class.max(Class::Other);
        }
        (change.file, change.line) =
            self.lines.locators.head.find(&change.template, &change.resource, &change.path);
        Change {
            gated: self.matrix.fail_on.contains(&change.class),
            upgrade: phase == Phase::Upgrade,
            ..change
        }
    }

    fn hidden(&self, text: &str) -> String {
        self.to_hide.map_or_else(|| text.to_owned(), |secrets| secrets.hide_in_message(text))
    }

    /// One change, or two if it is accepted in only some of its cells.
    fn changes(
        &mut self,
        difference: &Difference,
        secrets: &Secrets,
        phase: Phase,
        cells: Vec<String>,
        consequences: &[Consequence],
    ) -> Vec<Change> {
        let mut change = self.change(difference, secrets, phase);
        if change.class == Class::Scheduling {
            let applies = |one: &&Consequence| {
                one.resource == change.resource && one.cells.iter().any(|id| cells.contains(id))
            };
            change.consequences = consequences.iter().filter(applies).map(|one| one.text.clone()).collect();
        }
        let subject = change.gated.then(|| {
            Subject::of_change(Change {
                upgrade: change.upgrade,
                ..difference.change_with(&self.matrix.namespace, Some(secrets), &digested)
            })
        });
        let parts = self.accepted.split(subject, cells, secrets).into_iter();
        parts
            .map(|(reason, cells)| Change { accepted: reason.is_some(), reason, cells, ..change.clone() })
            .collect()
    }

    /// The same for a finding; none if the matrix switches it off.
    fn findings(&mut self, finding: Finding, cells: Vec<String>) -> Vec<Finding> {
        let Some(mut finding) = self.matrix.severities.grade(finding) else { return Vec::new() };
        let message = self.secrets.hide_in_message(&finding.message);
        let subject =
            finding.is_acceptable().then(|| Subject::of_finding(&Finding { message, ..finding.clone() }));
        finding.message = self.hidden(&finding.message);
        let (file, line) = self.lines.locators.head.find(&finding.template, &finding.resource, &finding.path);
        let line = finding.line.or(line_in_message(&finding.message, &finding.template)).or(line);
        (finding.line, finding.file) = (line.filter(|_| file.is_some()), file);
        let spelled = finding.file.clone().map(|file| SourceLine { file, line: finding.line.unwrap_or(1) });
        finding.source = finding
            .source
            .take()
            .or_else(|| self.lines.of_finding(&finding, &cells).filter(|_| finding.witness.is_none()))
            .or(spelled);
        let parts = self.accepted.split(subject, cells, self.secrets).into_iter();
        parts
            .map(|(reason, cells)| Finding { accepted: reason.is_some(), reason, cells, ..finding.clone() })
            .collect()
    }
}

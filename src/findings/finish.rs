//! Turns one chart's results into its report: graded, located, redacted, and marked where they are accepted.

use std::collections::{BTreeSet, HashMap};
use std::sync::Arc;

use indexmap::IndexMap;
use serde_json::Value;

use super::accepted::file::Subject;
use super::accepted::{AcceptedChanges, deciders};
use super::results::{Consequence, Explored, Results, Validated, What};
use super::source_lines::SourceLines;
use crate::config::Matrix;
use crate::diff::Difference;
use crate::manifest::{FieldPath, walk_mut};
use crate::model::{
    CellRecord, Change, ChartRecord, Circumstance, Class, Expressions, Finding, ProofVerdict, Report, Rule,
    SourceLine, TemplateLine, Witness,
};
use crate::noise::{REDACTED, Replacement, Secrets, is_secret_name, redacted};
use crate::render::{PlannedCell, RenderedGroup, Request};
use crate::sources::Controller;
use crate::support::{Memo, Pair, Phase};
use crate::targets::{Causes, line_in_message};
use crate::template::Program;

pub struct Finisher<'a, 'target> {
    pub matrix: &'a Matrix,
    pub rendered_below: &'a BTreeSet<String>,
    pub guessed_cells: BTreeSet<&'a String>,
    /// Whose words the findings use.
    pub controller: Controller,
    pub secrets: &'a Secrets,
    /// The same, unless they are to be shown.
    pub to_hide: Option<&'a Secrets>,
    pub lines: SourceLines<'a>,
    /// For a release, the lines of the change that it is made from.
    pub causes: Causes,
    pub accepted: &'a mut AcceptedChanges<'target>,
    /// What an accepted change holds in place of a secret.
    pub stored_secret: Replacement<'a>,
    /// The head's templates, if it is a chart.
    pub program: Option<Arc<Program>>,
    /// The digest of what decides each field of each template.
    pub decided_by: Memo<(String, Vec<String>), String>,
}

impl Finisher<'_, '_> {
    pub fn report(mut self, results: Results, record: ChartRecord, groups: &[RenderedGroup]) -> Report {
        let mut report = results.report;
        self.hide_in_snapshot_changes(&mut report);
        for ((_, phase), (difference, cells)) in results.differences {
            let pairs = self.lines.pairs(phase, &cells);
            let source = self.lines.of_change(&difference, &pairs);
            let secrets = self.lines.secrets_of(self.secrets, &difference, &pairs);
            for change in self.changes(&difference, &secrets, phase, cells, &results.consequences, None) {
                report.changes.push(Change { source: source.clone(), ..change });
            }
        }
        for (finding, cells) in with_all_their_cells(std::mem::take(&mut report.findings)) {
            report.findings.extend(self.findings(finding, cells, String::new()));
        }
        for (finding, is_on_baseline) in results.on_lines {
            report.findings.extend(self.findings_on_line(finding, is_on_baseline));
        }
        for explored in results.explored {
            self.add_explored(explored, &mut report);
        }
        report.cells.extend(self.cells(groups, &results.validated, &record));
        self.point_at_causes(&mut report);
        for proof in report.proofs.iter_mut().filter(|proof| proof.verdict == ProofVerdict::Unknown) {
            let is_its = |one: &&Finding| one.rule == Rule::Unproved && one.resource == proof.resource;
            proof.source = report.findings.iter().find(is_its).and_then(|finding| finding.source.clone());
        }
        report.name_chart(&record.name);
        report.charts.push(ChartRecord {
            arguments: self.hidden(&record.arguments),
            coverage: results.coverage,
            workloads: results.workloads,
            changed_lines: results.changed_lines,
            exercised_lines: results.exercised_lines,
            identical: results.identical,
            ..record
        });
        report
    }

    /// What a snapshot held may be from when fewer secrets were known.
    fn hide_in_snapshot_changes(&self, report: &mut Report) {
        let Some(secrets) = self.to_hide else { return };
        let findings = report.findings.iter_mut().filter(|finding| finding.rule == Rule::Snapshot);
        for change in report.changes.iter_mut().chain(findings.flat_map(|finding| &mut finding.changes)) {
            change.before = secrets.hide_throughout(&change.before, &redacted);
            change.after = secrets.hide_throughout(&change.after, &redacted);
        }
    }

    fn findings_on_line(&mut self, mut finding: Finding, is_on_baseline: bool) -> Vec<Finding> {
        let locator = if is_on_baseline { &self.lines.locators.base } else { &self.lines.locators.head };
        let source = locator.at(&finding.template, finding.line.unwrap_or(1));
        // A dependency's archive is not the author's to exercise.
        if source.is_none() && finding.rule == Rule::UnexercisedChange {
            return Vec::new();
        }
        let cells = std::mem::take(&mut finding.cells);
        self.findings(Finding { source, ..finding }, cells, String::new())
    }

    fn cells(
        &self,
        groups: &[RenderedGroup],
        validated: &[Validated],
        record: &ChartRecord,
    ) -> Vec<CellRecord> {
        let validated: HashMap<&str, &Validated> = validated.iter().map(|one| (&*one.cell, one)).collect();
        let mut cells = Vec::new();
        for group in groups {
            for PlannedCell { cell, position, head, .. } in group.cells.selected() {
                let mut command = group.command_line(head);
                if command.is_empty() {
                    command = format!("chartproof render {}", record.arguments.replace(" --raw", ""));
                }
                let counts = validated.get(&*cell.id);
                cells.push(CellRecord {
                    chart: String::new(),
                    id: cell.id.clone(),
                    case: cell.case.name.clone(),
                    kube_version: cell.version.to_string(),
                    position: *position,
                    comparison: group.comparison(),
                    resources: group.head().map_or(0, |head| head.install.all().count()),
                    validated: counts.map_or(0, |counts| counts.with_schema),
                    not_validated: counts.map_or(0, |counts| counts.without),
                    command: self.hidden(&command),
                });
            }
        }
        cells
    }

    /// In a release, the line to show is the edited one that led to the change.
    fn point_at_causes(&self, report: &mut Report) {
        for change in &mut report.changes {
            change.source = self.causes.line(
                &change.resource,
                &change.path,
                [&change.before, &change.after],
                change.source.take(),
            );
        }
        for finding in report.findings.iter_mut().filter(|finding| !finding.preexisting) {
            let sides =
                finding.changes.first().map_or([&Value::Null; 2], |change| [&change.before, &change.after]);
            let path = finding.value.as_ref().unwrap_or(&finding.path);
            finding.source = self.causes.line(&finding.resource, path, sides, finding.source.take());
        }
    }

    fn add_explored(&mut self, explored: Explored, report: &mut Report) {
        let Explored { what, witness, cell, requests } = explored;
        match what {
            What::Change(difference) => {
                report.changes.extend(self.explored_changes(&difference, &requests, cell, &witness));
            }
            What::Finding(finding, resource) => {
                let is_base = finding.rule == Rule::DataLoss;
                let request = if is_base { &requests.base } else { &requests.head };
                let path = finding.path.parse().unwrap_or_default();
                let source = match resource {
                    Some(resource) => self.lines.of_field(request, is_base, &resource, &path, 0),
                    None => self.lines.of_failure(&requests.head),
                };
                let excerpt = self.excerpt(source.as_ref(), &requests, is_base);
                let finding = Finding { source, witness: Some(witness), excerpt, ..*finding };
                let decided_by = self.deciders_of_finding(&finding, &requests.head);
                report.findings.extend(self.findings(finding, vec![cell], decided_by));
            }
        }
    }

    fn deciders_of_finding(&self, finding: &Finding, head: &Request) -> String {
        let traced = self.lines.traces.of(head);
        match traced
            .as_ref()
            .and_then(|traced| Some((traced, traced.trace.stop.as_ref()?.0?, traced.trace.templates.last()?)))
        {
            Some((traced, line, template)) => deciders::of_line(&traced.program, template.file, line),
            None => self.deciders_of_field(&finding.template, &finding.path.parse().unwrap_or_default()),
        }
    }

    fn deciders_of_field(&self, template: &str, field: &FieldPath) -> String {
        let Some(program) = &self.program else { return String::new() };
        let key = (template.to_owned(), field.keys().into_iter().map(str::to_owned).collect());
        self.decided_by.get(key, || deciders::of_field(program, template, field))
    }

    fn explored_changes(
        &mut self,
        difference: &Difference,
        requests: &Pair<Request>,
        cell: String,
        witness: &Witness,
    ) -> Vec<Change> {
        let source = self.lines.of_difference(difference, requests);
        let excerpt = self.excerpt(source.as_ref(), requests, difference.edit.after.is_none());
        let secrets = self.lines.secrets_of(self.secrets, difference, std::slice::from_ref(requests));
        let secrets =
            secrets.with_named(difference.base.iter().chain(&difference.head).map(|side| &side.body));
        let changes = self.changes(difference, &secrets, requests.head.phase, vec![cell], &[], Some(witness));
        let witness = Some(without_secrets(witness, self.to_hide));
        let located = |change| Change {
            witness: witness.clone(),
            source: source.clone(),
            excerpt: excerpt.clone(),
            ..change
        };
        changes.into_iter().map(located).collect()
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
        witness: Option<&Witness>,
    ) -> Vec<Change> {
        let mut change = self.change(difference, secrets, phase);
        if change.class == Class::Scheduling {
            let applies = |one: &&Consequence| {
                one.resource == change.resource && one.cells.iter().any(|id| cells.contains(id))
            };
            change.consequences = consequences.iter().filter(applies).map(|one| one.text.clone()).collect();
        }
        let subject = change.gated.then(|| {
            let mut subject = Subject::of_change(Change {
                upgrade: change.upgrade,
                witness: witness.map(|witness| without_secrets(witness, Some(self.secrets))),
                ..difference.change_with(&self.matrix.namespace, Some(secrets), self.stored_secret)
            });
            subject.decided_by = self.deciders_of_field(&change.template, &difference.edit.path);
            subject
        });
        let parts = self.accepted.split(subject, cells, secrets).into_iter();
        parts
            .map(|(reason, cells)| Change { accepted: reason.is_some(), reason, cells, ..change.clone() })
            .collect()
    }

    /// One finding, two if it is accepted in only some of its cells, or none if the matrix switches it off.
    fn findings(&mut self, finding: Finding, cells: Vec<String>, decided_by: String) -> Vec<Finding> {
        // Nobody asked for such a case, so it cannot fail a change for what was wrong before.
        let is_unasked = finding.preexisting
            && !cells.is_empty()
            && cells.iter().all(|id| self.guessed_cells.contains(id));
        let finding = finding.given(is_unasked.then_some(Circumstance::Tolerable));
        let Some(mut finding) = self.matrix.severities.grade(finding) else { return Vec::new() };
        let hide =
            if finding.rule.record().quotes_helm { Secrets::hide_in_error } else { Secrets::hide_in_message };
        let [message, cause] = [&finding.message, &finding.cause].map(|text| hide(self.secrets, text));
        let witness = finding.witness.as_ref().map(|witness| without_secrets(witness, Some(self.secrets)));
        let expressions = finding.expressions.as_ref().map(|Expressions { before, after }| Expressions {
            before: hide(self.secrets, before),
            after: hide(self.secrets, after),
        });
        let hidden = Finding { message, cause, witness, expressions, ..finding.clone() };
        let subject = finding.is_acceptable().then(|| {
            let mut subject = Subject::of_finding(&hidden);
            subject.decided_by = decided_by;
            subject
        });
        if self.to_hide.is_some() {
            finding = hidden;
        }
        finding.message = self.controller.in_its_words(&finding.message);
        let (file, line) = self.lines.locators.head.find(&finding.template, &finding.resource, &finding.path);
        let line = finding.line.or(line_in_message(&finding.cause, &finding.template)).or(line);
        finding.line = line.filter(|_| file.is_some());
        finding.file = file;
        // No report has it, and it must not keep apart what a report shows alike.
        finding.cause.clear();
        let in_template =
            finding.file.clone().map(|file| SourceLine { file, line: finding.line.unwrap_or(1) });
        finding.source = finding
            .source
            .take()
            .or_else(|| self.lines.of_finding(&finding, &cells).filter(|_| finding.witness.is_none()))
            .or(in_template);
        let parts = self.accepted.split(subject, cells, self.secrets).into_iter();
        parts
            .map(|(reason, cells)| Finding { accepted: reason.is_some(), reason, cells, ..finding.clone() })
            .collect()
    }
}

fn without_secrets(witness: &Witness, secrets: Option<&Secrets>) -> Witness {
    let mut witness = witness.clone();
    let Some(secrets) = secrets else { return witness };
    walk_mut(&mut witness.values, &mut FieldPath::default(), &mut |path, value| {
        if let Value::String(text) = value {
            let is_secret = is_secret_name(path.last_key()) && secrets.is_suspect(text);
            *text = if is_secret { REDACTED.to_owned() } else { secrets.hide_in_message(text) };
        }
        true
    });
    witness
}

/// Each distinct finding once, with the cells of all its copies.
fn with_all_their_cells(findings: Vec<Finding>) -> IndexMap<Finding, Vec<String>> {
    let mut merged: IndexMap<Finding, Vec<String>> = IndexMap::new();
    for mut finding in findings {
        let cells = std::mem::take(&mut finding.cells);
        merged.entry(finding).or_default().extend(cells);
    }
    merged
}

//! Upgrade notes in Markdown, for those who run the chart. The other formats are for its author.

mod values;

use std::collections::BTreeSet;

use indexmap::IndexSet;
use regex::{Captures, regex};
use serde_json::Value;

use super::folds::grouped;
use super::prose::{backticks, code, sentence};
use super::safe::one_line;
use super::topics::Topic;
use super::wording;
use crate::manifest::{FieldPath, Lenient, emit};
use crate::model::{
    Bump, Change, ChartRecord, Class, Detail, Finding, Gap, MADE_UP_WORD, Op, ProofVerdict, Report, Rule,
    Severity, Witness,
};
use crate::support::some_of;
use values::ValueChanges;

const RELEASE: &str = "RELEASE";
/// A longer value is only named.
const LONGEST_VALUE: usize = 80;

pub fn render(report: &Report) -> String {
    let speaking = report.charts.iter().filter(|chart| wording::speaks_for_its_library(report, chart));
    let mut pages = Vec::from_iter(speaking.filter_map(|chart| Notes::of(report, chart).page()));
    pages.extend(
        report.incomplete.iter().map(|reason| format!("These notes are incomplete: {}.\n", plain(reason))),
    );
    if pages.is_empty() {
        "There is nothing to compare with, so there are no notes.\n".into()
    } else {
        pages.join("\n")
    }
}

fn plain(text: &str) -> String {
    sentence(text, &|_| None)
}

/// "a, b and c"
fn listed(items: impl IntoIterator<Item = String>) -> String {
    let mut all = Vec::from_iter(IndexSet::<_>::from_iter(items));
    let last = all.pop().unwrap_or_default();
    if all.is_empty() { last } else { format!("{} and {last}", all.join(", ")) }
}

fn section(title: &str, lead: &str, lines: Vec<String>) -> String {
    let lead = if lead.is_empty() { String::new() } else { format!("{lead}\n\n") };
    if lines.is_empty() { String::new() } else { format!("\n### {title}\n\n{lead}{}\n", lines.join("\n")) }
}

/// What users are to do about a finding. `None` for one that is only the author's business.
fn step(finding: &Finding) -> Option<&'static str> {
    let is_error = finding.severity == Severity::Error;
    Some(match finding.rule {
        _ if finding.preexisting || finding.said_by.is_some() || finding.detail == Some(Detail::NewValue) => {
            return None;
        }
        Rule::DataLoss => "Back up the data first.",
        Rule::Immutable => "Delete it first; with `--cascade=orphan` its pods go on running.",
        Rule::Ownership => "Delete it first, or upgrade with `--take-ownership`.",
        Rule::NotApplied => "Apply that change yourself.",
        Rule::RotatedSecret => {
            "Set the old contents in your values, or give the new ones to whatever uses them."
        }
        Rule::ReplacedResource => "Plan for the move.",
        Rule::ReuseValues => "Use `--reset-then-reuse-values`, or pass your values again.",
        Rule::Downgrade => "Check that your data allows that.",
        Rule::Render | Rule::Schema | Rule::Admission | Rule::BrokenReference | Rule::InvalidContent
            if is_error =>
        {
            "Check your values first."
        }
        _ => return None,
    })
}

struct Notes<'a> {
    report: &'a Report,
    chart: &'a ChartRecord,
    changes: Vec<&'a Change>,
    findings: Vec<&'a Finding>,
}

impl<'a> Notes<'a> {
    /// The notes of a library are about all the charts that it is checked through.
    fn of(report: &'a Report, chart: &'a ChartRecord) -> Self {
        let is_own = |name: &String| {
            *name == chart.name
                || chart.library.is_some()
                    && report.chart(name).is_some_and(|other| other.library == chart.library)
        };
        let changes = report.changes.iter().filter(|one| is_own(&one.chart)).collect();
        let findings = report.findings.iter().filter(|one| is_own(&one.chart)).collect();
        Self { report, chart, changes, findings }
    }

    fn page(&self) -> Option<String> {
        let (old, new) = self.chart.base_chart.as_ref().zip(self.chart.head_chart.as_ref())?;
        let values = ValueChanges::of(self.chart, &self.findings);
        let moves = self.moves();
        let moves_nothing = moves.is_empty();
        let body = [
            section("Before you upgrade", "", self.first_steps()),
            section("Values that are renamed", "", values.renamed()),
            section(
                "Values that are removed",
                "They no longer have an effect, and helm does not warn of that.",
                values.removed(),
            ),
            section("Defaults that change", "", values.changed_defaults()),
            section("Pods that move", "", moves),
            section("What restarts", "", self.restarts()),
            section("What is deleted", "", self.whole_resources(Op::Removed)),
            section("What is added", "", self.whole_resources(Op::Added)),
            section("Access, storage and capacity", "", self.other_risks()),
            section("New values", "", values.added()),
            section("Why", "", self.reasons()),
        ]
        .concat();
        if body.is_empty() && old == new && self.report.charts.len() > 1 {
            return None;
        }
        let mut lead = Vec::new();
        lead.extend((old.app_version != new.app_version && !old.app_version.is_empty()).then(|| {
            format!("The application goes from {} to {}.", code(&old.app_version), code(&new.app_version))
        }));
        lead.extend(moves_nothing.then(|| match self.chart.identical.is_some() && self.is_proved() {
            true => "No pod is scheduled otherwise, whatever your values are.".to_owned(),
            false => "No change to scheduling was found.".to_owned(),
        }));
        lead.extend(
            body.contains(", if ")
                .then(|| "Each \"if\" gives one example, with the defaults for all other values.".to_owned()),
        );
        lead.extend(body.contains(RELEASE).then(|| format!("`{RELEASE}` stands for your release's name.")));
        let versions = if old.version == new.version {
            "to the next version".into()
        } else {
            format!("to {}", code(&new.version))
        };
        Some(
            format!(
                "## Upgrading {} from {} {versions}\n\n{}\n{body}{}",
                plain(&new.name),
                code(&old.version),
                lead.join(" "),
                self.version()
            )
            .replace("\n\n\n\n", "\n\n"),
        )
    }

    fn is_proved(&self) -> bool {
        let mut own = self.report.proofs.iter().filter(|proof| proof.chart == self.chart.name);
        own.all(|proof| proof.verdict == ProofVerdict::Proved)
    }

    /// The text with `RELEASE` in place of the name that the chart was rendered with.
    fn without_release(&self, text: &str) -> String {
        let release = &self.chart.release;
        let is_it = |found: &Captures| {
            if found[2] == **release { format!("{}{RELEASE}", &found[1]) } else { found[0].to_owned() }
        };
        regex!(r#"(\b[A-Z]\w*/|[nN]ame":")([a-z0-9]+)"#).replace_all(text, is_it).into_owned()
    }

    fn names<'n>(&self, resources: impl IntoIterator<Item = &'n String>) -> String {
        listed(resources.into_iter().map(|name| code(&self.without_release(name))))
    }

    /// As the subject of a verb in the singular, with a space after it.
    fn each(&self, resources: Vec<&String>) -> String {
        let lead = if resources.iter().any(|one| *one != resources[0]) { "Each of " } else { "" };
        format!("{lead}{} ", self.names(resources))
    }

    /// For whom something shows, as the end of a sentence. Empty if it does with the defaults.
    fn for_whom(&self, witness: &Option<Witness>, cells: &[String]) -> String {
        let own =
            self.report.cells.iter().filter(|cell| cell.chart == self.chart.name && cells.contains(&cell.id));
        let cases = BTreeSet::from_iter(own.map(|cell| cell.case.as_str()));
        let of_value = |(path, value): (FieldPath, Value)| match value {
            Value::Array(_) => format!("{} is set to a list", code(&path.to_string())),
            _ if value.is_object() || value == MADE_UP_WORD => {
                format!("{} is set", code(&path.to_string()))
            }
            _ => format!("{} is {}", code(&path.to_string()), code(&emit::inline(&value))),
        };
        let mut conditions = Vec::from_iter(witness.iter().flat_map(wording::assignments).map(of_value));
        if let Some(Witness { kube_version, api_versions, release, namespace, .. }) = witness {
            let named = [
                ("Kubernetes is", kube_version),
                ("the release is named like", release),
                ("the namespace is", namespace),
            ];
            conditions.extend(
                named.into_iter().filter_map(|(lead, own)| Some(format!("{lead} {}", code(own.as_ref()?)))),
            );
            conditions.extend(api_versions.iter().map(|api| format!("the cluster has {}", code(api))));
        }
        if !cases.is_empty() && !cases.contains("default") {
            conditions.push(format!(
                "other values are set as in the chart's test case {}",
                some_of(&Vec::from_iter(cases.into_iter().map(code)), 3)
            ));
        }
        if conditions.is_empty() { String::new() } else { format!(", if {}", listed(conditions)) }
    }

    fn first_steps(&self) -> Vec<String> {
        let said = self.findings.iter().filter_map(|one| {
            let what = match one.rule {
                Rule::ReuseValues => "An upgrade with `--reuse-values` fails".into(),
                // Helm's error ends with its cause.
                Rule::Render => {
                    format!("`helm template` now fails with {}", code(one.message.lines().last()?.trim()))
                }
                // What follows is the author's remedy.
                _ => plain(&self.without_release(one.message.split("; ").next()?)),
            };
            let step = match step(one)? {
                _ if one.rule == Rule::Render && one.message.contains("nil pointer") && self.looks_up() => {
                    "If that comes from `lookup`, an upgrade in a cluster may still work."
                }
                step => step,
            };
            Some(((what, self.for_whom(&one.witness, &one.cells), step), &one.resource))
        });
        let line = |((what, condition, step), resources): ((String, String, &str), Vec<&String>)| {
            let names = self.names(resources.into_iter().filter(|name| !name.is_empty()));
            format!("- {names}{}{what}{condition}. {step}", if names.is_empty() { "" } else { ": " })
        };
        let is_gone = |one: &&&Change| {
            one.op == Op::Removed
                && one.path.is_empty()
                && one.class == Class::Workload
                && self.for_whom(&one.witness, &one.cells).is_empty()
        };
        let gone = self.names(self.changes.iter().filter(is_gone).map(|one| &one.resource));
        let gone = (!gone.is_empty())
            .then(|| format!("- The upgrade deletes {gone}. Check that you no longer need what runs there."));
        gone.into_iter().chain(grouped(said).into_iter().map(line)).collect()
    }

    fn looks_up(&self) -> bool {
        self.report.not_covered.iter().any(|gap| gap.message == Gap::LOOKUP && gap.chart == self.chart.name)
    }

    fn moves(&self) -> Vec<String> {
        let moved = self.changes.iter().filter(|one| one.class == Class::Scheduling);
        let groups = grouped(moved.map(|one| {
            ((&one.summary, self.for_whom(&one.witness, &one.cells), wording::change_lines(one)), *one)
        }));
        let mut lines = Vec::new();
        for ((summary, condition, diff), changes) in groups {
            let condition = if condition.is_empty() { ", with the default values".into() } else { condition };
            lines.push(format!(
                "- {}{}{condition}.",
                self.each(changes.iter().map(|one| &one.resource).collect()),
                plain(summary)
            ));
            let diff = Vec::from_iter(diff.iter().map(|(mark, text)| format!("  {mark} {}", one_line(text))))
                .join("\n");
            let ticks = backticks(&diff, 3);
            lines.push(format!("  {ticks}diff\n{diff}\n  {ticks}"));
        }
        let doubted = self.findings.iter().filter(|one| {
            (one.rule == Rule::LostWiring || one.rule == Rule::Unproved && one.severity == Severity::Error)
                && !one.preexisting
        });
        let (unnamed, named): (Vec<&&Finding>, Vec<_>) = doubted.partition(|one| one.resource.is_empty());
        let names = if unnamed.is_empty() {
            self.names(named.iter().map(|one| &one.resource))
        } else {
            "Any pod".into()
        };
        lines.extend(
            (!names.is_empty())
                .then(|| format!("- {names} may be scheduled otherwise, depending on your values.")),
        );
        lines
    }

    fn restarts(&self) -> Vec<String> {
        let rolls = |one: &&&Change| {
            ["Deployment", "StatefulSet", "DaemonSet", "Rollout"].contains(&one.kind())
                && one.path.starts_with("spec.template")
        };
        let (sure, others): (Vec<&Change>, Vec<_>) = self
            .changes
            .iter()
            .filter(rolls)
            .copied()
            .partition(|one| self.for_whom(&one.witness, &one.cells).is_empty());
        let others = others.iter().filter(|one| sure.iter().all(|own| own.resource != one.resource));
        let lines = [
            ("", self.names(sure.iter().map(|one| &one.resource))),
            ("Depending on your values: ", self.names(others.map(|one| &one.resource))),
        ];
        lines
            .into_iter()
            .filter(|(_, names)| !names.is_empty())
            .map(|(lead, names)| format!("- {lead}{names}"))
            .collect()
    }

    /// The resources that come, or those that go.
    fn whole_resources(&self, op: Op) -> Vec<String> {
        let is_it = |one: &&&Change| one.op == op && one.path.is_empty();
        let groups = grouped(
            self.changes
                .iter()
                .filter(is_it)
                .map(|one| (self.for_whom(&one.witness, &one.cells), &one.resource)),
        );
        let renamed =
            self.changes.iter().filter(|one| one.op == Op::Renamed && op == Op::Removed).map(|one| {
                let old = if one.path.ends_with("kind") {
                    one.resource.replacen(one.kind(), one.before.text(), 1)
                } else {
                    format!("{}/{}", one.kind(), one.before.text())
                };
                format!(
                    "- {}, which becomes {}{}",
                    self.names([&old]),
                    self.names([&one.resource]),
                    self.for_whom(&one.witness, &one.cells)
                )
            });
        groups
            .into_iter()
            .map(|(condition, names)| format!("- {}{condition}", self.names(names)))
            .chain(renamed)
            .collect()
    }

    /// The changes to access, storage and capacity that need no witness.
    fn other_risks(&self) -> Vec<String> {
        let matters = |one: &&&Change| {
            let topic = Topic::of_change(&Change { gated: false, accepted: false, ..Change::clone(one) });
            matches!(topic, Topic::Data | Topic::Access | Topic::Capacity | Topic::Workloads)
                && one.witness.is_none()
                && !one.path.is_empty()
                && one.op != Op::Renamed
        };
        let what = |one: &Change| {
            let shown = |value: &Value| {
                Some(emit::inline(value))
                    .filter(|text| text.len() <= 3 * LONGEST_VALUE && !value.is_null())
                    .map(|text| code(&self.without_release(&text)))
            };
            let values = Vec::from_iter([&one.before, &one.after].into_iter().filter_map(shown)).join(" to ");
            let path = one.field();
            let (verb, rest) = one.summary.split_once(' ').unwrap_or_default();
            // Such a key says little without the one above it.
            let above = path
                .keys()
                .into_iter()
                .rev()
                .nth(1)
                .filter(|key| *key == "securityContext" || *key == "resources");
            let field = code(&above.map_or(rest.to_owned(), |above| format!("{above}.{rest}")));
            format!("{verb} {field}{}{values}", if values.is_empty() { "" } else { ": " })
        };
        let groups = grouped(
            self.changes
                .iter()
                .filter(matters)
                .map(|one| ((what(one), self.for_whom(&None, &one.cells)), &one.resource)),
        );
        groups
            .into_iter()
            .map(|((what, condition), names)| format!("- {}{what}{condition}", self.each(names)))
            .collect()
    }

    /// The reasons given to `accept`, each with what it is for.
    fn reasons(&self) -> Vec<String> {
        let of_changes =
            self.changes.iter().filter_map(|one| Some((one.reason.as_ref()?, one.resource.clone())));
        let of_findings = self
            .findings
            .iter()
            .filter_map(|one| Some((one.reason.as_ref()?, wording::subject(one).to_owned())));
        let line = |(reason, subjects): (&String, Vec<String>)| {
            format!("- {}: {}", self.names(&subjects), plain(reason))
        };
        grouped(of_changes.chain(of_findings)).into_iter().map(line).collect()
    }

    fn version(&self) -> String {
        let Some(bump) = &self.chart.bump else { return String::new() };
        let lead = match bump.made {
            Bump::None => format!("The version is not raised yet. It needs a {} step, since:", bump.needed),
            made if made < bump.needed => {
                format!("The version takes a {made} step, but treat it as a {} one, since:", bump.needed)
            }
            made if made == bump.needed => format!("The version takes a {made} step, since:"),
            made => format!("The version takes a {made} step. A {} one is needed, since:", bump.needed),
        };
        section(
            "Version",
            &lead,
            bump.reasons.iter().map(|reason| format!("- {}", plain(&self.without_release(reason)))).collect(),
        )
    }
}

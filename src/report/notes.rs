//! Upgrade notes in Markdown, for those who run the chart. The other formats are for its author.

use std::collections::BTreeSet;

use indexmap::{IndexMap, IndexSet};
use regex::{Captures, regex};
use serde_json::Value;

use super::prose::{backticks, code, sentence};
use super::safe::one_line;
use super::topics::Topic;
use super::wording;
use crate::manifest::{Lenient, emit};
use crate::model::{
    Bump, Change, ChartRecord, Class, Detail, Finding, Gap, MADE_UP_WORD, Op, ProofVerdict, Renamed, Report,
    Rule, Severity, Witness,
};
use crate::support::some_of;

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

fn table(heads: &[&str], rows: impl Iterator<Item = Vec<String>>) -> Vec<String> {
    let line = |cells: Vec<String>| {
        format!("| {} |", Vec::from_iter(cells.iter().map(|cell| cell.replace('|', "\\|"))).join(" | "))
    };
    let rows = Vec::from_iter(rows.map(line));
    let head = [format!("| {} |", heads.join(" | ")), "|---".repeat(heads.len()) + "|"];
    if rows.is_empty() { rows } else { head.into_iter().chain(rows).collect() }
}

/// The keys in the order of their first use, each with its items.
fn grouped<K: std::hash::Hash + Eq, T>(all: impl Iterator<Item = (K, T)>) -> IndexMap<K, Vec<T>> {
    let mut groups: IndexMap<K, Vec<T>> = IndexMap::new();
    all.for_each(|(key, item)| groups.entry(key).or_default().push(item));
    groups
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
    /// Those of a library are about all the charts that it is checked through.
    fn of(report: &'a Report, chart: &'a ChartRecord) -> Self {
        let is_own = |name: &String| {
            *name == chart.name
                || chart.library.is_some()
                    && report.chart(name).is_some_and(|other| other.library == chart.library)
        };
        let changes = report.changes.iter().filter(|one| is_own(&one.chart)).collect();
        Self {
            report,
            chart,
            changes,
            findings: report.findings.iter().filter(|one| is_own(&one.chart)).collect(),
        }
    }

    fn page(&self) -> Option<String> {
        let (old, new) = self.chart.base_chart.as_ref().zip(self.chart.head_chart.as_ref())?;
        let body = [
            section("Before you upgrade", "", self.first_steps()),
            section("Values that are renamed", "", self.renamed_values()),
            section(
                "Values that are removed",
                "They no longer have an effect, and helm does not warn of that.",
                self.removed_values(),
            ),
            section("Defaults that change", "", self.other_defaults()),
            section("Pods that move", "", self.moves()),
            section("What restarts", "", self.restarts()),
            section("What is deleted", "", self.whole(Op::Removed)),
            section("What is added", "", self.whole(Op::Added)),
            section("Access, storage and capacity", "", self.other_risks()),
            section("New values", "", self.new_values()),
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
        lead.extend(self.moves().is_empty().then(|| {
            match self.chart.identical.is_some() && self.is_proved() {
                true => "No pod is scheduled otherwise, whatever your values are.".to_owned(),
                false => "No change to scheduling was found.".to_owned(),
            }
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

    /// Without the name of the release that it was rendered for.
    fn general(&self, text: &str) -> String {
        let release = &self.chart.release;
        let is_it = |found: &Captures| {
            if found[2] == **release { format!("{}{RELEASE}", &found[1]) } else { found[0].to_owned() }
        };
        regex!(r#"(\b[A-Z]\w*/|[nN]ame":")([a-z0-9]+)"#).replace_all(text, is_it).into_owned()
    }

    fn names<'n>(&self, resources: impl IntoIterator<Item = &'n String>) -> String {
        listed(resources.into_iter().map(|name| code(&self.general(name))))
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
        let of_value = |(path, value): (_, &Value)| match value {
            Value::Array(_) => format!("{} is set to a list", code(&format!("{path}"))),
            _ if value.is_object() || value == MADE_UP_WORD => {
                format!("{} is set", code(&format!("{path}")))
            }
            _ => format!("{} is {}", code(&format!("{path}")), code(&emit::inline(value))),
        };
        let mut conditions = Vec::from_iter(
            witness.iter().flat_map(wording::assignments).map(|(path, value)| of_value((path, &value))),
        );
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
                _ => plain(&self.general(one.message.split("; ").next()?)),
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

    /// The old names and the new, of a lost value or of what is in it. Where one key of a map is shown to have
    /// moved, so have those beside it whose defaults went the same way.
    fn renames(&self, lost: &'a Finding) -> BTreeSet<(String, String)> {
        let Some(Renamed { from, to }) = &lost.new_name else { return BTreeSet::new() };
        let key = lost.value.as_deref().unwrap_or_default();
        let new_home =
            from.strip_prefix(key).filter(|rest| !rest.is_empty()).and_then(|rest| to.strip_suffix(rest));
        let beside = new_home.into_iter().flat_map(|home| {
            self.old_keys(key).map(move |own| (format!("{key}.{own}"), format!("{home}.{own}")))
        });
        let is_added =
            |name: &String| self.chart.defaults.iter().any(|one| one.op == Op::Added && one.value == *name);
        beside.filter(|(_, new)| is_added(new)).chain([(from.clone(), to.clone())]).collect()
    }

    /// The keys of a map that has left the defaults.
    fn old_keys(&self, value: &'a str) -> impl Iterator<Item = &'a String> + use<'a> {
        let removed =
            self.chart.defaults.iter().filter(move |one| one.op == Op::Removed && one.value == value);
        removed.flat_map(|one| one.before.entries()).map(|(key, _)| key)
    }

    fn lost_values(&self) -> impl Iterator<Item = &&'a Finding> {
        self.findings.iter().filter(|one| one.detail == Some(Detail::HadEffect))
    }

    fn renamed_values(&self) -> Vec<String> {
        let renamed = BTreeSet::from_iter(self.lost_values().flat_map(|one| self.renames(one)));
        table(&["if you set", "now set"], renamed.into_iter().map(|(from, to)| vec![code(&from), code(&to)]))
    }

    fn removed_values(&self) -> Vec<String> {
        let renamed = |one: &'a Finding| {
            let (value, renames) = (one.value.as_deref().unwrap_or_default(), self.renames(one));
            let has = |name: &str| renames.iter().any(|(from, _)| from == name);
            let mut keys = self.old_keys(value).peekable();
            has(value) || keys.peek().is_some() && keys.all(|key| has(&format!("{value}.{key}")))
        };
        let line = |one: &&Finding| {
            let rest = one.new_name.as_ref().map_or("", |_| ", apart from what is renamed above");
            let within = one
                .only_in
                .as_ref()
                .map(|chart| format!(" in {}", code(chart.rsplit('/').next().unwrap_or(chart))));
            Some(format!("- {}{}{rest}", code(one.value.as_ref()?), within.unwrap_or_default()))
        };
        Vec::from_iter(BTreeSet::from_iter(self.lost_values().filter(|one| !renamed(one)).filter_map(line)))
    }

    fn other_defaults(&self) -> Vec<String> {
        let is_lost = |name: &str| {
            self.lost_values()
                .filter_map(|one| one.value.as_ref())
                .any(|lost| format!("{name}.").starts_with(&format!("{lost}.")))
        };
        let changed = self.chart.defaults.iter().filter(|one| one.op != Op::Added && !is_lost(&one.value));
        let shown = |value: &Value| match emit::inline(value) {
            _ if value.is_null() => "none".to_owned(),
            text if text.len() > LONGEST_VALUE => "see `values.yaml`".into(),
            text => code(&text),
        };
        let groups = grouped(changed.map(|one| ((shown(&one.before), shown(&one.after)), code(&one.value))));
        table(
            &["value", "was", "is now"],
            groups.into_iter().map(|((before, after), names)| vec![names.join(", "), before, after]),
        )
    }

    fn new_values(&self) -> Vec<String> {
        let renamed =
            Vec::from_iter(self.lost_values().flat_map(|one| self.renames(one)).map(|(_, new)| new));
        let added =
            self.chart.defaults.iter().filter(|one| one.op == Op::Added && !renamed.contains(&one.value));
        // Many components often get the same one.
        let by_key =
            grouped(added.map(|one| {
                one.value.rsplit_once('.').map_or((&*one.value, ""), |(parent, key)| (key, parent))
            }));
        let line = |(key, parents): (&str, Vec<&str>)| match parents[..] {
            [_, _, ..] if !parents.contains(&"") => {
                format!("- {} under {}", code(key), listed(parents.into_iter().map(code)))
            }
            _ => format!(
                "- {}",
                listed(
                    parents.into_iter().map(|parent| code(format!("{parent}.{key}").trim_start_matches('.')))
                )
            ),
        };
        by_key.into_iter().map(line).collect()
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
    fn whole(&self, op: Op) -> Vec<String> {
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

    /// What the cells show of these.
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
                    .map(|text| code(&self.general(&text)))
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

    /// Those given to `accept`, each with what it is for.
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
            bump.reasons.iter().map(|reason| format!("- {}", plain(&self.general(reason)))).collect(),
        )
    }
}

//! The words for changes, findings and gaps that every format for people shares.

use std::collections::BTreeSet;

use serde_json::Value;
use similar::{ChangeTag, TextDiff};
use textwrap::{Options, WordSeparator, WordSplitter, WrapAlgorithm};

use super::folds::{FEW_RELEASES, grouped};
use crate::manifest::{FieldPath, Step, emit, walk};
use crate::model::{
    Bump, Change, ChartRecord, ChartVersion, Comparison, Finding, Gap, Masked, Report, Rule, SourceLine,
    VersionBump, Witness,
};
use crate::support::{count, some_of};

/// Breaks at spaces, and inside only a word that is longer than a line.
pub fn at_spaces<'a>(width: usize) -> Options<'a> {
    let options = Options::new(width).word_separator(WordSeparator::AsciiSpace);
    options.word_splitter(WordSplitter::NoHyphenation).wrap_algorithm(WrapAlgorithm::FirstFit)
}

/// The cells of an entry, in few words.
pub fn cells(report: &Report, chart: &str, ids: &[String]) -> String {
    let all: Vec<_> = report.cells.iter().filter(|cell| cell.chart == chart).collect();
    let compared = all.iter().filter(|cell| cell.comparison == Comparison::Compared).map(|cell| &cell.id);
    match ids.len() {
        0..=3 => ids.join(", "),
        number if number == all.len() => format!("all {number} cells"),
        number if compared.eq(ids) => format!("all {number} compared cells"),
        number => format!("{number} cells: {}", some_of(ids, 3)),
    }
}

/// The resource and what happened to it.
pub fn change_title(change: &Change) -> String {
    format!("{} {}{}", change.resource, change.summary, marks(change))
}

pub fn marks(change: &Change) -> String {
    those_on([(change.upgrade, " on upgrade"), (change.accepted, " (accepted)")])
}

pub fn finding_marks(finding: &Finding) -> String {
    those_on([(finding.preexisting, " (preexisting)"), (finding.accepted, " (accepted)")])
}

fn those_on(marks: [(bool, &str); 2]) -> String {
    marks.iter().filter(|(on, _)| *on).map(|(_, mark)| *mark).collect()
}

/// What a finding is about; empty for the chart as a whole.
pub fn subject(finding: &Finding) -> &str {
    let template = if finding.rule == Rule::IgnoredValue { "" } else { &finding.template };
    let all = [&finding.resource, template, finding.value.as_deref().unwrap_or_default()];
    all.into_iter().find(|subject| !subject.is_empty()).unwrap_or_default()
}

pub fn finding_title(finding: &Finding) -> String {
    format!("{} {}", finding.rule, subject(finding)).trim_end().to_owned() + &finding_marks(finding)
}

/// A line for each commit that `--blame` names.
pub fn commits<'a>(report: &Report, all: impl IntoIterator<Item = &'a Option<String>>) -> Vec<String> {
    let line = |commit: &String| {
        format!(
            "brought by {} {}",
            commit.get(..12).unwrap_or(commit),
            report.commits.get(commit).map_or("", String::as_str)
        )
    };
    BTreeSet::from_iter(all.into_iter().flatten()).into_iter().map(line).collect()
}

pub fn reason(text: &str) -> String {
    format!("reason: {text}")
}

/// A change's values as lines of YAML, marked `-`, `+` or ` `.
pub fn change_lines(change: &Change) -> Vec<(char, String)> {
    let path = change.field();
    let text = |value: &Value| match (value, path.0.last()) {
        (Value::Null, _) => String::new(),
        (Value::String(text), _) if text.contains('\n') => text.clone(),
        (_, Some(Step::Key(key))) => emit::to_yaml(&Value::from_iter([(key.clone(), value.clone())])),
        (_, Some(_)) => emit::to_yaml(&Value::from_iter([value.clone()])),
        (_, None) => emit::to_yaml(value),
    };
    let (before, after) = (text(&change.before), text(&change.after));
    if before == after {
        let first = before.lines().next().unwrap_or_default();
        return vec![(' ', format!("{first} (the value differs; --show-secrets prints it)"))];
    }
    let mut lines = Vec::new();
    let diff = TextDiff::from_lines(&before, &after);
    for (index, hunk) in diff.unified_diff().context_radius(2).iter_hunks().enumerate() {
        lines.extend((index > 0).then(|| (' ', "...".to_owned())));
        for line in hunk.iter_changes() {
            let mark = match line.tag() {
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
                ChangeTag::Equal => ' ',
            };
            let is_cut = line.missing_newline() && before.trim_end() == after.trim_end();
            let remark = if is_cut { " (no final newline)" } else { "" };
            lines.push((mark, line.value().trim_end_matches('\n').to_owned() + remark));
        }
    }
    lines
}

/// The version changes of a report in one line.
pub fn version_line(changes: &[&Change]) -> String {
    let moves: BTreeSet<String> = changes
        .iter()
        .map(|change| format!("{} -> {}", emit::inline(&change.before), emit::inline(&change.after)))
        .collect();
    let resources: BTreeSet<_> = changes.iter().map(|change| (&change.chart, &change.resource)).collect();
    let (labels, resources) = (count(changes.len(), "version label"), count(resources.len(), "resource"));
    format!("{labels} on {resources}: {}", some_of(&Vec::from_iter(moves), 3))
}

pub fn gap(report: &Report, gap: &Gap, is_whole: bool) -> String {
    let subjects = some_of(&gap.subjects, if is_whole { usize::MAX } else { 6 });
    let colon = if subjects.is_empty() { "" } else { ": " };
    format!("{}{}{colon}{subjects}", chart_prefix(report, &gap.chart), gap.message)
}

/// The chart's name, where the report has several.
pub fn chart_prefix(report: &Report, chart: &str) -> String {
    charts_prefix(report, &[chart])
}

pub fn charts_prefix(report: &Report, charts: &[&str]) -> String {
    let names = Vec::from_iter(charts.iter().map(|chart| short_name(report, chart)));
    if report.charts.len() > 1 { format!("[{}] ", some_of(&names, 3)) } else { String::new() }
}

/// A release without its kind and namespace, unless another would then be called the same.
pub fn short_name(report: &Report, chart: &str) -> String {
    let short = |name: &str| {
        let (id, cluster) = name.split_once(" (").unwrap_or((name, ""));
        let is_release = id.starts_with(char::is_uppercase) || id.starts_with("helmfile/");
        let own = if is_release { id.rsplit('/').next().unwrap_or(id) } else { id };
        match cluster.trim_start_matches("clusters/") {
            "" => own.to_owned(),
            cluster => format!("{own} ({cluster}"),
        }
    };
    let (own, is_release) = (short(chart), report.is_release(chart));
    // A release and the Kustomization that has it are often called alike, and the release is what people mean.
    let is_rival = |other: &&ChartRecord| {
        other.head_chart.is_some() || report.chart(chart).is_none_or(|own| own.head_chart.is_none())
    };
    let is_unique =
        || report.charts.iter().filter(is_rival).filter(|other| short(&other.name) == own).count() == 1;
    if is_release && is_unique() { own } else { chart.to_owned() }
}

/// A library is checked through several charts. The one that needs the largest version bump speaks for it.
pub fn speaks_for_its_library(report: &Report, chart: &ChartRecord) -> bool {
    let users = report.charts.iter().filter(|other| other.library == chart.library).rev();
    chart.library.is_none()
        || users
            .max_by_key(|one| one.bump.as_ref().map(|bump| bump.needed))
            .is_some_and(|most| most.name == chart.name)
}

/// Whether each chart's version has risen enough.
pub fn bumps(report: &Report) -> Vec<String> {
    let line = |chart: &ChartRecord| {
        let (VersionBump { made, needed, because, .. }, old) =
            (chart.bump.as_ref()?, &chart.base_chart.as_ref()?.version);
        let new = &chart.head_chart.as_ref()?.version;
        let text = match made {
            Bump::None => format!("{old} is not raised; it needs a {needed} bump, since {because}"),
            _ if made < needed => {
                format!("{old} -> {new} is a {made} bump; a {needed} one would fit, since {because}")
            }
            _ => format!("{old} -> {new} is a {made} bump, which is enough"),
        };
        Some(
            chart
                .library
                .as_ref()
                .map_or_else(|| chart_prefix(report, &chart.name), |library| format!("[{library}] "))
                + &text,
        )
    };
    report.charts.iter().filter(|chart| speaks_for_its_library(report, chart)).filter_map(line).collect()
}

/// What was masked, resource by resource.
pub fn masked_lines(report: &Report) -> Vec<String> {
    let groups = report.masked.chunk_by(|a, b| (&a.chart, &a.resource) == (&b.chart, &b.resource));
    let line = |group: &[Masked]| {
        let remark = |masked: &Masked| if masked.reason == "random" { "" } else { " (by the matrix)" };
        let paths = Vec::from_iter(group.iter().map(|masked| format!("{}{}", masked.path, remark(masked))));
        format!("{}{}: {}", chart_prefix(report, &group[0].chart), group[0].resource, some_of(&paths, 4))
    };
    groups.map(line).collect()
}

/// The tools that ran and how much they did.
pub fn footer(report: &Report) -> String {
    let mut parts = vec![count(report.summary.cells, "cell")];
    if let Some(validator) = report.tools.get("validator") {
        let name = if validator == "builtin" { "the builtin validator" } else { validator };
        parts.push(format!("{} validated by {name}", count(report.summary.validated, "resource")));
        let others = report.summary.not_validated;
        parts.extend((others > 0).then(|| format!("{others} with no schema")));
    }
    let others = report.tools.iter().filter(|(name, _)| !matches!(name.as_str(), "validator" | "chartproof"));
    parts.extend(others.map(|(name, version)| format!("{name} {version}")));
    parts.join(", ")
}

/// Where something comes from, as an editor would open it.
pub fn place(source: Option<&SourceLine>, template: &str) -> String {
    source.map_or_else(|| template.to_owned(), |source| format!("{}:{}", source.file, source.line))
}

/// Each value of a witness as `path=value`, with all else that it needs.
pub fn witness(witness: &Witness) -> String {
    let values = assignments(witness).into_iter().map(|(path, value)| {
        let plain = value.as_str().filter(|text| !text.is_empty() && !text.contains('\n'));
        format!("{path}={}", plain.map_or(value.to_string(), str::to_owned))
    });
    let version = witness.kube_version.iter().map(|version| format!("Kubernetes is {version}"));
    let apis = witness.api_versions.iter().map(|api| format!("the cluster serves {api}"));
    let release = witness.release.iter().map(|name| format!("the release is called {name}"));
    let namespace = witness.namespace.iter().map(|name| format!("the namespace is {name}"));
    let all = Vec::from_iter(values.chain(version).chain(apis).chain(release).chain(namespace));
    if all.is_empty() { "when it is an upgrade".into() } else { format!("when {}", all.join(", ")) }
}

/// The witness's values by their paths, down to the maps that have several entries of their own.
pub fn assignments(witness: &Witness) -> Vec<(FieldPath, Value)> {
    let mut all = Vec::new();
    walk(&witness.values, &mut FieldPath::default(), &mut |path, value| {
        let is_plain = |key: &String| key.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
        let is_open = path.0.is_empty()
            || value.as_object().is_some_and(|map| !map.is_empty() && map.keys().all(is_plain));
        all.extend((!is_open).then(|| (path.clone(), value.clone())));
        is_open
    });
    all
}

/// Each release and each published chart, with the versions that were rendered. Without `all`, only those
/// whose chart changed or was named by a range.
pub fn releases(report: &Report, all: bool) -> Vec<String> {
    let version = |chart: &ChartVersion| match &chart.range {
        Some(range) => format!("{} (for {range})", chart.version),
        None => chart.version.clone(),
    };
    let line = |chart: &ChartRecord| {
        let sides = [&chart.base_chart, &chart.head_chart];
        let what = match sides {
            [Some(old), Some(new)] if old.name != new.name => {
                format!(": {} {} to {} {}", old.name, version(old), new.name, version(new))
            }
            [Some(old), Some(new)] if version(old) != version(new) => {
                format!(": {} {} to {}", new.name, version(old), version(new))
            }
            [_, Some(only)] | [Some(only), None] => format!(": {} {}", only.name, version(only)),
            [None, None] => String::new(),
        };
        let has_range = sides.into_iter().flatten().any(|side| side.range.is_some());
        let has_changed = sides[0].as_ref().map(|one| (&one.name, &one.version))
            != sides[1].as_ref().map(|one| (&one.name, &one.version));
        (chart.deployed_by.is_some() && (all || has_changed) || has_range).then_some(what)
    };
    let by_version =
        grouped(report.charts.iter().filter_map(|chart| Some((line(chart)?, chart.name.as_str()))));
    let lines = |(what, names): (String, Vec<&str>)| match names.len() {
        many if many > FEW_RELEASES && !all => vec![format!("{many} releases{what}")],
        _ => names.iter().map(|name| format!("{name}{what}")).collect(),
    };
    by_version.into_iter().flat_map(lines).collect()
}

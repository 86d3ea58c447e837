//! The words for changes, findings and gaps that every format for people shares.

use std::collections::BTreeSet;

use serde_json::Value;
use similar::{ChangeTag, TextDiff};

use crate::manifest::{FieldPath, Step, emit, walk};
use crate::model::{
    Change, ChartRecord, ChartVersion, Class, Comparison, Finding, Gap, Masked, Report, Rule, Severity,
    SourceLine, Witness,
};
use crate::support::{count, some_of};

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
    let marks = [(change.upgrade, " on upgrade"), (change.accepted, " (accepted)")];
    let marks = marks.iter().filter(|(on, _)| *on).map(|(_, mark)| *mark).collect::<String>();
    format!("{} {}{marks}", change.resource, change.summary)
}

pub fn finding_title(finding: &Finding) -> String {
    let marks = [(finding.preexisting, " (preexisting)"), (finding.accepted, " (accepted)")];
    let template = if finding.rule == Rule::IgnoredValue { "" } else { &finding.template };
    let subject = [&finding.resource, template, finding.value.as_deref().unwrap_or_default()]
        .into_iter()
        .find(|subject| !subject.is_empty());
    let marks: String = marks.iter().filter(|(on, _)| *on).map(|(_, mark)| *mark).collect();
    format!("{}{}{marks}", finding.rule, subject.map_or_else(String::new, |subject| format!(" {subject}")))
}

/// A change's values as lines of YAML, marked `-`, `+` or ` `.
pub fn change_lines(change: &Change) -> Vec<(char, String)> {
    let path: FieldPath = change.path.parse().unwrap_or_default();
    let text = |value: &Value| match (value, path.0.last()) {
        (Value::Null, _) => String::new(),
        (Value::String(text), _) if text.contains('\n') => text.clone(),
        (_, Some(Step::Key(key))) => emit::to_yaml(&Value::from_iter([(key.clone(), value.clone())])),
        (_, Some(_)) => emit::to_yaml(&Value::from_iter([value.clone()])),
        (_, None) => emit::to_yaml(value),
    };
    let (before, after) = (text(&change.before), text(&change.after));
    if before == after {
        return vec![(
            ' ',
            format!(
                "{} (the value differs; --show-secrets prints it)",
                before.lines().next().unwrap_or_default()
            ),
        )];
    }
    let mut lines = Vec::new();
    for (index, hunk) in
        TextDiff::from_lines(&before, &after).unified_diff().context_radius(2).iter_hunks().enumerate()
    {
        lines.extend((index > 0).then(|| (' ', "...".to_owned())));
        for line in hunk.iter_changes() {
            let mark = match line.tag() {
                ChangeTag::Delete => '-',
                ChangeTag::Insert => '+',
                ChangeTag::Equal => ' ',
            };
            let is_cut = line.missing_newline() && before.trim_end() == after.trim_end();
            lines.push((
                mark,
                line.value().trim_end_matches('\n').to_owned()
                    + if is_cut { " (no final newline)" } else { "" },
            ));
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
    let (labels, resources, moves) = (
        count(changes.len(), "version label"),
        count(resources.len(), "resource"),
        some_of(&Vec::from_iter(moves), 3),
    );
    format!("{labels} on {resources}: {moves}")
}

pub fn class_heading(class: Class) -> &'static str {
    match class {
        Class::Scheduling => "Scheduling changes",
        Class::Workload => "Workloads added and removed",
        Class::Capacity => "Capacity changes",
        Class::Other => "Other changes",
        Class::Version => "Version changes",
    }
}

pub fn severity_heading(severity: Severity) -> &'static str {
    match severity {
        Severity::Error => "Errors",
        Severity::Warning => "Warnings",
        Severity::Note => "Notes",
    }
}

pub fn gap(report: &Report, gap: &Gap) -> String {
    let subjects =
        if gap.subjects.is_empty() { String::new() } else { format!(": {}", some_of(&gap.subjects, 6)) };
    format!("{}{}{subjects}", chart_prefix(report, &gap.chart), gap.message)
}

/// The chart's name, where the report has several.
pub fn chart_prefix(report: &Report, chart: &str) -> String {
    if report.charts.len() > 1 { format!("[{chart}] ") } else { String::new() }
}

/// What was masked, resource by resource.
pub fn masked_lines(report: &Report) -> Vec<String> {
    let groups = report.masked.chunk_by(|a, b| (&a.chart, &a.resource) == (&b.chart, &b.resource));
    let line = |group: &[Masked]| {
        let paths: Vec<String> = group
            .iter()
            .map(|masked| {
                format!("{}{}", masked.path, if masked.reason == "random" { "" } else { " (by the matrix)" })
            })
            .collect();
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
        parts.extend(
            (report.summary.not_validated > 0)
                .then(|| format!("{} with no schema", report.summary.not_validated)),
        );
    }
    let others = report.tools.iter().filter(|(name, _)| !matches!(name.as_str(), "validator" | "chartproof"));
    parts.extend(others.map(|(name, version)| format!("{name} {version}")));
    parts.join(", ")
}

/// Where something comes from, as an editor would open it.
pub fn place(source: Option<&SourceLine>, template: &str) -> String {
    source.map_or_else(|| template.to_owned(), |source| format!("{}:{}", source.file, source.line))
}

/// Each value of a witness as `path=value`, with its version and APIs.
pub fn witness(witness: &Witness) -> String {
    let values = assignments(witness).into_iter().map(|(path, value)| {
        format!(
            "{path}={}",
            value
                .as_str()
                .filter(|text| !text.is_empty() && !text.contains('\n'))
                .map_or(value.to_string(), str::to_owned)
        )
    });
    let version = witness.kube_version.iter().map(|version| format!("Kubernetes is {version}"));
    let all: Vec<String> = values
        .chain(version)
        .chain(witness.api_versions.iter().map(|api| format!("the cluster serves {api}")))
        .collect();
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

/// Each release and each published chart, with the versions that were rendered.
pub fn releases(report: &Report) -> Vec<String> {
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
        (chart.deployed_by.is_some() || has_range).then(|| format!("{}{what}", chart.name))
    };
    report.charts.iter().filter_map(line).collect()
}

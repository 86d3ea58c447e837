//! What a report for people shows, and in which order. Text, Markdown and HTML only lay it out.

use std::collections::{BTreeMap, HashMap, HashSet};

use indexmap::IndexSet;

use super::folds::{Fold, fold, grouped, shared_lines};
use super::items::{Item, Line, Writer};
use super::topics::Topic;
use super::{assumptions, wording};
use crate::manifest::pods::is_privilege;
use crate::model::{Change, Finding, Gap, Report, Rule, Severity, SourceLine};
use crate::support::{count, some_of};

/// How many entries are shown of what does not fail the run, without `--details`.
const OF_A_SECTION: usize = 10;
const OF_A_RULE: usize = 3;

#[derive(Clone, Copy, PartialEq)]
pub enum Detail {
    /// One entry for one cause, and only the first few of a section.
    Brief,
    /// One entry for one cause.
    Folded,
    /// Each change on its own.
    All,
}

pub struct Section<'a> {
    pub title: &'static str,
    pub topic: Option<Topic>,
    /// Of its changes and findings, shown or not.
    pub count: usize,
    /// The kinds and rules that it is about.
    pub keywords: IndexSet<String>,
    pub items: Vec<Item<'a>>,
    /// What it leaves out.
    pub more: Option<String>,
}

pub struct Outline<'a> {
    pub sections: Vec<Section<'a>>,
    /// A count of what has no section.
    pub left_out: Option<String>,
}

impl Section<'_> {
    pub fn fails(&self) -> bool {
        self.topic.is_some_and(Topic::fails)
    }

    pub fn heading(&self) -> String {
        if self.topic.is_some() { format!("{} ({})", self.title, self.count) } else { self.title.into() }
    }

    fn list(title: &'static str, lines: Vec<String>) -> Self {
        let items = Vec::from_iter(lines.into_iter().map(|title| Item { title, ..Item::default() }));
        Self { title, topic: None, count: items.len(), keywords: IndexSet::new(), items, more: None }
    }
}

pub fn of(report: &Report, detail: Detail) -> Outline<'_> {
    // The other commands are run for their findings.
    let is_gate = report.is_gate();
    let detail = if detail == Detail::Brief && !is_gate { Detail::Folded } else { detail };
    let mut topics: BTreeMap<Topic, (Vec<&Change>, Vec<&Finding>)> = BTreeMap::new();
    let errors = report
        .findings
        .iter()
        .filter(|one| report.fails(one) && matches!(one.rule, Rule::Immutable | Rule::DataLoss));
    let failing_fields = HashSet::<_>::from_iter(errors.map(|one| (&one.chart, &one.resource, &one.path)));
    for change in &report.changes {
        let topic = Topic::of_change(change);
        if detail == Detail::Brief
            && topic == Topic::Data
            && failing_fields.contains(&(&change.chart, &change.resource, &change.path))
        {
            continue;
        }
        // The diff of the text has the rest.
        if report.raw.is_empty()
            || matches!(topic, Topic::FailingScheduling | Topic::Accepted | Topic::Scheduling)
        {
            topics.entry(topic).or_default().0.push(change);
        }
    }
    for finding in report.findings.iter().filter(|one| one.said_by.is_none()) {
        topics.entry(Topic::of_finding(report, finding)).or_default().1.push(finding);
    }
    let [preexisting, versions] = [Topic::Preexisting, Topic::Version]
        .map(|topic| (detail == Detail::Brief).then(|| topics.remove(&topic)).flatten().unwrap_or_default());
    let shared = shared_lines(report);
    let mut sections =
        Vec::from_iter(topics.into_iter().map(|(topic, all)| section(report, &shared, topic, all, detail)));
    let after_failures = sections.iter().take_while(|one| one.topic <= Some(Topic::Accepted)).count();
    let releases = Section::list("Releases", wording::releases(report, detail != Detail::Brief));
    sections.splice(after_failures..after_failures, [text_diffs(report), releases]);
    sections.push(Section::list("Assumed", assumptions::lines(report, detail != Detail::Brief)));
    sections.push(Section::list("Chart version", wording::bumps(report)));
    let mut left_out = None;
    if detail == Detail::Brief {
        let shown = report.not_covered.iter().filter(|gap| gap.is_always_shown());
        let shown = shown.filter(|gap| report.changes.is_empty() || gap.message != Gap::OWN_COMMIT);
        let shown = IndexSet::<String>::from_iter(shown.map(|gap| {
            if gap.subjects.is_empty() { gap.message.clone() } else { wording::gap(report, gap, true) }
        }));
        sections.push(Section::list("Not covered", Vec::from_iter(shown)));
        left_out = left_out_line(report, &preexisting.1, versions.0.len());
    } else {
        sections.push(Section::list("Masked", wording::masked_lines(report)));
        let gaps =
            report.not_covered.iter().map(|gap| wording::gap(report, gap, is_gate || detail == Detail::All));
        sections.push(Section::list("Not covered", gaps.collect()));
    }
    sections.retain(|section| section.count > 0);
    Outline { sections, left_out }
}

fn section<'a>(
    report: &'a Report,
    shared: &HashSet<&SourceLine>,
    topic: Topic,
    (changes, findings): (Vec<&'a Change>, Vec<&'a Finding>),
    detail: Detail,
) -> Section<'a> {
    let is_cut = detail == Detail::Brief && topic > Topic::Scheduling;
    let writer = |is_whole| Writer {
        report,
        is_whole: is_whole || topic <= Topic::Scheduling,
        prints_resources: detail == Detail::All,
    };
    let same = grouped(findings.iter().map(|&one| {
        let line = one.source.as_ref().filter(|source| detail != Detail::All && shared.contains(source));
        // A shared line changes the same fields in each release, but to values of that release's own.
        let paths = line.map(|line| (line, Vec::from_iter(one.changes.iter().map(|change| &change.path))));
        let changes = line.is_none().then_some(&one.changes);
        (
            (
                one.rule,
                &one.message,
                &one.witness,
                paths,
                changes,
                &one.reason,
                &one.expressions,
                one.preexisting,
            ),
            one,
        )
    }));
    let (mut items, mut of_rule, mut unshown) = (Vec::new(), HashMap::new(), Vec::new());
    for group in same.into_values() {
        let number = of_rule.entry(group[0].rule).or_insert(0);
        *number += 1;
        if is_cut && *number > OF_A_RULE {
            unshown.extend(group.iter().map(|one| wording::subject(one)));
        } else {
            items.push(writer(!is_cut).of_findings(group));
        }
    }
    let mut folds = match detail {
        Detail::All if topic > Topic::Scheduling => Vec::from_iter(changes.iter().copied().map(Fold::alone)),
        _ => fold(topic, &changes, report, shared),
    };
    let single = folds.iter().filter(|fold| !fold.is_summary()).count();
    // What one line does to many releases is mostly said by its failure.
    let fails_many = report
        .findings
        .iter()
        .any(|one| report.fails(one) && one.source.as_ref().is_some_and(|source| shared.contains(source)));
    let most = if fails_many { OF_A_RULE } else { OF_A_SECTION };
    if is_cut && single > most + 1 {
        let may_go =
            |fold: &mut Fold| !fold.changes.iter().any(|one| is_privilege(one.kind(), &one.field().keys()));
        let gone = folds.extract_if(most..single, may_go);
        unshown.extend(gone.flat_map(|fold| fold.changes).map(|one| one.resource.as_str()));
    }
    items.extend(folds.into_iter().map(|fold| writer(detail == Detail::All).of_fold(fold)));
    let names = IndexSet::<_>::from_iter(unshown.iter().copied().filter(|name| !name.is_empty()));
    let about = if names.is_empty() {
        String::new()
    } else {
        format!(", about {}", some_of(&Vec::from_iter(names), 4))
    };
    let rules = findings.iter().map(|one| one.rule.to_string());
    Section {
        title: topic.heading(),
        topic: Some(topic),
        count: changes.len() + findings.len(),
        keywords: rules.chain(changes.iter().map(|one| one.kind().to_owned())).collect(),
        more: (!unshown.is_empty())
            .then(|| format!("... and {} more{about}; --details prints all", unshown.len())),
        items,
    }
}

fn text_diffs(report: &Report) -> Section<'_> {
    let mut section = Section::list("Text differences", Vec::new());
    for diff in &report.raw {
        let title = format!(
            "{}in {}",
            wording::chart_prefix(report, &diff.chart),
            wording::cells(report, &diff.chart, &diff.cells)
        );
        let lines = diff.diff.split_terminator('\n').map(|line| Line::Raw(line.to_owned())).collect();
        section.items.push(Item { title, lines, ..Item::default() });
    }
    let fails = report.raw.iter().any(|diff| report.text_diff_fails(diff));
    Section {
        count: report.raw.len(),
        topic: Some(if fails { Topic::FailingChanges } else { Topic::Other }),
        ..section
    }
}

fn left_out_line(report: &Report, preexisting: &[&Finding], versions: usize) -> Option<String> {
    let errors = preexisting.iter().filter(|one| one.severity == Severity::Error).count();
    let numbers = [
        (versions, "version label"),
        (errors, "preexisting error"),
        (preexisting.len() - errors, "preexisting warning"),
        (report.not_covered.iter().filter(|gap| !gap.is_always_shown()).count(), "unchecked point"),
        (report.masked.len(), "masked field"),
    ];
    let parts = numbers.into_iter().filter(|(number, _)| *number > 0);
    let parts = Vec::from_iter(parts.map(|(number, noun)| count(number, noun)));
    (!parts.is_empty()).then(|| format!("Not shown: {}; --details prints all.", parts.join(", ")))
}

//! Gathers the changes that have one cause.

use std::collections::{BTreeSet, HashMap, HashSet};
use std::hash::Hash;

use indexmap::IndexMap;
use indexmap::map::Entry;
use serde_json::Value;

use super::topics::{Topic, guards_pods, is_image};
use crate::manifest::{FieldPath, Lenient, Step, image};
use crate::model::{Change, Class, Op, Report, SourceLine};

/// What the changes of a fold have in common.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Cause {
    /// The same field goes from the same value to the same value.
    Edit(FieldPath, String),
    /// One line edits the same field in several releases.
    Line(SourceLine, FieldPath, Op),
    /// A resource is added or removed.
    Whole(String),
    /// The old tag and the new.
    Tag(String, String),
    Labels(Op),
    /// An annotation that makes pods restart when their configuration changes.
    Checksum,
    /// A reference follows a resource to its new name.
    Reference,
    Schema,
    Version,
}

pub struct Fold<'a> {
    pub cause: Cause,
    pub changes: Vec<&'a Change>,
}

impl<'a> Fold<'a> {
    /// Whether it stands for any number of changes in a line or two.
    pub fn is_summary(&self) -> bool {
        matches!(self.cause, Cause::Labels(_) | Cause::Checksum | Cause::Reference | Cause::Schema)
    }

    pub fn alone(change: &'a Change) -> Self {
        Self { cause: exact_cause(change), changes: vec![change] }
    }
}

/// More resources of one kind than this, all added or all removed, share a line.
const WHOLE_OF_A_KIND: usize = 5;
/// Up to this many releases are told apart, although one line changes them all.
pub const FEW_RELEASES: usize = 3;

/// The keys in the order of their first use, each with its items.
pub fn grouped<K: Hash + Eq, T>(all: impl Iterator<Item = (K, T)>) -> IndexMap<K, Vec<T>> {
    let mut groups: IndexMap<K, Vec<T>> = IndexMap::new();
    all.for_each(|(key, item)| groups.entry(key).or_default().push(item));
    groups
}

/// The lines that lead to entries in several releases, as the version of a chart that they share does.
pub fn shared_lines(report: &Report) -> HashSet<&SourceLine> {
    let changes = report.changes.iter().map(|one| (&one.source, &one.chart));
    let mut releases: HashMap<&SourceLine, HashSet<&String>> = HashMap::new();
    for (source, chart) in changes.chain(report.findings.iter().map(|one| (&one.source, &one.chart))) {
        if let Some(source) = source.as_ref().filter(|_| report.is_release(chart)) {
            releases.entry(source).or_default().insert(chart);
        }
    }
    releases.into_iter().filter(|(_, all)| all.len() > FEW_RELEASES).map(|(source, _)| source).collect()
}

/// `changes` are those of one topic, and `shared` are the report's `shared_lines`.
pub fn fold<'a>(
    topic: Topic,
    changes: &[&'a Change],
    report: &Report,
    shared: &HashSet<&SourceLine>,
) -> Vec<Fold<'a>> {
    let renames =
        report.changes.iter().filter(|one| one.op == Op::Renamed).map(|one| (&one.before, &one.after));
    let renames = HashSet::from_iter(renames);
    let mut groups: IndexMap<_, Vec<&Change>> = IndexMap::new();
    for &change in changes {
        // What fails or was accepted is shown exactly.
        let cause =
            if topic <= Topic::Scheduling { exact_cause(change) } else { loose_cause(change, &renames) };
        let cause = match (cause, change.source.as_ref().filter(|source| shared.contains(source))) {
            (Cause::Edit(path, _), Some(source)) if topic > Topic::Scheduling => {
                Cause::Line(source.clone(), path, change.op)
            }
            (Cause::Edit(path, edit), line)
                if line.is_some() || topic > Topic::Scheduling && !shared.is_empty() =>
            {
                Cause::Edit(path, edit.replace(change.resource.rsplit('/').next().unwrap_or_default(), ""))
            }
            (cause, _) => cause,
        };
        let is_summary =
            !matches!(cause, Cause::Edit(..) | Cause::Line(..) | Cause::Whole(_) | Cause::Tag(..));
        let witness = change.witness.as_ref().filter(|_| !is_summary);
        let conditions =
            (witness, change.witness.is_some(), change.upgrade, &change.reason, &change.consequences);
        groups.entry((cause, conditions)).or_default().push(change);
    }
    let mut folds = Vec::new();
    for ((cause, _), changes) in groups {
        let alike = || changes.iter().all(|one| exact_cause(one) == exact_cause(changes[0]));
        match cause {
            Cause::Whole(_) if changes.len() <= WHOLE_OF_A_KIND => {
                let by_name = grouped(changes.iter().map(|&one| (&one.resource, one)));
                folds.extend(by_name.into_values().map(|changes| Fold { cause: cause.clone(), changes }));
            }
            Cause::Labels(_) if alike() => folds.push(Fold { cause: exact_cause(changes[0]), changes }),
            cause => folds.push(Fold { cause, changes }),
        }
    }
    if topic > Topic::Scheduling {
        folds = join_alike(folds);
        folds.sort_by_key(|fold| {
            (fold.is_summary(), fold.changes[0].witness.is_some(), !matches!(fold.cause, Cause::Whole(_)))
        });
    }
    folds
}

/// Joins the folds that make the same edit to the same resources in other places.
fn join_alike(folds: Vec<Fold>) -> Vec<Fold> {
    let mut joined: IndexMap<_, Fold> = IndexMap::new();
    for (number, fold) in folds.into_iter().enumerate() {
        let first = fold.changes[0];
        let resources = BTreeSet::from_iter(fold.changes.iter().map(|one| (&one.chart, &one.resource)));
        let own = (!matches!(fold.cause, Cause::Edit(..))).then_some(number);
        let edit = (&first.summary, &first.before, &first.after, &first.witness, first.upgrade);
        match joined.entry((own, resources, edit)) {
            Entry::Occupied(mut known) => known.get_mut().changes.extend(fold.changes),
            Entry::Vacant(place) => _ = place.insert(fold),
        }
    }
    joined.into_values().collect()
}

fn exact_cause(change: &Change) -> Cause {
    if change.path.is_empty() && change.class != Class::Scheduling {
        return Cause::Whole(format!("{} {}", change.op, change.kind()));
    }
    Cause::Edit(
        in_any_workload(&change.field()),
        format!("{} {} {}", change.summary, change.before, change.after),
    )
}

fn loose_cause(change: &Change, renames: &HashSet<(&Value, &Value)>) -> Cause {
    let path = change.field();
    let keys = path.keys();
    let is_hash =
        |value: &Value| value.text().len() >= 32 && value.text().bytes().all(|byte| byte.is_ascii_hexdigit());
    let is_checksum = change.op == Op::Modified
        && (path.last_key().contains("checksum") || is_hash(&change.before) && is_hash(&change.after));
    match keys[..] {
        _ if change.class == Class::Version => Cause::Version,
        [.., "template", "metadata", "annotations", _] if is_checksum => Cause::Checksum,
        [.., "metadata", "labels", _] if change.op != Op::Modified && !guards_pods(&path) => {
            Cause::Labels(change.op)
        }
        _ if keys.contains(&"openAPIV3Schema") => Cause::Schema,
        _ if change.op == Op::Modified && renames.contains(&(&change.before, &change.after)) => {
            Cause::Reference
        }
        _ if is_image(change, &path) => {
            match [&change.before, &change.after].map(|one| image::parts(one.text())) {
                [(old, from), (new, to)] if old == new => Cause::Tag(from.to_owned(), to.to_owned()),
                _ => exact_cause(change),
            }
        }
        _ => exact_cause(change),
    }
}

/// The path as any kind of workload would have it, in any container.
fn in_any_workload(path: &FieldPath) -> FieldPath {
    let is_key = |step: &Step, keys: &[&str]| matches!(step, Step::Key(key) if keys.contains(&key.as_str()));
    let start =
        path.0.iter().take(5).take_while(|step| is_key(step, &["spec", "template", "jobTemplate"])).count();
    let mut steps = path.0[start.saturating_sub(1)..].to_vec();
    if steps.len() > 3 && is_key(&steps[1], &["containers", "initContainers"]) {
        steps.splice(1..3, [Step::Any]);
    }
    FieldPath(steps)
}

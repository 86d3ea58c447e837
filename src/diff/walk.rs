//! Finds the edits that turn one tree into another, pairing list items as Kubernetes merges them.

use std::collections::{BTreeSet, HashMap, HashSet};

use serde_json::Value;
use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::manifest::{
    FieldPath, Lenient, Selector, Step, image, is_quantity, is_scheduling_default, is_unordered, nanos,
};
use crate::model::Op;

/// How many pairs of items of an unordered list are compared field by field.
const MOST_TRIALS: usize = 40_000;

#[derive(Clone, Debug)]
pub struct Edit {
    pub path: FieldPath,
    pub op: Op,
    pub before: Option<Value>,
    pub after: Option<Value>,
    /// The values are the names of a list's items, and only their order differs.
    pub reordered: bool,
}

impl Edit {
    pub fn new(path: FieldPath, before: Option<&Value>, after: Option<&Value>) -> Self {
        let op = match (before, after) {
            (None, _) => Op::Added,
            (_, None) => Op::Removed,
            _ => Op::Modified,
        };
        Self { path, op, before: before.cloned(), after: after.cloned(), reordered: false }
    }

    /// The values on either side.
    pub fn values(&self) -> impl Iterator<Item = &Value> {
        self.before.iter().chain(&self.after)
    }
}

/// Says whether a map that only one side has should be reported field by field.
pub type Split<'a> = &'a dyn Fn(&FieldPath, &Value) -> bool;

pub fn edits(before: &Value, after: &Value, split: Split) -> Vec<Edit> {
    let mut walker = Walker { split, edits: Vec::new() };
    walker.values(FieldPath::default(), Some(before), Some(after));
    walker.edits
}

/// A label in a selector is the same as an expression that allows only its value.
fn select_alike(path: &FieldPath, before: &Value, after: &Value) -> bool {
    let requirements = |selector: &Value| {
        let is_plain =
            |all: &&Value| all.entries().all(|(key, _)| matches!(&**key, "matchLabels" | "matchExpressions"));
        Some(HashSet::<_>::from_iter(Selector::read(Some(selector).filter(is_plain)?)?.0))
    };
    path.last_key() == "labelSelector"
        && requirements(before).is_some_and(|own| Some(own) == requirements(after))
}

struct Walker<'a> {
    split: Split<'a>,
    edits: Vec<Edit>,
}

impl Walker<'_> {
    fn values(&mut self, path: FieldPath, before: Option<&Value>, after: Option<&Value>) {
        match (before, after) {
            _ if before == after || mean_the_same(&path, before, after) => {}
            (Some(Value::Object(_)), Some(Value::Object(_))) => self.maps(&path, before, after),
            (Some(Value::Array(old)), Some(Value::Array(new))) => self.lists(path, old, new),
            (Some(only), None) | (None, Some(only))
                if only.is_object()
                    && matches!(path.0.last(), Some(Step::Key(_)))
                    && (self.split)(&path, only) =>
            {
                self.maps(&path, before, after);
            }
            _ => self.edits.push(Edit::new(path, before, after)),
        }
    }

    fn maps(&mut self, path: &FieldPath, before: Option<&Value>, after: Option<&Value>) {
        let keys: BTreeSet<&String> =
            before.iter().chain(&after).flat_map(|map| map.entries()).map(|(key, _)| key).collect();
        for key in keys {
            let (old, new) = (before.and_then(|map| map.get(key)), after.and_then(|map| map.get(key)));
            if old != new {
                self.values(path.join(key.as_str()), old, new);
            }
        }
    }

    fn lists(&mut self, path: FieldPath, old: &[Value], new: &[Value]) {
        let keys = path.keys();
        let parent = keys.len().checked_sub(2).map_or("", |at| keys[at]);
        let unordered = is_unordered(parent, path.last_key());
        if let Some(field) = merge_key(path.last_key(), old, new) {
            self.keyed(path, field, old, new, unordered);
        } else if !old.iter().chain(new).all(Value::is_object) {
            self.edits.push(Edit::new(path, Some(&old.into()), Some(&new.into())));
        } else if unordered {
            self.sets(&path, old, new);
        } else {
            self.sequences(&path, old, new);
        }
    }

    fn keyed(&mut self, path: FieldPath, field: &str, old: &[Value], new: &[Value], unordered: bool) {
        let [old_items, new_items] =
            [old, new].map(|items| items.iter().map(|item| (&item[field], item)).collect::<HashMap<_, _>>());
        let mut removed = Vec::from_iter(old.iter().filter(|item| !new_items.contains_key(&item[field])));
        let mut renamed = HashMap::new();
        if matches!(path.last_key(), "containers" | "initContainers") {
            for item in new.iter().filter(|item| !old_items.contains_key(&item[field])) {
                let former = removed.iter().position(|old| runs_the_same(old, item));
                renamed.extend(former.map(|at| (&item[field], removed.remove(at))));
            }
        }
        for name in new.iter().chain(removed).map(|item| &item[field]) {
            let step = Step::Item { field: field.to_owned(), value: name.printed() };
            self.values(
                path.join(step),
                old_items.get(name).or(renamed.get(name)).copied(),
                new_items.get(name).copied(),
            );
        }
        let order = |items: &[Value]| -> Value {
            let names = items.iter().map(|item| &item[field]);
            names
                .filter(|name| old_items.contains_key(name) && new_items.contains_key(name))
                .cloned()
                .collect()
        };
        if !unordered && order(old) != order(new) {
            self.edits
                .push(Edit { reordered: true, ..Edit::new(path, Some(&order(old)), Some(&order(new))) });
        }
    }

    fn sets(&mut self, path: &FieldPath, old: &[Value], new: &[Value]) {
        let (gone, mut added) = (not_among(old, new), not_among(new, old));
        // Of the rest, some may differ only by a default that is spelled out.
        let is_worth_trying = gone.len() * added.len() <= MOST_TRIALS;
        let mut removed = Vec::new();
        for (index, item) in gone.into_iter().map(|index| (index, &old[index])) {
            let is_same = |other: &usize| {
                let mut trial = Walker { split: self.split, edits: Vec::new() };
                trial.values(path.join(index), Some(item), Some(&new[*other]));
                trial.edits.is_empty()
            };
            if is_worth_trying && let Some(position) = added.iter().position(is_same) {
                added.remove(position);
            } else {
                removed.push(index);
            }
        }
        if let (&[from], &[to]) = (&removed[..], &added[..]) {
            return self.values(path.join(to), Some(&old[from]), Some(&new[to]));
        }
        self.edits
            .extend(removed.into_iter().map(|index| Edit::new(path.join(index), Some(&old[index]), None)));
        self.edits
            .extend(added.into_iter().map(|index| Edit::new(path.join(index), None, Some(&new[index]))));
    }

    fn sequences(&mut self, path: &FieldPath, old: &[Value], new: &[Value]) {
        let [old_texts, new_texts] =
            [old, new].map(|items| items.iter().map(Value::to_string).collect::<Vec<_>>());
        for step in capture_diff_slices(Algorithm::Myers, &old_texts, &new_texts) {
            let (tag, mut from, mut to) = step.as_tag_tuple();
            if tag == DiffTag::Equal {
                continue;
            }
            loop {
                let (old_index, new_index) = (from.next(), to.next());
                let Some(index) = new_index.or(old_index) else { break };
                self.values(path.join(index), old_index.map(|at| &old[at]), new_index.map(|at| &new[at]));
            }
        }
    }
}

/// Whether two containers have one image, in any version and from any registry.
fn runs_the_same(old: &Value, new: &Value) -> bool {
    let [old, new] = [old, new].map(|one| image::parts(one["image"].text()).0.rsplit('/').next());
    old == new && old != Some("")
}

/// The positions of the items that have no equal, each item of `others` serving once.
fn not_among(items: &[Value], others: &[Value]) -> Vec<usize> {
    let mut left: HashMap<&Value, isize> = HashMap::new();
    others.iter().for_each(|other| *left.entry(other).or_default() += 1);
    let has_no_equal =
        |index: &usize| *left.entry(&items[*index]).and_modify(|count| *count -= 1).or_insert(-1) < 0;
    (0..items.len()).filter(has_no_equal).collect()
}

/// The field that names the items of a list, if it does so uniquely on both sides.
fn merge_key(list: &str, old: &[Value], new: &[Value]) -> Option<&'static str> {
    let fields: &[&str] = match list {
        "ports" => &["containerPort", "port", "name"],
        "volumeMounts" => &["mountPath"],
        "volumeDevices" => &["devicePath"],
        "hostAliases" => &["ip"],
        "topologySpreadConstraints" => &["topologyKey"],
        "matchExpressions" | "matchFields" => &["key"],
        "conditions" => &["type"],
        _ => &["name"],
    };
    let names_uniquely = |field: &str, items: &[Value]| {
        let mut seen = HashSet::new();
        items.iter().all(|item| {
            (item[field].is_string() || item[field].is_number()) && seen.insert(item[field].printed())
        })
    };
    fields.iter().copied().find(|field| names_uniquely(field, old) && names_uniquely(field, new))
}

/// The same quantity in another unit, or a scheduling default of Kubernetes' spelled out.
fn mean_the_same(path: &FieldPath, before: Option<&Value>, after: Option<&Value>) -> bool {
    match (before, after) {
        (Some(old), Some(new)) => {
            is_quantity(&path.keys()) && nanos(old).is_some() && nanos(old) == nanos(new)
                || select_alike(path, old, new)
        }
        (Some(only), None) | (None, Some(only)) => is_scheduling_default(&path.keys(), only),
        (None, None) => true,
    }
}

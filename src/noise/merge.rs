//! Merges the variants of one resource into a tree in which only what varies is masked.

use serde_json::{Map, Value};

use super::text::{self, RANDOM};
use crate::manifest::{FieldPath, Lenient};

/// The merged tree, and the paths that vary.
pub fn merge(variants: &[Value]) -> (Value, Vec<FieldPath>) {
    let mut varying = Vec::new();
    let merged = values(&variants.iter().collect::<Vec<_>>(), &FieldPath::default(), &mut varying);
    (merged, varying)
}

fn values(all: &[&Value], path: &FieldPath, varying: &mut Vec<FieldPath>) -> Value {
    if all.iter().all(|value| *value == all[0]) {
        return all[0].clone();
    }
    if all.iter().all(|value| value.is_object()) {
        return maps(all, path, varying);
    }
    if all.iter().all(|value| value.is_array() && value.items().len() == all[0].items().len()) {
        return lists(all, path, varying);
    }
    varying.push(path.clone());
    match all.iter().map(|value| value.as_str()).collect::<Option<Vec<_>>>() {
        Some(texts) => text::mask(&texts).into(),
        None => RANDOM.into(),
    }
}

fn maps(all: &[&Value], path: &FieldPath, varying: &mut Vec<FieldPath>) -> Value {
    let is_common = |key: &str| all.iter().all(|map| map.get(key).is_some());
    let mut merged = Map::new();
    for (key, _) in all[0].entries().filter(|(key, _)| is_common(key)) {
        let children: Vec<_> = all.iter().map(|map| &map[key]).collect();
        merged.insert(key.clone(), values(&children, &path.join(key.as_str()), varying));
    }

    let others: Vec<Vec<_>> =
        all.iter().map(|map| map.entries().filter(|(key, _)| !is_common(key)).collect()).collect();
    let comes_and_goes = others.iter().any(|entries| entries.len() != others[0].len());
    if comes_and_goes {
        for (key, _) in others.iter().flatten() {
            if merged.insert((*key).clone(), RANDOM.into()).is_none() {
                varying.push(path.join(key.as_str()));
            }
        }
        return merged.into();
    }
    // The keys themselves are random.
    for position in 0..others[0].len() {
        let (keys, children): (Vec<&str>, Vec<&Value>) =
            others.iter().map(|entries| (entries[position].0.as_str(), entries[position].1)).unzip();
        let mut key = text::mask(&keys);
        while merged.contains_key(&key) {
            key.push('_');
        }
        let path = path.join(key.as_str());
        varying.push(path.clone());
        merged.insert(key, values(&children, &path, &mut Vec::new()));
    }
    merged.into()
}

fn lists(all: &[&Value], path: &FieldPath, varying: &mut Vec<FieldPath>) -> Value {
    let order_key = |item: &&Value| item.get("name").unwrap_or(item).to_string();
    let in_same_order = |lists: &[Vec<&Value>]| {
        let keys = |list: &Vec<&Value>| list.iter().map(order_key).collect::<Vec<_>>();
        lists.iter().all(|list| keys(list) == keys(&lists[0]))
    };
    let mut lists: Vec<Vec<&Value>> = all.iter().map(|list| list.items().iter().collect()).collect();
    let mut sorted = lists.clone();
    sorted.iter_mut().for_each(|list| list.sort_by_cached_key(order_key));
    // Ranging over a map's unsorted keys gives the same items in another order.
    if !in_same_order(&lists) && in_same_order(&sorted) {
        varying.push(path.clone());
        lists = sorted;
    }
    let item = |index: usize| {
        values(&lists.iter().map(|list| list[index]).collect::<Vec<_>>(), &path.join(index), varying)
    };
    (0..lists[0].len()).map(item).collect()
}

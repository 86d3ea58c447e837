//! The order of tolerations, where it counts: of those that match a `NoExecute` taint, the first
//! gives the eviction delay.

use serde_json::{Value, json};

use super::walk::Edit;
use crate::manifest::Lenient;
use crate::noise::MaskedResource;

pub fn reordered(base: &MaskedResource, head: &MaskedResource) -> Vec<Edit> {
    let before = base.source.scheduling_fields();
    let mut edits = Vec::new();
    for (path, new) in head.source.scheduling_fields() {
        // The key may have a prefix, as in `podTolerations`.
        if !path.last_key().ends_with("olerations") {
            continue;
        }
        let is_hidden =
            head.hidden.iter().any(|hidden| hidden.starts_with(&path) || path.starts_with(hidden));
        let Some((_, old)) = before.iter().find(|(other, _)| *other == path && !is_hidden) else { continue };
        // What was added or removed is a change of its own.
        let [mut kept, mut moved] =
            [*old, new].map(|list| Vec::from_iter(list.items().iter().filter_map(Toleration::read)));
        kept.retain(|one| moved.contains(one));
        moved.retain(|one| kept.contains(one));
        let mut taints = kept.iter().flat_map(|one| [(one.key, one.value), (one.key, None)]);
        if taints.any(|taint| delay(&kept, taint) != delay(&moved, taint)) {
            let [before, after] =
                [&kept, &moved].map(|list| Value::from_iter(list.iter().map(Toleration::shown)));
            edits.push(Edit { reordered: true, ..Edit::new(path, Some(&before), Some(&after)) });
        }
    }
    edits
}

#[derive(PartialEq)]
struct Toleration<'a> {
    /// Empty for any.
    key: &'a str,
    /// `None` for any.
    value: Option<&'a str>,
    seconds: &'a Value,
}

impl<'a> Toleration<'a> {
    /// `None` for one of another effect.
    fn read(entry: &'a Value) -> Option<Self> {
        let value = (entry["operator"] != "Exists").then(|| entry["value"].text());
        let (key, seconds) = (entry["key"].text(), &entry["tolerationSeconds"]);
        matches!(entry["effect"].text(), "" | "NoExecute").then_some(Self { key, value, seconds })
    }

    fn shown(&self) -> Value {
        let delay =
            if self.seconds.is_null() { "for ever".to_owned() } else { format!("{} s", self.seconds) };
        json!(format!("{} {delay}", if self.key.is_empty() { "any taint" } else { self.key }))
    }
}

fn delay<'a>(list: &[Toleration<'a>], (key, value): (&str, Option<&str>)) -> Option<&'a Value> {
    let matches = |one: &&Toleration| {
        (one.key.is_empty() || one.key == key) && (one.value.is_none() || one.value == value)
    };
    list.iter().find(matches).map(|one| one.seconds)
}

//! Finds the keys of a Secret that lasted across upgrades, and no longer will.

use std::collections::BTreeMap;
use std::sync::Arc;

use crate::manifest::{FieldPath, Lenient, Resource};
use crate::model::{Finding, Rule};
use crate::noise::{MaskedResource, RANDOM, decoded};
use crate::render::Traced;
use crate::support::{Pair, some_of};

/// What each side's upgrade applies, for one seed of the random functions.
type Applied = Pair<Option<Arc<Resource>>>;

pub fn rotated(
    secrets: Pair<&MaskedResource>,
    outcomes: [Applied; 2],
    traced: Pair<&Traced>,
    namespace: &str,
) -> Option<Finding> {
    let live = contents(&secrets.base.source);
    // What an upgrade does not apply stays as it is.
    let [first, second] =
        outcomes.map(|applied| applied.map(|secret| secret.as_deref().map_or(live.clone(), contents)));
    let varies = |key: &String| first.head.get(key) != second.head.get(key);
    let is_rotated = |key: &&String| {
        let is_generated = ["data", "stringData"].iter().any(|field| secrets.base.body[field][key] == RANDOM);
        let is_lost = is_generated
            && first.base.get(*key) == live.get(*key)
            && !first.head.values().any(|text| text.contains(&live[*key]));
        let is_replaced =
            first.head.contains_key(*key) || first.head.keys().any(|other| !live.contains_key(other));
        first.base.get(*key) == second.base.get(*key) && (varies(key) || (is_lost && is_replaced))
    };
    let keys = Vec::from_iter(live.keys().filter(is_rotated));
    let field =
        if secrets.head.body["stringData"].get(keys.first()?).is_some() { "stringData" } else { "data" };
    let message = format!(
        "{}, so the upgrade replaces {} and whatever holds the old one is locked out; \
         take it from the live Secret with `lookup`",
        cause(traced, secrets, namespace),
        some_of(&keys, 3)
    );
    let path = FieldPath::of([field, keys[0]]);
    Some(Finding::new(Rule::RotatedSecret, message).about(secrets.head).at(path))
}

fn contents(secret: &Resource) -> BTreeMap<String, String> {
    let encoded = secret.body["data"]
        .entries()
        .map(|(key, text)| (key.clone(), decoded(text.text()).unwrap_or(text.printed())));
    encoded
        .chain(secret.body["stringData"].entries().map(|(key, text)| (key.clone(), text.printed())))
        .collect()
}

fn cause(traced: Pair<&Traced>, secrets: Pair<&MaskedResource>, namespace: &str) -> String {
    let lookups = |traced: &Traced, secret: &MaskedResource| {
        let all = traced.template(&secret.template).into_iter().flat_map(|one| &one.log.lookups);
        Vec::from_iter(all.map(|(_, asked)| asked.clone()))
    };
    let (before, after) = (lookups(traced.base, secrets.base), lookups(traced.head, secrets.head));
    let live = ["v1", "Secret", secrets.base.namespace(namespace), secrets.base.name()];
    match after.last() {
        Some(_) if after.iter().any(|asked| *asked == live) => {
            "what its `lookup` finds is not kept as it is".into()
        }
        Some([version, kind, place, name]) => {
            format!("its `lookup` asks for {version} {kind} {place}/{name}, which is not the live one")
        }
        None if !before.is_empty() => "the `lookup` that kept it is gone".into(),
        None if secrets.base.varying.is_empty() => "a fixed value became random".into(),
        None => "upgrades used to leave it alone".into(),
    }
}

//! Finds generated secrets that lasted across upgrades, and no longer will.
//!
//! `helm template` has no cluster to look in. So the tracer runs each side's upgrade twice, under other
//! outcomes of chance, with a `lookup` that finds what helm rendered for the baseline.

use std::collections::BTreeSet;

use serde_json::Value;

use crate::checks::hazards::runs_in;
use crate::checks::results::Results;
use crate::diff::pair::pair;
use crate::manifest::{FieldPath, Lenient, Reader, Resource};
use crate::model::{Finding, Rule};
use crate::noise::{MaskedResource, in_base64};
use crate::render::{RenderedGroup, Traced, traced_manifests};
use crate::support::{Pair, Phase, some_of};
use crate::template::{Depends, Inputs};

pub fn check(groups: &[RenderedGroup], namespace: &str) -> Results {
    let mut results = Results::default();
    for group in groups {
        results.add(in_group(group, namespace).unwrap_or_default(), &group.cells.ids());
    }
    results
}

fn in_group(group: &RenderedGroup, namespace: &str) -> Option<Vec<Finding>> {
    let (compared, requests) = (group.compared()?.install, group.cells.first().pair.as_ref()?);
    let is_generated =
        |one: &MaskedResource| one.is("Secret") && !one.varying.is_empty() && one.name() == one.source.name();
    if requests.base.input.digest == requests.head.input.digest
        || !compared.head.resources.iter().any(|one| is_generated(one))
    {
        return None;
    }
    let traced = Pair { base: group.traced(&requests.base)?, head: group.traced(&requests.head)? };
    let cluster = Vec::from_iter(compared.base.all().map(|one| as_stored(&one.source, namespace)));
    let finding = |(old, new): (&MaskedResource, &MaskedResource)| {
        let (before, after) =
            (rotating_keys(&traced.base, old, &cluster)?, rotating_keys(&traced.head, new, &cluster)?);
        let keys =
            Vec::from_iter(after.difference(&before).filter(|key| entries(old).any(|(own, _)| own == *key)));
        let field = if new.body["data"].get(keys.first()?).is_some() { "data" } else { "stringData" };
        let cause = cause(traced.map(AsRef::as_ref), Pair { base: old, head: new }, namespace);
        let message = format!(
            "{cause}, so the upgrade generates {} anew and whatever holds the old one is locked out; take it from the live Secret with `lookup`",
            some_of(&keys, 3)
        );
        Some(Finding::warning(Rule::RotatedSecret, message).about(new).at(FieldPath::of([field, keys[0]])))
    };
    let pairs = pair(&compared.base.resources, &compared.head.resources, namespace);
    let pairs = pairs.into_iter().filter_map(|(old, new)| Some((&**old?, &**new?)));
    Some(pairs.filter(|(_, new)| is_generated(new)).filter_map(finding).collect())
}

fn entries(secret: &Resource) -> impl Iterator<Item = (&String, &Value)> {
    secret.body["data"].entries().chain(secret.body["stringData"].entries())
}

/// The object as the server gives it back.
fn as_stored(resource: &Resource, namespace: &str) -> Value {
    let mut body = resource.body.clone();
    FieldPath::of(["metadata", "namespace"]).insert(&mut body, resource.namespace(namespace).into());
    if resource.is("Secret") {
        let written = resource.body["stringData"]
            .entries()
            .map(|(key, text)| (key.clone(), in_base64(&text.printed()).into()));
        body["data"] = resource.body["data"]
            .entries()
            .map(|(key, text)| (key.clone(), text.clone()))
            .chain(written)
            .collect();
        body["stringData"].take();
    }
    body
}

/// The keys that an upgrade gives a new value each time. `None` if it does not render.
fn rotating_keys(traced: &Traced, secret: &MaskedResource, cluster: &[Value]) -> Option<BTreeSet<String>> {
    let own = traced.template(&secret.template)?.file;
    let is_needed = |file| {
        file == own || traced.trace.template(file).is_some_and(|one| one.depends.contains(Depends::SHARES))
    };
    let upgraded = |seed| {
        let trace = traced.with_inputs(|inputs| {
            traced.program.trace_only(&Inputs { phase: Phase::Upgrade, cluster, seed, ..*inputs }, is_needed)
        });
        let render = traced_manifests(traced, &trace, &Reader::default());
        let is_applied = |one: &Resource| !one.is_hook() || runs_in(one, Phase::Upgrade);
        let found = render.resources().find(|one| one.label() == secret.label() && is_applied(one));
        trace.stop.is_none().then(|| {
            found
                .into_iter()
                .flat_map(|one| entries(one))
                .map(|(key, value)| (key.clone(), value.clone()))
                .collect::<Vec<_>>()
        })
    };
    let (first, second) = (upgraded(1)?, upgraded(2)?);
    Some(first.into_iter().filter(|entry| !second.contains(entry)).map(|(key, _)| key).collect())
}

fn cause(traced: Pair<&Traced>, secrets: Pair<&MaskedResource>, namespace: &str) -> String {
    let lookups = |traced: &'_ Traced, secret: &MaskedResource| {
        Vec::from_iter(
            traced
                .template(&secret.template)
                .into_iter()
                .flat_map(|one| &one.log.lookups)
                .map(|(_, asked)| asked.clone()),
        )
    };
    let (before, after) = (lookups(traced.base, secrets.base), lookups(traced.head, secrets.head));
    let live = ["v1", "Secret", secrets.base.namespace(namespace), secrets.base.name()];
    match after.last() {
        Some(_) if after.iter().any(|asked| *asked == live) => "what its `lookup` finds is not used".into(),
        Some([version, kind, place, name]) => {
            format!("its `lookup` asks for {version} {kind} {place}/{name}, which is not the live one")
        }
        None if !before.is_empty() => "the `lookup` that kept it is gone".into(),
        None if secrets.base.varying.is_empty() => "a fixed value became random".into(),
        None => "upgrades used to leave it alone".into(),
    }
}

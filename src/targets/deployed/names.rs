//! Gives each release a name that no other of its source has.

use std::collections::BTreeMap;

use crate::gitops::{Deployment, Id};
use crate::support::Pattern;

/// A name says the cluster or the environment where there may be several, and what else tells namesakes apart.
/// Each release comes with the first of its cells.
pub fn names(all: &[(&Deployment, &str)]) -> Vec<String> {
    let mut namesakes: BTreeMap<&Id, Vec<(&Deployment, &str)>> = BTreeMap::new();
    for &(one, cell) in all {
        namesakes.entry(&one.id).or_default().push((one, cell));
    }
    let name = |&(own, cell): &(&Deployment, &str)| {
        let cluster = &own.origin.cluster;
        let mut others = namesakes[&own.id].clone();
        let top = own.origin.above.first().unwrap_or(&own.id);
        let is_shared = top.kind == "Kustomization"
            || top.kind == "helmfile" && cluster != "default"
            || others.iter().any(|(other, _)| other.origin.cluster != *cluster);
        let mut parts = Vec::from_iter((is_shared && !own.id.kind.is_empty()).then(|| cluster.clone()));
        others.retain(|(other, _)| other.origin.cluster == *cluster);
        let marks: [fn(&Deployment, &str) -> String; 3] = [
            |one, _| one.destination.clone(),
            |one, _| {
                one.origin.above.last().map(|parent| format!("under {}", parent.name)).unwrap_or_default()
            },
            |_, cell| cell.to_owned(),
        ];
        for mark in marks {
            let count = others.len();
            let text = mark(own, cell);
            others.retain(|(other, cell)| mark(other, cell) == text);
            parts.extend((others.len() < count).then_some(text));
        }
        parts.retain(|part| !part.is_empty());
        if parts.is_empty() { own.id.to_string() } else { format!("{} ({})", own.id, parts.join(", ")) }
    };
    all.iter().map(name).collect()
}

/// Whether the pattern is for the release that the report calls `name`.
pub fn is_named(pattern: &Pattern, name: &str, release: &Deployment) -> bool {
    pattern.text() == name
        || [name, &release.id.to_string(), &release.id.name].iter().any(|name| pattern.matches(name))
}

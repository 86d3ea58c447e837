//! Finds upgrades that the API server will refuse, because they change what cannot change.
//!
//! Each fixed field has a refused and an accepted upgrade in `tests/data/immutable-rules.yaml`,
//! which `make oracle` has helm carry out on a real server.

use std::sync::Arc;

use serde_json::json;

use super::defaults::without_defaults;
use super::fields::{FIXED, Fate, Fixed, Update};
use crate::diff::{Difference, Edit, edits};
use crate::manifest::FieldPath;
use crate::model::{Circumstance, Class, Finding, Rule};
use crate::noise::{MaskedResource, Secrets, digested};

/// The findings for one resource that both releases have under one name.
pub fn check(
    base: &Arc<MaskedResource>,
    head: &Arc<MaskedResource>,
    minor: u64,
    secrets: &Secrets,
) -> Vec<Finding> {
    if is_never_updated(base, head) {
        return Vec::new();
    }
    let finding = |(fixed, path, mut refused): Refusals| {
        refused.sort_by_key(|(fate, _)| *fate);
        let (circumstance, condition) = match refused[0].0 {
            Fate::Unless(condition) => (Some(Circumstance::Uncertain), format!(" unless {condition}")),
            _ => (None, String::new()),
        };
        let (limit, kind) = (&fixed.limit, head.kind());
        let message =
            format!("{path} {limit} once the {kind} exists, so the upgrade will be refused{condition}");
        let change = |(_, edit)| {
            let difference = Difference::new(Some(base), Some(head), edit, Class::Other);
            difference.change_with("", Some(secrets), &digested)
        };
        Finding {
            changes: refused.into_iter().map(change).collect(),
            ..Finding::new(Rule::Immutable, message).given(circumstance).about(head).at(path)
        }
    };
    refusals(base, head, minor).into_iter().map(finding).collect()
}

/// Helm and Argo CD delete and recreate hooks, and helm never upgrades what is in `crds/`.
fn is_never_updated(base: &MaskedResource, head: &MaskedResource) -> bool {
    base.is_hook()
        || head.is_hook()
        || head.has_generated_name()
        || head.name() != head.source.name()
        || head.is_from_crds_folder()
}

/// A fixed field, with the edits to it that the server may refuse.
type Refusals = (&'static Fixed, &'static FieldPath, Vec<(Fate, Edit)>);

fn refusals(base: &MaskedResource, head: &MaskedResource, minor: u64) -> Vec<Refusals> {
    let mut rows = FIXED.iter().filter(|fixed| fixed.applies_to(head, minor)).peekable();
    if rows.peek().is_none() {
        return Vec::new();
    }
    let (old, new) = (without_defaults(base), without_defaults(head));
    let mut found = Vec::new();
    for (fixed, path) in rows.flat_map(|fixed| fixed.paths.iter().map(move |path| (fixed, path))) {
        // Under its own keys, a value compares as it does in a diff.
        let [before, after] = [&old, &new].map(|body| {
            let mut wrapped = json!({});
            if let Some(value) = path.get(body) {
                FieldPath::of(path.keys()).insert(&mut wrapped, value.clone());
            }
            wrapped
        });
        let judge = |edit: Edit| {
            let fate = (fixed.fate)(&Update { old: &base.body, new: &head.body, edit: &edit, minor });
            (fate != Fate::Allowed).then_some((fate, edit))
        };
        let all = edits(&before, &after, &|outer, _| outer.keys().len() < path.keys().len());
        let refused: Vec<_> = all.into_iter().filter_map(judge).collect();
        if !refused.is_empty() {
            found.push((fixed, path, refused));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::manifest::reader::Reader;
    use crate::manifest::{Lenient, yaml};
    use crate::noise::Masker;

    #[test]
    fn every_fixed_field_has_an_example_that_changes_it() {
        let groups = yaml::parse_one(include_str!(concat!(
            env!("CARGO_MANIFEST_DIR"),
            "/tests/data/immutable-rules.yaml"
        )))
        .unwrap();
        let mut untried: Vec<&FieldPath> = FIXED.iter().flat_map(|fixed| &fixed.paths).collect();
        for (group, example) in groups
            .items()
            .iter()
            .flat_map(|group| group["examples"].items().iter().map(move |one| (group, one)))
        {
            let [base, head] = [0, 1].map(|side| {
                let text = group["manifest"].text().replace("HOLE", example[side].text());
                let render = Reader::default().rendered(&text, "t");
                Masker::default().mask(vec![Arc::new(render)]).resources.remove(0)
            });
            for (_, changed, _) in [25, 34].into_iter().flat_map(|minor| refusals(&base, &head, minor)) {
                untried.retain(|path| !std::ptr::eq(*path, changed));
            }
        }
        assert_eq!(untried.iter().map(ToString::to_string).collect::<Vec<_>>(), [""; 0]);
    }
}

//! How a chart's default values differ from the baseline's.

use serde_json::{Value, json};

use crate::diff::{Edit, edits};
use crate::manifest::{FieldPath, Lenient, Step, is_set, values, walk_mut};
use crate::model::{DefaultChange, Op};
use crate::noise::{REDACTED, Secrets, is_secret_name, redacted};
use crate::targets::{Releases, Target};

/// Those of the chart's own `values.yaml`. A list is one value.
pub fn changes(target: &Target, releases: &Releases, to_hide: Option<&Secrets>) -> Vec<DefaultChange> {
    let Some(charts) = releases.both_charts().filter(|_| target.part_of.is_none()) else { return Vec::new() };
    let sides = charts.map(|chart| &target.versioned_part(chart).values);
    let shown = |side: &Value, path: &FieldPath| {
        let mut value =
            values::lookup(side, &Vec::from_iter(path.keys().into_iter().map(str::to_owned))).clone();
        let Some(secrets) = to_hide else { return value };
        walk_mut(&mut value, &mut path.clone(), &mut |path, inner| {
            let is_word_or_number = inner.is_number() || !inner.text().is_empty();
            if is_secret_name(path.last_key()) && is_set(inner) && is_word_or_number {
                *inner = REDACTED.into();
            }
            true
        });
        secrets.hide_throughout(&value, &redacted)
    };
    let of_edit = |edit: Edit| {
        let path =
            FieldPath(edit.path.0.iter().take_while(|step| matches!(step, Step::Key(_))).cloned().collect());
        // A map that is empty by default has no keys of the chart's own.
        let is_open = [sides.base, sides.head].iter().any(|side| path.parent().get(side) == Some(&json!({})));
        let path = if is_open && path.0.len() > 1 { path.parent() } else { path };
        let op = if path == edit.path { edit.op } else { Op::Modified };
        DefaultChange {
            value: path.to_string(),
            op,
            before: shown(sides.base, &path),
            after: shown(sides.head, &path),
        }
    };
    let mut all = Vec::from_iter(edits(sides.base, sides.head, &|_, _| false).into_iter().map(of_edit));
    all.dedup();
    all
}

//! Takes out of a helmfile what could start a program, so that one release which has it does not hide the others.
//! A label stands in for each such thing, since helmfile carries labels through its templates and prints them.

use std::path::Path;

use serde_json::Value;

use crate::gitops::mentioned;
use crate::gitops::side::Side;
use crate::manifest::{FieldPath, Lenient};
use crate::sources::FileSet;

/// Each is followed by a number, and holds the path of an encrypted values file.
pub const SECRETS: &str = "chartproof-secrets-";
/// Each holds a digest of some hooks, and of the files that they name.
pub const HOOKS: &str = "chartproof-hooks-";
/// Each is followed by a key that only helmfile itself can apply, and holds a digest too.
pub const NEEDS: &str = "chartproof-needs-";

/// The keys with which helmfile alters a release's chart or its manifests.
#[rustfmt::skip]
pub const PATCHING_KEYS: [&str; 8] = [
    "jsonPatches", "strategicMergePatches", "transformers", "dependencies", "forceNamespace", "postRenderer",
    "forceGoGetter", "directory",
];

/// `folder` is the one that has the file.
pub fn in_document(side: &Side, folder: &Path, document: &mut Value) {
    for (label, text) in take_hooks(side, folder, document, "all") {
        FieldPath::of(["commonLabels", &label]).insert(document, text.into());
    }
    let Some(document) = document.as_object_mut() else { return };
    for (key, value) in document {
        match (key.as_str(), value) {
            ("releases", Value::Array(all)) => all.iter_mut().for_each(|one| in_release(side, folder, one)),
            ("templates", Value::Object(all)) => {
                all.values_mut().for_each(|one| in_release(side, folder, one))
            }
            _ => {}
        }
    }
}

fn in_release(side: &Side, folder: &Path, release: &mut Value) {
    let mut labels = take_hooks(side, folder, release, "own");
    let secrets = take(release, "secrets").unwrap_or_default();
    let path = |entry: &Value| entry.as_str().map_or_else(|| digest(side, folder, entry), str::to_owned);
    labels
        .extend(secrets.items().iter().enumerate().map(|(at, one)| (format!("{SECRETS}{at:03}"), path(one))));
    for key in PATCHING_KEYS {
        labels
            .extend(take(release, key).map(|value| (format!("{NEEDS}{key}"), digest(side, folder, &value))));
    }
    if is_made_by_helmfile(side, folder, release["chart"].text()) {
        let chart = std::mem::replace(&mut release["chart"], "set/aside".into());
        labels.push((format!("{NEEDS}chart"), digest(side, folder, &chart)));
    }
    for (label, text) in labels {
        FieldPath::of(["labels", &label]).insert(release, text.into());
    }
}

fn take_hooks(side: &Side, folder: &Path, holder: &mut Value, whose: &str) -> Vec<(String, String)> {
    let Some(hooks) = take(holder, "hooks") else { return Vec::new() };
    // Such a hook runs before the chart is rendered, and may make it.
    let prepares = hooks.items().iter().any(|hook| hook["events"].items().contains(&"prepare".into()));
    let label = if prepares { format!("{NEEDS}hooks") } else { format!("{HOOKS}{whose}") };
    vec![(label, digest(side, folder, &hooks))]
}

/// Whether helmfile would download it, or make a chart of a folder of manifests.
fn is_made_by_helmfile(side: &Side, folder: &Path, chart: &str) -> bool {
    let place = side.path(folder, chart).ok().filter(|_| !chart.starts_with('/'));
    let is_local = chart.starts_with(['.', '/']) || side.has(folder, chart);
    !chart.is_empty()
        && (is_local || chart.contains("{{") || chart.contains("::"))
        && !place.is_some_and(|place| side.tree.has(&place.join("Chart.yaml")))
}

fn take(holder: &mut Value, key: &str) -> Option<Value> {
    holder.as_object_mut()?.remove(key)
}

/// Of the value, and of the files that it names.
pub fn digest(side: &Side, folder: &Path, value: &Value) -> String {
    let text = value.to_string();
    let mut files = FileSet::from([("".into(), text.as_bytes().into())]);
    files.extend(mentioned::reach(side, &[folder], &text));
    mentioned::digest(files)
}

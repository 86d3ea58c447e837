//! Puts edits and whole resources in their change classes.

use std::borrow::Cow;
use std::collections::BTreeSet;

use serde_json::Value;

use super::walk::Edit;
use crate::manifest::{
    Bearing, FieldPath, Layout, Lenient, POD_FIELDS, REQUIRED, Resource, is_string_map, walk,
};
use crate::model::Class;

/// The version and appVersion strings that moved, of a chart and its subcharts: old, then new.
#[derive(Clone, Debug, Default)]
pub struct Versions(pub Vec<(String, String)>);

impl Versions {
    /// Whether the two texts differ only by these versions, as `app-1.2.0` and `app-1.3.0` may.
    fn explain(&self, before: &str, after: &str) -> bool {
        // Labels cannot hold `+`, so charts write it as `_`.
        let (mut before, mut after) = (before.replace('+', "_"), after.replace('+', "_"));
        for (old, new) in &self.0 {
            let [old, new] = [old, new].map(|version| version.trim_start_matches('v').replace('+', "_"));
            let moved = (replace_version(&before, &old, "\0"), replace_version(&after, &new, "\0"));
            if moved.0 != before && moved.1 != after {
                (before, after) = moved;
            }
        }
        before.contains('\0') && before.replace("v\0", "\0") == after.replace("v\0", "\0")
    }
}

/// Replaces a version where it is not part of a longer number or word.
pub fn replace_version(text: &str, version: &str, with: &str) -> String {
    let (mut out, mut done) = (String::new(), 0);
    for (at, _) in text.match_indices(version).filter(|_| !version.is_empty()) {
        let (left, right) = (&text[..at], &text[at + version.len()..]);
        let glued = |c: char| c.is_alphanumeric() || c == '.';
        if !left.strip_suffix('v').unwrap_or(left).ends_with(glued) && !right.starts_with(glued) {
            out += &text[done..at];
            out += with;
            done = at + version.len();
        }
    }
    out + &text[done..]
}

pub fn of_edit(layout: &Layout, edit: &Edit, versions: &Versions) -> Class {
    if edit.reordered {
        return of_place(layout, &edit.path, &Value::Null);
    }
    let class = edit.values().flat_map(|value| classes(layout, &edit.path, value)).min().unwrap_or_default();
    let sides = edit.before.as_ref().zip(edit.after.as_ref());
    let is_version = class == Class::Other
        && edit.path.is_label_or_annotation()
        && sides.is_some_and(|(old, new)| versions.explain(&old.printed(), &new.printed()));
    if is_version { Class::Version } else { class }
}

pub fn holds_mixed_classes(layout: &Layout, path: &FieldPath, value: &Value) -> bool {
    // Labels go one by one, since a selector may depend on just one of them.
    let holds_labels =
        path.last_key() == "labels" || path.last_key() == "metadata" && value["labels"].is_object();
    holds_labels && layout.scheduling_field(path).is_none() || classes(layout, path, value).len() > 1
}

/// The classes of all the leaves of a value.
fn classes(layout: &Layout, path: &FieldPath, value: &Value) -> BTreeSet<Class> {
    let mut classes = BTreeSet::new();
    walk(value, &mut path.clone(), &mut |path, value| {
        let class = of_place(layout, path, value);
        let is_leaf = value.items().is_empty() && value.entries().next().is_none();
        let settled = is_leaf || class != Class::Other || path.last_key() == "openAPIV3Schema";
        if settled {
            classes.insert(class);
        }
        !settled
    });
    classes
}

fn of_place(layout: &Layout, path: &FieldPath, value: &Value) -> Class {
    let keys = path.keys();
    let kind = if layout.built_in { layout.kind.as_str() } else { "" };
    match layout.bearing(path) {
        Some(Bearing::Placement) => return Class::Scheduling,
        Some(Bearing::Capacity) => return Class::Capacity,
        None => {}
    }
    // A JSON patch names its field inside a string.
    if keys.last() == Some(&"patchesJson6902")
        && POD_FIELDS.iter().any(|field| value.text().contains(&format!("/{field}")))
    {
        return Class::Scheduling;
    }
    if keys.iter().any(|key| is_string_map(key) || *key == "openAPIV3Schema") {
        return Class::Other;
    }
    let is_storage = kind == "PersistentVolumeClaim"
        || keys.iter().any(|key| key.starts_with("volumeClaimTemplate") || *key == "storage");
    let is_pod_field =
        |at: usize| matches!(keys[at], "overhead" | "evictionResponders") && layout.is_pod_spec(&keys[..at]);
    let is_capacity = match keys[..] {
        _ if (0..keys.len()).any(is_pod_field) => true,
        [.., "replicas" | "minReplicas" | "maxReplicas" | "minReplicaCount" | "maxReplicaCount"] => {
            keys[0] == "spec"
        }
        [.., "hostPort" | "hostNetwork"] => true,
        _ => !is_storage && keys.windows(2).any(|pair| matches!(pair, ["resources", "requests" | "limits"])),
    };
    if is_capacity { Class::Capacity } else { Class::Other }
}

/// The class of adding or removing the whole resource.
pub fn of_resource(resource: &Resource) -> Class {
    if resource.is_workload() {
        return Class::Workload;
    }
    // Every StorageClass has a mode, so that alone does not make a new one move pods.
    let mut body = Cow::Borrowed(&resource.body);
    if resource.is("StorageClass") {
        FieldPath::of(["volumeBindingMode"]).remove(body.to_mut());
    }
    classes(&resource.layout(), &FieldPath::default(), &body).into_iter().min().unwrap_or_default()
}

/// A workload's affinities and spread constraints that can keep a pod from running.
pub fn required_rules(resource: &Resource) -> Vec<(FieldPath, &Value)> {
    let mut rules = Vec::new();
    for pod in resource.pod_templates() {
        if pod.spec["affinity"].entries().any(|(_, affinity)| !affinity[REQUIRED].is_null()) {
            rules.push((pod.path.join("affinity"), &pod.spec["affinity"]));
        }
        let spread = &pod.spec["topologySpreadConstraints"];
        if spread.items().iter().any(|constraint| constraint["whenUnsatisfiable"] != "ScheduleAnyway") {
            rules.push((pod.path.join("topologySpreadConstraints"), spread));
        }
    }
    rules
}

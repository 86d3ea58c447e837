//! Says which fields of a resource bear on scheduling, from where its pod specs are.

use serde_json::Value;

use super::Lenient;
use super::path::{FieldPath, walk};
use super::pods::Pod;
use super::resource::{Resource, is_string_map};
use super::scheduling::{self, Bearing, POD_FIELDS};

impl Resource {
    pub fn layout(&self) -> Layout {
        Layout::of([self])
    }

    /// Every scheduling field that is set, with its value.
    pub fn scheduling_fields(&self) -> Vec<(FieldPath, &Value)> {
        let layout = self.layout();
        let mut fields = Vec::new();
        if !self.is_built_in() || self.is_workload() {
            walk(&self.body, &mut FieldPath::default(), &mut |path, value| {
                let found = layout.scheduling_field(path).is_some();
                if found {
                    fields.push((path.clone(), value));
                }
                !found
            });
        }
        fields
    }
}

/// Where the pod specs of a resource are, on either side of a comparison.
#[derive(Default)]
pub struct Layout {
    pub built_in: bool,
    pub kind: String,
    group: String,
    is_for_yunikorn: bool,
    pod_keys: Vec<Vec<String>>,
}

impl Layout {
    /// The last resource gives the kind.
    pub fn of<'a>(resources: impl IntoIterator<Item = &'a Resource>) -> Self {
        let mut layout = Self { built_in: true, ..Self::default() };
        for resource in resources {
            layout.built_in &= resource.is_built_in();
            layout.kind = resource.kind().to_owned();
            let keys = |pod: Pod| pod.path.keys().into_iter().map(str::to_owned).collect();
            let pods = resource.pod_specs();
            layout.group = resource.group().to_owned();
            layout.is_for_yunikorn |= pods.iter().any(|pod| {
                // Its admission controller may be what names it as the scheduler.
                let labels = &pod.metadata["labels"];
                pod.spec["schedulerName"] == "yunikorn"
                    || labels["queue"].text().starts_with("root.")
                    || labels["applicationId"].is_string()
            });
            layout.pod_keys.extend(pods.into_iter().map(keys));
        }
        layout
    }

    /// For any resource of a kind. A custom one is taken to have its pod where most have.
    pub fn of_kind(api_version: &str, kind: &str) -> Self {
        let resource = Resource::new(serde_json::json!({"apiVersion": api_version, "kind": kind}), "");
        let mut layout = Self { is_for_yunikorn: true, ..resource.layout() };
        if !layout.built_in {
            layout.pod_keys.push(["spec", "template", "spec"].map(String::from).into());
        }
        layout
    }

    /// The keys below a path that lead to a field which places pods, as far as the table spells them out.
    pub fn keys_below(&self, keys: &[&str]) -> Vec<&str> {
        let mut below: Vec<&str> = scheduling::parts_below(&self.group, &self.kind, keys);
        for pod in self
            .pod_keys
            .iter()
            .filter(|pod| self.built_in && pod.iter().zip(keys).all(|(own, key)| own == key))
        {
            below.extend(pod.get(keys.len()).map(String::as_str));
            below.extend(POD_FIELDS.into_iter().filter(|_| pod.len() == keys.len()));
        }
        below
    }

    /// Whether any field of such a resource can place pods.
    pub fn can_place(&self) -> bool {
        self.metadata_counts() || !self.keys_below(&[]).is_empty()
    }

    fn metadata_counts(&self) -> bool {
        !self.built_in
            || !self.pod_keys.is_empty()
            || matches!(&*self.kind, "Namespace" | "PersistentVolume" | "PersistentVolumeClaim")
    }

    pub fn has_pod(&self) -> bool {
        !self.pod_keys.is_empty()
    }

    pub fn is_pod_spec(&self, keys: &[&str]) -> bool {
        self.pod_keys.iter().any(|pod| pod == keys)
    }

    /// Whether a field affects placement or capacity, by the table in [`scheduling`].
    pub fn bearing(&self, path: &FieldPath) -> Option<Bearing> {
        let keys = path.keys();
        if let Some(bearing) = scheduling::of_part(&self.group, &self.kind, &keys) {
            return Some(bearing);
        }
        if self.scheduling_field(path).is_some() || scheduling::is_claim_of_container(&keys) {
            return Some(Bearing::Placement);
        }
        if self.metadata_counts() && path.is_label_or_annotation() {
            return scheduling::of_metadata(&self.kind, without_anchor(keys.last()?), self.is_for_yunikorn);
        }
        None
    }

    /// The scheduling field that a path is, or lies inside.
    pub fn scheduling_field<'p>(&self, path: &'p FieldPath) -> Option<&'p str> {
        let keys = path.keys();
        for (depth, key) in keys.iter().enumerate() {
            let field = without_anchor(key);
            let in_pod = self.is_pod_spec(&keys[..depth]);
            if in_pod && POD_FIELDS.contains(&field) || !self.built_in && scheduling::is_custom_field(field) {
                return Some(field);
            }
            // In a custom resource `data` may hold a whole object, as in a rule that generates one.
            let holds_names =
                is_string_map(field) && (self.built_in || field != "data" && field != "parameters");
            if holds_names || field == "openAPIV3Schema" {
                return None;
            }
        }
        None
    }
}

/// `nodeSelector` for Kyverno's `+(nodeSelector)`.
fn without_anchor(key: &str) -> &str {
    key.strip_suffix(')').and_then(|key| key.split_once('(')).map_or(key, |(_, name)| name)
}

//! How a matrix file picks resources, and places inside them.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Deserializer};

use super::Lenient;
use super::path::{FieldPath, Step};
use super::resource::Resource;
use crate::support::{Pattern, boolean};

/// Picks resources. Every part that is given must match; all but `hook: true|false` are globs.
#[derive(Clone, Debug, Default, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields, default)]
pub struct Select {
    /// The kind, such as `Job`.
    #[schemars(with = "Option<String>")]
    pub kind: Option<Pattern>,
    /// The resource's name.
    #[schemars(with = "Option<String>")]
    pub name: Option<Pattern>,
    /// The template's path, or the end of it.
    #[schemars(with = "Option<String>")]
    pub template: Option<Pattern>,
    /// Labels of the resource or of its pods.
    #[schemars(with = "BTreeMap<String, serde_json::Value>")]
    #[serde(deserialize_with = "null_as_default")]
    pub labels: BTreeMap<String, Pattern>,
    /// `true` for any helm hook, `false` for none, or an event such as `pre-upgrade`.
    #[schemars(with = "Option<serde_json::Value>")]
    pub hook: Option<Pattern>,
}

impl Select {
    /// Whether it picks every resource, as one whose parts are all null does.
    pub fn is_empty(&self) -> bool {
        [&self.kind, &self.name, &self.template, &self.hook].iter().all(|part| part.is_none())
            && self.labels.is_empty()
    }

    pub fn matches(&self, resource: &Resource) -> bool {
        let has_label = |(key, pattern): (&String, &Pattern)| {
            let pod_metadata = resource.pod().map(|pod| pod.metadata);
            let mut places = [&resource.body["metadata"]].into_iter().chain(pod_metadata);
            places.any(|metadata| {
                metadata["labels"].get(key).is_some_and(|value| pattern.matches(&value.printed()))
            })
        };
        self.kind.as_ref().is_none_or(|kind| kind.matches(resource.kind()))
            && self.name.as_ref().is_none_or(|name| name.matches(resource.name()))
            && self.template.as_ref().is_none_or(|template| template.matches_tail(&resource.template))
            && self.labels.iter().all(has_label)
            && self.hook.as_ref().is_none_or(|hook| match boolean(hook.text()) {
                Some(is_hook) => resource.is_hook() == is_hook,
                None if hook.text() == "test-success" => resource.hooks().contains(&"test"),
                None => resource.hooks().iter().any(|event| hook.matches(event)),
            })
    }
}

pub fn null_as_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

/// Whether a user's path starts at the pod spec.
pub fn starts_at_pod(path: &FieldPath) -> bool {
    matches!(path.0.first(), Some(Step::Key(key)) if key == "pod")
}

/// A user's path from the root of a resource, once for each pod spec that `pod.` stands for.
pub fn rooted(path: &FieldPath, resource: &Resource) -> Vec<FieldPath> {
    if starts_at_pod(path) {
        resource.pod_specs().iter().map(|pod| pod.path.extended(&path.0[1..])).collect()
    } else {
        vec![path.clone()]
    }
}

/// The places in a resource that a user's path names.
pub fn places(path: &FieldPath, resource: &Resource) -> Vec<FieldPath> {
    rooted(path, resource).iter().flat_map(|path| path.find(&resource.body)).collect()
}

//! Manifests as Kubernetes reads them: the YAML reader, resource identity, and where pods are.

pub mod added_labels;
pub mod built_in;
pub mod canonical;
pub mod definitions;
mod dump;
pub mod emit;
pub mod image;
mod layout;
mod lines;
mod nesting;
mod path;
pub mod pods;
mod quantity;
pub mod reader;
pub mod references;
mod resource;
pub mod scalar;
mod scheduling;
mod select;
mod selector;
pub mod settings;
pub mod values;
mod version;
pub mod yaml;

use serde_json::Value;

pub use canonical::{canonical_field, is_as_absent, is_scheduling_default, is_unordered};
pub use layout::Layout;
pub use lines::{Documents, lines_of};
pub use nesting::Nesting;
pub use path::{FieldPath, Step, any_node, each_node, walk, walk_mut};
pub use pods::{
    PREFERRED, Pod, PodRule, REQUIRED, SETTABLE_FIELDS, containers, default_pull_policy, pod_rules,
};
pub use quantity::{is_quantity, nanos};
pub use reader::{Chunk, Reader, Render};
pub use resource::{ARGO_HOOK, CLUSTER_SCOPED, HOOKS, Identity, Resource, is_string_map};
pub use scalar::resolve;
pub use scheduling::{Bearing, POD_FIELDS, is_scheduling_word};
pub use select::{Select, null_as_default, places, rooted, starts_at_pod};
pub use selector::{LabelIndex, Labels, Requirement, Selector, labels};
pub use values::{holds, is_set, lookup};
pub use version::{BUILT_IN, KubeVersion};
pub use yaml::{each_key, parse_one};

/// Lenient access to a tree whose shape is not yet known to be valid.
pub trait Lenient {
    /// The string, or "".
    fn text(&self) -> &str;
    /// The list's items, or none.
    fn items(&self) -> &[Value];
    /// The map's entries, or none.
    fn entries(&self) -> impl Iterator<Item = (&String, &Value)>;
    /// A scalar as a template would print it.
    fn printed(&self) -> String;
}

impl Lenient for Value {
    fn text(&self) -> &str {
        self.as_str().unwrap_or_default()
    }

    fn items(&self) -> &[Value] {
        self.as_array().map_or(&[], Vec::as_slice)
    }

    fn entries(&self) -> impl Iterator<Item = (&String, &Value)> {
        self.as_object().into_iter().flatten()
    }

    fn printed(&self) -> String {
        match self {
            Value::Null => String::new(),
            Value::String(text) => text.clone(),
            other => other.to_string(),
        }
    }
}

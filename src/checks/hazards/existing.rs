//! The objects and pods that a cluster has at some point, as far as the renders tell.

use std::collections::HashMap;

use serde_json::Value;

use super::targets::{Object, Part, Target};
use crate::manifest::{LabelIndex, Labels, Lenient, Resource, Selector, containers, labels};

/// Controllers put these on their pods.
const ADDED_LABELS: [&str; 4] = [
    "statefulset.kubernetes.io/pod-name",
    "apps.kubernetes.io/pod-index",
    "pod-template-hash",
    "controller-revision-hash",
];

/// The workloads among some resources, with the labels of their pods.
pub struct Workloads<'a>(Vec<(&'a Resource, Labels)>);

impl<'a> Workloads<'a> {
    pub fn among(resources: impl Iterator<Item = &'a Resource>) -> Self {
        let labelled = |one: &'a Resource| {
            one.pod_templates().into_iter().map(move |pod| (one, labels(&pod.metadata["labels"])))
        };
        Self(resources.flat_map(labelled).collect())
    }
}

pub struct Existing<'a> {
    namespace: &'a str,
    objects: HashMap<Object<'a>, &'a Resource>,
    workloads: &'a Workloads<'a>,
    index: LabelIndex<'a>,
}

impl<'a> Existing<'a> {
    /// Of two resources with one name, the later replaces the earlier.
    pub fn new(
        resources: impl Iterator<Item = &'a Resource>,
        workloads: &'a Workloads,
        namespace: &'a str,
    ) -> Self {
        let named = |one: &'a Resource| {
            (Object { kind: one.kind(), name: one.name(), namespace: one.namespace(namespace) }, one)
        };
        let index = LabelIndex::new(workloads.0.iter().map(|(_, labels)| labels));
        Self { namespace, objects: resources.map(named).collect(), workloads, index }
    }

    pub fn get(&self, object: Object) -> Option<&'a Resource> {
        let objects: &HashMap<Object, &'a Resource> = &self.objects;
        objects.get(&object).copied()
    }

    pub fn selected(&self, selector: &Selector, namespace: &str) -> Vec<&'a Resource> {
        let all = self.index.matching(selector).map(|at| self.workloads.0[at].0);
        all.filter(|one| one.namespace(self.namespace) == namespace).collect()
    }

    /// What is missing for the target to be there, in words.
    pub fn lacks(&self, target: Target) -> Option<String> {
        match target {
            Target::Object(object @ Object { kind, name, .. }, part) => match (self.get(object), part) {
                (None, _) => Some(format!("{kind}/{name}")),
                (Some(found), Part::Key(key))
                    if ["data", "stringData", "binaryData"]
                        .iter()
                        .all(|map| found.body[map].get(key).is_none()) =>
                {
                    Some(format!("the key `{key}` of {kind}/{name}"))
                }
                (Some(found), Part::Port(port)) if !has_port(&found.body["spec"], port) => {
                    Some(format!("the port {} of {kind}/{name}", port.printed()))
                }
                _ => None,
            },
            Target::Pods { namespace, selector, port } => {
                let mut selector = Selector::from_labels(selector);
                selector.0.retain(|one| !ADDED_LABELS.contains(&&*one.key));
                let mut selected = self.selected(&selector, namespace);
                selected.retain(|one| !one.is_hook());
                let has_named = |one: &&Resource| {
                    let pods = one.pod_templates();
                    pods.iter()
                        .flat_map(|pod| containers(pod.spec))
                        .flat_map(|container| container["ports"].items())
                        .any(|own| own["name"].as_str() == port)
                };
                match port {
                    _ if selected.is_empty() => Some("a pod with the labels that it selects".into()),
                    Some(port) if !selected.iter().any(has_named) => {
                        Some(format!("a port named `{port}` in its pods"))
                    }
                    _ => None,
                }
            }
        }
    }
}

fn has_port(service: &Value, port: &Value) -> bool {
    service["type"] == "ExternalName"
        || service["ports"].items().iter().any(|own| own["name"] == *port || own["port"] == *port)
}

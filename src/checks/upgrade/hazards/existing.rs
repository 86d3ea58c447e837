//! The objects and pods that a cluster has at some point, as far as the renders tell.

use std::collections::HashMap;

use serde_json::Value;

use crate::manifest::added_labels::{is_set_at_run_time, job_labels};
use crate::manifest::references::{Object, Part, Referent};
use crate::manifest::{LabelIndex, Labels, Lenient, Resource, Selector, containers, labels};

/// The workloads among some resources, with the labels of their pods.
#[derive(Default)]
pub struct Workloads<'a>(Vec<(&'a Resource, Labels)>);

impl<'a> Workloads<'a> {
    pub fn among(resources: impl Iterator<Item = &'a Resource>) -> Self {
        let mut workloads = Vec::new();
        for resource in resources {
            for pod in resource.pod_templates() {
                let mut labels = labels(&pod.metadata["labels"]);
                labels.extend(job_labels(resource));
                workloads.push((resource, labels));
            }
        }
        Self(workloads)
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
    pub fn missing(&self, target: Referent) -> Option<String> {
        match target {
            Referent::Object(object, part) => self.missing_object(object, part),
            Referent::Pods { namespace, selector, port } => self.missing_pods(namespace, selector, port),
            Referent::Absent(sort, name) => Some(format!("{sort} `{name}`")),
        }
    }

    fn missing_object(&self, object: Object, part: Part) -> Option<String> {
        let Object { kind, name, .. } = object;
        let Some(found) = self.get(object) else { return Some(format!("{kind}/{name}")) };
        match part {
            Part::Key(key) | Part::File(key) if !has_key(found, key) => {
                Some(format!("the key `{key}` of {kind}/{name}"))
            }
            Part::Port(port) if !has_port(&found.body["spec"], port) => {
                Some(format!("the port {} of {kind}/{name}", port.printed()))
            }
            _ => None,
        }
    }

    fn missing_pods(&self, namespace: &str, selector: &Value, port: Option<&str>) -> Option<String> {
        let mut selector = Selector::from_labels(selector);
        selector.0.retain(|one| !is_set_at_run_time(&one.key));
        let mut selected = self.selected(&selector, namespace);
        selected.retain(|one| !one.is_hook());
        if selected.is_empty() {
            return Some("a pod with the labels that it selects".into());
        }
        let port = port?;
        let is_missing = !selected.iter().any(|one| has_container_port(one, port));
        is_missing.then(|| format!("a port named `{port}` in its pods"))
    }
}

fn has_key(resource: &Resource, key: &str) -> bool {
    ["data", "stringData", "binaryData"].iter().any(|map| resource.body[map].get(key).is_some())
}

fn has_container_port(workload: &Resource, name: &str) -> bool {
    let pods = workload.pod_templates();
    let all = pods.iter().flat_map(|pod| containers(pod.spec));
    all.flat_map(|container| container["ports"].items()).any(|port| port["name"] == name)
}

fn has_port(service: &Value, port: &Value) -> bool {
    service["type"] == "ExternalName"
        || service["ports"].items().iter().any(|own| own["name"] == *port || own["port"] == *port)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn selects_the_pods_of(api_version: &str, kind: &str, selector: Value) -> bool {
        let containers = json!([{"name": "main", "image": "busybox"}]);
        let template = json!({"metadata": {"labels": {"app": "a"}}, "spec": {"containers": containers}});
        let spec = json!({"template": template});
        let body = json!({"apiVersion": api_version, "kind": kind, "metadata": {"name": "a"}, "spec": spec});
        let workload = Resource::new(body, "t");
        let workloads = Workloads::among(std::iter::once(&workload));
        let existing = Existing::new(std::iter::empty(), &workloads, "default");
        existing.missing(Referent::Pods { namespace: "default", selector: &selector, port: None }).is_none()
    }

    #[test]
    fn a_service_may_select_a_job_by_its_name() {
        assert!(selects_the_pods_of("batch/v1", "Job", json!({"job-name": "a"})));
        assert!(!selects_the_pods_of("batch/v1", "Job", json!({"job-name": "b"})));
        assert!(!selects_the_pods_of("apps/v1", "Deployment", json!({"job-name": "a"})));
    }

    #[test]
    fn a_service_may_select_one_revision_of_a_rollout() {
        let selector = |app: &str| json!({"app": app, "rollouts-pod-template-hash": "6d4b"});
        assert!(selects_the_pods_of("argoproj.io/v1alpha1", "Rollout", selector("a")));
        assert!(!selects_the_pods_of("argoproj.io/v1alpha1", "Rollout", selector("b")));
    }
}

//! Why a reference may hold although no render shows its target.

use serde_json::Value;

use super::upgrade::Upgrade;
use crate::manifest::references::{Object, Referent, runs_as};
use crate::manifest::{Lenient, Resource, containers, holds};
use crate::sources::Values;

const IN_EVERY_CLUSTER: [(&str, &str); 7] = [
    ("ServiceAccount", "default"),
    ("ConfigMap", "kube-root-ca.crt"),
    ("Role", "extension-apiserver-authentication-reader"),
    ("ClusterRole", "cluster-admin"),
    ("ClusterRole", "admin"),
    ("ClusterRole", "edit"),
    ("ClusterRole", "view"),
];
/// Pods that elect one of their number label themselves with such words.
const ROLES: [&str; 7] = ["active", "leader", "master", "primary", "replica", "standby", "role"];

pub fn is_in_every_cluster(object: Object) -> bool {
    IN_EVERY_CLUSTER.contains(&(object.kind, object.name)) || object.name.starts_with("system:")
}

/// Whoever names an object in their values has brought it.
pub fn is_named_by_the_user(values: &Values, object: Object) -> bool {
    values.trees().any(|tree| holds(&tree, object.name))
}

/// Whether something else may provide the target, or nothing rests on it.
pub fn is_excused<'a>(upgrade: &Upgrade<'a>, resource: &Resource, target: Referent) -> bool {
    match target {
        Referent::Object(object, _) if is_in_every_cluster(object) => true,
        Referent::Object(object @ Object { kind: "Secret" | "ConfigMap", .. }, _) => {
            let has_job = upgrade.now().any(|one| one.is("Job"));
            upgrade.now().any(|other| other.digest != resource.digest && may_make(other, object, has_job))
        }
        // A binding does no harm by outliving the pods that it was for.
        Referent::Object(Object { kind: "ServiceAccount", name, .. }, _) if !resource.is_workload() => {
            let users = Vec::from_iter(upgrade.old().filter(|old| runs_as(old, name)));
            !users.is_empty() && users.iter().all(|old| upgrade.counterparts().successor(old).is_none())
        }
        Referent::Object(..) | Referent::Absent(..) => false,
        Referent::Pods { selector, .. } => {
            let is_on_a_pod = |key: &str| {
                let mut pods = upgrade.old().chain(upgrade.now()).filter_map(|one| one.pod());
                pods.any(|pod| pod.metadata["labels"].get(key).is_some())
            };
            let is_elected = |(key, value): (&String, &Value)| {
                !is_on_a_pod(key) && ROLES.iter().any(|word| key.contains(word) || value == word)
            };
            let is_for_an_operator = |one: &'a Resource| {
                !one.is_built_in()
                    && !one.is_workload()
                    && one.body["spec"].get("replicas").is_some()
                    && upgrade.old_named(one).is_empty()
            };
            selector.entries().any(is_elected) || upgrade.now().any(|one| is_for_an_operator(one))
        }
    }
}

/// Whether a Job, its script or a controller may make a Secret or ConfigMap, or fill it.
fn may_make(resource: &Resource, object: Object, has_job: bool) -> bool {
    let speaks_of_it = |text: String| {
        let mut words = text.split(|c: char| !c.is_alphanumeric() && !"-.".contains(c));
        words.any(|word| word == object.name) && text.to_lowercase().contains(&object.kind.to_lowercase())
    };
    let spec = &resource.body["spec"];
    if let Some(pod) = resource.pod() {
        let words = containers(pod.spec).flat_map(|container| {
            let variables =
                container["env"].items().iter().flat_map(|variable| [&variable["name"], &variable["value"]]);
            container["command"].items().iter().chain(container["args"].items()).chain(variables)
        });
        resource.is("Job") && speaks_of_it(Vec::from_iter(words.map(Lenient::text)).join("\n"))
    } else if resource.is("ConfigMap") {
        has_job
            && resource.body["data"]
                .entries()
                .any(|(_, script)| script.text().contains("kubectl") && speaks_of_it(script.printed()))
    } else if resource.is_built_in() {
        resource.body["metadata"]["annotations"]
            .entries()
            .any(|(key, value)| key.ends_with("secret-name") && value == object.name)
    } else {
        let named = [&spec["secretName"], &spec["target"]["name"], &spec["destination"]["name"]]
            .into_iter()
            .find_map(Value::as_str);
        ["Secret", "Certificate", "Bundle"].iter().any(|word| resource.kind().contains(word))
            && (named.unwrap_or(resource.name()) == object.name || holds(&spec["secretObjects"], object.name))
    }
}

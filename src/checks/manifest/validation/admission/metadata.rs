//! Constraints on names, labels and annotations.

use super::constraint::On::{Any, Claim, Kind};
use super::constraint::*;
use super::formats::*;
use super::predicates::*;
use crate::manifest::{Lenient, Resource};

const WORKLOADS: On = Kind("Deployment|StatefulSet|DaemonSet|ReplicaSet|Job|CronJob");
const TEMPLATES: &str = "spec.{template,jobTemplate,jobTemplate.spec.template}.metadata";
/// Kinds whose names need only fit in a URL.
const LOOSELY_NAMED: &str = "Role|ClusterRole|RoleBinding|ClusterRoleBinding|APIService|PodDisruptionBudget|\
    CertificateSigningRequest|ClusterTrustBundle|Event|CSIDriver|IPAddress";
/// The finalizers of built-in kinds that need no domain.
const OWN_FINALIZERS: &str = "kubernetes orphan foregroundDeletion";

fn is_loosely_named(resource: &Resource) -> bool {
    // OpenShift serves these itself, with names such as `app:latest`.
    LOOSELY_NAMED.split('|').any(|kind| resource.is(kind)) || resource.group().ends_with(".openshift.io")
}

/// A claim that is a resource of its own is checked as any other is.
fn is_template(near: &Near) -> bool {
    !near.resource.is("PersistentVolumeClaim")
}

pub fn table() -> Vec<Constraint> {
    vec![
        refuse(Any, "", "a resource needs a name", |v, near| {
            let kind = near.resource.kind();
            !kind.is_empty()
                && !kind.ends_with("Review")
                && count_set(&v["metadata"], "name generateName") == 0
        }),
        refuse(Any, "metadata.name", format!("a name must be {}", DNS_NAME.name), |v, near| {
            is_not(v, DNS_NAME) && !is_loosely_named(near.resource)
        }),
        formatted(Kind(LOOSELY_NAMED), "metadata.name", URL_SEGMENT),
        refuse(Any, "metadata.namespace", "this must be a namespace's name", |v, near| {
            is_not(v, DNS_LABEL) && !near.resource.is_cluster_scoped()
        }),
        formatted(Kind("Service|Namespace"), "metadata.name", DNS_LABEL),
        label_map(Any, "metadata.labels"),
        refuse(Any, "metadata.annotations", BAD_ANNOTATIONS, |v, _| bad_annotations(v)),
        label_map(WORKLOADS, &format!("{TEMPLATES}.labels")),
        refuse(WORKLOADS, &format!("{TEMPLATES}.annotations"), BAD_ANNOTATIONS, |v, _| bad_annotations(v)),
        refuse(Claim, "metadata.labels", BAD_LABELS, |v, near| is_template(near) && bad_labels(v)),
        refuse(Claim, "metadata.annotations", BAD_ANNOTATIONS, |v, near| {
            is_template(near) && bad_annotations(v)
        }),
        refuse(Any, "metadata.annotations", "annotations are at most 256 KiB in all", |v, _| {
            v.entries().map(|(key, value)| key.len() + value.text().len()).sum::<usize>() > 256 << 10
        }),
        refuse(
            Any,
            "metadata.finalizers[*]",
            "a finalizer is like a label's key, with a domain",
            |v, near| {
                let needs_domain = matches!(near.resource.group(), "" | "apps" | "batch");
                is_not(v, LABEL_KEY) || needs_domain && !v.text().contains('/') && none_of(v, OWN_FINALIZERS)
            },
        ),
    ]
}

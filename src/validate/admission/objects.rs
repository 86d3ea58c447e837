//! Admission rules for metadata, Services, Ingresses, configuration, claims and RBAC.

use base64::Engine;
use base64::engine::general_purpose::STANDARD_PAD_INDIFFERENT;

use super::On::{Any, Kind};
use super::containers::no_quantity;
use super::formats::*;
use super::{On, Rule, rule};
use crate::manifest::Lenient;

const SERVICE: On = Kind("Service");
const INGRESS: On = Kind("Ingress");
const BINDINGS: On = Kind("RoleBinding|ClusterRoleBinding");
const POD_METADATA: &str = "{spec,spec.jobTemplate.spec}.template.metadata";
const WORKLOADS: On = Kind("Deployment|StatefulSet|DaemonSet|ReplicaSet|Job|CronJob");
const BAD_ANNOTATIONS: &str = "an annotation's key must be like a label's";
/// Kinds whose names need only fit in a URL.
const LOOSE_NAMES: [&str; 10] = [
    "Role",
    "ClusterRole",
    "RoleBinding",
    "ClusterRoleBinding",
    "APIService",
    "PodDisruptionBudget",
    "CertificateSigningRequest",
    "Event",
    "CSIDriver",
    "IPAddress",
];

fn bad_annotations(map: &serde_json::Value, _: &super::Near) -> bool {
    map.entries().any(|(key, _)| !label_key(&key.to_lowercase()))
}

fn is_host(text: &str) -> bool {
    dns_name(text.strip_prefix("*.").unwrap_or(text))
}

#[rustfmt::skip]
pub(super) fn rules() -> Vec<Rule> {
    vec![
        rule(Any, "", "a resource needs a name", |v, near| !near.resource.kind().is_empty() && !near.resource.kind().ends_with("Review") && set_among(&v["metadata"], "name generateName") == 0),
        rule(Any, "metadata.name", "a name is at most 253 lower-case letters, digits, `-` and `.`, beginning and ending with a letter or digit", |v, near| {
            is_not(v, dns_name) && !(near.resource.is_built_in() && LOOSE_NAMES.contains(&near.resource.kind()))
        }),
        rule(Any, "metadata.namespace", "this must be a namespace's name", |v, near| is_not(v, dns_label) && !near.resource.is_cluster_scoped()),
        rule(Kind("Service|Namespace"), "metadata.name", "this name must be a DNS label: no dots, at most 63 characters", |v, _| is_not(v, dns_label)),
        rule(SERVICE, "metadata.name", "a Service's name must begin with a letter", |v, _| v.text().starts_with(|c: char| c.is_ascii_digit())).during(0..=35),
        rule(Any, "metadata.labels", BAD_LABELS, |v, _| bad_labels(v)),
        rule(Any, "metadata.annotations", BAD_ANNOTATIONS, bad_annotations),
        rule(WORKLOADS, &format!("{POD_METADATA}.labels"), BAD_LABELS, |v, _| bad_labels(v)),
        rule(WORKLOADS, &format!("{POD_METADATA}.annotations"), BAD_ANNOTATIONS, bad_annotations),
        rule(Any, "metadata.annotations", "annotations are at most 256 KiB in all", |v, _| v.entries().map(|(key, value)| key.len() + value.text().len()).sum::<usize>() > 256 << 10),

        rule(SERVICE, "spec.type", "the type is ClusterIP, NodePort, LoadBalancer or ExternalName", |v, _| none_of(v, "ClusterIP NodePort LoadBalancer ExternalName")),
        rule(SERVICE, "", "a Service needs ports, unless it is headless or an ExternalName", |v, _| v["spec"]["ports"].is_null() && v["spec"]["clusterIP"] != "None" && v["spec"]["clusterIPs"][0] != "None" && v["spec"]["type"] != "ExternalName"),
        rule(SERVICE, "spec", "an ExternalName Service needs externalName, and no cluster IP", |v, _| v["type"] == "ExternalName" && (lacks(v, "externalName") || !lacks(v, "clusterIP"))),
        rule(SERVICE, "spec", "a NodePort or LoadBalancer Service cannot be headless", |v, _| v["clusterIP"] == "None" && matches!(v["type"].text(), "NodePort" | "LoadBalancer")),
        rule(SERVICE, "spec.clusterIP", "clusterIP is an IP address or None", |v, _| v != "None" && is_not(v, is_ip)),
        rule(SERVICE, "spec.selector", BAD_LABELS, |v, _| bad_labels(v)),
        rule(SERVICE, "spec.ports", "when there are several ports, each needs a name of its own", |v, _| v.items().len() > 1 && v.items().iter().any(|port| lacks(port, "name")) || repeats(v.items(), "name")),
        rule(SERVICE, "spec.ports", "two ports have the same number and protocol", |v, _| repeats(v.items(), "port protocol") || repeats(v.items(), "nodePort protocol")),
        rule(SERVICE, "spec.ports[*].name", "a port's name must be a lower-case DNS label", |v, _| is_not(v, dns_label)),
        rule(SERVICE, "spec.ports[*]", "port and targetPort are from 1 to 65535, without quotes; targetPort may be a port's name", |v, _| no_port(&v["port"]) || v["targetPort"] != 0 && no_port(&v["targetPort"])),
        rule(SERVICE, "spec.ports[*].protocol", "the protocol is TCP, UDP or SCTP", |v, _| none_of(v, "TCP UDP SCTP")),
        rule(SERVICE, "spec.ports[*].nodePort", "a ClusterIP Service takes no nodePort", |v, near| outside(v, 0, 0) && matches!(near.resource.body["spec"]["type"].text(), "" | "ClusterIP")),
        rule(SERVICE, "spec.ports[*].nodePort", "a nodePort is from 30000 to 32767, unless the cluster has another range", |v, _| v != 0 && outside(v, 30_000, 32_767)),
        rule(SERVICE, "spec.sessionAffinity", "sessionAffinity is ClientIP or None", |v, _| none_of(v, "ClientIP None")),
        rule(SERVICE, "spec.{externalTrafficPolicy,internalTrafficPolicy}", "the policy is Cluster or Local", |v, _| none_of(v, "Cluster Local")),
        rule(SERVICE, "spec", "externalTrafficPolicy is only for a Service that is reachable from outside", |v, _| !lacks(v, "externalTrafficPolicy") && matches!(v["type"].text(), "" | "ClusterIP") && lacks(v, "externalIPs")),
        rule(SERVICE, "spec", "this Service has load balancer settings, but is not a LoadBalancer", |v, _| v["type"] != "LoadBalancer" && set_among(v, "loadBalancerSourceRanges loadBalancerClass allocateLoadBalancerNodePorts") > 0),

        rule(INGRESS, "", "an Ingress needs rules or a defaultBackend", |v, _| set_among(&v["spec"], "rules defaultBackend") == 0),
        rule(INGRESS, "spec.rules[*].host", "a host is a lower-case DNS name, perhaps after `*.`, and not an IP address", |v, _| is_not(v, is_host) || is_ip(v.text())),
        rule(INGRESS, "spec.tls[*].hosts[*]", "a TLS host is a lower-case DNS name, perhaps after `*.`", |v, _| is_not(v, is_host)),
        rule(INGRESS, "spec.rules[*].http", "a rule needs paths", |v, _| lacks(v, "paths")),
        rule(INGRESS, "spec.rules[*].http.paths[*].pathType", "pathType is Exact, Prefix or ImplementationSpecific", |v, _| none_of(v, "Exact Prefix ImplementationSpecific")),
        rule(INGRESS, "spec.rules[*].http.paths[*]", "a path begins with `/`, and an Exact or Prefix one has no `//` or `/../`", |v, _| match v["pathType"].text() {
            "Exact" | "Prefix" => !v["path"].text().starts_with('/') || ["//", "/./", "/../"].iter().any(|odd| v["path"].text().contains(odd)),
            _ => is_not(&v["path"], |path| path.starts_with('/')),
        }),
        rule(INGRESS, "spec.{rules[*].http.paths[*].backend,defaultBackend}", "a backend needs a resource, or a service with either a port's name or its number", |v, _| {
            let port = &v["service"]["port"];
            set_among(v, "service resource") != 1 || v["service"].is_object() && (port["name"].is_string() == outside(&port["number"], 0, 0) || is_not(&port["name"], port_name))
        }),
        rule(INGRESS, "", "the annotation kubernetes.io/ingress.class and ingressClassName differ", |v, _| {
            let (annotation, field) = (&v["metadata"]["annotations"]["kubernetes.io/ingress.class"], &v["spec"]["ingressClassName"]);
            annotation.is_string() && field.is_string() && annotation != field
        }),
        rule(INGRESS, "spec.ingressClassName", "this name must be a lower-case DNS name", |v, _| is_not(v, dns_name)),

        rule(Kind("ConfigMap|Secret"), "{data,stringData,binaryData}", "a key is letters, digits, `-`, `_` and `.`", |v, _| v.entries().any(|(key, _)| !data_key(key))),
        rule(Kind("ConfigMap"), "", "a key is in both data and binaryData", |v, _| v["data"].entries().any(|(key, _)| v["binaryData"].get(key).is_some())),
        rule(Kind("ConfigMap"), "data", "a ConfigMap holds at most 1 MiB", |v, _| v.entries().map(|(_, value)| value.text().len()).sum::<usize>() > 1 << 20),
        rule(Kind("Secret"), "data.*", "this must be base64; use b64enc, or stringData", |v, _| {
            is_not(v, |text| {
                let text = text.replace(['\r', '\n'], "");
                text.len() % 4 == 0 && !matches!(STANDARD_PAD_INDIFFERENT.decode(text), Err(base64::DecodeError::InvalidByte(..)))
            })
        }),
        rule(Kind("Secret"), "", "this type of Secret needs its keys: tls.crt and tls.key, or .dockerconfigjson", |v, _| {
            let lacks_key = |key: &str| v["data"].get(key).or(v["stringData"].get(key)).is_none();
            v["type"] == "kubernetes.io/tls" && (lacks_key("tls.crt") || lacks_key("tls.key")) || v["type"] == "kubernetes.io/dockerconfigjson" && lacks_key(".dockerconfigjson")
        }),

        rule(Kind("PersistentVolumeClaim"), "spec", "a claim needs accessModes and a storage request", |v, _| lacks(v, "accessModes") || v["resources"]["requests"]["storage"].is_null()),
        rule(Kind("PersistentVolumeClaim|StatefulSet"), "{spec,spec.volumeClaimTemplates[*].spec}.accessModes[*]", "this is not an access mode", |v, _| none_of(v, "ReadWriteOnce ReadOnlyMany ReadWriteMany ReadWriteOncePod")),
        rule(Kind("PersistentVolumeClaim|StatefulSet"), "{spec,spec.volumeClaimTemplates[*].spec}.resources.requests.storage", "storage must be a quantity such as 10Gi", |v, _| no_quantity(v)),
        rule(BINDINGS, "roleRef.kind", "a binding refers to a ClusterRole or, within a namespace, to a Role", |v, near| v != "ClusterRole" && (v != "Role" || near.resource.is("ClusterRoleBinding"))),
        rule(Kind("ClusterRoleBinding"), "subjects[*]", "a ServiceAccount subject needs its namespace", |v, _| v["kind"] == "ServiceAccount" && lacks(v, "namespace")),
        rule(Kind("Role|ClusterRole"), "rules[*]", "a rule needs verbs, and either nonResourceURLs or both apiGroups and resources", |v, _| lacks(v, "verbs") || lacks(v, "nonResourceURLs") && set_among(v, "apiGroups resources") < 2),
        rule(Kind("PriorityClass"), "value", "a priority class of your own is at most 1000000000", |v, near| outside(v, i64::MIN, 1_000_000_000) && !near.resource.name().starts_with("system-")),
    ]
}

//! Admission rules for containers, volumes and the rest of a pod spec.

use serde_json::Value;

use super::On::{Container, Pod};
use super::formats::*;
use super::{Near, Rule, rule};
use crate::manifest::Lenient;
use crate::manifest::quantity::nanos;

const PROBES: &str = "{livenessProbe,readinessProbe,startupProbe}";
const POD_FIELDS: &str = "metadata.name metadata.namespace metadata.uid spec.nodeName spec.host spec.serviceAccountName status.hostIP status.hostIPs status.podIP status.podIPs";

fn all_containers(pod: &Value) -> impl Iterator<Item = &Value> {
    pod["containers"].items().iter().chain(pod["initContainers"].items())
}

fn has_volume(near: &Near, name: &Value) -> bool {
    let claims = near.resource.body["spec"]["volumeClaimTemplates"].items();
    near.pod["volumes"].items().iter().any(|volume| volume["name"] == *name)
        || claims.iter().any(|claim| claim["metadata"]["name"] == *name)
}

fn is_extended(resource: &str) -> bool {
    resource.contains('/') && !resource.contains("kubernetes.io/")
}

pub(super) fn no_quantity(value: &Value) -> bool {
    // Go reads a bare unit as zero.
    (value.is_number() || value.text().contains(|c: char| c.is_ascii_digit()))
        && nanos(value).is_none_or(|amount| amount < 0)
        || value == ""
}

#[rustfmt::skip]
pub(super) fn rules() -> Vec<Rule> {
    vec![
        rule(Pod, "", "a pod needs at least one container", |v, _| lacks(v, "containers")),
        rule(Pod, "", "two containers have the same name", |v, _| repeats(all_containers(v), "name")),
        rule(Pod, "containers", "two ports take the same host port", |v, near| {
            let field = if near.pod["hostNetwork"] == true { "containerPort protocol hostIP" } else { "hostPort protocol hostIP" };
            repeats(v.items().iter().flat_map(|container| container["ports"].items()), field)
        }),
        rule(Pod, "initContainers[*]", "an init container takes probes and lifecycle hooks only with restartPolicy: Always", |v, _| {
            v["restartPolicy"] != "Always" && set_among(v, "livenessProbe readinessProbe startupProbe lifecycle") > 0
        }),
        rule(Pod, "serviceAccountName", "this name must be a lower-case DNS name", |v, _| is_not(v, dns_name)),
        rule(Pod, "{hostname,subdomain}", "this must be a lower-case DNS label", |v, _| is_not(v, dns_label)),
        rule(Pod, "dnsPolicy", "dnsPolicy is ClusterFirst, ClusterFirstWithHostNet, Default or None", |v, _| none_of(v, "ClusterFirst ClusterFirstWithHostNet Default None")),
        rule(Pod, "", "dnsPolicy: None needs dnsConfig.nameservers", |v, _| v["dnsPolicy"] == "None" && v["dnsConfig"]["nameservers"].is_null()),
        rule(Pod, "hostAliases[*].ip dnsConfig.nameservers[*]", "this must be an IP address", |v, _| is_not(v, is_ip)),
        rule(Pod, "restartPolicy", "restartPolicy is Always, OnFailure or Never", |v, _| none_of(v, "Always OnFailure Never")),
        rule(Pod, "", "hostPID and shareProcessNamespace exclude each other", |v, _| v["hostPID"] == true && v["shareProcessNamespace"] == true),
        rule(Pod, "securityContext.fsGroupChangePolicy", "fsGroupChangePolicy is OnRootMismatch or Always", |v, _| none_of(v, "OnRootMismatch Always")),
        rule(Pod, "securityContext.{runAsUser,runAsGroup,fsGroup} {containers,initContainers}[*].securityContext.{runAsUser,runAsGroup}", "an id is from 0 to 2147483647", |v, _| outside(v, 0, i32::MAX.into())),
        rule(Pod, "{securityContext,containers[*].securityContext}.seccompProfile", "the type is RuntimeDefault, Unconfined, or Localhost with a localhostProfile", |v, _| {
            none_of(&v["type"], "RuntimeDefault Unconfined Localhost") || (v["type"] == "Localhost") == lacks(v, "localhostProfile")
        }),

        rule(Pod, "volumes[*]", "a volume's name must be a lower-case DNS label", |v, _| lacks(v, "name") || is_not(&v["name"], dns_label)),
        rule(Pod, "volumes", "two volumes have the same name", |v, _| repeats(v.items(), "name")),
        rule(Pod, "volumes[*]", "a volume has only one source", |v, _| v.entries().filter(|(key, source)| *key != "name" && source.is_object()).count() > 1),
        rule(Pod, "volumes[*]", "the volume's source lacks its name or path", |v, _| {
            lacks(&v["configMap"], "name") || lacks(&v["secret"], "secretName") || lacks(&v["persistentVolumeClaim"], "claimName") || lacks(&v["hostPath"], "path")
        }),
        rule(Pod, "volumes[*].{configMap,secret,projected,downwardAPI}.{defaultMode,items[*].mode}", "a file mode is at most 0777, which is 511 in decimal", |v, _| outside(v, 0, 0o777)),
        rule(Pod, "volumes[*].{configMap,secret}.items[*].path {containers,initContainers}[*].volumeMounts[*].subPath", "this path must be relative, without `..`", |v, _| is_not(v, stays_inside)),
        rule(Pod, "volumes[*].hostPath.type", "this is not a type of host path", |v, _| none_of(v, "DirectoryOrCreate Directory FileOrCreate File Socket CharDevice BlockDevice")),
        rule(Pod, "volumes[*].emptyDir.sizeLimit {resources,containers[*].resources,initContainers[*].resources}.{requests,limits}.*", "this must be a quantity such as 500m, 2, 128Mi or 1G, and not negative", |v, _| no_quantity(v)),

        rule(Container, "", "a container's name must be a lower-case DNS label", |v, _| lacks(v, "name") || is_not(&v["name"], dns_label)),
        rule(Container, "", "a container needs an image, with no space around it", |v, _| lacks(v, "image") || is_not(&v["image"], |image| image.trim() == image)),
        rule(Container, "imagePullPolicy", "imagePullPolicy is Always, IfNotPresent or Never", |v, _| none_of(v, "Always IfNotPresent Never")),
        rule(Container, "terminationMessagePolicy", "the policy is File or FallbackToLogsOnError", |v, _| none_of(v, "File FallbackToLogsOnError")),
        rule(Container, "securityContext", "a privileged container cannot have allowPrivilegeEscalation: false", |v, _| v["privileged"] == true && v["allowPrivilegeEscalation"] == false),
        rule(Container, "ports[*]", "a port is from 1 to 65535", |v, _| outside(&v["containerPort"], 1, 65_535) || outside(&v["hostPort"], 0, 65_535)),
        rule(Container, "ports[*].name", "a port's name is at most 15 lower-case letters, digits and single dashes, with a letter", |v, _| is_not(v, port_name)),
        rule(Container, "ports", "two ports have the same name", |v, _| repeats(v.items(), "name")),
        rule(Container, "ports[*].protocol", "the protocol is TCP, UDP or SCTP", |v, _| none_of(v, "TCP UDP SCTP")),
        rule(Pod, "containers[*].ports[*]", "with hostNetwork, hostPort must equal containerPort", |v, near| near.pod["hostNetwork"] == true && outside(&v["hostPort"], 0, 0) && v["hostPort"] != v["containerPort"]),

        rule(Container, "volumeMounts[*].name", "no volume has this name", |v, near| v.is_string() && !has_volume(near, v)),
        rule(Container, "volumeMounts[*]", "a mount needs a mountPath, and at most one of subPath and subPathExpr", |v, _| lacks(v, "mountPath") || set_among(v, "subPath subPathExpr") > 1),
        rule(Container, "volumeMounts", "two mounts have the same mountPath", |v, _| repeats(v.items(), "mountPath")),
        rule(Container, "", "Bidirectional mount propagation needs a privileged container", |v, _| {
            v["securityContext"]["privileged"] != true && v["volumeMounts"].items().iter().any(|mount| mount["mountPropagation"] == "Bidirectional")
        }),

        rule(Container, "env[*]", "a variable needs a name of printable ASCII, without `=`", |v, _| lacks(v, "name") || is_not(&v["name"], |name| name.chars().all(|c| (' '..='~').contains(&c) && c != '='))),
        rule(Container, "env[*].name", "a variable's name is letters, digits, `_`, `-` and `.`, and does not begin with a digit", |v, _| {
            is_not(v, |name| data_key(name) && !name.starts_with(|c: char| c.is_ascii_digit()))
        }).during(0..=31),
        rule(Container, "env[*]", "a variable has a value or a valueFrom, not both", |v, _| set_among(v, "value valueFrom") > 1),
        rule(Container, "env[*].valueFrom", "valueFrom needs exactly one source", |v, _| v.is_object() && v.entries().count() != 1),
        rule(Container, "env[*].valueFrom.{secretKeyRef,configMapKeyRef}", "the reference needs a valid name and key", |v, _| {
            lacks(v, "name") || lacks(v, "key") || is_not(&v["name"], dns_name) || is_not(&v["key"], data_key)
        }),
        rule(Container, "env[*].valueFrom.fieldRef.fieldPath", "a variable cannot take this field of the pod", |v, _| none_of(v, POD_FIELDS) && !v.text().ends_with("']")),
        rule(Container, "envFrom[*]", "envFrom needs exactly one of configMapRef and secretRef, with a name", |v, _| {
            v.is_object() && set_among(v, "configMapRef secretRef") != 1 || lacks(&v["configMapRef"], "name") || lacks(&v["secretRef"], "name")
        }),

        rule(Container, &format!("{PROBES} lifecycle.{{postStart,preStop}}"), "a probe or hook needs exactly one handler", |v, _| v.is_object() && set_among(v, "exec httpGet tcpSocket grpc sleep") != 1),
        rule(Container, &format!("{PROBES}.exec lifecycle.{{postStart,preStop}}.exec"), "exec needs a command", |v, _| lacks(v, "command")),
        rule(Container, &format!("{PROBES}.{{httpGet,tcpSocket,grpc}}.port"), "this must be a port's number, without quotes, or its name", |v, _| no_port(v)),
        rule(Container, &format!("{PROBES}.httpGet.scheme"), "the scheme is HTTP or HTTPS", |v, _| none_of(v, "HTTP HTTPS")),
        rule(Container, &format!("{PROBES}.{{initialDelaySeconds,timeoutSeconds,periodSeconds,failureThreshold,successThreshold}}"), "this cannot be negative", |v, _| outside(v, 0, i64::MAX)),
        rule(Container, "{livenessProbe,startupProbe}.successThreshold", "successThreshold must be 1 in this probe", |v, _| outside(v, 0, 1)),

        rule(Container, "resources.{requests,limits}", "a resource is cpu, memory, ephemeral-storage, hugepages-SIZE, or has a domain", |v, _| {
            v.entries().any(|(name, _)| !matches!(name.as_str(), "cpu" | "memory" | "ephemeral-storage") && !name.starts_with("hugepages-") && !name.contains('/'))
        }),
        rule(Pod, "{resources,containers[*].resources,initContainers[*].resources}", "a request is more than its limit", |v, _| {
            v["requests"].entries().any(|(name, request)| nanos(request).zip(nanos(&v["limits"][name])).is_some_and(|(request, limit)| request > limit))
        }),
        rule(Container, "resources", "an extended resource or hugepages needs a limit, equal to its request", |v, _| {
            v["requests"].entries().any(|(name, request)| (is_extended(name) || name.starts_with("hugepages-")) && nanos(request) != nanos(&v["limits"][name]))
        }),
        rule(Container, "resources.limits", "an extended resource comes in whole units", |v, _| v.entries().any(|(name, limit)| is_extended(name) && nanos(limit).is_some_and(|amount| amount % 1_000_000_000 != 0))),
    ]
}

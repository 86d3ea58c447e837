//! Constraints on each container: its ports, variables, probes and resources.

use serde_json::Value;

use super::constraint::On::{Container, Kind, Pod};
use super::constraint::*;
use super::formats::*;
use super::predicates::*;
use crate::manifest::{Lenient, nanos};

const PROBES: &str = "{livenessProbe,readinessProbe,startupProbe}";
const HANDLERS: &str = "{livenessProbe,readinessProbe,startupProbe,lifecycle.postStart,lifecycle.preStop}";
/// The fields of its own pod that a variable can take.
const POD_FIELDS: &str = "metadata.name metadata.namespace metadata.uid spec.nodeName spec.host \
    spec.serviceAccountName status.hostIP status.hostIPs status.podIP status.podIPs";
/// Where a container's requests and limits are read, from the pod spec.
const RESOURCE_REFERENCES: &str = "{containers,initContainers}[*].env[*].valueFrom.resourceFieldRef \
    volumes[*].{downwardAPI,projected.sources[*].downwardAPI}.items[*].resourceFieldRef";
const OVER_LIMIT: &str = "a request is more than its limit";

pub fn table() -> Vec<Constraint> {
    [basics(), variables(), handlers(), resources()].into_iter().flatten().collect()
}

fn basics() -> Vec<Constraint> {
    vec![
        needs(Container, "", "name image"),
        formatted(Container, "name", DNS_LABEL),
        // A blank one is for a trigger to fill in.
        refuse(Container, "image", "an image cannot have spaces around it", |v, _| {
            v != " " && v.text().trim() != v.text()
        }),
        one_of(Container, "imagePullPolicy", "Always IfNotPresent Never"),
        one_of(Container, "terminationMessagePolicy", "File FallbackToLogsOnError"),
        refuse(
            Container,
            "securityContext",
            "a container that is privileged or adds CAP_SYS_ADMIN cannot have \
             allowPrivilegeEscalation: false",
            |v, _| {
                let is_admin = v["capabilities"]["add"].items().iter().any(|added| added == "CAP_SYS_ADMIN");
                (v["privileged"] == true || is_admin) && v["allowPrivilegeEscalation"] == false
            },
        ),
        one_of(Container, "securityContext.procMount", "Default Unmasked").even_if_empty().since(33),
        within(Container, "ports[*].containerPort", 1, 65_535),
        within(Container, "ports[*].hostPort", 0, 65_535),
        formatted(Container, "ports[*].name", PORT_NAME),
        distinct(Container, "ports", "name"),
        one_of(Container, "ports[*].protocol", "TCP UDP SCTP"),
    ]
}

fn bad_resource_reference(reference: &Value, _: &Near) -> bool {
    let resource = reference["resource"].text();
    let divisors = match resource.strip_prefix("limits.").or(resource.strip_prefix("requests.")) {
        Some("cpu") => "0 1m 1",
        Some("memory" | "ephemeral-storage") => "0 1 1k 1M 1G 1T 1P 1E 1Ki 1Mi 1Gi 1Ti 1Pi 1Ei",
        other => return reference.is_object() && !other.is_some_and(|name| name.starts_with("hugepages-")),
    };
    let divisor = &reference["divisor"];
    !divisor.is_null() && !divisors.split(' ').any(|allowed| nanos(&allowed.into()) == nanos(divisor))
}

fn variables() -> Vec<Constraint> {
    let references = "env[*].valueFrom.{secretKeyRef,configMapKeyRef}";
    let sources = "envFrom[*].{configMapRef,secretRef}";
    vec![
        refuse(Container, "env[*]", "a variable needs a name of printable ASCII, without `=`", |v, _| {
            lacks(v, "name") || v["name"].text().contains(|c| !(' '..='~').contains(&c) || c == '=')
        }),
        refuse(
            Container,
            "env[*].name envFrom[*].prefix",
            "a variable's name is letters, digits, `_`, `-` and `.`, and does not begin with a digit",
            |v, _| is_not(v, DATA_KEY) || v.text().starts_with(|c: char| c.is_ascii_digit()),
        )
        .until(31),
        refuse(Container, "env[*]", "a variable has a value or a valueFrom, not both", |v, _| {
            count_set(v, "value valueFrom") > 1
        }),
        refuse(Container, "env[*].valueFrom", "valueFrom needs exactly one source", |v, _| {
            v.is_object() && v.entries().count() != 1
        }),
        needs(Container, references, "name key"),
        formatted(Container, &format!("{references}.name"), DNS_NAME),
        formatted(Container, &format!("{references}.key"), DATA_KEY),
        refuse(
            Container,
            "env[*].valueFrom.fieldRef.fieldPath",
            "a variable cannot take this field of the pod",
            |v, _| {
                let is_entry = ["metadata.labels['", "metadata.annotations['"]
                    .iter()
                    .any(|map| v.text().starts_with(map));
                none_of(v, POD_FIELDS) && !(is_entry && v.text().ends_with("']"))
            },
        )
        .even_if_empty(),
        one_of(Container, "env[*].valueFrom.fieldRef.apiVersion", "v1"),
        refuse(
            Pod,
            RESOURCE_REFERENCES,
            "the resource is a request or a limit, such as limits.cpu, \
             and its divisor 1m or 1 for cpu, or a unit such as 1Mi",
            bad_resource_reference,
        ),
        exactly_one(Container, "envFrom[*]", "envFrom", "configMapRef secretRef"),
        needs(Container, sources, "name"),
        // The server reads this name as a prefix, which may end with a dash.
        formatted(
            Container,
            &format!("{sources}.name"),
            Format { holds: |name| is_dns_name(name.trim_end_matches('-')), ..DNS_NAME },
        ),
    ]
}

fn handlers() -> Vec<Constraint> {
    let timings = "{initialDelaySeconds,timeoutSeconds,periodSeconds,failureThreshold,successThreshold}";
    let sleeps = "lifecycle.{postStart,preStop}.sleep";
    vec![
        refuse(
            Container,
            HANDLERS,
            "a probe or hook needs exactly one handler, and `sleep` is one only from Kubernetes 1.30",
            |v, _| not_just_one(v, "exec httpGet tcpSocket grpc"),
        )
        .until(29),
        refuse(Container, HANDLERS, "a probe or hook needs exactly one handler", |v, _| {
            not_just_one(v, "exec httpGet tcpSocket grpc sleep")
        })
        .since(30),
        needs(Container, &format!("{HANDLERS}.exec"), "command"),
        refuse(Container, &format!("{HANDLERS}.{{httpGet,tcpSocket,grpc}}.port"), BAD_PORT, |v, _| {
            bad_port(v)
        })
        .even_if_empty(),
        one_of(Container, &format!("{HANDLERS}.httpGet.scheme"), "HTTP HTTPS"),
        refuse(
            Container,
            &format!("{HANDLERS}.httpGet.httpHeaders[*]"),
            "a header's name is letters, digits and dashes",
            |v, _| {
                lacks(v, "name")
                    || v["name"].text().contains(|c: char| !c.is_ascii_alphanumeric() && c != '-')
            },
        ),
        at_least(Container, &format!("{PROBES}.{timings}"), 0),
        refuse(
            Container,
            "{livenessProbe,startupProbe}.successThreshold",
            "successThreshold must be 1 in this probe",
            |v, _| outside(v, 0, 1),
        ),
        at_least(Container, "{livenessProbe,startupProbe}.terminationGracePeriodSeconds", 1),
        refuse(
            Container,
            "readinessProbe.terminationGracePeriodSeconds",
            "a readiness probe takes no grace period",
            |v, _| v.is_number(),
        ),
        refuse(
            Container,
            sleeps,
            "a hook sleeps at most terminationGracePeriodSeconds, which is 30 by default",
            |v, near| {
                let grace = near.pod["terminationGracePeriodSeconds"].as_i64().unwrap_or(30);
                outside(&v["seconds"], 0, grace.max(1))
            },
        )
        .since(30),
        refuse(Container, sleeps, "a hook sleeps at least a second", |v, _| {
            lacks(v, "seconds") || v["seconds"] == 0
        })
        .since(30)
        .until(32),
    ]
}

fn is_extended(resource: &str) -> bool {
    resource.contains('/') && !resource.contains("kubernetes.io/")
}

/// In thousandths, to which the server rounds up. It reads null as zero.
fn amount(quantity: Option<&Value>) -> Option<i128> {
    let quantity = quantity?;
    if quantity.is_null() { Some(0) } else { Some(nanos(quantity)?.saturating_add(999_999) / 1_000_000) }
}

fn exceeds_a_limit(resources: &Value, _: &Near) -> bool {
    resources["requests"].entries().any(|(name, request)| {
        let limit = amount(resources["limits"].get(name));
        amount(Some(request)).zip(limit).is_some_and(|(request, limit)| request > limit)
    })
}

fn resources() -> Vec<Constraint> {
    vec![
        refuse(
            Pod,
            "{resources,containers[*].resources,initContainers[*].resources}.{requests,limits}.*",
            BAD_QUANTITY,
            |v, _| bad_quantity(v),
        )
        .even_if_empty(),
        refuse(
            Container,
            "resources.{requests,limits}",
            "a resource is cpu, memory, ephemeral-storage, hugepages-SIZE, or has a domain",
            |v, _| {
                v.entries().any(|(name, _)| {
                    !matches!(name.as_str(), "cpu" | "memory" | "ephemeral-storage")
                        && !name.starts_with("hugepages-")
                        && !name.contains('/')
                })
            },
        ),
        refuse(Container, "resources", OVER_LIMIT, exceeds_a_limit),
        refuse(Pod, "resources", OVER_LIMIT, exceeds_a_limit).since(34),
        refuse(
            Container,
            "resources",
            "an extended resource or hugepages needs a limit, equal to its request",
            |v, _| {
                v["requests"].entries().any(|(name, request)| {
                    (is_extended(name) || name.starts_with("hugepages-"))
                        && amount(Some(request)) != amount(v["limits"].get(name)).or(Some(0))
                })
            },
        ),
        refuse(Container, "resources.limits", "an extended resource comes in whole units", |v, _| {
            v.entries().any(|(name, limit)| {
                is_extended(name) && nanos(limit).is_some_and(|amount| amount % 1_000_000_000 != 0)
            })
        }),
        refuse(
            Kind("ResourceQuota|LimitRange|RuntimeClass"),
            "spec.{hard,limits[*].max,limits[*].min,limits[*].default,limits[*].defaultRequest}.* \
             overhead.podFixed.*",
            BAD_QUANTITY,
            |v, _| unreadable_quantity(v),
        ),
        distinct(Container, "resizePolicy", "resourceName").since(33),
        one_of(Container, "resizePolicy[*].resourceName", "cpu memory").since(33),
        one_of(Container, "resizePolicy[*].restartPolicy", "NotRequired RestartContainer").since(33),
    ]
}

//! Constraints on Ingresses and NetworkPolicies.

use serde_json::Value;

use super::constraint::On::Kind;
use super::constraint::*;
use super::formats::*;
use super::predicates::*;
use crate::manifest::Lenient;

const INGRESS: On = Kind("Ingress");
const POLICY: On = Kind("NetworkPolicy");
const BACKENDS: &str = "spec.{rules[*].http.paths[*].backend,defaultBackend}";
const PEERS: &str = "spec.{ingress[*].from,egress[*].to}[*]";
const PORTS: &str = "spec.{ingress,egress}[*].ports[*]";

pub fn table() -> Vec<Constraint> {
    [ingresses(), policies()].into_iter().flatten().collect()
}

fn bad_path(entry: &Value, _: &Near) -> bool {
    let path = entry["path"].text();
    match entry["pathType"].text() {
        "Exact" | "Prefix" => {
            !path.starts_with('/') || ["//", "/./", "/../"].iter().any(|odd| path.contains(odd))
        }
        _ => is_not(&entry["path"], ABSOLUTE_PATH),
    }
}

fn bad_backend(backend: &Value, _: &Near) -> bool {
    let port = &backend["service"]["port"];
    not_just_one(backend, "service resource")
        || backend["service"].is_object() && port["name"].is_string() == is_nonzero(&port["number"])
}

fn class_annotation<'a>(near: &'a Near) -> Option<&'a Value> {
    near.resource.body["metadata"]["annotations"].get("kubernetes.io/ingress.class")
}

fn ingresses() -> Vec<Constraint> {
    vec![
        refuse(INGRESS, "", "an Ingress needs rules or a defaultBackend", |_, near| {
            count_set(near.spec(), "rules defaultBackend") == 0
        }),
        refuse(
            INGRESS,
            "spec.rules[*].host",
            "a host is a lower-case DNS name, perhaps after `*.`, and not an IP address",
            |v, _| is_not(v, HOST) || (IP.holds)(v.text()),
        ),
        formatted(INGRESS, "spec.tls[*].hosts[*]", HOST),
        formatted(INGRESS, "spec.{ingressClassName,tls[*].secretName}", DNS_NAME),
        needs(INGRESS, "spec.rules[*].http", "paths"),
        one_of(INGRESS, "spec.rules[*].http.paths[*].pathType", "Exact Prefix ImplementationSpecific")
            .even_if_empty(),
        refuse(
            INGRESS,
            "spec.rules[*].http.paths[*]",
            "a path begins with `/`, and an Exact or Prefix one has no `//` or `/../`",
            bad_path,
        ),
        refuse(
            INGRESS,
            BACKENDS,
            "a backend needs a resource, or a service with either a port's name or its number",
            bad_backend,
        ),
        needs(INGRESS, &format!("{BACKENDS}.resource"), "kind name"),
        formatted(INGRESS, &format!("{BACKENDS}.resource.apiGroup"), DNS_NAME).even_if_empty(),
        formatted(INGRESS, &format!("{BACKENDS}.service.name"), DNS_LABEL).even_if_empty(),
        formatted(INGRESS, &format!("{BACKENDS}.service.name"), LEADING_LETTER).until(35),
        formatted(INGRESS, &format!("{BACKENDS}.service.port.name"), PORT_NAME),
        within(INGRESS, &format!("{BACKENDS}.service.port.number"), 0, 65_535),
        refuse(
            INGRESS,
            "spec.ingressClassName",
            "the annotation kubernetes.io/ingress.class and ingressClassName differ",
            |v, near| class_annotation(near).is_some_and(|annotation| annotation != v),
        )
        .since(27),
        refuse(
            INGRESS,
            "spec.ingressClassName",
            "the annotation kubernetes.io/ingress.class and ingressClassName exclude each other",
            |_, near| class_annotation(near).is_some(),
        )
        .until(26),
        refuse(
            Kind("IngressClass"),
            "",
            "the controller is a path under a domain, such as example.com/ingress",
            |_, near| {
                let parts = near.spec()["controller"].text().split_once('/');
                parts.is_none_or(|(domain, path)| !is_dns_name(domain) || path.is_empty())
            },
        ),
    ]
}

fn excepts_from_elsewhere(block: &Value, _: &Near) -> bool {
    let Some(whole) = network(block["cidr"].text()) else { return false };
    let mut parts = block["except"].items().iter().filter_map(|part| network(part.text()));
    parts.any(|part| !whole.contains(&part) || whole.prefix_len() == part.prefix_len())
}

fn policies() -> Vec<Constraint> {
    vec![
        label_selector(POLICY, &format!("spec.podSelector {PEERS}.{{podSelector,namespaceSelector}}")),
        one_of(POLICY, "spec.policyTypes[*]", "Ingress Egress"),
        refuse(POLICY, "spec.policyTypes", "there are at most two policy types", |v, _| v.items().len() > 2),
        refuse(
            POLICY,
            PEERS,
            "a peer is either an ipBlock, or a podSelector, a namespaceSelector or both",
            |v, _| {
                v.is_object() && lacks(v, "ipBlock") == (count_set(v, "podSelector namespaceSelector") == 0)
            },
        ),
        formatted(POLICY, &format!("{PEERS}.ipBlock.{{cidr,except[*]}}"), CIDR).even_if_empty(),
        refuse(
            POLICY,
            &format!("{PEERS}.ipBlock"),
            "each exception must be a smaller range inside the cidr",
            excepts_from_elsewhere,
        ),
        refuse(POLICY, &format!("{PORTS}.port"), BAD_PORT, |v, _| bad_port(v)).even_if_empty(),
        one_of(POLICY, &format!("{PORTS}.protocol"), "TCP UDP SCTP").even_if_empty(),
        refuse(POLICY, PORTS, "endPort needs a port's number, and is from that to 65535", |v, _| {
            v["endPort"].is_i64()
                && v["port"].as_i64().is_none_or(|port| outside(&v["endPort"], port, 65_535))
        }),
    ]
}

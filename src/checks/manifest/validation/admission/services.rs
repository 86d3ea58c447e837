//! Constraints on Services.

use serde_json::Value;

use super::constraint::On::Kind;
use super::constraint::*;
use super::formats::*;
use super::predicates::*;
use crate::manifest::Lenient;

const SERVICE: On = Kind("Service");

fn is_internal(spec: &Value) -> bool {
    matches!(spec["type"].text(), "" | "ClusterIP")
}

fn is_exposed(spec: &Value) -> bool {
    matches!(spec["type"].text(), "NodePort" | "LoadBalancer")
}

pub fn table() -> Vec<Constraint> {
    [addresses(), ports(), traffic()].into_iter().flatten().collect()
}

fn addresses() -> Vec<Constraint> {
    vec![
        formatted(SERVICE, "metadata.name", LEADING_LETTER).until(35),
        one_of(SERVICE, "spec.type", "ClusterIP NodePort LoadBalancer ExternalName"),
        refuse(
            SERVICE,
            "spec",
            "an ExternalName Service needs externalName, and takes no cluster IP or IP family",
            |v, _| {
                v["type"] == "ExternalName"
                    && (lacks(v, "externalName") || count_set(v, "clusterIP ipFamilies ipFamilyPolicy") > 0)
            },
        ),
        refuse(
            SERVICE,
            "spec.externalName",
            "this must be a lower-case DNS name, with no scheme or port",
            |v, near| near.spec()["type"] == "ExternalName" && is_not(v, ROOTED_DNS_NAME),
        ),
        refuse(SERVICE, "spec", "a NodePort or LoadBalancer Service cannot be headless", |v, _| {
            v["clusterIP"] == "None" && is_exposed(v)
        }),
        refuse(SERVICE, "spec.clusterIP", "clusterIP is an IP address or None", |v, _| {
            v != "None" && is_not(v, IP)
        }),
        refuse(SERVICE, "spec.clusterIPs", "the first of clusterIPs must be clusterIP", |v, near| {
            v.is_array() && v[0] != near.spec()["clusterIP"]
        }),
        formatted(SERVICE, "spec.externalIPs[*]", IP),
        one_of(SERVICE, "spec.ipFamilies[*]", "IPv4 IPv6"),
        one_of(SERVICE, "spec.ipFamilyPolicy", "SingleStack PreferDualStack RequireDualStack")
            .even_if_empty(),
        label_map(SERVICE, "spec.selector"),
    ]
}

fn ports() -> Vec<Constraint> {
    vec![
        refuse(SERVICE, "", "a Service needs ports, unless it is headless or an ExternalName", |_, near| {
            let spec = near.spec();
            spec["ports"].is_null() && spec["clusterIP"] != "None" && spec["type"] != "ExternalName"
        }),
        refuse(
            SERVICE,
            "spec.ports",
            "when there are several ports, each needs a name of its own",
            |v, _| {
                v.items().len() > 1 && v.items().iter().any(|port| lacks(port, "name"))
                    || repeats(v.items(), "name")
            },
        ),
        distinct(SERVICE, "spec.ports", "port protocol"),
        distinct(SERVICE, "spec.ports", "nodePort protocol"),
        formatted(SERVICE, "spec.ports[*].name", DNS_LABEL),
        within(SERVICE, "spec.ports[*].port", 1, 65_535),
        refuse(SERVICE, "spec.ports[*].targetPort", BAD_PORT, |v, _| v != 0 && bad_port(v)),
        one_of(SERVICE, "spec.ports[*].protocol", "TCP UDP SCTP"),
        formatted(SERVICE, "spec.{ports[*].appProtocol,loadBalancerClass}", LABEL_KEY).even_if_empty(),
        refuse(SERVICE, "spec.ports[*].nodePort", "a ClusterIP Service takes no nodePort", |v, near| {
            is_nonzero(v) && is_internal(near.spec())
        }),
        refuse(
            SERVICE,
            "spec.{ports[*].nodePort,healthCheckNodePort}",
            "a node port is from 30000 to 32767, unless the cluster has another range",
            |v, near| is_exposed(near.spec()) && is_nonzero(v) && outside(v, 30_000, 32_767),
        ),
        refuse(
            SERVICE,
            "spec.healthCheckNodePort",
            "this is only for a LoadBalancer with externalTrafficPolicy: Local",
            |v, near| {
                is_nonzero(v)
                    && (near.spec()["type"] != "LoadBalancer"
                        || near.spec()["externalTrafficPolicy"] != "Local")
            },
        ),
    ]
}

fn traffic() -> Vec<Constraint> {
    vec![
        one_of(SERVICE, "spec.sessionAffinity", "ClientIP None"),
        refuse(
            SERVICE,
            "spec.sessionAffinityConfig.clientIP.timeoutSeconds",
            "this must be from 1 to 86400",
            |v, near| near.spec()["sessionAffinity"] == "ClientIP" && outside(v, 1, 86_400),
        ),
        one_of(SERVICE, "spec.{externalTrafficPolicy,internalTrafficPolicy}", "Cluster Local"),
        refuse(
            SERVICE,
            "spec",
            "externalTrafficPolicy is only for a Service that is reachable from outside",
            |v, _| v["externalTrafficPolicy"].is_string() && is_internal(v) && lacks(v, "externalIPs"),
        ),
        refuse(
            SERVICE,
            "spec",
            "this Service has load balancer settings, but is not a LoadBalancer",
            |v, _| {
                let settings = "loadBalancerSourceRanges loadBalancerClass allocateLoadBalancerNodePorts";
                v["type"] != "LoadBalancer" && count_set(v, settings) > 0
            },
        ),
        formatted(SERVICE, "spec.loadBalancerSourceRanges[*]", CIDR),
        one_of(SERVICE, "spec.trafficDistribution", "PreferClose").even_if_empty().since(31).until(33),
        one_of(SERVICE, "spec.trafficDistribution", "PreferClose PreferSameZone PreferSameNode")
            .even_if_empty()
            .since(34),
    ]
}

//! Constraints on a pod spec as a whole: its identity, its network and its security context.

use serde_json::Value;

use super::constraint::On::{Kind, Pod};
use super::constraint::*;
use super::formats::*;
use super::predicates::*;
use crate::manifest::{Lenient, containers};

const APP_ARMOR: &str = "container.apparmor.security.beta.kubernetes.io/";
const DELETION_COST: &str = "controller.kubernetes.io/pod-deletion-cost";
/// The pod's security context, and each container's.
const CONTEXTS: &str = "{securityContext,containers[*].securityContext,initContainers[*].securityContext}";

fn bad_profile(profile: &Value, _: &Near) -> bool {
    profile.is_object()
        && (lacks(profile, "type")
            || none_of(&profile["type"], "RuntimeDefault Unconfined Localhost")
            || (profile["type"] == "Localhost") == lacks(profile, "localhostProfile"))
}

fn shares_a_host_port(list: &Value, near: &Near) -> bool {
    let fields = match near.pod["hostNetwork"] == true {
        true => "containerPort protocol hostIP",
        false => "hostPort protocol hostIP",
    };
    repeats(list.items().iter().flat_map(|container| container["ports"].items()), fields)
}

fn bad_app_armor_annotation(_: &Value, near: &Near) -> bool {
    near.pod_metadata["annotations"].entries().any(|(key, profile)| {
        key.strip_prefix(APP_ARMOR).is_some_and(|name| {
            let is_known = matches!(profile.text(), "" | "runtime/default" | "unconfined")
                || profile.text().starts_with("localhost/");
            !is_known || !containers(near.pod).any(|container| container["name"] == name)
        })
    })
}

fn bad_deletion_cost(_: &Value, near: &Near) -> bool {
    near.pod_metadata["annotations"][DELETION_COST]
        .as_str()
        .is_some_and(|cost| cost.parse::<i32>().is_err() || cost != "0" && cost.starts_with(['+', '0']))
}

pub fn table() -> Vec<Constraint> {
    [basics(), networking(), security(), annotations()].into_iter().flatten().collect()
}

fn basics() -> Vec<Constraint> {
    vec![
        refuse(
            Kind("Pod|Deployment|StatefulSet|DaemonSet|ReplicaSet|Job|CronJob"),
            "",
            "it needs a pod spec",
            |_, near| near.resource.pod().is_some_and(|pod| pod.spec.is_null()),
        ),
        refuse(Pod, "", "a pod needs at least one container", |v, _| lacks(v, "containers")),
        refuse(Pod, "", "two containers have the same name", |v, _| repeats(containers(v), "name")),
        refuse(
            Pod,
            "initContainers[*]",
            "an init container takes probes and lifecycle hooks only with restartPolicy: Always",
            |v, _| {
                v["restartPolicy"] != "Always"
                    && count_set(v, "livenessProbe readinessProbe startupProbe lifecycle") > 0
            },
        )
        .even_if_empty(),
        refuse(Pod, "containers[*].restartPolicy", "only an init container takes a restartPolicy", |v, _| {
            v.is_string()
        })
        .since(29)
        .until(33),
        one_of(Pod, "initContainers[*].restartPolicy", "Always").since(29).until(33),
        one_of(Pod, "restartPolicy", "Always OnFailure Never"),
        at_least(Pod, "activeDeadlineSeconds", 1),
        formatted(Pod, "{serviceAccountName,hostAliases[*].hostnames[*]}", DNS_NAME),
        formatted(Pod, "readinessGates[*].conditionType", LABEL_KEY).even_if_empty(),
        one_of(Pod, "os.name", "linux windows").even_if_empty(),
    ]
}

fn networking() -> Vec<Constraint> {
    vec![
        formatted(Pod, "{hostname,subdomain}", DNS_LABEL),
        one_of(Pod, "dnsPolicy", "ClusterFirst ClusterFirstWithHostNet Default None"),
        refuse(Pod, "", "dnsPolicy: None needs dnsConfig.nameservers", |v, _| {
            v["dnsPolicy"] == "None" && v["dnsConfig"]["nameservers"].is_null()
        }),
        refuse(Pod, "dnsConfig.nameservers", "a pod has at most 3 name servers", |v, _| v.items().len() > 3),
        refuse(Pod, "dnsConfig.searches[*]", "a search domain is a lower-case DNS name", |v, _| {
            v != "." && v.as_str().is_some_and(|domain| !(ROOTED_DNS_NAME.holds)(&domain.replace('_', "a")))
        }),
        needs(Pod, "dnsConfig.options[*]", "name"),
        formatted(Pod, "hostAliases[*].ip dnsConfig.nameservers[*]", IP).even_if_empty(),
        refuse(Pod, "containers", "two ports take the same host port", shares_a_host_port),
        refuse(
            Pod,
            "containers[*].ports[*]",
            "with hostNetwork, hostPort must equal containerPort",
            |v, near| {
                near.pod["hostNetwork"] == true
                    && is_nonzero(&v["hostPort"])
                    && v["hostPort"] != v["containerPort"]
            },
        ),
    ]
}

fn security() -> Vec<Constraint> {
    let profile = "the type is RuntimeDefault, Unconfined, or Localhost with a localhostProfile";
    vec![
        refuse(Pod, "", "hostPID and shareProcessNamespace exclude each other", |v, _| {
            v["hostPID"] == true && v["shareProcessNamespace"] == true
        }),
        refuse(Pod, "hostUsers", "hostUsers: false excludes hostNetwork, hostPID and hostIPC", |v, near| {
            v == false && ["hostNetwork", "hostPID", "hostIPC"].iter().any(|field| near.pod[field] == true)
        })
        .since(33),
        one_of(Pod, "securityContext.fsGroupChangePolicy", "OnRootMismatch Always").even_if_empty(),
        one_of(Pod, "securityContext.supplementalGroupsPolicy", "Merge Strict").even_if_empty().since(33),
        within(
            Pod,
            &format!("{CONTEXTS}.{{runAsUser,runAsGroup,fsGroup,supplementalGroups[*]}}"),
            0,
            i32::MAX.into(),
        ),
        one_of(Pod, "securityContext.seLinuxChangePolicy", "Recursive MountOption").even_if_empty().since(33),
        formatted(Pod, "securityContext.sysctls[*].name", SYSCTL).even_if_empty(),
        distinct(Pod, "securityContext.sysctls", "name"),
        refuse(
            Pod,
            "securityContext.sysctls[*].name",
            "a pod with hostNetwork cannot set a `net.` sysctl",
            |v, near| near.pod["hostNetwork"] == true && v.text().starts_with("net."),
        )
        .since(29),
        refuse(Pod, &format!("{CONTEXTS}.seccompProfile"), profile, bad_profile).even_if_empty(),
        formatted(Pod, &format!("{CONTEXTS}.seccompProfile.localhostProfile"), RELATIVE_PATH),
        refuse(Pod, &format!("{CONTEXTS}.appArmorProfile"), profile, bad_profile).since(30),
    ]
}

fn annotations() -> Vec<Constraint> {
    vec![
        refuse(
            Pod,
            "",
            "an AppArmor annotation names one of the pod's containers, and is runtime/default, \
             unconfined or localhost/NAME",
            bad_app_armor_annotation,
        ),
        refuse(
            Pod,
            "",
            format!("the annotation {DELETION_COST} must be a 32-bit integer"),
            bad_deletion_cost,
        ),
    ]
}

//! Constraints on Deployments, StatefulSets, DaemonSets and their disruption budgets.

use serde_json::Value;

use super::constraint::On::Kind;
use super::constraint::*;
use super::formats::*;
use super::predicates::*;
use crate::manifest::{Selector, labels};

const CONTROLLERS: On = Kind("Deployment|StatefulSet|DaemonSet|ReplicaSet");
const SELECTING: On = Kind("Deployment|StatefulSet|DaemonSet|ReplicaSet|PodDisruptionBudget");
const ROLLING: On = Kind("Deployment|DaemonSet|PodDisruptionBudget");
const DEPLOYMENT: On = Kind("Deployment");
const STATEFUL_SET: On = Kind("StatefulSet");
const BUDGET: On = Kind("PodDisruptionBudget");

pub fn misses_its_pods(spec: &Value) -> bool {
    let own = labels(&spec["template"]["metadata"]["labels"]);
    Selector::read(&spec["selector"]).is_some_and(|selector| !selector.matches(&own))
}

/// With `OnDelete` the server does not look at a DaemonSet's rolling update.
fn rolls(near: &Near) -> bool {
    near.spec()["updateStrategy"]["type"] != "OnDelete"
}

pub fn table() -> Vec<Constraint> {
    let unavailable =
        "spec.{strategy,updateStrategy}.rollingUpdate.maxUnavailable spec.{minAvailable,maxUnavailable}";
    let amounts = format!("{unavailable} spec.{{strategy,updateStrategy}}.rollingUpdate.maxSurge");
    vec![
        refuse(CONTROLLERS, "spec", "the selector does not match the labels of the pod template", |v, _| {
            misses_its_pods(v)
        }),
        refuse(CONTROLLERS, "spec", "a controller's selector cannot be empty", |v, _| {
            v.is_object() && Selector::read(&v["selector"]).is_none_or(|selector| selector.0.is_empty())
        }),
        label_selector(SELECTING, "spec.selector"),
        formatted(CONTROLLERS, "spec.selector.matchExpressions[*].values[*]", LABEL_VALUE),
        formatted(BUDGET, "spec.selector.matchExpressions[*].values[*]", LABEL_VALUE).since(27),
        at_least(CONTROLLERS, "spec.{replicas,minReadySeconds,updateStrategy.rollingUpdate.partition}", 0),
        at_least(Kind("Deployment|DaemonSet"), "spec.revisionHistoryLimit", 0),
        one_of(CONTROLLERS, "spec.template.spec.restartPolicy", "Always"),
        refuse(
            CONTROLLERS,
            "spec.template.spec.activeDeadlineSeconds",
            "the pods of this kind cannot have a deadline",
            |v, _| v.is_number(),
        ),
        one_of(DEPLOYMENT, "spec.strategy.type", "RollingUpdate Recreate"),
        one_of(Kind("StatefulSet|DaemonSet"), "spec.updateStrategy.type", "RollingUpdate OnDelete"),
        refuse(
            Kind("Deployment|StatefulSet"),
            "spec.{strategy,updateStrategy}",
            "rollingUpdate needs the type RollingUpdate",
            |v, _| none_of(&v["type"], "RollingUpdate") && v["rollingUpdate"].is_object(),
        ),
        refuse(ROLLING, &amounts, "this must be a number, without quotes, or a percentage", |v, near| {
            rolls(near) && (v.is_string() || v.is_i64()) && count_or_percent(v).is_none()
        })
        .even_if_empty(),
        refuse(ROLLING, unavailable, "this cannot be more than 100%", |v, near| {
            rolls(near) && v.is_string() && count_or_percent(v).is_some_and(|percent| percent > 100)
        }),
        refuse(
            DEPLOYMENT,
            "spec.strategy.rollingUpdate",
            "maxSurge and maxUnavailable cannot both be 0",
            |v, _| {
                count_or_percent(&v["maxSurge"]) == Some(0)
                    && count_or_percent(&v["maxUnavailable"]) == Some(0)
            },
        ),
        refuse(
            Kind("DaemonSet"),
            "spec.updateStrategy.rollingUpdate",
            "exactly one of maxSurge and maxUnavailable, which is 1 by default, must be 0",
            |v, near| {
                rolls(near)
                    && (count_or_percent(&v["maxSurge"]).unwrap_or(0) == 0)
                        == (count_or_percent(&v["maxUnavailable"]).unwrap_or(1) == 0)
            },
        ),
        refuse(DEPLOYMENT, "spec", "progressDeadlineSeconds must be more than minReadySeconds", |v, _| {
            v["progressDeadlineSeconds"].as_i64().unwrap_or(600) <= v["minReadySeconds"].as_i64().unwrap_or(0)
        }),
        one_of(STATEFUL_SET, "spec.podManagementPolicy", "OrderedReady Parallel"),
        one_of(STATEFUL_SET, "spec.persistentVolumeClaimRetentionPolicy.*", "Retain Delete").since(27),
        at_least(STATEFUL_SET, "spec.ordinals.start", 0).since(27),
        refuse(
            STATEFUL_SET,
            "metadata.name spec.serviceName",
            "this becomes part of its pods' host names, so it must be a DNS label: no dots, \
             at most 63 characters",
            |v, _| is_not(v, DNS_LABEL),
        ),
        formatted(STATEFUL_SET, "spec.volumeClaimTemplates[*].metadata.name", DNS_LABEL),
        refuse(BUDGET, "spec", "minAvailable and maxUnavailable cannot both be set", |v, _| {
            count_set(v, "minAvailable maxUnavailable") > 1
        }),
        one_of(BUDGET, "spec.unhealthyPodEvictionPolicy", "IfHealthyBudget AlwaysAllow")
            .even_if_empty()
            .since(27),
    ]
}

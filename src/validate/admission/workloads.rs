//! Admission rules for controllers, Jobs, autoscalers and disruption budgets.

use serde_json::Value;

use super::On::Kind;
use super::formats::*;
use super::{On, Rule, rule};
use crate::manifest::Lenient;
use crate::manifest::selector::{Selector, labels};

const CONTROLLERS: On = Kind("Deployment|StatefulSet|DaemonSet|ReplicaSet");
const JOBS: On = Kind("Job|CronJob");

fn misses_its_pods(spec: &Value) -> bool {
    Selector::read(&spec["selector"])
        .is_some_and(|selector| !selector.matches(&labels(&spec["template"]["metadata"]["labels"])))
}

#[rustfmt::skip]
pub(super) fn rules() -> Vec<Rule> {
    let job = |rest: &str| format!("spec{rest} spec.jobTemplate.spec{rest}");
    vec![
        rule(CONTROLLERS, "spec", "the selector does not match the labels of the pod template", |v, _| misses_its_pods(v)),
        rule(CONTROLLERS, "spec", "a controller's selector cannot be empty", |v, _| v.is_object() && Selector::read(&v["selector"]).is_none_or(|selector| selector.0.is_empty())),
        rule(Kind("Deployment|StatefulSet|DaemonSet|ReplicaSet|PodDisruptionBudget|NetworkPolicy"), "spec.{selector,podSelector}", BAD_SELECTOR, |v, _| bad_selector(v)),
        rule(CONTROLLERS, "spec.{replicas,minReadySeconds}", "this cannot be negative", |v, _| outside(v, 0, i64::MAX)),
        rule(CONTROLLERS, "spec.template.spec.restartPolicy", "the pods of this kind must have restartPolicy: Always", |v, _| none_of(v, "Always")),
        rule(CONTROLLERS, "spec.template.spec.activeDeadlineSeconds", "the pods of this kind cannot have a deadline", |v, _| v.is_number()),

        rule(Kind("Deployment"), "spec.strategy.type", "the strategy is RollingUpdate or Recreate", |v, _| none_of(v, "RollingUpdate Recreate")),
        rule(Kind("StatefulSet|DaemonSet"), "spec.updateStrategy.type", "the strategy is RollingUpdate or OnDelete", |v, _| none_of(v, "RollingUpdate OnDelete")),
        rule(Kind("Deployment|StatefulSet"), "spec.{strategy,updateStrategy}", "rollingUpdate needs the type RollingUpdate", |v, _| none_of(&v["type"], "RollingUpdate") && v["rollingUpdate"].is_object()),
        rule(Kind("Deployment|DaemonSet|PodDisruptionBudget"), "spec.{strategy,updateStrategy}.rollingUpdate.{maxSurge,maxUnavailable} spec.{minAvailable,maxUnavailable}", "this must be a number, without quotes, or a percentage", |v, _| no_share(v)),
        rule(Kind("Deployment|DaemonSet|PodDisruptionBudget"), "spec.{strategy,updateStrategy}.rollingUpdate.maxUnavailable spec.{minAvailable,maxUnavailable}", "this cannot be more than 100%", |v, _| over_all(v)),
        rule(Kind("Deployment"), "spec.strategy.rollingUpdate", "maxSurge and maxUnavailable cannot both be 0", |v, _| share(&v["maxSurge"]) == Some(0) && share(&v["maxUnavailable"]) == Some(0)),
        rule(Kind("DaemonSet"), "spec.updateStrategy", "exactly one of maxSurge and maxUnavailable, which is 1 by default, must be 0", |v, _| {
            let rolling = &v["rollingUpdate"];
            v["type"] != "OnDelete" && (share(&rolling["maxSurge"]).unwrap_or(0) == 0) == (share(&rolling["maxUnavailable"]).unwrap_or(1) == 0)
        }),
        rule(Kind("Deployment"), "spec", "progressDeadlineSeconds must be more than minReadySeconds", |v, _| {
            v["progressDeadlineSeconds"].as_i64().unwrap_or(600) <= v["minReadySeconds"].as_i64().unwrap_or(0)
        }),
        rule(Kind("StatefulSet"), "spec.podManagementPolicy", "the policy is OrderedReady or Parallel", |v, _| none_of(v, "OrderedReady Parallel")),
        rule(Kind("StatefulSet"), "spec.persistentVolumeClaimRetentionPolicy.*", "the policy is Retain or Delete", |v, _| none_of(v, "Retain Delete")).since(27),
        rule(Kind("StatefulSet"), "metadata.name spec.serviceName", "this becomes part of its pods' host names, so it must be a DNS label: no dots, at most 63 characters", |v, _| is_not(v, dns_label)),

        rule(JOBS, &job(".template.spec"), "a Job's pods need restartPolicy: OnFailure or Never", |v, _| lacks(v, "restartPolicy") || v["restartPolicy"] == "Always"),
        rule(JOBS, &job(".{parallelism,completions,backoffLimit,activeDeadlineSeconds,ttlSecondsAfterFinished,startingDeadlineSeconds,successfulJobsHistoryLimit,failedJobsHistoryLimit}"), "this cannot be negative", |v, _| outside(v, 0, i64::MAX)),
        rule(JOBS, &job(""), "podFailurePolicy needs restartPolicy: Never", |v, _| v["podFailurePolicy"].is_object() && v["template"]["spec"]["restartPolicy"] == "OnFailure").since(26),
        rule(JOBS, &job(".completionMode"), "completionMode is NonIndexed or Indexed", |v, _| none_of(v, "NonIndexed Indexed")),
        rule(JOBS, &job(""), "a Job takes a selector only with manualSelector: true, and it must match its pods", |v, _| {
            // A dump from a cluster has the server's own selector, less the id in it.
            let has_own = Selector::read(&v["selector"]).is_some_and(|selector| !selector.0.is_empty());
            if v["manualSelector"] == true { misses_its_pods(v) } else { has_own }
        }),
        rule(Kind("Job"), "metadata.name", "a Job's name becomes a label, so it is at most 63 characters", |v, near| v.text().len() > 63 && near.resource.body["spec"]["manualSelector"] != true),
        rule(Kind("CronJob"), "metadata.name", "a CronJob's name is at most 52 characters", |v, _| v.text().len() > 52),
        rule(Kind("CronJob"), "spec", "the schedule is five cron fields, or a word such as @daily", |v, _| lacks(v, "schedule") || is_not(&v["schedule"], schedule)),
        rule(Kind("CronJob"), "spec.schedule", "the time zone belongs in timeZone, and not in the schedule", |v, _| v.text().contains("TZ")).since(29),
        rule(Kind("CronJob"), "spec.concurrencyPolicy", "the policy is Allow, Forbid or Replace", |v, _| none_of(v, "Allow Forbid Replace")),

        rule(Kind("PodDisruptionBudget"), "spec", "minAvailable and maxUnavailable cannot both be set", |v, _| set_among(v, "minAvailable maxUnavailable") > 1),
        rule(Kind("HorizontalPodAutoscaler"), "spec", "minReplicas must be at least 1, and maxReplicas no less", |v, _| {
            // Scaling to zero is allowed with some metrics, behind a feature gate.
            let by_outside = v["metrics"].items().iter().any(|metric| matches!(metric["type"].text(), "Object" | "External"));
            outside(&v["minReplicas"], i64::from(!by_outside), i64::MAX) || outside(&v["maxReplicas"], v["minReplicas"].as_i64().unwrap_or(1).max(1), i64::MAX)
        }),
    ]
}

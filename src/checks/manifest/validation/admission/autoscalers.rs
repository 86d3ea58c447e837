//! Constraints on HorizontalPodAutoscalers.

use serde_json::Value;

use super::constraint::On::Kind;
use super::constraint::*;
use super::formats::*;
use super::predicates::*;
use crate::manifest::Lenient;

const AUTOSCALER: On = Kind("HorizontalPodAutoscaler");
const SOURCES: &str = "resource containerResource pods object external";
const TARGETS: &str = "spec.metrics[*].{resource,containerResource,pods,object,external}.target";
const DIRECTIONS: &str = "spec.behavior.{scaleUp,scaleDown}";

fn lacks_its_source(metric: &Value, _: &Near) -> bool {
    let named = SOURCES.split(' ').find(|source| source.eq_ignore_ascii_case(metric["type"].text()));
    not_just_one(metric, SOURCES) || named.is_some_and(|source| lacks(metric, source))
}

fn has_metric_from_outside(spec: &Value) -> bool {
    spec["metrics"].items().iter().any(|metric| matches!(metric["type"].text(), "Object" | "External"))
}

pub fn table() -> Vec<Constraint> {
    vec![
        needs(AUTOSCALER, "", "spec"),
        refuse(AUTOSCALER, "spec", "minReplicas must be at least 1, and maxReplicas no less", |v, _| {
            outside(&v["minReplicas"], i64::from(!has_metric_from_outside(v)), i64::MAX)
                || outside(&v["maxReplicas"], v["minReplicas"].as_i64().unwrap_or(1).max(1), i64::MAX)
        }),
        refuse(AUTOSCALER, "spec", "scaling to zero needs the feature gate HPAScaleToZero", |v, _| {
            v["minReplicas"] == 0 && has_metric_from_outside(v)
        })
        .until(36),
        needs(AUTOSCALER, "spec.scaleTargetRef", "kind name"),
        formatted(
            AUTOSCALER,
            "spec.scaleTargetRef.{kind,name} spec.metrics[*].{pods,object,external}.metric.name",
            URL_SEGMENT,
        ),
        formatted(AUTOSCALER, "spec.metrics[*].containerResource.container", DNS_LABEL).even_if_empty(),
        refuse(
            AUTOSCALER,
            "spec.scaleTargetRef",
            "the target needs an apiVersion with a group, such as apps/v1",
            |v, _| {
                v.is_object() && v["kind"] != "ReplicationController" && !v["apiVersion"].text().contains('/')
            },
        )
        .since(34),
        refuse(
            AUTOSCALER,
            "spec.metrics[*].containerResource",
            "this needs the feature gate HPAContainerMetrics",
            |v, _| v.is_object(),
        )
        .until(26),
        one_of(AUTOSCALER, "spec.metrics[*].type", "Resource ContainerResource Pods Object External")
            .even_if_empty(),
        refuse(
            AUTOSCALER,
            "spec.metrics[*]",
            "a metric has exactly the source that its type names",
            lacks_its_source,
        ),
        needs(
            AUTOSCALER,
            "spec.metrics[*].{resource,containerResource,pods.metric,object.metric,external.metric}",
            "name",
        ),
        one_of(AUTOSCALER, &format!("{TARGETS}.type"), "Utilization Value AverageValue").even_if_empty(),
        exactly_one(
            AUTOSCALER,
            "spec.metrics[*].{resource,containerResource}.target",
            "the target",
            "averageUtilization averageValue",
        ),
        needs(AUTOSCALER, "spec.metrics[*].pods.target", "averageValue"),
        exactly_one(AUTOSCALER, "spec.metrics[*].external.target", "the target", "value averageValue"),
        refuse(
            AUTOSCALER,
            &format!("{TARGETS}.{{value,averageValue,averageUtilization}}"),
            "this must be a number or a quantity above zero",
            |v, _| bad_or_zero_quantity(v),
        )
        .even_if_empty(),
        within(AUTOSCALER, &format!("{DIRECTIONS}.stabilizationWindowSeconds"), 0, 3600),
        refuse(
            AUTOSCALER,
            &format!("{DIRECTIONS}.policies"),
            "give at least one policy, or leave the list out",
            |v, _| v.as_array().is_some_and(Vec::is_empty),
        )
        .even_if_empty(),
        one_of(AUTOSCALER, &format!("{DIRECTIONS}.selectPolicy"), "Max Min Disabled").even_if_empty(),
        one_of(AUTOSCALER, &format!("{DIRECTIONS}.policies[*].type"), "Pods Percent").even_if_empty(),
        at_least(
            AUTOSCALER,
            &format!("{DIRECTIONS}.policies[*].value spec.targetCPUUtilizationPercentage"),
            1,
        ),
        within(AUTOSCALER, &format!("{DIRECTIONS}.policies[*].periodSeconds"), 1, 1800),
    ]
}

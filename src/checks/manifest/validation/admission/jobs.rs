//! Constraints on Jobs and CronJobs.

use serde_json::Value;

use super::constraint::On::{Job, Kind};
use super::constraint::*;
use super::controllers::misses_its_pods;
use super::formats::*;
use super::predicates::*;
use crate::manifest::{Lenient, Selector, containers};

const CRON_JOB: On = Kind("CronJob");
const FAILURE_RULES: &str = "podFailurePolicy.rules[*]";

fn bad_job_selector(spec: &Value, near: &Near) -> bool {
    if spec["manualSelector"] == true {
        return near.resource.is("CronJob") || misses_its_pods(spec);
    }
    // The server labels the pods with the Job's name.
    let selector = Selector::read(&spec["selector"]).unwrap_or_default();
    selector.0.iter().any(|requirement| !requirement.key.ends_with("job-name"))
}

fn bad_exit_codes(codes: &Value, near: &Near) -> bool {
    let values: Vec<i64> = codes["values"].items().iter().filter_map(Value::as_i64).collect();
    let is_unknown_container = |name: &str| {
        near.resource
            .pod()
            .is_some_and(|pod| !containers(pod.spec).any(|container| container["name"] == name))
    };
    lacks(codes, "values")
        || !values.is_sorted_by(|a, b| a < b)
        || codes["operator"] == "In" && values.contains(&0)
        || codes["containerName"].as_str().is_some_and(is_unknown_container)
}

fn exceeds_completions(count: &Value, spec: &Value) -> bool {
    spec["completions"].as_i64().is_some_and(|completions| outside(count, i64::MIN, completions))
}

fn bad_success_rule(spec: &Value, _: &Near) -> bool {
    spec["successPolicy"]["rules"].items().iter().any(|rule| {
        let count = &rule["succeededCount"];
        lacks(rule, "succeededCount") && lacks(rule, "succeededIndexes")
            || outside(count, 0, i64::MAX)
            || exceeds_completions(count, spec)
    })
}

pub fn table() -> Vec<Constraint> {
    vec![
        refuse(Job, "template.spec", "a Job's pods need restartPolicy: OnFailure or Never", |v, _| {
            lacks(v, "restartPolicy") || v["restartPolicy"] == "Always"
        }),
        at_least(
            Job,
            "{parallelism,completions,backoffLimit,activeDeadlineSeconds,ttlSecondsAfterFinished}",
            0,
        ),
        one_of(Job, "completionMode", "NonIndexed Indexed").even_if_empty(),
        refuse(Job, "", "an Indexed Job needs completions", |v, _| {
            v["completionMode"] == "Indexed" && lacks(v, "completions") && !lacks(v, "parallelism")
        }),
        refuse(
            Job,
            "",
            "backoffLimitPerIndex needs completionMode: Indexed, and maxFailedIndexes needs both",
            |v, _| {
                count_set(v, "backoffLimitPerIndex maxFailedIndexes") > 0
                    && (v["completionMode"] != "Indexed" || lacks(v, "backoffLimitPerIndex"))
            },
        )
        .since(29),
        at_least(Job, "{backoffLimitPerIndex,maxFailedIndexes}", 0).since(29),
        refuse(Job, "", "maxFailedIndexes is at most completions", |v, _| {
            exceeds_completions(&v["maxFailedIndexes"], v)
        })
        .since(29),
        refuse(
            Job,
            "",
            "a success rule needs succeededIndexes, or a succeededCount from 0 to completions",
            bad_success_rule,
        )
        .since(31),
        refuse(Job, "", "successPolicy needs completionMode: Indexed, and rules", |v, _| {
            v["successPolicy"].is_object()
                && (v["completionMode"] != "Indexed" || lacks(&v["successPolicy"], "rules"))
        })
        .since(31),
        one_of(Job, "podReplacementPolicy", "TerminatingOrFailed Failed").even_if_empty().since(29),
        refuse(Job, "", "podFailurePolicy needs restartPolicy: Never", |v, _| {
            v["podFailurePolicy"].is_object() && v["template"]["spec"]["restartPolicy"] == "OnFailure"
        })
        .since(26),
        one_of(Job, &format!("{FAILURE_RULES}.action"), "Count FailIndex FailJob Ignore")
            .even_if_empty()
            .since(26),
        exactly_one(Job, FAILURE_RULES, "a rule", "onExitCodes onPodConditions").since(26),
        formatted(Job, &format!("{FAILURE_RULES}.onPodConditions[*].type"), LABEL_KEY)
            .even_if_empty()
            .since(26),
        one_of(Job, &format!("{FAILURE_RULES}.onPodConditions[*].status"), "True False Unknown").since(26),
        one_of(Job, &format!("{FAILURE_RULES}.onExitCodes.operator"), "In NotIn").even_if_empty().since(26),
        refuse(
            Job,
            &format!("{FAILURE_RULES}.onExitCodes"),
            "exit codes are in rising order, without 0 for In, and of one of the pod's containers",
            bad_exit_codes,
        )
        .since(26),
        refuse(
            Job,
            "",
            "a Job takes a selector only with manualSelector: true, and it must match its pods; \
             a CronJob takes neither",
            bad_job_selector,
        ),
        refuse(
            Kind("Job"),
            "metadata.name",
            "a Job's name becomes a label, so it is at most 63 characters",
            |v, near| v.text().len() > 63 && near.spec()["manualSelector"] != true,
        ),
        refuse(
            Kind("Job"),
            "metadata.name",
            "an Indexed Job's name becomes part of its pods' host names, so it has no dots",
            |v, near| {
                v.text().contains('.')
                    && near.spec()["completionMode"] == "Indexed"
                    && near.spec()["completions"] != 0
            },
        ),
        refuse(CRON_JOB, "metadata.name", "a CronJob's name is at most 52 characters", |v, _| {
            v.text().len() > 52
        }),
        formatted(CRON_JOB, "spec.schedule", SCHEDULE).even_if_empty(),
        refuse(
            CRON_JOB,
            "spec.schedule",
            "the time zone belongs in timeZone, and not in the schedule",
            |v, _| v.text().contains("TZ"),
        )
        .since(29),
        formatted(CRON_JOB, "spec.timeZone", TIME_ZONE).even_if_empty(),
        one_of(CRON_JOB, "spec.concurrencyPolicy", "Allow Forbid Replace"),
        at_least(
            CRON_JOB,
            "spec.{startingDeadlineSeconds,successfulJobsHistoryLimit,failedJobsHistoryLimit}",
            0,
        ),
    ]
}

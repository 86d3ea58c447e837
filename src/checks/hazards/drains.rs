//! Finds disruption budgets that newly allow no eviction.

use std::collections::HashMap;

use serde_json::Value;

use super::existing::{Existing, Workloads};
use super::hooks::lasts;
use super::upgrade::Upgrade;
use crate::manifest::{Lenient, Resource, Selector};
use crate::model::{Finding, Rule};
use crate::noise::MaskedRender;
use crate::support::count;

pub fn find(upgrade: &Upgrade) -> Vec<Finding> {
    let blocked = |render| blocked(render, upgrade.installer.namespace);
    let now = blocked(upgrade.renders.head);
    let before = if now.is_empty() { Vec::new() } else { blocked(upgrade.renders.base) };
    let was_blocked = |budget: &Resource| {
        upgrade
            .predecessor(budget)
            .is_some_and(|old| before.iter().any(|(known, ..)| known.digest == old.digest))
    };
    let finding = |(budget, cause, remedy): (&Resource, String, &str)| {
        Finding::warning(
            Rule::BlockedDrain,
            format!("{cause}, so no node with one of its pods can be drained; {remedy}"),
        )
        .about(budget)
        .at("spec")
    };
    now.into_iter().filter(|(budget, ..)| !was_blocked(budget)).map(finding).collect()
}

/// Each budget that allows no eviction, with the cause and the remedy.
fn blocked<'a>(render: &'a MaskedRender, namespace: &str) -> Vec<(&'a Resource, String, &'static str)> {
    let all = || render.all().map(|one| &one.resource);
    let mut budgets = Vec::from_iter(all().filter(|one| one.is("PodDisruptionBudget")));
    budgets.sort_by_key(|one| one.identity(""));
    let workloads = Workloads::among(all().filter(|one| !budgets.is_empty() && lasts(one)));
    let existing = Existing::new(std::iter::empty(), &workloads, namespace);
    let least: HashMap<(&str, &str), i64> = all()
        .filter(|one| one.is("HorizontalPodAutoscaler") || one.kind() == "ScaledObject")
        .map(|one| &one.body["spec"])
        .map(|spec| {
            (
                (
                    spec["scaleTargetRef"]["kind"].as_str().unwrap_or("Deployment"),
                    spec["scaleTargetRef"]["name"].text(),
                ),
                spec["minReplicas"].as_i64().or(spec["minReplicaCount"].as_i64()).unwrap_or(1),
            )
        })
        .collect();
    let replicas = |one: &Resource| {
        least.get(&(one.kind(), one.name())).copied().or(one.body["spec"]["replicas"].as_i64()).unwrap_or(1)
    };
    let (mut found, mut guarded) = (Vec::new(), HashMap::new());
    for budget in budgets {
        let spec = &budget.body["spec"];
        let selected = Selector::read(&spec["selector"])
            .map(|selector| existing.selected(&selector, budget.namespace(namespace)))
            .unwrap_or_default();
        // A drain leaves the pods of a DaemonSet where they are.
        if selected.iter().all(|one| one.is("DaemonSet") || replicas(one) == 0) {
            continue;
        }
        let shared =
            selected.iter().filter_map(|one| Some((one, guarded.insert(one.digest, budget)?))).last();
        let unscalable =
            selected.iter().find(|one| one.is("Job") || one.is("CronJob") || one.is("DaemonSet"));
        // A Job's pods come and go, and nobody knows how many nodes there are.
        let pods: i64 =
            selected.iter().filter(|one| !one.is("Job") && !one.is("CronJob")).map(|one| replicas(one)).sum();
        let is_counted = pods > 0 && !selected.iter().any(|one| one.is("DaemonSet"));
        let (cause, remedy) = match (shared, unscalable) {
            (Some((one, other)), _) => (
                format!(
                    "{} selects the pods of {} too, and a pod under two budgets cannot be evicted",
                    other.label(),
                    one.label()
                ),
                "narrow one selector",
            ),
            (_, Some(one)) if !spec["maxUnavailable"].is_null() || spec["minAvailable"].is_string() => (
                format!("it selects the pods of {}, for which it cannot be computed", one.label()),
                "leave those out of its selector",
            ),
            _ if is_counted
                && (amount(&spec["maxUnavailable"], pods) == Some(0)
                    || amount(&spec["minAvailable"], pods) >= Some(pods)) =>
            {
                (
                    format!("with {} it allows no eviction", count(pods as usize, "pod")),
                    "let one be unavailable, or leave the budget out",
                )
            }
            _ => continue,
        };
        found.push((budget, cause, remedy));
    }
    found
}

/// A number of pods, or a percentage of them, which is rounded up.
fn amount(value: &Value, pods: i64) -> Option<i64> {
    let share = || value.text().strip_suffix('%')?.parse::<i64>().ok();
    value.as_i64().or_else(|| Some(share()?.saturating_mul(pods).saturating_add(99) / 100))
}

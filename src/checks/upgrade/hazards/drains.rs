//! Finds disruption budgets that newly allow no eviction.

use std::collections::{HashMap, HashSet};

use serde_json::Value;

use super::existing::{Existing, Workloads};
use super::upgrade::Upgrade;
use crate::checks::lifetime::lasts;
use crate::manifest::{Lenient, Resource, Selector};
use crate::model::{Finding, Rule};
use crate::noise::MaskedRender;
use crate::support::count;

/// Why a budget allows no eviction.
struct Blockage {
    cause: String,
    remedy: &'static str,
}

pub fn find(upgrade: &Upgrade) -> Vec<Finding> {
    let namespace = upgrade.installer.namespace;
    let now = blocked(upgrade.renders.head, namespace);
    if now.is_empty() {
        return Vec::new();
    }
    let before: HashSet<_> =
        blocked(upgrade.renders.base, namespace).iter().map(|(budget, _)| budget.digest).collect();
    let mut findings = Vec::new();
    for (budget, Blockage { cause, remedy }) in now {
        if upgrade.counterparts().predecessor(budget).is_none_or(|old| !before.contains(&old.digest)) {
            let message = format!("{cause}, so no node with one of its pods can be drained; {remedy}");
            findings.push(Finding::new(Rule::BlockedDrain, message).about(budget).at("spec"));
        }
    }
    findings
}

/// Each budget that allows no eviction.
fn blocked<'a>(render: &'a MaskedRender, namespace: &str) -> Vec<(&'a Resource, Blockage)> {
    let all = || render.all().map(|one| &one.resource);
    let mut budgets = Vec::from_iter(all().filter(|one| one.is("PodDisruptionBudget")));
    if budgets.is_empty() {
        return Vec::new();
    }
    budgets.sort_by_key(|one| one.identity(""));
    let workloads = Workloads::among(all().filter(|one| lasts(one)));
    let existing = Existing::new(std::iter::empty(), &workloads, namespace);
    let minimums = autoscaler_minimums(render, namespace);
    let replicas = |one: &Resource| {
        let scaled = minimums.get(&(one.namespace(namespace), one.kind(), one.name())).copied();
        scaled.or(one.body["spec"]["replicas"].as_i64()).unwrap_or(1)
    };
    let mut found = Vec::new();
    let mut budget_of = HashMap::new();
    for budget in budgets {
        let spec = &budget.body["spec"];
        let selected = Selector::read(&spec["selector"])
            .map(|selector| existing.selected(&selector, budget.namespace(namespace)))
            .unwrap_or_default();
        // A drain leaves the pods of a DaemonSet where they are.
        if selected.iter().all(|one| one.is("DaemonSet") || replicas(one) == 0) {
            continue;
        }
        let mut overlap = None;
        for workload in &selected {
            if let Some(other) = budget_of.insert(workload.digest, budget) {
                overlap = Some(under_two_budgets(workload, other));
            }
        }
        let blockage = overlap
            .or_else(|| not_computable(spec, &selected))
            .or_else(|| too_strict(spec, &selected, replicas));
        found.extend(blockage.map(|blockage| (budget, blockage)));
    }
    found
}

/// The fewest replicas that autoscalers allow, by the namespace, kind and name of what they scale.
fn autoscaler_minimums<'a>(
    render: &'a MaskedRender,
    namespace: &'a str,
) -> HashMap<(&'a str, &'a str, &'a str), i64> {
    let mut minimums = HashMap::new();
    for scaler in render.all().filter(|one| one.is("HorizontalPodAutoscaler") || one.kind() == "ScaledObject")
    {
        let spec = &scaler.body["spec"];
        let minimum = spec["minReplicas"].as_i64().or(spec["minReplicaCount"].as_i64()).unwrap_or(1);
        minimums.insert(scaler.scale_target(namespace), minimum);
    }
    minimums
}

fn under_two_budgets(workload: &Resource, other: &Resource) -> Blockage {
    let cause = format!(
        "{} selects the pods of {} too, and a pod under two budgets cannot be evicted",
        other.label(),
        workload.label()
    );
    Blockage { cause, remedy: "narrow one selector" }
}

/// `maxUnavailable` and percentages need a number of replicas, which some kinds do not have.
fn not_computable(spec: &Value, selected: &[&Resource]) -> Option<Blockage> {
    let unscalable = selected.iter().find(|one| one.is("Job") || one.is("CronJob") || one.is("DaemonSet"))?;
    let needs_replicas = !spec["maxUnavailable"].is_null() || spec["minAvailable"].is_string();
    needs_replicas.then(|| Blockage {
        cause: format!("it selects the pods of {}, for which it cannot be computed", unscalable.label()),
        remedy: "leave those out of its selector",
    })
}

fn too_strict(spec: &Value, selected: &[&Resource], replicas: impl Fn(&Resource) -> i64) -> Option<Blockage> {
    // A Job's pods come and go, and nobody knows how many nodes there are.
    let lasting = selected.iter().copied().filter(|one| !one.is("Job") && !one.is("CronJob"));
    let pods: i64 = lasting.map(replicas).sum();
    if pods <= 0 || selected.iter().any(|one| one.is("DaemonSet")) {
        return None;
    }
    let needs_all =
        amount(&spec["maxUnavailable"], pods) == Some(0) || amount(&spec["minAvailable"], pods) >= Some(pods);
    needs_all.then(|| Blockage {
        cause: format!("with {} it allows no eviction", count(pods as usize, "pod")),
        remedy: "let one be unavailable, or leave the budget out",
    })
}

/// A number of pods, or a percentage of them, which is rounded up.
fn amount(value: &Value, pods: i64) -> Option<i64> {
    let share = || value.text().strip_suffix('%')?.parse::<i64>().ok();
    value.as_i64().or_else(|| Some(share()?.saturating_mul(pods).saturating_add(99) / 100))
}

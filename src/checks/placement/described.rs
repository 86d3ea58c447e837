//! One described cluster: its answers for each release, and what they mean.

use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};

use super::admitted::{AdmittedPods, read_manifests};
use super::scheduler::cluster::{Cluster, Node};
use super::scheduler::workload::Timing;
use super::scheduler::{Answer, place, pools};
use crate::config::PlacementRule;
use crate::manifest::{Labels, Render, Resource};
use crate::model::{Circumstance, Finding, Placement, Rule};
use crate::support::{Digest, Memo, count, read_text, shown, some_of};
use crate::targets::Target;

pub struct DescribedCluster<'a> {
    pub cluster: Cluster,
    pub rules: &'a [PlacementRule],
    /// By the release, and by the one that it replaces.
    answers: Memo<(Digest, Option<Digest>), Arc<Vec<Answer>>>,
}

pub fn clusters<'a>(target: &'a Target) -> Result<Vec<DescribedCluster<'a>>> {
    let mut clusters = Vec::new();
    let mut add = |name: &str, pools, nodes: Render, rules: &'a [PlacementRule]| {
        let cluster = Cluster::new(name, pools, &nodes).with_context(|| format!("in the cluster {name}"))?;
        ensure!(
            rules.iter().all(|rule| rule.never_on.len() + rule.only_on.len() > 0),
            "a rule of the cluster {name} needs `never_on` or `only_on`"
        );
        clusters.push(DescribedCluster { cluster, rules, answers: Memo::default() });
        Ok::<_, anyhow::Error>(())
    };
    for (name, section) in target.matrix.clusters.iter() {
        add(name, &section.pools, read_manifests(target, &section.nodes)?, &section.rules)?;
    }
    for file in &target.matrix.caller.nodes {
        let name = file.file_stem().unwrap_or_default().to_string_lossy();
        add(&name, &[], target.reader.file(&read_text(file)?, &shown(file)), &[])?;
    }
    Ok(clusters)
}

impl DescribedCluster<'_> {
    pub fn answers(&self, pods: &AdmittedPods, installed: Option<&AdmittedPods>) -> Arc<Vec<Answer>> {
        let installed = installed.filter(|installed| installed.digest != pods.digest);
        let key = (pods.digest, installed.map(|installed| installed.digest));
        self.answers.get(key, || {
            Arc::new(place(&self.cluster, &pods.release, installed.map(|installed| &installed.release)))
        })
    }

    pub fn findings(&self, pods: &AdmittedPods, answers: &[Answer]) -> Vec<Finding> {
        let name = &self.cluster.name;
        let mut findings = Vec::new();
        for (resource, answer) in pods.resources.iter().zip(answers) {
            let mut add = |finding: Finding| {
                findings.push(Finding { cluster: Some(name.clone()), ..finding.about(resource) })
            };
            match answer.fits {
                Some(false) => add(Finding {
                    pods: answer.pods,
                    ..Finding::new(Rule::Unschedulable, format!("on {name}, {}", answer.reason))
                }),
                None => add(Finding::new(
                    Rule::Placement,
                    format!("on {name}, whether it fits cannot be decided: {}", answer.reason),
                )
                .given(Circumstance::Informative)),
                Some(true) => {}
            }
            if let Some(reason) = &answer.stuck_rollout {
                let message = format!(
                    "on {name}, a rolling update would hang: no pod may be unavailable, \
                     and as for the surge, {reason}"
                );
                add(Finding::new(Rule::StuckRollout, message));
            }
            for rule in self.rules.iter().filter(|rule| rule.select.matches(resource)) {
                let never_on = self.against_rule(answer, "never_on", &rule.never_on, false);
                let only_on = self.against_rule(answer, "only_on", &rule.only_on, true);
                never_on.into_iter().chain(only_on).for_each(&mut add);
            }
        }
        findings
    }

    /// `wanted` is whether the rule asks for nodes with all the labels, or forbids them.
    fn against_rule(&self, answer: &Answer, rule: &str, labels: &Labels, wanted: bool) -> Option<Finding> {
        let has_all = |node: &Node| labels.iter().all(|(key, value)| node.labels.get(key) == Some(value));
        let nodes = answer.possible.iter().map(|&node| &self.cluster.nodes[node]);
        let wrong: Vec<&str> =
            nodes.filter(|node| has_all(node) != wanted).map(|node| node.name.as_str()).collect();
        if labels.is_empty() || wrong.is_empty() {
            return None;
        }
        let pairs: Vec<String> = labels.iter().map(|(key, value)| format!("{key}={value}")).collect();
        let (name, nodes) = (&self.cluster.name, some_of(&wrong, 4));
        let message = format!("on {name}, it may land on {nodes}, against {rule} {}", pairs.join(","));
        Some(Finding::new(Rule::Placement, message).because(format!("{rule} {pairs:?} {wrong:?}")))
    }

    /// The answer as the report has it.
    pub fn placement(&self, resource: &Resource, answer: &Answer, cells: &[String]) -> Placement {
        let name = |&node: &usize| self.cluster.nodes[node].name.clone();
        Placement {
            cells: cells.to_vec(),
            resource: resource.label(),
            cluster: self.cluster.name.clone(),
            fits: answer.fits,
            eligible_nodes: answer.eligible.iter().map(name).collect(),
            eligible_pools: pools(&self.cluster, &answer.eligible),
            reason: answer.reason.clone(),
            ..Placement::default()
        }
    }

    /// How a workload's answer differs from the baseline's.
    pub fn moves(&self, before: &Answer, after: &Answer, timing: Timing) -> Vec<String> {
        let stake = match timing {
            Timing::BeforeUpgrade => ", so `helm upgrade` will hang",
            Timing::BeforeInstall => ", so `helm install` will hang",
            _ => "",
        };
        let fit = match (before.fits, after.fits) {
            (old, new) if old == new => None,
            (_, Some(false)) => Some(format!("it no longer fits{stake}")),
            (_, Some(true)) => Some("it now fits".to_owned()),
            (_, None) => Some("whether it fits can no longer be decided".to_owned()),
        };
        let describe = |answer: &Answer| match pools(&self.cluster, &answer.eligible) {
            none if none.is_empty() => "no node".to_owned(),
            pools => format!("{} ({})", some_of(&pools, 5), count(answer.eligible.len(), "node")),
        };
        let moved = (before.eligible != after.eligible)
            .then(|| format!("its eligible pools move from {} to {}", describe(before), describe(after)));
        fit.into_iter().chain(moved).collect()
    }
}

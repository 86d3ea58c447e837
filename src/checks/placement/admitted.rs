//! Turns renders into what the scheduler is asked to place, after any Kyverno policies.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::scheduler::workload::{ReleasePods, Timing, Workload, pod_of};
use crate::manifest::canonical::canonical;
use crate::manifest::{FieldPath, Render, Resource, labels};
use crate::model::{Finding, Rule};
use crate::noise::MaskedRender;
use crate::support::{Digest, Phases, shown};
use crate::targets::Target;
use crate::tools::{Admitted, blind_spots, is_namespaced, is_policy, kyverno};

/// A release, with the resource behind each of its workloads.
pub struct AdmittedPods<'a> {
    pub release: ReleasePods,
    pub resources: Vec<&'a Resource>,
    /// What the policies refuse.
    pub findings: Vec<Finding>,
    /// The policies' rules that could not be applied in full.
    pub blind_spots: Vec<String>,
    /// Equal for releases that are placed alike.
    pub digest: Digest,
}

/// A workload, before any policy has seen its pod.
struct Member<'a> {
    resource: &'a Resource,
    pod: Value,
    /// Whether it is a sample pod, or is rendered only by an upgrade.
    comes_after_install: bool,
}

/// The matrix's policy files and sample pods.
#[derive(Default)]
pub struct Policies {
    is_on: bool,
    files: Vec<Arc<Resource>>,
    samples: Vec<Resource>,
}

pub fn read_manifests(target: &Target, patterns: &[String]) -> Result<Render> {
    let files = target.files().read_all(patterns)?;
    let render = Render {
        chunks: files.iter().flat_map(|(path, text)| target.reader.file(text, &shown(path)).chunks).collect(),
    };
    if let Some((file, problem)) = render.problems().next() {
        bail!("{file}: {problem}");
    }
    Ok(render)
}

fn is_for_kyverno(resource: &Resource) -> bool {
    is_policy(resource) || resource.is("Namespace")
}

/// Whether it is no workload, but bears on how many pods there are or where they go.
fn bears_on_pods(resource: &Resource) -> bool {
    matches!(resource.kind(), "HorizontalPodAutoscaler" | "ScaledObject" | "RuntimeClass" | "Namespace")
}

impl<'a> AdmittedPods<'a> {
    /// `outcomes` has what the `policies` make of each member's pod.
    fn new(
        render: &MaskedRender,
        members: &[Member<'a>],
        policies: &[Value],
        outcomes: &HashMap<&Value, Admitted>,
        namespace: &str,
    ) -> Self {
        let others = Vec::from_iter(render.all().map(|one| &one.resource).filter(|one| bears_on_pods(one)));
        let mut release = ReleasePods::default();
        let mut findings = Vec::new();
        for member in members {
            let outcome = &outcomes[&member.pod];
            let refusals = outcome.refusals.iter().map(|said| format!("its pod is refused by {said}"));
            let errors = outcome.errors.iter().map(|said| format!("a policy could not be evaluated: {said}"));
            for message in refusals.chain(errors) {
                findings.push(Finding::quoting(Rule::Policy, message).about(member.resource));
            }
            let mut workload = Workload::new(member.resource, &outcome.pod, &others, namespace);
            if member.comes_after_install && workload.timing.is_resident() {
                workload.timing = Timing::Beside;
            }
            release.workloads.push(workload);
        }
        for namespace in others.iter().filter(|one| one.is("Namespace")) {
            let labels = labels(&namespace.body["metadata"]["labels"]);
            release.namespaces.insert(namespace.name().to_owned(), labels);
        }
        let resources = Vec::from_iter(members.iter().map(|member| member.resource));
        let own = resources.iter().chain(&others).map(|resource| resource.digest);
        let digest = Digest::of(own.chain(policies.iter().map(|policy| Digest::of([policy.to_string()]))));
        let blind_spots = policies.iter().flat_map(blind_spots).collect();
        Self { release, resources, findings, blind_spots, digest }
    }
}

impl Policies {
    pub fn read(target: &Target) -> Result<Self> {
        let Some(section) = &target.matrix.policies else { return Ok(Self::default()) };
        let named = read_manifests(target, &section.files)?;
        let files = Vec::from_iter(named.resources().filter(|one| is_for_kyverno(one)).cloned());
        let pods = read_manifests(target, &section.pods)?;
        let workloads = pods.resources().filter(|resource| resource.is_workload());
        let samples: Vec<_> =
            workloads.map(|pod| Resource::new(canonical(&pod.body), &pod.template)).collect();
        ensure!(section.files.is_empty() == files.is_empty(), "policies.files has no Kyverno policy");
        ensure!(section.pods.is_empty() == samples.is_empty(), "policies.pods has no pod");
        Ok(Self { is_on: true, files, samples })
    }

    /// The pods of each release. Kyverno runs once for each distinct set of policies.
    pub fn admit<'a>(
        &'a self,
        renders: &[Phases<&'a MaskedRender>],
        namespace: &str,
    ) -> Result<Vec<AdmittedPods<'a>>> {
        let members: Vec<Vec<Member>> =
            renders.iter().map(|render| self.members(render.install, render.upgrade, namespace)).collect();
        let sets: Vec<Vec<Value>> =
            renders.iter().map(|render| self.policies(render.install, namespace)).collect();
        let mut batches: IndexMap<&[Value], IndexSet<&Value>> = IndexMap::new();
        for (set, members) in sets.iter().zip(&members) {
            batches.entry(set).or_default().extend(members.iter().map(|member| &member.pod));
        }
        let mut outcomes: HashMap<&[Value], HashMap<&Value, Admitted>> = HashMap::new();
        for (set, pods) in batches {
            let pods = Vec::from_iter(pods);
            outcomes.insert(set, pods.iter().copied().zip(kyverno::apply(set, &pods)?).collect());
        }
        let admit = |at: usize| {
            let set = &sets[at][..];
            AdmittedPods::new(renders[at].install, &members[at], set, &outcomes[set], namespace)
        };
        Ok((0..renders.len()).map(admit).collect())
    }

    fn members<'a>(
        &'a self,
        install: &'a MaskedRender,
        upgrade: Option<&'a MaskedRender>,
        namespace: &str,
    ) -> Vec<Member<'a>> {
        let installed = || install.all().map(|one| &one.resource);
        let mut later = Vec::new();
        if let Some(upgrade) = upgrade {
            let known: HashSet<_> = installed().map(|one| one.identity(namespace)).collect();
            let upgraded = upgrade.all().map(|one| &one.resource);
            later.extend(
                upgraded.filter(|one| !one.is_install_hook() && !known.contains(&one.identity(namespace))),
            );
        }
        later.extend(&self.samples);
        let member = |resource: &'a Resource, comes_after_install| {
            Some(Member { resource, pod: pod_of(resource, namespace)?, comes_after_install })
        };
        let first = installed().filter_map(|resource| member(resource, false));
        first.chain(later.into_iter().filter_map(|resource| member(resource, true))).collect()
    }

    fn policies(&self, render: &MaskedRender, namespace: &str) -> Vec<Value> {
        let sources = render.all().map(|resource| &resource.source);
        let rendered = sources.filter(|resource| self.is_on && is_for_kyverno(resource));
        let placed = |policy: &Arc<Resource>| {
            let mut body = policy.body.clone();
            if is_namespaced(policy.kind()) {
                FieldPath::of(["metadata", "namespace"])
                    .insert(&mut body, policy.namespace(namespace).into());
            }
            body
        };
        rendered.chain(&self.files).map(placed).collect()
    }
}

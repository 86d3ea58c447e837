//! Turns renders into what the scheduler is asked to place, after any Kyverno policies.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::{Result, bail, ensure};
use indexmap::{IndexMap, IndexSet};
use serde_json::Value;

use super::scheduler::workload::{ReleasePods, Timing, Workload, pod_of};
use crate::manifest::canonical::canonical;
use crate::manifest::{FieldPath, Render, Resource, labels};
use crate::model::{Finding, Rule};
use crate::noise::{MaskedRender, MaskedResource};
use crate::sources::Target;
use crate::support::{Digest, Phases, shown};
use crate::tools::{Admitted, blind_spots, is_namespaced, is_policy, kyverno};

/// A release, with the resource behind each of its workloads.
#[derive(Default)]
pub struct AdmittedPods<'a> {
    pub release: ReleasePods,
    pub resources: Vec<&'a Resource>,
    /// What the policies refuse.
    pub findings: Vec<Finding>,
    /// The policies' rules that could not be applied in full.
    pub blind_spots: Vec<String>,
    /// Equal for releases that are placed alike.
    pub digest: Option<Digest>,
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

impl Policies {
    pub fn read(target: &Target) -> Result<Self> {
        let Some(section) = &target.matrix.policies else { return Ok(Self::default()) };
        let files: Vec<_> = read_manifests(target, &section.files)?
            .resources()
            .filter(|one| is_for_kyverno(one))
            .cloned()
            .collect();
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
        let members: Vec<Vec<(&Resource, bool, Value)>> =
            renders.iter().map(|render| self.members(render.install, render.upgrade, namespace)).collect();
        let sets: Vec<Vec<Value>> =
            renders.iter().map(|render| self.policies(render.install, namespace)).collect();
        let mut batches: IndexMap<&[Value], IndexSet<&Value>> = IndexMap::new();
        sets.iter().zip(&members).for_each(|(set, members)| {
            batches.entry(set).or_default().extend(members.iter().map(|(.., pod)| pod))
        });
        let mut admitted: HashMap<(&[Value], &Value), Admitted> = HashMap::new();
        for (set, pods) in batches {
            let pods = Vec::from_iter(pods);
            admitted.extend(pods.iter().map(|pod| (set, *pod)).zip(kyverno::apply(set, &pods)?));
        }

        let admit = |position: usize| {
            let (render, set, members) = (renders[position].install, &sets[position], &members[position]);
            let is_context = |resource: &&Resource| {
                matches!(
                    resource.kind(),
                    "HorizontalPodAutoscaler" | "ScaledObject" | "RuntimeClass" | "Namespace"
                )
            };
            let others: Vec<&Resource> =
                render.all().map(|resource| &resource.resource).filter(is_context).collect();
            let mut pods = AdmittedPods {
                blind_spots: set.iter().flat_map(blind_spots).collect(),
                ..AdmittedPods::default()
            };
            for (resource, is_guest, pod) in members {
                let outcome = &admitted[&(&set[..], pod)];
                pods.findings.extend(outcome.refusals.iter().map(|said| {
                    Finding::error(Rule::Policy, format!("its pod is refused by {said}")).about(resource)
                }));
                pods.findings.extend(outcome.errors.iter().map(|said| {
                    Finding::error(Rule::Policy, format!("a policy could not be evaluated: {said}"))
                        .about(resource)
                }));
                let mut workload = Workload::new(resource, &outcome.pod, &others);
                if *is_guest && workload.timing.is_resident() {
                    workload.timing = Timing::Beside;
                }
                pods.release.workloads.push(workload);
                pods.resources.push(resource);
            }
            let namespaces = others.iter().filter(|resource| resource.is("Namespace"));
            pods.release.namespaces = namespaces
                .map(|resource| (resource.name().to_owned(), labels(&resource.body["metadata"]["labels"])))
                .collect();
            let own = pods.resources.iter().chain(&others).map(|resource| resource.digest);
            let parts = own.chain(set.iter().map(|policy| Digest::of([policy.to_string()])));
            AdmittedPods { digest: Some(Digest::of(parts)), ..pods }
        };
        Ok((0..renders.len()).map(admit).collect())
    }

    /// Each workload with its pod, and whether it comes only after the install.
    fn members<'a>(
        &'a self,
        install: &'a MaskedRender,
        upgrade: Option<&'a MaskedRender>,
        namespace: &str,
    ) -> Vec<(&'a Resource, bool, Value)> {
        let is_new = |resource: &&Arc<MaskedResource>| {
            resource.is_workload()
                && !resource.is_install_hook()
                && !install.all().any(|known| known.identity(namespace) == resource.identity(namespace))
        };
        let upgraded = upgrade.into_iter().flat_map(MaskedRender::all).filter(is_new);
        let guests = upgraded.map(|resource| &resource.resource).chain(&self.samples);
        let all = install
            .all()
            .map(|resource| (&resource.resource, false))
            .chain(guests.map(|resource| (resource, true)));
        all.filter_map(|(resource, is_guest)| Some((resource, is_guest, pod_of(resource, namespace)?)))
            .collect()
    }

    fn policies(&self, render: &MaskedRender, namespace: &str) -> Vec<Value> {
        let rendered = render
            .all()
            .map(|resource| &resource.source)
            .filter(|resource| self.is_on && is_for_kyverno(resource));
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

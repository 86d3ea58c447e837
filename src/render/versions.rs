//! Tells helm what a Kubernetes version serves, and finds the versions that can share a render.

use std::collections::BTreeSet;
use std::sync::Arc;

use anyhow::Result;

use super::helm_runs::HelmRuns;
use super::request::{ReleaseWithValues, Request};
use crate::manifest::{KubeVersion, built_in};
use crate::support::{Digest, Phase};
use crate::tools::Answers;

impl HelmRuns {
    /// The request for one version. `among` are the versions that it might share a render with.
    pub fn request(
        &self,
        input: &Arc<ReleaseWithValues>,
        version: &KubeVersion,
        among: &[KubeVersion],
    ) -> Result<Request> {
        let used = &input.traits.version;
        let mut apis = BTreeSet::from_iter(input.release.api_versions.iter().cloned());
        if used.reads_all_apis || !used.asked_apis.is_empty() {
            apis.extend(
                built_in::served_apis(version)
                    .into_iter()
                    .filter(|api| used.reads_all_apis || used.asked_apis.contains(api)),
            );
        }
        let class = self.version_class(input, version, among)?.unwrap_or_else(|| version.full.to_string());
        Ok(Request {
            input: Arc::clone(input),
            version: version.clone(),
            api_versions: Vec::from_iter(apis),
            phase: Phase::Install,
            version_class: Digest::of([class]),
        })
    }

    /// All that the chart can learn about the version; `None` if that may be the version itself.
    fn version_class(
        &self,
        input: &ReleaseWithValues,
        version: &KubeVersion,
        among: &[KubeVersion],
    ) -> Result<Option<String>> {
        let Some(chart) = input.release.content.chart() else { return Ok(Some(String::new())) };
        let used = &input.traits.version;
        if self.exhaustive || used.opaque || version.has_suffix() || among.len() < 2 {
            return Ok(None);
        }
        let required = Some(chart.kube_version().to_owned()).filter(|constraint| !constraint.is_empty());
        let constraints: Vec<String> = required.iter().chain(&used.constraints).cloned().collect();
        let mut allowed = Vec::new();
        if !constraints.is_empty() {
            let answers =
                self.ask(constraints, among.iter().map(|version| format!("v{}", version.full)).collect())?;
            let row = answers
                .zip(among.iter().position(|other| other == version))
                .map(|(answers, at)| answers.allowed[at].clone());
            // Helm's refusal names the version.
            let Some(row) = row.filter(|row| required.is_none() || row.first() == Some(&true)) else {
                return Ok(None);
            };
            allowed = row;
        }
        // A template may compare the minor version as a number or as a string.
        let minor = version.minor();
        let against = |bound: &String| {
            (
                bound.parse::<f64>().ok().map(|bound| (minor as f64).total_cmp(&bound)),
                minor.to_string().cmp(bound),
            )
        };
        Ok(Some(format!("{allowed:?} {:?}", used.minor_bounds.iter().map(against).collect::<Vec<_>>())))
    }

    fn ask(&self, constraints: Vec<String>, versions: Vec<String>) -> Result<Option<Arc<Answers>>> {
        self.answers.try_get([constraints.clone(), versions.clone()], || {
            Ok(self.helm.ask(&self.cache, &constraints, &versions)?.map(Arc::new))
        })
    }

    pub(super) fn wrongly_claimed_apis(
        &self,
        request: &Request,
        version: &KubeVersion,
    ) -> Result<Vec<String>> {
        let (used, Some(chart)) = (&request.input.traits.version, request.chart()) else {
            return Ok(Vec::new());
        };
        if !used.reads_all_apis && used.asked_apis.is_empty() {
            return Ok(Vec::new());
        }
        let served = built_in::served_apis(version);
        let is_mentioned = |api: &String| {
            let mut actions =
                chart.parts.iter().flat_map(|part| &part.templates).flat_map(|template| &template.actions);
            actions.any(|action| action.terms().iter().any(|term| term.text() == Some(api)))
        };
        let answers = self.ask(Vec::new(), Vec::new())?.unwrap_or_default();
        let wrong = answers
            .claimed_apis
            .iter()
            .filter(|api| !served.contains(*api) && !request.api_versions.contains(api));
        Ok(wrong
            .filter(|api| used.asked_apis.contains(*api) || used.reads_all_apis && is_mentioned(api))
            .cloned()
            .collect())
    }
}

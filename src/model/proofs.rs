//! What was proved about each workload.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet};

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::{Class, Report, Rule, SourceLine};

/// From the best to the worst.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
pub enum ProofVerdict {
    /// No values make its scheduling differ, under the assumptions.
    Proved,
    /// There is neither a proof nor a witness.
    #[default]
    Unknown,
    /// Helm has shown a difference.
    Moved,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Proof {
    pub chart: String,
    /// `Kind/name`, as the first cell has it. Empty for a template that could not be read.
    pub resource: String,
    pub template: String,
    pub verdict: ProofVerdict,
    /// What a proof rests on. There are none where all the values are known.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub assumptions: Vec<Assumed>,
    /// Where there is no proof: the line, and why.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub source: Option<SourceLine>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
pub struct Assumed {
    pub name: Assumption,
    /// The values, labels or files that it is about.
    pub about: Vec<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "kebab-case")]
pub enum Assumption {
    /// Both sides render, for the same release, cluster and answers to `lookup`.
    Renders,
    /// Nobody has set these values, which the baseline never reads.
    Unset,
    /// These values, printed without quoting, hold one plain line, a list or a map.
    Plain,
    /// These values hold what their field takes, so that the baseline's manifests are valid.
    Valid,
    /// Templates in these values stay within their own text, write no map, and use nothing that changed.
    Templates,
    /// No rule in a user's values, or outside the release, selects on these labels or these pods.
    Unselected,
    /// These open maps and lists hold no queue key, device claim or other scheduling field.
    Open,
    /// Nobody removes all the default keys of these maps.
    NotEmptied,
    /// The workloads of these files, which have new names, do not take the name of another.
    Renamed,
    /// Kubernetes is at this version or later.
    Version,
    /// These dependencies, which were omitted, define and write nothing.
    Omitted,
    /// This post-renderer makes no scheduling field from another field.
    PostRenderer,
}

/// What each side prints, in the chart's own notation.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize, JsonSchema)]
pub struct Expressions {
    pub before: String,
    pub after: String,
}

impl Report {
    /// What helm has shown comes before what was or was not proved.
    pub(super) fn settle_proofs(&mut self) {
        let changes = self.changes.iter().filter(|change| change.class == Class::Scheduling);
        let changes = changes.map(|one| (&one.chart, &one.resource, &one.template, &one.source));
        let wires = self.findings.iter().filter(|one| one.rule == Rule::LostWiring);
        let wires = wires.map(|one| (&one.chart, &one.resource, &one.template, &one.source));
        for (chart, resource, template, source) in changes.chain(wires) {
            let was_tried = self.charts.iter().any(|one| one.name == *chart && one.identical.is_some());
            if !was_tried && self.proofs.iter().all(|proof| proof.chart != *chart) {
                continue;
            }
            self.proofs.retain(|proof| {
                (&proof.chart, &proof.resource) != (chart, resource)
                    || proof.verdict == ProofVerdict::Moved && proof.source.is_some()
            });
            if self.proofs.iter().all(|proof| (&proof.chart, &proof.resource) != (chart, resource)) {
                let (chart, resource, template, source) =
                    (chart.clone(), resource.clone(), template.clone(), source.clone());
                self.proofs.push(Proof {
                    chart,
                    resource,
                    template,
                    source,
                    verdict: ProofVerdict::Moved,
                    ..Proof::default()
                });
            }
        }
        // Two templates may print one resource, each under its own conditions.
        self.proofs.sort_by_cached_key(|one| {
            (one.chart.clone(), one.resource.clone(), Reverse(one.verdict), one.template.clone())
        });
        self.proofs.dedup_by(|later, first| {
            let is_same = (&later.chart, &later.resource) == (&first.chart, &first.resource)
                && (!later.resource.is_empty() || later.template == first.template);
            if is_same && first.verdict == ProofVerdict::Proved {
                first.assumptions = Assumed::joined(first.assumptions.iter().chain(&later.assumptions));
            }
            is_same
        });
    }

    /// The worst verdict, if a proof was tried.
    pub(super) fn proof(&self) -> Option<ProofVerdict> {
        let tried = self.charts.iter().filter_map(|chart| chart.identical).map(|_| ProofVerdict::Proved);
        self.proofs.iter().map(|proof| proof.verdict).chain(tried).max()
    }

    pub(super) fn is_identical(&self) -> bool {
        let is_unchanged = self.changes.iter().all(|change| change.class == Class::Version);
        self.proof() == Some(ProofVerdict::Proved)
            && is_unchanged
            && self.charts.iter().all(|chart| chart.identical == Some(true))
    }
}

impl Assumed {
    /// One of each name.
    pub fn joined<'a>(all: impl Iterator<Item = &'a Self>) -> Vec<Self> {
        let mut joined = BTreeMap::<_, BTreeSet<_>>::new();
        all.for_each(|one| joined.entry(one.name).or_default().extend(one.about.iter().cloned()));
        joined.into_iter().map(|(name, about)| Self { name, about: Vec::from_iter(about) }).collect()
    }
}

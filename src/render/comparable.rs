//! Finds inputs that both sides can render, so that a head cannot escape the comparison by what it adds or refuses.

use std::sync::Arc;

use anyhow::Result;

use super::helm_runs::HelmRuns;
use super::request::Request;
use crate::manifest::{BUILT_IN, KubeVersion, Lenient};
use crate::sources::{Release, Values};
use crate::support::{Pair, allows};
use crate::tools::Failure;

pub struct Comparable {
    pub pair: Pair<Request>,
    /// The keys of the settings that the baseline refuses.
    pub dropped: Vec<String>,
    /// Why the head refuses the baseline's values, so that it is compared with its own.
    pub refusal: Option<Failure>,
}

/// The version itself, or if only the head allows it, the nearest that both do.
pub fn version(releases: Pair<&Arc<Release>>, wanted: &KubeVersion) -> KubeVersion {
    let takes = |release: &Release, version: &KubeVersion| {
        release
            .content
            .chart()
            .is_none_or(|chart| allows(chart.parts[0].metadata["kubeVersion"].text(), &version.full))
    };
    let shared = BUILT_IN
        .rev()
        .map(KubeVersion::of_minor)
        .filter(|other| takes(releases.base, other) && takes(releases.head, other));
    let is_new = takes(releases.head, wanted) && !takes(releases.base, wanted);
    shared
        .filter(|_| is_new)
        .min_by_key(|other| other.minor().abs_diff(wanted.minor()))
        .unwrap_or_else(|| wanted.clone())
}

/// Helm is asked only where there is something else to try, and only for renders that the comparison needs.
pub fn values(
    planned: Pair<Request>,
    own: &Request,
    fallbacks: &[(Values, Vec<String>)],
    runs: &HelmRuns,
) -> Result<Comparable> {
    let failure = |request: &Request| {
        Ok::<_, anyhow::Error>(runs.repeats(&runs.job(request, !runs.exhaustive), 1)?.err())
    };
    let refusal =
        |request: &Request| failure(request).map(|failure| failure.filter(|failure| !failure.is_fault()));
    let mut found = Comparable { pair: planned, dropped: Vec::new(), refusal: None };
    if !fallbacks.is_empty() && refusal(&found.pair.base)?.is_some() {
        for (values, dropped) in fallbacks {
            let pair = found.pair.map(|request| request.with(&request.input.release, values.clone()));
            if failure(&pair.base)?.is_none() {
                (found.pair, found.dropped) = (pair, dropped.clone());
                break;
            }
        }
    }
    let own = Request { version: found.pair.head.version.clone(), ..own.clone() };
    if own.input.digest != found.pair.head.input.digest
        && let Some(refusal) = refusal(&found.pair.head)?
        && failure(&found.pair.base)?.is_none()
        && failure(&own)?.is_none()
    {
        (found.pair.head, found.refusal) = (own, Some(refusal));
    }
    Ok(found)
}

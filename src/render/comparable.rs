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

/// The version itself, unless only the head allows it. Then it is the nearest that both allow, or failing
/// that, the baseline has the nearest of its own.
pub fn versions(releases: Pair<&Arc<Release>>, wanted: &KubeVersion) -> Pair<KubeVersion> {
    let ranges = releases.map(|release| {
        release.content.chart().map_or("", |chart| chart.parts[0].metadata["kubeVersion"].text())
    });
    let both = |version: &KubeVersion| Pair { base: version.clone(), head: version.clone() };
    if allows(ranges.base, &wanted.full) || !allows(ranges.head, &wanted.full) {
        return both(wanted);
    }
    let minors =
        (0..=*BUILT_IN.end()).rev().flat_map(|minor| [0, 99].map(|patch| format!("1.{minor}.{patch}")));
    let named = ranges.base.split(|c: char| !c.is_ascii_digit() && c != '.').map(str::to_owned);
    let all = minors.chain(named).filter_map(|text| KubeVersion::parse(text.trim_end_matches(".0")).ok());
    let allowed = all.filter(|other| allows(ranges.base, &other.full));
    let distance = |other: &KubeVersion| other.minor().abs_diff(wanted.minor());
    match allowed.min_by_key(|other| (!allows(ranges.head, &other.full), distance(other))) {
        Some(shared) if allows(ranges.head, &shared.full) => both(&shared),
        own => Pair { base: own.unwrap_or(wanted.clone()), head: wanted.clone() },
    }
}

/// Helm is asked only where there is something else to try, and only for renders that the comparison needs.
pub fn values(
    planned: Pair<Request>,
    own: &Request,
    fallbacks: &[(Values, Vec<String>)],
    runs: &HelmRuns,
) -> Result<Comparable> {
    let failure = |request: &Request| runs.first(request).map(Result::err);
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

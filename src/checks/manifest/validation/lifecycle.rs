//! Explains built-in APIs that a version does not serve, or that a later one removes.

use crate::manifest::{BUILT_IN, built_in};
use crate::support::suggestion;

/// Removals from before the embedded schemas begin: how the API's name starts, and the version.
const EARLY_REMOVALS: [(&str, u64); 17] = [
    ("extensions/v1beta1/Ingress", 22),
    ("extensions/v1beta1/", 16),
    ("apps/v1beta", 16),
    ("admissionregistration.k8s.io/v1beta1/MutatingWebhook", 22),
    ("admissionregistration.k8s.io/v1beta1/ValidatingWebhook", 22),
    ("apiextensions.k8s.io/v1beta1/", 22),
    ("apiregistration.k8s.io/v1beta1/", 22),
    ("networking.k8s.io/v1beta1/Ingress", 22),
    ("rbac.authorization.k8s.io/v1beta1/", 22),
    ("scheduling.k8s.io/v1beta1/PriorityClass", 22),
    ("storage.k8s.io/v1beta1/StorageClass", 22),
    ("storage.k8s.io/v1beta1/CSIDriver", 22),
    ("batch/v1beta1/", 25),
    ("policy/v1beta1/", 25),
    ("autoscaling/v2beta1/", 25),
    ("discovery.k8s.io/v1beta1/", 25),
    ("node.k8s.io/v1beta1/", 25),
];

fn serves(minor: u64, api: &str) -> bool {
    built_in::kinds(minor).contains_key(api)
}

/// The version that stopped serving an API for good.
fn removal(api: &str) -> Option<u64> {
    match BUILT_IN.rev().find(|minor| serves(*minor, api)) {
        Some(last) => Some(last + 1).filter(|next| BUILT_IN.contains(next)),
        None => EARLY_REMOVALS.iter().find(|(start, _)| api.starts_with(start)).map(|(_, minor)| *minor),
    }
}

/// The most mature API that serves the kind.
fn replacement(kind: &str, minor: u64) -> Option<&'static str> {
    let versions = built_in::kinds(minor).keys().filter_map(|api| api.strip_suffix(kind)?.strip_suffix('/'));
    versions.max_by_key(|version| (!version.contains("alpha"), !version.contains("beta"), *version))
}

/// Why a built-in kind is refused, and what to use.
pub fn not_served(api_version: &str, kind: &str, minor: u64) -> String {
    let api = format!("{api_version}/{kind}");
    let removed = removal(&api).filter(|removed| *removed <= minor);
    let first_served = BUILT_IN.into_iter().find(|minor| serves(*minor, &api));
    let cause = match (removed, first_served) {
        (Some(removed), _) => format!("was removed in Kubernetes 1.{removed}"),
        (None, Some(first)) => format!("is not served before Kubernetes 1.{first}"),
        (None, None) => "is not served by Kubernetes".to_owned(),
    };
    let advice = match replacement(kind, minor) {
        Some(version) => format!("; use {version}"),
        None if kind == "PodSecurityPolicy" => "; use Pod Security admission".to_owned(),
        None => suggestion(
            kind,
            built_in::kinds(minor).keys().filter_map(|api| api.strip_prefix(api_version)?.strip_prefix('/')),
        ),
    };
    format!("{api_version} {kind} {cause}{advice}")
}

/// A warning for an API that this version serves and a later one does not.
pub fn deprecation(api_version: &str, kind: &str) -> Option<String> {
    if !api_version.contains("alpha") && !api_version.contains("beta") {
        return None;
    }
    let removed = removal(&format!("{api_version}/{kind}"))?;
    let advice = replacement(kind, removed).map_or_else(String::new, |version| format!("; use {version}"));
    Some(format!("{api_version} {kind} is deprecated, and removed in Kubernetes 1.{removed}{advice}"))
}

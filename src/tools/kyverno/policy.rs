//! Reads Kyverno policies: which rules can be applied offline, and which of them enforce.

use serde_json::Value;

use crate::manifest::{FieldPath, Labels, Lenient, Resource, Selector, any_node, each_node, is_set};
use crate::support::{Pattern, process};

/// Ways in which a rule asks a cluster or a registry. Offline, the CLI takes the answer as empty.
const QUESTIONS: [&str; 4] = ["apiCall", "configMap", "globalReference", "imageRegistry"];
const CONTROLLERS: [&str; 6] = ["deployment", "statefulset", "daemonset", "replicaset", "job", "cronjob"];

/// A cluster applies every mutation before any validation.
#[derive(Clone, Copy, PartialEq)]
pub enum Stage {
    Mutate,
    Validate,
}

pub fn is_policy(resource: &Resource) -> bool {
    matches!(
        (resource.group(), resource.kind()),
        ("kyverno.io", "Policy" | "ClusterPolicy" | "PolicyException")
    ) || resource.group() == "policies.kyverno.io" && resource.kind().ends_with("Policy")
}

pub fn is_namespaced(kind: &str) -> bool {
    matches!(kind, "Policy" | "PolicyException") || kind.starts_with("Namespaced")
}

/// Whether it has `rules`, and not the CEL expressions of the newer kinds.
fn is_classic(policy: &Value) -> bool {
    matches!(policy["kind"].text(), "Policy" | "ClusterPolicy")
}

fn acts_on_admission(policy: &Value) -> bool {
    policy["spec"]["admission"] != false && policy["spec"]["evaluation"]["admission"]["enabled"] != false
}

/// A policy from a cluster may have each type of rule, all but one of them empty.
fn has_content(value: &Value) -> bool {
    if value.is_object() { value.entries().any(|(_, child)| has_content(child)) } else { is_set(value) }
}

/// `None` for a rule that does nothing to a pod, or would contact a registry. A rule of no known
/// type is kept, for the CLI to refuse.
fn stage_of(rule: &Value) -> Option<Stage> {
    match ["mutate", "generate", "verifyImages"].into_iter().find(|key| has_content(&rule[key])) {
        Some("mutate") => Some(Stage::Mutate),
        Some(_) => None,
        None => Some(Stage::Validate),
    }
}

/// Why a rule cannot be applied under `--offline`, if it calls a service or a registry.
fn forbidden_request(rule: &Value) -> Option<&'static str> {
    let functions = ["http.Get", "http.Post", "http.Client", "image.GetMetadata"];
    let calls = any_node(rule, |path, value| {
        matches!(path.keys()[..], [.., "apiCall", "service"] | [.., "context", "imageRegistry"])
            || functions.iter().any(|call| value.text().contains(call))
    });
    (calls && process::is_offline()).then_some("it makes a request, which --offline forbids")
}

/// The part of the policy that belongs to the stage.
pub fn in_stage(policy: &Value, stage: Stage) -> Option<Value> {
    let mut part = policy.clone();
    // With it the CLI reports a refusal as a warning.
    FieldPath::of(["metadata", "annotations", "policies.kyverno.io/scored"]).remove(&mut part);
    let belongs =
        match (policy["kind"].text().trim_start_matches("Namespaced"), part.pointer_mut("/spec/rules")) {
            (_, Some(Value::Array(rules))) if is_classic(policy) => {
                rules.retain(|rule| stage_of(rule) == Some(stage) && forbidden_request(rule).is_none());
                !rules.is_empty()
            }
            _ if forbidden_request(&policy["spec"]).is_some() => false,
            ("MutatingPolicy", _) => stage == Stage::Mutate,
            ("ValidatingPolicy" | "Policy" | "ClusterPolicy", _) => stage == Stage::Validate,
            _ => false,
        };
    (belongs && acts_on_admission(policy)).then_some(part)
}

/// Whether breaking the rule refuses the pod, and is not just recorded. The CLI's `--audit-warn`
/// cannot tell: it goes by a policy's first rule, and takes every CEL policy for an audit.
pub fn enforces(policy: &Value, rule: &str, namespace: &str, namespace_labels: &Labels) -> bool {
    let spec = &policy["spec"];
    if !is_classic(policy) {
        let actions = spec["validationActions"].items();
        return actions.is_empty() || actions.iter().any(|action| action == "Deny");
    }
    let own = spec["rules"].items().iter().find(|own| own["name"] == rule);
    let validate = own.map_or(&Value::Null, |own| &own["validate"]);
    let applies = |entry: &&Value| {
        let names = entry["namespaces"].items();
        let is_named =
            names.iter().any(|name| Pattern::new(name.text()).is_ok_and(|name| name.matches(namespace)));
        match Selector::read(&entry["namespaceSelector"]) {
            Some(selector) => selector.matches(namespace_labels) && (names.is_empty() || is_named),
            None => is_named,
        }
    };
    let settings = [
        (&validate["failureActionOverrides"], &validate["failureAction"]),
        (&spec["validationFailureActionOverrides"], &spec["validationFailureAction"]),
    ];
    let action = settings.into_iter().find_map(|(overrides, action)| {
        overrides.items().iter().find(applies).map_or(action, |entry| &entry["action"]).as_str()
    });
    action.is_some_and(|action| action.eq_ignore_ascii_case("enforce"))
}

/// The rules whose effect on pods cannot be worked out here, each with the reason.
pub fn blind_spots(policy: &Value) -> Vec<String> {
    let name = policy["metadata"]["name"].text();
    if !acts_on_admission(policy) {
        return Vec::new();
    }
    if !is_classic(policy) {
        let reason = blind_spot(&policy["spec"], policy["kind"].text());
        return Vec::from_iter(reason.map(|reason| format!("{name} ({reason})")));
    }
    let rules = policy["spec"]["rules"].items().iter().filter(|rule| !has_content(&rule["generate"]));
    rules
        .filter_map(|rule| Some(format!("{name}, rule {} ({})", rule["name"].text(), blind_spot(rule, "")?)))
        .collect()
}

fn blind_spot(rule: &Value, kind: &str) -> Option<&'static str> {
    let mut asks = false;
    let mut kinds = Vec::new();
    each_node(rule, |path, value| match path.keys()[..] {
        [.., "context", source] => asks |= QUESTIONS.contains(&source),
        ["match", .., "kinds"] | ["matchConstraints", "resourceRules", "resources"] => {
            let kind = value.text().rsplit('/').next().unwrap_or_default();
            kinds.push(kind.to_lowercase().trim_end_matches('s').to_owned());
        }
        _ => {}
    });
    let matches = |wanted: &[&str]| kinds.iter().any(|kind| wanted.contains(&kind.as_str()));
    match (matches(&["pod", "*"]), matches(&CONTROLLERS)) {
        (false, false) => None,
        _ if kind.ends_with("GeneratingPolicy") || kind.ends_with("DeletingPolicy") => None,
        _ if has_content(&rule["verifyImages"]) || kind.ends_with("ImageValidatingPolicy") => {
            Some("it verifies images")
        }
        (false, true) => Some("it matches controllers, and not their pods"),
        (true, _) => forbidden_request(rule).or(asks.then_some("it asks the cluster")),
    }
}

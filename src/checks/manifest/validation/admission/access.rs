//! Constraints on roles, their bindings and admission webhooks.

use serde_json::Value;

use super::constraint::On::Kind;
use super::constraint::*;
use super::formats::*;
use super::predicates::*;
use crate::manifest::Lenient;

const BINDINGS: On = Kind("RoleBinding|ClusterRoleBinding");
const ROLES: On = Kind("Role|ClusterRole");
const WEBHOOKS: On = Kind("ValidatingWebhookConfiguration|MutatingWebhookConfiguration");
const RBAC: &str = "rbac.authorization.k8s.io";

pub fn table() -> Vec<Constraint> {
    [roles(), webhooks()].into_iter().flatten().collect()
}

fn bad_subject(subject: &Value, _: &Near) -> bool {
    match subject["kind"] == "ServiceAccount" {
        true => subject["apiGroup"].is_string() || is_not(&subject["name"], DNS_NAME),
        false => none_of(&subject["apiGroup"], RBAC),
    }
}

fn roles() -> Vec<Constraint> {
    vec![
        refuse(
            BINDINGS,
            "roleRef.kind",
            "a binding refers to a ClusterRole or, within a namespace, to a Role",
            |v, near| v != "ClusterRole" && (v != "Role" || near.resource.is("ClusterRoleBinding")),
        ),
        one_of(BINDINGS, "roleRef.apiGroup", RBAC),
        formatted(BINDINGS, "roleRef.name", URL_SEGMENT),
        needs(BINDINGS, "roleRef subjects[*]", "kind name"),
        one_of(BINDINGS, "subjects[*].kind", "ServiceAccount User Group"),
        refuse(
            BINDINGS,
            "subjects[*]",
            format!("a ServiceAccount has a DNS name and no apiGroup; that of a User or Group is {RBAC}"),
            bad_subject,
        ),
        refuse(
            Kind("ClusterRoleBinding"),
            "subjects[*]",
            "a ServiceAccount subject needs its namespace",
            |v, _| v["kind"] == "ServiceAccount" && lacks(v, "namespace"),
        ),
        refuse(
            ROLES,
            "rules[*]",
            "a rule needs verbs, and either nonResourceURLs or both apiGroups and resources",
            |v, _| {
                lacks(v, "verbs") || lacks(v, "nonResourceURLs") && count_set(v, "apiGroups resources") < 2
            },
        ),
        refuse(ROLES, "rules[*]", "nonResourceURLs need a rule of their own, in a ClusterRole", |v, near| {
            v["nonResourceURLs"].is_array()
                && (near.resource.is("Role") || count_set(v, "apiGroups resources resourceNames") > 0)
        }),
        needs(Kind("ClusterRole"), "aggregationRule", "clusterRoleSelectors"),
        label_selector(Kind("ClusterRole"), "aggregationRule.clusterRoleSelectors[*]"),
    ]
}

fn webhooks() -> Vec<Constraint> {
    vec![
        refuse(
            WEBHOOKS,
            "webhooks[*].name",
            "a webhook's name is a DNS name of at least three parts",
            |v, _| is_not(v, DNS_NAME) || v.text().split('.').count() < 3,
        ),
        distinct(WEBHOOKS, "webhooks", "name"),
        refuse(WEBHOOKS, "webhooks[*]", "admissionReviewVersions needs v1 or v1beta1", |v, _| {
            v["admissionReviewVersions"].items().iter().all(|version| none_of(version, "v1 v1beta1"))
        }),
        one_of(WEBHOOKS, "webhooks[*].sideEffects", "None NoneOnDryRun").even_if_empty(),
        one_of(WEBHOOKS, "webhooks[*].failurePolicy", "Fail Ignore").even_if_empty(),
        one_of(WEBHOOKS, "webhooks[*].matchPolicy", "Exact Equivalent").even_if_empty(),
        one_of(WEBHOOKS, "webhooks[*].reinvocationPolicy", "Never IfNeeded").even_if_empty(),
        within(WEBHOOKS, "webhooks[*].timeoutSeconds", 1, 30),
        exactly_one(WEBHOOKS, "webhooks[*].clientConfig", "a webhook", "url service"),
        needs(WEBHOOKS, "webhooks[*].clientConfig.service", "name namespace"),
        within(WEBHOOKS, "webhooks[*].clientConfig.service.port", 1, 65_535),
        formatted(WEBHOOKS, "webhooks[*].clientConfig.service.path", ABSOLUTE_PATH),
        formatted(WEBHOOKS, "webhooks[*].clientConfig.caBundle", BASE64),
        label_selector(WEBHOOKS, "webhooks[*].{namespaceSelector,objectSelector}"),
        needs(WEBHOOKS, "webhooks[*].rules[*]", "apiGroups apiVersions operations resources"),
        one_of(WEBHOOKS, "webhooks[*].rules[*].operations[*]", "CREATE UPDATE DELETE CONNECT *"),
        one_of(WEBHOOKS, "webhooks[*].rules[*].scope", "Cluster Namespaced *").even_if_empty(),
    ]
}

//! Finds upgrades that the API server will refuse, because they change what cannot change.

use std::sync::Arc;

use serde_json::{Value, json};

use crate::diff::Difference;
use crate::diff::walk::{Edit, edits};
use crate::manifest::Lenient;
use crate::manifest::path::{Path, walk_mut};
use crate::manifest::quantity::nanos;
use crate::model::{Class, Finding, Rule, Severity};
use crate::noise::Normal;
use crate::noise::secrets::{Secrets, digested};
use crate::noise::text::decoded;

/// Kinds, and the fields that are fixed once they exist.
const FIXED: [(&str, &str); 14] = [
    ("Deployment DaemonSet ReplicaSet", "spec.selector"),
    ("StatefulSet", "spec.selector spec.serviceName spec.podManagementPolicy spec.volumeClaimTemplates"),
    (
        "Job",
        "spec.selector spec.template spec.completions spec.completionMode spec.podFailurePolicy spec.backoffLimitPerIndex spec.successPolicy spec.managedBy",
    ),
    ("Pod", "spec"),
    ("Service", "spec.clusterIP spec.type spec.loadBalancerClass spec.ipFamilies[0]"),
    (
        "PersistentVolumeClaim",
        "spec.accessModes spec.storageClassName spec.volumeMode spec.volumeName spec.selector spec.dataSource spec.resources.requests.storage",
    ),
    (
        "PersistentVolume",
        "spec.hostPath spec.local spec.nfs spec.csi.driver spec.csi.volumeHandle spec.volumeMode",
    ),
    ("RoleBinding ClusterRoleBinding", "roleRef"),
    ("ConfigMap Secret", "type immutable data binaryData"),
    ("StorageClass", "provisioner parameters reclaimPolicy volumeBindingMode"),
    ("PriorityClass", "value preemptionPolicy"),
    ("RuntimeClass IngressClass", "handler spec.controller"),
    ("CSIDriver", "spec.attachRequired"),
    ("CustomResourceDefinition", "spec.scope"),
];

/// What the server fills in, by the end of a field's path. Spelling one out is no change.
fn is_default(keys: &[&str], value: &Value) -> bool {
    let default = match keys {
        ["type"] => "Opaque",
        [.., "podManagementPolicy"] => "OrderedReady",
        [.., "volumeMode"] => "Filesystem",
        [.., "completionMode"] => "NonIndexed",
        ["reclaimPolicy"] => "Delete",
        ["volumeBindingMode"] => "Immediate",
        ["preemptionPolicy"] => "PreemptLowerPriority",
        ["roleRef", "apiGroup"] => "rbac.authorization.k8s.io",
        [.., "volumeClaimTemplates", "apiVersion" | "kind" | "status"] | [.., "spec", "serviceAccount"] => {
            return true;
        }
        [.., "dnsPolicy"] => "ClusterFirst",
        [.., "terminationGracePeriodSeconds"] => "30",
        [.., "terminationMessagePath"] => "/dev/termination-log",
        [.., "terminationMessagePolicy"] => "File",
        [.., "ports", "protocol"] => "TCP",
        [.., "fieldRef", "apiVersion"] => "v1",
        [.., "httpGet", "scheme"] => "HTTP",
        [.., "httpGet", "path"] => "/",
        [.., "defaultMode"] => "420",
        [.., "timeoutSeconds" | "successThreshold"] => "1",
        [.., "periodSeconds"] => "10",
        [.., "failureThreshold"] => "3",
        [.., "initialDelaySeconds" | "hostPort"] => "0",
        ["spec", "attachRequired"] => "true",
        [.., "hostNetwork" | "hostPID" | "hostIPC" | "readOnly" | "stdin" | "tty"] => "false",
        _ => return false,
    };
    value.printed() == default
}

/// The body as the server stores it, as far as fixed fields go.
fn stored(normal: &Normal) -> Value {
    let mut body = normal.body.clone();
    if normal.is("Secret") {
        let plain = |(key, value): (&String, &Value)| {
            (key.clone(), decoded(value.text()).map_or_else(|| value.clone(), Value::from))
        };
        body["data"] = body["data"]
            .entries()
            .map(plain)
            .chain(body["stringData"].entries().map(|(key, value)| (key.clone(), value.clone())))
            .collect();
    }
    if normal.is("Job")
        && body["spec"].is_object()
        && body["spec"]["completions"].is_null()
        && body["spec"]["parallelism"].is_null()
    {
        body["spec"]["completions"] = json!(1);
    }
    walk_mut(&mut body, &mut Path::default(), &mut |path, value| {
        let image = value["image"].text().rsplit('/').next().unwrap_or_default();
        let usual_policy = if image.contains("latest") && image.split(['@', ':']).nth(1) == Some("latest")
            || !image.contains(':')
        {
            "Always"
        } else {
            "IfNotPresent"
        };
        let keys = path.keys();
        if let Some(map) = value.as_object_mut().filter(|_| {
            !matches!(path.last_key(), "data" | "labels" | "annotations" | "matchLabels" | "parameters")
        }) {
            map.retain(|key, child| {
                !is_default(&[&keys[..], &[key]].concat(), child)
                    && (key != "imagePullPolicy" || child != usual_policy)
            });
        }
        true
    });
    body
}

/// How grave an edit to a fixed field is; `None` where the server allows it after all. A warning
/// means that it depends on the cluster's state.
fn gravity(
    kind: &str,
    field: &str,
    edit: &Edit,
    [old, new]: [&Value; 2],
) -> Option<(Severity, &'static str)> {
    let depends = |on: &'static str| Some((Severity::Warning, on));
    let types = [old, new].map(|body| body["spec"]["type"].text());
    match (kind, field) {
        ("ConfigMap" | "Secret", "data" | "binaryData" | "immutable") if old["immutable"] != true => {
            return None;
        }
        ("Job", "spec.completions")
            if new["spec"]["completionMode"] == "Indexed"
                && new["spec"]["completions"] == new["spec"]["parallelism"] =>
        {
            return None;
        }
        ("Job", _) if old["spec"]["ttlSecondsAfterFinished"].is_number() => {
            return depends("unless the finished Job has been removed by then");
        }
        ("Job", "spec.template")
            if old["spec"]["suspend"] == true
                && edit.path.keys().iter().any(|key| {
                    matches!(
                        *key,
                        "metadata"
                            | "nodeSelector"
                            | "tolerations"
                            | "nodeAffinity"
                            | "affinity"
                            | "schedulingGates"
                            | "resources"
                    )
                }) =>
        {
            return depends("unless the Job has never started");
        }
        ("Pod", _)
            if matches!(edit.path.last_key(), "image" | "activeDeadlineSeconds")
                || edit.path.last_key() == "tolerations" && edit.before.is_none() =>
        {
            return None;
        }
        ("Service", _) if types.contains(&"ExternalName") => return None,
        ("Service", "spec.type")
            if old["spec"]["clusterIP"] != "None" || !matches!(types[1], "NodePort" | "LoadBalancer") =>
        {
            return None;
        }
        ("Service", "spec.loadBalancerClass") if types != ["LoadBalancer"; 2] => return None,
        // The server keeps what it allocated.
        ("Service", "spec.clusterIP" | "spec.ipFamilies[0]") if edit.after.is_none() => return None,
        ("Service", "spec.clusterIP" | "spec.ipFamilies[0]")
        | ("PersistentVolumeClaim", "spec.storageClassName" | "spec.volumeName")
            if edit.before.is_none() && edit.after != Some(json!("None")) =>
        {
            return depends("unless this is what the cluster chose for it");
        }
        ("PersistentVolumeClaim", "spec.resources.requests.storage")
            if edit.after.as_ref().and_then(nanos) > edit.before.as_ref().and_then(nanos) =>
        {
            return depends("unless the claim is bound and its storage class can expand it");
        }
        _ => {}
    }
    Some((Severity::Error, ""))
}

/// The findings for one resource that both releases have under one name.
pub fn check(base: &Arc<Normal>, head: &Arc<Normal>, secrets: &Secrets) -> Vec<Finding> {
    // Helm and Argo CD delete and recreate hooks, and helm never upgrades what is in `crds/`.
    let is_left_alone = head.is_hook()
        || head.body["metadata"]["annotations"].get("argocd.argoproj.io/hook").is_some()
        || base.is_hook()
        || head.has_generated_name()
        || head.name() != head.source.name()
        || head.template.contains("/crds/") && !head.template.contains("/templates/");
    let Some((_, fields)) =
        FIXED.iter().find(|(kinds, _)| kinds.split(' ').any(|kind| head.is(kind))).filter(|_| !is_left_alone)
    else {
        return Vec::new();
    };
    let (old, new) = (stored(base), stored(head));
    let mut findings = Vec::new();
    for (field, path) in fields.split(' ').filter_map(|field| Some((field, field.parse::<Path>().ok()?))) {
        let [before, after] = [&old, &new].map(|body| {
            let mut wrapped = json!({});
            path.get(body).inspect(|value| Path::of(path.keys()).insert(&mut wrapped, (*value).clone()));
            wrapped
        });
        let found = edits(&before, &after, &|outer, _| outer.keys().len() < path.keys().len());
        let graded: Vec<_> = found
            .into_iter()
            .filter_map(|edit| Some((gravity(head.kind(), field, &edit, [&old, &new])?, edit)))
            .collect();
        let Some(((severity, condition), _)) = graded.iter().min_by_key(|(gravity, _)| *gravity) else {
            continue;
        };
        let message = format!(
            "{field} cannot change once the {} exists, so the upgrade will be refused {condition}",
            head.kind()
        );
        let change = |(_, edit): &(_, Edit)| {
            Difference::new(Some(base), Some(head), edit.clone(), Class::Other).change_with(
                "",
                Some(secrets),
                &digested,
            )
        };
        findings.push(Finding {
            changes: graded.iter().map(change).collect(),
            ..Finding::new(Rule::Immutable, *severity, message.trim_end()).about(head).at(&path)
        });
    }
    findings
}

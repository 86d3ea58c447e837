//! The fields that are fixed once a resource exists, and the edits that are allowed all the same.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use Fate::{Allowed, Refused, Unless};
use serde_json::Value;

use crate::diff::Edit;
use crate::manifest::{FieldPath, Lenient, Resource, nanos};

/// What the server does with an edit, gravest first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fate {
    Refused,
    /// It is refused unless this is true of the cluster.
    Unless(&'static str),
    Allowed,
}

/// One edit to a fixed field, with the whole resource on both sides.
pub struct Update<'a> {
    pub old: &'a Value,
    pub new: &'a Value,
    pub edit: &'a Edit,
    pub minor: u64,
}

pub struct Fixed {
    kinds: &'static str,
    pub paths: Vec<FieldPath>,
    versions: RangeInclusive<u64>,
    /// Follows the field's name in the message.
    pub limit: &'static str,
    pub fate: fn(&Update) -> Fate,
}

pub static FIXED: LazyLock<Vec<Fixed>> = LazyLock::new(|| {
    vec![
        fixed("Deployment DaemonSet ReplicaSet StatefulSet", "spec.selector"),
        fixed("StatefulSet", "spec.serviceName spec.podManagementPolicy spec.volumeClaimTemplates"),
        fixed("StatefulSet", "spec.revisionHistoryLimit").during(0..=32),
        fixed("Job", "spec.selector spec.completionMode").judged_by(of_job),
        fixed("Job", "spec.template").judged_by(job_template),
        fixed("Job", "spec.completions").judged_by(completions),
        Fixed {
            limit: "cannot go, which would set completions to 1,",
            ..fixed("Job", "spec.parallelism").judged_by(parallelism)
        },
        fixed("Job", "spec.podFailurePolicy").judged_by(of_job).during(26..=u64::MAX),
        fixed("Job", "spec.backoffLimitPerIndex").judged_by(of_job).during(29..=u64::MAX),
        fixed("Job", "spec.successPolicy").judged_by(of_job).during(31..=u64::MAX),
        fixed("Job", "spec.managedBy").judged_by(of_job).during(30..=u64::MAX),
        Fixed { limit: "can hardly change", ..fixed("Pod", "spec").judged_by(pod_spec) },
        fixed("Service", "spec.clusterIP").judged_by(allocated),
        fixed("Service", "spec.ipFamilies[0]").judged_by(ip_family),
        fixed("Service", "spec.healthCheckNodePort").judged_by(health_check_port),
        fixed("Service", "spec.loadBalancerClass")
            .judged_by(|update| allowed_if(!update.both_have("type", "LoadBalancer"))),
        Fixed { limit: "cannot expose it", ..fixed("Service", "spec.type").judged_by(service_type) },
        fixed(
            "PersistentVolumeClaim",
            "spec.accessModes spec.volumeMode spec.selector spec.resources.limits",
        ),
        fixed("PersistentVolumeClaim", "spec.dataSource spec.dataSourceRef").judged_by(data_source),
        fixed("PersistentVolumeClaim", "spec.storageClassName spec.volumeName")
            .judged_by(chosen_by_the_cluster),
        fixed("PersistentVolumeClaim", "spec.resources.requests.storage").judged_by(claim_size),
        fixed("PersistentVolume", "spec.hostPath spec.local spec.nfs spec.csi spec.volumeMode")
            .judged_by(volume_source),
        fixed("PersistentVolume", "spec.nodeAffinity").judged_by(volume_affinity),
        fixed("RoleBinding ClusterRoleBinding", "roleRef"),
        fixed("Secret", "type"),
        fixed("ConfigMap Secret", "immutable data binaryData").judged_by(contents),
        fixed("StorageClass", "provisioner parameters reclaimPolicy volumeBindingMode"),
        fixed("PriorityClass", "value preemptionPolicy"),
        fixed("RuntimeClass", "handler"),
        fixed("IngressClass", "spec.controller"),
        fixed("CSIDriver", "spec.attachRequired spec.volumeLifecycleModes"),
        fixed("CSIDriver", "spec.podInfoOnMount spec.fsGroupPolicy").during(0..=29),
        fixed("ResourceQuota", "spec.scopes").judged_by(same_set),
        fixed("EndpointSlice", "addressType"),
        fixed("CustomResourceDefinition", "spec.scope spec.names.kind"),
        Fixed {
            limit: "cannot lose a version that objects are stored in",
            ..fixed("CustomResourceDefinition", "spec.versions").judged_by(stored_version)
        },
    ]
});

/// Both lists are separated by spaces.
fn fixed(kinds: &'static str, paths: &str) -> Fixed {
    let paths = paths.split(' ').map(|path| path.parse().expect("a fixed field's path is valid")).collect();
    Fixed { kinds, paths, versions: 0..=u64::MAX, limit: "cannot change", fate: |_| Refused }
}

impl Fixed {
    fn during(self, versions: RangeInclusive<u64>) -> Self {
        Self { versions, ..self }
    }

    fn judged_by(self, fate: fn(&Update) -> Fate) -> Self {
        Self { fate, ..self }
    }

    pub fn applies_to(&self, resource: &Resource, minor: u64) -> bool {
        self.versions.contains(&minor) && self.kinds.split(' ').any(|kind| resource.is(kind))
    }
}

impl Update<'_> {
    fn both_have(&self, field: &str, value: &str) -> bool {
        [self.old, self.new].iter().all(|body| body["spec"][field] == value)
    }

    fn adds(&self) -> bool {
        self.edit.before.is_none()
    }

    fn removes(&self) -> bool {
        self.edit.after.is_none()
    }

    fn touches(&self, keys: &[&str]) -> bool {
        self.edit.path.keys().iter().any(|key| keys.contains(key))
    }
}

fn allowed_if(condition: bool) -> Fate {
    if condition { Allowed } else { Refused }
}

/// A Job that removes itself may be gone before the upgrade.
fn of_job(update: &Update) -> Fate {
    match update.old["spec"]["ttlSecondsAfterFinished"].is_number() {
        true => Unless("the finished Job has been removed by then"),
        false => Refused,
    }
}

fn job_template(update: &Update) -> Fate {
    let is_scheduling_directive =
        update.touches(&["metadata", "nodeSelector", "tolerations", "affinity", "schedulingGates"])
            && !update.touches(&["podAffinity", "podAntiAffinity"]);
    let may_change_while_suspended =
        is_scheduling_directive || update.minor >= 36 && update.touches(&["resources"]);
    match update.old["spec"]["suspend"] == true && may_change_while_suspended {
        true => Unless("the Job has never started"),
        false => of_job(update),
    }
}

/// The server sets `completions` to 1 only while `parallelism` is unset too, and keeps what it set.
fn completions(update: &Update) -> Fate {
    let (old, new) = (&update.old["spec"], &update.new["spec"]);
    let is_elastic =
        update.minor >= 27 && new["completionMode"] == "Indexed" && new["completions"] == new["parallelism"];
    let is_spelled_out = update.adds() && new["completions"] == 1 && old["parallelism"].is_null();
    let is_defaulted_anew = update.removes()
        && old["completions"] == 1
        && !old["parallelism"].is_null()
        && new["parallelism"].is_null();
    if is_elastic || is_spelled_out || is_defaulted_anew { Allowed } else { of_job(update) }
}

fn parallelism(update: &Update) -> Fate {
    let has_completions = [update.old, update.new].iter().any(|body| !body["spec"]["completions"].is_null());
    if update.removes() && !has_completions { of_job(update) } else { Allowed }
}

fn pod_spec(update: &Update) -> Fate {
    let Edit { path, before, after, .. } = update.edit;
    let old = &update.old["spec"];
    match path.keys()[..] {
        [.., "containers" | "initContainers", "image"] => Allowed,
        // The default goes by the image's tag, but the pod keeps the policy that it has.
        [.., "imagePullPolicy"] => allowed_if(path.get(update.old) == path.get(update.new)),
        [_, "activeDeadlineSeconds"] => allowed_if(
            update.adds()
                || !update.removes()
                    && after.as_ref().and_then(Value::as_i64) < before.as_ref().and_then(Value::as_i64),
        ),
        [_, "tolerations"] => {
            let remains =
                before.as_ref().is_some_and(|gone| update.new["spec"]["tolerations"].items().contains(gone));
            allowed_if(update.adds() || remains)
        }
        [_, "tolerations", "tolerationSeconds"] => Allowed,
        [_, "schedulingGates"] => allowed_if(update.removes()),
        [_, "nodeSelector" | "affinity", ..] if update.adds() && old["schedulingGates"].is_array() => {
            Unless("the pod is still gated")
        }
        _ => Refused,
    }
}

/// The server keeps what it allocated.
fn allocated(update: &Update) -> Fate {
    let is_external = [update.old, update.new].iter().any(|body| body["spec"]["type"] == "ExternalName");
    match update.new["spec"]["clusterIP"] == "None" {
        _ if is_external || update.removes() => Allowed,
        true => Refused,
        false => chosen_by_the_cluster(update),
    }
}

fn chosen_by_the_cluster(update: &Update) -> Fate {
    if update.adds() { Unless("this is what the cluster chose for it") } else { Refused }
}

fn ip_family(update: &Update) -> Fate {
    if update.both_have("clusterIP", "None") { Allowed } else { allocated(update) }
}

fn health_check_port(update: &Update) -> Fate {
    let has_one =
        update.both_have("type", "LoadBalancer") && update.both_have("externalTrafficPolicy", "Local");
    if has_one { allocated(update) } else { Allowed }
}

/// A headless Service stays so, and only a ClusterIP Service can be.
fn service_type(update: &Update) -> Fate {
    let is_exposed = matches!(update.new["spec"]["type"].text(), "NodePort" | "LoadBalancer");
    allowed_if(update.old["spec"]["clusterIP"] != "None" || !is_exposed)
}

/// The server copies each of the two fields to the other.
fn data_source(update: &Update) -> Fate {
    let source =
        |body: &'_ Value| body["spec"].get("dataSource").or(body["spec"].get("dataSourceRef")).cloned();
    allowed_if(source(update.new).is_none() || source(update.new) == source(update.old))
}

fn claim_size(update: &Update) -> Fate {
    match update.edit.after.as_ref().and_then(nanos) > update.edit.before.as_ref().and_then(nanos) {
        true => Unless("the claim is bound and its storage class can expand it"),
        false => Refused,
    }
}

fn volume_source(update: &Update) -> Fate {
    allowed_if(update.adds() && update.edit.path.last_key() == "controllerExpandSecretRef")
}

/// It can be set once, and its beta labels can be renamed.
fn volume_affinity(update: &Update) -> Fate {
    let old = &update.old["spec"]["nodeAffinity"];
    allowed_if(old.is_null() || old.to_string().contains("beta.kubernetes.io/"))
}

fn contents(update: &Update) -> Fate {
    // The server has moved `stringData` into `data`, where dropping the former leaves it.
    let stays = update.removes() && update.old["stringData"].get(update.edit.path.last_key()).is_some();
    allowed_if(update.old["immutable"] != true || stays)
}

fn stored_version(update: &Update) -> Fate {
    let [old, new] = [update.old, update.new].map(|body| body["spec"]["versions"].items());
    let dropped = old.iter().filter(|version| new.iter().all(|other| other["name"] != version["name"]));
    let fate = |version: &Value| match version["storage"] == true {
        true => Refused,
        false => Unless("the release never stored objects in that version, or they were migrated"),
    };
    dropped.filter(|_| !update.adds() && !update.touches(&["schema"])).map(fate).min().unwrap_or(Allowed)
}

fn same_set(update: &Update) -> Fate {
    let [old, new] =
        [&update.edit.before, &update.edit.after].map(|list| list.as_ref().map_or(&[][..], Lenient::items));
    allowed_if(old.iter().all(|item| new.contains(item)) && new.iter().all(|item| old.contains(item)))
}

//! One Kubernetes object, and what makes two of them the same object.

use serde_json::Value;

use super::Lenient;
use super::yaml::DuplicateKey;
use crate::support::Digest;

/// API groups that Kubernetes itself serves, besides those with no dot in their name.
const BUILT_IN_GROUPS: [&str; 18] = [
    "admissionregistration",
    "apiextensions",
    "apiregistration",
    "authentication",
    "authorization",
    "certificates",
    "coordination",
    "discovery",
    "events",
    "flowcontrol.apiserver",
    "internal.apiserver",
    "networking",
    "node",
    "rbac.authorization",
    "resource",
    "scheduling",
    "storage",
    "storagemigration",
];

/// Built-in kinds that live outside namespaces.
#[rustfmt::skip]
pub const CLUSTER_SCOPED: [&str; 31] = [
    "APIService", "CSIDriver", "CSINode", "CertificateSigningRequest", "ClusterRole", "ClusterRoleBinding",
    "ClusterTrustBundle", "CustomResourceDefinition", "DeviceClass", "DeviceTaintRule", "FlowSchema", "IPAddress",
    "IngressClass", "MutatingAdmissionPolicy", "MutatingAdmissionPolicyBinding", "MutatingWebhookConfiguration",
    "Namespace", "Node", "PersistentVolume", "PriorityClass", "PriorityLevelConfiguration", "ResourceSlice",
    "RuntimeClass", "ServiceCIDR", "StorageClass", "StorageVersionMigration", "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding", "ValidatingWebhookConfiguration", "VolumeAttachment", "VolumeAttributesClass",
];

/// Helm drops a resource that names any other hook.
pub const HOOKS: [&str; 9] = [
    "pre-install",
    "post-install",
    "pre-delete",
    "post-delete",
    "pre-upgrade",
    "post-upgrade",
    "pre-rollback",
    "post-rollback",
    "test",
];

pub const ARGO_HOOK: &str = "argocd.argoproj.io/hook";

/// An object with its origin.
#[derive(Clone, Debug)]
pub struct Resource {
    pub body: Value,
    /// The template or file that it came from.
    pub template: String,
    /// Equal digests mean equal bodies from the same template.
    pub digest: Digest,
    pub duplicates: Vec<DuplicateKey>,
    /// Whether Argo CD applies it, which has hooks of its own.
    pub is_synced: bool,
    /// Whether what applies it leaves it in the cluster once it is no longer rendered.
    pub is_kept: bool,
}

/// What the API server tells objects apart by.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Identity<'a> {
    pub kind: &'a str,
    pub name: &'a str,
    pub namespace: &'a str,
    pub group: &'a str,
}

impl Resource {
    pub fn new(body: Value, template: &str) -> Self {
        let digest = Digest::of([template, &body.to_string()]);
        Self::with_digest(body, template, digest)
    }

    /// For a caller that has a digest already, since a large body is slow to hash.
    pub fn with_digest(body: Value, template: &str, digest: Digest) -> Self {
        let template = template.to_owned();
        let plain = Self { body, template, digest, duplicates: Vec::new(), is_synced: false, is_kept: false };
        Self { is_kept: plain.has_keep_policy(), ..plain }
    }

    /// Helm reads this from the live object, and takes no other spelling.
    pub fn has_keep_policy(&self) -> bool {
        self.annotation("helm.sh/resource-policy") == "keep"
    }

    /// Whether a label or an annotation gives Flux this setting, such as `prune: disabled`.
    pub fn tells_flux(&self, setting: &str, value: &str) -> bool {
        let key = format!("kustomize.toolkit.fluxcd.io/{setting}");
        ["labels", "annotations"]
            .iter()
            .any(|map| self.body["metadata"][map][&key].text().eq_ignore_ascii_case(value))
    }

    /// Whether it gives Argo CD one of these options.
    pub fn has_sync_option(&self, options: &[&str]) -> bool {
        self.annotation("argocd.argoproj.io/sync-options")
            .text()
            .split(',')
            .any(|own| options.contains(&own.trim()))
    }

    pub fn api_version(&self) -> &str {
        self.body["apiVersion"].text()
    }

    pub fn group(&self) -> &str {
        group_of(&self.body)
    }

    pub fn kind(&self) -> &str {
        self.body["kind"].text()
    }

    /// The name, or the prefix that the server will make one from.
    pub fn name(&self) -> &str {
        let metadata = &self.body["metadata"];
        metadata["name"].as_str().or(metadata["generateName"].as_str()).unwrap_or_default()
    }

    pub fn has_generated_name(&self) -> bool {
        self.body["metadata"]["name"].text().is_empty()
    }

    /// `Kind/name`, as reports name a resource.
    pub fn label(&self) -> String {
        format!("{}/{}", self.kind(), self.name())
    }

    /// The namespace that it lands in when the release is installed in `default`.
    pub fn namespace<'a>(&'a self, default: &'a str) -> &'a str {
        match self.body["metadata"]["namespace"].text() {
            _ if self.is_cluster_scoped() => "",
            "" => default,
            named => named,
        }
    }

    /// For an autoscaler, the namespace, kind and name of what it scales.
    pub fn scale_target<'a>(&'a self, default_namespace: &'a str) -> (&'a str, &'a str, &'a str) {
        let target = &self.body["spec"]["scaleTargetRef"];
        (
            self.namespace(default_namespace),
            target["kind"].as_str().unwrap_or("Deployment"),
            target["name"].text(),
        )
    }

    pub fn is_cluster_scoped(&self) -> bool {
        self.is_built_in() && CLUSTER_SCOPED.contains(&self.kind())
    }

    pub fn identity<'a>(&'a self, default_namespace: &'a str) -> Identity<'a> {
        Identity {
            kind: self.kind(),
            name: self.name(),
            namespace: self.namespace(default_namespace),
            group: self.group(),
        }
    }

    pub fn is_built_in(&self) -> bool {
        is_built_in(&self.body)
    }

    /// Whether it is the built-in kind, and not a custom resource of the same name.
    pub fn is(&self, kind: &str) -> bool {
        self.kind() == kind && self.is_built_in()
    }

    pub fn annotation(&self, key: &str) -> &Value {
        &self.body["metadata"]["annotations"][key]
    }

    /// Whether it is from a chart's `crds/`, which helm installs once and then leaves alone.
    pub fn is_from_crds_folder(&self) -> bool {
        self.template.contains("/crds/") && !self.template.contains("/templates/")
    }

    /// Whether it is a Job or a bare Pod, which no controller updates, and which helm waits for as a hook.
    pub fn runs_once(&self) -> bool {
        self.is("Job") || self.is("Pod")
    }

    /// The events that it is a hook for, by helm's names. To Argo CD each sync is an install and an upgrade.
    pub fn hooks(&self) -> Vec<&str> {
        if !self.is_synced {
            return self.helm_hooks();
        }
        let own =
            self.annotation(ARGO_HOOK).as_str().map(|phases| phases.split(',').map(str::trim).collect());
        let events = |phase| match phase {
            "PreSync" | "pre-install" | "pre-upgrade" => vec!["pre-install", "pre-upgrade"],
            "Sync" | "PostSync" | "post-install" | "post-upgrade" => vec!["post-install", "post-upgrade"],
            "PreDelete" => vec!["pre-delete"],
            "PostDelete" => vec!["post-delete"],
            other => vec![other],
        };
        own.unwrap_or_else(|| self.helm_hooks()).into_iter().flat_map(events).collect()
    }

    /// Those that its annotation for helm names.
    pub fn helm_hooks<'a>(&'a self) -> Vec<&'a str> {
        let events = self.annotation("helm.sh/hook").text();
        // Helm takes them in any case, and the test hook by its old name too.
        let known = |event: &'a str| match HOOKS.iter().find(|known| known.eq_ignore_ascii_case(event)) {
            None if event.eq_ignore_ascii_case("test-success") => "test",
            known => known.copied().unwrap_or(event),
        };
        events.split(',').map(str::trim).filter(|event| !event.is_empty()).map(known).collect()
    }

    /// Whether helm makes it only while it installs, although it prints it for an upgrade too.
    pub fn is_install_hook(&self) -> bool {
        self.is_hook() && self.hooks().iter().all(|event| event.ends_with("-install"))
    }

    pub fn is_hook(&self) -> bool {
        !self.hooks().is_empty()
    }
}

/// Maps whose keys are names that users chose, and not fields.
pub fn is_string_map(key: &str) -> bool {
    matches!(
        key,
        "labels"
            | "annotations"
            | "matchLabels"
            | "nodeSelector"
            | "data"
            | "stringData"
            | "binaryData"
            | "parameters"
            | "volumeAttributes"
            | "podLabels"
            | "podAnnotations"
    )
}

fn group_of(body: &Value) -> &str {
    body["apiVersion"].text().rsplit_once('/').map_or("", |(group, _)| group)
}

pub fn is_built_in(body: &Value) -> bool {
    let group = group_of(body);
    // A custom resource's group must have a dot.
    !group.contains('.') || group.strip_suffix(".k8s.io").is_some_and(|name| BUILT_IN_GROUPS.contains(&name))
}

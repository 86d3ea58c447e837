//! Sorts changes and findings by what is at risk.

use crate::manifest::FieldPath;
use crate::manifest::pods::is_privilege;
use crate::model::{Change, Class, Finding, Op, Report, Risk, Severity};

/// The sections of a report, in their order.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub enum Topic {
    FailingScheduling,
    Errors,
    FailingChanges,
    Accepted,
    Scheduling,
    Data,
    Access,
    Capacity,
    Workloads,
    Images,
    Warnings,
    Other,
    Version,
    Notes,
    Preexisting,
}

const DATA_KINDS: [&str; 4] =
    ["PersistentVolumeClaim", "PersistentVolume", "StorageClass", "VolumeSnapshotClass"];
const DATA_FIELDS: [&str; 4] = [
    "volumeClaimTemplates",
    "volumeClaimTemplate",
    "persistentVolumeClaim",
    "persistentVolumeClaimRetentionPolicy",
];
/// The endings of the kinds that say who may do what, and who may reach whom.
#[rustfmt::skip]
const ACCESS_KINDS: [&str; 14] = [
    "Role", "RoleBinding", "ServiceAccount", "Service", "NetworkPolicy", "Ingress", "Route", "Gateway", "SecurityPolicy",
    "SecurityContextConstraints", "WebhookConfiguration", "AdmissionPolicy", "AuthorizationPolicy", "Authentication",
];

/// What only holds the values of a release, whose own changes say what those do.
const WRAPPERS: [&str; 3] = ["HelmRelease", "Application", "ApplicationSet"];

impl Topic {
    pub fn of_change(change: &Change) -> Self {
        match change.class {
            Class::Scheduling if change.fails() => return Self::FailingScheduling,
            _ if change.fails() => return Self::FailingChanges,
            _ if change.accepted => return Self::Accepted,
            Class::Scheduling => return Self::Scheduling,
            Class::Version => return Self::Version,
            Class::Workload => return Self::Workloads,
            Class::Capacity | Class::Other => {}
        }
        let (kind, path) = (change.kind(), change.field());
        let keys = path.keys();
        // A volume is told by what is in it.
        let is_in_volume = |field: &str| {
            keys.last() == Some(&"volumes") && change.before.get(field).or(change.after.get(field)).is_some()
        };
        let has = |fields: &[&str]| fields.iter().any(|field| keys.contains(field) || is_in_volume(field));
        let is_exposing = ["Ingress", "Service"].contains(&kind) && keys.contains(&"annotations");
        if guards_pods(&path) {
            return Self::Access;
        }
        if kind == "CustomResourceDefinition" {
            // The API server prunes what the schema no longer has.
            let drops = path.0.is_empty()
                || keys.iter().rev().nth(1) == Some(&"properties")
                || keys == ["spec", "versions"];
            if drops && change.op == Op::Removed { Self::Data } else { Self::Other }
        } else if WRAPPERS.contains(&kind)
            || keys.first() == Some(&"metadata") && change.op != Op::Renamed && !is_exposing
        {
            Self::Other
        } else if DATA_KINDS.contains(&kind)
            || has(&DATA_FIELDS)
            || kind == "Namespace" && change.op == Op::Removed
        {
            Self::Data
        } else if ACCESS_KINDS.iter().any(|end| kind.ends_with(end))
            || has(&["hostPath", "ports"])
            || is_privilege(kind, &keys)
        {
            Self::Access
        } else if matches!(path.last_key(), "containers" | "initContainers") {
            Self::Workloads
        } else if change.class == Class::Capacity {
            Self::Capacity
        } else if is_image(change, &path) {
            Self::Images
        } else {
            Self::Other
        }
    }

    pub fn of_finding(report: &Report, finding: &Finding) -> Self {
        match finding.rule.record().risk {
            _ if report.fails(finding) => Self::Errors,
            _ if finding.accepted => Self::Accepted,
            _ if finding.preexisting => Self::Preexisting,
            _ if finding.severity == Severity::Note => Self::Notes,
            Risk::Data => Self::Data,
            Risk::Capacity => Self::Capacity,
            Risk::Other => Self::Warnings,
        }
    }

    pub fn fails(self) -> bool {
        self < Self::Accepted
    }

    pub fn heading(self) -> &'static str {
        match self {
            Self::FailingScheduling | Self::Scheduling => "Scheduling changes",
            Self::Errors => "Errors",
            Self::FailingChanges => "Changes that fail",
            Self::Accepted => "Accepted",
            Self::Data => "Data",
            Self::Access => "Access",
            Self::Capacity => "Capacity",
            Self::Workloads => "Workloads",
            Self::Images => "Images",
            Self::Warnings => "Warnings",
            Self::Other => "Other changes",
            Self::Version => "Version labels",
            Self::Notes => "Notes",
            Self::Preexisting => "Preexisting",
        }
    }
}

pub fn is_image(change: &Change, path: &FieldPath) -> bool {
    matches!(path.last_key(), "image" | "imageName") && change.before.is_string() && change.after.is_string()
}

/// Whether it is one of the labels that say what a namespace's pods may do.
pub fn guards_pods(path: &FieldPath) -> bool {
    path.last_key().starts_with("pod-security.kubernetes.io/")
}

//! The labels that controllers put on their pods, which no pod template shows.

use super::resource::Resource;

/// For each kind, the label by which its controller tells revisions apart.
const REVISION_LABELS: [(&str, &str); 4] = [
    ("Deployment", "pod-template-hash"),
    ("StatefulSet", "controller-revision-hash"),
    ("DaemonSet", "controller-revision-hash"),
    ("Rollout", "rollouts-pod-template-hash"),
];
/// These differ from one pod of a StatefulSet to the next.
const ORDINAL_LABELS: [&str; 2] = ["statefulset.kubernetes.io/pod-name", "apps.kubernetes.io/pod-index"];
const JOB_NAME_LABELS: [&str; 2] = ["job-name", "batch.kubernetes.io/job-name"];

pub fn revision_label(kind: &str) -> Option<&'static str> {
    REVISION_LABELS.iter().find(|(owner, _)| *owner == kind).map(|(_, key)| *key)
}

/// The labels that name a Job on its pods. Any other kind has none.
pub fn job_labels(resource: &Resource) -> Vec<(String, String)> {
    if resource.kind() != "Job" {
        return Vec::new();
    }
    JOB_NAME_LABELS.map(|key| (key.to_owned(), resource.name().to_owned())).into()
}

/// Whether a controller gives this label a value that the render does not tell.
pub fn is_set_at_run_time(key: &str) -> bool {
    ORDINAL_LABELS.contains(&key) || REVISION_LABELS.iter().any(|(_, own)| *own == key)
}

pub fn is_added(key: &str) -> bool {
    is_set_at_run_time(key) || JOB_NAME_LABELS.contains(&key)
}

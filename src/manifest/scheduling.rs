//! The one table of what decides where pods run, and of what keeps them from being moved.

/// What a field affects.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Bearing {
    Placement,
    /// How much room pods take, or how long they keep it.
    Capacity,
}

/// The fields of a pod spec.
pub const POD_FIELDS: [&str; 14] = [
    "affinity",
    "nodeSelector",
    "nodeName",
    "tolerations",
    "topologySpreadConstraints",
    "priorityClassName",
    "priority",
    "preemptionPolicy",
    "schedulerName",
    "runtimeClassName",
    "schedulingGates",
    "resourceClaims",
    "schedulingGroup",
    "workloadRef",
];

/// How the same fields' names end in custom resources, in lower case and in the singular.
const NAME_ENDINGS: [&str; 15] = [
    "affinity",
    "affinitie",
    "resourceclaim",
    "preemptionpolicy",
    "nodepool",
    "nodepoolname",
    "toleration",
    "taint",
    "topologykey",
    "priorityclass",
    "priorityclassname",
    "schedulername",
    "runtimeclassname",
    "schedulinggate",
    "nodelabel",
];
/// Names with one of these in them count wherever it stands, as in `podAntiAffinityType`.
const NAME_PARTS: [&str; 5] =
    ["nodeaffinity", "podaffinity", "antiaffinity", "nodeselector", "topologyspread"];
/// Affinities of requests and of threads.
const OTHER_AFFINITIES: [&str; 8] = ["session", "cookie", "client", "hash", "header", "ip", "cpu", "irq"];

/// Resources, or parts of them, by API group, kind and keys. `*` is any group or kind. The first that fits counts.
#[rustfmt::skip]
const PARTS: &[(&str, &str, &[&str], Bearing)] = &[
    ("", "PersistentVolume", &["spec", "nodeAffinity"], Bearing::Placement),
    ("", "Node", &["spec", "taints"], Bearing::Placement),
    ("", "Node", &["spec", "unschedulable"], Bearing::Placement),
    ("", "Node", &["metadata", "labels"], Bearing::Placement),
    ("batch", "Job", &["spec", "scheduling"], Bearing::Placement),
    ("batch", "CronJob", &["spec", "jobTemplate", "spec", "scheduling"], Bearing::Placement),
    ("storage.k8s.io", "StorageClass", &["allowedTopologies"], Bearing::Placement),
    ("storage.k8s.io", "StorageClass", &["volumeBindingMode"], Bearing::Placement),
    ("policy", "PodDisruptionBudget", &["spec"], Bearing::Capacity),
    // Classes, workloads and pod groups; device classes, claims and taints.
    ("scheduling.k8s.io", "*", &[], Bearing::Placement),
    ("node.k8s.io", "*", &[], Bearing::Placement),
    ("resource.k8s.io", "*", &[], Bearing::Placement),
    // Queues and gangs.
    ("kueue.x-k8s.io", "*", &[], Bearing::Placement),
    ("scheduling.x-k8s.io", "*", &[], Bearing::Placement),
    ("scheduling.sigs.k8s.io", "*", &[], Bearing::Placement),
    ("scheduling.volcano.sh", "*", &[], Bearing::Placement),
    ("scheduling.run.ai", "*", &[], Bearing::Placement),
    ("batch.volcano.sh", "Job", &["spec", "queue"], Bearing::Placement),
    ("batch.volcano.sh", "Job", &["spec", "minAvailable"], Bearing::Placement),
    ("batch.volcano.sh", "Job", &["spec", "tasks", "minAvailable"], Bearing::Placement),
    ("*", "*", &["spec", "runPolicy", "schedulingPolicy"], Bearing::Placement),
    ("sparkoperator.k8s.io", "*", &["spec", "batchScheduler"], Bearing::Placement),
    ("sparkoperator.k8s.io", "*", &["spec", "batchSchedulerOptions"], Bearing::Placement),
    // Node pools.
    ("karpenter.sh", "*", &["spec", "limits"], Bearing::Capacity),
    ("karpenter.sh", "*", &["spec", "disruption"], Bearing::Capacity),
    ("karpenter.sh", "*", &[], Bearing::Placement),
    ("*", "EC2NodeClass", &["spec", "subnetSelectorTerms"], Bearing::Placement),
    ("cloud.google.com", "ComputeClass", &[], Bearing::Placement),
    ("container.cnrm.cloud.google.com", "ContainerNodePool", &["spec", "nodeConfig", "labels"], Bearing::Placement),
    ("container.cnrm.cloud.google.com", "ContainerNodePool", &["spec", "nodeLocations"], Bearing::Placement),
    ("*", "Nodegroup", &["spec", "labels"], Bearing::Placement),
    ("cluster.x-k8s.io", "*", &["spec", "template", "metadata", "labels"], Bearing::Placement),
    ("cluster.x-k8s.io", "*", &["spec", "template", "spec", "failureDomain"], Bearing::Placement),
    ("cluster.x-k8s.io", "*", &["spec", "failureDomains"], Bearing::Placement),
];

/// Labels and annotations, by how their names begin: of a Namespace, a volume, a workload or its pods.
#[rustfmt::skip]
const METADATA: &[(&str, Bearing)] = &[
    ("scheduler.alpha.kubernetes.io/node-selector", Bearing::Placement),
    ("scheduler.alpha.kubernetes.io/defaultTolerations", Bearing::Placement),
    ("scheduler.alpha.kubernetes.io/tolerationsWhitelist", Bearing::Placement),
    ("openshift.io/node-selector", Bearing::Placement),
    ("volume.kubernetes.io/selected-node", Bearing::Placement),
    ("eks.amazonaws.com/compute-type", Bearing::Placement),
    ("eks.amazonaws.com/fargate-profile", Bearing::Placement),
    ("kueue.x-k8s.io/", Bearing::Placement),
    ("scheduling.k8s.io/group-", Bearing::Placement),
    ("scheduling.volcano.sh/", Bearing::Placement),
    ("volcano.sh/", Bearing::Placement),
    ("yunikorn.apache.org/", Bearing::Placement),
    ("scheduling.x-k8s.io/pod-group", Bearing::Placement),
    ("pod-group.scheduling.sigs.k8s.io", Bearing::Placement),
    ("gang.scheduling.koordinator.sh/", Bearing::Placement),
    ("kai.scheduler/", Bearing::Placement),
    ("runai/queue", Bearing::Placement),
    ("cluster-autoscaler.kubernetes.io/safe-to-evict", Bearing::Capacity),
    ("cluster-autoscaler.kubernetes.io/enable-ds-eviction", Bearing::Capacity),
    ("karpenter.sh/do-not-", Bearing::Capacity),
    ("descheduler.alpha.kubernetes.io/", Bearing::Capacity),
];
/// YuniKorn also reads these labels, on the pods that name it as their scheduler.
const YUNIKORN_LABELS: [&str; 2] = ["queue", "applicationId"];
/// By these labels the scheduler keeps a pod in its volume's zone.
const VOLUME_LABELS: [&str; 2] = ["topology.kubernetes.io/", "failure-domain.beta.kubernetes.io/"];

/// Whether a key of a custom resource is one of the pod's fields, under its own name or a longer one.
pub fn is_custom_field(key: &str) -> bool {
    let name = || key.chars().filter(|c| *c != '_').map(|c| c.to_ascii_lowercase()).collect::<String>();
    let is_longer = |name: String| {
        let is_other = |kind: &str| OTHER_AFFINITIES.iter().any(|other| kind.ends_with(other));
        let ends = |ending: &&str| {
            name.ends_with(ending) || name.strip_suffix('s').is_some_and(|one| one.ends_with(ending))
        };
        let is_lookalike = name.strip_suffix("affinity").is_some_and(is_other);
        !is_lookalike && (NAME_ENDINGS.iter().any(ends) || NAME_PARTS.iter().any(|part| name.contains(part)))
    };
    // Outside a pod spec, these two mean other things.
    POD_FIELDS.contains(&key) && !matches!(key, "priority" | "workloadRef")
        || key.len() > 4 && is_longer(name())
}

pub fn is_claim_of_container(keys: &[&str]) -> bool {
    keys.windows(3).any(|keys| matches!(keys, ["containers" | "initContainers", "resources", "claims"]))
}

/// What a field outside the pod spec affects.
pub fn of_part(group: &str, kind: &str, keys: &[&str]) -> Option<Bearing> {
    // Pods find a class, a claim or a queue by its name.
    let is_content = keys == ["metadata", "name"]
        || !matches!(keys, [] | ["apiVersion" | "kind" | "metadata" | "description" | "status", ..]);
    let fits = |(own_group, own_kind, start, _): &&(&str, &str, &[&str], Bearing)| {
        keys.starts_with(start)
            && (is_content || !start.is_empty())
            && [group, "*"].contains(own_group)
            && [kind, "*"].contains(own_kind)
    };
    PARTS.iter().find(fits).map(|(.., bearing)| *bearing)
}

/// The keys that lead on from `keys` to a part of this kind that places pods.
pub fn parts_below(group: &str, kind: &str, keys: &[&str]) -> Vec<&'static str> {
    let rows = PARTS.iter().filter(|(own_group, own_kind, _, bearing)| {
        *bearing == Bearing::Placement && [group, "*"].contains(own_group) && [kind, "*"].contains(own_kind)
    });
    // No built-in kind has the parts that any custom one may.
    let rows = rows.filter(|(own_group, ..)| *own_group != "*" || group.contains('.'));
    let paths = rows.map(|(_, _, start, _)| if start.is_empty() { &["metadata", "name"] } else { *start });
    paths
        .filter(|path| path.iter().zip(keys).all(|(own, key)| own == key))
        .filter_map(|path| path.get(keys.len()).copied())
        .collect()
}

/// Whether a word of a template or of its values is the name of something that places pods.
pub fn is_scheduling_word(word: &str) -> bool {
    let places =
        |(start, bearing): &(&str, Bearing)| *bearing == Bearing::Placement && word.starts_with(start);
    METADATA.iter().any(places)
        || word
            .split(['.', '/', '-'])
            .any(|part| part == "claims" || part == "nodeName" || is_custom_field(part))
}

/// What a label or an annotation affects.
pub fn of_metadata(kind: &str, name: &str, is_for_yunikorn: bool) -> Option<Bearing> {
    let is_queue = is_for_yunikorn && YUNIKORN_LABELS.contains(&name);
    let is_zone = kind == "PersistentVolume" && VOLUME_LABELS.iter().any(|start| name.starts_with(start));
    if is_queue || is_zone {
        return Some(Bearing::Placement);
    }
    METADATA.iter().find(|(start, _)| name.starts_with(start)).map(|(_, bearing)| *bearing)
}

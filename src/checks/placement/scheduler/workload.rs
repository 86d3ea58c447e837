//! What the scheduler would be asked to place, for each workload of a render.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::manifest::added_labels::{job_labels, revision_label};
use crate::manifest::{Labels, Lenient, REQUIRED, Resource, Selector, default_pull_policy, labels};
use crate::support::limits;

/// When a workload's pods run.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Timing {
    /// From the install on.
    Resident,
    /// With the install, until it finishes.
    Job,
    /// On the empty cluster.
    BeforeInstall,
    /// Beside the pods of the release that is being replaced.
    BeforeUpgrade,
    /// For a while, beside the release's pods: other hooks, tests, cron jobs and sample pods.
    Beside,
}

impl Timing {
    fn of(resource: &Resource) -> Self {
        let hooks = resource.hooks();
        match resource.kind() {
            _ if hooks.contains(&"pre-upgrade") => Self::BeforeUpgrade,
            _ if hooks.iter().any(|event| !matches!(*event, "pre-install" | "post-delete")) => Self::Beside,
            _ if !hooks.is_empty() => Self::BeforeInstall,
            "CronJob" | "PodTemplate" => Self::Beside,
            "Job" => Self::Job,
            _ => Self::Resident,
        }
    }

    pub fn is_resident(self) -> bool {
        matches!(self, Self::Resident | Self::Job)
    }
}

#[derive(Clone, Debug)]
pub struct Workload {
    pub label: String,
    pub namespace: String,
    pub labels: Labels,
    /// With what admission adds to it.
    pub spec: Value,
    pub replicas: usize,
    /// One pod on each node that suits it.
    pub is_daemon: bool,
    pub timing: Timing,
    /// Whether it has a required anti-affinity or a host port.
    pub keeps_apart: bool,
    /// Whether an update must place a new pod before it may stop an old one.
    surges_first: bool,
    /// Why our model cannot speak for it.
    pub undecidable: Option<String>,
}

#[derive(Default)]
pub struct ReleasePods {
    pub workloads: Vec<Workload>,
    /// The labels of the namespaces that the render makes.
    pub namespaces: BTreeMap<String, Labels>,
}

/// The pod that a workload makes, as admission sees it.
pub fn pod_of(resource: &Resource, namespace: &str) -> Option<Value> {
    let pod = resource.pod()?;
    let mut metadata = if pod.metadata.is_object() { pod.metadata.clone() } else { json!({}) };
    metadata["name"] = resource.name().into();
    metadata["namespace"] = resource.namespace(namespace).into();
    if !resource.is("Pod") {
        let (api, kind) = match resource.kind() {
            "Deployment" => ("apps/v1", "ReplicaSet"),
            "CronJob" => ("batch/v1", "Job"),
            own => (resource.api_version(), own),
        };
        let name = resource.name();
        let owner = json!({"apiVersion": api, "kind": kind, "name": name, "uid": "0", "controller": true});
        metadata["ownerReferences"] = json!([owner]);
    }
    let mut spec = pod.spec.clone();
    for list in ["initContainers", "containers"] {
        for container in spec.get_mut(list).and_then(Value::as_array_mut).into_iter().flatten() {
            let policy = default_pull_policy(container["image"].text());
            if let Some(fields) = container.as_object_mut() {
                fields.entry("imagePullPolicy").or_insert(policy.into());
            }
        }
    }
    Some(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}))
}

impl Workload {
    /// `pod` is its pod after any policies, `others` the render that it is from, and `namespace` the release's.
    pub fn new(resource: &Resource, pod: &Value, others: &[&Resource], namespace: &str) -> Self {
        let mut labels = labels(&pod["metadata"]["labels"]);
        labels.extend(revision_label(resource.kind()).map(|key| (key.to_owned(), resource.label())));
        labels.extend(job_labels(resource));
        let replicas = replicas(resource, others, namespace);
        let undecidable = why_undecidable(&pod["spec"], replicas);
        let is_daemon = resource.is("DaemonSet");
        let mut workload = Self {
            keeps_apart: false,
            label: resource.label(),
            namespace: pod["metadata"]["namespace"].printed(),
            spec: with_additions(&pod["spec"], is_daemon, others),
            replicas: if undecidable.is_some() { 0 } else { replicas },
            labels,
            is_daemon,
            timing: Timing::of(resource),
            surges_first: surges_first(resource, replicas),
            undecidable,
        };
        workload.keeps_apart =
            !required_terms(&workload, "podAntiAffinity").is_empty() || !workload.host_ports().is_empty();
        workload
    }

    /// The first pod of a rolling update that may stop no pod before it runs.
    pub fn surge_pod(&self) -> Option<Self> {
        if !self.surges_first || self.replicas == 0 || self.timing != Timing::Resident {
            return None;
        }
        let mut surge = Self { replicas: 1, timing: Timing::Beside, ..self.clone() };
        surge.labels.extend(revision_label("Deployment").map(|key| (key.to_owned(), "next".to_owned())));
        Some(surge)
    }

    /// The port, protocol and address of each host port that it holds while it runs.
    pub fn host_ports(&self) -> Vec<(u64, &str, &str)> {
        let sidecars = self.spec["initContainers"]
            .items()
            .iter()
            .filter(|container| container["restartPolicy"] == "Always");
        let ports =
            sidecars.chain(self.spec["containers"].items()).flat_map(|container| container["ports"].items());
        let held = ports.filter_map(|port| {
            let shared = port["containerPort"].as_u64().filter(|_| self.spec["hostNetwork"] == true);
            let number = port["hostPort"].as_u64().filter(|number| *number > 0).or(shared)?;
            let protocol = port["protocol"].as_str().unwrap_or("TCP");
            Some((number, protocol, port["hostIP"].as_str().unwrap_or("0.0.0.0")))
        });
        held.collect()
    }

    /// A host port that the two cannot both hold on one node.
    pub fn shared_port(&self, other: &Self) -> Option<u64> {
        let theirs = other.host_ports();
        let clashes = |&(port, protocol, address): &(u64, &str, &str)| {
            theirs.iter().any(|&(their_port, their_protocol, their_address)| {
                (their_port, their_protocol) == (port, protocol)
                    && (their_address == address || their_address == "0.0.0.0" || address == "0.0.0.0")
            })
        };
        self.host_ports().into_iter().find(clashes).map(|(port, ..)| port)
    }
}

fn why_undecidable(spec: &Value, replicas: usize) -> Option<String> {
    let scheduler = spec["schedulerName"].text();
    if replicas > limits::REPLICAS {
        Some(format!("it has more than the limit of {} replicas", limits::REPLICAS))
    } else if !spec["resourceClaims"].items().is_empty() {
        Some("it claims devices, which a driver allocates".to_owned())
    } else if !matches!(scheduler, "" | "default-scheduler") {
        Some(format!("another scheduler, {scheduler}, places it"))
    } else if !spec["schedulingGates"].items().is_empty() {
        Some("it has scheduling gates, so it waits for whatever removes them".to_owned())
    } else {
        None
    }
}

/// `maxUnavailable` is rounded down to whole pods, and `maxSurge` up.
fn surges_first(resource: &Resource, replicas: usize) -> bool {
    let strategy = &resource.body["spec"]["strategy"];
    let hundredths_of_a_pod = |field: &str| {
        let setting = &strategy["rollingUpdate"][field];
        match setting.as_u64() {
            Some(pods) => (pods as usize).saturating_mul(100),
            None => {
                setting.text().trim_end_matches('%').parse::<usize>().unwrap_or(25).saturating_mul(replicas)
            }
        }
    };
    resource.is("Deployment")
        && strategy["type"] != "Recreate"
        && hundredths_of_a_pod("maxUnavailable") < 100
        && hundredths_of_a_pod("maxSurge") > 0
}

fn replicas(resource: &Resource, others: &[&Resource], namespace: &str) -> usize {
    let spec = &resource.body["spec"];
    let job = if resource.is("CronJob") { &spec["jobTemplate"]["spec"] } else { spec };
    let minimum = others.iter().find_map(|scaler| {
        let scaling = &scaler.body["spec"];
        let aims_here = scaler.scale_target(namespace)
            == (resource.namespace(namespace), resource.kind(), resource.name());
        match scaler.kind() {
            "HorizontalPodAutoscaler" if aims_here => Some(scaling["minReplicas"].as_u64().unwrap_or(1)),
            "ScaledObject" if aims_here => Some(scaling["minReplicaCount"].as_u64().unwrap_or(1).max(1)),
            _ => None,
        }
    });
    (match (resource.kind(), spec["replicas"].as_u64()) {
        ("Job" | "CronJob", _) if job["suspend"] == true => 0,
        ("Job" | "CronJob", _) => {
            job["parallelism"].as_u64().unwrap_or(1).min(job["completions"].as_u64().unwrap_or(u64::MAX))
        }
        // An autoscaler leaves a workload at zero alone.
        (_, Some(0)) => 0,
        (_, written) => written.unwrap_or(1).max(minimum.unwrap_or(0)),
    }) as usize
}

/// The spec with the tolerations that Kubernetes adds, and with its RuntimeClass's rules.
fn with_additions(spec: &Value, is_daemon: bool, others: &[&Resource]) -> Value {
    let mut spec = if spec.is_object() { spec.clone() } else { json!({}) };
    let mut tolerations = spec["tolerations"].items().to_vec();
    let tolerate = |key: &str, effect: &str| {
        let key = format!("node.kubernetes.io/{key}");
        json!({"key": key, "operator": "Exists", "effect": effect})
    };
    for default in ["not-ready", "unreachable"].map(|key| tolerate(key, "NoExecute")) {
        let speaks_of_it = |own: &Value| {
            (own["key"].is_null() || own["key"] == default["key"])
                && matches!(own["effect"].text(), "" | "NoExecute")
        };
        if is_daemon || !tolerations.iter().any(speaks_of_it) {
            tolerations.push(default);
        }
    }
    if is_daemon {
        let keys = ["disk-pressure", "memory-pressure", "pid-pressure", "unschedulable"]
            .into_iter()
            .chain((spec["hostNetwork"] == true).then_some("network-unavailable"));
        tolerations.extend(keys.map(|key| tolerate(key, "NoSchedule")));
    }
    if let Some(class) =
        others.iter().find(|class| class.is("RuntimeClass") && spec["runtimeClassName"] == class.name())
    {
        tolerations.extend_from_slice(class.body["scheduling"]["tolerations"].items());
        let selector =
            spec["nodeSelector"].entries().chain(class.body["scheduling"]["nodeSelector"].entries());
        spec["nodeSelector"] = selector.map(|(key, value)| (key.clone(), value.clone())).collect();
        spec["overhead"] = class.body["overhead"]["podFixed"].clone();
    }
    spec["tolerations"] = tolerations.into();
    spec
}

pub fn required_terms<'a>(workload: &'a Workload, affinity: &str) -> &'a [Value] {
    workload.spec["affinity"][affinity][REQUIRED].items()
}

pub fn spread_constraints(workload: &Workload) -> impl Iterator<Item = &Value> {
    workload.spec["topologySpreadConstraints"]
        .items()
        .iter()
        .filter(|constraint| constraint["whenUnsatisfiable"] != "ScheduleAnyway")
}

/// Tells which workloads' pods an affinity term or spread constraint of `owner` selects.
pub fn selects<'a>(
    owner: &'a Workload,
    term: &'a Value,
    namespaces: &'a BTreeMap<String, Labels>,
) -> impl Fn(&Workload) -> bool + 'a {
    let selector = Selector::of_term(term, &owner.labels);
    let by_label = Selector::read(&term["namespaceSelector"]);
    move |other| {
        let listed = term["namespaces"].items();
        let is_chosen = |selector: &Selector| {
            let mut labels = namespaces.get(&other.namespace).cloned().unwrap_or_default();
            labels.insert("kubernetes.io/metadata.name".into(), other.namespace.clone());
            selector.matches(&labels)
        };
        selector.as_ref().is_some_and(|selector| selector.matches(&other.labels))
            && match &by_label {
                None if listed.is_empty() => other.namespace == owner.namespace,
                by_label => {
                    listed.iter().any(|name| name.text() == other.namespace)
                        || by_label.as_ref().is_some_and(is_chosen)
                }
            }
    }
}

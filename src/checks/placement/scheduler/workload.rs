//! What the scheduler would be asked to place, for each workload of a render.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::cluster::{Amounts, amount};
use crate::manifest::{Labels, Lenient, REQUIRED, Resource, Selector, default_pull_policy, labels};
use crate::support::limits;

/// The labels by which controllers tell revisions apart.
const REVISION_LABELS: [(&str, &str); 4] = [
    ("Deployment", "pod-template-hash"),
    ("StatefulSet", "controller-revision-hash"),
    ("DaemonSet", "controller-revision-hash"),
    ("Rollout", "rollouts-pod-template-hash"),
];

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
            container.as_object_mut().map(|fields| fields.entry("imagePullPolicy").or_insert(policy.into()));
        }
    }
    Some(json!({"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}))
}

impl Workload {
    /// `pod` is its pod after any policies, and `others` the render that it is from.
    pub fn new(resource: &Resource, pod: &Value, others: &[&Resource]) -> Self {
        let (kind, spec) = (resource.kind(), &resource.body["spec"]);
        let mut labels = labels(&pod["metadata"]["labels"]);
        let revisions = REVISION_LABELS.iter().filter(|(owner, _)| *owner == kind);
        labels.extend(revisions.map(|(_, key)| ((*key).to_owned(), resource.label())));
        if kind == "Job" {
            labels.extend(
                ["job-name", "batch.kubernetes.io/job-name"]
                    .map(|key| (key.to_owned(), resource.name().to_owned())),
            );
        }
        let hooks = resource.hooks();
        let timing = match kind {
            _ if hooks.contains(&"pre-upgrade") => Timing::BeforeUpgrade,
            _ if hooks.iter().any(|event| !matches!(*event, "pre-install" | "post-delete")) => Timing::Beside,
            _ if !hooks.is_empty() => Timing::BeforeInstall,
            "CronJob" | "PodTemplate" => Timing::Beside,
            "Job" => Timing::Job,
            _ => Timing::Resident,
        };
        let replicas = replicas(resource, others);
        let undecidable = match (pod["spec"]["schedulerName"].text(), pod["spec"]["schedulingGates"].items())
        {
            _ if replicas > limits::REPLICAS => {
                Some(format!("it has more than the limit of {} replicas", limits::REPLICAS))
            }
            _ if !pod["spec"]["resourceClaims"].items().is_empty() => {
                Some("it claims devices, which a driver allocates".to_owned())
            }
            ("" | "default-scheduler", []) => None,
            ("" | "default-scheduler", _) => {
                Some("it has scheduling gates, so it waits for whatever removes them".to_owned())
            }
            (other, _) => Some(format!("another scheduler, {other}, places it")),
        };
        let rolling = &spec["strategy"]["rollingUpdate"];
        let share = |setting: &Value| match setting.as_u64() {
            Some(pods) => pods as usize * 100,
            None => setting
                .as_str()
                .unwrap_or("25%")
                .trim_end_matches('%')
                .parse::<usize>()
                .unwrap_or(25)
                .saturating_mul(replicas),
        };
        let surges_first = resource.is("Deployment")
            && spec["strategy"]["type"] != "Recreate"
            && share(&rolling["maxUnavailable"]) < 100
            && share(&rolling["maxSurge"]) > 0;
        let is_daemon = resource.is("DaemonSet");
        let workload = Self {
            keeps_apart: false,
            label: resource.label(),
            namespace: pod["metadata"]["namespace"].printed(),
            spec: admitted(&pod["spec"], is_daemon, others),
            replicas: if undecidable.is_some() { 0 } else { replicas },
            labels,
            is_daemon,
            timing,
            surges_first,
            undecidable,
        };
        Self {
            keeps_apart: !terms(&workload, "podAntiAffinity").is_empty() || !workload.host_ports().is_empty(),
            ..workload
        }
    }

    /// The first pod of a rolling update that may stop no pod before it runs.
    pub fn surge_pod(&self) -> Option<Self> {
        let mut surge = Some(self)
            .filter(|own| own.surges_first && own.replicas > 0 && own.timing == Timing::Resident)?
            .clone();
        surge.labels.insert(REVISION_LABELS[0].1.to_owned(), "next".to_owned());
        Some(Self { replicas: 1, timing: Timing::Beside, ..surge })
    }

    /// What one pod takes of a node.
    pub fn requests(&self) -> Amounts {
        let read = |map: &Value| -> Amounts {
            map.entries()
                .filter_map(|(name, quantity)| Some((name.clone(), amount(name, quantity)?)))
                .collect()
        };
        // A limit with no request is the request.
        let of = |container: &Value| -> Amounts {
            read(&container["resources"]["limits"])
                .into_iter()
                .chain(read(&container["resources"]["requests"]))
                .collect()
        };
        let combine = |into: &mut Amounts, from: &Amounts, how: fn(i64, i64) -> i64| {
            for (name, amount) in from {
                into.insert(name.clone(), how(into.get(name).copied().unwrap_or(0), *amount));
            }
        };
        let (mut total, mut peak) = (Amounts::new(), Amounts::new());
        for container in self.spec["initContainers"].items() {
            // It runs beside the sidecars before it.
            let mut during = of(container);
            combine(&mut during, &total, i64::saturating_add);
            combine(&mut peak, &during, i64::max);
            if container["restartPolicy"] == "Always" {
                total = during;
            }
        }
        self.spec["containers"]
            .items()
            .iter()
            .for_each(|container| combine(&mut total, &of(container), i64::saturating_add));
        combine(&mut total, &peak, i64::max);
        for (name, limit) in read(&self.spec["resources"]["limits"]) {
            total.entry(name).or_insert(limit);
        }
        total.extend(read(&self.spec["resources"]["requests"]));
        combine(&mut total, &read(&self.spec["overhead"]), i64::saturating_add);
        total.insert("pods".into(), 1);
        total.retain(|_, amount| *amount > 0);
        total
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
            let number = port["hostPort"]
                .as_u64()
                .filter(|number| *number > 0)
                .or(port["containerPort"].as_u64().filter(|_| self.spec["hostNetwork"] == true))?;
            Some((
                number,
                port["protocol"].as_str().unwrap_or("TCP"),
                port["hostIP"].as_str().unwrap_or("0.0.0.0"),
            ))
        });
        held.collect()
    }

    /// A host port that the two cannot both hold on one node.
    pub fn shared_port(&self, other: &Self) -> Option<u64> {
        let theirs = other.host_ports();
        let clashes = |(port, protocol, address): &(u64, &str, &str)| {
            theirs.iter().any(|their| {
                (their.0, their.1) == (*port, *protocol)
                    && (their.2 == *address || [their.2, address].contains(&"0.0.0.0"))
            })
        };
        self.host_ports().into_iter().find(clashes).map(|(port, ..)| port)
    }
}

fn replicas(resource: &Resource, others: &[&Resource]) -> usize {
    let spec = &resource.body["spec"];
    let job = if resource.is("CronJob") { &spec["jobTemplate"]["spec"] } else { spec };
    let minimum = others.iter().find_map(|scaler| {
        let (target, scaling) = (&scaler.body["spec"]["scaleTargetRef"], &scaler.body["spec"]);
        let aims_here = target["name"] == resource.name()
            && target["kind"].as_str().unwrap_or("Deployment") == resource.kind();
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
fn admitted(spec: &Value, is_daemon: bool, others: &[&Resource]) -> Value {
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

pub fn terms<'a>(workload: &'a Workload, affinity: &str) -> &'a [Value] {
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
    let (selector, by_label) =
        (Selector::of_term(term, &owner.labels), Selector::read(&term["namespaceSelector"]));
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

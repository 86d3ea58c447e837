//! The comparison, on resources written inline.

use std::sync::Arc;

use serde_json::Value;

use super::{Differ, Versions, raw};
use crate::manifest::{FieldPath, Reader, emit, walk, yaml};
use crate::model::Class;
use crate::noise::{Masker, SecretCollector};

fn changes_between(base: &[String], head: &[String]) -> Vec<String> {
    let render = |repeats: &[String]| {
        Masker::default()
            .mask(repeats.iter().map(|text| Arc::new(Reader::default().rendered(text, "t"))).collect())
    };
    let differ = Differ::new("default", Versions(vec![("1.2.0".into(), "1.3.0+b".into())]));
    let differences = differ.compare(&render(base).resources, &render(head).resources);
    differences
        .iter()
        .map(|found| {
            format!("{} {} {}", found.class, found.edit.op, found.edit.path.last_key()).trim().to_owned()
        })
        .collect()
}

/// Compares the text with `@` as each of the two values.
fn changes(text: &str, before: &str, after: &str) -> Vec<String> {
    changes_between(&[text.replace('@', before)], &[text.replace('@', after)])
}

const POD: &str =
    "{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {template: {spec: {@}}}}";
const CUSTOM: &str = "{apiVersion: a.io/v1, kind: Thing, metadata: {name: a}, spec: {size: 1, @}}";

#[test]
fn what_kubernetes_reads_alike_is_no_change() {
    let pod = POD.replace('@', "restartPolicy: Always, @");
    for (before, after) in [
        (
            "",
            "nodeSelector: {}, tolerations: [], affinity: {nodeAffinity: null}, \
             priorityClassName: '', securityContext: {}",
        ),
        (
            "tolerations: [{key: a}, {key: b}]",
            "tolerations: [{key: b, operator: Equal}, {key: 'a', value: ''}]",
        ),
        (
            "containers: [{name: a, resources: {requests: {cpu: 1, memory: 1Gi}}}]",
            "containers: [{name: a, resources: {requests: {cpu: 1000m, memory: 1024Mi}}}]",
        ),
        (
            "affinity: {a: {nodeSelectorTerms: [{matchExpressions: [{key: a, values: [p, q]}, \
             {key: b}]}, {matchFields: [{key: c}]}]}}",
            "affinity: {a: {nodeSelectorTerms: [{matchFields: [{key: c}]}, {matchExpressions: \
             [{key: b}, {key: a, values: [q, p]}]}]}}",
        ),
    ] {
        assert_eq!(changes(&pod, before, after), [""; 0], "{after}");
    }
}

#[test]
fn each_change_has_its_class() {
    let secret = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {@}}, data: {@}}";
    let crd = "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, spec: \
        {openAPIV3Schema: {properties: {@}}}}";
    let class = "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: a}, @}";
    let cases: [(&str, &str, &str, &[&str]); 19] = [
        (POD, "volumes: [{name: a}]", "volumes: [{name: a, emptyDir: {}}]", &["other added emptyDir"]),
        (
            POD,
            "topologySpreadConstraints: [{maxSkew: 1}]",
            "topologySpreadConstraints: [{maxSkew: 1, labelSelector: {}}]",
            &["scheduling added labelSelector"],
        ),
        (POD, "tolerations: [{key: a}]", "tolerations: [{key: a}, {}]", &["scheduling added tolerations"]),
        (POD, "nodeSelector: {a: b}", "nodeSelector: {a: b, c: null}", &["scheduling added c"]),
        (
            POD,
            "initContainers: [{name: a}, {name: b}]",
            "initContainers: [{name: b}, {name: a}]",
            &["other modified initContainers"],
        ),
        (
            POD,
            "containers: [{name: a, env: [{name: A}]}]",
            "containers: [{name: a, env: [{name: B}, {name: A}]}]",
            &["other added env"],
        ),
        (
            POD,
            "containers: [{name: a}]",
            "containers: [{name: a, nodeSelector: {a: b}}]",
            &["other added nodeSelector"],
        ),
        (
            POD,
            "containers: [{name: a}]",
            "containers: [{name: a, resources: {limits: {cpu: 1}}}], hostNetwork: true",
            &["capacity added resources", "capacity added hostNetwork"],
        ),
        (
            secret,
            "nodeSelector: a",
            "nodeSelector: b",
            &["other modified nodeSelector", "other modified nodeSelector"],
        ),
        (secret, "v: c-1.2.0", "v: c-1.3.0_b", &["other modified v", "version modified v"]),
        (secret, "v: c-1.2.0", "v: d-1.3.0_b", &["other modified v", "other modified v"]),
        (crd, "affinity: {type: a}", "affinity: {type: b}", &["other modified type"]),
        (
            class,
            "value: 1",
            "value: 2, description: d",
            &["other added description", "scheduling modified value"],
        ),
        (
            CUSTOM,
            "",
            "workers: {image: a, nodeAffinity: {a: b}}",
            &["other added image", "scheduling added nodeAffinity"],
        ),
        (CUSTOM, "priority: 1", "priority: 2", &["other modified priority"]),
        (
            CUSTOM,
            "pod: {containers: [], priority: 1}",
            "pod: {containers: [], priority: 2}",
            &["scheduling modified priority"],
        ),
        (
            CUSTOM,
            "patchStrategicMerge: {spec: {}}",
            "patchStrategicMerge: {spec: {+(tolerations): []}}",
            &["scheduling added +(tolerations)"],
        ),
        (
            CUSTOM,
            "selector: {matchLabels: {affinity: a}}",
            "selector: {matchLabels: {affinity: b}}",
            &["other modified affinity"],
        ),
        (CUSTOM, "", "podSelector: {}", &["other added podSelector"]),
    ];
    for (text, before, after, expected) in cases {
        assert_eq!(changes(text, before, after), expected, "{after}");
    }
}

#[test]
fn a_workload_is_followed_through_a_new_name_and_kind() {
    let pod = "{spec: {containers: [{name: a, image: i}], @}}";
    let before = format!(
        "{{apiVersion: batch/v1, kind: Job, metadata: {{name: a}}, spec: {{template: {}}}}}",
        pod.replace('@', "nodeSelector: {a: b}")
    );
    let after = format!(
        "{{apiVersion: batch/v1, kind: CronJob, metadata: {{name: b}}, spec: {{jobTemplate: \
         {{spec: {{template: {}}}}}}}}}",
        pod.replace('@', "")
    );
    let found = changes_between(&[before], &[after]);
    assert_eq!(found, ["other renamed kind", "other renamed name", "scheduling removed nodeSelector"]);
}

#[test]
fn a_new_workload_is_a_scheduling_change_only_with_a_required_rule() {
    let added = |spec: &str| changes_between(&[String::new()], &[POD.replace('@', spec)]);
    assert_eq!(added("nodeSelector: {a: b}"), ["workload added"]);
    let required =
        "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a}]}}";
    assert_eq!(added(required), ["workload added", "scheduling added affinity"]);
}

#[test]
fn a_label_is_scheduling_when_a_selector_depends_on_it() {
    let rule = POD.replace('@', "topologySpreadConstraints: [{labelSelector: {matchLabels: {app: db}}}]");
    let text = format!(
        "{rule}\n---\n{{apiVersion: v1, kind: Pod, metadata: {{name: b, labels: {{@}}}}, spec: {{}}}}"
    );
    assert_eq!(
        changes(&text, "app: db, tier: a", "app: web, tier: b"),
        ["scheduling modified app", "other modified tier"]
    );
    assert_eq!(changes(&text, "app: db", ""), ["scheduling removed app"]);
    assert_eq!(changes(&text, "app: web", "app: api"), ["other modified app"]);
}

#[test]
fn a_renamed_class_and_a_label_of_a_second_pod_template_are_scheduling() {
    let class = "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: @}, value: 1}";
    assert_eq!(changes(class, "high", "higher"), ["scheduling renamed name"]);
    let pod =
        "containers: [{image: a}], topologySpreadConstraints: [{labelSelector: {matchLabels: {role: b}}}]";
    let pods = format!(
        "a: {{template: {{spec: {{{pod}}}}}}}, b: {{template: {{metadata: {{labels: {{role: \
         @}}}}, spec: {{{pod}}}}}}}"
    );
    assert_eq!(changes(&CUSTOM.replace('@', &pods), "b", "c"), ["scheduling modified role"]);
}

#[test]
fn generated_and_fixed_values_differ_unless_both_sides_produced_one() {
    let repeats = |values: &[&str]| {
        values.iter().map(|value| CUSTOM.replace('@', &format!("v: '{value}'"))).collect::<Vec<_>>()
    };
    assert_eq!(changes_between(&repeats(&["Kq81xz", "p0Wm3a"]), &repeats(&["fixed"])), ["other modified v"]);
    assert_eq!(
        changes_between(&repeats(&["a:Kq81xz", "a:p0Wm3a"]), &repeats(&["b:77hhTq", "b:Lo9sAc"])),
        ["other modified v"]
    );
    assert_eq!(changes_between(&repeats(&["a,b", "b,a"]), &repeats(&["a,b", "a,b"])), [""; 0]);
}

const BUSY: &str = "
apiVersion: apps/v1
kind: StatefulSet
metadata: {name: db, annotations: {checksum: RANDOM}}
spec:
  template:
    metadata: {labels: {app: db}}
    spec:
      containers: [{name: db, env: [{name: URL, value: 'db://u:RANDOM@host'}]}]
      nodeName: n1
      nodeSelector: {pool: data, disk: ssd}
      priority: 3
      priorityClassName: high
      preemptionPolicy: Never
      schedulerName: own
      runtimeClassName: gvisor
      schedulingGates: [{name: wait}]
      tolerations: [{key: a, operator: Exists}, {key: b, value: c, effect: NoExecute, tolerationSeconds: 5}]
      topologySpreadConstraints: [{maxSkew: 1, topologyKey: zone, labelSelector: {matchLabels: {app: db}}}]
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchExpressions: [{key: a, operator: In, values: [p, q]}]}, {matchFields: [{key: b}]}]
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution: [{weight: 1, podAffinityTerm: {topologyKey: host, namespaceSelector: {}}}]
";

fn repeats(rng: &mut fastrand::Rng, text: &str, random: bool) -> Vec<String> {
    let mut sample = || {
        text.replace(
            "RANDOM",
            &if random { (0..16).map(|_| rng.alphabetic()).collect() } else { "same".to_owned() },
        )
    };
    (0..6).map(|_| sample()).collect()
}

#[test]
fn every_single_edit_to_a_scheduling_field_is_caught() {
    let body = yaml::parse_one(BUSY).unwrap();
    let mut places = Vec::new();
    walk(&body, &mut FieldPath::default(), &mut |path, value| {
        places.extend(
            (path.0.len() > 3 && path.keys()[2] == "spec")
                .then(|| (path.clone(), value.clone()))
                .filter(|_| path.keys()[3] != "containers"),
        );
        path.last_key() != "containers"
    });
    assert!(places.len() > 45);
    let mut rng = fastrand::Rng::with_seed(1);
    for ((path, value), random) in places.iter().flat_map(|place| [(place, false), (place, true)]) {
        let (mut removed, mut altered) = (body.clone(), body.clone());
        path.remove(&mut removed);
        *path.get_mut(&mut altered).unwrap() = if value.is_number() { 77.into() } else { "other".into() };
        for edited in [removed, altered] {
            let found = changes_between(
                &repeats(&mut rng, BUSY, random),
                &repeats(&mut rng, &emit::to_yaml(&edited), random),
            );
            assert!(
                !found.is_empty() && found.iter().all(|change| change.starts_with("scheduling")),
                "{path}: {found:?}"
            );
        }
    }
}

/// JSON with the keys of every map in a random order.
fn shuffled(rng: &mut fastrand::Rng, value: &Value) -> String {
    let (mut parts, brackets): (Vec<String>, _) = match value {
        Value::Object(map) => {
            (map.iter().map(|(key, child)| format!("{key}: {}", shuffled(rng, child))).collect(), ['{', '}'])
        }
        Value::Array(items) => (items.iter().map(|item| shuffled(rng, item)).collect(), ['[', ']']),
        scalar => return scalar.to_string(),
    };
    rng.shuffle(&mut parts);
    format!("{}{}{}", brackets[0], parts.join(", "), brackets[1])
}

#[test]
fn a_release_equals_itself_in_any_order_and_with_any_random_values() {
    let documents =
        [BUSY.to_owned(), BUSY.replace("name: db,", "name: db2,"), CUSTOM.replace('@', "token: RANDOM")];
    for seed in 0..60 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut mixed: Vec<String> =
            documents.iter().map(|text| shuffled(&mut rng, &yaml::parse_one(text).unwrap())).collect();
        rng.shuffle(&mut mixed);
        let [base, head] = [documents.join("\n---\n"), mixed.join("\n---\n")]
            .map(|text| repeats(&mut rng, &text, seed % 2 == 0));
        assert_eq!(changes_between(&base, &head), [""; 0], "seed {seed}");
    }
}

#[test]
fn all_that_places_pods_is_scheduling() {
    let of = |api: &str, kind: &str| format!("{{apiVersion: {api}, kind: {kind}, metadata: {{name: a}}, @}}");
    let labelled = |kind: &str| {
        format!(
            "{{apiVersion: v1, kind: {kind}, metadata: {{name: a, @}}, spec: {{schedulerName: yunikorn}}}}"
        )
    };
    let mode = "volumeBindingMode: WaitForFirstConsumer";
    for (text, after, class) in [
        (POD.replace('@', "a: b, @"), "resourceClaims: [{name: a}]", "scheduling"),
        (POD.replace('@', "a: b, @"), "schedulingGroup: {podGroupName: a}", "scheduling"),
        (of("resource.k8s.io/v1", "ResourceClaimTemplate"), "spec: {spec: {devices: {a: b}}}", "scheduling"),
        (of("scheduling.k8s.io/v1beta1", "Workload"), "spec: {podGroups: [{name: a}]}", "scheduling"),
        (of("v1", "PersistentVolume"), "spec: {nodeAffinity: {a: b}}", "scheduling"),
        (of("storage.k8s.io/v1", "StorageClass"), "allowedTopologies: [{a: b}]", "scheduling"),
        (of("storage.k8s.io/v1", "StorageClass"), mode, "scheduling"),
        (of("kueue.x-k8s.io/v1beta1", "LocalQueue"), "spec: {clusterQueue: a}", "scheduling"),
        (
            of("karpenter.sh/v1", "NodePool"),
            "spec: {template: {spec: {requirements: [{key: a}]}}}",
            "scheduling",
        ),
        (
            labelled("Namespace"),
            "annotations: {scheduler.alpha.kubernetes.io/node-selector: a=b}",
            "scheduling",
        ),
        (labelled("Pod"), "annotations: {scheduling.k8s.io/group-name: a}", "scheduling"),
        (labelled("Pod"), "labels: {queue: a}", "scheduling"),
        (labelled("Pod").replace("yunikorn", "own"), "labels: {queue: a}", "other"),
        (labelled("Pod").replace("yunikorn", "own"), "labels: {queue: root.a}", "scheduling"),
        (labelled("ConfigMap"), "labels: {kueue.x-k8s.io/queue-name: a}", "other"),
        (labelled("Pod"), "annotations: {karpenter.sh/do-not-disrupt: 'true'}", "capacity"),
        (CUSTOM.into(), "controlPlaneNodeSelector: {a: b}", "scheduling"),
        (CUSTOM.into(), "priorityClassNames: {all: a}", "scheduling"),
        (CUSTOM.into(), "nodeSelectorLabels: {a: b}", "scheduling"),
        (POD.replace('@', "containers: [{name: a, @}]"), "resources: {claims: [{name: a}]}", "scheduling"),
        (CUSTOM.into(), "rack: {topologyKey: a}", "scheduling"),
        (CUSTOM.into(), "podAntiAffinityType: required", "scheduling"),
        (CUSTOM.into(), "sessionAffinity: ClientIP", "other"),
        (CUSTOM.into(), "constraints: [a]", "other"),
        (CUSTOM.into(), "workloadRef: {name: a}", "other"),
    ] {
        let found = changes(&text, "", after);
        assert!(found.len() == 1 && found[0].starts_with(class), "{after}: {found:?}");
    }
    let class = of("storage.k8s.io/v1", "StorageClass");
    assert_eq!(changes(&class, "", "volumeBindingMode: Immediate"), [""; 0]);
    assert_eq!(changes_between(&[String::new()], &[class.replace('@', mode)]), ["other added"]);
}

#[test]
fn in_a_custom_resource_only_its_definition_says_that_empty_is_absent() {
    let defined = |field: &str| {
        let schema = format!("{{properties: {{spec: {{properties: {{tolerations: {{{field}}}}}}}}}}}");
        format!(
            "{{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {{name: d}}, spec: \
             {{group: a.io, names: {{kind: Thing}}, versions: [{{name: v1, schema: {{openAPIV3Schema: {schema}}}}}]}}}}\n---\n{CUSTOM}"
        )
    };
    let (added, none) = (["scheduling added tolerations"], [""; 0]);
    assert_eq!(changes(CUSTOM, "", "tolerations: []"), added);
    assert_eq!(changes(CUSTOM, "", "tolerations: null"), none);
    assert_eq!(
        changes(CUSTOM, "tolerations: [{key: a}]", "tolerations: [{key: a, operator: Equal}]"),
        ["scheduling modified tolerations"]
    );
    assert_eq!(changes(CUSTOM, "", "schedulerName: default-scheduler"), ["scheduling added schedulerName"]);
    assert_eq!(
        changes(CUSTOM, "tolerations: [{key: a}, {key: b}]", "tolerations: [{key: b}, {key: a}]"),
        none
    );
    assert_eq!(changes(&defined("type: array"), "", "tolerations: []"), none);
    let with_default = defined("default: [{key: a}]");
    assert_eq!(changes(&with_default, "", "tolerations: []"), ["scheduling modified tolerations"]);
    assert_eq!(changes(&with_default, "", "tolerations: [{key: a}]"), none);
    let [old, new] = [with_default, defined("default: [{key: b}]")].map(|text| [text.replace('@', "")]);
    assert!(changes_between(&old, &new).contains(&"scheduling modified tolerations".to_owned()));
    let pod = CUSTOM.replace('@', "template: {spec: {containers: [{image: a}], @}}");
    assert_eq!(changes(&pod, "", "tolerations: []"), none);
}

#[test]
fn a_pod_that_comes_or_goes_is_scheduling_when_a_rule_selects_it() {
    let rule = POD.replace('@', "topologySpreadConstraints: [{labelSelector: {matchLabels: {app: db}}}]");
    let with = |app: &str| {
        [format!(
            "{rule}\n---\n{{apiVersion: v1, kind: Pod, metadata: {{name: b, labels: {{app: {app}}}}}, spec: {{}}}}"
        )]
    };
    let alone = [rule.clone()];
    assert_eq!(changes_between(&alone, &with("db")), ["workload added", "scheduling added labels"]);
    assert_eq!(changes_between(&with("db"), &alone), ["workload removed", "scheduling removed labels"]);
    assert_eq!(changes_between(&alone, &with("web")), ["workload added"]);
    let elsewhere = with("db").map(|text| text.replace("name: b,", "name: b, namespace: other,"));
    assert_eq!(changes_between(&alone, &elsewhere), ["workload added"]);
    assert_eq!(
        changes_between(&elsewhere, &with("db")),
        ["other removed namespace", "scheduling added labels"]
    );
    let custom =
        CUSTOM.replace('@', "topologySpreadConstraints: [{labelSelector: {matchLabels: {app: db}}}]");
    let [before, after] = [alone, with("db")].map(|[text]| [text.replace(&rule, &custom)]);
    assert_eq!(changes_between(&before, &after), ["workload added", "scheduling added labels"]);
}

#[test]
fn the_order_of_tolerations_counts_where_it_decides_the_delay() {
    let swapped = |first: &str, second: &str| {
        changes(
            POD,
            &format!("tolerations: [{first}, {second}]"),
            &format!("tolerations: [{second}, {first}]"),
        )
    };
    let short = "{key: a, operator: Exists, effect: NoExecute, tolerationSeconds: 5}";
    assert_eq!(swapped("{operator: Exists}", short), ["scheduling modified tolerations"]);
    assert_eq!(swapped("{key: a, value: b}", short), ["scheduling modified tolerations"]);
    assert_eq!(swapped("{key: b, operator: Exists}", short), [""; 0]);
    assert_eq!(swapped("{operator: Exists, effect: NoSchedule}", short), [""; 0]);
}

#[test]
fn a_component_is_followed_when_it_is_renamed_throughout() {
    let component = |name: &str, image: &str, rest: &str| {
        let labels = format!("labels: {{app: {name}, role: {name}}}");
        [format!(
            "# Source: c/{name}.yaml\n{{apiVersion: apps/v1, kind: Deployment, metadata: {{name: r-{name}, {labels}}}, spec: {{template: \
             {{metadata: {{{labels}}}, spec: {{containers: [{{name: {name}, image: {image}, args: [{name}]}}], {rest}}}}}}}}}"
        )]
    };
    let old = component("worker", "app-worker", "nodeSelector: {a: b}");
    let lost = "scheduling removed nodeSelector".to_owned();
    assert!(changes_between(&old, &component("processor", "app-processor", "")).contains(&lost));
    assert_eq!(
        changes_between(&old, &component("cache", "redis", "nodeSelector: {a: b}")),
        ["workload removed", "workload added"]
    );
}

#[test]
fn spelling_out_the_own_namespace_is_no_change() {
    let map = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, @}}";
    assert_eq!(changes(map, "", "namespace: default"), [""; 0]);
    assert_eq!(changes(map, "", "namespace: other"), ["other added namespace"]);
    let term = POD.replace('@', "affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{topologyKey: a, @}]}}");
    assert_eq!(changes(&term, "", "namespaces: [default]"), [""; 0]);
    assert_eq!(changes(&term, "", "namespaces: [other]"), ["scheduling added namespaces"]);
}

#[test]
fn capacity_is_told_from_storage_and_from_words_in_a_map() {
    let of = |api: &str, kind: &str| format!("{{apiVersion: {api}, kind: {kind}, metadata: {{name: a}}, @}}");
    let [claim, map] = ["PersistentVolumeClaim", "ConfigMap"].map(|kind| of("v1", kind));
    let volume = "{apiVersion: v1, kind: PersistentVolume, metadata: {name: a, labels: {@}}}";
    for (text, field, class) in [
        (POD, "overhead: {cpu: $}", "capacity"),
        (CUSTOM, "overhead: {cpu: $}", "other"),
        (CUSTOM, "replicas: $", "capacity"),
        (CUSTOM, "scaler: {maxReplicaCount: $}", "capacity"),
        (&of("a.io/v1", "Thing"), "notes: {replicas: $}", "other"),
        (&map, "data: {hostPort: '$'}", "other"),
        (CUSTOM, "openAPIV3Schema: {hostPort: $}", "other"),
        (CUSTOM, "resources: {requests: {cpu: $}}", "capacity"),
        (&claim, "spec: {resources: {requests: {size: $}}}", "other"),
        (CUSTOM, "storage: {resources: {requests: {size: $}}}", "other"),
        (CUSTOM, "volumeClaimTemplate: {resources: {requests: {size: $}}}", "other"),
        (CUSTOM, "patchesJson6902: '- {path: /spec/nodeName, value: $}'", "scheduling"),
        (CUSTOM, "patchesJson6902: '- {path: /spec/hostname, value: $}'", "other"),
        (CUSTOM, "note: '/spec/nodeName $'", "other"),
        (volume, "topology.kubernetes.io/zone: z$", "scheduling"),
        (volume, "team: t$", "other"),
        (&volume.replace("PersistentVolume", "Pod"), "topology.kubernetes.io/zone: z$", "other"),
    ] {
        let found = changes(text, &field.replace('$', "1"), &field.replace('$', "2"));
        assert!(found.len() == 1 && found[0].starts_with(class), "{field}: {found:?}");
    }
}

#[test]
fn a_version_counts_only_whole_and_where_both_sides_move() {
    let labelled = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {v: '@'}}}";
    for (before, after, class) in [
        ("v1.2.0", "1.3.0_b", "version"),
        ("11.2.0", "11.3.0_b", "other"),
        ("0.1.2.0", "0.1.3.0_b", "other"),
        ("1.2.0a", "1.3.0_ba", "other"),
    ] {
        assert_eq!(changes(labelled, before, after), [format!("{class} modified v")], "{before}");
    }
    // A subchart that has the same old version must not use up the label.
    let both = Versions(vec![("1.0.0".into(), "2.0.0".into()), ("1.0.0".into(), "1.1.0".into())]);
    let [base, head] = ["1.0.0", "1.1.0"].map(|version| {
        Masker::default()
            .mask(vec![Arc::new(Reader::default().rendered(&labelled.replace('@', version), "t"))])
    });
    assert_eq!(
        Differ::new("default", both).compare(&base.resources, &head.resources)[0].class,
        Class::Version
    );
}

#[test]
fn what_is_added_whole_is_taken_apart_where_its_parts_may_differ_in_class() {
    for (after, expected) in [
        ("metadata: {labels: {a: b, c: d}}", &["other added a", "other added c"][..]),
        ("metadata: {annotations: {a: b, c: d}}", &["other added metadata"]),
        ("part: {labels: {a: b}}", &["other added part"]),
        ("part: {nodeSelector: {a: b}, size: 1}", &["scheduling added nodeSelector", "other added size"]),
    ] {
        assert_eq!(changes(CUSTOM, "", after), expected, "{after}");
    }
}

#[test]
fn a_new_workload_must_spread_only_where_it_says_so() {
    for (rule, count) in [("DoNotSchedule", 2), ("ScheduleAnyway", 1)] {
        let pod = POD.replace('@', &format!("topologySpreadConstraints: [{{whenUnsatisfiable: {rule}}}]"));
        assert_eq!(changes_between(&[String::new()], &[pod]).len(), count, "{rule}");
    }
}

#[test]
fn text_under_the_name_of_a_quantity_is_compared_as_text() {
    let sizes = |text: &str| changes(text, "sizeLimit: 1Gi", "sizeLimit: 1024Mi");
    assert_eq!(sizes(&POD.replace('@', "nodeSelector: {@}")), ["scheduling modified sizeLimit"]);
    assert_eq!(sizes(&POD.replace('@', "volumes: [{name: a, emptyDir: {@}}]")), [""; 0]);
}

#[test]
fn a_raw_diff_hides_the_values_of_an_indented_secret() {
    let [base, head] = ["old-pin", "new-pin"].map(|pin| {
        let text = format!("# a\n  apiVersion: v1\n  kind: Secret\n  stringData:\n    pin: {pin}\n");
        Masker::default().mask(vec![Arc::new(Reader::default().rendered(&text, "t"))])
    });
    let shown = raw::diff(&base, &head, Some(&SecretCollector::default().finish()));
    assert!(shown.contains("pin: <redacted>") && !shown.contains("-pin"), "{shown}");
}

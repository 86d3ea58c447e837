//! One record for each rule. Its comment is its page in `docs/rules.md` and its help in SARIF.
//!
//! A page says what the rule finds, why that matters, shows it by a change to `examples/hello` in the folder `chart`, and
//! gives the cure. `tests/cli/rules.rs` runs each example.

use super::record::{Record, Risk, error, note, rules, warning};

rules! {
    /// Helm or kustomize refuses the head, or prints a document that is not YAML.
    ///
    /// Nobody can install or upgrade with those values.
    ///
    /// ```diff
    /// --- chart/templates/service.yaml
    /// +  type: {{ .Values.service.type }}
    /// ```
    ///
    /// Follow the tool's message. A baseline that fails is only a note.
    Render: error().quotes_helm(),

    /// `helm lint` objects, or the chart's dependencies are not in order: `.helmignore` hides one, the lock
    /// file is stale, or one has no version, is there twice, or is to be omitted and does not exist.
    ///
    /// What helm only warns of is a warning.
    ///
    /// ```diff
    /// --- chart/Chart.yaml
    /// +icon: not an address
    /// ```
    ///
    /// Mend it, or set `lint: false`.
    Lint: error().quotes_helm(),

    /// A manifest breaks its schema, or uses an API that the Kubernetes version does not serve.
    ///
    /// The API server refuses it, or drops the field in silence.
    ///
    /// ```diff
    /// --- chart/templates/deployment.yaml
    /// +      hostNetwork: "yes"
    /// ```
    ///
    /// Move or quote the field, or use the API that the message names.
    Schema: error(),

    /// There is no schema for a kind.
    ///
    /// Its manifests were not validated.
    ///
    /// ```diff
    /// --- chart/templates/monitor.yaml
    /// +{apiVersion: monitoring.coreos.com/v1, kind: ServiceMonitor, metadata: {name: a}}
    /// ```
    ///
    /// Name its CRD with `--crds` or `crds`, or pass `--schema-location`.
    MissingSchema: warning(),

    /// A manifest uses an API that is deprecated in the cell's version.
    ///
    /// A later version removes it.
    ///
    /// ```diff
    /// --- chart/chartproof.yaml
    ///  {chart: ., kube_versions: 1.25}
    /// --- chart/templates/scaler.yaml
    /// +{apiVersion: autoscaling/v2beta2, kind: HorizontalPodAutoscaler, metadata: {name: a},
    /// +  spec: {maxReplicas: 3, scaleTargetRef: {kind: Deployment, name: test-hello}}}
    /// ```
    ///
    /// Move to the API that the message names.
    DeprecatedApi: warning(),

    /// A map has one key twice.
    ///
    /// The last one wins, and the first is lost.
    ///
    /// ```diff
    /// --- chart/templates/deployment.yaml
    /// +      hostname: a
    /// +      hostname: b
    /// ```
    ///
    /// Keep one.
    DuplicateKey: error(),

    /// Two documents define the same resource.
    ///
    /// The install fails, or one replaces the other. Hooks for different events may share a name.
    ///
    /// ```diff
    /// --- chart/templates/metrics.yaml
    /// +{apiVersion: v1, kind: Service, metadata: {name: test-hello}, spec: {ports: [{port: 90}]}}
    /// ```
    ///
    /// Rename one.
    DuplicateResource: error(),

    /// The API server refuses a manifest although its schema allows it, or refuses the pods, Jobs or claims
    /// that it leads to.
    ///
    /// The install fails, or its pods never come.
    ///
    /// ```diff
    /// --- chart/templates/deployment.yaml
    /// -              containerPort: 8080
    /// +              containerPort: 80800
    /// ```
    ///
    /// Do as the message says.
    Admission: error(),

    /// An image is no valid reference; `<nil>`, `<no value>` or `%!s(` is printed; or the YAML or JSON in a ConfigMap or a
    /// Secret does not parse. Only what the baseline does not have counts.
    ///
    /// The server takes it, and then the pods do not start or the program refuses its configuration.
    ///
    /// ```diff
    /// --- chart/templates/deployment.yaml
    /// -              value: {{ .Values.greeting | quote }}
    /// +              value: {{ printf "%s%s" .Values.greeting .Values.suffix | quote }}
    /// ```
    ///
    /// Give the missing value a default, or mend the indentation.
    InvalidContent: error().compares(),

    /// An argument, or a flag in a script, had a value and has none.
    ///
    /// The program may refuse it, or take the next word for the value.
    ///
    /// ```diff
    /// --- chart/templates/start.yaml
    ///  {apiVersion: v1, kind: ConfigMap, metadata: {name: start}, data: {
    /// -  start.sh: 'serve --host=example.com --port=80'}}
    /// +  start.sh: 'serve --host={{ .Values.host }} --port=80'}}
    /// ```
    ///
    /// Give it a value, or leave the flag out.
    EmptyArgument: warning().compares(),

    /// An image's version, or the chart's `appVersion`, goes down.
    ///
    /// An older program may not read what the newer one stored.
    ///
    /// ```diff
    /// --- chart/templates/job.yaml
    ///  {apiVersion: batch/v1, kind: CronJob, metadata: {name: a}, spec: {schedule: '@daily',
    ///    jobTemplate: {spec: {template: {spec: {restartPolicy: Never,
    /// -  containers: [{name: a, image: 'a:2.10.0'}] } } } } } }
    /// +  containers: [{name: a, image: 'a:2.9.0'}] } } } } } }
    /// ```
    ///
    /// Check that it is meant.
    Downgrade: warning().compares(),

    /// An anti-affinity or a spread constraint selects no pod of the release.
    ///
    /// The pods are not kept apart.
    ///
    /// ```diff
    /// --- chart/templates/deployment.yaml
    /// +      topologySpreadConstraints:
    /// +        - {maxSkew: 1, topologyKey: zone, whenUnsatisfiable: ScheduleAnyway,
    /// +           labelSelector: {matchLabels: {app: helo}}}
    /// ```
    ///
    /// Use the pods' real labels.
    IdleSelector: warning(),

    /// A field changes that cannot change once the resource exists.
    ///
    /// The upgrade is refused. Where that depends on the cluster, it is a warning.
    ///
    /// ```diff
    /// --- chart/templates/claim.yaml
    ///  {apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {
    /// -  storageClassName: slow,
    /// +  storageClassName: fast,
    ///    accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
    /// ```
    ///
    /// Undo it, or `accept` the break.
    Immutable: error().compares().breaks("the upgrade of {} is refused"),

    /// A scheduling field differs between renders of the same input.
    ///
    /// Nothing can be proved about it. Other output that newly varies is a warning, since every upgrade
    /// then changes it.
    ///
    /// ```diff
    /// --- chart/templates/deployment.yaml
    /// +      nodeName: {{ randAlpha 8 | lower }}
    /// ```
    ///
    /// Make it fixed.
    Unstable: error(),

    /// A render differs from its snapshot, or a snapshot is missing or serves no cell.
    ///
    /// The stored renders no longer show what the chart does.
    ///
    /// ```diff
    /// --- chart/chartproof.yaml
    /// +{chart: ., snapshots: ../snapshots}
    /// ```
    ///
    /// Run `snapshot update` or `snapshot review`.
    Snapshot: error(),

    /// A claim in the matrix's `expect` does not hold, or a case with `fails` renders.
    ///
    /// The chart does not do what its authors wrote down.
    ///
    /// ```diff
    /// --- chart/chartproof.yaml
    ///  {chart: ., expect: [{lacks: pod.hostNetwork}]}
    /// --- chart/templates/deployment.yaml
    /// +      hostNetwork: true
    /// ```
    ///
    /// Mend the chart or the claim.
    Expect: error(),

    /// A change to scheduling could not be proved harmless, and no values were found that show it.
    ///
    /// Some user's pods may move. It is only a warning if the prover could not read the template, and nothing in
    /// the edit points at scheduling.
    ///
    /// ```diff
    /// --- chart/templates/deployment.yaml
    /// +      {{- if eq (sha1sum .Release.Name) "0" }}
    /// +      nodeName: a
    /// +      {{- end }}
    /// ```
    ///
    /// Compare the two expressions. Restore the old one, or `accept` the change.
    Unproved: error().compares().guards_pods(),

    /// A scheduling value reached a ConfigMap, an argument or a variable on the baseline, and no longer does.
    ///
    /// The pods that are started from it move for all who set it, although no case shows that. A value that no longer
    /// reaches a workload is a scheduling change with its witness; where exploration is off, it is this error too.
    ///
    /// ```diff
    /// --- chart/templates/agents.yaml
    ///  {apiVersion: v1, kind: ConfigMap, metadata: {name: agents}, data: {name: agent,
    /// -  spot: {{ toJson .Values.tolerations | quote }},
    /// +  spot: '[]',
    ///    image: agent } }
    /// ```
    ///
    /// Restore it, or `accept` the loss.
    LostWiring: error().compares().quotes_helm().guards_pods(),

    /// A scheduling value now reaches a workload that it did not.
    ///
    /// Those who set it get that too.
    ///
    /// ```diff
    /// --- chart/templates/job.yaml
    ///  {apiVersion: batch/v1, kind: CronJob, metadata: {name: a}, spec: {schedule: '@daily',
    ///    jobTemplate: {spec: {template: {spec: {restartPolicy: Never,
    /// +  tolerations: {{ toJson .Values.tolerations }},
    ///    containers: [{name: a, image: a}] } } } } } }
    /// ```
    ///
    /// Check that they want it.
    NewWiring: note(),

    /// No value sets a scheduling field of a workload.
    ///
    /// Users cannot place its pods. It is an error for the fields in `wiring.require`. `chartproof wiring`
    /// finds this example:
    ///
    /// ```diff
    /// --- chart/templates/job.yaml
    /// +{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {template: {spec: {
    /// +  restartPolicy: Never, containers: [{name: a, image: a}] } } } }
    /// ```
    ///
    /// Add a value for it.
    UnreachedWorkload: warning(),

    /// A scheduling value is declared, and no template prints it; or a new general value is always outranked by a
    /// component's default.
    ///
    /// Users set it, and nothing happens.
    ///
    /// ```diff
    /// --- chart/values.yaml
    /// +priorityClassName: ""
    /// ```
    ///
    /// Use it or remove it.
    DeadValue: warning(),

    /// A workload takes the scheduling value of another component.
    ///
    /// Its own value does nothing, and the other's moves it.
    ///
    /// ```diff
    /// --- chart/values.yaml
    /// +backup: {nodeSelector: {}}
    /// +restore: {nodeSelector: {}}
    /// --- chart/templates/backup.yaml
    /// +{apiVersion: batch/v1, kind: Job, metadata: {name: backup}, spec: {template: {spec: {
    /// +  restartPolicy: Never, containers: [{name: a, image: a}],
    /// +  nodeSelector: {{ toJson .Values.backup.nodeSelector }} } } } }
    /// --- chart/templates/restore.yaml
    /// +{apiVersion: batch/v1, kind: Job, metadata: {name: restore}, spec: {template: {spec: {
    /// +  restartPolicy: Never, containers: [{name: a, image: a}],
    /// +  nodeSelector: {{ toJson .Values.backup.nodeSelector }} } } } }
    /// ```
    ///
    /// Read its own value, or state the intent in `wiring.values`.
    CrossedValue: warning(),

    /// The chart does not render with sample contents in a scheduling value.
    ///
    /// Where that value lands is not known. `chartproof wiring` finds this example:
    ///
    /// ```diff
    /// --- chart/values.schema.json
    /// +{"properties": {"nodeSelector": {"additionalProperties": false}}}
    /// ```
    ///
    /// Give contents that it takes in `wiring.shapes`.
    RefusedMarker: warning().quotes_helm(),

    /// No cell renders a template.
    ///
    /// No case checks it. Below the matrix's `coverage`, it is an error. `chartproof coverage` finds this
    /// example:
    ///
    /// ```diff
    /// --- chart/templates/extra.yaml
    /// +{{ if .Values.extra }}
    /// +apiVersion: v1
    /// +kind: ConfigMap
    /// +{{ end }}
    /// ```
    ///
    /// Add a case that switches it on.
    UncoveredTemplate: warning(),

    /// A case sets a scheduling value that takes effect in no cell.
    ///
    /// The case checks less than it seems to. `chartproof coverage` finds this example:
    ///
    /// ```diff
    /// --- chart/chartproof.yaml
    /// +{chart: ., cases: [{name: pinned, set: {agent.nodeSelector.pool: a}}]}
    /// ```
    ///
    /// Switch its component on.
    UnexercisedValue: warning(),

    /// A workload's pods do not all fit a cluster that you describe.
    ///
    /// They stay pending.
    ///
    /// ```diff
    /// --- chart/chartproof.yaml
    ///  {chart: ., clusters: {prod: {pools: {name: general, count: 2}}}}
    /// --- chart/values.yaml
    /// -nodeSelector: {}
    /// +nodeSelector: {pool: gpu}
    /// ```
    ///
    /// Relax the rule, or describe a larger cluster.
    Unschedulable: error().risks(Risk::Capacity),

    /// A workload needs more nodes or zones than on the baseline.
    ///
    /// It stops fitting the smaller clusters that run it today.
    ///
    /// ```diff
    /// --- chart/values.yaml
    /// -affinity: {}
    /// +affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [
    /// +  {topologyKey: kubernetes.io/hostname, labelSelector: {matchLabels: {app: hello}}}]}}
    /// ```
    ///
    /// Undo it, or tell your users.
    NeedsMoreNodes: warning().compares().risks(Risk::Capacity),

    /// The surge pod of a rolling update fits nowhere, and no pod may be unavailable.
    ///
    /// The update hangs.
    ///
    /// ```diff
    /// --- chart/templates/agent.yaml
    /// +{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: a}, spec: {selector: {matchLabels: {a: b}},
    /// +  updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}},
    /// +  template: {metadata: {labels: {a: b}},
    /// +  spec: {containers: [{name: a, image: a, ports: [{containerPort: 80, hostPort: 80}]}]}}}}
    /// ```
    ///
    /// Set `maxUnavailable: 1`.
    StuckRollout: warning().risks(Risk::Capacity),

    /// A pod may land where a cluster's `never_on` or `only_on` forbids it.
    ///
    /// Nothing keeps it off those nodes. Where a fit cannot be decided, it is a note.
    ///
    /// ```diff
    /// --- chart/chartproof.yaml
    /// +chart: .
    /// +clusters: {prod: {pools: {name: spot, count: 2, labels: {life: spot}},
    /// +  rules: [{never_on: {life: spot}}]}}
    /// ```
    ///
    /// Mend its affinity.
    Placement: error(),

    /// A Kyverno policy refuses a pod, or cannot be evaluated offline.
    ///
    /// The pod is never created.
    ///
    /// ```diff
    /// --- chart/chartproof.yaml
    ///  {chart: ., policies: {files: ../policy.yaml}}
    /// --- policy.yaml
    ///  {apiVersion: kyverno.io/v1, kind: ClusterPolicy, metadata: {name: a}, spec: {
    ///    validationFailureAction: Enforce, rules: [{name: a, match: {any: [resources: {kinds: [Pod]}]},
    ///    validate: {pattern: {spec: {=(hostNetwork): false}}}}]}}
    /// --- chart/templates/deployment.yaml
    /// +      hostNetwork: true
    /// ```
    ///
    /// Mend the pod or the policy.
    Policy: error(),

    /// The baseline does not have the chart.
    ///
    /// It was checked, and not compared.
    ///
    /// ```diff
    /// --- other/Chart.yaml
    /// +{apiVersion: v2, name: other, version: 1.0.0}
    /// --- other/templates/a.yaml
    /// +{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
    /// ```
    ///
    /// There is nothing to do.
    NewChart: note(),

    /// The baseline does not have a case's values.
    ///
    /// It was checked, and not compared.
    ///
    /// ```diff
    /// --- chart/ci/small-values.yaml
    /// +replicas: 1
    /// ```
    ///
    /// There is nothing to do.
    NewCase: note(),

    /// Only the baseline has a case.
    ///
    /// It was not compared.
    ///
    /// ```diff
    /// --- chart/ci/small-values.yaml
    /// -replicas: 1
    /// ```
    ///
    /// There is nothing to do.
    DeletedCase: note(),

    /// The changed lines under a condition never ran, in any cell or under any explored values, and there is no proof.
    ///
    /// What they do was not compared.
    ///
    /// ```diff
    /// --- chart/templates/deployment.yaml
    /// +      {{- if lookup "v1" "Node" "" "a" }}
    /// +      nodeName: a
    /// +      {{- end }}
    /// ```
    ///
    /// Read it yourself, or add a case that reaches it.
    UnexercisedChange: warning(),

    /// An edit was not checked.
    ///
    /// If you edit a case's values file, both sides are still rendered with the old one, so that edit was
    /// not checked.
    ///
    /// ```diff
    /// --- chart/ci/small-values.yaml
    /// -replicas: 1
    /// +replicas: 3
    /// ```
    ///
    /// Review the edit yourself, or set `baseline.values: own`.
    NotCompared: warning(),

    /// A chart changed, and only other charts have a matrix file.
    ///
    /// It was checked with the defaults alone.
    ///
    /// ```diff
    /// --- chartproof.yaml
    ///  chart: chart
    /// --- other/Chart.yaml
    ///  {apiVersion: v2, name: other, version: 1.0.0}
    /// --- other/templates/a.yaml
    /// -{apiVersion: v1, kind: ConfigMap, metadata: {name: a}}
    /// +{apiVersion: v1, kind: ConfigMap, metadata: {name: b}}
    /// ```
    ///
    /// Give it a matrix file.
    UncheckedChart: warning(),

    /// The baseline has a chart that the head lacks.
    ///
    /// Those who run it get no more upgrades.
    ///
    /// ```diff
    /// --- other/Chart.yaml
    /// -{apiVersion: v2, name: other, version: 1.0.0}
    /// ```
    ///
    /// Tell its users.
    DeletedChart: warning(),

    /// The upgrade deletes or abandons a claim, a namespace, a CRD or the claims of a StatefulSet, or mounts something else
    /// where a claim was.
    ///
    /// The data in it is gone. Where helm keeps the resource, it is a warning.
    ///
    /// ```diff
    /// --- chart/templates/claim.yaml
    /// -{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data},
    /// +{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: hello-data},
    ///    spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}
    /// ```
    ///
    /// Keep its name, or `accept` the loss.
    DataLoss: error().compares().guards_pods().risks(Risk::Data).breaks("the data of {} is lost"),

    /// A LoadBalancer Service is renamed, or a custom resource moves to another API group.
    ///
    /// The upgrade deletes the old one. A Service's address goes with it, and so may what an operator made for a resource.
    ///
    /// ```diff
    /// --- chart/templates/front.yaml
    /// -{apiVersion: v1, kind: Service, metadata: {name: front},
    /// +{apiVersion: v1, kind: Service, metadata: {name: public},
    ///    spec: {type: LoadBalancer, selector: {app: hello}, ports: [{port: 80}]}}
    /// ```
    ///
    /// Keep the name, or tell users how to move over.
    ReplacedResource: warning().compares(),

    /// The upgrade makes a resource that is there already, and that helm does not own.
    ///
    /// Helm refuses the upgrade.
    ///
    /// ```diff
    /// --- chart/templates/settings.yaml
    ///  {apiVersion: v1, kind: ConfigMap, metadata: {
    /// -  annotations: {helm.sh/hook: pre-install},
    ///    name: settings}}
    /// ```
    ///
    /// Undo it, or tell users to pass `--take-ownership`.
    Ownership: error().compares().breaks("the upgrade of {} is refused"),

    /// A reference to an object, a key, a port or a mounted file newly dangles, or a hook runs before what it needs.
    ///
    /// Pods do not start, or requests fail.
    ///
    /// ```diff
    /// --- chart/templates/service.yaml
    /// -    app: hello
    /// +    app: web
    /// ```
    ///
    /// Mend the reference, or the order.
    BrokenReference: error().compares(),

    /// A disruption budget newly lets no pod go.
    ///
    /// Nodes with those pods cannot be drained.
    ///
    /// ```diff
    /// --- chart/templates/budget.yaml
    ///  {apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a},
    /// -  spec: {minAvailable: 1, selector: {matchLabels: {app: hello}}}}
    /// +  spec: {minAvailable: 2, selector: {matchLabels: {app: hello}}}}
    /// ```
    ///
    /// Let one pod be unavailable.
    BlockedDrain: warning().compares().risks(Risk::Capacity),

    /// A generated secret was kept across upgrades, and no longer is.
    ///
    /// Whatever was set up with the old one stops working.
    ///
    /// ```diff
    /// --- chart/templates/secret.yaml
    /// -{{ $live := (lookup "v1" "Secret" .Release.Namespace "db").data }}
    /// +{{ $live := dict }}
    ///  apiVersion: v1
    ///  kind: Secret
    ///  metadata: {name: db}
    ///  data:
    ///    password: {{ $live.password | default (randAlphaNum 16 | b64enc) }}
    /// ```
    ///
    /// Read the live Secret with `lookup`.
    RotatedSecret: warning().compares().risks(Risk::Data),

    /// The head does not render with the baseline's defaults.
    ///
    /// `helm upgrade --reuse-values` gives it just those, and fails.
    ///
    /// ```diff
    /// --- chart/values.yaml
    /// +service: {type: ClusterIP}
    /// --- chart/templates/service.yaml
    /// +  type: {{ .Values.service.type }}
    /// ```
    ///
    /// Do without the new key, as in `(.Values.service).type`.
    ReuseValues: warning().compares().quotes_helm(),

    /// The change is one that an upgrade does not apply.
    ///
    /// Those who upgrade keep the old state. It is an error if they lose a resource that is now a hook only on install.
    ///
    /// ```diff
    /// --- chart/crds/thing.yaml
    ///  {apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.a.io},
    ///    spec: {group: a.io, scope: Cluster, names: {kind: Thing, plural: things}, versions: [{name: v1,
    ///    served: true, storage: true, schema: {openAPIV3Schema: {type: object,
    /// -  properties: {a: {type: string}}}}}]}}
    /// +  properties: {a: {type: string}, b: {type: string}}}}}]}}
    /// ```
    ///
    /// Tell users to apply it themselves.
    NotApplied: warning().compares(),

    /// A value that users can set has no effect.
    ///
    /// Helm accepts any key, so they lose the setting and are told nothing. It is a warning for a value that never had an
    /// effect, and if the chart's version is raised by a major step, unless the head's own values files still set it.
    ///
    /// ```diff
    /// --- chart/templates/deployment.yaml
    /// -              value: {{ .Values.greeting | quote }}
    /// +              value: {{ .Values.message | quote }}
    /// --- chart/values.yaml
    /// -greeting: Hello
    /// +message: Hello
    /// ```
    ///
    /// Read both, as in `.Values.greeting | default .Values.message`, or raise the major version.
    IgnoredValue: error().compares(),

    /// In a repository that deploys, a changed file lies behind something that chartproof does not follow.
    ///
    /// What the edit does is not known.
    ///
    /// ```diff
    /// --- apps/root.yaml
    ///  {apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: root}, spec: {
    ///    destination: {namespace: web}, source: {repoURL: 'https://git.example.invalid/a', path: apps}}}
    /// --- apps/network.yaml
    ///  {apiVersion: infra.example.com/v1, kind: Terraform, metadata: {name: a},
    ///    spec: {sourceRef: {name: own}, path: ./network}}
    /// --- network/main.tf
    /// -nodes = 3
    /// +nodes = 1
    /// ```
    ///
    /// Review it yourself and `accept` it, or lower the rule in the matrix if such edits are checked elsewhere.
    UncheckedEdit: error().compares(),

    /// A release of Flux, Argo CD or helmfile has changed, and its chart cannot be had or does not render.
    ///
    /// What the change does is not known. For a release that has not changed, it is a warning.
    ///
    /// ```diff
    /// --- apps/web.yaml
    ///  {apiVersion: argoproj.io/v1alpha1, kind: Application, metadata: {name: web}, spec: {
    ///    destination: {namespace: web}, source: {repoURL: 'https://charts.example.invalid', chart: web,
    /// -  targetRevision: 1.0.0}}}
    /// +  targetRevision: 2.0.0}}}
    /// ```
    ///
    /// Mend it, bring the chart with `--archives` or the repository with `--sources`, or `accept` it.
    UnrenderedRelease: error().compares().quotes_helm(),
}

# Examples of the fixed fields: a manifest with a HOLE, and what fills it three times over. The first
# is installed; Kubernetes 1.34 refuses an upgrade to the second, and accepts one to the third.
# Under `depends` are upgrades whose fate depends on the cluster. NAME differs in each example.
- manifest: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: NAME}, spec: {selector: {HOLE}, template: {metadata: {labels: {a: b, c: d}}, spec: {containers: [{name: a, image: a}]}}}}"
  examples:
    - ["matchLabels: {a: b}", "matchLabels: {a: b, c: d}", "matchLabels: {a: b}, matchExpressions: []"]
- manifest: "{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: NAME}, spec: {HOLE, template: {metadata: {labels: {a: b, c: d}}, spec: {containers: [{name: a, image: a}]}}}}"
  examples:
    - ["selector: {matchLabels: {a: b}}", "selector: {matchLabels: {c: d}}", "selector: {matchLabels: {a: b}}, minReadySeconds: 1"]
- manifest: "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: NAME}, spec: {serviceName: HOLE, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}}}"
  examples:
    - ["a", "b", "a, replicas: 2"]
    - ["a", "a, podManagementPolicy: Parallel", "a, podManagementPolicy: OrderedReady"]
    - ["a", "b, revisionHistoryLimit: 1", "a, revisionHistoryLimit: 1"]
- manifest: "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: NAME}, spec: {serviceName: a, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}, volumeClaimTemplates: [{metadata: {name: a}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: HOLE}]}}"
  examples:
    - ["1Gi}}}", "2Gi}}}", "1024Mi}}}"]
    - ["1Gi}}}", "1Gi}}, volumeMode: Block}", "1Gi}}, volumeMode: Filesystem}, apiVersion: v1, kind: PersistentVolumeClaim"]
- manifest: "{apiVersion: batch/v1, kind: Job, metadata: {name: NAME}, spec: {HOLE, template: {metadata: {labels: {a: NAME, c: d}}, spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}"
  examples:
    - ["backoffLimit: 1", "completions: 2", "completions: 1"]
    - ["backoffLimit: 1", "completionMode: Indexed", "completionMode: NonIndexed, parallelism: 2"]
    - ["completions: 1", "backoffLimit: 1", "completions: 1, parallelism: 1"]
    - ["completions: 1, parallelism: 1", "parallelism: 1", "backoffLimit: 1"]
    - ["parallelism: 1", "backoffLimit: 1", "parallelism: 0"]
    - ["parallelism: 1", "parallelism: 1, completions: 1", "parallelism: 2"]
    - ["completionMode: Indexed, completions: 1", "completionMode: Indexed, completions: 2", "completionMode: Indexed, completions: 2, parallelism: 2"]
    - ["completionMode: Indexed", "completionMode: Indexed, backoffLimitPerIndex: 1", "completionMode: Indexed, backoffLimit: 1"]
    - ["completionMode: Indexed", "completionMode: Indexed, successPolicy: {rules: [{succeededCount: 1}]}", "completionMode: Indexed, suspend: true"]
    - ["backoffLimit: 1", "managedBy: a.io/b", "activeDeadlineSeconds: 9"]
    - ["manualSelector: true, selector: {matchLabels: {a: NAME}}", "manualSelector: true, selector: {matchLabels: {a: NAME, c: d}}", "manualSelector: true, selector: {matchLabels: {a: NAME}}, backoffLimit: 1"]
    - ["podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: A, status: 'True'}]}]}", "podFailurePolicy: {rules: []}", "podFailurePolicy: {rules: [{action: Ignore, onPodConditions: [{type: A}]}]}"]
  depends:
    - ["ttlSecondsAfterFinished: 0", "ttlSecondsAfterFinished: 0, completions: 2"]
- manifest: "{apiVersion: batch/v1, kind: Job, metadata: {name: NAME}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: HOLE}}}}"
  examples:
    - ["a}]", "a, imagePullPolicy: IfNotPresent}]", "a, imagePullPolicy: Always}]"]
    - ["'a:1'}]", "'a:2'}]", "'a:1', imagePullPolicy: IfNotPresent, terminationMessagePolicy: File}], dnsPolicy: ClusterFirst"]
    - ["a}], serviceAccount: a", "a}], serviceAccount: a, serviceAccountName: b", "a}], serviceAccountName: a"]
    - ["a}], volumes: [{name: a}]", "a}], volumes: [{name: a, emptyDir: {medium: Memory}}]", "a}], volumes: [{name: a, emptyDir: {}}]"]
    - ["a, livenessProbe: {httpGet: {port: 1}}}]", "a, livenessProbe: {httpGet: {port: 1}, periodSeconds: 1}}]", "a, livenessProbe: {httpGet: {port: 1, path: /}, periodSeconds: 0, failureThreshold: 3}}]"]
    - ["a}]", "a}], enableServiceLinks: true", "a}], securityContext: {}, schedulerName: default-scheduler"]
- manifest: "{apiVersion: batch/v1, kind: Job, metadata: {name: NAME}, spec: {suspend: true, template: {HOLE, restartPolicy: Never, containers: [{name: a, image: a}]}}}}"
  examples:
    - ["spec: {hostname: a", "spec: {hostname: b", "metadata: {labels: {job-name: NAME}}, spec: {hostname: a"]
  depends:
    - ["spec: {hostname: a", "spec: {hostname: a, nodeSelector: {a: b}"]
- manifest: "{apiVersion: v1, kind: Pod, metadata: {name: NAME}, spec: {containers: [{name: a, image: HOLE}}"
  examples:
    - ["a}]", "a, command: [a]}]", "b}], restartPolicy: Always, enableServiceLinks: true, priority: 0"]
    - ["'a:latest', imagePullPolicy: Always}]", "'a:1', imagePullPolicy: Never}]", "'a:1', imagePullPolicy: Always}]"]
    - ["a}], activeDeadlineSeconds: 9", "a}], activeDeadlineSeconds: 10", "a}], activeDeadlineSeconds: 8"]
    - ["a}], activeDeadlineSeconds: 9", "a}]", "b}], activeDeadlineSeconds: 9"]
    - ["a, resources: {limits: {cpu: 1}}}]", "a, resources: {limits: {cpu: 2}}}]", "a, resources: {limits: {cpu: 1}, requests: {cpu: 1}}}]"]
    - ["a}], tolerations: [{operator: Exists}]", "a}], tolerations: [{key: a}]", "a}], tolerations: [{operator: Exists}, {key: a}]"]
- manifest: "{apiVersion: v1, kind: Service, metadata: {name: NAME}, spec: {ports: [{port: 1}], HOLE}}"
  examples:
    - ["clusterIP: 10.96.0.11", "clusterIP: 10.96.0.12", "type: ClusterIP"]
    - ["type: ClusterIP", "clusterIP: None", "type: NodePort"]
    - ["clusterIP: None", "type: NodePort", "type: ExternalName, externalName: a"]
    - ["ipFamilies: [IPv4]", "ipFamilies: [IPv6]", "type: ClusterIP"]
    - ["type: LoadBalancer, loadBalancerClass: a", "type: LoadBalancer, loadBalancerClass: b", "type: ClusterIP"]
    - ["type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: 30011", "type: LoadBalancer, externalTrafficPolicy: Local, healthCheckNodePort: 30012", "type: LoadBalancer, externalTrafficPolicy: Local"]
  depends:
    - ["type: ClusterIP", "clusterIP: 10.96.0.13"]
- manifest: "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: NAME}, spec: {resources: {requests: {storage: HOLE}}"
  examples:
    - ["2Gi}}, accessModes: [ReadWriteOnce]", "1Gi}}, accessModes: [ReadWriteOnce]", "2048Mi}}, accessModes: [ReadWriteOnce]"]
    - ["1Gi}}, accessModes: [ReadWriteOnce]", "1Gi}, limits: {storage: 2Gi}}, accessModes: [ReadWriteOnce]", "1Gi}, limits: {}}, accessModes: [ReadWriteOnce]"]
  depends:
    - ["1Gi}}, accessModes: [ReadWriteOnce]", "2Gi}}, accessModes: [ReadWriteOnce]"]
- manifest: "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: NAME}, spec: {resources: {requests: {storage: 1Gi}}, accessModes: HOLE}}"
  examples:
    - ["[ReadWriteOnce]", "[ReadWriteMany]", "[ReadWriteOnce], storageClassName: null"]
    - ["[ReadWriteOnce]", "[ReadWriteOnce], volumeMode: Block", "[ReadWriteOnce], volumeMode: Filesystem"]
    - ["[ReadWriteOnce]", "[ReadWriteOnce], selector: {matchLabels: {a: b}}", "[ReadWriteOnce], selector: null"]
    - ["[ReadWriteOnce], storageClassName: a", "[ReadWriteOnce], storageClassName: b", "[ReadWriteOnce], storageClassName: a, volumeName: ''"]
    - ["[ReadWriteOnce], volumeName: a", "[ReadWriteOnce], volumeName: b", "[ReadWriteOnce], volumeName: a, volumeMode: Filesystem"]
    - ["[ReadWriteOnce], dataSource: {kind: PersistentVolumeClaim, name: a}", "[ReadWriteOnce], dataSource: {kind: PersistentVolumeClaim, name: b}", "[ReadWriteOnce]"]
    - ["[ReadWriteOnce], dataSourceRef: {kind: PersistentVolumeClaim, name: a}", "[ReadWriteOnce], dataSourceRef: {kind: PersistentVolumeClaim, name: b}", "[ReadWriteOnce], dataSource: {kind: PersistentVolumeClaim, name: a}"]
  depends:
    - ["[ReadWriteOnce]", "[ReadWriteOnce], storageClassName: a"]
- manifest: "{apiVersion: v1, kind: PersistentVolume, metadata: {name: NAME}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], HOLE}}"
  examples:
    - ["hostPath: {path: /a}", "hostPath: {path: /b}", "hostPath: {path: /a, type: ''}"]
    - ["hostPath: {path: /a}", "hostPath: {path: /a}, volumeMode: Block", "hostPath: {path: /a}, nodeAffinity: {required: {nodeSelectorTerms: [{}]}}"]
    - ["nfs: {server: a, path: /a}", "nfs: {server: b, path: /a}", "nfs: {server: a, path: /a, readOnly: false}"]
    - ["csi: {driver: a, volumeHandle: a}", "csi: {driver: a, volumeHandle: a, volumeAttributes: {a: b}}", "csi: {driver: a, volumeHandle: a, controllerExpandSecretRef: {name: a, namespace: a}}"]
- manifest: "{apiVersion: v1, kind: PersistentVolume, metadata: {name: NAME}, spec: {capacity: {storage: 1Gi}, accessModes: [ReadWriteOnce], nodeAffinity: {required: {nodeSelectorTerms: [{matchExpressions: [{operator: Exists, key: HOLE}}"
  examples:
    - ["a}]}]}}, local: {path: /a}", "b}]}]}}, local: {path: /a}", "a}]}]}}, local: {path: /a}, storageClassName: a"]
    - ["a}]}]}}, local: {path: /a}", "a}]}]}}, local: {path: /b}", "a}]}]}}, local: {path: /a}, persistentVolumeReclaimPolicy: Delete"]
- manifest: "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: NAME}, roleRef: {kind: HOLE}}"
  examples:
    - ["Role, name: a", "ClusterRole, name: a", "Role, name: a, apiGroup: rbac.authorization.k8s.io"]
- manifest: "{apiVersion: v1, kind: ConfigMap, metadata: {name: NAME}, HOLE}"
  examples:
    - ["immutable: true, data: {a: b}", "immutable: true, data: {a: c}", "immutable: true, data: {a: b}, binaryData: null"]
    - ["immutable: true", "immutable: true, binaryData: {a: Yw==}", "immutable: true, data: null"]
    - ["immutable: true", "immutable: false", "immutable: true, data: null"]
- manifest: "{apiVersion: v1, kind: Secret, metadata: {name: NAME}, HOLE}"
  examples:
    - ["data: {a: Yw==}", "data: {a: Yw==}, type: a.io/b", "data: {a: ZA==}, type: Opaque, immutable: true"]
    - ["immutable: true, stringData: {a: c}", "immutable: true, stringData: {a: d}", "immutable: true, data: {a: Yw==}"]
    - ["immutable: true, stringData: {a: c, b: c}", "immutable: true, stringData: {a: c, b: c, c: c}", "immutable: true, stringData: {a: c}"]
- manifest: "{apiVersion: storage.k8s.io/v1, kind: StorageClass, metadata: {name: NAME}, provisioner: HOLE}"
  examples:
    - ["a", "b", "a, allowVolumeExpansion: true"]
    - ["a", "a, parameters: {a: b}", "a, parameters: null"]
    - ["a", "a, reclaimPolicy: Retain", "a, reclaimPolicy: Delete"]
    - ["a", "a, volumeBindingMode: WaitForFirstConsumer", "a, volumeBindingMode: Immediate"]
- manifest: "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: NAME}, value: HOLE}"
  examples:
    - ["1", "2", "1, description: a"]
    - ["1", "1, preemptionPolicy: Never", "1, preemptionPolicy: PreemptLowerPriority"]
- manifest: "{apiVersion: node.k8s.io/v1, kind: RuntimeClass, metadata: {name: NAME}, handler: HOLE}"
  examples:
    - ["a", "b", "a, scheduling: {nodeSelector: {a: b}}"]
- manifest: "{apiVersion: networking.k8s.io/v1, kind: IngressClass, metadata: {name: NAME}, spec: {controller: HOLE}}"
  examples:
    - ["a.io/a", "a.io/b", "a.io/a, parameters: {kind: A, name: a}"]
- manifest: "{apiVersion: storage.k8s.io/v1, kind: CSIDriver, metadata: {name: NAME}, spec: {HOLE}}"
  examples:
    - ["", "attachRequired: false", "attachRequired: true"]
    - ["", "volumeLifecycleModes: [Ephemeral]", "volumeLifecycleModes: [Persistent]"]
    - ["", "attachRequired: false, podInfoOnMount: true", "podInfoOnMount: true"]
    - ["", "attachRequired: false, fsGroupPolicy: File", "fsGroupPolicy: File"]
- manifest: "{apiVersion: v1, kind: ResourceQuota, metadata: {name: NAME}, spec: {scopes: HOLE}}"
  examples:
    - ["[BestEffort, Terminating]", "[BestEffort]", "[Terminating, BestEffort]"]
- manifest: "{apiVersion: discovery.k8s.io/v1, kind: EndpointSlice, metadata: {name: NAME}, endpoints: [], addressType: HOLE}"
  examples:
    - ["IPv4", "IPv6", "IPv4, ports: [{port: 1}]"]
- manifest: "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.NAME.example}, spec: {group: NAME.example, scope: Cluster, names: {kind: A, plural: things}, versions: [{served: true, storage: true, schema: {openAPIV3Schema: {type: object}}, HOLE}]}}"
  examples:
    - ["name: v1", "name: v2", "name: v1, deprecated: true"]
- manifest: "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.NAME.example}, spec: {group: NAME.example, versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}], HOLE, plural: things}}}"
  examples:
    - ["scope: Cluster, names: {kind: A", "scope: Namespaced, names: {kind: A", "scope: Cluster, names: {kind: A, shortNames: [a]"]
    - ["scope: Cluster, names: {kind: A", "scope: Cluster, names: {kind: B", "scope: Cluster, names: {kind: A, categories: [a]"]

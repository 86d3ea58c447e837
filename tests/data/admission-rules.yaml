# Examples of the admission rules: a manifest with a HOLE, and pairs that fill it, the first refused
# and the second accepted by Kubernetes 1.34. FILLER stands for 60,000 letters.
- manifest: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: { selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}], HOLE}}}}"
  examples:
    - ["nodeSelector: {a: b c}", "nodeSelector: {a: b}"]
    - ["priorityClassName: High", "priorityClassName: system-cluster-critical"]
    - ["preemptionPolicy: never", "preemptionPolicy: PreemptLowerPriority"]
    - ["priority: 5", "priority: 0"]
    - ["schedulingGates: [{name: a}, {name: a}]", "schedulingGates: [{name: a}]"]
    - ["schedulingGates: [{name: a}], nodeName: a", "nodeName: a"]
    - ["affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: []}}}", "affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{}]}}}"]
    - ["affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 101, preference: {}}]}}", "affinity: {nodeAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{weight: 100, preference: {}}]}}"]
    - ["initContainers: [{name: a, image: a}]", "initContainers: [{name: b, image: a}]"]
    - ["initContainers: [{name: b, image: a, startupProbe: {tcpSocket: {port: 1}}}]", "initContainers: [{name: b, image: a, restartPolicy: Always, startupProbe: {tcpSocket: {port: 1}}}]"]
    - ["initContainers: [{name: B, image: a}]", "initContainers: [{name: b-1, image: a}]"]
    - ["initContainers: [{name: b, image: 'a '}]", "initContainers: [{name: b, image: 'a:'}]"]
    - ["serviceAccountName: A", "serviceAccountName: a.b"]
    - ["hostname: a.b", "hostname: a"]
    - ["dnsPolicy: clusterFirst", "dnsPolicy: Default"]
    - ["dnsPolicy: None", "dnsPolicy: None, dnsConfig: {nameservers: [192.0.2.1]}"]
    - ["hostAliases: [{ip: a}]", "hostAliases: [{ip: '::1'}]"]
    - ["restartPolicy: always", "restartPolicy: Always"]
    - ["activeDeadlineSeconds: 5", "activeDeadlineSeconds: null"]
    - ["hostPID: true, shareProcessNamespace: true", "hostPID: true"]
    - ["securityContext: {fsGroupChangePolicy: Never}", "securityContext: {fsGroupChangePolicy: Always}"]
    - ["securityContext: {runAsUser: -1}", "securityContext: {runAsUser: 0}"]
    - ["securityContext: {seccompProfile: {type: Localhost}}", "securityContext: {seccompProfile: {type: RuntimeDefault}}"]
    - ["volumes: [{name: a.b}]", "volumes: [{name: a}]"]
    - ["volumes: [{name: a}, {name: a}]", "volumes: [{name: a}, {name: b}]"]
    - ["volumes: [{name: a, emptyDir: {}, secret: {secretName: a}}]", "volumes: [{name: a, emptyDir: null, secret: {secretName: a}}]"]
    - ["volumes: [{name: a, secret: {}}]", "volumes: [{name: a, configMap: {name: a}}]"]
    - ["volumes: [{name: a, configMap: {name: a, defaultMode: 755}}]", "volumes: [{name: a, configMap: {name: a, defaultMode: 0755}}]"]
    - ["volumes: [{name: a, hostPath: {path: /a, type: Folder}}]", "volumes: [{name: a, hostPath: {path: /a, type: ''}}]"]
- manifest: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: { selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}], affinity: {nodeAffinity: {requiredDuringSchedulingIgnoredDuringExecution: {nodeSelectorTerms: [{HOLE}]}}}}}}}"
  examples:
    - ["matchExpressions: [{key: a, operator: in, values: [a]}]", "matchExpressions: [{key: a, operator: In, values: [a]}]"]
    - ["matchExpressions: [{key: a, operator: Gt, values: ['1', '2']}]", "matchExpressions: [{key: a, operator: Gt, values: ['1']}]"]
    - ["matchExpressions: [{key: a/b/c, operator: Exists}]", "matchExpressions: [{key: a.io/b, operator: Exists}]"]
    - ["matchExpressions: [{key: a, operator: In, values: ['a,b']}]", "matchExpressions: [{key: a, operator: In, values: ['']}]"]
    - ["matchFields: [{key: spec.a, operator: In, values: [a]}]", "matchFields: [{key: metadata.name, operator: In, values: [a]}]"]
- manifest: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: { selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}], affinity: {podAntiAffinity: {requiredDuringSchedulingIgnoredDuringExecution: [{HOLE}]}}}}}}"
  examples:
    - ["topologyKey: ''", "topologyKey: a"]
    - ["topologyKey: a b", "topologyKey: a.io/b"]
    - ["topologyKey: a, labelSelector: {matchExpressions: [{key: a, operator: In}]}", "topologyKey: a, labelSelector: {}"]
    - ["topologyKey: a, labelSelector: {matchExpressions: [{key: a, operator: In, values: [a b]}]}", "topologyKey: a, namespaceSelector: {}"]
    - ["topologyKey: a, namespaces: [A]", "topologyKey: a, namespaces: [a]"]
    - ["topologyKey: a, matchLabelKeys: [a]", "topologyKey: a, labelSelector: {}, matchLabelKeys: [app]"]
    - ["topologyKey: a, labelSelector: {}, matchLabelKeys: [a b]", "topologyKey: a, labelSelector: {}, mismatchLabelKeys: [a]"]
    - ["topologyKey: a, labelSelector: {}, matchLabelKeys: [a], mismatchLabelKeys: [a]", "topologyKey: a, labelSelector: {}, matchLabelKeys: [a], mismatchLabelKeys: [b]"]
    - ["topologyKey: a, labelSelector: {matchLabels: {app: a}}, matchLabelKeys: [app]", "topologyKey: a, labelSelector: {matchLabels: {app: a}}, mismatchLabelKeys: [app]"]
- manifest: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: { selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}], tolerations: [{HOLE}]}}}}"
  examples:
    - ["key: a b", "key: a"]
    - ["key: a, operator: Equals", "key: a, operator: Equal"]
    - ["key: a, effect: NoScheduling", "key: a, effect: ''"]
    - ["key: a, value: a b", "key: a, value: b"]
    - ["effect: NoSchedule", "effect: NoSchedule, operator: Exists"]
    - ["key: a, operator: Exists, value: b", "key: a, operator: Exists, value: ''"]
    - ["key: a, tolerationSeconds: 1", "key: a, tolerationSeconds: 1, effect: NoExecute"]
- manifest: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: { selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}], topologySpreadConstraints: [{topologyKey: a, whenUnsatisfiable: HOLE}]}}}}"
  examples:
    - ["DoNotSchedule, maxSkew: 0", "DoNotSchedule, maxSkew: 1"]
    - ["Never, maxSkew: 1", "ScheduleAnyway, maxSkew: 1"]
    - ["ScheduleAnyway, maxSkew: 1, minDomains: 2", "DoNotSchedule, maxSkew: 1, minDomains: 2"]
    - ["DoNotSchedule, maxSkew: 1, nodeTaintsPolicy: Honour", "DoNotSchedule, maxSkew: 1, nodeTaintsPolicy: Honor"]
    - ["DoNotSchedule, maxSkew: 1, labelSelector: {matchLabels: {a: b c}}", "DoNotSchedule, maxSkew: 1, labelSelector: {}"]
    - ["DoNotSchedule, maxSkew: 1}, {topologyKey: a, whenUnsatisfiable: DoNotSchedule, maxSkew: 2", "DoNotSchedule, maxSkew: 1}, {topologyKey: b, whenUnsatisfiable: DoNotSchedule, maxSkew: 2"]
- manifest: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: { selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {HOLE}}}}"
  examples:
    - ["containers: []", "containers: [{name: a, image: a}]"]
    - ["hostNetwork: true, containers: [{name: a, image: a, ports: [{containerPort: 1, hostPort: 2}]}]", "hostNetwork: true, containers: [{name: a, image: a, ports: [{containerPort: 1}]}]"]
- manifest: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: { selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {volumes: [{name: v}], containers: [{name: a, image: a, HOLE}]}}}}"
  examples:
    - ["imagePullPolicy: ifNotPresent", "imagePullPolicy: ''"]
    - ["terminationMessagePolicy: Logs", "terminationMessagePolicy: File"]
    - ["securityContext: {privileged: true, allowPrivilegeEscalation: false}", "securityContext: {privileged: true}"]
    - ["ports: [{containerPort: 65536}]", "ports: [{containerPort: 65535}]"]
    - ["ports: [{containerPort: 1, name: a-name-of-sixteen}]", "ports: [{containerPort: 1, name: a-name-of-15-ch}]"]
    - ["ports: [{containerPort: 1, name: a}, {containerPort: 2, name: a}]", "ports: [{containerPort: 1}, {containerPort: 1}]"]
    - ["ports: [{containerPort: 1, protocol: tcp}]", "ports: [{containerPort: 1, protocol: UDP}]"]
    - ["ports: [{containerPort: 1, hostPort: 1}, {containerPort: 2, hostPort: 1, protocol: TCP}]", "ports: [{containerPort: 1, hostPort: 1}, {containerPort: 2, hostPort: 1, protocol: UDP}]"]
    - ["volumeMounts: [{name: w, mountPath: /a}]", "volumeMounts: [{name: v, mountPath: /a}]"]
    - ["volumeMounts: [{name: v, mountPath: ''}]", "volumeMounts: [{name: v, mountPath: a}]"]
    - ["volumeMounts: [{name: v, mountPath: /a, subPath: /b}]", "volumeMounts: [{name: v, mountPath: /a, subPath: b..c}]"]
    - ["volumeMounts: [{name: v, mountPath: /a}, {name: v, mountPath: /a}]", "volumeMounts: [{name: v, mountPath: /a}, {name: v, mountPath: /a/}]"]
    - ["volumeMounts: [{name: v, mountPath: /a, mountPropagation: Bidirectional}]", "volumeMounts: [{name: v, mountPath: /a, mountPropagation: None}]"]
    - ["env: [{name: 1=}]", "env: [{name: 1 a}]"]
    - ["env: [{name: A, value: a, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]", "env: [{name: A, value: '', valueFrom: {fieldRef: {fieldPath: metadata.name}}}]"]
    - ["env: [{name: A, valueFrom: {}}]", "env: [{name: A, valueFrom: null}]"]
    - ["env: [{name: A, valueFrom: {secretKeyRef: {key: a}}}]", "env: [{name: A, valueFrom: {secretKeyRef: {name: a, key: a}}}]"]
    - ["env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.labels}}}]", "env: [{name: A, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]"]
    - ["envFrom: [{secretRef: {}}]", "envFrom: [{secretRef: {name: a}}]"]
    - ["livenessProbe: {periodSeconds: 1}", "livenessProbe: {grpc: {port: 1}}"]
    - ["livenessProbe: {exec: {}}", "livenessProbe: {exec: {command: [a]}}"]
    - ["livenessProbe: {tcpSocket: {port: '80'}}", "livenessProbe: {tcpSocket: {port: http}}"]
    - ["livenessProbe: {httpGet: {port: 1, scheme: https}}", "livenessProbe: {httpGet: {port: 1, scheme: HTTPS}}"]
    - ["livenessProbe: {tcpSocket: {port: 1}, timeoutSeconds: -1}", "livenessProbe: {tcpSocket: {port: 1}, timeoutSeconds: 0}"]
    - ["startupProbe: {tcpSocket: {port: 1}, successThreshold: 2}", "readinessProbe: {tcpSocket: {port: 1}, successThreshold: 2}"]
    - ["resources: {limits: {memory: 1GB}}", "resources: {limits: {memory: 1G}}"]
    - ["resources: {limits: {gpu: 1}}", "resources: {limits: {a.io/gpu: 1}}"]
    - ["resources: {requests: {cpu: 2}, limits: {cpu: 1999m}}", "resources: {requests: {cpu: 2}, limits: {cpu: 2000m}}"]
    - ["resources: {requests: {a.io/gpu: 1}, limits: {a.io/gpu: 2}}", "resources: {requests: {a.io/gpu: 2}, limits: {a.io/gpu: '2'}}"]
    - ["resources: {limits: {a.io/gpu: 0.5}}", "resources: {limits: {cpu: 0.5}}"]
- manifest: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: {HOLE, selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}}}"
  examples:
    - ["replicas: -1", "replicas: 0"]
    - ["strategy: {type: OnDelete}", "strategy: {type: Recreate}"]
    - ["strategy: {type: Recreate, rollingUpdate: {}}", "strategy: {type: Recreate, rollingUpdate: null}"]
    - ["strategy: {rollingUpdate: {maxSurge: '1'}}", "strategy: {rollingUpdate: {maxSurge: 200%}}"]
    - ["strategy: {rollingUpdate: {maxUnavailable: 101%}}", "strategy: {rollingUpdate: {maxUnavailable: 101}}"]
    - ["strategy: {rollingUpdate: {maxSurge: 0%, maxUnavailable: 0}}", "strategy: {rollingUpdate: {maxSurge: 0}}"]
    - ["minReadySeconds: 600", "minReadySeconds: 599"]
- manifest: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: a}, spec: { selector: HOLE, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}}}"
  examples:
    - ["{matchLabels: {app: b}}", "{matchLabels: {app: a}}"]
    - ["{}", "{matchExpressions: [{key: app, operator: Exists}]}"]
    - ["{matchExpressions: [{key: app, operator: Exists, values: [a]}]}", "{matchExpressions: [{key: b, operator: DoesNotExist}]}"]
- manifest: "{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: a}, spec: {HOLE, selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}}}"
  examples:
    - ["updateStrategy: {type: Recreate}", "updateStrategy: {type: OnDelete, rollingUpdate: {maxUnavailable: 1}}"]
    - ["updateStrategy: {rollingUpdate: {maxSurge: 1}}", "updateStrategy: {rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}"]
- manifest: "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: a}, spec: {serviceName: HOLE, selector: {matchLabels: {app: a}}, template: {metadata: {labels: {app: a}}, spec: {containers: [{name: a, image: a}]}}}}"
  examples:
    - ["a.b", "a"]
    - ["a, podManagementPolicy: Ordered", "a, podManagementPolicy: Parallel"]
    - ["a, persistentVolumeClaimRetentionPolicy: {whenDeleted: Keep}", "a, persistentVolumeClaimRetentionPolicy: {whenDeleted: Retain}"]
- manifest: "{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {HOLE, template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}"
  examples:
    - ["backoffLimit: -1", "backoffLimit: 0"]
    - ["completionMode: indexed", "completionMode: Indexed"]
    - ["selector: {matchLabels: {a: b}}", "manualSelector: false"]
- manifest: "{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {podFailurePolicy: {rules: []}, template: {spec: {restartPolicy: HOLE, containers: [{name: a, image: a}]}}}}"
  examples:
    - ["Always", "Never"]
    - ["OnFailure", "Never"]
- manifest: "{apiVersion: batch/v1, kind: Job, metadata: {name: HOLE}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}"
  examples:
    - ["aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"]
- manifest: "{apiVersion: batch/v1, kind: CronJob, metadata: {name: HOLE}, spec: {schedule: \"@daily\", jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}}}"
  examples:
    - ["aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa", "aaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaaa"]
- manifest: "{apiVersion: batch/v1, kind: CronJob, metadata: {name: a}, spec: {schedule: HOLE, jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}}}"
  examples:
    - ["'0 0 * * * *'", "'*/5 1-3,7 ? jan mon-FRI'"]
    - ["'0 0 * * 7'", "'@every 1h'"]
    - ["'CRON_TZ=UTC 0 0 * * *'", "'0 0 * * *', timeZone: UTC"]
    - ["'@daily', concurrencyPolicy: Deny", "'@daily', concurrencyPolicy: Forbid"]
- manifest: "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: a}, spec: {HOLE}}"
  examples:
    - ["minAvailable: 1, maxUnavailable: 0", "minAvailable: null, maxUnavailable: 0"]
- manifest: "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: a}, spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}, HOLE}}"
  examples:
    - ["minReplicas: 3, maxReplicas: 2", "minReplicas: 2, maxReplicas: 2"]
- manifest: "{apiVersion: v1, kind: Service, metadata: {HOLE}, spec: {clusterIP: None}}"
  examples:
    - ["labels: {a: b}", "generateName: a-"]
    - ["name: a_b", "name: a-b"]
    - ["name: a, namespace: A", "name: a, namespace: default"]
    - ["name: a.b", "name: ab"]
    - ["name: 1a", "name: a1"]
    - ["name: a, labels: {a: 1.0+b}", "name: a, labels: {a: 1.0_b}"]
    - ["name: a, annotations: {a b: c}", "name: a, annotations: {A.io/b: c d}"]
    - ["name: a, annotations: {a: &a FILLER, b: *a, c: *a, d: *a, e: *a}", "name: a, annotations: {a: FILLER}"]
- manifest: "{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {HOLE}}"
  examples:
    - ["type: ClusterIP", "type: ExternalName, externalName: a"]
    - ["type: ExternalName", "clusterIP: None"]
    - ["ports: [{port: 1}, {port: 2, name: b}]", "ports: [{port: 1, name: a}, {port: 2, name: b}]"]
    - ["ports: [{port: 1, name: a}, {port: 1, name: b}]", "ports: [{port: 1, name: a}, {port: 1, name: b, protocol: UDP}]"]
    - ["ports: [{port: 1, name: A}]", "ports: [{port: 1, name: a-name-of-sixteen}]"]
    - ["ports: [{port: 1, targetPort: '80'}]", "ports: [{port: 1, targetPort: 0}]"]
    - ["ports: [{port: 1, protocol: HTTP}]", "ports: [{port: 1, protocol: SCTP}]"]
    - ["ports: [{port: 1, nodePort: 30001}]", "ports: [{port: 1, nodePort: 0}]"]
    - ["type: NodePort, ports: [{port: 1, nodePort: 80}]", "type: NodePort, ports: [{port: 1, nodePort: 30002}]"]
- manifest: "{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{port: 1}], HOLE}}"
  examples:
    - ["type: Headless", "type: ''"]
    - ["type: NodePort, clusterIP: None", "type: NodePort, clusterIP: ''"]
    - ["clusterIP: none", "clusterIP: None"]
    - ["selector: {a: b c}", "selector: {a: b}"]
    - ["sessionAffinity: Cookie", "sessionAffinity: ClientIP"]
    - ["internalTrafficPolicy: local", "internalTrafficPolicy: Local"]
    - ["externalTrafficPolicy: Local", "type: NodePort, externalTrafficPolicy: Local"]
    - ["loadBalancerSourceRanges: [192.0.2.0/24]", "loadBalancerSourceRanges: []"]
- manifest: "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a}, spec: {HOLE}}"
  examples:
    - ["rules: []", "rules: [{host: a}]"]
    - ["rules: [{host: 'https://a'}]", "rules: [{host: '*.a'}]"]
    - ["rules: [{host: a}], tls: [{hosts: ['']}]", "rules: [{host: ''}], tls: [{hosts: [a]}]"]
    - ["rules: [{http: {paths: []}}]", "rules: [{http: null}]"]
    - ["rules: [{host: a}], ingressClassName: ''", "rules: [{host: a}], ingressClassName: null"]
    - ["defaultBackend: {service: {name: a, port: {name: a, number: 1}}}", "defaultBackend: {service: {name: a, port: {name: a}}}"]
- manifest: "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a}, spec: {rules: [{http: {paths: [{backend: {service: {name: a, port: {number: 1}}}, HOLE}]}}]}}"
  examples:
    - ["pathType: prefix, path: /", "pathType: Prefix, path: /"]
    - ["pathType: Prefix", "pathType: ImplementationSpecific"]
- manifest: "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: a, annotations: {kubernetes.io/ingress.class: a}}, spec: {ingressClassName: HOLE, rules: [{host: a}]}}"
  examples:
    - ["b", "a"]
- manifest: "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, HOLE}"
  examples:
    - ["data: {a/b: c}", "data: {.a: c}"]
    - ["data: {a: c}, binaryData: {a: Yw==}", "data: {a: c}, binaryData: {b: Yw==}"]
    - ["data: {a: &a FILLER, k0: *a, k1: *a, k2: *a, k3: *a, k4: *a, k5: *a, k6: *a, k7: *a, k8: *a, k9: *a, k10: *a, k11: *a, k12: *a, k13: *a, k14: *a, k15: *a, k16: *a}", "data: {a: FILLER}"]
- manifest: "{apiVersion: v1, kind: Secret, metadata: {name: a}, HOLE}"
  examples:
    - ["data: {a: hunter2}", "stringData: {a: hunter2}"]
    - ["type: kubernetes.io/tls, stringData: {tls.crt: a}", "type: kubernetes.io/tls, data: {tls.crt: \"\", tls.key: \"\"}"]
- manifest: "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: a}, spec: {accessModes: HOLE}}"
  examples:
    - ["[ReadWriteOnce]", "[ReadWriteOnce], resources: {requests: {storage: 1Gi}}"]
    - ["[RWO], resources: {requests: {storage: 1Gi}}", "[ReadWriteMany], resources: {requests: {storage: 1Gi}}"]
    - ["[ReadWriteOnce], resources: {requests: {storage: 1GB}}", "[ReadWriteOnce], resources: {requests: {storage: 1G}}"]
- manifest: "{apiVersion: rbac.authorization.k8s.io/v1, kind: ClusterRoleBinding, metadata: {name: a}, roleRef: {apiGroup: rbac.authorization.k8s.io, name: a, kind: HOLE}"
  examples:
    - ["Role}", "ClusterRole}"]
    - ["ClusterRole}, subjects: [{kind: ServiceAccount, name: a}]", "ClusterRole}, subjects: [{kind: User, name: a}]"]
- manifest: "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: a}, rules: [{verbs: [get], resources: [pods], HOLE}]}"
  examples:
    - ["apiGroups: []", "apiGroups: ['']"]
- manifest: "{apiVersion: scheduling.k8s.io/v1, kind: PriorityClass, metadata: {name: a}, value: HOLE}"
  examples:
    - ["1000000001", "1000000000"]
- manifest: "{apiVersion: batch/v1, kind: Job, metadata: {name: a}, spec: {template: {metadata: {HOLE}, spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}"
  examples:
    - ["labels: {a: b c}", "labels: {a: b}"]
    - ["annotations: {a b: c}", "annotations: {a: b c}"]

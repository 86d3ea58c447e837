# Upgrades that do harm, each beside a twin that does none. `make oracle` has helm carry them out.
#
# A group's `files` are a chart. `base` and each head's `with` fill the holes A and B, in file names too.
# NAME is the chart, the release and the namespace. `finds` is what chartproof must say; where it says
# nothing, the `harm` must not happen. SERVER is an error with helm 4, and a warning with helm 3.
# A harm is one of
#   refused: TEXT          the upgrade fails, and helm says this
#   changes: PATH#POINTER  the live object differs there, or is gone
#   has, lacks: [PATH#POINTER, TEXT]
#   cites: URL             it needs a controller, so the upgrade is only seen to succeed
# `only` names the helm for which it holds. CORE, APPS and CRD begin a path.

- files:
    templates/a.yaml: "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {<A>}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
  base: ["name: data"]
  harm: {changes: "CORE/persistentvolumeclaims/data#/metadata/uid"}
  heads:
    - {with: ["name: data, labels: {a: b}"]}
    - {with: ["name: other"], finds: error data-loss PersistentVolumeClaim/data}
    - {with: ["name: other, annotations: {helm.sh/resource-policy: keep}"], finds: error data-loss PersistentVolumeClaim/data}
    - {with: ["name: data, annotations: {helm.sh/hook: pre-install}"], finds: error data-loss PersistentVolumeClaim/data}

- files:
    templates/a.yaml: "{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: <A>, annotations: {helm.sh/resource-policy: keep, <B>}}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}"
  base: [data, ""]
  harm: {changes: "CORE/persistentvolumeclaims/data#/metadata/uid"}
  heads:
    - {with: [other, ""], finds: warning data-loss PersistentVolumeClaim/data, harm: {has: ["CORE/persistentvolumeclaims/data#/metadata/name", data]}}
    - {with: [data, "helm.sh/hook: pre-upgrade"], finds: error data-loss PersistentVolumeClaim/data}

- files:
    templates/a.yaml: "{apiVersion: v1, kind: Namespace, metadata: {name: NAME-<A>}}"
  base: [a]
  harm: {has: ["/api/v1/namespaces/NAME-a#/status/phase", Terminating]}
  heads:
    - {with: ["a, labels: {a: b}"]}
    - {with: [b], finds: error data-loss Namespace/NAME-a}

- files:
    <A>/a.yaml: &crd "{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: things.NAME.test}, spec: {group: NAME.test, scope: Namespaced, names: {kind: Thing, plural: things}, versions: [<B>]}}"
    templates/b.yaml: &other "{apiVersion: v1, kind: ConfigMap, metadata: {name: other}}"
  base: [templates, &v1 "{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}"]
  harm: {refused: storedVersions}
  heads:
    - {with: [crds, *v1], finds: error data-loss CustomResourceDefinition/things.NAME.test, harm: {changes: "CRD#/metadata/uid"}}
    - {with: [templates/more, *v1], harm: {changes: "CRD#/metadata/uid"}}
    - with: [templates, "{name: v2, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}"]
      finds: error immutable CustomResourceDefinition/things.NAME.test
    - with: [templates, "{name: v1, served: false, storage: false, schema: {openAPIV3Schema: {type: object}}}, {name: v2, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}"]

- files: {<A>/a.yaml: *crd, templates/b.yaml: *other}
  base: [crds, *v1]
  harm: {refused: invalid ownership metadata}
  heads:
    - {with: [templates, *v1], finds: error ownership CustomResourceDefinition/things.NAME.test}
    - {with: [crds/more, *v1]}
    - with: [crds, "{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object, description: edited}}}"]
      finds: warning not-applied CustomResourceDefinition/things.NAME.test
      harm: {lacks: ["CRD#/spec", edited]}

- files:
    templates/a.yaml: "{apiVersion: apps/v1, kind: StatefulSet, metadata: {name: <A>}, spec: {<B>, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a}]}}, volumeClaimTemplates: [{metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}]}}"
  base: [db, "replicas: 3"]
  harm: {cites: "https://kubernetes.io/docs/concepts/workloads/controllers/statefulset/#persistentvolumeclaim-retention"}
  heads:
    - {with: [db, "replicas: 2"]}
    - {with: [database, "replicas: 3"], finds: error data-loss StatefulSet/db}
    - {with: [db, "replicas: 2, persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}"], finds: error data-loss StatefulSet/db}
    - {with: [db, "persistentVolumeClaimRetentionPolicy: {whenScaled: Delete}"], finds: error data-loss StatefulSet/db}

- files:
    templates/a.yaml: &account "{apiVersion: v1, kind: ServiceAccount, metadata: {name: a, annotations: {<A>}}}"
    templates/b.yaml: *other
  base: ["helm.sh/hook: pre-install"]
  harm: {refused: exists}
  heads:
    - {with: [""], finds: error ownership ServiceAccount/a}
    - {with: ["helm.sh/hook: 'pre-install,pre-upgrade'"]}
    - {with: ["helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-succeeded"], finds: error ownership ServiceAccount/a, only: helm3}

- files: {templates/a.yaml: *account, templates/b.yaml: *other}
  base: ["helm.sh/hook: pre-install, helm.sh/hook-delete-policy: hook-succeeded"]
  harm: {refused: exists}
  heads:
    - {with: [""]}
    - {with: ["helm.sh/hook: pre-upgrade, helm.sh/hook-delete-policy: hook-succeeded"]}

- files:
    templates/a.yaml: "{apiVersion: v1, kind: ServiceAccount, metadata: {name: a, labels: {app.kubernetes.io/managed-by: Helm}, annotations: {meta.helm.sh/release-name: NAME, meta.helm.sh/release-namespace: NAME, <A>}}}"
  base: ["helm.sh/hook: pre-install"]
  harm: {refused: exists}
  heads:
    - {with: [""]}

- files: {templates/a.yaml: *account, templates/b.yaml: *other}
  base: [""]
  harm: {lacks: ["CORE/serviceaccounts/a#/kind", ServiceAccount]}
  heads:
    - {with: ["helm.sh/hook: pre-install"], finds: error not-applied ServiceAccount/a}
    - {with: ["helm.sh/hook: 'pre-install,pre-upgrade'"], finds: warning not-applied ServiceAccount/a}
    - {with: ["helm.sh/hook: 'post-install,post-upgrade'"]}

- files:
    templates/a.yaml: &web "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, image: a, ports: [{name: http, containerPort: 80}]}]}}}}"
    templates/b.yaml: "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {selector: {app: <A>}, ports: [{port: 80, targetPort: <B>}]}}"
  base: [web, http]
  harm: {cites: "https://kubernetes.io/docs/concepts/services-networking/service/#defining-a-service"}
  heads:
    - {with: [web, "80"]}
    - {with: [server, http], finds: error broken-reference Service/web}
    - {with: [web, www], finds: error broken-reference Service/web}

- files:
    templates/a.yaml: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, image: a, env: [{name: A, valueFrom: {configMapKeyRef: {name: settings, key: a, <B>}}}, {name: B, valueFrom: {secretKeyRef: {name: brought, key: b}}}]}]}}}}"
    templates/b.yaml: "{apiVersion: v1, kind: ConfigMap, <A>}"
  base: ["metadata: {name: settings}, data: {a: one}", ""]
  harm: {lacks: ["CORE/configmaps/settings#/data/a", one]}
  heads:
    - {with: ["metadata: {name: settings}, data: {a: one, b: two}", ""]}
    - {with: ["metadata: {name: settings}, data: {b: one}", ""], finds: error broken-reference Deployment/web}
    - {with: ["metadata: {name: config}, data: {a: one}", ""], finds: error broken-reference Deployment/web}
    - {with: ["metadata: {name: config}, data: {a: one}", "optional: true"], harm: {cites: "https://kubernetes.io/docs/tasks/configure-pod-container/configure-pod-configmap/#optional-configmaps"}}

- files:
    templates/a.yaml: "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: a}, roleRef: {kind: Role, name: a, apiGroup: rbac.authorization.k8s.io}, subjects: [{kind: ServiceAccount, name: a}, {kind: ServiceAccount, {{ if contains `labels` `<A>` }}name: theirs, namespace: kube-system{{ else }}name: own{{ end }} }]}"
    templates/d.yaml: "{apiVersion: v1, kind: ServiceAccount, metadata: {name: own}}"
    templates/b.yaml: "{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: <A>}}"
    templates/c.yaml: "{apiVersion: v1, kind: ServiceAccount, metadata: {name: <B>}}"
  base: [a, a]
  harm: {lacks: ["CORE/serviceaccounts/a#/kind", ServiceAccount]}
  heads:
    - {with: ["a, labels: {a: b}", a]}
    - {with: [a, b], finds: error broken-reference RoleBinding/a}
    - {with: [b, a], finds: error broken-reference RoleBinding/a, harm: {lacks: ["/apis/rbac.authorization.k8s.io/v1/namespaces/NAME/roles/a#/kind", Role]}}

- files:
    templates/a.yaml: *web
    templates/b.yaml: "{apiVersion: v1, kind: Service, metadata: {name: web}, spec: {ports: [{port: <A>}]}}"
    templates/c.yaml: "{apiVersion: networking.k8s.io/v1, kind: Ingress, metadata: {name: web}, spec: {rules: [{http: {paths: [{path: /, pathType: Prefix, backend: {service: {name: web, port: {number: 80}}}}]}}]}}"
    templates/d.yaml: "{apiVersion: autoscaling/v2, kind: HorizontalPodAutoscaler, metadata: {name: web}, spec: {maxReplicas: 2, scaleTargetRef: {apiVersion: apps/v1, name: web, kind: <B>}}}"
  base: ["80", Deployment]
  harm: {lacks: ["CORE/services/web#/spec/ports/0/port", "80"]}
  heads:
    - {with: ["80, targetPort: 81", Deployment]}
    - {with: ["90", Deployment], finds: error broken-reference Ingress/web}
    - {with: ["80", StatefulSet], finds: error broken-reference HorizontalPodAutoscaler/web, harm: {lacks: ["APPS/statefulsets/web#/kind", StatefulSet]}}

# No kubelet runs the hook, so helm gives up on it. What matters is what exists by then.
- files:
    templates/a.yaml: "{{ if eq `<A>` `none` }}{{ else }}{apiVersion: batch/v1, kind: Job, metadata: {name: migrate, annotations: {helm.sh/hook: <A>}}, spec: {template: {spec: {serviceAccountName: runner, restartPolicy: Never, containers: [{name: a, image: a}]}}}}\n---\n# .\n{apiVersion: v1, kind: ServiceAccount, metadata: {name: runner, annotations: {<B>}}}{{ end }}"
    templates/b.yaml: *other
  base: [none, ""]
  hangs: true
  harm: {lacks: ["CORE/serviceaccounts/runner#/kind", ServiceAccount]}
  heads:
    - {with: [pre-upgrade, ""], finds: error broken-reference Job/migrate}
    - {with: [post-upgrade, ""]}
    - {with: [pre-upgrade, "helm.sh/hook: pre-upgrade"], finds: error broken-reference Job/migrate}
    - {with: [pre-upgrade, "helm.sh/hook: pre-upgrade, helm.sh/hook-weight: '-1'"]}

- files:
    templates/a.yaml: *web
    templates/b.yaml: "{apiVersion: policy/v1, kind: PodDisruptionBudget, metadata: {name: web}, spec: {<A>, selector: {matchLabels: {app: web}}}}"
    templates/c.yaml: "{apiVersion: batch/v1, kind: CronJob, metadata: {name: a}, spec: {schedule: '@daily', jobTemplate: {spec: {template: {metadata: {labels: {app: <B>}}, spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}}}"
  base: ["maxUnavailable: 1", job]
  harm: {cites: "https://kubernetes.io/docs/tasks/run-application/configure-pdb/#arbitrary-controllers-and-selectors"}
  heads:
    - {with: ["maxUnavailable: 10%", job]}
    - {with: ["minAvailable: 50%", job], finds: warning blocked-drain PodDisruptionBudget/web}
    - {with: ["maxUnavailable: 0", job], finds: warning blocked-drain PodDisruptionBudget/web}
    - {with: ["maxUnavailable: 1", web], finds: warning blocked-drain PodDisruptionBudget/web}

- files:
    templates/a.yaml: &secret "{apiVersion: v1, kind: Secret, metadata: {name: admin}, data: {password: {{ <A> }} }}"
  base: [&kept 'dig "data" "password" (randAlphaNum 20 | b64enc) (lookup "v1" "Secret" .Release.Namespace "admin")']
  harm: {changes: "CORE/secrets/admin#/data/password"}
  heads:
    - {with: ['(lookup "v1" "Secret" .Release.Namespace "admin").data | default dict | dig "password" (randAlphaNum 20 | b64enc)']}
    - {with: ["randAlphaNum 20 | b64enc"], finds: warning rotated-secret Secret/admin}
    - {with: ['b64enc "a-fixed-word"'], finds: warning rotated-secret Secret/admin}
    - {with: ['dig "data" "password" (randAlphaNum 20) (lookup "v1" "Secret" .Release.Namespace "admin") | b64enc'], finds: warning rotated-secret Secret/admin}
    - {with: ['dig "data" "password" (randAlphaNum 20 | b64enc) (lookup "v1" "Secret" .Release.Namespace "root")'], finds: warning rotated-secret Secret/admin}
    - {with: ['dig "data" "passwd" (randAlphaNum 20 | b64enc) (lookup "v1" "Secret" .Release.Namespace "admin")'], finds: warning rotated-secret Secret/admin}

- files: {templates/a.yaml: *secret}
  base: ['b64enc "a-fixed-word"']
  harm: {changes: "CORE/secrets/admin#/data/password"}
  heads:
    - {with: [*kept]}
    - {with: ["randAlphaNum 20 | b64enc"], finds: warning rotated-secret Secret/admin}

- files:
    templates/a.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {size: '{{ <A> }}'}}"
    values.yaml: <B>
  base: [.Values.size, "size: small"]
  flags: --set size=large
  harm: {lacks: ["CORE/configmaps/a#/data/size", large]}
  heads:
    - {with: [.Values.diskSize, "diskSize: small"], finds: error ignored-value}
    - {with: [".Values.size | default .Values.diskSize", "diskSize: small"]}

- files:
    templates/a.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {a: '{{ <A> }}'}}"
    values.yaml: <B>
  base: ["1", "old: 1"]
  flags: --reuse-values
  harm: {refused: nil pointer}
  heads:
    - {with: [.Values.extra.enabled, "extra: {enabled: false}"], finds: warning reuse-values}
    - {with: [(.Values.extra).enabled, "extra: {enabled: false}"]}

- files:
    templates/a.yaml: &deployment "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, image: a, <A>}], <B>}}}}"
  base: ["", "serviceAccountName: mine"]
  harm: {has: ["APPS/deployments/web#/spec/template/spec", mine]}
  heads:
    - {with: ["", ""], finds: warning not-applied Deployment/web}
    - {with: ["", "serviceAccountName: default"]}

- files: {templates/a.yaml: *deployment, templates/b.yaml: "{{ if contains `mine` `<B>` }}{apiVersion: v1, kind: ServiceAccount, metadata: {name: mine}}{{ end }}"}
  base: ["", "serviceAccountName: mine"]
  harm: {has: ["APPS/deployments/web#/spec/template/spec", mine]}
  heads:
    - {with: ["", ""], finds: error broken-reference Deployment/web}

- files:
    templates/a.yaml: "{apiVersion: batch/v1, kind: Job, metadata: {name: 'migrate-{{ .Release.Revision }}', annotations: {helm.sh/hook: post-upgrade, helm.sh/hook-delete-policy: <A>}}, spec: {template: {spec: {restartPolicy: Never, containers: [{name: a, image: a}]}}}}"
    templates/b.yaml: *other
  base: [before-hook-creation]
  hangs: true
  harm: {refused: exists}
  heads:
    - {with: [hook-failed]}

- files: {templates/a.yaml: *deployment}
  base: ["env: [{name: TWICE, value: a}, {name: B, value: b}, {name: TWICE, value: c}]", ""]
  only: helm3
  harm: {lacks: ["APPS/deployments/web#/spec/template/spec", TWICE]}
  heads:
    - {with: ["env: [{name: B, value: b}, {name: TWICE, value: c}]", ""], finds: warning not-applied Deployment/web}

- files: {templates/a.yaml: *deployment}
  base: ["env: [{name: A, value: a}], ports: [{containerPort: 53, name: tcp}]", ""]
  harm: {refused: duplicate entries}
  heads:
    - {with: ["env: [{name: A, value: a}, {name: B, value: b}]", ""]}
    - {with: ["env: [{name: A, value: a}, {name: A, value: b}]", ""], finds: SERVER admission Deployment/web, only: helm4}
    - {with: ["ports: [{containerPort: 53, name: tcp}, {containerPort: 53, name: again, protocol: TCP}]", ""], finds: SERVER admission Deployment/web, only: helm4}
    - with: ["ports: [{containerPort: 53, name: tcp}, {containerPort: 53, name: udp, protocol: UDP}]", ""]
      finds: warning not-applied Deployment/web
      only: helm3
      harm: {lacks: ["APPS/deployments/web#/spec/template/spec/containers/0/ports/1", "53"]}

- files:
    templates/a.yaml: "{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{name: tcp, port: 53}, <A>]}}"
  base: [""]
  harm: {lacks: ["CORE/services/a#/spec/ports/1", UDP]}
  heads:
    - {with: ["{name: udp, port: 54, protocol: UDP}"]}
    - {with: ["{name: udp, port: 53, protocol: UDP}"], finds: warning not-applied Service/a, only: helm3}

- files:
    templates/a.yaml: "{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {ports: [{name: web, port: 80}, <A>, <B>]}}"
  base: [&tcp "{name: tcp, port: 53}", &udp "{name: udp, port: 53, protocol: UDP}"]
  harm: {lacks: ["CORE/services/a#/spec/ports", "53"]}
  heads:
    - {with: [*tcp, ""]}
    - {with: [*udp, ""], finds: warning not-applied Service/a, only: helm3}

- files:
    templates/a.yaml: "{apiVersion: v1, kind: Service, metadata: {name: <A>}, spec: {type: NodePort, ports: [{port: 80, <B>}]}}"
  base: [a, "nodePort: PORT"]
  harm: {refused: already allocated}
  heads:
    - {with: [b, "nodePort: PORT"], finds: error admission Service/b}
    - {with: [b, ""]}

- files:
    templates/a.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, annotations: {helm.sh/hook: '<A>'}}, data: {a: <B>}}"
    templates/b.yaml: *other
  base: [pre-install, old]
  harm: {lacks: ["CORE/configmaps/a#/data/a", edited]}
  heads:
    - {with: [pre-install, edited], finds: warning not-applied ConfigMap/a}
    - {with: ["pre-install,pre-upgrade", edited]}

- files:
    templates/a.yaml: "{{ if <A> }}{apiVersion: v1, kind: PersistentVolumeClaim, metadata: {name: data}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}{{ end }}"
    templates/b.yaml: "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, image: a}], volumes: [{name: data, <B>}]}}}}"
  base: ["true", &mounted "persistentVolumeClaim: {claimName: data}"]
  harm: {changes: "CORE/persistentvolumeclaims/data#/metadata/uid"}
  heads:
    - {with: ['not (lookup "v1" "PersistentVolumeClaim" .Release.Namespace "data")', *mounted], finds: error data-loss PersistentVolumeClaim/data}
    - {with: ['not (lookup "v1" "PersistentVolumeClaim" .Release.Namespace "theirs")', *mounted]}
    - {with: ["true", "emptyDir: {}"], finds: error data-loss PersistentVolumeClaim/data, harm: {lacks: ["APPS/deployments/web#/spec", claimName]}}

- files:
    templates/a.yaml: &strategy "{apiVersion: apps/v1, kind: <B>, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, image: a}]}}, <A>}}"
  base: ["", Deployment]
  harm: {refused: may not be specified}
  heads:
    - {with: ["strategy: {type: Recreate}", Deployment], finds: SERVER immutable Deployment/web, only: helm4}
    - {with: ["strategy: {type: Recreate, rollingUpdate: null}", Deployment], finds: SERVER immutable Deployment/web, only: helm4}
    - {with: ["strategy: {rollingUpdate: {maxSurge: 1}}", Deployment]}

- files: {templates/a.yaml: *strategy}
  base: ["strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1, maxUnavailable: 0}}", Deployment]
  harm: {refused: may not be specified}
  heads:
    - {with: ["strategy: {type: Recreate}", Deployment]}

- files: {templates/a.yaml: *strategy}
  base: ["strategy: {type: RollingUpdate, rollingUpdate: {maxSurge: 1}}", Deployment]
  harm: {refused: may not be specified}
  heads:
    - {with: ["strategy: {type: Recreate}", Deployment]}

- files: {templates/a.yaml: *strategy}
  base: ["strategy: {type: RollingUpdate}", Deployment]
  harm: {refused: may not be specified}
  heads:
    - {with: ["strategy: {type: Recreate}", Deployment], finds: SERVER immutable Deployment/web, only: helm4}

- files: {templates/a.yaml: *strategy}
  base: ["", StatefulSet]
  harm: {refused: only allowed for}
  heads:
    - {with: ["updateStrategy: {type: OnDelete}", StatefulSet], finds: error immutable StatefulSet/web}
    - {with: ["updateStrategy: {type: OnDelete, rollingUpdate: null}", StatefulSet], finds: SERVER immutable StatefulSet/web, only: helm4}

- files: {templates/a.yaml: *strategy}
  base: ["updateStrategy: {type: RollingUpdate}", StatefulSet]
  harm: {refused: only allowed for}
  heads:
    - {with: ["updateStrategy: {type: OnDelete}", StatefulSet]}

- files:
    templates/a.yaml: "{apiVersion: apps/v1, kind: DaemonSet, metadata: {name: agent}, spec: {updateStrategy: {rollingUpdate: {<A>}}, selector: {matchLabels: {a: b}}, template: {metadata: {labels: {a: b}}, spec: {containers: [{name: a, image: a, ports: [{containerPort: 80, <B>}]}]}}}}"
  base: ["maxUnavailable: 1", "hostPort: 80"]
  harm: {cites: "https://kubernetes.io/docs/reference/kubernetes-api/workload-resources/daemon-set-v1/#DaemonSetSpec"}
  heads:
    - {with: ["maxSurge: 1, maxUnavailable: 0", "hostPort: 80"], finds: warning stuck-rollout DaemonSet/agent}
    - {with: ["maxSurge: 1, maxUnavailable: 0", ""]}

- files:
    templates/a.yaml: "{apiVersion: v1, kind: Service, metadata: {name: a}, spec: {type: NodePort, ports: [{port: 80, nodePort: PORT}]}}"
    templates/b.yaml: "{apiVersion: v1, kind: Service, metadata: {name: b}, spec: {<A>}}"
  base: ["ports: [{port: 80}]"]
  harm: {refused: already allocated}
  heads:
    - {with: ["type: NodePort, ports: [{port: 80}]"]}
    - {with: ["type: NodePort, ports: [{port: 80, nodePort: PORT, protocol: UDP}]"], finds: error admission Service/b}

- files: {templates/a.yaml: &pod "{apiVersion: apps/v1, kind: Deployment, metadata: {name: web}, spec: {selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: web}}, spec: {containers: [{name: a, image: a, <A>}], <B>}}}}"}
  base: ["volumeMounts: [{name: d, mountPath: /d, subPath: a}]", &own "volumes: [{name: d, persistentVolumeClaim: {claimName: own}}]"]
  harm: {cites: "https://kubernetes.io/docs/concepts/storage/volumes/#using-subpath"}
  heads:
    - {with: ["volumeMounts: [{name: e, mountPath: /d/, subPath: a/}]", "volumes: [{name: e, persistentVolumeClaim: {claimName: own}}]"]}
    - {with: ["volumeMounts: [{name: d, mountPath: /e, subPath: a}]", *own]}
    - {with: ["volumeMounts: [{name: d, mountPath: /d, subPath: b}]", *own], finds: error data-loss Deployment/web}
    - {with: ["volumeMounts: [{name: d, mountPath: /d, subPath: a}]", "volumes: [{name: d, emptyDir: {}}]"], finds: error data-loss Deployment/web}

- files: {templates/a.yaml: *pod}
  base: ["ports: [{name: http, containerPort: 80}]", ""]
  harm: {cites: "https://kubernetes.io/docs/tasks/configure-pod-container/configure-liveness-readiness-startup-probes/#use-a-named-port"}
  heads:
    - {with: ["ports: [{name: http, containerPort: 80}], livenessProbe: {tcpSocket: {port: http}}", ""]}
    - {with: ["ports: [{name: http, containerPort: 80}], livenessProbe: {tcpSocket: {port: web}}", ""], finds: error broken-reference Deployment/web}

- files:
    templates/a.yaml: *pod
    templates/b.yaml: "{apiVersion: v1, kind: ConfigMap, metadata: {name: c}, data: {a.conf: a}}"
  base: ["volumeMounts: [{name: c, mountPath: /c}]", &config "volumes: [{name: c, configMap: {name: c}}]"]
  harm: {cites: "https://kubernetes.io/docs/concepts/storage/volumes/#configmap"}
  heads:
    - {with: ["volumeMounts: [{name: c, mountPath: /c}], args: [--from=/c/a.conf, /cache/b]", *config]}
    - {with: ["volumeMounts: [{name: c, mountPath: /c}], args: [--from=/c/b.conf]", *config], finds: error broken-reference Deployment/web}
    - with: ["volumeMounts: [{name: c, mountPath: /c}], args: [/c/a.conf]", "volumes: [{name: c, configMap: {name: c, items: [{key: a.conf, path: b}]}}]"]
      finds: error broken-reference Deployment/web
    - {with: ["env: [{name: A, valueFrom: {configMapKeyRef: {name: c, key: b}}}]", ""], finds: error broken-reference Deployment/web}

- files:
    templates/a.yaml: "{apiVersion: v1, kind: ServiceAccount, metadata: {name: a, annotations: {helm.sh/hook: pre-upgrade, helm.sh/hook-weight: '-2'}}}"
    templates/b.yaml: "{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: <B>, annotations: {<A>}}, roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: edit}, subjects: [{kind: ServiceAccount, name: a}]}"
    templates/c.yaml: "{apiVersion: batch/v1, kind: Job, metadata: {name: migrate, annotations: {helm.sh/hook: pre-upgrade}}, spec: {template: {spec: {serviceAccountName: a, restartPolicy: Never, containers: [{name: a, image: a}]}}}}"
  base: ["helm.sh/hook: pre-upgrade, helm.sh/hook-weight: '-1'", a]
  hangs: true
  harm: {lacks: ["/apis/rbac.authorization.k8s.io/v1/namespaces/NAME/rolebindings/b#/kind", RoleBinding]}
  heads:
    - {with: ["helm.sh/hook: pre-upgrade, helm.sh/hook-weight: '-1'", b]}
    - {with: ["helm.sh/hook: pre-upgrade, helm.sh/hook-weight: '1'", b], finds: error broken-reference Job/migrate}

- files:
    templates/a.yaml: "{apiVersion: v1, kind: Service, metadata: {name: <A>}, spec: {type: LoadBalancer, ports: [{port: <B>}]}}"
  base: [front, "80"]
  harm: {changes: "CORE/services/front#/metadata/uid"}
  heads:
    - {with: [front, "81"]}
    - {with: [public, "80"], finds: warning replaced-resource Service/front}

# FILL is that many thousand letters that do not compress.
- files: {templates/a.yaml: *other, notes.txt: <A>}
  base: [""]
  harm: {refused: Too long}
  heads:
    - {with: [FILL770]}
    - {with: [FILL850], finds: error admission}

apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: a, namespace: n}
spec:
  releaseName: r
  targetNamespace: t
  chart: {spec: {chart: c, version: 1.x, valuesFiles: [v.yaml], sourceRef: {kind: HelmRepository, name: s}}}
  values: {a: {b: [1]}}
  valuesFrom: [{kind: Secret, name: v, valuesKey: k, targetPath: "a.b[0]"}, {kind: ConfigMap, name: m, optional: true}]
  postRenderers: [{kustomize: {patches: [{patch: "[]", target: {kind: Pod}}], images: [{name: a, newTag: b}]}}]
---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: HelmRepository, metadata: {name: s}, spec: {type: oci, url: "oci://charts.example"}}
---
{apiVersion: v1, kind: Secret, metadata: {name: v}, data: {k: YQ==}, stringData: {values.yaml: "a: b"}}
# next
apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: a}
spec:
  path: ./
  prune: true
  sourceRef: {kind: GitRepository, name: flux-system}
  components: [c]
  postBuild: {substitute: {A: b}, substituteFrom: [{kind: ConfigMap, name: m}]}
---
{apiVersion: source.toolkit.fluxcd.io/v1, kind: GitRepository, metadata: {name: flux-system}, spec: {url: "https://git.example/a/b", ref: {branch: main}}}
---
{apiVersion: v1, kind: ConfigMap, metadata: {name: m}, data: {B: c}}
# next
apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: a}
spec:
  destination: {namespace: n, server: "https://cluster.example"}
  syncPolicy: {automated: {prune: true}, syncOptions: [Replace=true]}
  sources:
    - {repoURL: "https://git.example/a/b", ref: own, path: helmfile.yaml, directory: {recurse: true, include: "{a,b}*"}}
    - {repoURL: "https://git.example/a/b", path: helmfile.yaml, kustomize: {images: ["a=b:c"], namePrefix: p}}
    - repoURL: charts.example
      chart: c
      targetRevision: 1.0.0
      helm: {values: "a: b", valuesObject: {c: d}, valueFiles: [$own/helmfile.yaml], parameters: [{name: "a[0]", value: "$ARGOCD_APP_NAME,b"}]}
# next
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata: {name: a}
spec:
  goTemplate: true
  generators:
    - matrix: {generators: [{list: {elements: [{a: b}], elementsYaml: "[{a: c}]"}}, {clusters: {selector: {matchLabels: {z: y}}, values: {v: "{{ .name }}"}}}]}
    - merge: {mergeKeys: [a], generators: [{list: {elements: [{a: b}]}}, {list: {elements: [{a: b, c: d}]}}]}
      selector: {matchExpressions: [{key: a, operator: In, values: [b]}]}
    - git: {repoURL: "https://git.example/a/b", pathParamPrefix: p, files: [{path: helmfile.yaml}], directories: [{path: "*", exclude: true}]}
  template:
    metadata: {name: "{{ .a }}-{{ .metadata.labels.z }}"}
    spec: {source: {repoURL: charts.example, chart: c, helm: {values: "a: {{ .a | toJson }}"}}}
  templatePatch: "spec: {project: {{ .a }}}"
# next
bases: [other.yaml]
environments: {default: {values: [{a: b}, values.yaml]}}
releases: [{name: a, chart: own/c, values: ["{{ .Release.Name }}.yaml"], set: [{name: a, file: f}]}]

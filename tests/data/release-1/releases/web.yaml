apiVersion: argoproj.io/v1alpha1
kind: Application
metadata: {name: web}
spec:
  destination: {namespace: web}
  source:
    repoURL: https://charts.example.invalid
    chart: web
    targetRevision: 1.0.0
    helm: {values: "a: 1", parameters: [{name: b, value: "2"}], skipCrds: true}
---
apiVersion: source.toolkit.fluxcd.io/v1
kind: HelmRepository
metadata: {name: charts, namespace: db}
spec: {url: https://charts.example.invalid}
---
apiVersion: helm.toolkit.fluxcd.io/v2
kind: HelmRelease
metadata: {name: db, namespace: db}
spec:
  chart: {spec: {chart: db, version: 1.0.0, sourceRef: {kind: HelmRepository, name: charts}}}
  values: {a: 1}
  postRenderers: [{kustomize: {images: [{name: db, newTag: "2"}]}}]

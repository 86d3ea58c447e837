# A worked example: the matrix for apache/pulsar-helm-chart, 122 cells. Copy it to that
# repository's root as chartproof.yaml.
chart: charts/pulsar
kube_versions: [1.25, 1.31, 1.36]
omit_dependencies: [victoria-metrics-k8s-stack]

cases:
  - name: default
  - each: .ci/clusters/*.yaml
    values: [.ci/values-common.yaml]
  - name: everything
    values: [.ci/templates-all-values.yaml]
    kube_versions: [1.36]
    axes: []
  - name: everything-patched
    values: [.ci/templates-all-values.yaml, .ci/templates-all-values-patch1.yaml]
    kube_versions: [1.36]
    axes: []

axes:
  pinning:
    unset: {}
    set:
      # A baseline that lacks these values would differ by design, so they are only validated.
      compare: false
      set:
        zookeeper.affinity.node_affinity: &pinned
          matchExpression: {key: pool, operator: In, values: [pulsar]}
        bookkeeper.affinity.node_affinity: *pinned
        broker.affinity.node_affinity: *pinned
        proxy.affinity.node_affinity: *pinned

baseline: {new_only: true}

expect:
  - name: the upgrade hooks carry no anti-affinity
    select: {kind: Job, name: "*-sts-cleanup"}
    lacks: [pod.affinity.podAntiAffinity]

clusters:
  three-nodes:
    pools:
      - {name: general, count: 3, labels: {pool: pulsar}, zones: [a, b, c]}

chart: ../examples/streamer
kube_versions: 1.25..1.37
cases:
  - name: default
  - each: ../examples/streamer/ci/*-values.yaml
  - name: bad-toleration
    set: {broker.tolerations: oops}
    fails: tolerations must be a list
    kube_versions: [1.37]
    axes: []
axes:
  pinning:
    unset: {}
    set: {values: [values/pinned.yaml]}

expect:
  - name: the upgrade hook carries no anti-affinity
    select: {hook: pre-upgrade}
    lacks: [pod.affinity.podAntiAffinity]
  - name: node affinity and pod anti-affinity are siblings
    cells: "default+pinning=set"
    select: {kind: StatefulSet, name: "test-{coordinator,store}"}
    count: 2
    has: [pod.affinity.nodeAffinity, pod.affinity.podAntiAffinity]

wiring:
  require: [nodeSelector, tolerations]
coverage: {templates: 100}

clusters:
  three-zones:
    pools:
      - {name: general, count: 2, zones: [a, b]}
      - {name: data, count: 3, zones: [a, b, c], labels: {pool: data}, taints: "dedicated=data:NoSchedule"}
      - {name: spot, count: 1, zones: [c], labels: {lifecycle: spot}}
    rules:
      - {select: {name: test-gateway}, never_on: {pool: data}}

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

chart: ../examples/hello
kube_versions: [1.25, 1.37]
cases:
  - name: pinned
    set: {nodeSelector.pool: web}
snapshots: ../snapshots/hello

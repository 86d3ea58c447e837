chart: chart
kube_versions: [1.31]
snapshots: snaps

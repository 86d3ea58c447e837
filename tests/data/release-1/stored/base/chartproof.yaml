{chart: chart, kube_versions: [1.30, 1.31], snapshots: snaps, fail_on: any, cases: [{name: big, set: {replicas: 5}}]}

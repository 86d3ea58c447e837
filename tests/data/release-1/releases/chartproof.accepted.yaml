# Written by `chartproof accept`. Each entry lets exactly one change through the gate.
# Once the baseline has an entry it accepts nothing, and the next `accept` removes it.
format: 1
accepted:
  - release: Application/web apps/web.yaml
    resource: ""
    what: unrendered-release
    reason: read by hand
    after: 8b4057ee3774f004
    cases: ["default"]
    kube_versions: ["1.37"]
    baseline: c9f4d0c90f88
  - release: HelmRelease/db/db apps/web.yaml
    resource: ""
    what: unrendered-release
    reason: read by hand
    after: dec446badd9f0e42
    cases: ["default"]
    kube_versions: ["1.37"]
    baseline: c9f4d0c90f88

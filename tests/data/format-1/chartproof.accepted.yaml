# Written by `chartproof accept`. Each entry lets exactly one change through the gate.
# Once the baseline has an entry it accepts nothing, and the next `accept` removes it.
format: 1
accepted:
  - resource: Deployment/test-hello
    namespace: default
    what: scheduling added
    path: spec.template.spec.nodeSelector
    reason: the web pool
    after:
      pool: a
    cases: ["default"]
    kube_versions: ["1.31"]
    baseline: 0422c1c89b96

# Written by `chartproof accept`. Each entry lets exactly one change through the gate.
# Once the baseline has an entry it accepts nothing, and the next `accept` removes it.
format: 1
accepted:
  - resource: Deployment/test-hello
    namespace: default
    what: other modified
    path: spec.selector.matchLabels.app
    reason: a new selector
    before: hello
    after: web
    cases: ["default", "big"]
    kube_versions: ["1.30", "1.31"]
    baseline: 0a3cc9d18a1b
  - resource: Deployment/test-hello
    namespace: default
    what: other modified
    path: spec.template.metadata.labels.app
    reason: a new selector
    before: hello
    after: web
    cases: ["default", "big"]
    kube_versions: ["1.30", "1.31"]
    baseline: 0a3cc9d18a1b
  - resource: Deployment/test-hello
    namespace: default
    what: scheduling added
    path: spec.template.spec.tolerations
    reason: a new selector
    after:
      - operator: Exists
    cases: ["default", "big"]
    kube_versions: ["1.30", "1.31"]
    baseline: 0a3cc9d18a1b
  - resource: Secret/login
    namespace: default
    what: other modified
    path: data.fixed
    reason: a new selector
    before: <secret 3a8a8bd35f2aa2f7>
    after: <secret 35dcbea95fe8fd75>
    cases: ["default", "big"]
    kube_versions: ["1.30", "1.31"]
    baseline: 0a3cc9d18a1b
  - resource: Service/test-hello
    namespace: default
    what: other modified
    path: spec.selector.app
    reason: a new selector
    before: hello
    after: web
    cases: ["default", "big"]
    kube_versions: ["1.30", "1.31"]
    baseline: 0a3cc9d18a1b
  - resource: Deployment/test-hello
    what: immutable
    path: spec.selector
    message: spec.selector cannot change once the Deployment exists, so the upgrade will be refused
    reason: a new selector
    before:
      - hello
    after:
      - web
    cases: ["default", "big"]
    kube_versions: ["1.30", "1.31"]
    baseline: 0a3cc9d18a1b

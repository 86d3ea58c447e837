# A guard table: whatever the global switch, the token hook has node affinity when it is set,
# and with neither it has no `affinity` at all. A second `affinity` key would be a finding.
chart: ../examples/streamer
kube_versions: [1.30, 1.31]
set: {tokens.enabled: true, tokens.antiAffinity: false, console.enabled: true, tls.enabled: true}
snapshots: ../snapshots/streamer
wiring: false
axes:
  pinning:
    unset: {}
    set: {values: [values/pinned.yaml]}
  apart:
    "on": {}
    "off": {set: {antiAffinity: false}}

expect:
  - name: pinned, the token hook has node affinity alone
    cells: "*+pinning=set+*"
    select: &token-hook {kind: Job, name: test-tokens}
    equals:
      pod.affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms: [{matchExpressions: [{key: pool, operator: In, values: [data]}]}]
  - name: not pinned, the token hook has no affinity
    cells: "*+pinning=unset+*"
    select: *token-hook
    lacks: pod.affinity
  - name: the global switch reaches every workload
    cells: "*+apart=off"
    lacks: pod.affinity.podAntiAffinity

# The stateful components and the token hook on a pool of their own.
coordinator: &pinned
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms:
        - matchExpressions:
            - {key: pool, operator: In, values: [data]}
  tolerations:
    - {key: dedicated, value: data, effect: NoSchedule}
store: *pinned
tokens: *pinned

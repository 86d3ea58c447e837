image: example.invalid/streamer

# Switches every component's anti-affinity off, as for a one-node cluster.
antiAffinity: true

tls:
  enabled: false

coordinator:
  replicas: 3
  antiAffinity: required
  cpu: 250m
  nodeSelector: {}
  tolerations: []
  nodeAffinity: {}

store:
  replicas: 3
  antiAffinity: required
  cpu: 500m
  storage: 10Gi
  nodeSelector: {}
  tolerations: []
  nodeAffinity: {}

broker:
  replicas: 2
  antiAffinity: preferred
  cpu: 500m
  nodeSelector: {}
  tolerations: []
  nodeAffinity: {}

gateway:
  replicas: 2
  antiAffinity: preferred
  autoscaling: false
  nodeSelector: {}
  tolerations: []
  nodeAffinity: {}

console:
  enabled: false
  # Generated when empty.
  password: ""
  nodeSelector: {}
  tolerations: []
  nodeAffinity: {}

toolbox:
  enabled: true
  nodeSelector: {}
  tolerations: []
  nodeAffinity: {}

agent:
  enabled: false
  nodeSelector: {}
  tolerations: []
  nodeAffinity: {}

janitor:
  schedule: "17 3 * * *"
  nodeSelector: {}
  tolerations: []
  nodeAffinity: {}

tokens:
  enabled: false
  antiAffinity: preferred
  nodeSelector: {}
  tolerations: []
  nodeAffinity: {}

# For the Job that prepares a new cluster, and for the test pod.
setup:
  nodeSelector: {}
  tolerations: []
  nodeAffinity: {}

metrics:
  enabled: true

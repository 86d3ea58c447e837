agent:
  enabled: true
gateway:
  autoscaling: true

antiAffinity: false
toolbox:
  enabled: false
metrics:
  enabled: false

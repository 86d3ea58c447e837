image: example.invalid/exporter:3.1
nodeSelector: {}
tolerations: []

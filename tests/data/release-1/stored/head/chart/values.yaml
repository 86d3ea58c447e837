image: example.invalid/hello
replicas: 2
greeting: Hello
nodeSelector: {}
tolerations: [{operator: Exists}]
affinity: {}

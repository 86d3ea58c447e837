apiVersion: v2
name: streamer
description: An imaginary message broker with many components, hooks and generated secrets
version: 1.4.0
appVersion: "2.7.1"
kubeVersion: ">=1.25.0-0"
dependencies:
  - name: metrics
    version: 0.3.x
    repository: file://../metrics
    condition: metrics.enabled

apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-config
  labels: {{- include "streamer.labels" (list $ "config") | nindent 4 }}
data:
  streamer.conf: |
    coordinator = {{ .Release.Name }}-coordinator:7000
    stores = {{ .Values.store.replicas }}
    tls = {{ ternary "on" "off" .Values.tls.enabled }}

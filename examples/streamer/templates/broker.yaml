apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}-broker
  labels: {{- include "streamer.labels" (list $ "broker") | nindent 4 }}
spec:
  serviceName: {{ .Release.Name }}-broker
  replicas: {{ .Values.broker.replicas }}
  selector:
    matchLabels: {{- include "streamer.selector" (list $ "broker") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "streamer.selector" (list $ "broker") | nindent 8 }}
      annotations:
        checksum/config: {{ include (print $.Template.BasePath "/config.yaml") . | sha256sum }}
    spec:
      containers:
        {{- include "streamer.container" (list $ "broker" .Values.broker) | nindent 8 }}
      {{- include "streamer.scheduling" (list $ "broker" .Values.broker) | nindent 6 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-broker
  labels: {{- include "streamer.labels" (list $ "broker") | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "streamer.selector" (list $ "broker") | nindent 4 }}
  ports:
    - port: 7000

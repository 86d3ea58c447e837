apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}-coordinator
  labels: {{- include "streamer.labels" (list $ "coordinator") | nindent 4 }}
spec:
  serviceName: {{ .Release.Name }}-coordinator
  replicas: {{ .Values.coordinator.replicas }}
  selector:
    matchLabels: {{- include "streamer.selector" (list $ "coordinator") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "streamer.selector" (list $ "coordinator") | nindent 8 }}
    spec:
      containers:
        {{- include "streamer.container" (list $ "coordinator" .Values.coordinator) | nindent 8 }}
      {{- include "streamer.scheduling" (list $ "coordinator" .Values.coordinator) | nindent 6 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-coordinator
  labels: {{- include "streamer.labels" (list $ "coordinator") | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "streamer.selector" (list $ "coordinator") | nindent 4 }}
  ports:
    - port: 7000
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: {{ .Release.Name }}-coordinator
  labels: {{- include "streamer.labels" (list $ "coordinator") | nindent 4 }}
spec:
  maxUnavailable: 1
  {{- if semverCompare ">=1.27-0" .Capabilities.KubeVersion.Version }}
  unhealthyPodEvictionPolicy: AlwaysAllow
  {{- end }}
  selector:
    matchLabels: {{- include "streamer.selector" (list $ "coordinator") | nindent 6 }}

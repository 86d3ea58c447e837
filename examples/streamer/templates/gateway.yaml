apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-gateway
  labels: {{- include "streamer.labels" (list $ "gateway") | nindent 4 }}
spec:
  {{- if not .Values.gateway.autoscaling }}
  replicas: {{ .Values.gateway.replicas }}
  {{- end }}
  selector:
    matchLabels: {{- include "streamer.selector" (list $ "gateway") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "streamer.selector" (list $ "gateway") | nindent 8 }}
    spec:
      containers:
        {{- include "streamer.container" (list $ "gateway" .Values.gateway) | nindent 8 }}
      {{- include "streamer.scheduling" (list $ "gateway" .Values.gateway) | nindent 6 }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-gateway
  labels: {{- include "streamer.labels" (list $ "gateway") | nindent 4 }}
spec:
  {{- if semverCompare ">=1.31-0" .Capabilities.KubeVersion.Version }}
  trafficDistribution: PreferClose
  {{- end }}
  selector: {{- include "streamer.selector" (list $ "gateway") | nindent 4 }}
  ports:
    - port: 7000
{{- if .Values.gateway.autoscaling }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: {{ .Release.Name }}-gateway
  labels: {{- include "streamer.labels" (list $ "gateway") | nindent 4 }}
spec:
  minReplicas: {{ .Values.gateway.replicas }}
  maxReplicas: 8
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: {{ .Release.Name }}-gateway
{{- end }}

{{- if .Values.console.enabled }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-console
  labels: {{- include "streamer.labels" (list $ "console") | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "streamer.selector" (list $ "console") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "streamer.selector" (list $ "console") | nindent 8 }}
      annotations:
        checksum/secret: {{ include (print $.Template.BasePath "/console-secret.yaml") . | sha256sum }}
    spec:
      containers:
        {{- include "streamer.container" (list $ "console" .Values.console) | nindent 8 }}
      {{- include "streamer.scheduling" (list $ "console" .Values.console) | nindent 6 }}
{{- end }}

{{- if .Values.agent.enabled }}
apiVersion: apps/v1
kind: DaemonSet
metadata:
  name: {{ .Release.Name }}-agent
  labels: {{- include "streamer.labels" (list $ "agent") | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "streamer.selector" (list $ "agent") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "streamer.selector" (list $ "agent") | nindent 8 }}
    spec:
      containers:
        {{- include "streamer.container" (list $ "agent" .Values.agent) | nindent 8 }}
      {{- include "streamer.scheduling" (list $ "agent" .Values.agent) | nindent 6 }}
{{- end }}

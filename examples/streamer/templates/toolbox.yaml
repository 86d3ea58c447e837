{{- if .Values.toolbox.enabled }}
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}-toolbox
  labels: {{- include "streamer.labels" (list $ "toolbox") | nindent 4 }}
spec:
  selector:
    matchLabels: {{- include "streamer.selector" (list $ "toolbox") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "streamer.selector" (list $ "toolbox") | nindent 8 }}
    spec:
      containers:
        {{- include "streamer.container" (list $ "toolbox" .Values.toolbox) | nindent 8 }}
      {{- include "streamer.scheduling" (list $ "toolbox" .Values.toolbox) | nindent 6 }}
{{- end }}

{{- if .Release.IsInstall }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-setup
  labels: {{- include "streamer.labels" (list $ "setup") | nindent 4 }}
spec:
  template:
    metadata:
      labels: {{- include "streamer.selector" (list $ "setup") | nindent 8 }}
    spec:
      restartPolicy: Never
      containers:
        {{- include "streamer.container" (list $ "setup" .Values.setup) | nindent 8 }}
      {{- include "streamer.scheduling" (list $ "setup" .Values.setup) | nindent 6 }}
{{- end }}

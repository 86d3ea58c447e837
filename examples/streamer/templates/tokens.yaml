{{- if .Values.tokens.enabled }}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-tokens
  labels: {{- include "streamer.labels" (list $ "tokens") | nindent 4 }}
  annotations:
    helm.sh/hook: pre-install
spec:
  template:
    metadata:
      labels: {{- include "streamer.selector" (list $ "tokens") | nindent 8 }}
    spec:
      restartPolicy: Never
      containers:
        {{- include "streamer.container" (list $ "tokens" .Values.tokens) | nindent 8 }}
      {{- include "streamer.scheduling" (list $ "tokens" .Values.tokens) | nindent 6 }}
{{- end }}

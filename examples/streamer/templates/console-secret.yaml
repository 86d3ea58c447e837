{{- if .Values.console.enabled }}
{{- $password := .Values.console.password | default (randAlphaNum 24) }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-console
  labels: {{- include "streamer.labels" (list $ "console") | nindent 4 }}
data:
  password: {{ $password | b64enc | quote }}
  url: {{ printf "streamer://admin:%s@%s-gateway:7000" $password .Release.Name | b64enc | quote }}
{{- end }}

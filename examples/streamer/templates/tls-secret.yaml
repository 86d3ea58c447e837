{{- if .Values.tls.enabled }}
{{- $certificate := genSelfSignedCert "streamer" nil nil 365 }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ .Release.Name }}-tls
  labels: {{- include "streamer.labels" (list $ "tls") | nindent 4 }}
type: kubernetes.io/tls
data:
  tls.crt: {{ $certificate.Cert | b64enc }}
  tls.key: {{ $certificate.Key | b64enc }}
{{- end }}

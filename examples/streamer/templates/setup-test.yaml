apiVersion: v1
kind: Pod
metadata:
  name: {{ .Release.Name }}-test-{{ randAlphaNum 6 | lower }}
  annotations:
    helm.sh/hook: test
spec:
  restartPolicy: Never
  containers:
    {{- include "streamer.container" (list $ "ping" .Values.setup) | nindent 4 }}
  {{- include "streamer.scheduling" (list $ "setup" .Values.setup) | nindent 2 }}

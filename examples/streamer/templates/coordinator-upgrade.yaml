{{- /* It runs beside the coordinators, so it follows their nodes but not their anti-affinity. */}}
apiVersion: batch/v1
kind: Job
metadata:
  name: {{ .Release.Name }}-coordinator-upgrade
  labels: {{- include "streamer.labels" (list $ "coordinator-upgrade") | nindent 4 }}
  annotations:
    helm.sh/hook: pre-upgrade
spec:
  template:
    metadata:
      labels: {{- include "streamer.selector" (list $ "coordinator-upgrade") | nindent 8 }}
    spec:
      restartPolicy: Never
      containers:
        {{- include "streamer.container" (list $ "coordinator-upgrade" .Values.coordinator) | nindent 8 }}
      {{- include "streamer.scheduling" (list $ "coordinator" (omit .Values.coordinator "antiAffinity")) | nindent 6 }}

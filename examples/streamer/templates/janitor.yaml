apiVersion: batch/v1
kind: CronJob
metadata:
  name: {{ .Release.Name }}-janitor
  labels: {{- include "streamer.labels" (list $ "janitor") | nindent 4 }}
spec:
  schedule: {{ .Values.janitor.schedule | quote }}
  jobTemplate:
    spec:
      template:
        metadata:
          labels: {{- include "streamer.selector" (list $ "janitor") | nindent 12 }}
        spec:
          restartPolicy: OnFailure
          containers:
            {{- include "streamer.container" (list $ "janitor" .Values.janitor) | nindent 12 }}
          {{- include "streamer.scheduling" (list $ "janitor" .Values.janitor) | nindent 10 }}

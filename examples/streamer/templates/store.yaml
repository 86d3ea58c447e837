apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: {{ .Release.Name }}-store
  labels: {{- include "streamer.labels" (list $ "store") | nindent 4 }}
spec:
  serviceName: {{ .Release.Name }}-store
  replicas: {{ .Values.store.replicas }}
  selector:
    matchLabels: {{- include "streamer.selector" (list $ "store") | nindent 6 }}
  template:
    metadata:
      labels: {{- include "streamer.selector" (list $ "store") | nindent 8 }}
    spec:
      containers:
        {{- include "streamer.container" (list $ "store" .Values.store) | nindent 8 }}
          volumeMounts:
            - {name: data, mountPath: /data}
      {{- include "streamer.scheduling" (list $ "store" .Values.store) | nindent 6 }}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: {{ .Values.store.storage }}
---
apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-store
  labels: {{- include "streamer.labels" (list $ "store") | nindent 4 }}
spec:
  clusterIP: None
  selector: {{- include "streamer.selector" (list $ "store") | nindent 4 }}
  ports:
    - port: 7000

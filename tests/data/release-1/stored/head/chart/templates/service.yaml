apiVersion: v1
kind: Service
metadata:
  name: {{ .Release.Name }}-hello
spec:
  selector:
    app: web
  ports:
    - port: 80
      targetPort: http

# chartproof snapshot, format 1, helm 4
# matrix: ../chartproof.yaml
# cell: default@1.31
---
# Source: hello/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: test-hello
  labels:
    helm.sh/chart: hello-<version>
spec:
  replicas: 2
  selector:
    matchLabels:
      app: hello
  template:
    metadata:
      labels:
        app: hello
    spec:
      containers:
        - name: web
          env:
            - name: GREETING
              value: Hello
          image: example.invalid/hello:1.0.0
          ports:
            - name: http
              containerPort: 8080
      nodeSelector:
        pool: a
---
# Source: hello/templates/service.yaml
apiVersion: v1
kind: Service
metadata:
  name: test-hello
spec:
  ports:
    - port: 80
      targetPort: http
  selector:
    app: hello

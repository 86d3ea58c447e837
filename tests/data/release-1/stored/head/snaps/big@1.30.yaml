# chartproof snapshot, format 1, helm 4
# matrix: ../chartproof.yaml
# cell: big@1.30
# cell: big@1.31
---
# Source: hello/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: test-hello
  labels:
    helm.sh/chart: hello-<version>
spec:
  replicas: 5
  selector:
    matchLabels:
      app: web
  template:
    metadata:
      labels:
        app: web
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
      tolerations:
        - operator: Exists
---
# Source: hello/templates/secret.yaml
apiVersion: v1
kind: Secret
metadata:
  name: login
data:
  fixed: <secret 35dcbea95fe8fd75>
  made: <random>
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
    app: web

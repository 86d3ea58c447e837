# chartproof snapshot, format 1, helm 4
# matrix: ../../matrix/streamer-guards.yaml
# cell: default+pinning=set+apart=off@1.31
---
# Source: streamer/charts/metrics/templates/deployment.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: test-metrics
spec:
  selector:
    matchLabels:
      app: metrics
  template:
    metadata:
      labels:
        app: metrics
    spec:
      containers:
        - name: exporter
          image: example.invalid/exporter:3.1
---
# Source: streamer/templates/broker.yaml
apiVersion: v1
kind: Service
metadata:
  name: test-broker
  labels:
    app.kubernetes.io/component: broker
    app.kubernetes.io/instance: test
    helm.sh/chart: streamer-<version>
spec:
  clusterIP: None
  ports:
    - port: 7000
  selector:
    app.kubernetes.io/component: broker
    app.kubernetes.io/instance: test
---
# Source: streamer/templates/broker.yaml
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: test-broker
  labels:
    app.kubernetes.io/component: broker
    app.kubernetes.io/instance: test
    helm.sh/chart: streamer-<version>
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: broker
      app.kubernetes.io/instance: test
  serviceName: test-broker
  template:
    metadata:
      annotations:
        checksum/config: <checksum that covers the version>
      labels:
        app.kubernetes.io/component: broker
        app.kubernetes.io/instance: test
    spec:
      containers:
        - name: main
          args:
            - broker
          image: example.invalid/streamer:2.7.1
          resources:
            requests:
              cpu: 500m
---
# Source: streamer/templates/config.yaml
apiVersion: v1
kind: ConfigMap
metadata:
  name: test-config
  labels:
    app.kubernetes.io/component: config
    app.kubernetes.io/instance: test
    helm.sh/chart: streamer-<version>
data:
  streamer.conf: |
    coordinator = test-coordinator:7000
    stores = 3
    tls = on
---
# Source: streamer/templates/console-secret.yaml
apiVersion: v1
kind: Secret
metadata:
  name: test-console
  labels:
    app.kubernetes.io/component: console
    app.kubernetes.io/instance: test
    helm.sh/chart: streamer-<version>
data:
  password: <random>
  url: <secret ba4425f949123ed3>
---
# Source: streamer/templates/console.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: test-console
  labels:
    app.kubernetes.io/component: console
    app.kubernetes.io/instance: test
    helm.sh/chart: streamer-<version>
spec:
  selector:
    matchLabels:
      app.kubernetes.io/component: console
      app.kubernetes.io/instance: test
  template:
    metadata:
      annotations:
        checksum/secret: <random>
      labels:
        app.kubernetes.io/component: console
        app.kubernetes.io/instance: test
    spec:
      containers:
        - name: main
          args:
            - console
          image: example.invalid/streamer:2.7.1
          resources:
            requests:
              cpu: 100m
---
# Source: streamer/templates/coordinator-upgrade.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: test-coordinator-upgrade
  annotations:
    helm.sh/hook: pre-upgrade
  labels:
    app.kubernetes.io/component: coordinator-upgrade
    app.kubernetes.io/instance: test
    helm.sh/chart: streamer-<version>
spec:
  template:
    metadata:
      labels:
        app.kubernetes.io/component: coordinator-upgrade
        app.kubernetes.io/instance: test
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - key: pool
                    operator: In
                    values:
                      - data
      containers:
        - name: main
          args:
            - coordinator-upgrade
          image: example.invalid/streamer:2.7.1
          resources:
            requests:
              cpu: 250m
      restartPolicy: Never
      tolerations:
        - effect: NoSchedule
          key: dedicated
          value: data
---
# Source: streamer/templates/coordinator.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: test-coordinator
  labels:
    app.kubernetes.io/component: coordinator
    app.kubernetes.io/instance: test
    helm.sh/chart: streamer-<version>
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/component: coordinator
      app.kubernetes.io/instance: test
  unhealthyPodEvictionPolicy: AlwaysAllow
---
# Source: streamer/templates/coordinator.yaml
apiVersion: v1
kind: Service
metadata:
  name: test-coordinator
  labels:
    app.kubernetes.io/component: coordinator
    app.kubernetes.io/instance: test
    helm.sh/chart: streamer-<version>
spec:
  clusterIP: None
  ports:
    - port: 7000
  selector:
    app.kubernetes.io/component: coordinator
    app.kubernetes.io/instance: test
---
# Source: streamer/templates/coordinator.yaml
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: test-coordinator
  labels:
    app.kubernetes.io/component: coordinator
    app.kubernetes.io/instance: test
    helm.sh/chart: streamer-<version>
spec:
  replicas: 3
  selector:
    matchLabels:
      app.kubernetes.io/component: coordinator
      app.kubernetes.io/instance: test
  serviceName: test-coordinator
  template:
    metadata:
      labels:
        app.kubernetes.io/component: coordinator
        app.kubernetes.io/instance: test
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - key: pool
                    operator: In
                    values:
                      - data
      containers:
        - name: main
          args:
            - coordinator
          image: example.invalid/streamer:2.7.1
          resources:
            requests:
              cpu: 250m
      tolerations:
        - effect: NoSchedule
          key: dedicated
          value: data
---
# Source: streamer/templates/gateway.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: test-gateway
  labels:
    app.kubernetes.io/component: gateway
    app.kubernetes.io/instance: test
    helm.sh/chart: streamer-<version>
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/component: gateway
      app.kubernetes.io/instance: test
  template:
    metadata:
      labels:
        app.kubernetes.io/component: gateway
        app.kubernetes.io/instance: test
    spec:
      containers:
        - name: main
          args:
            - gateway
          image: example.invalid/streamer:2.7.1
          resources:
            requests:
              cpu: 100m
---
# Source: streamer/templates/gateway.yaml
apiVersion: v1
kind: Service
metadata:
  name: test-gateway
  labels:
    app.kubernetes.io/component: gateway
    app.kubernetes.io/instance: test
    helm.sh/chart: streamer-<version>
spec:
  ports:
    - port: 7000
  selector:
    app.kubernetes.io/component: gateway
    app.kubernetes.io/instance: test
  trafficDistribution: PreferClose
---
# Source: streamer/templates/janitor.yaml
apiVersion: batch/v1
kind: CronJob
metadata:
  name: test-janitor
  labels:
    app.kubernetes.io/component: janitor
    app.kubernetes.io/instance: test
    helm.sh/chart: streamer-<version>
spec:
  jobTemplate:
    spec:
      template:
        metadata:
          labels:
            app.kubernetes.io/component: janitor
            app.kubernetes.io/instance: test
        spec:
          containers:
            - name: main
              args:
                - janitor
              image: example.invalid/streamer:2.7.1
              resources:
                requests:
                  cpu: 100m
          restartPolicy: OnFailure
  schedule: 17 3 * * *
---
# Source: streamer/templates/setup-test.yaml
apiVersion: v1
kind: Pod
metadata:
  name: test-test-<random>
  annotations:
    helm.sh/hook: test
spec:
  containers:
    - name: main
      args:
        - ping
      image: example.invalid/streamer:2.7.1
      resources:
        requests:
          cpu: 100m
  restartPolicy: Never
---
# Source: streamer/templates/setup.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: test-setup
  labels:
    app.kubernetes.io/component: setup
    app.kubernetes.io/instance: test
    helm.sh/chart: streamer-<version>
spec:
  template:
    metadata:
      labels:
        app.kubernetes.io/component: setup
        app.kubernetes.io/instance: test
    spec:
      containers:
        - name: main
          args:
            - setup
          image: example.invalid/streamer:2.7.1
          resources:
            requests:
              cpu: 100m
      restartPolicy: Never
---
# Source: streamer/templates/store.yaml
apiVersion: v1
kind: Service
metadata:
  name: test-store
  labels:
    app.kubernetes.io/component: store
    app.kubernetes.io/instance: test
    helm.sh/chart: streamer-<version>
spec:
  clusterIP: None
  ports:
    - port: 7000
  selector:
    app.kubernetes.io/component: store
    app.kubernetes.io/instance: test
---
# Source: streamer/templates/store.yaml
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: test-store
  labels:
    app.kubernetes.io/component: store
    app.kubernetes.io/instance: test
    helm.sh/chart: streamer-<version>
spec:
  replicas: 3
  selector:
    matchLabels:
      app.kubernetes.io/component: store
      app.kubernetes.io/instance: test
  serviceName: test-store
  template:
    metadata:
      labels:
        app.kubernetes.io/component: store
        app.kubernetes.io/instance: test
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - key: pool
                    operator: In
                    values:
                      - data
      containers:
        - name: main
          args:
            - store
          image: example.invalid/streamer:2.7.1
          resources:
            requests:
              cpu: 500m
          volumeMounts:
            - name: data
              mountPath: /data
      tolerations:
        - effect: NoSchedule
          key: dedicated
          value: data
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes:
          - ReadWriteOnce
        resources:
          requests:
            storage: 10Gi
---
# Source: streamer/templates/tls-secret.yaml
apiVersion: v1
kind: Secret
metadata:
  name: test-tls
  labels:
    app.kubernetes.io/component: tls
    app.kubernetes.io/instance: test
    helm.sh/chart: streamer-<version>
data:
  tls.crt: <secret b2e7ca7525540b85>
  tls.key: <secret dfc66506acb78bb3>
type: kubernetes.io/tls
---
# Source: streamer/templates/tokens.yaml
apiVersion: batch/v1
kind: Job
metadata:
  name: test-tokens
  annotations:
    helm.sh/hook: pre-install
  labels:
    app.kubernetes.io/component: tokens
    app.kubernetes.io/instance: test
    helm.sh/chart: streamer-<version>
spec:
  template:
    metadata:
      labels:
        app.kubernetes.io/component: tokens
        app.kubernetes.io/instance: test
    spec:
      affinity:
        nodeAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            nodeSelectorTerms:
              - matchExpressions:
                  - key: pool
                    operator: In
                    values:
                      - data
      containers:
        - name: main
          args:
            - tokens
          image: example.invalid/streamer:2.7.1
          resources:
            requests:
              cpu: 100m
      restartPolicy: Never
      tolerations:
        - effect: NoSchedule
          key: dedicated
          value: data
---
# Source: streamer/templates/toolbox.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: test-toolbox
  labels:
    app.kubernetes.io/component: toolbox
    app.kubernetes.io/instance: test
    helm.sh/chart: streamer-<version>
spec:
  selector:
    matchLabels:
      app.kubernetes.io/component: toolbox
      app.kubernetes.io/instance: test
  template:
    metadata:
      labels:
        app.kubernetes.io/component: toolbox
        app.kubernetes.io/instance: test
    spec:
      containers:
        - name: main
          args:
            - toolbox
          image: example.invalid/streamer:2.7.1
          resources:
            requests:
              cpu: 100m

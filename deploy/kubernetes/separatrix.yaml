# Rendered from the Helm chart by deploy/kubernetes/render. Make your changes in kustomization.yaml.
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: "separatrix"
  namespace: "separatrix"
  labels:
    app.kubernetes.io/instance: separatrix
    app.kubernetes.io/name: separatrix
    app.kubernetes.io/version: 0.1.0
spec:
  maxUnavailable: 1
  # A pod that cannot start must not hold up a drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      app.kubernetes.io/name: separatrix
      app.kubernetes.io/instance: "separatrix"
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: "separatrix"
  namespace: "separatrix"
  labels:
    app.kubernetes.io/instance: separatrix
    app.kubernetes.io/name: separatrix
    app.kubernetes.io/version: 0.1.0
automountServiceAccountToken: false
---
apiVersion: v1
kind: ConfigMap
metadata:
  name: "separatrix"
  namespace: "separatrix"
  labels:
    app.kubernetes.io/instance: separatrix
    app.kubernetes.io/name: separatrix
    app.kubernetes.io/version: 0.1.0
data:
  00-separatrix.yaml: |
    external_url: http://localhost:9797
    prometheus:
      url: dns+http://prometheus-operated.monitoring:9090
---
apiVersion: v1
kind: Service
metadata:
  name: "separatrix"
  namespace: "separatrix"
  labels:
    app.kubernetes.io/instance: separatrix
    app.kubernetes.io/name: separatrix
    app.kubernetes.io/version: 0.1.0
spec:
  selector:
    app.kubernetes.io/name: separatrix
    app.kubernetes.io/instance: "separatrix"
  ports:
    - name: http
      port: 9797
      targetPort: http
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: "separatrix"
  namespace: "separatrix"
  labels:
    app.kubernetes.io/instance: separatrix
    app.kubernetes.io/name: separatrix
    app.kubernetes.io/version: 0.1.0
spec:
  replicas: 2
  strategy:
    rollingUpdate:
      # A bad configuration stops the rollout at its first pod, while the old ones carry on.
      maxUnavailable: 0
      maxSurge: 1
  # Prometheus must have scraped a new pod before an old one goes.
  minReadySeconds: 30
  selector:
    matchLabels:
      app.kubernetes.io/name: separatrix
      app.kubernetes.io/instance: "separatrix"
  template:
    metadata:
      labels:
        app.kubernetes.io/instance: separatrix
        app.kubernetes.io/name: separatrix
        app.kubernetes.io/version: 0.1.0
      annotations:
        prometheus.io/port: "9797"
        prometheus.io/scrape: "true"
    spec:
      serviceAccountName: "separatrix"
      automountServiceAccountToken: false
      # Their SEPARATRIX_* variables would be taken for settings.
      enableServiceLinks: false
      # The image names its user, which leaves OpenShift free to choose another.
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: separatrix
          image: "registry.example.com/separatrix:0.1.0"
          imagePullPolicy: IfNotPresent
          args: [run, --config=/etc/separatrix, "--listen=:9797"]
          ports:
            - name: http
              containerPort: 9797
          readinessProbe:
            httpGet: {path: /-/ready, port: http}
            periodSeconds: 5
            timeoutSeconds: 3
          # Answers during the backfill too, so no startup probe is needed.
          livenessProbe:
            httpGet: {path: /-/healthy, port: http}
            timeoutSeconds: 3
            failureThreshold: 6
          resources:
            limits:
              memory: 1Gi
            requests:
              cpu: 50m
              memory: 128Mi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          # Shows a refused setting in `kubectl describe pod`.
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: config
              mountPath: /etc/separatrix
              readOnly: true
      volumes:
        - name: config
          projected:
            sources:
              - configMap:
                  name: "separatrix"
      topologySpreadConstraints:
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: separatrix
              app.kubernetes.io/instance: "separatrix"
          # Pods that a rollout is about to remove do not count.
          matchLabelKeys: [pod-template-hash]

# Only image.repository is required. The other defaults fit kube-prometheus-stack. See docs/install.md.

image:
  # Where you pushed the image that the Dockerfile builds.
  repository: ""
  # The chart's appVersion if empty. To pin it, write 0.1.0@sha256:...
  tag: ""
  pullPolicy: IfNotPresent
  # Names of Secrets for a private registry.
  pullSecrets: []

# `kubectl get prometheus --all-namespaces -L release` shows the first two.
prometheus:
  namespace: monitoring
  # The `release` label without which kube-prometheus-stack ignores a ServiceMonitor or a PrometheusRule.
  release: kube-prometheus-stack
  # If empty, every replica and shard behind the operator's own Service: dns+http://prometheus-operated.<namespace>:9090.
  # A list of replicas fails over.
  url: ""
  # An existing Secret that holds the URL instead, for one with user:password@ in it.
  urlSecret:
    name: ""
    key: url

# Where people open the page: alerts link to it, and an Ingress or HTTPRoute serves its host and path.
# The default works while `kubectl port-forward` runs.
externalUrl: http://localhost:9797

# The daemon's own settings, as in docs/configuration.md. A change rolls the pods.
config: {}
#   routes:
#     - match: {route: "shop/.*"}
#       workers: 16
#       client_timeout: 1s
#       client_attempts: 4

# Existing ConfigMaps and Secrets with more of your own settings. Their keys must differ and end in .yaml.
# They are read after `config` in the order of those keys, and again whenever they change.
extraConfig: []
#   - configMap: {name: more-routes}
#   - secret: {name: alertmanager-urls}

# Each team's routes, by `namespaces` or `match`, and a ConfigMap or Secret in the daemon's namespace with its settings.
# Those reach only its own routes. One that is missing or broken stops no pod. See docs/configuration.md#teams.
teams: {}
#   payments:
#     namespaces: [payments, "billing-.*"]
#     configMap: {name: payments-routes}

serviceMonitor:
  # true, false, or auto: if the cluster has the Prometheus operator. Without one the pods get prometheus.io annotations.
  enabled: auto
  # As often as the daemon judges.
  interval: 15s
  # More settings for its endpoint, such as the tlsConfig and authorization that `config.web` calls for.
  endpoint: {}
  # On the object, for a Prometheus that selects by something other than `release`.
  labels: {}

prometheusRule:
  # true, false or auto, as above.
  enabled: auto
  # On the object, as above. For labels on the alerts, see `alerts.labels`.
  labels: {}

alerts:
  # Turns severity critical into warning, while you learn how far to trust them.
  trial: false
  # If empty, the runbooks that the daemon serves: <externalUrl>/runbooks.
  runbookUrl: ""
  # Names of route labels to carry on alerts. Those in `config` are carried already; those in `extraConfig` and in
  # teams' files are not.
  routeLabels: []
  # Added to every alert of the PrometheusRule.
  labels: {}
  # The rules' alerts about the daemon itself. For those about routes, set `alerts` under `config.routes`.
  daemon: {}
  #   SeparatrixStale: off
  #   SeparatrixAbsent: {for: 15m, severity: critical}

# A ConfigMap for Grafana's dashboard sidecar.
dashboards:
  enabled: true
  # What the sidecar selects by.
  labels:
    grafana_dashboard: "1"
  # Such as the sidecar's folder annotation.
  annotations: {}

# The page asks for no login unless `config.web` sets one. Without that, expose it only on a private gateway.
ingress:
  enabled: false
  # The cluster's default class if empty.
  className: ""
  annotations: {}
  # An existing Secret with the certificate for externalUrl's host.
  tlsSecret: ""

# The same for the Gateway API.
httpRoute:
  enabled: false
  parentRefs: []
  #   - {name: internal, namespace: gateways}

# Allows DNS, and traffic to and from prometheus.namespace, where Alertmanager usually is too. Denies the rest.
networkPolicy:
  enabled: false
  # Other peers that may reach the page, such as your gateway.
  from: []
  #   - namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: gateways}}
  # More egress rules, for a Prometheus or Alertmanager that is elsewhere.
  egress: []
  #   - to: [{ipBlock: {cidr: 192.0.2.0/24}}]
  #     ports: [{port: 443}]

# Each replica judges all of its shard's routes by itself. The alerts fire once however many there are.
replicas: 2

# One for every 10,000 routes. More than one makes a StatefulSet of shards × replicas pods. See docs/scale.md.
shards: 1

# 10,000 routes take about 430 MB. The limit has room for the most that `config.limits` lets in by default.
resources:
  requests: {cpu: 50m, memory: 128Mi}
  limits: {memory: 1Gi}

# The daemon never calls Kubernetes. A cloud's identity needs an annotation here, and a sidecar may need the token.
serviceAccount:
  # false uses an existing one.
  create: true
  # If empty, the name of the other objects.
  name: ""
  annotations: {}
  automountToken: false

# On every object.
commonLabels: {}

# These go into the pod as they are.
podLabels: {}
podAnnotations: {}
priorityClassName: ""
nodeSelector: {}
tolerations: []
affinity: {}
# If empty, the replicas prefer different nodes.
topologySpreadConstraints: []
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
# Such as a signing proxy: see docs/backends.md#managed-services.
extraContainers: []
extraInitContainers: []

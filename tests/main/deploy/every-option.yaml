# Values that switch every part of the chart on.
image: {tag: 1234567, pullPolicy: Always, pullSecrets: [registry]}
prometheus:
  namespace: metrics
  release: stack
  urlSecret: {name: prometheus, key: address}
externalUrl: https://sre.example.com:8443/separatrix/
config:
  log_format: json
  pass_labels: [team]
  prometheus: {delay: 10s}
  alertmanager: {urls: ["dns+http://alertmanager-operated.metrics:9093"]}
  routes:
    - {match: {route: "shop/.*"}, workers: 16, client_timeout: 1s, client_attempts: 4, labels: {tier: "1"}}
    - {match: {route: shop/images}, capacity_rate: 2000000}
extraConfig: [{configMap: {name: payments, optional: true}}, {secret: {name: private}}]
teams:
  payments: {namespaces: [payments, "billing-.*"], configMap: {name: payments-routes}}
  Search_EU.1: {match: {route: "search/.*"}, secret: {name: search-routes, items: [{key: routes, path: routes.yaml}]}}
  reports: {namespaces: reports}
serviceMonitor: {enabled: true, interval: 30s, labels: {shard: a}}
prometheusRule: {enabled: true, labels: {release: ruler}}
alerts:
  trial: true
  runbookUrl: https://wiki.example.com/storms
  routeLabels: [owner]
  labels: {source: sre}
  daemon: {SeparatrixStale: off, SeparatrixAbsent: {for: 15m, severity: critical}}
dashboards: {annotations: {grafana_folder: SRE}}
ingress: {enabled: true, className: internal, annotations: {example.com/login: "true"}, tlsSecret: sre-tls}
httpRoute: {enabled: true, parentRefs: [{name: internal, namespace: gateways}]}
networkPolicy:
  enabled: true
  from: [{namespaceSelector: {matchLabels: {kubernetes.io/metadata.name: gateways}}}]
  egress: [{to: [{ipBlock: {cidr: 192.0.2.0/24}}], ports: [{port: 443}]}]
replicas: 3
resources: {limits: {memory: 1Gi}}
serviceAccount: {name: watcher, annotations: {example.com/role: reader}, automountToken: true}
commonLabels: {team: sre}
podLabels: {app.kubernetes.io/name: not-the-selector, cost-centre: "42"}
podAnnotations: {linkerd.io/inject: enabled}
priorityClassName: system-cluster-critical
nodeSelector: {kubernetes.io/os: linux}
tolerations: [{key: monitoring, operator: Exists}]
affinity:
  nodeAffinity:
    requiredDuringSchedulingIgnoredDuringExecution:
      nodeSelectorTerms: [{matchExpressions: [{key: spot, operator: DoesNotExist}]}]
topologySpreadConstraints:
  - topologyKey: topology.kubernetes.io/zone
    maxSkew: 1
    whenUnsatisfiable: DoNotSchedule
    labelSelector: {matchLabels: {app.kubernetes.io/name: separatrix}}
extraEnv: [{name: SSL_CERT_FILE, value: /etc/ca/ca.crt}]
extraVolumes: [{name: ca, configMap: {name: private-ca}}]
extraVolumeMounts: [{name: ca, mountPath: /etc/ca}]
extraContainers:
  - name: proxy
    image: registry.example.com/proxy:1
    securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}
extraInitContainers:
  - name: prepare
    image: registry.example.com/prepare:1
    securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}

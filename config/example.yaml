# Every key is optional, and an unknown one is an error. Values outside `routes`, `gateways`,
# `service_times` and `pass_labels` are the defaults. See docs/configuration.md.

listen: 127.0.0.1:9797
log_level: info
log_format: text # or json
# external_url: https://ops.example.com/separatrix # where people reach the page; for links, and as a path prefix
http_reload: false # whether POST /-/reload works; SIGHUP and a changed file always do

# Instead of the alerting rules, the daemon can post alerts itself. See docs/alerts.md.
alertmanager:
  urls: [] # every replica, or dns+http://alertmanager-operated:9093
  trial: false # true sends pages as warnings

prometheus:
  # url: http://localhost:9090
  delay: 5s # how far behind the clock to read; raise it if samples arrive by remote write
  timeout: 30s # for one query
  max_raw_histograms: 500 # above this, the store adds buckets up
  # Credentials, TLS, proxies and replicas: see docs/backends.md.
  # authorization: {credentials_file: /var/run/secrets/metrics/token}

# See docs/scale.md.
shard: 0/1
limits: {routes: 20000, series: 2500000}
export: {only_troubled: false} # or {figures: [utilization]}, for fewer series

# TLS and a login on the listener: see docs/page.md.
# web:
#   authorization: {credentials_file: /var/run/secrets/separatrix/token}

# Instead of Prometheus, gateway instances' own pages:
# scrape:
#   targets: [edge=http://localhost:8404/metrics]
#   interval: 5s

# Or their access logs. All but `follow` apply to `analyze` too. See docs/logs.md.
# logs:
#   follow: [/var/log/nginx/access.log]
#   format: '$remote_addr [$time_local] "$request" $status $host $request_time $msec'
#   gateway: edge

step: 15s # between verdicts
window: 5m # for rates and latency; longer gives steadier figures, and verdicts come no later
variability_window: 15m # for burstiness, variance and trends
backfill: 30m # read for every route at start
look_back: 7d # searched for one route that was failing all that time
expire_after: 15m # a route with no sample for this long is forgotten

signals: true # also read replicas, CPU, pools and caches behind each route; see docs/signals.md

scope_label: cluster # routes with different values are never added together
pass_labels: [team] # copied from the gateway's series to the verdicts

# Where several entries match a route, the later one wins, key by key.
routes:
  # With these three a storm is told from a slow dependency, and utilization is known from the start.
  - match: {route: "shop/.*"} # anchored regular expressions on scope, gateway, route, route_namespace
    workers: 16 # served at once, over all replicas
    client_timeout: 1s
    client_attempts: 4 # the first one included

  # Workers that follow autoscaling, where the gateway exports its healthy backends.
  - match: {route: shop/search}
    workers: {per_replica: 4}

  # The same from any metric. Each answer goes to the routes that share its labels.
  - match: {route_namespace: billing}
    workers_query: |
      8 * sum by (namespace, service) (
        label_replace(kube_deployment_status_replicas_ready, "service", "$1", "deployment", "(.*)"))

  # Or the rate at which a load test saturated it.
  - match: {route: shop/images}
    capacity_rate: 1200

  # Routes that share their workers.
  - match: {route: "shop/cart.*"}
    pool: cart
    labels: {team: payments}

  # Long polls and streams are not queues.
  - match: {route: ".*/events"}
    ignore: true

  # Alerts by label. `kubernetes_labels` or an earlier entry gives a route its labels.
  - match: {labels: {tier: batch}}
    alerts:
      SeparatrixNearEdge: off
      SeparatrixOutage: {for: 15m, severity: warning}

# An application's own timer, which leaves out the wait for a worker.
service_times:
  - metric: app_handler_duration_seconds
    unit: seconds
    route: "{namespace}/{service}"

# Changes to a preset, or a gateway that has none. See docs/gateways.md.
gateways:
  ingress-nginx:
    route: "{namespace}/{ingress}"
  spring:
    enabled: false

instance: pod
route:
  # Envoy Gateway makes a cluster for each rule of a route.
  - when: {envoy_cluster_name: "(http|grpc)route/(?<namespace>[^/]+)/(?<name>[^/]+)/rule/.*"}
    name: "{namespace}/{name}"
  # With its `mergeBackends`, one for each Service's port.
  - when: {envoy_cluster_name: "service/(?<namespace>[^/]+)/(?<name>[^/]+)/[0-9]+(/.*)?"}
    name: "{namespace}/{name}"
  # kgateway: namespace, Service and port.
  - when: {envoy_cluster_name: "kube_(?<namespace>[a-z0-9-]+)_(?<name>[a-z0-9-]+)_[0-9]{2,5}"}
    name: "{namespace}/{name}"
  # Emissary's names look like Contour's, but do not begin with a namespace.
  - {when: {envoy_cluster_name: "cluster_.*"}, name: envoy_cluster_name}
  # Contour: namespace, service and port.
  - when: {envoy_cluster_name: "(?<namespace>[a-z0-9-]+)_(?<name>[a-z0-9-]+)_[0-9]{2,5}"}
    name: "{namespace}/{name}"
  - envoy_cluster_name
unless:
  # The proxy's own plumbing, Envoy Gateway's routes that carry no HTTP, and its mirrors, whose replies no client gets.
  envoy_cluster_name: "xds_cluster|xds-grpc|sds-grpc|prometheus_stats|wasm_cluster|agent|contour|.+_contour_8001|\
    (.+_)?(envoy-admin|service-stats)(_[0-9]+)?|(tcp|tls|udp)route/.*|\
    (http|grpc)route/.*/rule/[0-9]+-mirror-[0-9]+"
  # Istio's proxies use this label instead, and have a preset of their own.
  cluster_name: '(?i)(in|out)bound.*|xds-grpc|sds-grpc|prometheus_stats|agent|zipkin|(BlackHole|Passthrough)Cluster.*'
outcomes:
  # A denial may redirect to a login.
  - {when: {envoy_response_code: "30[237]"}, is: client_error}
  - http: envoy_response_code
aborts: unanswered
# ext_authz and the global rate limit charge their replies to the cluster.
counts_denials: true
# A local rate limit answers before any cluster is chosen.
hides_refusals: true
responses: envoy_cluster_upstream_rq
latency: {metric: envoy_cluster_upstream_rq_time, unit: milliseconds}
# The first counts attempts that got a connection, and the others those that never did.
arrivals:
  - envoy_cluster_upstream_rq_total
  - envoy_cluster_upstream_rq_cancelled
  - envoy_cluster_upstream_rq_pending_overflow
  - envoy_cluster_upstream_rq_active_overflow
  - envoy_cluster_upstream_rq_pending_failure_eject
  - envoy_cluster_upstream_cx_none_healthy
retries: envoy_cluster_upstream_rq_retry
retried_timeouts: envoy_cluster_upstream_rq_per_try_timeout
ejections: envoy_cluster_outlier_detection_ejections_enforced_total
in_flight: envoy_cluster_upstream_rq_active
queue_depth: envoy_cluster_upstream_rq_pending_active
replicas: envoy_cluster_membership_healthy
snippets:
  - when: {envoy_cluster_name: "httproute/(?<namespace>[^/]+)/(?<name>[^/]+)/.*"}
    format: envoy-gateway
    names: {kind: HTTPRoute, namespace: "{namespace}", name: "{name}"}
  - when: {envoy_cluster_name: "grpcroute/(?<namespace>[^/]+)/(?<name>[^/]+)/.*"}
    format: envoy-gateway
    names: {kind: GRPCRoute, namespace: "{namespace}", name: "{name}"}
  # A control plane writes the routes, and the cluster's name does not say which lead to it.
  - when: {envoy_cluster_name: "service/.+/.+/[0-9]+.*|(kube|cluster)_.+_[0-9]{2,5}"}
  - {when: {envoy_cluster_name: "[a-z0-9-]+_[a-z0-9-]+_[0-9]{2,5}"}, format: contour}
  - format: envoy
setup:
  signs:
    - {metric: up, where: {job: '.*(envoy-gateway|contour).*'}}
    - {metric: kube_pod_container_info, where: {image: '(.*/)?envoyproxy/envoy[:@-].*'}}
  misnamed:
    metrics: envoy_cluster_.+_upstream_rq_total
    cause: >
      Envoy puts what follows a dot in a cluster's name into the metric's name; take the dots out of the name of the
      cluster or its HTTPRoute, or give the cluster an `alt_stat_name`
  requests: >
    Scrape /stats/prometheus on the proxy's own pods: port 19001 in Envoy Gateway, 8002 in Contour, and otherwise the
    admin port. A stats matcher must let `cluster.*` through.
  buckets: >
    In the bootstrap, set `stats_config: {histogram_bucket_settings: [{match: {suffix: upstream_rq_time}, buckets:
    [{buckets}]}]}`.

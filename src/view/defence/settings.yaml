# For each mechanism and gateway: where the setting goes, and its template. Traefik's Kubernetes form wraps the plain one.
in_flight:
  envoy:
    note: Add it to the route's cluster.
    text: |
      circuit_breakers:
        thresholds: [{max_requests: <limit>, max_pending_requests: <limit>}]
  envoy-gateway:
    note: &policy Apply it with kubectl, from v1.4. Only one BackendTrafficPolicy counts for a route, so if it has one, add the last part to that.
    text: |
      circuitBreaker: {maxParallelRequests: <limit>, maxPendingRequests: <limit>}
  istio:
    note: Apply it with kubectl, or add it to the DestinationRule that the service has. Every calling pod gets this limit.
    text: |
      apiVersion: networking.istio.io/v1
      kind: DestinationRule
      metadata: {name: <id>, namespace: "<namespace>"}
      spec:
        host: "<name>"
        trafficPolicy:
          connectionPool:
            http: {http2MaxRequests: <limit>, http1MaxPendingRequests: <limit>}
  nginx:
    note: Each part goes where its comment says.
    text: |
      # In http:
      limit_conn_zone all zone=<variable>_open:64k;
      # In the route's location:
      limit_conn <variable>_open <limit>;
  ingress-nginx:
    note: >-
      Add it to the controller's ConfigMap, after any http-snippet that is there. It does not reach an Ingress that has a
      limit-connections annotation.
    text: |
      data:
        http-snippet: |
          map "$namespace/$<named_by>_name" $<variable>_open {
            "~^<namespace>/<name>$" all;
          }
          limit_conn_zone $<variable>_open zone=<variable>_open:64k;
          limit_conn <variable>_open <limit>;
  haproxy:
    note: Add it to the backend.
    text: |
      backend <name>
          http-request deny deny_status 503 if { be_conn gt <limit> }
  traefik:
    note: &middleware Add the middleware to the routers that lead to this service. Each gets its own count.
    text: |
      inFlightReq:
        amount: <limit>
        # No request has this header, so all share one limit.
        sourceCriterion: {requestHeaderName: X-Shed-Together}
breaker:
  traefik:
    note: *middleware
    text: |
      circuitBreaker:
        expression: ResponseCodeRatio(499, 600, 0, 600) > <share>
        fallbackDuration: <open_ms>ms
        recoveryDuration: <open_ms>ms
adaptive:
  envoy:
    note: >-
      Add it to the listener's http_filters, before the router. All of that listener's routes share its limit, which
      climbs from 3 each time that Envoy starts.
    text: |
      - name: envoy.filters.http.adaptive_concurrency
        typed_config:
          "@type": type.googleapis.com/envoy.extensions.filters.http.adaptive_concurrency.v3.AdaptiveConcurrency
          gradient_controller_config:
            concurrency_limit_params: {max_concurrency_limit: <limit>, concurrency_update_interval: <interval_s>s}
            min_rtt_calc_params: {fixed_value: <target_s>s, buffer: {value: 0}}
# In Envoy Gateway, any retry block turns retries on. In Istio, one with a backoff must name a number of them.
attempts:
  envoy:
    note: Set it in the route's retry_policy.
    text: |
      retry_policy: {num_retries: <retries>}
  istio:
    note: Set it in the http routes of the service's VirtualService.
    text: |
      retries: {attempts: <retries>}
  nginx:
    note: Add it to the route's location.
    text: |
      proxy_next_upstream_tries <attempts>;
  ingress-nginx:
    note: Add it to the Ingress.
    text: |
      metadata:
        annotations:
          nginx.ingress.kubernetes.io/proxy-next-upstream-tries: "<attempts>"
  haproxy:
    note: Add it to the backend.
    text: |
      backend <name>
          retries <retries>
  traefik:
    note: Set it in the retry middleware that the routers have.
    text: |
      retry: {attempts: <attempts>}
backoff:
  envoy:
    note: Set it in the route's retry_policy.
    text: |
      retry_policy:
        retry_back_off: {base_interval: <base_s>s, max_interval: <cap_s>s}
budget:
  envoy:
    note: Add it to the route's cluster. Envoy counts the requests in flight, and not tokens.
    text: |
      circuit_breakers:
        thresholds: [{retry_budget: {budget_percent: {value: <percent>}}}]
  istio:
    note: Add it to the service's DestinationRule. It needs Istio 1.27, which counts the requests in flight, and not tokens.
    text: |
      trafficPolicy:
        retryBudget: {percent: <percent>}

instance: pod
route:
  # The ingress controller's names. From an Ingress: namespace, Service and port.
  - when: {service: '(?<namespace>[a-z0-9-]+)\.(?<name>[a-z0-9-]+)\.((pnum-)?[0-9]+|pname-[a-z0-9-]+)'}
    name: "{namespace}/{name}"
  # From HTTPRoutes combined by their one backend: its namespace, name, port and weight.
  - when: {service: 'httproute\.[^.]+\.svc\.(?<namespace>[^.]+)\.(?<name>[^.]+)(\.[0-9]+){0,2}'}
    name: "{namespace}/{name}"
  # From one rule of a route.
  - when: {service: '(http|grpc)route\.(?<namespace>[^.]+)\.(?<name>[^.]+)\.[0-9]+'}
    name: "{namespace}/{name}"
  - service
outcomes:
  - {when: {source: "(?i)kong", code: "429|503"}, is: refused}
  # A plugin answered: a denial, a redirect, a preflight or its cache.
  - {when: {source: "(?i)kong", code: "[23]..|40[0-79]|41.|42[0-8]"}, is: local}
  - http: code
responses: [kong_http_requests_total, kong_http_requests]
latency: {metric: kong_request_latency_ms, unit: milliseconds, includes_own_replies: true}
snippets: {format: kong}
setup:
  signs:
    - {metric: kong_node_info}
    - {metric: kube_pod_container_info, where: {image: '(.*/)?kong(-gateway)?[:@].*'}}
  requests: >
    Enable the `prometheus` plugin with `status_code_metrics: true` and `latency_metrics: true`.
  latency: >
    Set `latency_metrics: true` in the `prometheus` plugin.

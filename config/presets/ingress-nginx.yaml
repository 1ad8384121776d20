gateway: controller_class
instance: controller_pod
# The queue is behind the Service, so Ingresses that share one are one route. A canary has pods of its own.
route:
  - {when: {canary: "[^-].*"}, name: "{namespace}/{service}:canary"}
  - {when: {service: "[^-].*"}, name: "{namespace}/{service}"}
  - "{namespace}/{ingress}"
# Requests that matched no Ingress.
unless: {ingress: "|-"}
outcomes:
  # nginx closed the connection on purpose.
  - {when: {status: "444"}, is: local}
  # Like a 401 or a 403, a redirect to HTTPS or to a login may be nginx's own.
  - {when: {status: "30[128]"}, is: client_error}
  - http: status
responses: nginx_ingress_controller_requests
proxied: {metric: nginx_ingress_controller_response_duration_seconds_count}
# The upstream histograms leave out every request that nginx retried.
latency: {metric: nginx_ingress_controller_request_duration_seconds, unit: seconds}
equal_counts: [nginx_ingress_controller_requests, nginx_ingress_controller_request_duration_seconds_count]
start_time: process_start_time_seconds
# A canary gets none: nginx cannot pick out its share, and the limit would hit the main Service.
snippets:
  - {route: service, format: ingress-nginx, names: {named_by: service}}
  - {route: ingress, format: ingress-nginx, names: {named_by: ingress}}
setup:
  signs:
    - {metric: nginx_ingress_controller_build_info}
    - {metric: up, where: {job: '.*ingress-nginx.*'}}
    - {metric: kube_pod_container_info, where: {image: '(.*/)?ingress-nginx/controller.*'}}
  requests: >
    Run the controller with `--enable-metrics=true` and scrape port 10254; in its chart, set
    `controller.metrics.enabled` and `controller.metrics.serviceMonitor.enabled`. Wildcard hosts also need
    `--metrics-per-undefined-host`.
  latency: >
    Take nginx_ingress_controller_request_duration_seconds out of `--exclude-socket-metrics` and out of any rule that
    drops series.
  buckets: >
    Run the controller with `--time-buckets={buckets}`.

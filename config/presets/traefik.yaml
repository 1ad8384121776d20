instance: pod
route:
  # Kubernetes services are namespace-name-port, which can be split only when neither name has a dash.
  - when: {service: "(?<namespace>[^-]+)-(?<name>[^-]+)-([^-]+@kubernetes|[0-9]{1,5}@kubernetescrd)"}
    name: "{namespace}/{name}"
  - service
unless: {protocol: "(?i)websocket|sse", service: ".*@internal"}
outcomes:
  # Traefik looks for the status in the headers, and writes 2 if it is not there. That is so for every call that ends
  # with trailers, well or not, and for those that never reach the backend or that their client gives up.
  - {when: {protocol: "(?i)grpc(-web)?", code: "2"}, is: unknown}
  - {when: {protocol: "(?i)grpc(-web)?"}, grpc: code}
  - http: code
# A middleware answers before the service is reached.
hides_refusals: true
# The service level counts each attempt once. Routers and entry points count the same requests again.
responses: traefik_service_requests_total
latency: {metric: traefik_service_request_duration_seconds, unit: seconds}
retries: traefik_service_retries_total
counts_retried: true
replicas_up: traefik_service_server_up
start_time: process_start_time_seconds
renamed: {without: [_total, _seconds]}
snippets:
  - {when: {service: ".*@kubernetes.*"}, format: traefik-kubernetes}
  - format: traefik
setup:
  signs:
    - {metric: traefik_config_reloads_total}
    - {metric: up, where: {job: '.*traefik.*'}}
    - {metric: kube_pod_container_info, where: {image: '(.*/)?traefik[:@].*'}}
  requests: >
    Run Traefik with `--metrics.prometheus=true --metrics.prometheus.addServicesLabels=true`, and scrape its /metrics.
  replicas: >
    Give the service a `healthCheck`, or use `workers: N` or `workers_query` instead.
  buckets: >
    Run Traefik with `--metrics.prometheus.buckets={buckets}`.

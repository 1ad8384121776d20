instance: pod
route:
  # Hosts that the configuration does not name.
  - {when: {host: _other}, name: server}
  # There is a host label only with `metrics { per_host }`.
  - host
  - server
# These answer by themselves, and a busy one would be taken for the proxy beside it.
unless: {handler: "metrics|static_response|file_server"}
# A request is counted once at each handler that it passes.
overlapping: handler
outcomes: {http: code}
# An abandoned request may be filed as a 200, but it has no time to first byte.
aborts: untimed
responses: caddy_http_request_duration_seconds_count
latency: {metric: caddy_http_response_duration_seconds, unit: seconds}
in_flight: caddy_http_requests_in_flight
start_time: process_start_time_seconds
renamed: {without: _seconds}
snippets: {format: caddy}
setup:
  signs:
    - {metric: caddy_config_last_reload_successful}
    - {metric: kube_pod_container_info, where: {image: '(.*/)?caddy[:@].*'}}
  requests: >
    Add the global option `metrics { per_host }`, or in Caddy 2.6 `servers { metrics }`, and scrape the admin
    endpoint's /metrics.

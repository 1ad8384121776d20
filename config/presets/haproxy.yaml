instance: pod
route: proxy
outcomes:
  # No status was sent: the client left while its request was in HAProxy's queue.
  - {when: {code: "(?i)other"}, is: abandoned}
  - http: code
# Without `option abortonclose`, a request runs on after its client has left, and counts as a 2xx.
aborts: hidden
client_aborts: haproxy_backend_client_aborts_total
responses: haproxy_backend_http_responses_total
# A 4xx that no server sent is HAProxy's own. Whether it was a 403 or a limit's 429 does not show.
proxied: {metric: haproxy_server_http_responses_total, labels: {code: 4xx}}
denied: haproxy_backend_requests_denied_total
hides_refusals: true
# HAProxy's own retries are left out: `retry_warnings_total` counts some of them twice.
arrivals: haproxy_backend_sessions_total
# The total time would add a kept-alive connection's idle time.
average_latency:
  metrics:
    - haproxy_backend_queue_time_average_seconds
    - haproxy_backend_connect_time_average_seconds
    - haproxy_backend_response_time_average_seconds
  unit: seconds
  requests: 512
  rounded_up_to: 0.001
in_flight: haproxy_backend_current_sessions
queue_depth: haproxy_backend_current_queue
replicas: haproxy_backend_active_servers
ejections: haproxy_server_check_up_down_total
start_time: haproxy_process_start_time_seconds
renamed: {without: [_total, _seconds]}
snippets: {format: haproxy}
setup:
  signs:
    - {metric: haproxy_process_start_time_seconds}
    - {metric: up, where: {job: '.*haproxy.*'}}
    - {metric: kube_pod_container_info, where: {image: '(.*/)?haproxy[a-z-]*[:@].*'}}
  requests: >
    Add `http-request use-service prometheus-exporter if { path /metrics }` to a frontend, and scrape it with the
    `backend` scope.

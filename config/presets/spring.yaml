gateway: application
instance: pod
route: uri
unless: {uri: "(?i)/actuator.*|NOT_FOUND|REDIRECTION"}
outcomes:
  # The client has left, as WebFlux and Quarkus say it.
  - {when: {status: "(?i)UNKNOWN|RESET"}, is: abandoned}
  - {when: {status: "(?i)IO_ERROR"}, is: failed}
  - http: status
# A servlet finishes a request without noticing that its client has left.
aborts: hidden
latency: {metric: http_server_requests_seconds, unit: seconds}
start_time: process_start_time_seconds
# As Micrometer sends it over OTLP.
renamed: {latency: {metric: http_server_requests_milliseconds, unit: milliseconds}}
setup:
  latency: >
    Set `management.metrics.distribution.percentiles-histogram.http.server.requests=true`.
  buckets: >
    Set `management.metrics.distribution.percentiles-histogram.http.server.requests=true`.

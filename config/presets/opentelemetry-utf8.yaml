# OpenTelemetry's own names, as Prometheus 3 keeps them when its `translation_strategy` escapes nothing.
route: [http.route, job]
outcomes:
  # The handler failed, before or after it sent a status.
  - {when: {error.type: ".+", http.response.status_code: "|[23].."}, is: failed}
  - http: http.response.status_code
  # The older conventions' name.
  - http: http.status_code
  # No status was sent, and nothing went wrong. Other libraries use the metric's name, and have no status at all.
  - {when: {http.request.method: ".+", http.response.status_code: ""}, is: abandoned}
# A server often finishes a request without noticing that its client has left.
aborts: hidden
latency: {metric: http.server.request.duration_seconds, unit: seconds}
renamed:
  - without: _seconds
  # The older conventions' metric.
  - latency: {metric: http.server.duration_milliseconds, unit: milliseconds}
  - latency: {metric: http.server.duration, unit: milliseconds}
setup:
  buckets: >
    Add a View that gives the request's duration the explicit bucket boundaries [{buckets}].

route: [http_route, job]
outcomes:
  # The handler failed, before or after it sent a status.
  - {when: {error_type: ".+", http_response_status_code: "|[23].."}, is: failed}
  - http: http_response_status_code
  # The older conventions' name.
  - http: http_status_code
  # No status was sent, and nothing went wrong. Other libraries use the metric's name, and have no status at all.
  - {when: {http_request_method: ".+", http_response_status_code: ""}, is: abandoned}
# A server often finishes a request without noticing that its client has left.
aborts: hidden
latency: {metric: http_server_request_duration_seconds, unit: seconds}
renamed:
  - without: _seconds
  # The older conventions' metric.
  - latency: {metric: http_server_duration_milliseconds, unit: milliseconds}
  - latency: {metric: http_server_duration, unit: milliseconds}
setup:
  buckets: >
    Add a View that gives the request's duration the explicit bucket boundaries [{buckets}].

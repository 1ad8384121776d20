gateway: ["{namespace}/{deployment}", "{namespace}/{statefulset}", "{namespace}/{daemonset}", deployment]
instance: pod
mesh: true
route: ["{dst_namespace}/{dst_service}", authority]
# Both ends count a request. Only the caller's sees those that never arrived.
where: {direction: "(?i)outbound"}
outcomes:
  # A stream that ended with no trailers, as one does that its client cancels. A real status 2 is a failure.
  - {when: {classification: "(?i)success", grpc_status: "2"}, is: unknown}
  - {when: {status_code: "200"}, grpc: grpc_status}
  # The stream broke, before or after its header.
  - {when: {classification: "(?i)failure", status_code: "|[1-3].."}, is: failed}
  - http: status_code
aborts: unanswered
arrivals: request_total
responses: response_total
latency: {metric: response_latency_ms, unit: milliseconds}
start_time: process_start_time_seconds
setup:
  signs:
    - {metric: proxy_build_info}
    - {metric: kube_pod_container_info, where: {image: '(.*/)?linkerd/proxy[:@].*'}}
  requests: >
    Scrape the proxies' `linkerd-admin` port, 4191; in Linkerd's chart, set `podMonitor.enabled`.

gateway: ["{source_workload_namespace}/{source_workload}", source_workload]
instance: pod
# The agent's merged page, and Envoy's own.
ports: [15020, 15090]
mesh: true
route:
  - when: {destination_service: '(?<name>[^.]+)\.(?<namespace>[^.]+)\.svc(\..*)?'}
    name: "{namespace}/{name}"
  # A host outside the mesh.
  - {when: {destination_service_namespace: "(?i)unknown"}, name: destination_service}
  - "{destination_service_namespace}/{destination_service_name}"
  - destination_service
# Every proxy on the path counts a request. Only the caller's sees those that never arrived.
where: {reporter: "(?i)source|waypoint"}
# In ambient mode a caller has no proxy of its own.
fallback: {reporter: "(?i)waypoint"}
unless: {destination_service: "(?i)unknown", destination_service_name: "(?i)BlackHoleCluster"}
outcomes:
  # The call had ended well, whatever its client did next.
  - {when: {response_code: "200", grpc_response_status: "0"}, is: success}
  # The client closed its connection or reset its stream, perhaps after a 200 header.
  - {when: {response_flags: "(?i)(.*,)?(DC|DR)(,.*)?"}, is: abandoned}
  - {when: {response_flags: "(?i)(.*,)?(UT|SI|UMSDR)(,.*)?"}, is: timed_out}
  # External authorization denied it, or it was no valid HTTP. A 5xx says that the authorizer itself has failed.
  - {when: {response_flags: "(?i)(.*,)?(UAEX|DPE|IH)(,.*)?", response_code: "[^5].*"}, is: local}
  # No response, though the client stayed, or one that the backend broke off.
  - {when: {response_code: "0", response_flags: "[A-Za-z].*"}, is: failed}
  - {when: {response_code: "200", response_flags: "(?i)(.*,)?(UC|UR|UPE)(,.*)?"}, is: failed}
  - {when: {response_code: "200"}, grpc: grpc_response_status}
  - http: response_code
responses: istio_requests_total
latency: {metric: istio_request_duration_milliseconds, unit: milliseconds}
renamed: {without: [_total, _milliseconds]}
snippets:
  # A waypoint ignores a workload selector.
  - when: {reporter: "(?i)waypoint"}
  - {format: istio, names: {caller: "{source_canonical_service}", caller_namespace: "{source_workload_namespace}"}}
  - {format: istio, names: {caller: "{source_workload}", caller_namespace: "{source_workload_namespace}"}}
  - format: istio
setup:
  signs:
    - {metric: istio_build}
    - {metric: kube_pod_container_info, where: {image: '(.*/)?proxyv2[:@].*'}}
  requests: >
    Scrape /stats/prometheus on port 15090 of the gateways, sidecars and waypoints.
  buckets: >
    Annotate the calling pods with `sidecar.istio.io/statsHistogramBuckets: '{"istiocustom":[{buckets}]}'`.

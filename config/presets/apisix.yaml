instance: pod
# Its own `route` is an id, or a name with the plugin's `prefer_name`.
route: route
# Requests that matched no route.
unless: {route: ""}
# The other kinds of latency time the same requests again, and APISIX's own replies too.
where: {type: "|upstream"}
outcomes:
  # With no node, no backend was chosen. Newer versions name the source.
  - {when: {node: "", response_source: "|apisix", code: "[23]..|40[0-79]|41.|42[0-8]"}, is: local}
  - http: code
responses: apisix_http_status
latency: {metric: apisix_http_latency, unit: milliseconds}
setup:
  signs:
    - {metric: apisix_node_info}
    - {metric: kube_pod_container_info, where: {image: '(.*/)?apisix[:@].*'}}
  requests: >
    Add the `prometheus` plugin to a global rule, with `prefer_name: true`, and scrape /apisix/prometheus/metrics.
  buckets: >
    Set `plugin_attr: {prometheus: {default_buckets: [{buckets}]}}`.

# The exporters behind a route that are read with no configuration. docs/signals.md explains the keys.
deployments:
  workload: deployment
  ready: kube_deployment_status_replicas_ready
  wanted: kube_deployment_spec_replicas
  updated: kube_deployment_status_replicas_updated
  existing: kube_deployment_status_replicas
statefulsets:
  workload: statefulset
  ready: kube_statefulset_status_replicas_ready
  wanted: kube_statefulset_replicas
  updated: kube_statefulset_status_replicas_updated
  existing: kube_statefulset_status_replicas
daemonsets:
  workload: daemonset
  ready: kube_daemonset_status_number_ready
  wanted: kube_daemonset_status_desired_number_scheduled
  updated: kube_daemonset_status_updated_number_scheduled
  existing: kube_daemonset_status_current_number_scheduled
autoscalers:
  workload: horizontalpodautoscaler
  most_replicas: kube_horizontalpodautoscaler_spec_max_replicas
  target_percent:
    metric: kube_horizontalpodautoscaler_spec_target_metric
    where: {metric_name: cpu, metric_target_type: utilization}
restarts:
  service: []
  restarts: kube_pod_container_status_restarts_total
  out_of_memory: {metric: kube_pod_container_status_last_terminated_reason, where: {reason: OOMKilled}}
cadvisor:
  resource: cpu
  name: container
  service: []
  # The pod's total has no container, and the pause container has none or is POD.
  busy_seconds: {metric: container_cpu_usage_seconds_total, unless: {container: "|POD"}}
  periods: {metric: container_cpu_cfs_periods_total, unless: {container: "|POD"}}
  throttled_periods: {metric: container_cpu_cfs_throttled_periods_total, unless: {container: "|POD"}}
  size: {metric: kube_pod_container_resource_limits, where: {resource: cpu}}
  requested: {metric: kube_pod_container_resource_requests, where: {resource: cpu}}

hikaricp:
  resource: connection_pool
  name: pool
  busy_seconds: hikaricp_connections_usage_seconds_sum
  releases: hikaricp_connections_usage_seconds_count
  in_use: hikaricp_connections_active
  size: hikaricp_connections_max
  waiting: hikaricp_connections_pending
hikaricp-native:
  resource: connection_pool
  name: pool
  busy_seconds: {metric: hikaricp_connection_usage_millis_sum, unit: milliseconds}
  releases: hikaricp_connection_usage_millis_count
  in_use: hikaricp_active_connections
  size: hikaricp_max_connections
  waiting: hikaricp_pending_threads
go-sql:
  resource: connection_pool
  name: db_name
  in_use: go_sql_in_use_connections
  size: go_sql_max_open_connections
  waited_seconds: go_sql_wait_duration_seconds_total
pgxpool:
  resource: connection_pool
  name: db_name
  in_use: pgxpool_acquired_conns
  size: pgxpool_max_conns
pgbouncer:
  resource: connection_pool
  shared: true
  # The size is by the name that clients use, which is the pools' `database`.
  name: [name, database]
  service: [name, database, service, app, job]
  in_use: pgbouncer_pools_server_active_connections
  size: pgbouncer_databases_pool_size
  waiting: pgbouncer_pools_client_waiting_connections
opentelemetry:
  resource: connection_pool
  name: [db_client_connection_pool_name, pool_name]
  busy_seconds: db_client_connection_use_time_seconds_sum
  releases: db_client_connection_use_time_seconds_count
  in_use: {metric: db_client_connection_count, where: {db_client_connection_state: used}}
  size: db_client_connection_max
  waiting: db_client_connection_pending_requests
# The names that most agents still use.
opentelemetry-plural:
  resource: connection_pool
  name: pool_name
  busy_seconds:
    - db_client_connections_use_time_seconds_sum
    - {metric: db_client_connections_use_time_milliseconds_sum, unit: milliseconds}
  releases: [db_client_connections_use_time_seconds_count, db_client_connections_use_time_milliseconds_count]
  in_use: {metric: db_client_connections_usage, where: {state: used}}
  size: db_client_connections_max
  waiting: db_client_connections_pending_requests

tomcat:
  resource: workers
  name: name
  in_use: tomcat_threads_busy_threads
  size: tomcat_threads_config_max_threads
jetty:
  resource: workers
  in_use: jetty_threads_busy
  size: jetty_threads_config_max
  waiting: jetty_threads_jobs
puma:
  resource: workers
  free: puma_pool_capacity
  size: puma_max_threads
  waiting: puma_backlog
# `pm.max_children` is not exported, and the processes that there are may be far fewer. So it has no size.
php-fpm:
  resource: workers
  name: pool
  in_use: phpfpm_active_processes
  waiting: phpfpm_listen_queue

micrometer-cache:
  name: cache
  hits: {metric: cache_gets_total, where: {result: hit}}
  misses: {metric: cache_gets_total, where: {result: miss}}
redis:
  shared: true
  hits: redis_keyspace_hits_total
  misses: redis_keyspace_misses_total

# /etc/prometheus/prometheus.yml
global:
  scrape_interval: 15s
  evaluation_interval: 15s

rule_files: [/etc/prometheus/separatrix-rules.yaml]

alerting:
  alertmanagers:
    - static_configs: [{targets: ["127.0.0.1:9093"]}]

scrape_configs:
  # The job's name becomes the gateway's.
  - job_name: haproxy
    static_configs: [{targets: ["127.0.0.1:8405"]}]

  - job_name: separatrix
    # Or a label of the target, such as `team`, would replace the route's.
    honor_labels: true
    static_configs: [{targets: ["127.0.0.1:9797"]}]

# /etc/prometheus/alertmanager.yml. For routing by team and severity, see ../prometheus/alertmanager.yaml.
route:
  receiver: chat
  # Each route by itself, so that a second storm does not wait behind the first.
  group_by: [alertname, gateway, route, pool]
  group_wait: 5s
  group_interval: 30s
  routes:
    - {matchers: [severity="critical"], receiver: on-call}

# A route that goes from bad to worse is told of once.
inhibit_rules:
  - source_matchers: [alertname="SeparatrixSustainingFailure", severity="critical"]
    target_matchers: [alertname=~"SeparatrixLoopConfirmed|SeparatrixOutage|SeparatrixDegraded|SeparatrixNearEdge"]
    equal: &same_route [gateway, route, pool]
  - source_matchers: [alertname="SeparatrixOutage"]
    target_matchers: [alertname=~"SeparatrixDegraded|SeparatrixNearEdge"]
    equal: *same_route
  - source_matchers: [alertname="SeparatrixDegraded"]
    target_matchers: [alertname="SeparatrixNearEdge"]
    equal: *same_route

receivers:
  # Warnings and tickets. Give it slack_configs or the like.
  - name: chat
  # Pages. Put your own here, such as pagerduty_configs.
  - name: on-call
    webhook_configs: [{url: "http://127.0.0.1:5001/"}]

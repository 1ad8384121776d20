# An example: each team gets its own routes' alerts, only a loop or an outage wakes anyone, and it wakes them once.
# The receivers deliver nowhere until you give them an integration.
route:
  receiver: platform-chat
  # Warnings: a cause that many routes share makes one notification for each team.
  group_by: [alertname, cluster, scope, team]
  group_wait: 30s
  # An alert that joins a group, or fires again, waits up to this long.
  group_interval: 1m
  repeat_interval: 4h
  routes:
    # One of these for each team. `namespace="shop"` works as well, where routes have no labels of their own.
    - matchers: [team="payments"]
      receiver: payments-chat
      routes:
        - &page
          matchers: [severity="critical"]
          receiver: payments-pager
          # Each route pages by itself. In a group, a second storm would wait, and then join an acknowledged incident.
          group_by: &each_route [alertname, cluster, scope, gateway, route, pool, route_namespace, team]
          group_wait: 10s
          group_interval: 30s
        - &ticket
          matchers: [severity="ticket"]
          receiver: payments-tickets
          group_by: *each_route
          # Alertmanager forgets what it has sent after 5 days, unless --data.retention is raised.
          repeat_interval: 4d
    # A team that is woken for a loop only once it is confirmed. While it is suspected, the page goes to its chat.
    - matchers: [team="reports"]
      receiver: reports-chat
      routes:
        - matchers: [alertname="SeparatrixLoopConfirmed"]
          receiver: reports-pager
          group_by: *each_route
          group_wait: 10s
        - matchers: [alertname="SeparatrixOutage", severity="critical"]
          receiver: reports-pager
          group_by: *each_route
          group_wait: 10s
        - <<: *ticket
          receiver: reports-tickets
    # A storm on a route that no team has claimed must still wake someone.
    - <<: *page
      receiver: platform-pager
    - <<: *ticket
      receiver: platform-tickets

inhibit_rules:
  - source_matchers: [alertname=~"SeparatrixSustainingFailure|SeparatrixOutage"]
    target_matchers: [alertname=~"SeparatrixDegraded|SeparatrixNearEdge"]
    # The owner is part of it, so that one team's page does not hide another's warning about the same pool.
    equal: &same_subject [cluster, scope, gateway, route, pool, route_namespace, team]
  # Only an alert that has woken someone may hide another page.
  - source_matchers: [alertname="SeparatrixSustainingFailure", severity="critical", team!="reports"]
    target_matchers: [alertname="SeparatrixOutage"]
    equal: *same_subject
  - source_matchers: [alertname="SeparatrixDegraded"]
    target_matchers: [alertname="SeparatrixNearEdge"]
    equal: *same_subject
  # Without the daemon, or its source, every gateway is stale.
  - source_matchers: [alertname=~"SeparatrixAbsent|SeparatrixBlind"]
    target_matchers: [alertname="SeparatrixStale"]
    equal: [cluster]

# Add pagerduty_configs, slack_configs or the like, with `send_resolved: true`. The annotations worth showing are
# summary, description, page_url and runbook_url.
receivers:
  - name: platform-chat
  - name: platform-pager
  - name: platform-tickets
  - name: payments-chat
  - name: payments-pager
  - name: payments-tickets
  - name: reports-chat
  - name: reports-pager
  - name: reports-tickets

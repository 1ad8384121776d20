# promtool test rules deploy/prometheus/rules.test.yaml
#
# One sample a minute: `0x4 1x2` is 0 in minutes 0 to 4, and 1 in minutes 5 to 7. `stale` ends a series.
# A replica is being scraped while it has separatrix_build_info, and has a verdict while its state `unknown` is 0.
# Other states are given only where a description needs them.
# promtool runs every group each minute, so an alert ends in the minute after a good verdict.
rule_files: [rules.yaml]
evaluation_interval: 1m
group_eval_order: [separatrix-page, separatrix-other-pages, separatrix-ends, separatrix-warnings, separatrix-risks, separatrix-daemon]

tests:
  - name: two replicas make one page, with the route's labels and one replica's figures, and the limit comes first
    interval: 1m
    input_series:
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", gateway="edge", route="shop/cart", route_namespace="shop", team="payments", instance="a", pod="a", namespace="monitoring"}', values: _ 2 2}
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", gateway="edge", route="shop/cart", route_namespace="shop", team="payments", instance="b", pod="b", namespace="monitoring"}', values: 0 0 1}
      - {series: 'separatrix_route_state{state="sustaining_failure", gateway="edge", route="shop/cart", instance="a"}', values: 0 1 1}
      - {series: 'separatrix_route_state{state="degraded", gateway="edge", route="shop/cart", instance="b"}', values: 1 1 0}
      - {series: 'separatrix_route_arrival_rate{gateway="edge", route="shop/cart", instance="b"}', values: 7x2}
      - {series: 'separatrix_route_arrival_rate{gateway="edge", route="shop/cart", instance="a"}', values: 12345.6x2}
      - {series: 'separatrix_route_goodput_rate{gateway="edge", route="shop/cart", instance="a"}', values: 0.512x2}
      - {series: 'separatrix_route_capacity_rate{gateway="edge", route="shop/cart", instance="a"}', values: 6000x2}
      - {series: 'separatrix_route_amplification{gateway="edge", route="shop/cart", instance="a"}', values: 2.96x2}
      - {series: 'separatrix_route_admit_rate{gateway="edge", route="shop/cart", instance="a"}', values: 3900x2}
      - {series: 'separatrix_route_admit_rate_per_instance{gateway="edge", route="shop/cart", instance="a"}', values: 1950x2}
      - {series: 'separatrix_route_hold_seconds{gateway="edge", route="shop/cart", instance="a"}', values: 60x2}
      - {series: 'separatrix_route_trigger{trigger="ended", gateway="edge", route="shop/cart", instance="a"}', values: 1x2}
      - {series: 'separatrix_route_mechanism{mechanism="client_retries", certainty="confirmed", gateway="edge", route="shop/cart", route_namespace="shop", team="payments", instance="a"}', values: _ 1 1}
      - {series: 'separatrix_route_lever{lever="retry_budget", gateway="edge", route="shop/cart", instance="a"}', values: 1x2}
    alert_rule_test:
      - {eval_time: 0m, alertname: SeparatrixSustainingFailure}
      - eval_time: 1m
        alertname: SeparatrixSustainingFailure
        exp_alerts:
          - exp_labels: {severity: critical, gateway: edge, route: shop/cart, route_namespace: shop, namespace: shop, team: payments}
            exp_annotations:
              summary: "shop/cart on edge went into a failure that does not end by itself: a retry storm from its clients."
              description: |-
                Admit at most 3900/s (1950/s per gateway instance) for at least 60 s, to drain the queue.
                To be led through it, run: separatrix recover shop/cart --gateway=edge --config=/etc/separatrix
                shop/cart on edge is failing, and would stay down if the cause went away. Confirmed: a retry storm from its clients. Attempts: 12346/s. Goodput: 0.51/s. Capacity: 6000/s. Attempts per request: 3. The cause has ended.
                Give retries a budget, with backoff and jitter.
                A restart will not help: the retries fill the queue again at once.
                Runbook: http://localhost:9797/runbooks#client_retries
              page_url: http://localhost:9797/?scope=&gateway=edge&route=shop%2Fcart
              runbook_url: http://localhost:9797/runbooks#separatrixsustainingfailure
    promql_expr_test:
      - eval_time: 2m
        expr: route:separatrix_alert:max
        exp_samples:
          - labels: route:separatrix_alert:max{alert="SeparatrixSustainingFailure", severity="critical", gateway="edge", route="shop/cart", route_namespace="shop", team="payments"}
            value: 2

  - name: a page lasts through a long recovery, unknown and an outage of the daemon, and ends on a good verdict
    interval: 1m
    input_series:
      - {series: 'separatrix_build_info{instance="old"}', values: 1x400 stale}
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", gateway="g", route="r", instance="old"}', values: 1x4 0x374 stale}
      - {series: 'separatrix_route_state{state="recovering", gateway="g", route="r", instance="old"}', values: 0x4 1x374 0x20 stale}
      - {series: 'separatrix_route_state{state="unknown", gateway="g", route="r", instance="old"}', values: 0x379 1x20 stale}
      - {series: 'separatrix_build_info{instance="new"}', values: _x420 1x20}
      - {series: 'separatrix_route_state{state="unknown", gateway="g", route="r", instance="new"}', values: _x420 1x4 0x15}
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", gateway="g", route="r", instance="new"}', values: _x425 0x4 stale _ 0x8}
    alert_rule_test:
      - eval_time: 379m
        alertname: SeparatrixSustainingFailure
        exp_alerts:
          - exp_labels: {severity: critical, gateway: g, route: r}
            exp_annotations:
              <<: &page_for_r
                summary: r on g may be in a failure that does not end by itself.
                page_url: &url_of_r http://localhost:9797/?scope=&gateway=g&route=r
                runbook_url: &page_runbook http://localhost:9797/runbooks#separatrixsustainingfailure
              description: |-
                Keep the limit, and raise it in steps. The route's page says when to lift it.
                r on g is serving again.
      - eval_time: 419m
        alertname: SeparatrixSustainingFailure
        exp_alerts:
          - exp_labels: {severity: critical, gateway: g, route: r}
            exp_annotations:
              <<: *page_for_r
              description: &no_verdict >-
                Check the route by other means: no replica has a fresh verdict of failure. The alert stays until it is
                seen to be well, or for 6 hours without a verdict.
    promql_expr_test:
      # Minutes 0 to 430 without a break. The plain failure that follows does not bring it back.
      - eval_time: 440m
        expr: &minutes_paged sum by (route) (count_over_time(ALERTS{alertname="SeparatrixSustainingFailure"}[1d]))
        exp_samples: [{labels: '{route="r"}', value: 431}]

  - name: an alert ends with one 0, a healthy route records nothing, and one that is gone goes quiet after 6 hours
    interval: 1m
    input_series:
      - {series: 'separatrix_build_info', values: 1x361}
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", gateway="g", route="well"}', values: 1 1 stale}
      - {series: 'separatrix_route_state{state="unknown", gateway="g", route="well"}', values: 0x361}
      - {series: 'separatrix_route_state{state="unknown", gateway="g", route="healthy"}', values: 0x361}
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", gateway="g", route="gone"}', values: 1 stale}
      - {series: 'separatrix_route_alert{alert="SeparatrixDegraded", severity="warning", gateway="g", route="gone too"}', values: 1 stale}
    promql_expr_test:
      - eval_time: 2m
        expr: &recorded '{__name__=~"route:.+"}'
        exp_samples:
          - {labels: 'route:separatrix_alert:over{alert="SeparatrixSustainingFailure", severity="critical", gateway="g", route="well"}', value: 1}
      - eval_time: 3m
        expr: *recorded
        exp_samples:
          - {labels: 'route:separatrix_alert:open{alert="SeparatrixSustainingFailure", severity="critical", gateway="g", route="well"}', value: 0}
      - {eval_time: 4m, expr: *recorded}
      - eval_time: 359m
        expr: &firing count by (alertname, cluster, scope, route, pool, team) (ALERTS{alertstate="firing", alertname!~"SeparatrixAbsent|SeparatrixBlind"})
        exp_samples:
          - {labels: '{alertname="SeparatrixSustainingFailure", route="gone"}', value: 1}
          - {labels: '{alertname="SeparatrixDegraded", route="gone too"}', value: 1}
      - {eval_time: 361m, expr: *firing}

  - name: a new diagnosis rewords the page, and a confirmation fires beside it until the route is well
    interval: 1m
    input_series:
      - {series: 'separatrix_build_info', values: 1x11}
      - {series: 'separatrix_route_state{state="unknown", gateway="g", route="r"}', values: 0x6 1 1 0x3}
      - {series: 'separatrix_route_state{state="sustaining_failure", gateway="g", route="r"}', values: 1x5 0x4 1}
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", gateway="g", route="r"}', values: 1 1 2 2 1 1 0 stale _ _ _ 1}
      - {series: 'separatrix_route_alert{alert="SeparatrixLoopConfirmed", severity="warning", gateway="g", route="r"}', values: 0 0 2 2 0 0 0 stale _ _ _ 0}
      - {series: 'separatrix_route_mechanism{mechanism="backlog", certainty="suspected", gateway="g", route="r", alongside="slow_backend", next_check="wait"}', values: 1 1 stale _x8 1}
      - {series: 'separatrix_route_mechanism{mechanism="cold_cache", certainty="confirmed", gateway="g", route="r"}', values: _ _ 1 1 stale}
      - {series: 'separatrix_route_mechanism{mechanism="cold_cache", certainty="suspected", gateway="g", route="r"}', values: _x4 1 1 stale}
      - {series: 'separatrix_route_mechanism{mechanism="outage", certainty="confirmed", gateway="g", route="r"}', values: _x6 1 stale}
      - {series: 'separatrix_route_alternative{mechanism="cold_cache", gateway="g", route="r"}', values: 2 2 stale}
      - {series: 'separatrix_route_alternative{mechanism="outage", gateway="g", route="r"}', values: 1 1 stale}
    alert_rule_test:
      - {eval_time: 1m, alertname: SeparatrixLoopConfirmed}
      - eval_time: 1m
        alertname: SeparatrixSustainingFailure
        exp_alerts:
          - exp_labels: {severity: critical, gateway: g, route: r}
            exp_annotations:
              summary: "r on g may be in a failure that does not end by itself: probably a backlog of dead requests."
              description: |-
                Cut the load, then refill it in steps.
                To be led through it, run: separatrix recover r --gateway=g --config=/etc/separatrix
                r on g is failing, and might stay down if the cause went away. Suspected: a backlog of dead requests. Not ruled out: an outage; a cold cache. Also at work: a slow backend or dependency. Limit first, then mend that.
                The next minute or two should settle it.
                Runbook: http://localhost:9797/runbooks#backlog
              runbook_url: *page_runbook
              page_url: *url_of_r
      - eval_time: 4m
        alertname: SeparatrixLoopConfirmed
        exp_alerts:
          - exp_labels: {severity: warning, gateway: g, route: r}
            exp_annotations:
              summary: "r on g is confirmed to be held down by a loop: probably a cold cache."
              description: |-
                Cut the load, then refill it in steps.
                To be led through it, run: separatrix recover r --gateway=g --config=/etc/separatrix
                r on g is failing, and might stay down if the cause went away. Suspected: a cold cache.
                Runbook: http://localhost:9797/runbooks#cold_cache
              runbook_url: http://localhost:9797/runbooks#separatrixloopconfirmed
              page_url: *url_of_r
      - eval_time: 8m
        alertname: SeparatrixSustainingFailure
        exp_alerts:
          - exp_labels: {severity: critical, gateway: g, route: r}
            exp_annotations:
              summary: r on g went into a failure that does not end by itself.
              description: *no_verdict
              runbook_url: *page_runbook
              page_url: *url_of_r
      # The next storm starts as a suspicion again.
      - {eval_time: 11m, alertname: SeparatrixLoopConfirmed}
    promql_expr_test:
      - eval_time: 11m
        expr: route:separatrix_alert:open
        exp_samples: [{labels: 'route:separatrix_alert:open{alert="SeparatrixSustainingFailure", severity="critical", gateway="g", route="r"}', value: 1}]
      # One series each, with no break.
      - eval_time: 11m
        expr: count_over_time(ALERTS{alertstate="firing", route="r"}[1d])
        exp_samples:
          - {labels: '{alertname="SeparatrixSustainingFailure", alertstate="firing", severity="critical", gateway="g", route="r"}', value: 11}
          - {labels: '{alertname="SeparatrixLoopConfirmed", alertstate="firing", severity="warning", gateway="g", route="r"}', value: 8}

  - name: a starved route is named in its culprit's page, starts none of its own, and keeps one that it already has
    interval: 1m
    input_series:
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", gateway="g", route="r"}', values: 1x2}
      - {series: 'separatrix_route_state{state="sustaining_failure", gateway="g", route="r"}', values: 1x2}
      - {series: 'separatrix_route_mechanism{mechanism="cold_cache", certainty="suspected", gateway="g", route="r"}', values: 1x2}
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", gateway="g", route="v"}', values: 0x2}
      - {series: 'separatrix_route_held_by{held_by="r", held_by_gateway="g", gateway="g", route="v"}', values: 1x2}
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", gateway="g", route="earlier"}', values: 1 0 0}
      - {series: 'separatrix_route_state{state="sustaining_failure", gateway="g", route="earlier"}', values: 1x2}
      - {series: 'separatrix_route_held_by{held_by="r", held_by_gateway="g", gateway="g", route="earlier"}', values: _ 1 1}
      - {series: 'separatrix_route_held_by{held_by="r", held_by_gateway="g", gateway="g", route="elsewhere", scope="eu"}', values: 1x2}
    alert_rule_test:
      - eval_time: 2m
        alertname: SeparatrixSustainingFailure
        exp_alerts:
          - exp_labels: {severity: critical, gateway: g, route: r}
            exp_annotations:
              summary: "r on g may be in a failure that does not end by itself: probably a cold cache."
              description: |-
                Cut the load, then refill it in steps.
                To be led through it, run: separatrix recover r --gateway=g --config=/etc/separatrix
                r on g is failing, and might stay down if the cause went away. Suspected: a cold cache. It starves earlier, v.
                Runbook: http://localhost:9797/runbooks#cold_cache
              runbook_url: *page_runbook
              page_url: *url_of_r
          - exp_labels: {severity: critical, gateway: g, route: earlier}
            exp_annotations:
              summary: earlier on g may be in a failure that does not end by itself.
              description: |-
                Start with r on g, which starves this route.
                earlier on g is failing, and would stay down if the cause went away.
              runbook_url: *page_runbook
              page_url: http://localhost:9797/?scope=&gateway=g&route=earlier

  - name: a suspected plain failure promises nothing, and says what to check
    interval: 1m
    input_series:
      - {series: 'separatrix_route_alert{alert="SeparatrixDegraded", severity="warning", gateway="g", route="r"}', values: "1"}
      - {series: 'separatrix_route_state{state="degraded", gateway="g", route="r"}', values: "1"}
      - {series: 'separatrix_route_mechanism{mechanism="outage", certainty="suspected", gateway="g", route="r"}', values: "1"}
    alert_rule_test:
      - eval_time: 0m
        alertname: SeparatrixDegraded
        exp_alerts:
          - exp_labels: {severity: warning, gateway: g, route: r}
            exp_annotations:
              summary: "r on g is failing: probably an outage."
              description: |-
                Check the backend, what it depends on, and whether demand has risen.
                r on g is failing, and no loop is seen to hold it down, but one is not ruled out. Suspected: an outage.
                Runbook: http://localhost:9797/runbooks#outage
              runbook_url: http://localhost:9797/runbooks#separatrixdegraded
              page_url: *url_of_r

  - name: an outage pages, and puts mending before the limit
    interval: 1m
    input_series:
      - {series: 'separatrix_route_alert{alert="SeparatrixOutage", severity="critical", gateway="g", route="r"}', values: 0 1}
      - {series: 'separatrix_route_state{state="degraded", gateway="g", route="r"}', values: 1 1}
      - {series: 'separatrix_route_mechanism{mechanism="slow_backend", certainty="confirmed", gateway="g", route="r"}', values: 1 1}
      - {series: 'separatrix_route_lever{lever="limit_before_mending", gateway="g", route="r"}', values: 1 1}
      - {series: 'separatrix_route_admit_rate{gateway="g", route="r"}', values: 6 6}
    alert_rule_test:
      - {eval_time: 0m, alertname: SeparatrixOutage}
      - eval_time: 1m
        alertname: SeparatrixOutage
        exp_alerts:
          - exp_labels: {severity: critical, gateway: g, route: r}
            exp_annotations:
              summary: "r on g went down: a slow backend or dependency."
              description: |-
                Mend the cause, but set a limit just before the backend comes back: retries may knock it over again.
                Admit at most 6/s, to drain the queue.
                r on g is failing, and no loop is seen to hold it down. Confirmed: a slow backend or dependency.
                Shedding load or more replicas will not cure it.
                Runbook: http://localhost:9797/runbooks#slow_backend
              runbook_url: http://localhost:9797/runbooks#separatrixoutage
              page_url: *url_of_r

  - name: a replica that disagrees cannot end a page while the other misses a scrape, or is still recovering
    interval: 1m
    input_series:
      - {series: 'separatrix_build_info{instance="a"}', values: 1 1 stale 1x4 stale 1 1}
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", gateway="g", route="r", instance="a"}', values: 1 1 stale 1 0 1 stale}
      - {series: 'separatrix_build_info{instance="b"}', values: 1x10}
      - {series: 'separatrix_route_state{state="unknown", gateway="g", route="r", instance="b"}', values: 0x10}
    promql_expr_test:
      # Nor does the scrape that is lost after its end start it again.
      - {eval_time: 10m, expr: *minutes_paged, exp_samples: [{labels: '{route="r"}', value: 7}]}

  - name: an end that lingers does not also end the next page, when that loses its data
    interval: 1m
    input_series:
      - {series: separatrix_build_info, values: 1x3}
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", gateway="g", route="r"}', values: 1 stale 1 stale}
      - {series: 'route:separatrix_alert:over{alert="SeparatrixSustainingFailure", severity="critical", gateway="g", route="r"}', values: _ 1}
    promql_expr_test:
      - {eval_time: 1m, expr: *firing}
      - {eval_time: 3m, expr: *firing, exp_samples: [{labels: '{alertname="SeparatrixSustainingFailure", route="r"}', value: 1}]}

  - name: a replica that is gone for good loses its say after 3 minutes
    interval: 1m
    input_series:
      - {series: 'separatrix_build_info{instance="a"}', values: 1 stale}
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", gateway="g", route="r", instance="a"}', values: 1 stale}
      - {series: 'separatrix_route_state{state="unknown", gateway="g", route="r", instance="b"}', values: 0x5}
    promql_expr_test:
      - {eval_time: 2m, expr: *firing, exp_samples: [{labels: '{alertname="SeparatrixSustainingFailure", route="r"}', value: 1}]}
      - {eval_time: 5m, expr: *firing}

  - name: a blind replica neither ends a page, nor holds one, nor counts the routes a second time
    interval: 1m
    input_series:
      - {series: 'separatrix_build_info{instance="a"}', values: 1x11}
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", gateway="g", route="r", instance="a"}', values: 1 stale _ _ 1x4 stale}
      - {series: 'separatrix_route_state{state="unknown", gateway="g", route="r", instance="a"}', values: 0x11}
      - {series: 'separatrix_build_info{instance="b"}', values: 1x11}
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", gateway="g", route="r", instance="b"}', values: 1 stale}
      - {series: 'separatrix_route_state{state="unknown", gateway="g", route="r", instance="b"}', values: 0 0 1x9}
      - {series: 'separatrix_gateway_routes{state="healthy", gateway="g", instance="a"}', values: _x11 1}
      - {series: 'separatrix_gateway_routes{state="unknown", gateway="g", instance="a"}', values: _x11 0}
      - {series: 'separatrix_gateway_routes{state="healthy", gateway="g", instance="b"}', values: _x11 0}
      - {series: 'separatrix_gateway_routes{state="unknown", gateway="g", instance="b"}', values: _x11 1}
    promql_expr_test:
      # Minutes 0 and 1, and 4 to 9.
      - {eval_time: 11m, expr: *minutes_paged, exp_samples: [{labels: '{route="r"}', value: 8}]}
      - {eval_time: 11m, expr: "sum(gateway_state:separatrix_routes:sum)", exp_samples: [{labels: '{}', value: 1}]}

  - name: an alert that changes hands or severity, or is turned off, leaves nothing behind
    interval: 1m
    input_series:
      - {series: 'separatrix_build_info', values: 1 1}
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", gateway="g", route="r", team="old"}', values: 1 stale}
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", gateway="g", route="r", team="new"}', values: _ 1}
      - {series: 'separatrix_route_state{state="unknown", gateway="g", route="r", team="new"}', values: _ 0}
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", gateway="g", route="demoted"}', values: 1 stale}
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="info", gateway="g", route="demoted"}', values: _ 1}
      - {series: 'separatrix_route_state{state="unknown", gateway="g", route="demoted"}', values: 0 0}
      - {series: 'separatrix_route_alert{alert="SeparatrixNearEdge", severity="warning", gateway="g", route="off"}', values: 1 stale}
      - {series: 'separatrix_route_state{state="unknown", gateway="g", route="off"}', values: 0 0}
    promql_expr_test:
      - eval_time: 2m
        expr: count by (route, team, severity) (ALERTS{route!=""})
        exp_samples:
          - {labels: '{route="r", team="new", severity="critical"}', value: 1}
          - {labels: '{route="demoted", severity="info"}', value: 1}

  - name: an outage goes on under its new owner, though the restarted daemon never saw the route work
    interval: 1m
    input_series:
      - {series: 'separatrix_build_info', values: 1x30}
      - {series: 'separatrix_route_alert{alert="SeparatrixOutage", severity="critical", gateway="g", route="r", team="old"}', values: 1x9 stale}
      - {series: 'separatrix_route_alert{alert="SeparatrixOutage", severity="critical", gateway="g", route="r", team="new"}', values: _x10 0x15 stale}
      - {series: 'separatrix_route_state{state="unknown", gateway="g", route="r"}', values: 0x30}
    promql_expr_test:
      - eval_time: 25m
        expr: count by (team) (ALERTS{route!=""})
        exp_samples: [{labels: '{team="new"}', value: 1}]
      - {eval_time: 28m, expr: 'ALERTS{route!=""}', exp_samples: []}

  - name: a pool pages once for each owner, and a healthy route does not speak for one that has vanished
    interval: 1m
    input_series:
      - {series: 'separatrix_build_info', values: 1x10}
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", scope="eu", pool="a&b", gateway="g", route="1", team="x"}', values: 1 stale}
      - {series: 'separatrix_route_state{state="sustaining_failure", scope="eu", pool="a&b", gateway="g", route="1"}', values: 1 stale}
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", scope="eu", pool="a&b", gateway="h", route="2", team="x"}', values: 0 stale}
      - {series: 'separatrix_route_state{state="degraded", scope="eu", pool="a&b", gateway="h", route="2"}', values: 1 0x10}
      - {series: 'separatrix_route_state{state="unknown", scope="eu", pool="a&b", gateway="h", route="2", team="x"}', values: 0x10}
      - {series: 'separatrix_route_state{state="recovering", scope="eu", pool="a&b", gateway="g", route="3"}', values: 1 0x10}
      - {series: 'separatrix_route_state{state="recovering", scope="eu", pool="a&b", gateway="g", route="4"}', values: 1 0x10}
      - {series: 'separatrix_route_capacity_rate{scope="eu", pool="a&b", gateway="g", route="1"}', values: "80"}
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", pool="p", gateway="g", route="5", team="x"}', values: _x5 1x5}
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", pool="p", gateway="h", route="6", team="x"}', values: _x5 1x5}
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", pool="p", gateway="h", route="7", team="y"}', values: _x5 1x5}
    alert_rule_test:
      - eval_time: 0m
        alertname: SeparatrixSustainingFailure
        exp_alerts:
          - exp_labels: {severity: critical, scope: eu, pool: a&b, team: x}
            exp_annotations:
              summary: Pool a&b in eu may be in a failure that does not end by itself.
              description: |-
                1: Cut the load, then refill it in steps.
                To be led through it, run: separatrix recover 1 --gateway=g --scope=eu --config=/etc/separatrix
                1 on g is failing, and would stay down if the cause went away. The pool's capacity: 80/s.

                2: Check the backend, what it depends on, and whether demand has risen.
                2 on h is failing, and no loop is seen to hold it down.

                3: Keep the limit, and raise it in steps. The route's page says when to lift it.
                3 on g is serving again.

                These are 3 of the pool's 4 routes that are failing or recovering.
              page_url: http://localhost:9797/?scope=eu&pool=a%26b
              runbook_url: http://localhost:9797/runbooks#separatrixsustainingfailure
    promql_expr_test:
      - eval_time: 10m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="SeparatrixSustainingFailure", scope="eu", pool="a&b", team="x"}', value: 1}
          - {labels: '{alertname="SeparatrixSustainingFailure", pool="p", team="x"}', value: 1}
          - {labels: '{alertname="SeparatrixSustainingFailure", pool="p", team="y"}', value: 1}

  - name: clusters are kept apart, whether each has its own daemon or one daemon watches them all
    interval: 1m
    input_series:
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", cluster="eu", gateway="g", route="r", instance="i"}', values: 1 stale}
      - {series: 'separatrix_route_state{state="sustaining_failure", cluster="eu", gateway="g", route="r", instance="i"}', values: 1 stale}
      - {series: 'separatrix_route_state{state="unknown", cluster="us", gateway="g", route="r", instance="i"}', values: 0x10}
      - {series: 'separatrix_route_arrival_rate{cluster="us", gateway="g", route="r", instance="i"}', values: 99x10}
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", cluster="ops1", scope="asia", gateway="g", route="r", instance="i"}', values: _ 1x4 stale}
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", cluster="ops2", scope="asia", gateway="g", route="r", instance="i"}', values: _ 1x4 stale}
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", cluster="ops1", scope="africa", gateway="g", route="r", instance="i"}', values: _ 1 stale}
      - {series: 'separatrix_route_state{state="unknown", cluster="ops2", scope="africa", gateway="g", route="r", instance="i"}', values: 0x10}
    alert_rule_test:
      - eval_time: 0m
        alertname: SeparatrixSustainingFailure
        exp_alerts:
          - exp_labels: {severity: critical, cluster: eu, gateway: g, route: r}
            exp_annotations:
              <<: *page_for_r
              description: |-
                Cut the load, then refill it in steps.
                To be led through it, run: separatrix recover r --gateway=g --config=/etc/separatrix
                r on g is failing, and would stay down if the cause went away.
    promql_expr_test:
      - eval_time: 10m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="SeparatrixSustainingFailure", cluster="eu", route="r"}', value: 1}
          - {labels: '{alertname="SeparatrixSustainingFailure", scope="asia", route="r"}', value: 1}

  - name: label values stay text
    interval: 1m
    input_series:
      - series: separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", scope="a b", gateway="{{ 1 }}%s", route="\"}\\d.*'&x=#é"}
        values: "1"
      - series: separatrix_route_state{state="sustaining_failure", scope="a b", gateway="{{ 1 }}%s", route="\"}\\d.*'&x=#é"}
        values: "1"
      - series: separatrix_route_arrival_rate{scope="a b", gateway="{{ 1 }}%s", route="\"}\\d.*'&x=#é"}
        values: "40"
    alert_rule_test:
      - eval_time: 0m
        alertname: SeparatrixSustainingFailure
        exp_alerts:
          - exp_labels: {severity: critical, scope: a b, gateway: "{{ 1 }}%s", route: '"}\d.*''&x=#é'}
            exp_annotations:
              summary: |-
                "}\d.*'&x=#é on {{ 1 }}%s in a b may be in a failure that does not end by itself.
              description: |-
                Cut the load, then refill it in steps.
                "}\d.*'&x=#é on {{ 1 }}%s is failing, and would stay down if the cause went away. Attempts: 40/s.
              page_url: http://localhost:9797/?scope=a+b&gateway=%7B%7B+1+%7D%7D%25s&route=%22%7D%5Cd.%2A%27%26x%3D%23%C3%A9
              runbook_url: http://localhost:9797/runbooks#separatrixsustainingfailure

  - name: no command is offered if a shell would read anything into a name
    interval: 1m
    input_series:
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", gateway="g", route="$(id)"}', values: "1"}
      - {series: 'separatrix_route_state{state="sustaining_failure", gateway="g", route="$(id)"}', values: "1"}
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", gateway="g", route="--yes"}', values: "1"}
      - {series: 'separatrix_route_state{state="sustaining_failure", gateway="g", route="--yes"}', values: "1"}
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", gateway="g;id", route="r"}', values: "1"}
      - {series: 'separatrix_route_state{state="sustaining_failure", gateway="g;id", route="r"}', values: "1"}
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", scope="a b", gateway="g", route="r"}', values: "1"}
      - {series: 'separatrix_route_state{state="sustaining_failure", scope="a b", gateway="g", route="r"}', values: "1"}
    alert_rule_test:
      - eval_time: 0m
        alertname: SeparatrixSustainingFailure
        exp_alerts:
          - exp_labels: {severity: critical, gateway: g, route: $(id)}
            exp_annotations:
              summary: "$(id) on g may be in a failure that does not end by itself."
              description: "Cut the load, then refill it in steps.\n$(id) on g is failing, and would stay down if the cause went away."
              page_url: http://localhost:9797/?scope=&gateway=g&route=%24%28id%29
              runbook_url: *page_runbook
          - exp_labels: {severity: critical, gateway: g, route: --yes}
            exp_annotations:
              summary: "--yes on g may be in a failure that does not end by itself."
              description: "Cut the load, then refill it in steps.\n--yes on g is failing, and would stay down if the cause went away."
              page_url: http://localhost:9797/?scope=&gateway=g&route=--yes
              runbook_url: *page_runbook
          - exp_labels: {severity: critical, gateway: g;id, route: r}
            exp_annotations:
              summary: "r on g;id may be in a failure that does not end by itself."
              description: "Cut the load, then refill it in steps.\nr on g;id is failing, and would stay down if the cause went away."
              page_url: http://localhost:9797/?scope=&gateway=g%3Bid&route=r
              runbook_url: *page_runbook
          - exp_labels: {severity: critical, scope: a b, gateway: g, route: r}
            exp_annotations:
              summary: "r on g in a b may be in a failure that does not end by itself."
              description: "Cut the load, then refill it in steps.\nr on g is failing, and would stay down if the cause went away."
              page_url: http://localhost:9797/?scope=a+b&gateway=g&route=r
              runbook_url: *page_runbook

  - name: links follow the daemon that watches the route, through a change and after it has gone
    interval: 1m
    input_series:
      - {series: 'separatrix_links_info{external_url="https://old", runbook_url="https://old/runbooks", cluster="eu", instance="i"}', values: 1 stale}
      - {series: 'separatrix_links_info{external_url="https://eu/sx", runbook_url="https://wiki/eu", cluster="eu", instance="i"}', values: _ 1 stale}
      - {series: 'separatrix_route_alert{alert="SeparatrixNearEdge", severity="warning", cluster="eu", gateway="g", route="r", instance="i"}', values: 1 1 stale}
      - {series: 'separatrix_links_info{external_url="https://ops", runbook_url="https://ops/runbooks", cluster="ops", instance="i"}', values: 1x20}
      - {series: 'separatrix_gateway_state{state="unknown", scope="asia", gateway="g", cluster="ops", instance="i"}', values: 0x20}
      - {series: 'separatrix_route_alert{alert="SeparatrixNearEdge", severity="warning", cluster="ops", scope="asia", gateway="g", route="r", instance="i"}', values: 1x20}
    alert_rule_test:
      - eval_time: 20m
        alertname: SeparatrixNearEdge
        exp_alerts:
          - exp_labels: {severity: warning, cluster: eu, gateway: g, route: r}
            exp_annotations:
              summary: r on g has little margin left.
              description: &not_near >-
                Open the route's page: it has got worse, or has no fresh verdict. The alert stays until it is seen to be
                healthy, or for 6 hours without a verdict.
              page_url: https://eu/sx/?scope=&gateway=g&route=r
              runbook_url: https://wiki/eu#separatrixnearedge
          - exp_labels: {severity: warning, scope: asia, gateway: g, route: r}
            exp_annotations:
              summary: r on g in asia has little margin left.
              description: *not_near
              page_url: https://ops/?scope=asia&gateway=g&route=r
              runbook_url: https://ops/runbooks#separatrixnearedge
    promql_expr_test:
      - eval_time: 20m
        expr: scope:separatrix_links:seen{cluster="eu"}
        exp_samples: [{labels: 'scope:separatrix_links:seen{cluster="eu", external_url="https://eu/sx", runbook_url="https://wiki/eu"}', value: 60}]

  - name: a plain failure warns when the daemon says, outlasts a gap, and never pages
    interval: 1m
    input_series:
      - {series: 'separatrix_build_info', values: 1x9 stale _x49 1x5}
      - {series: 'separatrix_route_alert{alert="SeparatrixDegraded", severity="warning", gateway="g", route="r", route_namespace="shop"}', values: 0x4 1x4 stale}
      - {series: 'separatrix_route_alert{alert="SeparatrixSustainingFailure", severity="critical", gateway="g", route="r", route_namespace="shop"}', values: 0x9 stale}
      - {series: 'separatrix_route_state{state="degraded", gateway="g", route="r"}', values: 1x9 stale}
      - {series: 'separatrix_route_state{state="unknown", gateway="g", route="r"}', values: 0x9 stale _x49 0x5}
      - {series: 'separatrix_route_goodput_rate{gateway="g", route="r"}', values: 0x9 stale}
      - {series: 'separatrix_route_trigger{trigger="ongoing", gateway="g", route="r"}', values: 1x9 stale}
      - {series: 'separatrix_route_lever{lever="circuit_breaker", gateway="g", route="r"}', values: 1x9 stale}
    alert_rule_test:
      - {eval_time: 4m, alertname: SeparatrixDegraded}
      - eval_time: 5m
        alertname: SeparatrixDegraded
        exp_alerts:
          - exp_labels: &warning_for_r {severity: warning, gateway: g, route: r, route_namespace: shop, namespace: shop}
            exp_annotations:
              <<: &degraded_r
                summary: r on g is failing.
                page_url: http://localhost:9797/?scope=&gateway=g&route=r
                runbook_url: http://localhost:9797/runbooks#separatrixdegraded
              description: |-
                Mend the cause: shedding will not cure it. A circuit breaker would spare the backend.
                r on g is failing, and no loop is seen to hold it down. Goodput: 0/s. The cause is still there.
      - eval_time: 59m
        alertname: SeparatrixDegraded
        exp_alerts: [{exp_labels: *warning_for_r, exp_annotations: {<<: *degraded_r, description: *no_verdict}}]
      - {eval_time: 61m, alertname: SeparatrixDegraded}
    promql_expr_test:
      - {eval_time: 65m, expr: *minutes_paged}

  - name: a brief trouble that is followed by silence does not grow into a warning
    interval: 1m
    input_series:
      - {series: 'separatrix_route_alert{alert="SeparatrixDegraded", severity="warning", gateway="g", route="1"}', values: 0x3 stale}
      - {series: 'separatrix_route_alert{alert="SeparatrixNearEdge", severity="warning", gateway="g", route="2"}', values: 0 0 stale}
      - {series: 'separatrix_route_state{state="unknown", gateway="g", route="2"}', values: 0 0 1x8}
    promql_expr_test:
      - {eval_time: 10m, expr: *firing}

  - name: near the edge warns when the daemon says, and does not resolve by getting worse
    interval: 1m
    input_series:
      - {series: 'separatrix_build_info', values: 1x12}
      - {series: 'separatrix_route_alert{alert="SeparatrixNearEdge", severity="warning", gateway="g", route="r", route_namespace="shop"}', values: 0 0 1x2 0x6 stale}
      - {series: 'separatrix_route_state{state="near_separatrix", gateway="g", route="r"}', values: 1x4 0x10}
      - {series: 'separatrix_route_state{state="unknown", gateway="g", route="r"}', values: 0x12}
      - {series: 'separatrix_route_utilization{gateway="g", route="r"}', values: 0.873x4}
      - {series: 'separatrix_route_time_to_edge_seconds{gateway="g", route="r"}', values: 400x4}
    alert_rule_test:
      - {eval_time: 1m, alertname: SeparatrixNearEdge}
      - eval_time: 2m
        alertname: SeparatrixNearEdge
        exp_alerts:
          - exp_labels: *warning_for_r
            exp_annotations:
              summary: r on g has little margin left.
              description: |-
                Add capacity or cut load.
                r on g is serving, but near the edge. Utilization: 87%. At this pace the edge is about 7 min away.
              page_url: http://localhost:9797/?scope=&gateway=g&route=r
              runbook_url: http://localhost:9797/runbooks#separatrixnearedge
    promql_expr_test:
      - {eval_time: 12m, expr: *firing, exp_samples: [{labels: '{alertname="SeparatrixNearEdge", route="r"}', value: 1}]}
      - {eval_time: 13m, expr: *firing}

  - name: a pool warns once for each state, and through a gap
    interval: 1m
    input_series:
      - {series: 'separatrix_route_alert{alert="SeparatrixDegraded", severity="warning", pool="p", gateway="g", route="1"}', values: 1 stale}
      - {series: 'separatrix_route_alert{alert="SeparatrixDegraded", severity="warning", pool="p", gateway="h", route="2"}', values: 1 stale}
      - {series: 'separatrix_route_alert{alert="SeparatrixNearEdge", severity="warning", pool="p", gateway="g", route="3"}', values: 1 stale}
      - {series: 'separatrix_route_alert{alert="SeparatrixNearEdge", severity="warning", pool="p", gateway="h", route="4"}', values: 1 stale}
    promql_expr_test:
      - eval_time: 10m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="SeparatrixDegraded", pool="p"}', value: 1}
          - {labels: '{alertname="SeparatrixNearEdge", pool="p"}', value: 1}

  - name: standing risks make one ticket that names them, until 25 hours after the last
    interval: 1m
    input_series:
      - {series: 'separatrix_route_standing_risk{risk="short_stall", severity="ticket", gateway="g", route="r", route_namespace="shop", instance="a"}', values: _ 1 stale}
      - {series: 'separatrix_route_standing_risk{risk="short_stall", severity="ticket", gateway="g", route="r", route_namespace="shop", instance="b"}', values: _ 1 1 stale}
      - {series: 'separatrix_route_standing_risk{risk="lost_replica", severity="ticket", gateway="g", route="r", route_namespace="shop", instance="a"}', values: _x10 1 stale}
      - {series: 'separatrix_route_standing_risk{risk="cold_cache", severity="ticket", gateway="g", route="r", route_namespace="shop", instance="a"}', values: _ 1 stale}
    alert_rule_test:
      - eval_time: 10m
        alertname: SeparatrixStandingRisk
        exp_alerts:
          - exp_labels: {severity: ticket, gateway: g, route: r, route_namespace: shop, namespace: shop}
            exp_annotations:
              summary: r on g would not survive an ordinary mishap at its peak.
              description: |-
                Warm the cache before it takes traffic, or coalesce its misses: a cold cache would overload the store.
                Add a replica: losing one would overload the rest.
                Add capacity, or give retries a budget: a stall of 5 s would start a retry storm.
                This was so within the last 25 hours. The ticket ends after 25 hours without it.
              page_url: *url_of_r
              runbook_url: http://localhost:9797/runbooks#separatrixstandingrisk
    promql_expr_test:
      - eval_time: 1505m
        expr: route:separatrix_standing_risk:open
        exp_samples: [{labels: 'route:separatrix_standing_risk:open{risk="lost_replica", severity="ticket", gateway="g", route="r", route_namespace="shop"}', value: 600}]
      # Minutes 1 to 1509, as one series.
      - eval_time: 1511m
        expr: count_values without (namespace, route_namespace, alertstate) ("minutes", count_over_time(ALERTS{route="r"}[2d]))
        exp_samples: [{labels: '{alertname="SeparatrixStandingRisk", severity="ticket", gateway="g", route="r", minutes="1509"}', value: 1}]

  - name: a ticket is one for each pool and owner, follows a new owner, and ends for good when it is turned off
    interval: 1m
    input_series:
      - {series: 'separatrix_route_standing_risk{risk="short_stall", severity="ticket", pool="p", gateway="g", route="1", team="x"}', values: _ 1 stale}
      - {series: 'separatrix_route_standing_risk{risk="cold_cache", severity="ticket", pool="p", gateway="g", route="2", team="x"}', values: _ 1 stale}
      - {series: 'separatrix_route_standing_risk{risk="cold_cache", severity="ticket", pool="p", gateway="g", route="3", team="y"}', values: _ 1 stale}
      - {series: 'separatrix_route_standing_risk{risk="cold_cache", severity="ticket", gateway="g", route="sold", team="old"}', values: _ 1 stale}
      - {series: 'separatrix_route_standing_risk{risk="short_stall", severity="ticket", gateway="g", route="sold", team="new"}', values: _ _ 1 stale}
      - {series: 'separatrix_route_standing_risk{risk="short_stall", severity="ticket", cluster="eu", gateway="g", route="off"}', values: _ 1 stale}
      - {series: 'separatrix_route_standing_risk_off{cluster="eu", gateway="g", route="off"}', values: _ _ 1 stale}
      - {series: 'separatrix_route_standing_risk{risk="short_stall", severity="ticket", cluster="us", gateway="g", route="off"}', values: _ 1 stale}
      - {series: 'separatrix_route_standing_risk{risk="short_stall", severity="ticket", cluster="ops", scope="asia", gateway="g", route="off"}', values: _ 1 stale}
      - {series: 'separatrix_route_standing_risk_off{cluster="ops", scope="asia", gateway="g", route="off"}', values: _ _ 1x9 stale}
    promql_expr_test:
      - eval_time: 1m
        expr: route:separatrix_standing_risk:seen{scope="asia"}
        exp_samples: [{labels: 'route:separatrix_standing_risk:seen{risk="short_stall", severity="ticket", scope="asia", gateway="g", route="off"}', value: 60}]
      - eval_time: 20m
        expr: *firing
        exp_samples:
          - {labels: '{alertname="SeparatrixStandingRisk", pool="p", team="x"}', value: 1}
          - {labels: '{alertname="SeparatrixStandingRisk", pool="p", team="y"}', value: 1}
          - {labels: '{alertname="SeparatrixStandingRisk", route="sold", team="new"}', value: 1}
          - {labels: '{alertname="SeparatrixStandingRisk", cluster="us", route="off"}', value: 1}

  - name: a daemon that was never scraped is absent
    interval: 1m
    alert_rule_test:
      - {eval_time: 4m, alertname: SeparatrixAbsent}
    promql_expr_test:
      - eval_time: 5m
        expr: &daemon_alerts count by (alertname, cluster, gateway, alertmanager) (ALERTS{alertstate="firing", severity="warning"})
        exp_samples: [{labels: '{alertname="SeparatrixAbsent"}', value: 1}]

  - name: a daemon that is older than the rules counts as absent
    interval: 1m
    input_series:
      - {series: separatrix_build_info, values: 1x5}
      - {series: separatrix_source_up, values: 1x5}
      - {series: separatrix_routes, values: 4x5}
    promql_expr_test:
      - {eval_time: 5m, expr: *daemon_alerts, exp_samples: [{labels: '{alertname="SeparatrixAbsent"}', value: 1}]}

  - name: a cluster's daemon is absent only when its last replica is, and is then not blind as well
    interval: 1m
    input_series:
      - {series: 'separatrix_build_info{cluster="eu", instance="a"}', values: 1 stale}
      - {series: 'separatrix_links_info{cluster="eu", instance="a"}', values: 1 stale}
      - {series: 'separatrix_build_info{cluster="eu", instance="b"}', values: 1x9 stale}
      - {series: 'separatrix_links_info{cluster="eu", instance="b"}', values: 1x9 stale}
      - {series: 'separatrix_source_up{cluster="eu", instance="b"}', values: 1x9 stale}
      - {series: 'separatrix_routes{cluster="eu", instance="b"}', values: 4x9 stale}
      - {series: 'separatrix_build_info{cluster="us"}', values: 1x30}
      - {series: 'separatrix_links_info{cluster="us"}', values: 1x30}
      - {series: 'separatrix_source_up{cluster="us"}', values: 1x30}
      - {series: 'separatrix_routes{cluster="us"}', values: 4x30}
    promql_expr_test:
      - {eval_time: 14m, expr: *daemon_alerts}
      - {eval_time: 30m, expr: *daemon_alerts, exp_samples: [{labels: '{alertname="SeparatrixAbsent", cluster="eu"}', value: 1}]}

  - name: the daemon is blind when no replica has both a source and routes
    interval: 1m
    input_series:
      - {series: 'separatrix_build_info{instance="a"}', values: 1x20}
      - {series: 'separatrix_links_info{instance="a"}', values: 1x20}
      - {series: 'separatrix_source_up{instance="a"}', values: 0x20}
      - {series: 'separatrix_routes{instance="a"}', values: 4x20}
      - {series: 'separatrix_build_info{instance="b"}', values: 1x20}
      - {series: 'separatrix_links_info{instance="b"}', values: 1x20}
      - {series: 'separatrix_source_up{instance="b"}', values: 1x20}
      - {series: 'separatrix_routes{instance="b"}', values: 4x9 0x9 4}
    alert_rule_test:
      - {eval_time: 14m, alertname: SeparatrixBlind}
      - {eval_time: 20m, alertname: SeparatrixBlind}
    promql_expr_test:
      - {eval_time: 15m, expr: *daemon_alerts, exp_samples: [{labels: '{alertname="SeparatrixBlind"}', value: 1}]}

  - name: a gateway is stale when most of its routes are on every replica, and stays so once it is forgotten
    interval: 1m
    input_series:
      - {series: 'separatrix_gateway_routes{state="unknown", gateway="dark", instance="a"}', values: 1x14 stale}
      - {series: 'separatrix_route_stale{gateway="dark", route="1", instance="a"}', values: 1x14 stale}
      - {series: 'separatrix_gateway_routes{state="unknown", gateway="half", instance="a"}', values: 1x60}
      - {series: 'separatrix_gateway_routes{state="healthy", gateway="half", instance="a"}', values: 1x60}
      - {series: 'separatrix_route_stale{gateway="half", route="1", instance="a"}', values: 1x60}
      - {series: 'separatrix_gateway_routes{state="unknown", gateway="seen by b", instance="a"}', values: 1x60}
      - {series: 'separatrix_route_stale{gateway="seen by b", route="1", instance="a"}', values: 1x60}
      - {series: 'separatrix_gateway_routes{state="healthy", gateway="seen by b", instance="b"}', values: 1x60}
      - {series: 'separatrix_gateway_routes{state="healthy", gateway="dark", instance="a"}', values: _x60 1}
    alert_rule_test:
      - {eval_time: 9m, alertname: SeparatrixStale}
      - eval_time: 59m
        alertname: SeparatrixStale
        exp_alerts:
          - exp_labels: {severity: warning, gateway: dark}
            exp_annotations:
              summary: Gateway dark has no fresh metrics.
              description: >-
                Most of its routes have no verdict, so a retry storm there would go unreported.
                Check that the gateway is up and being scraped.
              page_url: http://localhost:9797/
              runbook_url: http://localhost:9797/runbooks#separatrixstale
      - {eval_time: 60m, alertname: SeparatrixStale}
    promql_expr_test:
      - eval_time: 1m
        expr: gateway:separatrix_route_stale:ratio{gateway="half"}
        exp_samples: [{labels: 'gateway:separatrix_route_stale:ratio{gateway="half"}', value: 0.5}]

  - name: a failed reload or delivery on any replica warns once, and through a lost scrape
    interval: 1m
    input_series:
      - {series: separatrix_build_info, values: 1x10}
      - {series: separatrix_links_info, values: 1x10}
      - {series: separatrix_source_up, values: 1x10}
      - {series: separatrix_routes, values: 4x10}
      - {series: 'separatrix_config_last_reload_successful{instance="a"}', values: 0x5 stale 0 1}
      - {series: 'separatrix_config_last_reload_successful{instance="b"}', values: 1x8}
      - {series: 'separatrix_alertmanager_up{alertmanager="one:9093", instance="a"}', values: 0x5 stale 0 1}
      - {series: 'separatrix_alertmanager_up{alertmanager="one:9093", instance="b"}', values: 1x8}
      - {series: 'separatrix_alertmanager_up{alertmanager="two:9093", instance="a"}', values: 1x8}
    promql_expr_test:
      - {eval_time: 4m, expr: *daemon_alerts}
      - eval_time: 6m
        expr: *daemon_alerts
        exp_samples:
          - {labels: '{alertname="SeparatrixReloadFailed"}', value: 1}
          - {labels: '{alertname="SeparatrixDeliveryFailing", alertmanager="one:9093"}', value: 1}
      - {eval_time: 8m, expr: *daemon_alerts}

  - name: shards add up to one gateway, and their replicas do not
    interval: 1m
    input_series:
      - {series: 'separatrix_gateway_routes{gateway="g", shard="0", instance="a", state="healthy"}', values: 5}
      - {series: 'separatrix_gateway_routes{gateway="g", shard="0", instance="a2", state="healthy"}', values: 5}
      - {series: 'separatrix_gateway_routes{gateway="g", shard="1", instance="b", state="healthy"}', values: 2}
      - {series: 'separatrix_gateway_routes{gateway="g", shard="1", instance="b", state="degraded"}', values: 1}
      - {series: 'separatrix_gateway_routes{gateway="dark", shard="0", instance="a", state="healthy"}', values: 1}
      - {series: 'separatrix_gateway_routes{gateway="dark", shard="1", instance="b", state="unknown"}', values: 2}
      - {series: 'separatrix_gateway_routes{gateway="dim", shard="0", instance="a", state="healthy"}', values: 3}
      - {series: 'separatrix_gateway_routes{gateway="dim", shard="1", instance="b", state="unknown"}', values: 1}
      - {series: 'separatrix_route_stale{gateway="dark", route="1", instance="b"}', values: 1}
      - {series: 'separatrix_route_stale{gateway="dark", route="2", instance="b"}', values: 1}
      - {series: 'separatrix_route_stale{gateway="dim", route="1", instance="b"}', values: 1}
    promql_expr_test:
      - eval_time: 1m
        expr: gateway_state:separatrix_routes:sum{gateway="g", state="healthy"}
        exp_samples: [{labels: 'gateway_state:separatrix_routes:sum{gateway="g", state="healthy"}', value: 7}]
      - eval_time: 1m
        expr: gateway_state:separatrix_worst:is
        exp_samples:
          - {labels: 'gateway_state:separatrix_worst:is{gateway="g", state="degraded"}', value: 1}
          - {labels: 'gateway_state:separatrix_worst:is{gateway="dark", state="unknown"}', value: 1}
          - {labels: 'gateway_state:separatrix_worst:is{gateway="dim", state="healthy"}', value: 1}

  - name: a shard with no routes is well, and one that is blind or gone is missed
    interval: 1m
    input_series:
      - {series: 'separatrix_build_info{shard="0"}', values: 1x30}
      - {series: 'separatrix_links_info{shard="0"}', values: 1x30}
      - {series: 'separatrix_shards{shard="0"}', values: 3x30}
      - {series: 'separatrix_source_up{shard="0"}', values: 1x30}
      - {series: 'separatrix_routes{shard="0"}', values: 4x30}
      - {series: 'separatrix_build_info{shard="1"}', values: 1x30}
      - {series: 'separatrix_links_info{shard="1"}', values: 1x30}
      - {series: 'separatrix_shards{shard="1"}', values: 3x30}
      - {series: 'separatrix_source_up{shard="1"}', values: 1x9 0x9 1x10}
      - {series: 'separatrix_routes{shard="1"}', values: 0x30}
      - {series: 'separatrix_build_info{shard="2"}', values: 1x20 stale}
      - {series: 'separatrix_links_info{shard="2"}', values: 1x20 stale}
      - {series: 'separatrix_shards{shard="2"}', values: 3x20 stale}
      - {series: 'separatrix_source_up{shard="2"}', values: 1x20 stale}
      - {series: 'separatrix_routes{shard="2"}', values: 4x20 stale}
      - {series: 'separatrix_gateway_routes{gateway="g", shard="0", state="healthy"}', values: 4x30}
      - {series: 'separatrix_gateway_routes{gateway="g", shard="0", state="unknown"}', values: 0x30}
    promql_expr_test:
      - {eval_time: 9m, expr: &shard_alerts 'count by (alertname, shard, limit) (ALERTS{alertstate="firing"})'}
      - {eval_time: 16m, expr: *shard_alerts, exp_samples: [{labels: '{alertname="SeparatrixBlind", shard="1"}', value: 1}]}
      - {eval_time: 30m, expr: *shard_alerts, exp_samples: [{labels: '{alertname="SeparatrixShardMissing"}', value: 1}]}
      - eval_time: 30m
        expr: cluster:separatrix_shards:missing or gateway_state:separatrix_worst:is
        exp_samples:
          - {labels: 'cluster:separatrix_shards:missing{}', value: 1}
          - {labels: 'gateway_state:separatrix_worst:is{gateway="g", state="unknown"}', value: 1}

  - name: a limit that is reached on any replica warns once
    interval: 1m
    input_series:
      - {series: 'separatrix_limit_reached{limit="routes", instance="a"}', values: 1x3}
      - {series: 'separatrix_limit_reached{limit="routes", instance="b"}', values: 0x3}
      - {series: 'separatrix_limit_reached{limit="series", instance="a"}', values: 0x3}
    promql_expr_test:
      - {eval_time: 1m, expr: *shard_alerts}
      - {eval_time: 3m, expr: *shard_alerts, exp_samples: [{labels: '{alertname="SeparatrixLimitReached", limit="routes"}', value: 1}]}

  - name: a team whose configuration any replica has set aside is told once
    interval: 1m
    input_series:
      - {series: 'separatrix_team_config_valid{team="payments", instance="a"}', values: 0x3 1}
      - {series: 'separatrix_team_config_valid{team="payments", instance="b"}', values: 1x4}
      - {series: 'separatrix_team_config_valid{team="search", instance="a"}', values: 1x4}
    promql_expr_test:
      - {eval_time: 1m, expr: *firing}
      - {eval_time: 2m, expr: *firing, exp_samples: [{labels: '{alertname="SeparatrixTeamConfigSetAside", team="payments"}', value: 1}]}
      - {eval_time: 4m, expr: *firing}

# Rendered from the Helm chart by deploy/prometheus/render. Scrape the daemon with honor_labels: true.
groups:
  - name: separatrix-page
    rules:
      # The routes whose page is left to the route that starves them. That one must be in a loop and starved by none,
      # so that it has a page. The ranges ride out a lost scrape, and give a route 3m to come back once it is let go.
      - record: route:separatrix_page:covered
        expr: |-
          group by (scope, cluster, gateway, route) (
            last_over_time(separatrix_route_held_by[3m])
            and on (scope, cluster, held_by_gateway, held_by) label_replace(label_replace(
              group by (scope, cluster, gateway, route) (
                last_over_time(separatrix_route_mechanism{mechanism=~"client_retries|gateway_retries|backlog|cold_cache|ejection|contention"}[3m])
                unless on (scope, cluster, gateway, route) last_over_time(separatrix_route_held_by[3m])
              ),
            "held_by_gateway", "$1", "gateway", "(?s)(.*)"), "held_by", "$1", "route", "(?s)(.*)")
          )

      # The worst verdict of any replica. A route that none can judge has no series.
      # 5 is a confirmed loop and 4 any other. A loop whose page is covered counts as a plain failure, 3.
      # A storm counts for 3m after its replica was last scraped, so that one lost scrape cannot end a page.
      # A route with a scope drops `cluster`, which only says where the daemon runs. The copy keeps replicas apart.
      - record: route:separatrix_verdict:max
        expr: |-
          label_replace(
            # The labels that alerts carry. Add your routes' own here, and nowhere else.
            max by (scope, cluster, gateway, route, route_namespace, pool, team) (
              label_replace(label_replace(
                (
                     5 * separatrix_route_mechanism{mechanism=~"client_retries|gateway_retries|backlog|cold_cache|ejection|contention", certainty="confirmed"}
                  or 4 * (last_over_time(separatrix_route_state{state="sustaining_failure"}[3m]) == 1)
                ) unless on (scope, cluster, gateway, route) route:separatrix_page:covered
                or 3 * separatrix_route_mechanism
                or 3 * (separatrix_route_state{state="degraded"} == 1)
                or 2 * (separatrix_route_state{state="recovering"} == 1)
                or 1 * (separatrix_route_state{state="near_separatrix"} == 1)
                or 0 * (separatrix_route_state{state="healthy"} == 1),
              "daemon_cluster", "$1", "cluster", "(.*)"), "cluster", "", "scope", ".+")
            ),
          "namespace", "$1", "route_namespace", "(.*)")

      # 1 from a storm, 2 from its confirmation, and one 0 once the route is well. Nothing is written without a verdict,
      # so the last sample stands for 6h: longer than a monitoring outage should last, and yet a deleted route goes quiet.
      # The match leaves out the owner, so that a page still ends if the route changes hands meanwhile.
      - record: route:separatrix_storm:open
        expr: |-
          2 * sgn(route:separatrix_verdict:max == 5)
          or
            (last_over_time(route:separatrix_storm:open[6h]) > 0)
          * on (scope, cluster, gateway, route) group_left ()
            (max by (scope, cluster, gateway, route) (route:separatrix_verdict:max) >= bool 2)
          or sgn(route:separatrix_verdict:max == 4)

      # No `for`: the daemon has already waited. The diagnosis is in no label, or a change in it would page again.
      - alert: SeparatrixSustainingFailure
        expr: |-
          max without (gateway, route) (last_over_time(route:separatrix_storm:open{pool!=""}[6h]) > 0)
          or last_over_time(route:separatrix_storm:open{pool=""}[6h]) > 0
        labels:
          severity: critical
        annotations:
          summary: |-
            {{- $scope := printf "scope=%q" $labels.scope }}
            {{- if not $labels.scope }}{{ $scope = printf "scope='',cluster=%q" $labels.cluster }}{{ end }}
            {{- $all := printf "%s,gateway=%q,route=%q" $scope $labels.gateway $labels.route }}
            {{- with $labels.pool }}{{ $all = printf "%s,pool=%q" $scope . }}{{ end }}
            {{- $mechanism := "" }}
            {{- with query (printf "separatrix_route_mechanism{%s,mechanism=~'client_retries|gateway_retries|backlog|cold_cache|ejection|contention'}" $all) }}
              {{- $found := sortByLabel "mechanism" . | sortByLabel "certainty" | first }}{{ $name := $found.Labels.mechanism }}
              {{- $mechanism = or (and (eq $found.Labels.certainty "confirmed") ": ") ": probably " }}
              {{- if eq $name "backlog" }}{{ $mechanism = print $mechanism "a backlog of dead requests" }}{{ end }}
              {{- if eq $name "client_retries" }}{{ $mechanism = print $mechanism "a retry storm from its clients" }}{{ end }}
              {{- if eq $name "cold_cache" }}{{ $mechanism = print $mechanism "a cold cache" }}{{ end }}
              {{- if eq $name "contention" }}{{ $mechanism = print $mechanism "contention under load" }}{{ end }}
              {{- if eq $name "ejection" }}{{ $mechanism = print $mechanism "a restart or ejection loop" }}{{ end }}
              {{- if eq $name "gateway_retries" }}{{ $mechanism = print $mechanism "a retry storm from the gateway" }}{{ end }}
              {{- if eq $name "outage" }}{{ $mechanism = print $mechanism "an outage" }}{{ end }}
              {{- if eq $name "overload" }}{{ $mechanism = print $mechanism "more demand than capacity" }}{{ end }}
              {{- if eq $name "slow_backend" }}{{ $mechanism = print $mechanism "a slow backend or dependency" }}{{ end }}
            {{- end -}}
            {{ if gt $value 1.0 }}{{ with $labels.pool }}Pool {{ . }}{{ else }}{{ $labels.route }} on {{ $labels.gateway }}{{ end }}{{ with $labels.scope }} in {{ . }}{{ end }} went into a failure that does not end by itself{{ $mechanism }}.{{ else }}{{ with $labels.pool }}Pool {{ . }}{{ else }}{{ $labels.route }} on {{ $labels.gateway }}{{ end }}{{ with $labels.scope }} in {{ . }}{{ end }} may be in a failure that does not end by itself{{ $mechanism }}.{{ end }}
          runbook_url: "http://localhost:9797/runbooks#separatrixsustainingfailure"
          description: &description |-
            {{- define "number" }}{{ $n := first . | value }}{{ printf (or (and (lt $n 10.0) "%.2g") "%.0f") $n }}{{ end }}
            {{- define "titles" }}
              {{- if eq . "backlog" }}a backlog of dead requests{{ end }}
              {{- if eq . "client_retries" }}a retry storm from its clients{{ end }}
              {{- if eq . "cold_cache" }}a cold cache{{ end }}
              {{- if eq . "contention" }}contention under load{{ end }}
              {{- if eq . "ejection" }}a restart or ejection loop{{ end }}
              {{- if eq . "gateway_retries" }}a retry storm from the gateway{{ end }}
              {{- if eq . "outage" }}an outage{{ end }}
              {{- if eq . "overload" }}more demand than capacity{{ end }}
              {{- if eq . "slow_backend" }}a slow backend or dependency{{ end }}
            {{- end }}
            {{- define "checks" }}
              {{- if eq . "backend_effort" }}To be sure, look at the backend's CPU. In a loop it works flat out; waiting on a dependency, it idles.{{ end }}
              {{- if eq . "cut_and_refill" }}To be sure, cut load and refill it in steps. A route that then stays up was held by a loop.{{ end }}
              {{- if eq . "hit_ratio" }}To be sure, look at the cache's hit ratio. A cold cache's fell before latency rose.{{ end }}
              {{- if eq . "restarts" }}To be sure, see whether replicas keep restarting or leaving the gateway, or left just once.{{ end }}
              {{- if eq . "source_of_attempts" }}To be sure, see whether the extra attempts come from the same clients, retrying, or from new ones.{{ end }}
              {{- if eq . "wait" }}The next minute or two should settle it.{{ end }}
            {{- end }}
            {{- define "futile" }}
              {{- if eq . "backlog" }}A longer queue or timeout will not help: it only holds more dead work.{{ end }}
              {{- if eq . "client_retries" }}A restart will not help: the retries fill the queue again at once.{{ end }}
              {{- if eq . "cold_cache" }}More replicas or a restart will not help: they start cold, and the store is the limit.{{ end }}
              {{- if eq . "contention" }}More threads or connections will not help: they add to the contention.{{ end }}
              {{- if eq . "ejection" }}A restart will not help: each replica that comes back takes the whole load, and falls.{{ end }}
              {{- if eq . "gateway_retries" }}A restart will not help: the retries fill the queue again at once.{{ end }}
              {{- if eq . "outage" }}Shedding load will not cure it.{{ end }}
              {{- if eq . "overload" }}A restart will not help: it takes capacity away.{{ end }}
              {{- if eq . "slow_backend" }}Shedding load or more replicas will not cure it.{{ end }}
            {{- end }}
            {{- $scope := printf "scope=%q" $labels.scope }}
            {{- if not $labels.scope }}{{ $scope = printf "scope='',cluster=%q" $labels.cluster }}{{ end }}
            {{- $all := printf "%s,gateway=%q,route=%q" $scope $labels.gateway $labels.route }}
            {{- with $labels.pool }}{{ $all = printf "%s,pool=%q" $scope . }}{{ end }}
            {{- $in := printf "separatrix_route_state{%s,state=" $all }}
            {{- $worst := print "4 * " $in "'sustaining_failure'} or 3 * " $in "'degraded'} or 2 * " $in "'recovering'} or " $in "'near_separatrix'}" }}
            {{- $routes := query (printf "sort_desc(topk by (gateway, route) (1, (%s) > 0))" $worst) }}
            {{- range $index, $route := $routes }}{{ if lt $index 3 }}
              {{- $one := printf "{%s,gateway=%q,route=%q,instance=%q}" $scope .Labels.gateway .Labels.route .Labels.instance }}
              {{- $state := .Labels.state }}
              {{- $found := "" }}{{ $doubted := false }}
              {{- if ge .Value 3.0 }}{{ with query (print "separatrix_route_mechanism" $one) }}
                {{- $found = (first .).Labels }}{{ $doubted = eq $found.certainty "suspected" }}
              {{- end }}{{ end }}
              {{- if $index }}{{ "\n\n" }}{{ end }}{{ .Labels.route }} on {{ .Labels.gateway }}
              {{- if eq $state "sustaining_failure" }} is failing, and {{ if $doubted }}might{{ else }}would{{ end }} stay down if the cause went away.
              {{- else if eq $state "degraded" }} is failing, and no loop is seen to hold it down{{ if $doubted }}, but one is not ruled out{{ end }}.
              {{- else if eq $state "recovering" }} is serving again. Keep the limit, and raise it in steps.
              {{- else }} is serving, but near the edge. Add capacity or cut load.{{ end }}
              {{- with $found }} {{ title .certainty }}: {{ template "titles" .mechanism }}.
                {{- with query (print "sort(separatrix_route_alternative" $one ")") }} Not ruled out:
                  {{- range $rank, $other := . }}{{ if $rank }};{{ end }} {{ template "titles" .Labels.mechanism }}{{ end }}.
                {{- end }}
                {{- with .alongside }} Also at work: {{ template "titles" . }}. Limit first, then mend that.{{ end }}
                {{- with query (print "separatrix_route_held_by" $one) }}{{ with (first .).Labels }} It is starved by {{ .held_by }} on {{ .held_by_gateway }}: start there.{{ end }}{{ end }}
                {{- with query (printf "group by (route) (separatrix_route_held_by{%s,held_by_gateway=%q,held_by=%q})" $scope .gateway .route) }} It starves
                  {{- range $place, $victim := sortByLabel "route" . }}{{ if lt $place 10 }}{{ if $place }},{{ end }} {{ .Labels.route }}{{ end }}{{ end }}
                  {{- if gt (len .) 10 }} and others, {{ len . }} in all{{ end }}.
                {{- end }}
              {{- end }}
              {{- with query (print "separatrix_route_arrival_rate" $one) }} Attempts: {{ template "number" . }}/s.{{ end }}
              {{- with query (print "separatrix_route_goodput_rate" $one) }} Goodput: {{ template "number" . }}/s.{{ end }}
              {{- with query (print "separatrix_route_capacity_rate" $one) }} {{ if $labels.pool }}The pool's capacity{{ else }}Capacity{{ end }}: {{ template "number" . }}/s.{{ end }}
              {{- if eq $state "near_separatrix" }}
                {{- with query (print "100 * separatrix_route_utilization" $one) }} Utilization: {{ template "number" . }}%.{{ end }}
                {{- with query (print "ceil(separatrix_route_time_to_edge_seconds" $one " / 60)") }} At this pace the edge is about {{ template "number" . }} min away.{{ end }}
              {{- else if ne $state "recovering" }}
                {{- with query (print "separatrix_route_amplification" $one) }} Attempts per request: {{ template "number" . }}.{{ end }}
                {{- with query (print "separatrix_route_trigger" $one) }}{{ $trigger := first . | label "trigger" }}
                  {{- if eq $trigger "ended" }} The cause has ended.{{ else if eq $trigger "ongoing" }} The cause is still there.{{ end }}
                {{- end }}
                {{- with query (print "separatrix_route_admit_rate" $one) }}{{ "\n" }}To drain the queue, admit at most {{ template "number" . }}/s
                  {{- with query (print "separatrix_route_admit_rate_per_instance" $one) }} ({{ template "number" . }}/s per gateway instance){{ end }}
                  {{- with query (print "separatrix_route_hold_seconds" $one) }} for at least {{ template "number" . }} s{{ end }}.
                {{- end }}
                {{- with query (print "separatrix_route_lever" $one) }}{{ $lever := first . | label "lever" }}{{ "\n" }}
                  {{- if eq $lever "retry_budget" }}Give retries a budget, with backoff and jitter.
                  {{- else if eq $lever "shed_on_wait" }}Refuse requests that would wait over half the timeout.
                  {{- else if eq $lever "drop_expired" }}Have the backend drop work whose deadline has passed.
                  {{- else if eq $lever "circuit_breaker" }}Mend the cause: shedding will not cure it. A circuit breaker would spare the backend.
                  {{- else if eq $lever "limit_before_mending" }}Set a limit just before the backend comes back: retries may knock it over again.
                  {{- else if eq $lever "coalesce_misses" }}Let one request fetch each missing key, and fill the cache even if its client has left.
                  {{- else if eq $lever "loosen_probes" }}Keep probes out of the request queue, and loosen the liveness probe.
                  {{- else if eq $lever "limit_concurrency" }}Limit how many requests the backend runs at once.
                  {{- else if eq $lever "add_capacity" }}Fresh demand alone exceeds capacity: add workers, or keep a limit on.{{ end }}
                {{- end }}
                {{- with $found }}
                  {{- if not (or $doubted .alongside) }}{{ "\n" }}{{ template "futile" .mechanism }}{{ end }}
                  {{- with .next_check }}{{ "\n" }}{{ template "checks" . }}{{ end }}
                  {{- "\n" }}Runbook: http://localhost:9797/runbooks#{{ .mechanism }}
                {{- end }}
              {{- end }}
            {{- end }}{{ else -}}
              No replica has a fresh verdict of trouble. The alert stays until it is seen to be well, or for 6 hours without a verdict.
            {{- end }}
            {{- if gt (len $routes) 3 }}{{ "\n\n" }}These are 3 of the pool's {{ len $routes }} troubled routes.{{ end }}
          page_url: &page_url |-
            http://localhost:9797/?scope={{ urlquery $labels.scope }}
            {{- with $labels.pool }}&pool={{ urlquery . }}
            {{- else }}&gateway={{ urlquery $labels.gateway }}&route={{ urlquery $labels.route }}{{ end }}

      # Beside the page, for those who route a confirmed loop apart from a suspected one.
      - alert: SeparatrixLoopConfirmed
        expr: |-
          max without (gateway, route) (last_over_time(route:separatrix_storm:open{pool!=""}[6h]) == 2)
          or last_over_time(route:separatrix_storm:open{pool=""}[6h]) == 2
        labels:
          severity: warning
        annotations:
          summary: |-
            {{- $scope := printf "scope=%q" $labels.scope }}
            {{- if not $labels.scope }}{{ $scope = printf "scope='',cluster=%q" $labels.cluster }}{{ end }}
            {{- $all := printf "%s,gateway=%q,route=%q" $scope $labels.gateway $labels.route }}
            {{- with $labels.pool }}{{ $all = printf "%s,pool=%q" $scope . }}{{ end }}
            {{- $mechanism := "" }}
            {{- with query (printf "separatrix_route_mechanism{%s,mechanism=~'client_retries|gateway_retries|backlog|cold_cache|ejection|contention'}" $all) }}
              {{- $found := sortByLabel "mechanism" . | sortByLabel "certainty" | first }}{{ $name := $found.Labels.mechanism }}
              {{- $mechanism = or (and (eq $found.Labels.certainty "confirmed") ": ") ": probably " }}
              {{- if eq $name "backlog" }}{{ $mechanism = print $mechanism "a backlog of dead requests" }}{{ end }}
              {{- if eq $name "client_retries" }}{{ $mechanism = print $mechanism "a retry storm from its clients" }}{{ end }}
              {{- if eq $name "cold_cache" }}{{ $mechanism = print $mechanism "a cold cache" }}{{ end }}
              {{- if eq $name "contention" }}{{ $mechanism = print $mechanism "contention under load" }}{{ end }}
              {{- if eq $name "ejection" }}{{ $mechanism = print $mechanism "a restart or ejection loop" }}{{ end }}
              {{- if eq $name "gateway_retries" }}{{ $mechanism = print $mechanism "a retry storm from the gateway" }}{{ end }}
              {{- if eq $name "outage" }}{{ $mechanism = print $mechanism "an outage" }}{{ end }}
              {{- if eq $name "overload" }}{{ $mechanism = print $mechanism "more demand than capacity" }}{{ end }}
              {{- if eq $name "slow_backend" }}{{ $mechanism = print $mechanism "a slow backend or dependency" }}{{ end }}
            {{- end -}}
            {{ with $labels.pool }}Pool {{ . }}{{ else }}{{ $labels.route }} on {{ $labels.gateway }}{{ end }}{{ with $labels.scope }} in {{ . }}{{ end }} is confirmed to be held down by a loop{{ $mechanism }}.
          runbook_url: "http://localhost:9797/runbooks#separatrixloopconfirmed"
          description: *description
          page_url: *page_url

  # A group of its own, so that a thousand warnings cannot hold up a page.
  - name: separatrix-warnings
    rules:
      # Every verdict but healthy, and then one 0. Leaving healthy routes out makes it cheap to look 6h back.
      - record: route:separatrix_verdict:troubled
        expr: |-
          route:separatrix_verdict:max > 0
          or
            0 * (last_over_time(route:separatrix_verdict:troubled[6h]) > 0)
          and on (scope, cluster, gateway, route)
            route:separatrix_verdict:max

      - record: route_or_pool:separatrix_verdict:last
        expr: |-
          max without (gateway, route) (last_over_time(route:separatrix_verdict:troubled{pool!=""}[6h]) > 0)
          or last_over_time(route:separatrix_verdict:troubled{pool=""}[6h]) > 0

      # A warning needs its state throughout `for`. Only once it fires is it held until a better verdict.
      - alert: SeparatrixDegraded
        expr: |-
          max without (gateway, route) (route:separatrix_verdict:troubled{pool!=""} == 3)
          or route:separatrix_verdict:troubled{pool=""} == 3
          or
            route_or_pool:separatrix_verdict:last >= 2
          and ignoring (alertname, alertstate, severity)
            ALERTS{alertname="SeparatrixDegraded", alertstate="firing"}
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: |-
            {{- $scope := printf "scope=%q" $labels.scope }}
            {{- if not $labels.scope }}{{ $scope = printf "scope='',cluster=%q" $labels.cluster }}{{ end }}
            {{- $all := printf "%s,gateway=%q,route=%q" $scope $labels.gateway $labels.route }}
            {{- with $labels.pool }}{{ $all = printf "%s,pool=%q" $scope . }}{{ end }}
            {{- $mechanism := "" }}
            {{- with query (printf "separatrix_route_mechanism{%s,mechanism=~'.+'}" $all) }}
              {{- $found := sortByLabel "mechanism" . | sortByLabel "certainty" | first }}{{ $name := $found.Labels.mechanism }}
              {{- $mechanism = or (and (eq $found.Labels.certainty "confirmed") ": ") ": probably " }}
              {{- if eq $name "backlog" }}{{ $mechanism = print $mechanism "a backlog of dead requests" }}{{ end }}
              {{- if eq $name "client_retries" }}{{ $mechanism = print $mechanism "a retry storm from its clients" }}{{ end }}
              {{- if eq $name "cold_cache" }}{{ $mechanism = print $mechanism "a cold cache" }}{{ end }}
              {{- if eq $name "contention" }}{{ $mechanism = print $mechanism "contention under load" }}{{ end }}
              {{- if eq $name "ejection" }}{{ $mechanism = print $mechanism "a restart or ejection loop" }}{{ end }}
              {{- if eq $name "gateway_retries" }}{{ $mechanism = print $mechanism "a retry storm from the gateway" }}{{ end }}
              {{- if eq $name "outage" }}{{ $mechanism = print $mechanism "an outage" }}{{ end }}
              {{- if eq $name "overload" }}{{ $mechanism = print $mechanism "more demand than capacity" }}{{ end }}
              {{- if eq $name "slow_backend" }}{{ $mechanism = print $mechanism "a slow backend or dependency" }}{{ end }}
            {{- end -}}
            {{ with $labels.pool }}Pool {{ . }}{{ else }}{{ $labels.route }} on {{ $labels.gateway }}{{ end }}{{ with $labels.scope }} in {{ . }}{{ end }} is failing{{ $mechanism }}.
          runbook_url: "http://localhost:9797/runbooks#separatrixdegraded"
          description: *description
          page_url: *page_url

      - alert: SeparatrixNearEdge
        expr: |-
          max without (gateway, route) (route:separatrix_verdict:troubled{pool!=""} == 1)
          or route:separatrix_verdict:troubled{pool=""} == 1
          or
            route_or_pool:separatrix_verdict:last >= 1
          and ignoring (alertname, alertstate, severity)
            ALERTS{alertname="SeparatrixNearEdge", alertstate="firing"}
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "{{ with $labels.pool }}Pool {{ . }}{{ else }}{{ $labels.route }} on {{ $labels.gateway }}{{ end }}{{ with $labels.scope }} in {{ . }}{{ end }} has little margin left."
          runbook_url: "http://localhost:9797/runbooks#separatrixnearedge"
          description: *description
          page_url: *page_url

  # Ranges of 3m ride out one lost scrape, and each `for` outlasts a restart of the daemon or of what it talks to.
  - name: separatrix-daemon
    rules:
      # In a store that holds several clusters, one that has gone quiet is missed for a day.
      - alert: SeparatrixAbsent
        expr: |-
          group by (cluster) (last_over_time(separatrix_build_info[1d]))
          unless group by (cluster) (separatrix_build_info)
          or absent_over_time(separatrix_build_info[1d])
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: No separatrix daemon is being scraped.
          description: >-
            No new retry storm will be reported, and route alerts that were firing stay so for up to 6 hours.
            Look for separatrix among Prometheus's targets. If it is down there, read the daemon's log
            (kubectl logs --previous): exit status 2 is a bad configuration, and OOMKilled a memory limit that is too
            low. If it is not listed, check the scrape job, or that the ServiceMonitor has the labels that Prometheus
            selects. If it is running but the scrape times out, check the NetworkPolicy.
          runbook_url: "http://localhost:9797/runbooks#separatrixabsent"

      # The shards that have had no replica scraped.
      - record: cluster:separatrix_shards:missing
        expr: |-
          max by (cluster) (last_over_time(separatrix_shards[3m]))
          - count by (cluster) (group by (cluster, shard) (last_over_time(separatrix_shards[3m])))

      - alert: SeparatrixShardMissing
        expr: cluster:separatrix_shards:missing > 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "Shards of separatrix that are not being scraped: {{ $value }}."
          description: >-
            Their routes have no verdict, so a retry storm there would go unreported.
            `group by (shard) (separatrix_shards)` lists those that are there.
          runbook_url: "http://localhost:9797/runbooks#separatrixshardmissing"

      # One shard may well have no routes.
      - alert: SeparatrixBlind
        expr: |-
          group by (cluster, shard) (last_over_time(separatrix_build_info[3m]))
          unless group by (cluster, shard) (
            last_over_time(separatrix_source_up[3m]) == 1
            and (
              last_over_time(separatrix_routes[3m]) > 0
              or last_over_time(separatrix_shards[3m]) and on (cluster) last_over_time(separatrix_routes[3m]) > 0
            )
          )
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: "separatrix cannot read the gateways' metrics."
          runbook_url: "http://localhost:9797/runbooks#separatrixblind"
          description: "Polls are failing or find no route, so a retry storm may go unreported. The daemon's log has the error, and `separatrix doctor` says what is missing."
          page_url: "http://localhost:9797/"

      - alert: SeparatrixLimitReached
        expr: max by (cluster, shard, limit) (last_over_time(separatrix_limit_reached[3m])) == 1
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "separatrix is leaving routes out, at its limit on {{ $labels.limit }}."
          runbook_url: "http://localhost:9797/runbooks#separatrixlimitreached"
          description: "A storm on those routes would go unreported. The daemon's log says what to change."

      # The share of a gateway's routes that are stale: over all shards, each by the replica that sees most.
      - record: gateway:separatrix_route_stale:ratio
        expr: |-
          sum without (shard) (min without (instance) (
              0 * sum by (cluster, scope, gateway, shard, instance) (separatrix_gateway_routes)
              + ignoring (shard) group_left () sum by (cluster, scope, gateway, instance) (separatrix_route_stale)
            or 0 * sum by (cluster, scope, gateway, shard, instance) (separatrix_gateway_routes)
          ))
          / sum without (shard) (max without (instance) (
            sum by (cluster, scope, gateway, shard, instance) (separatrix_gateway_routes)
          ))

      # A whole gateway's routes in each state. Shards are added up, and replicas are not.
      # A route is unknown only to the replica that sees most, or a blind one would count every route a second time.
      - record: gateway_state:separatrix_routes:sum
        expr: |-
          sum without (shard) (
               min by (cluster, scope, gateway, state, shard) (separatrix_gateway_routes{state="unknown"})
            or max by (cluster, scope, gateway, state, shard) (separatrix_gateway_routes)
          )

      # 1 for a whole gateway's state, as one daemon would give it. With a shard missing it is not healthy.
      - record: gateway_state:separatrix_worst:is
        expr: |-
          sgn(
            gateway_state:separatrix_routes:sum{state="sustaining_failure"} > 0
            or ignoring (state) gateway_state:separatrix_routes:sum{state="degraded"} > 0
            or ignoring (state) gateway_state:separatrix_routes:sum{state="recovering"} > 0
            or ignoring (state) gateway_state:separatrix_routes:sum{state="near_separatrix"} > 0
            or ignoring (state) (
              gateway_state:separatrix_routes:sum{state="healthy"} > 0
              unless ignoring (state) gateway:separatrix_route_stale:ratio > 0.5
              unless on (cluster) cluster:separatrix_shards:missing > 0
            )
            or ignoring (state) gateway_state:separatrix_routes:sum{state="unknown"} + 1
          )

      # A few stale routes are just deleted ones. The range holds the alert after the daemon has forgotten the gateway,
      # and `for` lets SeparatrixBlind come first.
      - alert: SeparatrixStale
        expr: last_over_time(gateway:separatrix_route_stale:ratio[6h]) > 0.5
        for: 10m
        labels:
          severity: warning
        annotations:
          summary: Gateway {{ $labels.gateway }}{{ with $labels.scope }} in {{ . }}{{ end }} has no fresh metrics.
          description: >-
            Most of its routes have no verdict, so a retry storm there would go unreported.
            Check that the gateway is up and being scraped.
          page_url: "http://localhost:9797/"
          runbook_url: "http://localhost:9797/runbooks#separatrixstale"

      - alert: SeparatrixReloadFailed
        expr: min by (cluster) (last_over_time(separatrix_config_last_reload_successful[3m])) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: separatrix refused its new configuration.
          description: >-
            It still runs on the old one, but would not start again after a restart.
            The daemon's log names the file and the key.
          runbook_url: "http://localhost:9797/runbooks#separatrixreloadfailed"

      - alert: SeparatrixDeliveryFailing
        expr: min by (cluster, alertmanager) (last_over_time(separatrix_alertmanager_up[3m])) == 0
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: separatrix cannot post to the Alertmanager at {{ $labels.alertmanager }}.
          description: >-
            Alerts that the daemon posts itself may not arrive, and those that were firing may resolve early.
            The daemon's log has the error.
          runbook_url: "http://localhost:9797/runbooks#separatrixdeliveryfailing"

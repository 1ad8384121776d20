# Rendered from the Helm chart by deploy/prometheus/render. Scrape the daemon with honor_labels: true.
groups:
  # The daemon decides when a route's alert starts. These rules merge replicas and pools, hold the alert, and end it.
  - name: separatrix-page
    rules:
      # When each daemon's links were last seen. The newest is kept, so that links outlast the daemon.
      - record: scope:separatrix_links:seen
        expr: |-
          topk by (scope, cluster) (1, max by (scope, cluster, external_url, runbook_url) (
              timestamp(separatrix_links_info)
            or
              group by (scope, cluster, instance) (separatrix_gateway_state{scope!="", state="unknown"})
            * on (cluster, instance) group_left (external_url, runbook_url)
              topk by (cluster, instance) (1, timestamp(separatrix_links_info))
            or
              last_over_time(scope:separatrix_links:seen[1d])
          ))

      # The most that any replica says: 2 firing for a confirmed loop, 1 firing, 0 may go on but not start.
      # A replica whose scrape is lost says 0 for 3m.
      - record: route:separatrix_alert:max
        expr: |-
          # The labels that alerts carry. Add your routes' own here, and in route:separatrix_standing_risk:seen.
          max by (scope, cluster, gateway, route, route_namespace, pool, team, alert, severity) (
            # A route with a scope drops `cluster`, which only says where the daemon runs. The copy keeps series apart.
            label_replace(label_join(
              separatrix_route_alert
              or 0 * last_over_time(separatrix_route_alert[3m]) unless on (cluster, instance) separatrix_build_info,
            "as_scraped", "/", "cluster"), "cluster", "", "scope", ".+")
          )

      # 1 from an alert's start, 2 from its confirmation, and one 0 at its end. Nothing is written without a verdict,
      # so the last sample stands for 6h: longer than a monitoring outage should last, and yet a deleted route goes quiet.
      # The `unless` keeps an end, which lingers for a minute, from also ending the next alert.
      # The last term moves an alert to its new labels, as a daemon that has restarted may not be able to start it.
      - record: route:separatrix_alert:open
        expr: |-
          route:separatrix_alert:max == 2
          or (last_over_time(route:separatrix_alert:open[6h]) > 0) * (
            route:separatrix_alert:max >= bool 0
            or 0 * route:separatrix_alert:over unless min_over_time(route:separatrix_alert:open[3m]) == 0
          )
          or route:separatrix_alert:max == 1
          or route:separatrix_alert:max + on (scope, cluster, gateway, route, alert) group_left () max by (scope, cluster, gateway, route, alert) (
            route:separatrix_alert:over unless min_over_time(route:separatrix_alert:open[3m]) == 0
          )

      # No `for`: the daemon has already waited. The diagnosis is in no label, or a change in it would page again.
      - alert: SeparatrixSustainingFailure
        expr: |-
          label_replace(
            max without (alert) (last_over_time(route:separatrix_alert:open{alert="SeparatrixSustainingFailure", pool=""}[6h]) > 0)
            or max without (alert, gateway, route) (
              last_over_time(route:separatrix_alert:open{alert="SeparatrixSustainingFailure", pool!=""}[6h]) > 0
            ),
          "namespace", "$1", "route_namespace", "(.*)")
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
              {{- if eq $name "backlog"}}{{$mechanism = print $mechanism "a backlog of dead requests"}}
              {{- else if eq $name "client_retries"}}{{$mechanism = print $mechanism "a retry storm from its clients"}}
              {{- else if eq $name "cold_cache"}}{{$mechanism = print $mechanism "a cold cache"}}
              {{- else if eq $name "contention"}}{{$mechanism = print $mechanism "contention under load"}}
              {{- else if eq $name "ejection"}}{{$mechanism = print $mechanism "a restart or ejection loop"}}
              {{- else if eq $name "gateway_retries"}}{{$mechanism = print $mechanism "a retry storm from the gateway"}}
              {{- else if eq $name "outage"}}{{$mechanism = print $mechanism "an outage"}}
              {{- else if eq $name "overload"}}{{$mechanism = print $mechanism "more demand than capacity"}}
              {{- else if eq $name "slow_backend"}}{{$mechanism = print $mechanism "a slow backend or dependency"}}
            {{- end }}{{ end -}}
            {{ if gt $value 1.0 }}{{ with $labels.pool }}Pool {{ . }}{{ else }}{{ $labels.route }} on {{ $labels.gateway }}{{ end }}{{ with $labels.scope }} in {{ . }}{{ end }} went into a failure that does not end by itself{{ $mechanism }}.{{ else }}{{ with $labels.pool }}Pool {{ . }}{{ else }}{{ $labels.route }} on {{ $labels.gateway }}{{ end }}{{ with $labels.scope }} in {{ . }}{{ end }} may be in a failure that does not end by itself{{ $mechanism }}.{{ end }}
          runbook_url: "{{ with query (printf \"scope:separatrix_links:seen{scope=%q,cluster=%q} or scope:separatrix_links:seen{scope=%[1]q}\" $labels.scope $labels.cluster) }}{{ (first .).Labels.runbook_url }}{{ else }}http://localhost:9797/runbooks{{ end }}#separatrixsustainingfailure"
          description: &description |-
            {{- define "number"}}{{printf (or (and (lt .Value 10.0) "%.2g") "%.0f") .Value}}{{end}}
            {{- define "titles"}}
              {{- if eq . "backlog"}}a backlog of dead requests
              {{- else if eq . "client_retries"}}a retry storm from its clients
              {{- else if eq . "cold_cache"}}a cold cache
              {{- else if eq . "contention"}}contention under load
              {{- else if eq . "ejection"}}a restart or ejection loop
              {{- else if eq . "gateway_retries"}}a retry storm from the gateway
              {{- else if eq . "outage"}}an outage
              {{- else if eq . "overload"}}more demand than capacity
              {{- else if eq . "slow_backend"}}a slow backend or dependency
            {{- end}}{{end}}
            {{- define "checks"}}
              {{- if eq . "backend_effort"}}To be sure, look at the backend's CPU. In a loop it works flat out; waiting on a dependency, it idles.
              {{- else if eq . "cut_and_refill"}}To be sure, cut load and refill it in steps. A route that then stays up was held by a loop.
              {{- else if eq . "hit_ratio"}}To be sure, look at the cache's hit ratio. A cold cache's fell before latency rose.
              {{- else if eq . "restarts"}}To be sure, see whether replicas keep restarting or leaving the gateway, or left just once.
              {{- else if eq . "source_of_attempts"}}To be sure, see whether the extra attempts come from the same clients, retrying, or from new ones.
              {{- else if eq . "wait"}}The next minute or two should settle it.
            {{- end}}{{end}}
            {{- define "futile"}}
              {{- if eq . "backlog"}}A longer queue or timeout will not help: it only holds more dead work.
              {{- else if eq . "client_retries"}}A restart will not help: the retries fill the queue again at once.
              {{- else if eq . "cold_cache"}}More replicas or a restart will not help: they start cold, and the store is the limit.
              {{- else if eq . "contention"}}More threads or connections will not help: they add to the contention.
              {{- else if eq . "ejection"}}A restart will not help: each replica that comes back takes the whole load, and falls.
              {{- else if eq . "gateway_retries"}}A restart will not help: the retries fill the queue again at once.
              {{- else if eq . "outage"}}Shedding load will not cure it.
              {{- else if eq . "overload"}}A restart will not help: it takes capacity away.
              {{- else if eq . "slow_backend"}}Shedding load or more replicas will not cure it.
            {{- end}}{{end}}
            {{- define "lever"}}
              {{- if eq . "retry_budget"}}Give retries a budget, with backoff and jitter.
              {{- else if eq . "shed_on_wait"}}Refuse requests that would wait over half the timeout.
              {{- else if eq . "drop_expired"}}Have the backend drop work whose deadline has passed.
              {{- else if eq . "circuit_breaker"}}Mend the cause: shedding will not cure it. A circuit breaker would spare the backend.
              {{- else if eq . "limit_before_mending"}}Mend the cause, but set a limit just before the backend comes back: retries may knock it over again.
              {{- else if eq . "coalesce_misses"}}Let one request fetch each missing key, and fill the cache even if its client has left.
              {{- else if eq . "loosen_probes"}}Keep probes out of the request queue, and loosen the liveness probe.
              {{- else if eq . "limit_concurrency"}}Limit how many requests the backend runs at once.
              {{- else if eq . "add_capacity"}}Add workers, or keep a limit on: fresh demand alone exceeds capacity.{{end}}
            {{- end}}
            {{- $scope := printf "scope=%q" $labels.scope}}
            {{- if not $labels.scope}}{{$scope = printf "scope='',cluster=%q" $labels.cluster}}{{end}}
            {{- $all := printf "%s,gateway=%q,route=%q" $scope $labels.gateway $labels.route}}
            {{- with $labels.pool}}{{$all = printf "%s,pool=%q" $scope .}}{{end}}
            {{- $in := printf "separatrix_route_state{%s,state=" $all}}
            {{- $worst := print "3 * " $in "'sustaining_failure'} or 2 * " $in "'degraded'} or " $in "'recovering'}"}}
            {{- $routes := query (printf "label_replace(topk by (gateway, route) (1, (%s) > 0), 'rank', '$1', 'state', '(degraded|recovering)')" $worst)}}
            {{- range $index, $route := sortByLabel "route" $routes | sortByLabel "rank"}}{{if lt $index 3}}
              {{- $of := printf "%s,gateway=%q,route=%q,instance=%q" $scope .Labels.gateway .Labels.route .Labels.instance}}
              {{- $state := .Labels.state}}{{$fails := gt .Value 1.0}}
              {{- $found := ""}}{{$doubted := false}}{{$starver := ""}}{{$lever := ""}}{{$trigger := ""}}{{$others := ""}}
              {{- $limit := ""}}{{$each := ""}}{{$hold := ""}}{{$attempts := ""}}{{$goodput := ""}}{{$capacity := ""}}{{$amplification := ""}}
              {{- range query (print "{__name__=~'separatrix_route_arrival_rate|separatrix_route_goodput_rate|separatrix_route_capacity_rate|separatrix_route_amplification|separatrix_route_admit_rate|separatrix_route_admit_rate_per_instance|separatrix_route_hold_seconds|separatrix_route_mechanism|separatrix_route_alternative|separatrix_route_held_by|separatrix_route_lever|separatrix_route_trigger'," $of "}")}}{{$name := slice .Labels.__name__ (len "separatrix_route_")}}
                {{- if eq $name "arrival_rate"}}{{$attempts = .}}
                {{- else if eq $name "goodput_rate"}}{{$goodput = .}}
                {{- else if eq $name "capacity_rate"}}{{$capacity = .}}
                {{- else if not $fails}}
                {{- else if eq $name "amplification"}}{{$amplification = .}}
                {{- else if eq $name "admit_rate"}}{{$limit = .}}
                {{- else if eq $name "admit_rate_per_instance"}}{{$each = .}}
                {{- else if eq $name "hold_seconds"}}{{$hold = .}}
                {{- else if eq $name "mechanism"}}{{$found = .Labels}}{{$doubted = eq $found.certainty "suspected"}}
                {{- else if eq $name "alternative"}}{{$others = .}}
                {{- else if eq $name "held_by"}}{{$starver = .Labels}}
                {{- else if eq $name "lever"}}{{$lever = .Labels.lever}}
                {{- else}}{{$trigger = .Labels.trigger}}{{end}}
              {{- end}}
              {{- if $index}}{{"\n\n"}}{{end}}{{if $labels.pool}}{{.Labels.route}}: {{end}}
              {{- if not $fails}}Keep the limit, and raise it in steps. The route's page says when to lift it.{{"\n"}}
              {{- else if $starver}}Start with {{$starver.held_by}} on {{$starver.held_by_gateway}}, which starves this route.{{"\n"}}
              {{- else if and (eq $state "degraded") (eq $lever "circuit_breaker" "limit_before_mending" "add_capacity")}}{{template "lever" $lever}}{{$lever = ""}}{{"\n"}}
              {{- else if $limit}}
              {{- else if eq $state "degraded"}}Check the backend, what it depends on, and whether demand has risen.{{"\n"}}
              {{- else}}Cut the load, then refill it in steps.{{"\n"}}{{end}}
              {{- with $limit}}Admit at most {{template "number" .}}/s
                {{- with $each}} ({{template "number" .}}/s per gateway instance){{end}}
                {{- with $hold}} for at least {{template "number" .}} s{{end}}, to drain the queue.{{"\n"}}
              {{- end}}
              {{- if and (eq $state "sustaining_failure") (not $starver)}}{{with .Labels}}
                {{- if match "^[A-Za-z0-9_][A-Za-z0-9_./:@-]*$" (print .route .gateway .scope) -}}
                  To be led through it, run: separatrix recover {{.route}} --gateway={{.gateway}}{{with .scope}} --scope={{.}}{{end}} --config=/etc/separatrix{{"\n"}}
                {{- end}}
              {{- end}}{{end}}
              {{- .Labels.route}} on {{.Labels.gateway}}
              {{- if eq $state "sustaining_failure"}} is failing, and {{if $doubted}}might{{else}}would{{end}} stay down if the cause went away.
              {{- else if eq $state "degraded"}} is failing, and no loop is seen to hold it down{{if $doubted}}, but one is not ruled out{{end}}.
              {{- else}} is serving again.{{end}}
              {{- with $found}} {{title .certainty}}: {{template "titles" .mechanism}}.
                {{- if $others}} Not ruled out:
                  {{- range $rank, $other := query (print "sort(separatrix_route_alternative{" $of "})")}}{{if $rank}};{{end}} {{template "titles" .Labels.mechanism}}{{end}}.
                {{- end}}
                {{- with .alongside}} Also at work: {{template "titles" .}}. Limit first, then mend that.{{end}}
                {{- with query (printf "group by (route) (separatrix_route_held_by{%s,held_by_gateway=%q,held_by=%q})" $scope .gateway .route)}} It starves
                  {{- range $place, $victim := sortByLabel "route" .}}{{if lt $place 10}}{{if $place}},{{end}} {{.Labels.route}}{{end}}{{end}}
                  {{- if gt (len .) 10}} and others, {{len .}} in all{{end}}.
                {{- end}}
              {{- end}}
              {{- with $attempts}} Attempts: {{template "number" .}}/s.{{end}}
              {{- with $goodput}} Goodput: {{template "number" .}}/s.{{end}}
              {{- with $capacity}} {{if $labels.pool}}The pool's capacity{{else}}Capacity{{end}}: {{template "number" .}}/s.{{end}}
              {{- if $fails}}
                {{- with $amplification}} Attempts per request: {{template "number" .}}.{{end}}
                {{- if eq $trigger "ended"}} The cause has ended.{{else if eq $trigger "ongoing"}} The cause is still there.{{end}}
                {{- with $lever}}{{"\n"}}{{template "lever" .}}{{end}}
                {{- with $found}}
                  {{- if not (or $doubted .alongside)}}{{"\n"}}{{template "futile" .mechanism}}{{end}}
                  {{- with .next_check}}{{"\n"}}{{template "checks" .}}{{end}}
                  {{- "\n"}}Runbook: {{with query (printf "scope:separatrix_links:seen{scope=%q,cluster=%q} or scope:separatrix_links:seen{scope=%[1]q}" $labels.scope $labels.cluster)}}{{(first .).Labels.runbook_url}}{{else}}http://localhost:9797/runbooks{{end}}#{{.mechanism}}
                {{- end}}
              {{- end}}
            {{- end}}{{else -}}
              Check the route by other means: no replica has a fresh verdict of failure. The alert stays until it is seen to be well, or for 6 hours without a verdict.
            {{- end}}
            {{- if gt (len $routes) 3}}{{"\n\n"}}These are 3 of the pool's {{len $routes}} routes that are failing or recovering.{{end}}
          page_url: &page_url |-
            {{ with query (printf "scope:separatrix_links:seen{scope=%q,cluster=%q} or scope:separatrix_links:seen{scope=%[1]q}" $labels.scope $labels.cluster) }}{{ (first .).Labels.external_url }}{{ else }}http://localhost:9797{{ end }}/?scope={{ urlquery $labels.scope }}
            {{- with $labels.pool }}&pool={{ urlquery . }}
            {{- else }}&gateway={{ urlquery $labels.gateway }}&route={{ urlquery $labels.route }}{{ end }}

  # The dearest part of an alert is its text, which is worded at each evaluation. So only the storm's has every turn.
  - name: separatrix-other-pages
    interval: 30s
    rules:
      - alert: SeparatrixOutage
        expr: |-
          label_replace(
            max without (alert) (last_over_time(route:separatrix_alert:open{alert="SeparatrixOutage", pool=""}[6h]) > 0)
            or max without (alert, gateway, route) (
              last_over_time(route:separatrix_alert:open{alert="SeparatrixOutage", pool!=""}[6h]) > 0
            ),
          "namespace", "$1", "route_namespace", "(.*)")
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
              {{- if eq $name "backlog"}}{{$mechanism = print $mechanism "a backlog of dead requests"}}
              {{- else if eq $name "client_retries"}}{{$mechanism = print $mechanism "a retry storm from its clients"}}
              {{- else if eq $name "cold_cache"}}{{$mechanism = print $mechanism "a cold cache"}}
              {{- else if eq $name "contention"}}{{$mechanism = print $mechanism "contention under load"}}
              {{- else if eq $name "ejection"}}{{$mechanism = print $mechanism "a restart or ejection loop"}}
              {{- else if eq $name "gateway_retries"}}{{$mechanism = print $mechanism "a retry storm from the gateway"}}
              {{- else if eq $name "outage"}}{{$mechanism = print $mechanism "an outage"}}
              {{- else if eq $name "overload"}}{{$mechanism = print $mechanism "more demand than capacity"}}
              {{- else if eq $name "slow_backend"}}{{$mechanism = print $mechanism "a slow backend or dependency"}}
            {{- end }}{{ end -}}
            {{ with $labels.pool }}Pool {{ . }}{{ else }}{{ $labels.route }} on {{ $labels.gateway }}{{ end }}{{ with $labels.scope }} in {{ . }}{{ end }} went down{{ $mechanism }}.
          runbook_url: "{{ with query (printf \"scope:separatrix_links:seen{scope=%q,cluster=%q} or scope:separatrix_links:seen{scope=%[1]q}\" $labels.scope $labels.cluster) }}{{ (first .).Labels.runbook_url }}{{ else }}http://localhost:9797/runbooks{{ end }}#separatrixoutage"
          description: *description
          page_url: *page_url

      - alert: SeparatrixLoopConfirmed
        expr: |-
          label_replace(
            max without (alert) (last_over_time(route:separatrix_alert:open{alert="SeparatrixLoopConfirmed", pool=""}[6h]) > 0)
            or max without (alert, gateway, route) (
              last_over_time(route:separatrix_alert:open{alert="SeparatrixLoopConfirmed", pool!=""}[6h]) > 0
            ),
          "namespace", "$1", "route_namespace", "(.*)")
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
              {{- if eq $name "backlog"}}{{$mechanism = print $mechanism "a backlog of dead requests"}}
              {{- else if eq $name "client_retries"}}{{$mechanism = print $mechanism "a retry storm from its clients"}}
              {{- else if eq $name "cold_cache"}}{{$mechanism = print $mechanism "a cold cache"}}
              {{- else if eq $name "contention"}}{{$mechanism = print $mechanism "contention under load"}}
              {{- else if eq $name "ejection"}}{{$mechanism = print $mechanism "a restart or ejection loop"}}
              {{- else if eq $name "gateway_retries"}}{{$mechanism = print $mechanism "a retry storm from the gateway"}}
              {{- else if eq $name "outage"}}{{$mechanism = print $mechanism "an outage"}}
              {{- else if eq $name "overload"}}{{$mechanism = print $mechanism "more demand than capacity"}}
              {{- else if eq $name "slow_backend"}}{{$mechanism = print $mechanism "a slow backend or dependency"}}
            {{- end }}{{ end -}}
            {{ with $labels.pool }}Pool {{ . }}{{ else }}{{ $labels.route }} on {{ $labels.gateway }}{{ end }}{{ with $labels.scope }} in {{ . }}{{ end }} is confirmed to be held down by a loop{{ $mechanism }}.
          runbook_url: "{{ with query (printf \"scope:separatrix_links:seen{scope=%q,cluster=%q} or scope:separatrix_links:seen{scope=%[1]q}\" $labels.scope $labels.cluster) }}{{ (first .).Labels.runbook_url }}{{ else }}http://localhost:9797/runbooks{{ end }}#separatrixloopconfirmed"
          description: *description
          page_url: *page_url

  # The only pass over every route, and so a group that runs less often.
  - name: separatrix-ends
    interval: 1m
    rules:
      # Open alerts that no replica gives, though one has a verdict for the route or gives them under other labels.
      # The daemon's own series are read here too, as a scrape may have landed since the other group ran.
      - record: route:separatrix_alert:over
        expr: |-
          (
            last_over_time(route:separatrix_alert:open{scope=""}[6h]) > 0
            and on (cluster, gateway, route) separatrix_route_state{scope="", state="unknown"} == 0
            unless on (scope, cluster, gateway, route, alert) separatrix_route_alert
          or
            last_over_time(route:separatrix_alert:open{scope!=""}[6h]) > 0
            and on (scope, gateway, route) separatrix_route_state{scope!="", state="unknown"} == 0
            unless on (scope, gateway, route, alert) separatrix_route_alert
          or
            last_over_time(route:separatrix_alert:open[6h]) > 0
            and on (scope, cluster, gateway, route, alert) route:separatrix_alert:max
          ) unless route:separatrix_alert:max

  # A group of its own, so that a thousand warnings cannot hold up a page.
  - name: separatrix-warnings
    interval: 1m
    rules:
      - alert: SeparatrixDegraded
        expr: |-
          label_replace(
            max without (alert) (last_over_time(route:separatrix_alert:open{alert="SeparatrixDegraded", pool=""}[6h]) > 0)
            or max without (alert, gateway, route) (
              last_over_time(route:separatrix_alert:open{alert="SeparatrixDegraded", pool!=""}[6h]) > 0
            ),
          "namespace", "$1", "route_namespace", "(.*)")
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
              {{- if eq $name "backlog"}}{{$mechanism = print $mechanism "a backlog of dead requests"}}
              {{- else if eq $name "client_retries"}}{{$mechanism = print $mechanism "a retry storm from its clients"}}
              {{- else if eq $name "cold_cache"}}{{$mechanism = print $mechanism "a cold cache"}}
              {{- else if eq $name "contention"}}{{$mechanism = print $mechanism "contention under load"}}
              {{- else if eq $name "ejection"}}{{$mechanism = print $mechanism "a restart or ejection loop"}}
              {{- else if eq $name "gateway_retries"}}{{$mechanism = print $mechanism "a retry storm from the gateway"}}
              {{- else if eq $name "outage"}}{{$mechanism = print $mechanism "an outage"}}
              {{- else if eq $name "overload"}}{{$mechanism = print $mechanism "more demand than capacity"}}
              {{- else if eq $name "slow_backend"}}{{$mechanism = print $mechanism "a slow backend or dependency"}}
            {{- end }}{{ end -}}
            {{ with $labels.pool }}Pool {{ . }}{{ else }}{{ $labels.route }} on {{ $labels.gateway }}{{ end }}{{ with $labels.scope }} in {{ . }}{{ end }} is failing{{ $mechanism }}.
          runbook_url: "{{ with query (printf \"scope:separatrix_links:seen{scope=%q,cluster=%q} or scope:separatrix_links:seen{scope=%[1]q}\" $labels.scope $labels.cluster) }}{{ (first .).Labels.runbook_url }}{{ else }}http://localhost:9797/runbooks{{ end }}#separatrixdegraded"
          description: *description
          page_url: *page_url

      - alert: SeparatrixNearEdge
        expr: |-
          label_replace(
            max without (alert) (last_over_time(route:separatrix_alert:open{alert="SeparatrixNearEdge", pool=""}[6h]) > 0)
            or max without (alert, gateway, route) (
              last_over_time(route:separatrix_alert:open{alert="SeparatrixNearEdge", pool!=""}[6h]) > 0
            ),
          "namespace", "$1", "route_namespace", "(.*)")
        annotations:
          summary: "{{ with $labels.pool }}Pool {{ . }}{{ else }}{{ $labels.route }} on {{ $labels.gateway }}{{ end }}{{ with $labels.scope }} in {{ . }}{{ end }} has little margin left."
          runbook_url: "{{ with query (printf \"scope:separatrix_links:seen{scope=%q,cluster=%q} or scope:separatrix_links:seen{scope=%[1]q}\" $labels.scope $labels.cluster) }}{{ (first .).Labels.runbook_url }}{{ else }}http://localhost:9797/runbooks{{ end }}#separatrixnearedge"
          description: |-
            {{- define "number" }}{{ printf (or (and (lt .Value 10.0) "%.2g") "%.0f") .Value }}{{ end }}
            {{- $scope := printf "scope=%q" $labels.scope }}
            {{- if not $labels.scope }}{{ $scope = printf "scope='',cluster=%q" $labels.cluster }}{{ end }}
            {{- $all := printf "%s,gateway=%q,route=%q" $scope $labels.gateway $labels.route }}
            {{- with $labels.pool }}{{ $all = printf "%s,pool=%q" $scope . }}{{ end }}
            {{- $routes := query (printf "topk by (gateway, route) (1, separatrix_route_state{%s,state='near_separatrix'} > 0)" $all) }}
            {{- range $index, $route := sortByLabel "route" $routes }}{{ if lt $index 3 }}
              {{- $one := printf "{%s,gateway=%q,route=%q,instance=%q}" $scope .Labels.gateway .Labels.route .Labels.instance }}
              {{- if not $index }}Add capacity or cut load.{{ end }}{{ "\n" }}{{ .Labels.route }} on {{ .Labels.gateway }} is serving, but near the edge.
              {{- range query (print "separatrix_route_arrival_rate" $one) }} Attempts: {{ template "number" . }}/s.{{ end }}
              {{- range query (print "separatrix_route_capacity_rate" $one) }} {{ if $labels.pool }}The pool's capacity{{ else }}Capacity{{ end }}: {{ template "number" . }}/s.{{ end }}
              {{- range query (print "100 * separatrix_route_utilization" $one) }} Utilization: {{ template "number" . }}%.{{ end }}
              {{- range query (print "ceil(separatrix_route_time_to_edge_seconds" $one " / 60)") }} At this pace the edge is about {{ template "number" . }} min away.{{ end }}
            {{- end }}{{ else -}}
              Open the route's page: it has got worse, or has no fresh verdict. The alert stays until it is seen to be healthy, or for 6 hours without a verdict.
            {{- end }}
            {{- if gt (len $routes) 3 }}{{ "\n" }}These are 3 of the pool's {{ len $routes }} routes that are near the edge.{{ end }}
          page_url: *page_url

  # As seldom as Prometheus's look-back of 5m allows.
  - name: separatrix-risks
    interval: 4m
    rules:
      # When each risk was last seen, and one 0 once its route's alert is turned off.
      - record: route:separatrix_standing_risk:seen
        expr: |-
          max by (scope, cluster, gateway, route, route_namespace, pool, team, risk, severity) (
            # A route with a scope drops `cluster`, which only says where the daemon runs. The copy keeps series apart.
            label_replace(label_join(
              max_over_time(timestamp(separatrix_route_standing_risk)[5m:15s])
              unless on (scope, cluster, gateway, route) last_over_time(separatrix_route_standing_risk_off[5m]),
            "as_scraped", "/", "cluster"), "cluster", "", "scope", ".+")
          )
          or 0 * (last_over_time(route:separatrix_standing_risk:seen{scope=""}[25h]) > 0)
            and on (cluster, gateway, route) last_over_time(separatrix_route_standing_risk_off{scope=""}[5m])
          or 0 * (last_over_time(route:separatrix_standing_risk:seen{scope!=""}[25h]) > 0)
            and on (scope, gateway, route) last_over_time(separatrix_route_standing_risk_off{scope!=""}[5m])

      # 25h spans two daily peaks. A route that has changed its owner or its severity keeps only the newer ticket.
      - record: route:separatrix_standing_risk:open
        expr: |-
          last_over_time(route:separatrix_standing_risk:seen[25h]) > 0 > time() - 25 * 3600
          and ignoring (risk) topk by (scope, cluster, gateway, route) (1, last_over_time(route:separatrix_standing_risk:seen[25h]))

      - alert: SeparatrixStandingRisk
        expr: |-
          label_replace(
            group without (risk) (route:separatrix_standing_risk:open{pool=""})
            or group without (risk, gateway, route) (route:separatrix_standing_risk:open{pool!=""}),
          "namespace", "$1", "route_namespace", "(.*)")
        annotations:
          summary: "{{ with $labels.pool }}Pool {{ . }}{{ else }}{{ $labels.route }} on {{ $labels.gateway }}{{ end }}{{ with $labels.scope }} in {{ . }}{{ end }} would not survive an ordinary mishap at its peak."
          runbook_url: "{{ with query (printf \"scope:separatrix_links:seen{scope=%q,cluster=%q} or scope:separatrix_links:seen{scope=%[1]q}\" $labels.scope $labels.cluster) }}{{ (first .).Labels.runbook_url }}{{ else }}http://localhost:9797/runbooks{{ end }}#separatrixstandingrisk"
          description: |-
            {{- $scope := printf "scope=%q" $labels.scope }}
            {{- if not $labels.scope }}{{ $scope = printf "scope='',cluster=%q" $labels.cluster }}{{ end }}
            {{- $all := printf "%s,gateway=%q,route=%q" $scope $labels.gateway $labels.route }}
            {{- with $labels.pool }}{{ $all = printf "%s,pool=%q" $scope . }}{{ end }}
            {{- range query (printf "group by (risk) (route:separatrix_standing_risk:open{%s,route_namespace=%q,team=%q})" $all $labels.route_namespace $labels.team) | sortByLabel "risk" }}
              {{- if eq .Labels.risk "cold_cache" }}Warm the cache before it takes traffic, or coalesce its misses: a cold cache would overload the store.
              {{- else if eq .Labels.risk "lost_replica" }}Add a replica: losing one would overload the rest.
              {{- else if eq .Labels.risk "short_stall" }}Add capacity, or give retries a budget: a stall of 5 s would start a retry storm.{{ end }}{{ "\n" }}
            {{- end -}}
            This was so within the last 25 hours. The ticket ends after 25 hours without it.
          page_url: *page_url

  # Ranges of 3m ride out one lost scrape, and each `for` outlasts a restart of the daemon or of what it talks to.
  - name: separatrix-daemon
    rules:
      # In a store that holds several clusters, one that has gone quiet is missed for a day.
      # A daemon without separatrix_links_info has no separatrix_route_alert either, and could never page.
      - alert: SeparatrixAbsent
        expr: |-
          group by (cluster) (last_over_time(separatrix_build_info[1d]))
          unless group by (cluster) (separatrix_links_info)
          or absent_over_time(separatrix_build_info[1d])
        for: 5m
        labels:
          severity: warning
        annotations:
          summary: No separatrix daemon is being scraped, or it is older than its rules.
          description: >-
            No new retry storm will be reported, and route alerts that were firing stay so for up to 6 hours.
            Look for separatrix among Prometheus's targets. If it is down there, read the daemon's log
            (kubectl logs --previous): exit status 2 is a bad configuration, and OOMKilled a memory limit that is too
            low. If it is not listed, check the scrape job, or that the ServiceMonitor has the labels that Prometheus
            selects. If it is running but the scrape times out, check the NetworkPolicy. If it is up, upgrade it.
          runbook_url: "{{ with query (printf \"scope:separatrix_links:seen{scope=%q,cluster=%q} or scope:separatrix_links:seen{scope=%[1]q}\" $labels.scope $labels.cluster) }}{{ (first .).Labels.runbook_url }}{{ else }}http://localhost:9797/runbooks{{ end }}#separatrixabsent"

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
          runbook_url: "{{ with query (printf \"scope:separatrix_links:seen{scope=%q,cluster=%q} or scope:separatrix_links:seen{scope=%[1]q}\" $labels.scope $labels.cluster) }}{{ (first .).Labels.runbook_url }}{{ else }}http://localhost:9797/runbooks{{ end }}#separatrixshardmissing"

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
          runbook_url: "{{ with query (printf \"scope:separatrix_links:seen{scope=%q,cluster=%q} or scope:separatrix_links:seen{scope=%[1]q}\" $labels.scope $labels.cluster) }}{{ (first .).Labels.runbook_url }}{{ else }}http://localhost:9797/runbooks{{ end }}#separatrixblind"
          description: "Polls are failing or find no route, so a retry storm may go unreported. The daemon's log has the error, and `separatrix doctor` says what is missing."
          page_url: "{{ with query (printf \"scope:separatrix_links:seen{scope=%q,cluster=%q} or scope:separatrix_links:seen{scope=%[1]q}\" $labels.scope $labels.cluster) }}{{ (first .).Labels.external_url }}{{ else }}http://localhost:9797{{ end }}/"

      - alert: SeparatrixLimitReached
        expr: max by (cluster, shard, limit) (last_over_time(separatrix_limit_reached[3m])) == 1
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "separatrix is leaving routes out, at its limit on {{ $labels.limit }}."
          runbook_url: "{{ with query (printf \"scope:separatrix_links:seen{scope=%q,cluster=%q} or scope:separatrix_links:seen{scope=%[1]q}\" $labels.scope $labels.cluster) }}{{ (first .).Labels.runbook_url }}{{ else }}http://localhost:9797/runbooks{{ end }}#separatrixlimitreached"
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
          page_url: "{{ with query (printf \"scope:separatrix_links:seen{scope=%q,cluster=%q} or scope:separatrix_links:seen{scope=%[1]q}\" $labels.scope $labels.cluster) }}{{ (first .).Labels.external_url }}{{ else }}http://localhost:9797{{ end }}/"
          runbook_url: "{{ with query (printf \"scope:separatrix_links:seen{scope=%q,cluster=%q} or scope:separatrix_links:seen{scope=%[1]q}\" $labels.scope $labels.cluster) }}{{ (first .).Labels.runbook_url }}{{ else }}http://localhost:9797/runbooks{{ end }}#separatrixstale"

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
          runbook_url: "{{ with query (printf \"scope:separatrix_links:seen{scope=%q,cluster=%q} or scope:separatrix_links:seen{scope=%[1]q}\" $labels.scope $labels.cluster) }}{{ (first .).Labels.runbook_url }}{{ else }}http://localhost:9797/runbooks{{ end }}#separatrixreloadfailed"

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
          runbook_url: "{{ with query (printf \"scope:separatrix_links:seen{scope=%q,cluster=%q} or scope:separatrix_links:seen{scope=%[1]q}\" $labels.scope $labels.cluster) }}{{ (first .).Labels.runbook_url }}{{ else }}http://localhost:9797/runbooks{{ end }}#separatrixdeliveryfailing"

      - alert: SeparatrixTeamConfigSetAside
        expr: min by (cluster, team) (last_over_time(separatrix_team_config_valid[3m])) == 0
        for: 2m
        labels:
          severity: warning
        annotations:
          summary: "separatrix has set the configuration of team {{ $labels.team }} aside."
          runbook_url: "{{ with query (printf \"scope:separatrix_links:seen{scope=%q,cluster=%q} or scope:separatrix_links:seen{scope=%[1]q}\" $labels.scope $labels.cluster) }}{{ (first .).Labels.runbook_url }}{{ else }}http://localhost:9797/runbooks{{ end }}#separatrixteamconfigsetaside"
          description: "Its routes are judged by the last good version or, after a restart, without one. The page and the daemon's log have the error."
          page_url: "{{ with query (printf \"scope:separatrix_links:seen{scope=%q,cluster=%q} or scope:separatrix_links:seen{scope=%[1]q}\" $labels.scope $labels.cluster) }}{{ (first .).Labels.external_url }}{{ else }}http://localhost:9797{{ end }}/"

{{- /*
The Prometheus rules. deploy/prometheus/rules.yaml is rendered from it, and is easier to read.
An alert that the daemon can also post takes its severity, delay and texts from ../alerts.yaml, as a diagnosis does its words.
Text between backquotes is a template for Prometheus, which Helm passes on untouched.
*/}}

{{- define "separatrix.rules" -}}
{{- $alerts := .Values.alerts | default dict }}
{{- $config := .Values.config | default dict }}
{{- $url := .Values.externalUrl | default "http://localhost:9797" | trimSuffix "/" }}
{{- $runbooks := $alerts.runbookUrl | default (print $url "/runbooks") }}
{{- $cluster := $config.scope_label | default "cluster" }}
{{- $own := without (include "separatrix.rules.ownLabels" . | splitList " ") "namespace" }}
{{- $carried := concat (list "scope" $cluster "gateway" "route" "route_namespace" "pool") $own | uniq }}

{{- /* An added label must not overwrite a route's own, so there it only fills a gap. */}}
{{- $added := omit ($alerts.labels | default dict) "severity" "scope" "gateway" "route" "route_namespace" "pool" }}
{{- $fallbacks := dict }}
{{- $addedToRoutes := dict }}
{{- range $name, $value := omit $added "namespace" }}
{{- $_ := set (ternary $fallbacks $addedToRoutes (has $name $own)) $name $value }}
{{- end }}
{{- $notOnSeries := concat (list "alertname" "alertstate" "severity") (keys $addedToRoutes | sortAlpha) | join ", " }}
{{- $catalog := .Files.Get "alerts.yaml" | fromYaml }}
{{- $shared := dict "catalog" $catalog "trial" $alerts.trial "runbooks" $runbooks "cluster" $cluster }}
{{- $route := printf "scope, %s, gateway, route" $cluster }}
{{- $subject := `{{ with $labels.pool }}Pool {{ . }}{{ else }}{{ $labels.route }} on {{ $labels.gateway }}{{ end }}{{ with $labels.scope }} in {{ . }}{{ end }}` -}}

groups:
  - name: separatrix-page
    rules:
      # The routes whose page is left to the route that starves them. That one must be in a loop and starved by none,
      # so that it has a page. The ranges ride out a lost scrape, and give a route 3m to come back once it is let go.
      - record: route:separatrix_page:covered
        expr: |-
          group by ({{ $route }}) (
            last_over_time(separatrix_route_held_by[3m])
            and on (scope, {{ $cluster }}, held_by_gateway, held_by) label_replace(label_replace(
              group by ({{ $route }}) (
                last_over_time(separatrix_route_mechanism{mechanism=~"{{ $catalog.loops }}"}[3m])
                unless on ({{ $route }}) last_over_time(separatrix_route_held_by[3m])
              ),
            "held_by_gateway", "$1", "gateway", "(?s)(.*)"), "held_by", "$1", "route", "(?s)(.*)")
          )

      # The worst verdict of any replica. A route that none can judge has no series.
      # 5 is a confirmed loop and 4 any other. A loop whose page is covered counts as a plain failure, 3.
      # A storm counts for 3m after its replica was last scraped, so that one lost scrape cannot end a page.
      # A route with a scope drops `{{ $cluster }}`, which only says where the daemon runs. The copy keeps replicas apart.
      - record: route:separatrix_verdict:max
        expr: |-
          label_replace(
            # The labels that alerts carry. Add your routes' own here, and nowhere else.
            max by ({{ join ", " $carried }}) (
              {{ repeat (len $fallbacks) "label_replace(" }}label_replace(label_replace(
                (
                     5 * separatrix_route_mechanism{mechanism=~"{{ $catalog.loops }}", certainty="confirmed"}
                  or 4 * (last_over_time(separatrix_route_state{state="sustaining_failure"}[3m]) == 1)
                ) unless on ({{ $route }}) route:separatrix_page:covered
                or 3 * separatrix_route_mechanism
                or 3 * (separatrix_route_state{state="degraded"} == 1)
                or 2 * (separatrix_route_state{state="recovering"} == 1)
                or 1 * (separatrix_route_state{state="near_separatrix"} == 1)
                or 0 * (separatrix_route_state{state="healthy"} == 1),
              "daemon_cluster", "$1", "{{ $cluster }}", "(.*)"), "{{ $cluster }}", "", "scope", ".+")
              {{- range $name, $value := $fallbacks }},
              "{{ $name }}", {{ toString $value | replace "$" "$$" | quote }}, "{{ $name }}", "")
              {{- end }}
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
          * on (scope, {{ $cluster }}, gateway, route) group_left ()
            (max by (scope, {{ $cluster }}, gateway, route) (route:separatrix_verdict:max) >= bool 2)
          or sgn(route:separatrix_verdict:max == 4)

      # No `for`: the daemon has already waited. The diagnosis is in no label, or a change in it would page again.
      - alert: SeparatrixSustainingFailure
        expr: |-
          max without (gateway, route) (last_over_time(route:separatrix_storm:open{pool!=""}[6h]) > 0)
          or last_over_time(route:separatrix_storm:open{pool=""}[6h]) > 0
        {{- include "separatrix.rules.shared" (list $shared "SeparatrixSustainingFailure" $subject $addedToRoutes) | nindent 8 }}
          description: &description |-
            {{- include "separatrix.rules.description" $shared | nindent 12 }}
          page_url: &page_url |-
            {{ $url }}{{ `/?scope={{ urlquery $labels.scope }}
            {{- with $labels.pool }}&pool={{ urlquery . }}
            {{- else }}&gateway={{ urlquery $labels.gateway }}&route={{ urlquery $labels.route }}{{ end }}` }}

      # Beside the page, for those who route a confirmed loop apart from a suspected one.
      - alert: SeparatrixLoopConfirmed
        expr: |-
          max without (gateway, route) (last_over_time(route:separatrix_storm:open{pool!=""}[6h]) == 2)
          or last_over_time(route:separatrix_storm:open{pool=""}[6h]) == 2
        {{- include "separatrix.rules.shared" (list $shared "SeparatrixLoopConfirmed" $subject $addedToRoutes) | nindent 8 }}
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
          and on (scope, {{ $cluster }}, gateway, route)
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
          and ignoring ({{ $notOnSeries }})
            ALERTS{alertname="SeparatrixDegraded", alertstate="firing"}
        {{- include "separatrix.rules.shared" (list $shared "SeparatrixDegraded" $subject $addedToRoutes) | nindent 8 }}
          description: *description
          page_url: *page_url

      - alert: SeparatrixNearEdge
        expr: |-
          max without (gateway, route) (route:separatrix_verdict:troubled{pool!=""} == 1)
          or route:separatrix_verdict:troubled{pool=""} == 1
          or
            route_or_pool:separatrix_verdict:last >= 1
          and ignoring ({{ $notOnSeries }})
            ALERTS{alertname="SeparatrixNearEdge", alertstate="firing"}
        {{- include "separatrix.rules.shared" (list $shared "SeparatrixNearEdge" $subject $addedToRoutes) | nindent 8 }}
          description: *description
          page_url: *page_url

  # Ranges of 3m ride out one lost scrape, and each `for` outlasts a restart of the daemon or of what it talks to.
  - name: separatrix-daemon
    rules:
      {{- $daemonLabels := merge (dict "severity" "warning") $added | toYaml }}
      # In a store that holds several clusters, one that has gone quiet is missed for a day.
      - alert: SeparatrixAbsent
        expr: |-
          group by ({{ $cluster }}) (last_over_time(separatrix_build_info[1d]))
          unless group by ({{ $cluster }}) (separatrix_build_info)
          or absent_over_time(separatrix_build_info[1d])
        for: 5m
        labels:
          {{- $daemonLabels | nindent 10 }}
        annotations:
          summary: No separatrix daemon is being scraped.
          description: >-
            No new retry storm will be reported, and route alerts that were firing stay so for up to 6 hours.
            Look for separatrix among Prometheus's targets. If it is down there, read the daemon's log
            (kubectl logs --previous): exit status 2 is a bad configuration, and OOMKilled a memory limit that is too
            low. If it is not listed, check the scrape job, or that the ServiceMonitor has the labels that Prometheus
            selects. If it is running but the scrape times out, check the NetworkPolicy.
          runbook_url: {{ print $runbooks "#separatrixabsent" | quote }}

      # The shards that have had no replica scraped.
      - record: cluster:separatrix_shards:missing
        expr: |-
          max by ({{ $cluster }}) (last_over_time(separatrix_shards[3m]))
          - count by ({{ $cluster }}) (group by ({{ $cluster }}, shard) (last_over_time(separatrix_shards[3m])))

      - alert: SeparatrixShardMissing
        expr: cluster:separatrix_shards:missing > 0
        for: 2m
        labels:
          {{- $daemonLabels | nindent 10 }}
        annotations:
          summary: {{ `Shards of separatrix that are not being scraped: {{ $value }}.` | quote }}
          description: >-
            Their routes have no verdict, so a retry storm there would go unreported.
            `group by (shard) (separatrix_shards)` lists those that are there.
          runbook_url: {{ print $runbooks "#separatrixshardmissing" | quote }}

      # One shard may well have no routes.
      - alert: SeparatrixBlind
        expr: |-
          group by ({{ $cluster }}, shard) (last_over_time(separatrix_build_info[3m]))
          unless group by ({{ $cluster }}, shard) (
            last_over_time(separatrix_source_up[3m]) == 1
            and (
              last_over_time(separatrix_routes[3m]) > 0
              or last_over_time(separatrix_shards[3m]) and on ({{ $cluster }}) last_over_time(separatrix_routes[3m]) > 0
            )
          )
        {{- include "separatrix.rules.shared" (list $shared "SeparatrixBlind" "" $added) | nindent 8 }}
          page_url: {{ print $url "/" | quote }}

      - alert: SeparatrixLimitReached
        expr: max by ({{ $cluster }}, shard, limit) (last_over_time(separatrix_limit_reached[3m])) == 1
        {{- include "separatrix.rules.shared" (list $shared "SeparatrixLimitReached" `{{ $labels.limit }}` $added) | nindent 8 }}

      # The share of a gateway's routes that are stale: over all shards, each by the replica that sees most.
      {{- $gateway := printf "%s, scope, gateway" $cluster }}
      - record: gateway:separatrix_route_stale:ratio
        expr: |-
          sum without (shard) (min without (instance) (
              0 * sum by ({{ $gateway }}, shard, instance) (separatrix_gateway_routes)
              + ignoring (shard) group_left () sum by ({{ $gateway }}, instance) (separatrix_route_stale)
            or 0 * sum by ({{ $gateway }}, shard, instance) (separatrix_gateway_routes)
          ))
          / sum without (shard) (max without (instance) (
            sum by ({{ $gateway }}, shard, instance) (separatrix_gateway_routes)
          ))

      # A whole gateway's routes in each state. Shards are added up, and replicas are not.
      # A route is unknown only to the replica that sees most, or a blind one would count every route a second time.
      - record: gateway_state:separatrix_routes:sum
        expr: |-
          sum without (shard) (
               min by ({{ $gateway }}, state, shard) (separatrix_gateway_routes{state="unknown"})
            or max by ({{ $gateway }}, state, shard) (separatrix_gateway_routes)
          )

      # 1 for a whole gateway's state, as one daemon would give it. With a shard missing it is not healthy.
      - record: gateway_state:separatrix_worst:is
        expr: |-
          sgn(
            gateway_state:separatrix_routes:sum{state="sustaining_failure"} > 0
            {{- range list "degraded" "recovering" "near_separatrix" }}
            or ignoring (state) gateway_state:separatrix_routes:sum{state="{{ . }}"} > 0
            {{- end }}
            or ignoring (state) (
              gateway_state:separatrix_routes:sum{state="healthy"} > 0
              unless ignoring (state) gateway:separatrix_route_stale:ratio > 0.5
              unless on ({{ $cluster }}) cluster:separatrix_shards:missing > 0
            )
            or ignoring (state) gateway_state:separatrix_routes:sum{state="unknown"} + 1
          )

      # A few stale routes are just deleted ones. The range holds the alert after the daemon has forgotten the gateway,
      # and `for` lets SeparatrixBlind come first.
      - alert: SeparatrixStale
        expr: last_over_time(gateway:separatrix_route_stale:ratio[6h]) > 0.5
        for: 10m
        labels:
          {{- $daemonLabels | nindent 10 }}
        annotations:
          summary: {{ `Gateway {{ $labels.gateway }}{{ with $labels.scope }} in {{ . }}{{ end }} has no fresh metrics.` }}
          description: >-
            Most of its routes have no verdict, so a retry storm there would go unreported.
            Check that the gateway is up and being scraped.
          page_url: {{ print $url "/" | quote }}
          runbook_url: {{ print $runbooks "#separatrixstale" | quote }}

      - alert: SeparatrixReloadFailed
        expr: min by ({{ $cluster }}) (last_over_time(separatrix_config_last_reload_successful[3m])) == 0
        for: 5m
        labels:
          {{- $daemonLabels | nindent 10 }}
        annotations:
          summary: separatrix refused its new configuration.
          description: >-
            It still runs on the old one, but would not start again after a restart.
            The daemon's log names the file and the key.
          runbook_url: {{ print $runbooks "#separatrixreloadfailed" | quote }}

      - alert: SeparatrixDeliveryFailing
        expr: min by ({{ $cluster }}, alertmanager) (last_over_time(separatrix_alertmanager_up[3m])) == 0
        for: 5m
        labels:
          {{- $daemonLabels | nindent 10 }}
        annotations:
          summary: {{ `separatrix cannot post to the Alertmanager at {{ $labels.alertmanager }}.` }}
          description: >-
            Alerts that the daemon posts itself may not arrive, and those that were firing may resolve early.
            The daemon's log has the error.
          runbook_url: {{ print $runbooks "#separatrixdeliveryfailing" | quote }}
{{- end }}

{{- /*
An alert's keys from alerts.yaml, ending inside its annotations. It takes what all such alerts share, the alert's name,
what its summary is about, and labels to add.
*/}}
{{- define "separatrix.rules.shared" }}
{{- $shared := index . 0 }}
{{- $name := index . 1 }}
{{- $alert := required (print $name " is not in alerts.yaml") (index $shared.catalog.alerts $name) }}
{{- with $alert.for }}for: {{ . }}{{ "\n" }}{{ end -}}
labels:
  {{- $severity := ternary $alert.severity $alert.trialSeverity (empty $shared.trial) }}
  {{- merge (dict "severity" $severity) (index . 3) | toYaml | nindent 2 }}
annotations:
  {{- $summary := $alert.summary }}
  {{- with $alert.suspectedSummary }}
  {{- $summary = print `{{ if gt $value 1.0 }}` $summary `{{ else }}` . `{{ end }}` }}
  {{- end }}
  {{- if $alert.mechanisms }}
  summary: |-
    {{- include "separatrix.rules.subject" $shared | nindent 4 }}
    {{ `{{- $mechanism := "" }}` }}
    {{ `{{- with query (printf "separatrix_route_mechanism{%s,mechanism=~'MECHANISMS'}" $all) }}` | replace "MECHANISMS" $alert.mechanisms }}
      {{ `{{- $found := sortByLabel "mechanism" . | sortByLabel "certainty" | first }}{{ $name := $found.Labels.mechanism }}
      {{- $mechanism = or (and (eq $found.Labels.certainty "confirmed") ": ") ": probably " }}` }}
      {{- range $name, $title := $shared.catalog.titles }}
      {{ printf `{{- if eq $name %q }}{{ $mechanism = print $mechanism %q }}{{ end }}` $name $title }}
      {{- end }}
    {{ `{{- end -}}` }}
    {{ $summary | replace "$subject" (index . 2) | replace "$mechanism" `{{ $mechanism }}` }}
  {{- else }}
  summary: {{ $summary | replace "$subject" (index . 2) | quote }}
  {{- end }}
  runbook_url: {{ print $shared.runbooks "#" (lower $name) | quote }}
  {{- with $alert.description }}
  description: {{ quote . }}
  {{- end }}
{{- end }}

{{- /* The names of the routes' own labels, with spaces between. `team` is there for those who use the plain rules. */}}
{{- define "separatrix.rules.ownLabels" }}
{{- $config := .Values.config | default dict }}
{{- $passed := $config.pass_labels | default list }}
{{- $names := kindIs "string" $passed | ternary (list $passed) $passed }}
{{- range $config.routes }}
{{- $names = concat $names (keys (.labels | default dict)) }}
{{- end }}
{{- concat (list "team") $names ((.Values.alerts | default dict).routeLabels | default list) | uniq | sortAlpha | join " " }}
{{- end }}

{{- /* Sets $scope and $all, the matchers for an alert's cluster and for its route or pool. %q keeps label values as text. */}}
{{- define "separatrix.rules.subject" }}
{{- `{{- $scope := printf "scope=%q" $labels.scope }}
{{- if not $labels.scope }}{{ $scope = printf "scope='',CLUSTER=%q" $labels.CLUSTER }}{{ end }}
{{- $all := printf "%s,gateway=%q,route=%q" $scope $labels.gateway $labels.route }}
{{- with $labels.pool }}{{ $all = printf "%s,pool=%q" $scope . }}{{ end }}` | replace "CLUSTER" .cluster }}
{{- end }}

{{- /*
What a route, or each of a pool's worst routes, is doing now.
A route's figures all come from one replica. Every query names one metric and one route or pool, so its cost does not
grow with the fleet.
*/}}
{{- define "separatrix.rules.description" }}
{{- `{{- define "number" }}{{ $n := first . | value }}{{ printf (or (and (lt $n 10.0) "%.2g") "%.0f") $n }}{{ end }}` }}
{{- range $table := list "titles" "checks" "futile" }}
{{ printf `{{- define %q }}` $table }}
  {{- range $key, $words := index $.catalog $table }}
  {{ printf `{{- if eq . %q }}%s{{ end }}` $key $words }}
  {{- end }}
{{ `{{- end }}` }}
{{- end }}
{{ include "separatrix.rules.subject" . }}
{{ `{{- $in := printf "separatrix_route_state{%s,state=" $all }}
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
      {{- "\n" }}Runbook: RUNBOOKS#{{ .mechanism }}
    {{- end }}
  {{- end }}
{{- end }}{{ else -}}
  No replica has a fresh verdict of trouble. The alert stays until it is seen to be well, or for 6 hours without a verdict.
{{- end }}
{{- if gt (len $routes) 3 }}{{ "\n\n" }}These are 3 of the pool's {{ len $routes }} troubled routes.{{ end }}` | replace "RUNBOOKS" .runbooks }}
{{- end }}

{{- /*
The Prometheus rules. deploy/prometheus/rules.yaml is rendered from it, and is easier to read.
An alert that the daemon can also post takes its texts from ../alerts.yaml, as a diagnosis does its words.
Text between backquotes is a template for Prometheus, which Helm passes on untouched.
*/}}

{{- define "separatrix.rules" -}}
{{- $alerts := .Values.alerts | default dict }}
{{- $config := .Values.config | default dict }}
{{- $cluster := $config.scope_label | default "cluster" }}
{{- $own := without (include "separatrix.rules.ownLabels" . | splitList " ") "namespace" "alert" "severity" $cluster }}
{{- $carried := concat (list "scope" $cluster "gateway" "route" "route_namespace" "pool") $own | uniq | join ", " }}

{{- /* A link that the values leave at its default follows the daemon's own setting. */}}
{{- $local := "http://localhost:9797" }}
{{- $url := .Values.externalUrl | default $local | trimSuffix "/" }}
{{- $runbooks := $alerts.runbookUrl | default (print $url "/runbooks") }}
{{- if eq $url $local }}
{{- $url = include "separatrix.rules.link" (list $cluster "external_url" $url) }}
{{- $runbooks = $alerts.runbookUrl | default (include "separatrix.rules.link" (list $cluster "runbook_url" $runbooks)) }}
{{- end }}

{{- /* An added label must not overwrite a route's own, so there it only fills a gap. */}}
{{- $added := omit ($alerts.labels | default dict) "severity" "scope" "gateway" "route" "route_namespace" "pool" }}
{{- $fallbacks := dict }}
{{- $addedToRoutes := dict }}
{{- range $name, $value := omit $added "namespace" }}
{{- $_ := set (ternary $fallbacks $addedToRoutes (has $name $own)) $name $value }}
{{- end }}
{{- $catalog := .Files.Get "alerts.yaml" | fromYaml }}
{{- $shared := dict "catalog" $catalog "trial" $alerts.trial "url" $url "runbooks" $runbooks "cluster" $cluster }}
{{- $_ := merge $shared (dict "fallbacks" $fallbacks "added" $added "policies" ($alerts.daemon | default dict)) }}
{{- $route := printf "scope, %s, gateway, route" $cluster }}
{{- $subject := `{{ with $labels.pool }}Pool {{ . }}{{ else }}{{ $labels.route }} on {{ $labels.gateway }}{{ end }}{{ with $labels.scope }} in {{ . }}{{ end }}` -}}

groups:
  # The daemon decides when a route's alert starts. These rules merge replicas and pools, hold the alert, and end it.
  - name: separatrix-page
    rules:
      # When each daemon's links were last seen. The newest is kept, so that links outlast the daemon.
      - record: scope:separatrix_links:seen
        expr: |-
          topk by (scope, {{ $cluster }}) (1, max by (scope, {{ $cluster }}, external_url, runbook_url) (
              timestamp(separatrix_links_info)
            or
              group by (scope, {{ $cluster }}, instance) (separatrix_gateway_state{scope!="", state="unknown"})
            * on ({{ $cluster }}, instance) group_left (external_url, runbook_url)
              topk by ({{ $cluster }}, instance) (1, timestamp(separatrix_links_info))
            or
              last_over_time(scope:separatrix_links:seen[1d])
          ))

      # The most that any replica says: 2 firing for a confirmed loop, 1 firing, 0 may go on but not start.
      # A replica whose scrape is lost says 0 for 3m.
      - record: route:separatrix_alert:max
        expr: |-
          # The labels that alerts carry. Add your routes' own here, and in route:separatrix_standing_risk:seen.
          max by ({{ $carried }}, alert, severity) (
            {{- $said := printf "separatrix_route_alert\nor 0 * last_over_time(separatrix_route_alert[3m]) unless on (%s, instance) separatrix_build_info" $cluster }}
            {{- include "separatrix.rules.relabel" (list $shared $said) | nindent 12 }}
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
          or route:separatrix_alert:max + on ({{ $route }}, alert) group_left () max by ({{ $route }}, alert) (
            route:separatrix_alert:over unless min_over_time(route:separatrix_alert:open[3m]) == 0
          )

      # No `for`: the daemon has already waited. The diagnosis is in no label, or a change in it would page again.
      {{- include "separatrix.rules.relay" (list $shared "SeparatrixSustainingFailure" $subject $addedToRoutes) | nindent 6 }}
          description: &description |-
            {{- /* Prometheus parses it anew for each alert at each evaluation, and every space is a token. */}}
            {{- include "separatrix.rules.description" $shared | replace "{{ " "{{" | replace " }}" "}}" | nindent 12 }}
          page_url: &page_url |-
            {{ $url }}{{ `/?scope={{ urlquery $labels.scope }}
            {{- with $labels.pool }}&pool={{ urlquery . }}
            {{- else }}&gateway={{ urlquery $labels.gateway }}&route={{ urlquery $labels.route }}{{ end }}` }}

  # The dearest part of an alert is its text, which is worded at each evaluation. So only the storm's has every turn.
  - name: separatrix-other-pages
    interval: 30s
    rules:
      {{- range list "SeparatrixOutage" "SeparatrixLoopConfirmed" }}
      {{- include "separatrix.rules.relay" (list $shared . $subject $addedToRoutes) | nindent 6 }}
          description: *description
          page_url: *page_url
{{ end }}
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
            and on ({{ $cluster }}, gateway, route) separatrix_route_state{scope="", state="unknown"} == 0
            unless on ({{ $route }}, alert) separatrix_route_alert
          or
            last_over_time(route:separatrix_alert:open{scope!=""}[6h]) > 0
            and on (scope, gateway, route) separatrix_route_state{scope!="", state="unknown"} == 0
            unless on (scope, gateway, route, alert) separatrix_route_alert
          or
            last_over_time(route:separatrix_alert:open[6h]) > 0
            and on ({{ $route }}, alert) route:separatrix_alert:max
          ) unless route:separatrix_alert:max

  # A group of its own, so that a thousand warnings cannot hold up a page.
  - name: separatrix-warnings
    interval: 1m
    rules:
      {{- include "separatrix.rules.relay" (list $shared "SeparatrixDegraded" $subject $addedToRoutes) | nindent 6 }}
          description: *description
          page_url: *page_url
{{ include "separatrix.rules.relay" (list $shared "SeparatrixNearEdge" $subject $addedToRoutes) | nindent 6 }}
          description: |-
            {{- include "separatrix.rules.margin" $shared | nindent 12 }}
          page_url: *page_url

  # As seldom as Prometheus's look-back of 5m allows.
  - name: separatrix-risks
    interval: 4m
    rules:
      # When each risk was last seen, and one 0 once its route's alert is turned off.
      - record: route:separatrix_standing_risk:seen
        expr: |-
          max by ({{ $carried }}, risk, severity) (
            {{- $seen := printf "max_over_time(timestamp(separatrix_route_standing_risk)[5m:15s])\nunless on (%s) last_over_time(separatrix_route_standing_risk_off[5m])" $route }}
            {{- include "separatrix.rules.relabel" (list $shared $seen) | nindent 12 }}
          )
          or 0 * (last_over_time(route:separatrix_standing_risk:seen{scope=""}[25h]) > 0)
            and on ({{ $cluster }}, gateway, route) last_over_time(separatrix_route_standing_risk_off{scope=""}[5m])
          or 0 * (last_over_time(route:separatrix_standing_risk:seen{scope!=""}[25h]) > 0)
            and on (scope, gateway, route) last_over_time(separatrix_route_standing_risk_off{scope!=""}[5m])

      # 25h spans two daily peaks. A route that has changed its owner or its severity keeps only the newer ticket.
      - record: route:separatrix_standing_risk:open
        expr: |-
          last_over_time(route:separatrix_standing_risk:seen[25h]) > 0 > time() - 25 * 3600
          and ignoring (risk) topk by ({{ $route }}) (1, last_over_time(route:separatrix_standing_risk:seen[25h]))

      - alert: SeparatrixStandingRisk
        expr: |-
          label_replace(
            group without (risk) (route:separatrix_standing_risk:open{pool=""})
            or group without (risk, gateway, route) (route:separatrix_standing_risk:open{pool!=""}),
          "namespace", "$1", "route_namespace", "(.*)")
        {{- include "separatrix.rules.texts" (list $shared "SeparatrixStandingRisk" $subject $addedToRoutes) | nindent 8 }}
          description: |-
            {{- include "separatrix.rules.risks" $shared | nindent 12 }}
          page_url: *page_url

  # Ranges of 3m ride out one lost scrape, and each `for` outlasts a restart of the daemon or of what it talks to.
  - name: separatrix-daemon
    rules:
      {{- with include "separatrix.rules.policy" (list $shared "SeparatrixAbsent" "5m") }}
      # In a store that holds several clusters, one that has gone quiet is missed for a day.
      # A daemon without separatrix_links_info has no separatrix_route_alert either, and could never page.
      - alert: SeparatrixAbsent
        expr: |-
          group by ({{ $cluster }}) (last_over_time(separatrix_build_info[1d]))
          unless group by ({{ $cluster }}) (separatrix_links_info)
          or absent_over_time(separatrix_build_info[1d])
        {{- . | nindent 8 }}
        annotations:
          summary: No separatrix daemon is being scraped, or it is older than its rules.
          description: >-
            No new retry storm will be reported, and route alerts that were firing stay so for up to 6 hours.
            Look for separatrix among Prometheus's targets. If it is down there, read the daemon's log
            (kubectl logs --previous): exit status 2 is a bad configuration, and OOMKilled a memory limit that is too
            low. If it is not listed, check the scrape job, or that the ServiceMonitor has the labels that Prometheus
            selects. If it is running but the scrape times out, check the NetworkPolicy. If it is up, upgrade it.
          runbook_url: {{ print $runbooks "#separatrixabsent" | quote }}
      {{- end }}

      # The shards that have had no replica scraped.
      - record: cluster:separatrix_shards:missing
        expr: |-
          max by ({{ $cluster }}) (last_over_time(separatrix_shards[3m]))
          - count by ({{ $cluster }}) (group by ({{ $cluster }}, shard) (last_over_time(separatrix_shards[3m])))
      {{- with include "separatrix.rules.policy" (list $shared "SeparatrixShardMissing" "2m") }}

      - alert: SeparatrixShardMissing
        expr: cluster:separatrix_shards:missing > 0
        {{- . | nindent 8 }}
        annotations:
          summary: {{ `Shards of separatrix that are not being scraped: {{ $value }}.` | quote }}
          description: >-
            Their routes have no verdict, so a retry storm there would go unreported.
            `group by (shard) (separatrix_shards)` lists those that are there.
          runbook_url: {{ print $runbooks "#separatrixshardmissing" | quote }}
      {{- end }}
      {{- with include "separatrix.rules.policy" (list $shared "SeparatrixBlind") }}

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
        {{- . | nindent 8 }}
        {{- include "separatrix.rules.texts" (list $shared "SeparatrixBlind" "" nil) | nindent 8 }}
          page_url: {{ print $url "/" | quote }}
      {{- end }}
      {{- with include "separatrix.rules.policy" (list $shared "SeparatrixLimitReached") }}

      - alert: SeparatrixLimitReached
        expr: max by ({{ $cluster }}, shard, limit) (last_over_time(separatrix_limit_reached[3m])) == 1
        {{- . | nindent 8 }}
        {{- include "separatrix.rules.texts" (list $shared "SeparatrixLimitReached" `{{ $labels.limit }}` nil) | nindent 8 }}
      {{- end }}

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
      {{- with include "separatrix.rules.policy" (list $shared "SeparatrixStale" "10m") }}

      # A few stale routes are just deleted ones. The range holds the alert after the daemon has forgotten the gateway,
      # and `for` lets SeparatrixBlind come first.
      - alert: SeparatrixStale
        expr: last_over_time(gateway:separatrix_route_stale:ratio[6h]) > 0.5
        {{- . | nindent 8 }}
        annotations:
          summary: {{ `Gateway {{ $labels.gateway }}{{ with $labels.scope }} in {{ . }}{{ end }} has no fresh metrics.` }}
          description: >-
            Most of its routes have no verdict, so a retry storm there would go unreported.
            Check that the gateway is up and being scraped.
          page_url: {{ print $url "/" | quote }}
          runbook_url: {{ print $runbooks "#separatrixstale" | quote }}
      {{- end }}
      {{- with include "separatrix.rules.policy" (list $shared "SeparatrixReloadFailed" "5m") }}

      - alert: SeparatrixReloadFailed
        expr: min by ({{ $cluster }}) (last_over_time(separatrix_config_last_reload_successful[3m])) == 0
        {{- . | nindent 8 }}
        annotations:
          summary: separatrix refused its new configuration.
          description: >-
            It still runs on the old one, but would not start again after a restart.
            The daemon's log names the file and the key.
          runbook_url: {{ print $runbooks "#separatrixreloadfailed" | quote }}
      {{- end }}
      {{- with include "separatrix.rules.policy" (list $shared "SeparatrixDeliveryFailing" "5m") }}

      - alert: SeparatrixDeliveryFailing
        expr: min by ({{ $cluster }}, alertmanager) (last_over_time(separatrix_alertmanager_up[3m])) == 0
        {{- . | nindent 8 }}
        annotations:
          summary: {{ `separatrix cannot post to the Alertmanager at {{ $labels.alertmanager }}.` }}
          description: >-
            Alerts that the daemon posts itself may not arrive, and those that were firing may resolve early.
            The daemon's log has the error.
          runbook_url: {{ print $runbooks "#separatrixdeliveryfailing" | quote }}
      {{- end }}
      {{- with include "separatrix.rules.policy" (list $shared "SeparatrixTeamConfigSetAside") }}

      - alert: SeparatrixTeamConfigSetAside
        expr: min by ({{ $cluster }}, team) (last_over_time(separatrix_team_config_valid[3m])) == 0
        {{- /* It goes to that team, whatever owner `alerts.labels` names. */}}
        {{- $policy := fromYaml . }}
        {{- set $policy "labels" (omit $policy.labels "team") | toYaml | nindent 8 }}
        {{- include "separatrix.rules.texts" (list $shared "SeparatrixTeamConfigSetAside" `{{ $labels.team }}` nil) | nindent 8 }}
          page_url: {{ print $url "/" | quote }}
      {{- end }}
{{- end }}

{{- /* One of the daemon's links, for an alert's scope and cluster. It takes the cluster's label, the link's, and a default. */}}
{{- define "separatrix.rules.link" }}
{{- `{{ with query (printf "LINKS{scope=%q,CLUSTER=%q} or LINKS{scope=%[1]q}" $labels.scope $labels.CLUSTER) }}{{ (first .).Labels.LINK }}{{ else }}DEFAULT{{ end }}`
  | replace "LINKS" "scope:separatrix_links:seen" | replace "LINK" (index . 1) | replace "DEFAULT" (last .) | replace "CLUSTER" (first .) }}
{{- end }}

{{- /* Gives the daemon's series an alert's labels. It takes what all alerts share, and PromQL. */}}
{{- define "separatrix.rules.relabel" }}
{{- $shared := first . }}
{{- $changes := list (list $shared.cluster "" "scope" ".+") }}
{{- range $name, $value := $shared.fallbacks }}
{{- $changes = append $changes (list $name (toString $value | replace "$" "$$") $name "") }}
{{- end }}
{{- if $shared.trial }}{{ $changes = append $changes (list "severity" "warning" "severity" "critical") }}{{ end -}}
# A route with a scope drops `{{ $shared.cluster }}`, which only says where the daemon runs. The copy keeps series apart.
{{ repeat (len $changes) "label_replace(" }}label_join(
  {{- last . | nindent 2 }},
"as_scraped", "/"{{ range $changes }}, {{ first . | quote }}{{ end }})
{{- range $changes }}, {{ range $place, $text := . }}{{ if $place }}, {{ end }}{{ quote $text }}{{ end }}){{ end }}
{{- end }}

{{- /* A route's alert, ending inside its annotations. It takes what "separatrix.rules.texts" does. */}}
{{- define "separatrix.rules.relay" -}}
- alert: {{ index . 1 }}
  expr: |-
    label_replace(
      max without (alert) (last_over_time(route:separatrix_alert:open{alert="{{ index . 1 }}", pool=""}[6h]) > 0)
      or max without (alert, gateway, route) (
        last_over_time(route:separatrix_alert:open{alert="{{ index . 1 }}", pool!=""}[6h]) > 0
      ),
    "namespace", "$1", "route_namespace", "(.*)")
  {{- include "separatrix.rules.texts" . | nindent 2 }}
{{- end }}

{{- /*
The delay and labels of an alert about the daemon, or nothing if it is off. It takes what all alerts share, the alert's
name, and its delay unless alerts.yaml has that.
*/}}
{{- define "separatrix.rules.policy" }}
{{- $shared := first . }}
{{- $usual := get $shared.catalog.alerts (index . 1) | default (dict "for" (last .) "severity" "warning") }}
{{- $given := get $shared.policies (index . 1) }}
{{- if not (has (toString $given) (list "off" "false")) }}
{{- $policy := merge dict (kindIs "map" $given | ternary $given dict) $usual }}
{{- $severity := and $shared.trial (eq $policy.severity "critical") | empty | ternary $policy.severity "warning" }}
{{- dict "for" $policy.for "labels" (merge (dict "severity" $severity) $shared.added) | toYaml }}
{{- end }}
{{- end }}

{{- /*
An alert's texts from alerts.yaml, ending inside its annotations. It takes what all alerts share, the alert's name, what
its summary is about, and labels to add.
*/}}
{{- define "separatrix.rules.texts" }}
{{- $shared := index . 0 }}
{{- $name := index . 1 }}
{{- $alert := required (print $name " is not in alerts.yaml") (index $shared.catalog.alerts $name) }}
{{- with index . 3 }}labels:{{ toYaml . | nindent 2 }}{{ "\n" }}{{ end -}}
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
      {{- $if := "if" }}
      {{- range $name, $title := $shared.catalog.titles }}
      {{ printf `{{- %s eq $name %q}}{{$mechanism = print $mechanism %q}}` $if $name $title }}{{ $if = "else if" }}
      {{- end }}
    {{ `{{- end }}{{ end -}}` }}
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
{{- $names := list }}
{{- range list $config.pass_labels $config.kubernetes_labels | compact }}
{{- $names = concat $names (kindIs "string" . | ternary (list .) .) }}
{{- end }}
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
What to do first about a failing route, or each of a pool's worst routes, and then what it is doing now.
A route's figures all come from one replica, in one query. Every query names one route or pool, so its cost does not
grow with the fleet.
*/}}
{{- define "separatrix.rules.description" }}
{{- $figures := list }}
{{- range splitList " " "arrival_rate goodput_rate capacity_rate amplification admit_rate admit_rate_per_instance hold_seconds mechanism alternative held_by lever trigger" }}
{{- $figures = append $figures (print "separatrix_route_" .) }}
{{- end }}
{{- include "separatrix.rules.number" . }}
{{- range $table := list "titles" "checks" "futile" }}
{{ printf `{{- define %q }}` $table }}
  {{- $if := "if" }}
  {{- range $key, $words := index $.catalog $table }}
  {{ printf `{{- %s eq . %q }}%s` $if $key $words }}{{ $if = "else if" }}
  {{- end }}
{{ `{{- end }}{{ end }}` }}
{{- end }}
{{ `{{- define "lever" }}
  {{- if eq . "retry_budget" }}Give retries a budget, with backoff and jitter.
  {{- else if eq . "shed_on_wait" }}Refuse requests that would wait over half the timeout.
  {{- else if eq . "drop_expired" }}Have the backend drop work whose deadline has passed.
  {{- else if eq . "circuit_breaker" }}Mend the cause: shedding will not cure it. A circuit breaker would spare the backend.
  {{- else if eq . "limit_before_mending" }}Mend the cause, but set a limit just before the backend comes back: retries may knock it over again.
  {{- else if eq . "coalesce_misses" }}Let one request fetch each missing key, and fill the cache even if its client has left.
  {{- else if eq . "loosen_probes" }}Keep probes out of the request queue, and loosen the liveness probe.
  {{- else if eq . "limit_concurrency" }}Limit how many requests the backend runs at once.
  {{- else if eq . "add_capacity" }}Add workers, or keep a limit on: fresh demand alone exceeds capacity.{{ end }}
{{- end }}` }}
{{ include "separatrix.rules.subject" . }}
{{ `{{- $in := printf "separatrix_route_state{%s,state=" $all }}
{{- $worst := print "3 * " $in "'sustaining_failure'} or 2 * " $in "'degraded'} or " $in "'recovering'}" }}
{{- $routes := query (printf "label_replace(topk by (gateway, route) (1, (%s) > 0), 'rank', '$1', 'state', '(degraded|recovering)')" $worst) }}
{{- range $index, $route := sortByLabel "route" $routes | sortByLabel "rank" }}{{ if lt $index 3 }}
  {{- $of := printf "%s,gateway=%q,route=%q,instance=%q" $scope .Labels.gateway .Labels.route .Labels.instance }}
  {{- $state := .Labels.state }}{{ $fails := gt .Value 1.0 }}
  {{- $found := "" }}{{ $doubted := false }}{{ $starver := "" }}{{ $lever := "" }}{{ $trigger := "" }}{{ $others := "" }}
  {{- $limit := "" }}{{ $each := "" }}{{ $hold := "" }}{{ $attempts := "" }}{{ $goodput := "" }}{{ $capacity := "" }}{{ $amplification := "" }}
  {{- range query (print "{__name__=~'FIGURES'," $of "}") }}{{ $name := slice .Labels.__name__ (len "separatrix_route_") }}
    {{- if eq $name "arrival_rate" }}{{ $attempts = . }}
    {{- else if eq $name "goodput_rate" }}{{ $goodput = . }}
    {{- else if eq $name "capacity_rate" }}{{ $capacity = . }}
    {{- else if not $fails }}
    {{- else if eq $name "amplification" }}{{ $amplification = . }}
    {{- else if eq $name "admit_rate" }}{{ $limit = . }}
    {{- else if eq $name "admit_rate_per_instance" }}{{ $each = . }}
    {{- else if eq $name "hold_seconds" }}{{ $hold = . }}
    {{- else if eq $name "mechanism" }}{{ $found = .Labels }}{{ $doubted = eq $found.certainty "suspected" }}
    {{- else if eq $name "alternative" }}{{ $others = . }}
    {{- else if eq $name "held_by" }}{{ $starver = .Labels }}
    {{- else if eq $name "lever" }}{{ $lever = .Labels.lever }}
    {{- else }}{{ $trigger = .Labels.trigger }}{{ end }}
  {{- end }}
  {{- if $index }}{{ "\n\n" }}{{ end }}{{ if $labels.pool }}{{ .Labels.route }}: {{ end }}
  {{- if not $fails }}Keep the limit, and raise it in steps. The route's page says when to lift it.{{ "\n" }}
  {{- else if $starver }}Start with {{ $starver.held_by }} on {{ $starver.held_by_gateway }}, which starves this route.{{ "\n" }}
  {{- else if and (eq $state "degraded") (eq $lever "circuit_breaker" "limit_before_mending" "add_capacity") }}{{ template "lever" $lever }}{{ $lever = "" }}{{ "\n" }}
  {{- else if $limit }}
  {{- else if eq $state "degraded" }}Check the backend, what it depends on, and whether demand has risen.{{ "\n" }}
  {{- else }}Cut the load, then refill it in steps.{{ "\n" }}{{ end }}
  {{- with $limit }}Admit at most {{ template "number" . }}/s
    {{- with $each }} ({{ template "number" . }}/s per gateway instance){{ end }}
    {{- with $hold }} for at least {{ template "number" . }} s{{ end }}, to drain the queue.{{ "\n" }}
  {{- end }}
  {{- if and (eq $state "sustaining_failure") (not $starver) }}{{ with .Labels }}
    {{- if match "^[A-Za-z0-9_][A-Za-z0-9_./:@-]*$" (print .route .gateway .scope) -}}
      To be led through it, run: separatrix recover {{ .route }} --gateway={{ .gateway }}{{ with .scope }} --scope={{ . }}{{ end }} --config=/etc/separatrix{{ "\n" }}
    {{- end }}
  {{- end }}{{ end }}
  {{- .Labels.route }} on {{ .Labels.gateway }}
  {{- if eq $state "sustaining_failure" }} is failing, and {{ if $doubted }}might{{ else }}would{{ end }} stay down if the cause went away.
  {{- else if eq $state "degraded" }} is failing, and no loop is seen to hold it down{{ if $doubted }}, but one is not ruled out{{ end }}.
  {{- else }} is serving again.{{ end }}
  {{- with $found }} {{ title .certainty }}: {{ template "titles" .mechanism }}.
    {{- if $others }} Not ruled out:
      {{- range $rank, $other := query (print "sort(separatrix_route_alternative{" $of "})") }}{{ if $rank }};{{ end }} {{ template "titles" .Labels.mechanism }}{{ end }}.
    {{- end }}
    {{- with .alongside }} Also at work: {{ template "titles" . }}. Limit first, then mend that.{{ end }}
    {{- with query (printf "group by (route) (separatrix_route_held_by{%s,held_by_gateway=%q,held_by=%q})" $scope .gateway .route) }} It starves
      {{- range $place, $victim := sortByLabel "route" . }}{{ if lt $place 10 }}{{ if $place }},{{ end }} {{ .Labels.route }}{{ end }}{{ end }}
      {{- if gt (len .) 10 }} and others, {{ len . }} in all{{ end }}.
    {{- end }}
  {{- end }}
  {{- with $attempts }} Attempts: {{ template "number" . }}/s.{{ end }}
  {{- with $goodput }} Goodput: {{ template "number" . }}/s.{{ end }}
  {{- with $capacity }} {{ if $labels.pool }}The pool's capacity{{ else }}Capacity{{ end }}: {{ template "number" . }}/s.{{ end }}
  {{- if $fails }}
    {{- with $amplification }} Attempts per request: {{ template "number" . }}.{{ end }}
    {{- if eq $trigger "ended" }} The cause has ended.{{ else if eq $trigger "ongoing" }} The cause is still there.{{ end }}
    {{- with $lever }}{{ "\n" }}{{ template "lever" . }}{{ end }}
    {{- with $found }}
      {{- if not (or $doubted .alongside) }}{{ "\n" }}{{ template "futile" .mechanism }}{{ end }}
      {{- with .next_check }}{{ "\n" }}{{ template "checks" . }}{{ end }}
      {{- "\n" }}Runbook: RUNBOOKS#{{ .mechanism }}
    {{- end }}
  {{- end }}
{{- end }}{{ else -}}
  Check the route by other means: no replica has a fresh verdict of failure. The alert stays until it is seen to be well, or for 6 hours without a verdict.
{{- end }}
{{- if gt (len $routes) 3 }}{{ "\n\n" }}These are 3 of the pool's {{ len $routes }} routes that are failing or recovering.{{ end }}` | replace "FIGURES" (join "|" $figures) | replace "RUNBOOKS" .runbooks }}
{{- end }}

{{- /* A sample's value, as a person would say it. */}}
{{- define "separatrix.rules.number" }}
{{- `{{- define "number" }}{{ printf (or (and (lt .Value 10.0) "%.2g") "%.0f") .Value }}{{ end }}` }}
{{- end }}

{{- /* The margin of a route, or of three of a pool's. It is the commonest alert, so its text is kept cheap. */}}
{{- define "separatrix.rules.margin" }}
{{- include "separatrix.rules.number" . }}
{{ include "separatrix.rules.subject" . }}
{{ `{{- $routes := query (printf "topk by (gateway, route) (1, separatrix_route_state{%s,state='near_separatrix'} > 0)" $all) }}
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
{{- if gt (len $routes) 3 }}{{ "\n" }}These are 3 of the pool's {{ len $routes }} routes that are near the edge.{{ end }}` }}
{{- end }}

{{- /* Each risk of a route or a pool, and its cure. There are no figures, as those of the peak are gone by night. */}}
{{- define "separatrix.rules.risks" }}
{{- include "separatrix.rules.subject" . }}
{{ `{{- range query (printf "group by (risk) (route:separatrix_standing_risk:open{%s,route_namespace=%q,team=%q})" $all $labels.route_namespace $labels.team) | sortByLabel "risk" }}
  {{- if eq .Labels.risk "cold_cache" }}Warm the cache before it takes traffic, or coalesce its misses: a cold cache would overload the store.
  {{- else if eq .Labels.risk "lost_replica" }}Add a replica: losing one would overload the rest.
  {{- else if eq .Labels.risk "short_stall" }}Add capacity, or give retries a budget: a stall of 5 s would start a retry storm.{{ end }}{{ "\n" }}
{{- end -}}
This was so within the last 25 hours. The ticket ends after 25 hours without it.` }}
{{- end }}

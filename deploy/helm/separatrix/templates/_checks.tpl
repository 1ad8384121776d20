{{/* Mistakes that a schema cannot see, or cannot explain. */}}
{{- define "separatrix.checks" -}}
{{- $values := .Values -}}
{{- $config := default dict $values.config -}}

{{- if not $values.image.repository -}}
  {{- fail "set image.repository: no image is published, so build the Dockerfile and push it to your registry" -}}
{{- end -}}
{{- if regexMatch "[:@][^/]*$" $values.image.repository -}}
  {{- fail "image.repository has a tag or a digest: move that to image.tag" -}}
{{- end -}}

{{- if hasKey $config "listen" -}}
  {{- fail "remove config.listen: the pods listen on port 9797" -}}
{{- end -}}
{{- if hasKey $config "shard" -}}
  {{- fail "remove config.shard: set shards, and each pod is given its own" -}}
{{- end -}}
{{- if and (gt (int $values.shards) 1) (gt (len (include "separatrix.name" .)) 52) -}}
  {{- fail "shorten the release's name: with shards, the chart's names must stay within 52 characters" -}}
{{- end -}}
{{- if (($config.web).tls_server_config).client_ca_file -}}
  {{- fail "remove config.web.tls_server_config.client_ca_file: the kubelet's probes have no certificate" -}}
{{- end -}}
{{- range list
  (list "external_url" $config.external_url "externalUrl")
  (list "prometheus.url" ($config.prometheus).url "prometheus.url")
  (list "alertmanager.trial" ($config.alertmanager).trial "alerts.trial")
  (list "alertmanager.runbook_url" ($config.alertmanager).runbook_url "alerts.runbookUrl") -}}
  {{- if index . 1 -}}
    {{- fail (printf "move config.%s to the value %s, which the rest of the chart reads too" (first .) (last .)) -}}
  {{- end -}}
{{- end -}}

{{- range $name, $team := $values.teams -}}
  {{- if not (or $team.namespaces $team.match) -}}
    {{- fail (printf "set teams.%s.namespaces or teams.%[1]s.match, to say which routes are the team's" $name) -}}
  {{- end -}}
  {{- if and $team.configMap $team.secret -}}
    {{- fail (printf "set teams.%s.configMap or teams.%[1]s.secret, not both" $name) -}}
  {{- end -}}
  {{- if hasKey ($config.teams | default dict) $name -}}
    {{- fail (printf "set teams.%s or config.teams.%[1]s, not both" $name) -}}
  {{- end -}}
{{- end -}}

{{- $account := $values.serviceAccount | default dict -}}
{{- if and (not (dig "create" true $account)) (or $account.annotations (not $account.name)) -}}
  {{- fail "with serviceAccount.create false, set serviceAccount.name to an existing account, and annotate that yourself" -}}
{{- end -}}

{{- if and $values.prometheus.url $values.prometheus.urlSecret.name -}}
  {{- fail "set prometheus.url or prometheus.urlSecret.name, not both" -}}
{{- end -}}
{{- if and ($config.scrape).targets (or $values.prometheus.url $values.prometheus.urlSecret.name) -}}
  {{- fail "set config.scrape.targets or a URL under prometheus, not both" -}}
{{- end -}}

{{- $password := "://[^/\\s]*@" -}}
{{- if regexMatch $password (toString $values.prometheus.url) -}}
  {{- fail "prometheus.url has a password, which would land in a ConfigMap: use prometheus.urlSecret" -}}
{{- end -}}
{{- $peers := list (include "separatrix.prometheusUrl" .) ($config.alertmanager).urls ($config.scrape).targets | toYaml -}}
{{- if regexMatch $password $peers -}}
  {{- fail "a URL in config has a password, which would land in a ConfigMap: put it in a Secret under extraConfig" -}}
{{- end -}}

{{- $inline := "\"(password|credentials|bearer_token|client_secret|key|secrets)\":" -}}
{{- if regexMatch $inline (list $config.prometheus $config.web | toJson) -}}
  {{- fail "config has a secret, which would land in a ConfigMap: name a mounted file, or put it in a Secret under extraConfig" -}}
{{- end -}}

{{- $isExposed := or $values.ingress.enabled $values.httpRoute.enabled -}}
{{- if and $isExposed (eq (include "separatrix.externalHost" .) "localhost") -}}
  {{- fail "set externalUrl: an Ingress or HTTPRoute serves its host and path" -}}
{{- end -}}
{{- if and $values.httpRoute.enabled (not $values.httpRoute.parentRefs) -}}
  {{- fail "set httpRoute.parentRefs to the Gateway that should serve the page" -}}
{{- end -}}

{{- if $values.networkPolicy.enabled -}}
  {{- if and $isExposed (not $values.networkPolicy.from) -}}
    {{- fail "set networkPolicy.from to your gateway's pods, or the policy shuts them out" -}}
  {{- end -}}
  {{- $namespace := $values.prometheus.namespace -}}
  {{- $inside := printf "\\.%s(\\.svc(\\..*)?)?$" $namespace -}}
  {{- range regexFindAll "://[^/:\\s'\"]+" $peers -1 -}}
    {{- $host := trimPrefix "://" . -}}
    {{- $qualified := contains "." $host | ternary $host (printf "%s.%s" $host $.Release.Namespace) -}}
    {{- if and (has $host (list "127.0.0.1" "localhost")) (not $values.networkPolicy.egress) -}}
      {{- fail (printf "set networkPolicy.egress to allow what the proxy at %s calls: the policy binds the whole pod" $host) -}}
    {{- end -}}
    {{- if not (or $values.networkPolicy.egress (regexMatch $inside $qualified)) -}}
      {{- fail (printf "set networkPolicy.egress to allow %s, which is not in the namespace %s" $host $namespace) -}}
    {{- end -}}
  {{- end -}}
{{- end -}}
{{- end }}

{{/* The release's name if that says what it is, as `separatrix` does. */}}
{{- define "separatrix.name" -}}
{{- $name := .Release.Name -}}
{{- if not (contains "separatrix" $name) }}{{ $name = printf "%s-separatrix" $name }}{{ end -}}
{{- $name | trunc 63 | trimSuffix "-" -}}
{{- end }}

{{- define "separatrix.selector" -}}
app.kubernetes.io/name: separatrix
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{/* Takes (list $ extraLabels). The selector wins, so that no value can part the pods from their Service. */}}
{{- define "separatrix.labels" -}}
{{- $root := first . -}}
{{- $own := dict
  "app.kubernetes.io/version" $root.Chart.AppVersion
  "app.kubernetes.io/managed-by" $root.Release.Service
  "helm.sh/chart" (printf "%s-%s" $root.Chart.Name $root.Chart.Version | replace "+" "_") -}}
{{- $selector := include "separatrix.selector" $root | fromYaml -}}
{{- mergeOverwrite $own (default dict $root.Values.commonLabels) (default dict (last .)) $selector | toYaml -}}
{{- end }}

{{/* Takes (list $ extraLabels). */}}
{{- define "separatrix.metadata" -}}
name: {{ include "separatrix.name" (first .) | quote }}
namespace: {{ (first .).Release.Namespace | quote }}
labels:
  {{- include "separatrix.labels" . | nindent 2 }}
{{- end }}

{{/* Takes (list $ extraLabels), for an object that a Prometheus must select. */}}
{{- define "separatrix.operatorMetadata" -}}
{{- $labels := dict -}}
{{- with (first .).Values.prometheus.release }}{{ $_ := set $labels "release" . }}{{ end -}}
{{- include "separatrix.metadata" (list (first .) (mergeOverwrite $labels (default dict (last .)))) -}}
{{- end }}

{{/* Takes (list $ section), whose `enabled` is true, false or auto. Empty if it is off. */}}
{{- define "separatrix.isOn" -}}
{{- $hasOperator := (first .).Capabilities.APIVersions.Has "monitoring.coreos.com/v1" -}}
{{- $enabled := toString (last .).enabled -}}
{{- if or (eq $enabled "true") (and (eq $enabled "auto") $hasOperator) }}true{{ end -}}
{{- end }}

{{- define "separatrix.image" -}}
{{- $tag := .Values.image.tag | default .Chart.AppVersion -}}
{{- /* A commit such as 1234567 is a float to YAML, and would print as 1.234567e+06. */ -}}
{{- if not (kindIs "string" $tag) }}{{ $tag = int64 $tag }}{{ end -}}
{{- printf "%s:%v" .Values.image.repository $tag -}}
{{- end }}

{{/* With spaces between several. Empty if the URL comes from a Secret, or the daemon scrapes the gateways itself. */}}
{{- define "separatrix.prometheusUrl" -}}
{{- if not (or .Values.prometheus.urlSecret.name ((.Values.config).scrape).targets) -}}
{{- $url := .Values.prometheus.url | default (printf "dns+http://prometheus-operated.%s:9090" .Values.prometheus.namespace) -}}
{{- kindIs "string" $url | ternary (list $url) $url | join " " -}}
{{- end -}}
{{- end }}

{{/* `config`, and the keys that follow from other values. */}}
{{- define "separatrix.config" -}}
{{- $derived := dict "external_url" .Values.externalUrl -}}
{{- with include "separatrix.prometheusUrl" . }}{{ $_ := set $derived "prometheus" (dict "url" (contains " " . | ternary (splitList " " .) .)) }}{{ end -}}
{{- $alertmanager := dict -}}
{{- with .Values.alerts.trial }}{{ $_ := set $alertmanager "trial" . }}{{ end -}}
{{- with .Values.alerts.runbookUrl }}{{ $_ := set $alertmanager "runbook_url" . }}{{ end -}}
{{- with $alertmanager }}{{ $_ := set $derived "alertmanager" . }}{{ end -}}
{{- range $name, $team := .Values.teams -}}
  {{- $binding := pick $team "namespaces" "match" -}}
  {{- if or $team.configMap $team.secret }}{{ $_ := set $binding "config" (include "separatrix.teamFolder" $name) }}{{ end -}}
  {{- $_ := merge $derived (dict "teams" (dict $name $binding)) -}}
{{- end -}}
{{- mergeOverwrite (default dict .Values.config | deepCopy) $derived | toYaml -}}
{{- end }}

{{/* Takes a team's name. It is outside the main configuration's folder, whose files may set anything. */}}
{{- define "separatrix.teamFolder" -}}
{{- printf "/etc/separatrix-teams/%s" . -}}
{{- end }}

{{/* Takes a team's name, which need not be fit for a volume's. */}}
{{- define "separatrix.teamVolume" -}}
{{- printf "team-%s" (sha256sum . | trunc 10) -}}
{{- end }}

{{- define "separatrix.serviceAccount" -}}
{{- (.Values.serviceAccount).name | default (include "separatrix.name" .) -}}
{{- end }}

{{- define "separatrix.externalHost" -}}
{{- (urlParse .Values.externalUrl).hostname | lower -}}
{{- end }}

{{- define "separatrix.externalPath" -}}
{{- (urlParse .Values.externalUrl).path | trimSuffix "/" | default "/" -}}
{{- end }}

{{/* The shards' indices, as a JSON list. It is empty if there is only one. */}}
{{- define "separatrix.shards" -}}
{{- $count := int .Values.shards -}}
{{- until (gt $count 1 | ternary $count 0) | toJson -}}
{{- end }}

{{- define "separatrix.pods" -}}
{{- mul .Values.replicas (.Values.shards | default 1) -}}
{{- end }}

{{/* Takes (list $ index). */}}
{{- define "separatrix.shardService" -}}
{{- printf "%s-shard-%v" (include "separatrix.name" (first .)) (last .) -}}
{{- end }}

{{/* Each exposed path and its Service, as a JSON list. A page that refreshes itself must stay with one shard. */}}
{{- define "separatrix.backends" -}}
{{- $root := include "separatrix.externalPath" . -}}
{{- $shards := include "separatrix.shards" . | fromJsonArray -}}
{{- $first := empty $shards | ternary (include "separatrix.name" .) (include "separatrix.shardService" (list . 0)) -}}
{{- $all := list (dict "path" $root "service" $first "port" (empty $shards | ternary "http" "page")) -}}
{{- range $shards -}}
  {{- $path := printf "%s/shard-%v" (trimSuffix "/" $root) . -}}
  {{- $all = append $all (dict "path" $path "service" (include "separatrix.shardService" (list $ .)) "port" "page") -}}
{{- end -}}
{{- toJson $all -}}
{{- end }}

{{- include "separatrix.checks" . -}}
{{- $annotations := dict "checksum/config" (include "separatrix.config" . | sha256sum) -}}
{{- if not (include "separatrix.isOn" (list . .Values.serviceMonitor)) -}}
  {{- $annotations = merge $annotations (dict "prometheus.io/scrape" "true" "prometheus.io/port" "9797") -}}
  {{- if ((.Values.config).web).tls_server_config }}{{ $_ := set $annotations "prometheus.io/scheme" "https" }}{{ end -}}
{{- end -}}
{{- /* Or a webhook that reads the account's annotations would not see a change until the next rollout. */ -}}
{{- with (.Values.serviceAccount).annotations }}{{ $_ := set $annotations "checksum/account" (toJson . | sha256sum) }}{{ end -}}
{{- $shards := include "separatrix.shards" . | fromJsonArray -}}
{{- $scheme := ((.Values.config).web).tls_server_config | empty | ternary "" ", scheme: HTTPS" -}}
apiVersion: apps/v1
kind: {{ if $shards }}StatefulSet{{ else }}Deployment{{ end }}
metadata:
  {{- include "separatrix.metadata" (list . nil) | nindent 2 }}
spec:
  replicas: {{ include "separatrix.pods" . }}
  {{- if $shards }}
  serviceName: {{ include "separatrix.name" . | quote }}
  # No shard waits for another to start. Updates still go one pod at a time.
  podManagementPolicy: Parallel
  {{- else }}
  strategy:
    rollingUpdate:
      # A bad configuration stops the rollout at its first pod, while the old ones carry on.
      maxUnavailable: 0
      maxSurge: 1
  {{- end }}
  # Prometheus must have scraped a new pod before an old one goes.
  minReadySeconds: 30
  selector:
    matchLabels:
      {{- include "separatrix.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "separatrix.labels" (list . .Values.podLabels) | nindent 8 }}
      annotations:
        {{- mergeOverwrite $annotations (default dict .Values.podAnnotations) | toYaml | nindent 8 }}
    spec:
      serviceAccountName: {{ include "separatrix.serviceAccount" . | quote }}
      automountServiceAccountToken: {{ (.Values.serviceAccount).automountToken | default false }}
      # Their SEPARATRIX_* variables would be taken for settings.
      enableServiceLinks: false
      # The image names its user, which leaves OpenShift free to choose another.
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      {{- with .Values.extraInitContainers }}
      initContainers:
        {{- toYaml . | nindent 8 }}
      {{- end }}
      containers:
        - name: separatrix
          image: {{ include "separatrix.image" . | quote }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          args: [run, --config=/etc/separatrix, "--listen=:9797"{{ if $shards }}, "--shard=$(POD_NAME)/{{ len $shards }}"{{ end }}]
          {{- if or $shards .Values.prometheus.urlSecret.name .Values.extraEnv }}
          env:
            {{- if $shards }}
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            {{- end }}
            {{- if .Values.prometheus.urlSecret.name }}
            - name: SEPARATRIX_PROMETHEUS_URL
              valueFrom:
                secretKeyRef:
                  {{- toYaml .Values.prometheus.urlSecret | nindent 18 }}
            {{- end }}
            {{- with .Values.extraEnv }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
          {{- end }}
          ports:
            - name: http
              containerPort: 9797
          readinessProbe:
            httpGet: {path: /-/ready, port: http{{ $scheme -}} }
            periodSeconds: 5
            timeoutSeconds: 3
          # Answers during the backfill too, so no startup probe is needed.
          livenessProbe:
            httpGet: {path: /-/healthy, port: http{{ $scheme -}} }
            timeoutSeconds: 3
            failureThreshold: 6
          resources:
            {{- toYaml (default dict .Values.resources) | nindent 12 }}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          # Shows a refused setting in `kubectl describe pod`.
          terminationMessagePolicy: FallbackToLogsOnError
          volumeMounts:
            - name: config
              mountPath: /etc/separatrix
              readOnly: true
            {{- range $name, $team := .Values.teams }}
            {{- if or $team.configMap $team.secret }}
            - name: {{ include "separatrix.teamVolume" $name }}
              mountPath: {{ include "separatrix.teamFolder" $name | quote }}
              readOnly: true
            {{- end }}
            {{- end }}
            {{- with .Values.extraVolumeMounts }}
            {{- toYaml . | nindent 12 }}
            {{- end }}
        {{- with .Values.extraContainers }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      volumes:
        - name: config
          projected:
            sources:
              - configMap:
                  name: {{ include "separatrix.name" . | quote }}
              {{- with .Values.extraConfig }}
              {{- toYaml . | nindent 14 }}
              {{- end }}
        {{- range $name, $team := .Values.teams }}
        {{- range $kind, $source := pick $team "configMap" "secret" }}
        - name: {{ include "separatrix.teamVolume" $name }}
          projected:
            sources:
              {{- list (dict $kind (merge (dict "optional" true) $source)) | toYaml | nindent 14 }}
        {{- end }}
        {{- end }}
        {{- with .Values.extraVolumes }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
      topologySpreadConstraints:
        {{- with .Values.topologySpreadConstraints }}
        {{- toYaml . | nindent 8 }}
        {{- else }}
        {{- /* Nodes alone: the scheduler stops spreading over those that lack any one key, and many have no zone. */}}
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              {{- include "separatrix.selector" . | nindent 14 }}
          {{- if not $shards }}
          # Pods that a rollout is about to remove do not count.
          matchLabelKeys: [pod-template-hash]
          {{- end }}
        {{- end }}
      {{- with .Values.image.pullSecrets }}
      imagePullSecrets:
        {{- range . }}
        - name: {{ quote . }}
        {{- end }}
      {{- end }}
      {{- range $key, $value := pick .Values "priorityClassName" "nodeSelector" "tolerations" "affinity" }}
      {{- if $value }}
      {{- dict $key $value | toYaml | nindent 6 }}
      {{- end }}
      {{- end }}

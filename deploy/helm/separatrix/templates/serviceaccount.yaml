{{- /* An identity for meshes, clouds and audits. It is bound to no role, as the daemon never calls Kubernetes. */ -}}
{{- $account := .Values.serviceAccount | default dict -}}
{{- if dig "create" true $account -}}
apiVersion: v1
kind: ServiceAccount
metadata:
  name: {{ include "separatrix.serviceAccount" . | quote }}
  namespace: {{ .Release.Namespace | quote }}
  labels:
    {{- include "separatrix.labels" (list . nil) | nindent 4 }}
  {{- with $account.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
automountServiceAccountToken: {{ $account.automountToken | default false }}
{{- end }}

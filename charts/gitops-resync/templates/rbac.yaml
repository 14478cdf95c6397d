{{- /* A role and its binding. Takes (list $ NAMESPACE NAME RULES); no namespace means cluster-wide. */}}
{{- define "gitops-resync.grant" }}
{{- $root := index . 0 }}
{{- $namespace := index . 1 }}
{{- $kind := empty $namespace | ternary "ClusterRole" "Role" }}
{{- $metadata := dict "name" (index . 2) "labels" (include "gitops-resync.labels" $root | fromYaml) }}
{{- if $namespace }}{{ $_ := set $metadata "namespace" $namespace }}{{ end }}
{{- $rules := list }}
{{- range (print "rules:" (index . 3) | fromYaml).rules }}
  {{- $verbs := list }}
  {{- range .verbs }}
    {{- if or (not $root.Values.dryRun) (has . (list "get" "list" "watch")) }}{{ $verbs = append $verbs . }}{{ end }}
  {{- end }}
  {{- if $verbs }}{{ $rules = append $rules (set . "verbs" $verbs) }}{{ end }}
{{- end }}
{{- if $rules }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}
metadata:
  {{- toYaml $metadata | nindent 2 }}
rules:
  {{- toYaml $rules | nindent 2 }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: {{ $kind }}Binding
metadata:
  {{- toYaml $metadata | nindent 2 }}
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: {{ $kind }}
  name: {{ quote $metadata.name }}
subjects:
  - kind: ServiceAccount
    name: {{ include "gitops-resync.serviceAccountName" $root | quote }}
    namespace: {{ quote $root.Release.Namespace }}
{{- end }}
{{- end }}

{{- if .Values.rbac.create }}
{{- $name := include "gitops-resync.uniqueName" . }}
{{- $scopeRules := include "gitops-resync.scopeRules" . }}
{{- $clusterRules := include "gitops-resync.clusterRules" . }}
{{- include "gitops-resync.grant" (list . (include "gitops-resync.controllerNamespace" .) (print $name ":home") (include "gitops-resync.homeRules" .)) }}

{{- if .Values.namespaces }}
  {{- range uniq .Values.namespaces }}
    {{- include "gitops-resync.grant" (list $ . $name $scopeRules) }}
  {{- end }}
  {{- include "gitops-resync.grant" (list . "" $name $clusterRules) }}
  {{- if include "gitops-resync.clusterScopedOwnerRules" . }}
    {{- /* Kubernetes keeps the Events of cluster-scoped objects in "default". */}}
    {{- include "gitops-resync.grant" (list . "default" (print $name ":events") (include "gitops-resync.eventRules" .)) }}
  {{- end }}
{{- else }}
  {{- include "gitops-resync.grant" (list . "" $name (print $scopeRules $clusterRules)) }}
{{- end }}

{{- $aggregate := toString .Values.rbac.aggregateToView }}
{{- if or (eq $aggregate "true") (and (eq $aggregate "auto") (not .Values.namespaces)) }}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: {{ print $name ":view" | quote }}
  labels:
    {{- include "gitops-resync.labelsWith" (list . (dict "rbac.authorization.k8s.io/aggregate-to-view" "true")) | nindent 4 }}
rules:
  - apiGroups: [gitops-resync.io]
    resources: [resyncs]
    verbs: [get, list, watch]
{{- end }}
{{- end }}

{{- if .Values.prometheusRule.enabled }}
{{- $settings := .Values.prometheusRule }}
{{- $job := include "gitops-resync.fullname" . }}
{{- $alerts := .Files.Get "files/alerts.yaml"
  | replace "$RELEASE" (printf "namespace=%q, job=%q" .Release.Namespace $job)
  | replace "$UNDELIVERED_AFTER" (int $settings.undeliveredAfterSeconds | toString)
  | fromYamlArray }}
{{- $rules := list }}
{{- range $alerts }}
  {{- /* In a freeze, changes are meant to wait. */}}
  {{- $expected := and $.Values.hold (eq .alert "GitopsResyncChangeUndelivered") }}
  {{- if not (or $expected (has .alert $settings.disabled)) }}
    {{- $labels := merge (dict "namespace" $.Release.Namespace "job" $job) $settings.alertLabels .labels }}
    {{- $rules = append $rules (set . "labels" $labels) }}
  {{- end }}
{{- end }}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: {{ quote $job }}
  namespace: {{ quote .Release.Namespace }}
  labels:
    {{- include "gitops-resync.labelsWith" (list . $settings.labels) | nindent 4 }}
spec:
  groups:
    - name: gitops-resync
      rules:
        {{- toYaml $rules | nindent 8 }}
{{- end }}

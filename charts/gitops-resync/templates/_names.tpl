{{- define "gitops-resync.name" -}}
{{ .Values.nameOverride | default .Chart.Name }}
{{- end }}

{{- define "gitops-resync.fullname" -}}
{{- $name := include "gitops-resync.name" . }}
{{- $joined := contains $name .Release.Name | ternary .Release.Name (printf "%s-%s" .Release.Name $name) }}
{{- .Values.fullnameOverride | default $joined | trunc 63 | trimSuffix "-" }}
{{- end }}

{{/* For objects outside the release's namespace, where a namesake release of another namespace may have its own. */}}
{{- define "gitops-resync.uniqueName" -}}
{{ include "gitops-resync.fullname" . }}:{{ .Release.Namespace }}
{{- end }}

{{- define "gitops-resync.serviceAccountName" -}}
{{ .Values.serviceAccount.name | default (include "gitops-resync.fullname" .) }}
{{- end }}

{{- define "gitops-resync.controllerNamespace" -}}
{{ .Values.controllerNamespace | default .Release.Namespace }}
{{- end }}

{{- define "gitops-resync.leaseName" -}}
{{ .Values.leaseName | default (include "gitops-resync.fullname" .) }}
{{- end }}

{{- define "gitops-resync.selectorLabels" -}}
app.kubernetes.io/name: {{ include "gitops-resync.name" . | quote }}
app.kubernetes.io/instance: {{ .Release.Name | quote }}
{{- end }}

{{- define "gitops-resync.labels" -}}
{{- $own := include "gitops-resync.selectorLabels" . | fromYaml }}
{{- $_ := set $own "app.kubernetes.io/version" .Chart.AppVersion }}
{{- $_ := set $own "app.kubernetes.io/managed-by" .Release.Service }}
{{- /* Flux appends +REVISION to the version. */}}
{{- $_ := set $own "helm.sh/chart" (printf "%s-%s" .Chart.Name .Chart.Version | replace "+" "_" | trunc 63 | trimAll "-_.") }}
{{- merge $own .Values.commonLabels | toYaml }}
{{- end }}

{{/* Takes (list $ EXTRA_LABELS). */}}
{{- define "gitops-resync.labelsWith" -}}
{{ merge (include "gitops-resync.labels" (first .) | fromYaml) (last .) | toYaml }}
{{- end }}

{{- define "gitops-resync.metadata" -}}
name: {{ include "gitops-resync.fullname" . | quote }}
namespace: {{ .Release.Namespace | quote }}
labels:
  {{- include "gitops-resync.labels" . | nindent 2 }}
{{- end }}

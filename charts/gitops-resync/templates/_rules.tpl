{{/*
What the controller may do. In a dry run, rbac.yaml drops the writes.
A new built-in adapter adds its block to "gitops-resync.ownerRules".
*/}}

{{- define "gitops-resync.read" }}
- { apiGroups: [{{ first . | quote }}], resources: {{ rest . | toJson }}, verbs: [get, list, watch] }
{{- end }}

{{- define "gitops-resync.patch" }}
- { apiGroups: [{{ first . | quote }}], resources: {{ rest . | toJson }}, verbs: [patch] }
{{- end }}

{{/* A kind that is watched, and that triggers are written to. */}}
{{- define "gitops-resync.own" }}
- { apiGroups: [{{ first . | quote }}], resources: {{ rest . | toJson }}, verbs: [get, list, watch, patch] }
{{- end }}

{{- define "gitops-resync.eventRules" }}
- { apiGroups: [""], resources: [events], verbs: [create] }
{{- end }}

{{- define "gitops-resync.fleetRules" }}
{{- $fleet := .Values.adapters.fleet }}
{{- $strategy := include "gitops-resync.fleetStrategy" . }}
{{- include "gitops-resync.read" (list "fleet.cattle.io" "bundledeployments" "bundles" "gitrepos" "helmops" "clusters") }}
{{- if eq $strategy "auto" }}
  {{- include "gitops-resync.read" (list "fleet.cattle.io" "clustergroups") }}
{{- end }}
{{- if or (ne $strategy "deployment") $fleet.allowOtherStrategy }}
  {{- include "gitops-resync.patch" (list "fleet.cattle.io" "bundles" "gitrepos" "helmops") }}
{{- end }}
{{- if or (ne $strategy "owner") $fleet.allowOtherStrategy }}
  {{- include "gitops-resync.patch" (list "fleet.cattle.io" "bundledeployments/status") }}
{{- end }}
{{- end }}

{{- define "gitops-resync.ownerRules" }}
{{- with .Values.adapters }}
  {{- if and .fleet.enabled (not (include "gitops-resync.managementSecret" $)) }}
    {{- include "gitops-resync.fleetRules" $ }}
  {{- end }}
  {{- if .flux.enabled }}
    {{- include "gitops-resync.own" (list "helm.toolkit.fluxcd.io" "helmreleases") }}
    {{- include "gitops-resync.own" (list "kustomize.toolkit.fluxcd.io" "kustomizations") }}
  {{- end }}
  {{- if .argocd.enabled }}
    {{- include "gitops-resync.own" (list "argoproj.io" "applications" "applicationsets") }}
    {{- include "gitops-resync.read" (list "argoproj.io" "appprojects") }}
  {{- end }}
  {{- if .workloads.enabled }}
    {{- include "gitops-resync.own" (list "apps" "deployments" "statefulsets" "daemonsets") }}
    {{- include "gitops-resync.own" (list "argoproj.io" "rollouts") }}
    {{- include "gitops-resync.read" (list "secrets-store.csi.x-k8s.io" "secretproviderclasses" "secretproviderclasspodstatuses") }}
  {{- end }}
  {{- range .custom }}
    {{- if not .clusterScoped }}{{ include "gitops-resync.own" (list .group .resource) }}{{ end }}
  {{- end }}
{{- end }}
{{- end }}

{{/* A policy follows a change from the provider's key to the canary's pods. */}}
{{- define "gitops-resync.policyRules" }}
{{- with .Values.adapters }}
  {{- if not .workloads.enabled }}
    {{- include "gitops-resync.read" (list "apps" "deployments" "statefulsets" "daemonsets") }}
    {{- include "gitops-resync.read" (list "argoproj.io" "rollouts") }}
  {{- end }}
  {{- if dig "externalSecrets" "enabled" true . }}
    {{- include "gitops-resync.read" (list "external-secrets.io" "externalsecrets" "pushsecrets" "secretstores") }}
  {{- end }}
  {{- if dig "vaultSecrets" "enabled" true . }}
    {{- include "gitops-resync.read" (list "secrets.hashicorp.com" "vaultstaticsecrets" "vaultdynamicsecrets" "vaultpkisecrets") }}
  {{- end }}
  {{- if dig "sealedSecrets" "enabled" true . }}{{ include "gitops-resync.read" (list "bitnami.com" "sealedsecrets") }}{{ end }}
  {{- if dig "certManager" "enabled" true . }}{{ include "gitops-resync.read" (list "cert-manager.io" "certificates") }}{{ end }}
{{- end }}
{{- end }}

{{/* In each of `namespaces`, or cluster-wide. */}}
{{- define "gitops-resync.scopeRules" }}
{{- include "gitops-resync.read" (list "" "secrets" "configmaps") }}
{{- $owners := include "gitops-resync.ownerRules" . }}
{{- $owners }}
{{- if or $owners .Values.adapters.custom .Values.adapters.plugins .Values.adapters.pluginPaths }}
- { apiGroups: [gitops-resync.io], resources: [resyncs], verbs: [get, list, watch, create, patch, delete] }
  {{- include "gitops-resync.eventRules" . }}
{{- end }}
{{- if .Values.policies }}{{ include "gitops-resync.policyRules" . }}{{ end }}
{{- range .Values.rbac.extraRules }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{- define "gitops-resync.clusterScopedOwnerRules" }}
{{- range .Values.adapters.custom }}
  {{- if .clusterScoped }}{{ include "gitops-resync.own" (list .group .resource) }}{{ end }}
{{- end }}
{{- range .Values.rbac.extraClusterRules }}
- {{ toJson . }}
{{- end }}
{{- end }}

{{/* What no Role can grant. */}}
{{- define "gitops-resync.clusterRules" }}
{{- include "gitops-resync.clusterScopedOwnerRules" . }}
{{- if and .Values.policies (dig "externalSecrets" "enabled" true .Values.adapters) (not .Values.namespaces) }}
  {{- include "gitops-resync.read" (list "external-secrets.io" "clusterexternalsecrets" "clustersecretstores") }}
{{- end }}
{{- if or .Values.namespaceSelector (include "gitops-resync.namespaceAnnotations" . | eq "true") }}
- { apiGroups: [""], resources: [namespaces], verbs: [list, watch] }
{{- end }}
{{- end }}

{{/* In the controller's namespace. The key is created by server-side apply, which RBAC can limit to a name. */}}
{{- define "gitops-resync.homeRules" }}
- { apiGroups: [""], resources: [secrets], resourceNames: [gitops-resync-key], verbs: [get, create, patch] }
{{- with .Values.notifySecret }}
- { apiGroups: [""], resources: [secrets], resourceNames: [{{ quote . }}], verbs: [get] }
{{- end }}
{{- if and .Values.leaderElect (not .Values.dryRun) }}
- { apiGroups: [coordination.k8s.io], resources: [leases], verbs: [create] }
- { apiGroups: [coordination.k8s.io], resources: [leases], resourceNames: [{{ include "gitops-resync.leaseName" . | quote }}], verbs: [get, update] }
{{- end }}
{{- end }}

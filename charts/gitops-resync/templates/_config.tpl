{{- define "gitops-resync.fleetStrategy" -}}
{{- .Values.adapters.fleet.strategy | default "auto" }}
{{- end }}

{{/* The name of the Secret, if Fleet's objects are in another cluster. */}}
{{- define "gitops-resync.managementSecret" -}}
{{- if .Values.adapters.fleet.enabled }}{{ .Values.adapters.fleet.managementKubeconfig.secretName }}{{ end }}
{{- end }}

{{- define "gitops-resync.namespaceAnnotations" -}}
{{- $choice := .Values.namespaceAnnotations | toString | replace "<nil>" "auto" }}
{{- or (eq $choice "true") (and (eq $choice "auto") (or (not .Values.namespaces) (not (empty .Values.namespaceSelector)))) }}
{{- end }}

{{/* A dry run takes no Lease, so each further replica would only repeat its log. */}}
{{- define "gitops-resync.replicas" -}}
{{ .Values.dryRun | ternary (min 1 .Values.replicas) (int .Values.replicas) }}
{{- end }}

{{/* The file for --config. */}}
{{- define "gitops-resync.config" -}}
{{- $config := pick .Values
  "namespaces" "excludeNamespaces" "namespaceSelector" "optIn" "allowCrossNamespace" "hold" "dryRun" "policies"
  "debounce" "maxDelay" "minInterval" "deleteGrace" "confirmTimeout" "rate" "burst"
  "notifySecret" "notifyFormat" "notifyOn" "logLevel" "logFormat" "leaderElect" "kubeconfig" "context" }}
{{- $_ := set $config "controllerNamespace" (include "gitops-resync.controllerNamespace" .) }}
{{- $_ := set $config "leaseName" (include "gitops-resync.leaseName" .) }}
{{- /* Helm reads an unquoted off as false. */}}
{{- $_ := set $config "verify" (.Values.verify | toString | replace "false" "off" | replace "<nil>" "") }}
{{- $_ := set $config "namespaceAnnotations" (include "gitops-resync.namespaceAnnotations" . | eq "true") }}
{{- $_ := set $config "listen" (printf ":%d" (int .Values.port)) }}

{{- with .Values.adapters }}
  {{- $_ := set $config "fleet" .fleet.enabled }}
  {{- $_ := set $config "fleetStrategy" (include "gitops-resync.fleetStrategy" $) }}
  {{- $_ := set $config "fleetMaxBystanders" .fleet.maxBystanders }}
  {{- $_ := set $config "fleetLocalCluster" .fleet.localCluster }}
  {{- $_ := set $config "fleetDownstream" .fleet.downstream }}
  {{- if include "gitops-resync.managementSecret" $ }}
    {{- $_ := set $config "fleetManagementKubeconfig" (print "/etc/fleet-management/" .fleet.managementKubeconfig.key) }}
  {{- end }}
  {{- /* Under --reuse-values, the values of an earlier release may lack a switch. */}}
  {{- range $name := list "flux" "externalSecrets" "vaultSecrets" "sealedSecrets" "certManager" "reflector" "replicator" "kyverno" "fluxOperator" }}
    {{- $_ := set $config $name (dig $name "enabled" true $.Values.adapters) }}
  {{- end }}
  {{- $_ := set $config "argocd" .argocd.enabled }}
  {{- $_ := set $config "argocdPlugins" .argocd.plugins }}
  {{- $_ := set $config "argocdGlobalProjects" .argocd.globalProjects }}
  {{- $_ := set $config "workloads" .workloads.enabled }}
  {{- $_ := set $config "workloadsAll" .workloads.all }}
  {{- $_ := set $config "reloaderAnnotations" .workloads.reloaderAnnotations }}

  {{- $definitions := list }}
  {{- range .custom }}
    {{- $definitions = append $definitions (omit . "resource" "clusterScoped") }}
  {{- end }}
  {{- $_ := set $config "customAdapters" $definitions }}

  {{- $plugins := .pluginPaths | default list }}
  {{- range $name, $source := .plugins }}
    {{- $plugins = append $plugins (printf "/etc/gitops-resync/%s.mjs" $name) }}
  {{- end }}
  {{- $_ := set $config "plugin" $plugins }}
{{- end }}

{{- range $key, $value := $config }}
  {{- if and (empty $value) (or (kindIs "string" $value) (kindIs "slice" $value)) }}
    {{- $_ := unset $config $key }}
  {{- end }}
{{- end }}
{{- toYaml $config }}
{{- end }}

{{- define "gitops-resync.files" -}}
config.yaml: |
  {{- include "gitops-resync.config" . | nindent 2 }}
{{- range $name, $source := .Values.adapters.plugins }}
{{ $name }}.mjs: {{ toJson $source }}
{{- end }}
{{- end }}

{{/* Nothing without a proxy, so that a NO_PROXY that the platform injects stays in force. */}}
{{- define "gitops-resync.proxyEnv" -}}
{{- with .Values.proxy }}
  {{- if or .https .http }}
    {{- range $name, $value := dict "HTTPS_PROXY" .https "HTTP_PROXY" .http "NO_PROXY" (join "," .noProxy) }}
      {{- if $value }}
- { name: {{ $name }}, value: {{ toJson $value }} }
      {{- end }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}

{{/* A lookup that is forbidden fails the install. Whoever may grant a cluster-wide list of Clusters may make one. */}}
{{- define "gitops-resync.unwatchedClusters" -}}
{{- $fleet := .Values.adapters.fleet }}
{{- $names := list }}
{{- $mayLook := and .Values.rbac.create (not .Values.namespaces) (.Capabilities.APIVersions.Has "fleet.cattle.io/v1alpha1/Cluster") }}
{{- if and $mayLook $fleet.enabled (not $fleet.downstream) (not $fleet.managementKubeconfig.secretName) }}
  {{- range (lookup "fleet.cattle.io/v1alpha1" "Cluster" "" "").items }}
    {{- $name := printf "%s/%s" .metadata.namespace .metadata.name }}
    {{- if ne $name $fleet.localCluster }}{{ $names = append $names $name }}{{ end }}
  {{- end }}
{{- end }}
{{- toJson $names }}
{{- end }}

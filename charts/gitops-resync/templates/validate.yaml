{{- /* Combinations that the schema cannot explain, and that would otherwise show only in a pod's log. */}}
{{- if not .Values.image.repository }}
  {{- fail "image.repository is not set, and no image is published: build and push one, as docs/install.md shows" }}
{{- end }}
{{- if and (gt (int (include "gitops-resync.replicas" .)) 1) (not .Values.leaderElect) }}
  {{- fail "several replicas would all act: set leaderElect=true or replicas=1" }}
{{- end }}
{{- if and (not .Values.serviceAccount.create) (not .Values.serviceAccount.name) }}
  {{- fail "serviceAccount.create is false: set serviceAccount.name to the one that exists" }}
{{- end }}

{{- with .Values.adapters }}
  {{- if not (or .fleet.enabled .flux.enabled .argocd.enabled .workloads.enabled .custom .plugins .pluginPaths) }}
    {{- fail "every adapter is switched off: enable at least one under adapters" }}
  {{- end }}
  {{- if and .workloads.all (not .workloads.enabled) }}
    {{- fail "adapters.workloads.all does nothing alone: also set adapters.workloads.enabled=true" }}
  {{- end }}
  {{- if include "gitops-resync.managementSecret" $ }}
    {{- if eq .fleet.strategy "owner" }}
      {{- fail "adapters.fleet.managementKubeconfig cannot reach GitRepos: set adapters.fleet.strategy=deployment" }}
    {{- end }}
    {{- if .fleet.downstream }}
      {{- fail "adapters.fleet.downstream is for the management cluster, and managementKubeconfig for a downstream one: drop one" }}
    {{- end }}
  {{- end }}
  {{- $home := include "gitops-resync.controllerNamespace" $ }}
  {{- range .custom }}
    {{- if and .clusterScoped $.Values.namespaces (not (has $home $.Values.namespaces)) }}
      {{- fail (printf "%s is cluster-scoped, so its records are in %s: add that to namespaces" .kind $home) }}
    {{- end }}
  {{- end }}
{{- end }}

{{- $names := list }}
{{- range $i, $policy := .Values.policies }}
  {{- if has $policy.name $names }}
    {{- fail (printf "policies[%d].name: another policy has this name; rename one" $i) }}
  {{- end }}
  {{- $names = append $names $policy.name }}
  {{- range $j, $wave := initial ($policy.waves | default list) }}
    {{- if not (or (hasKey $wave "clusterSelector") (dig "selector" "matchLabels" "" $wave) (dig "selector" "matchExpressions" "" $wave)) }}
      {{- fail (printf "policies[%d].waves[%d] has no selector and takes every owner that is left: give it one, or make it the last wave" $i $j) }}
    {{- end }}
  {{- end }}
{{- end }}

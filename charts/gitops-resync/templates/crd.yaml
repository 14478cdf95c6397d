{{- /* A template, because Helm never upgrades what is in crds/. files/crd.yaml is `gitops-resync crd`. */}}
{{- if .Values.crds.install }}
{{- $crd := .Files.Get "files/crd.yaml" | fromYaml }}
apiVersion: {{ $crd.apiVersion }}
kind: {{ $crd.kind }}
metadata:
  name: {{ $crd.metadata.name }}
  labels:
    {{- include "gitops-resync.labels" . | nindent 4 }}
  annotations:
    # The records go with the CRD, and a reinstall needs them to find what changed in between.
    helm.sh/resource-policy: keep
    argocd.argoproj.io/sync-options: Prune=false,Delete=false
spec:
  {{- toYaml $crd.spec | nindent 2 }}
{{- end }}

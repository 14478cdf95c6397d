{{- if and .Values.podDisruptionBudget.enabled (gt (int (include "gitops-resync.replicas" .)) 1) }}
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "gitops-resync.metadata" . | nindent 2 }}
spec:
  maxUnavailable: 1
  {{- if semverCompare ">=1.27-0" .Capabilities.KubeVersion.Version }}
  # One broken watch makes every replica unready, and that must not hold up a node drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  {{- end }}
  selector:
    matchLabels:
      {{- include "gitops-resync.selectorLabels" . | nindent 6 }}
{{- end }}

apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "gitops-resync.metadata" . | nindent 2 }}
data:
  {{- include "gitops-resync.files" . | nindent 2 }}

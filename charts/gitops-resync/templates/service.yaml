apiVersion: v1
kind: Service
metadata:
  {{- include "gitops-resync.metadata" . | nindent 2 }}
spec:
  # A replica that is not ready has the metrics and the /readyz that say why.
  publishNotReadyAddresses: true
  selector:
    {{- include "gitops-resync.selectorLabels" . | nindent 4 }}
  ports:
    - name: http
      port: {{ int .Values.port }}
      targetPort: http

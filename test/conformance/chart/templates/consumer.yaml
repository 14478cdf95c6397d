{{- with .Values.consumer }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $.Release.Name }}-rendered
  labels:
    echo: {{ $.Values.label | quote }}
stringData:
  value: {{ $.Values.value | quote }}
---
apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ $.Release.Name }}-web
  annotations:
    {{- if $.Values.tracked }}
    gitops-resync.io/enabled: "true"
    gitops-resync.io/debounce: 2s
    {{- end }}
spec:
  selector:
    matchLabels:
      app: {{ $.Release.Name }}-web
  template:
    metadata:
      labels:
        app: {{ $.Release.Name }}-web
      annotations:
        {{- if eq . "checksum" }}
        checksum/secret: {{ $.Values.value | sha256sum }}
        {{- end }}
    spec:
      containers:
        - name: app
          image: app:1
          {{- if has . (list "volume" "subPath") }}
          volumeMounts:
            - name: secret
              mountPath: /etc/secret
              subPath: {{ eq . "subPath" | ternary "value" "" | quote }}
      volumes:
        - name: secret
          secret:
            secretName: {{ $.Release.Name }}-rendered
          {{- else }}
          env:
            - name: VALUE
              {{- if eq . "literal" }}
              value: {{ $.Values.value | quote }}
              {{- else }}
              valueFrom:
                secretKeyRef: { name: {{ $.Release.Name }}-rendered, key: value }
              {{- end }}
          {{- end }}
{{- end }}

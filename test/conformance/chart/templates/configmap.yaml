{{- if .Values.broken }}{{ fail (printf "cannot render %s" .Values.value) }}{{ end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  labels:
    echo: {{ .Values.label | quote }}
data:
  value: {{ .Values.value | quote }}
{{- if .Values.malformed }}
  unclosed: [
{{- end }}

{{- if .Values.broken }}{{ fail (printf "cannot render %s" .Values.value) }}{{ end }}
apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  labels:
    echo: {{ .Values.label | quote }}
data:
  value: {{ .Values.value | quote }}
{{- /* Fleet gives up by the text of an error. That of malformed YAML is not among them in Fleet 0.15. */}}
{{- if .Values.hopeless }}
  {{- fail "error validating data" }}
{{- end }}

apiVersion: v1
kind: Secret
metadata:
  name: web-config
data:
  url: '{{ printf "postgres://web:%s@db/web" .Values.password | b64enc }}'
